"""An operator's named INSERT, UPDATE or DELETE."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from sqlalchemy import types

from askfirst.tools.functions import in_thread
from askfirst.tools.sources.sql.catalog import Table
from askfirst.tools.sources.sql.parser import quoted
from askfirst.tools.sources.sql.preview import PreviewPlan
from askfirst.tools.sources.sql.sessions import Session
from askfirst.tools.sources.sql.statements import StatementTool, bind
from askfirst.tools.tool import RESTORE, UNDO_SUFFIX, Change, Context, Json, Stale, ToolError, Undo
from askfirst.tools.values import compact, same, to_json


class NamedWrite(StatementTool):
    table: Table
    preview_plan: PreviewPlan | None = None

    @property
    def assigned(self) -> list[str]:
        """The columns that an UPDATE sets."""
        return [self.table.column(pair.this.name).name for pair in self.statement.tree.expressions]

    async def describe_change(self, arguments: Json, context: Context) -> Change | None:
        def preview() -> Change:
            with self.database.transaction() as session:
                return self.combine(self._preview(session, self.values(arguments, context), ""))

        return await in_thread(preview)

    async def execute(self, arguments: Json, context: Context) -> object:
        return await in_thread(lambda: self._write(self.values(arguments, context), context))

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

    def combine(self, changes: Sequence[Change]) -> Change:
        """One Change for all the rows: a single row, or lists of rows."""
        if self.preview_plan and (self.preview_plan.is_one_row or self.definition.expect_rows == 1):
            return changes[0]
        before, after = ([getattr(c, side) for c in changes] for side in ("before", "after"))
        return Change(before if before[0] else None, after if after[0] else None)

    def require_approved(self, changes: Sequence[Change], context: Context) -> None:
        now = to_json(self.combine(changes), scrub=self._scrub)
        if not same(now, to_json(context.preview)):
            raise Stale("The rows have just changed.")

    def row_at(self, session: Session, key: Json, columns: Sequence[str], lock: str) -> Json | None:
        listed = ", ".join(quoted(name, session.dialect) for name in columns)
        where, values = self.where_key(session, key)
        sql = f"SELECT {listed} FROM {self.table_name(session)} WHERE {where}{lock}"
        row = session.run(*bind(session, sql, values)).fetchone()
        return dict(zip(columns, row, strict=True)) if row else None

    def table_name(self, session: Session) -> str:
        parts = filter(None, (self.table.schema, self.table.name))
        return ".".join(quoted(part, session.dialect) for part in parts)

    def where_key(self, session: Session, key: Json) -> tuple[str, Json]:
        terms = (f"{quoted(n, session.dialect)} = askfirst_param_key{i}" for i, n in enumerate(key))
        return " AND ".join(terms), {f"key{i}": value for i, value in enumerate(key.values())}

    def _write(self, values: Json, context: Context) -> Json:
        with self.database.transaction(write=True, commit=True) as session:
            changes = self._preview(session, values, session.lock) if self.preview_plan else []
            if changes:
                self.require_approved(changes, context)
            cursor = session.run(*bind(session, self.statement.sql, values))
            names = [column[0] for column in cursor.description or ()]
            returning = cursor.fetchall() if names else []
            rows = [dict(zip(names, row, strict=True)) for row in returning]
            count = len(rows) if names else cursor.rowcount
            if count < 0:  # Python's sqlite3 does not count a statement that starts with WITH
                count = session.run("SELECT changes()").fetchone()[0]
            self._require_count(count)
            if changes and count != len(changes):
                raise ToolError(
                    f"It would change {count} rows, and its card showed {len(changes)}."
                )
            result: Json = {"rows_changed": count}
            if self.definition.undo:
                keys = ({name: c.before[name] for name in self.table.key} for c in changes)
                result["rows"] = [self.row_at(session, key, self.assigned, "") for key in keys]
            hidden = self.table.hidden
            returned = [{k: v for k, v in row.items() if k not in hidden} for row in rows]
            return result | ({"returned": returned} if returned else {})

    def _preview(self, session: Session, values: Json, lock: str) -> list[Change]:
        changes: list[Change] = []
        for select in self.preview_plan.selects if self.preview_plan else ():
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
