"""What came of running a call, as rows."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

import structlog

from askfirst.bot.approvals import gate, lifecycle
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.screened import Rejected, Screened
from askfirst.storage.outbox import Purpose
from askfirst.storage.records import Call, CallState, Cause, Job, Json
from askfirst.storage.sql import Conflict, Unavailable
from askfirst.storage.store import Records, Store
from askfirst.tools.running import Ending, Outcome
from askfirst.tools.tool import Change, Context, Enclosed

log = structlog.get_logger()

LINGER_SECONDS = 600.0  # after its timeout, for which nobody can say that a write did not happen


async def insist(store: Store, change: Callable[[Records], Awaitable[None]]) -> None:
    """An outcome exists only in memory, so keep at it until the database has it."""
    while True:
        try:
            async with store.write() as tx:
                return await change(tx)
        except Conflict:
            raise
        except Exception as error:
            trace = not isinstance(error, Unavailable) and error
            log.warning("a call's outcome cannot be recorded yet", cause=str(error), exc_info=trace)
            await asyncio.sleep(1)


def context_of(
    call: Call, requester: Person, approvers: Sequence[str] = (), result: Json | None = None
) -> Context:
    preview = call.revision.preview
    return Context(
        user_id=requester.id,
        channel_id=call.origin.channel_id,
        email=requester.email,
        approvers=tuple(approvers),
        idempotency_key=call.idempotency_key,
        preview=Change(**preview) if preview and not call.is_batch else None,
        call_id=call.id,
        result=result,
    )


async def record(tx: Records, call: Call, outcome: Outcome) -> None:
    if call.is_write:
        tx.wake(Job.RUN, call.tool)
    if outcome.ending is Ending.RETURNED:
        value, whole = outcome.value, None
        if isinstance(value, Enclosed):
            await _enclose(tx, call, value)
            value, whole = value.result, value.whole
        await lifecycle.end(tx, call, CallState.DONE, output=value, whole=whole)
    elif outcome.ending is Ending.STALE and call.is_write:
        await _ask_again(tx, call, outcome.value)
    elif outcome.ending is Ending.DECLINED or not call.is_write:
        await lifecycle.end(tx, call, CallState.FAILED, outcome.problem)
    elif outcome.late:
        note = f"{outcome.problem} It may still be running."
        await lifecycle.end(tx, call, CallState.UNKNOWN, note, deadline=tx.now + LINGER_SECONDS)
    else:
        await lifecycle.end(tx, call, CallState.UNKNOWN, outcome.problem)


async def _ask_again(tx: Records, call: Call, screened: Screened | Rejected | None) -> None:
    """Always back to a person: an allowed write that kept answering `Stale` would never stop."""
    reviewed = await gate.review(tx, call, screened) if screened else call
    if reviewed.state in (CallState.RUNNING, CallState.APPROVED):
        await lifecycle.ask_again(tx, reviewed, Cause.STALE)


async def settle(tx: Records, call: Call, outcome: Outcome) -> None:
    """A result that comes after the timeout is a fact, and outranks what a person recorded."""
    state = {
        Ending.RETURNED: CallState.DONE,
        Ending.DECLINED: CallState.FAILED,
        Ending.STALE: CallState.FAILED,
    }.get(outcome.ending)
    if call.is_erased or not call.is_write:
        tx.calls.record(call, "late result", None, ending=outcome.ending.name)
    elif state in (None, call.state):
        tx.calls.record(call, "late result", None, output=outcome.value, note=outcome.problem)
    elif state:
        await lifecycle.end(
            tx, call, state, outcome.problem, output=outcome.value, event="late result"
        )


async def _enclose(tx: Records, call: Call, enclosed: Enclosed) -> None:
    conversation = await tx.conversations.get(call.origin.conversation_id)
    if enclosed.chart:
        details = enclosed.chart | {"for": call.requester_id}
        await tx.outbox.add(
            conversation.channel_id, Purpose.CHART, conversation.id, details=details
        )
    if enclosed.csv and call.origin.step_id is not None:  # a form's result brings its own file
        details = {"name": f"{call.tool}-{call.id}.csv", "for": call.requester_id}
        await tx.outbox.add(
            conversation.channel_id, Purpose.FILE, conversation.id, enclosed.csv, details=details
        )
