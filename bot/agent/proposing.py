"""Taking one step's calls through the gate."""

import asyncio

from askfirst.bot.agent.budgets import Budgets
from askfirst.bot.approvals import gate
from askfirst.bot.approvals.execution import Executor
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.privacy import move_to_direct
from askfirst.bot.approvals.screening import Rejected, Screen, Screened
from askfirst.bot.models.protocol import Proposal, Reply
from askfirst.storage.records import CallState, Job, Origin, Turn, TurnState
from askfirst.storage.store import Store


class Proposing:
    def __init__(self, store: Store, screen: Screen, executor: Executor) -> None:
        self._store = store
        self._screen = screen
        self._executor = executor

    async def propose(
        self, turn: Turn, person: Person, reply: Reply, model: str, budgets: Budgets
    ) -> None:
        """Commit the step with its calls and their cards, then run its reads."""
        screenings = await asyncio.gather(
            *(self._screened(*numbered, turn, person) for numbered in enumerate(reply.proposals))
        )
        conversation = await self._store.read.conversations.get(turn.conversation_id)
        direct = None
        if any(s.tool and self._screen.policy.is_private(s.tool) for s in screenings):
            direct = await self._screen.roles.directory.direct_channel(person.id)

        async with self._store.write() as tx:
            await tx.turns.move(turn, TurnState.WAITING, steps=turn.steps + 1)
            if direct:
                conversation = await move_to_direct(tx, conversation, direct, turn.text)
            if conversation.id != turn.conversation_id:
                await tx.turns.transfer(turn, conversation.id)
                tx.wake(Job.ADVANCE, conversation.id)
            step_id = await tx.steps.add(turn, reply.text, reply.raw, model)
            await budgets.spend(tx, turn, model, reply.tokens)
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
                    words=turn.text,
                )
                for proposal, screened in zip(reply.proposals, screenings, strict=True)
            ]
            calls = await gate.admit_step(tx, entries)
        await self._executor.run_reads(calls, person)

    async def _screened(
        self, position: int, proposal: Proposal, turn: Turn, person: Person
    ) -> Screened | Rejected:
        name, arguments = proposal.name, proposal.arguments
        if position >= gate.MAX_CALLS_PER_STEP:
            limit = f"At most {gate.MAX_CALLS_PER_STEP} calls can be made at once."
            return self._screen.rejected(name, arguments, CallState.REFUSED, limit)
        return await self._screen.proposal(name, arguments, person, turn.channel_id)
