"""Answering clicks. Each was committed before Slack was acknowledged, and is consumed once."""

import structlog

from askfirst.bot.approvals import lifecycle, notify
from askfirst.bot.approvals.edits import Editing
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Refused, Unreachable
from askfirst.bot.approvals.receipt_actions import ReceiptActions
from askfirst.bot.approvals.votes import Voting
from askfirst.storage.outbox import Purpose
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import Action, Call, CallState, Card, Click
from askfirst.storage.requests import Request
from askfirst.storage.sql import Conflict, Unavailable
from askfirst.storage.store import Records, Store

log = structlog.get_logger()

_SETTLING = (Action.HAPPENED, Action.NOT_HAPPENED, Action.RETRY)
# While Slack will not say who clicked, or who may, a click waits. In seconds:
TELL_AFTER = 5.0
GIVE_UP_AFTER = 120.0
MAX_WAITING = 100  # clicks on one call that are timed at once


class ClickHandler:
    def __init__(self, store: Store, gate: Gate) -> None:
        self._store = store
        self._roles = gate.roles
        voting, receipts = Voting(store, gate), ReceiptActions(store, gate)
        self._waiting_since: dict[int, float] = {}  # by click
        self._told: set[int] = set()
        self._handlers = {
            Action.APPROVE: voting.approve,
            Action.ACCEPT: voting.approve,
            Action.DENY: voting.deny,
            Action.EDIT: Editing(store, gate).edit,
            Action.UNDO: receipts.undo,
            Action.HAPPENED: receipts.settle,
            Action.NOT_HAPPENED: receipts.settle,
            Action.RETRY: receipts.retry,
        }

    async def answer(self, call_id: int) -> None:
        """The job: answer one request's clicks, in the order they came."""
        while click := await self._store.read.clicks.next(call_id):
            request = await self._store.read.calls.find_request(call_id)
            call = request.get(call_id) if request else None
            try:
                reply = await self._act(click, request)
            except Refused as refusal:
                await self._refuse(click, call, refusal.reason)
            except Unreachable as error:
                if error.retryable and await self._may_wait(click):
                    raise  # the job is tried again, and later clicks stay behind this one
                # The error may name a private write's tool or source.
                may_know = not (request and request.is_plan) or request.shows_all(click.user_id)
                why = str(error) if may_know else str(Code.PART_UNAVAILABLE())
                await self._refuse(click, call, Code.CLICK_UNCHECKED(error=why))
            except (Conflict, Unavailable):
                raise
            except Exception:
                log.exception("a click broke", action=click.action)
                await self._refuse(click, call, Code.CLICK_FAILED())
            else:
                if reply or click.is_in_app_home or await _stale_card(self._store.read, click):
                    async with self._store.write() as tx:
                        await self._reply(tx, click, reply)
            self._waiting_since.pop(click.id, None)
            self._told.discard(click.id)

    async def _may_wait(self, first: Click) -> bool:
        """Whether to keep waiting for Slack. Everyone whose click is waiting is told so, once."""
        now = self._store.monotonic()
        clicks = await self._store.read.clicks.waiting(first.call_id, MAX_WAITING)
        told = {click.user_id for click in clicks if click.id in self._told}
        for click in clicks:
            waited = now - self._waiting_since.setdefault(click.id, now)
            if TELL_AFTER <= waited < GIVE_UP_AFTER and click.user_id not in told:
                async with self._store.write() as tx:
                    await tx.outbox.reply_to(click, Code.CLICK_WAITING(id=click.call_id))
                told.add(click.user_id)
            if click.user_id in told:
                self._told.add(click.id)
        return now - self._waiting_since.get(first.id, now) < GIVE_UP_AFTER

    async def _act(self, click: Click, found: Request | None) -> Reason | None:
        request = still_possible(as_shown(found, click), click)
        person = await self._roles.directory.person(click.user_id)
        if not self._roles.access.may_ask(person):
            raise Refused(Code.OUTSIDER())
        return await self._handlers[click.action](click, request, person)

    async def _refuse(self, click: Click, call: Call | None, reason: Reason) -> None:
        async with self._store.write() as tx:
            await tx.clicks.take(click)
            audit_refusal(tx, click, call, click.action, reason)
            if call and reason.code is not Code.FOREIGN_CARD:
                await notify.redraw(tx, call)  # The click may show that a copy is out of date.
            await self._reply(tx, click, reason)

    async def _reply(self, tx: Records, click: Click, reason: Reason | None) -> None:
        """Tell the person who clicked, and bring what they are looking at up to date."""
        if reason:
            await tx.outbox.reply_to(click, reason)
        if click.is_in_app_home:
            await tx.outbox.redraw_home(click.user_id)
        elif card := await _stale_card(tx, click):
            await tx.outbox.add(
                card.recipient, Purpose.CARD, card.id, details={"retry_until": tx.now}
            )


async def _stale_card(read: Records, click: Click) -> Card | None:
    """The copy that was clicked, if Slack has refused to update it."""
    card = await read.cards.clicked(click)
    return card if card and card.failed else None


def audit_refusal(
    tx: Records, click: Click, call: Call | None, action: str, reason: Reason
) -> None:
    content = {"action": action, "clicked_revision": click.revision, "why": str(reason)}
    if call and reason.code is not Code.FOREIGN_CARD:
        tx.calls.audit(call, "click refused", click.user_id, **content)
    else:
        tx.audit.add("click refused", actor=click.user_id, click=content)


def as_shown(request: Request | None, click: Click) -> Request:
    """The request, unless the card that was clicked is not one of its own."""
    if request is None:
        raise Refused(Code.FOREIGN_CARD())
    if click.revision >= request.revision and click.seal != request.seal(click.user_id):
        # A private plan's card changes with its approvers, without a new revision.
        is_private_plan = request.is_plan and request.first.is_private
        raise Refused(Code.OLD_CARD(id=request.id) if is_private_plan else Code.FOREIGN_CARD())
    return request


def still_possible(request: Request, click: Click) -> Request:
    """The request, if it is still the revision that the card showed, and can take this click."""
    status = request.status()
    if click.action in _SETTLING:
        call = request.get(click.call_id)
        is_possible, status = call.state is CallState.UNKNOWN, call.status()
    elif click.action is Action.UNDO:
        is_possible = not request.open and bool(request.in_state(CallState.DONE))
    elif click.action is Action.DENY:
        is_possible = any(map(lifecycle.can_be_cancelled, request.calls))
    else:
        is_possible = request.state is CallState.PENDING
    if not is_possible:
        raise Refused(Code.TOO_LATE(status=status, reason=None))
    return same_revision(request, click)


def same_revision(request: Request, click: Click) -> Request:
    if click.revision != request.revision:
        raise Refused(Code.OLD_CARD(id=request.id))
    return request
