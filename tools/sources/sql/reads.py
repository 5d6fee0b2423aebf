"""Tools that read: the model's own query, the schema, and an operator's named SELECT."""

import time
from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from askfirst.language import Text
from askfirst.tools.functions import FunctionTool, in_thread
from askfirst.tools.sheets.reading import unique_names
from askfirst.tools.sources.sql.catalog import Table
from askfirst.tools.sources.sql.database_check import confine
from askfirst.tools.sources.sql.guard import Guard
from askfirst.tools.sources.sql.sessions import Database
from askfirst.tools.sources.sql.settings import SqlSettings
from askfirst.tools.sources.sql.statements import StatementTool, bind
from askfirst.tools.tool import Context, Json, Kind, Tool, ToolError

MAX_QUERY_CHARS = 10_000
MAX_SCHEMA_CHARS = 6_000  # Above this, the model gets table names and asks for columns.
_BATCH = 50


def query_tools(
    name: str, source: SqlSettings, database: Database, tables: Sequence[Table], guard: Guard
) -> list[Tool]:
    quote = "`" if database.dialect == "mysql" else '"'

    def check_sql(sql: str) -> str:
        guard(sql)
        return sql

    # The text of these two functions is in their tools' fingerprints. Editing it voids open cards.
    def query(sql: str) -> Any:
        checked = guard(sql)
        with database.transaction(for_model=True) as session:
            confine(session, guard, checked)
            cursor = session.stream(checked.sql)
            return fetched(cursor, source, source.max_rows, label=checked.label)

    def schema(tables_wanted: list[str]) -> list[str]:
        wanted = {table.lower() for table in tables_wanted}
        found = [t.describe(quote) for t in tables if wanted & {t.name.lower(), t.title.lower()}]
        if not found:
            raise ToolError(f"The tables are: {', '.join(table.title for table in tables)}.")
        return found

    query.__annotations__["sql"] = Annotated[
        str,
        Field(
            max_length=MAX_QUERY_CHARS,
            description=Text("One {database} SELECT.", database=database.title),
        ),
        AfterValidator(check_sql),
    ]
    listing = "\n".join(table.describe(quote) for table in tables)
    is_long = len(listing) > MAX_SCHEMA_CHARS
    if is_long:
        listing = f"{', '.join(t.title for t in tables)}\n{name}_schema gives their columns."
    query.__doc__ = "Read."
    schema.__doc__ = f"List the columns of some of the tables that {name}_query can read."
    tool = FunctionTool(
        query,
        Kind.READ,
        name=f"{name}_query",
        timeout=source.timeout * 3 + 5,
        settings=database.location,
    )
    summary = Text(
        "Run one read-only SQL query on the {name} database. {about}",
        name=name,
        about=source.description,
    )
    if " ".join(summary.split()) == summary:
        tool.own_summary = summary
    tool.description = f"{summary}\n\nIts tables:\n{listing}"
    return [tool, FunctionTool(schema, Kind.READ, name=f"{name}_schema")] if is_long else [tool]


class NamedRead(StatementTool):
    hidden_columns: Collection[str] = ()  # A star could select them, so they are dropped.

    async def execute(self, arguments: Json, context: Context) -> object:
        def read() -> Any:
            with self.database.transaction() as session:
                values = self.bindings(arguments, context)
                cursor = session.stream(*bind(session, self.sql, values))
                max_rows = self.definition.max_rows or self.settings.max_rows
                return fetched(cursor, self.settings, max_rows, self.hidden_columns)

        return await in_thread(read)


def fetched(
    cursor: Any,
    settings: SqlSettings,
    max_rows: int,
    hidden_columns: Collection[str] = (),
    label: Callable[[str], str] = str,
) -> Any:
    """The rows. If a limit is reached, the rows so far and a note that says so."""
    deadline = time.monotonic() + settings.timeout
    names = unique_names([label(column[0]) for column in cursor.description])
    kept = [n for n, column in enumerate(cursor.description) if column[0] not in hidden_columns]
    rows: list[Json] = []
    size = 0
    while batch := cursor.fetchmany(_BATCH):
        for row in batch:
            size += sum(len(str(row[n]).encode(errors="replace")) + 1 for n in kept)
            if len(rows) == max_rows or size > settings.max_bytes or time.monotonic() > deadline:
                note = f"The query was stopped after {len(rows)} rows, and has more. Narrow it."
                return {"truncated": note, "items": rows}
            rows.append({names[n]: row[n] for n in kept})
    return rows
