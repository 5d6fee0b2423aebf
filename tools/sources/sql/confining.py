"""Asking the database itself what a query's text would read and call, just before it runs.

This does not rely on the guard having parsed or respelt the query correctly.
"""

import sqlite3
from collections.abc import Callable
from typing import Any

from askfirst.tools.sources.sql.builtins import KEYWORDS_WITH_BRACKETS
from askfirst.tools.sources.sql.catalog import Table
from askfirst.tools.sources.sql.guard import CheckedQuery, Guard
from askfirst.tools.sources.sql.parsing import quoted
from askfirst.tools.sources.sql.plans import WHOLE_ROW, Reads, Relation, reads_of
from askfirst.tools.sources.sql.sessions import Session
from askfirst.tools.sources.sql.syntax import calls, with_names
from askfirst.tools.sources.sql.tokens import ascii_lower, with_neighbours
from askfirst.tools.tool import ToolError

_UNLISTED = "This query reads a table or a column that is not listed."


def confine(session: Session, guard: Guard, query: CheckedQuery) -> None:
    """Raises ToolError, or the driver's own error, unless the query may run in this session."""
    _CONFINERS[session.dialect](session, guard, query)


def _refuse_function(name: str) -> ToolError:
    return ToolError(
        f"The function {name} is not allowed here. If that is an alias, choose another."
    )


def _refuse_namesake(name: str) -> ToolError:
    return ToolError(
        f"This database has a function {name} of its own, which is not listed under `functions`."
    )


# SQLite tells an authoriser of every column and function as it compiles a statement.

_SQLITE_OPERATORS = ("->", "->>", "regexp")  # which it reports as functions
_SQLITE_TABLE_FUNCTIONS = ("json_each", "json_tree")
_Access = tuple[int, str, str, str]  # what is done, to which table and column, and in which view


def _confine_sqlite(session: Session, guard: Guard, query: CheckedQuery) -> None:
    for name in _SQLITE_TABLE_FUNCTIONS:  # the first use of each looks like a write
        session.run(f"SELECT * FROM {name}('[]')").fetchall()
    permitted: set[_Access] = set()
    for table in query.tables:
        select = f"SELECT * FROM {guard.readable(table)}"
        session.run(f"EXPLAIN {select}")  # likewise, for a virtual table
        permitted |= _accesses(session, select)
    defined = with_names(query.tokens)
    # SQLite names a WITH where it would name a view, so one could borrow the view's reads.
    for name in defined & {within for *_, within in permitted}:
        raise ToolError(f"A view uses the name {name}. Give your WITH another.")
    open_tables = {ascii_lower(table.name) for table in query.tables if not table.hidden}
    open_tables |= set(_SQLITE_TABLE_FUNCTIONS)
    countable = {name for _, table, _, within in permitted for name in (table, within)} | defined
    for action, table_name, column, _ in _accesses(session, query.sql) - permitted:
        if action == sqlite3.SQLITE_FUNCTION:
            if column not in (*guard.functions, *_SQLITE_OPERATORS):
                raise _refuse_function(column)
        elif action == sqlite3.SQLITE_READ:
            is_fine = (
                table_name in open_tables
                or (action, table_name, column, "") in permitted
                or (not column and table_name in countable)
            )
            if not is_fine:
                raise ToolError(_UNLISTED)
        elif action not in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE):
            raise ToolError("Only SELECT is allowed.")
    if {"using", "natural"} & {token.word for token in query.tokens}:
        _check_joins_by_name(session, guard, query)


def _check_joins_by_name(session: Session, guard: Guard, query: CheckedQuery) -> None:
    """The authoriser is not told of the columns that USING or NATURAL joins on."""
    selects = (f"SELECT * FROM {guard.readable(table)}" for table in query.tables)
    if _opened(session, query.sql).difference(*(_opened(session, sql) for sql in selects)):
        raise ToolError(_UNLISTED)
    names = {token.name or ascii_lower(token.text.strip("'")) for token in query.tokens}
    for name in (n for table in query.tables for n in table.hidden if ascii_lower(n) in names):
        raise ToolError(f"This query names {name}, so it must join with ON.")


