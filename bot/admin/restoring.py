"""Making an older copy of the database safe to run on. It does not know what has run since."""

from askfirst.bot.approvals import lifecycle
from askfirst.storage.audit import Keep
from askfirst.storage.batches import RowState
from askfirst.storage.outbox import Purpose
from askfirst.storage.records import CallState, TurnState
from askfirst.storage.sql import StorageError
from askfirst.storage.store import Records

STANDING = "standing"  # a mark: what this database is, if it is not simply the live one
LIVE, BACKUP, MOVED = "live", "backup", "moved"
MOVING = "moving to "  # and where: the copy may or may not have been committed
_NOTE = "The bot was restored from a backup in which this was still open. It may have run since."
_NOTICE = "I was restored from a backup, and dropped this. Check what it did before you ask again."


async def at_start(tx: Records) -> int | None:
    """A backup that is started, however it was put in place, is made safe first."""
    standing = await tx.controls.mark(STANDING)
    if str(standing).startswith(MOVING):
        raise StorageError(
            f"A copy of this database to {standing.removeprefix(MOVING)} was cut short. Run "
            "`askfirst db copy` again. If it finds that database in use, the copy did arrive."
        )
    if standing == MOVED:
        raise StorageError(
            "This database has been copied elsewhere with `askfirst db copy`, and two bots could "
            "each run the same approval. Point `database` at the copy, or run `askfirst db "
            "restored`."
        )
    return await make_safe(tx) if standing == BACKUP else None


async def make_safe(tx: Records) -> int:
    """Every open write becomes unknown, and nothing queued is acted on. Gives their number."""
    states = [state for state in CallState if state.is_open]
    calls = [call for state in states for call in await tx.calls.in_state(state)]
    await tx.outbox.doubt_all()
    for call in sorted(calls, key=lambda call: -call.id):
        for was in (RowState.WAITING, RowState.RUNNING) if call.is_batch else ():
            await tx.batches.move_all(call, was, RowState.UNKNOWN, _NOTE)
        state = CallState.UNKNOWN if call.is_write else CallState.CANCELLED
        await lifecycle.end(tx, call, state, _NOTE, quietly=True)
    for conversation_id in await tx.turns.conversations_with_work():
        conversation = await tx.conversations.get(conversation_id)
        turns = await tx.turns.unfinished(conversation_id, 10_000)
        for turn in turns:
            await lifecycle.tell_outcomes(tx, await tx.calls.of_turns([turn.id]))
            await tx.turns.move(turn, TurnState.DONE, omitted=turn.state is TurnState.QUEUED)
        if any(turn.state is not TurnState.WAITING for turn in turns):
            await tx.outbox.add(conversation.channel_id, Purpose.NOTICE, conversation_id, _NOTICE)
    for order_id in await tx.orders.untaken():
        await tx.orders.take(order_id)
    await tx.clicks.drop_all()
    await tx.calls.forbid_undos()  # one may have been used since
    await tx.controls.set_mark(STANDING, LIVE)
    writes = sum(call.is_write for call in calls)
    tx.audit.add("restored", keep=Keep.ALWAYS, open_writes=writes)
    return writes
