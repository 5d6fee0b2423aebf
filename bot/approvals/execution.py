"""Claiming a call, running it once, and recording what came of it."""

import asyncio
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import structlog

from askfirst.bot.approvals import gate, lifecycle, quorum
from askfirst.bot.approvals.people import Person, Unreachable
from askfirst.bot.approvals.screening import Rejected, Screen, Screened
from askfirst.storage.records import Call, CallState, Cause, Job, Json
from askfirst.storage.sql import Moved
from askfirst.storage.store import Records, Store
from askfirst.tools.running import Ending, Outcome
from askfirst.tools.tool import Change, Context, Tool

log = structlog.get_logger()

LINGER_SECONDS = 600.0  # after its timeout, for which nobody can say that a write did not happen


class Executor:
    def __init__(self, store: Store, screen: Screen) -> None:
        self._store = store
        self._screen = screen
        self._in_flight: set[asyncio.Task[None]] = set()
        self._closing = False

    async def recover(self) -> None:
        """At start: whatever is still `running` was cut short."""
        async with self._store.write() as tx:
            for call in await tx.calls.in_state(CallState.RUNNING):
                if call.is_write:
                    note = "The bot stopped while this was running."
                    await lifecycle.end(tx, call, CallState.UNKNOWN, note)
                else:
                    await tx.calls.move(call, CallState.APPROVED, event="interrupted")

    async def run_reads(self, calls: Sequence[Call], requester: Person) -> None:
        """Run, side by side, the reads that the gate has just let through."""
        await asyncio.gather(
            *(
                self._run(call, tool, context_of(call, requester))
                for call in calls
                if call.state is CallState.RUNNING and (tool := self._screen.tool(call.tool))
            )
        )

    async def run_approved(self, tool: str) -> None:
        """The job: run this tool's approved calls, one at a time."""
        for call in await self._store.read.calls.in_state(CallState.APPROVED, tool):
            if call.is_write and (await self._screen.switches()).is_paused:
                return  # resuming wakes this job
            beside = await self._store.read.calls.writes_beside(call)
            if not self._closing and not any(w.id < call.id and w.state.is_open for w in beside):
                await asyncio.shield(self._start(self._claim_and_run(call)))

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
        for task in self._in_flight:
            task.cancel()
        await asyncio.gather(*self._in_flight, return_exceptions=True)

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._in_flight.add(task)
        task.add_done_callback(self._in_flight.discard)
        return task

    async def _claim_and_run(self, call: Call) -> None:
        screened = await self._screen.again(call, fresh_preview=True)
        voters = quorum.counted(call, await self._store.read.votes.on(call))
        if not isinstance(screened, Screened):
            async with self._store.write() as tx:
                await gate.review(tx, call, screened)
            return
        roster = await self._screen.roles.vet(screened.roster, set(voters) - {call.requester_id})

        async with self._store.write() as tx:
            if call.expires_at and tx.now >= call.expires_at:
                await lifecycle.expire(tx, call)
                return
            switches = await tx.controls.now()
            if (call.is_write and switches.is_paused) or call.tool in switches.disabled:
                return
            if call.is_write and await tx.calls.in_state(CallState.RUNNING, call.tool):
                return  # recording that one's outcome wakes this job
            call = await gate.review(tx, call, screened)
            if call.state is not CallState.APPROVED:
                return
            if terms := call.revision.terms:
                panel = quorum.panel(terms, call.requester_id, roster, escalated=call.escalated)
                voters = [voter for voter in voters if voter in panel.approvers]
                if not panel.is_met_by(voters):
                    revision = screened.revision(Cause.RULES, call.revision.rule, terms)
                    await lifecycle.revise(tx, call, revision, tuple(sorted(panel.approvers)))
                    return
            call = await tx.calls.move(call, CallState.RUNNING, approvers=voters, started_at=tx.now)
            await lifecycle.redraw(tx, call)
        # The claim is on disk. From here on, nothing can lead to running this revision again.
        await self._run(call, screened.tool, context_of(call, screened.requester, voters))

    async def _run(self, call: Call, tool: Tool, context: Context) -> None:
        outcome = await self._screen.runner.execute(tool, call.revision.arguments, context)
        if outcome.late:
            self._start(self._await_late(call, outcome.late))
        if outcome.ending is Ending.STALE and call.is_write:
            with suppress(Unreachable):
                outcome = replace(outcome, value=await self._screen.again(call, fresh_preview=True))
        await self._persist(call, outcome)

    async def _await_late(self, call: Call, late: asyncio.Task[Outcome]) -> None:
        outcome = await late
        while (await self._store.read.calls.get(call.id)).state is CallState.RUNNING:
            await asyncio.sleep(0.05)  # the timeout is being recorded
        await self._persist(call, outcome, is_late=True)

    async def _persist(self, call: Call, outcome: Outcome, *, is_late: bool = False) -> None:
        """The outcome exists only in memory, so keep at it until the database has it."""
        while True:
            try:
                async with self._store.write() as tx:
                    if is_late:
                        await _settle(tx, await tx.calls.get(call.id), outcome)
                    else:
                        await _record(tx, call, outcome)
                log.info("a call ended", call=call.id, tool=call.tool, ending=outcome.ending.name)
                return
            except Moved:
                is_late = True
            except Exception:
                log.exception("cannot record a call's outcome yet", call=call.id)
                await asyncio.sleep(1)


