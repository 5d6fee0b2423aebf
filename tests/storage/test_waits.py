"""A wall clock that is set forward or back shortens and lengthens no wait."""

import asyncio

import pytest

from askfirst import write_tool
from askfirst.bot.demo.gemini.server import call
from askfirst.storage.outbox import Purpose
from proposals import PRICE, rules
from world import until, words

pytestmark = [pytest.mark.sqlite, pytest.mark.parametrize("step", [-7_200, 7_200])]


async def test_a_delayed_message_keeps_its_delay(world, step):
    await world.start()
    async with world.bot.store.write() as tx:
        await tx.outbox.add("URITA", Purpose.ALERT, 0, "Hello.", after=100)
    world.step = step
    await world.later(seconds=50)
    assert world.rita.inbox == []
    await world.later(seconds=51)
    assert words(world.rita.inbox) == "Hello."


async def test_a_write_that_timed_out_may_still_be_running_for_as_long(world, step):
    @write_tool(timeout=0.01)
    async def hang() -> None:
        """Hang."""
        await asyncio.Event().wait()

    await world.start(rules('tools = "hang"; action = "allow"'), tools=[hang])
    card = await world.rita.proposes(call("hang"))
    world.step = step
    await world.admin.clicks(card, "It did not")
    assert world.states == ["unknown"]
    await world.later(minutes=11)
    await world.admin.clicks(card, "It did not")
    assert world.states == ["failed"]


async def test_a_rate_limit_ends_and_an_approval_still_runs(world, step):
    await world.start("[limits]\nturns_per_user_per_minute = 1")
    card = await world.rita.proposes(PRICE)
    world.step = step
    await world.later(minutes=2)
    assert world.answers(await world.rita.asks("hello", "Hello.")) == ["Hello."]
    await world.admin.clicks(card, "Approve")
    await until(lambda: "Done" in words(card))
