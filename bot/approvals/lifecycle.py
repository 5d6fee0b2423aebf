"""Moving a call, with all that must follow in the same transaction: cards, timers, the model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.rules import CONFIRMATION, DAY
from askfirst.storage.batches import RowState
from askfirst.storage.calls import Changes
from askfirst.storage.outbox import Nudge, Purpose
from askfirst.storage.records import (
    Call,
    CallState,
    Cause,
    Job,
    Json,
    Link,
    Revision,
    Terms,
    TurnState,
)
from askfirst.storage.store import Records

FLEETING = 0.3  # seconds. A state that is over sooner is not shown.
LATE_RESULT_SECONDS = 60.0  # a write that timed out may settle itself before anyone is called
NEEDS_A_PERSON = (CallState.PENDING, CallState.UNKNOWN)

# How each state reads in a sentence that starts "Request #7 …".
STATE_WORDS = {
    CallState.PENDING: "is waiting for approval",
    CallState.APPROVED: "is approved and has yet to run",
    CallState.RUNNING: "is running",
    CallState.INVALID: "was invalid",
    CallState.REFUSED: "was refused",
    CallState.DENIED: "was denied",
    CallState.EXPIRED: "expired",
    CallState.CANCELLED: "was withdrawn",
    CallState.DONE: "is done",
    CallState.FAILED: "failed",
    CallState.UNKNOWN: "has an unknown outcome",
}
_FOR_THE_MODEL = {
    CallState.INVALID: "Invalid call; nothing ran. Correct it and try again. {}",
    CallState.REFUSED: "Refused; nothing ran. {}",
    CallState.DENIED: "The request was denied; nothing ran. Do not propose it again. {}",
    CallState.EXPIRED: "The request expired; nothing ran. {}",
    CallState.CANCELLED: "The request was withdrawn; nothing ran. Do not propose it again. {}",
    CallState.FAILED: "The call failed; nothing was changed. {}",
    CallState.UNKNOWN: (
        "Outcome unknown: this may or may not have happened. Say so, and do not propose it again. "
        "A person must check, and record the answer on its card. {}"
    ),
}


def error_for(state: CallState, note: str) -> Json:
    return {"error": _FOR_THE_MODEL[state].format(note).strip()}


async def tell_outcomes(tx: Records, calls: Iterable[Call]) -> None:
    """Fix what the model is told of each call, unless that has been done."""
    for call in calls:
        if call.told is None:
            await tx.calls.tell(call, outcome_of(call))


def outcome_of(call: Call) -> Json:
    """What the model is told about a call as it stands."""
    if call.result is None:
        status = "still awaiting approval" if call.state is CallState.PENDING else "not finished"
        return {"output": f"Request #{call.id} is {status}. You will be told when it ends."}
    result = call.result
    if result.get("output", ...) in (None, ""):
        result = {"output": "The tool finished, and returned nothing."}
    if call.latest is None or call.latest.edited_by is None:
        return result
    note = "A person edited the arguments on the card. These replaced yours."
    edit = {"note": note, "arguments": call.latest.arguments}
    return {key: edit | {"result": value} for key, value in result.items()}


def timers(terms: Terms | None, now: float) -> Changes:
    life = terms.expires_after if terms else DAY
    return Changes(
        expires_at=now + life,
        remind_at=now + life / 2 if terms else None,
        escalate_at=now + terms.escalate_after if terms and terms.escalate_after else None,
        escalated=False,
    )


def warning_about(earlier: Call) -> str:
    return (
        f"An earlier step of this job, {earlier.tool} (#{earlier.id}), "
        f"{STATE_WORDS[earlier.state]}."
    )


async def post_card(tx: Records, call: Call) -> None:
    conversation = await tx.conversations.get(call.origin.conversation_id)
    if card := await tx.cards.add(call.id, conversation.channel_id, conversation.id):
        await tx.outbox.add(card.recipient, Purpose.CARD, card.id)
    if call.state is CallState.PENDING and set(call.approver_ids) - {call.requester_id}:
        await route(tx, call)


async def route(tx: Records, call: Call, refusal: str = "", after: float = 0) -> None:
    """Have copies sent to those who must act, and whom no card notifies.

    `refusal` is Slack's error, if this follows a copy that it would not take.
    """
    if call.state in NEEDS_A_PERSON:
        await tx.outbox.add(f"route:{call.id}", Purpose.ROUTE, call.id, refusal, after=after)


async def redraw(tx: Records, call: Call) -> None:
    for card in await tx.cards.of_call(call.id):
        if not card.failed:
            await tx.outbox.drop_delayed(card.recipient, Purpose.CARD, card.id)
            await tx.outbox.add(card.recipient, Purpose.CARD, card.id)


async def nudge(
    tx: Records, call: Call, why: Nudge, only: Sequence[str] = (), after: float = 0
) -> None:
    """Notify those who must act, or `only` some of them. An edited card notifies nobody."""
    for card in await tx.cards.of_call(call.id):
        if not card.failed:
            await tx.outbox.add(
                card.recipient, Purpose.NUDGE, card.id, why, details={"only": only}, after=after
            )
    await route(tx, call, after=after)  # someone may have no card yet, or have left its channel


async def redraw_if_it_lasts(tx: Records, call: Call) -> None:
    """A quick write's card goes straight to its receipt, which spares Slack's limit on edits."""
    for card in await tx.cards.of_call(call.id):
        if not card.failed:
            await tx.outbox.add(card.recipient, Purpose.CARD, card.id, after=FLEETING)


async def keep_approvers(
    tx: Records, call: Call, approver_ids: tuple[str, ...], *, notify: bool = True
) -> Call:
    """As roles change, so do the names on the card, and who is sent one."""
    call = await tx.calls.hold(call)  # another job may have told them already
    if call.state is not CallState.PENDING or approver_ids == call.approver_ids:
        return call
    added = sorted(set(approver_ids) - set(call.approver_ids))
    call = await tx.calls.move(
        call, call.state, event="approvers changed", approver_ids=approver_ids
    )
    await redraw(tx, call)
    if notify:
        await (nudge(tx, call, Nudge.NEW_APPROVERS, added) if added else route(tx, call))
    return call


async def revise(
    tx: Records,
    call: Call,
    revision: Revision,
    approver_ids: tuple[str, ...],
    editor: str | None = None,
) -> Call:
    """Replace what the call stands for. Votes name the old revision, so none is left."""
    old = call.revision
    editors = quorum.unaccepted(call, await tx.votes.on(call))
    if editor == call.requester_id:
        editors = ()
    elif editor and editor not in editors:
        editors = (*editors, editor)
    revision = replace(
        revision,
        number=old.number + 1,
        editors=editors,
        edited_by=editor or old.edited_by,
        warning=revision.warning or old.warning,
    )
    call = await tx.calls.move(
        call,
        CallState.PENDING if revision.terms else CallState.APPROVED,
        event="revised",
        actor=editor,
        revision=revision,
        **Changes(approver_ids=approver_ids, decided_by=None, started_at=None)
        | (Changes() if revision.terms == old.terms else timers(revision.terms, tx.now)),
    )
    await redraw(tx, call)
    if revision.terms:
        await nudge(tx, call, Nudge.REVISED)
        await post_card(tx, call)  # an interrupted read has none yet
    for later in await tx.calls.writes_beside(call) if editor else ():
        if later.id > call.id and later.state.is_open:
            warning = f"An earlier step of this job, {call.tool} (#{call.id}), was edited."
            await ask_again(tx, later, Cause.EARLIER, warning)
    return call


async def ask_again(tx: Records, call: Call, cause: Cause, warning: str = "") -> Call:
    """Void the votes. A call that needed none now needs the requester's."""
    old = call.revision
    revision = replace(
        old,
        cause=cause,
        terms=old.terms or CONFIRMATION,
        warning=old.warning if warning in old.warning else f"{old.warning} {warning}".strip(),
    )
    return await revise(tx, call, revision, call.approver_ids or (call.requester_id,))


