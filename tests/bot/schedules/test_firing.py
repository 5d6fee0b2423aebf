"""Schedules from the settings: when they fire, as whom, and when they stop."""

import pytest

from askfirst.bot.admin import restore
from askfirst.bot.demo.gemini.server import call
from proposals import CUSTOMER, PRICE, price, rules
from world import GENERAL, words

ASK = 'ask = "What is low in stock?"'
READ = 'tool = "check_stock"\nargs = { sku = "KET-BLU" }'
WRITE = 'tool = "set_price"\nargs = { sku = "KET-BLU", price = 30 }'
PRIVATE = rules('tools = "look_up_customer"; action = "allow"; private = true')


def schedule(what, cron="0 9 * * *", channel=GENERAL, user="URITA"):
    return f'[schedules.daily]\ncron = "{cron}"\nuser = "{user}"\nchannel = "{channel}"\n{what}\n'


async def start(world, settings, at="2027-02-01T08:00", **parts):
    world.set_clock(at)
    await world.start(settings, **parts)


async def test_a_question_is_answered_in_its_channel_once_at_its_local_time(world):
    await start(world, schedule(ASK), "2027-02-01T00:00", top='timezone = "Asia/Jakarta"')
    await world.reaches("2027-02-01T08:59+07:00")
    assert world.posted() == []
    world.replies.extend([call("check_stock", sku="KET-BLU"), "Kettles are low."])
    await world.reaches("2027-02-01T09:00:01+07:00")
    await world.later(minutes=1)
    [answer] = world.posted(GENERAL)
    assert "From the schedule `daily` of <@URITA>.\nKettles are low." in words(answer)
    assert "thread_ts" not in answer
    assert world.rows("SELECT requester_id, schedule FROM calls") == [("URITA", "daily")]
    assert "askfirst_make_schedule" not in world.offered


async def test_a_fixed_read_needs_no_model(world):
    await start(world, schedule(READ, user="Rita@example.com"), model='provider = "none"')
    await world.reaches("2027-02-01T09:00")
    [report] = world.posted(GENERAL)
    assert "From the schedule `daily` of <@URITA>" in words(report)
    assert "Blue kettle" in words(report)


async def test_after_downtime_one_firing_is_made_up_and_says_that_it_is_late(world):
    await start(world, schedule(READ))
    await start(world, schedule(READ), "2027-02-05T11:00")
    await world.later()
    await start(world, schedule(READ), "2027-02-05T11:05")
    await world.later()
    [report] = world.posted(GENERAL)
    assert "It is late" in words(report)
    assert "2027-02-05 09:00 UTC" in words(report)


async def test_a_clock_that_jumps_back_does_not_fire_it_again(world):
    await start(world, schedule(READ))
    for time in ("09:00", "08:30", "09:00", "09:01"):
        await world.reaches(f"2027-02-01T{time}")
    assert world.states == ["done"]


@pytest.mark.parametrize("day", ["2027-03-28", "2027-10-31"])
async def test_it_fires_once_on_a_night_of_daylight_saving(world, day):
    settings = schedule(f'{READ}\ntimezone = "Europe/Berlin"', "30 2 * * *")
    await start(world, settings, f"{day}T00:00+02:00")
    for _ in range(12):
        await world.later(minutes=30)
    assert world.states == ["done"]


@pytest.mark.parametrize("what", [ASK, WRITE])
async def test_an_allowed_write_asks_the_owner_and_no_second_request_is_made(world, what):
    allowed = rules('tools = "set_price"; action = "allow"')
    await start(world, schedule(what, "0 * * * *") + allowed)
    world.replies.append(PRICE)
    await world.reaches("2027-02-01T09:00")
    await world.reaches("2027-02-01T10:00")
    [card] = world.cards()
    assert "*Needs* the requester" in words(card)
    assert "From the schedule `daily`" in words(card)
    assert "#1, is still open" in await world.rita.runs("schedules run daily")
    await world.rita.clicks(card, "Approve")
    assert price(world) == 3000


async def test_a_rule_that_names_schedule_frees_its_write(world):
    await start(
        world, schedule(WRITE) + rules('tools = "set_price"; via = "schedule"; action = "allow"')
    )
    await world.reaches("2027-02-01T09:00")
    assert price(world) == 3000


async def test_the_model_is_still_a_schedule_after_a_late_outcome(world):
    await start(world, schedule(ASK) + rules('tools = "set_price"; action = "allow"'))
    world.replies.append(PRICE)
    await world.reaches("2027-02-01T09:00")
    [card] = world.cards()
    await world.sam.asks("what is this?", "A price change.", thread=card)
    world.replies.append(call("set_price", sku="KET-RED", price=1))
    await world.rita.clicks(card, "Approve")
    assert world.states == ["done", "pending"]


