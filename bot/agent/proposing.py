"""Taking one step's calls through the gate."""

import asyncio

from askfirst.bot.agent.budgets import Budgets
from askfirst.bot.agent.history import Thread
from askfirst.bot.agent.ports import Signs
from askfirst.bot.agent.sheets import screened_sheet
from askfirst.bot.approvals import gate
from askfirst.bot.approvals.execution import Executor
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.privacy import move_to_direct
from askfirst.bot.approvals.screened import Rejected, Screened
from askfirst.bot.approvals.screening import Screen
from askfirst.bot.models.protocol import Proposal, Reply
from askfirst.storage.masking import Mask
from askfirst.storage.records import Call, CallState, Job, Origin, Turn, TurnState
from askfirst.storage.sql import Conflict
from askfirst.storage.store import Store
from askfirst.tools.registry import APPLY


class Proposing:
    def __init__(self, store: Store, screen: Screen, executor: Executor) -> None:
        self._store = store
        self._screen = screen
        self._executor = executor

    async def propose(
        self, thread: Thread, person: Person, reply: Reply, budgets: Budgets, signs: Signs
    ) -> Turn:
        """Commit the step with its calls and their cards, then run its reads."""
        turn = thread.turns[-1]
        named = [self._screen.tool(proposal.name) for proposal in reply.proposals]
        # Even the name of a private tool says something.
        signs.running([t.name for t in named if t and not self._screen.policy.is_private(t)])
        screenings = await asyncio.gather(
            *(self._screened(*numbered, thread, person) for numbered in enumerate(reply.proposals))
        )
        conversation = await self._store.read.conversations.get(turn.conversation_id)
        known: list[Screened | Rejected | Call] = [*screenings, *thread.calls]
        sensitive = {name for each in known for name in each.sensitive}
        words = Mask(sensitive, [each.proposed for each in known])(turn.text)
        direct = None
        if any(s.tool and self._screen.policy.is_private(s.tool) for s in screenings):
            direct = await self._screen.roles.directory.direct_channel(person.id)

        async with self._store.write() as tx:
            turn = await tx.turns.move(turn, TurnState.WAITING, steps=turn.steps + 1)
            if direct:
                conversation = await move_to_direct(tx, conversation, direct, turn.text)
            if conversation.id != turn.conversation_id:
                await tx.turns.transfer(turn, conversation.id)
                tx.wake(Job.ADVANCE, conversation.id)
            step_id = await tx.steps.add(turn, reply.text, reply.raw, reply.model)
            await budgets.spend(tx, turn, reply.model, reply.tokens)
            entries = [
                gate.Entry(
                    Origin(
                        conversation.id,
                        person.id,
                        turn.channel_id,
                        turn.id,
                        step_id,
                        proposal.provider_id,
                    ),
                    screened,
                    # Any later call here may carry what a private tool returned.
                    is_private=conversation.is_private,
                    words=words,
                )
                for proposal, screened in zip(reply.proposals, screenings, strict=True)
            ]
            calls = await gate.admit_step(tx, entries)
        await self._executor.run_reads(calls, person)
        if conversation.id != turn.conversation_id:
            raise Conflict  # the other conversation's job goes on with it
        return turn

    async def _screened(
        self, position: int, proposal: Proposal, thread: Thread, person: Person
    ) -> Screened | Rejected:
        name, arguments = proposal.name, proposal.arguments
        if position >= gate.MAX_CALLS_PER_STEP:
            limit = f"At most {gate.MAX_CALLS_PER_STEP} calls can be made at once."
            return self._screen.rejected(name, arguments, CallState.REFUSED, limit)
        if proposal.problem:
            return self._screen.rejected(name, arguments, CallState.INVALID, proposal.problem)
        if name == APPLY:
            return await screened_sheet(self._screen, self._store.read, thread, arguments, person)
        return await self._screen.proposal(name, arguments, person, thread.turns[-1].channel_id)
