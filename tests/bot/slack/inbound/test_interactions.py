"""A click counts, or the person who clicked is told why not."""

import asyncio

import pytest

from askfirst.bot.approvals import clicks
from askfirst.bot.approvals.votes import Voting
from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.server import Fault
from askfirst.bot.slack.commands import dispatch
from askfirst.bot.slack.commands.info import InfoCommands
from world import GENERAL, buttons, until, words

PRICE = call("set_price", sku="KET-BLU", price=10)
FINANCE = '[[rules]]\ntools = ["set_price"]\napprovers = ["finance"]\n'
LIMITED = Fault(retry_after=1)


@pytest.fixture
async def card(world):
    """Pending, and proposed so long ago that the bot remembers nobody."""
    await world.start(FINANCE)
    card = await world.rita.proposes(PRICE)
    await world.later(minutes=2)
    return card


def fail(world, *methods, times=1_000):
    for method in methods:
        world.slack.faults[method].extend([LIMITED] * times)


async def fails_once_more(world, method):
    left = len(world.slack.faults[method])
    await until(lambda: len(world.slack.faults[method]) < left)


@pytest.mark.parametrize("method", ["users.info", "usergroups.users.list"])
@pytest.mark.parametrize(("label", "state"), [("Deny", "denied"), ("Approve", "done")])
async def test_a_click_counts_after_a_rate_limit(world, card, method, label, state):
    fail(world, method, times=2)
    await world.finn.clicks(card, label)
    assert world.states == [state]


async def test_an_edit_is_saved_after_a_rate_limit(world, card):
    await world.rita.clicks(card, "Edit")
    await world.later(minutes=2)
    fail(world, "usergroups.users.list", times=3)
    await world.rita.submits(price="11")
    assert "Edited by" in words(card)


async def test_a_form_is_run_after_a_rate_limit(world):
    await world.start(FINANCE)
    await world.rita.runs("run set_price")
    await world.later(minutes=2)
    fail(world, "usergroups.users.list", times=3)
    await world.rita.submits(sku="KET-BLU", price="10")
    assert world.states == ["pending"]


async def test_a_button_that_names_no_request_is_answered(world, card):
    (actions,) = [block for block in card["blocks"] if block["type"] == "actions"]
    actions["elements"][0]["value"] = "?"
    await world.finn.clicks(card, "Approve")
    assert "no record of this card" in world.finn.whispers[-1]


async def test_an_approval_does_not_overtake_a_denial_that_waits_for_slack(world, card):
    fail(world, "users.info", times=1)
    await world.finn.click(card, "Deny")
    await world.fay.clicks(card, "Approve")
    assert world.states == ["denied"]


async def test_a_click_that_waits_for_slack_survives_a_restart(world, card):
    fail(world, "users.info")
    await world.finn.click(card, "Deny")
    await fails_once_more(world, "users.info")
    await world.stop()
    world.slack.faults.clear()
    await world.start(FINANCE)
    assert world.states == ["denied"]


async def test_in_a_long_outage_the_person_hears_that_the_click_waits_and_then_that_it_failed(
    world, card
):
    fail(world, "users.info")
    await world.finn.click(card, "Deny")
    await until(lambda: len(world.slack.faults["users.info"]) < 999)
    world.offset += clicks.TELL_AFTER
    assert "Your click is saved" in (await until(lambda: world.finn.whispers))[0]
    await world.later(seconds=clicks.GIVE_UP_AFTER)
    assert "Please click again" in world.finn.whispers[-1]
    assert world.states == ["pending"]


async def test_clicks_behind_one_that_waits_are_answered_with_it(world, card, monkeypatch):
    monkeypatch.setattr("askfirst.bot.runtime.workers.MAX_BACKOFF", 0.05)
    fail(world, "users.info")
    for person in (world.finn, world.finn, world.fay):
        await person.click(card, "Deny")
    await fails_once_more(world, "users.info")
    await fails_once_more(world, "users.info")
    world.offset += clicks.TELL_AFTER
    assert "Your click is saved" in (await until(lambda: world.fay.whispers))[0]
    world.offset += clicks.GIVE_UP_AFTER
    await world.settle()
    assert "Please click again" in world.fay.whispers[-1]
    assert words(world.finn.whispers).count("Your click is saved") == 1