def _opened(session: Session, sql: str) -> set[str]:
    """The tables that the compiled statement opens, itself or through an index."""
    owners = dict(session.run("SELECT rootpage, tbl_name FROM sqlite_master"))
    steps = session.run(f"EXPLAIN {sql}")
    pages = (page for _, opcode, _, page, *_ in steps if opcode in ("OpenRead", "ReopenIdx"))
    return {owners.get(page, "sqlite_master") for page in pages}


def _accesses(session: Session, sql: str) -> set[_Access]:
    accesses: set[_Access] = set()

    def record(action: int, table: str | None, column: str | None, _: Any, within: Any) -> int:
        names = [ascii_lower(name or "") for name in (table, column, within)]
        accesses.add((action, names[0], names[1], names[2]))
        return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_PRAGMA else sqlite3.SQLITE_OK

    session.connection.set_authorizer(record)  # this also makes it compile again
    try:
        session.run(f"EXPLAIN {sql}")
    finally:
        session.connection.set_authorizer(None)
    return accesses


# PostgreSQL says which names are functions, and its plan says which tables and columns are read.

_POSTGRES_FUNCTIONS = """
SELECT proname, pronamespace = 'pg_catalog'::regnamespace, provolatile = 'i',
    pronargs > 0 AND pronargs - pronargdefaults < 2,
    proretset AND provolatile <> 'v' AND lanname = 'sql',
    pg_proc.oid IN (SELECT objid FROM pg_catalog.pg_depend WHERE deptype = 'e')
FROM pg_catalog.pg_proc JOIN pg_catalog.pg_language l ON l.oid = prolang
WHERE proname = ANY(%s::name[]) AND pg_catalog.pg_function_is_visible(pg_proc.oid)
"""


def _confine_postgres(session: Session, guard: Guard, query: CheckedQuery) -> None:
    # Functions come first, because planning can already call them.
    called = calls(query.tokens)
    visible = {column for table in query.tables for column in table.visible}
    names = {table.name for table in query.tables}
    # It reads `t.f` as `f(t)` where `t` has no column `f`.
    dotted = {t.name for before, t, _ in with_neighbours(query.tokens) if before.text == "."}
    found = session.run(_POSTGRES_FUNCTIONS, [sorted(called | dotted - visible - names)])
    has_inlined = False
    for name, is_built_in, is_immutable, takes_one, is_inlined, is_extension in found.fetchall():
        if name.lower() in guard.listed_functions:
            has_inlined |= is_inlined and not is_built_in and name in called
        elif name.lower() in guard.functions:
            may_read = not (is_built_in or is_immutable or is_extension)
            if may_read and (name in called or takes_one):
                raise _refuse_namesake(name)
        elif name not in called:
            if takes_one and not (is_built_in and is_immutable):
                raise _refuse_function(name)
        elif not (is_built_in and name in KEYWORDS_WITH_BRACKETS):
            raise _refuse_function(name)
    if has_inlined:
        return  # the operator's function would show in the plan as tables of the query's own
    reads = _plan(session, query.sql)
    listed = {(table.schema or guard.home or "", table.name): table for table in query.tables}
    # Partitions, the tables under a view, and what a row policy reads, are found only if needed.
    plain = [(table, Reads(frozenset([name]), frozenset())) for name, table in listed.items()]
    if not _exceeds(reads, listed, plain):
        return
    if _exceeds(reads, listed, _baselines(session, guard, query)):
        raise ToolError(_UNLISTED)


