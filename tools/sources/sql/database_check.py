"""The second check of a query: the database reports what it would read and call.

This does not rely on the guard having parsed or rewritten the query correctly.
"""

import re
import sqlite3
from collections.abc import Iterator
from typing import Any

from askfirst.tools.sources.sql.allowlist import KEYWORDS_WITH_BRACKETS
from askfirst.tools.sources.sql.catalog import Table
from askfirst.tools.sources.sql.guard import CheckedQuery, Guard
from askfirst.tools.sources.sql.parser import quoted
from askfirst.tools.sources.sql.sessions import Session
from askfirst.tools.sources.sql.syntax import called_names, cte_names
from askfirst.tools.sources.sql.tokens import ascii_lower, with_neighbours
from askfirst.tools.tool import Json, ToolError
from askfirst.tools.values import walk

_UNLISTED = "This query reads a table or a column that is not listed."
_NOT_ALLOWED = "The function {} is not allowed here. If that is an alias, choose another."
_SHADOWED = "This database has a function {} of its own, which is not listed under `functions`."


def confine(session: Session, guard: Guard, query: CheckedQuery) -> None:
    """Raises ToolError, or the driver's own error, unless the query may run in this session."""
    checks = {"sqlite": _check_sqlite, "postgres": _check_postgres, "mysql": _check_mysql}
    checks[session.dialect](session, guard, query)


# SQLite reports every column and function to an authoriser as it compiles a statement.

_SQLITE_OPERATORS = ("->", "->>", "regexp")  # SQLite reports these as functions.
_SQLITE_TABLE_FUNCTIONS = ("json_each", "json_tree")
_Access = tuple[int, str, str, str]  # what is done, to which table and column, and in which view


def _check_sqlite(session: Session, guard: Guard, query: CheckedQuery) -> None:
    for name in _SQLITE_TABLE_FUNCTIONS:  # the first use of each looks like a write
        session.run(f"SELECT * FROM {name}('[]')").fetchall()
    permitted: set[_Access] = set()
    for table in query.tables:
        select = f"SELECT * FROM {guard.sql_for(table)}"
        session.run(f"EXPLAIN {select}")  # so does that of a virtual table
        permitted |= _accesses(session, select)
    if query.target:  # Its triggers can write to a virtual table, such as a full-text index.
        session.run(f"EXPLAIN {query.sql}")
    defined = cte_names(query.tokens)
    # SQLite reports a WITH as it does a view, so one with a view's name would get its access.
    for name in defined & {view for *_, view in permitted}:
        raise ToolError(f"A view uses the name {name}. Give your WITH another.")
    fully_visible = {ascii_lower(table.name) for table in query.tables if not table.hidden}
    fully_visible |= set(_SQLITE_TABLE_FUNCTIONS)
    countable = {name for _, table, _, view in permitted for name in (table, view)} | defined
    accesses = _accesses(session, query.sql) - permitted
    if query.target:
        accesses = _reads_of_change(session, query.target, accesses, defined)
    for action, table_name, column, _ in accesses:
        if action == sqlite3.SQLITE_FUNCTION:
            if column not in (*guard.functions, *_SQLITE_OPERATORS):
                raise ToolError(_NOT_ALLOWED.format(column))
        elif action == sqlite3.SQLITE_READ:
            is_allowed = (
                table_name in fully_visible
                or (action, table_name, column, "") in permitted
                or (not column and table_name in countable)
            )
            if not is_allowed:
                raise ToolError(_UNLISTED)
        elif action not in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE):
            raise ToolError("Only SELECT is allowed.")
    if {"using", "natural"} & {token.word for token in query.tokens}:
        _check_joins_by_name(session, guard, query)


def _reads_of_change(
    session: Session, target: Table, accesses: set[_Access], defined: set[str]
) -> set[_Access]:
    """All but its writes to its own table's visible columns, and what triggers do."""
    rows = session.run("SELECT name FROM sqlite_master WHERE type = 'trigger'")
    triggers = {ascii_lower(name) for (name,) in rows}
    for name in defined & triggers:
        raise ToolError(f"A trigger has the name {name}. Give your WITH another.")
    table = ascii_lower(target.name)
    own = {(sqlite3.SQLITE_INSERT, table, "", ""), (sqlite3.SQLITE_DELETE, table, "", "")}
    own |= {(sqlite3.SQLITE_UPDATE, table, ascii_lower(name), "") for name in target.visible}
    return {access for access in accesses - own if access[3] not in triggers}


