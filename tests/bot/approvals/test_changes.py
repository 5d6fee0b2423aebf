"""What holds when things change while a request waits."""

import asyncio

import pytest
from pydantic import BaseModel

from askfirst import Change, Context, Undo, read_tool, write_tool
from askfirst.bot.config.errors import SettingsError
from askfirst.bot.demo.gemini.server import call
from world import buttons, until, words

CUSTOMER = call("look_up_customer", customer_id=2)
MAIL = call("email_send", to="ada@example.com", subject="Refund", body="$600 is on its way")
LEADS = '[[rules]]\ntools = "look_up_customer"\napprovers = "leads"\n'
PRIVATE = '[[rules]]\ntools = "look_up_customer"\naction = "allow"\nprivate = true\n'


def refund(amount, order=1003):
    return call("refund_order", order_id=order, amount=amount, reason="dented")


async def test_a_read_that_became_private_is_not_answered_in_the_channel(world):
    await world.start(LEADS)
    card = await world.rita.proposes(CUSTOMER)
    await world.start(LEADS + "private = true")
    await world.lena.clicks(card, "Approve")
    assert world.states == ["refused"]
    assert "Budi" not in words(world.posted())


async def test_a_result_that_depends_on_who_asks_or_on_a_vote_is_not_for_the_next_speaker(world):
    @read_tool
    def my_salary(ctx: Context) -> int:
        """Return the requester's salary."""
        return 98765

    rule = '[[rules]]\ntools = "look_up_customer"\napprovers = ["requester", "leads"]\nquorum = 2'
    await world.start(rule, tools=[my_salary])
    thread = await world.rita.asks("mine?", [call("my_salary"), CUSTOMER], "Done.")
    for person in (world.rita, world.lena):
        await person.clicks(world.cards()[0], "Approve")
    assert "98765" in str(world.request)
    assert "Budi" in str(world.request)
    await world.sam.asks("what were they?", "No idea.", thread=thread)
    assert "98765" not in str(world.request)
    assert "Budi" not in str(world.request)


async def test_two_peoples_personal_writes_are_two_requests(world):
    @write_tool(personal=True)
    def book_leave(day: str) -> None:
        """Book the requester a day off."""

    await world.start(tools=[book_leave])
    for person in (world.rita, world.sam, world.sam):
        await person.proposes(call("book_leave", day="Monday"))
    assert world.states == ["pending", "pending", "refused"]


@pytest.mark.parametrize(("click", "state"), [("Deny", "denied"), ("Approve", "done")])
async def test_room_in_a_cap_does_not_take_a_request_from_its_approvers(world, click, state):
    cap = 'cap = { sum = "amount", max = 40, period = "1d" }\napprovers = "requester"'
    rule = '[[rules]]\ntools = "refund_*"'
    await world.start(f'{rule}\n{cap}\n{rule}\napprovers = "finance"')
    first, second = [await world.rita.proposes(refund(amount)) for amount in (25, 20)]
    await world.rita.clicks(first, "Deny")
    await world.rita.clicks(second, "Approve")
    await world.finn.clicks(second, click)
    assert world.states == ["cancelled", state]


async def test_nobody_can_say_that_a_write_did_not_happen_while_it_still_runs(world):
    released = asyncio.Event()

    @write_tool(timeout=0.05)
    async def slow() -> None:
        """Take a while."""
        await released.wait()

    await world.start(tools=[slow])
    card = await world.rita.proposes(call("slow"))
    await world.admin.clicks(card, "Approve")
    for label in ("It did not", "Propose again"):
        await world.admin.clicks(card, label)
        assert "still running" in world.admin.whispers[-1]
        assert world.states == ["unknown"]
    released.set()
    await until(lambda: world.states == ["done"])


@pytest.mark.parametrize("condition", ["'finance' in requester.roles", "args.amount < 100"])
async def test_a_preview_tells_nothing_to_someone_whom_no_rule_admits(world, condition):
    await world.start(f'[[rules]]\ntools = "refund_order"\nwhen = "{condition}"')
    await world.sam.proposes(refund(99999))
    assert world.states == ["refused"]
    assert "749" not in str(world.result)
    assert ("refund_order" in world.offered) == ("args" in condition)


