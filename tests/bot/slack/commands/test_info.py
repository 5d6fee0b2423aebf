from askfirst.bot.demo.gemini.server import call
from askfirst.tools.functions import FunctionTool
from askfirst.tools.tool import Kind
from world import words

DELETE = call("delete_customer", customer_id=4)


async def test_help_status_and_typos_are_answered_privately(world):
    await world.start()
    await world.rita.proposes(DELETE)
    assert "/askfirst pending" in await world.rita.runs("")
    assert "*Waiting for approval* 1" in await world.admin.runs("  STATUS ")
    assert "Only admins and auditors see more" in await world.rita.runs("status")
    assert "Did you mean pending?" in await world.rita.runs("pendng")
    assert len(world.rita.whispers) == 3


async def test_tools_lists_what_this_person_can_use(world):
    await world.start('[[rules]]\ntools = ["delete_*"]\nusers = ["leads"]')
    for_rita = await world.rita.runs("tools")
    assert "`check_stock` _read_" in for_rita
    assert "`set_price` _write, asks first_" in for_rita
    assert "delete_customer" not in for_rita
    assert "delete_customer" in await world.lena.runs("tools")


async def test_a_long_list_of_tools_comes_in_pages(world):
    def wordy() -> None:
        """A <wordy> & long description, which goes on and on for a good deal more than a line."""

    await world.start(tools=[FunctionTool(wordy, Kind.READ, name=f"t{n}") for n in range(400)])
    assert "`/askfirst tools page 2`" in await world.rita.runs("tools")
    assert "`t399`" in await world.rita.runs("tools page 11")
    assert (await world.rita.runs("tools stock units")).count("\n") == 0


async def test_pending_shows_what_is_mine_and_what_i_can_approve(world):
    await world.start('[[rules]]\ntools = ["delete_*"]\napprovers = ["finance"]')
    card = await world.rita.proposes(DELETE)
    for person in (world.rita, world.finn, world.admin):
        listed = await person.runs("pending")
        assert "`delete_customer` for <@URITA>" in listed
        assert card["ts"].replace(".", "") in listed
    assert await world.sam.runs("pending") == "Nothing is waiting."


async def test_the_log_is_for_admins_only(world):
    await world.start()
    await world.admin.clicks(await world.rita.proposes(DELETE), "Deny")
    row = 'Rita Requester\ndelete_customer\n{"customer_id":4}\ndenied\nOmar Admin'
    assert row in await world.admin.runs("log")
    assert (await world.rita.runs("log")).startswith("Only admins and auditors")


async def test_guests_get_no_lists(world):
    await world.start()
    await world.guest.open_home()
    assert "only for full members" in await world.guest.runs("tools")
    assert "only for full members" in words(world.workspace.homes["UGUEST"])
