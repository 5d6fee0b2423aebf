"""What Slack has yet to be told. A lane is one channel or person, and is delivered in order."""

import secrets

from askfirst.storage.records import Intent, Job, Purpose
from askfirst.storage.sql import Table, pack, record, storable, unpack


class Outbox(Table):
    async def add(
        self,
        lane: str,
        purpose: Purpose,
        subject_id: int,
        text: str = "",
        mention: str | None = None,
        **details: object,
    ) -> None:
        self._append(
            "outbox",
            tag=secrets.token_hex(8),
            lane=lane,
            purpose=purpose,
            subject_id=subject_id,
            text=storable(text),
            mention=mention,
            details=pack(details or None),
        )
        self._sql.wake(Job.DELIVER, lane)

    async def next(self, lane: str) -> Intent | None:
        """The lane's oldest intent, unless it has been postponed."""
        rows = await self._sql.rows("SELECT * FROM outbox WHERE lane = ? ORDER BY id LIMIT 1", lane)
        if not rows or rows[0]["not_before"] > self._sql.now:
            return None
        details = unpack(rows[0]["details"]) or {}
        return record(Intent, rows[0], purpose=Purpose(rows[0]["purpose"]), details=details)

    async def attempt(self, intent: Intent) -> None:
        """Commit this before posting: after a crash, it says that the post may have arrived."""
        self._sql.later("UPDATE outbox SET attempts = attempts + 1 WHERE id = ?", intent.id)

    async def sent_part(self, intent: Intent) -> None:
        self._sql.later(
            "UPDATE outbox SET parts_sent = ?, attempts = 0 WHERE id = ?",
            intent.parts_sent + 1,
            intent.id,
        )

    async def postpone(self, intent: Intent, seconds: float) -> None:
        self._sql.later(
            "UPDATE outbox SET not_before = ?, attempts = ? WHERE id = ?",
            self._sql.now + seconds,
            intent.attempts + 1,
            intent.id,
        )

    async def remove(self, intent: Intent) -> None:
        self._sql.later("DELETE FROM outbox WHERE id = ?", intent.id)

    async def lanes(self) -> list[str]:
        return [row[0] for row in await self._sql.rows("SELECT DISTINCT lane FROM outbox")]

    async def lanes_due(self) -> list[str]:
        rows = await self._sql.rows(
            "SELECT DISTINCT lane FROM outbox WHERE not_before > 0 AND not_before <= ?",
            self._sql.now,
        )
        return [row[0] for row in rows]

    async def count(self) -> int:
        return int((await self._sql.rows("SELECT COUNT(*) FROM outbox"))[0][0])
