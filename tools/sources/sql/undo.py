"""Undoing a named UPDATE: the old values are restored, unless the rows have changed since."""

import base64
import json
from decimal import Decimal
from typing import Any

from sqlalchemy import types

from askfirst.tools.functions import in_thread
from askfirst.tools.signatures import Parameter, Signature
from askfirst.tools.sources.sql.catalog import Column
from askfirst.tools.sources.sql.decoders import JSON_NULL
from askfirst.tools.sources.sql.parser import quoted
from askfirst.tools.sources.sql.sessions import Session
from askfirst.tools.sources.sql.statements import bind
from askfirst.tools.sources.sql.writes import NamedWrite
from askfirst.tools.tool import (
    RESTORE,
    UNDO_SUFFIX,
    Arguments,
    Change,
    Context,
    Json,
    Kind,
    Tool,
    ToolError,
)
from askfirst.tools.values import compact, same, to_json


def can_restore(column: Column, dialect: str) -> bool:
    """Whether its values survive being kept as JSON."""
    if dialect == "postgres":
        return True  # it reads back whatever it writes as text
    plain = (types.Integer, types.Numeric, types.Float, types.String, types.Boolean, types.JSON)
    exact = (types.Date, types.DateTime, types.Time)
    if dialect == "mysql" and isinstance(column.type, types.LargeBinary):
        return True
    return isinstance(column.type, plain + exact) and not column.declared.startswith("SET")


class UndoTool(Tool):
    """It also takes the original write's arguments, so that the same rules apply to it."""

    has_preview = True

    def __init__(self, write: NamedWrite) -> None:
        self.undoes = self._write = write
        self.name, self.kind, self.timeout = write.name + UNDO_SUFFIX, Kind.WRITE, write.timeout
        self.description = f"Put back the values that {write.name} replaced."
        restore = Parameter(list[dict[str, dict[str, Any]]])
        self._signature = Signature(self.name, write.parameters | {RESTORE: restore})
        self.schema = self._signature.schema

    def implementation(self) -> str:
        return self._write.implementation()

    def validate(self, proposed: object) -> Arguments:
        return self._signature.validate(proposed)

    async def describe_change(self, arguments: Json, context: Context) -> Change | None:
        def preview() -> Change:
            with self._write.database.transaction() as session:
                changes = [self._preview(session, row, "") for row in arguments[RESTORE]]
                return self._write.combine(changes)

        return await in_thread(preview)

    async def execute(self, arguments: Json, context: Context) -> object:
        def restore() -> Json:
            rows = arguments[RESTORE]
            with self._write.database.transaction(write=True, commit=True) as session:
                changes = [self._preview(session, row, session.lock) for row in rows]
                self._write.require_approved(changes, context)
                for row in rows:
                    self._restore(session, row)
            return {"rows_changed": len(rows)}

        return await in_thread(restore)

    def _preview(self, session: Session, row: Json, lock: str) -> Change:
        write = self._write
        shown = write.preview_plan.selects[0].shown if write.preview_plan else ()
        now = write.row_at(session, self._driver_values(session, row["key"]), shown, lock)
        if now is None or not same(to_json({name: now[name] for name in row["from"]}), row["from"]):
            raise ToolError(
                f"The row {compact(row['key'])} of {write.table.title} has changed since, so "
                "undoing would overwrite that change."
            )
        old = {name: _as_number(now[name], value) for name, value in row["to"].items()}
        return Change(now, now | old)

    def _restore(self, session: Session, row: Json) -> None:
        write, key = self._write, self._driver_values(session, row["key"])
        where, values = write.where_key(session, key)
        assignments = []
        for number, (name, value) in enumerate(self._driver_values(session, row["to"]).items()):
            assignments.append(f"{quoted(name, session.dialect)} = askfirst_param_new{number}")
            values[f"new{number}"] = value
        sql = f"UPDATE {write.table_name(session)} SET {', '.join(assignments)} WHERE {where}"
        session.run(*bind(session, sql, values))
        if not same(to_json(write.row_at(session, key, list(row["to"]), "")), row["to"]):
            raise ToolError("The database would not store the old values exactly as they were.")

    def _driver_values(self, session: Session, row: Json) -> Json:
        """JSON values as the driver takes them. Databases read dates and decimals from text."""

        def convert(kind: Any, value: Any) -> Any:
            if value is None:
                return None
            if isinstance(kind, types.JSON) and session.dialect == "postgres":
                return json.dumps(None if value == JSON_NULL else value)
            if isinstance(kind, types.LargeBinary | types.BINARY | types.VARBINARY):
                return base64.b64decode(value)
            return tuple(value) if isinstance(value, list) else value  # one value, not several

        return {name: convert(self._write.table.column(name).type, v) for name, v in row.items()}


def _as_number(current: Any, value: Any) -> Any:
    """A decimal is kept as text. Conditions must see it as a number again."""
    return Decimal(value) if isinstance(current, Decimal) and value is not None else value
