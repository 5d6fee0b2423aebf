"""The rows that an undo puts back. They can hold hidden columns, so only that undo reads them."""

from askfirst.storage.records import Call, Json
from askfirst.storage.sql import Table, pack, unpack

BATCH = 100


class SavedRows(Table):
    async def add(self, call: Call, content: Json, seconds: float) -> None:
        expires_at = self._sql.now + seconds
        self._append("saved_rows", call_id=call.id, content=pack(content), expires_at=expires_at)

    async def of(self, call_id: int, tool: str) -> Json | None:
        rows = await self._sql.rows(
            "SELECT content FROM saved_rows s JOIN calls c ON c.id = s.call_id "
            "WHERE call_id = ? AND tool = ? AND s.expires_at > ?",
            *(call_id, tool, self._sql.now),
        )
        return dict(unpack(rows[0][0])) if rows else None

    async def expired(self, proposed_before: float) -> list[int]:
        """Some of the calls whose rows have expired, or that are older than that time."""
        return await self._column(
            "SELECT call_id FROM saved_rows s JOIN calls c ON c.id = s.call_id "
            f"WHERE s.expires_at <= ? OR created_at < ? LIMIT {BATCH}",
            *(self._sql.now, proposed_before),
        )

    async def erase(self, call_id: int) -> None:
        self._sql.defer("DELETE FROM saved_rows WHERE call_id = ?", call_id)

    async def erase_all(self) -> None:
        self._sql.defer("DELETE FROM saved_rows")
