"""What each write has added to the rules' caps.

A check must not read a cap's whole past. So once a write has ended, `sum_up` gives its charge the
time at which it was spent, and the total of its bucket so far. What a period has used is then the
difference of two totals, plus the few charges that have no total.
"""

from collections.abc import Sequence
from decimal import Decimal

from askfirst.storage.records import Charge
from askfirst.storage.sql import Table, placeholders

# A sheet from storage format 1 has one charge, numbered 0, which covers all of its rows.
_OWN = "call_id = ? AND write_number IN (0, ?) AND cap = ? AND bucket = ?"
_LAST_IN_LINE = 2**62
_ENDED_SECONDS = 60.0  # By then the writes that started before it have usually ended too.
_RECORDED_SECONDS = 86_400.0  # A late result can still overturn what a person has recorded.

_JOINED = (
    "FROM charges h JOIN calls c ON c.id = h.call_id "
    "LEFT JOIN writes w ON w.call_id = h.call_id AND w.number = h.write_number"
)
_STARTED = "COALESCE(w.started_at, c.started_at)"
_HAS_ENDED = (
    "spent_at IS NULL AND (w.state || '' IN ('done', 'failed', 'skipped') "
    "OR c.state || '' NOT IN ('pending', 'approved', 'running', 'unknown')) "
    """AND CASE WHEN COALESCE(w.reason, c.reason) LIKE '{"code":"recorded_%' """
    f"THEN c.ended_at < ? ELSE COALESCE({_STARTED}, c.ended_at) < ? END"
)
_BUCKET = "cap = ? AND bucket = ?"
_TOTAL_BEFORE = (
    f"SELECT total, spent_at, id FROM charges WHERE {_BUCKET} AND total IS NOT NULL "
    "AND spent_at < ? ORDER BY spent_at DESC, id DESC LIMIT 1"
)
# Amounts, each with how many times it counts.
_USED = " UNION ALL ".join(
    [
        # Ahead in line, and not summed up yet.
        f"SELECT amount, COUNT(*) {_JOINED} WHERE {_BUCKET} AND total IS NULL AND spent_at IS NULL "
        "AND h.id + 0 < ? AND COALESCE(w.state, '') NOT IN ('failed', 'skipped') "
        "AND CASE WHEN COALESCE(w.state, c.state) IN ('done', 'unknown') "
        f"THEN {_STARTED} >= ? ELSE c.state IN ('pending', 'approved', 'running') END "
        "GROUP BY amount",
        # Spent in the period.
        f"SELECT amount, 1 FROM charges WHERE {_BUCKET} AND total IS NULL AND spent_at >= ?",
        f"SELECT total, 1 FROM ({_TOTAL_BEFORE}) latest",
        f"SELECT total, -1 FROM ({_TOTAL_BEFORE}) earlier",
        # Less what was spent by those behind it in line.
        f"SELECT amount, -1 FROM charges WHERE {_BUCKET} AND id > ? AND spent_at + 0 >= ?",
    ]
)


class Charges(Table):
    async def add(self, call_id: int, write_number: int, charges: Sequence[Charge]) -> None:
        """A charge that the write has already is left as it is."""
        for charge in charges:
            key = (call_id, write_number, charge.cap, charge.bucket)
            self._sql.defer(
                "INSERT INTO charges (call_id, write_number, cap, bucket, amount) SELECT ?, ?, ?, "
                f"?, ? WHERE NOT EXISTS (SELECT 1 FROM charges WHERE {_OWN})",
                *(*key, str(charge.amount), *key),
            )

    async def of_call(self, call_id: int) -> list[Charge]:
        sql = "SELECT cap, bucket, amount FROM charges WHERE call_id = ? ORDER BY id"
        rows = await self._sql.rows(sql, call_id)
        return [Charge(cap, bucket, Decimal(amount)) for cap, bucket, amount in rows]

    async def clear(self, call_id: int) -> None:
        self._sql.defer("DELETE FROM charges WHERE call_id = ?", call_id)

    async def used_before(
        self, call_id: int | None, write_number: int, charge: Charge, since: float
    ) -> Decimal:
        """What other writes have used of this cap: open ones, and those that have run since.

        A write keeps its place in line, so later ones cannot push it over a cap that it was under.
        """
        bucket = (charge.cap, charge.bucket)
        own = f"SELECT MIN(id + 0) FROM charges WHERE {_OWN}"  # `+ 0`: by its call, not its bucket
        found = await self._column(own, call_id, write_number, *bucket) if call_id else [None]
        place = found[0] or _LAST_IN_LINE
        rows = await self._sql.rows(
            _USED,
            *(*bucket, place, since),
            *(*bucket, since),
            *(*bucket, _LAST_IN_LINE),
            *(*bucket, since),
            *(*bucket, place, since),
        )
        return sum((Decimal(amount) * count for amount, count in rows), Decimal(0))

    async def ended(self, after: int, limit: int) -> list[int]:
        """The next charges for `sum_up`."""
        now = self._sql.now
        sql = f"SELECT h.id {_JOINED} WHERE {_HAS_ENDED} AND h.id > ? ORDER BY h.id LIMIT ?"
        return await self._column(sql, now - _RECORDED_SECONDS, now - _ENDED_SECONDS, after, limit)

    async def sum_up(self, ids: Sequence[int]) -> None:
        """The charge of a write that changed nothing is deleted."""
        rows = await self._sql.rows(
            f"SELECT CASE WHEN COALESCE(w.state, c.state) = 'done' THEN {_STARTED} END, h.id, "
            f"cap, bucket, amount {_JOINED} WHERE h.id IN ({placeholders(ids)}) "
            "AND spent_at IS NULL ORDER BY 1, 2",
            *ids,
        )
        latest: dict[tuple[str, str], tuple[tuple[float, int], Decimal]] = {}
        for spent_at, id_, cap, bucket, amount in rows:
            if spent_at is None:
                self._sql.defer("DELETE FROM charges WHERE id = ?", id_)
                continue
            if (cap, bucket) not in latest:
                latest[cap, bucket] = await self._latest(cap, bucket)
            order, total = latest[cap, bucket]
            if (spent_at, id_) < order:  # It ended late. A total would change all the later ones.
                self._set("charges", id_, spent_at=spent_at)
            else:
                latest[cap, bucket] = (spent_at, id_), total + Decimal(amount)
                self._set("charges", id_, spent_at=spent_at, total=str(latest[cap, bucket][1]))

    async def _latest(self, cap: str, bucket: str) -> tuple[tuple[float, int], Decimal]:
        rows = await self._sql.rows(_TOTAL_BEFORE, cap, bucket, _LAST_IN_LINE)
        total, spent_at, id_ = rows[0] if rows else (0, 0, 0)
        return (spent_at, id_), Decimal(total)