def context_of(
    call: Call, requester: Person, approvers: Sequence[str] = (), result: Json | None = None
) -> Context:
    preview = call.revision.preview
    return Context(
        user_id=requester.id,
        channel_id=call.origin.channel_id,
        email=requester.email,
        approvers=tuple(approvers),
        idempotency_key=call.idempotency_key,
        preview=Change(**preview) if preview else None,
        result=result,
    )


async def _record(tx: Records, call: Call, outcome: Outcome) -> None:
    if call.is_write:
        tx.wake(Job.RUN, call.tool)
    if outcome.ending is Ending.RETURNED:
        await lifecycle.end(tx, call, CallState.DONE, output=outcome.value)
    elif outcome.ending is Ending.STALE and call.is_write:
        await _ask_again(tx, call, outcome.value)
    elif outcome.ending is Ending.DECLINED or not call.is_write:
        await lifecycle.end(tx, call, CallState.FAILED, outcome.problem)
    elif outcome.late:
        note = f"{outcome.problem} It may still be running."
        await lifecycle.end(tx, call, CallState.UNKNOWN, note, deadline=tx.now + LINGER_SECONDS)
    else:
        await lifecycle.end(tx, call, CallState.UNKNOWN, outcome.problem)


async def _ask_again(tx: Records, call: Call, screened: Screened | Rejected | None) -> None:
    """Always back to a person: an allowed write that kept answering `Stale` would never stop."""
    reviewed = await gate.review(tx, call, screened) if screened else call
    if reviewed.state in (CallState.RUNNING, CallState.APPROVED):
        await lifecycle.ask_again(tx, reviewed, Cause.STALE)


async def _settle(tx: Records, call: Call, outcome: Outcome) -> None:
    """A result that comes after the timeout is a fact, and outranks what a person recorded."""
    state = {
        Ending.RETURNED: CallState.DONE,
        Ending.DECLINED: CallState.FAILED,
        Ending.STALE: CallState.FAILED,
    }.get(outcome.ending)
    if call.is_erased:
        tx.calls.record(call, "late result", None, ending=outcome.ending.name)
    elif state in (None, call.state) or not call.is_write:
        tx.calls.record(call, "late result", None, output=outcome.value, note=outcome.problem)
    elif state:
        await lifecycle.end(
            tx, call, state, outcome.problem, output=outcome.value, event="late result"
        )
