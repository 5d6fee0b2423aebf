"""Stopping: one person's turns in a conversation end, and their cards are withdrawn."""

from askfirst.bot.approvals import lifecycle
from askfirst.storage.outbox import Purpose
from askfirst.storage.records import CallState, Conversation, Job, TurnState
from askfirst.storage.store import Records

_MAX_TURNS = 10_000


async def stop(tx: Records, conversation: Conversation, user_id: str) -> list[int]:
    """Gives the turns that were ended."""
    withdrawn, running = [], []
    for call in await tx.calls.open_of(user_id):
        if call.origin.conversation_id != conversation.id:
            continue
        if call.state is not CallState.RUNNING or not call.is_write:
            await lifecycle.end(tx, call, CallState.CANCELLED, by=user_id, quietly=True)
            withdrawn += [f"#{call.id}"] * bool(call.is_write or call.revision.terms)
        elif call.is_batch:
            await lifecycle.stop_batch(tx, call, user_id)
        running += [f"#{call.id}"] * (call.is_write and call.state is CallState.RUNNING)
    notice = "Stopped."
    notice += f" Withdrawn: {', '.join(reversed(withdrawn))}." * bool(withdrawn)
    notice += f" Already running, so see its card: {', '.join(running)}." * bool(running)
    turns = [
        t
        for t in await tx.turns.unfinished(conversation.id, _MAX_TURNS)
        if t.requester_id == user_id
    ]
    for turn in turns:
        await lifecycle.tell_outcomes(tx, await tx.calls.of_turns([turn.id]))
        is_unheard = turn.state is TurnState.QUEUED and turn.call_id is None
        await tx.turns.move(
            turn, TurnState.DONE, notice=None if is_unheard else notice, omitted=is_unheard
        )
    await tx.outbox.add(conversation.channel_id, Purpose.NOTICE, conversation.id, notice)
    tx.wake(Job.ADVANCE, conversation.id)
    return [turn.id for turn in turns]
