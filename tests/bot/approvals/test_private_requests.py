"""A private request is seen only by its requester and those who can approve it today."""

import copy
import json

import pytest
from payments import Payments, pay, send_sheet, sheet_rows

from world import buttons, words


def rule(approver):
    return f'[[rules]]\ntools = "pay"\nprivate = true\napprovers = "{approver}"\n'


PYTHON_SOURCE = '[sources.bank]\ntype = "python"\npath = "bank.py"\n'
BANK = '''
from askfirst import write_tool

@write_tool
def pay(account: str, cents: int) -> str:
    """Pay into one account."""
    return "Receipt R-9090."
'''


@pytest.fixture
def payments():
    return Payments()


def card_of(person):
    return next(card for card in reversed(person.world.cards()) if card["channel"] == person.dm)


async def replace_approver(world, account="A"):
    """Rita's request waits for Lena, and then a reload gives it to Finn. Returns Lena's card."""
    (world.folder / "bank.py").write_text(BANK)
    await world.start(PYTHON_SOURCE + rule("ULENA"))
    await world.rita.proposes(pay(account, 5), channel=world.rita.dm)
    lenas = copy.deepcopy(card_of(world.lena))
    world.configure(PYTHON_SOURCE + rule("UFINN"))
    await world.admin.runs("reload")
    return lenas


async def test_a_new_approver_is_told_and_can_approve(world):
    await replace_approver(world)
    assert world.finn.notifications
    await world.finn.clicks(card_of(world.finn), "Approve")
    assert "R-9090" in words(card_of(world.rita))


async def test_a_replaced_approver_sees_no_later_edit_and_no_result(world):
    await replace_approver(world)
    await world.rita.edits(card_of(world.rita), cents="4321")
    assert "cents: 4321" not in words(world.lena.inbox)
    assert "no longer one of its approvers" in words(world.lena.inbox)
    assert not any(map(buttons, world.lena.inbox))

    await world.finn.clicks(card_of(world.finn), "Approve")
    assert "R-9090" in words(card_of(world.rita))
    assert "R-9090" not in words(world.lena.inbox)


async def test_a_replaced_approver_cannot_open_it_from_the_old_buttons(world):
    lenas = await replace_approver(world, "A" * 2_000)  # A card that is cut short has View.
    await world.rita.edits(card_of(world.rita), cents="987654321")
    for label in ("View", "Edit"):
        await world.lena.clicks(lenas, label)
        assert "987654321" not in json.dumps([world.lena.form, world.lena.whispers])


@pytest.mark.parametrize("first_is", ["pending", "unknown"])
async def test_a_duplicate_of_anothers_private_request_is_a_request_of_its_own(
    world, payments, first_is
):
    payments.unanswered.add("A")
    await world.start(rule("ULENA"), tools=payments.tools)
    await world.rita.proposes(pay("A", 5), channel=world.rita.dm)
    if first_is == "unknown":
        await world.lena.clicks(card_of(world.lena), "Approve")
    card = await world.sam.proposes(pay("A", 5), channel=world.sam.dm)
    assert "#1" not in words(world.sam.inbox) + json.dumps(world.request["contents"])
    assert "Approve" in buttons(card)


async def test_an_edit_gives_no_hint_of_anothers_private_request(world, payments):
    await world.start(rule("ULENA"), tools=payments.tools)
    await world.rita.proposes(pay("A", 5), channel=world.rita.dm)
    card = await world.sam.proposes(pay("A", 6), channel=world.sam.dm)
    await world.sam.edits(card, cents="5")
    assert "#1" not in words([*world.sam.inbox, *world.sam.whispers])
    assert "cents: 5" in words(card)


async def test_a_sheet_gives_no_hint_of_anothers_private_request(world, payments):
    await world.start(rule("ULENA"), tools=payments.tools)
    await world.rita.proposes(pay("A", 5), channel=world.rita.dm)
    card = await send_sheet(world.sam, "A,5", "B,6", channel=world.sam.dm)
    assert "#1" not in words(card)
    assert [row["row remark"] for row in sheet_rows(world)] == ["", ""]


async def test_a_duplicate_of_ones_own_private_request_points_to_it(world, payments):
    await world.start(rule("ULENA"), tools=payments.tools)
    await world.rita.proposes(pay("A", 5), channel=world.rita.dm)
    await world.rita.asks("again", pay("A", 5), channel=world.rita.dm)
    assert "#1" in world.result["error"]
