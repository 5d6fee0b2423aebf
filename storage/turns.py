"""Turns. The queued ones are the inbox."""

from decimal import Decimal

from askfirst.storage.audit import Audit
from askfirst.storage.records import Call, Conversation, Job, Json, Origin, Turn, TurnState
from askfirst.storage.sql import (
    Conflict,
    Row,
    Sql,
    Table,
    assignments,
    pack,
    record,
    storable,
    unpack,
)


class Turns(Table):
    def __init__(self, sql: Sql, audit: Audit) -> None:
        super().__init__(sql)
        self._audit = audit

    async def receive(
        self,
        conversation: Conversation,
        user_id: str,
        message_ts: str,
        text: str,
        enclosed: Json | None = None,
    ) -> Turn | None:
        """Queue a message, unless it has been seen before.

        Events can arrive out of order, so it goes before any queued turn that was sent later.
        """
        channel_id, thread_ts = conversation.channel_id, conversation.thread_ts
        sent = int(Decimal(message_ts) * 10**6)
        rows = await self._sql.rows(
            "INSERT INTO turns (conversation_id, requester_id, channel_id, thread_ts, message_ts, "
            "text, enclosed, state, created_at, place) VALUES (?, ?, ?, ?, ?, ?, ?, 'queued', ?, "
            "COALESCE((SELECT MAX(place) + 1 FROM turns WHERE conversation_id = ? AND place >= ? "
            "AND (state <> 'queued' OR call_id IS NOT NULL)), ?)) "
            "ON CONFLICT DO NOTHING RETURNING *",
            *(conversation.id, user_id, channel_id, thread_ts, message_ts),
            *(storable(text), pack(enclosed), self._sql.now, conversation.id, sent, sent),
        )
        if not rows:
            return None
        self._audit.add(
            "asked",
            actor=user_id,
            conversation_id=conversation.id,
            turn=rows[0]["id"],
            channel=channel_id,
            text=text,
        )
        self._sql.wake(Job.ADVANCE, conversation.id)
        return _turn(rows[0])

    async def ask_for_schedule(self, origin: Origin, text: str) -> None:
        """Queue a schedule's question, as the first turn of its conversation."""
        names = ("conversation_id", "requester_id", "channel_id", "schedule", "late_for")
        columns = {name: getattr(origin, name) for name in names}
        row = await self._insert(
            "turns", **columns, text=text, state="queued", created_at=self._sql.now, place=0
        )
        self._audit.add(
            "asked",
            actor=origin.requester_id,
            conversation_id=origin.conversation_id,
            turn=row["id"],
            channel=origin.channel_id,
            text=text,
            schedule=origin.schedule,
        )
        self._sql.wake(Job.ADVANCE, origin.conversation_id)

    async def complete(self, channel_id: str, message_ts: str, enclosed: Json | None) -> None:
        """Replace what came with a message, unless its turn has begun."""
        self._sql.defer(
            "UPDATE turns SET enclosed = ? "
            "WHERE channel_id = ? AND message_ts = ? AND state = 'queued'",
            *(pack(enclosed), channel_id, message_ts),
        )

    async def report(self, call: Call, outcome: Json, state: TurnState) -> None:
        """Add a call's late outcome to its conversation."""
        origin = call.origin
        self._sql.defer(
            "INSERT INTO turns (conversation_id, requester_id, channel_id, call_id, outcome, "
            "schedule, state, created_at, place) VALUES (?, ?, ?, ?, ?, ?, ?, ?, "
            "COALESCE((SELECT MAX(place) + 1 FROM turns WHERE conversation_id = ?), 0))",
            *(origin.conversation_id, call.requester_id, origin.channel_id, call.id, pack(outcome)),
            *(origin.schedule, state, self._sql.now, origin.conversation_id),
        )
        self._sql.wake(Job.ADVANCE, origin.conversation_id)

    async def move(self, turn: Turn, state: TurnState, **columns: str | int | None) -> Turn:
        """Change a turn, provided that it is still as it was read."""
        ended_at = self._sql.now if state is TurnState.DONE else None
        values: Json = {"state": state, "ended_at": ended_at}
        values |= {k: storable(v) if isinstance(v, str) else v for k, v in columns.items()}
        rows = await self._sql.rows(
            f"UPDATE turns SET {assignments(values)} "
            "WHERE id = ? AND state = ? AND steps = ? RETURNING *",
            *values.values(),
            turn.id,
            turn.state,
            turn.steps,
        )
        if not rows:
            raise Conflict
        moved = _turn(rows[0])
        if state is TurnState.DONE:
            self._audit.add(
                "turn ended",
                requester=moved.requester_id,
                conversation_id=moved.conversation_id,
                turn=turn.id,
                notice=moved.notice,
            )
            if turn.schedule:
                self._sql.wake(Job.FIRE, turn.schedule)  # It counts its failures.
        return moved

    async def transfer(self, turn: Turn, conversation_id: int) -> None:
        """Take a turn, with its steps and calls, to another conversation."""
        self._sql.defer(
            "UPDATE turns SET conversation_id = ?, left_id = conversation_id WHERE id = ?",
            conversation_id,
            turn.id,
        )
        self._sql.defer(
            "UPDATE calls SET conversation_id = ?, is_private = TRUE WHERE turn_id = ?",
            conversation_id,
            turn.id,
        )
        self._audit.add(
            "turn moved", conversation_id=conversation_id, turn=turn.id, left=turn.conversation_id
        )

    async def get(self, turn_id: int) -> Turn:
        return _turn((await self._sql.rows("SELECT * FROM turns WHERE id = ?", turn_id))[0])

    async def of_conversation(self, conversation_id: int) -> list[Turn]:
        sql = "SELECT * FROM turns WHERE conversation_id = ? ORDER BY place"
        return [_turn(row) for row in await self._sql.rows(sql, conversation_id)]

    async def rate(self, turn_id: int, user_id: str, *, is_good: bool) -> None:
        self._sql.defer(
            "INSERT INTO feedback SELECT id, ?, ?, ? FROM turns WHERE id = ? "
            "ON CONFLICT (turn_id, user_id) DO UPDATE SET is_good = excluded.is_good",
            *(user_id, is_good, self._sql.now, turn_id),
        )

    async def unfinished(self, conversation_id: int, limit: int = 2) -> list[Turn]:
        """The current turn, and then those that wait behind it."""
        rows = await self._sql.rows(
            "SELECT * FROM turns WHERE conversation_id = ? AND state <> 'done' "
            "ORDER BY place, id LIMIT ?",
            *(conversation_id, limit),
        )
        return [_turn(row) for row in rows]

    async def before(self, turn: Turn, limit: int) -> list[Turn]:
        """The latest of the earlier turns in the conversation's window, oldest first."""
        page = (
            "SELECT * FROM turns WHERE conversation_id = ? AND place < ? AND state <> 'queued' "
            "AND place >= (SELECT window_from FROM conversations WHERE id = ?) "
            "ORDER BY place DESC LIMIT ?"
        )
        own = turn.conversation_id
        turns = [_turn(row) for row in await self._sql.rows(page, own, turn.place, own, limit)]
        first = turns[-1] if turns else turn
        if first.left_id:  # a moved request goes on from what was said before it
            rows = await self._sql.rows(page, first.left_id, first.place, own, limit - len(turns))
            turns += map(_turn, rows)
        return turns[::-1]

    async def last_read_ts(self, turn: Turn) -> str | None:
        """The timestamp up to which earlier turns have already read the thread."""
        rows = await self._sql.rows(
            "SELECT message_ts FROM turns WHERE conversation_id = ? AND place < ? "
            "AND message_ts IS NOT NULL AND (NOT omitted OR heading <> '' OR is_erased) "
            "ORDER BY place DESC LIMIT 1",
            *(turn.conversation_id, turn.place),
        )
        return rows[0][0] if rows else None

    async def count_before(self, turn: Turn, seconds: float) -> int:
        """How many of this person's messages were taken in the seconds before this one."""
        rows = await self._sql.rows(
            "SELECT COUNT(*) FROM turns WHERE requester_id = ? AND created_at BETWEEN ? AND ? "
            "AND id < ? AND message_ts IS NOT NULL AND NOT omitted",
            turn.requester_id,
            turn.created_at - seconds,
            turn.created_at + seconds,  # Any later ones are from before the clock was set back.
            turn.id,
        )
        return int(rows[0][0])

    async def conversations_with_work(self) -> list[int]:
        """Conversations with an unfinished turn, unless it only waits for an open call."""
        return await self._column(
            "SELECT DISTINCT conversation_id FROM turns t WHERE state <> 'done' AND NOT EXISTS "
            "(SELECT 1 FROM calls WHERE turn_id = t.id AND told IS NULL AND via = 'model' "
            "AND state || '' IN ('pending', 'approved', 'running') "
            "AND (state = 'pending' OR start_at IS NULL))"
        )


def _turn(row: Row) -> Turn:
    decoded = {name: unpack(row[name]) for name in ("outcome", "enclosed")}
    flags = {name: bool(row[name]) for name in ("omitted", "is_erased", "has_material")}
    return record(Turn, row, state=TurnState(row["state"]), **decoded, **flags)
