"""Which cards each person's App Home shows, so that they keep their places while it is open."""

from collections.abc import Sequence

from askfirst.storage.records import CallState
from askfirst.storage.sql import Table, placeholders

# Slack does not say when the tab is closed. New requests are added to it for this long.
OPEN_FOR = 3_600.0


class Homes(Table):
    async def opened(self, user_id: str) -> None:
        self._sql.defer("DELETE FROM home_cards WHERE user_id = ?", user_id)
        self._sql.defer(
            "INSERT INTO homes VALUES (?, ?) "
            "ON CONFLICT (user_id) DO UPDATE SET opened_at = excluded.opened_at",
            *(user_id, self._sql.now),
        )

    async def place(self, user_id: str, request_id: int, state: CallState) -> None:
        self._sql.defer(
            "INSERT INTO home_cards (user_id, request_id, state) VALUES (?, ?, ?) "
            "ON CONFLICT DO NOTHING",
            *(user_id, request_id, state),
        )

    async def placed(self, user_id: str) -> dict[int, CallState]:
        """From the top: each request, and its state when it was placed."""
        sql = "SELECT request_id, state FROM home_cards WHERE user_id = ? ORDER BY id"
        return {row[0]: CallState(row[1]) for row in await self._sql.rows(sql, user_id)}

    async def following(self, request_id: int, concerned: Sequence[str]) -> list[str]:
        """Those whose tab shows this request, and those `concerned` who have it open."""
        return await self._column(
            "SELECT user_id FROM home_cards WHERE request_id = ? UNION SELECT user_id FROM homes "
            f"WHERE user_id IN ({placeholders(concerned)}) AND opened_at > ?",
            *(request_id, *concerned, self._sql.now - OPEN_FOR),
        )

    async def showing_requests_of(self, requester_id: str) -> list[str]:
        return await self._column(
            "SELECT DISTINCT user_id FROM home_cards JOIN calls c ON c.id = request_id "
            "WHERE requester_id = ?",
            requester_id,
        )
