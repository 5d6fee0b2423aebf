"""The promises under any order of clicks, edits, sheets, pauses, time, new rules and restarts.

ASKFIRST_TEST_EXAMPLES sets the number of examples.
"""

import asyncio
import copy
import os
import random
import re
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from judge import RULES, Judge, number_of, requester_of

from askfirst import Change, Context, ToolError, Undo, write_tool
from askfirst.bot.demo.gemini.server import call
from people import PEOPLE
from seen import headline
from world import GENERAL, MENTION, World, buttons, until, words

EXAMPLES = int(os.environ.get("ASKFIRST_TEST_EXAMPLES", "30"))
FEATURES = {
    *("write ran", "edit ran", "undo ran", "retry ran", "ran under the cap", "cap was full"),
    *("sheet ran", "sheet fails", "sheet raises", "sheet restart", "sheet stop", "sheet paused"),
    *("It happened", "It did not", "held while paused", "held while disabled", "Expired"),
}
HOLD = {"paused": "pause", "disabled": "disable pay"}
RELEASE = {"paused": "resume", "disabled": "enable pay"}
ENDED = re.compile("Done|Partly done|Failed|unknown|Denied|Withdrawn|Expired|Refused")
ENOUGH = ["rita", "finn", "fay", "lena"]
REACHED = Counter()
SHEET = call("apply_sheet", file="p.csv", tool="pay", columns={"account": "A", "amount": "B"})

STEPS = 8  # in an example
AMOUNTS = [1, 2, 3, 7, 9]
NAMES = ["finn", "fay", "lena", "sam", "rita", "guest"]
# How the next run ends, or what happens while it runs.
ENDINGS = ["returns", "returns", "returns", "returns", "raises", "fails", "restart"]
ROW_ENDINGS = ["returns", "raises", "fails", "restart", "stop", *HOLD]
EVENTS = []


