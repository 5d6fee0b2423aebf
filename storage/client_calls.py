"""Queries about the calls of outside programs."""

from collections.abc import Collection

from askfirst.storage.sql import Table, placeholders

_OPEN = "state IN ('pending', 'approved', 'running')"


class ClientCalls(Table):
    """The calls that a client sends together have a conversation of their own."""

    async def with_key(self, client: str, key: str) -> int | None:
        """The first of the calls that were sent with this idempotency key."""
        sql = "SELECT id FROM calls WHERE client = ? AND client <> '' AND submission_key = ?"
        return next(iter(await self._column(sql, client, key)), None)

    async def repeated(self, client: str, content_digest: str, since: float) -> int | None:
        """The latest call sent with this content that is open, unknown, or has ended since."""
        found = await self._column(
            "SELECT MAX(id) FROM calls WHERE client = ? AND content_digest = ? AND revision > 0 "
            "AND (state || '' IN ('pending', 'approved', 'running', 'unknown') OR ended_at >= ?)",
            *(client, content_digest, since),
        )
        return found[0]  # type: ignore[no-any-return]

    async def recent_count(self, client: str, seconds: float) -> int:
        """Of the requests, which are the calls that have a content digest."""
        sql = (
            "SELECT COUNT(DISTINCT conversation_id) FROM calls "
            "WHERE client = ? AND created_at BETWEEN ? AND ? AND content_digest IS NOT NULL"
        )
        now = self._sql.now  # Any much later ones are from before the clock was set back.
        return int((await self._column(sql, client, now - seconds, now + seconds))[0])

    async def open_requests(self, client: str) -> list[int]:
        return await self._column(
            f"SELECT DISTINCT COALESCE(plan_id, id) FROM calls WHERE {_OPEN} "
            "AND client || '' = ? AND content_digest IS NOT NULL",
            client,
        )

    async def open_among(self, call_ids: Collection[int]) -> set[int]:
        sql = f"SELECT id FROM calls WHERE id IN ({placeholders(call_ids)}) AND {_OPEN}"
        return set(await self._column(sql, *call_ids))

    async def is_any_undone(self, call_ids: Collection[int]) -> bool:
        sql = (
            f"SELECT id FROM calls WHERE linked_id IN ({placeholders(call_ids)}) "
            "AND link = 'undoes' AND state || '' = 'done'"
        )
        return bool(await self._column(sql, *call_ids))
