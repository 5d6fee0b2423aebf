"""Claiming a call, running it once, and recording what came of it."""

import asyncio
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import structlog

from askfirst.bot.approvals import gate, lifecycle, recording
from askfirst.bot.approvals.people import Person, Unreachable
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.recording import context_of, insist
from askfirst.bot.approvals.rows import BatchRun, Halt
from askfirst.bot.approvals.screened import Screened
from askfirst.bot.approvals.screening import Screen
from askfirst.bot.runtime.workers import cancelled
from askfirst.storage.batches import RowState
from askfirst.storage.outbox import retraction_of
from askfirst.storage.records import Call, CallState, Cause, Job
from askfirst.storage.sql import Conflict, Unavailable
from askfirst.storage.store import Records, Store
from askfirst.tools.running import Ending, Outcome
from askfirst.tools.tool import Context, Tool

log = structlog.get_logger()


class Executor:
    def __init__(self, store: Store, screen: Screen) -> None:
        self._store = store
        self._screen = screen
        self._in_flight: set[asyncio.Future[Any]] = set()
        self._here: set[int] = set()  # the calls that this process is running
        self._closing = False

    async def recover(self) -> None:
        """At start. With no other process, whatever is still `running` or showing was cut short."""
        if self._store.is_shared:
            return
        async with self._store.write() as tx:
            for call in await tx.calls.in_state(CallState.RUNNING):
                await _abandon(tx, call)
            await tx.outbox.doubt_all()
            for lane in await tx.outbox.lanes():
                if lane.startswith(retraction_of("")):
                    await tx.outbox.hurry(lane)

    async def sweep(self) -> None:
        """A call that is past its deadline has lost its process. No heartbeat can tell us that."""
        if {call.id for call in await self._store.read.calls.overdue()} - self._here:
            async with self._store.write() as tx:
                for call in await tx.calls.overdue():
                    if call.id not in self._here:
                        await _abandon(tx, call, tx.now + recording.LINGER_SECONDS)

    async def run_reads(self, calls: Sequence[Call], requester: Person) -> None:
        """Run, side by side, the reads that the gate has just let through."""

        async def run(call: Call, tool: Tool) -> None:
            await self._persist(call, await self._run(call, tool, context_of(call, requester)))

        if reads := [
            self._start(run(call, tool), call)
            for call in calls
            if call.state is CallState.RUNNING and (tool := self._screen.tool(call.tool))
        ]:
            await asyncio.wait(reads)

    async def run_approved(self, tool: str) -> None:
        """The job: run this tool's approved calls, one at a time."""
        calls = await self._store.read.calls.next_of(tool)
        if calls and calls[0].state is CallState.RUNNING:  # a batch, whose end wakes this job
            batch = BatchRun(self._store, self._screen, calls[0], self._require_open, self._start)
            await asyncio.shield(self._start(batch.go_on(), calls[0]))
        elif calls:
            await asyncio.shield(self._start(self._run_in_order(calls)))

    async def settled(self, seconds: float) -> None:
        """Wait for the writes that are running now."""
        if self._in_flight:
            await asyncio.wait(self._in_flight, timeout=seconds)

    async def drain(self, seconds: float) -> None:
        """Start nothing more, and give what is running time to finish."""
        self._closing = True
        deadline = asyncio.get_running_loop().time() + seconds
        while self._in_flight and (left := deadline - asyncio.get_running_loop().time()) > 0:
            await asyncio.wait(self._in_flight, timeout=left)
        await cancelled(*self._in_flight)

    def _require_open(self) -> None:
        if self._closing:  # as a failure, so that the job is left for whoever comes next
            raise Unreachable("The bot is stopping.")

    def _start(self, work: Awaitable[Any], call: Call | None = None) -> asyncio.Future[Any]:
        task = asyncio.ensure_future(work)
        self._in_flight.add(task)
        task.add_done_callback(self._in_flight.discard)
        if call:
            self._here.add(call.id)
            task.add_done_callback(lambda _: self._here.discard(call.id))
        return task

    async def _run_in_order(self, calls: Sequence[Call]) -> None:
        """Each outcome is recorded meanwhile, so that it shares a commit with the next claim."""
        recordings: list[asyncio.Future[Any]] = []
        with suppress(Halt):
            for call in calls:
                if call.is_write and (await self._store.read.controls.now()).is_paused:
                    break  # resuming wakes this job
                self._require_open()
                if await self._waits(call, recordings) or not (claimed := await self._claim(call)):
                    continue
                # The claim is on disk. From here on, nothing can lead to running it again.
                self._here.add(call.id)
                try:
                    outcome = await self._run(*claimed)
                finally:
                    self._here.discard(call.id)
                recordings.append(self._start(self._persist(claimed[0], outcome), call))
                await asyncio.sleep(0)  # the outcome goes first
        await asyncio.gather(*recordings)

    async def _waits(self, call: Call, recordings: Sequence[asyncio.Future[Any]]) -> bool:
        """For an earlier write of its step, unless that has only yet to be recorded."""
        is_recording = not all(each.done() for each in recordings)
        beside = await self._store.read.calls.writes_beside(call)
        if not any(write.id < call.id and write.state.is_open for write in beside):
            return False
        if is_recording:
            await asyncio.gather(*recordings)
        return not is_recording or await self._waits(call, ())

    async def _claim(self, call: Call) -> tuple[Call, Tool, Context] | None:
        """What to run, if the call may still run and this process is the one to run it."""
        structlog.contextvars.bind_contextvars(
            call=call.id, conversation=call.origin.conversation_id
        )
        screened = await self._screen.again(call, fresh_preview=True)
        voters = quorum.counted(call, await self._store.read.votes.on(call))
        if not isinstance(screened, Screened):
            async with self._store.write() as tx:
                await gate.review(tx, call, screened)
            return None
        roster = await self._screen.roles.vet(screened.roster, set(voters) - {call.requester_id})

        async with self._store.write() as tx:
            if call.expires_at and tx.now >= call.expires_at:
                await lifecycle.expire(tx, call)
                return None
            switches = await tx.controls.now()
            if (call.is_write and switches.is_paused) or call.tool in switches.disabled:
                raise Halt
            if call.is_write and await tx.calls.in_state(CallState.RUNNING, call.tool):
                raise Halt  # recording that one's outcome wakes this job
            call = await gate.review(tx, call, screened)
            if call.state is not CallState.APPROVED:
                return None
            if terms := call.revision.terms:
                panel = quorum.panel(terms, call.requester_id, roster, escalated=call.escalated)
                voters = [voter for voter in voters if voter in panel.approvers]
                if not panel.is_met_by(voters):
                    revision = screened.revision(Cause.RULES, call.revision.rule, terms)
                    await lifecycle.revise(tx, call, revision, tuple(sorted(panel.approvers)))
                    return None
            deadline = None if call.is_batch else tx.now + screened.patience
            call = await tx.calls.move(
                call, CallState.RUNNING, approvers=voters, started_at=tx.now, deadline=deadline
            )
            await lifecycle.redraw_if_it_lasts(tx, call)
            if call.is_batch:
                tx.wake(Job.RUN, call.tool)
                return None
        return call, screened.tool, context_of(call, screened.requester, voters)

    async def _run(self, call: Call, tool: Tool, context: Context) -> Outcome:
        structlog.contextvars.bind_contextvars(call=call.id)
        outcome = await self._screen.runner.execute(tool, call.revision.arguments, context)
        if outcome.late:
            self._start(self._await_late(call, outcome.late))
        if outcome.ending is Ending.STALE and call.is_write:
            with suppress(Unreachable, Unavailable):
                outcome = replace(outcome, value=await self._screen.again(call, fresh_preview=True))
        return outcome

    async def _await_late(self, call: Call, late: asyncio.Task[Outcome]) -> None:
        outcome = await late
        while (await self._store.read.calls.get(call.id)).state is CallState.RUNNING:
            await asyncio.sleep(0.05)  # the timeout is being recorded
        await self._persist(call, outcome, is_late=True)

    async def _persist(self, call: Call, outcome: Outcome, *, is_late: bool = False) -> None:
        async def settle(tx: Records) -> None:
            await recording.settle(tx, await tx.calls.get(call.id), outcome)

        try:
            await insist(
                self._store,
                settle if is_late else partial(recording.record, call=call, outcome=outcome),
            )
        except Conflict:
            await insist(self._store, settle)
        log.info("a call ended", tool=call.tool, ending=outcome.ending.name)


async def _abandon(tx: Records, call: Call, lingers_until: float | None = None) -> None:
    """A write may have happened, and is never run again. A read just runs again."""
    note = "The bot stopped while this was running."
    if call.is_batch:
        await tx.batches.move_all(call, RowState.RUNNING, RowState.UNKNOWN, note)
        await tx.calls.extend(call, None)
    elif call.is_write:
        await lifecycle.end(tx, call, CallState.UNKNOWN, note, deadline=lingers_until)
    else:
        await tx.calls.move(call, CallState.APPROVED, event="interrupted")
    tx.wake(Job.RUN, call.tool)
