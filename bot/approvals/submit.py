"""Storing a checked call. Every call comes in here, whatever its origin.

Caps and duplicates depend on other calls, so they are decided inside the caller's transaction.
"""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace

from askfirst.bot.approvals import lifecycle, notify, sheets
from askfirst.bot.approvals.checked import CheckedCall, Rejection
from askfirst.bot.approvals.model_results import error_for
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.caps import CapUsage, decide
from askfirst.bot.approvals.policy.matching import Decision
from askfirst.bot.approvals.policy.rules import CONFIRMATION
from askfirst.storage.calls import Changes
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import (
    Call,
    CallState,
    Cause,
    Job,
    Link,
    Origin,
    Revision,
    Via,
    Write,
    WriteState,
)
from askfirst.storage.store import Records
from askfirst.tools.tool import Kind

MAX_WRITES_PER_STEP = 20


@dataclass(frozen=True)
class Submission:
    origin: Origin
    checked: CheckedCall | Rejection
    key: str | None = None  # The same requester with the same key gets the same call back.
    is_private: bool = False
    message: str = ""  # what the requester said, for the audit log
    warnings: tuple[Reason, ...] = ()
    link: Link | None = None
    linked: Call | None = None

    @property
    def is_write(self) -> bool:
        return self.checked.tool is not None and self.checked.tool.kind is Kind.WRITE


async def submit(tx: Records, submission: Submission) -> Call:
    """Store a call as refused, pending or approved.

    A read that the model asked for, and that needs no approval, is stored as running instead. The
    caller then runs it.
    """
    origin, checked, key = submission.origin, submission.checked, submission.key
    if key and (earlier := await tx.calls.submitted_with(origin.requester_id, key)):
        return earlier
    if isinstance(checked, Rejection):
        return await _refuse(tx, submission, checked.reason, checked.state)
    duplicates = await find_duplicates(tx, origin, checked, submission.link)
    if duplicate := duplicates.get(checked.digest):
        repeat = replace(submission, link=Link.REPEATS, linked=duplicate)
        return await _refuse(tx, repeat, points_to(duplicate))

    writes = await _decide_writes(tx, checked, duplicates)
    if all(write.state is WriteState.REJECTED for write in writes):
        reason = sheets.no_row_applies(writes) if checked.sheet else writes[0].reason
        return await _refuse(tx, submission, reason)
    if checked.sheet:
        revision = sheets.revision(checked, writes)
    else:
        revision = checked.revision(Cause.PROPOSED, writes[0].rule, writes[0].terms)
    if warnings := (*revision.warnings, *submission.warnings):
        revision = replace(revision, warnings=warnings, terms=revision.terms or CONFIRMATION)

    changes = lifecycle.timers(revision.terms, tx.now)
    if revision.terms:
        state = CallState.PENDING
        panel = quorum.panel(revision.terms, origin.requester_id, checked.requester.roster)
        changes["approver_ids"] = panel.approver_ids
    elif origin.via is Via.MODEL and not submission.is_write:
        state = CallState.RUNNING
        changes = Changes(started_at=tx.now, deadline=tx.now + checked.timeout)
    else:
        state = CallState.APPROVED
        tx.wake(Job.RUN, checked.name)
    call = await _insert(tx, submission, state, revision, changes)
    await tx.writes.add(call, writes if call.is_sheet else [revision.as_write()])
    for write, checked_write in zip(writes, checked.writes, strict=True):
        if write.state is WriteState.WAITING:
            await tx.charges.add(call.id, write.number, checked_write.match.charges)
    if call.has_card:
        await notify.post_card(tx, call)
    return call


async def submit_together(tx: Records, submissions: Sequence[Submission]) -> list[Call]:
    """Submit the calls of one model step. A write is warned of any earlier one that was refused."""
    calls: list[Call] = []
    for submission in submissions:
        earlier = [call for call in calls if call.is_write]
        if submission.is_write and len(earlier) >= MAX_WRITES_PER_STEP:
            reason = Code.TOO_MANY_WRITES(limit=MAX_WRITES_PER_STEP)
            calls.append(await _refuse(tx, submission, reason))
            continue
        if submission.is_write:
            ids = {call.id for call in calls}  # A repeat within the step changes nothing.
            refused = [c for c in earlier if not c.state.is_open and c.linked_id not in ids]
            submission = replace(submission, warnings=tuple(map(lifecycle.warning_about, refused)))
        calls.append(await submit(tx, submission))
    return calls


async def find_duplicates(
    tx: Records, origin: Origin, checked: CheckedCall, link: Link | None = None
) -> dict[str, Call]:
    """By the digest of the call, or of one of its writes: the earlier call that it repeats.

    That is one which is open or unknown, or which a person stopped in this same turn.
    """
    is_write = checked.tool.kind is Kind.WRITE
    if not is_write and not any(decision.terms for decision in checked.writes[0].match.decisions):
        return {}
    digests = {checked.digest, *(write.digest for write in checked.writes if write.digest)}
    found: dict[str, Call] = {}
    for digest, other in await tx.calls.unsettled(list(digests)):
        if link is Link.RETRIES and other.state is CallState.UNKNOWN:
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


async def _decide_writes(
    tx: Records, checked: CheckedCall, duplicates: dict[str, Call]
) -> list[Write]:
    """In order, so that each write finds the caps as the earlier ones left them."""
    usage, writes = CapUsage(tx), []
    for write in checked.writes:
        if duplicate := duplicates.get(write.digest):
            decision = Decision("", refusal=points_to(duplicate))
        else:
            decision = await decide(write.match, checked.requester, usage)
        if not decision.refusal:
            usage.add(write.match.charges)
        writes.append(write.decided(decision))
    return writes


async def _refuse(
    tx: Records, submission: Submission, reason: Reason | None, state: CallState = CallState.REFUSED
) -> Call:
    changes = Changes(result=error_for(state, reason), reason=reason, ended_at=tx.now)
    return await _insert(tx, submission, state, None, changes)


async def _insert(
    tx: Records,
    submission: Submission,
    state: CallState,
    revision: Revision | None,
    changes: Changes,
) -> Call:
    checked, linked = submission.checked, submission.linked
    is_sheet = isinstance(checked, CheckedCall) and checked.sheet is not None
    retried = linked if submission.link is Link.RETRIES else None
    changes |= Changes(
        link=submission.link,
        linked_id=linked.id if linked else None,
        can_undo=checked.tool is not None and checked.tool.has_undo and not is_sheet,
        idempotency_key=retried.idempotency_key if retried else str(uuid.uuid4()),
    )
    return await tx.calls.add(
        submission.origin,
        checked.name,
        checked.proposed,
        state,
        revision,
        is_write=submission.is_write,
        # A call of no known tool may be a misspelling of a private one.
        is_private=submission.is_private or checked.is_private or checked.tool is None,
        is_sheet=is_sheet,
        submission_key=submission.key,
        sensitive=checked.sensitive,
        message=submission.message,
        **changes,
    )