def event(method):
    """Makes a method one of the things that can happen at a step."""
    EVENTS.append(method)
    return method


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
        elif self.judge.requests[number].kind == "sheet":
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

    def pick_voters(self):
        return self.choose([ENOUGH, [self.choose(NAMES) for _ in range(self.choose([1, 2, 3]))]])

    def anyone_votes(self):
        """Mostly on the newest card, and sometimes on one that is out of date."""
        pick = self.choose([0, 0, 0, 1, 2])
        self.vote(self.pick_voters(), pick, self.choose(ENDINGS), self.choose(AMOUNTS))

    def ended_with(self, label, ending):
        """The newest card with this button. If there is none, a write is run to get one."""
        if not self.cards_with(label):
            self.release()
            self.propose(self.choose([4, 5, 6]))
            self.vote(ENOUGH, ending=ending)
        return next(reversed(self.cards_with(label)), None)

    @event
    def approve(self):
        self.anyone_votes()

    @event
    def ask_for_what_the_cap_allows(self):
        for _ in range(self.choose([1, 2, 3])):
            self.propose(1)

    @event
    def deny(self):
        if self.seen:
            self.click(self.choose(NAMES), self.card(self.choose([0, 1])), "Deny")
        self.anyone_votes()

    @event
    def edit(self):
        name, amount = self.choose(["rita", "finn", "fay", "sam"]), self.choose(AMOUNTS)
        self.vote(["finn"], amount=8)
        person = getattr(self.world, name)
        edits = f"SELECT seq FROM audit WHERE event = 'revised' AND actor = '{person.id}'"
        for card in self.cards_with("Edit")[-1:]:
            before = self.world.rows(edits)
            self.click(name, card, "Edit")
            if person.form:
                self.do(person.hasty.submit({"amount": str(amount)}))
                person.close_form()
            if self.world.rows(edits) != before:
                self.judge.edits(card, person.id)
        self.anyone_votes()

    @event
    def send_a_sheet(self):
        ending = self.choose(ROW_ENDINGS)
        self.release()
        lines = [f"{account},{self.choose(AMOUNTS)}" for account in "BCA"]
        self.ask(SHEET, "sheet", {"p.csv": "\n".join(["A,B", *lines]).encode()})
        self.vote(self.pick_voters(), ending=ending)
        if self.cards_with("Approve"):
            self.vote(ENOUGH, ending=ending)

    @event
    def undo(self):
        if card := self.ended_with("Undo", "returns"):
            self.click(self.choose(["rita", "finn", "admin", "sam"]), card, "Undo", "undo")
            self.vote(self.pick_voters())
        self.anyone_votes()

    @event
    def propose_again(self):
        if card := self.ended_with("Propose again", "raises"):
            self.click(self.choose(["admin", "fay", "sam"]), card, "Propose again", "retry")
        self.anyone_votes()

    @event
    def settle(self):
        label = self.choose(["It happened", "It did not"])
        if card := self.ended_with(label, "raises"):
            self.click(self.choose(["admin", "fay", "sam"]), card, label)
            if label not in buttons(card):
                REACHED[label] += 1
                if label == "It did not":
                    self.judge.requests[number_of(card)].free_keys.clear()

    @event
    def hold_an_approved_write(self):
        """Nobody can approve a call of a disabled tool, so it is approved during a pause."""
        reason = self.choose(list(HOLD))
        self.do(self.hold("paused"))
        self.vote(ENOUGH)
        if reason == "disabled":
            self.do(self.hold(reason))
            self.release_only("paused")
        if any("Approved" in headline(card) or reason in words(card) for card in self.open_cards):
            REACHED[f"held while {reason}"] += 1
        self.choose([self.release, self.release, self.anyone_votes])()

    def release_only(self, reason):
        self.judge.holds.discard(reason)
        self.do(self.world.admin.hasty.command(GENERAL, f"/askfirst {RELEASE[reason]}"))

    @event
    def release(self):
        for reason in sorted(self.judge.holds):
            self.release_only(reason)

    @event
    def wait(self):
        self.vote(["finn"], amount=8)
        self.world.offset += self.choose([13, 25]) * 3_600
        if self.choose([True, False]):
            self.do(self.world.bot.sweep())
        self.anyone_votes()

    @event
    def someone_else_changes_the_data(self):
        self.balances[self.choose("AC")] += 7
        self.anyone_votes()

    @event
    def join_or_leave_finance(self):
        member = self.choose(["UFINN", "UFAY", "USAM"])
        groups = self.world.workspace.groups
        groups["SFINANCE"] = sorted(set(groups["SFINANCE"]) ^ {member})
        self.world.offset += 61  # The bot remembers a group for a minute.
        self.anyone_votes()

    @event
    def restart_perhaps_with_other_rules(self):
        self.judge.small_quorum = self.choose([1, 2])
        self.do(self.restart())
        self.anyone_votes()

    @property
    def open_cards(self):
        return [card for card in self.world.cards() if not ENDED.search(headline(card))]

    def check_that_every_run_was_allowed(self):
        assert self.judge.breaches == []

    def check_that_every_card_agrees_with_what_ran(self):
        for card in self.world.cards():
            request = self.judge.requests[number_of(card)]
            if re.search("Done|Partly done|unknown", headline(card)):
                assert request.paid, words(card)
            if "Nothing ran" in words(card) or "Approve" in buttons(card):
                assert not request.paid, words(card)

    def check_that_every_open_request_is_in_pending(self):
        cards = self.open_cards
        requests = {(requester_of(card), number_of(card), headline(card)) for card in cards}
        for name, user in PEOPLE.items():
            if own := {number for who, number, _ in requests - self.listed if who == user.id}:
                listed = self.runner.run(getattr(self.world, name).runs("pending"))
                assert own <= set(map(int, re.findall(r"#(\d+)", listed))), listed
        self.listed = requests

    def play(self):
        for _ in range(STEPS):
            happen = self.choose([*EVENTS, Simulation.send_a_sheet])  # A sheet has many endings.
            print("Next:", happen.__name__)
            happen(self)
            self.check_that_every_run_was_allowed()
            self.check_that_every_card_agrees_with_what_ran()
            self.check_that_every_open_request_is_in_pending()
        REACHED["Expired"] += sum("Expired" in headline(card) for card in self.world.cards())
        assert self.runner.run(self.world.bot.store.read.log.verify()).problem == ""
        assert self.world.gemini.refusals == []

    def close(self):
        self.runner.run(self.world.__aexit__())
        self.runner.close()
        self.folder.cleanup()


def test_the_promises_hold_in_any_order_of_events(monkeypatch, tmp_path):
    # Loopback needs no certificate authorities, and loading them slows every start.
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    monkeypatch.setenv("SSL_CERT_FILE", "")
    for seed in range(EXAMPLES):
        print("Seed:", seed)
        with closing(Simulation(seed)) as simulation:
            simulation.play()
    print("Reached:", sorted(REACHED.items()))
    assert {feature for feature in FEATURES if not REACHED[feature]} == set()
