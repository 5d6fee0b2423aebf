"""Telling the people whom new settings make approvers of a waiting request."""

from contextlib import suppress

from askfirst.bot.approvals import gate
from askfirst.bot.approvals.people import Unreachable
from askfirst.bot.approvals.policy.caps import decide
from askfirst.bot.approvals.screened import Rejected
from askfirst.bot.approvals.screening import Screen
from askfirst.storage.records import Call, CallState
from askfirst.storage.sql import Conflict
from askfirst.storage.store import Store


async def tell_new_approvers(store: Store, screen: Screen) -> None:
    """Best effort: a request that is missed here is checked at its next approval."""
    for call in await store.read.calls.in_state(CallState.PENDING):
        try:
            with suppress(Conflict):
                await _recheck(store, screen, call)
        except Unreachable as error:
            if error.retryable:
                return  # Slack is down or busy, and the rest would each wait for it


async def _recheck(store: Store, screen: Screen, call: Call) -> None:
    """Any other request is left alone, so that a mistake in the settings can be taken back."""
    screened = await screen.again(call, fresh_preview=False)
    if isinstance(screened, Rejected):
        return
    async with store.write() as tx:
        call = await tx.calls.hold(call)
        terms = (await decide(tx, screened, call.id, call.revision)).terms
        escalated = call.escalated and terms == call.revision.terms
        if set(gate.approver_ids(screened, terms, escalated=escalated)) - set(call.approver_ids):
            await gate.review(tx, call, screened)
