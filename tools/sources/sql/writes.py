"""An operator's named INSERT, UPDATE or DELETE, and the undo of an UPDATE."""

import base64
import json
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from sqlalchemy import types

from askfirst.tools.functions import in_thread
from askfirst.tools.signatures import Parameter
from askfirst.tools.sources.sql.catalog import Column, Table
from askfirst.tools.sources.sql.parser import qualified, quoted
from askfirst.tools.sources.sql.preview import Select, is_one_row
from askfirst.tools.sources.sql.sessions import JSON_NULL, Session
from askfirst.tools.sources.sql.statements import StatementTool, bind
from askfirst.tools.tool import (
    RESTORE,
    UNDO_SUFFIX,
    Change,
    Context,
    Json,
    Stale,
    ToolError,
    Undo,
    as_title,
)
from askfirst.tools.values import compact, same, to_json


class NamedWrite(StatementTool):
    table: Table
    selects: Sequence[Select] = ()  # of its preview

    @property
    def assigned(self) -> list[str]:
        """The columns that an UPDATE sets."""
        return [self.table.column(pair.this.name).name for pair in self.tree.expressions]

    async def describe_change(self, arguments: Json, context: Context) -> Change | None:
        def preview() -> Change:
            with self.database.transaction() as session:
                return self._combine(self._preview(session, self.bindings(arguments, context), ""))

        return await in_thread(preview)

    async def execute(self, arguments: Json, context: Context) -> object:
        def write() -> Json:
            values = self.bindings(arguments, context)
            with self.database.transaction(write=True, commit=True) as session:
                changes = self._preview(session, values, session.lock) if self.has_preview else []
                if self.has_preview:
                    now = to_json(self._combine(changes), scrub=self._scrub)
                    if not same(now, to_json(context.preview)):
                        raise Stale("The rows have just changed.")
                return self._write(session, values, changes)

        return await in_thread(write)

    async def undo_call(self, arguments: Json, context: Context) -> Undo | None:
        if context.preview is None:
            return None
        before, after = (
            rows if isinstance(rows, list) else [rows]
            for rows in (context.preview.before, context.preview.after)
        )
        # Use the values that the write stored. If its result was truncated, use the preview's.
        stored = context.result.get("rows") if isinstance(context.result, dict) else None
        stored = stored if stored and len(stored) == len(before) else after
        restore = [
            {
                "key": {name: old[name] for name in self.table.key},
                "from": {name: new[name] for name in self.assigned},
                "to": {name: old[name] for name in self.assigned},
            }
            for old, new in zip(before, stored, strict=True)
        ]
        return Undo(self.name + UNDO_SUFFIX, **arguments, **{RESTORE: restore})

    def _combine(self, changes: Sequence[Change]) -> Change:
        """One Change for all the rows: a single row, or lists of rows."""
        if self.definition.expect_rows == 1 or is_one_row(self.tree, self.table):
            return changes[0]
        before, after = ([getattr(c, side) for c in changes] for side in ("before", "after"))
        return Change(before if before[0] else None, after if after[0] else None)

    def _row_at(self, session: Session, key: Json, names: Sequence[str], lock: str = "") -> Any:
        listed = ", ".join(quoted(name, session.dialect) for name in names)
        table = qualified(self.table.schema, self.table.name, session.dialect)
        where, values = _equals("key", key, session.dialect)
        sql = f"SELECT {listed} FROM {table} WHERE {' AND '.join(where)}{lock}"
        row = session.run(*bind(session, sql, values)).fetchone()
        return dict(zip(names, row, strict=True)) if row else None

    def _write(self, session: Session, values: Json, changes: Sequence[Change]) -> Json:
        cursor = session.run(*bind(session, self.sql, values))
        names = [column[0] for column in cursor.description or ()]
        rows = [dict(zip(names, row, strict=True)) for row in cursor.fetchall()] if names else []
        count = len(rows) if names else cursor.rowcount
        if count < 0:  # Python's sqlite3 does not count a statement that starts with WITH
            count = session.run("SELECT changes()").fetchone()[0]
        self._require_count(count)
        if changes and count != len(changes):
            raise ToolError(f"It would change {count} rows, and its card showed {len(changes)}.")
        result: Json = {"rows_changed": count}
        if self.definition.undo:
            keys = ({name: c.before[name] for name in self.table.key} for c in changes)
            result["rows"] = [self._row_at(session, key, self.assigned) for key in keys]
        returned = [{k: v for k, v in row.items() if k not in self.table.hidden} for row in rows]
        return result | ({"returned": returned} if returned else {})

    def _preview(self, session: Session, values: Json, lock: str) -> list[Change]:
        changes: list[Change] = []
        for select in self.selects:
            sql = select.sql
            if select.shown:
                sql += f" LIMIT {self.definition.write_limit + 1}{lock}"
            cursor = session.run(*bind(session, sql, values))
            changes += map(select.change, cursor.fetchmany(self.definition.write_limit + 1))
        self._require_count(len(changes))
        changes = [Change(c.before, c.after and self._as_stored(c.after)) for c in changes]
        has_order = self.table.key and changes[0].before
        return changes if has_order else sorted(changes, key=lambda c: compact(to_json(c)))

    def _as_stored(self, row: Json) -> Json:
        """Convert numbers as the column will. A cast cannot do that on SQLite or MySQL."""

        def convert(kind: Any, value: Any) -> Any:
            is_number = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
            if is_number and isinstance(kind, types.Float):
                return float(value)
            if is_number and isinstance(kind, types.String):
                return str(value)
            if is_number and isinstance(kind, types.Integer) and value == int(value):
                return int(value)
            return value

        return {name: convert(self.table.column(name).type, value) for name, value in row.items()}

    def _require_count(self, count: int) -> None:
        limit, expected = self.definition.write_limit, self.definition.expect_rows
        if count == 0:
            raise ToolError(f"No row of {self.table.title} matches, so there is nothing to change.")
        if count > limit:
            rows = "row" if limit == 1 else "rows"
            raise ToolError(f"It would change more than {limit} {rows}, which is its limit.")
        if expected and count != expected:
            raise ToolError(f"It must change exactly {expected} rows, and would change {count}.")