async def end(
    tx: Records,
    call: Call,
    state: CallState,
    note: str = "",
    *,
    output: Any = None,
    by: str | None = None,
    event: str | None = None,
    deadline: float | None = None,
    quietly: bool = False,
    whole: Any = None,
) -> Call:
    """`quietly`: only its card says so. `whole`: the output before it was cut."""
    was_open = call.state.is_open
    call = await tx.calls.move(
        call,
        state,
        event=event,
        actor=by,
        result={"output": output} if state is CallState.DONE else error_for(state, note),
        note=note,
        ended_at=tx.now,
        deadline=deadline,
        decided_by=by or call.decided_by,
    )
    if call.is_write or call.revision.terms:
        await redraw(tx, call)
    if was_open and state is CallState.UNKNOWN:
        await nudge(tx, call, Nudge.UNKNOWN, after=LATE_RESULT_SECONDS if deadline else 0)
    if was_open:
        await _release_later_writes(tx, call)
    elif state is CallState.DONE:
        await _withdraw_retry(tx, call)
    if call.origin.linked_id:
        await redraw(tx, await tx.calls.get(call.origin.linked_id))
    if not quietly:
        await _tell_requester(tx, call, whole)
    elif call.told is not None:
        await tx.turns.report(call, outcome_of(call), TurnState.DONE)
    return call


