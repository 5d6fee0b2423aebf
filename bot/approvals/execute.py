"""The executor. For each write of an approved request: check again, claim, run, record."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import structlog

from askfirst.bot.approvals import lifecycle, outcomes, recheck, timers
from askfirst.bot.approvals.claim import (
    Claim,
    PassedOver,
    RecordBusy,
    RecordInDoubt,
    ToolBusy,
    claim_write,
    context_for,
)
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Person, Unreachable
from askfirst.bot.approvals.recheck import Held
from askfirst.bot.runtime.workers import cancel_and_wait
from askfirst.language import Text
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import Call, CallState, Job, Write
from askfirst.storage.requests import Request
from askfirst.storage.sql import Conflict, Unavailable
from askfirst.storage.store import Store
from askfirst.tools.runner import Outcome, RunStatus

log = structlog.get_logger()

RETRY_HELD_SECONDS = 5.0
ROWS_AT_ONCE = 25  # of a sheet, read from the database


class Executor:
    def __init__(self, store: Store, gate: Gate) -> None:
        self._store = store
        self._gate = gate
        self._tasks: set[asyncio.Future[Any]] = set()
        self.parallel_writes: set[asyncio.Future[Any]] = set()
        self._unrecorded: set[tuple[int, int]] = set()  # call ids and write numbers claimed here
        self._held_retried_at = -math.inf
        self._is_stopping = False

    async def run_approved(self, tool: str) -> None:
        """The job: run this tool's approved requests. A parallel tool's writes outlast it."""
        if calls := await self._store.read.calls.runnable(tool):
            await asyncio.shield(self._spawn(self._run_requests(calls)))

    async def run_reads(self, calls: Sequence[Call], requester: Person) -> None:
        """Run, side by side, the reads that `submit` has just stored as running."""
        tasks = []
        for call in calls:
            if call.state is CallState.RUNNING and (tool := self._gate.tool(call.tool)):
                write = call.revision.as_write()
                claim = Claim(call, write, tool, context_for(call, write, requester))
                tasks.append(self._spawn(self._run_and_record(claim)))
        if tasks:
            await asyncio.wait(tasks)

    async def recover(self) -> None:
        """At start. With no other process, whatever is still running was interrupted."""
        if not self._store.is_shared:
            async with self._store.write() as tx:
                for call in await tx.calls.in_state(CallState.RUNNING):
                    await outcomes.record_interruption(tx, call)

    async def sweep(self) -> None:
        """Give up on calls whose process has died, and try held requests again."""
        read = self._store.read
        if self._abandoned(await read.calls.overdue()):
            async with self._store.write() as tx:
                for call in self._abandoned(await tx.calls.overdue()):
                    await outcomes.record_interruption(tx, call, may_be_running=True)
        if abs(self._store.monotonic() - self._held_retried_at) >= RETRY_HELD_SECONDS:
            self._held_retried_at = self._store.monotonic()
            await timers.sweep_held(self._store)
            if tools := await read.calls.tools_held_by_outage():
                async with self._store.write() as tx:
                    for tool in tools:
                        tx.wake(Job.RUN, tool)

    async def wait_for_running(self, seconds: float) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)

    async def drain(self, seconds: float) -> None:
        """Start nothing more, and give what is running time to finish."""
        self._is_stopping = True
        deadline = asyncio.get_running_loop().time() + seconds
        while self._tasks and (left := deadline - asyncio.get_running_loop().time()) > 0:
            await asyncio.wait(self._tasks, timeout=left)
        await cancel_and_wait(*self._tasks)

    async def _run_requests(self, calls: Sequence[Call]) -> None:
        recording: list[asyncio.Future[Any]] = []
        passed = PassedOver()
        with suppress(ToolBusy):
            for call in calls:
                try:
                    count = len(recording)
                    await self._run_request(call, recording, passed)
                    if call.plan_id and len(recording) > count:
                        break  # Its outcome wakes this job, and the rest of its plan goes first.
                except Held as held:
                    await asyncio.gather(*recording)
                    await self._hold(call, held.reason)
        await asyncio.gather(*recording)

    async def _run_request(
        self, call: Call, recording: list[asyncio.Future[Any]], passed: PassedOver
    ) -> None:
        """Each outcome is recorded in the background, and shares a commit with the next claim."""
        structlog.contextvars.bind_contextvars(
            call=call.id, conversation=call.origin.conversation_id
        )
        switches = await self._store.read.controls.switches()
        if hold := lifecycle.admin_hold(Request((call,)), switches):
            raise Held(hold)
        paired = await self._store.read.calls.paired_with(call)
        if any(other.id < call.id and other.state.is_open for other in paired):
            return  # When that one ends, it wakes this.
        tool = self._gate.tool(call.tool)
        async for write in self._waiting(call):
            record = tool.record_of(write.arguments) if tool else None
            try:
                passed.require_none_ahead(record)
                claim = await self._claim(call, write)
            except RecordBusy:
                passed.busy.add(record)
                return
            except RecordInDoubt:
                passed.in_doubt.add(record)
                raise
            call = claim.call if isinstance(claim, Claim) else claim
            if not isinstance(claim, Claim):
                if not call.state.is_approved:
                    return
            # The claim is on disk. From here on, nothing can lead to running it again.
            elif claim.tool.parallel > 1:
                self.parallel_writes.add(task := self._spawn(self._run_and_record(claim)))
                task.add_done_callback(self.parallel_writes.discard)
            else:
                outcome = await self._run(claim)
                recording.append(self._spawn(self._record(claim, outcome)))
                await asyncio.sleep(0)  # Let the outcome reach the database before the next claim.

    async def _waiting(self, call: Call) -> AsyncIterator[Write]:
        """Each write that it gives has left the queue before the next is asked for."""
        while writes := await self._store.read.writes.waiting(call, ROWS_AT_ONCE):
            for write in writes:
                yield write
            if len(writes) < ROWS_AT_ONCE:
                return

    async def _claim(self, call: Call, write: Write) -> Claim | Call:
        """If one request cannot be checked, it is held, and the others go on."""
        if self._is_stopping:  # As a failure, so that the job is left for the next process.
            raise Unreachable(Text("The bot is stopping."))
        try:
            return await claim_write(self._store, self._gate, call, write)
        except (Held, ToolBusy, RecordBusy, Conflict, Unavailable):
            raise
        except Unreachable as error:
            raise Held(Code.PERMISSIONS_UNKNOWN(error=str(error))) from None
        except Exception:
            log.exception("a request could not be checked")
            raise Held(Code.INTERNAL_ERROR()) from None

    async def _hold(self, call: Call, reason: Reason) -> None:
        if call.hold != reason or call.state is CallState.RUNNING:  # A sheet may have gone on.
            async with self._store.write() as tx:
                for now in await tx.calls.runnable(call.tool, call.id):
                    request = await tx.calls.request_of(now)
                    # If an admin has just lifted the hold, the job has been woken again.
                    switched = lifecycle.admin_hold(request, await tx.controls.switches())
                    if switched or reason.code is not Code.PAUSED:
                        await lifecycle.set_hold(tx, now, switched or reason)

    async def _run(self, claim: Claim) -> Outcome:
        call, write = claim.call, claim.write
        structlog.contextvars.bind_contextvars(call=call.id)
        self._unrecorded.add((call.id, write.number))
        try:
            outcome = await self._gate.runner.execute(claim.tool, write.arguments, claim.context)
            if outcome.late:
                self._spawn(self._record_late(claim, outcome.late))
            if outcome.status is RunStatus.STALE and call.is_write and not call.is_sheet:
                with suppress(Unreachable, Unavailable):  # The new card needs a new preview.
                    read = self._store.read
                    checked = await recheck.check_again(
                        self._gate, read, call, write, run_preview=True, actual=outcome.actual
                    )
                    outcome = replace(outcome, value=checked)
        except BaseException:
            self._unrecorded.discard((call.id, write.number))  # The sweep will record it.
            raise
        return outcome

    async def _run_and_record(self, claim: Claim) -> None:
        await self._record(claim, await self._run(claim))

    async def _record(self, claim: Claim, outcome: Outcome) -> None:
        try:
            await outcomes.record(self._store, claim.call, claim.write, outcome)
        finally:
            self._unrecorded.discard((claim.call.id, claim.write.number))
        log.info("a call ended", tool=claim.call.tool, ending=outcome.status.name)

    async def _record_late(self, claim: Claim, late: asyncio.Task[Outcome]) -> None:
        outcome = await late
        while (claim.call.id, claim.write.number) in self._unrecorded:
            await asyncio.sleep(0.05)  # The timeout is still being recorded.
        await outcomes.record_late(self._store, claim.call, claim.write, outcome)

    def _abandoned(self, overdue: Sequence[Call]) -> list[Call]:
        here = {call_id for call_id, _ in self._unrecorded}
        return [call for call in overdue if call.id not in here]

    def _spawn(self, work: Awaitable[Any]) -> asyncio.Future[Any]:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
