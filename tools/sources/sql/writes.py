"""An operator's named INSERT, UPDATE or DELETE."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from sqlalchemy import types

from askfirst.tools.functions import in_thread
from askfirst.tools.sources.sql.catalog import Table
from askfirst.tools.sources.sql.foretelling import Forecast
from askfirst.tools.sources.sql.parsing import quoted
from askfirst.tools.sources.sql.sessions import Database, Session
from askfirst.tools.sources.sql.settings import Named
from askfirst.tools.sources.sql.statements import StatementTool, bound
from askfirst.tools.tool import RESTORE, UNDO_SUFFIX, Change, Context, Json, Stale, ToolError, Undo
from askfirst.tools.values import compact, same, to_json


class NamedWrite(StatementTool):
    table: Table
    forecast: Forecast | None = None

    def __init__(
        self,
        name: str,
        named: Named,
        database: Database,
        seconds: float,
        scrub: Callable[[str], str],
    ) -> None:
        super().__init__(name, named, database, seconds)
        self._scrub = scrub

    @property
    def has_preview(self) -> bool:
        return self.forecast is not None

    @property
    def has_undo(self) -> bool:
        return self.named.undo

    @property
    def assigned(self) -> list[str]:
        """The columns that an UPDATE sets."""
        return [self.table.column(pair.this.name).name for pair in self.statement.tree.expressions]

    async def describe_change(self, arguments: Json, context: Context) -> Change | None:
        def look() -> Change:
            with self.database.transaction() as session:
                return self.shaped(self._foresee(session, self.values(arguments, context), ""))

        change: Change = await in_thread(look)
        return change

    async def execute(self, arguments: Json, context: Context) -> object:
        return await in_thread(lambda: self._write(self.values(arguments, context), context))

    async def opposite(self, arguments: Json, context: Context) -> Undo | None:
        if context.preview is None:
            return None
        before, after = (
            rows if isinstance(rows, list) else [rows]
            for rows in (context.preview.before, context.preview.after)
        )
        # What the write stored, if that was kept whole. Otherwise, what its card promised.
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

    def shaped(self, changes: Sequence[Change]) -> Change:
        if self.forecast and (self.forecast.is_one_row or self.named.expect_rows == 1):
            return changes[0]
        before, after = ([getattr(c, side) for c in changes] for side in ("before", "after"))
        return Change(before if before[0] else None, after if after[0] else None)

    def require_approved(self, changes: Sequence[Change], context: Context) -> None:
        now = to_json(self.shaped(changes), scrub=self._scrub)
        if not same(now, to_json(context.preview)):
            raise Stale("The rows have just changed.")

    def row_at(self, session: Session, key: Json, columns: Sequence[str], lock: str) -> Json | None:
        listed = ", ".join(quoted(name, session.dialect) for name in columns)
        where, values = self.matching(session, key)
        sql = f"SELECT {listed} FROM {self.table_name(session)} WHERE {where}{lock}"
        row = session.run(*bound(session, sql, values)).fetchone()
        return dict(zip(columns, row, strict=True)) if row else None

    def table_name(self, session: Session) -> str:
        parts = filter(None, (self.table.schema, self.table.name))
        return ".".join(quoted(part, session.dialect) for part in parts)

    def matching(self, session: Session, key: Json) -> tuple[str, Json]:
        terms = (f"{quoted(n, session.dialect)} = askfirst_param_key{i}" for i, n in enumerate(key))
        return " AND ".join(terms), {f"key{i}": value for i, value in enumerate(key.values())}

    def _write(self, values: Json, context: Context) -> Json:
        with self.database.transaction(write=True, commit=True) as session:
            changes = self._foresee(session, values, session.lock) if self.forecast else []
            if changes:
                self.require_approved(changes, context)
            cursor = session.run(*bound(session, self.statement.sql, values))
            names = [column[0] for column in cursor.description or ()]
            rows = (
                [dict(zip(names, row, strict=True)) for row in cursor.fetchall()] if names else []
            )
            count = len(rows) if names else cursor.rowcount
            if count < 0:  # Python's sqlite3 does not count a statement that starts with WITH
                count = session.run("SELECT changes()").fetchone()[0]
            self._require_count(count)
            if changes and count != len(changes):
                raise ToolError(
                    f"It would change {count} rows, and its card showed {len(changes)}."
                )
            result: Json = {"rows_changed": count}
            if self.named.undo:
                keys = ({name: c.before[name] for name in self.table.key} for c in changes)
                result["rows"] = [self.row_at(session, key, self.assigned, "") for key in keys]
            hidden = self.table.hidden
            returned = [{k: v for k, v in row.items() if k not in hidden} for row in rows]
            return result | ({"returned": returned} if returned else {})

    def _foresee(self, session: Session, values: Json, lock: str) -> list[Change]:
        changes: list[Change] = []
        for select in self.forecast.selects if self.forecast else ():
            sql = select.sql
            if select.shown:
                sql += f" LIMIT {self.named.most_written + 1}{lock}"
            cursor = session.run(*bound(session, sql, values))
            changes += map(select.change, cursor.fetchmany(self.named.most_written + 1))
        self._require_count(len(changes))
        changes = [Change(c.before, c.after and self._as_kept(c.after)) for c in changes]
        has_order = self.table.key and changes[0].before
        return changes if has_order else sorted(changes, key=lambda c: compact(to_json(c)))

    def _as_kept(self, row: Json) -> Json:
        """What a cast cannot do: SQLite's affinities, and MySQL's lack of an integer cast."""

        def kept(kind: Any, value: Any) -> Any:
            is_number = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
            if is_number and isinstance(kind, types.Float):
                return float(value)
            if is_number and isinstance(kind, types.String):
                return str(value)
            if is_number and isinstance(kind, types.Integer) and value == int(value):
                return int(value)
            return value

        return {name: kept(self.table.column(name).type, value) for name, value in row.items()}

    def _require_count(self, count: int) -> None:
        most, expected = self.named.most_written, self.named.expect_rows
        if count == 0:
            raise ToolError(f"No row of {self.table.title} matches, so there is nothing to change.")
        if count > most:
            raise ToolError(
                f"It would change more than {most} row{'s' * (most > 1)}, which is its limit."
            )
        if expected and count != expected:
            raise ToolError(f"It must change exactly {expected} rows, and would change {count}.")
