"""Checks each run of a write against what people saw and clicked, with none of the bot's code."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from askfirst.bot.demo.slack.actor import controls
from seen import words

CAP = 2
RULES = f"""
[[rules]]
tools = ["pay"]
when = "args.amount == 1"
action = "allow"
cap = {{{{ max = {CAP}, period = "365d" }}}}
[[rules]]
tools = ["pay"]
when = "args.amount > 5"
approvers = ["finance"]
quorum = 2
[[rules]]
tools = ["pay"]
approvers = ["finance"]
quorum = {{small_quorum}}
"""
EXPIRY = 24 * 3_600


def number_of(card):
    return int(re.search(r"#(\d+)", words(card["blocks"][-1]))[1])


def requester_of(card):
    return re.search(r"<@(\w+)>", words(card))[1]


def revision_of(card):
    return controls(card)["Approve"]["value"]


@dataclass
class Request:
    kind: str = "write"  # or plan, sheet, undo, retry
    revision: str = ""  # the newest that a card has shown
    changes: set = field(default_factory=set)  # the balances on that card, before and after
    needs: str = ""
    asked_at: float | None = None
    votes: dict = field(default_factory=lambda: defaultdict(set))  # by revision
    editors: set = field(default_factory=set)  # whose edits the requester has not accepted
    was_edited: bool = False
    is_stopped: bool = False
    planned: dict = field(default_factory=dict)  # of a plan: each write's amount, by its number
    started: list = field(default_factory=list)  # the numbers of its writes
    is_cut_short: bool = False  # a write has not ended done
    paid: list = field(default_factory=list)  # accounts
    free_keys: set = field(default_factory=set)  # of its runs that use up the cap


class Judge:
    def __init__(self, world):
        self.world = world
        self.requests = defaultdict(Request)
        self.small_quorum = 1
        self.holds = set()  # "paused" and "disabled"
        self.breaches = []

    def sees(self, card):
        """A card that asks for approval. Other terms start a new time to expiry."""
        request = self.requests[number_of(card)]
        request.revision = revision_of(card)
        figures = re.findall(r"balance: (\d+) → (\d+)", words(card))
        request.changes = {(int(before), int(after)) for before, after in figures}
        writes = re.findall(r"Pay · #(\d+).*\naccount: .*\namount: (-?\d+)", words(card))
        request.planned = {int(number): int(amount) for number, amount in writes}
        self.requests |= dict.fromkeys(request.planned, request)
        needs = re.search(r"Needs\* ([^:]*)", words(card))[1]
        if needs != request.needs:
            request.needs, request.asked_at = needs, self.world.offset

    def approves(self, card, user_ids):
        request = self.requests[number_of(card)]
        request.votes[revision_of(card)] |= user_ids
        if requester_of(card) in user_ids and revision_of(card) == request.revision:
            request.editors.clear()

    def edits(self, card, user_id):
        request = self.requests[number_of(card)]
        request.editors = set() if user_id == requester_of(card) else request.editors | {user_id}
        request.was_edited = True

    def starts(self, account, balance, amount, ctx):
        """Notes each promise that this run breaks. Returns whether it needed the cap."""
        request = self.requests[ctx.call_id]
        was_shown = (balance, balance - amount) in request.changes
        clicked = request.votes[request.revision] if was_shown else set()
        finance = set(self.world.workspace.groups["SFINANCE"]) - {ctx.user_id, "UGUEST"}
        votes = len((clicked & finance) - request.editors)
        has_votes = votes >= self.quorum_for(amount)
        left = [number for number in request.planned if number not in request.started]
        amounts_left = {request.planned[number] for number in left} - {1}
        if is_free := amount == 1 and not has_votes:
            request.free_keys.add(ctx.idempotency_key)
        free_keys = set().union(*(each.free_keys for each in self.requests.values()))
        was_asked = request.asked_at is not None
        broken = {
            "twice": account in request.paid,
            f"with only the votes of {clicked}": not has_votes and not is_free,
            "with no click on its card": was_asked and not clicked,
            "past the cap": len(free_keys) > CAP,
            f"while {self.holds}": self.holds,
            "after Stop": request.is_stopped,
            "out of order": left and left[0] != ctx.call_id,
            "before all was approved": any(votes < self.quorum_for(n) for n in amounts_left),
            "after a write that was not done": request.planned and request.is_cut_short,
            "after it expired": was_asked and self.world.offset - request.asked_at > EXPIRY,
        }
        self.breaches += [f"#{ctx.call_id} paid {account} {how}" for how in broken if broken[how]]
        request.paid.append(account)
        request.started.append(ctx.call_id)
        return is_free

    def quorum_for(self, amount):
        return 2 if amount > 5 else self.small_quorum
