"""The promises under any order of clicks, edits, plans, sheets, pauses, new rules and restarts.

ASKFIRST_TEST_EXAMPLES sets the number of examples.
"""

import os
import re
from contextlib import closing

from judge import number_of, requester_of
from simulation import HOLD, REACHED, Simulation

import quick_start
from askfirst.bot.demo.gemini.server import call
from people import PEOPLE
from seen import headline
from world import GENERAL, buttons, words

EXAMPLES = int(os.environ.get("ASKFIRST_TEST_EXAMPLES", "30"))
FEATURES = {
    *("write ran", "edit ran", "undo ran", "retry ran", "ran under the cap", "cap was full"),
    *("sheet ran", "sheet fails", "sheet raises", "sheet restart", "sheet stop", "sheet paused"),
    *("plan ran", "plan fails", "plan stop", "plan paused"),
    *("It happened", "It did not", "held while paused", "held while disabled", "Expired"),
}
RELEASE = {"paused": "resume", "disabled": "enable pay"}
ENDED = re.compile("Done|Partly done|Failed|unknown|Denied|Withdrawn|Expired|Refused")
ENOUGH = ["rita", "finn", "fay", "lena"]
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


class RandomEvents(Simulation):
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
                fields = ["amount", f"{number_of(card)}.amount"]  # of a single write, or a plan's
                self.do(person.hasty.submit(dict.fromkeys(fields, str(amount))))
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
    def propose_a_plan(self):
        ending = self.choose(ROW_ENDINGS)
        self.release()
        writes = [call("pay", account=name, amount=self.choose(AMOUNTS[1:])) for name in "BC"]
        known = len(self.world.cards())
        self.ask(writes, "plan")
        if len(self.world.cards()) > known:
            self.choose([self.someone_else_changes_the_data, self.edit, *[lambda: None] * 3])()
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
            is_unstarted = "Approve" in buttons(card) and "Ran:" not in words(card)
            if is_unstarted or "Nothing ran" in words(card):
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
        with_many_endings = [RandomEvents.send_a_sheet, RandomEvents.propose_a_plan]
        for _ in range(STEPS):
            happen = self.choose([*EVENTS, *with_many_endings])
            print("Next:", happen.__name__)
            happen(self)
            self.check_that_every_run_was_allowed()
            self.check_that_every_card_agrees_with_what_ran()
            self.check_that_every_open_request_is_in_pending()
        REACHED["Expired"] += sum("Expired" in headline(card) for card in self.world.cards())
        assert self.runner.run(self.world.bot.store.read.log.verify()).problem == ""
        assert self.world.gemini.refusals == []


def test_the_promises_hold_in_any_order_of_events(monkeypatch, tmp_path):
    quick_start.apply(monkeypatch, tmp_path)
    for seed in range(EXAMPLES):
        print("Seed:", seed)
        with closing(RandomEvents(seed)) as simulation:
            simulation.play()
    print("Reached:", sorted(REACHED.items()))
    assert {feature for feature in FEATURES if not REACHED[feature]} == set()
