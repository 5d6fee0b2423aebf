"""Reminders, escalation and expiry. They are columns, so downtime loses none."""

from contextlib import suppress

from askfirst.bot.approvals import lifecycle, notify, revisions
from askfirst.bot.approvals.people import Roles, Roster, Unreachable
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.rules import CONFIRMATION
from askfirst.storage.outbox import Nudge
from askfirst.storage.records import Call, CallState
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


async def _fire_timers(tx: Records, due: Call, roster: Roster) -> None:
    """A plan's timers fire together, so that people are nudged once."""

    def passed(time: float | None) -> bool:
        return time is not None and time <= tx.now

    if passed(due.expires_at):
        await lifecycle.expire(tx, due)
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
