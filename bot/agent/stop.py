"""A person says "stop": their turns in the conversation end, and their cards are withdrawn."""

from askfirst.bot.approvals import lifecycle
from askfirst.bot.approvals.model_results import store_results
from askfirst.language import Text
from askfirst.storage.outbox import Purpose
from askfirst.storage.records import CallState, Conversation, Job, TurnState
from askfirst.storage.store import Records

_MAX_TURNS = 10_000


async def stop(tx: Records, conversation: Conversation, user_id: str) -> list[int]:
    """Returns the ids of the turns that were ended."""
    withdrawn, running = [], []
    for call in await tx.calls.open_of(user_id):
        if call.origin.conversation_id != conversation.id:
            continue
        if call.is_write and call.state is CallState.RUNNING:
            running.append(f"#{call.id}")
            if lifecycle.can_be_cancelled(call):
                await lifecycle.cancel(tx, call, CallState.CANCELLED, None, by=user_id)
            continue
        await lifecycle.end_alone(tx, call, CallState.CANCELLED, by=user_id)
        if call.has_card:
            withdrawn.append(f"#{call.id}")
    sentences = [Text("Stopped.")]
    if withdrawn:
        sentences.append(Text("Withdrawn: {ids:list}.", ids=withdrawn[::-1]))
    if running:
        sentences.append(Text("Already running, so see its card: {ids:list}.", ids=running))
    notice = Text("{sentences}", sentences=sentences)

    unfinished = await tx.turns.unfinished(conversation.id, _MAX_TURNS)
    turns = [turn for turn in unfinished if turn.requester_id == user_id]
    for turn in turns:
        await store_results(tx, await tx.calls.of_turns([turn.id]))
        is_unread = turn.state is TurnState.QUEUED and turn.call_id is None
        await tx.turns.move(
            turn, TurnState.DONE, notice=None if is_unread else notice, omitted=is_unread
        )
    details = {"for": user_id}
    await tx.outbox.add(
        conversation.channel_id, Purpose.NOTICE, conversation.id, notice, None, details
    )
    tx.wake(Job.ADVANCE, conversation.id)
    return [turn.id for turn in turns]
