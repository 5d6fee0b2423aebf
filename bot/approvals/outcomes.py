"""Recording what came of running a write: in time, late, or never."""

from collections.abc import Awaitable, Callable

import structlog
from tenacity import AsyncRetrying, retry_if_exception, wait_fixed

from askfirst.bot.approvals import later_changes, lifecycle, recheck, revisions
from askfirst.bot.approvals.recheck import Rechecked
from askfirst.language import Text
from askfirst.storage.masking import mask_of
from askfirst.storage.outbox import Purpose
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import Call, CallState, Cause, Job, Via, Write, WriteState
from askfirst.storage.sql import Conflict, Unavailable
from askfirst.storage.store import Records, Store
from askfirst.tools.runner import Outcome, RunStatus
from askfirst.tools.tool import ResultWithExtras
from askfirst.tools.values import compact

log = structlog.get_logger()

MAY_RUN_SECONDS = 600.0  # For this long after a timeout, nobody can say that it did not happen.
MAX_UNKNOWN_IN_A_ROW = 5  # After that many, the rest of a sheet is skipped.
MAX_ROW_OUTPUT = 2_000


async def record(store: Store, call: Call, write: Write, outcome: Outcome) -> None:
    try:
        await _commit(store, lambda tx: _record(tx, call, write, outcome))
    except Conflict:  # It was taken for interrupted, or it is a read that was stopped.
        await record_late(store, call, write, outcome)


async def record_late(store: Store, call: Call, write: Write, outcome: Outcome) -> None:
    """A result that comes after the timeout is a fact, and outranks what a person recorded."""

    async def settle(tx: Records) -> None:
        now = await tx.calls.get(call.id)
        if now.is_erased or not now.is_write:
            tx.calls.audit(now, "late result", None, ending=outcome.status.name)
            return
        stored, state = await tx.writes.get(now, write.number), _state_after(now, outcome)
        if state in (WriteState.UNKNOWN, stored.state):
            content = {"output": outcome.value, "note": outcome.problem}
            if now.is_sheet:  # The log needs the row's values in order to mask them.
                content |= {
                    "row": write.number,
                    "arguments": write.arguments,
                    "preview": write.preview,
                }
            tx.calls.audit(now, "late result", None, **content)
            return
        reason = _reason_for(now, write, outcome)
        await tx.writes.move(now, stored, state, reason)
        can_undo = await _keep_rows(tx, now, outcome)
        await lifecycle.write_ended(
            tx, now, state, reason, output=outcome.value, event="late result", can_undo=can_undo
        )

    await _commit(store, settle)


async def record_interruption(tx: Records, call: Call, *, may_be_running: bool = False) -> None:
    """Its process has died. A write may have happened, and is never run again. A read reruns."""
    tx.wake(Job.RUN, call.tool)
    if not call.is_write:
        await tx.calls.move(call, CallState.APPROVED, event="interrupted")
        return
    reason, until = Code.INTERRUPTED(), tx.now + MAY_RUN_SECONDS if may_be_running else None
    await tx.writes.move_all(call, WriteState.RUNNING, WriteState.UNKNOWN, reason, None, until)
    await tx.calls.clear_deadline(call)
    await lifecycle.write_ended(tx, call, WriteState.UNKNOWN, reason)


async def _record(tx: Records, call: Call, write: Write, outcome: Outcome) -> None:
    if call.is_write:
        tx.wake(Job.RUN, call.tool)
    if outcome.status is RunStatus.STALE and call.is_write and not call.is_sheet:
        await tx.writes.move(call, write, WriteState.WAITING)
        await _ask_again(tx, call, outcome.value)
        return
    state, reason = _state_after(call, outcome), _reason_for(call, write, outcome)
    await tx.writes.move(
        call, write, state, reason, tx.now + MAY_RUN_SECONDS if outcome.may_be_running else None
    )
    if call.is_sheet:
        await tx.calls.clear_deadline(call)
        if state is WriteState.UNKNOWN:
            await _stop_if_system_is_down(tx, call)
    output, uncut = outcome.value, None
    if isinstance(output, ResultWithExtras):
        await _send_attachments(tx, call, output)
        is_sent = output.file_note and call.origin.via is not Via.API
        note = (
            {"truncated": f"{output.result['truncated']} {output.file_note}"} if is_sent else None
        )
        output, uncut = output.result | note if note else output.result, output.whole
    can_undo = await _keep_rows(tx, call, outcome)
    await lifecycle.write_ended(
        tx, call, state, reason, output=output, uncut_output=uncut, can_undo=can_undo
    )


