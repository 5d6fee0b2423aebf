"""Calls that people have made with a form, until they reach the gate."""

from dataclasses import asdict, dataclass

from askfirst.storage.records import Job, Json
from askfirst.storage.sql import Conflict, Table, marks, pack, record, unpack


@dataclass(frozen=True, slots=True)
class Order:
    form_id: str
    user_id: str
    channel_id: str  # where the command was typed, which is what rules see
    place_id: str  # where its card can be posted
    tool: str
    arguments: Json


class Orders(Table):
    async def receive(self, order: Order) -> None:
        """Once for each form, however often it is submitted."""
        columns = asdict(order) | {"arguments": pack(order.arguments)}
        for (order_id,) in await self._sql.rows(
            f"INSERT INTO orders ({', '.join(columns)}) VALUES ({marks(columns)}) "
            "ON CONFLICT DO NOTHING RETURNING id",
            *columns.values(),
        ):
            self._sql.wake(Job.TAKE_ORDER, order_id)

    async def find(self, order_id: int) -> Order | None:
        rows = await self._sql.rows("SELECT * FROM orders WHERE id = ? AND tool <> ''", order_id)
        return record(Order, rows[0], arguments=unpack(rows[0]["arguments"])) if rows else None

    async def take(self, order_id: int) -> None:
        """Only the form's id stays."""
        sql = "UPDATE orders SET tool = '', arguments = '' WHERE id = ? AND tool <> '' RETURNING id"
        if not await self._sql.rows(sql, order_id):
            raise Conflict

    async def untaken(self) -> list[int]:
        return [row[0] for row in await self._sql.rows("SELECT id FROM orders WHERE tool <> ''")]
