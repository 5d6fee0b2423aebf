"""Running a claimed batch. Each row is checked again, claimed, run once and recorded."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from askfirst.bot.approvals import lifecycle
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.caps import Tab, decide
from askfirst.bot.approvals.recording import context_of, insist
from askfirst.bot.approvals.screened import Rejected, Screened
from askfirst.bot.approvals.screening import Screen
from askfirst.storage.batches import BatchRow, RowState
from askfirst.storage.outbox import Purpose
from askfirst.storage.records import Call, CallState, Job
from askfirst.storage.sql import Conflict
from askfirst.storage.store import Records, Store
from askfirst.tools.running import Ending, Outcome
from askfirst.tools.tool import Change
from askfirst.tools.values import compact, same

MAX_UNKNOWN_IN_A_ROW = 5
STALE = "The data changed after it was shown."
_STATES = {
    Ending.RETURNED: RowState.DONE,
    Ending.STALE: RowState.SKIPPED,
    Ending.DECLINED: RowState.FAILED,
}


class Halt(Exception):
    """Nothing more may start for now. The work goes on when its job is next woken."""


class BatchRun:
    def __init__(
        self,
        store: Store,
        screen: Screen,
        call: Call,
        require_open: Callable[[], None],
        keep: Callable[[Awaitable[object]], object],
    ) -> None:
        """`keep` holds on to a row that outlives its timeout."""
        self._store, self._screen, self._call = store, screen, call
        self._require_open, self._keep = require_open, keep
        self._tab = Tab()

    async def go_on(self) -> None:
        call, read = self._call, self._store.read
        requester = await self._screen.roles.directory.person(call.requester_id)
        voters = quorum.counted(call, await read.votes.on(call))
        unknown = 0
        rows = await read.batches.of_call(call.id)
        if any(row.state is RowState.RUNNING for row in rows):
            return  # in another process. If that has died, the row's deadline wakes this job.
        with suppress(Halt):
            for row in rows:
                if row.state is RowState.WAITING and unknown < MAX_UNKNOWN_IN_A_ROW:
                    state = await self._run(row, requester, voters)
                    unknown = unknown + 1 if state is RowState.UNKNOWN else 0
                elif row.state is not RowState.REJECTED:
                    await self._count(row, requester)
            async with self._store.write() as tx:
                why = f"Not tried, after {unknown} unknown outcomes in a row."
                await tx.batches.move_all(call, RowState.WAITING, RowState.SKIPPED, why)
                await finish(tx, await tx.calls.hold(call))

    async def _count(self, row: BatchRow, requester: Person) -> None:
        """A row that ran before a restart still has its place under the caps."""
        screen, channel_id = self._screen, self._call.origin.channel_id
        if tool := screen.tool(self._call.tool):
            roster = await screen.roles.roster()
            self._tab.add(
                screen.policy.match(tool, requester, channel_id, row.facts, roster).charges
            )

    async def _run(self, row: BatchRow, requester: Person, voters: Sequence[str]) -> RowState:
        call, screen = self._call, self._screen
        self._require_open()
        await screen.again(call, fresh_preview=False)  # raises while its source is down
        now = await screen.proposal(call.tool, row.arguments, requester, call.origin.channel_id)
        if isinstance(now, Screened):
            now = replace(
                now, roster=await screen.roles.vet(now.roster, set(voters) - {requester.id})
            )
        async with self._store.write() as tx:
            switches = await tx.controls.now()
            if switches.is_paused or call.tool in switches.disabled:
                raise Halt
            why_not = await self._objection(tx, row, now, voters)
            row = await tx.batches.move(
                call, row, RowState.SKIPPED if why_not else RowState.RUNNING, why_not
            )
            if why_not or isinstance(now, Rejected):
                return row.state
            self._tab.add(now.match.charges)
            await tx.calls.extend(call, tx.now + now.patience)
        context = replace(
            context_of(call, requester, voters),
            idempotency_key=f"{call.idempotency_key}-{row.number}",
            preview=Change(**row.preview) if row.preview else None,
        )
        outcome = await screen.runner.execute(now.tool, row.arguments, context)
        if outcome.late:
            self._keep(outcome.late)
        state = _STATES.get(outcome.ending, RowState.UNKNOWN)

        async def record(tx: Records) -> None:
            try:
                await tx.batches.move(call, row, state, _note(outcome))
                await tx.calls.extend(call, None)
                if self._store.is_shared:
                    tx.wake(Job.RUN, call.tool)  # in case this job was given to another meanwhile
            except Conflict:  # it was given up for lost
                tx.calls.record(call, "late result", None, row=row.number, note=_note(outcome))

        await insist(self._store, record)
        return state

    async def _objection(
        self, tx: Records, row: BatchRow, now: Screened | Rejected, voters: Sequence[str]
    ) -> str:
        call = self._call
        if isinstance(now, Rejected):
            return now.reason
        if call.expires_at and tx.now >= call.expires_at:
            return "The request expired."
        if now.tool.fingerprint != call.revision.fingerprint:
            return "The tool changed after it was shown."
        if not same([now.arguments, now.preview], [row.arguments, row.preview]):
            return STALE
        decision = await decide(tx, now, call.id, tab=self._tab)
        if decision.terms and not decision.refusal:
            panel = quorum.panel(
                decision.terms, call.requester_id, now.roster, escalated=call.escalated
            )
            if not panel.is_met_by(voters):
                return f"It now needs {quorum.describe(decision.terms)}."
        return decision.refusal


async def finish(tx: Records, call: Call, by: str | None = None) -> None:
    """End a batch as its rows have ended, unless one is still running."""
    tally = await tx.batches.tally(call.id)
    if tally[RowState.RUNNING]:
        return
    counts = ", ".join(f"{tally[state]:,} {state}" for state in RowState if tally[state])
    if left_out := call.revision.arguments.get("rows left out"):
        counts += f", {left_out:,} left out"
    summary = f"Rows: {counts}. The attached file gives each row's outcome."
    if tally[RowState.UNKNOWN]:
        await lifecycle.end(
            tx, call, CallState.UNKNOWN, f"{summary} Only the unknown rows are in doubt."
        )
    elif tally[RowState.DONE]:
        await lifecycle.end(tx, call, CallState.DONE, output=summary, by=by)
    else:
        await lifecycle.end(tx, call, CallState.FAILED, summary, by=by)
    for card in await tx.cards.of_call(call.id):
        await tx.outbox.add(card.recipient, Purpose.ROWS, card.id)
    tx.wake(Job.RUN, call.tool)


def _note(outcome: Outcome) -> str:
    value = outcome.value
    told = "" if value is None else value if isinstance(value, str) else compact(value)
    return STALE if outcome.ending is Ending.STALE else outcome.problem or told[:2_000]
