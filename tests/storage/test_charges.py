"""Summing charges up never changes what a cap has used."""

import random
from decimal import Decimal

from askfirst import ToolError, write_tool
from askfirst.bot.admin import restore
from askfirst.bot.demo.gemini.server import call
from proposals import refund, rules
from world import buttons


async def test_totals_agree_with_counting_every_charge(world):
    @write_tool
    def pay(amount: Decimal, ending: str, number: int) -> None:
        """Pay."""
        if ending != "done":
            raise ToolError("No.") if ending == "failed" else ConnectionError

    cap = 'cap = { sum = "args.amount", max = 9999, period = "30d" }'
    await world.start(
        rules(f'tools = "pay"; approvers = "admins"; expires = "9d"; {cap}'), tools=[pay]
    )
    chance, read = random.Random(3), world.bot.store.read
    for number in range(30):
        ending = chance.choice(["done", "done", "done", "failed", "unknown"])
        amount = str(Decimal(chance.randrange(1, 999)) / 100)
        await world.rita.proposes(call("pay", amount=amount, ending=ending, number=number))
        [charge] = await read.charges.of_call(number + 1)
        labels = ["Approve", "Approve", "Approve", "Deny", "It happened", "It did not"]
        for label in chance.sample(labels, 2):
            if cards := [card for card in world.cards() if label in buttons(card)]:
                await world.admin.clicks(chance.choice(cards), label)
        await world.later(hours=chance.choice([0, 1, 9]))

        calls = [await read.calls.get(id_) for id_ in range(1, number + 2)]
        since = read.now - chance.choice([1, 20, 999]) * 3_600
        for own in [None, *(each.id for each in calls if each.state.is_open)]:
            expected = sum(
                Decimal(each.revision.arguments["amount"])
                for each in calls[: own and own - 1]
                if each.state.is_open or (each.state.may_take_effect and each.started_at >= since)
            )
            assert await read.charges.used_before(own, 0, charge, since) == expected
    kinds = "SELECT DISTINCT spent_at IS NULL, total IS NULL FROM charges"
    assert sorted(world.rows(kinds)) == [(False, False), (False, True), (True, True)]


async def test_a_write_that_a_restore_made_unknown_still_counts(world):
    await world.start(rules('tools = "refund_order"; cap = { max = 1, period = "7d" }'))
    card = await world.rita.proposes(refund(5))
    async with world.bot.store.write() as tx:
        await restore.make_safe(tx)
    await world.settle()
    await world.rita.proposes(refund(6))
    await world.admin.clicks(card, "It happened")
    await world.later(hours=25)  # Its charge is summed up.
    await world.rita.proposes(refund(7))
    assert world.states == ["done", "refused", "refused"]
