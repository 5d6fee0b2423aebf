"""A plan's writes run in order, each as it was shown, and stop at the first that is not done."""

import asyncio

import pytest

from askfirst.bot.demo.gemini.server import call
from plans import RULES, grant, note, pay, waiting_card
from proposals import rules
from seen import headline
from world import GENERAL, buttons, until, words

SHEET = call("apply_sheet", file="p.csv", tool="pay", columns={"account": "A", "cents": "C"})


async def sheet_then_note(world, rows):
    await world.rita.asks("pay", [SHEET, note("all paid")], files={"p.csv": b"A,C\n" + rows})
    return waiting_card(world)


async def test_a_failure_stops_the_rest_and_the_receipt_says_what_ran(world, office):
    office.declined.add("B")
    card = await world.rita.proposes(pay("A", 1), pay("B", 1), note("paid"))
    await world.finn.clicks(card, "Approve")
    assert office.ran == ["pay A 1"]
    assert "Partly done" in headline(card)
    for line in ("*Ran:* #1.", "changed nothing: #2.", "*Did not run:* #3.", "declined it"):
        assert line in words(card)
    assert "#2 did not end done" in world.result["error"]


async def test_an_unknown_outcome_stops_the_rest_for_good(world, office):
    office.unanswered.add("A")
    card = await world.rita.proposes(pay("A", 1), note("paid"))
    await world.finn.clicks(card, "Approve")
    assert "Outcome unknown" in headline(card)
    await world.finn.clicks(card, "It happened")
    assert office.ran == ["pay A 1"]
    assert world.states == ["done", "cancelled"]
    assert "Partly done" in headline(card)


async def test_an_unknown_write_of_a_plan_can_be_proposed_again_alone(world, office):
    office.unanswered.add("B")
    card = await world.rita.proposes(pay("A", 1), pay("B", 1), note("paid"))
    await world.finn.clicks(card, "Approve")
    office.unanswered.clear()
    await world.finn.clicks(card, "Propose again")
    await world.fay.clicks(waiting_card(world), "Approve")
    assert office.ran == ["pay A 1", "pay B 1", "pay B 1"]
    assert world.states == ["done", "done", "cancelled", "done"]


async def test_nothing_starts_if_a_later_write_is_out_of_date(world, office):
    card = await world.rita.proposes(pay("A", 1), pay("B", 1))
    office.balances["B"] = 50
    await world.finn.clicks(card, "Approve")
    assert office.ran == []
    assert "50 → 49" in words(card)
    assert "#2: The data has changed" in words(card)
    await world.finn.clicks(card, "Approve")
    assert office.ran == ["pay A 1", "pay B 1"]


async def test_nothing_starts_if_a_later_write_is_now_refused(world, office):
    card = await world.rita.proposes(note("a"), pay("B", 1))
    del office.balances["B"]
    await world.finn.clicks(card, "Approve")
    assert office.ran == []
    assert "There is no account B." in words(card)
    assert buttons(card) == []


async def test_when_one_write_changes_what_the_next_showed_the_rest_go_back(world, office):
    card = await world.rita.proposes(pay("A", 1), pay("A", 2), note("paid"))
    await world.finn.clicks(card, "Approve")
    assert office.ran == ["pay A 1"]
    assert "999 → 997" in words(card)
    assert "*Ran:* #1." in words(card)
    assert "Nothing ran" not in words(card)
    await world.finn.clicks(card, "Approve")
    assert office.ran == ["pay A 1", "pay A 2", "note paid"]


async def test_denying_the_rest_leaves_a_receipt_of_what_ran(world, office):
    card = await world.rita.proposes(pay("A", 1), pay("A", 2))
    await world.finn.clicks(card, "Approve")
    await world.fay.clicks(card, "Deny")
    assert "Partly done" in headline(card)
    assert "*Did not run:* #2." in words(card)
    assert buttons(card) == ["Undo"]


async def test_a_voter_who_lost_their_role_releases_nothing(world, office):
    card = await world.rita.proposes(grant("editor"), pay("A", 1))
    await world.finn.clicks(card, "Approve")
    world.workspace.groups["SFINANCE"] = ["UFAY"]
    await world.later(minutes=2)
    await world.lena.clicks(card, "Approve")
    assert office.ran == []
    assert "Approve" in buttons(card)


