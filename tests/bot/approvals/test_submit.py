"""Storing a call once, whatever its origin."""

from askfirst import write_tool
from askfirst.bot.demo.gemini.server import call


async def test_two_peoples_personal_writes_are_two_requests(world):
    @write_tool(personal=True)
    def book_leave(day: str) -> None:
        """Book the requester a day off."""

    await world.start(tools=[book_leave])
    for person in (world.rita, world.sam, world.sam):
        await person.proposes(call("book_leave", day="Monday"))
    assert world.states == ["pending", "pending", "refused"]
