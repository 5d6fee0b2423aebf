"""Changing a request's state, with all that must follow in the same transaction."""

from dataclasses import replace
from typing import Any, Unpack

from askfirst.bot.approvals import notify
from askfirst.bot.approvals.model_results import error_for
from askfirst.bot.approvals.people import Roster
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.rules import CONFIRMATION, DAY
from askfirst.storage.calls import Changes
from askfirst.storage.controls import Switches
from askfirst.storage.outbox import Nudge
from askfirst.storage.reasons import Code, Reason, words
from askfirst.storage.records import Call, CallState, Cause, Job, Link, Revision, Terms, WriteState
from askfirst.storage.store import Records
from askfirst.tools.tool import UNDO_SUFFIX
from askfirst.tools.values import same

LATE_RESULT_SECONDS = 60.0  # A write that timed out gets this long before anyone is asked about it.
# Why a sheet did not reach its last row.
_CUT_SHORT = (
    *(Code.ROW_STOPPED, Code.NOT_RUN_IN_TIME, Code.ROW_NOT_TRIED),
    *(Code.SHEET_TOOL_CHANGED, Code.RESTORED),
)


def timers(terms: Terms | None, now: float) -> Changes:
    life = terms.expires_after if terms else DAY
    return Changes(
        expires_at=now + life,
        remind_at=now + life / 2 if terms else None,
        escalate_at=now + terms.escalate_after if terms and terms.escalate_after else None,
        escalated=False,
    )


def warning_about(earlier: Call) -> Reason:
    return Code.EARLIER_NOT_DONE(tool=earlier.tool, id=earlier.id, status=earlier.status())


def admin_hold(call: Call, switches: Switches) -> Reason | None:
    if call.is_write and switches.is_paused:
        return Code.PAUSED()
    # A source's undo tool is disabled with the write that it reverses.
    reversed_tool = call.tool.removesuffix(UNDO_SUFFIX) if call.link else call.tool
    disabled = switches.disabled & {call.tool, reversed_tool}
    return Code.TOOL_DISABLED(tool=min(disabled)) if disabled else None


async def set_hold(tx: Records, call: Call, hold: Reason | None) -> Call:
    """Say why an approved request cannot start or go on, or that it can again."""
    if hold != call.hold:
        call = await tx.calls.move(
            call, call.state, event="held" if hold else "released", hold=hold
        )
        await notify.redraw(tx, call)
    return call


async def set_approvers(tx: Records, call: Call, roster: Roster, *, nudge: bool = True) -> Call:
    """As roles change, so do the names on the card, and who is sent one."""
    call = await tx.calls.reread(call)  # Another job may have told them already.
    if call.state is not CallState.PENDING:
        return call
    if (approver_ids := quorum.panel_of(call, roster).approver_ids) == call.approver_ids:
        return call
    added = sorted(set(approver_ids) - set(call.approver_ids))
    call = await tx.calls.move(
        call, call.state, event="approvers changed", approver_ids=approver_ids
    )
    await notify.redraw(tx, call)
    if nudge and added:
        await notify.nudge(tx, call, Nudge.NEW_APPROVERS, added)
    elif nudge:
        await notify.send_copies(tx, call)
    return call


