"""One request to the model: the history, the tools, and how it may choose among them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from askfirst.bot.agent import history, prompt
from askfirst.bot.agent.budgets import Budgets
from askfirst.bot.agent.builtin_tools import later
from askfirst.bot.agent.builtin_tools.charts import Charts
from askfirst.bot.agent.builtin_tools.search import Toolbox, recently_used
from askfirst.bot.agent.builtin_tools.sheets import Sheets
from askfirst.bot.agent.repeats import is_looping
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.reason_argument import with_reason
from askfirst.bot.models.protocol import (
    ErrorKind,
    Model,
    ModelError,
    ModelReply,
    ModelRequest,
    ToolChoice,
    ToolMode,
    UserMessage,
)
from askfirst.storage.attachments import AttachmentKind
from askfirst.storage.records import Turn
from askfirst.storage.store import Store
from askfirst.storage.threads import Thread
from askfirst.tools.registry import SCHEDULE
from askfirst.tools.tool import Kind, Tool


@dataclass(frozen=True)
class AgentConfig:
    """All that the settings tell the loop. A reload replaces it whole."""

    model: Model
    system: str
    choice: ToolChoice
    budgets: Budgets
    max_steps: int
    max_history_tokens: int
    turns_per_minute: int
    max_tools: int
    left_out: Sequence[tuple[str, Mapping[str, str]]]  # by model: the tools it refuses, and why
    has_model: bool = True
    offers_schedules: bool = True


class ModelCaller:
    def __init__(self, store: Store, gate: Gate) -> None:
        self._store = store
        self._gate = gate
        self._toolbox = Toolbox(gate)
        self._charts = Charts(store.read)
        self._sheets = Sheets(store.read, gate)
        self.builtin_tools = [self._toolbox.tool, self._charts.tool, self._sheets.tool, later.TOOL]

    async def reply(
        self,
        thread: Thread,
        person: Person,
        config: AgentConfig,
        on_text: Callable[[str], None] | None,
    ) -> ModelReply:
        turn = thread.turns[-1]
        mode = (await self._store.switches()).modes.get(turn.channel_id)
        wanted = ToolChoice.parse([mode]) if mode else config.choice
        tools = await self._tools(thread, person, wanted, config)
        withheld = {
            call.id
            for call in thread.calls
            if not await self._gate.permissions.may_see(call, person.id, turn.channel_id)
        }
        entries, first = history.render(thread, withheld, config.max_history_tokens)
        if first is not thread.turns[0]:
            await self._start_window(first, turn)
        is_last = turn.steps >= config.max_steps or is_looping(thread)
        ending = [UserMessage(prompt.WRAP_UP)] if is_last else []
        choice = ToolChoice(ToolMode.NONE) if is_last else _choice(turn, wanted, tools)
        request = ModelRequest(
            config.system, [*entries, *ending], tools, choice, on_text, self._gate.tool
        )
        try:
            return _without_echoes(await config.model.reply(request))
        except ModelError as error:
            if error.kind not in (ErrorKind.TOO_LONG, ErrorKind.REJECTED) or first is turn:
                raise
        # The fault may lie in an earlier turn, which must not make the thread useless.
        alone, _ = history.render(thread, withheld, -1)
        reply = await config.model.reply(replace(request, history=[*alone, *ending]))
        await self._start_window(turn, turn)
        return _without_echoes(reply)

    async def _tools(
        self, thread: Thread, person: Person, wanted: ToolChoice, config: AgentConfig
    ) -> list[Tool]:
        turn = thread.turns[-1]
        may_use = await self._gate.permissions.may_use(person.id, turn.channel_id, turn.way)
        needed = [*wanted.names, *recently_used(thread.calls)]
        tools = await self._toolbox.shown(may_use, turn.text, needed, config.max_tools)
        policy = self._gate.policy
        may_schedule = config.offers_schedules and tools and not turn.schedule
        timing = timing_tools(tools, self._gate.tool(SCHEDULE) if may_schedule else None)
        tools = [with_reason(t, prompt.REASON) if policy.asks_reason(t) else t for t in tools]
        if self._charts.has_data(thread.calls, person.id):
            tools.append(self._charts.tool)
        if any(piece.kind is AttachmentKind.SHEET for piece in thread.material):
            sheets = self._sheets.tool
            asks_reason = any(rule.require_reason for rule in policy.rules.values())
            tools.append(with_reason(sheets, prompt.REASON) if asks_reason else sheets)
        return [*timing, *tools]

    async def _start_window(self, first: Turn, current: Turn) -> None:
        async with self._store.write() as tx:
            await tx.conversations.start_window(current.conversation_id, first.place)


def _without_echoes(reply: ModelReply) -> ModelReply:
    text = prompt.without_echoes(reply.text)
    if not (text or reply.proposals):
        raise ModelError(ErrorKind.EMPTY, "it only repeated its prompt", tokens=reply.tokens)
    return replace(reply, text=text)


def timing_tools(tools: Sequence[Tool], make_schedule: Tool | None) -> list[Tool]:
    """They go before `tools`, since a small model is drawn to whichever come last."""
    timing: list[Tool] = [later.TOOL] if any(tool.kind is Kind.WRITE for tool in tools) else []
    return [*timing, make_schedule] if make_schedule else timing


def _choice(turn: Turn, wanted: ToolChoice, tools: list[Tool]) -> ToolChoice:
    if wanted.mode is not ToolMode.ANY:
        return wanted
    names = tuple(tool.name for tool in tools if tool.name in wanted.names)
    # Forcing a call at every step would leave the model no way to answer.
    if turn.steps > 0 or turn.call_id is not None or (wanted.names and not names):
        return ToolChoice()
    return ToolChoice(ToolMode.ANY, names)
