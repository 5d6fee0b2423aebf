"""Holding and ending calls, with all that must follow in the same transaction."""

from typing import Any

from askfirst.bot.approvals import notify, revisions
from askfirst.bot.approvals.model_results import error_for
from askfirst.language import Text
from askfirst.storage.calls import Changes
from askfirst.storage.controls import Switches
from askfirst.storage.outbox import Nudge
from askfirst.storage.reasons import STATE_WORDS, Code, Reason, words
from askfirst.storage.records import Call, CallState, Cause, Job, Link, WriteState
from askfirst.storage.requests import Request
from askfirst.storage.store import Records
from askfirst.tools.tool import UNDO_SUFFIX
from askfirst.tools.values import same

LATE_RESULT_SECONDS = 60.0  # A write that timed out gets this long before anyone is asked about it.
# Why a sheet did not reach its last row.
_CUT_SHORT = (
    *(Code.ROW_STOPPED, Code.NOT_RUN_IN_TIME, Code.ROW_NOT_TRIED),
    *(Code.SHEET_TOOL_CHANGED, Code.RESTORED),
)


def admin_hold(request: Request, switches: Switches) -> Reason | None:
    """A plan is held if any of the writes that it has left is."""
    for call in request.open:
        if call.is_write and switches.is_paused:
            return Code.PAUSED()
        # A source's undo tool is disabled with the write that it reverses.
        reversed_tool = call.tool.removesuffix(UNDO_SUFFIX) if call.link else call.tool
        if disabled := switches.disabled & {call.tool, reversed_tool}:
            return Code.TOOL_DISABLED(tool=min(disabled))
    return None


async def set_hold(tx: Records, call: Call, hold: Reason | None) -> Call:
    """Say why an approved request cannot start or go on, or that it can again."""
    if hold != call.hold:
        call = await tx.calls.move(
            call, call.state, event="held" if hold else "released", hold=hold
        )
        await notify.redraw(tx, call)
    return call


def can_be_cancelled(call: Call) -> bool:
    """Until its write is claimed, or for a sheet, until the last one is."""
    return call.state.is_open and (call.state is not CallState.RUNNING or call.is_sheet)


async def cancel(
    tx: Records, call: Call, state: CallState, reason: Reason | None, *, by: str | None = None
) -> Call:
    """Let no more of a call's writes start. It ends in `state`, unless some have run."""
    if not (call.is_sheet and call.state is CallState.RUNNING):
        return await end(tx, call, state, reason, by=by)
    why = Code.ROW_STOPPED() if by or not reason else reason
    await tx.writes.move_all(call, WriteState.WAITING, WriteState.SKIPPED, why, by)
    return await write_ended(tx, call, WriteState.SKIPPED)


async def withdraw(tx: Records, request: Request, reason: Reason) -> bool:
    """End the calls that have not started. Returns whether there were any."""
    waiting = request.in_state(CallState.PENDING, CallState.APPROVED)
    for call in waiting[:0:-1]:
        await end_alone(tx, call, CallState.CANCELLED, reason)
    for call in waiting[:1]:
        await end(tx, call, CallState.CANCELLED, reason)
    return bool(waiting)


async def expire(tx: Records, call: Call) -> Call:
    is_pending = (await tx.calls.request_of(call)).state is CallState.PENDING
    code = Code.NOT_APPROVED_IN_TIME if is_pending else Code.NOT_RUN_IN_TIME
    return await cancel(tx, call, CallState.EXPIRED, code())


async def write_ended(
    tx: Records,
    call: Call,
    outcome: WriteState,
    reason: Reason | None = None,
    *,
    alone: bool = False,
    **details: Any,
) -> Call:
    """If it was the call's last write, end the call too.

    A single write's outcome is its call's. A sheet's is a summary. `details` go to `end`.
    """
    if not call.is_sheet:
        return await (end_alone if alone else end)(tx, call, CallState(outcome), reason, **details)
    if await tx.writes.any_left(call):
        return call
    state, summary = await _sheet_outcome(tx, call)
    is_news = not (state is call.state is CallState.UNKNOWN)  # Late rows come one by one.
    ending = end if is_news and not alone else end_alone
    call = await ending(tx, call, state, summary, by=details.get("by"))
    if is_news:
        await notify.attach_rows(tx, call)
    return call


