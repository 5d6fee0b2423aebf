"""The gate over MCP, with real clients."""

import asyncio
import json
from pathlib import Path

import pytest
from mcp import MCPError
from mcp_servers import installed
from records import forget

from askfirst.storage.sql import Unavailable
from clients import MAIL, PRICE, REFUND, STOCK, TOKEN, over_mcp, settings
from world import GENERAL, until, words

SUPPORT = Path(__file__).parents[2] / "support"
IN_GENERAL = f'channel = "{GENERAL}"'
BRIEF = 'mcp_wait = "0.05s"'
revisions = pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])


async def answer(client, name, arguments):
    result = await client.call_tool(name, arguments)
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content | {"is_error": result.is_error}


@revisions
async def test_it_lists_the_tools_and_reads_at_once(world, mode):
    await world.start(settings(client='tools = ["check_stock", "set_price"]'))
    async with over_mcp(world.bot.api_address, mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        read = await answer(client, "check_stock", STOCK)
        wrong = await answer(client, "check_stock", {"sku": 5})
    assert {name for name in tools if "askfirst" not in name} == {"check_stock", "set_price"}
    assert tools["check_stock"].annotations.read_only_hint
    assert not tools["set_price"].annotations.read_only_hint
    assert "askfirst_reason" in tools["set_price"].input_schema["properties"]
    assert read["output"]["in_stock"] == 12
    assert (wrong["state"], wrong["is_error"]) == ("invalid", True)


@revisions
async def test_a_write_waits_with_progress_and_a_denial_gives_its_reason(world, mode):
    await world.start(settings(client=IN_GENERAL))
    progress = []

    async def on_progress(done, total, message):
        progress.append(total)

    async with over_mcp(world.bot.api_address, mode) as client:
        arguments = PRICE | {"askfirst_reason": "A sale"}
        calling = asyncio.create_task(client.call_tool("set_price", arguments, None, on_progress))
        [card] = await until(lambda: progress and world.cards())
        await world.admin.clicks(card, "Deny with a reason…")
        await world.admin.submits(reason="Not today")
        result = await calling
    assert "A sale" in words(card)
    assert progress == [45]
    assert result.is_error
    assert "Not today" in result.structured_content["error"]


@revisions
async def test_pending_then_wait_and_a_repeat_runs_nothing_unless_on_purpose(world, mode):
    await world.start(settings(BRIEF, IN_GENERAL))
    async with over_mcp(world.bot.api_address, mode) as client:
        first = await answer(client, "refund_order", REFUND | {"amount": 5})
        assert (first["state"], first["is_error"]) == ("pending", False)
        assert "askfirst_wait with id 1" in first["note"]
        assert (await answer(client, "refund_order", REFUND | {"amount": "5.00"}))["id"] == 1
        await world.settle()
        await world.admin.clicks(world.cards()[0], "Approve")
        assert (await answer(client, "askfirst_wait", {"id": 1}))["state"] == "done"

        again = await answer(client, "refund_order", REFUND | {"amount": 5})
        assert (again["id"], again["state"]) == (1, "done")
        assert "call askfirst_repeat with id 1" in again["note"]
        seconds = [await answer(client, "askfirst_repeat", {"id": 1}) for _ in range(2)]
        assert [(each["id"], each["state"]) for each in seconds] == [(2, "pending")] * 2
    assert world.shop("SELECT COUNT(*) FROM refunds") == [(1,)]


async def test_an_unknown_outcome_is_found_however_old_and_cannot_be_repeated(world):
    free = '[[rules]]\ntools = "refund_order"\naction = "allow"\nvia = "api"'
    await world.start(settings(rules=free))
    lost = REFUND | {"order_id": 1006, "amount": 5}
    async with over_mcp(world.bot.api_address) as client:
        assert (await answer(client, "refund_order", lost))["state"] == "unknown"
        await world.later(hours=5)
        assert (await answer(client, "refund_order", lost))["id"] == 1
        assert "unknown outcome" in (await answer(client, "askfirst_repeat", {"id": 1}))["error"]
    assert world.states == ["unknown"]


async def test_a_plan_is_sent_found_again_and_withdrawn(world):
    await world.start(settings(BRIEF))
    calls = [{"tool": "set_price", "args": PRICE}, {"tool": "email_send", "args": MAIL}]
    async with over_mcp(world.bot.api_address) as client:
        plans = [await answer(client, "askfirst_plan", {"calls": calls}) for _ in range(2)]
        withdrawn = await answer(client, "askfirst_withdraw", {"id": 1})
        missing = await answer(client, "askfirst_wait", {"id": 9})
    assert plans[0]["calls"] == plans[1]["calls"]
    assert (withdrawn["state"], withdrawn["is_error"]) == ("cancelled", False)
    assert (missing["code"], missing["is_error"]) == ("not_found", True)
    assert world.states == ["cancelled"] * 2


@pytest.mark.parametrize("sdk", ["typescript", "python 1.x"])
async def test_other_sdks_wait_for_an_approval(world, sdk):
    await world.start(settings(client=IN_GENERAL))
    if sdk == "typescript":
        modules = f"NODE_PATH={installed('npm/node_modules')}"
        command = ["env", modules, "node", SUPPORT / "mcp_ts_client.cjs"]
    else:
        command = [installed("sdk1/bin/python"), SUPPORT / "mcp_sdk1_client.py"]
    arguments = (f"{world.bot.api_address}/mcp", TOKEN, "email_send", json.dumps(MAIL))
    process = await asyncio.create_subprocess_exec(*command, *arguments, stdout=-1)
    [card] = await until(world.cards, 60)
    await world.admin.clicks(card, "Approve")
    seen = json.loads((await process.communicate())[0])
    assert "askfirst_wait" in seen["tools"]
    assert seen["progress"] >= 1
    assert seen["result"]["structuredContent"]["state"] == "done"
    assert len(world.smtp.mails) == 1


async def test_a_plan_takes_its_reason_under_the_name_that_writes_use(world):
    await world.start(settings(BRIEF, IN_GENERAL))
    plan = {"calls": [{"tool": "set_price", "args": PRICE}], "askfirst_reason": "A sale"}
    async with over_mcp(world.bot.api_address) as client:
        await answer(client, "askfirst_plan", plan)
        wrong = await answer(client, "set_price", PRICE | {"askfirst_reason": 5})
    await world.settle()
    assert "A sale" in words(world.cards()[0])
    assert wrong["error"].startswith("askfirst_reason is text")


async def test_reasons_inside_a_plans_writes_become_the_plans(world):
    await world.start(settings(BRIEF, IN_GENERAL))
    calls = [
        {"tool": "set_price", "args": PRICE | {"askfirst_reason": "A zebra sale"}},
        {"tool": "email_send", "args": MAIL | {"askfirst_reason": "Tell Ada"}},
    ]
    async with over_mcp(world.bot.api_address) as client:
        plan = await answer(client, "askfirst_plan", {"calls": calls, "reason": "A zebra sale"})
    await world.settle()
    assert plan["state"] == "pending"
    assert "own words:\nA zebra sale\nTell Ada" in words(world.cards()[0])


async def test_a_repeat_shows_its_new_reason(world):
    await world.start(settings(BRIEF, IN_GENERAL))
    async with over_mcp(world.bot.api_address) as client:
        await answer(client, "email_send", MAIL | {"askfirst_reason": "First"})
        await world.settle()
        await answer(client, "askfirst_withdraw", {"id": 1})
        await answer(client, "askfirst_repeat", {"id": 1, "askfirst_reason": "A zebra ate it"})
    await world.settle()
    assert "A zebra ate it" in words(world.cards()[-1])


async def test_a_repeat_of_an_erased_call_says_what_to_do(world):
    await world.start(settings(BRIEF))
    async with over_mcp(world.bot.api_address) as client:
        await answer(client, "email_send", MAIL)
        await world.settle()
        await forget(world, "URITA")
        again = await answer(client, "askfirst_repeat", {"id": 1})
    assert "erased. Call the tool itself" in again["error"]


async def test_javascript_can_hold_the_bound_on_an_id(world):
    await world.start(settings())
    async with over_mcp(world.bot.api_address) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    bound = tools["askfirst_wait"].input_schema["properties"]["id"]["maximum"]
    assert int(float(bound)) == bound


@revisions
@pytest.mark.parametrize("fault", [RuntimeError("zebra"), Unavailable("The disk is full")])
async def test_a_fault_while_listing_tools_is_told_as_for_a_call(world, mode, fault, monkeypatch):
    async def broken(client):
        raise fault

    await world.start(settings())
    monkeypatch.setattr(world.bot.api_calls, "tools", broken)
    async with over_mcp(world.bot.api_address, mode) as client:
        with pytest.raises(MCPError) as raised:
            await client.list_tools()
    assert "zebra" not in str(raised.value)
    assert ("again soon" in str(raised.value)) == isinstance(fault, Unavailable)
