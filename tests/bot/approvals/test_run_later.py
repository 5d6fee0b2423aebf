"""Approve now, run later."""

import json

import pytest

from askfirst.bot.admin import restore
from askfirst.bot.demo.gemini.server import call
from proposals import FINANCE, MAIL, ORDER, PRICE, price, rules
from world import buttons, until, words

MIDNIGHT = "2027-02-02T00:00+07:00"  # Rita is in Jakarta.
ALLOWED = rules('tools = "set_price"; action = "allow"')


def later(proposal, at="2027-02-02T00:00"):
    inner = proposal["functionCall"]
    return call("askfirst_run_later", at=at, tool=inner["name"], arguments=inner["args"])


async def start(world, settings=FINANCE):
    world.set_clock("2027-02-01T10:00+07:00")
    await world.start(settings)


async def approved(world, *proposals):
    await start(world)
    card = await world.rita.proposes(*(proposals or [later(PRICE)]))
    await world.finn.clicks(card, "Approve")
    return card


async def reload(world, settings, **parts):
    world.configure(settings, **parts)
    await world.admin.runs("reload")


async def is_asked_again_after(world, **time):
    await world.later(**time)
    await until(lambda: "pending" in world.states)  # The bot's own sweep may have got there first.
    await world.settle()


async def restored(world):
    """Returns the number of writes that became unknown."""
    async with world.bot.store.write() as tx:
        count = await restore.make_safe(tx)
    await world.settle()
    return count


async def test_it_waits_for_its_time_and_the_requester_is_told_twice(world):
    await start(world)
    card = await world.rita.proposes(later(PRICE))
    assert "Monday 2027-02-01 17:00 UTC>,* not when it is approved" in words(card)
    await world.finn.clicks(card, "Approve")
    assert "Approved for later" in words(card)
    assert "waits for the time" in world.result["output"]
    assert "to run" in await world.rita.runs("pending")
    await world.start(FINANCE)
    await world.reaches("2027-02-01T23:59+07:00")
    assert world.states == ["approved"]
    await world.reaches(MIDNIGHT)
    assert price(world) == 3000
    assert "now costs $30" in world.answers(world.root_of(card))[-1]


async def test_an_approval_outlasts_the_rules_expiry(world):
    await approved(world, later(PRICE, "2027-03-01T00:00"))
    await world.reaches("2027-02-20T00:00")
    await world.reaches("2027-03-01T00:00+07:00")
    assert world.states == ["done"]


@pytest.mark.parametrize("who", ["rita", "fay", "admin"])
async def test_it_can_be_cancelled_until_then(world, who):
    card = await approved(world)
    await world.sam.clicks(card, "Deny")
    assert world.states == ["approved"]
    await getattr(world, who).clicks(card, "Deny")
    await world.reaches(MIDNIGHT)
    assert price(world) != 3000


@pytest.mark.parametrize(("settings", "approver"), [(FINANCE, "finn"), (ALLOWED, "rita")])
async def test_changed_data_asks_again_once_even_if_a_rule_allows_it(world, settings, approver):
    await start(world, settings)
    card = await world.rita.proposes(later(PRICE))
    if "Approve" in buttons(card):
        await world.finn.clicks(card, "Approve")
    world.shop("UPDATE products SET cents = 100 WHERE sku = 'KET-BLU'")
    await world.reaches(MIDNIGHT)
    assert "The data has changed" in words(card)
    assert "It now runs as soon as it is approved" in words(card)
    await world.later(hours=8)
    await getattr(world, approver).clicks(card, "Approve")
    assert price(world) == 3000


@pytest.mark.parametrize(
    ("back_at", "state"),
    [("02T00:10", "done"), ("02T00:20", "pending"), ("09T00:00", "pending")],
)
async def test_after_long_downtime_it_asks_again(world, back_at, state):
    card = await approved(world)
    await world.stop()
    world.set_clock(f"2027-02-{back_at}+07:00")
    await world.start(FINANCE)
    await world.later()
    assert world.states == [state]
    assert ("Its time has passed" in words(card)) == (state == "pending")


async def test_after_a_long_pause_it_asks_again(world):
    card = await approved(world)
    await world.admin.runs("pause")
    await world.reaches(MIDNIGHT)
    await world.later(hours=1)
    await world.admin.runs("resume")
    assert world.states == ["pending"]
    await world.finn.clicks(card, "Approve")
    assert world.states == ["done"]


