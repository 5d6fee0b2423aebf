"""Storing checked calls. Every call comes in here, whatever its origin."""

import uuid
from collections.abc import Sequence

from askfirst.bot.approvals import notify, revisions
from askfirst.bot.approvals.checked import CheckedCall
from askfirst.bot.approvals.drafts import Draft, Refusal, Submission, draft
from askfirst.bot.approvals.model_results import error_for
from askfirst.bot.approvals.plans import draft_plan
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.caps import CapUsage
from askfirst.storage.calls import NEW_PLAN, Changes
from askfirst.storage.records import Call, CallState, Job, Link, Revision, Via, WriteState
from askfirst.storage.requests import Request
from askfirst.storage.store import Records

MAX_DAYS_AHEAD = 366  # for a write's later time
MAX_LATE_SECONDS = 900.0  # A write that cannot start this soon after its time asks again.


async def submit(tx: Records, submissions: Sequence[Submission]) -> list[Call]:
    """Store each call as refused, pending or approved. The writes among them are one request.

    A read that the model or a program asked for, and that needs no approval, is stored as running
    instead. The caller then runs it.
    """
    calls: dict[int, Call] = {}
    for place, each in enumerate(submissions):
        if each.key and (old := await tx.calls.submitted_with(each.origin.requester_id, each.key)):
            calls[place] = old
    new = {place: each for place, each in enumerate(submissions) if place not in calls}
    drafts = await draft_plan(tx, new)
    plan = {place: each for place, each in drafts.items() if isinstance(each, Draft)}
    plan_id = NEW_PLAN if len(plan) > 1 else None
    lives = [each.revision.terms.expires_after for each in plan.values() if each.revision.terms]

    for place, each in new.items():
        drafted = drafts.get(place) or await draft(tx, each, CapUsage(tx))
        if isinstance(drafted, Refusal):
            calls[place] = await _refuse(tx, drafted)
        elif place in plan:
            calls[place] = await _store(tx, drafted, plan_id, min(lives, default=None))
            plan_id = calls[place].plan_id
        else:
            calls[place] = await _store(tx, drafted)
            await _begin(tx, Request((calls[place],)))
    if plan:
        await _begin(tx, Request(tuple(calls[place] for place in plan)))
    return [calls[place] for place in sorted(calls)]


async def _begin(tx: Records, request: Request) -> None:
    if request.state is CallState.APPROVED:
        tx.wake(Job.RUN, request.first.tool)
    if request.first.has_card:
        await notify.post_card(tx, request)


async def _store(
    tx: Records, drafted: Draft, plan_id: int | None = None, life: float | None = None
) -> Call:
    submission, checked, revision = drafted.submission, drafted.checked, drafted.revision
    changes = revisions.timers(revision.terms, tx.now, life) | Changes(plan_id=plan_id)
    if revision.terms:
        state = CallState.PENDING
        panel = quorum.panel(revision.terms, checked.requester.person.id, checked.requester.roster)
        changes["approver_ids"] = panel.approver_ids
    elif submission.origin.via in (Via.MODEL, Via.API) and not submission.is_write:
        state = CallState.RUNNING
        changes = Changes(started_at=tx.now, deadline=tx.now + checked.timeout)
    else:
        state = CallState.APPROVED
    if run_at := submission.origin.run_at:
        changes |= Changes(start_at=run_at, start_by=run_at + MAX_LATE_SECONDS)
    call = await _insert(tx, submission, state, revision, changes)
    await tx.writes.add(call, drafted.writes if call.is_sheet else [revision.as_write()])
    for write, checked_write in zip(drafted.writes, checked.writes, strict=True):
        if write.state is WriteState.WAITING:
            await tx.charges.add(call.id, write.number, checked_write.match.charges)
    return call


async def _refuse(tx: Records, refusal: Refusal) -> Call:
    state, reason = refusal.state, refusal.reason
    changes = Changes(result=error_for(state, reason), reason=reason, ended_at=tx.now)
    return await _insert(tx, refusal.submission, state, None, changes)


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
    # A call of no known tool may be a misspelling of a private one.
    is_private = submission.is_private or checked.is_private or checked.tool is None
    changes |= Changes(
        link=submission.link,
        content_digest=retried.content_digest if retried else submission.content_digest,
        linked_id=linked.id if linked else None,
        can_undo=checked.tool is not None and checked.tool.has_undo and not is_sheet,
        idempotency_key=retried.idempotency_key if retried else str(uuid.uuid4()),
        is_private_by_plan=submission.is_private_by_plan and not is_private,
    )
    return await tx.calls.add(
        submission.origin,
        checked.name,
        checked.proposed,
        state,
        revision,
        is_write=submission.is_write,
        is_private=is_private or submission.is_private_by_plan,
        is_sheet=is_sheet,
        submission_key=submission.key,
        sensitive=checked.sensitive,
        message=submission.message,
        annotations=checked.annotations if isinstance(checked, CheckedCall) else (),
        **changes,
    )