@pytest.mark.parametrize(("channel", "state"), [(GENERAL, "refused"), ("dm", "done")])
async def test_a_private_tool_works_only_in_the_owners_direct_messages(world, channel, state):
    await start(world, schedule(ASK, channel=channel) + PRIVATE)
    world.replies.append(CUSTOMER)
    await world.reaches("2027-02-01T09:00")
    assert world.states == [state]
    assert ("look_up_customer" in world.offered) == (state == "done")
    assert "look_up_customer" not in words(world.posted(GENERAL))


async def test_it_cannot_answer_in_someone_elses_direct_messages(world):
    await start(world, schedule(READ, channel=world.sam.dm))
    await world.reaches("2027-02-01T09:00")
    assert world.sam.inbox == []
    assert "is paused" in words(world.rita.inbox)


async def test_three_failures_in_a_row_pause_it_until_it_is_resumed(world):
    failing = schedule(READ) + rules('tools = "check_stock"; action = "deny"')
    await start(world, failing)
    for day in range(1, 6):
        await world.reaches(f"2027-02-0{day}T09:00")
    assert world.states == ["refused"] * 3
    assert "not allowed, by rule 1" in words(world.posted(GENERAL))
    assert "`daily` is paused. It failed 3 times in a row." in words(world.rita.inbox)
    assert "`daily` is paused" in words(world.admin.inbox)
    await start(world, schedule(READ), "2027-02-06T10:00")
    assert "next runs" in await world.rita.runs("schedules resume daily")
    await world.reaches("2027-02-07T09:00")
    assert world.states == ["refused"] * 3 + ["done"]


async def test_a_success_clears_the_failures(world):
    await start(world, schedule(READ))
    for day in range(1, 7):
        await world.admin.runs("enable check_stock" if day == 3 else "disable check_stock")
        await world.reaches(f"2027-02-0{day}T09:00")
    assert world.states == ["refused", "refused", "done", "refused", "refused", "refused"]


async def test_it_pauses_when_its_owner_has_left(world):
    await start(world, schedule(READ))
    world.workspace.users["URITA"].fields["deleted"] = True
    await world.reaches("2027-02-01T09:00")
    assert world.states == []
    assert "Its owner has left" in words(world.admin.inbox)


async def test_a_reload_adds_changes_and_removes_it(world):
    await start(world, "")
    for settings in (schedule(READ), schedule(READ, "0 10 * * *")):
        world.configure(settings)
        assert "Changed: schedules." in await world.admin.runs("reload")
    await world.reaches("2027-02-01T09:30")
    assert world.states == []
    await world.reaches("2027-02-01T10:00")
    world.configure("")
    assert "Changed: schedules." in await world.admin.runs("reload")
    await world.reaches("2027-02-02T10:00")
    assert world.states == ["done"]


async def test_a_restored_backup_fires_nothing(world):
    await start(world, schedule(READ))
    async with world.bot.store.write() as tx:
        await restore.make_safe(tx)
    await world.reaches("2027-02-01T09:00")
    assert world.states == []
    assert "restored from a backup" in words(world.rita.inbox)


async def test_only_its_owner_or_an_admin_can_touch_it(world):
    await start(world, schedule(READ))
    assert "There are no schedules" in await world.sam.runs("schedules")
    assert "You have no schedule called daily" in await world.sam.runs("schedules run daily")
    assert "in the settings file" in await world.rita.runs("schedules delete daily")
    assert "is running now" in await world.admin.runs("schedules run daily")
    assert world.rows("SELECT requester_id, state FROM calls") == [("URITA", "done")]


async def test_the_log_shows_which_schedule_asked_and_why(world):
    await start(world, schedule(f'{WRITE}\nreason = "OPS-3"'))
    await world.reaches("2027-02-01T09:00")
    shown = await world.admin.runs("call 1")
    assert "schedule: daily" in shown
    assert "justification: OPS-3" in shown


async def test_a_fixed_call_of_the_models_tool_for_later_makes_no_card(world):
    arguments = '{ at = "2027-03-01T00:00", tool = "set_price", arguments = {} }'
    await start(world, schedule(f'tool = "askfirst_run_later"\nargs = {arguments}'))
    await world.reaches("2027-02-01T09:00")
    assert world.states == ["invalid"]


@pytest.mark.parametrize(("hours_ahead", "firings"), [(2, 1), (365 * 24, 2)])
async def test_it_goes_on_after_a_clock_that_was_ahead_is_put_right(world, hours_ahead, firings):
    await start(world, schedule(READ))
    for step in (hours_ahead * 3_600, 0):
        world.step = step
        await world.later()
    await world.later(hours=2)
    assert world.states == ["done"] * firings