@pytest.mark.parametrize("hold", ["pause", "disable set_price"])
async def test_it_asks_again_as_soon_as_a_hold_has_made_it_late(world, hold):
    card = await approved(world)
    await world.admin.runs(hold)
    await world.reaches(MIDNIGHT)
    await world.later(minutes=10)
    assert "On hold" in words(card)
    await is_asked_again_after(world, minutes=6)
    assert "Its time has passed" in words(card)
    assert "needs approving again" in words(world.finn.notifications[-1])


async def test_a_late_plan_does_not_ask_the_requester_about_its_allowed_write(world):
    await start(world, ALLOWED + FINANCE)
    card = await world.rita.proposes(later(PRICE), later(MAIL))
    await world.finn.clicks(card, "Approve")
    await world.admin.runs("pause")
    await world.reaches(MIDNIGHT)
    await is_asked_again_after(world, hours=3)
    assert "#1" not in await world.admin.runs("resume")
    assert "paused" not in await world.rita.runs("pending")
    assert world.states == ["approved", "pending"]
    await world.finn.clicks(card, "Approve")
    assert world.states == ["done", "done"]


@pytest.mark.parametrize("before", [FINANCE, ALLOWED], ids=["approved", "allowed"])
async def test_a_reload_that_needs_other_approvers_asks_them_at_once(world, before):
    await start(world, before)
    card = await world.rita.proposes(later(PRICE, "2027-03-01T00:00"))
    if "Approve" in buttons(card):
        await world.finn.clicks(card, "Approve")
    await world.later(hours=48)
    await reload(world, rules('kind = "write"; approvers = "leads"'))
    assert "needs approving again" in words(world.lena.notifications)
    await world.lena.clicks(card, "Approve")
    assert world.states == ["approved"]
    await world.reaches("2027-03-01T00:00+07:00")
    assert world.states == ["done"]


@pytest.mark.parametrize(
    ("members", "state"),
    [('["UFAY"]', "pending"), ('["UFINN", "ULENA"]', "approved"), ("[]", "approved")],
    ids=["its approver is removed", "another is replaced", "emptied by mistake"],
)
async def test_a_changed_role_asks_again_if_others_must_now_approve(world, members, state):
    settings = rules('kind = "write"; approvers = "pricing"')
    world.set_clock("2027-02-01T10:00+07:00")
    await world.start(settings, roles='pricing = ["UFINN", "UFAY"]')
    await world.finn.clicks(await world.rita.proposes(later(PRICE)), "Approve")
    await reload(world, settings, roles=f"pricing = {members}")
    assert world.states == [state]


async def test_a_mistaken_deny_rule_can_be_taken_back_before_its_time(world):
    await approved(world)
    await reload(world, rules('kind = "write"; action = "deny"'))
    await reload(world, FINANCE)
    await world.reaches(MIDNIGHT)
    assert world.states == ["done"]


@pytest.mark.parametrize(("approvers", "state"), [("UFINN", "approved"), ("leads", "pending")])
async def test_a_sheet_asks_again_only_if_its_votes_no_longer_do(world, approvers, state):
    await start(world)
    sheet = call("apply_sheet", file="p.csv", tool="set_price", columns={"sku": "A", "price": "B"})
    card = await world.rita.proposes(later(sheet), files={"p.csv": b"A,B\nKET-BLU,30\n"})
    await world.finn.clicks(card, "Approve")
    await reload(world, rules(f'kind = "write"; approvers = "{approvers}"'))
    assert world.states == [state]
    await world.lena.clicks(card, "Approve" if state == "pending" else "View")
    await world.reaches(MIDNIGHT)
    assert price(world) == 3000


async def test_a_removed_approver_stops_seeing_a_private_one(world):
    settings = rules('kind = "write"; approvers = "pricing"; private = true')
    world.set_clock("2027-02-01T10:00+07:00")
    await world.start(settings, roles='pricing = ["UFINN", "UFAY"]')
    await world.rita.proposes(later(PRICE))
    await world.finn.clicks(world.finn.inbox[0], "Approve")
    assert "KET-BLU" in words(world.fay.inbox)
    await reload(world, settings, roles='pricing = ["UFINN"]')
    assert "KET-BLU" not in words(world.fay.inbox)
    assert world.states == ["approved"]


