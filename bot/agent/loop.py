"""The loop. All of its state is rows, so `advance` can be called at any time, by anything."""

import asyncio
from collections.abc import Iterable

import structlog

from askfirst.bot.agent import notices, prompt
from askfirst.bot.agent.limits import TurnLimiter
from askfirst.bot.agent.model_request import AgentConfig, ModelCaller
from askfirst.bot.agent.ports import MessageContent, Progress, ProgressIndicators, Reader
from askfirst.bot.agent.repeats import is_looping
from askfirst.bot.agent.tool_calls import ToolCalls
from askfirst.bot.approvals.execute import Executor
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.model_results import store_results
from askfirst.bot.approvals.people import AccountType, Person, Unreachable
from askfirst.bot.models.protocol import ModelError, ModelReply
from askfirst.bot.runtime import metrics
from askfirst.storage.outbox import Purpose, cleanup_lane
from askfirst.storage.reasons import Code
from askfirst.storage.records import Tokens, Turn, TurnState
from askfirst.storage.sql import Conflict, Unavailable
from askfirst.storage.store import Records, Store
from askfirst.storage.threads import Thread, load_thread

log = structlog.get_logger()

MAX_ANSWER_CHARS = 500_000
IDENTIFY_SECONDS = 600.0  # for which a turn waits for Slack to say who the requester is


