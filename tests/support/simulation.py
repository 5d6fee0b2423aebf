"""A bot with one payment tool, driven step by step while a `Judge` checks every run."""

import asyncio
import copy
import random
import tempfile
from collections import Counter
from pathlib import Path

from judge import RULES, Judge, number_of

from askfirst import Change, Context, ToolError, Undo, write_tool
from askfirst.bot.demo.gemini.server import call
from world import GENERAL, MENTION, World, buttons, until, words

HOLD = {"paused": "pause", "disabled": "disable pay"}
REACHED = Counter()  # how often each feature was exercised


class Simulation:
    def __init__(self, seed):
        self.choose = random.Random(seed).choice
        self.runner, self.folder = asyncio.Runner(), tempfile.TemporaryDirectory()
        self.world = self.runner.run(World(Path(self.folder.name)).__aenter__())
        self.world.workspace.groups["SFINANCE"] = ["UFINN", "UFAY", "ULENA", "URITA", "UGUEST"]
        self.judge = Judge(self.world)
        self.balances = {account: 1_000 * n for n, account in enumerate("ABC", 1)}
        self.seen = []  # cards as they were when someone last looked
        self.listed = set()
        self.next_ending = "returns"
        self.blocked = None  # a run that waits: its request, what is to happen, and its release

        @write_tool
        async def pay(account: str, amount: int, ctx: Context) -> str:
            """Pay."""
            return await self.pay(account, amount, ctx)

        @pay.preview
        async def change(account: str, amount: int) -> Change:
            balance = self.balances[account]
            return Change({"balance": balance}, {"balance": balance - amount})

        @pay.undo
        async def pay_back(account: str, amount: int) -> Undo:
            return Undo(pay, account=account, amount=-amount)

        self.tool = pay
        self.runner.run(self.restart())

    async def pay(self, account, amount, ctx):
        if self.judge.starts(account, self.balances[account], amount, ctx):
            REACHED["ran under the cap"] += 1
        request = self.judge.requests[ctx.call_id]
        ending, self.next_ending = self.next_ending, "returns"
        kind = "edit" if request.was_edited else request.kind
        REACHED.update([f"{kind} ran", f"{kind} {ending}"])
        request.is_cut_short |= ending in ("fails", "raises", "restart")
        if ending == "fails":
            request.free_keys.discard(ctx.idempotency_key)
            raise ToolError("The bank declined it.")
        self.balances[account] -= amount
        if ending == "raises":
            raise ConnectionError
        if ending != "returns":
            self.blocked = (ctx.call_id, ending, release := asyncio.Event())
            await release.wait()
        return "paid"

    async def restart(self):
        await self.world.stop()
        self.next_ending = "returns"
        rules = RULES.format(small_quorum=self.judge.small_quorum)
        await self.world.start(rules, tools=[self.tool])

    async def hold(self, reason):
        await self.world.admin.hasty.command(GENERAL, f"/askfirst {HOLD[reason]}")
        self.judge.holds.add(reason)

    async def wait_until(self, condition):
        """Wait for a condition, and move the clock so that no delayed redraw takes real time."""
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.01)
                if self.world.rows("SELECT 1 FROM outbox WHERE not_before > 0"):
                    self.world.offset += 0.25
                    await self.world.bot.sweep()

    async def interrupt(self, number, how, release):
        if how == "restart":
            await self.restart()
        elif how in HOLD:
            await self.hold(how)
        elif self.judge.requests[number].kind in ("sheet", "plan"):
            card = next(card for card in self.world.cards() if number_of(card) == number)
            await self.wait_until(lambda: "Stop" in buttons(card))
            await self.world.rita.hasty.click(card, "Stop")
            await until(lambda: not self.world.rows("SELECT id FROM clicks"))
            self.judge.requests[number].is_stopped = True
        release.set()

    async def run_until_idle(self):
        settling = asyncio.create_task(self.world.settle())
        await self.wait_until(lambda: settling.done() or self.blocked)
        settling.cancel()
        if blocked := self.blocked:
            self.blocked = None
            await self.interrupt(*blocked)
            await self.run_until_idle()

    def do(self, *actions, kind="write"):
        """Act all at once, let the bot finish, and look at the cards. New ones are of this kind."""

        async def act():
            await asyncio.gather(*actions)
            await self.run_until_idle()

        known = set(map(number_of, self.world.cards()))
        self.runner.run(act())
        for card in self.world.cards():
            if number_of(card) not in known:
                self.judge.requests[number_of(card)].kind = kind
            if "Approve" in buttons(card):
                self.judge.sees(card)
                if card not in self.seen:
                    self.seen.append(copy.deepcopy(card))

    def cards_with(self, label):
        return [card for card in self.world.cards() if label in buttons(card)]

    def ask(self, proposal, kind="write", files=None):
        self.world.replies.append(proposal)
        self.do(self.world.rita.hasty.say(GENERAL, f"{MENTION} pay", files=files), kind=kind)

    def propose(self, amount):
        self.ask(call("pay", account="A", amount=amount))
        if amount == 1 and any("amount: 1\n" in words(card) for card in self.cards_with("Approve")):
            REACHED["cap was full"] += 1

    def click(self, name, card, label, kind="write"):
        self.do(getattr(self.world, name).hasty.click(card, label), kind=kind)

    def card(self, pick):
        return self.seen[-1 - pick % len(self.seen)]

    def vote(self, names, pick=0, ending="returns", amount=3):
        """People click Approve at the same moment; with nothing open, Rita asks for more."""
        self.next_ending = ending
        if not self.cards_with("Approve"):
            self.propose(amount)
        if self.seen:
            card, people = self.card(pick), [getattr(self.world, name) for name in names]
            self.judge.approves(card, {person.id for person in people})
            self.do(*(person.hasty.click(card, "Approve") for person in people))

    def close(self):
        self.runner.run(self.world.__aexit__())
        self.runner.close()
        self.folder.cleanup()
