"""Storing a call once, whatever its origin."""

import asyncio
from dataclasses import replace

from askfirst import write_tool
from askfirst.bot.approvals.drafts import Submission
from askfirst.bot.approvals.submit import submit
from askfirst.bot.demo.gemini.server import call
from askfirst.storage.records import Origin, Via
from world import GENERAL


async def submitted(world, key, *, user="URITA", price=30):
    origin = Origin(user, Via.FORM, GENERAL)
    checked = await world.bot.gate.check("set_price", {"sku": "KET-BLU", "price": price}, origin)
    async with world.bot.store.write() as tx:
        conversation = await tx.conversations.at(GENERAL, None, is_direct=False)
        origin = replace(origin, conversation_id=conversation.id)
        [stored] = await submit(tx, [Submission(origin, checked, key=key)])
    await world.settle()
    return stored


async def test_the_same_key_returns_the_same_call(world):
    await world.start()
    first, second = await submitted(world, "k"), await submitted(world, "k")
    assert second.id == first.id
    assert world.states == ["pending"]
    assert len(world.cards()) == 1


async def test_the_same_key_at_the_same_moment_makes_one_call(world):
    await world.start()
    calls = await asyncio.gather(*(submitted(world, "k") for _ in range(5)))
    assert {stored.id for stored in calls} == {1}
    assert world.states == ["pending"]


async def test_the_same_key_after_a_restart_returns_the_call_that_is_done(world):
    await world.start()
    first = await submitted(world, "k")
    await world.admin.clicks(world.cards()[0], "Approve")
    await world.start()
    second = await submitted(world, "k")
    assert second.id == first.id
    assert second.state == "done"
    assert world.states == ["done"]


async def test_the_same_key_returns_a_call_that_was_invalid(world):
    await world.start()
    first, second = [await submitted(world, "k", price=-1) for _ in range(2)]
    assert second.id == first.id
    assert world.states == ["invalid"]


async def test_another_key_or_another_requester_makes_another_call(world):
    await world.start()
    await submitted(world, "k", price=1)
    await submitted(world, "other", price=2)
    await submitted(world, "k", price=3, user="USAM")
    assert world.states == ["pending"] * 3


async def test_a_form_submitted_again_after_its_write_has_run_makes_no_second_request(world):
    await world.start('[[rules]]\ntools = "email_send"\naction = "allow"')
    await world.rita.runs("run email_send")
    form = world.rita.form
    for _ in range(2):
        world.workspace.modals["URITA"] = form  # Slack lets a slow form be submitted again.
        assert await world.rita.submits(to="ada@example.com", subject="Hi", body="Hello") == {}
    assert world.states == ["done"]
    assert len(world.smtp.mails) == 1


async def test_two_peoples_personal_writes_are_two_requests(world):
    @write_tool(personal=True)
    def book_leave(day: str) -> None:
        """Book the requester a day off."""

    await world.start(tools=[book_leave])
    for person in (world.rita, world.sam, world.sam):
        await person.proposes(call("book_leave", day="Monday"))
    assert world.states == ["pending", "pending", "refused"]
