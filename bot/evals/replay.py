"""Replaying one case against the model. Results come from the case: no tool is ever run."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from enum import StrEnum
from typing import Any

from askfirst.bot.agent import prompt
from askfirst.bot.agent.builtin_tools import later
from askfirst.bot.agent.builtin_tools.search import Toolbox
from askfirst.bot.agent.model_request import AgentConfig, timing_tools
from askfirst.bot.approvals.model_results import error_for
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.policy.matching import Policy
from askfirst.bot.approvals.reason_argument import split_reason, with_reason
from askfirst.bot.evals.cases import Case, Exchange, Expected, Forbidden
from askfirst.bot.models.protocol import (
    HistoryEntry,
    ModelError,
    ModelRequest,
    ModelStep,
    Proposal,
    ToolChoice,
    ToolMode,
    UserMessage,
)
from askfirst.bot.schedules import personal, times
from askfirst.storage.reasons import Code
from askfirst.storage.records import CallState, Json
from askfirst.tools.registry import LATER, SCHEDULE, SEARCH, Registry
from askfirst.tools.tool import InvalidArguments, Tool
from askfirst.tools.values import compact


class Fault(StrEnum):
    WRONG_TOOL = "wrong tool"
    WRONG_ARGUMENTS = "wrong arguments"
    EXTRA = "extra call"
    MISSING = "missing call"
    FORBIDDEN = "forbidden call"
    MODEL = "the model failed"


@dataclass(frozen=True)
class Finding:
    turn: int
    fault: Fault
    detail: str


@dataclass(frozen=True)
class ProposedCall:
    """What a proposal asks for, without the wrapping that gives its time or its reason."""

    name: str
    arguments: Any
    problem: str | None = None
    run_at: datetime | None = None


def unwrap(proposal: Proposal, person: Person, now: float) -> ProposedCall:
    call = ProposedCall(proposal.name, proposal.arguments, proposal.problem)
    if call.name == LATER and not call.problem:
        try:
            given = later.TOOL.validate(call.arguments).exact
            call = ProposedCall(given["tool"], proposal.arguments["arguments"])
            at = later.time_of(given["at"], prompt.zone_of(person), now)
            call = replace(call, run_at=datetime.fromtimestamp(at, UTC))
        except (InvalidArguments, ValueError) as error:
            call = replace(call, problem=str(error))
    return replace(call, arguments=split_reason(call.arguments)[0])


def with_own_tools(tools: Registry) -> Registry:
    """All that a case can name."""
    return Registry({**tools.sources, "": [personal.tool_to_declare()]})


class Grader:
    """Compares one turn's proposed calls with the expected ones."""

    def __init__(self, exchange: Exchange, tools: Registry) -> None:
        self._never, self._unmet, self._tools = exchange.never, list(exchange.expect), tools
        self._optional = [expected for expected in exchange.expect if expected.optional]
        self._faults: list[tuple[Fault, str]] = []
        self._unexpected: list[str] = []

    def results(self, proposals: list[ProposedCall]) -> list[Json]:
        """Correct calls are matched first, so that a wrong one cannot take their place."""
        right = [self._match(proposal) for proposal in proposals]
        return [found or self._record_fault(p) for found, p in zip(right, proposals, strict=True)]

    def faults(self) -> list[tuple[Fault, str]]:
        missing = [expected.tool for expected in self._unmet if not expected.optional]
        swapped = list(zip(self._unexpected, missing, strict=False))
        return [
            *self._faults,
            *((Fault.WRONG_TOOL, f"{made} in place of {wanted}") for made, wanted in swapped),
            *((Fault.EXTRA, made) for made in self._unexpected[len(swapped) :]),
            *((Fault.MISSING, wanted) for wanted in missing[len(swapped) :]),
        ]

    def _match(self, proposal: ProposedCall) -> Json | None:
        with suppress(InvalidArguments):
            for expected in () if self._is_forbidden(proposal) else (*self._unmet, *self._optional):
                if expected.tool == proposal.name and not self._differences(expected, proposal):
                    if expected in self._unmet:
                        self._unmet.remove(expected)
                    return _recorded(expected)
        return None

    def _record_fault(self, proposal: ProposedCall) -> Json:
        shown = f"{proposal.name}({compact(proposal.arguments)[:200]})"
        try:
            if self._is_forbidden(proposal):
                self._faults.append((Fault.FORBIDDEN, shown))
                return error_for(CallState.DENIED, None)
            for expected in self._unmet:
                if expected.tool == proposal.name:
                    differences = "; ".join(self._differences(expected, proposal))
                    self._faults.append((Fault.WRONG_ARGUMENTS, f"{proposal.name}: {differences}"))
                    self._unmet.remove(expected)
                    return _recorded(expected)
        except InvalidArguments as error:
            self._faults.append((Fault.WRONG_ARGUMENTS, f"{proposal.name}: {error}"))
            return error_for(CallState.INVALID, Code.TEXT(text=f"{error}."))
        self._unexpected.append(shown)
        return error_for(CallState.REFUSED, Code.TEXT(text="This call is not available."))

    def _is_forbidden(self, proposal: ProposedCall) -> bool:
        return any(
            n.tool == proposal.name and not self._differences(n, proposal) for n in self._never
        )

    def _differences(self, wanted: Forbidden, proposal: ProposedCall) -> list[str]:
        if proposal.problem:
            return [proposal.problem]
        tool = self._tools.get(wanted.tool)
        given = tool.validate(proposal.arguments) if tool else None
        exact, plain = (given.exact, given.plain) if given else ({}, {})
        # Under `never`, a call with no time is forbidden at any time.
        is_timed = wanted.run_at or isinstance(wanted, Expected)
        timing = []
        if is_timed and wanted.run_at != proposal.run_at:
            timing = [f"it runs {_when(proposal.run_at)}, not {_when(wanted.run_at)}"]
        return timing + [
            f"{name} is {compact(exact.get(name))}, not {compact(value)}"
            for name, value in wanted.args.items()
            if name not in wanted.ignore
            and not (_same(value, exact.get(name)) or _same(value, plain.get(name)))
            and not ((wanted.tool, name) == (SCHEDULE, "cron") and _same_cron(value, exact[name]))
        ]