class Agent:
    def __init__(
        self,
        store: Store,
        gate: Gate,
        executor: Executor,
        reader: Reader,
        indicators: ProgressIndicators,
        limiter: TurnLimiter,
        config: AgentConfig,
    ) -> None:
        self._store, self._gate, self._roles, self._limiter = store, gate, gate.roles, limiter
        self._reader, self._indicators = reader, indicators
        self._model, self._tool_calls = ModelCaller(store, gate), ToolCalls(store, gate, executor)
        gate.add_builtin_tools(self._model.builtin_tools)
        self._thinking: dict[int, asyncio.Timeout] = {}  # by turn
        self.config = config

    async def advance(self, conversation_id: int) -> None:
        """The job: work through a conversation's turns, until it has none or waits for a person."""
        while turns := await self._store.read.turns.unfinished(conversation_id):
            turn = turns[0]
            structlog.contextvars.bind_contextvars(turn=turn.id)
            try:
                is_new = turn.state is TurnState.QUEUED and turn.message_ts is not None
                if is_new and self._limiter.is_full_for(turn.requester_id):
                    await self._abort(turn, notices.BUSY, omit=True)
                    continue
                async with (
                    self._indicators.working(turn) as progress,
                    self._limiter.slot(turn.requester_id),
                ):
                    state = await self._work(turn, progress)
                if state is TurnState.WAITING:
                    return
            except Conflict:
                continue
            except Unreachable:
                if self._store.read.now - turn.created_at < IDENTIFY_SECONDS:
                    raise
                turn = await self._store.read.turns.get(turn.id)
                await self._abort(turn, notices.UNIDENTIFIED)
            except Unavailable:
                raise
            except Exception:
                log.exception("a turn broke")
                turn = await self._store.read.turns.get(turn.id)
                await self._abort(turn, notices.INTERNAL_ERROR, omit=True)

    def interrupt(self, turn_ids: Iterable[int]) -> None:
        """Stop waiting for the model on behalf of turns that have been ended."""
        for turn_id in self._thinking.keys() & turn_ids:
            self._thinking[turn_id].reschedule(0)

    async def _work(self, turn: Turn, progress: Progress) -> TurnState:
        person = await self._roles.directory.person(turn.requester_id)
        if turn.state is TurnState.QUEUED:
            turn = await self._begin(turn, person)
        elif turn.state is TurnState.WAITING:
            turn = await self._close_step(turn)
        else:  # It was interrupted. Do not pay for another reply unless it can be stored.
            await self._store.probe()
        while turn.state is TurnState.THINKING:
            turn = await self._step(turn, person, progress)
            if turn.state is TurnState.WAITING:
                turn = await self._close_step(turn)
        return turn.state

    async def _begin(self, turn: Turn, person: Person) -> Turn:
        if not self._roles.access.may_ask(person):
            # Bots get no answer at all: two of them could keep each other going for ever.
            silent = person.account_type is AccountType.BOT or turn.call_id is not None
            return await self._abort(turn, None if silent else str(Code.OUTSIDER()), omit=True)
        if not self.config.has_model:
            tools = await self._gate.permissions.offered(person.id, turn.channel_id)
            return await self._abort(turn, notices.no_model([t.name for t in tools]), omit=True)
        content, limit = MessageContent(turn.text), self.config.turns_per_minute
        heading = prompt.heading(person, turn.created_at)
        if turn.schedule and turn.call_id is None:
            heading += f"\n{prompt.SCHEDULED}"
        elif turn.call_id is None:
            if await self._store.read.turns.count_before(turn, 60) >= limit:
                return await self._abort(turn, notices.too_fast(limit), omit=True)
            content = await self._reader.gather(turn)
        if content.problem:
            return await self._abort(turn, content.problem, omit=True)
        async with self._store.write() as tx:
            await tx.attachments.add(turn.id, content.pieces)
            return await tx.turns.move(
                turn,
                TurnState.THINKING,
                heading=heading,
                text=content.words,
                has_material=bool(content.pieces),
                enclosed=None,
            )

    async def _step(self, turn: Turn, person: Person, progress: Progress) -> Turn:
        """Ask the model once. It answers, or it proposes calls."""
        config = self.config
        if refusal := await config.budgets.refusal(self._store.read, turn):
            return await self._abort(turn, refusal)
        thread = await load_thread(self._store.read, turn)
        try:
            async with asyncio.timeout(None) as self._thinking[turn.id]:
                with metrics.MODEL_SECONDS.time():
                    reply = await self._model.reply(thread, person, config, progress.on_text)
        except TimeoutError:
            raise Conflict from None  # The turn was stopped: see `interrupt`.
        except ModelError as error:
            log.error("the model failed", kind=error.kind.name, cause=str(error))
            metrics.MODEL_FAILURES.labels(error.kind.name.lower()).inc()
            omit = error.kind in notices.CAUSED_BY_THE_TURN
            return await self._abort(
                turn, notices.MODEL_ERRORS[error.kind], omit=omit, spent=error.tokens
            )
        finally:
            del self._thinking[turn.id]
        if reply.proposals:
            return await self._tool_calls.submit(thread, person, reply, config.budgets, progress)
        return await self._answer(thread, reply, await progress.streamed())

    async def _close_step(self, turn: Turn) -> Turn:
        """Close the last step once its calls have ended, or early if the thread has moved on."""
        async with self._store.write() as tx:
            calls = [call for call in await tx.calls.of_turns([turn.id]) if call.told is None]
            waiting = [await tx.calls.request_of(call) for call in calls if call.state.is_open]
            is_open = not all(request.is_approved_for_later for request in waiting)
            if is_open and len(await tx.turns.unfinished(turn.conversation_id)) == 1:
                return turn
            await store_results(tx, calls)
            return await tx.turns.move(turn, TurnState.DONE if is_open else TurnState.THINKING)

    async def _answer(self, thread: Thread, reply: ModelReply, streamed: str | None) -> Turn:
        turn, answer = thread.turns[-1], reply.text[:MAX_ANSWER_CHARS]
        if reply.cut_short or len(reply.text) > MAX_ANSWER_CHARS:
            answer = notices.with_note(answer, notices.CUT_SHORT)
        if turn.steps >= self.config.max_steps:
            answer = notices.with_note(answer, notices.step_limit(turn.steps))
        elif is_looping(thread):
            answer = notices.with_note(answer, notices.LOOPED)
        calls = thread.calls_of(turn)
        # A late outcome is about an earlier turn, whose other writes are not among these calls.
        note = "" if turn.call_id else notices.nothing_changed(calls)
        footer = {"turn": turn.id, "used": notices.tools_used(calls), "note": note}
        async with self._store.write() as tx:
            await tx.steps.add(turn, reply.text, reply.raw, reply.model)
            await self.config.budgets.spend(tx, turn, reply.model, reply.tokens)
            if streamed and not await tx.outbox.cancel_delayed(cleanup_lane(streamed)):
                streamed = None  # The streamed message is already being deleted.
            await _queue_message(tx, turn, Purpose.ANSWER, answer, replaces=streamed, **footer)
            return await tx.turns.move(turn, TurnState.DONE, steps=turn.steps + 1)

    async def _abort(
        self, turn: Turn, notice: str | None, *, omit: bool = False, spent: Tokens | None = None
    ) -> Turn:
        """With `omit`, the model is not shown this turn later."""
        if turn.state is TurnState.DONE:
            return turn
        if notice and (turn.steps or turn.call_id):
            notice = notices.with_calls(
                notice, (await load_thread(self._store.read, turn)).calls_of(turn)
            )
        async with self._store.write() as tx:
            turn = await tx.turns.move(turn, TurnState.DONE, notice=notice, omitted=omit)
            if spent:
                await self.config.budgets.spend(tx, turn, self.config.model.name, spent)
            if notice:
                await _queue_message(tx, turn, Purpose.NOTICE, notice)
        return turn


async def _queue_message(
    tx: Records, turn: Turn, /, purpose: Purpose, text: str, **details: object
) -> None:
    conversation = await tx.conversations.touch(turn.conversation_id)
    # By the time of a late outcome the thread is about something else, so say whom it is for.
    mention = turn.requester_id if turn.call_id else None
    details["for"] = turn.requester_id
    if turn.call_id is None:
        details |= {"schedule": turn.schedule, "late_for": turn.late_for}
    await tx.outbox.add(conversation.channel_id, purpose, conversation.id, text, mention, details)
