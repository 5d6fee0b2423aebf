"""Approving and denying."""

import copy

import pytest

from proposals import FINANCE, MAIL, REFUND
from world import buttons, results_in, words


@pytest.mark.parametrize("who", ["sam", "rita", "guest", "outsider"])
async def test_only_an_admin_can_approve_by_default(world, who):
    await world.start()
    card = await world.rita.proposes(MAIL)
    person = getattr(world, who)
    await person.clicks(card, "Approve")
    assert world.states == ["pending"]
    assert len(person.whispers) == 1
    assert buttons(card) == ["Approve", "Deny", "Edit"]


async def test_by_default_an_admin_may_approve_their_own_request(world):
    await world.start()
    await world.admin.clicks(await world.admin.proposes(MAIL), "Approve")
    assert len(world.smtp.mails) == 1


@pytest.mark.parametrize(
    ("who", "state", "shown"),
    [
        ("admin", "denied", "*Denied* by <@UADMIN>"),
        ("rita", "cancelled", "*Withdrawn* by <@URITA>"),
    ],
)
async def test_an_admin_denies_and_the_requester_withdraws(world, who, state, shown):
    await world.start()
    card = await world.rita.proposes(MAIL)
    old_card = copy.deepcopy(card)
    await world.sam.clicks(card, "Deny")
    assert world.states == ["pending"]

    await getattr(world, who).clicks(card, "Deny")
    await world.admin.clicks(old_card, "Approve")
    assert world.states == [state]
    assert world.smtp.mails == []
    assert shown in words(card)
    assert buttons(card) == []
    assert "nothing ran" in world.result["error"]
    assert "Too late" in world.admin.whispers[-1]


async def test_a_denials_reason_reaches_the_model_which_cannot_ask_again_in_that_turn(world):
    await world.start(FINANCE)
    card = await world.rita.proposes(REFUND)
    await world.sam.clicks(card, "Deny with a reason…")
    assert world.sam.form is None
    assert "not an approver" in world.sam.whispers[0]

    world.replies.append(REFUND)
    await world.finn.clicks(card, "Deny with a reason…")
    await world.finn.submits(reason="Out of warranty.")
    denial, repeat = results_in(world.request)
    assert "Reason: Out of warranty." in denial["error"]
    assert "Out of warranty." in words(card)
    assert "same as request #1. Request #1 was denied" in repeat["error"]
    assert world.cards() == [card]

    assert await world.rita.proposes(REFUND, thread=world.root_of(card)) is not card
