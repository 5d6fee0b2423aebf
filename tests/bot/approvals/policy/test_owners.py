"""Approvers from the record, and people by email."""

import pytest
from pydantic import ValidationError

from askfirst import Change, write_tool
from askfirst.bot.approvals.policy.rules import Rule
from askfirst.bot.demo.gemini.server import call
from proposals import PRICE, rules
from world import words

OWNER = 'tools = "close"; approvers_from = "before.owner"'


async def start(world, owners, rule=OWNER):
    """`owners` has each account's, and can be changed later."""

    @write_tool
    def close(account: int | None = None) -> str:
        """Close an account, or all."""
        return "closed"

    @close.preview
    def preview(account: int | None) -> Change:
        rows = [{"id": number, "owner": owner} for number, owner in enumerate(owners)]
        return Change(rows if account is None else rows[account], None)

    await world.start(rules(rule), tools=[close])


@pytest.mark.parametrize("owner", ["ULENA", " Lena@Example.com ", ["nobody@example.com", "ULENA"]])
async def test_only_the_owner_can_approve(world, owner):
    await start(world, [owner], f'{OWNER}; approvers = "admins"')
    card = await world.rita.proposes(call("close", account=0))
    assert "*Needs* the record's owner: <@ULENA>" in words(card)
    await world.admin.clicks(card, "Approve")
    assert world.states == ["pending"]
    await world.lena.clicks(card, "Approve")
    assert world.states == ["done"]


@pytest.mark.parametrize("expression", ["before.owner", "before.map(row, row.owner)"])
async def test_each_rows_owner_must_approve(world, expression):
    rule = f'tools = "close"; approvers_from = "{expression}"; approvers = "finance"'
    await start(world, ["ULENA", "sam@example.com", "lena@example.com", "URITA"], rule)
    card = await world.rita.proposes(call("close"))
    for person in (world.lena, world.sam):
        await person.clicks(card, "Approve")
        assert world.states == ["pending"]
    await world.finn.clicks(card, "Approve")
    assert world.states == ["done"]


@pytest.mark.parametrize(
    ("owner", "cause"),
    [
        (None, "gives no email or member id"),
        ("finance", "gives no email or member id"),
        ("nobody@example.com", "not an active, full member"),
        ("UGUEST", "not an active, full member"),
        ("rita@example.com", "that is the requester"),
        (7, "neither text nor a list"),
        ([f"UMANY{n}" for n in range(51)], "more than 50 owners"),
    ],
)
async def test_with_no_usable_owner_and_no_approvers_it_is_refused(world, owner, cause):
    await start(world, [owner])
    assert await world.rita.proposes(call("close", account=0)) is None
    assert cause in world.result["error"]


async def test_the_owner_is_looked_up_again_at_the_click(world):
    await start(world, owners := ["ULENA"])
    card = await world.rita.proposes(call("close", account=0))
    owners[0] = "USAM"
    await world.lena.clicks(card, "Approve")
    await world.lena.clicks(card, "Approve")
    assert world.states == ["pending"]
    await world.sam.clicks(card, "Approve")
    assert world.states == ["done"]


async def test_the_owner_is_looked_up_again_at_the_write(world):
    await start(world, owners := ["ULENA"])
    card = await world.rita.proposes(call("close", account=0))
    await world.admin.runs("pause")
    await world.lena.clicks(card, "Approve")
    owners[0] = "USAM"
    await world.admin.runs("resume")
    assert "the record's owner: <@USAM>" in words(card)


async def test_an_edit_to_another_record_asks_its_owner(world):
    await start(world, ["ULENA", "USAM"])
    card = await world.rita.proposes(call("close", account=0))
    await world.lena.edits(card, account="1")
    assert "the record's owner: <@USAM>" in words(card)


async def test_a_restart_with_new_rules_keeps_the_owner(world):
    await start(world, ["lena@example.com"])
    card = await world.rita.proposes(call("close", account=0))
    await start(world, ["lena@example.com"], f'{OWNER}; approvers = "finance"')
    await world.lena.clicks(card, "Approve")
    assert world.states == ["done"]


async def test_a_sheet_needs_every_rows_owner(world):
    await start(world, ["ULENA", "USAM"])
    sheet = call("apply_sheet", file="a.csv", tool="close", columns={"account": "Id"})
    card = await world.rita.proposes(sheet, files={"a.csv": b"Id,Note\n0,a\n1,b\n"})
    await world.lena.clicks(card, "Approve")
    assert "each record's owner" in words(card)
    await world.sam.clicks(card, "Approve")
    assert world.rows("SELECT state FROM writes") == [("done",), ("done",)]


@pytest.mark.parametrize("expression", ["args.owner", "after.owner", "true ? before.a : args['b']"])
def test_it_cannot_come_from_what_the_requester_gives(expression):
    with pytest.raises(ValidationError, match="pick the approver"):
        Rule(approvers_from=expression)


async def test_an_email_works_wherever_an_id_does(world):
    rule = 'kind = "write"; users = "rita@example.com"; quorum = { "Sam@example.com" = 1, ops = 1 }'
    roles = 'ops = ["lena@example.com", "gone@example.com"]'
    await world.start(rules(rule), roles=roles, top='auditors = ["fay@example.com"]')
    assert await world.finn.proposes(PRICE) is None
    card = await world.rita.proposes(PRICE)
    await world.sam.clicks(card, "Approve")
    await world.lena.clicks(card, "Approve")
    assert world.states == ["refused", "done"]
    assert "set_price" in await world.fay.runs("log")
    status, output = await world.command("doctor")
    assert status == 1
    assert "User gone@example.com: Slack has nobody with this email" in output
