"""Whoever must act on a request gets a notification from Slack."""

import asyncio

import pytest

from askfirst import write_tool
from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.workspace import Channel, User
from world import GENERAL, buttons, words

PRICE = call("set_price", sku="KET-BLU", price=10)
FINANCE = '[[rules]]\ntools = ["set_price", "crash"]\napprovers = ["finance"]\n'


@write_tool
def crash() -> None:
    """End in doubt."""
    raise RuntimeError


def leave(world, *people):
    world.workspace.channels[GENERAL].absent.update(person.id for person in people)


def add_staff(world, count, **fields):
    ids = [f"UA{number:03}" for number in range(count)]
    world.workspace.add(*(User(id_, id_, fields=fields) for id_ in ids))
    world.workspace.groups["SFINANCE"] += ids


async def test_an_approver_who_has_not_joined_a_public_channel_gets_a_copy(world):
    leave(world, world.finn)
    await world.start(FINANCE)
    card = await world.rita.proposes(PRICE)
    assert world.fay.notifications == [card]
    (copy,) = world.finn.notifications
    await world.finn.clicks(copy, "Approve")
    assert world.states == ["done"]


async def test_a_private_request_notifies_by_direct_message_only(world):
    await world.start(f"{FINANCE}private = true", tools=[crash])
    await world.rita.proposes(call("crash"))
    await world.finn.clicks(world.finn.inbox[0], "Approve")
    assert "unknown outcome" in words(world.fay.notifications[-1])
    assert "crash" not in words(world.posted(GENERAL))


async def test_so_does_one_who_has_not_joined_the_rules_channel(world):
    world.workspace.add(Channel("CAPPROVALS", "approvals", absent={"UFINN"}))
    await world.start(f'{FINANCE}send_to = "CAPPROVALS"')
    await world.rita.proposes(PRICE, channel=world.rita.dm)
    assert [m["channel"] for m in world.finn.notifications] == [world.finn.dm]
    assert [m["channel"] for m in world.fay.notifications] == ["CAPPROVALS"]


async def test_a_large_role_does_not_crowd_out_another_that_the_quorum_needs(world):
    add_staff(world, 40)
    rule = 'tools = ["set_price"]\napprovers = ["finance", "leads"]\n'
    await world.start(f"[[rules]]\n{rule}quorum = {{ finance = 1, leads = 1 }}")
    await world.rita.proposes(PRICE)
    assert "Approve" in buttons(world.lena.notifications[0])


@pytest.mark.parametrize("send_to", ["thread", "dm"])
async def test_deactivated_members_of_a_role_do_not_use_up_its_notifications(world, send_to):
    add_staff(world, 30, deleted=True)
    await world.start(f'{FINANCE}send_to = "{send_to}"')
    await world.rita.proposes(PRICE)
    assert "Approve" in buttons(world.finn.notifications[0])


async def test_a_reminder_reaches_only_those_who_have_yet_to_vote(world):
    leave(world, world.finn, world.fay)
    await world.start(f"{FINANCE}quorum = 2")
    await world.rita.proposes(PRICE)
    await world.finn.clicks(world.finn.inbox[0], "Approve")
    await world.later(hours=13)
    assert "is still waiting" in words(world.fay.notifications[-1])
    assert len(world.finn.notifications) == 1


@pytest.mark.parametrize("is_member", [True, False])
async def test_an_escalation_reaches_the_new_approver(world, is_member):
    if not is_member:
        leave(world, world.lena)
    add_staff(world, 12)
    await world.start(f'{FINANCE}escalate = {{ after = "1h", to = "leads" }}')
    await world.rita.proposes(PRICE)
    await world.later(hours=1)
    assert len(world.lena.notifications) == 1


async def test_someone_who_becomes_an_approver_later_is_told(world):
    await world.start(f"{FINANCE}quorum = 2")
    card = await world.rita.proposes(PRICE)
    world.workspace.groups["SFINANCE"].append("USAM")
    await world.later(minutes=2)
    await world.finn.clicks(card, "Approve")
    assert "has new approvers" in words(world.sam.notifications)
    assert world.fay.notifications == [card]


@pytest.mark.parametrize("is_member", [True, False])
async def test_the_requester_is_asked_to_accept_an_edit(world, is_member):
    await world.start(FINANCE)
    card = await world.rita.proposes(PRICE)
    if not is_member:
        leave(world, world.rita)
    await world.later(minutes=2)
    await world.finn.edits(card, price="11")
    assert "accept" in words(world.rita.notifications[-1])


async def test_approvers_hear_that_an_edit_was_accepted(world):
    await world.start(FINANCE)
    card = await world.rita.proposes(PRICE)
    await world.finn.edits(card, price="11")
    await world.rita.clicks(card, "Accept edit")
    assert "has accepted the edit" in words(world.finn.notifications[-1])


async def test_approvers_are_told_when_a_request_asks_again(world):
    leave(world, world.finn)
    await world.start(FINANCE)
    await world.rita.proposes(PRICE)
    world.shop("UPDATE products SET cents = 1")
    await world.finn.clicks(world.finn.inbox[0], "Approve")
    for person in (world.finn, world.fay):
        assert "needs approving again" in words(person.notifications[-1])


async def test_approvers_are_told_of_an_unknown_outcome(world):
    leave(world, world.finn)
    await world.start(FINANCE, tools=[crash])
    await world.fay.clicks(await world.rita.proposes(call("crash")), "Approve")
    for person in (world.finn, world.fay):
        assert "unknown outcome" in words(person.notifications[-1])


async def test_a_write_that_timed_out_gets_a_minute_to_settle_itself(world):
    @write_tool(timeout=0.01)
    async def hang() -> None:
        """Never end."""
        await asyncio.Event().wait()

    await world.start(tools=[hang])
    card = await world.rita.proposes(call("hang"))
    await world.admin.clicks(card, "Approve")
    assert world.admin.notifications == [card]
    await world.later(seconds=61)
    assert "unknown outcome" in words(world.admin.notifications[-1])


async def test_the_unknown_outcome_of_an_allowed_write_is_the_requesters_to_settle(world):
    await world.start('[[rules]]\ntools = ["crash"]\naction = "allow"', tools=[crash])
    await world.rita.proposes(call("crash"))
    assert "Please check" in words(world.rita.notifications)
    await world.rita.open_home()
    assert "It happened" in buttons(world.workspace.homes["URITA"])
