"""Private tools, and who may see a result."""

import json

from askfirst import Context, read_tool
from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.workspace import Channel
from proposals import CUSTOMER, FINANCE
from world import GENERAL, words

LEADS = '[[rules]]\ntools = "look_up_customer"\napprovers = "leads"\n'
PRIVATE = '[[rules]]\ntools = "look_up_customer"\naction = "allow"\nprivate = true\n'


async def test_a_read_that_became_private_is_not_answered_in_the_channel(world):
    await world.start(LEADS)
    card = await world.rita.proposes(CUSTOMER)
    await world.start(LEADS + "private = true")
    await world.lena.clicks(card, "Approve")
    assert world.states == ["refused"]
    assert "Budi" not in words(world.posted())


async def test_a_personal_or_approved_result_is_hidden_from_others_in_the_thread(world):
    @read_tool
    def my_salary(ctx: Context) -> str:
        """Return the requester's salary."""
        return "98,765"

    rule = '[[rules]]\ntools = "look_up_customer"\napprovers = ["requester", "leads"]\nquorum = 2'
    await world.start(rule, tools=[my_salary])
    thread = await world.rita.asks("mine?", [call("my_salary"), CUSTOMER], "Done.")
    for person in (world.rita, world.lena):
        await person.clicks(world.cards()[0], "Approve")
    assert "98,765" in str(world.request)
    assert "Budi" in str(world.request)
    await world.sam.asks("what were they?", "No idea.", thread=thread)
    assert "98,765" not in str(world.request)
    assert "Budi" not in str(world.request)


async def test_a_moved_request_keeps_its_history_and_an_undo_stays_by_its_receipt(world):
    await world.start(PRIVATE)
    thread = await world.rita.asks("Budi is customer 2", "Noted.")
    price = call("set_price", sku="TEA-POT", price=9)
    await world.rita.asks("cut the price, and look him up", price, CUSTOMER, thread=thread)
    (card,) = world.cards(thread)
    await world.admin.clicks(card, "Approve")
    assert "Budi is customer 2" in str(world.request)
    await world.admin.clicks(card, "Undo")
    assert "asked to undo request #1" in words(world.admin.inbox)
    assert "asked to undo" not in words(world.rita.inbox)


async def test_a_private_request_moves_to_direct_messages_and_can_go_on_there(world):
    await world.start(PRIVATE)
    thread = await world.rita.asks("who is customer two?", call("search_products"), CUSTOMER)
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


async def test_a_private_request_made_in_a_direct_message_stays_there(world):
    await world.start(PRIVATE)
    thread = await world.rita.asks("who?", CUSTOMER, channel=world.rita.dm)
    assert len(world.posted()) == 1
    assert "budi@" in world.answers(thread)[0]


async def test_a_write_after_a_private_read_reaches_no_channel_either(world):
    world.workspace.add(Channel("CAPPROVALS", "approvals"))
    await world.start(f'{PRIVATE}{FINANCE}send_to = "CAPPROVALS"')
    mail = call("email_send", to="budi@example.com", subject="Hi", body="+1 202 555 0102")
    await world.rita.asks("mail customer two", CUSTOMER, mail)
    assert world.posted("CAPPROVALS") == []
    assert len(world.posted(GENERAL)) == 1

    await world.finn.clicks(world.finn.inbox[0], "Approve")
    assert len(world.smtp.mails) == 1
    assert len(world.posted(GENERAL)) == 1
    assert "budi" not in await world.admin.runs("log")