async def end(
    tx: Records,
    call: Call,
    state: CallState,
    reason: Reason | None = None,
    *,
    uncut_output: Any = None,
    by: str | None = None,
    **details: Any,
) -> Call:
    """Record a call's outcome. Its plan goes on or stops, and at the end whoever asked is told."""
    was_open = call.state.is_open
    call = await _record_end(tx, call, state, reason, by=by, **details)
    request = await tx.calls.request_of(call)
    if was_open and state is CallState.DONE and not call.is_partly_done:
        for following in request.open[:1]:
            tx.wake(Job.RUN, following.tool)
    elif was_open:
        # A decision or an expiry is the whole request's. Anything else only stops the rest.
        if not (by or state is CallState.EXPIRED):
            state, reason = CallState.CANCELLED, Code.PLAN_STOPPED(id=call.id)
        for other in request.in_state(CallState.PENDING, CallState.APPROVED):
            request = request.with_call(await end_alone(tx, other, state, reason, by=by))
    if not request.open:
        await notify.tell_requester(tx, request, call, uncut_output)
    else:
        await notify.add_to_history(tx, call)
    return call


async def end_alone(
    tx: Records, call: Call, state: CallState, reason: Reason | None = None, **details: Any
) -> Call:
    """Record a call's outcome. Only its card says so, and the rest of its plan is left as it is."""
    call = await _record_end(tx, call, state, reason, **details)
    await notify.add_to_history(tx, call)
    return call


async def _record_end(
    tx: Records,
    call: Call,
    state: CallState,
    reason: Reason | None,
    *,
    output: Any = None,
    by: str | None = None,
    event: str | None = None,
    can_undo: bool = True,
) -> Call:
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
        await _release_paired_requests(tx, call)
    elif state is CallState.DONE:
        await _withdraw_later_tries(tx, call, call.id)
    else:  # A new try's card warns that this one's outcome is unknown.
        for retry in await tx.calls.all_linked_to(call, Link.RETRIES):
            await notify.redraw(tx, retry)
    return call


async def _sheet_outcome(tx: Records, call: Call) -> tuple[CallState, Reason]:
    counts = await tx.writes.counts(call)
    listed = [
        Text("{count:,} {state}", count=counts[state], state=STATE_WORDS[state])
        for state in WriteState
        if counts[state]
    ]
    if left_out := call.revision.arguments.get("rows left out"):
        listed.append(Text("{count:,} {state}", count=left_out, state=Text("left out")))
    state, code = CallState.DONE, Code.SHEET_ENDED
    if counts[WriteState.UNKNOWN]:
        state, code = CallState.UNKNOWN, Code.SHEET_UNKNOWN
    elif not counts[WriteState.DONE]:
        state = CallState.FAILED
    elif counts[WriteState.SKIPPED] or counts[WriteState.FAILED]:
        code = Code.SHEET_PARTLY_DONE
    last = (await tx.writes.last_approved(call)).reason
    cause = last if last and last.code in _CUT_SHORT else None
    return state, code(counts=Text("{counts:list}", counts=listed), cause=cause)


async def _release_paired_requests(tx: Records, call: Call) -> None:
    """In storage format 1, writes that were proposed together each wait for the one before."""
    for other in await tx.calls.paired_with(call):
        # Read each again, since ending one changes those after it.
        if other.id > call.id and (later := await tx.calls.get(other.id)).state.is_open:
            if call.state is CallState.EXPIRED and later.has_expired(tx.now + 1):
                # Their timers were set a moment apart. Expire it without asking anyone again.
                await expire(tx, later)
            elif call.state is not CallState.DONE or call.is_partly_done:
                warning = Code.EARLIER_NOT_DONE(tool=call.tool, id=call.id, status=call.status())
                await revisions.ask_again(tx, later, Cause.EARLIER, warning)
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
            await end_alone(tx, call, CallState.DONE, reason, event="settled", can_undo=False)
    if call is done or same(call.revision.preview, done.revision.preview):
        return None
    return Code.MAY_HAVE_REPEATED(id=call.id)


async def _withdraw_later_tries(tx: Records, call: Call, done_id: int) -> None:
    for retry in await tx.calls.all_linked_to(call, Link.RETRIES):
        if retry.state in (CallState.PENDING, CallState.APPROVED):
            await end(tx, retry, CallState.CANCELLED, Code.EARLIER_TRY_DONE(id=done_id))
        await _withdraw_later_tries(tx, retry, done_id)
