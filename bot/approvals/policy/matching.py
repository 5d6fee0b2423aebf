"""Which rules match a call. Pure: `caps.py` then picks one by how full the caps are."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from askfirst.bot.approvals.people import Requester
from askfirst.bot.approvals.policy import owners
from askfirst.bot.approvals.policy.conditions import Condition, Unevaluable, scope_of, time_facts
from askfirst.bot.approvals.policy.rules import CONFIRMATION, ONE_ADMIN, Rule
from askfirst.language import Text
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import MARKED, Charge, Json, Terms, Way
from askfirst.tools.tool import Kind, Tool

DEFAULT, NO_RULE = Text("the default"), Text("no rule")


@dataclass(frozen=True, slots=True)
class Decision:
    """Refuse, if there is a `refusal`; ask, if there are `terms`; otherwise allow."""

    rule: str
    terms: Terms | None = None
    refusal: Reason | None = None
    cap_limit: str = ""  # names the cap, if any, with its maximum and period


@dataclass(frozen=True, slots=True)
class Limit:
    """One cap, as it stands for one write."""

    max: Decimal
    period: float | str
    since: float  # the start of the period
    charge: Charge


@dataclass(frozen=True, slots=True)
class Capped:
    """A decision that holds only while each of its rule's caps has room."""

    decision: Decision
    limits: tuple[Limit, ...]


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
        self.uses_time = any(r.condition and "now" in r.condition.variables for r in rules)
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

    def asks_owners(self, tool: Tool) -> bool:
        return any(covering.rule.owners for covering in self.covering(tool))

    def asks_reason(self, tool: Tool) -> bool:
        """Whether some calls of it need one."""
        return any(covering.rule.require_reason for covering in self.covering(tool))

    def owner_names(self, tool: Tool, requester: Requester, facts: Json) -> list[str]:
        """The ids and emails that must be looked up before `match`."""
        scope, found = _Scope(requester, facts), set[str]()
        for rule, _ in self._applying_to(tool, requester):
            with suppress(Unevaluable):  # `match` will say why.
                if rule.owners and scope.satisfies(rule):
                    names = {name for row in scope.owners(rule.owners) for name in row}
                    found |= names if len(names) <= owners.MAX_OWNERS else set()
        return sorted(found)

    def refusal_for_any_arguments(self, tool: Tool, requester: Requester) -> Reason | None:
        if requester.way is Way.SCHEDULE and not requester.is_direct and self.is_private(tool):
            return Code.PRIVATE_IN_SCHEDULE()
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
        charges: dict[Charge, None] = {}
        final: Decision | None = None
        scope = _Scope(requester, facts)
        any_caps = any(covering.rule.cap for covering in self.covering(tool))
        for rule, decision in self._applying_to(tool, requester):
            try:
                if (final and not rule.cap) or not scope.satisfies(rule):
                    continue
                limits = _limits(rule, requester, facts)
                decision = decision if final else _for_this_call(rule, decision, requester, scope)
            except Unevaluable as error:
                refusal = Code.BAD_CONDITION(rule=decision.rule, error=str(error))
                decision, limits = Decision(decision.rule, refusal=refusal), ()
            charges |= dict.fromkeys(limit.charge for limit in limits)
            if limits and final is None:
                named = ", ".join(f"{it.charge.cap} {it.max} {it.period}" for it in limits)
                capped.append(Capped(replace(decision, cap_limit=named), limits))
            final = final or (None if limits else decision)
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
        self._requester, self._facts = requester, facts
        self._scope: Any = None

    def satisfies(self, rule: Rule) -> bool:
        if rule.condition is None:
            return True
        self._require_roles(rule.condition)
        if self._scope is None:
            marked = self._facts.get(MARKED, [])
            known = {"requester": self._who(), "now": time_facts(self._requester.at)}
            self._scope = scope_of(self._facts | known | {"marked": bool(marked), MARKED: marked})
        return rule.condition.holds(self._scope)

    def owners(self, expression: Condition) -> list[owners.Names]:
        self._require_roles(expression)
        return owners.names_by_row(expression, self._who(), self._facts)

    def _require_roles(self, expression: Condition) -> None:
        if expression.needs_roles:
            self._requester.roster.require(self._requester.roster.unreadable)

    def _who(self) -> Json:
        person, roster = self._requester.person, self._requester.roster
        email = {"email": person.email} if person.email else {}
        return {"id": person.id, "roles": roster.roles_of(person.id), **email}


def _limits(rule: Rule, requester: Requester, facts: Json) -> tuple[Limit, ...]:
    user_id, at = requester.person.id, requester.at
    return tuple(
        Limit(cap.max, cap.period, cap.start(at), cap.charge(rule.identity, user_id, facts))
        for cap in rule.caps
    )


def _for_this_call(rule: Rule, decision: Decision, requester: Requester, scope: _Scope) -> Decision:
    """Apply the parts of a rule that depend on the call: its reason, and its records' owners."""
    label = decision.rule
    if not rule.accepts_reason(requester.justification):
        refusal = Code.NEEDS_REASON(rule=label, text=rule.reason)
        if isinstance(pattern := rule.require_reason, str):
            refusal = Code.NEEDS_REASON_LIKE(rule=label, pattern=pattern, text=rule.reason)
        return Decision(label, refusal=refusal)
    if rule.owners is None:
        return decision
    found = owners.terms_for(rule, label, scope.owners(rule.owners), requester)
    return Decision(label, found) if isinstance(found, Terms) else Decision(label, refusal=found)


def label_of(rule: Rule, number: int) -> str:
    return (
        Text("rule {number} ({name})", number=number, name=rule.name)
        if rule.name
        else Text("rule {number}", number=number)
    )


def default_for(tool: Tool) -> Decision:
    if tool.kind is Kind.WRITE:  # A built-in one changes only what is the requester's own.
        return Decision(DEFAULT, ONE_ADMIN if tool.rule_names else CONFIRMATION)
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
