"""Conversations: one for each Slack thread in which the bot was asked something."""

from askfirst.storage.records import Conversation
from askfirst.storage.sql import Row, Table, record


class Conversations(Table):
    async def get(self, conversation_id: int) -> Conversation:
        rows = await self._sql.rows("SELECT * FROM conversations WHERE id = ?", conversation_id)
        return _conversation(rows[0])

    async def find(self, conversation_id: int) -> Conversation | None:
        rows = await self._sql.rows("SELECT * FROM conversations WHERE id = ?", conversation_id)
        return _conversation(rows[0]) if rows else None

    async def at(self, channel_id: str, thread_ts: str | None, *, is_direct: bool) -> Conversation:
        """The conversation in this thread, made if need be. Without a thread it is always new."""
        rows = await self._sql.rows(
            "SELECT * FROM conversations WHERE channel_id = ? AND thread_ts = ?",
            channel_id,
            thread_ts,
        )
        if rows:
            return _conversation(rows[0])
        row = await self._insert(
            "conversations",
            channel_id=channel_id,
            thread_ts=thread_ts,
            is_direct=is_direct,
            created_at=self._sql.now,
        )
        return _conversation(row)

    async def set_thread(self, conversation_id: int, thread_ts: str) -> None:
        # Someone may have replied to the opening message before its post was recorded. The
        # thread then belongs to the conversation that opened it.
        self._sql.later(
            "UPDATE conversations SET thread_ts = NULL WHERE thread_ts = ? "
            "AND channel_id = (SELECT channel_id FROM conversations WHERE id = ?)",
            thread_ts,
            conversation_id,
        )
        self._sql.later(
            "UPDATE conversations SET thread_ts = ? WHERE id = ?", thread_ts, conversation_id
        )

    async def make_private(self, conversation_id: int) -> Conversation:
        rows = await self._sql.rows(
            "UPDATE conversations SET is_private = TRUE WHERE id = ? RETURNING *", conversation_id
        )
        return _conversation(rows[0])


def _conversation(row: Row) -> Conversation:
    flags = {name: bool(row[name]) for name in ("is_direct", "is_private")}
    return record(Conversation, row, **flags)
