"""Queueing the cards and messages that follow from a change to a call, in the same transaction.

`bot/slack/delivery` sends them. A click on a card comes back to `clicks.py`.
"""

from collections.abc import Sequence
from typing import Any

from askfirst.bot.approvals.model_results import result_for
from askfirst.storage.outbox import Nudge, Purpose
from askfirst.storage.reasons import words
from askfirst.storage.records import Call, CallState, Card, Job, TurnState, Via
from askfirst.storage.store import Records

BRIEF_STATE_SECONDS = 0.3  # A state that is over sooner is not shown.
NEEDS_A_PERSON = (CallState.PENDING, CallState.UNKNOWN)


async def post_card(tx: Records, call: Call) -> None:
    conversation = await tx.conversations.get(call.origin.conversation_id)
    if card := await tx.cards.add(call.id, conversation.channel_id, conversation.id):
        await tx.outbox.add(card.recipient, Purpose.CARD, card.id)
    if call.state is CallState.PENDING and set(call.approver_ids) - {call.requester_id}:
        await send_copies(tx, call)


async def send_copies(tx: Records, call: Call, slack_error: str = "", after: float = 0) -> None:
    """Send the card to those who must act, and whom no copy notifies yet.

    `slack_error` is set if this follows a copy that Slack would not take.
    """
    if call.state in NEEDS_A_PERSON:
        await tx.outbox.add(f"route:{call.id}", Purpose.ROUTE, call.id, slack_error, after=after)


async def redraw(tx: Records, call: Call) -> None:
    for card in await _live_cards(tx, call):
        await tx.outbox.drop_delayed(card.recipient, Purpose.CARD, card.id)
        await tx.outbox.add(card.recipient, Purpose.CARD, card.id)


async def redraw_if_it_lasts(tx: Records, call: Call) -> None:
    """A quick write's card goes straight to its receipt, which spares Slack's limit on edits."""
    for card in await _live_cards(tx, call):
        await tx.outbox.add(card.recipient, Purpose.CARD, card.id, after=BRIEF_STATE_SECONDS)


async def nudge(
    tx: Records, call: Call, why: Nudge, only: Sequence[str] = (), after: float = 0
) -> None:
    """Notify those who must act, or `only` some of them. Redrawing a card notifies nobody."""
    for card in await _live_cards(tx, call):
        await tx.outbox.add(
            card.recipient, Purpose.NUDGE, card.id, why, details={"only": only}, after=after
        )
    await send_copies(tx, call, after=after)  # Someone may have no card, or have left its channel.


async def attach_rows(tx: Records, call: Call) -> None:
    for card in await tx.cards.of_call(call.id):
        await tx.outbox.add(card.recipient, Purpose.ROWS, card.id)


async def tell_requester(tx: Records, call: Call, uncut_output: Any) -> None:
    """Send an ended call's outcome to where its origin wants it."""
    if call.origin.via is Via.MODEL:
        if call.told is None:  # The turn is waiting for it.
            tx.wake(Job.ADVANCE, call.origin.conversation_id)
        else:
            await tx.turns.report(call, result_for(call), TurnState.QUEUED)
        return
    if not call.is_write and call.state is CallState.DONE:
        details = {"whole": uncut_output}
        await tx.outbox.add(call.requester_id, Purpose.RESULT, call.id, details=details)
        return
    conversation = await tx.conversations.get(call.origin.conversation_id)
    channel_id, text = conversation.channel_id, words(call.status(with_tool=True), call.reason)
    if call.has_card:
        await tx.outbox.add(channel_id, Purpose.NOTICE, conversation.id, text, call.requester_id)
    else:
        await tx.outbox.reply(call.requester_id, text, channel_id, asked_at=call.created_at)
    await add_to_history(tx, call)


async def add_to_history(tx: Records, call: Call) -> None:
    """The model sees the outcome on the next turn, but is not asked to answer now."""
    await tx.turns.report(call, result_for(call), TurnState.DONE)


async def _live_cards(tx: Records, call: Call) -> list[Card]:
    return [card for card in await tx.cards.of_call(call.id) if not card.failed]
