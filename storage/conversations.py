"""Conversations: one for each Slack thread in which the bot was asked something."""

from askfirst.storage.records import Card, Conversation
from askfirst.storage.sql import Row, Table, record

UNTHREADED = ""  # The `thread_ts` of the current unthreaded conversation in a direct message.


class Conversations(Table):
    async def get(self, conversation_id: int) -> Conversation:
        rows = await self._sql.rows("SELECT * FROM conversations WHERE id = ?", conversation_id)
        return _conversation(rows[0])

    async def find(self, conversation_id: int) -> Conversation | None:
        rows = await self._sql.rows("SELECT * FROM conversations WHERE id = ?", conversation_id)
        return _conversation(rows[0]) if rows else None

    async def at(self, channel_id: str, thread_ts: str | None, *, is_direct: bool) -> Conversation:
        """The conversation in this thread, created if needed. Without a thread it is always new."""
        if thread_ts is not None and (found := await self.in_thread(channel_id, thread_ts)):
            return found
        row = await self._insert(
            "conversations",
            channel_id=channel_id,
            thread_ts=thread_ts,
            is_direct=is_direct,
            created_at=self._sql.now,
        )
        return _conversation(row)

    async def under(self, card: Card) -> Conversation:
        """The conversation that a card is in. For an approver's copy, that is its own thread."""
        if card.conversation_id:
            return await self.get(card.conversation_id)
        is_direct = card.recipient != card.channel_id
        return await self.at(card.channel_id or "", card.message_ts, is_direct=is_direct)

    async def in_thread(self, channel_id: str, thread_ts: str) -> Conversation | None:
        sql = "SELECT * FROM conversations WHERE channel_id = ? AND thread_ts = ?"
        rows = await self._sql.rows(sql, channel_id, thread_ts)
        return _conversation(rows[0]) if rows else None

    async def ongoing(self, direct_channel: str, idle_seconds: float) -> Conversation:
        """The unthreaded conversation in a direct message. A long silence starts a new one."""
        self._sql.defer(
            "UPDATE conversations SET thread_ts = NULL "
            "WHERE channel_id = ? AND thread_ts = ? AND active_at < ?",
            *(direct_channel, UNTHREADED, self._sql.now - idle_seconds),
        )
        return await self.at(direct_channel, UNTHREADED, is_direct=True)

    async def listen_to(self, conversation_id: int, user_id: str | None) -> None:
        self._set("conversations", conversation_id, listener_id=user_id, active_at=self._sql.now)

    async def touch(self, conversation_id: int) -> Conversation:
        sql = "UPDATE conversations SET active_at = ? WHERE id = ? RETURNING *"
        return _conversation((await self._sql.rows(sql, self._sql.now, conversation_id))[0])

    async def start_window(self, conversation_id: int, place: int) -> None:
        """The model is no longer shown the turns before this place."""
        self._set("conversations", conversation_id, window_from=place)

    async def set_thread(self, conversation_id: int, thread_ts: str) -> None:
        # Someone may have replied to the opening message before its post was recorded. The
        # thread then belongs to the conversation that opened it.
        self._sql.defer(
            "UPDATE conversations SET thread_ts = NULL WHERE thread_ts = ? "
            "AND channel_id = (SELECT channel_id FROM conversations WHERE id = ?)",
            thread_ts,
            conversation_id,
        )
        self._set("conversations", conversation_id, thread_ts=thread_ts)

    async def make_private(self, conversation_id: int) -> Conversation:
        sql = "UPDATE conversations SET is_private = TRUE WHERE id = ? RETURNING *"
        return _conversation((await self._sql.rows(sql, conversation_id))[0])


def _conversation(row: Row) -> Conversation:
    flags = {name: bool(row[name]) for name in ("is_direct", "is_private")}
    return record(Conversation, row, thread_ts=row["thread_ts"] or None, **flags)
