"""Whether a preview may run a write and roll it back. That runs SQL which nobody has approved."""

from askfirst.bot.approvals.checked import CheckedCall
from askfirst.bot.approvals.drafts import find_duplicates, points_to
from askfirst.bot.approvals.policy.caps import CapUsage, decide
from askfirst.storage.audit import Keep
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import Origin, Via
from askfirst.storage.store import Records, Store


async def begin_rehearsal(
    store: Store, origin: Origin, checked: CheckedCall, is_new: bool
) -> Reason | None:
    """Log that it is about to be rehearsed, or else return why it may not be.

    `checked` has no preview yet. A call that is not new has passed these refusals already.
    """
    async with store.write() as tx:
        if (await tx.controls.switches()).is_paused:
            return Code.PAUSED()
        if is_new and (refusal := await _refusal(tx, origin, checked)):
            return refusal
        # The call's own entry has its arguments, masked where they must be.
        tx.audit.add(
            "rehearsed",
            actor=origin.requester_id,
            requester=origin.requester_id,
            tool=checked.name,
            keep=Keep.AS_WRITE,
            channel=origin.channel_id,
            turn=origin.turn_id,
        )
    return None


async def _refusal(tx: Records, origin: Origin, checked: CheckedCall) -> Reason | None:
    # A button repeats an earlier call on purpose.
    duplicates = {} if origin.via is Via.BUTTON else await find_duplicates(tx, origin, checked)
    if duplicate := duplicates.get(checked.digest):
        return points_to(duplicate)
    refusal = (await decide(checked.writes[0].match, checked.requester, CapUsage(tx))).refusal
    return None if refusal and refusal.code is Code.BAD_CONDITION else refusal
