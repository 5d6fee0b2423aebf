"""Reminders, escalation, expiry and later starts. They are columns, so downtime loses none."""

from contextlib import suppress

from askfirst.bot.approvals import lifecycle, notify, revisions
from askfirst.bot.approvals.people import Roles, Roster, Unreachable
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.rules import CONFIRMATION
from askfirst.storage.outbox import Nudge
from askfirst.storage.records import Call, CallState, Cause, Job
from askfirst.storage.requests import Request
from askfirst.storage.sql import Conflict
from askfirst.storage.store import Records, Store

MAX_PER_SWEEP = 200


async def sweep(store: Store, roles: Roles) -> None:
    if due := await store.read.calls.due(MAX_PER_SWEEP):
        roster = await roles.roster()
        for call in due:
            # Either way it is still due, and the next sweep will see it.
            with suppress(Conflict, Unreachable):
                async with store.write() as tx:
                    await _fire_timers(tx, await tx.calls.reread(call), roster)


async def sweep_held(store: Store) -> None:
    """A hold can last for days. People hear as soon as it has made a request miss its time."""
    for call_id in await store.read.calls.held_past_their_time():
        request = await store.read.calls.get_request(call_id)
        if request.state is CallState.APPROVED and request.has_missed_its_time(store.read.now):
            with suppress(Conflict):
                async with store.write() as tx:
                    await ask_again_late(tx, await tx.calls.reread_request(request))


async def ask_again_late(tx: Records, request: Request) -> Request:
    """Those who were asked before are asked again. The requester is only if nobody was."""
    asked = (call for call in (request.current, *request.open) if call.revision.terms)
    request = await revisions.ask_again(tx, next(asked, request.current), Cause.LATE)
    for call in request.open:  # An allowed write of a plan is not revised, and so keeps its hold.
        request = request.with_call(await lifecycle.set_hold(tx, call, None))
    return request


async def _fire_timers(tx: Records, due: Call, roster: Roster) -> None:
    """A plan's timers fire together, so that people are nudged once."""

    def passed(time: float | None) -> bool:
        return time is not None and time <= tx.now

    if due.has_expired(tx.now):
        await lifecycle.expire(tx, due)
        return
    if passed(due.start_at):
        await _start(tx, await tx.calls.request_of(due))
        return
    fired: list[Call] = []
    why = Nudge.REMINDER
    for call in (await tx.calls.request_of(due)).in_state(CallState.PENDING):
        if passed(call.escalate_at):
            terms, why = call.revision.terms or CONFIRMATION, Nudge.ESCALATED
            panel = quorum.panel(terms, call.requester_id, roster, escalated=True)
            escalated = await tx.calls.move(
                call,
                call.state,
                event="escalated",
                escalated=True,
                escalate_at=None,
                remind_at=None if passed(call.remind_at) else call.remind_at,  # one nudge will do
                approver_ids=panel.approver_ids,
            )
            fired.append(escalated)
        elif passed(call.remind_at):
            reminded = await tx.calls.move(call, call.state, event="reminded", remind_at=None)
            fired.append(await revisions.set_approvers(tx, reminded, roster, nudge=False))
    if fired:
        await notify.redraw(tx, *fired)
        await notify.nudge(tx, fired[0], why)


async def _start(tx: Records, request: Request) -> None:
    """Its time has come. The executor checks it again, and sees whether it is too late."""
    if request.state is CallState.PENDING:
        if expired := [call for call in request.open if call.has_expired(tx.now)]:
            await lifecycle.expire(tx, expired[0])
        else:
            await ask_again_late(tx, request)
        return
    for call in request.open:
        expiry = revisions.timers(call.revision.terms, tx.now)["expires_at"]
        await tx.calls.move(call, call.state, event="due", start_at=None, expires_at=expiry)
    await notify.redraw_if_it_lasts(tx, request.current)
    tx.wake(Job.RUN, request.current.tool)
