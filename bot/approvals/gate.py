"""The gate that every call passes: known tool, valid arguments, permitted for this person.

A call is checked when it is proposed, at each vote, and just before it runs. Checking asks Slack
and runs previews, so it happens outside any transaction. It stores nothing: `submit.py` does.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

from askfirst.bot.approvals import sheets
from askfirst.bot.approvals.checked import (
    CheckedCall,
    CheckedWrite,
    Rejected,
    Rejection,
    digest_of,
    is_quick_to_validate,
)
from askfirst.bot.approvals.people import (
    Directory,
    Requester,
    RoleConfig,
    Roles,
    Unreachable,
)
from askfirst.bot.approvals.permissions import Permissions
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.matching import Policy
from askfirst.bot.approvals.previews import Previews, facts_of
from askfirst.bot.approvals.provenance.evidence import Evidence, has_others_text
from askfirst.bot.approvals.provenance.marks import FoundMark, find_marks
from askfirst.language import Text
from askfirst.storage.controls import Switches
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import MARKED, CallState, Json, Origin, Write
from askfirst.storage.tokens import PERSONAL
from askfirst.tools.registry import Registry
from askfirst.tools.runner import Preview, Runner, crash_report
from askfirst.tools.tool import Arguments, InvalidArguments, Kind, Tool, ToolError
from askfirst.tools.values import to_json


@dataclass(frozen=True)
class GateConfig:
    """What the settings tell the gate. A reload replaces it whole."""

    tools: Registry
    policy: Policy
    roles: RoleConfig
    sensitive: tuple[str, ...]
    tool_timeout: float
    max_result_chars: int
    scrub: Callable[[str], str]
    confirm_marked: bool = False
    client_tools: Mapping[str, Sequence[str]] = field(default_factory=dict)  # patterns, by client

    def admits(self, origin: Origin, name: str) -> bool:
        """Whether a program's list of tools has this one. All personal tokens share one list."""
        client = PERSONAL if PERSONAL in origin.client else origin.client
        return not client or any(fnmatchcase(name, p) for p in self.client_tools.get(client, ()))


async def _no_switches() -> Switches:
    return Switches()


