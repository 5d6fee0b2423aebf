"""Taking the calls of one model step through the gate."""

import asyncio
from dataclasses import replace

from askfirst.bot.agent.budgets import Budgets
from askfirst.bot.agent.ports import Progress
from askfirst.bot.agent.thread import Thread
from askfirst.bot.approvals.checked import CheckedCall, Rejection
from askfirst.bot.approvals.execute import Executor
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.privacy import move_to_direct
from askfirst.bot.approvals.submit import Submission, submit_together
from askfirst.bot.models.protocol import ModelReply, Proposal
from askfirst.storage.masking import Mask
from askfirst.storage.reasons import Code
from askfirst.storage.records import Call, CallState, Job, Origin, Turn, TurnState, Via
from askfirst.storage.sql import Conflict
from askfirst.storage.store import Store

MAX_CALLS_PER_STEP = 50


class ToolCalls:
    def __init__(self, store: Store, gate: Gate, executor: Executor) -> None:
        self._store = store
        self._gate = gate
        self._executor = executor

    async def submit(
        self,
        thread: Thread,
        person: Person,
        reply: ModelReply,
        budgets: Budgets,
        progress: Progress,
    ) -> Turn:
        """Check the calls, commit the step with them and their cards, then run its reads."""
        turn, gate = thread.turns[-1], self._gate
        tools = [gate.tool(proposal.name) for proposal in reply.proposals]
        # Even the name of a private tool reveals something.
        progress.running([t.name for t in tools if t and not gate.policy.is_private(t)])
        origin = Origin(person.id, Via.MODEL, turn.channel_id, turn_id=turn.id)
        checks = await asyncio.gather(
            *(
                self._check(index, proposal, origin)
                for index, proposal in enumerate(reply.proposals)
            )
        )
        conversation = await self._store.read.conversations.get(turn.conversation_id)
        known: list[CheckedCall | Rejection | Call] = [*checks, *thread.calls]
        sensitive = {name for call in known for name in call.sensitive}
        message = Mask(sensitive, [call.proposed for call in known])(turn.text)
        direct = None
        if any(checked.is_private for checked in checks):
            direct = await gate.roles.directory.direct_channel(person.id)

        async with self._store.write() as tx:
            turn = await tx.turns.move(turn, TurnState.WAITING, steps=turn.steps + 1)
            if direct:
                conversation = await move_to_direct(tx, conversation, direct, turn.text)
            if conversation.id != turn.conversation_id:
                await tx.turns.transfer(turn, conversation.id)
                tx.wake(Job.ADVANCE, conversation.id)
            step_id = await tx.steps.add(turn, reply.text, reply.raw, reply.model)
            await budgets.spend(tx, turn, reply.model, reply.tokens)
            origin = replace(origin, conversation_id=conversation.id, step_id=step_id)
            submissions = [
                Submission(
                    replace(origin, provider_id=proposal.provider_id),
                    checked,
                    # Any later call here may carry what a private tool returned.
                    is_private=conversation.is_private,
                    message=message,
                )
                for proposal, checked in zip(reply.proposals, checks, strict=True)
            ]
            calls = await submit_together(tx, submissions)
        await self._executor.run_reads(calls, person)
        if conversation.id != turn.conversation_id:
            raise Conflict  # The other conversation's job goes on with this turn.
        return turn

    async def _check(
        self, index: int, proposal: Proposal, origin: Origin
    ) -> CheckedCall | Rejection:
        name, arguments = proposal.name, proposal.arguments
        if index >= MAX_CALLS_PER_STEP:
            reason = Code.TOO_MANY_CALLS(limit=MAX_CALLS_PER_STEP)
            return self._gate.reject(name, arguments, CallState.REFUSED, reason)
        if proposal.problem:
            reason = Code.TEXT(text=proposal.problem)
            return self._gate.reject(name, arguments, CallState.INVALID, reason)
        return await self._gate.check(name, arguments, origin)
