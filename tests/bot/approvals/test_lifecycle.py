"""Writes that the model proposes together run in order, and each depends on those before."""

import pytest

from askfirst.bot.demo.gemini.server import call
from proposals import MAIL, REFUND, refund
from world import buttons, words


async def test_editing_an_earlier_write_voids_later_approvals_and_only_counted_votes_show(world):
    await world.start('[[rules]]\ntools = "refund_order"\napprovers = "finance"')
    mail = await world.rita.proposes(refund(600), MAIL)
    first = world.cards()[0]
    await world.admin.clicks(mail, "Approve")
    assert buttons(mail) == ["Deny"]
    await world.finn.edits(first, amount="5")
    for person in (world.finn, world.fay):
        await person.clicks(first, "Approve")
    assert world.states == ["done", "pending"]
    assert "(#1), was edited" in words(mail)
    assert "*Approved* by <@UFAY>." in words(first)
    assert not world.smtp.mails


async def test_writes_of_one_step_run_in_the_order_proposed(world):
    await world.start()
    await world.rita.proposes(REFUND, MAIL)
    refund, mail = world.cards()
    await world.admin.clicks(mail, "Approve")
    assert world.smtp.mails == []
    assert "runs only after #1" in words(mail)
    await world.admin.clicks(refund, "Approve")
    ran = world.rows("SELECT call_id, event FROM audit WHERE event IN ('running', 'done')")
    assert ran == [(1, "running"), (1, "done"), (2, "running"), (2, "done")]


@pytest.mark.parametrize("settings", ["", '[[rules]]\ntools = "email_send"\naction = "allow"'])
async def test_no_mail_follows_a_denied_refund_unless_it_is_approved_again(world, settings):
    await world.start(settings)
    await world.admin.proposes(REFUND, MAIL)
    refund, mail = world.cards()
    if not settings:
        await world.admin.clicks(mail, "Approve")
    await world.admin.clicks(refund, "Deny")
    assert world.smtp.mails == []
    assert world.states == ["cancelled", "pending"]
    assert "refund_order (#1) in the same job. Request #1 was withdrawn." in words(mail)
    await world.admin.clicks(mail, "Approve")
    assert len(world.smtp.mails) == 1


async def test_an_allowed_mail_waits_if_the_refund_before_it_was_invalid(world):
    await world.start('[[rules]]\ntools = "email_send"\naction = "allow"')
    mail = await world.rita.proposes(call("refund_order", order_id=1003), MAIL)
    assert world.states == ["invalid", "pending"]
    assert "Request #1 was invalid" in words(mail)
