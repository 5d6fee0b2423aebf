"""Which rules match a call. Pure: `caps.py` then picks one by how full the caps are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from askfirst.bot.approvals.people import Requester
from askfirst.bot.approvals.policy.conditions import Unevaluable, scope_of
from askfirst.bot.approvals.policy.rules import CONFIRMATION, ONE_ADMIN, Cap, Rule
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import MARKED, Charge, Json, Terms, Way
from askfirst.tools.tool import Kind, Tool

DEFAULT, NO_RULE = "the default", "no rule"


@dataclass(frozen=True, slots=True)
class Decision:
    """Refuse, if there is a `refusal`; ask, if there are `terms`; otherwise allow."""

    rule: str
    terms: Terms | None = None
    refusal: Reason | None = None
    cap_limit: str = ""  # names the cap, if any, with its maximum and period


@dataclass(frozen=True, slots=True)
class Capped:
    """A decision that holds only while the cap has room."""

    decision: Decision
    cap: Cap
    charge: Charge


@dataclass(frozen=True, slots=True)
class Match:
    """The rules that match a write, in order: those with a cap, and then one without."""

    capped: tuple[Capped, ...]  # the first with room decides
    otherwise: Decision  # if every cap is full
    charges: tuple[Charge, ...]  # to every matching rule's cap, whichever rule decides

    @property
    def decisions(self) -> list[Decision]:
        return [*(option.decision for option in self.capped), self.otherwise]

    @property
    def certain_refusal(self) -> Reason | None:
        """A refusal that holds however full the caps are."""
        return None if self.capped else self.otherwise.refusal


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
        read = (tool.undoes or tool).reads_like
        return any(covering.rule.private for covering in self.covering(tool)) or (
            read is not None and self.is_private(read)
        )

    def refusal_for_any_arguments(self, tool: Tool, requester: Requester) -> Reason | None:
        if (read := tool.reads_like) and (why := self.refusal_for_any_arguments(read, requester)):
            return Code.LIKE_READ(tool=read.name, reason=why)
        if not self.covering(tool):
            return None
        scope = _Scope(requester, {})
        for rule, decision in self._applying_to(tool, requester):
            ignores_arguments = rule.condition is None or rule.condition.is_about_requester_alone
            try:
                if ignores_arguments and not scope.satisfies(rule):
                    continue
            except Unevaluable:
                return None  # `match` will say why.
            if not decision.refusal or ignores_arguments:
                return decision.refusal
        names_api = any(Way.API in (covering.rule.via or ()) for covering in self.covering(tool))
        if self._is_closed_to(tool, requester) and not names_api:
            return Code.PRIVATE_FROM_PROGRAM(tool=tool.name)
        return Code.NO_RULE(tool=tool.name)

    def match(self, tool: Tool, requester: Requester, facts: Json) -> Match:
        if not self.covering(tool):
            return Match((), default_for(tool), ())
        capped: list[Capped] = []
        charges: list[Charge] = []
        final: Decision | None = None
        scope = _Scope(requester, facts)
        any_caps = any(covering.rule.cap for covering in self.covering(tool))
        for rule, decision in self._applying_to(tool, requester):
            try:
                if (final and not rule.cap) or not scope.satisfies(rule):
                    continue
                charge = rule.charge(requester.person.id, facts)
            except Unevaluable as error:
                refusal = Code.BAD_CONDITION(rule=decision.rule, error=str(error))
                decision, charge = Decision(decision.rule, refusal=refusal), None
            if charge and rule.cap:
                charges.append(charge)
                if final is None:
                    limit = f"{charge.cap} {rule.cap.max} {rule.cap.period}"
                    capped.append(Capped(replace(decision, cap_limit=limit), rule.cap, charge))
            final = final or (None if charge else decision)
            if final and not any_caps:
                break
        if final is None and capped:
            final = Decision(NO_RULE, refusal=Code.OVER_CAP(rule=capped[-1].decision.rule))
        final = final or Decision(NO_RULE, refusal=Code.NO_RULE(tool=tool.name))
        return Match(tuple(capped), final, tuple(charges))

    def _applying_to(self, tool: Tool, requester: Requester) -> Iterator[tuple[Rule, Decision]]:
        is_closed = self._is_closed_to(tool, requester)
        for covering in self.covering(tool):
            rule, decision = covering.rule, covering.decision
            if (
                decision is None
                or (rule.via is not None and requester.way not in rule.via)
                or (rule.via is None and is_closed and not decision.refusal)
                or not rule.applies_in(requester.channel_id, is_direct=requester.is_direct)
            ):
                continue
            if rule.users is None or requester.roster.includes(rule.users, requester.person.id):
                # The rule was written with a person at the keyboard in mind.
                is_unattended = rule.via is None and requester.way is not Way.SLACK
                if is_unattended and tool.kind is Kind.WRITE and rule.action == "allow":
                    decision = replace(decision, terms=CONFIRMATION)
                yield rule, decision

    def _is_closed_to(self, tool: Tool, requester: Requester) -> bool:
        """Whether only a rule that names `api` can admit the call."""
        return requester.way is Way.API and any(c.rule.private for c in self.covering(tool))


class _Scope:
    """The variables that conditions see. They are built only if a condition is reached."""

    def __init__(self, requester: Requester, facts: Json) -> None:
        self._person, self._roster, self._facts = requester.person, requester.roster, facts
        self._scope: Any = None

    def satisfies(self, rule: Rule) -> bool:
        if rule.condition is None:
            return True
        if rule.condition.needs_roles:
            self._roster.require(self._roster.unreadable)
        if self._scope is None:
            person = self._person
            requester: Json = {"id": person.id, "roles": self._roster.roles_of(person.id)}
            requester |= {"email": person.email} if person.email else {}
            marked = self._facts.get(MARKED, [])
            known = {"requester": requester, "marked": bool(marked), MARKED: marked}
            self._scope = scope_of(self._facts | known)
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
        return Decision(label, refusal=Code.DENIED_BY_RULE(rule=label, text=rule.reason))
    if any(name in rule.tools for name in tool.rule_names):
        return Decision(label, CONFIRMATION if tool.needs_person else None)
    # A glob may come to match a tool that nobody had in mind, so it frees only harmless reads.
    if tool.kind is Kind.WRITE:
        return None
    return Decision(label, CONFIRMATION if tool.open_world else None)
