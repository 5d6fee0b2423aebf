"""Promises 2 and 3 under any order of clicks, edits, time, rule changes and restarts.

The judge shares nothing with the gate: it remembers what each person saw when they clicked, and
checks every execution against that.
"""

import asyncio
import copy
import re
import tempfile
from collections import defaultdict
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from askfirst import Change, Context, write_tool
from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.actor import controls
from world import World, buttons, until, words

NAMES = ("finn", "fay", "lena", "sam", "rita", "guest")
RULES = """
[[rules]]
tools = ["pay"]
when = "args.amount > 5"
approvers = ["finance"]
quorum = 2
[[rules]]
tools = ["pay"]
approvers = ["finance"]
quorum = {small}
"""
amounts = st.integers(1, 9)
anyone = st.sampled_from(NAMES)
picks = st.sampled_from([0, 0, 0, 1, 2])  # the newest card, or one that is out of date
endings = st.sampled_from([*["returns"] * 5, "raises", "hangs"])
votes = st.tuples(st.lists(anyone, min_size=1, max_size=3), picks, endings, amounts)


class Company(RuleBasedStateMachine):
    executions_seen = 0

    def __init__(self):
        super().__init__()
        self.runner, self.folder = asyncio.Runner(), tempfile.TemporaryDirectory()
        self.world = self.runner.run(World(Path(self.folder.name)).__aenter__())
        self.world.workspace.groups["SFINANCE"] = ["UFINN", "UFAY", "ULENA", "URITA", "UGUEST"]
        self.balance, self.small_quorum, self.ending = 100, 1, "returns"
        self.seen = []  # cards as they were when someone last looked
        self.approvals = defaultdict(set)  # by call, revision and the figures on the card
        self.editors = defaultdict(set)  # by call: whose edits the requester has not accepted
        self.born = {}
        self.executed, self.breaches, self.is_hanging = [], [], False

        @write_tool
        async def pay(amount: int, ctx: Context) -> str:
            """Pay."""
            self.judge(amount, ctx)
            self.balance -= amount
            if self.ending == "raises":
                raise ConnectionError
            if self.ending == "hangs":
                self.is_hanging = True
                await asyncio.Event().wait()
            return "paid"

        @pay.preview
        async def change(amount: int) -> Change:
            return Change({"balance": self.balance}, {"balance": self.balance - amount})

        self.tool = pay
        self.restart()

    def judge(self, amount, ctx):
        key = f"idempotency_key = '{ctx.idempotency_key}'"
        ((call_id, revision),) = self.world.rows(f"SELECT id, revision FROM calls WHERE {key}")
        finance = set(self.world.workspace.groups["SFINANCE"]) - {"URITA", "UGUEST"}
        voters = self.approvals[call_id, revision, self.balance, self.balance - amount] & finance
        if len(voters - self.editors[call_id]) < (2 if amount > 5 else self.small_quorum):
            self.breaches.append(f"#{call_id} ran with the votes of {voters}")
        if call_id in self.executed:
            self.breaches.append(f"#{call_id} ran twice")
        if self.world.offset - self.born[call_id] > 24 * 3600:
            self.breaches.append(f"#{call_id} ran after it expired")
        self.executed.append(call_id)
        Company.executions_seen += 1

    def do(self, *actions):
        async def all_at_once():
            await asyncio.gather(*actions)
            await until(lambda: self.is_hanging or not self.world.bot.workers.tasks)

        self.runner.run(all_at_once())
        if self.is_hanging:
            self.restart()
        for card in self.world.cards():
            if "Approve" in buttons(card) and card not in self.seen:
                self.seen.append(copy.deepcopy(card))
                call_id, _ = self.reference(card)
                needs = re.search(r"Needs\* (\d)", words(card))[1]
                if self.born.get((call_id, "needs")) != needs:  # other terms start a new clock
                    self.born |= {call_id: self.world.offset, (call_id, "needs"): needs}

    def reference(self, card):
        return tuple(map(int, controls(card)["Approve"]["value"].split(":")[:2]))

    def card(self, pick):
        return self.seen[-1 - pick % len(self.seen)]

    def vote(self, votes):
        """People click Approve at the same moment; with nothing open, Rita asks for more."""
        names, pick, self.ending, amount = votes
        if "pending" not in self.world.states:
            self.world.replies.append(call("pay", amount=amount))
            self.do(self.world.rita.hasty.say("CGENERAL", "<@UASKFIRST> pay"))
        card = self.card(pick)
        call_id, revision = self.reference(card)
        figures = map(int, re.search(r"balance: (-?\d+) → (-?\d+)", words(card)).groups())
        people = [getattr(self.world, name) for name in names]
        self.approvals[call_id, revision, *figures] |= {person.id for person in people}
        is_current = self.world.rows(f"SELECT revision FROM calls WHERE id = {call_id}")
        if "rita" in names and is_current == [(revision,)]:
            self.editors[call_id].clear()
        self.do(*(person.hasty.click(card, "Approve") for person in people))

    @initialize(then=votes)
    def first_request(self, then):
        self.vote(then)

    @rule(then=votes)
    def approve(self, then):
        self.vote(then)

    @rule(name=anyone, pick=picks, then=votes)
    def deny(self, name, pick, then):
        self.do(getattr(self.world, name).hasty.click(self.card(pick), "Deny"))
        self.vote(then)

    @rule(name=anyone, pick=picks, amount=amounts, then=votes)
    def edit(self, name, pick, amount, then):
        person, card = getattr(self.world, name), self.card(pick)
        call_id, _ = self.reference(card)
        edits = f"SELECT 1 FROM revisions WHERE call_id = {call_id} AND cause = 'edited'"
        before = self.world.rows(edits)
        self.do(person.hasty.click(card, "Edit"))
        if person.form:
            self.do(person.hasty.submit({"amount": str(amount)}))
            person.close_form()
        if self.world.rows(edits) != before:
            self.editors[call_id] = set() if name == "rita" else {*self.editors[call_id], person.id}
        self.vote(then)

    @rule(hours=st.sampled_from([13, 25]), sweep=st.booleans(), then=votes)
    def wait(self, hours, sweep, then):
        self.world.offset += hours * 3600
        if sweep:
            self.do(self.world.bot.sweep())
        self.vote(then)

    @rule(then=votes)
    def someone_else_changes_the_data(self, then):
        self.balance += 7
        self.vote(then)

    @rule(member=st.sampled_from(["UFINN", "UFAY", "USAM"]), then=votes)
    def join_or_leave_finance(self, member, then):
        groups = self.world.workspace.groups
        groups["SFINANCE"] = sorted(set(groups["SFINANCE"]) ^ {member})
        self.world.offset += 61
        self.vote(then)

    @rule(small_quorum=st.integers(1, 2), then=votes)
    def restart_perhaps_with_other_rules(self, small_quorum, then):
        self.small_quorum = small_quorum
        self.restart()
        self.vote(then)

    def restart(self):
        async def stop_and_start():
            await self.world.stop()
            self.is_hanging, self.ending = False, "returns"
            await self.world.start(RULES.format(small=self.small_quorum), tools=[self.tool])

        self.runner.run(stop_and_start())

    @invariant()
    def every_execution_was_approved_and_is_on_record(self):
        assert self.breaches == []
        ran = self.world.rows("SELECT id FROM calls WHERE state IN ('done', 'unknown') ORDER BY id")
        assert [call_id for (call_id,) in ran] == sorted(self.executed)

    def teardown(self):
        first_break = self.runner.run(self.world.bot.store.read.log.verify()).broken_at
        self.runner.run(self.world.__aexit__())
        self.runner.close()
        self.folder.cleanup()
        assert first_break is None and self.world.gemini.refusals == []


def test_no_write_runs_without_enough_votes_on_its_revision_and_none_runs_twice():
    run_state_machine_as_test(Company, settings=settings(max_examples=8, stateful_step_count=20))
    assert Company.executions_seen >= 10
