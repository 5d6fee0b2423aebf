"""The rows of a batch. What a row stands for never changes, and it is claimed at most once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from askfirst.storage.calls import Calls
from askfirst.storage.records import Call, Json
from askfirst.storage.sql import Conflict, Sql, Table, pack, record, storable, unpack

_PACKED = ("arguments", "preview", "facts")
WRITTEN = "written"  # among a row's facts


class RowState(StrEnum):
    REJECTED = "rejected"  # before the card, and so never approved
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class BatchRow:
    number: int  # as the spreadsheet shows it
    state: RowState
    arguments: Json
    preview: Json | None
    facts: Json
    note: str

    @property
    def written(self) -> dict[str, str]:
        """By argument: the cell's own text, where reading changed it."""
        return dict(self.facts.get(WRITTEN, {}))


class Batches(Table):
    def __init__(self, sql: Sql, calls: Calls) -> None:
        super().__init__(sql)
        self._calls = calls

    async def add(self, call_id: int, rows: Sequence[BatchRow]) -> None:
        for row in rows:
            packed = {name: pack(getattr(row, name)) for name in _PACKED}
            plain = {"number": row.number, "state": row.state, "note": storable(row.note)}
            self._append("batch_rows", call_id=call_id, **plain, **packed)

    async def of_call(self, call_id: int) -> list[BatchRow]:
        sql = "SELECT * FROM batch_rows WHERE call_id = ? ORDER BY number"
        return [
            record(BatchRow, r, state=RowState(r["state"]), **{n: unpack(r[n]) for n in _PACKED})
            for r in await self._sql.rows(sql, call_id)
        ]

    async def tally(self, call_id: int) -> Counter[RowState]:
        sql = "SELECT state, COUNT(*) FROM batch_rows WHERE call_id = ? GROUP BY state"
        return Counter({RowState(row[0]): row[1] for row in await self._sql.rows(sql, call_id)})

    async def move(self, call: Call, row: BatchRow, state: RowState, note: str = "") -> BatchRow:
        """Provided that the row is still as it was read."""
        if not await self._sql.rows(
            "UPDATE batch_rows SET state = ?, note = ? "
            "WHERE call_id = ? AND number = ? AND state = ? RETURNING number",
            *(state, storable(note), call.id, row.number, row.state),
        ):
            raise Conflict
        shown = {"arguments": row.arguments, "preview": row.preview}
        self._calls.record(call, f"row {state}", None, row=row.number, note=note, **shown)
        return replace(row, state=state, note=note)

    async def move_all(
        self, call: Call, was: RowState, state: RowState, note: str, actor: str | None = None
    ) -> int:
        rows = await self._sql.rows(
            "UPDATE batch_rows SET state = ?, note = ? WHERE call_id = ? AND state = ? "
            "RETURNING number",
            *(state, storable(note), call.id, was),
        )
        if rows:
            self._calls.record(call, f"rows {state}", actor, rows=[r[0] for r in rows], note=note)
        return len(rows)
