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


@pytest.mark.parametrize("send_to", ["thread", "dm", "CAPPROVALS"])
async def test_a_reminder_notifies_each_approver_once(world, send_to):
    world.workspace.add(Channel("CAPPROVALS", "approvals", absent={"UFINN"}))
    await world.start(f'{FINANCE}send_to = "{send_to}"')
    await world.rita.proposes(PRICE)
    world.workspace.notifications.clear()
    await world.later(hours=13)
    assert sorted(user_id for user_id, _ in world.workspace.notifications) == ["UFAY", "UFINN"]


@pytest.mark.parametrize("rule", ["", 'send_to = "dm"', 'send_to = "CAPPROVALS"', "private = true"])
@pytest.mark.parametrize(
    ("editor", "told"), [("finn", ["UFAY", "URITA"]), ("rita", ["UFAY", "UFINN"])]
)
async def test_an_edit_notifies_everyone_but_its_editor_once(world, rule, editor, told):
    world.workspace.add(Channel("CAPPROVALS", "approvals"))
    await world.start(FINANCE + rule)
    await world.rita.proposes(PRICE)
    person = getattr(world, editor)
    card = [card for card in world.cards() if card["channel"] in (GENERAL, person.dm)][-1]
    world.workspace.notifications.clear()
    await person.edits(card, price="11")
    assert sorted(user_id for user_id, _ in world.workspace.notifications) == told


async def reload(world, settings, **parts):
    world.configure(settings, **parts)
    await world.admin.runs("reload")


async def restart(world, settings, **parts):
    await world.start(settings, **parts)


BUYERS = '[[rules]]\ntools = ["set_price"]\napprovers = ["buyers"]\n'


@pytest.mark.parametrize("change", [reload, restart])
async def test_settings_that_add_someone_to_a_role_tell_them_once_and_keep_the_votes(world, change):
    await world.start(f"{BUYERS}quorum = 2", roles='buyers = ["UFINN", "UFAY"]')
    card = await world.rita.proposes(PRICE)
    await world.finn.clicks(card, "Approve")
    for _ in range(2):
        await change(world, f"{BUYERS}quorum = 2", roles='buyers = ["UFINN", "UFAY", "USAM"]')
    (news,) = world.sam.notifications
    assert "has new approvers" in words(news)
    assert world.fay.notifications == [card]
    await world.sam.clicks(card, "Approve")
    assert world.states == ["done"]


@pytest.mark.parametrize("change", [reload, restart])
async def test_a_rule_that_names_another_role_sends_it_a_private_request(world, change):
    await world.start(f"{FINANCE}private = true")
    await world.rita.proposes(PRICE)
    await change(world, f"{BUYERS}private = true", roles='buyers = ["USAM"]')
    (copy,) = world.sam.notifications
    await world.sam.clicks(copy, "Approve")
    assert world.states == ["done"]
    assert "set_price" not in words(world.posted(GENERAL))


async def test_a_reload_that_makes_a_tool_private_shows_its_request_to_nobody_new(world):
    await world.start(FINANCE)
    await world.rita.proposes(PRICE)
    await reload(world, f"{BUYERS}private = true", roles='buyers = ["USAM"]')
    assert world.states == ["refused"]
    assert world.sam.notifications == []


@pytest.mark.parametrize(
    "mistake", [f"{FINANCE}quorum = 1", '[[rules]]\ntools = ["set_price"]\naction = "deny"']
)
async def test_a_reload_that_adds_no_approver_can_be_taken_back(world, mistake):
    await world.start(f"{FINANCE}quorum = 2")
    card = await world.rita.proposes(PRICE)
    await world.finn.clicks(card, "Approve")
    await reload(world, mistake)
    await reload(world, f"{FINANCE}quorum = 2")
    await world.fay.clicks(card, "Approve")
    assert world.states == ["done"]


async def test_a_guest_in_an_approving_role_is_not_shown_a_private_request(world):
    world.workspace.groups["SFINANCE"].append("UGUEST")
    await world.start(f'[access]\nguests = "ask"\n{FINANCE}private = true')
    await world.rita.proposes(PRICE)
    await world.guest.open_home()
    assert buttons(world.workspace.homes["UGUEST"]) == []
    assert "set_price" not in await world.guest.runs("pending")
