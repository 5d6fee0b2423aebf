"""Adding to the audit log: entries chained by hash, with their content in rows of its own.

An entry's digest is SHA-256 of a random salt and its content. Its hash is SHA-256 of a JSON array:
the previous hash, then the entry's columns up to the digest. Erasing content and salt therefore
leaves the chain valid and the digest unguessable. Each erasure is itself an entry that lists what
was erased, so content cannot be removed unnoticed.
"""

import hashlib
import secrets
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from askfirst.storage.sql import Sql, Table, compact_json, insertion, placeholders

COLUMNS = (
    *("seq", "at", "event", "actor", "requester", "conversation_id", "call_id", "tool", "state"),
    *("digest", "hash"),
)
ERASED = "erased"
# Entries are in order of time, except where the clock was set back. Each such entry has a row in
# `marks`, named with this prefix, so that a period can still be found by binary search.
CLOCK_SET_BACK = "clock set back at entry "
MAX_CLOCK_SKEW = 60.0  # After a smaller step back, entries repeat the previous entry's time.
_INSERT = insertion("audit", COLUMNS)


class Keep(IntEnum):
    """Which retention period applies to an entry's content."""

    AS_CONVERSATION = 0
    AS_WRITE = 1
    ALWAYS = 2


class Head(NamedTuple):
    """The last entry. Its hash covers every entry so far."""

    seq: int
    hash: str
    at: float

    def __str__(self) -> str:
        return f"{self.seq}:{self.hash}"


class Audit(Table):
    def __init__(self, sql: Sql) -> None:
        super().__init__(sql)
        self._pending: list[tuple[tuple[object, ...], Keep, str]] = []
        self._head: Head | None = None
        self._events: list[str] = []

    def add(
        self,
        event: str,
        *,
        actor: str | None = None,
        requester: str | None = None,
        conversation_id: int | None = None,
        call_id: int | None = None,
        tool: str | None = None,
        state: str | None = None,
        keep: Keep = Keep.AS_CONVERSATION,
        **content: object,
    ) -> None:
        """Add an entry to the open transaction."""
        columns = (event, actor, requester, conversation_id, call_id, tool, state)
        self._pending.append((columns, keep, compact_json(content)))
        self._events.append(event)

    async def erase(self, where: str, *values: object, why: str, actor: str | None = None) -> int:
        """Erase the content of the entries that match a condition on `audit_content`."""
        await self._write_pending()
        sql = f"DELETE FROM audit_content WHERE keep < {Keep.ALWAYS:d} AND {where} RETURNING seq"
        erased = sorted(row[0] for row in await self._sql.rows(sql, *values))
        if erased:
            self.add(ERASED, actor=actor, keep=Keep.ALWAYS, why=why, entries=_ranges(erased))
        return len(erased)

    async def erase_mentions(
        self, user_id: str, conversation_id: int, texts: Sequence[str], turn_id: int | None
    ) -> None:
        """Erase a person's recent entries in a conversation that contain any of these texts.

        The message that began `turn_id` is erased whatever it contains.
        """
        await self._write_pending()
        recent = "SELECT * FROM (SELECT seq FROM audit WHERE {} = ? ORDER BY seq DESC LIMIT 500) s"
        rows = await self._sql.rows(
            "SELECT seq, content FROM audit JOIN audit_content USING (seq) WHERE keep = 0 "
            f"AND seq IN ({recent.format('actor')} UNION {recent.format('requester')}) "
            "AND conversation_id = ?",
            *(user_id, user_id, conversation_id),
        )
        escaped = [compact_json(text)[1:-1] for text in texts]
        if turn_id:
            escaped.append(f'{{"turn":{turn_id},"channel":')  # how its "asked" entry starts
        if found := [seq for seq, content in rows if any(text in content for text in escaped)]:
            await self.erase(
                f"seq IN ({placeholders(found)})", *found, why="it held a sensitive value"
            )

    def discard(self) -> None:
        """Drop the pending entries and the cached head."""
        self._pending, self._events, self._head = [], [], None

    async def flush(self) -> list[str]:
        """Write the transaction's entries, and return their events. The store calls this last."""
        await self._write_pending()
        events, self._events = self._events, []
        return events

    async def _write_pending(self) -> None:
        if not self._pending:
            return
        seq, previous, at = self._head or await self.head()
        now = float(self._sql.now)
        if at - now > MAX_CLOCK_SKEW:
            self._append("marks", name=f"{CLOCK_SET_BACK}{seq + 1}", value=str(seq + 1))
            at = now
        at = max(at, now)
        for columns, keep, content in self._pending:
            seq += 1
            salt = secrets.token_hex(16)
            entry = (seq, at, *columns, digest_of(salt, content))
            previous = chain_hash(previous, entry)
            self._sql.defer(_INSERT, *entry, previous)
            self._sql.defer(
                "INSERT INTO audit_content VALUES (?, ?, ?, ?)", seq, int(keep), salt, content
            )
        self._pending.clear()
        self._head = Head(seq, previous, at)

    async def head(self) -> Head:
        rows = await self._sql.rows("SELECT seq, hash, at FROM audit ORDER BY seq DESC LIMIT 1")
        return Head(*rows[0]) if rows else Head(0, "", 0.0)


def digest_of(salt: str, content: str) -> str:
    return hashlib.sha256((salt + content).encode()).hexdigest()


def chain_hash(previous: str, columns: Sequence[object]) -> str:
    return hashlib.sha256(compact_json([previous, *columns]).encode()).hexdigest()


def _ranges(numbers: Iterable[int]) -> list[list[int]]:
    ranges: list[list[int]] = []
    for number in numbers:
        if ranges and ranges[-1][1] == number - 1:
            ranges[-1][1] = number
        else:
            ranges.append([number, number])
    return ranges
