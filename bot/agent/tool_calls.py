"""Taking the calls of one model step through the gate."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from askfirst.bot.agent.budgets import Budgets
from askfirst.bot.agent.ports import Progress
from askfirst.bot.agent.proposals import unpack
from askfirst.bot.approvals.annotate import annotated, evidence_in
from askfirst.bot.approvals.checked import CheckedCall, Rejection
from askfirst.bot.approvals.drafts import Submission
from askfirst.bot.approvals.execute import Executor
from askfirst.bot.approvals.gate import Gate, is_annotated
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.privacy import move_to_direct
from askfirst.bot.approvals.provenance.evidence import Evidence
from askfirst.bot.approvals.submit import submit
from askfirst.bot.models.protocol import ModelReply, Proposal
from askfirst.storage.masking import Mask
from askfirst.storage.reasons import Code
from askfirst.storage.records import Call, CallState, Job, Origin, Turn, TurnState, Via
from askfirst.storage.sql import Conflict
from askfirst.storage.store import Store
from askfirst.storage.threads import Thread
from askfirst.tools.tool import Kind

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
        origin = Origin(
            person.id,
            Via.MODEL,
            turn.channel_id,
            turn_id=turn.id,
            schedule=turn.schedule,
            late_for=turn.late_for,
        )
        proposals = [unpack(gate, each, origin, person, thread) for each in reply.proposals]
        tools = [gate.tool(proposal.name) for proposal, _ in proposals]
        # Even the name of a private tool reveals something.
        progress.running([t.name for t in tools if t and not gate.policy.is_private(t)])
        evidence = []
        if any(tool and is_annotated(tool) for tool in tools):
            evidence = evidence_in(thread, person)

        checks = await asyncio.gather(
            *(self._check(index, *each, evidence) for index, each in enumerate(proposals))
        )
        writes = [c for c in checks if isinstance(c, CheckedCall) and c.tool.kind is Kind.WRITE]
        terms = {terms for write in writes for terms in write.possible_terms}
        checks = await asyncio.gather(
            *(annotated(gate, checked, evidence, thread.calls, terms) for checked in checks)
        )
        conversation = await self._store.read.conversations.get(turn.conversation_id)
        known: list[CheckedCall | Rejection | Call] = [*checks, *thread.calls]
        sensitive = {name for call in known for name in call.sensitive}
        message = Mask(sensitive, [call.proposed for call in known])(turn.text)
        # Any call in a private conversation may carry what a private tool returned.
        was_private, direct = conversation.is_private, None
        if any(checked.is_private for checked in checks):
            direct = await gate.roles.directory.direct_channel(person.id)

        async with self._store.write() as tx:
            turn = await tx.turns.move(turn, TurnState.WAITING, steps=turn.steps + 1)
            if direct:
                conversation = await move_to_direct(tx, conversation, person.id, direct, turn.text)
            if conversation.id != turn.conversation_id:
                await tx.turns.transfer(turn, conversation.id)
                tx.wake(Job.ADVANCE, conversation.id)
            step_id = await tx.steps.add(turn, reply.text, reply.raw, reply.model)
            await budgets.spend(tx, turn, reply.model, reply.tokens)
            submissions = [
                Submission(
                    replace(own, conversation_id=conversation.id, step_id=step_id),
                    checked,
                    is_private=was_private,
                    is_private_by_plan=conversation.is_private,
                    message=message,
                )
                for (_, own), checked in zip(proposals, checks, strict=True)
            ]
            calls = await submit(tx, submissions)
        await self._executor.run_reads(calls, person)
        if conversation.id != turn.conversation_id:
            raise Conflict  # The other conversation's job goes on with this turn.
        return turn

    async def _check(
        self, index: int, proposal: Proposal, origin: Origin, evidence: Sequence[Evidence]
    ) -> CheckedCall | Rejection:
        name, arguments = proposal.name, proposal.arguments
        if index >= MAX_CALLS_PER_STEP:
            reason = Code.TOO_MANY_CALLS(limit=MAX_CALLS_PER_STEP)
            return self._gate.reject(name, arguments, CallState.REFUSED, reason)
        if proposal.problem:
            reason = Code.TEXT(text=proposal.problem)
            return self._gate.reject(name, arguments, CallState.INVALID, reason)
        return await self._gate.check(name, arguments, origin, evidence=evidence)
