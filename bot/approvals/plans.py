"""Which of the writes that were proposed together are offered, as one plan: all of them or none."""

from collections.abc import Mapping

from askfirst.bot.approvals.checked import CheckedCall
from askfirst.bot.approvals.drafts import Draft, Refusal, Submission, draft
from askfirst.bot.approvals.policy.caps import CapUsage
from askfirst.storage.reasons import Code
from askfirst.storage.store import Records

MAX_WRITES = 20


async def draft_plan(
    tx: Records, submissions: Mapping[int, Submission]
) -> dict[int, Draft | Refusal]:
    """What becomes of each write, by its place among the submissions.

    A write that only repeats an earlier one of the plan has no entry. It spoils nothing.
    """
    writes = {place: each for place, each in submissions.items() if each.is_write}
    if len(writes) > MAX_WRITES:
        reason = Code.TOO_MANY_WRITES(limit=MAX_WRITES)
        return {place: Refusal(each, reason) for place, each in writes.items()}

    if len({each.origin.run_at for each in writes.values()}) > 1:
        return {place: Refusal(each, Code.TIMES_DIFFER()) for place, each in writes.items()}

    usage, planned = CapUsage(tx), set[str]()
    drafts: dict[int, Draft | Refusal] = {}
    for place, each in writes.items():
        if not (isinstance(each.checked, CheckedCall) and each.checked.digest in planned):
            drafts[place] = drafted = await draft(tx, each, usage, planned)
            if isinstance(drafted, Draft):
                planned |= {drafted.checked.digest, *(w.digest for w in drafted.writes if w.digest)}

    refused = [each.submission for each in drafts.values() if isinstance(each, Refusal)]
    # A call of no known tool may be a misspelt write.
    refused += [each for each in submissions.values() if each.checked.tool is None]
    if refused:
        reason = Code.PLAN_NOT_OFFERED(tool=refused[0].checked.name[:100])
        own = {place: each for place, each in drafts.items() if isinstance(each, Refusal)}
        return {place: own.get(place) or Refusal(each, reason) for place, each in writes.items()}

    for place, drafted in drafts.items():
        if isinstance(drafted, Draft) and drafted.has_rejected_rows:
            reason = Code.FOLLOWS_REJECTED_ROWS()
            return drafts | {n: Refusal(each, reason) for n, each in writes.items() if n > place}
    return drafts
