"""One decision among 200 rules, of which the last decides."""

import timeit
from datetime import UTC, datetime
from decimal import Decimal

from askfirst import write_tool
from askfirst.bot.approvals.people import Person, Requester, Roster
from askfirst.bot.approvals.policy.matching import Policy
from askfirst.bot.approvals.policy.rules import Rule


@write_tool
def refund(order_id: int, amount: Decimal) -> None:
    """Refund one order."""


def decision_ms(patterns):
    rules = [
        Rule(tools=[pattern], when=f"args.amount > {1000 - n}", users=["staff"])
        for n, pattern in enumerate(patterns)
    ]
    policy = Policy([*rules, Rule(tools=["refund"])])
    roster = Roster({"staff": frozenset({"URITA"})})
    requester = Requester(Person("URITA", "Rita"), "C1", False, roster, datetime.now(UTC))

    def decide():
        facts = {"args": {"order_id": 1, "amount": 20.0}}
        return policy.match(refund, requester, facts)

    assert decide().otherwise.rule == "rule 200"
    return f"{min(timeit.repeat(decide, number=200, repeat=5)) * 1000 / 200:.2f} ms"


async def measure():
    spread = ["refund" if n % 20 == 0 else f"tool_{n % 20}_*" for n in range(199)]
    yield "A decision among 200 rules over 20 tools", decision_ms(spread)
    yield "The same, with all 200 on one tool", decision_ms(["refund"] * 199)
