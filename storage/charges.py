"""What calls have added to the rules' caps."""

from collections.abc import Sequence
from decimal import Decimal

from askfirst.storage.records import Charge
from askfirst.storage.sql import Table


class Charges(Table):
    async def add(self, call_id: int, charges: Sequence[Charge]) -> None:
        for charge in charges:
            self._sql.later(
                "INSERT INTO charges (call_id, cap, bucket, amount) VALUES (?, ?, ?, ?) "
                "ON CONFLICT DO NOTHING",
                *(call_id, charge.cap, charge.bucket, str(charge.amount)),
            )

    async def clear(self, call_id: int) -> None:
        self._sql.later("DELETE FROM charges WHERE call_id = ?", call_id)

    async def ahead_of(self, call_id: int | None, charge: Charge, period: float) -> Decimal:
        """What other calls have used of this cap: open ones, and those that ran in the period.

        A call keeps its place in line, so later calls cannot push it over a cap that it was under.
        """
        rows = await self._sql.rows(
            "SELECT h.amount FROM charges h JOIN calls c ON c.id = h.call_id "
            "WHERE h.cap = ? AND h.bucket = ? "
            "AND (c.state IN ('pending', 'approved', 'running') "
            "OR c.state IN ('done', 'unknown') AND c.started_at > ?) "
            "AND NOT EXISTS (SELECT 1 FROM charges own WHERE own.call_id = ? "
            "AND own.cap = h.cap AND own.bucket = h.bucket AND own.id <= h.id)",
            charge.cap,
            charge.bucket,
            self._sql.now - period,
            call_id,
        )
        return sum((Decimal(row[0]) for row in rows), Decimal(0))
