"""What a program is told when its request is withdrawn, edited, undone or slow."""

import asyncio

import pytest

from askfirst import read_tool
from clients import MAIL, PRICE, Http, over_mcp, settings
from world import GENERAL

IN_GENERAL = f'channel = "{GENERAL}"'


@pytest.fixture
def api(world):
    return Http(world)


@pytest.mark.parametrize("kind", ["calls", "plans"])
async def test_a_withdrawal_that_is_answered_as_bad_withdraws_nothing(world, api, kind):
    await world.start(settings())
    await api.call("set_price", PRICE)
    await api.send("DELETE", f"/v1/{kind}/1?wait=soon")
    assert api.status == 400
    assert world.states == ["pending"]


async def test_a_plan_is_withdrawn_by_the_id_of_a_write_that_it_holds_twice(world, api):
    await world.start(settings())
    await api.plan(("set_price", PRICE), ("set_price", PRICE))
    assert (await api.send("DELETE", "/v1/plans/2"))["state"] == "cancelled"


async def test_a_plan_that_ran_without_one_write_is_done_and_too_late_to_withdraw(world, api):
    await world.start(settings(client=IN_GENERAL))
    await api.plan(("set_price", PRICE), ("email_send", MAIL))
    await world.settle()
    [card] = world.cards()
    await world.rita.edits(card, **{"#1": "Leave it out"})
    await world.admin.clicks(card, "Approve")
    plan = await api.send("GET", "/v1/plans/1?wait=10")
    assert [each["state"] for each in (plan, *plan["calls"])] == ["done", "cancelled", "done"]
    assert (await api.send("DELETE", "/v1/plans/1"))["code"] == "too_late"


async def test_a_repeat_of_a_write_that_was_undone_says_so(world, api):
    await world.start(settings(client=IN_GENERAL))
    await api.call("set_price", PRICE)
    await world.settle()
    await world.admin.clicks(world.cards()[0], "Approve")
    await world.rita.clicks(world.cards()[0], "Undo")
    assert "undone" not in (await api.call("set_price", PRICE))["note"]
    await world.admin.clicks(world.cards()[-1], "Approve")
    assert "has since undone it" in (await api.call("set_price", PRICE))["note"]
    async with over_mcp(api.url) as client:
        result = await client.call_tool("set_price", PRICE)
    assert "has since undone it" in result.structured_content["note"]


async def test_a_repeat_of_an_open_write_is_told_to_wait_before_asking_for_a_second(world, api):
    await world.start(settings())
    await api.call("set_price", PRICE)
    assert "Once it has an outcome" in (await api.call("set_price", PRICE))["note"]


async def test_a_slow_read_is_waited_for_like_any_open_call(world, api, monkeypatch):
    monkeypatch.setattr("askfirst.bot.api.calls.QUICK_READ_SECONDS", 0.01)
    is_ready = asyncio.Event()

    @read_tool
    async def slow() -> str:
        """Take long."""
        await is_ready.wait()
        return "late"

    await world.start(settings(), tools=[slow])
    answer = await api.call("slow", query="?wait=0")
    assert (api.status, answer["state"]) == (202, "running")
    asyncio.get_running_loop().call_later(0.3, is_ready.set)
    async with asyncio.timeout(10):
        answers = await asyncio.gather(api.get(answer, wait=30), api.call("slow"))
    assert [each["output"] for each in answers] == ["late", "late"]


async def test_a_key_from_a_clients_earlier_person_gives_nothing_of_their_call(world, api):
    await world.start(settings())
    await api.call("set_price", PRICE, key="k")
    world.configure(settings().replace('"URITA"', '"USAM"'))
    await world.admin.runs("reload")
    assert "acted for someone else" in (await api.call("set_price", PRICE, key="k"))["error"]
