"""The executor runs each approved write once, in order, and one at a time for each tool."""

import asyncio

import pytest

from askfirst import Context, Stale, write_tool
from askfirst.bot.demo.gemini.server import call
from askfirst.storage.sql import Unavailable
from world import buttons, until, words


async def test_a_running_write_has_no_buttons_and_its_tool_runs_one_at_a_time(
    world,
):
    release, running = asyncio.Event(), []

    @write_tool
    async def slow(number: int) -> None:
        """Take a while."""
        running.append(number)
        await release.wait()

    await world.start(tools=[slow])
    first, second = [await world.rita.proposes(call("slow", number=n)) for n in (1, 2)]
    await world.admin.hasty.click(first, "Approve")
    await until(lambda: "Running" in words(first))
    await world.admin.hasty.click(second, "Approve")
    await until(lambda: "⏳ Approved" in words(second))
    assert buttons(first) == []
    assert running == [1]
    release.set()
    await world.settle()
    assert running == [1, 2]
    assert world.states == ["done", "done"]


async def test_held_writes_run_in_the_order_in_which_they_were_proposed(world):
    ran = []

    @write_tool
    async def put(number: int) -> None:
        """Store a number."""
        ran.append(number)

    await world.start(tools=[put])
    await world.admin.runs("pause")
    await world.rita.proposes(call("put", number=1), call("put", number=2))
    await world.rita.proposes(call("put", number=3))
    for card in world.cards():
        await world.admin.clicks(card, "Approve")
    await world.admin.runs("resume")
    assert ran == [1, 2, 3]


@pytest.mark.parametrize(("error", "state"), [(Unavailable, "pending"), (KeyError, "unknown")])
async def test_a_failure_between_a_write_and_its_record_does_not_block_its_tool(
    world, error, state
):
    async def failing_once(*arguments, **keywords):
        del world.bot.gate.check
        raise error

    @write_tool
    async def put(number: int) -> None:
        """Store a number."""
        if number == 1:
            world.bot.gate.check = failing_once
            raise Stale("It has changed.")

    await world.start(tools=[put])
    for card in [await world.rita.proposes(call("put", number=number)) for number in (1, 2)]:
        await world.admin.clicks(card, "Approve")
    await world.later(minutes=1)
    assert world.states == [state, "done"]


async def test_the_tool_gets_its_context(world):
    seen = []

    @write_tool
    def note(ctx: Context) -> None:
        """Remember the context."""
        seen.append(ctx)

    await world.start(tools=[note])
    await world.admin.clicks(await world.rita.proposes(call("note")), "Approve")
    ((key,),) = world.rows("SELECT idempotency_key FROM calls")
    assert seen == [Context("URITA", "CGENERAL", "rita@example.com", ("UADMIN",), key, call_id=1)]
