"""Answering clicks. Each was committed before Slack was acknowledged, and is used up once."""

import structlog

from askfirst.bot.approvals.aftermath import Aftermath
from askfirst.bot.approvals.lifecycle import STATE_WORDS, can_be_stopped, redraw
from askfirst.bot.approvals.people import OUTSIDER, Unreachable
from askfirst.bot.approvals.screening import Screen
from askfirst.bot.approvals.voting import Refused, Voting
from askfirst.storage.outbox import Purpose
from askfirst.storage.records import Action, Call, CallState, Card, Click
from askfirst.storage.sql import Conflict, Unavailable
from askfirst.storage.store import Records, Store

log = structlog.get_logger()

_NEEDS = {
    Action.UNDO: CallState.DONE,
    Action.HAPPENED: CallState.UNKNOWN,
    Action.NOT_HAPPENED: CallState.UNKNOWN,
    Action.RETRY: CallState.UNKNOWN,
}
FOREIGN_CARD = "I have no record of this card, so your click changed nothing. Please ask again."
BROKEN = (
    "Something went wrong on my side. Please look at the card, and click again if it has not "
    "changed. The bot's log has the details."
)
# While Slack will not say who clicked, or who may, a click waits. In seconds:
TELL_AFTER = 5.0
GIVE_UP_AFTER = 120.0
MAX_WAITING = 100  # clicks on one call that are timed at once


class Clicks:
    def __init__(self, store: Store, screen: Screen, voting: Voting, aftermath: Aftermath) -> None:
        self._store = store
        self._screen = screen
        self._waiting_since: dict[int, float] = {}  # by click
        self._told: set[int] = set()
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
                await self._refuse(click, call, str(refusal))
            except Unreachable as error:
                if error.retryable and await self._may_wait(click):
                    raise  # the job is tried again, and later clicks stay behind this one
                why = f"I could not check this just now. {error} Please click again soon."
                await self._refuse(click, call, why)
            except (Conflict, Unavailable):
                raise
            except Exception:
                log.exception("a click broke", action=click.action)
                await self._refuse(click, call, BROKEN)
            else:
                if reply or not click.message_ts or await _stale_card(self._store.read, click):
                    async with self._store.write() as tx:
                        await self._reply(tx, click, reply)
            self._waiting_since.pop(click.id, None)
            self._told.discard(click.id)

    async def _may_wait(self, first: Click) -> bool:
        """The clicks behind it are waiting too. Each person is told once."""
        now = self._store.read.now
        clicks = await self._store.read.clicks.waiting(first.call_id, MAX_WAITING)
        told = {click.user_id for click in clicks if click.id in self._told}
        news = (
            f"Your click is saved. Slack is slow to tell me who may act on request "
            f"#{first.call_id}, so I will keep trying for two minutes."
        )
        for click in clicks:
            waited = now - self._waiting_since.setdefault(click.id, now)
            if TELL_AFTER <= waited < GIVE_UP_AFTER and click.user_id not in told:
                async with self._store.write() as tx:
                    await tx.outbox.reply(click.user_id, news, click.channel_id, click.thread_ts)
                told.add(click.user_id)
            if click.user_id in told:
                self._told.add(click.id)
        return now - self._waiting_since.get(first.id, now) < GIVE_UP_AFTER

    async def _act(self, click: Click, call: Call | None) -> str | None:
        needed = _NEEDS.get(click.action)
        if call and click.action is Action.DENY and can_be_stopped(call):
            needed = call.state
        call = as_shown(call, click.revision, click.seal, needed)
        person = await self._screen.roles.directory.person(click.user_id)
        if not self._screen.roles.access.may_ask(person):
            raise Refused(OUTSIDER)
        return await self._handlers[click.action](click, call, person)

    async def _refuse(self, click: Click, call: Call | None, reason: str) -> None:
        async with self._store.write() as tx:
            await tx.clicks.take(click)
            content = {"action": click.action, "clicked_revision": click.revision, "why": reason}
            if call and reason != FOREIGN_CARD:
                tx.calls.record(call, "click refused", click.user_id, **content)
                await redraw(tx, call)  # the click may show that a copy is out of date
            else:
                tx.audit.add("click refused", actor=click.user_id, click=content)
            await self._reply(tx, click, reason)

    async def _reply(self, tx: Records, click: Click, text: str | None) -> None:
        """Tell the person who clicked, and bring what they are looking at up to date."""
        if text:
            await tx.outbox.reply(click.user_id, text, click.channel_id, click.thread_ts)
        if not click.message_ts:
            await tx.outbox.redraw_home(click.user_id)
        elif card := await _stale_card(tx, click):
            await tx.outbox.add(
                card.recipient, Purpose.CARD, card.id, details={"retry_until": tx.now}
            )


async def _stale_card(read: Records, click: Click) -> Card | None:
    """The copy that was clicked, if Slack has refused to update it."""
    failed = (card for card in await read.cards.of_call(click.call_id) if card.failed)
    clicked = (click.channel_id, click.message_ts)
    return next((card for card in failed if (card.channel_id, card.message_ts) == clicked), None)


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
