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
from askfirst.tools.sources.sql.guard import Guard
from askfirst.tools.sources.sql.preview import plan_preview, target_table
from askfirst.tools.sources.sql.privileges import excess_privileges
from askfirst.tools.sources.sql.reads import NamedRead, query_tools
from askfirst.tools.sources.sql.sessions import Database, error_cause
from askfirst.tools.sources.sql.settings import SqlSettings
from askfirst.tools.sources.sql.statements import StatementTool, bind, parse_statement
from askfirst.tools.sources.sql.writes import NamedWrite, UndoTool, can_restore
from askfirst.tools.tool import RESTORE, DefinitionError, Kind, Tool, ToolError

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
            tables = _listed_tables(settings, catalog)
            guard = Guard(database.dialect, catalog.default_schema, tables, settings.functions)
            tools = query_tools(name, settings, database, tables, guard) if tables else []
            for key, definition in settings.tools.items():
                parts = (f"{name}_{key}", definition, database, settings, scrub)
                try:
                    if definition.kind is Kind.READ:
                        tools.append(_prepare_read(NamedRead(*parts), catalog))
                    else:
                        tools += _prepare_write(NamedWrite(*parts), catalog)
                except DefinitionError as error:
                    raise DefinitionError(f"tools.{key}: {error}") from None
            catalog.check_hidden_columns()
    except sqlalchemy.exc.DBAPIError as error:
        problem = f"Cannot use the database: {error_cause(error)}. Check the source's `url`."
        raise SourceUnavailable(problem) from None
    return tools


def _privilege_warnings(settings: SqlSettings) -> list[str]:
    database = Database(settings.url.get_secret_value(), settings.timeout)
    trees = [parse_statement(each.sql, database.dialect)[1] for each in settings.tools.values()]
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
    return [catalog.table(*title.rpartition(".")[::2]) for title in settings.tables]


def _tables_in(tree: Any, catalog: Catalog) -> Iterator[tuple[exp.Table, Table]]:
    for node in tree.find_all(exp.Table):
        with suppress(DefinitionError):  # a WITH, or a function
            yield node, catalog.table(node.db, node.name)


def _prepare_read(tool: NamedRead, catalog: Catalog) -> Tool:
    tree = tool.tree
    if not isinstance(tree, exp.Query) or tree.find(exp.DML, exp.Into):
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


def _prepare_write(tool: NamedWrite, catalog: Catalog) -> list[Tool]:
    tree, definition = tool.tree, tool.definition
    if not isinstance(tree, exp.Insert | exp.Update | exp.Delete):
        raise DefinitionError("A write must be one INSERT, UPDATE or DELETE.")
    target = target_table(tree)
    table = tool.table = catalog.table(target.db, target.name)
    if not catalog.can_roll_back(table):
        raise DefinitionError(f"{table.title} cannot roll back a change. Convert it to InnoDB.")
    _explain(tool, tool.sql)
    tool.selects = plan_preview(tree, table, definition.show, tool.database.dialect)
    tool.has_preview = bool(tool.selects)
    for select in tool.selects:
        _explain(tool, select.sql)

    is_update = isinstance(tree, exp.Update) and tool.has_preview
    sets_key = is_update and bool(set(tool.assigned) & set(table.key))
    may_cascade = isinstance(tree, exp.Delete) or sets_key
    if may_cascade and (others := catalog.cascades_to(table, "update" if sets_key else "delete")):
        first, gap, rest = tool.description.partition("\n\n")
        warning = f"Rows of {', '.join(others)} that refer to it are changed or deleted too."
        tool.description = f"{first} {warning}{gap}{rest}"
    if not definition.undo:
        return [tool]
    if not is_update or not table.key or sets_key or RESTORE in definition.params:
        raise DefinitionError(
            "`undo` needs an UPDATE of one table that has a primary key, and leaves that key "
            "alone. No parameter may be called `restore`."
        )
    if {*table.key, *tool.assigned} - set(table.visible):
        raise DefinitionError("`undo` would have to keep the old value of a hidden column.")
    for column in map(table.column, (*table.key, *tool.assigned)):
        if not can_restore(column, tool.database.dialect):
            raise DefinitionError(f"`undo` cannot restore {column.name}, because of its type.")
    return [tool, UndoTool(tool)]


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