def can_be_stopped(call: Call) -> bool:
    """Until it is claimed; or, for a batch, until its last row is."""
    return call.state.is_open and (call.state is not CallState.RUNNING or call.is_batch)


async def stop_batch(tx: Records, call: Call, by: str) -> None:
    await tx.batches.move_all(call, RowState.WAITING, RowState.SKIPPED, "It was stopped.", by)
    tx.wake(Job.RUN, call.tool)


async def expire(tx: Records, call: Call) -> Call:
    what = "approved" if call.state is CallState.PENDING else "run"
    return await end(tx, call, CallState.EXPIRED, f"It was not {what} in time.")


async def _release_later_writes(tx: Records, call: Call) -> None:
    for beside in await tx.calls.writes_beside(call):
        # Read again, since ending one ends those after it.
        if beside.id > call.id and (later := await tx.calls.get(beside.id)).state.is_open:
            if call.state is CallState.EXPIRED and (later.expires_at or 0) <= tx.now + 1:
                await expire(tx, later)
            elif call.state is not CallState.DONE:
                await ask_again(tx, later, Cause.EARLIER, warning_about(call))
            elif later.state is CallState.APPROVED:
                tx.wake(Job.RUN, later.tool)


async def _withdraw_retry(tx: Records, call: Call) -> None:
    """Of a chain of tries, only the last can still be open."""
    retry = await tx.calls.following(call, Link.RETRIES)
    while retry and retry.state is CallState.UNKNOWN:
        retry = await tx.calls.following(retry, Link.RETRIES)
    if retry and retry.state in (CallState.PENDING, CallState.APPROVED):
        await end(tx, retry, CallState.CANCELLED, f"An earlier try, #{call.id}, did happen.")


async def _tell_requester(tx: Records, call: Call, whole: Any) -> None:
    if call.origin.step_id is None:
        # No model proposed it, so none need answer. It still joins the conversation's history.
        conversation = await tx.conversations.get(call.origin.conversation_id)
        if not call.is_write and call.state is CallState.DONE:
            await tx.outbox.add(
                call.requester_id, Purpose.RESULT, call.id, details={"whole": whole}
            )
            return
        news = f"Request #{call.id} ({call.tool}) {STATE_WORDS[call.state]}. {call.note}".strip()
        if call.is_write or call.revision.terms:
            await tx.outbox.add(
                conversation.channel_id, Purpose.NOTICE, conversation.id, news, call.requester_id
            )
        else:
            await tx.outbox.reply(
                call.requester_id, news, conversation.channel_id, asked_at=call.created_at
            )
        await tx.turns.report(call, outcome_of(call), TurnState.DONE)
    elif call.told is not None:
        await tx.turns.report(call, outcome_of(call), TurnState.QUEUED)
    else:
        tx.wake(Job.ADVANCE, call.origin.conversation_id)