async def _keep_rows(tx: Records, call: Call, outcome: Outcome) -> bool:
    """Store what a database write really did, and what its undo needs. False if it has none."""
    if outcome.status is not RunStatus.RETURNED or not outcome.actual or call.is_sheet:
        return True
    await tx.writes.set_actual(call, outcome.actual.exact)
    if outcome.saved is not None:
        await tx.saved_rows.add(call, outcome.saved, outcome.saved_for)
    if undone := await later_changes.undone_by(tx, call):
        await tx.saved_rows.erase(undone.id)
    return outcome.saved is not None


def _state_after(call: Call, outcome: Outcome) -> WriteState:
    """Only a tool's own ToolError proves that a write changed nothing."""
    if outcome.status is RunStatus.RETURNED:
        return WriteState.DONE
    if outcome.status is RunStatus.STALE and call.is_sheet:
        return WriteState.SKIPPED
    if outcome.status in (RunStatus.DECLINED, RunStatus.STALE) or not call.is_write:
        return WriteState.FAILED
    return WriteState.UNKNOWN


def _reason_for(call: Call, write: Write, outcome: Outcome) -> Reason | None:
    """A sheet's row has no result of its own, so what it returned is kept as its reason."""
    if outcome.may_be_running and call.is_write:
        return Code.TIMED_OUT(error=outcome.problem)
    if outcome.status is RunStatus.STALE and call.is_sheet:
        return Code.ROW_DIFFERED() if outcome.actual else Code.ROW_STALE()
    if outcome.status is not RunStatus.RETURNED:
        return Code.TEXT(text=outcome.problem)
    if isinstance(outcome.value, Text):  # A built-in tool's own words, for the receipt.
        return Code.TEXT(text=outcome.value)
    if not call.is_sheet or outcome.value is None:
        return None
    output = outcome.value
    if len(compact(output)) > MAX_ROW_OUTPUT:  # Once it is cut, the log could not mask it.
        output = mask_of(call, beside=[write.arguments, write.preview, output])(output)
    text = output if isinstance(output, str) else compact(output)
    return Code.TEXT(text=text[:MAX_ROW_OUTPUT])


async def _ask_again(tx: Records, call: Call, check: Rechecked | None) -> None:
    """Always back to a person: an allowed write that kept raising `Stale` would never stop."""
    request = await tx.calls.request_of(call)
    if check:
        request = await recheck.compare_with_shown(tx, request, [check])
    if request.state.is_approved:
        await revisions.ask_again(tx, request.get(call.id), Cause.STALE)


async def _stop_if_system_is_down(tx: Records, call: Call) -> None:
    latest = await tx.writes.latest_outcomes(call, MAX_UNKNOWN_IN_A_ROW)
    if latest.count(WriteState.UNKNOWN) == MAX_UNKNOWN_IN_A_ROW:
        reason = Code.ROW_NOT_TRIED(count=MAX_UNKNOWN_IN_A_ROW)
        await tx.writes.move_all(call, WriteState.WAITING, WriteState.SKIPPED, reason)


async def _send_attachments(tx: Records, call: Call, output: ResultWithExtras) -> None:
    conversation = await tx.conversations.get(call.origin.conversation_id)
    channel_id, recipient = conversation.channel_id, {"for": call.requester_id}
    if output.chart:
        details = output.chart | recipient
        await tx.outbox.add(channel_id, Purpose.CHART, conversation.id, details=details)
    if output.csv and call.origin.via is Via.MODEL:  # A form's result brings its own file.
        details = recipient | {"name": f"{call.tool}-{call.id}.csv"}
        await tx.outbox.add(channel_id, Purpose.FILE, conversation.id, output.csv, details=details)


async def _commit(store: Store, change: Callable[[Records], Awaitable[None]]) -> None:
    """An outcome exists only in memory, so try until the database has it."""
    async for attempt in AsyncRetrying(
        retry=retry_if_exception(_is_worth_retrying), wait=wait_fixed(1)
    ):
        with attempt:
            async with store.write() as tx:
                await change(tx)


def _is_worth_retrying(error: BaseException) -> bool:
    if isinstance(error, Conflict) or not isinstance(error, Exception):
        return False
    trace = not isinstance(error, Unavailable) and error
    log.warning("a call's outcome cannot be recorded yet", cause=str(error), exc_info=trace)
    return True