async def test_a_click_that_breaks_the_bot_is_answered_and_blocks_no_other(world, monkeypatch):
    async def broken(*arguments):
        raise RuntimeError

    monkeypatch.setattr(Voting, "approve", broken)
    await world.start(FINANCE)
    card = await world.rita.proposes(PRICE)
    await world.finn.clicks(card, "Approve")
    assert "Something went wrong" in world.finn.whispers[-1]
    await world.finn.clicks(card, "Deny")
    assert world.states == ["denied"]


@pytest.mark.parametrize("label", ["Approve", "Edit"])
async def test_a_refusal_outlasts_a_rate_limit_and_a_restart(world, card, label):
    fail(world, "chat.postEphemeral", "chat.postMessage")
    await world.sam.clicks(card, label)
    await world.stop()
    world.slack.faults.clear()
    await world.start(FINANCE)
    await world.later(seconds=2)
    assert "not an approver" in world.sam.whispers[0]


async def test_a_refusal_that_is_late_comes_by_direct_message(world, card):
    world.slack.faults["chat.postEphemeral"].append(Fault(retry_after=300))
    await world.sam.clicks(card, "Approve")
    await world.later(seconds=301)
    assert "not an approver" in words(world.sam.notifications)


async def test_a_refusal_on_a_card_that_starts_a_thread_shows_beside_the_card(world):
    await world.start(FINANCE)
    await world.rita.runs("run set_price")
    await world.rita.submits(sku="KET-BLU", price="10")
    await world.later(hours=13)
    await world.sam.clicks(world.cards()[0], "Approve")
    (refusal,) = [m for m in world.workspace.messages if m.get("only_for") == "USAM"]
    assert "thread_ts" not in refusal


@pytest.mark.parametrize("method", ["users.info", "views.open"])
async def test_a_form_that_does_not_open_says_so(world, card, method):
    fail(world, method, times=1)
    await world.finn.clicks(card, "Edit")
    assert "Please click again" in world.finn.whispers[-1]


async def test_the_home_tab_catches_up_after_a_rate_limit(world, card):
    fail(world, "views.publish", times=1)
    await world.finn.open_home()
    await world.later(seconds=2)
    fail(world, "views.publish", times=1)
    await world.finn.clicks(world.workspace.homes["UFINN"], "Deny")
    await world.later(seconds=2)
    assert buttons(world.workspace.homes["UFINN"]) == []


@pytest.fixture
def released(monkeypatch):
    """`/askfirst status` is slow, and ends when this is set."""
    released, status = asyncio.Event(), InfoCommands.status

    async def slow(*arguments):
        await released.wait()
        return await status(*arguments)

    monkeypatch.setattr(InfoCommands, "status", slow)
    monkeypatch.setattr(dispatch, "ANSWER_SECONDS", 0.01)
    return released


async def test_a_slow_commands_reply_outlasts_a_rate_limit(world, released):
    await world.start()
    fail(world, "chat.postEphemeral", "chat.postMessage", times=1)
    await world.rita.command(GENERAL, "/askfirst status")
    released.set()
    await world.settle()
    await world.later(seconds=2)
    assert "Running" in world.rita.whispers[-1]
    await world.later(hours=1)
    assert world.rita.inbox == []


async def test_a_slow_command_that_a_restart_cut_short_says_so(world, released):
    await world.start()
    await world.rita.command(GENERAL, "/askfirst status")
    await until(lambda: world.rows("SELECT 1 FROM outbox"))
    await world.start()
    await world.later(minutes=6)
    assert "/askfirst status has not finished" in words(world.rita.inbox)


async def test_a_slow_view_opens_at_once_and_is_filled_in(world, monkeypatch):
    monkeypatch.setattr("askfirst.bot.slack.inbound.viewer.QUICK_SECONDS", 0)
    await world.start()
    mail = call("email_send", to="ana@example.com", subject="Hi", body="Many words. " * 500)
    await world.sam.clicks(await world.rita.proposes(mail), "View")
    views = [method for method, _ in world.slack.calls if method.startswith("views.")]
    assert views == ["views.open", "views.update"]
    assert "Many words." in words(world.sam.form)
