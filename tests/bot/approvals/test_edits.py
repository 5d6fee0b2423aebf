"""Editing a request on its card."""

import copy
from datetime import date
from typing import Literal

import pytest

from askfirst import write_tool
from askfirst.bot.demo.gemini.server import call
from askfirst.bot.slack.cards.controls import OPEN_EDIT
from proposals import FINANCE, PRICE, REFUND, TWO_OF_FINANCE, price, refund, rules
from world import buttons, words

UP_TO_100 = rules(
    'tools = "refund_*"; approvers = "finance"; cap = { sum = "amount", max = 100, period = "1d" }',
    'tools = "refund_*"; action = "deny"',
)


def with_edit_button(card):
    card = copy.deepcopy(card)
    (row,) = [block["elements"] for block in card["blocks"] if block["type"] == "actions"]
    row.append(row[0] | {"action_id": OPEN_EDIT, "text": {"type": "plain_text", "text": "Edit"}})
    return card


async def test_an_edit_is_a_new_revision_under_its_own_rule_and_the_model_is_told(world):
    small = '[[rules]]\ntools = "refund_order"\nwhen = "args.amount < 50"\napprovers = "leads"\n'
    await world.start(small + TWO_OF_FINANCE)
    card = await world.rita.proposes(REFUND)
    await world.finn.clicks(card, "Approve")

    assert await world.rita.edits(card, amount="40") == {}
    assert "0.00 → 40.00" in words(card)
    assert "1 of leads" in words(card)
    assert "so far" not in words(card)
    await world.lena.clicks(card, "Approve")
    assert world.shop("SELECT cents FROM refunds") == [(4000,)]
    assert world.result["output"]["arguments"]["amount"] == "40"
    assert "edited" in world.result["output"]["note"]


async def test_errors_appear_beside_their_fields_and_change_nothing(world):
    denial = '[[rules]]\ntools = "refund_*"\nwhen = "args.amount > 700"\naction = "deny"\n'
    await world.start(denial + FINANCE)
    card = await world.rita.proposes(REFUND)
    await world.finn.clicks(card, "Edit")
    for typed, field, error in (
        ({"amount": "1,50"}, "amount", "plain number"),
        ({"amount": "-1"}, "amount", "greater than 0"),
        ({"order_id": "true"}, "order_id", "integer"),
        ({"reason": "x" * 501}, "reason", "the most is 500"),
        ({"order_id": "77"}, "order_id", "There is no order 77."),
        ({"amount": "701"}, "amount", "not allowed"),
    ):
        assert error in (await world.finn.submits(**typed))[field]
    await world.finn.submits()
    assert "changed nothing" in world.finn.whispers[0]
    assert "revision" not in words(card)


async def test_the_form_has_a_fitting_field_for_each_type_and_keeps_what_was_not_touched(world):
    got = []

    @write_tool
    def book(
        day: date,
        room: Literal["a", "b"],
        catered: bool,
        guests: list[str],
        notes: str,
        agenda: str,
        title: str | None = None,
        seats: int = 4,
    ) -> None:
        """Book a room."""
        got.append((day, room, catered, guests, notes, len(agenda), title, seats))

    await world.start(tools=[book])
    asked = {"day": "2031-01-01", "room": "a", "catered": False, "guests": ["x"], "seats": 9}
    card = await world.admin.proposes(
        call("book", **asked, notes=" a\n", agenda="y" * 4_000, title="T")
    )
    await world.admin.clicks(card, "Edit")
    kinds = [b["element"]["type"] for b in world.admin.form["blocks"] if b["type"] == "input"]
    assert kinds[:3] == ["datepicker", "static_select", "static_select"]
    assert "kept as it is: agenda" in words(world.admin.form)

    typed = {"day": "2031-02-02", "room": "b", "catered": "true", "guests": '["x", "z"]'}
    assert await world.admin.submits(**typed, notes="a", title="", seats="") == {}
    await world.admin.clicks(card, "Approve")
    assert got == [(date(2031, 2, 2), "b", True, ["x", "z"], " a\n", 4_000, None, 4)]


