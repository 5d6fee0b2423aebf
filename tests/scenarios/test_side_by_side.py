"""The promises for a tool whose writes run side by side, under any order of events."""

import asyncio
import itertools
import os
import random
from collections import Counter

import pytest

from askfirst import Context, ToolError, write_tool
from askfirst.bot.demo.gemini.server import call
from proposals import rules
from world import GENERAL, MENTION, buttons, until

SEEDS = range(int(os.environ.get("ASKFIRST_TEST_EXAMPLES", "30")) // 10)
AT_ONCE, CAP, STEPS = 3, 6, 40
SETTINGS = rules(
    'tools = "pay"; when = "args.amount == 1"; action = "allow"; '
    f'cap = {{ max = {CAP}, period = "9d" }}',
    'tools = "pay"; approvers = "admins"',
)
SETTINGS += "[limits]\nturns_per_user_per_minute = 1000"


class Bank:
    """Each payment waits until the test ends it. It notes every promise that a run breaks."""

    def __init__(self):
        self.running, self.runs, self.free, self.breaches = {}, Counter(), set(), []
        self.most_at_once, self.is_paused = 0, False

        @write_tool(parallel=AT_ONCE, record="account", timeout=600)
        async def pay(account: str, amount: int, number: int, ctx: Context) -> None:
            """Pay."""
            self._starts(account, amount, number, ctx)
            self.running[account] = ending = asyncio.get_running_loop().create_future()
            try:
                await ending
            except ToolError:
                self.free.discard(number)
                raise
            finally:
                del self.running[account]

        self.tool = pay

    def _starts(self, account, amount, number, ctx):
        self.runs[number] += 1
        self.most_at_once = max(self.most_at_once, len(self.running) + 1)
        if not ctx.approvers:
            self.free.add(number)
        broken = {
            "twice": self.runs[number] > 1,
            "beside another of its record": account in self.running,
            "beside too many": len(self.running) >= AT_ONCE,
            "past the cap": len(self.free) > CAP,
            "with no approval": amount != 1 and not ctx.approvers,
            "while paused": self.is_paused,
        }
        self.breaches += [f"{number} ran {how}" for how in broken if broken[how]]


@pytest.mark.sqlite
@pytest.mark.parametrize("seed", SEEDS)
async def test_caps_records_and_at_most_once_hold_in_any_order_of_events(world, seed):
    bank, choose, numbers = Bank(), random.Random(seed).choice, itertools.count(1)

    async def rest():
        def is_resting():
            claimed = world.rows("SELECT 1 FROM writes WHERE state = 'running'")
            is_busy = world.bot.workers.tasks or world.bot.store._committing
            return not is_busy and len(claimed) == len(bank.running)

        await until(is_resting)

    async def ask(proposal, files=None):
        world.replies.append(proposal)
        await world.rita.hasty.say(GENERAL, f"{MENTION} pay", files=files)

    def payment():
        return call("pay", account=choose("ABCDE"), amount=choose([1, 1, 5]), number=next(numbers))

    async def propose():
        await ask([payment() for _ in range(choose([1, 1, 2]))])

    async def send_a_sheet():
        rows = "".join(f"{name},5,{next(numbers)}\n" for name in "ABCD")
        columns = {"account": "Account", "amount": "Amount", "number": "Number"}
        sheet = call("apply_sheet", file="p.csv", tool="pay", columns=columns)
        await ask(sheet, {"p.csv": f"Account,Amount,Number\n{rows}".encode()})

    async def approve_twice():
        cards = [card for card in world.cards() if "Approve" in buttons(card)]
        await asyncio.gather(*(world.admin.hasty.click(card, "Approve") for card in cards * 2))

    async def end_some(errors=(None, None, None, ToolError, ConnectionError)):
        for account in sorted(bank.running)[: choose([1, 3])]:
            ending, error = bank.running[account], choose(errors)
            ending.set_exception(error) if error else ending.set_result(None)
            await until(lambda: ending not in bank.running.values())  # noqa: B023

    async def pause_or_resume():
        bank.is_paused, was_paused = False, bank.is_paused
        await world.admin.hasty.command(GENERAL, f"/askfirst {'resume' if was_paused else 'pause'}")
        bank.is_paused = not was_paused

    async def restart():
        await world.stop()
        await until(lambda: not bank.running)
        await world.start(SETTINGS, tools=[bank.tool], settle=False)

    await restart()
    events = (
        [propose] * 4 + [approve_twice, end_some] * 3 + [send_a_sheet, pause_or_resume, restart]
    )
    for event in [send_a_sheet, approve_twice, *(choose(events) for _ in range(STEPS))]:
        await event()
        await rest()
        assert bank.breaches == []
    if bank.is_paused:
        await pause_or_resume()
        await rest()
    while bank.running:
        await end_some([None])
        await rest()
    assert bank.breaches == []
    assert bank.most_at_once == AT_ONCE
    started = world.rows("SELECT COUNT(*) FROM writes WHERE started_at IS NOT NULL")
    assert started == [(len(bank.runs),)]
    assert "running" not in world.states
