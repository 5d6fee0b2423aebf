"""Deciding what becomes of a checked call, before it is stored: duplicates, caps and terms.

These depend on other calls, so they are decided inside the caller's transaction.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from askfirst.bot.approvals import sheets
from askfirst.bot.approvals.checked import CheckedCall, Rejection
from askfirst.bot.approvals.policy.caps import CapUsage, decide
from askfirst.bot.approvals.policy.matching import Decision
from askfirst.bot.approvals.policy.owners import MAX_OWNERS
from askfirst.bot.approvals.policy.rules import CONFIRMATION
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import (
    Call,
    CallState,
    Cause,
    Link,
    Origin,
    Revision,
    Terms,
    Via,
    Write,
    WriteState,
)
from askfirst.storage.store import Records
from askfirst.tools.tool import Kind


@dataclass(frozen=True)
class Submission:
    origin: Origin
    checked: CheckedCall | Rejection
    key: str | None = None  # The same requester with the same key gets the same call back.
    is_private: bool = False  # It may carry private data, whatever its tool.
    is_private_by_plan: bool = False  # It is private only because a call beside it is.
    message: str = ""  # what the requester said, for the audit log
    warnings: tuple[Reason, ...] = ()
    link: Link | None = None
    linked: Call | None = None
    content_digest: str | None = None

    @property
    def is_write(self) -> bool:
        return self.checked.tool is not None and self.checked.tool.kind is Kind.WRITE


@dataclass(frozen=True)
class Refusal:
    submission: Submission
    reason: Reason | None
    state: CallState = CallState.REFUSED


@dataclass(frozen=True)
class Draft:
    """A call that can go ahead, once it has the votes that its revision asks for."""

    submission: Submission
    checked: CheckedCall
    revision: Revision
    writes: Sequence[Write]

    @property
    def has_rejected_rows(self) -> bool:
        return any(write.state is WriteState.REJECTED for write in self.writes)


async def draft(
    tx: Records, submission: Submission, usage: CapUsage, planned: Collection[str] = ()
) -> Draft | Refusal:
    """`usage` and the digests in `planned` are those of the earlier writes of its plan."""
    checked = submission.checked
    if isinstance(checked, Rejection):
        return Refusal(submission, checked.reason, checked.state)
    duplicates = await find_duplicates(tx, submission.origin, checked, submission.link)
    if duplicate := duplicates.get(checked.digest):
        repeat = replace(submission, link=Link.REPEATS, linked=duplicate)
        return Refusal(repeat, points_to(duplicate))

    writes, can_be_met = [], set[Terms | None]()
    for write in checked.writes:  # In order, so that each finds the caps as the others left them.
        if duplicate := duplicates.get(write.digest):
            decision = Decision("", refusal=points_to(duplicate))
        elif write.digest in planned:
            decision = Decision("", refusal=Code.SAME_IN_PLAN())
        else:
            decision = await decide(write.match, checked.requester, usage, None, can_be_met)
        if not decision.refusal:
            usage.add(write.match.charges)
            can_be_met.add(decision.terms)
        writes.append(write.decided(decision))
    if all(write.state is WriteState.REJECTED for write in writes):
        reason = sheets.no_row_applies(writes) if checked.sheet else writes[0].reason
        return Refusal(submission, reason)

    if checked.sheet:
        revision = sheets.revision(checked, writes)
        if revision.terms and sum(part.is_owners for part in revision.terms.parts) > MAX_OWNERS:
            return Refusal(submission, Code.TOO_MANY_OWNERS(limit=MAX_OWNERS))
    else:
        revision = checked.revision(Cause.PROPOSED, writes[0].rule, writes[0].terms)
    if (warnings := (*revision.warnings, *submission.warnings)) or checked.must_be_confirmed:
        revision = replace(revision, warnings=warnings, terms=revision.terms or CONFIRMATION)
    return Draft(submission, checked, revision, writes)


async def find_duplicates(
    tx: Records,
    origin: Origin,
    checked: CheckedCall,
    link: Link | None = None,
    replaced: Collection[int] = (),
) -> dict[str, Call]:
    """By the digest of the call, or of one of its writes: the earlier call that it repeats.

    That is one which is open or unknown, or which a person stopped in this same turn. The calls
    in `replaced` do not count: an edit is about to change them, or leave them out.
    """
    is_write = checked.tool.kind is Kind.WRITE
    if not is_write and not any(decision.terms for decision in checked.writes[0].match.decisions):
        return {}
    digests = {checked.digest, *(write.digest for write in checked.writes if write.digest)}
    found: dict[str, Call] = {}
    for digest, other in await tx.calls.unsettled(list(digests)):
        if other.id in replaced or (link is Link.RETRIES and other.state is CallState.UNKNOWN):
            continue
        if other.is_private and other.requester_id != origin.requester_id:
            continue  # Pointing to it would reveal what it asks for.
        # A read is wanted for its answer, which only its own conversation would get.
        if is_write or other.origin.conversation_id == origin.conversation_id:
            found.setdefault(digest, other)
    if origin.via is Via.MODEL:
        for digest, denied in await tx.calls.denied_in_turn(origin.turn_id):
            if digest in digests:
                found.setdefault(digest, denied)
    return found


def points_to(duplicate: Call) -> Reason:
    return Code.DUPLICATE(id=duplicate.id, status=duplicate.status())
