"""Editing a plan, leaving a write out of it, and undoing it."""

import copy

import pytest

from askfirst.bot.demo.gemini.server import call
from plans import Office, grant, note, pay, waiting_card
from proposals import FINANCE, refund, rules
from seen import headline
from world import buttons, results_in, words

LEAVE_OUT = "Leave it out"


def fields(person):
    return [block["block_id"] for block in person.form["blocks"] if block["type"] == "input"]


async def test_an_edit_voids_every_vote_and_the_card_says_what_changed(world, office):
    card = await world.rita.proposes(pay("A", 10), grant("editor"))
    await world.lena.clicks(card, "Approve")
    old = copy.deepcopy(card)
    assert await world.rita.edits(card, **{"1.cents": "15"}) == {}
    assert "Edited by <@URITA>. cents: 10 → 15" in words(card)
    assert "so far" not in words(card)
    assert "needs approving again" in words(world.lena.notifications[-1])

    await world.finn.clicks(old, "Approve")
    await world.finn.clicks(card, "Approve")
    assert office.ran == []
    await world.lena.clicks(card, "Approve")
    assert office.ran == ["pay A 15", "grant editor"]


async def test_a_mail_that_still_holds_the_old_amount_is_marked_until_it_is_edited(world):
    await world.start(FINANCE)
    mail = call(
        "email_send", to="cleo@example.org", subject="Hi", body="Your $600.00 is on its way."
    )
    card = await world.rita.proposes(refund(600), mail)
    await world.rita.edits(card, **{"1.amount": "550"})
    assert "body still says 600. In #1, amount was changed from that to 550." in words(card)
    await world.rita.edits(card, **{"2.body": "Your $550 is on its way."})
    assert "still says" not in words(card)


async def test_a_write_that_is_left_out_does_not_run_and_the_model_is_told(world, office):
    card = await world.rita.proposes(pay("A", 10), note("a"), pay("B", 20))
    await world.rita.edits(card, **{"#1": LEAVE_OUT})
    assert "Left out by <@URITA>" in words(card)
    await world.finn.clicks(card, "Approve")
    assert office.ran == ["note a", "pay B 20"]
    assert "Done" in headline(card)
    assert "left it out" in results_in(world.request)[-3]["error"]


async def test_leaving_out_the_write_that_needs_approval_does_not_release_the_rest(world, office):
    card = await world.rita.proposes(pay("A", 10), note("it is paid"))
    await world.finn.edits(card, **{"#1": LEAVE_OUT})
    assert office.ran == []
    await world.finn.clicks(card, "Approve")
    assert office.ran == []
    await world.rita.clicks(card, "Approve")
    assert office.ran == ["note it is paid"]


async def test_leaving_out_everything_points_to_deny(world, office):
    card = await world.rita.proposes(pay("A", 10), pay("B", 20))
    errors = await world.rita.edits(card, **{"#1": LEAVE_OUT, "#2": LEAVE_OUT})
    assert "use Deny" in errors["#1"]


async def test_an_approver_edits_only_the_writes_that_they_may_approve(world, office):
    card = await world.rita.proposes(pay("A", 10), grant("editor"))
    await world.rita.clicks(card, "Edit")
    ritas_form = copy.deepcopy(world.rita.form)
    await world.lena.clicks(card, "Edit")
    assert fields(world.lena) == ["#2", "2.role"]

    world.workspace.modals["ULENA"] = ritas_form
    before = words(card)
    await world.lena.submits(**{"1.cents": "999"})
    assert "may not approve #1" in world.lena.whispers[-1]
    assert words(card) == before


async def test_an_approvers_edit_counts_only_once_the_requester_accepts_it(world, office):
    card = await world.rita.proposes(pay("A", 10), note("a"))
    await world.finn.edits(card, **{"1.cents": "99"})
    assert "accept the edit" in words(world.rita.notifications[-1])
    await world.finn.clicks(card, "Approve")
    assert office.ran == []
    await world.rita.clicks(card, "Accept edit")
    assert office.ran == ["pay A 99", "note a"]
    assert "accepts the edit" not in words(card)


