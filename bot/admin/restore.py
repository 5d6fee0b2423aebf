"""Making an older copy of the database safe to run on. It does not know what has run since."""

from askfirst.bot.approvals import lifecycle, notify
from askfirst.bot.approvals.model_results import store_results
from askfirst.bot.schedules import manage
from askfirst.language import Text
from askfirst.storage.audit import Keep
from askfirst.storage.outbox import Purpose
from askfirst.storage.reasons import Code, words
from askfirst.storage.records import Call, CallState, TurnState, WriteState
from askfirst.storage.sql import StorageError
from askfirst.storage.store import Records

ROLE_MARKER = "standing"  # The marker that says whether this database is live, a backup or moved.
LIVE, BACKUP, MOVED = "live", "backup", "moved"
MOVING = "moving to "  # Followed by the target. The copy may or may not be committed.
MAX_RECEIPTS_REDRAWN = 100  # On older ones, Undo goes when it is clicked.
_NOTICE = Text(
    "I was restored from a backup, and dropped this. Check what it did before you ask again."
)


async def at_start(tx: Records) -> int | None:
    """Refuse a database that has been moved. If it is a backup, return `make_safe`."""
    role = await tx.controls.marker(ROLE_MARKER)
    if str(role).startswith(MOVING):
        raise StorageError(
            f"A copy of this database to {role.removeprefix(MOVING)} was cut short. Run "
            "`askfirst db copy` again. If it finds that database in use, the copy did arrive."
        )
    if role == MOVED:
        raise StorageError(
            "This database has been copied elsewhere with `askfirst db copy`, and two bots could "
            "each run the same approval. Point `database` at the copy, or run `askfirst db "
            "restored`."
        )
    return await make_safe(tx) if role == BACKUP else None


async def make_safe(tx: Records) -> int:
    """Every open write that may have run becomes unknown, and nothing queued is acted on.

    Returns the number of those writes.
    """
    await tx.outbox.mark_all_attempted()
    await _withdraw_writes_for_later(tx)
    calls = await _open_calls(tx)
    for call in sorted(calls, key=lambda call: -call.id):
        for was in (WriteState.WAITING, WriteState.RUNNING):
            await tx.writes.move_all(call, was, WriteState.UNKNOWN, Code.RESTORED())
        if call.is_write:
            await lifecycle.write_ended(tx, call, WriteState.UNKNOWN, Code.RESTORED(), alone=True)
        else:
            await lifecycle.end_alone(tx, call, CallState.CANCELLED, Code.RESTORED())
    for conversation_id in await tx.turns.conversations_with_work():
        conversation = await tx.conversations.get(conversation_id)
        turns = await tx.turns.unfinished(conversation_id, 10_000)
        for turn in turns:
            await store_results(tx, await tx.calls.of_turns([turn.id]))
            await tx.turns.move(turn, TurnState.DONE, omitted=turn.state is TurnState.QUEUED)
        if any(turn.state is not TurnState.WAITING for turn in turns):
            lane, details = conversation.channel_id, {"for": turns[0].requester_id}
            await tx.outbox.add(lane, Purpose.NOTICE, conversation_id, _NOTICE, details=details)
    for form_id in await tx.forms.waiting_ids():
        await tx.forms.take(form_id)
    await tx.clicks.drop_all()
    for call in await tx.calls.with_undo(MAX_RECEIPTS_REDRAWN):
        await notify.redraw(tx, call)
    await tx.calls.forbid_undos()  # Any of them may have been used since the backup.
    await tx.saved_rows.erase_all()
    await tx.tokens.remove_all()  # Any of them may have been revoked since.
    await manage.after_restore(tx)
    await tx.controls.set_marker(ROLE_MARKER, LIVE)
    writes = sum(call.is_write for call in calls)
    tx.audit.add("restored", keep=Keep.ALWAYS, open_writes=writes)
    return writes


async def _open_calls(tx: Records) -> list[Call]:
    states = [state for state in CallState if state.is_open]
    return [call for state in states for call in await tx.calls.in_state(state)]


async def _withdraw_writes_for_later(tx: Records) -> None:
    """One whose time has not come cannot have run. But it may have been edited or cancelled."""
    reason = Code.RESTORED_BEFORE_ITS_TIME()
    early = [call for call in await _open_calls(tx) if (call.start_at or 0) > tx.now]
    for call in early:
        await lifecycle.end_alone(tx, call, CallState.CANCELLED, reason)
    for request_id in dict.fromkeys(call.request_id for call in early):
        request = await tx.calls.get_request(request_id)
        place = await tx.conversations.get(request.first.origin.conversation_id)
        text = words(request.status(), reason)
        await tx.outbox.add(place.channel_id, Purpose.NOTICE, place.id, text, request.requester_id)
