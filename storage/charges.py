"""What each write has added to the rules' caps."""

from collections.abc import Sequence
from decimal import Decimal

from askfirst.storage.records import Charge
from askfirst.storage.sql import Table

# A sheet from storage format 1 has one charge, numbered 0, which covers all of its rows.
_OWN = "call_id = ? AND write_number IN (0, ?) AND cap = ? AND bucket = ?"
_LAST_IN_LINE = 2**62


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
        rows = await self._sql.rows(
            "SELECT h.amount, COUNT(*) FROM charges h JOIN calls c ON c.id = h.call_id "
            "LEFT JOIN writes w ON w.call_id = h.call_id AND w.number = h.write_number "
            "WHERE h.cap = ? AND h.bucket = ? "
            f"AND h.id < COALESCE((SELECT MIN(id) FROM charges WHERE {_OWN}), {_LAST_IN_LINE}) "
            "AND (c.state IN ('pending', 'approved', 'running') "
            "OR c.state IN ('done', 'unknown') AND COALESCE(w.started_at, c.started_at) >= ?) "
            "AND COALESCE(w.state, '') NOT IN ('failed', 'skipped') GROUP BY h.amount",
            *(charge.cap, charge.bucket),
            *(call_id, write_number, charge.cap, charge.bucket),
            since,
        )
        return sum((Decimal(amount) * count for amount, count in rows), Decimal(0))