async def test_an_error_stands_by_the_field_of_its_own_write(world, office):
    card = await world.rita.proposes(pay("A", 10), pay("B", 20))
    errors = await world.rita.edits(card, **{"1.cents": "x", "2.cents": "5"})
    assert list(errors) == ["1.cents"]
    errors = await world.rita.submits(**{"2.account": "Z", "2.cents": "5"})
    assert errors == {"2.account": "There is no account Z."}


async def test_an_edit_cannot_make_one_write_the_same_as_another(world, office):
    card = await world.rita.proposes(pay("A", 10), pay("A", 20))
    same = {"2.cents": "It is the same as another write of this plan."}
    assert await world.rita.edits(card, **{"2.cents": "10"}) == same
    assert await world.rita.submits(**{"1.cents": "5", "2.cents": "5"}) == same


async def test_one_edit_can_swap_the_values_of_two_writes(world, office):
    card = await world.rita.proposes(pay("A", 10), pay("B", 20))
    swapped = {"1.account": "B", "1.cents": "20", "2.account": "A", "2.cents": "10"}
    assert await world.rita.edits(card, **swapped) == {}
    await world.finn.clicks(card, "Approve")
    assert office.ran == ["pay B 20", "pay A 10"]


async def test_a_write_can_take_the_values_of_one_that_the_same_edit_leaves_out(world, office):
    card = await world.rita.proposes(pay("A", 10), pay("A", 20))
    assert await world.rita.edits(card, **{"#1": LEAVE_OUT, "2.cents": "10"}) == {}
    await world.finn.clicks(card, "Approve")
    assert office.ran == ["pay A 10"]


@pytest.mark.parametrize(
    ("typed", "errors", "ran"),
    [
        ({"1.cents": "25", "2.cents": "5"}, [], ["pay A 25", "pay B 5"]),
        ({"#1": LEAVE_OUT, "2.cents": "30"}, [], ["pay B 30"]),
        ({"1.cents": "11"}, ["1.cents"], ["pay A 10", "pay B 20"]),
        ({"1.cents": "15", "2.cents": "16"}, ["2.cents"], ["pay A 10", "pay B 20"]),
    ],
)
async def test_a_cap_counts_the_plan_as_the_whole_edit_leaves_it(world, typed, errors, ran):
    office, cap = Office(), 'cap = { sum = "args.cents", max = 30, period = "1d" }'
    await world.start(rules(f'tools = "pay"; approvers = "finance"; {cap}'), tools=office.tools)
    card = await world.rita.proposes(pay("A", 10), pay("B", 20))
    assert list(await world.rita.edits(card, **typed)) == errors
    await world.finn.clicks(card, "Approve")
    assert office.ran == ran


async def test_undo_proposes_the_opposites_in_reverse_and_names_what_has_none(world, office):
    receipt = await world.rita.proposes(pay("A", 10), note("a"), pay("B", 20))
    await world.finn.clicks(receipt, "Approve")
    assert "Undo cannot reverse #2." in words(receipt)
    await world.rita.clicks(receipt, "Undo")
    card = waiting_card(world)
    assert "asked to undo #3, #1." in words(card)
    assert "This does not undo #2." in words(card)
    assert "Undo" not in buttons(receipt)
    await world.finn.clicks(card, "Approve")
    assert office.ran[3:] == ["pay B -20", "pay A -10"]


async def test_undoing_two_writes_to_one_record_ends_with_no_false_warning(world, office):
    receipt = await world.rita.proposes(pay("A", 10), pay("A", 20))
    await world.finn.clicks(receipt, "Approve")
    await world.finn.clicks(receipt, "Approve")
    await world.rita.clicks(receipt, "Undo")
    card = waiting_card(world)
    await world.finn.clicks(card, "Approve")
    assert "990 → 1000" in words(card)
    assert "later change" not in words(card)
    await world.finn.clicks(card, "Approve")
    assert office.balances["A"] == 1_000


async def test_a_denied_undo_can_be_asked_for_again(world, office):
    receipt = await world.rita.proposes(pay("A", 10), pay("B", 20))
    await world.finn.clicks(receipt, "Approve")
    await world.rita.clicks(receipt, "Undo")
    await world.finn.clicks(waiting_card(world), "Deny")
    assert buttons(receipt) == ["Undo"]
