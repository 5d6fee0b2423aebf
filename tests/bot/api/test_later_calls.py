"""A program's write for a later time, and its reason for a read."""

import json

import pytest

from clients import MAIL, PRICE, STOCK, TOKEN, Http, over_mcp, settings
from proposals import price, rules
from world import GENERAL, words

MIDNIGHT, NEXT_NIGHT = "2027-02-02T00:00+07:00", "2027-02-03T00:00+07:00"
ALLOWED = rules('tools = ["set_price", "email_send"]; via = "api"; action = "allow"')


async def start(world, rules=""):
    world.set_clock("2027-02-01T10:00+07:00")
    await world.start(settings(client=f'channel = "{GENERAL}"', rules=rules))
    return Http(world)


async def test_it_is_approved_now_and_runs_at_its_time(world):
    api = await start(world)
    sent = await api.call("set_price", PRICE, run_at=MIDNIGHT)
    await world.settle()
    assert "Monday 2027-02-01 17:00 UTC" in words(world.cards()[0])
    await world.admin.clicks(world.cards()[0], "Approve")
    waiting = {"id": 1, "state": "approved", "tool": "set_price", "run_at": "2027-02-01T17:00:00Z"}
    assert await api.get(sent) == waiting
    await world.reaches(MIDNIGHT)
    assert (await api.get(sent))["state"] == "done"
    assert price(world) == 3000


async def test_an_allowed_plan_waits_and_can_be_withdrawn(world):
    api = await start(world, ALLOWED)
    plan = await api.plan(("set_price", PRICE), ("email_send", MAIL), run_at=MIDNIGHT)
    assert plan["state"] == "approved"
    await api.send("DELETE", f"/v1/plans/{plan['id']}")
    await world.reaches(MIDNIGHT)
    assert world.states == ["cancelled", "cancelled"]


@pytest.mark.parametrize("key", [None, "sale"])
async def test_a_retry_finds_it_in_any_spelling_and_after_its_time(world, key):
    api = await start(world, ALLOWED)
    await api.call("set_price", PRICE, key, run_at=MIDNIGHT)
    await world.reaches(MIDNIGHT)
    again = await api.call("set_price", PRICE, key, run_at="2027-02-01T17:00:00Z")
    assert again["state"] == "done"
    assert world.states == ["done"]


@pytest.mark.parametrize("other", [NEXT_NIGHT, None])
@pytest.mark.parametrize(("key", "code"), [(None, "duplicate"), ("sale", "key_reused")])
async def test_another_time_is_not_a_retry(world, key, code, other):
    api = await start(world, ALLOWED)
    await api.call("set_price", PRICE, key, run_at=MIDNIGHT)
    assert (await api.call("set_price", PRICE, key, run_at=other))["code"] == code


async def test_a_time_that_cannot_be_used_stores_nothing(world):
    api = await start(world, ALLOWED)
    for run_at in ("2027-02-02T00:00", "2027-02-02", "midnight", "", 1801501200):
        assert "with its offset" in (await api.call("set_price", PRICE, run_at=run_at))["error"]
    for run_at in ("2027-02-01T09:00+07:00", "1970-01-01T00:00Z", "9999-12-31T23:59-12:00"):
        assert "next 366 days" in (await api.call("set_price", PRICE, run_at=run_at))["error"]
    assert "Only a write" in (await api.call("check_stock", STOCK, run_at=MIDNIGHT))["error"]
    assert world.states == []


async def test_over_mcp_it_answers_at_once_and_a_repeat_keeps_a_time_that_has_not_come(world):
    await start(world, ALLOWED)
    async with over_mcp(world.bot.api_address) as client:
        tools = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
        sent = await client.call_tool("set_price", PRICE | {"askfirst_run_at": MIDNIGHT})
        await client.call_tool("askfirst_withdraw", {"id": 1})
        second = await client.call_tool("askfirst_repeat", {"id": 1})
        await world.reaches(MIDNIGHT)
        third = await client.call_tool("askfirst_repeat", {"id": 2})
    assert "askfirst_run_at" in tools["set_price"]["properties"]
    assert "askfirst_run_at" not in tools["check_stock"]["properties"]
    assert "runs at its time" in sent.structured_content["note"]
    assert second.structured_content["run_at"] == "2027-02-01T17:00:00Z"
    assert "run_at" not in third.structured_content


async def test_over_mcp_a_read_takes_a_reason_where_a_rule_requires_one(world):
    await start(world, rules('tools = "check_stock"; action = "allow"; require_reason = true'))
    async with over_mcp(world.bot.api_address) as client:
        tools = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
        await client.call_tool("check_stock", STOCK)
        await client.call_tool("check_stock", STOCK | {"askfirst_reason": "OPS-1"})
    assert "askfirst_reason" in tools["check_stock"]["properties"]
    assert "askfirst_reason" not in tools["search_products"]["properties"]
    assert world.states == ["refused", "done"]


async def test_the_command_takes_the_time(world):
    await start(world, ALLOWED)
    status, output = await world.command(
        *("call", "set_price", "--args", json.dumps(PRICE), "--run-at", MIDNIGHT),
        ASKFIRST_URL=world.bot.api_address,
        ASKFIRST_TOKEN=TOKEN,
    )
    assert status == 3
    assert json.loads(output)["run_at"] == "2027-02-01T17:00:00Z"


async def test_the_models_own_tool_for_later_is_not_a_programs(world):
    api = await start(world)
    await api.call("askfirst_run_later", {"at": MIDNIGHT, "tool": "set_price", "arguments": PRICE})
    assert "pending" not in world.states


async def ask_over_mcp(world, name, arguments):
    async with over_mcp(world.bot.api_address) as client:
        return (await client.call_tool(name, arguments)).structured_content


async def test_over_mcp_an_empty_time_is_no_time(world):
    await start(world, ALLOWED)
    sent = await ask_over_mcp(world, "set_price", PRICE | {"askfirst_run_at": ""})
    assert sent["state"] == "done"


@pytest.mark.parametrize("time", ["tomorrow", "2027-02-02", 0, False])
async def test_over_mcp_a_bad_time_is_named_as_the_model_wrote_it(world, time):
    await start(world, ALLOWED)
    sent = await ask_over_mcp(world, "set_price", PRICE | {"askfirst_run_at": time})
    assert sent["error"].startswith("askfirst_run_at: Give a time")


async def test_a_plans_null_time_does_not_hide_the_one_under_the_other_name(world):
    await start(world, ALLOWED)
    calls = [{"tool": "set_price", "args": PRICE}, {"tool": "email_send", "args": MAIL}]
    plan = {"calls": calls, "run_at": None, "askfirst_run_at": MIDNIGHT}
    assert (await ask_over_mcp(world, "askfirst_plan", plan))["state"] == "approved"


async def test_a_repeat_that_is_given_a_time_does_not_run_now(world):
    await start(world, ALLOWED)
    await ask_over_mcp(world, "email_send", MAIL)
    again = await ask_over_mcp(world, "askfirst_repeat", {"id": 1, "askfirst_run_at": MIDNIGHT})
    assert "takes no time" in again["error"]
    assert world.states == ["done"]
