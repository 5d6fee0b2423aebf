"""A reload that replaces a request's approvers reaches it while it waits."""

import copy

import pytest
from payments import outcomes, pay, send_sheet

from world import buttons, words

SOURCE = '[sources.bank]\ntype = "python"\npath = "bank.py"\n'
RULE = '[[rules]]\ntools = "pay"\n'
BANK = '''
from askfirst import write_tool

@write_tool
def pay(account: str, cents: int) -> str:
    """Pay into one account."""
    return "Paid."
'''


def approved_by(approver, *, private=False):
    return f'{RULE}approvers = "{approver}"\nprivate = {str(private).lower()}\n'


async def start(world, rules):
    (world.folder / "bank.py").write_text(BANK)
    await world.start(SOURCE + rules)


async def reload(world, rules):
    world.configure(SOURCE + rules)
    await world.admin.runs("reload")


def cards_of(person):
    return [card for card in person.world.cards() if card["channel"] == person.dm]


async def test_a_waiting_sheet_goes_to_its_new_approver(world):
    await start(world, approved_by("ULENA"))
    card = await send_sheet(world.rita, "A,5", "B,6")
    assert not world.finn.notifications

    await reload(world, approved_by("UFINN"))
    assert world.finn.notifications
    await world.lena.clicks(card, "Approve")
    assert world.states == ["pending"]

    await world.finn.clicks(card, "Approve")
    assert outcomes(world) == ["done", "done"]


async def test_a_private_sheet_is_taken_from_its_old_approver(world):
    await start(world, approved_by("ULENA", private=True))
    await send_sheet(world.rita, "SECRET-A,5", "SECRET-B,6", channel=world.rita.dm)
    (lenas,) = cards_of(world.lena)
    files_before = world.lena.files
    assert "SECRET-A" in words(lenas)

    await reload(world, approved_by("UFINN", private=True))
    assert "SECRET-A" not in words(lenas)
    assert buttons(lenas) == []

    (finns,) = cards_of(world.finn)
    await world.finn.clicks(finns, "Approve")
    assert outcomes(world) == ["done", "done"]
    assert world.lena.files.items() <= files_before.items()


async def test_a_new_rule_for_one_row_adds_its_approver_to_the_sheet(world):
    await start(world, approved_by("ULENA"))
    card = await send_sheet(world.rita, "A,5", "B,500")
    large = f'{RULE}when = "args.cents > 100"\napprovers = "UFINN"\n'
    await reload(world, large + approved_by("ULENA"))
    await world.lena.clicks(card, "Approve")
    assert world.states == ["pending"]

    await world.finn.clicks(card, "Approve")
    assert outcomes(world) == ["done", "done"]


@pytest.mark.parametrize(
    "rules",
    [approved_by("ULENA") + 'expires = "2h"', RULE + 'action = "deny"'],
    ids=["another expiry", "denied"],
)
async def test_a_reload_that_names_no_new_approver_leaves_a_sheet_alone(world, rules):
    await start(world, approved_by("ULENA"))
    card = await send_sheet(world.rita, "A,5", "B,6")
    before = copy.deepcopy(card)
    await reload(world, rules)
    assert card == before


async def test_a_private_request_changes_hands_while_its_tool_is_disabled(world):
    await start(world, approved_by("ULENA", private=True))
    await world.rita.proposes(pay("SECRET-A", 5), channel=world.rita.dm)
    (lenas,) = cards_of(world.lena)
    await world.admin.runs("disable pay")
    await reload(world, approved_by("UFINN", private=True))
    assert "SECRET-A" not in words(lenas)

    await world.admin.runs("enable pay")
    (finns,) = cards_of(world.finn)
    await world.finn.clicks(finns, "Approve")
    assert world.states == ["done"]