def _check_joins_by_name(session: Session, guard: Guard, query: CheckedQuery) -> None:
    """The authoriser is not told of the columns that USING or NATURAL joins on."""
    selects = (f"SELECT * FROM {guard.sql_for(table)}" for table in query.tables)
    permitted = {table for sql in selects for table in _opened_tables(session, sql)}
    if not query.target and _opened_tables(session, query.sql) - permitted:
        raise ToolError(_UNLISTED)
    names = {token.name or ascii_lower(token.text.strip("'")) for token in query.tokens}
    for name in (n for table in query.tables for n in table.hidden if ascii_lower(n) in names):
        raise ToolError(f"This query names {name}, so it must join with ON.")


def _opened_tables(session: Session, sql: str) -> set[str]:
    """The tables that the compiled statement opens, itself or through an index."""
    owners = dict(session.run("SELECT rootpage, tbl_name FROM sqlite_master"))
    steps = session.run(f"EXPLAIN {sql}")
    pages = (page for _, opcode, _, page, *_ in steps if opcode in ("OpenRead", "ReopenIdx"))
    return {owners.get(page, "sqlite_master") for page in pages}


def _accesses(session: Session, sql: str) -> set[_Access]:
    accesses: set[_Access] = set()

    def record(action: int, table: str | None, column: str | None, _: Any, view: Any) -> int:
        names = [ascii_lower(name or "") for name in (table, column, view)]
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
_WHOLE_ROW = "*"
_NAME = r'"(?:[^"]|"")*"|[a-z_][a-z0-9_]*'
_REFERENCE = re.compile(
    rf"'(?:[^']|'')*'|::(?:{_NAME})|(?:(?P<alias>{_NAME})\.)?(?P<column>{_NAME}|(?<=\.)\*)(?![(\w])"
)
_EXPRESSION_KEYS = ("Output", "Filter", "Cond", "Key", "Keys", "Call", "Order By", "Parameters")
# These nodes select their own columns, so a scan below one outputs every column, used or not.
_PROJECTING_NODES = frozenset(
    [
        *("Aggregate", "Group", "WindowAgg", "Result", "ProjectSet"),
        *("Nested Loop", "Hash Join", "Merge Join"),
    ]
)

Relation = tuple[str, str]  # schema and name
Reads = set[tuple[Relation, str]]  # with each column, or a word like one; "" for the scan itself


def _check_postgres(session: Session, guard: Guard, query: CheckedQuery) -> None:
    # Functions come first, because planning can already call them.
    called = called_names(query.tokens)
    visible = {column for table in query.tables for column in table.visible}
    names = {table.name for table in query.tables}
    # PostgreSQL reads `t.f` as `f(t)` where `t` has no column `f`.
    dotted = {t.name for before, t, _ in with_neighbours(query.tokens) if before.text == "."}
    found = session.run(_POSTGRES_FUNCTIONS, [sorted(called | dotted - visible - names)])
    has_inlined = False
    for name, is_built_in, is_immutable, takes_one, is_inlined, is_extension in found.fetchall():
        if name.lower() in guard.listed_functions:
            has_inlined |= is_inlined and not is_built_in and name in called
        elif name.lower() in guard.functions:
            may_read = not (is_built_in or is_immutable or is_extension)
            if may_read and (name in called or takes_one):
                raise ToolError(_SHADOWED.format(name))
        elif name not in called:
            if takes_one and not (is_built_in and is_immutable):
                raise ToolError(_NOT_ALLOWED.format(name))
        elif not (is_built_in and name in KEYWORDS_WITH_BRACKETS):
            raise ToolError(_NOT_ALLOWED.format(name))
    if has_inlined:
        return  # The plan would show the tables of the operator's function as the query's own.
    reads = _reads_in(session, query.sql)
    listed = {(t.schema or guard.default_schema or "", t.name): t for t in query.tables}
    # Partitions, the tables under a view, and what a row policy reads, are found only if needed.
    plain = [(table, {(name, "")}) for name, table in listed.items()]
    if not _exceeds_baselines(reads, listed, plain):
        return
    # A change's plan names a partitioned table as well as its partitions.
    own = plain if query.target else []
    if _exceeds_baselines(reads, listed, [*own, *_baselines(session, guard, query)]):
        raise ToolError(_UNLISTED)


def _exceeds_baselines(
    reads: Reads, listed: dict[Relation, Table], baselines: list[tuple[Table, Reads]]
) -> bool:
    """Whether a plan reads more than a plain SELECT of each listed table's visible columns."""

    def permits(table: Table, baseline: Reads, relation: Relation, column: str) -> bool:
        hidden = listed.get(relation, table).hidden
        is_hidden = column in hidden or (column == _WHOLE_ROW and bool(hidden))
        return (relation, column if is_hidden else "") in baseline

    return not all(any(permits(*pair, *read) for pair in baselines) for read in reads)


