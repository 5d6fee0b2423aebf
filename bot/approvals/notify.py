"""Queueing the cards and messages that follow from a change to a call, in the same transaction.

`bot/slack/delivery` sends them. A click on a card comes back to `clicks.py`.
"""

from collections.abc import Sequence
from typing import Any

from askfirst.bot.approvals.model_results import result_for
from askfirst.storage.outbox import Nudge, Purpose
from askfirst.storage.reasons import words
from askfirst.storage.records import Call, CallState, Card, Job, TurnState, Via
from askfirst.storage.requests import Request
from askfirst.storage.store import Records

BRIEF_STATE_SECONDS = 0.3  # A state that is over sooner is not shown.
NEEDS_A_PERSON = (CallState.PENDING, CallState.UNKNOWN)


async def post_card(tx: Records, request: Request) -> None:
    conversation = await tx.conversations.get(request.first.origin.conversation_id)
    if card := await tx.cards.add(request.id, conversation.channel_id, conversation.id):
        await tx.outbox.add(card.recipient, Purpose.CARD, card.id)
        await redraw_homes(tx, *request.calls)
    pending = request.in_state(CallState.PENDING)
    if any(set(call.approver_ids) - {call.requester_id} for call in pending):
        await send_copies(tx, pending[0])


async def send_copies(tx: Records, call: Call, slack_error: str = "", after: float = 0) -> None:
    """Send the card to those who must act, and whom no copy notifies yet.

    `slack_error` is set if this follows a copy that Slack would not take.
    """
    if call.state in NEEDS_A_PERSON:
        id_ = call.request_id
        await tx.outbox.add(f"route:{id_}", Purpose.ROUTE, id_, slack_error, after=after)


async def redraw(tx: Records, *calls: Call) -> None:
    """The calls are of one request."""
    for card in await _live_cards(tx, calls[0]):
        await tx.outbox.drop_delayed(card.recipient, Purpose.CARD, card.id)
        await tx.outbox.add(card.recipient, Purpose.CARD, card.id)
    await redraw_homes(tx, *calls)


async def redraw_homes(tx: Records, *calls: Call) -> None:
    concerned = {id_ for call in calls for id_ in (call.requester_id, *call.approver_ids)}
    for user_id in await tx.homes.following(calls[0].request_id, list(concerned)):
        await tx.outbox.redraw_home(user_id)


async def redraw_if_it_lasts(tx: Records, call: Call) -> None:
    """A quick write's card goes straight to its receipt, which spares Slack's limit on edits."""
    for card in await _live_cards(tx, call):
        await tx.outbox.add(card.recipient, Purpose.CARD, card.id, after=BRIEF_STATE_SECONDS)


async def nudge(
    tx: Records,
    call: Call,
    why: Nudge,
    only: Sequence[str] = (),
    after: float = 0,
    editor: str | None = None,
) -> None:
    """Notify those who must act, or `only` some of them. Redrawing a card notifies nobody."""
    for card in await _live_cards(tx, call):
        details = {"only": only, "editor": editor}
        await tx.outbox.add(card.recipient, Purpose.NUDGE, card.id, why, None, details, after)
    await send_copies(tx, call, after=after)  # Someone may have no card, or have left its channel.


async def attach_rows(tx: Records, call: Call) -> None:
    for card in await tx.cards.of_request(call.request_id):
        await tx.outbox.add(card.recipient, Purpose.ROWS, card.id, details={"call": call.id})


async def tell_requester(tx: Records, request: Request, call: Call, uncut_output: Any) -> None:
    """Send a request's outcome to where its origin wants it. `call` is the one that ended it."""
    if call.origin.via is Via.MODEL:
        if call.told is None:  # The turn is waiting for it.
            tx.wake(Job.ADVANCE, call.origin.conversation_id)
        else:
            await tx.turns.report(call, result_for(call), TurnState.QUEUED)
        return
    if call.origin.via is Via.API:  # The program asks for it, and people have the receipt.
        await add_to_history(tx, call)
        return
    if call.origin.via is Via.SCHEDULE and not (call.is_write and call.has_card):
        await tell_schedule_channel(tx, call, uncut_output)
        return
    if not call.is_write and call.state is CallState.DONE:
        details = {"whole": uncut_output}
        await tx.outbox.add(call.requester_id, Purpose.RESULT, call.id, details=details)
        return
    conversation = await tx.conversations.get(call.origin.conversation_id)
    status = request.status() if request.is_plan else call.status(with_tool=True)
    channel_id, text = conversation.channel_id, words(status, call.reason)
    if call.has_card:
        await tx.outbox.add(channel_id, Purpose.NOTICE, conversation.id, text, call.requester_id)
    else:
        await tx.outbox.reply(call.requester_id, text, channel_id, asked_at=call.created_at)
    await add_to_history(tx, call)


async def tell_schedule_channel(tx: Records, call: Call, uncut_output: Any = None) -> None:
    """Post a fixed read's result, or why a fixed call has none."""
    origin, conversation = call.origin, await tx.conversations.get(call.origin.conversation_id)
    details = {"for": call.requester_id, "schedule": origin.schedule, "late_for": origin.late_for}
    purpose, text = Purpose.NOTICE, words(call.status(with_tool=True), call.reason)
    if call.state is CallState.DONE:
        purpose, text = Purpose.REPORT, ""
        details |= {"call": call.id, "whole": uncut_output}
    await tx.outbox.add(conversation.channel_id, purpose, conversation.id, text, details=details)


async def add_to_history(tx: Records, call: Call) -> None:
    """The model sees the outcome on the next turn, but is not asked to answer now."""
    if call.origin.via is Via.API and not call.is_write:
        return
    # A turn that still waits for its own call gets the outcome as that call's result.
    if call.told is not None or call.origin.via is not Via.MODEL:
        await tx.turns.report(call, result_for(call), TurnState.DONE)


async def _live_cards(tx: Records, call: Call) -> list[Card]:
    return [card for card in await tx.cards.of_request(call.request_id) if not card.failed]