@pytest.mark.parametrize(
    ("hold", "release"), [("pause", "resume"), ("disable note", "enable note")]
)
async def test_a_hold_between_two_writes_keeps_the_rest_waiting(world, office, hold, release):
    office.after_paying = lambda: world.admin.hasty.command(GENERAL, f"/askfirst {hold}")
    card = await world.rita.proposes(pay("A", 1), note("paid"))
    await world.finn.clicks(card, "Approve")
    assert office.ran == ["pay A 1"]
    assert "On hold" in headline(card)
    assert buttons(card) == ["Stop"]
    await world.admin.runs(release)
    assert office.ran == ["pay A 1", "note paid"]


async def test_a_plan_does_not_start_while_a_later_tool_is_disabled(world, office):
    card = await world.rita.proposes(pay("A", 1), note("paid"))
    await world.admin.runs("pause")
    await world.finn.clicks(card, "Approve")
    await world.admin.runs("disable note")
    await world.admin.runs("resume")
    assert office.ran == []
    await world.admin.runs("enable note")
    assert office.ran == ["pay A 1", "note paid"]


async def test_stop_during_a_write_ends_those_after_it(world, office):
    office.after_paying = (release := asyncio.Event()).wait
    card = await world.rita.proposes(pay("A", 1), note("paid"))
    await world.finn.hasty.click(card, "Approve")
    await until(lambda: "Stop" in buttons(card))
    await world.rita.hasty.click(card, "Stop")
    await until(lambda: world.states == ["running", "cancelled"])
    release.set()
    await world.settle()
    assert office.ran == ["pay A 1"]
    assert "Partly done" in headline(card)
    assert "withdrawn" in world.result["error"]


async def test_a_restart_keeps_the_votes_so_far(world, office):
    card = await world.rita.proposes(pay("A", 1), grant("editor"))
    await world.finn.clicks(card, "Approve")
    await world.start(RULES, tools=office.tools)
    assert office.ran == []
    await world.lena.clicks(card, "Approve")
    assert office.ran == ["pay A 1", "grant editor"]


async def test_a_restart_during_a_write_runs_neither_it_nor_the_rest(world, office):
    office.after_paying = asyncio.Event().wait
    card = await world.rita.proposes(pay("A", 1), note("paid"))
    await world.finn.hasty.click(card, "Approve")
    await until(lambda: office.ran)
    await world.start(RULES, tools=office.tools)
    assert world.states == ["unknown", "cancelled"]
    assert office.ran == ["pay A 1"]
    assert "It happened" in buttons(card)


async def test_new_rules_for_one_write_void_the_votes_on_all(world, office):
    card = await world.rita.proposes(pay("A", 1), note("paid"), grant("editor"))
    await world.finn.clicks(card, "Approve")
    await world.start(rules('tools = "note"; approvers = "admins"') + RULES, tools=office.tools)
    await world.lena.clicks(card, "Approve")
    await world.admin.clicks(card, "Approve")
    assert office.ran == []
    await world.finn.clicks(card, "Approve")
    assert office.ran == ["pay A 1", "note paid", "grant editor"]


@pytest.mark.sqlite
async def test_after_a_restore_every_open_write_of_a_plan_is_unknown(world, office):
    card = await world.rita.proposes(pay("A", 1), note("paid"))
    assert (await world.command("db", "backup", "backup.db"))[0] == 0
    await world.stop()
    assert (await world.command("db", "restore", "backup.db"))[0] == 0
    await world.start(RULES, tools=office.tools)
    assert world.states == ["unknown", "unknown"]
    await world.finn.clicks(card, "It did not")
    await world.finn.clicks(card, "It did not")
    assert world.states == ["failed", "failed"]
    assert office.ran == []


async def test_what_follows_a_sheet_runs_once_every_row_is_done(world, office):
    card = await sheet_then_note(world, b"A,1\nB,2")
    assert "rows to apply: 2" in words(card)
    await world.finn.clicks(card, "Approve")
    assert office.ran == ["pay A 1", "pay B 2", "note all paid"]


async def test_what_follows_a_sheet_does_not_run_if_a_row_failed(world, office):
    office.declined.add("A")
    await world.finn.clicks(await sheet_then_note(world, b"A,1\nB,2"), "Approve")
    assert office.ran == ["pay B 2"]


async def test_what_follows_a_sheet_with_a_rejected_row_is_not_offered(world, office):
    card = await sheet_then_note(world, b"A,1\nZ,2")
    assert "all paid" not in words(card)
    await world.finn.clicks(card, "Approve")
    assert office.ran == ["pay A 1"]
    assert "rejected rows" in world.result["error"]