def _baselines(session: Session, guard: Guard, query: CheckedQuery) -> list[tuple[Table, Reads]]:
    # A partial index would keep its condition's columns out of the plan.
    session.run(
        "SAVEPOINT baselines; SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off"
    )
    baselines = [
        (t, _reads_in(session, f"SELECT * FROM {guard.sql_for(t)} t")) for t in query.tables
    ]
    session.run("ROLLBACK TO baselines")
    return baselines


def _reads_in(session: Session, sql: str) -> Reads:
    """What the plan of this query reads."""
    # Binary results force the extended protocol, which allows only one statement.
    cursor = session.connection.execute(f"EXPLAIN (VERBOSE, FORMAT JSON) {sql}", binary=True)
    plans = cursor.fetchone()[0]
    if len(plans) != 1:
        raise ToolError("A rule rewrites this statement, so its rows cannot be read back.")
    nodes = list(_nodes(plans[0]["Plan"], parent_projects=False))
    scans = {
        node["Alias"]: (node["Schema"], node["Relation Name"])
        for node, _ in nodes
        if "Relation Name" in node
    }
    reads = {(relation, "") for relation in scans.values()}
    for node, parent_projects in nodes:
        for expression in _expressions(node, parent_projects=parent_projects):
            for found in _REFERENCE.finditer(expression):
                if not found["column"]:
                    continue
                if found["alias"]:
                    relation = scans.get(_unquoted(found["alias"]))
                else:  # a plan of one table leaves its name out
                    relation = next(iter(scans.values())) if len(scans) == 1 else None
                if relation:
                    reads.add((relation, _unquoted(found["column"])))
    return reads


def _nodes(node: Json, *, parent_projects: bool) -> Iterator[tuple[Json, bool]]:
    """Each node, and whether the node above names the columns that it takes from it."""
    yield node, parent_projects
    kind = node["Node Type"]
    projects = kind in _PROJECTING_NODES or (kind == "Materialize" and parent_projects)
    for child in node.get("Plans", ()):
        is_input = child.get("Parent Relationship") in ("Outer", "Inner")
        yield from _nodes(child, parent_projects=projects and is_input)


def _expressions(node: Json, *, parent_projects: bool) -> Iterator[str]:
    for key, value in node.items():
        if key.endswith((*_EXPRESSION_KEYS, "Sets")):
            for expression in (item for item in walk(value) if isinstance(item, str)):
                is_column = re.fullmatch(rf"(?:(?:{_NAME})\.)?(?:{_NAME})", expression)
                if not (key == "Output" and parent_projects and is_column):
                    yield expression


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name


# MySQL's EXPLAIN names aliases and not tables, and it can run subqueries. So the session has no
# default database: the server then finds no table unless its database is written before it.

_MYSQL_SYNTAX_MODES = frozenset(
    ["ANSI_QUOTES", "ANSI", "DB2", "MAXDB", "MSSQL", "ORACLE", "POSTGRESQL"]
)


def _check_mysql(session: Session, guard: Guard, query: CheckedQuery) -> None:
    encoding = session.connection.encoding
    if query.sql.encode(encoding).decode(encoding) != query.sql:  # Shift JIS makes ¥ a backslash
        raise ToolError("This query has a character that the connection's charset would change.")
    modes = session.run("SELECT @@sql_mode").fetchone()[0].split(",")
    kept = ",".join(mode for mode in modes if mode not in _MYSQL_SYNTAX_MODES)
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
        [guard.default_schema],
    )
    called = {name for (name,) in stored} & called_names(query.tokens)
    for name in called.difference(guard.listed_functions):
        raise ToolError(_SHADOWED.format(name))
    if guard.default_schema and called:  # Without a default database, MySQL would not find them.
        session.run(f"USE {quoted(guard.default_schema, 'mysql')}")


def _is_listed_at(start: int, guard: Guard, query: CheckedQuery) -> bool:
    """Whether a listed table's name starts here, inside the SELECT that hides its columns."""
    for table in query.tables:
        sql_for = guard.sql_for(table)
        offset = start - sql_for.rindex(guard.full_name(table))
        if offset >= 0 and query.sql.startswith(sql_for, offset):
            return not query.sql.startswith("`", offset + len(sql_for))  # a longer name
    return False
