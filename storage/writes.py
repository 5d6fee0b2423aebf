"""The writes of each request. A write is claimed at most once."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from askfirst.storage.calls import Calls
from askfirst.storage.encoding import pack_reason, pack_terms, write_from
from askfirst.storage.reasons import Code, Reason, words
from askfirst.storage.records import Call, Json, Write, WriteState
from askfirst.storage.sql import Conflict, Sql, Table, pack, unpack

PAGE = 200


class Writes(Table):
    """A read has no row here. One that waits for approval goes through the executor all the same.

    Each move of a sheet's row is audited. A single write's move is audited as its request's.
    """

    def __init__(self, sql: Sql, calls: Calls) -> None:
        super().__init__(sql)
        self._calls = calls

    async def add(self, call: Call, writes: Sequence[Write]) -> None:
        for write in writes if call.is_write else ():
            self._append(
                "writes",
                call_id=call.id,
                number=write.number,
                state=write.state,
                arguments=pack(write.arguments),
                preview=pack(write.preview),
                facts=pack(write.facts),
                digest=write.digest,
                rule=write.rule,
                terms=pack_terms(write.terms),
                cap_limit=write.cap_limit,
                reason=pack_reason(write.reason),
            )

    async def replace(self, call: Call, write: Write) -> None:
        self._sql.defer("DELETE FROM writes WHERE call_id = ?", call.id)
        await self.add(call, [write])

    async def move(
        self,
        call: Call,
        write: Write,
        state: WriteState,
        reason: Reason | None = None,
        may_run_until: float | None = None,
        record: str | None = None,
    ) -> Write:
        """Raises Conflict unless the write's state is still as it was read.

        A write that may still be running keeps its `record`.
        """
        started_at = self._sql.now if state is WriteState.RUNNING else None
        if call.is_write and not await self._sql.rows(
            "UPDATE writes SET state = ?, reason = ?, may_run_until = ?, "
            "record = CASE WHEN ? THEN record ELSE ? END, started_at = COALESCE(?, started_at) "
            "WHERE call_id = ? AND number = ? AND state = ? RETURNING number",
            *(state, pack_reason(reason), may_run_until, bool(may_run_until), record, started_at),
            *(call.id, write.number, write.state),
        ):
            raise Conflict
        if call.is_sheet:
            shown = {"row": write.number, "arguments": write.arguments, "preview": write.preview}
            self._calls.audit(call, f"row {state}", None, note=words(reason), **shown)
        return replace(write, state=state, reason=reason)

    async def move_all(
        self,
        call: Call,
        was: WriteState,
        state: WriteState,
        reason: Reason,
        actor: str | None = None,
        may_run_until: float | None = None,
    ) -> None:
        # A write that a restore makes unknown has no start, and caps count from one.
        started_at = self._sql.now if state is WriteState.UNKNOWN else None
        rows = await self._sql.rows(
            "UPDATE writes SET state = ?, reason = ?, may_run_until = ?, "
            "started_at = COALESCE(started_at, ?) WHERE call_id = ? AND state = ? RETURNING number",
            *(state, pack_reason(reason), may_run_until, started_at, call.id, was),
        )
        if rows and call.is_sheet:
            numbers = [row[0] for row in rows]
            self._calls.audit(call, f"rows {state}", actor, rows=numbers, note=str(reason))

    async def set_actual(self, call: Call, actual: Json) -> None:
        """What a single write really did."""
        self._sql.defer("UPDATE writes SET actual = ? WHERE call_id = ?", pack(actual), call.id)
        self._calls.audit(call, "changed", None, actual=actual)

    async def actual(self, call: Call) -> Json | None:
        rows = await self._column("SELECT actual FROM writes WHERE call_id = ? LIMIT 1", call.id)
        return unpack(rows[0]) if rows else None

    async def get(self, call: Call, number: int) -> Write:
        return (await self._where("call_id = ? AND number = ?", call.id, number))[0]

    async def last_approved(self, call: Call) -> Write:
        where = "call_id = ? AND state <> 'rejected' ORDER BY number DESC LIMIT 1"
        return (await self._where(where, call.id))[0]

    async def of_call(self, call_id: int) -> list[Write]:
        """A page at a time, so that a large sheet does not hold up the event loop."""
        where = "call_id = ? AND number > ? ORDER BY number LIMIT ?"
        writes = page = await self._where(where, call_id, -1, PAGE)
        while len(page) == PAGE:
            await asyncio.sleep(0)
            page = await self._where(where, call_id, page[-1].number, PAGE)
            writes = writes + page
        return writes

    async def in_state(self, call: Call, state: WriteState, limit: int = 2**31) -> list[Write]:
        where = "call_id = ? AND state = ? ORDER BY number LIMIT ?"
        return await self._where(where, call.id, state, limit)

    async def waiting(self, call: Call, limit: int = 2**31) -> list[Write]:
        """What is left for the executor to run."""
        if not call.is_write:
            return [call.revision.as_write()]
        return await self.in_state(call, WriteState.WAITING, limit)

    async def latest_outcomes(self, call: Call, limit: int) -> list[WriteState]:
        rows = await self._sql.rows(
            "SELECT state FROM writes WHERE call_id = ? AND state IN ('done', 'failed', 'unknown') "
            "ORDER BY number DESC LIMIT ?",
            *(call.id, limit),
        )
        return [WriteState(row[0]) for row in rows]

    async def counts(self, call: Call) -> Counter[WriteState]:
        sql = "SELECT state, COUNT(*) FROM writes WHERE call_id = ? GROUP BY state"
        return Counter({WriteState(row[0]): row[1] for row in await self._sql.rows(sql, call.id)})

    async def position(self, call: Call) -> Reason | None:
        """Where a held sheet has stopped, if it has begun."""
        if not (call.hold and call.started_at and (waiting := await self.waiting(call, 1))):
            return None
        counts = await self.counts(call)
        count = counts.total() - counts[WriteState.REJECTED]
        position = count - counts[WriteState.WAITING] + 1
        return Code.SHEET_PAUSED(
            id=call.id, position=position, count=count, number=waiting[0].number
        )

    async def any_left(self, call: Call) -> bool:
        sql = "SELECT 1 FROM writes WHERE state IN ('waiting', 'running') AND call_id = ? LIMIT 1"
        return bool(await self._sql.rows(sql, call.id))

    async def running_records(self, tool: str) -> list[str | None]:
        """For each running write of the tool, what `Tool.record_of` gave when it was claimed."""
        return await self._column(
            "SELECT record FROM writes WHERE state = 'running' "
            "AND (SELECT tool FROM calls WHERE id = call_id) = ?",
            tool,
        )

    async def records_in_doubt(self, tool: str) -> list[str | None]:
        """The same for its writes that have overrun their time, and may still be running."""
        return await self._column(
            "SELECT record FROM writes WHERE state = 'unknown' AND may_run_until > ? "
            "AND (SELECT tool FROM calls WHERE id = call_id) = ?",
            *(self._sql.now, tool),
        )

    async def may_run_until(self, call: Call) -> float:
        """The time until which a write of this request that timed out may still be running."""
        sql = "SELECT MAX(may_run_until) FROM writes WHERE state = 'unknown' AND call_id = ?"
        return float((await self._sql.rows(sql, call.id))[0][0] or 0)

    async def _where(self, clause: str, *values: object) -> list[Write]:
        rows = await self._sql.rows(f"SELECT * FROM writes WHERE {clause}", *values)
        return [write_from(row) for row in rows]
