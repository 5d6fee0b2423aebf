"""Reading the audit log, and checking its chain. Sensitive and private content is masked."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from askfirst.storage.audit import CLOCK_SET_BACK, COLUMNS, ERASED, chain_hash, digest_of
from askfirst.storage.masking import without_private
from askfirst.storage.records import SHEET_TOOL, Json
from askfirst.storage.sheet_masking import SheetMask
from askfirst.storage.sql import Row, Table, placeholders, unpack

BATCH = 2_000
_COLUMNS = ", ".join(f"a.{name}" for name in COLUMNS)
_SELECT = (
    f"SELECT {_COLUMNS}, salt, content, COALESCE(c.is_private, v.is_private), c.sensitive, "
    f"CASE WHEN c.is_sheet OR c.tool = '{SHEET_TOOL}' THEN c.proposed END FROM audit a "
    "LEFT JOIN audit_content USING (seq) LEFT JOIN calls c ON c.id = a.call_id "
    "LEFT JOIN conversations v ON v.id = a.conversation_id"
)
HEAD_MISMATCH = "is not the one in the head, so the log was rewritten there or earlier"
# The entries at which the clock was set back, and then the number that the next entry will have.
_BREAKS = (
    "SELECT CAST(value AS BIGINT) FROM marks "
    f"WHERE substr(name, 1, {len(CLOCK_SET_BACK)}) = '{CLOCK_SET_BACK}' "
    "UNION SELECT COALESCE(MAX(seq), 0) + 1 FROM audit ORDER BY 1"
)
# A binary search of a range that is in order of time, for the first entry at or after a time.
_MIDDLE_IS_EARLIER = "(SELECT at FROM audit WHERE seq >= (low + high) / 2 ORDER BY seq LIMIT 1) < ?"
_SEARCH = (
    "WITH RECURSIVE steps (low, high) AS (SELECT CAST(? AS BIGINT), CAST(? AS BIGINT) UNION ALL "
    f"SELECT CASE WHEN {_MIDDLE_IS_EARLIER} THEN (low + high) / 2 + 1 ELSE low END, "
    f"CASE WHEN {_MIDDLE_IS_EARLIER} THEN high ELSE (low + high) / 2 END "
    "FROM steps WHERE low < high) SELECT MAX(low) FROM steps"
)


@dataclass(frozen=True, slots=True)
class Entry:
    seq: int
    at: float
    event: str
    actor: str | None
    requester: str | None
    conversation_id: int | None
    call_id: int | None
    tool: str | None
    state: str | None
    digest: str
    hash: str
    salt: str | None  # None unless the content is as it was written
    content: Json | None  # None once erased


@dataclass(frozen=True)
class Filter:
    user: str | None = None
    tool: str | None = None
    state: str | None = None
    since: float | None = None
    until: float | None = None


@dataclass(frozen=True)
class ChainCheck:
    entries: int
    erased: int = 0
    head: str = ""
    broken_at: int | None = None
    problem: str = ""


class Log(Table):
    async def page(self, wanted: Filter, limit: int, before: int | None = None) -> list[Entry]:
        """The newest entries that match, newest first."""
        entries: list[Entry] = []
        for low, high in reversed(await self._spans(wanted)):
            if room := limit - len(entries):
                end = min(high, before or high)
                entries += await self._matching(wanted, low, end, "DESC", room)
        return entries

    async def batches(self, wanted: Filter) -> AsyncIterator[list[Entry]]:
        """Every entry that matches, oldest first, as the log stood at the start."""
        for low, high in await self._spans(wanted):
            while entries := await self._matching(wanted, low, high, "ASC", BATCH):
                yield entries
                low = entries[-1].seq + 1

    async def span(self, wanted: Filter) -> tuple[int, int]:
        """The number of the first entry in the filter's period, and one more than that of the last.

        If the clock was ever set back, entries from outside the period can lie between them.
        """
        spans = await self._spans(wanted)
        return (spans[0][0], spans[-1][1]) if spans else (0, 0)

    async def _spans(self, wanted: Filter) -> list[tuple[int, int]]:
        """The ranges of numbers that hold exactly the entries of the filter's period."""
        *set_back, end = await self._column(_BREAKS)
        spans = []
        for low, high in pairwise([1, *set_back, end]):
            if wanted.since is not None:
                (low,) = await self._column(_SEARCH, low, high, wanted.since, wanted.since)
            if wanted.until is not None:
                (high,) = await self._column(_SEARCH, low, high, wanted.until, wanted.until)
            if low < high:
                spans.append((low, high))
        return spans

    async def of_calls(self, call_ids: Sequence[int]) -> list[Entry]:
        where = f"a.call_id IN ({placeholders(call_ids)}) ORDER BY seq"
        rows = await self._sql.rows(f"{_SELECT} WHERE {where}", *call_ids)
        return await asyncio.to_thread(lambda: [_entry(row) for row in rows])

    async def verify(
        self,
        heads: Sequence[tuple[int, str]] = (),
        progress: Callable[[int], None] = lambda n: None,
    ) -> ChainCheck:
        """`heads` are pairs of an entry's number and hash that were saved elsewhere."""
        last_content = (await self._sql.rows("SELECT MAX(seq) FROM audit_content"))[0][0] or 0
        noted = dict(heads)
        unexplained = bytearray(1)  # By entry: its content is gone, and no erasure lists it.
        seq, erased, previous = 0, 0, ""
        page = (
            f"SELECT {_COLUMNS}, salt, content FROM audit a LEFT JOIN audit_content USING (seq) "
            f"WHERE seq > ? ORDER BY seq LIMIT {BATCH}"
        )
        while rows := await self._sql.rows(page, seq):
            for row in rows:
                seq += 1
                if problem := _chain_problem(row, seq, previous, rows):
                    return ChainCheck(seq - 1, broken_at=seq, problem=problem)
                previous = row["hash"]
                if not previous.startswith(noted.get(seq, "")):
                    return ChainCheck(seq - 1, broken_at=seq, problem=HEAD_MISMATCH)
                unexplained.append(row["salt"] is None)
                erased += row["salt"] is None
                if row["event"] == ERASED and row["salt"]:
                    for low, high in unpack(row["content"])["entries"]:
                        unexplained[low : high + 1] = bytes(high + 1 - low)
            progress(seq)
        if (lost := unexplained.find(1)) > 0:
            return ChainCheck(
                seq, broken_at=lost, problem="has lost its content, and was not erased"
            )
        if max([last_content, *noted]) > seq:
            return ChainCheck(
                seq, broken_at=seq + 1, problem="is missing: the log's end was cut off"
            )
        return ChainCheck(seq, erased, f"{seq}:{previous}")

    async def _matching(
        self, wanted: Filter, low: int, high: int, order: str, limit: int
    ) -> list[Entry]:
        equal = {name: value for name in ("tool", "state") if (value := getattr(wanted, name))}
        # A person is the actor or the requester, and each has an index of its own.
        searches = [{role: wanted.user} | equal for role in ("actor", "requester") if wanted.user]
        # Only the first column's index should be used. On SQLite, `+` rules out the others'.
        joiner = " AND +" if self._sql.dialect == "sqlite" else " AND "
        first_rows = f"ORDER BY seq {order} LIMIT {limit:d}"
        selects, values = [], []
        for search in searches or [equal]:
            terms = joiner.join(f"{name} = ?" for name in search) or "TRUE"
            where = f"{terms} AND seq >= ? AND seq < ? {first_rows}"
            selects.append(f"SELECT seq FROM (SELECT seq FROM audit WHERE {where}) picked")
            values += [*search.values(), low, high]
        where = f"a.seq IN ({' UNION '.join(selects)}) {first_rows}"
        return [_entry(row) for row in await self._sql.rows(f"{_SELECT} WHERE {where}", *values)]


