"""Which rule decides a call. Pure: the caller brings the roster, and the caps' use so far."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from askfirst.bot.approvals.people import Person, Roster
from askfirst.bot.approvals.policy.conditions import Unevaluable, scope_of
from askfirst.bot.approvals.policy.rules import CONFIRMATION, ONE_ADMIN, Cap, Rule
from askfirst.storage.records import Charge, Json, Terms
from askfirst.tools.tool import Kind, Tool

DEFAULT = "the default"


@dataclass(frozen=True, slots=True)
class Decision:
    """Refuse, if there is a `refusal`; ask, if there are `terms`; otherwise allow."""

    rule: str
    terms: Terms | None = None
    refusal: str = ""
    is_unevaluable: bool = False  # so a preview might yet change it


@dataclass(frozen=True, slots=True)
class Capped:
    """A decision that holds only while the cap has room."""

    decision: Decision
    cap: Cap
    charge: Charge


@dataclass(frozen=True, slots=True)
class Match:
    capped: tuple[Capped, ...]  # the first with room decides
    otherwise: Decision
    charges: tuple[Charge, ...]  # to every matching rule's cap, whichever rule decides

    @property
    def decisions(self) -> list[Decision]:
        return [*(option.decision for option in self.capped), self.otherwise]


@dataclass(frozen=True, slots=True)
class Covering:
    """A rule, and what it decides for one tool. No decision means that it is skipped."""

    label: str
    rule: Rule
    decision: Decision | None


class Policy:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = {label_of(rule, number): rule for number, rule in enumerate(rules, 1)}
        self._covering: dict[Tool, list[Covering]] = {}

    def covering(self, tool: Tool) -> list[Covering]:
        if tool not in self._covering:
            self._covering[tool] = [
                Covering(label, rule, _decision(label, rule, tool))
                for label, rule in self.rules.items()
                if rule.covers(tool)
            ]
        return self._covering[tool]

    def is_private(self, tool: Tool) -> bool:
        return any(covering.rule.private for covering in self.covering(tool))

    def bar(self, tool: Tool, person: Person, channel_id: str, roster: Roster) -> Decision | None:
        """The refusal that this person would get here whatever the arguments, if there is one."""
        if not self.covering(tool):
            return None
        scope = _Scope(person, {}, roster)
        for rule, decision in self._in_reach(tool, person.id, channel_id, roster):
            is_settled = rule.condition is None or rule.condition.is_about_requester_alone
            try:
                if is_settled and not scope.satisfies(rule):
                    continue
            except Unevaluable:
                return None  # `match` will say why
            if not decision.refusal:
                return None
            if is_settled:
                return decision
        return _unmatched(tool)

    def match(
        self, tool: Tool, person: Person, channel_id: str, facts: Json, roster: Roster
    ) -> Match:
        if not self.covering(tool):
            return Match((), default_for(tool), ())
        capped: list[Capped] = []
        charges: list[Charge] = []
        final: Decision | None = None
        scope = _Scope(person, facts, roster)
        any_caps = any(covering.rule.cap for covering in self.covering(tool))
        for rule, decision in self._in_reach(tool, person.id, channel_id, roster):
            try:
                if (final and not rule.cap) or not scope.satisfies(rule):
                    continue
                charge = rule.charge(person.id, facts)
            except Unevaluable as why:
                refusal = f"The condition or cap of {decision.rule} cannot be evaluated: {why}."
                decision, charge = Decision(decision.rule, None, refusal, True), None
            if charge and rule.cap:
                charges.append(charge)
                if final is None:
                    capped.append(Capped(decision, rule.cap, charge))
            final = final or (None if charge else decision)
            if final and not any_caps:
                break
        if final is None:
            final = _unmatched(tool)
            if capped:
                past = f"It would go past the cap of {capped[-1].decision.rule}."
                final = replace(final, refusal=past)
        return Match(tuple(capped), final, tuple(charges))

    def _in_reach(
        self, tool: Tool, user_id: str, channel_id: str, roster: Roster
    ) -> Iterator[tuple[Rule, Decision]]:
        for covering in self.covering(tool):
            rule = covering.rule
            if (
                covering.decision
                and rule.applies_in(channel_id)
                and (rule.users is None or roster.includes(rule.users, user_id))
            ):
                yield rule, covering.decision


class _Scope:
    """What conditions see, built only if one is reached."""

    def __init__(self, person: Person, facts: Json, roster: Roster) -> None:
        self._person, self._facts, self._roster = person, facts, roster
        self._scope: Any = None

    def satisfies(self, rule: Rule) -> bool:
        if rule.condition is None:
            return True
        if rule.condition.needs_roles:
            self._roster.everyone(self._roster.unreadable)  # raises if any role is unreadable
        if self._scope is None:
            person = self._person
            requester: Json = {"id": person.id, "roles": self._roster.roles_of(person.id)}
            requester |= {"email": person.email} if person.email else {}
            self._scope = scope_of(self._facts | {"requester": requester})
        return rule.condition.holds(self._scope)


def label_of(rule: Rule, number: int) -> str:
    return f"rule {number} ({rule.name})" if rule.name else f"rule {number}"


def default_for(tool: Tool) -> Decision:
    if tool.kind is Kind.WRITE:
        return Decision(DEFAULT, ONE_ADMIN)
    return Decision(DEFAULT, CONFIRMATION if tool.open_world else None)


def _decision(label: str, rule: Rule, tool: Tool) -> Decision | None:
    if rule.action == "ask":
        return Decision(label, rule.terms)
    if rule.action == "deny":
        refusal = f"It is not allowed, by {label}. {rule.reason}".strip()
        return Decision(label, refusal=refusal)
    if any(name in rule.tools for name in tool.rule_names):
        return Decision(label)
    # A glob may come to match a tool that nobody had in mind, so it frees only harmless reads.
    if tool.kind is Kind.WRITE:
        return None
    return Decision(label, CONFIRMATION if tool.open_world else None)


def _unmatched(tool: Tool) -> Decision:
    return Decision(
        "no rule", refusal=f"No rule lets this person use {tool.name} in this way here."
    )