def can_restore(column: Column, dialect: str) -> bool:
    """Whether its values survive being kept as JSON."""
    if dialect == "postgres":
        return True  # it reads back whatever it writes as text
    plain = (types.Integer, types.Numeric, types.Float, types.String, types.Boolean, types.JSON)
    exact = (types.Date, types.DateTime, types.Time)
    if dialect == "mysql" and isinstance(column.type, types.LargeBinary):
        return True
    return isinstance(column.type, plain + exact) and not column.declared.startswith("SET")


class UndoTool(NamedWrite):
    """Puts back a named UPDATE's old values, unless the rows have changed since."""

    def __init__(self, write: NamedWrite) -> None:
        name = write.name + UNDO_SUFFIX
        super().__init__(name, write.definition, write.database, write.settings, write._scrub)
        self.description = f"Put back the values that {write.name} replaced."
        self.title = as_title(f"Undo: {write.title or write.name.replace('_', ' ')}")
        self.undoes, self.table, self.selects = write, write.table, write.selects
        self.has_preview, self.has_undo, self.personal = True, False, False
        # It also takes the write's arguments, so that the same rules apply to it.
        restore = Parameter(list[dict[str, dict[str, Any]]])
        self._declare(name, write.parameters | {RESTORE: restore})

    def bindings(self, arguments: Json, context: Context) -> Json:
        return arguments

    def _preview(self, session: Session, values: Json, lock: str) -> list[Change]:
        changes = []
        for row in values[RESTORE]:
            key = self._driver_values(session, row["key"])
            now = self._row_at(session, key, self.selects[0].shown, lock)
            if not now or not same(to_json({name: now[name] for name in row["from"]}), row["from"]):
                raise ToolError(
                    f"The row {compact(row['key'])} of {self.table.title} has changed since, so "
                    "undoing would overwrite that change."
                )
            old = {name: _as_number(now[name], value) for name, value in row["to"].items()}
            changes.append(Change(now, now | old))
        return changes

    def _write(self, session: Session, values: Json, changes: Sequence[Change]) -> Json:
        for row in values[RESTORE]:
            key, old = (self._driver_values(session, row[part]) for part in ("key", "to"))
            session.run(*bind(session, *self._update(key, old)))
            if not same(to_json(self._row_at(session, key, list(old))), row["to"]):
                raise ToolError("The database would not store the old values exactly as they were.")
        return {"rows_changed": len(changes)}

    def _statement(self, arguments: Json) -> str:
        updates = (self._update(row["key"], row["to"]) for row in arguments[RESTORE])
        return "\n\n".join(self._with_values(*update) for update in updates)

    def _update(self, key: Json, old: Json) -> tuple[str, Json]:
        """The statement that puts back one row, and its values."""
        dialect = self.database.dialect
        table = qualified(self.table.schema, self.table.name, dialect)
        where, keys = _equals("key", key, dialect)
        assignments, olds = _equals("old", old, dialect)
        sql = f"UPDATE {table} SET {', '.join(assignments)} WHERE {' AND '.join(where)}"
        return sql, olds | keys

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

        return {name: convert(self.table.column(name).type, v) for name, v in row.items()}


def _equals(prefix: str, row: Json, dialect: str) -> tuple[list[str], Json]:
    """`column = parameter` for each of a row's columns, and the values of those parameters."""
    terms = [f"{quoted(name, dialect)} = askfirst_param_{prefix}{n}" for n, name in enumerate(row)]
    return terms, {f"{prefix}{n}": value for n, value in enumerate(row.values())}


def _as_number(current: Any, value: Any) -> Any:
    """A decimal is kept as text. Conditions must see it as a number again."""
    return Decimal(value) if isinstance(current, Decimal) and value is not None else value