async def test_nobody_changes_and_releases_another_persons_write_alone(world):
    await world.start(FINANCE)
    card = await world.rita.proposes(PRICE)
    await world.finn.edits(card, price="1")
    await world.finn.clicks(card, "Approve")
    await world.finn.clicks(card, "Accept edit")
    assert world.states == ["pending"]
    assert "once the requester accepts" in world.finn.whispers[0]

    await world.rita.clicks(card, "Accept edit")
    assert price(world) == 100
    assert "Edited by <@UFINN>" in words(card)


async def test_an_unaccepted_edit_is_still_unaccepted_after_a_later_revision(world):
    await world.start(FINANCE)
    card = await world.rita.proposes(PRICE)
    await world.finn.edits(card, price="1")
    world.shop("UPDATE products SET cents = 4000")
    await world.fay.clicks(card, "Approve")
    await world.finn.clicks(card, "Approve")
    assert world.states == ["pending"]
    assert "revision 3" in words(card)
    await world.fay.clicks(card, "Approve")
    assert price(world) == 100


async def test_an_edit_into_an_allowing_rule_still_waits_for_the_requester(world):
    allow = '[[rules]]\ntools = "set_price"\nwhen = "args.price > 33"\naction = "allow"\n'
    await world.start(allow + FINANCE)
    card = await world.rita.proposes(PRICE)
    await world.finn.edits(card, price="99")
    await world.finn.clicks(card, "Approve")
    assert world.states == ["pending"]
    await world.rita.clicks(card, "Approve")
    assert price(world) == 9900


async def test_a_form_left_open_cannot_overwrite_a_newer_revision(world):
    await world.start(FINANCE)
    card = await world.rita.proposes(PRICE)
    await world.finn.clicks(card, "Edit")
    await world.rita.edits(card, price="31")
    assert "has changed" in (await world.finn.submits(price="1"))["sku"]
    assert "→ 31.00" in words(card)


async def test_the_form_says_that_an_edit_would_copy_another_request(world):
    await world.start(FINANCE)
    card = await world.rita.proposes(PRICE)
    await world.rita.proposes(call("set_price", sku="KET-BLU", price=5))
    assert "same as request #2" in (await world.fay.edits(card, price="5"))["price"]
    assert world.fay.whispers == []
    assert "revision" not in words(card)


async def test_the_form_says_that_an_edit_would_go_over_a_cap(world):
    await world.start(UP_TO_100)
    card = await world.rita.proposes(refund(60))
    await world.rita.proposes(refund(30))
    assert "not allowed" in (await world.rita.edits(card, amount="71"))["amount"]
    assert await world.rita.submits(amount="70") == {}
    assert "0.00 → 70.00" in words(card)


@pytest.mark.parametrize(("amount", "why"), [("71", "not allowed"), ("30", "same as request #2")])
async def test_what_the_form_had_no_time_to_find_is_refused_later(world, monkeypatch, amount, why):
    monkeypatch.setattr("askfirst.bot.slack.inbound.interactions.CHECK_SECONDS", 0)
    await world.start(UP_TO_100)
    card = await world.rita.proposes(refund(60))
    await world.rita.proposes(refund(30))
    assert await world.rita.edits(card, amount=amount) == {}
    assert why in world.rita.whispers[-1]
    assert "revision" not in words(card)


async def test_the_form_tells_nothing_of_other_requests_to_someone_who_may_no_longer_edit(world):
    await world.start(FINANCE)
    card = await world.rita.proposes(PRICE)
    await world.rita.proposes(call("set_price", sku="KET-BLU", price=5))
    await world.fay.clicks(card, "Edit")
    world.workspace.groups["SFINANCE"].remove("UFAY")
    await world.start(FINANCE)
    assert await world.fay.submits(price="5") == {}
    assert "#2" not in world.fay.whispers[-1]


async def test_an_undo_cannot_be_edited(world):
    await world.start()
    receipt = await world.rita.proposes(PRICE)
    await world.admin.clicks(receipt, "Approve")
    await world.rita.clicks(receipt, "Undo")
    undo = world.cards()[-1]
    assert buttons(undo) == ["Approve", "Deny"]

    # The bot also refuses an edit that reaches it without such a button.
    await world.rita.edits(with_edit_button(undo), price="1")
    assert "An undo cannot be edited." in world.rita.whispers[-1]
    await world.admin.clicks(undo, "Approve")
    assert price(world) == 3499