async def revise(
    tx: Records,
    call: Call,
    revision: Revision,
    editor: str | None = None,
    **changes: Unpack[Changes],
) -> Call:
    """Replace what the card shows. Votes name the old revision, so none is left."""
    old = call.revision
    editors = quorum.unaccepted_editors(call, await tx.votes.on(call))
    if editor == call.requester_id:
        editors = ()
    elif editor and editor not in editors:
        editors = (*editors, editor)
    # An edited try no longer repeats the first.
    kept = [w for w in old.warnings if not (editor and w.code is Code.RETRY)]
    revision = replace(
        revision,
        number=old.number + 1,
        editors=editors,
        edited_by=editor or old.edited_by,
        warnings=(*kept, *(new for new in revision.warnings if new not in kept)),
    )
    changes |= Changes(decided_by=None, started_at=None, hold=None)
    if revision.terms != old.terms:
        changes |= timers(revision.terms, tx.now)
    state = CallState.PENDING if revision.terms else CallState.APPROVED
    call = await tx.calls.move(
        call, state, event="revised", actor=editor, revision=revision, **changes
    )
    if not call.is_sheet:  # A sheet's rows never change.
        await tx.writes.replace(call, revision.as_write())
    await notify.redraw(tx, call)
    if revision.terms:
        await notify.nudge(tx, call, Nudge.REVISED)
        await notify.post_card(tx, call)  # An interrupted read has none yet.
    for later in await tx.calls.others_in_step(call) if editor else ():
        if later.id > call.id and later.state.is_open:
            warning = Code.EARLIER_EDITED(tool=call.tool, id=call.id)
            await ask_again(tx, later, Cause.EARLIER, warning)
    return call


async def ask_again(
    tx: Records, call: Call, cause: Cause, *warnings: Reason, approver_ids: tuple[str, ...] = ()
) -> Call:
    """Void the votes. A request that needed none now needs the requester's."""
    terms = call.revision.terms or CONFIRMATION
    revision = replace(call.revision, cause=cause, terms=terms, warnings=warnings)
    approver_ids = approver_ids or call.approver_ids or (call.requester_id,)
    return await revise(tx, call, revision, approver_ids=approver_ids)


def can_be_cancelled(call: Call) -> bool:
    """Until its write is claimed, or for a sheet, until the last one is."""
    return call.state.is_open and (call.state is not CallState.RUNNING or call.is_sheet)


async def cancel(
    tx: Records, call: Call, state: CallState, reason: Reason | None, *, by: str | None = None
) -> Call:
    """Let no more of a request's writes start. It ends in `state`, unless some have run."""
    if not (call.is_sheet and call.state is CallState.RUNNING):
        return await end(tx, call, state, reason, by=by)
    why = Code.ROW_STOPPED() if by or not reason else reason
    await tx.writes.move_all(call, WriteState.WAITING, WriteState.SKIPPED, why, by)
    return await write_ended(tx, call, WriteState.SKIPPED)


async def expire(tx: Records, call: Call) -> Call:
    code = Code.NOT_APPROVED_IN_TIME if call.state is CallState.PENDING else Code.NOT_RUN_IN_TIME
    return await cancel(tx, call, CallState.EXPIRED, code())


async def write_ended(
    tx: Records, call: Call, outcome: WriteState, reason: Reason | None = None, **details: Any
) -> Call:
    """If it was the request's last write, end the request too.

    A single write's outcome is its request's. A sheet's is a summary. `details` go to `end`.
    """
    if not call.is_sheet:
        return await end(tx, call, CallState(outcome), reason, **details)
    if await tx.writes.any_left(call):
        return call
    state, summary = await _sheet_outcome(tx, call)
    is_news = not (state is call.state is CallState.UNKNOWN)  # Late rows come one by one.
    quietly = details.get("quietly", False) or not is_news
    call = await end(tx, call, state, summary, by=details.get("by"), quietly=quietly)
    if is_news:
        await notify.attach_rows(tx, call)
    return call


