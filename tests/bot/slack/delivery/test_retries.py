"""What Slack refuses in one place arrives later, or in another."""

import pytest
from records import forget, stored

from askfirst.bot.demo.gemini.server import call, error
from askfirst.bot.demo.slack.server import Fault
from askfirst.bot.demo.slack.workspace import Channel
from world import GENERAL, buttons, words

PRICE = call("set_price", sku="KET-BLU", price=10)
FINANCE = '[[rules]]\ntools = ["set_price"]\napprovers = ["finance"]\n'
APPLY = call(
    "apply_sheet", file="a.csv", tool="set_price", columns={"sku": "sku", "price": "price"}
)
SHEET = {"a.csv": b"sku,price\nKET-BLU,10\n"}


async def approved_while_away(world, members=None):
    """Gives the card in a channel that the bot had left when its copy was approved."""
    channel = Channel("CTEAM", "team", members)
    world.workspace.add(channel)
    await world.start(f'{FINANCE}send_to = "dm"')
    card = await world.rita.proposes(PRICE, channel=channel.id)
    channel.has_bot = False
    await world.finn.clicks(world.finn.inbox[0], "Approve")
    assert "Needs approval" in words(card)
    return card


@pytest.mark.parametrize("members", [None, {"URITA"}], ids=["public", "private"])
async def test_a_card_catches_up_when_the_bot_is_invited_back(world, members):
    card = await approved_while_away(world, members)
    await world.rita.invite_bot("CTEAM")
    await world.settle()
    assert "Done" in words(card)


async def test_it_catches_up_without_an_event_and_across_a_restart(world):
    card = await approved_while_away(world)
    for _ in range(3):
        await world.later(hours=1)
    await world.start(FINANCE)
    world.workspace.channels["CTEAM"].has_bot = True
    await world.later(hours=1)
    assert "Done" in words(card)
    assert world.rows("SELECT 1 FROM outbox") == []
    assert (await world.events(1)).count("undelivered") == 1


async def test_after_a_week_the_bot_stops_trying_but_a_click_still_mends_the_card(world):
    card = await approved_while_away(world)
    await world.later(hours=24 * 8)
    assert world.rows("SELECT 1 FROM outbox") == []
    world.workspace.channels["CTEAM"].has_bot = True
    await world.fay.clicks(card, "Approve")
    assert "Done" in words(card)


async def test_a_card_that_was_deleted_is_replaced_by_copies(world):
    await world.start(f"{FINANCE}quorum = 2")
    card = await world.rita.proposes(PRICE)
    world.workspace.messages.remove(card)
    await world.finn.clicks(card, "Approve")
    assert world.rows("SELECT 1 FROM outbox") == []
    await world.fay.clicks(world.fay.inbox[0], "Approve")
    assert world.states == ["done"]


async def test_a_request_goes_on_if_only_the_requesters_card_is_refused(world):
    await world.start(f'{FINANCE}send_to = "dm"')
    world.workspace.channels[GENERAL].is_archived = True
    await world.rita.proposes(PRICE)
    assert "Approve" in buttons(world.finn.inbox[0])


async def test_it_is_withdrawn_if_the_approvers_copies_are_refused_too(world):
    await world.start(f'{FINANCE}send_to = "dm"')
    for channel_id in (GENERAL, world.finn.dm, world.fay.dm):
        world.workspace.channels[channel_id].is_archived = True
    await world.rita.proposes(PRICE)
    assert "Request #1 was withdrawn" in words(world.rita.inbox)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [("The answer.", "The answer."), (error(400, "No."), "The model refused")],
    ids=["answer", "notice"],
)
async def test_what_a_channel_refuses_goes_to_the_person_who_asked(world, reply, expected):
    await world.start()
    world.workspace.channels[GENERAL].has_bot = False
    await world.rita.asks("hi", reply)
    why, said = world.rita.inbox
    assert "not_in_channel" in words(why)
    assert expected in words(said)


async def test_a_sheets_card_says_when_its_file_is_missing(world):
    world.slack.scopes.remove("files:write")
    await world.start()
    await world.rita.proposes(APPLY, files=SHEET)
    assert "View has every row" in words(world.posted()[-1])


async def test_a_sheets_outcomes_follow_its_card_when_that_catches_up(world):
    await world.start(f'{FINANCE}send_to = "dm"')
    await world.rita.proposes(APPLY, files=SHEET)
    world.workspace.channels[GENERAL].has_bot = False
    await world.finn.clicks(world.finn.inbox[0], "Approve")
    await world.rita.invite_bot(GENERAL)
    await world.settle()
    names = [file["name"] for m in world.posted(GENERAL) for file in m.get("files", ())]
    assert names == ["request-1-changes.csv", "request-1-outcomes.csv"]


async def test_a_new_card_that_its_channel_refuses_goes_to_the_approvers_directly(world):
    await world.start(FINANCE)
    world.workspace.channels[GENERAL].has_bot = False
    await world.rita.proposes(PRICE)
    assert "Deny" in buttons(world.rita.inbox[0])
    await world.finn.clicks(world.finn.inbox[0], "Approve")
    assert world.states == ["done"]


async def test_forget_drops_what_slack_has_yet_to_take_for_that_person_only(world):
    await world.start()
    world.slack.faults["chat.postMessage"].append(Fault(retry_after=300))
    await world.rita.asks("hi", "Rita's secret.")
    thread = await world.sam.asks("hi", "Sam's answer.")
    await forget(world, "URITA")
    assert b"Rita's secret" not in stored(world)
    await world.later(minutes=6)
    assert "Rita's secret" not in words(world.posted())
    assert world.answers(thread) == ["Sam's answer."]


async def test_what_the_first_release_left_in_the_outbox_is_delivered(world):
    await world.start(FINANCE)
    await world.rita.proposes(PRICE)
    await world.sam.runs("run search_products")
    await world.sam.submits()
    await world.stop()
    world.workspace.notifications.clear()
    world.rows(
        "INSERT INTO outbox (tag, lane, purpose, subject_id, text, details, not_before) VALUES "
        "('a', 'CGENERAL', 'nudge', 1, 'reminder', NULL, 0), "
        "('b', 'route:1', 'route', 1, '', NULL, 0), "
        "('c', 'CGENERAL', 'result', 2, '', NULL, 0), "
        """('d', 'CGENERAL', 'notice', 1, 'It was not run.', '{"only_for":"ULENA"}', 0)"""
    )
    await world.start(FINANCE)
    assert "is still waiting" in words(world.finn.notifications)
    assert words(world.sam.whispers).count("KET-BLU") == 2
    assert world.lena.whispers == ["It was not run."]
    assert world.rows("SELECT 1 FROM outbox") == []
