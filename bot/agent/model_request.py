"""One request to the model: the history, the tools, and how it may choose among them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from askfirst.bot.agent import history, prompt, toolbox
from askfirst.bot.agent.budgets import Budgets
from askfirst.bot.agent.charts import Charts
from askfirst.bot.agent.history import Thread
from askfirst.bot.agent.sheets import APPLY_SHEET
from askfirst.bot.agent.toolbox import Toolbox
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.screening import Screen
from askfirst.bot.models.protocol import (
    Choice,
    Mode,
    Model,
    ModelError,
    Reply,
    Request,
    Said,
    Trouble,
)
from askfirst.storage.material import Form
from askfirst.storage.records import Turn
from askfirst.storage.store import Store
from askfirst.tools.tool import Tool


@dataclass(frozen=True)
class AgentConfig:
    """All that the settings tell the loop. A reload replaces it whole."""

    model: Model
    system: str
    choice: Choice
    budgets: Budgets
    max_steps: int
    max_history_tokens: int
    turns_per_minute: int
    max_tools: int
    left_out: Sequence[tuple[str, Mapping[str, str]]]  # by model: the tools it refuses, and why


class Asking:
    def __init__(self, store: Store, screen: Screen) -> None:
        self._store = store
        self._screen = screen
        self._toolbox = Toolbox(screen)
        self._charts = Charts(store, screen)
        screen.own[APPLY_SHEET.name] = APPLY_SHEET

    async def thread(self, turn: Turn) -> Thread:
        read = self._store.read
        turns = [*await read.turns.before(turn, history.MAX_TURNS), turn]
        ids = [turn.id for turn in turns if turn.steps]
        calls = {call.id: call for call in await read.calls.of_turns(ids)} if ids else {}
        for late in {turn.call_id for turn in turns if turn.call_id} - calls.keys():
            calls[late] = await read.calls.get(late)
        steps = await read.steps.of_turns(ids) if ids else []
        laden = [turn.id for turn in turns if turn.has_material and not turn.omitted]
        material = await read.material.of_turns(laden) if laden else []
        return Thread(turns, steps, list(calls.values()), material)

    async def reply(
        self,
        thread: Thread,
        person: Person,
        config: AgentConfig,
        on_text: Callable[[str], None] | None,
    ) -> Reply:
        turn = thread.turns[-1]
        mode = (await self._screen.switches()).modes.get(turn.channel_id)
        wanted = Choice.named([mode]) if mode else config.choice
        tools = await self._tools(thread, person, wanted, config.max_tools)
        withheld = {
            call.id
            for call in thread.calls
            if not await self._screen.may_see(call, person, turn.channel_id)
        }
        entries, first = history.render(thread, withheld, config.max_history_tokens)
        if first is not thread.turns[0]:
            await self._start_window(first, turn)
        is_last = turn.steps >= config.max_steps
        ending = [Said(prompt.WRAP_UP)] * is_last
        choice = Choice(Mode.NONE) if is_last else _choice(turn, wanted, tools)
        request = Request(
            config.system, [*entries, *ending], tools, choice, on_text, self._screen.tool
        )
        try:
            return await config.model.reply(request)
        except ModelError as error:
            if error.trouble not in (Trouble.TOO_LONG, Trouble.REJECTED) or first is turn:
                raise
        # The fault may lie in an earlier turn, which must not make the thread useless.
        alone, _ = history.render(thread, withheld, -1)
        reply = await config.model.reply(replace(request, history=[*alone, *ending]))
        await self._start_window(turn, turn)
        return reply

    async def _tools(self, thread: Thread, person: Person, wanted: Choice, most: int) -> list[Tool]:
        turn = thread.turns[-1]
        may_use = await self._screen.reach(person, turn.channel_id)
        in_use = [*wanted.names, *toolbox.in_use(thread.calls)]
        has_sheet = any(piece.form is Form.SHEET for piece in thread.material)
        return [
            *self._toolbox.shown(may_use, turn.text, in_use, most),
            *self._charts.offered(thread.calls, person),
            *[APPLY_SHEET] * has_sheet,
        ]

    async def _start_window(self, first: Turn, current: Turn) -> None:
        async with self._store.write() as tx:
            await tx.conversations.start_window(current.conversation_id, first.place)


def _choice(turn: Turn, wanted: Choice, tools: list[Tool]) -> Choice:
    if wanted.mode is not Mode.ANY:
        return wanted
    names = tuple(tool.name for tool in tools if tool.name in wanted.names)
    # Forcing a call at every step would leave the model no way to answer.
    if turn.steps > 0 or turn.call_id is not None or (wanted.names and not names):
        return Choice()
    return Choice(Mode.ANY, names)
