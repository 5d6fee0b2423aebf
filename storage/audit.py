"""The audit log: entries chained by hash, with their content in rows of its own.

An entry's digest is SHA-256 of a random salt and its content. Its hash is SHA-256 of a JSON array:
the previous hash, then the entry's columns up to the digest. Erasing content and salt therefore
leaves the chain whole and the digest unguessable.
"""

import hashlib
import json
import secrets
from collections.abc import Sequence

from askfirst.storage.records import AuditEntry
from askfirst.storage.sql import Row, Sql, Table, unpack

_COLUMNS = "seq, at, event, actor, conversation_id, call_id, tool, state, digest, hash"
_SELECT = f"SELECT {_COLUMNS}, salt, content FROM audit LEFT JOIN audit_content USING (seq)"
_INSERT = f"INSERT INTO audit ({_COLUMNS}) VALUES ({'?, ' * 9}?)"


class Audit(Table):
    def __init__(self, sql: Sql) -> None:
        super().__init__(sql)
        self._unwritten: list[tuple[tuple[object, ...], str]] = []
        self._head: tuple[int, str] | None = None  # only the one writer ever moves it

    def add(
        self,
        event: str,
        *,
        actor: str | None = None,
        conversation_id: int | None = None,
        call_id: int | None = None,
        tool: str | None = None,
        state: str | None = None,
        **content: object,
    ) -> None:
        """Add an entry to the open transaction."""
        columns = (float(self._sql.now), event, actor, conversation_id, call_id, tool, state)
        self._unwritten.append((columns, json.dumps(content, separators=(",", ":"))))

    def discard(self) -> None:
        self._unwritten.clear()
        self._head = None

    async def flush(self) -> None:
        """Chain and write the transaction's entries. The store calls this just before COMMIT."""
        if not self._unwritten:
            return
        seq, previous = self._head or await self.head()
        for columns, content in self._unwritten:
            seq += 1
            salt = secrets.token_hex(16)
            entry = (seq, *columns, _sha256(salt + content))
            previous = _link(previous, entry)
            self._sql.later(_INSERT, *entry, previous)
            self._sql.later("INSERT INTO audit_content VALUES (?, ?, ?)", seq, salt, content)
        self._unwritten.clear()
        self._head = (seq, previous)

    async def head(self) -> tuple[int, str]:
        """The last entry's number and hash, which together vouch for every entry so far."""
        rows = await self._sql.rows("SELECT seq, hash FROM audit ORDER BY seq DESC LIMIT 1")
        return (rows[0]["seq"], rows[0]["hash"]) if rows else (0, "")

    async def latest(self, limit: int) -> list[AuditEntry]:
        """The newest entries, newest first."""
        rows = await self._sql.rows(f"{_SELECT} ORDER BY seq DESC LIMIT ?", limit)
        return [_entry(row) for row in rows]

    async def of_call(self, call_id: int) -> list[AuditEntry]:
        rows = await self._sql.rows(f"{_SELECT} WHERE call_id = ? ORDER BY seq", call_id)
        return [_entry(row) for row in rows]

    async def first_break(self) -> int | None:
        """The number of the first altered or missing entry, or None if the chain is whole."""
        seq, previous = 0, ""
        page = f"{_SELECT} WHERE seq > ? ORDER BY seq LIMIT 2000"
        while rows := await self._sql.rows(page, seq):
            for row in rows:
                seq += 1
                previous = _link(previous, row[:9])
                if row["seq"] != seq or row["hash"] != previous:
                    return seq
                if row["salt"] and _sha256(row["salt"] + row["content"]) != row["digest"]:
                    return seq
        return None


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _link(previous: str, columns: Sequence[object]) -> str:
    return _sha256(json.dumps([previous, *columns], separators=(",", ":")))


def _entry(row: Row) -> AuditEntry:
    columns = {name: row[name] for name in _COLUMNS.split(", ")}
    return AuditEntry(**columns, content=unpack(row["content"]))
