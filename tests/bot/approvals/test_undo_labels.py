"""An undo's card reuses the labels of the write that it reverses."""

import pytest
from records import forget

from askfirst import Change, Undo, read_tool, write_tool
from askfirst.bot.approvals.provenance.labels import arguments_with_same_id
from askfirst.bot.demo.gemini.server import call
from proposals import rules
from world import words

LABELLED = "7 (Zoë Adler)"
FIND, CLOSE = call("find_customer", query="zo"), call("close_account", customer_id=7)
SHE_CONFIRMS = rules('kind = "write"; approvers = "requester"')
ONLY_RITA = rules('kind = "read"; action = "allow"; users = "URITA"')
SOURCES = ["result", "named read", "preview"]


class Accounts:
    """Only `source` gives the first label, and a closed account can no longer be read."""

    def __init__(self, source):
        self.steps = [FIND, CLOSE] if source == "result" else [CLOSE]
        self.is_closed, self.reopening_fails, self.fee = False, False, 0
        record = {"id": 7, "name": "Zoë Adler"}

        @read_tool
        def find_customer(query: str) -> list[dict]:
            """Find customers."""
            return [record]

        @read_tool
        def get_customer(customer_id: int) -> dict:
            """Get one customer."""
            return {} if self.is_closed else record

        @write_tool(labels={"customer_id": "get_customer"} if source == "named read" else {})
        def close_account(customer_id: int) -> None:
            """Close an account."""
            self.is_closed = True

        if source == "preview":
            close_account.preview(lambda: Change(record, None))

        @write_tool
        def reopen(customer: int) -> None:
            """Open an account again."""
            if self.reopening_fails:
                raise ConnectionError

        @write_tool
        def pay(cents: int) -> None:
            """Pay."""

        reopen.preview(lambda: Change(None, {"fee": self.fee}))
        close_account.undo(lambda customer_id: Undo(reopen, customer=customer_id))
        reopen.undo(lambda customer: Undo(close_account, customer_id=customer))
        pay.undo(lambda cents: Undo(pay, cents=-cents))
        self.tools = [find_customer, get_customer, close_account, reopen, pay]


async def closed(world, steps, **where):
    """The receipt, which has the label."""
    await world.rita.asks("close it", *steps, **where)
    receipt = world.cards()[-1]
    await world.rita.clicks(receipt, "Approve")
    assert LABELLED in words(receipt)
    return receipt


async def undo_card(person, receipt):
    await person.clicks(receipt, "Undo")
    return person.world.cards()[-1]


@pytest.mark.parametrize("source", SOURCES)
async def test_an_undo_has_the_label_of_the_same_id_in_every_revision(world, source):
    accounts = Accounts(source)
    await world.start(SHE_CONFIRMS, tools=accounts.tools)
    undo = await undo_card(world.rita, await closed(world, accounts.steps))
    assert LABELLED in words(undo)
    accounts.fee = 5
    await world.rita.clicks(undo, "Approve")
    assert "revision 2" in words(undo)
    assert LABELLED in words(undo)


async def test_a_new_try_of_an_undo_has_the_label_too(world):
    accounts = Accounts("result")
    accounts.reopening_fails = True
    await world.start(SHE_CONFIRMS, tools=accounts.tools)
    undo = await undo_card(world.rita, await closed(world, accounts.steps))
    await world.rita.clicks(undo, "Approve")
    await world.rita.clicks(undo, "Propose again")
    assert world.states[-2:] == ["unknown", "pending"]
    assert LABELLED in words(world.cards()[-1])


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(("approvers", "is_shown"), [("requester", True), ("finance", False)])
async def test_a_label_is_kept_from_new_readers_who_may_not_see_it(
    world, source, approvers, is_shown
):
    accounts = Accounts(source)
    writes = rules(
        f'tools = "reopen"; approvers = "{approvers}"',
        'tools = "close_account"; approvers = "requester"; users = "URITA"',
    )
    await world.start(ONLY_RITA + writes, tools=accounts.tools)
    undo = await undo_card(world.rita, await closed(world, accounts.steps, channel=world.rita.dm))
    assert "Approve" in words(undo)
    assert ("Zoë" in words(undo)) == is_shown
    assert "Zoë" not in words(world.finn.inbox)


async def test_the_approvers_of_the_other_undos_of_a_plan_are_readers_too(world):
    paying_back = rules('tools = "pay"; when = "args.cents < 0"; approvers = "finance"')
    await world.start(ONLY_RITA + paying_back + SHE_CONFIRMS, tools=Accounts("result").tools)
    receipt = await closed(world, [FIND, [CLOSE, call("pay", cents=5)]], channel=world.rita.dm)
    await world.rita.clicks(receipt, "Undo")
    assert "customer" in words(world.finn.inbox)
    assert "Zoë" not in words(world.finn.inbox)


async def test_a_named_reads_label_is_still_restricted_on_the_undo_of_an_undo(world):
    accounts = Accounts("named read")
    await world.start(ONLY_RITA + SHE_CONFIRMS, tools=accounts.tools)
    undo = await undo_card(world.rita, await closed(world, accounts.steps, channel=world.rita.dm))
    await world.rita.clicks(undo, "Approve")
    finance = rules('kind = "write"; approvers = "finance"')
    await world.start(ONLY_RITA + finance, tools=accounts.tools)
    await world.rita.clicks(undo, "Undo")
    assert "customer" in words(world.finn.inbox)
    assert "Zoë" not in words(world.finn.inbox)


@pytest.mark.parametrize("source", SOURCES)
async def test_a_reused_label_is_erased_with_its_source(world, source):
    accounts = Accounts(source)
    await world.start(SHE_CONFIRMS, tools=accounts.tools)
    undo = await undo_card(world.admin, await closed(world, accounts.steps))
    assert LABELLED in words(undo)
    await forget(world, "URITA")
    assert "Zoë" not in words(undo)


@pytest.mark.parametrize(
    ("old", "new", "is_same_tool", "found"),
    [
        ({"customer_id": 7}, {"customer": 7, "note_id": 7, "seats": 7}, False, ["customer"]),
        ({"customer_id": 7}, {"customer_id": 8}, True, []),
        ({"id": 7}, {"id": 7}, True, ["id"]),
        ({"id": 7}, {"id": 7}, False, []),
        ({"id": "c_91"}, {"who": "c_91"}, False, ["who"]),
        ({"customer_id": 7}, {"link": {"customer_id": 7, "order_id": 7}}, False, []),
    ],
)
def test_an_equal_value_is_the_same_id_only_if_it_is_of_the_same_kind(
    old, new, is_same_tool, found
):
    ((argument, value),) = old.items()
    same = arguments_with_same_id(old, argument, str(value), new, is_same_tool=is_same_tool)
    assert same == found
