"""Undoing an UPDATE from its card alone, when no rows were saved.

That is so for a write from storage format 1, and for one whose outcome a person recorded. The old
values then travel in the undo's `restore` argument.
"""

import base64
import json
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from sqlalchemy import types

from askfirst.tools.effects import HIDDEN, NEW_HIDDEN
from askfirst.tools.sources.sql.catalog import Column, Table, label_among
from askfirst.tools.sources.sql.changes.rows import Reader
from askfirst.tools.sources.sql.changes.steps import BoundStatement
from askfirst.tools.sources.sql.sessions import JSON_NULL
from askfirst.tools.tool import Json, ToolError
from askfirst.tools.values import compact, same, to_json


def from_card(bound: BoundStatement, preview: Json, result: Any) -> list[Json]:
    """The argument, or nothing if the card does not hold every old value exactly."""
    table, assigned = bound.table, list(bound.assignments)
    before, after = (
        [rows] if isinstance(rows, dict) else rows for rows in (preview["before"], preview["after"])
    )
    if not (table and table.key and before and after) or set(assigned) & set(table.key):
        return []
    needed = [(row, name) for row in (*before, *after) for name in (*table.key, *assigned)]
    if any(row.get(name, HIDDEN) in (HIDDEN, NEW_HIDDEN) for row, name in needed):
        return []
    # Use the values that the write stored. If its result was truncated, use the preview's.
    stored = result.get("rows") if isinstance(result, dict) else None
    stored = stored if stored and len(stored) == len(before) else after
    return [
        {
            "key": {name: old[name] for name in table.key},
            "from": {name: new[name] for name in assigned},
            "to": {name: old[name] for name in assigned},
        }
        for old, new in zip(before, stored, strict=True)
    ]


def check(
    reader: Reader, table: Table, restore: Sequence[Json], show: Sequence[str] | None, lock: str
) -> list[tuple[Json, Json]]:
    """Each row before and after. Raises ToolError if one has changed since."""
    extra = [label_among(table.visible)] if show is None else [table.column(n).name for n in show]
    changes = []
    for row in restore:
        shown = [name for name in table.visible if name in (*table.key, *row["to"], *extra)]
        now = _row_at(reader, table, row["key"], shown, lock)
        if not now or not same(to_json({name: now[name] for name in row["from"]}), row["from"]):
            raise ToolError(
                f"The row {compact(row['key'])} of {table.title} has changed since, so undoing "
                "would overwrite that change."
            )
        old = {name: as_number(table.column(name), value) for name, value in row["to"].items()}
        changes.append((now, now | old))
    return changes


def put_back(reader: Reader, table: Table, restore: Sequence[Json]) -> None:
    for row in restore:
        values = [*_for_driver(reader, table, row["to"]), *_for_driver(reader, table, row["key"])]
        assignments = ", ".join(_equals(reader, row["to"]))
        where = " AND ".join(_equals(reader, row["key"]))
        reader.execute(f"UPDATE {_sql(reader, table)} SET {assignments} WHERE {where}", values)
        if not same(to_json(_row_at(reader, table, row["key"], list(row["to"]))), row["to"]):
            raise ToolError("The database would not store the old values exactly as they were.")


def as_number(column: Column, value: Any) -> Any:
    """A decimal is kept as text. Conditions must see it as a number again."""
    is_decimal = isinstance(column.type, types.Numeric) and isinstance(value, str)
    return (
        Decimal(value)
        if is_decimal and value.lstrip("-").replace(".", "", 1).isdecimal()
        else value
    )


def _row_at(reader: Reader, table: Table, key: Json, names: Sequence[str], lock: str = "") -> Any:
    listed, where = ", ".join(map(reader.quote, names)), " AND ".join(_equals(reader, key))
    sql = f"SELECT {listed} FROM {_sql(reader, table)} WHERE {where}{lock}"
    row = reader.execute(sql, _for_driver(reader, table, key)).fetchone()
    return dict(zip(names, row, strict=True)) if row else None


def _sql(reader: Reader, table: Table) -> str:
    return reader.structure.sql((table.schema or reader.structure.default_schema, table.name))


def _equals(reader: Reader, row: Json) -> list[str]:
    return [f"{reader.quote(name)} = \0" for name in row]


def _for_driver(reader: Reader, table: Table, row: Json) -> list[Any]:
    """Databases read dates and decimals from text."""

    def convert(kind: Any, value: Any) -> Any:
        if value is None:
            return None
        if isinstance(kind, types.JSON) and reader.dialect == "postgres":
            return json.dumps(None if value == JSON_NULL else value)
        if isinstance(kind, types.LargeBinary | types.BINARY | types.VARBINARY):
            return base64.b64decode(value)
        return value

    return [convert(table.column(name).type, value) for name, value in row.items()]
