"""An undo and a new try are requests of their own, which stay tied to the one that they follow."""

import pytest
from payments import Payments, pay

from askfirst import Change, Context, Undo, write_tool
from askfirst.bot.demo.gemini.server import call
from world import words

ALLOWED = '[[rules]]\ntools = "set_office"\naction = "allow"\n'
LATER_CHANGE = "no longer as request #1 left it"
CRM = """
[sources.crm]
type = "sql"
url = "sqlite:///{folder}/crm.db"
tables = ["accounts"]
[sources.crm.tools.set_seats]
kind = "write"
description = "Set the seats."
sql = "UPDATE accounts SET seats = :seats WHERE id = 1"
params = {{ seats = "integer" }}
undo = true
"""


class Offices:
    """`key_of` gives, from a call's context, whose office the tool reads and sets."""

    def __init__(self, offices, key_of):
        self.of, self.is_down = offices, False

        @write_tool
        async def set_office(office: str, ctx: Context) -> str:
            """Set the office."""
            if self.is_down:
                raise ConnectionError
            self.of[key_of(ctx)] = office
            return "Set."

        @set_office.preview
        def change(office: str, ctx: Context) -> Change:
            return Change({"office": self.of.get(key_of(ctx), "none")}, {"office": office})

        @set_office.undo
        def restore(ctx: Context) -> Undo:
            return Undo("set_office", office=ctx.preview.before["office"])

        self.tools = [set_office]


def move_to(office):
    return call("set_office", office=office)


@pytest.fixture
def team():
    return Offices({"team": "Oslo"}, lambda ctx: "team")


async def unknown_undo(world, team):
    """The team moves to Rome. Returns the card of an undo that gave no answer, and did nothing."""
    await world.start(tools=team.tools)
    card = await world.rita.proposes(move_to("Rome"))
    await world.admin.clicks(card, "Approve")
    await world.rita.clicks(card, "Undo")
    team.is_down = True
    await world.admin.clicks(world.cards()[-1], "Approve")
    team.is_down = False
    return world.cards()[-1]


async def proposed_again(world, card):
    await world.admin.clicks(card, "Propose again")
    return world.cards()[-1]


async def unknown_payment(world):
    payments = Payments()
    payments.unanswered.add("A")
    await world.start(tools=payments.tools)
    card = await world.rita.proposes(pay("A", 5))
    await world.admin.clicks(card, "Approve")
    return payments, card


@pytest.mark.parametrize(
    ("ritas", "admins"),
    [("Rome", "Rome"), ("none", "Paris")],
    ids=["both have the same record", "the requester's record is now the default"],
)
async def test_a_tool_that_acts_on_whoever_asks_is_personal_without_saying_so(world, ritas, admins):
    offices = Offices({"URITA": "Oslo", "UADMIN": admins}, lambda ctx: ctx.user_id)
    await world.start(ALLOWED, tools=offices.tools)
    card = await world.rita.proposes(move_to(ritas))
    await world.admin.clicks(card, "Undo")
    assert offices.of == {"URITA": ritas, "UADMIN": admins}
    assert world.states == ["done"]
    assert "only they can undo it" in world.admin.whispers[-1]

    await world.rita.clicks(card, "Undo")
    assert offices.of == {"URITA": "Oslo", "UADMIN": admins}


async def test_an_admin_can_undo_a_write_that_does_not_depend_on_who_asks(world, team):
    await world.start(ALLOWED, tools=team.tools)
    await world.admin.clicks(await world.rita.proposes(move_to("Rome")), "Undo")
    assert world.states == ["done", "done"]
    assert team.of == {"team": "Oslo"}


async def test_a_new_try_of_an_undo_warns_of_a_later_change(world, team):
    undo = await unknown_undo(world, team)
    team.of["team"] = "Paris"
    assert LATER_CHANGE in words(await proposed_again(world, undo))


async def test_a_new_try_of_an_undo_warns_of_a_change_made_while_it_waits(world, team):
    retry = await proposed_again(world, await unknown_undo(world, team))
    assert LATER_CHANGE not in words(retry)

    team.of["team"] = "Paris"
    await world.admin.clicks(retry, "Approve")
    assert team.of == {"team": "Paris"}
    assert LATER_CHANGE in words(retry)


async def test_a_new_try_of_an_undo_cannot_be_edited(world, team):
    retry = await proposed_again(world, await unknown_undo(world, team))
    errors = await world.rita.edits(retry, office="Lima")
    assert "An undo cannot be edited." in str([errors, world.rita.whispers])

    await world.admin.clicks(retry, "Approve")
    assert team.of == {"team": "Oslo"}


async def receipt_of_sql_write(world):
    world.rows("CREATE TABLE accounts (id INTEGER PRIMARY KEY, seats INTEGER)", "crm.db")
    world.rows("INSERT INTO accounts VALUES (1, 10)", "crm.db")
    await world.start(CRM.format(folder=world.folder))
    card = await world.rita.proposes(call("crm_set_seats", seats=20))
    await world.admin.clicks(card, "Approve")
    return card


async def test_a_sources_undo_is_refused_under_the_name_that_was_disabled(world):
    card = await receipt_of_sql_write(world)
    await world.admin.runs("disable crm_set_seats")
    await world.rita.clicks(card, "Undo")
    assert "An admin has disabled crm_set_seats." in world.rita.whispers[-1]


async def test_a_sources_undo_is_held_under_the_name_that_was_disabled(world):
    await world.rita.clicks(await receipt_of_sql_write(world), "Undo")
    undo = world.cards()[-1]
    await world.admin.runs("pause")
    await world.admin.clicks(undo, "Approve")
    await world.admin.runs("disable crm_set_seats")

    assert "#2" not in await world.admin.runs("resume")
    assert "An admin has disabled crm_set_seats." in words(undo)

    assert "#2" in await world.admin.runs("enable crm_set_seats")
    assert world.rows("SELECT seats FROM accounts", "crm.db") == [(10,)]


async def test_an_edited_try_no_longer_says_that_it_repeats_the_first(world):
    _, first = await unknown_payment(world)
    retry = await proposed_again(world, first)
    assert "This repeats request #1" in words(retry)

    await world.rita.edits(retry, account="B")
    assert "This repeats request #1" not in words(retry)
    assert "This began as a new try of request #1, and was edited." in words(retry)


async def test_recording_that_a_new_try_happened_settles_the_first(world):
    _, first = await unknown_payment(world)
    second = await proposed_again(world, first)
    await world.admin.clicks(second, "Approve")
    await world.admin.clicks(second, "It happened")
    assert world.states == ["done", "done"]
    assert "Its new try, #2, is done." in words(first)


async def three_tries(world):
    """The first is unknown, the second did not happen, and the third waits for approval."""
    payments, first = await unknown_payment(world)
    second = await proposed_again(world, first)
    await world.admin.clicks(second, "Approve")
    third = await proposed_again(world, second)
    await world.admin.clicks(second, "It did not")
    payments.unanswered.clear()
    assert world.states == ["unknown", "failed", "pending"]
    return first, third


async def test_a_first_try_that_happened_withdraws_the_third(world):
    first, third = await three_tries(world)
    await world.admin.clicks(first, "It happened")
    assert world.states == ["done", "failed", "cancelled"]
    assert "An earlier try, #1, did happen." in words(third)


async def test_a_third_try_that_ends_done_settles_the_first(world):
    first, third = await three_tries(world)
    await world.admin.clicks(third, "Approve")
    assert world.states == ["done", "failed", "done"]
    assert "Its new try, #3, is done." in words(first)
