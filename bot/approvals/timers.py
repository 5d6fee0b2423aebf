"""Reminders, escalation and expiry. They are columns, so downtime loses none."""

from contextlib import suppress

from askfirst.bot.approvals import lifecycle, notify
from askfirst.bot.approvals.people import Roles, Roster, Unreachable
from askfirst.bot.approvals.policy import quorum
from askfirst.storage.outbox import Nudge
from askfirst.storage.records import Call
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
                    await _fire_timer(tx, await tx.calls.reread(call), roster)


async def _fire_timer(tx: Records, call: Call, roster: Roster) -> None:
    def passed(time: float | None) -> bool:
        return time is not None and time <= tx.now

    if passed(call.expires_at):
        await lifecycle.expire(tx, call)
    elif passed(call.escalate_at) and (terms := call.revision.terms):
        panel = quorum.panel(terms, call.requester_id, roster, escalated=True)
        call = await tx.calls.move(
            call,
            call.state,
            event="escalated",
            escalated=True,
            escalate_at=None,
            remind_at=None if passed(call.remind_at) else call.remind_at,  # one nudge will do
            approver_ids=panel.approver_ids,
        )
        await notify.redraw(tx, call)
        await notify.nudge(tx, call, Nudge.ESCALATED)
    elif passed(call.remind_at):
        call = await tx.calls.move(call, call.state, event="reminded", remind_at=None)
        call = await lifecycle.set_approvers(tx, call, roster, nudge=False)
        await notify.redraw(tx, call)
        await notify.nudge(tx, call, Nudge.REMINDER)
