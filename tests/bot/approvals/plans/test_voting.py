"""Writes that are proposed together share one card, and none runs until all are approved."""

import copy

from askfirst.bot.approvals.plans import MAX_WRITES
from askfirst.bot.demo.gemini.server import call
from plans import RULES, Office, grant, note, pay
from proposals import ORDER, rules
from seen import headline
from world import buttons, results_in, words


async def test_one_card_numbers_the_writes_and_shows_what_each_changes(world, office):
    card = await world.rita.proposes(pay("A", 10), ORDER, pay("B", 20))
    assert world.cards() == [card]
    assert buttons(card) == ["Approve", "Deny", "Edit"]
    for shown in ("1. Pay from an account · #1", "1000 → 990", "2. Pay", "· #3", "2000 → 1980"):
        assert shown in words(card)
    assert "please do it" in words(card)

    await world.finn.clicks(card, "Approve")
    assert office.ran == ["pay A 10", "pay B 20"]
    assert "Done" in headline(card)
    assert results_in(world.request)[-1] == {"output": "Paid."}


async def test_a_click_counts_for_the_writes_that_the_person_may_approve(world, office):
    card = await world.rita.proposes(note("first"), pay("A", 10), grant("editor"))
    assert "Allowed by a rule" in words(card)
    assert "1 of finance for #2" in words(card)
    await world.finn.clicks(card, "Approve")
    assert office.ran == []
    assert "of finance" not in words(card)
    assert "1 of leads for #3: <@ULENA>" in words(card)

    await world.finn.clicks(card, "Approve")
    assert "already" in world.finn.whispers[-1]
    await world.sam.clicks(card, "Approve")
    await world.rita.clicks(card, "Approve")
    assert office.ran == []
    await world.lena.clicks(card, "Approve")
    assert office.ran == ["note first", "pay A 10", "grant editor"]
    assert "<@UFINN>, <@ULENA>" in words(card)


async def test_a_plan_of_allowed_writes_waits_for_nobody(world, office):
    card = await world.rita.proposes(note("a"), note("b"))
    assert office.ran == ["note a", "note b"]
    assert "Approve" not in buttons(card)
    assert "Done" in headline(card)


async def test_one_bad_write_keeps_all_from_being_offered_and_the_model_can_correct_it(
    world, office
):
    for bad in (pay("Z", 1), call("pay", account="A"), call("pai", account="A", cents=1)):
        assert await world.rita.proposes(note("a"), bad) is None
        spoiled = results_in(world.request)[-2]["error"]
        assert "propose again all the writes" in spoiled
    root = await world.rita.asks("again", [note("a"), pay("Z", 1)], [note("a"), pay("A", 1)])
    assert office.ran == []
    await world.finn.clicks(world.cards(root)[0], "Approve")
    assert office.ran == ["note a", "pay A 1"]


async def test_deny_ends_every_write_and_the_model_answers_at_once(world, office):
    card = await world.rita.proposes(pay("A", 10), grant("editor"), note("sent"))
    await world.lena.clicks(card, "Approve")
    await world.finn.clicks(card, "Deny")
    assert world.states == ["denied"] * 3
    assert "Nothing ran." in words(card)
    assert "was denied" in world.answers(world.root_of(card))[-1]
    assert office.ran == []


async def test_the_model_cannot_offer_a_denied_plans_mail_again(world, office):
    root = await world.rita.asks("do it", [pay("A", 10), note("it is paid")], [note("it is paid")])
    await world.finn.clicks(world.cards(root)[0], "Deny")
    assert office.ran == []
    assert world.states == ["denied", "denied", "refused"]


async def test_caps_add_up_across_a_plan(world):
    office = Office()
    cap = 'cap = { sum = "args.cents", max = 25, period = "1d" }'
    await world.start(rules(f'tools = "pay"; action = "allow"; {cap}') + RULES, tools=office.tools)
    card = await world.rita.proposes(pay("A", 20), pay("B", 20))
    assert office.ran == []
    assert "1 of finance for #2" in words(card)


async def test_the_earliest_expiry_ends_the_whole_plan(world):
    office = Office()
    short = rules('tools = "grant"; approvers = "leads"; expires = "1h"')
    await world.start(short + RULES, tools=office.tools)
    card = await world.rita.proposes(pay("A", 10), grant("editor"))
    await world.lena.clicks(card, "Approve")
    old = copy.deepcopy(card)
    await world.later(minutes=61)
    assert world.states == ["expired", "expired"]
    await world.finn.clicks(old, "Approve")
    assert office.ran == []


async def test_people_are_reminded_of_a_plan_once(world, office):
    card = await world.rita.proposes(pay("A", 10), pay("B", 10))
    await world.later(hours=13)
    assert sum("is still waiting" in text for text in world.answers(world.root_of(card))) == 1


async def test_a_repeat_within_a_plan_runs_once(world, office):
    card = await world.rita.proposes(pay("A", 10), pay("A", 10), pay("B", 1))
    await world.finn.clicks(card, "Approve")
    assert office.ran == ["pay A 10", "pay B 1"]


async def test_the_largest_plan_fits_a_card_and_a_larger_one_is_refused(world, office):
    writes = [grant(f"{n} " + "long " * 500) for n in range(MAX_WRITES + 1)]
    assert await world.rita.proposes(*writes) is None
    assert f"{MAX_WRITES} writes" in world.result["error"]

    card = await world.rita.proposes(*writes[:-1])
    assert f"{MAX_WRITES}. Grant" in words(card)
    assert "cannot show everything" in words(card)
    await world.lena.clicks(card, "View")
    assert "0 long" in words(world.lena.form)
    await world.lena.clicks(card, "Edit")
    assert world.lena.form["callback_id"] == "edit_form"
    await world.lena.clicks(card, "Approve")
    assert len(office.ran) == MAX_WRITES


async def test_saying_stop_withdraws_the_whole_plan(world, office):
    card = await world.rita.proposes(note("a"), pay("A", 10))
    await world.rita.asks("stop", thread=world.root_of(card))
    assert world.states == ["cancelled", "cancelled"]
    assert "Withdrawn" in headline(card)


async def test_a_plan_is_one_line_among_the_pending_requests(world, office):
    await world.rita.proposes(pay("A", 10), grant("editor"))
    for person in (world.rita, world.lena, world.admin):
        listed = await person.runs("pending")
        assert listed.count("Needs approval") == 1
        assert "a plan of 2 writes" in listed
    assert "*Waiting for approval* 1" in await world.admin.runs("status")
