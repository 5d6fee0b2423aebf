"""Clicks that have been acknowledged and not yet handled."""

from askfirst.storage.records import Action, Click, Job
from askfirst.storage.sql import Conflict, Table, pack, record, storable, unpack


class Clicks(Table):
    async def receive(self, click: Click) -> None:
        columns = {name: getattr(click, name) for name in Click.__slots__ if name != "id"}
        columns |= {"reason": storable(click.reason), "arguments": pack(click.arguments)}
        self._append("clicks", **columns)
        self._sql.wake(Job.ANSWER_CLICKS, click.call_id)

    async def next(self, call_id: int) -> Click | None:
        return next(iter(await self.waiting(call_id, 1)), None)

    async def waiting(self, call_id: int, limit: int) -> list[Click]:
        rows = await self._sql.rows(
            "SELECT * FROM clicks WHERE call_id = ? ORDER BY id LIMIT ?", call_id, limit
        )
        return [
            record(Click, row, action=Action(row["action"]), arguments=unpack(row["arguments"]))
            for row in rows
        ]

    async def take(self, click: Click) -> None:
        """Delete a click, in the transaction that acts on it. Raises Conflict if it is gone."""
        if not await self._sql.rows("DELETE FROM clicks WHERE id = ? RETURNING id", click.id):
            raise Conflict

    async def drop_all(self) -> None:
        self._sql.defer("DELETE FROM clicks")

    async def unanswered_calls(self) -> list[int]:
        return await self._column("SELECT DISTINCT call_id FROM clicks")
