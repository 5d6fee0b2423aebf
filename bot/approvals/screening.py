"""The gate's first half: known tool, valid arguments, permitted for this person.

Screening talks to Slack and runs previews, so it comes before any transaction. It stores nothing.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from askfirst.bot.approvals.people import OUTSIDER, Person, Roles, Unreachable
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.matching import Decision, Match, Policy
from askfirst.bot.approvals.screened import Rejected, Screened
from askfirst.storage.controls import Switches
from askfirst.storage.records import Call, CallState, Json, Revision
from askfirst.tools.registry import Registry, suggestion
from askfirst.tools.running import Ending, Preview, Runner, crash_report
from askfirst.tools.tool import Arguments, Context, InvalidArguments, Tool, ToolError


@dataclass(frozen=True)
class Ground:
    """All that the settings tell the gate. A reload replaces it whole."""

    tools: Registry
    policy: Policy
    roles: Roles
    runner: Runner
    sensitive: tuple[str, ...]


def runner_of(timeout: float, max_result_chars: int, scrub: Callable[[str], str]) -> Runner:
    """Only this package may import what runs tools."""
    return Runner(timeout, max_result_chars, scrub)


async def nothing_switched() -> Switches:
    return Switches()


class Screen:
    def __init__(
        self, ground: Ground, switches: Callable[[], Awaitable[Switches]] = nothing_switched
    ) -> None:
        self.switches = switches
        self.own: dict[str, Tool] = {}  # the bot's own tools
        self.adopt(ground)

    def adopt(self, ground: Ground) -> None:
        self.tools, self.policy, self.roles = ground.tools, ground.policy, ground.roles
        self.runner, self.sensitive = ground.runner, ground.sensitive

    def rejected(
        self, name: str, proposed: Any, state: CallState, reason: str, *problems: tuple[str, str]
    ) -> Rejected:
        tool = self.tool(name)
        return Rejected(name, proposed, state, reason, tool, problems, self._sensitive_in(tool))

    def tool(self, name: str) -> Tool | None:
        return self.tools.get(name) or self.own.get(name)

    async def offered(self, person: Person, channel_id: str) -> list[Tool]:
        return list(filter(await self.reach(person, channel_id), self.tools))

    async def reach(self, person: Person, channel_id: str) -> Callable[[Tool], bool]:
        """Tells whether this person could use a tool here, with some arguments."""
        roster, disabled = await self.roles.roster(), (await self.switches()).disabled

        def may_use(tool: Tool) -> bool:
            if tool.undoes or tool.name in disabled:
                return False
            try:
                return not self.policy.bar(tool, person, channel_id, roster)
            except Unreachable:
                return True  # so that the person hears why it is refused, not that it is missing

        return may_use

    async def may_see(self, call: Call, person: Person, channel_id: str) -> bool:
        """Whether this person could have made the same call here."""
        if call.is_batch and call.requester_id != person.id:
            return False
        if call.requester_id == person.id or call.latest is None:
            return call.requester_id == person.id or call.state is not CallState.FAILED
        if (tool := self.tool(call.tool)) is None or (tool.personal and tool.rule_names):
            return False
        with suppress(Unreachable):
            roster = await self.roles.roster()
            match = self.policy.match(tool, person, channel_id, call.latest.facts, roster)
            # If this person would need another's approval to read it, they have not got that.
            return any(
                call.is_write
                or not decision.terms
                or quorum.panel(decision.terms, person.id, roster, escalated=False).is_met_by(
                    [person.id]
                )
                for decision in match.decisions
                if not decision.refusal
            )
        return False

    async def proposal(
        self,
        name: str,
        proposed: Any,
        person: Person,
        channel_id: str,
        *,
        by_code: bool = False,
        can_retry: bool = False,
    ) -> Screened | Rejected:
        """`by_code` says that neither the model nor a person chose the arguments.

        With `can_retry`, a retryable Unreachable is raised and not turned into a refusal.
        """
        if not by_code and (tool := self.tools.get(name)) and tool.undoes:
            reason = f"Only the Undo button of a {tool.undoes.name} receipt can propose this."
            return self.rejected(name, proposed, CallState.REFUSED, reason)
        try:
            return await self._screen(name, proposed, person, channel_id, None)
        except Unreachable as error:
            if can_retry and error.retryable:
                raise
            reason = f"Permissions could not be checked: {error} Try again in a minute."
            return self.rejected(name, proposed, CallState.REFUSED, reason)

    async def again(self, call: Call, *, fresh_preview: bool) -> Screened | Rejected:
        """Screen a stored call under today's tools, rules and roles. Raises Unreachable."""
        person = await self.roles.directory.person(call.requester_id)
        tool, stored = self.tool(call.tool), call.revision
        if tool is None and (source := self.tools.down_source_of(call.tool)):
            raise Unreachable(f"The source {source} is down.")
        if tool is None:
            return Rejected(call.tool, None, CallState.REFUSED, "Its tool has been removed.")
        if (await self.switches()).disabled.intersection(tool.rule_names):
            raise Unreachable(f"An admin has disabled {tool.name}.")
        if call.is_batch:
            return await self._batch_again(call, tool, person)
        if tool.fingerprint != stored.fingerprint:
            return await self._screen(
                tool.name, stored.arguments, person, call.origin.channel_id, None
            )
        return await self._screen(
            tool.name, stored.arguments, person, call.origin.channel_id, stored, fresh_preview
        )

    async def _batch_again(self, call: Call, tool: Tool, person: Person) -> Screened | Rejected:
        """Its terms stand as they were shown. Each row meets today's rules just before it runs."""
        stored, roster = call.revision, await self.roles.roster()
        refuse = partial(self.rejected, tool.name, None, CallState.REFUSED)
        if tool.fingerprint != stored.fingerprint:
            return refuse(
                "The tool has changed since the sheet was read, as it can with an upgrade or new "
                "settings. Please ask again."
            )
        if barred := self.policy.bar(tool, person, call.origin.channel_id, roster):
            return refuse(barred.refusal)
        match = Match((), Decision(stored.rule, stored.terms), ())
        shown = (stored.arguments, stored.preview, stored.facts)
        marks = (self.policy.is_private(tool), call.sensitive, 0.0)
        return Screened(tool, call.proposed, *shown, person, roster, match, *marks, rows=())

    async def _screen(
        self,
        name: str,
        proposed: Any,
        person: Person,
        channel_id: str,
        stored: Revision | None,
        fresh_preview: bool = True,
    ) -> Screened | Rejected:
        tool = self.tool(name)
        reject = partial(self.rejected, name, proposed)
        if not self.roles.access.may_ask(person):
            return reject(CallState.REFUSED, OUTSIDER)
        if tool is None and (source := self.tools.down_source_of(name)):
            return reject(CallState.FAILED, f"The source {source} is down. Try again later.")
        if tool is None:
            close = suggestion(name, (t.name for t in await self.offered(person, channel_id)))
            return reject(CallState.INVALID, f"There is no tool called {name[:100]}.{close}")
        if (await self.switches()).disabled.intersection(tool.rule_names):
            return reject(CallState.REFUSED, f"An admin has disabled {name}.")
        roster = await self.roles.roster()
        if barred := self.policy.bar(tool, person, channel_id, roster):
            return reject(CallState.REFUSED, barred.refusal)
        arguments = stored and Arguments(stored.arguments, stored.facts["args"])
        try:
            if fresh_preview or not arguments:  # not for a vote: the claim checks them again
                checked = _validated(tool, proposed)
                arguments = arguments or checked
        except InvalidArguments as error:
            return reject(CallState.INVALID, self.runner.scrub(f"{error}."), *error.problems)

        facts: Json = {"args": arguments.plain}
        exact = None
        if stored and not fresh_preview:
            exact, facts = stored.preview, stored.facts
        elif tool.has_preview:
            # A preview reads live data, and its errors tell of it: not for a call that is denied.
            early = self.policy.match(tool, person, channel_id, facts, roster)
            if not early.capped and early.otherwise.refusal and not early.otherwise.is_unevaluable:
                return reject(CallState.REFUSED, early.otherwise.refusal)
            context = Context(person.id, channel_id, person.email)
            outcome = await self.runner.preview(tool, arguments.exact, context)
            if outcome.ending in (Ending.CRASHED, Ending.TIMED_OUT):
                return reject(CallState.FAILED, f"Its preview failed. {outcome.problem}")
            if not isinstance(outcome.value, Preview):
                return reject(CallState.FAILED, outcome.problem)
            exact, facts = outcome.value.exact, facts | outcome.value.plain

        match = self.policy.match(tool, person, channel_id, facts, roster)
        if not match.capped and match.otherwise.refusal:
            return reject(CallState.REFUSED, match.otherwise.refusal)
        for terms in filter(None, (decision.terms for decision in match.decisions)):
            names = (*terms.approvers, *terms.escalate_to)
            roster.everyone(names)  # raises if one cannot be read
            # One more than the seats, since the requester may be among them.
            roster = await self.roles.vet_enough(roster, names, len(terms.seats) + 1)
        is_private = self.policy.is_private(tool)
        return Screened(
            tool,
            proposed,
            arguments.exact,
            exact,
            facts,
            person,
            roster,
            match,
            is_private,
            self._sensitive_in(tool),
            self.runner.patience(tool),
        )

    def _sensitive_in(self, tool: Tool | None) -> tuple[str, ...]:
        return (*self.sensitive, *(tool.sensitive if tool else ()))


def _validated(tool: Tool, proposed: Any) -> Arguments:
    try:
        return tool.validate(proposed)
    except InvalidArguments:
        raise
    except ToolError as error:
        raise InvalidArguments([("", str(error).rstrip("."))]) from None
    except Exception as error:  # validators are the operator's code too
        problem = f"The arguments could not be checked. {crash_report(tool, error)}"
        raise InvalidArguments([("", problem.rstrip("."))]) from None
