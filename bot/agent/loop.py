"""The loop. All of its state is rows, so `advance` can be called at any time, by anything."""

import asyncio
from dataclasses import dataclass, replace

import structlog

from askfirst.bot.agent import history, notices, prompt, toolbox
from askfirst.bot.agent.budgets import Budgets
from askfirst.bot.agent.history import Thread
from askfirst.bot.agent.proposing import Proposing
from askfirst.bot.agent.toolbox import Toolbox
from askfirst.bot.approvals.lifecycle import outcome_of
from askfirst.bot.approvals.people import OUTSIDER, Person, Standing, Unreachable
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
from askfirst.storage.records import Purpose, Tokens, Turn, TurnState
from askfirst.storage.sql import Moved
from askfirst.storage.store import Records, Store

log = structlog.get_logger()

MAX_TURNS_READ = 100
PATIENCE = 600.0  # seconds for which a turn waits for Slack to say who the requester is


@dataclass(frozen=True)
class Habits:
    """All that the settings tell the loop. A reload replaces it whole."""

    model: Model
    system: str
    choice: Choice
    budgets: Budgets
    max_steps: int
    max_history_chars: int
    turns_per_minute: int
    max_tools: int


class Agent:
    def __init__(
        self, store: Store, screen: Screen, proposing: Proposing, habits: Habits, at_once: int
    ) -> None:
        self._store = store
        self._screen = screen
        self._proposing = proposing
        self.habits = habits
        self._toolbox = Toolbox(screen)
        self._room = asyncio.Semaphore(at_once)

    async def advance(self, conversation_id: int) -> None:
        """The job: work through a conversation's turns, until it has none or waits for a person."""
        async with self._room:
            while turns := await self._store.read.turns.unfinished(conversation_id):
                turn = turns[0]
                try:
                    if turn.state is TurnState.QUEUED:
                        turn = await self._begin(turn)
                    elif turn.state is TurnState.WAITING:
                        turn = await self._collect(turn, interrupted=len(turns) > 1)
                    if turn.state is TurnState.WAITING:
                        return
                    if turn.state is TurnState.THINKING:
                        await self._step(turn)
                except Moved:
                    continue
                except Unreachable:
                    if self._store.read.now - turn.created_at < PATIENCE:
                        raise
                    await self._give_up(turn, notices.UNIDENTIFIED)
                except self._store.FAULTS:
                    raise
                except Exception:
                    log.exception("a turn broke", turn=turn.id)
                    await self._give_up(turn, notices.BROKEN, omit=True)

    async def _begin(self, turn: Turn) -> Turn:
        person = await self._screen.roles.directory.person(turn.requester_id)
        if not self._screen.roles.access.may_ask(person):
            # Bots get no answer at all: two of them could keep each other going for ever.
            silent = person.standing is Standing.BOT or turn.call_id is not None
            return await self._give_up(turn, None if silent else OUTSIDER, omit=True)
        limit = self.habits.turns_per_minute
        if turn.call_id is None and await self._store.read.turns.count_before(turn, 60) >= limit:
            return await self._give_up(turn, notices.too_fast(limit), omit=True)
        async with self._store.write() as tx:
            heading = prompt.heading(person, turn.created_at)
            return await tx.turns.move(turn, TurnState.THINKING, heading=heading)

    async def _collect(self, turn: Turn, *, interrupted: bool) -> Turn:
        """Close the last step once its calls have ended, or early if the thread has moved on."""
        async with self._store.write() as tx:
            calls = [call for call in await tx.calls.of_turns([turn.id]) if call.told is None]
            is_open = any(call.state.is_open for call in calls)
            if is_open and not interrupted:
                return turn
            for call in calls:
                await tx.calls.tell(call, outcome_of(call))
            return await tx.turns.move(turn, TurnState.DONE if is_open else TurnState.THINKING)

    async def _step(self, turn: Turn) -> None:
        person = await self._screen.roles.directory.person(turn.requester_id)
        if refusal := await self.habits.budgets.refusal(self._store.read, turn):
            await self._give_up(turn, refusal)
            return
        try:
            reply = await self._ask(turn, person)
        except ModelError as error:
            log.error("the model failed", turn=turn.id, kind=error.trouble.name, cause=str(error))
            omit = error.trouble in notices.SPOILING
            await self._give_up(turn, notices.TROUBLE[error.trouble], omit=omit, spent=error.tokens)
            return
        if reply.proposals:
            await self._proposing.propose(
                turn, person, reply, self.habits.model.name, self.habits.budgets
            )
            return
        answer = reply.text
        if reply.cut_short:
            answer += notices.CUT_SHORT
        if turn.steps >= self.habits.max_steps:
            answer += notices.step_limit(turn.steps)
        async with self._store.write() as tx:
            await tx.turns.move(turn, TurnState.DONE, steps=turn.steps + 1)
            await tx.steps.add(turn, reply.text, reply.raw, self.habits.model.name)
            await self.habits.budgets.spend(tx, turn, self.habits.model.name, reply.tokens)
            await _say(tx, turn, Purpose.ANSWER, answer)

    async def _ask(self, turn: Turn, person: Person) -> Reply:
        thread = await self._thread(turn)
        mode = (await self._screen.switches()).modes.get(turn.channel_id)
        wanted = Choice.named([mode]) if mode else self.habits.choice
        may_use = await self._screen.reach(person, turn.channel_id)
        in_use = [*wanted.names, *toolbox.in_use(thread.calls)]
        tools = self._toolbox.shown(may_use, turn.text, in_use, self.habits.max_tools)
        withheld = {
            call.id
            for call in thread.calls
            if not await self._screen.may_see(call, person, turn.channel_id)
        }
        choice = self._choice(turn, wanted, {tool.name for tool in tools})
        ending = [Said(prompt.WRAP_UP)] if turn.steps >= self.habits.max_steps else []
        entries = history.render(thread, withheld, self.habits.max_history_chars)
        request = Request(self.habits.system, [*entries, *ending], tools, choice)
        try:
            return await self.habits.model.reply(request)
        except ModelError as error:
            alone = history.render(thread, withheld, 0)
            if error.trouble not in (Trouble.TOO_LONG, Trouble.REJECTED) or alone == entries:
                raise
        # The fault may lie in an earlier turn, which must not make the thread useless.
        return await self.habits.model.reply(replace(request, history=[*alone, *ending]))

    def _choice(self, turn: Turn, choice: Choice, offered: set[str]) -> Choice:
        if turn.steps >= self.habits.max_steps or choice.mode is Mode.NONE:
            return Choice(Mode.NONE)
        names = tuple(name for name in choice.names if name in offered)
        # Forcing a call at every step would leave the model no way to answer.
        if turn.steps > 0 or turn.call_id is not None or (choice.names and not names):
            return Choice()
        return Choice(choice.mode, names)

    async def _thread(self, turn: Turn) -> Thread:
        read = self._store.read
        turns = await read.turns.up_to(turn, MAX_TURNS_READ)
        ids = [turn.id for turn in turns if turn.steps]
        calls = {call.id: call for call in await read.calls.of_turns(ids)} if ids else {}
        for late in {turn.call_id for turn in turns if turn.call_id} - calls.keys():
            calls[late] = await read.calls.get(late)
        return Thread(turns, await read.steps.of_turns(ids) if ids else [], list(calls.values()))

    async def _give_up(
        self, turn: Turn, notice: str | None, *, omit: bool = False, spent: Tokens | None = None
    ) -> Turn:
        if notice:
            notice = notices.with_calls(notice, (await self._thread(turn)).calls_of(turn))
        async with self._store.write() as tx:
            turn = await tx.turns.move(turn, TurnState.DONE, notice=notice, omitted=omit)
            if spent:
                await self.habits.budgets.spend(tx, turn, self.habits.model.name, spent)
            if notice:
                await _say(tx, turn, Purpose.NOTICE, notice)
        return turn


async def _say(tx: Records, turn: Turn, purpose: Purpose, text: str) -> None:
    conversation = await tx.conversations.get(turn.conversation_id)
    # By the time of a late outcome the thread is about something else, so say whom it is for.
    mention = turn.requester_id if turn.call_id else None
    await tx.outbox.add(conversation.channel_id, purpose, conversation.id, text, mention)