async def test_an_undo_never_writes_the_mark_that_stands_for_a_secret(world):
    @write_tool
    def point(host: str) -> None:
        """Point at another host."""

    point.preview(lambda host: Change({"host": f"{world.gemini.api_key}-eu"}, {"host": host}))

    @point.undo
    def back(ctx: Context):
        return Undo(point, host=ctx.preview.before["host"])

    await world.start(tools=[point])
    card = await world.rita.proposes(call("point", host="b"))
    await world.admin.clicks(card, "Approve")
    await world.rita.clicks(card, "Undo")
    assert "held a secret" in world.rita.whispers[-1]
    assert world.states == ["done"]


async def test_a_partial_update_stays_partial(world):
    class Patch(BaseModel):
        name: str | None = None
        phone: str | None = None

    @write_tool
    def amend(patch: Patch, notify: bool = False) -> dict:
        """Change some fields."""
        return patch.model_dump(exclude_unset=True)

    await world.start(tools=[amend])
    card = await world.rita.proposes(call("amend", patch={"name": "B"}))
    assert "notify: false" in words(card)
    await world.admin.clicks(card, "Approve")
    assert world.result == {"output": {"name": "B"}}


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


async def test_an_approved_write_that_still_waits_can_be_stopped(world):
    await world.start()
    mail = await world.rita.proposes(refund(600), MAIL)
    await world.admin.clicks(mail, "Approve")
    await world.admin.clicks(mail, "Deny")
    await world.admin.clicks(world.cards()[0], "Approve")
    assert world.states == ["done", "denied"]
    assert not world.smtp.mails


async def test_a_new_member_of_a_role_gets_the_card_by_the_reminder(world):
    await world.start('[[rules]]\ntools = "refund_order"\napprovers = "finance"\nsend_to = "dm"')
    await world.rita.proposes(refund(5))
    world.workspace.groups["SFINANCE"] = ["USAM"]
    await world.later(hours=13)
    await world.sam.clicks(world.sam.inbox[0], "Approve")
    assert world.states == ["done"]


async def test_a_moved_request_keeps_its_history_and_an_undo_stays_by_its_receipt(world):
    await world.start(PRIVATE)
    thread = await world.rita.asks("Budi is customer 2", "Noted.")
    price = call("set_price", sku="TEA-POT", price=9)
    await world.rita.asks("cut the price, and look him up", price, CUSTOMER, thread=thread)
    (card,) = world.cards(thread)
    await world.admin.clicks(card, "Approve")
    assert "Budi is customer 2" in str(world.request)
    await world.admin.clicks(card, "Undo")
    assert "asked to undo request #1" in words(world.admin.inbox)
    assert "asked to undo" not in words(world.rita.inbox)


async def test_writes_that_expire_together_ping_nobody(world):
    await world.start()
    await world.rita.proposes(refund(1), refund(2), refund(3))
    await world.later(hours=25)
    assert world.states == ["expired"] * 3
    assert "approving again" not in words(world.posted())


async def test_settling_the_first_of_several_tries_withdraws_the_last(world):
    @write_tool
    def flaky() -> None:
        """Never say how it went."""
        raise ConnectionError

    await world.start(tools=[flaky])
    await world.rita.proposes(call("flaky"))
    for label in ("Approve", "Propose again") * 2:
        await world.admin.clicks(world.cards()[-1], label)
    await world.admin.clicks(world.cards()[0], "It happened")
    assert world.states == ["done", "unknown", "cancelled"]


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ('[[rules]]\ncap = { max = 1, period = "1M" }', "minutes or months"),
        ("""[[rules]]\nwhen = "'finanse' in requester.roles\"""", "Did you mean `finance`"),
        ('[[rules]]\nwhen = "size(requester.role) > 0"', "not `role`"),
        (PRIVATE.replace("look_up", "lookup"), "Did you mean `look_up_customer`"),
        ('[sources.t]\ntype = "python"\npath = "~no-such-user/t.py"', "home folder"),
        ('[sources.t]\ntype = "python"\npath = "t.py"', "line 4: `ping` is no longer a tool"),
    ],
)
async def test_a_slip_that_would_loosen_a_rule_or_lose_a_tool_stops_the_start(
    world, settings, advice
):
    source = 'from askfirst import read_tool\n@staticmethod\n@read_tool\ndef ping():\n    "Ping."'
    (world.folder / "t.py").write_text(source)
    with pytest.raises(SettingsError, match=advice):
        await world.start(settings)
