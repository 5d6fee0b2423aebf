"""Reminders, escalation and expiry."""

import copy

from proposals import FINANCE, PRICE, REFUND, TWO_OF_FINANCE, refund
from world import buttons, words


async def test_a_new_member_of_a_role_gets_the_card_by_the_reminder(world):
    await world.start('[[rules]]\ntools = "refund_order"\napprovers = "finance"\nsend_to = "dm"')
    await world.rita.proposes(refund(5))
    world.workspace.groups["SFINANCE"] = ["USAM"]
    await world.later(hours=13)
    await world.sam.clicks(world.sam.inbox[0], "Approve")
    assert world.states == ["done"]


async def test_writes_that_expire_together_ask_nobody_to_approve_again(world):
    await world.start()
    await world.rita.proposes(refund(1), refund(2), refund(3))
    await world.later(hours=25)
    assert world.states == ["expired"] * 3
    assert "approving again" not in words(world.posted())


async def test_escalation_reaches_new_approvers_who_cannot_see_the_card(world):
    await world.start(f'{FINANCE}escalate = {{ after = "1h", to = "leads" }}')
    await world.rita.proposes(PRICE, channel=world.rita.dm)
    assert world.lena.inbox == []
    await world.later(hours=1)
    await world.lena.clicks(world.lena.inbox[0], "Approve")
    assert world.states == ["done"]


async def test_a_request_expires_after_one_reminder_and_the_requester_is_told(world):
    await world.start()
    card = await world.rita.proposes(PRICE)
    for _ in range(4):
        await world.later(hours=5)
    (reminder,) = world.answers(world.root_of(card))
    assert "is still waiting" in reminder
    assert "<@UADMIN>" in reminder

    await world.later(hours=4.1)
    assert "Expired" in words(card)
    assert buttons(card) == []
    assert "expired" in world.answers(world.root_of(card))[-1]


async def test_an_approver_who_can_no_longer_see_the_card_gets_a_copy_with_the_reminder(world):
    await world.start()
    await world.rita.proposes(PRICE)
    assert world.admin.inbox == []
    world.workspace.channels["CGENERAL"].members = {"URITA"}
    await world.later(hours=13)
    assert [buttons(message)[0] for message in world.admin.inbox] == ["Approve"]


async def test_time_passes_while_the_bot_is_down_and_a_click_after_expiry_does_not_count(world):
    await world.start(f'{FINANCE}expires = "1h"')
    swept, clicked = await world.rita.proposes(PRICE), await world.rita.proposes(REFUND)
    await world.stop()
    world.offset += 3_700
    await world.start(f'{FINANCE}expires = "1h"')
    await world.finn.clicks(copy.deepcopy(clicked), "Approve")
    await world.later()
    assert world.states == ["expired", "expired"]
    assert "expired" in world.finn.whispers[0]
    assert "still waiting" not in words(world.thread(world.root_of(swept)))


async def test_another_role_can_approve_after_a_set_time_and_votes_are_kept(world):
    await world.start(f'{TWO_OF_FINANCE}escalate = {{ after = "2h", to = "leads" }}')
    card = await world.rita.proposes(PRICE)
    await world.finn.clicks(card, "Approve")
    await world.lena.clicks(card, "Approve")
    assert world.states == ["pending"]

    await world.later(hours=2)
    assert "<@ULENA>" in words(card)
    assert "<@ULENA>" in world.answers(world.root_of(card))[0]
    await world.lena.clicks(card, "Approve")
    assert world.states == ["done"]
