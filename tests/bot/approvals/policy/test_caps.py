"""What counts towards a cap, and what happens past it."""

from decimal import Decimal

from askfirst import write_tool
from askfirst.bot.demo.gemini.server import call
from proposals import ORDER, refund, rules
from world import words

CAPPED = 'tools = "pay"; action = "allow"; cap = {{ {}, period = "1h" }}'


@write_tool
def pay(account: str, amount: Decimal) -> None:
    """Pay."""


async def paid(world, *payments):
    before = len(world.states)
    for person, account, amount in payments:
        await person.proposes(call("pay", account=account, amount=amount))
    return world.states[before:]


async def test_small_payments_add_up_towards_the_cap_of_one_account(world):
    settings = rules(CAPPED.format('sum = "args.amount", max = 0.3, per = "args.account"'), "")
    await world.start(settings, tools=[pay])
    rita, sam = world.rita, world.sam
    assert await paid(
        world,
        (rita, "A", 0.1),
        (sam, "a ", 0.1),
        (rita, "A", -0.1),
        (rita, "A", 0.01),
        (sam, "B", 0.3),
    ) == ["done", "done", "done", "pending", "done"]

    await world.start(rules('tools = "other"') + settings, tools=[pay])
    assert await paid(world, (sam, "A", 0.02)) == ["pending"]
    await world.later(minutes=61)
    assert await paid(world, (sam, "A", 0.27), (sam, "A", 0.03)) == ["done", "pending"]


async def test_a_cap_counts_for_each_user_and_refuses_when_no_rule_follows(world):
    await world.start(rules(CAPPED.format('max = 1, per = "user"')), tools=[pay])
    payments = (world.rita, "A", 1), (world.rita, "B", 1), (world.sam, "C", 1), (world.sam, "D", 1)
    assert await paid(world, *payments) == ["done", "refused", "done", "refused"]
    assert "past the cap of rule 1" in world.result["error"]


async def test_calls_in_one_step_count_against_each_other_and_reads_can_be_capped(world):
    await world.start(rules('tools = "look_*"; action = "allow"; cap = { max = 2, period = "1h" }'))
    await world.rita.asks("go", [ORDER] * 3)
    assert world.states == ["done", "done", "refused"]


async def test_open_and_unknown_calls_count_and_denied_ones_do_not(world):
    capped = 'tools = "refund_*"; approvers = "requester"; cap = { max = 2, period = "1d" }'
    await world.start(rules(capped, 'tools = "refund_*"; approvers = "finance"'))
    await world.rita.clicks(await world.rita.proposes(refund(1, 1006)), "Approve")
    await world.rita.clicks(await world.rita.proposes(refund(2)), "Deny")
    under, over = await world.rita.proposes(refund(3)), await world.rita.proposes(refund(4))
    assert "the requester" in words(under)
    assert "1 of finance" in words(over)

    await world.rita.clicks(under, "Approve")
    assert world.states == ["unknown", "cancelled", "done", "pending"]
