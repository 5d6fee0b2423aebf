"""In App Home, nothing slides under a finger: a card keeps its place until the tab is reopened."""

import copy

from askfirst.bot.slack.commands.home import CARDS
from proposals import FINANCE, MAIL, PRICE, REFUND, price, refund
from world import words


async def opened(person):
    await person.open_home()
    return home_of(person)


def home_of(person):
    return copy.deepcopy(person.world.workspace.homes[person.id])


def first_card(home):
    kinds = [block["type"] for block in home["blocks"]]
    return home | {"blocks": home["blocks"][: kinds.index("divider")]}


async def test_a_decided_card_keeps_its_place_with_nothing_to_tap_twice(world):
    await world.start(FINANCE)
    await world.rita.proposes(PRICE)
    await world.rita.proposes(REFUND)
    await world.finn.clicks(first_card(await opened(world.finn)), "Approve")
    receipt = words(first_card(home_of(world.finn)))
    assert "Done" in receipt
    assert "Undo" not in receipt
    assert price(world) == 3_000
    assert world.states == ["done", "pending"]
    assert "Request #2" in words(first_card(await opened(world.finn)))


async def test_home_follows_edits_other_peoples_decisions_and_expiry(world):
    await world.start(FINANCE)
    first, _ = await world.rita.proposes(REFUND), await world.rita.proposes(PRICE)
    await opened(world.finn)
    await world.rita.edits(first, amount="40")
    assert "0.00 → 40.00" in words(home_of(world.finn))
    await world.fay.clicks(first, "Deny")
    assert "Denied" in words(first_card(home_of(world.finn)))
    await world.later(hours=25)
    assert "Expired" in words(home_of(world.finn))


async def test_a_new_request_goes_below_the_cards_that_are_there(world):
    await world.start(FINANCE)
    await world.rita.proposes(PRICE)
    before = await opened(world.finn)
    await world.rita.proposes(REFUND, MAIL)
    assert first_card(home_of(world.finn))["blocks"] == first_card(before)["blocks"]
    assert "2. Send an email" in words(home_of(world.finn))


async def test_cards_keep_their_places_across_a_restart(world):
    await world.start(FINANCE)
    await world.rita.proposes(PRICE)
    await world.rita.proposes(REFUND)
    home = await opened(world.finn)
    await world.start(FINANCE)
    await world.finn.clicks(first_card(home), "Approve")
    assert "Request #1" in words(first_card(home_of(world.finn)))


async def test_home_says_when_more_are_waiting_than_it_shows(world):
    await world.start(FINANCE)
    for amount in range(1, CARDS + 2):
        await world.rita.proposes(refund(amount))
    assert "There are more" in words(await opened(world.finn))
