"""How a sheet ends when it is denied, stopped, out of time, or answered late."""

import pytest
from payments import Payments, outcomes, pay, send_sheet

from seen import headline
from world import GENERAL, buttons, until, words

ALLOWED = '[[rules]]\ntools = "pay"\naction = "allow"\n'
DAY = 86_400


@pytest.fixture
def payments():
    return Payments()


async def paused_after_first_row(world, payments):
    payments.block("A")
    await world.start(tools=payments.tools)
    card = await send_sheet(world.rita, "A,1", "B,2", "C,3")
    await world.admin.hasty.click(card, "Approve")
    await payments.reaches("A")
    await world.admin.hasty.command(GENERAL, "/askfirst pause")
    await until(lambda: world.admin.whispers)
    payments.release("A")
    await world.settle()
    return card


async def test_a_stopped_sheet_says_that_it_was_stopped(world, payments):
    card = await paused_after_first_row(world, payments)
    await world.admin.clicks(card, "Stop")
    assert outcomes(world) == ["done", "skipped", "skipped"]
    assert "It was stopped." in words(card)
    assert world.result["output"].endswith("It was stopped.")


async def test_a_sheet_that_expires_halfway_says_so(world, payments):
    card = await paused_after_first_row(world, payments)
    await world.later(hours=25)
    assert outcomes(world) == ["done", "skipped", "skipped"]
    assert "It was not run in time." in words(card)
    assert world.result["output"].endswith("It was not run in time.")


async def test_a_last_row_that_fails_is_not_given_as_the_sheets_cause(world, payments):
    payments.declined.add("B")
    await world.start(tools=payments.tools)
    await world.admin.clicks(await send_sheet(world.rita, "A,1", "B,2"), "Approve")
    assert world.result["output"].endswith("The attached file gives each row's outcome.")


async def test_a_sheet_approved_just_before_its_expiry_runs_to_its_end(world, payments):
    payments.block("A")
    await world.start(tools=payments.tools)
    card = await send_sheet(world.rita, "A,1", "B,2", "C,3")
    await world.later(seconds=DAY - 60)
    await world.admin.hasty.click(card, "Approve")
    await payments.reaches("A")
    world.offset += 61
    payments.release("A")
    await world.settle()
    assert outcomes(world) == ["done"] * 3


async def test_late_rows_are_reported_once_when_the_last_has_come(world):
    payments = Payments(timeout=0.05)
    for account in "ABC":
        payments.block(account)
    await world.start(tools=payments.tools)
    card = await send_sheet(world.rita, "A,1", "B,2", "C,3")
    await world.admin.clicks(card, "Approve")
    posts, files, turns = (
        len(world.posted()),
        len(world.workspace.files),
        len(world.gemini.requests),
    )

    payments.release("A")
    payments.release("B")
    await until(lambda: "2 done, 1 unknown" in words(card))
    await world.settle()
    assert len(world.posted()) == posts
    assert len(world.gemini.requests) == turns

    payments.release("C")
    await until(lambda: "Done" in headline(card))
    await world.settle()
    assert len(world.workspace.files) == files + 1
    assert outcomes(world) == ["done"] * 3
    assert len(world.gemini.requests) == turns + 1
    assert "3 done" in str(world.request["contents"][-1])


async def test_the_model_cannot_propose_a_denied_sheets_rows_one_by_one(world, payments):
    await world.start(ALLOWED, tools=payments.tools)
    card = await send_sheet(world.rita, "A,1", "B,2")
    world.replies.append([pay("A", 1), pay("B", 2)])
    await world.rita.clicks(card, "Deny")
    assert payments.started == []
    assert world.states == ["cancelled", "refused", "refused"]
    assert "same as request #1" in world.result["error"]


async def test_a_person_can_ask_for_a_denied_sheets_row_afterwards(world, payments):
    await world.start(ALLOWED, tools=payments.tools)
    card = await send_sheet(world.rita, "A,1", "B,2")
    await world.rita.clicks(card, "Deny")
    await world.rita.proposes(pay("A", 1), thread=world.root_of(card))
    assert payments.started == ["A"]


async def test_the_model_cannot_propose_the_rest_of_a_stopped_sheet(world, payments):
    payments.block("A")
    await world.start(ALLOWED, tools=payments.tools)
    card = await send_sheet(world.rita, "A,1", "B,2")
    world.replies.append(pay("B", 2))
    await world.rita.hasty.click(card, "Approve")
    await until(lambda: "Stop" in buttons(card))
    await world.rita.hasty.click(card, "Stop")
    await until(lambda: world.rita.whispers)
    payments.release("A")
    await world.settle()
    assert payments.started == ["A"]
    assert "same as request #1" in world.result["error"]
