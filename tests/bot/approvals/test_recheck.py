"""A request is checked again at each vote, and before it runs."""

import copy

import pytest

from askfirst import Change, Stale, write_tool
from askfirst.bot.demo.gemini.server import call
from proposals import FINANCE, PRICE, REFUND, TWO_OF_FINANCE, price, refund
from world import words


@pytest.mark.parametrize(("click", "state"), [("Deny", "denied"), ("Approve", "done")])
async def test_room_in_a_cap_does_not_take_a_request_from_its_approvers(world, click, state):
    cap = 'cap = { sum = "amount", max = 40, period = "1d" }\napprovers = "requester"'
    rule = '[[rules]]\ntools = "refund_*"'
    await world.start(f'{rule}\n{cap}\n{rule}\napprovers = "finance"')
    first, second = [await world.rita.proposes(refund(amount)) for amount in (25, 20)]
    await world.rita.clicks(first, "Deny")
    await world.rita.clicks(second, "Approve")
    await world.finn.clicks(second, click)
    assert world.states == ["cancelled", state]


async def test_if_the_data_has_changed_nothing_runs_and_the_card_shows_the_new_state(world):
    await world.start(TWO_OF_FINANCE)
    card = await world.rita.proposes(PRICE)
    old_card = copy.deepcopy(card)
    world.shop("UPDATE products SET cents = 4000")
    for person in (world.finn, world.fay):
        await person.clicks(card, "Approve")
    assert price(world) == 4000
    assert world.states == ["pending"]
    assert "40.00 → 30.00" in words(card)
    assert "The data has changed" in words(card)
    assert "needs approving again" in world.answers(world.root_of(card))[0]

    await world.finn.clicks(old_card, "Approve")
    await world.fay.clicks(card, "Approve")
    assert price(world) == 4000
    assert "did not count" in world.finn.whispers[0]
    await world.finn.clicks(card, "Approve")
    assert price(world) == 3000


async def test_a_new_preview_is_matched_against_the_rules_again(world):
    denial = '[[rules]]\ntools = "set_price"\nwhen = "before.price > 35"\naction = "deny"\n'
    await world.start(denial + FINANCE)
    card = await world.rita.proposes(PRICE)
    world.shop("UPDATE products SET cents = 4000")
    await world.finn.clicks(card, "Approve")
    assert world.states == ["refused"]
    assert price(world) == 4000


async def test_a_row_that_has_gone_fails_the_call_before_it_starts(world):
    await world.start()
    card = await world.rita.proposes(call("delete_customer", customer_id=4))
    world.shop("DELETE FROM customers")
    await world.admin.clicks(card, "Approve")
    assert "There is no customer 4." in words(card)
    assert "running" not in await world.events(1)


@pytest.mark.parametrize("settings", ["", '[[rules]]\ntools = "bump"\naction = "allow"'])
async def test_a_tool_that_finds_the_data_stale_sends_the_call_back_to_a_person(world, settings):
    level = [1]

    @write_tool
    def bump() -> None:
        """Bump."""
        level[0] += 1
        if level[0] == 2:
            raise Stale

    bump.preview(lambda: Change(level[0], level[0] + 1))
    await world.start(settings, tools=[bump])
    card = await world.admin.proposes(call("bump"))
    if not settings:
        await world.admin.clicks(card, "Approve")
    assert world.states == ["pending"]
    assert "value: 2 → 3" in words(card)
    await world.admin.clicks(card, "Approve")
    assert world.states == ["done"]
    assert level == [3]


async def test_a_changed_tool_voids_the_votes_and_a_removed_one_ends_the_call(world):
    def version(number):
        def old(count: int) -> str:
            """Do it."""
            return "old"

        def new(count: int) -> str:
            """Do it."""
            return "new"

        function = (old, new)[number]
        function.__name__ = "act"
        return [write_tool(function)]

    await world.start(TWO_OF_FINANCE, tools=version(0))
    card, other = [await world.rita.proposes(call("act", count=n)) for n in (1, 2)]
    await world.finn.clicks(card, "Approve")
    await world.start(TWO_OF_FINANCE, tools=version(1))
    await world.fay.clicks(card, "Approve")
    assert "The tool has changed" in words(card)
    assert "so far" not in words(card)
    for person in (world.finn, world.fay):
        await person.clicks(card, "Approve")
    assert world.result == {"output": "new"}

    await world.start(TWO_OF_FINANCE)
    await world.finn.clicks(other, "Approve")
    assert world.states == ["done", "refused"]
    assert "has been removed" in words(other)


@pytest.mark.parametrize("change", ["quorum", "denial", "left the role", "deactivated"])
async def test_rules_and_membership_are_checked_again_when_the_call_runs(world, change):
    await world.start(FINANCE)
    await world.admin.runs("pause")
    await world.finn.clicks(await world.rita.proposes(REFUND), "Approve")
    assert world.states == ["approved"]

    stricter = {"quorum": 'approvers = "finance"\nquorum = 2', "denial": 'action = "deny"'}
    if change == "left the role":
        world.workspace.groups["SFINANCE"].remove("UFINN")
    if change == "deactivated":
        world.workspace.users["UFINN"].fields["deleted"] = True
    extra = f'[[rules]]\ntools = "refund_*"\n{stricter[change]}\n' if change in stricter else ""
    await world.start(extra + FINANCE)
    await world.admin.runs("resume")
    assert world.states == ["refused" if change == "denial" else "pending"]
    assert world.shop("SELECT * FROM refunds") == []
