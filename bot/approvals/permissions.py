"""Which tools a person may use, whatever the arguments, and whose results they may see."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from askfirst.bot.approvals.checked import Rejected
from askfirst.bot.approvals.people import Requester, Roles, Unreachable
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.matching import Policy
from askfirst.storage.controls import Switches
from askfirst.storage.reasons import Code
from askfirst.storage.records import Call, CallState, Json, Origin, Via, Way
from askfirst.tools.registry import SCHEDULE, Registry, suggestion
from askfirst.tools.tool import Kind, Tool


@dataclass(frozen=True)
class Permissions:
    """The gate makes a new one at each reload."""

    tools: Registry
    tool: Callable[[str], Tool | None]  # by name, and the built-in ones too
    policy: Policy
    roles: Roles
    switches: Callable[[], Awaitable[Switches]]
    admits: Callable[[Origin, str], bool]  # whether a program's list has a tool

    async def offered(self, user_id: str, channel_id: str) -> list[Tool]:
        return list(filter(await self.may_use(user_id, channel_id), self.tools))

    async def offered_at(self, origin: Origin) -> list[Tool]:
        may_use = await self._may_use(await self.roles.requester_of(origin))
        return [tool for tool in self.tools if self.admits(origin, tool.name) and may_use(tool)]

    async def may_use(
        self, user_id: str, channel_id: str, way: Way = Way.SLACK
    ) -> Callable[[Tool], bool]:
        """A test of whether this person could use a tool here, with some arguments."""
        return await self._may_use(
            replace(await self.roles.requester(user_id, channel_id), way=way)
        )

    async def _may_use(self, requester: Requester) -> Callable[[Tool], bool]:
        disabled = (await self.switches()).disabled

        def may_use(tool: Tool) -> bool:
            if tool.undoes or disabled.intersection(tool.switch_names):
                return False
            try:
                return not self.policy.refusal_for_any_arguments(tool, requester)
            except Unreachable:
                return True  # The person then hears why it is refused, not that it is missing.

        return may_use

    async def may_see(self, call: Call, user_id: str, channel_id: str) -> bool:
        """Whether this person could have made the same call here, and so may see its result."""
        if call.requester_id == user_id:
            return True
        if call.is_sheet or call.latest is None:
            return not call.is_sheet and call.state is not CallState.FAILED
        with suppress(Unreachable):
            who = await self.roles.requester(user_id, channel_id)
            return self.could_make(call.tool, call.latest.facts, who)
        return False

    def could_make(self, name: str, facts: Json, who: Requester) -> bool:
        if (tool := self.tool(name)) is None or (tool.personal and tool.rule_names):
            return False
        user_id = who.person.id
        # If this person would need another's approval to read it, they have not got that.
        return any(
            tool.kind is Kind.WRITE
            or not decision.terms
            or quorum.panel(decision.terms, user_id, who.roster).is_met_by([user_id])
            for decision in self.policy.match(tool, who, facts).decisions
            if not decision.refusal
        )

    async def permitted_tool(self, name: str, requester: Requester, origin: Origin) -> Tool:
        # A program has none of the built-in tools, and learns nothing of those outside its list.
        is_admitted = self.admits(origin, name)
        tool = (self.tools.get(name) if is_admitted else None) if origin.client else self.tool(name)
        if origin.via is Via.SCHEDULE:  # Nor has a fixed call: they work only for the model.
            tool = self.tools.get(name)
        if not self.roles.access.may_ask(requester.person):
            raise Rejected(CallState.REFUSED, Code.OUTSIDER())
        if tool is None and is_admitted and (source := self.tools.down_source_of(name)):
            raise Rejected(CallState.FAILED, Code.SOURCE_DOWN(source=source))
        if tool is None:
            offered = await self.offered_at(origin)
            close = suggestion(name, (tool.name for tool in offered))
            raise Rejected(CallState.INVALID, Code.NO_SUCH_TOOL(tool=name[:100], suggestion=close))
        if tool.undoes and origin.via is not Via.BUTTON:
            raise Rejected(CallState.REFUSED, Code.UNDO_ONLY(tool=tool.undoes.name))
        if origin.schedule and tool.name == SCHEDULE:
            raise Rejected(CallState.REFUSED, Code.NOT_IN_SCHEDULE())
        if disabled := (await self.switches()).disabled.intersection(tool.switch_names):
            raise Rejected(CallState.REFUSED, Code.TOOL_DISABLED(tool=min(disabled)))
        if refusal := self.policy.refusal_for_any_arguments(tool, requester):
            raise Rejected(CallState.REFUSED, refusal)
        return tool