async def test_a_restore_before_its_time_withdraws_it_and_tells_the_requester_once(world):
    card = await approved(world, later(PRICE), later(MAIL))
    assert await restored(world) == 0
    assert "Ask again if it should still run" in words(card)
    told = [each for each in world.rita.notifications if "restored" in words(each)]
    assert len([each for each in told if each is not card]) == 1
    await world.reaches(MIDNIGHT)
    assert world.states == ["cancelled", "cancelled"]


async def test_a_restore_after_its_time_leaves_it_unknown(world):
    await approved(world)
    world.set_clock("2027-02-02T00:01+07:00")
    assert await restored(world) == 1
    assert world.states == ["unknown"]


async def test_a_click_on_a_card_whose_time_has_passed_does_not_run_it(world):
    await start(world)
    card = await world.rita.proposes(later(PRICE))
    drawn = json.loads(json.dumps(card))
    world.set_clock("2027-02-02T00:01+07:00")
    await world.finn.clicks(drawn, "Approve")
    assert world.states == ["pending"]
    assert "It now runs as soon as it is approved" in words(card)
    await world.finn.clicks(card, "Approve")
    assert world.states == ["done"]


async def test_a_plan_has_one_time_which_an_edit_keeps_and_an_undo_lacks(world):
    await start(world)
    assert await world.rita.proposes(later(PRICE), MAIL) is None
    assert "one time" in world.result["error"]
    card = await world.rita.proposes(later(PRICE), later(MAIL))
    await world.rita.edits(card, **{"3.price": "31"})
    await world.finn.clicks(card, "Approve")
    assert world.states[2:] == ["approved", "approved"]
    await world.reaches(MIDNIGHT)
    assert price(world) == 3100
    await world.rita.clicks(card, "Undo")
    await world.finn.clicks(world.cards()[-1], "Approve")
    assert world.states[2:] == ["done"] * 3


async def test_a_sheet_can_wait_too(world):
    await start(world)
    sheet = call("apply_sheet", file="p.csv", tool="set_price", columns={"sku": "A", "price": "B"})
    files = {"p.csv": b"A,B\nKET-BLU,30\nKET-RED,31\n"}
    card = await world.rita.proposes(later(sheet), files=files)
    await world.finn.clicks(card, "Approve")
    assert world.states == ["approved"]
    await world.reaches(MIDNIGHT)
    assert price(world) == 3000


async def test_rules_judge_the_time_at_which_it_will_run(world):
    await start(
        world,
        rules("""kind = "write"; when = "now.weekday == 'mon'"; action = "deny\"""") + FINANCE,
    )
    assert await world.rita.proposes(later(PRICE)) is None  # That is still Monday in UTC.
    card = await world.rita.proposes(later(PRICE, "2027-02-02T09:00"))
    await world.finn.clicks(card, "Approve")
    await world.reaches("2027-02-02T09:00+07:00")
    assert world.states == ["refused", "done"]


@pytest.mark.parametrize(
    ("proposal", "cause"),
    [
        (later(PRICE, "2027-02-01T09:00"), "It is now 2027-02-01T10:00 for the requester"),
        (later(PRICE, "2030-01-01T00:00"), "next 366 days"),
        (later(PRICE, "2027-02-02"), "time of day"),
        (later(PRICE, "midnight"), "Write the time like"),
        (later(ORDER), "Only a change"),
        (later(later(PRICE)), "Only a change"),
        (later(call("set_prise")), "no tool called set_prise"),
    ],
)
async def test_a_mistake_goes_back_to_the_model(world, proposal, cause):
    await start(world)
    await world.rita.proposes(proposal)
    assert cause in world.result["error"]


@pytest.mark.parametrize("at", ["2027-03-28T02:30", "2027-10-31T02:30"])
async def test_a_time_that_daylight_saving_skips_or_repeats_is_not_guessed(world, at):
    world.workspace.users["URITA"].fields["tz"] = "Europe/Berlin"
    await start(world)
    await world.rita.proposes(later(PRICE, at))
    assert "The clocks change" in world.result["error"]


async def test_the_log_shows_the_time_that_was_approved(world):
    await approved(world)
    assert "run_at: 2027-02-01T17:00:00Z" in await world.admin.runs("call 1")