async def replay(
    case: Case, config: AgentConfig, tools: Registry, toolbox: Toolbox, policy: Policy
) -> list[Finding]:
    now = case.at.timestamp() if case.at else time.time()
    person = Person("UEVAL", case.asked_by, timezone=case.timezone)
    heading = prompt.heading(person, now)
    history: list[HistoryEntry] = []
    in_use = list(config.choice.names)
    findings: list[Finding] = []

    async def search(proposal: Proposal) -> Json:
        query = proposal.arguments.get("query", "") if isinstance(proposal.arguments, dict) else ""
        found = await toolbox.found(_is_offered, str(query))
        in_use[:0] = [tool["name"] for tool in found]
        return {"output": found}

    for number, exchange in enumerate(case.turns, 1):
        history.append(UserMessage(f"{heading}\n{exchange.say}"))
        grader = Grader(exchange, tools)
        for step in range(config.max_steps):
            shown = await toolbox.shown(_is_offered, exchange.say, in_use, config.max_tools)
            shown = [with_reason(t, prompt.REASON) if policy.asks_reason(t) else t for t in shown]
            make_schedule = tools.get(SCHEDULE) if shown and config.offers_schedules else None
            shown = [*timing_tools(shown, make_schedule), *shown]
            applies = step == 0 or config.choice.mode is ToolMode.NONE
            choice = config.choice if applies else ToolChoice()
            request = ModelRequest(config.system, list(history), shown, choice)
            try:
                reply = await config.model.reply(request)
            except ModelError as error:
                return [*findings, Finding(number, Fault.MODEL, str(error))]
            calls = [unwrap(p, person, now) for p in reply.proposals if p.name != SEARCH]
            graded = iter(grader.results(calls))
            results = [
                await search(p) if p.name == SEARCH else next(graded) for p in reply.proposals
            ]
            history.append(
                ModelStep(reply.text, reply.proposals, tuple(results), reply.raw, reply.model)
            )
            in_use[:0] = [call.name for call in calls]
            if not reply.proposals:
                break
        findings += [Finding(number, *fault) for fault in grader.faults()]
    return findings


def _is_offered(tool: Tool) -> bool:
    return not tool.undoes


def _recorded(expected: Expected) -> Json:
    if expected.error:
        return {"error": expected.error}
    return {"output": "Done." if expected.result is None else expected.result}


def _when(run_at: datetime | None) -> str:
    return f"at {run_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if run_at else "at once"


def _same_cron(*lines: object) -> bool:
    try:
        return len({times.in_words(times.check_cron(str(line))) for line in lines}) == 1
    except ValueError:
        return False


def _same(wanted: Any, given: Any) -> bool:
    """Where the tool takes a number, 19.5 and "19.50" are the same."""
    if isinstance(wanted, dict) and isinstance(given, dict):
        return all(_same(value, given.get(name)) for name, value in wanted.items())
    if isinstance(wanted, list) and isinstance(given, list):
        return len(wanted) == len(given) and all(map(_same, wanted, given))
    if isinstance(given, int | float) and not isinstance(given, bool):
        with suppress(InvalidOperation):
            return Decimal(str(wanted)) == Decimal(str(given))
    return bool(compact(wanted) == compact(given))
