"""Private tools, and where cards go."""

import json

from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.workspace import Channel
from world import GENERAL, buttons, words

LOOK = call("look_up_customer", customer_id=2)
PRICE = call("set_price", sku="KET-BLU", price=30)
PRIVATE = '[[rules]]\ntools = "look_up_customer"\naction = "allow"\nprivate = true\n'
FINANCE = '[[rules]]\nkind = "write"\napprovers = ["finance"]\n'


async def test_a_private_request_moves_to_direct_messages_and_can_go_on_there(world):
    await world.start(PRIVATE)
    thread = await world.rita.asks("who is customer two?", call("search_products"), LOOK)
    assert world.answers(thread) == ["This needs privacy, so I have continued in a direct message."]
    opening, answer = world.rita.inbox
    assert "who is customer two?" in words(opening)
    assert "budi@example.com" in words(answer)
    assert answer["thread_ts"] == opening["ts"]

    await world.rita.asks("and his phone?", thread=opening)
    assert "budi@example.com" in json.dumps(world.request)
    await world.rita.asks("what did you find?", thread=thread)
    assert "budi" not in json.dumps([world.request, world.posted(GENERAL)])

    log = await world.admin.runs("log")
    assert "look_up_customer\n(private)" in log
    assert "customer_id" not in log


async def test_asked_directly_it_stays_where_it_is(world):
    await world.start(PRIVATE)
    thread = await world.rita.asks("who?", LOOK, channel=world.rita.dm)
    assert len(world.posted()) == 1
    assert "budi@" in world.answers(thread)[0]


async def test_a_write_after_a_private_read_reaches_no_channel_either(world):
    world.workspace.add(Channel("CAPPROVALS", "approvals"))
    await world.start(f'{PRIVATE}{FINANCE}send_to = "CAPPROVALS"')
    mail = call("email_send", to="budi@example.com", subject="Hi", body="+1 202 555 0102")
    await world.rita.asks("mail customer two", LOOK, mail)
    assert world.posted("CAPPROVALS") == []
    assert len(world.posted(GENERAL)) == 1

    await world.finn.clicks(world.finn.inbox[0], "Approve")
    assert len(world.smtp.mails) == 1
    assert len(world.posted(GENERAL)) == 1
    assert "budi" not in await world.admin.runs("log")


async def test_copies_in_the_approvers_channel_and_the_thread_stay_in_step(world):
    world.workspace.add(Channel("CAPPROVALS", "approvals"))
    world.workspace.groups["SFINANCE"].append("USAM")
    await world.start(f'{FINANCE}quorum = 2\nsend_to = "CAPPROVALS"')
    card = await world.rita.proposes(PRICE)
    (copy,) = world.posted("CAPPROVALS")
    for step in (
        world.finn.edits(copy, price="31"),
        world.rita.clicks(card, "Accept edit"),
        world.finn.clicks(copy, "Approve"),
        world.fay.clicks(card, "Approve"),
    ):
        await step
        assert copy["blocks"] == card["blocks"]
    assert "Done" in words(copy)
    assert world.finn.inbox == []

    await world.finn.clicks(copy, "Undo")
    assert "asked to undo request #1" in words(world.cards(copy))


async def test_a_rule_can_send_the_card_to_each_approver_but_not_to_a_guest(world):
    world.workspace.groups["SFINANCE"].append("UGUEST")
    await world.start(f'{FINANCE}send_to = "dm"')
    await world.rita.proposes(PRICE)
    await world.fay.clicks(world.fay.inbox[0], "Deny")
    assert [buttons(card) for card in world.cards()] == [[], [], []]
    assert world.guest.inbox == []


async def test_approvers_who_cannot_see_where_it_was_asked_get_a_copy(world):
    world.workspace.add(Channel("CSECRET", "secret", {"URITA", "UFINN"}))
    await world.start(FINANCE)
    await world.rita.proposes(PRICE)
    assert len(world.cards()) == 1
    await world.rita.proposes(call("delete_customer", customer_id=1), channel="CSECRET")
    assert len(world.finn.inbox) == 0
    assert len(world.fay.inbox) == 1
    await world.rita.proposes(call("delete_customer", customer_id=2), channel=world.rita.dm)
    assert len(world.finn.inbox) == 1
    assert len(world.fay.inbox) == 2


async def test_if_the_bot_is_not_in_the_approvers_channel_they_are_asked_directly(world):
    world.workspace.add(Channel("CAPPROVALS", "approvals", has_bot=False))
    await world.start(f'{FINANCE}send_to = "CAPPROVALS"')
    await world.rita.proposes(PRICE)
    assert "Approve" in buttons(world.finn.inbox[0])


async def test_a_request_that_no_approver_can_be_shown_is_withdrawn(world):
    await world.start()
    world.workspace.channels[world.admin.dm].is_archived = True
    card = await world.rita.proposes(PRICE, channel=world.rita.dm)
    assert world.states == ["cancelled"]
    assert "could not be shown to an approver" in words(card)


async def test_escalation_reaches_new_approvers_who_cannot_see_the_card(world):
    await world.start(f'{FINANCE}escalate = {{ after = "1h", to = "leads" }}')
    await world.rita.proposes(PRICE, channel=world.rita.dm)
    assert world.lena.inbox == []
    await world.later(hours=1)
    await world.lena.clicks(world.lena.inbox[0], "Approve")
    assert world.states == ["done"]
