"""A call that a person makes with a form. It passes the same gate, and needs no model."""

import structlog

from askfirst.bot.approvals import gate
from askfirst.bot.approvals.people import Unreachable
from askfirst.bot.approvals.screening import Screen
from askfirst.storage.orders import Order
from askfirst.storage.records import Origin
from askfirst.storage.sql import Conflict, Unavailable
from askfirst.storage.store import Store

log = structlog.get_logger()


class Ordering:
    def __init__(self, store: Store, screen: Screen) -> None:
        self._store = store
        self._screen = screen

    async def take(self, order_id: int) -> None:
        """The job."""
        if (order := await self._store.read.orders.find(order_id)) is None:
            return
        try:
            await self._admit(order_id, order)
            return
        except (Conflict, Unavailable):
            raise
        except Unreachable as error:
            if error.retryable:
                raise
            why = str(error)
        except Exception:
            log.exception("a form's call broke")
            why = "Something went wrong on my side. The bot's log has the details."
        async with self._store.write() as tx:
            await tx.orders.take(order_id)
            await tx.outbox.reply(order.user_id, f"{order.tool} was not run. {why}")

    async def _admit(self, order_id: int, order: Order) -> None:
        directory = self._screen.roles.directory
        person = await directory.person(order.user_id)
        screened = await self._screen.proposal(
            order.tool, order.arguments, person, order.channel_id, can_retry=True
        )
        is_private = bool(screened.tool and self._screen.policy.is_private(screened.tool))
        place_id = await directory.direct_channel(person.id) if is_private else order.place_id
        async with self._store.write() as tx:
            await tx.orders.take(order_id)
            conversation = await tx.conversations.at(place_id, None, is_direct=place_id[0] == "D")
            if is_private:
                await tx.conversations.make_private(conversation.id)
            origin = Origin(conversation.id, person.id, order.channel_id)
            call = await gate.admit(tx, gate.Entry(origin, screened, is_private))
            if not call.state.is_open:
                news = f"{order.tool} was not run. {call.note}"
                await tx.outbox.reply(person.id, news, place_id)