def _exceeds(
    reads: Reads, listed: dict[Relation, Table], baselines: list[tuple[Table, Reads]]
) -> bool:
    """Whether a plan reads more than a plain SELECT of each listed table's visible columns."""

    def permits(table: Table, baseline: Reads, relation: Relation, column: str) -> bool:
        hidden = listed.get(relation, table).hidden
        is_hidden = column in hidden or (column == WHOLE_ROW and bool(hidden))
        is_needed = (relation, column) in baseline.columns
        return relation in baseline.relations and (is_needed or not is_hidden)

    wanted = reads.columns | {(relation, "") for relation in reads.relations}
    return not all(any(permits(*pair, *read) for pair in baselines) for read in wanted)


def _baselines(session: Session, guard: Guard, query: CheckedQuery) -> list[tuple[Table, Reads]]:
    # A partial index would keep its condition's columns out of the plan.
    session.run(
        "SAVEPOINT baselines; SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off"
    )
    baselines = [(t, _plan(session, f"SELECT * FROM {guard.readable(t)} t")) for t in query.tables]
    session.run("ROLLBACK TO baselines")
    return baselines


def _plan(session: Session, sql: str) -> Reads:
    # Asking for binary results takes the protocol that allows only one statement.
    cursor = session.connection.execute(f"EXPLAIN (VERBOSE, FORMAT JSON) {sql}", binary=True)
    return reads_of(cursor.fetchone()[0][0]["Plan"])


# MySQL's plan names aliases and not tables, and making it can run subqueries. So the session has no
# default database: the server then finds no table unless its database is written before it.

_MYSQL_OTHER_GRAMMARS = frozenset(
    ["ANSI_QUOTES", "ANSI", "DB2", "MAXDB", "MSSQL", "ORACLE", "POSTGRESQL"]
)


def _confine_mysql(session: Session, guard: Guard, query: CheckedQuery) -> None:
    encoding = session.connection.encoding
    if query.sql.encode(encoding).decode(encoding) != query.sql:  # Shift JIS makes ¥ a backslash
        raise ToolError("This query has a character that the connection's charset would change.")
    modes = session.run("SELECT @@sql_mode").fetchone()[0].split(",")
    kept = ",".join(mode for mode in modes if mode not in _MYSQL_OTHER_GRAMMARS)
    session.run("SET SESSION sql_mode = %s", [kept])
    databases = {name.lower(): name for (name,) in session.run("SHOW DATABASES")}
    for before, dot, after in with_neighbours(query.tokens):
        if dot.text != ".":
            continue
        if before.name not in databases or _is_listed_at(before.start, guard, query):
            continue
        # An alias can have a database's name, so only the pair says that a table is meant.
        shown = session.run(f"SHOW TABLES FROM {quoted(databases[before.name], 'mysql')}")
        if after.name in {name.lower() for (name,) in shown}:
            raise ToolError(f"{_UNLISTED} If {before.name} is an alias, choose another.")
    stored = session.run(
        "SELECT LOWER(routine_name) FROM information_schema.routines "
        "WHERE routine_schema = %s AND routine_type = 'FUNCTION'",
        [guard.home],
    )
    called = {name for (name,) in stored} & calls(query.tokens)
    for name in called - guard.listed_functions:
        raise _refuse_namesake(name)
    if guard.home and called:
        session.run(f"USE {quoted(guard.home, 'mysql')}")  # or the function would not be found


def _is_listed_at(start: int, guard: Guard, query: CheckedQuery) -> bool:
    """Whether a listed table's name starts here, inside the SELECT that hides its columns."""
    for table in query.tables:
        readable = guard.readable(table)
        offset = start - readable.rindex(guard.full_name(table))
        if offset >= 0 and query.sql.startswith(readable, offset):
            return not query.sql.startswith("`", offset + len(readable))  # a longer name
    return False


_CONFINERS: dict[str, Callable[[Session, Guard, CheckedQuery], None]] = {
    "sqlite": _confine_sqlite,
    "postgres": _confine_postgres,
    "mysql": _confine_mysql,
}
