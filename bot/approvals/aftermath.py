"""What people can do once a write has ended: undo it, settle an unknown outcome, or try again."""

import math
from dataclasses import replace

from askfirst.bot.approvals import gate, lifecycle, rows
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.rules import CONFIRMATION
from askfirst.bot.approvals.privacy import move_to_direct
from askfirst.bot.approvals.recording import context_of
from askfirst.bot.approvals.screening import Screen
from askfirst.bot.approvals.voting import Refused
from askfirst.storage import settling
from askfirst.storage.batches import RowState
from askfirst.storage.records import Action, Call, CallState, Click, Link, Origin
from askfirst.storage.store import Records, Store
from askfirst.tools.running import Ending


class Aftermath:
    """Each method uses up its click, and returns what to tell the person privately, if any."""

    def __init__(self, store: Store, screen: Screen) -> None:
        self._store = store
        self._screen = screen

    async def resolve(self, click: Click, call: Call, person: Person) -> str | None:
        await self._require_approver(call, person)
        if click.action is Action.NOT_HAPPENED:
            self._require_over(call)
        async with self._store.write() as tx:
            await tx.clicks.take(click)
            state = CallState.DONE if click.action is Action.HAPPENED else CallState.FAILED
            note = settling.NOTES[state].format(person.name)
            if call.is_batch:
                await tx.batches.move_all(call, RowState.UNKNOWN, RowState(state), note, person.id)
                await rows.finish(tx, call, person.id)
                return None
            await lifecycle.end(tx, call, state, note, output=note, by=person.id, event="settled")
        return None

    async def retry(self, click: Click, call: Call, person: Person) -> str | None:
        """Propose the same call afresh, for the same requester and with the same key."""
        await self._require_approver(call, person)
        self._require_over(call)
        if call.is_erased or call.is_batch:
            raise Refused(f"Request #{call.id} cannot be proposed again from here.")
        requester = await self._screen.roles.directory.person(call.requester_id)
        screened = await self._screen.proposal(
            call.tool,
            call.revision.arguments,
            requester,
            call.origin.channel_id,
            by_code=True,
            can_retry=True,
        )
        origin = replace(
            call.origin, step_id=None, provider_id=None, link=Link.RETRIES, linked_id=call.id
        )
        warning = (
            f"This repeats request #{call.id}, whose outcome is unknown. If that one went through, "
            "approving may do it twice."
        )
        entry = gate.Entry(origin, screened, call.is_private, warning, call.idempotency_key)
        async with self._store.write() as tx:
            return await _follow(tx, click, call, entry)

    async def undo(self, click: Click, call: Call, person: Person) -> str | None:
        """Propose the opposite call, as a request of the person who clicked."""
        if person.id != call.requester_id:
            await self._require_approver(call, person)
        tool = self._screen.tools.get(call.tool)
        if tool is None or not tool.has_undo:
            raise Refused(f"{call.tool} can no longer be undone from here.")
        # A note on a finished write means that a person, not the tool, said that it happened.
        result = None if call.note or not call.result else call.result["output"]
        requester = await self._screen.roles.directory.person(call.requester_id)
        context = context_of(call, requester, result=result)
        opposite = await self._screen.runner.opposite(tool, call.revision.arguments, context)
        if opposite.ending is not Ending.RETURNED:
            raise Refused(f"Request #{call.id} cannot be undone. {opposite.problem}")

        cards = await self._store.read.cards.of_call(call.id)
        clicked = (click.channel_id, click.message_ts)
        card = next((c for c in cards if (c.channel_id, c.message_ts) == clicked), None)
        copy = None if card is None or card.conversation_id else card
        channel_id = click.channel_id if copy else call.origin.channel_id
        name, arguments = opposite.value
        screened = await self._screen.proposal(
            name, arguments, person, channel_id, by_code=True, can_retry=True
        )
        is_private = call.is_private or bool(
            screened.tool and self._screen.policy.is_private(screened.tool)
        )
        direct = (
            await self._screen.roles.directory.direct_channel(person.id) if is_private else None
        )
        async with self._store.write() as tx:
            conversation = await tx.conversations.get(
                (card and card.conversation_id) or call.origin.conversation_id
            )
            if copy:  # the person may not be able to see the original thread
                conversation = await tx.conversations.at(
                    *clicked, is_direct=copy.recipient != copy.channel_id
                )
            if direct:
                conversation = await move_to_direct(tx, conversation, direct, "")
            origin = Origin(
                conversation.id, person.id, channel_id, link=Link.UNDOES, linked_id=call.id
            )
            return await _follow(tx, click, call, gate.Entry(origin, screened, is_private))

    def _require_over(self, call: Call) -> None:
        if (left := (call.deadline or 0) - self._store.read.now) > 0:
            raise Refused(
                f"Request #{call.id} is still running, and may yet happen. Its card will say if it "
                f"ends. Otherwise, click again in {math.ceil(left / 60)} min."
            )

    async def _require_approver(self, call: Call, person: Person) -> None:
        """Admins always can, so that an outcome is never left with nobody to settle it."""
        terms = call.revision.terms or CONFIRMATION
        roster = await self._screen.roles.roster()
        panel = quorum.panel(terms, call.requester_id, roster, escalated=call.escalated)
        if person.id in panel.approvers and (
            self._screen.roles.access.may_approve(person)
            or terms.approvers == CONFIRMATION.approvers
        ):
            return
        if not await self._screen.roles.is_admin(person):
            raise Refused(f"Only an approver of request #{call.id}, or an admin, can do that.")


async def _follow(tx: Records, click: Click, call: Call, entry: gate.Entry) -> str | None:
    await tx.clicks.take(click)
    call = await tx.calls.hold(call)
    link = Link.UNDOES if click.action is Action.UNDO else Link.RETRIES
    if earlier := await tx.calls.following(call, link):
        raise Refused(
            f"That has been asked for already: request #{earlier.id} "
            f"{lifecycle.STATE_WORDS[earlier.state]}."
        )
    new = await gate.admit(tx, entry)
    tx.calls.record(call, f"{click.action} asked", click.user_id, new_call=new.id)
    await lifecycle.redraw(tx, call)
    return None if new.state.is_open else f"That cannot be proposed. {new.note}"
