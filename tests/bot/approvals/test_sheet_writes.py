"""A sheet's row is a write like any other: duplicates, late results, caps, pauses and outages."""

import pytest
from payments import Payments, outcomes, pay, send_sheet, sheet_rows

from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.server import Fault
from seen import headline
from world import GENERAL, buttons, until, words

RULE = '[[rules]]\ntools = "pay"\n'
FINANCE = f'{RULE}approvers = "finance"\n'
MAIL = call("email_send", to="ada@example.com", subject="Paid", body="All 4 are paid.")


@pytest.fixture
def payments():
    return Payments()


def allowed_up_to(count):
    return f'{RULE}action = "allow"\ncap = {{ max = {count}, period = "1d" }}\n{FINANCE}'


async def stop_during_first_row(world, payments, card, approver):
    payments.block("A")
    await approver.hasty.click(card, "Approve")
    await payments.reaches("A")
    await until(lambda: "Stop" in buttons(card))
    await world.rita.hasty.click(card, "Stop")
    await until(lambda: not world.rows("SELECT id FROM clicks"))
    payments.release("A")
    await world.settle()


async def test_a_row_equal_to_an_open_write_is_not_run_and_points_to_it(world, payments):
    await world.start(tools=payments.tools)
    single = await world.sam.proposes(pay("A", 5))
    await world.admin.clicks(await send_sheet(world.rita, "A,5", "B,6"), "Approve")
    assert payments.started == ["B"]
    assert "#1" in sheet_rows(world)[0]["row remark"]

    await world.admin.clicks(single, "Approve")
    assert payments.started == ["B", "A"]


async def test_a_row_equal_to_an_unknown_write_is_not_run_and_points_to_it(world, payments):
    payments.unanswered.add("A")
    await world.start(tools=payments.tools)
    await world.admin.clicks(await world.sam.proposes(pay("A", 5)), "Approve")
    await world.admin.clicks(await send_sheet(world.rita, "A,5", "B,6"), "Approve")
    assert payments.started == ["A", "B"]
    assert "#1" in sheet_rows(world)[0]["row remark"]


async def test_a_row_equal_to_a_row_of_another_open_sheet_is_not_run(world, payments):
    await world.start(tools=payments.tools)
    first = await send_sheet(world.sam, "A,5", "B,6")
    await world.admin.clicks(await send_sheet(world.rita, "A,5", "C,7"), "Approve")
    assert "#1" in sheet_rows(world)[0]["row remark"]

    await world.admin.clicks(first, "Approve")
    assert payments.started == ["C", "A", "B"]


async def test_a_write_equal_to_an_open_row_gets_no_card_and_points_to_the_sheet(world, payments):
    await world.start(tools=payments.tools)
    await send_sheet(world.rita, "A,5", "B,6")
    assert await world.sam.proposes(pay("B", 6)) is None
    assert "#1" in world.result["error"]


async def test_a_write_equal_to_an_unknown_row_is_not_run_and_points_to_the_sheet(world, payments):
    payments.unanswered.add("A")
    await world.start(f'{RULE}action = "allow"', tools=payments.tools)
    await world.rita.clicks(await send_sheet(world.rita, "A,5", "B,6"), "Approve")
    await world.sam.proposes(pay("A", 5))
    assert payments.started == ["A", "B"]
    assert "#1" in world.result["error"]


async def test_a_write_equal_to_a_row_that_is_done_can_run(world, payments):
    payments.unanswered.add("A")
    await world.start(f'{RULE}action = "allow"', tools=payments.tools)
    await world.rita.clicks(await send_sheet(world.rita, "A,5", "B,6"), "Approve")
    await world.sam.proposes(pay("B", 6))
    assert payments.started == ["A", "B", "B"]


async def test_a_write_cannot_be_edited_to_equal_an_open_row(world, payments):
    await world.start(tools=payments.tools)
    await send_sheet(world.rita, "A,5", "B,6")
    card = await world.sam.proposes(pay("B", 7))
    errors = await world.sam.edits(card, cents="6")
    assert "cents: 7" in words(card)
    assert "#1" in str([errors, world.sam.whispers])


async def test_a_row_that_overruns_its_timeout_and_then_succeeds_ends_done(world):
    payments = Payments(timeout=0.05)
    payments.block("A")
    await world.start(tools=payments.tools)
    card = await send_sheet(world.rita, "A,5", "B,6")
    await world.admin.clicks(card, "Approve")
    assert outcomes(world) == ["unknown", "done"]

    payments.release("A")
    await until(lambda: "Done" in headline(card))
    await world.settle()
    assert outcomes(world) == ["done", "done"]
    assert "It did not" not in buttons(card)


async def test_nobody_can_say_that_a_row_did_not_happen_while_it_is_still_running(world):
    payments = Payments(timeout=0.05)
    payments.block("A")
    await world.start(tools=payments.tools)
    card = await send_sheet(world.rita, "A,5", "B,6")
    await world.admin.clicks(card, "Approve")
    await world.admin.clicks(card, "It did not")
    assert outcomes(world) == ["unknown", "done"]
    assert "still running" in world.admin.whispers[-1]


