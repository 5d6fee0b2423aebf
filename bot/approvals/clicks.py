"""Answering clicks. Each was committed before Slack was acknowledged, and is used up once."""

from typing import Protocol

from askfirst.bot.approvals.aftermath import Aftermath
from askfirst.bot.approvals.lifecycle import STATE_WORDS, can_be_stopped, redraw
from askfirst.bot.approvals.people import OUTSIDER, Unreachable
from askfirst.bot.approvals.screening import Screen
from askfirst.bot.approvals.voting import Refused, Voting
from askfirst.storage.records import Action, Call, CallState, Click
from askfirst.storage.store import Store

_NEEDS = {
    Action.UNDO: CallState.DONE,
    Action.HAPPENED: CallState.UNKNOWN,
    Action.NOT_HAPPENED: CallState.UNKNOWN,
    Action.RETRY: CallState.UNKNOWN,
}
FOREIGN_CARD = "I have no record of this card, so your click changed nothing. Please ask again."


class Whisperer(Protocol):
    async def answered(self, click: Click, text: str | None) -> None:
        """If there is anything to tell, tell only the person who clicked. Best effort."""


class Clicks:
    def __init__(
        self, store: Store, screen: Screen, voting: Voting, aftermath: Aftermath, voice: Whisperer
    ) -> None:
        self._store = store
        self._screen = screen
        self._voice = voice
        self._handlers = {
            Action.APPROVE: voting.approve,
            Action.ACCEPT: voting.approve,
            Action.DENY: voting.deny,
            Action.EDIT: voting.edit,
            Action.UNDO: aftermath.undo,
            Action.HAPPENED: aftermath.resolve,
            Action.NOT_HAPPENED: aftermath.resolve,
            Action.RETRY: aftermath.retry,
        }

    async def answer(self, call_id: int) -> None:
        """The job: answer one call's clicks, in the order they came."""
        while click := await self._store.read.clicks.next(call_id):
            call = await self._store.read.calls.find(call_id)
            try:
                reply = await self._act(click, call)
            except Refused as refusal:
                reply = await self._refuse(click, call, str(refusal))
            except Unreachable as error:
                reply = await self._refuse(
                    click,
                    call,
                    f"I could not check this just now. {error} Please click again soon.",
                )
            await self._voice.answered(click, reply)

    async def _act(self, click: Click, call: Call | None) -> str | None:
        needed = _NEEDS.get(click.action)
        if call and click.action is Action.DENY and can_be_stopped(call):
            needed = call.state
        call = as_shown(call, click.revision, click.seal, needed)
        person = await self._screen.roles.directory.person(click.user_id)
        if not self._screen.roles.access.may_ask(person):
            raise Refused(OUTSIDER)
        return await self._handlers[click.action](click, call, person)

    async def _refuse(self, click: Click, call: Call | None, reason: str) -> str:
        async with self._store.write() as tx:
            await tx.clicks.take(click)
            content = {"action": click.action, "clicked_revision": click.revision, "why": reason}
            if call and reason != FOREIGN_CARD:
                tx.calls.record(call, "click refused", click.user_id, **content)
                await redraw(tx, call)  # the click may show that a copy is out of date
            else:
                tx.audit.add("click refused", actor=click.user_id, click=content)
        return reason


def as_shown(call: Call | None, revision: int, seal: str, state: CallState | None) -> Call:
    """The call, if it is still what the card showed, and in the state (pending) that is needed."""
    if call is None or call.latest is None:
        raise Refused(FOREIGN_CARD)
    if revision >= call.revision.number and seal != call.seal:
        raise Refused(FOREIGN_CARD)
    if call.state is not (state or CallState.PENDING):
        raise Refused(
            f"Too late: request #{call.id} {STATE_WORDS[call.state]}. Your click changed nothing."
        )
    if revision != call.revision.number:
        raise Refused(
            f"Request #{call.id} has changed since that card was drawn, so your click did not "
            "count. Please look at it again."
        )
    return call
