"""Reminders, escalation and expiry. They are columns, so downtime loses none."""

from contextlib import suppress

from askfirst.bot.approvals import lifecycle
from askfirst.bot.approvals.people import Roles, Roster, Unreachable
from askfirst.bot.approvals.policy import quorum
from askfirst.storage.outbox import Nudge
from askfirst.storage.records import Call
from askfirst.storage.sql import Conflict
from askfirst.storage.store import Records, Store

BATCH = 200


async def sweep(store: Store, roles: Roles) -> None:
    if due := await store.read.calls.due(BATCH):
        roster = await roles.roster()
        for call in due:
            # Either way it is still due, and the next sweep will see it.
            with suppress(Conflict, Unreachable):
                async with store.write() as tx:
                    await _attend(tx, await tx.calls.hold(call), roster)


async def _attend(tx: Records, call: Call, roster: Roster) -> None:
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
            approver_ids=tuple(sorted(panel.approvers)),
        )
        await lifecycle.redraw(tx, call)
        await lifecycle.nudge(tx, call, Nudge.ESCALATED)
    elif passed(call.remind_at):
        call = await tx.calls.move(call, call.state, event="reminded", remind_at=None)
        if terms := call.revision.terms:
            panel = quorum.panel(terms, call.requester_id, roster, escalated=call.escalated)
            ids = tuple(sorted(panel.approvers))
            call = await lifecycle.keep_approvers(tx, call, ids, notify=False)
        await lifecycle.redraw(tx, call)
        await lifecycle.nudge(tx, call, Nudge.REMINDER)