async def end(
    tx: Records,
    call: Call,
    state: CallState,
    reason: Reason | None = None,
    *,
    output: Any = None,
    uncut_output: Any = None,
    by: str | None = None,
    event: str | None = None,
    quietly: bool = False,
    can_undo: bool = True,
) -> Call:
    """Record a call's outcome, and tell whoever asked. If `quietly`, only its card says so."""
    was_open, result = call.state.is_open, {"output": output}
    if state is not CallState.DONE:
        result = error_for(state, reason)
    else:
        result = {"output": words(reason) or output}
        if caveat := await _settle_earlier_tries(tx, call):
            reason, can_undo = reason or caveat, False
    changes = Changes(result=result, reason=reason, hold=None, ended_at=tx.now, deadline=None)
    changes |= Changes(decided_by=by or call.decided_by)
    if not can_undo:
        changes["can_undo"] = False
    call = await tx.calls.move(call, state, event=event, actor=by, **changes)

    if call.has_card:
        await notify.redraw(tx, call)
    if call.linked_id:
        await notify.redraw(tx, await tx.calls.get(call.linked_id))
    if was_open and state is CallState.UNKNOWN:
        may_be_running = await tx.writes.may_run_until(call) > tx.now
        delay = LATE_RESULT_SECONDS if may_be_running else 0
        await notify.nudge(tx, call, Nudge.UNKNOWN, after=delay)
    if was_open:
        await _release_later_requests(tx, call)
    elif state is CallState.DONE:
        await _withdraw_later_tries(tx, call, call.id)
    if not quietly:
        await notify.tell_requester(tx, call, uncut_output)
    elif call.told is not None:
        await notify.add_to_history(tx, call)
    return call


async def _sheet_outcome(tx: Records, call: Call) -> tuple[CallState, Reason]:
    counts = await tx.writes.counts(call)
    listed = [f"{counts[state]:,} {state}" for state in WriteState if counts[state]]
    if left_out := call.revision.arguments.get("rows left out"):
        listed.append(f"{left_out:,} left out")
    state, code = CallState.DONE, Code.SHEET_ENDED
    if counts[WriteState.UNKNOWN]:
        state, code = CallState.UNKNOWN, Code.SHEET_UNKNOWN
    elif not counts[WriteState.DONE]:
        state = CallState.FAILED
    elif counts[WriteState.SKIPPED] or counts[WriteState.FAILED]:
        code = Code.SHEET_PARTLY_DONE
    last = (await tx.writes.last_approved(call)).reason
    cause = last if last and last.code in _CUT_SHORT else None
    return state, code(counts=", ".join(listed), cause=cause)


async def _release_later_requests(tx: Records, call: Call) -> None:
    """Those that the model proposed together with this one have been waiting for its outcome."""
    for other in await tx.calls.others_in_step(call):
        # Read each again, since ending one changes those after it.
        if other.id > call.id and (later := await tx.calls.get(other.id)).state.is_open:
            if call.state is CallState.EXPIRED and later.has_expired(tx.now + 1):
                # Their timers were set a moment apart. Expire it without asking anyone again.
                await expire(tx, later)
            elif call.state is not CallState.DONE or call.is_partly_done:
                await ask_again(tx, later, Cause.EARLIER, warning_about(call))
            elif later.state is CallState.APPROVED:
                tx.wake(Job.RUN, later.tool)


async def _settle_earlier_tries(tx: Records, done: Call) -> Reason | None:
    """When "Propose again" ends done, the change is made, whichever try made it.

    Returns a caveat if the preview has changed since the first try. That one may have gone
    through, and a system that honours the idempotency key has then made no second change.
    """
    call, reason = done, Code.LATER_TRY_DONE(id=done.id)
    while call.link is Link.RETRIES and call.linked_id:
        call = await tx.calls.get(call.linked_id)
        if call.state is CallState.UNKNOWN:
            await tx.writes.move_all(call, WriteState.UNKNOWN, WriteState.DONE, reason)
            await end(
                tx, call, CallState.DONE, reason, event="settled", quietly=True, can_undo=False
            )
    if call is done or same(call.revision.preview, done.revision.preview):
        return None
    return Code.MAY_HAVE_REPEATED(id=call.id)


async def _withdraw_later_tries(tx: Records, call: Call, done_id: int) -> None:
    for retry in await tx.calls.all_linked_to(call, Link.RETRIES):
        if retry.state in (CallState.PENDING, CallState.APPROVED):
            await end(tx, retry, CallState.CANCELLED, Code.EARLIER_TRY_DONE(id=done_id))
        await _withdraw_later_tries(tx, retry, done_id)
