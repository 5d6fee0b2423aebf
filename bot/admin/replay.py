"""Deciding logged calls again, under other rules. It runs nothing, and stores nothing."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.policy.caps import CapUsage, decide
from askfirst.bot.approvals.policy.matching import Decision, Limit
from askfirst.bot.approvals.policy.rules import CONFIRMATION
from askfirst.storage.reasons import Code
from askfirst.storage.records import MARKED, Call, Charge, Json, Terms, WriteState
from askfirst.storage.store import Records
from askfirst.tools.registry import BUILTIN_NAMES, LATER, SCHEDULE
from askfirst.tools.tool import Tool

CALLS_AT_ONCE = 500
_BY_THE_RULES = (
    *(Code.DENIED_BY_RULE, Code.NO_RULE, Code.OVER_CAP, Code.BAD_CONDITION, Code.LIKE_READ),
    *(Code.TOO_FEW_APPROVERS, Code.TOO_FEW_OTHER_APPROVERS, Code.PRIVATE_FROM_PROGRAM),
    *(Code.NEEDS_REASON, Code.NEEDS_REASON_LIKE, Code.PRIVATE_IN_SCHEDULE),
    *(Code.NO_OWNER, Code.OWNER_NOT_FOUND, Code.OWNER_IS_REQUESTER),
)


@dataclass(frozen=True)
class Replayed:
    call: Call
    row: int  # of a sheet, or 0
    old: Decision
    new: Decision | None  # None if the log lacks what the rules need

    @property
    def differs(self) -> bool:
        """Another rule that asks the same of the same people is no difference."""
        return self.new is not None and _effect(self.old) != _effect(self.new)


@dataclass(frozen=True)
class _Logged:
    row: int
    facts: Json
    decision: Decision
    needs_click: bool = False  # for a cause other than the rules, such as a warning


class _PastUsage(CapUsage):
    """Caps as the replayed calls would have filled them."""

    def __init__(self) -> None:
        super().__init__(None)
        self.at = 0.0
        self._used: defaultdict[tuple[str, str], list[tuple[float, Decimal]]] = defaultdict(list)

    def add(self, charges: Sequence[Charge]) -> None:
        for charge in charges:
            used = self._used[charge.cap, charge.bucket]
            used.append((self.at, charge.amount + (used[-1][1] if used else 0)))

    async def of(self, limit: Limit) -> Decimal:
        used = self._used[limit.charge.cap, limit.charge.bucket]  # Each has the total so far.
        start = bisect_left(used, (limit.since,))
        return (used[-1][1] if used else Decimal(0)) - (used[start - 1][1] if start else 0)


async def replay(
    read: Records, gate: Gate, since: float, *, confirm_marked: bool
) -> AsyncIterator[Replayed]:
    """Oldest first, each as it was proposed, with today's roles. Raises Unreachable."""
    usage, after = _PastUsage(), 0
    while calls := await read.calls.as_proposed(since, after, CALLS_AT_ONCE):
        after = calls[-1].id
        for call in calls:
            tool, usage.at = gate.tools.get(call.tool), max(usage.at, call.created_at)
            for logged in await _logged(read, call, tool):
                new = None
                if tool and not call.is_erased:
                    new = await _decide(gate, tool, call, logged, usage)
                is_marked = confirm_marked and MARKED in logged.facts
                if new and not new.refusal and (logged.needs_click or is_marked):
                    new = replace(new, terms=new.terms or CONFIRMATION)
                yield Replayed(call, logged.row, logged.decision, new)


async def _logged(read: Records, call: Call, tool: Tool | None) -> list[_Logged]:
    """Nothing for a call that no rule decided, such as an invalid one or a built-in tool's."""
    if call.tool in (*BUILTIN_NAMES, LATER, SCHEDULE):
        return []
    if call.latest and call.is_sheet:
        rows = [w for w in await read.writes.of_call(call.id) if w.state is not WriteState.REJECTED]
        # A sheet from storage format 1 did not keep each row's rule.
        return [_Logged(w.number, w.facts, Decision(w.rule, w.terms)) for w in rows if w.rule]
    if first := call.latest:
        return [_Logged(0, first.facts, Decision(first.rule, first.terms), bool(first.warnings))]
    if call.is_sheet or not (tool and call.reason and call.reason.code in _BY_THE_RULES):
        return []
    try:
        facts = {"args": tool.validate(call.proposed).plain}
    except Exception:  # Validators are the operator's code too.
        return []
    return [_Logged(0, facts, Decision("", refusal=call.reason))]


async def _decide(
    gate: Gate, tool: Tool, call: Call, logged: _Logged, usage: _PastUsage
) -> Decision | None:
    at = datetime.fromtimestamp(call.origin.run_at or call.created_at, gate.roles.config.zone)
    requester = replace(await gate.roles.requester_of(call.origin), at=at)
    if refusal := gate.policy.refusal_for_any_arguments(tool, requester):
        return Decision("", refusal=refusal)
    requester = await gate.with_owners(tool, requester, logged.facts)
    match = gate.policy.match(tool, requester, logged.facts)
    decision = await decide(match, requester, usage)
    if decision.refusal and decision.refusal.code is Code.BAD_CONDITION and call.latest is None:
        return None  # A refused call's preview is not kept.
    if not decision.refusal and (call.latest is None or call.state.may_take_effect):
        usage.add(match.charges)
    return decision


def _effect(decision: Decision) -> object:
    def asked(terms: Terms) -> object:
        return frozenset(terms.approvers), tuple(sorted(map(str, terms.seats))), terms.self_approval

    return bool(decision.refusal), decision.terms and set(map(asked, decision.terms.parts))
