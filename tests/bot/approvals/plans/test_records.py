"""Who sees a plan's private write, and what the log keeps of a plan."""

import json

from records import forget, json_rows, stored

from plans import RULES, pay, review, waiting_card
from proposals import rules
from world import GENERAL, words

SECRET = "Often late"


def all_seen_by(person):
    home = person.world.workspace.homes.get(person.id)
    return json.dumps([person.inbox, person.whispers, person.form, home])


async def private_plan(world):
    await world.rita.asks(f"pay, and file: {SECRET}", [pay("A", 10), review(SECRET)])


async def test_a_private_write_is_shown_only_to_the_requester_and_its_approvers(world, office):
    await private_plan(world)
    assert [card for card in world.cards() if card["channel"] == GENERAL] == []
    assert SECRET in words(waiting_card(world, world.rita))
    assert SECRET in words(waiting_card(world, world.lena))
    finns = waiting_card(world, world.finn)
    assert "1000 → 990" in words(finns)
    assert "2. A private write" in words(finns)

    await world.finn.open_home()
    await world.finn.runs("pending")
    await world.finn.clicks(finns, "Edit")
    await world.finn.clicks(finns, "Approve")
    await world.later(hours=13)
    await world.lena.clicks(waiting_card(world, world.lena), "Approve")
    assert office.ran == ["pay A 10", f"review {SECRET}"]
    assert SECRET not in all_seen_by(world.finn)
    assert "review" not in json.dumps([world.finn.inbox, world.finn.whispers]).lower()


async def test_the_buttons_of_anothers_copy_show_nothing_more(world, office):
    await private_plan(world)
    await world.finn.clicks(waiting_card(world, world.lena), "Edit")
    await world.sam.clicks(waiting_card(world, world.lena), "Edit")
    assert SECRET not in all_seen_by(world.finn)
    assert SECRET not in all_seen_by(world.sam)


async def test_an_edit_of_a_private_write_is_not_shown_beside_another_write(world, office):
    await world.rita.proposes(pay("A", 700), review("a bonus of 700"))
    await world.rita.edits(waiting_card(world, world.rita), **{"2.text": SECRET})
    assert "bonus" not in all_seen_by(world.finn)
    assert SECRET not in all_seen_by(world.finn)


async def test_each_write_has_its_own_row_in_the_export_with_its_own_approvers(world, office):
    await private_plan(world)
    await world.finn.clicks(waiting_card(world, world.finn), "Approve")
    await world.lena.clicks(waiting_card(world, world.lena), "Approve")
    _, exported = await world.command("log", "export", "--writes")
    rows = [(r["call"], r["plan"], r["approvers"], r["state"]) for r in json_rows(exported)]
    assert rows == [(1, 1, "UFINN", "done"), (2, 1, "ULENA", "done")]
    assert SECRET not in exported


async def test_forgetting_the_requester_ends_and_empties_their_plan(world, office):
    card = await world.rita.proposes(pay("A", 4_321), pay("B", 8_765))
    await world.finn.open_home()
    await forget(world, "URITA")
    assert world.states == ["cancelled", "cancelled"]
    assert "erased" in words(card)
    for amount in ("4321", "8765"):
        assert f"cents: {amount}" not in words(card)
        assert f"cents: {amount}" not in words(world.workspace.homes["UFINN"])
        assert f'"cents":{amount}'.encode() not in stored(world)


async def test_proposing_a_write_again_does_not_show_the_words_of_its_private_plan(world, office):
    office.unanswered.add("A")
    await private_plan(world)
    await world.finn.clicks(finns := waiting_card(world, world.finn), "Approve")
    await world.lena.clicks(waiting_card(world, world.lena), "Approve")
    await world.finn.clicks(finns, "Propose again")
    assert "This repeats request #1" in words(waiting_card(world, world.finn))
    assert SECRET not in all_seen_by(world.finn)


async def test_nor_does_a_write_that_follows_a_private_one_in_a_step_of_its_own(world, office):
    await world.rita.asks(f"file, then pay: {SECRET}", review(SECRET), pay("A", 10))
    await world.lena.clicks(waiting_card(world, world.lena), "Approve")
    assert "1000 → 990" in words(waiting_card(world, world.finn))
    assert SECRET not in all_seen_by(world.finn)


async def test_a_click_that_cannot_be_checked_does_not_name_the_private_tool(world, office):
    await private_plan(world)
    await world.admin.runs("disable review")
    await world.finn.clicks(waiting_card(world, world.finn), "Approve")
    assert "click again" in world.finn.whispers[-1]
    assert "review" not in world.finn.whispers[-1]


async def test_why_a_private_write_is_refused_is_not_told_to_other_approvers(world, office):
    await private_plan(world)
    ban = rules('tools = "review"; action = "deny"; name = "no reviews"; private = true')
    await world.start(ban + RULES, tools=office.tools)
    await world.finn.clicks(waiting_card(world, world.finn), "Approve")
    assert "was refused" in world.finn.whispers[-1]
    assert "no reviews" not in all_seen_by(world.finn)


async def test_the_reason_for_a_denial_goes_only_to_those_who_see_the_whole_plan(world, office):
    await private_plan(world)
    await world.lena.clicks(waiting_card(world, world.lena), "Deny with a reason…")
    await world.lena.submits(reason=f"{SECRET} is unfair")
    assert "is unfair" in words(world.rita.inbox)
    assert SECRET not in all_seen_by(world.finn)