async def test_a_mail_proposed_beside_a_sheet_is_not_sent_after_stop(world, payments):
    await world.start('[[rules]]\ntools = "email_send"\naction = "allow"', tools=payments.tools)
    card = await send_sheet(world.rita, "A,1", "B,2", "C,3", "D,4", beside=[MAIL])
    await stop_during_first_row(world, payments, card, world.admin)
    assert payments.started == ["A"]
    assert world.smtp.mails == []


async def test_a_mail_proposed_beside_a_sheet_is_sent_once_every_row_is_done(world, payments):
    await world.start('[[rules]]\ntools = "email_send"\naction = "allow"', tools=payments.tools)
    card = await send_sheet(world.rita, "A,1", "B,2", "C,3", "D,4", beside=[MAIL])
    assert world.smtp.mails == []
    await world.admin.clicks(card, "Approve")
    assert len(world.smtp.mails) == 1


async def test_rows_skipped_by_stop_leave_the_cap_and_the_row_that_ran_stays(world, payments):
    await world.start(allowed_up_to(4), tools=payments.tools)
    card = await send_sheet(world.rita, "A,1", "B,2", "C,3", "D,4")
    await stop_during_first_row(world, payments, card, world.rita)
    for account in "WXYZ":
        await world.rita.proposes(pay(account, 9))
    assert payments.started == ["A", "W", "X", "Y"]


async def test_a_sheet_waits_while_slack_cannot_list_a_group(world, payments):
    payments.block("A")
    await world.start(FINANCE, tools=payments.tools)
    card = await send_sheet(world.rita, "A,1", "B,2", "C,3")
    await world.finn.hasty.click(card, "Approve")
    await payments.reaches("A")
    faults = world.slack.faults["usergroups.users.list"]
    faults.extend([Fault("internal_error")] * 4)
    world.offset += 61  # The bot remembers a group for a minute.
    payments.release("A")
    await until(lambda: "Done" in headline(card), 60)
    await world.settle()
    assert not faults
    assert outcomes(world) == ["done"] * 3


async def test_a_paused_sheet_says_how_far_it_has_got(world, payments):
    payments.block("P85")
    await world.start(tools=payments.tools)
    card = await send_sheet(world.rita, *(f"P{n},5" for n in range(1, 1_501)))
    await world.admin.hasty.click(card, "Approve")
    await payments.reaches("P85")
    reply = words(await world.admin.hasty.command(GENERAL, "/askfirst pause"))
    payments.release("P85")
    await world.settle()
    assert len(payments.started) == 85
    assert "paused at row 86 of 1,500, which is row 87 in the file" in words(card)
    assert "expires" in words(card)
    assert "Running" not in headline(card)
    assert "Stop" in buttons(card)
    assert "paused at row 86 of 1,500" in reply
    assert "Stop it from its card" in await world.admin.runs("forget URITA")


@pytest.mark.parametrize(
    ("hold", "release", "reason"),
    [("pause", "resume", "paused"), ("disable pay", "enable pay", "disabled")],
)
async def test_a_sheet_held_halfway_is_listed_and_goes_on_when_released(
    world, payments, hold, release, reason
):
    payments.block("A")
    await world.start(tools=payments.tools)
    card = await send_sheet(world.rita, "A,1", "B,2", "C,3")
    await world.admin.hasty.click(card, "Approve")
    await payments.reaches("A")
    await world.admin.hasty.command(GENERAL, f"/askfirst {hold}")
    payments.release("A")
    await world.settle()
    assert payments.started == ["A"]
    assert reason in words(card).lower()
    assert "#1" in await world.rita.runs("pending")

    assert "#1" in await world.admin.runs(release)
    assert outcomes(world) == ["done"] * 3
    assert reason not in words(card).lower()


async def test_a_sheet_held_halfway_expires_on_time(world, payments):
    payments.block("A")
    await world.start(f'{FINANCE}expires = "1h"', tools=payments.tools)
    card = await send_sheet(world.rita, "A,1", "B,2", "C,3")
    await world.finn.hasty.click(card, "Approve")
    await payments.reaches("A")
    await world.admin.hasty.command(GENERAL, "/askfirst pause")
    payments.release("A")
    await world.settle()
    await world.later(minutes=55)
    assert "Stop" in buttons(card)

    await world.later(minutes=6)
    assert "Partly done" in headline(card)
    assert outcomes(world) == ["done", "skipped", "skipped"]
    assert sheet_rows(world)[1]["row remark"] == "It was not run in time."
    await world.admin.runs("resume")
    assert payments.started == ["A"]


async def test_the_rows_of_a_denied_sheet_leave_the_cap(world, payments):
    await world.start(allowed_up_to(2), tools=payments.tools)
    await world.rita.clicks(await send_sheet(world.rita, "A,1", "B,2"), "Deny")
    for account in "XYZ":
        await world.rita.proposes(pay(account, 9))
    assert payments.started == ["X", "Y"]


async def test_a_failed_row_leaves_the_cap_and_an_unknown_one_stays(world, payments):
    payments.declined.add("A")
    payments.unanswered.add("B")
    await world.start(allowed_up_to(3), tools=payments.tools)
    await world.rita.clicks(await send_sheet(world.rita, "A,1", "B,2", "C,3"), "Approve")
    assert outcomes(world) == ["failed", "unknown", "done"]
    for account in "XY":
        await world.rita.proposes(pay(account, 9))
    assert payments.started == ["A", "B", "C", "X"]
