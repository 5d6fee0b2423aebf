"""Which rule decides."""

import pytest

from askfirst import read_tool
from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.workspace import Channel
from proposals import ORDER, refund, rules
from world import GENERAL, words

DELETE = call("delete_customer", customer_id=4)


@read_tool(open_world=True)
def fetch(url: str) -> str:
    """Fetch a page."""
    return f"the page at {url}"


@pytest.mark.parametrize(
    ("when", "proposal", "state"),
    [
        ("args.amount > 500", refund("500.01"), "done"),
        ("args.amount > 500", refund("500.00"), "pending"),
        ("args.amount > 500", refund("99"), "pending"),
        ("args.amount == 20", refund("20.00"), "done"),
        ("after.refunded >= before.paid", refund(749), "done"),
        ("before.age_days > 30", refund(1, 1004), "done"),
        ("before.age_days > 30", refund(1), "pending"),
        ("requester.email.endsWith('@example.com') && requester.id == 'URITA'", refund(1), "done"),
        ("'finance' in requester.roles", refund(1), "pending"),
        ("args.reason.lowerAscii() == 'broken'", refund(1, reason="BROKEN"), "done"),
        ("args.missing > 1", refund(1), "refused"),
        ("args.reason > 1", refund(1), "refused"),
        ("args.amount", refund(1), "refused"),
        ("args.order_id / 0 > 1", refund(1), "refused"),
    ],
)
async def test_a_condition_sees_arguments_preview_and_requester(world, when, proposal, state):
    allow = f'tools = "refund_order"; when = "{when}"; action = "allow"'
    await world.start(rules(allow, 'tools = "refund_*"'))
    await world.rita.proposes(proposal)
    assert world.states == [state]


async def test_the_first_match_decides_by_kind_user_and_channel_and_no_match_refuses(world):
    world.workspace.add(Channel("COPS", "ops"))
    await world.start(
        rules(
            'kind = "read"; users = "USAM"; action = "deny"; reason = "Ask Lena."',
            'kind = "read"; channels = ["COPS", "dm"]; action = "allow"',
            'kind = "read"; users = "finance"; action = "allow"',
        )
    )
    await world.sam.asks("go", ORDER, channel="COPS")
    assert "not allowed, by rule 1. Ask Lena." in world.result["error"]
    for person, channel in (
        (world.rita, "COPS"),
        (world.rita, world.rita.dm),
        (world.finn, GENERAL),
    ):
        await person.asks("go", ORDER, channel=channel)
    await world.rita.asks("go", ORDER)
    await world.rita.proposes(DELETE)
    assert world.states == ["refused", "done", "done", "done", "refused", "pending"]


async def test_a_rule_allows_a_write_only_by_its_exact_name(world):
    await world.start(rules('tools = ["*", "set_price"]; action = "allow"', 'tools = "delete_*"'))
    receipt = await world.rita.proposes(call("set_price", sku="KET-BLU", price=1))
    await world.rita.proposes(DELETE)
    await world.rita.proposes(refund(1))
    await world.rita.asks("go", ORDER)
    assert world.states == ["done", "pending", "refused", "done"]
    assert "*Allowed* by rule 1." in words(receipt)


@pytest.mark.parametrize("settings", ["", rules('action = "allow"; kind = "read"')])
async def test_the_requester_confirms_an_open_world_read(world, settings):
    await world.start(settings, tools=[fetch])
    card = await world.rita.proposes(call("fetch", url="https://a.test/?q=secret"))
    await world.admin.clicks(card, "Approve")
    assert world.states == ["pending"]
    assert "https://a.test/?q=secret" in words(card)
    await world.rita.clicks(card, "Approve")
    assert world.result == {"output": "the page at https://a.test/?q=secret"}


async def test_a_rule_can_allow_an_open_world_read_by_name(world):
    await world.start(rules('tools = "fetch"; action = "allow"'), tools=[fetch])
    assert await world.rita.proposes(call("fetch", url="https://a.test")) is None
    assert world.states == ["done"]
