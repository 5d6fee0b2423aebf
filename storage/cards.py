"""Where each copy of a request's card is."""

from askfirst.storage.records import Card, Click
from askfirst.storage.sql import Row, Table, record


class Cards(Table):
    async def add(
        self, call_id: int, recipient: str, conversation_id: int | None = None
    ) -> Card | None:
        """Add a copy that has yet to be posted. Returns None if the recipient has one."""
        rows = await self._sql.rows(
            "INSERT INTO cards (call_id, recipient, conversation_id) VALUES (?, ?, ?) "
            "ON CONFLICT DO NOTHING RETURNING *",
            *(call_id, recipient, conversation_id),
        )
        return _card(rows[0]) if rows else None

    async def get(self, card_id: int) -> Card:
        return _card((await self._sql.rows("SELECT * FROM cards WHERE id = ?", card_id))[0])

    async def of_request(self, request_id: int) -> list[Card]:
        rows = await self._sql.rows("SELECT * FROM cards WHERE call_id = ? ORDER BY id", request_id)
        return [_card(row) for row in rows]

    async def clicked(self, click: Click) -> Card | None:
        """The copy whose button was clicked. There is none for a click in App Home."""
        rows = await self._sql.rows(
            "SELECT * FROM cards WHERE channel_id = ? AND message_ts = ? "
            "AND call_id = (SELECT COALESCE(plan_id, id) FROM calls WHERE id = ?)",
            *(click.channel_id, click.message_ts, click.call_id),
        )
        return _card(rows[0]) if rows else None

    async def of_requester(self, user_id: str) -> list[Card]:
        rows = await self._sql.rows(
            "SELECT k.* FROM cards k JOIN calls c ON c.id = call_id "
            "WHERE requester_id = ? AND NOT failed AND NOT is_erased",
            user_id,
        )
        return [_card(row) for row in rows]

    async def any_pending_in(self, channel_id: str, thread_ts: str) -> bool:
        """Whether a request that was made in this thread is waiting for approval."""
        rows = await self._sql.rows(
            "SELECT 1 FROM conversations v JOIN calls c ON c.conversation_id = v.id "
            "WHERE v.channel_id = ? AND v.thread_ts = ? AND c.state = 'pending' LIMIT 1",
            *(channel_id, thread_ts),
        )
        return bool(rows)

    async def mark_posted(
        self, card_id: int, channel_id: str, thread_ts: str | None, message_ts: str, drawn: str
    ) -> None:
        place = {"channel_id": channel_id, "thread_ts": thread_ts, "message_ts": message_ts}
        self._set("cards", card_id, **place, drawn=drawn, failed=False)

    async def mark_failed(self, card_id: int) -> None:
        self._set("cards", card_id, failed=True)


def _card(row: Row) -> Card:
    return record(Card, row, failed=bool(row["failed"]))
