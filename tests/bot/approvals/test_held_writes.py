"""An approved write that cannot run yet stays in sight, and holds up no other."""

import asyncio

import pytest
from payments import Payments, pay

from askfirst import write_tool
from askfirst.bot.demo.gemini.server import call
from askfirst.sources import Source, SourceUnavailable
from seen import headline
from world import GENERAL, buttons, until, words

RELEASE = {"paused": "resume", "disabled": "enable pay"}
either_reason = pytest.mark.parametrize("reason", list(RELEASE))


class Bank(Source):
    """A source that is down while `is_down` is set."""

    def __init__(self):
        super().__init__("bank", None, str)
        self.is_down, self.paid = asyncio.Event(), []

    async def run(self, publish):
        @write_tool
        async def bank_pay(account: str) -> None:
            """Pay into one account."""
            self.paid.append(account)

        if not self.is_down.is_set():
            publish([bank_pay])
        await self.is_down.wait()
        raise SourceUnavailable("The bank does not answer.")


@pytest.fixture
def payments():
    return Payments()


async def held(world, payments, reason, accounts="A"):
    """Rita's requests, approved by the admin, and held for this reason alone."""
    await world.start(tools=payments.tools)
    cards = [await world.rita.proposes(pay(account, 5)) for account in accounts]
    await world.admin.runs("pause")
    for card in cards:
        await world.admin.clicks(card, "Approve")
    if reason == "disabled":
        await world.admin.runs("disable pay")
        await world.admin.runs("resume")
    assert payments.started == []
    return cards


async def home_of(person):
    await person.open_home()
    await person.world.settle()
    return await until(lambda: person.world.workspace.homes.get(person.id))


@either_reason
async def test_its_card_gives_the_reason_and_deny_ends_it(world, payments, reason):
    (card,) = await held(world, payments, reason)
    assert reason in words(card).lower()
    await world.admin.clicks(card, "Deny")
    await world.admin.runs(RELEASE[reason])
    assert payments.started == []
    assert "Denied" in headline(card)


@either_reason
@pytest.mark.parametrize("name", ["rita", "admin"])
async def test_pending_lists_it_with_the_reason(world, payments, reason, name):
    await held(world, payments, reason)
    listed = await getattr(world, name).runs("pending")
    assert "#1" in listed
    assert reason in listed.lower()


@either_reason
async def test_status_lists_it_with_the_reason(world, payments, reason):
    await held(world, payments, reason)
    status = await world.admin.runs("status")
    assert "#1" in status
    assert reason in status.lower()


@either_reason
async def test_the_requesters_app_home_lists_it_with_the_reason(world, payments, reason):
    await held(world, payments, reason)
    home = words(await home_of(world.rita))
    assert "#1" in home
    assert reason in home.lower()


@either_reason
async def test_an_approver_can_deny_it_from_app_home(world, payments, reason):
    await held(world, payments, reason)
    home = await home_of(world.admin)
    assert reason in words(home).lower()
    await world.admin.clicks(home, "Deny")
    await world.admin.runs(RELEASE[reason])
    assert payments.started == []


@either_reason
async def test_releasing_names_the_requests_that_then_run(world, payments, reason):
    cards = await held(world, payments, reason, "AB")
    reply = await world.admin.runs(RELEASE[reason])
    assert "#1" in reply
    assert "#2" in reply
    assert payments.started == ["A", "B"]
    assert reason not in words(cards).lower()
    assert "#1" not in await world.rita.runs("pending")


async def test_a_write_that_a_rule_allows_is_held_and_listed_too(world, payments):
    await world.start('[[rules]]\ntools = "pay"\naction = "allow"', tools=payments.tools)
    await world.admin.runs("pause")
    card = await world.rita.proposes(pay("A", 5))
    assert "Deny" in buttons(card)
    assert "#1" in await world.rita.runs("pending")


async def test_a_write_whose_group_was_deleted_waits_alone(world, payments):
    rule = '[[rules]]\ntools = "pay"\n'
    rules = f'{rule}when = "args.cents > 100"\napprovers = "finance"\n{rule}approvers = "leads"'
    await world.start(rules, tools=payments.tools)
    large = await world.rita.proposes(pay("LARGE", 500))
    small = await world.rita.proposes(pay("SMALL", 5))
    await world.admin.runs("pause")
    await world.finn.clicks(large, "Approve")
    await world.lena.clicks(small, "Approve")

    finance = world.workspace.groups.pop("SFINANCE")
    world.offset += 61  # The bot remembers a group for a minute.
    await world.admin.hasty.command(GENERAL, "/askfirst resume")
    await until(lambda: "Done" in headline(small))
    assert payments.started == ["SMALL"]

    world.workspace.groups["SFINANCE"] = finance
    await world.later(minutes=5)
    await until(lambda: "Done" in headline(large))
    assert payments.started == ["SMALL", "LARGE"]


async def test_an_admin_can_deny_a_held_write_that_a_rule_allowed(world, payments):
    await world.start('[[rules]]\ntools = "pay"\naction = "allow"', tools=payments.tools)
    await world.admin.runs("pause")
    card = await world.rita.proposes(pay("A", 5))
    await world.sam.clicks(card, "Deny")
    assert world.states == ["approved"]

    await world.admin.clicks(card, "Deny")
    await world.admin.runs("resume")
    assert "*Denied* by <@UADMIN>" in words(card)
    assert payments.started == []


async def test_a_write_is_held_while_its_source_is_down_and_runs_when_it_is_back(world):
    bank = Bank()
    await world.start(sources=[bank])
    card = await world.rita.proposes(call("bank_pay", account="A"))
    await world.admin.runs("pause")
    await world.admin.clicks(card, "Approve")
    bank.is_down.set()
    await until(lambda: world.tools.down)
    await world.admin.runs("resume")
    assert "The source bank is down." in words(card)
    assert "#1" in await world.rita.runs("pending")
    assert bank.paid == []

    bank.is_down.clear()
    await until(lambda: not world.tools.down)
    await world.later(minutes=1)
    assert "Done" in headline(card)
    assert "is down" not in words(card)
    assert bank.paid == ["A"]
