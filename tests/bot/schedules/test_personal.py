"""Schedules that people make by asking."""

import copy

import pytest

from askfirst.bot.admin import forget
from askfirst.bot.demo.gemini.server import call
from world import GENERAL, words


def make(name="low-stock", cron="0 9 * * MON", **more):
    return call("askfirst_make_schedule", name=name, cron=cron, ask="What is low?", **more)


async def made(world, settings="", **more):
    world.set_clock("2027-02-03T08:00")
    await world.start(settings)
    card = await world.rita.proposes(make(**more))
    await world.rita.clicks(card, "Approve")
    return card


async def test_the_card_shows_three_times_in_their_zone_and_only_they_confirm(world):
    world.set_clock("2027-02-03T08:00")
    await world.start('[[rules]]\nkind = "write"\napprovers = "finance"')
    card = await world.rita.proposes(make())
    for shown in ("At 09:00 on Monday", "Asia/Jakarta", "Monday 22 February 2027 at 09:00"):
        assert shown in words(card)
    await world.admin.clicks(card, "Approve")
    assert world.states == ["pending"]
    await world.rita.clicks(card, "Approve")
    world.replies.append("Kettles.")
    await world.reaches("2027-02-08T09:00+07:00")
    assert "Kettles." in words(world.rita.inbox)
    assert "What is low?" in str(world.request["contents"])


async def test_its_time_can_be_edited_on_the_card(world):
    await world.start()
    card = await world.rita.proposes(make())
    assert "five fields" in str(await world.rita.edits(card, cron="at nine"))
    await world.rita.submits(cron="30 7 * * FRI")
    assert "At 07:30 on Friday" in words(card)


@pytest.mark.parametrize(
    ("proposal", "cause"),
    [
        (make("other", "*/5 * * * *"), "at most every 15 minutes"),
        (make("other", "0,5 9 1 * *"), "at most every 15 minutes"),
        (make("other", timezone="Berlin"), 'Did you mean "Europe/Berlin"?'),
        (make("Low-Stock", "0 8 * * *"), "has a schedule called"),
        (make("other"), "can have 1 schedules"),
    ],
)
async def test_limits_and_mistakes_are_told_before_any_card(world, proposal, cause):
    await made(world, "[limits]\nschedules_per_user = 1")
    assert await world.rita.proposes(proposal) is None
    assert cause in world.result["error"]


async def test_with_a_limit_of_none_the_tool_is_not_offered(world):
    await world.start("[limits]\nschedules_per_user = 0")
    assert await world.rita.proposes(make()) is None
    assert "askfirst_make_schedule" not in world.offered


async def test_a_schedule_cannot_make_another(world):
    await made(world)
    world.replies.append(make("child"))
    await world.rita.runs("schedules run low-stock")
    assert world.states == ["done", "refused"]


async def test_it_stops_when_its_owner_leaves_the_channel(world):
    await made(world, where="this channel")
    world.workspace.channels[GENERAL].absent.add("URITA")
    await world.reaches("2027-02-08T09:00+07:00")
    assert "Its owner is not in its channel" in words(world.rita.inbox)


async def test_an_admin_sees_that_it_exists_but_not_what_it_asks(world):
    await made(world)
    assert "What is low?" in await world.rita.runs("schedules")
    listed = await world.admin.runs("schedules")
    assert "`low-stock#1`" in listed
    assert "What is low?" not in listed
    assert "is deleted" in await world.admin.runs("schedules delete low-stock#1")


async def test_app_home_fires_it_once_for_a_double_tap_and_pauses_and_deletes_it(world):
    await made(world)
    await world.rita.open_home()
    drawn = copy.deepcopy(world.workspace.homes["URITA"])
    await world.rita.clicks(drawn, "Run now")
    await world.rita.clicks(drawn, "Run now")
    assert world.rows("SELECT firings FROM schedules") == [(1,)]
    await world.rita.clicks(drawn, "Pause")
    assert "Paused." in words(world.workspace.homes["URITA"])
    await world.rita.clicks(drawn, "Delete")
    assert "Schedules" not in words(world.workspace.homes["URITA"])


async def test_forget_deletes_it(world):
    await made(world)
    erased = await forget.forget(world.bot.store, "UADMIN", "URITA", None)
    assert "Schedules that they made: 1" in forget.counts(erased)
    assert world.rows("SELECT name FROM schedules") == []


async def test_forget_erases_its_name_from_its_firings(world):
    await made(world)
    world.replies.extend([call("check_stock", sku="KET-BLU"), "Kettles."])
    await world.reaches("2027-02-08T09:00+07:00")
    await forget.forget(world.bot.store, "UADMIN", "URITA", None)
    for table in ("calls", "turns", "audit_content"):
        assert "low-stock" not in str(world.rows(f"SELECT * FROM {table}"))