class Gate:
    def __init__(
        self,
        config: GateConfig,
        directory: Directory,
        switches: Callable[[], Awaitable[Switches]] = _no_switches,
        previews: Previews | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.previews = previews or Previews()
        self.roles = Roles(directory, config.roles, clock)
        self._switches = switches
        self._builtin_tools: dict[str, Tool] = {}
        self.configure(config)

    def configure(self, config: GateConfig) -> None:
        self.tools, self.policy, self._sensitive = config.tools, config.policy, config.sensitive
        self.runner = Runner(config.tool_timeout, config.max_result_chars, config.scrub)
        self.roles.config, self._confirm_marked = config.roles, config.confirm_marked
        self.permissions = Permissions(
            self.tools, self.tool, self.policy, self.roles, self._switches, config.admits
        )

    def add_builtin_tools(self, tools: Iterable[Tool]) -> None:
        self._builtin_tools |= {tool.name: tool for tool in tools}

    def tool(self, name: str) -> Tool | None:
        return self.tools.get(name) or self._builtin_tools.get(name)

    async def check(
        self,
        name: str,
        proposed: Any,
        origin: Origin,
        *,
        evidence: Sequence[Evidence] = (),
        marked: Sequence[str] = (),
        shown: Write | None = None,
        run_preview: bool = True,
        actual: Preview | None = None,
        raise_if_busy: bool = False,
    ) -> CheckedCall | Rejection:
        """`evidence` is what the model has read. `marked` names arguments known to be marked.

        To check a stored write again, give it as `shown`. Its arguments are then kept as they
        are, and so is its preview unless `run_preview`. `actual` takes the place of its preview.

        With `raise_if_busy`, a retryable Unreachable is raised, so that the caller can wait.
        """
        tool = None
        marks: list[FoundMark] = []
        try:
            requester = await self.roles.requester_of(origin)
            if shown and not self.permissions.admits(origin, name):
                raise Rejected(CallState.REFUSED, Code.CLIENT_REMOVED(tool=name))
            tool = await self.permissions.permitted_tool(name, requester, origin)
            if isinstance(tool, sheets.SheetTool):
                return await self._check_sheet(tool, proposed, origin, requester, evidence)
            if shown and not run_preview:
                arguments, preview, facts = shown.arguments, shown.preview, shown.facts
            else:
                valid = await self._valid_arguments(tool, proposed)
                if shown:
                    valid = Arguments(shown.arguments, shown.facts["args"])
                arguments = valid.exact
                if has_others_text(evidence) and is_annotated(tool):
                    marks = await asyncio.to_thread(find_marks, arguments, evidence)
                known = {"args": valid.plain} | _marked(marks, marked)
                self._require_rules_of_read(tool, requester, known)
                preview, foreseen = (actual.exact, facts_of(actual)) if actual else (None, {})
                if not actual and (tool.has_preview or tool.has_effects):
                    bare = self._single(tool, proposed, requester, arguments, None, known)
                    preview, foreseen = await self.previews.run(self.runner, origin, bare, shown)
                if marks and preview:  # It may show that a value is the record's own.
                    marks = await asyncio.to_thread(find_marks, arguments, evidence, preview)
                facts = {"args": valid.plain} | foreseen | _marked(marks, marked)
            requester = await self.with_owners(tool, requester, facts)
            checked = self._single(tool, proposed, requester, arguments, preview, facts, marks)
            write = replace(checked.writes[0], number=shown.number if shown else 0)
            if refusal := write.match.certain_refusal:
                raise Rejected(CallState.REFUSED, refusal)
            all_terms = (decision.terms for decision in write.match.decisions)
            roster = await self.roles.vet_approvers(requester.roster, *all_terms)
            requester = replace(requester, roster=roster)
        except Unreachable as error:
            if raise_if_busy and error.retryable:
                raise
            reason = Code.PERMISSIONS_UNKNOWN(error=str(error))
            return self.reject(name, proposed, CallState.REFUSED, reason)
        except Rejected as error:
            rejection = self.reject(name, proposed, error.state, error.reason)
            return replace(rejection, problems=error.problems, is_for_any_arguments=tool is None)
        statement = self.runner.scrub(tool.statement(arguments))
        return replace(checked, requester=requester, writes=[write], statement=statement)

    async def check_without_rehearsal(
        self, name: str, proposed: Any, origin: Origin, evidence: Sequence[Evidence] = ()
    ) -> CheckedCall | Rejection | None:
        """For an early look at a call that is checked again later. None if it needs a rehearsal."""
        if (tool := self.tool(name)) and tool.rehearses:
            with suppress(Rejected):
                await self._valid_arguments(tool, proposed)
                return None
        return await self.check(name, proposed, origin, evidence=evidence, raise_if_busy=True)

    async def with_owners(self, tool: Tool, requester: Requester, facts: Json) -> Requester:
        """Look up the people whom a preview names as its records' owners."""
        if not self.policy.asks_owners(tool):
            return requester
        names = await asyncio.to_thread(self.policy.owner_names, tool, requester, facts)
        return replace(requester, roster=await self.roles.with_owners(requester.roster, names))

    def matches_now(self, checked: CheckedCall) -> bool:
        """False if the clock has crossed into another rule since the call was checked."""
        if not self.policy.uses_time:
            return True
        write, requester = checked.writes[0], replace(checked.requester, at=self.roles.run_time())
        match = self.policy.match(checked.tool, requester, write.facts)
        return match.decisions == write.match.decisions

    def reject(self, name: str, proposed: Any, state: CallState, reason: Reason) -> Rejection:
        tool = self.tool(name)
        is_private = tool is not None and self.policy.is_private(tool)
        return Rejection(name, proposed, state, reason, tool, is_private, self._sensitive_in(tool))

    async def _valid_arguments(self, tool: Tool, proposed: Any) -> Arguments:
        try:
            if is_quick_to_validate(tool, proposed):
                return tool.validate(proposed)
            return await asyncio.to_thread(tool.validate, proposed)
        except InvalidArguments as error:
            raise self._invalid(error) from None
        except ToolError as error:
            problem = str(error)
        except Exception as error:  # Validators are the operator's code too.
            problem = f"The arguments could not be checked. {crash_report(tool, error)}"
        raise self._invalid(InvalidArguments([("", problem.rstrip("."))]))

    def _invalid(self, error: InvalidArguments) -> Rejected:
        reason = Code.TEXT(text=to_json(Text("{error}.", error=error), scrub=self.runner.scrub))
        return Rejected(CallState.INVALID, reason, tuple(error.problems))

    def _require_rules_of_read(self, tool: Tool, requester: Requester, facts: Json) -> None:
        """A card that shows whichever rows are asked for must not get round the rules for reads."""
        if (read := tool.reads_like) is None:
            return
        own_rules = {covering.label for covering in self.policy.covering(tool)}
        for decision in self.policy.match(read, requester, facts).decisions[:1]:
            reason, terms = decision.refusal, decision.terms
            if terms and decision.rule not in own_rules:
                panel = quorum.panel(terms, requester.person.id, requester.roster)
                if not panel.is_met_by([requester.person.id]):
                    reason = Code.READ_NEEDS_APPROVAL(rule=decision.rule)
            if reason:
                raise Rejected(CallState.REFUSED, Code.LIKE_READ(tool=read.name, reason=reason))

    async def _check_sheet(
        self,
        tool: sheets.SheetTool,
        proposed: Any,
        origin: Origin,
        requester: Requester,
        evidence: Sequence[Evidence],
    ) -> CheckedCall:
        """Read the table, and check each row as if it had been proposed alone."""
        arguments = (await self._valid_arguments(tool, proposed)).exact
        try:
            sheet = await tool.read(arguments, replace(requester.context, turn_id=origin.turn_id))
        except InvalidArguments as error:
            raise self._invalid(error) from None
        except sheets.WrongSize as error:
            raise Rejected(CallState.REFUSED, error.reason) from None
        if sheet.tool.needs_person:  # Each of its calls is to be seen in full.
            raise Rejected(CallState.REFUSED, Code.NOT_FOR_SHEETS(tool=sheet.tool.name))
        # Its cells are the file's own. The values that every row shares are the model's.
        marks = await asyncio.to_thread(find_marks, arguments.get("fixed") or {}, evidence)
        marked = [mark.argument for mark in marks]
        rows = await sheets.check_rows(
            sheet, requester, lambda row: self.check(sheet.tool.name, row, origin, marked=marked)
        )
        checked = self._checked(
            sheet.tool, proposed, rows.requester, rows.digest, rows.writes, marks
        )
        return replace(checked, sheet=rows.notes)

    def _single(
        self,
        tool: Tool,
        proposed: Any,
        requester: Requester,
        arguments: Json,
        preview: Json | None,
        facts: Json,
        marks: Sequence[FoundMark] = (),
    ) -> CheckedCall:
        digest = digest_of(tool, requester, facts["args"], arguments)
        match = self.policy.match(tool, requester, facts)
        write = CheckedWrite(0, arguments, preview, facts, digest, match)
        return self._checked(tool, proposed, requester, digest, [write], marks)

    def _checked(
        self,
        tool: Tool,
        proposed: Any,
        requester: Requester,
        digest: str,
        writes: list[CheckedWrite],
        marks: Sequence[FoundMark],
    ) -> CheckedCall:
        return CheckedCall(
            tool,
            proposed,
            requester,
            is_private=self.policy.is_private(tool),
            sensitive=self._sensitive_in(tool),
            timeout=self.runner.timeout_with_grace(tool),
            digest=digest,
            writes=writes,
            marks=marks,
            must_be_confirmed=self._confirm_marked and bool(marks),
        )

    def _sensitive_in(self, tool: Tool | None) -> tuple[str, ...]:
        return (*self._sensitive, *(tool.sensitive if tool else ()))


def is_annotated(tool: Tool) -> bool:
    """Whether its calls get labels and marks: it changes something, or can send data out."""
    return tool.kind is Kind.WRITE or tool.open_world


def _marked(marks: Sequence[FoundMark], known: Sequence[str]) -> Json:
    names = list(dict.fromkeys([*known, *(mark.argument for mark in marks)]))
    return {MARKED: names} if names else {}
