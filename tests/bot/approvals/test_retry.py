"""Proposing a write again after an unknown outcome, to a system that takes idempotency keys."""

import copy

import pytest

from askfirst import Change, Context, ToolError, write_tool
from askfirst.bot.demo.gemini.server import call
from seen import headline
from world import buttons, words

ADD = call("add_stock", units=12)


class Warehouse:
    def __init__(self):
        self.stock, self.added = 30, {}
        self.failure = ConnectionError()  # raised after the work, unless it is a ToolError

        @write_tool
        async def add_stock(units: int, ctx: Context) -> str:
            """Add units to the stock."""
            if isinstance(self.failure, ToolError):
                raise self.failure
            if ctx.idempotency_key not in self.added:
                self.added[ctx.idempotency_key] = units
                self.stock += units
            if self.failure:
                raise self.failure
            return "Added."

        @add_stock.preview
        def change(units: int) -> Change:
            return Change({"stock": self.stock}, {"stock": self.stock + units})

        self.tools = [add_stock]


@pytest.fixture
def warehouse():
    return Warehouse()


async def proposed_again(world, warehouse):
    """The first card, whose write happened but gave no answer, and the card of the new try."""
    await world.start(tools=warehouse.tools)
    first = await world.rita.proposes(ADD)
    await world.admin.clicks(first, "Approve")
    warehouse.failure = None
    await world.admin.clicks(first, "Propose again")
    return world.cards()


async def test_an_edited_retry_gets_a_new_idempotency_key(world, warehouse):
    _, retry = await proposed_again(world, warehouse)
    await world.rita.edits(retry, units="5")
    await world.admin.clicks(retry, "Approve")
    assert "Done" in headline(retry)
    assert list(warehouse.added.values()) == [12, 5]


async def test_an_edited_retry_does_not_settle_the_first_request(world, warehouse):
    first, retry = await proposed_again(world, warehouse)
    await world.rita.edits(retry, units="5")
    await world.admin.clicks(retry, "Approve")
    assert "unknown" in headline(first)
    assert "It did not" in buttons(first)


async def test_a_retry_that_ends_done_settles_the_first_request(world, warehouse):
    first, retry = await proposed_again(world, warehouse)
    old_card = copy.deepcopy(first)
    await world.admin.clicks(retry, "Approve")
    assert warehouse.stock == 42
    assert "Done" in headline(first)
    assert "It did not" not in buttons(first)

    await world.admin.clicks(old_card, "It did not")
    assert "Done" in headline(first)
    assert await world.sam.proposes(ADD), "nothing is left unknown to hold up an equal write"


async def test_a_retrys_receipt_claims_no_second_change(world, warehouse):
    _, retry = await proposed_again(world, warehouse)
    await world.admin.clicks(retry, "Approve")
    assert warehouse.stock == 42
    assert "42 → 54" not in words(retry)


async def test_a_retry_that_fails_leaves_the_first_request_unknown(world, warehouse):
    first, retry = await proposed_again(world, warehouse)
    warehouse.failure = ToolError("The warehouse is closed.")
    await world.admin.clicks(retry, "Approve")
    assert "Failed" in headline(retry)
    assert "unknown" in headline(first)