def _chain_problem(row: Row, seq: int, previous: str, neighbours: Sequence[Row]) -> str:
    def follows(other: Row) -> bool:
        try:
            return bool(chain_hash(previous, (seq, *other[1 : len(COLUMNS) - 1])) == other["hash"])
        except TypeError:  # a column holds bytes
            return False

    if row["seq"] == seq and follows(row):
        is_text = isinstance(row["salt"], str) and isinstance(row["content"], str)
        is_intact = is_text and digest_of(row["salt"], row["content"]) == row["digest"]
        return "" if is_intact or row["salt"] is None else "has had its content altered"
    if moved := next(filter(follows, neighbours), None):
        return f"is out of order: it now stands at {moved['seq']}"
    return "is missing" if row["seq"] != seq else "has been altered"


def _entry(row: Row) -> Entry:
    *columns, salt, text, is_private, sensitive, sheet = row
    content = stored = unpack(text)
    if content and sheet:
        content = _sheet_mask(row["tool"], sheet, sensitive).entry(content)
    if content and is_private:
        content = without_private(content)
    if is_private or content != stored:
        salt = None  # With the salt, masked values could be guessed from the digest.
    return Entry(*columns, salt, content)  # type: ignore[call-arg]


@lru_cache(16)  # a sheet has thousands of entries
def _sheet_mask(tool: str, proposed: str, sensitive: str) -> SheetMask:
    return SheetMask.of(tool, unpack(proposed), unpack(sensitive))
