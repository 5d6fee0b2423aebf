"""The `sql` source: builds its tools, and tests each statement against the database."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

import sqlalchemy
from sqlglot import exp

from askfirst.tools.functions import in_thread
from askfirst.tools.sources.base import Publish, Source, SourceUnavailable
from askfirst.tools.sources.sql.catalog import Catalog, Table
from askfirst.tools.sources.sql.changes.named import NamedWrite
from askfirst.tools.sources.sql.changes.one_off import OneOffChange
from askfirst.tools.sources.sql.changes.tool import Connected
from askfirst.tools.sources.sql.changes.undo import UndoTool
from askfirst.tools.sources.sql.guard import Guard
from askfirst.tools.sources.sql.privileges import excess_privileges
from askfirst.tools.sources.sql.reads import NamedRead, query_tools
from askfirst.tools.sources.sql.sessions import Database, error_cause
from askfirst.tools.sources.sql.settings import SqlSettings
from askfirst.tools.sources.sql.statements import StatementTool, bind, parse_statement
from askfirst.tools.tool import DefinitionError, Kind, Tool, ToolError

_SAMPLE_VALUES = {
    "integer": 1,
    "number": 1.0,
    "decimal": Decimal(1),
    "boolean": True,
    "date": date(2000, 1, 1),
    "datetime": datetime(2000, 1, 1, tzinfo=UTC),
}


class SqlSource(Source[SqlSettings]):
    settings_class = SqlSettings

    async def run(self, publish: Publish) -> None:
        publish(await in_thread(load_tools, self.settings, self.name, self.scrub))

    async def warnings(self) -> list[str]:
        return await in_thread(_privilege_warnings, self.settings)


def load_tools(settings: SqlSettings, name: str, scrub: Callable[[str], str]) -> list[Tool]:
    database = Database(settings.url.get_secret_value(), settings.timeout)
    try:
        with database.engine.connect() as connection:
            catalog = Catalog(connection, settings.hidden_columns)
            tables, schema = _listed_tables(settings, catalog), catalog.default_schema or ""
            listed = {(table.schema or schema, table.name): table for table in tables}
            source = Connected(database, settings, schema, listed, scrub)
            guard = Guard(database.dialect, catalog.default_schema, tables, settings.functions)
            tools = query_tools(name, settings, database, tables, guard) if tables else []
            if settings.writable:
                change = OneOffChange(name, source, guard, _writable(source, catalog), tools[0])
                tools += [change, UndoTool(change)]
            for key, definition in settings.tools.items():
                try:
                    if definition.kind is Kind.READ:
                        read = NamedRead(f"{name}_{key}", definition, database, settings, scrub)
                        tools.append(_prepare_read(read, catalog))
                    else:
                        write = NamedWrite(f"{name}_{key}", definition, source, catalog)
                        tools += _prepare_write(write)
                except DefinitionError as error:
                    raise DefinitionError(f"tools.{key}: {error}") from None
            catalog.check_hidden_columns()
    except sqlalchemy.exc.DBAPIError as error:
        problem = f"Cannot use the database: {error_cause(error)}. Check the source's `url`."
        raise SourceUnavailable(problem) from None
    return tools


def _privilege_warnings(settings: SqlSettings) -> list[str]:
    database = Database(settings.url.get_secret_value(), settings.timeout)
    statements = (sql for each in settings.tools.values() for sql in each.statements)
    trees = [parse_statement(sql, database.dialect)[1] for sql in statements]
    columns = {column.name.lower() for tree in trees for column in tree.find_all(exp.Column)}
    try:
        with database.engine.connect() as connection:
            catalog = Catalog(connection, settings.hidden_columns)
            tables = _listed_tables(settings, catalog)
            unreadable = [table for table in tables if not table.visible]
            tables += [table for tree in trees for _, table in _tables_in(tree, catalog)]
        with database.transaction() as session:
            return [
                *(f"The database user can read no column of {t.title}." for t in unreadable),
                *excess_privileges(session, catalog.default_schema, tables, columns),
            ]
    except (sqlalchemy.exc.DBAPIError, ToolError) as error:
        return [f"Cannot tell what the database user can read: {error_cause(error)}."]


def _listed_tables(settings: SqlSettings, catalog: Catalog) -> list[Table]:
    tables = (table for title in settings.tables for table in catalog.tables(title))
    return list({table.title: table for table in tables}.values())


def _writable(source: Connected, catalog: Catalog) -> list[Table]:
    writable = {}
    for title in source.settings.writable:
        for table in source.listed.values() if title == "*" else catalog.tables(title):
            problem = ""
            if source.name_of(table) not in source.listed:
                problem = "is not under `tables`"
            elif catalog.is_view(table):
                problem = "is a view. Name the table under it"
            elif not catalog.can_roll_back(table):
                problem = "cannot roll back a change. Convert it to InnoDB"
            if not problem:
                writable[table.title] = table
            elif not title.endswith("*"):
                raise DefinitionError(f"`writable` names {table.title}, which {problem}.")
    if not writable:
        raise DefinitionError("`writable` matches no table that is under `tables`.")
    return list(writable.values())


def _tables_in(tree: Any, catalog: Catalog) -> Iterator[tuple[exp.Table, Table]]:
    for node in tree.find_all(exp.Table):
        with suppress(DefinitionError):  # a WITH, or a function
            yield node, catalog.table(node.db, node.name)


def _prepare_read(tool: NamedRead, catalog: Catalog) -> Tool:
    tree = tool.tree
    is_call = tool.sql.startswith("CALL")
    if is_call or not isinstance(tree, exp.Query) or tree.find(exp.DML, exp.Into):
        raise DefinitionError('A read must be a SELECT. To change rows, set kind = "write".')
    _explain(tool, tool.sql)
    hidden: set[str] = set()
    for node, table in _tables_in(tree, catalog):
        if not table.hidden:
            continue
        hidden.update(table.hidden)
        if _star_is_renamed(node):
            raise DefinitionError(
                f"A * of {table.title} would bring hidden columns under other names. "
                "Name those you need."
            )
        for column in tree.find_all(exp.Column):
            is_row = not column.table and column.name == node.alias_or_name not in table.visible
            is_star = column.is_star and column.table == node.alias_or_name
            if is_row or (is_star and not isinstance(column.parent, exp.Select)):
                raise DefinitionError(
                    f"A whole row of {table.title} holds hidden columns. Name those you need."
                )
    # A column that the operator asks for by name is meant to be seen.
    selected = {column.alias_or_name.lower() for column in tree.selects}
    tool.hidden_columns = {name for name in hidden if name.lower() not in selected}
    return tool


def _star_is_renamed(table: exp.Table) -> bool:
    """Whether a column list, or the first SELECT of a UNION, renames the columns of its star."""
    if table.alias_column_names:
        return True
    inner: Any = table.parent_select
    if inner is None or not inner.is_star:
        return False
    while (outer := inner.parent) is not None and not isinstance(outer, exp.Exists):
        if isinstance(outer, exp.CTE | exp.Subquery) and outer.alias_column_names:
            return True
        if isinstance(outer, exp.SetOperation) and inner is outer.expression:
            first = outer.this.find(exp.Table)
            if not (outer.this.is_star and first and first.name == table.name):
                return True
        inner = outer
    return False


def _prepare_write(tool: NamedWrite) -> list[Tool]:
    for bound, (sql, _) in zip(tool.statements, tool.parsed, strict=True):
        if bound.table:
            _explain(tool, sql)
    return [tool, UndoTool(tool)] if tool.has_undo else [tool]


def _explain(tool: StatementTool, sql: str) -> None:
    """EXPLAIN finds a misspelt column or a missing grant now, and runs nothing."""
    values = dict.fromkeys(tool.names)
    for name, param in tool.definition.params.items():
        values[name] = _SAMPLE_VALUES.get(param.type)
    try:
        with tool.database.transaction(write=tool.database.dialect == "mysql") as session:
            if session.dialect == "sqlite":
                session.run("PRAGMA query_only = OFF")
            session.run(*bind(session, f"EXPLAIN {sql}", values)).fetchall()
    except ToolError as error:
        hint = ""
        if "ANY" in str(error):
            hint = " For a list, write IN (:name)."
        elif "determine data type" in str(error):
            hint = " Give the type, as in CAST(:name AS text)."
        elif "denied" in str(error) and tool.tree.is_star:
            hint = " A * needs a grant of every column, so name those you need."
        raise DefinitionError(f"{error}{hint}") from None
