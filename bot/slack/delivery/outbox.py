"""Delivering the outbox. Each intent is drawn from the rows as they are now."""

import asyncio
from dataclasses import replace

import structlog

from askfirst.bot.approvals.people import Unreachable
from askfirst.bot.slack.api import Api, Identity, SlackError
from askfirst.bot.slack.commands.home import Home
from askfirst.bot.slack.delivery.cards import CardDelivery
from askfirst.bot.slack.delivery.messages import Speech
from askfirst.bot.slack.delivery.progress_cleanup import Retracting
from askfirst.bot.slack.delivery.replies import Replies
from askfirst.bot.slack.delivery.routing import Router
from askfirst.bot.slack.delivery.sender import Sender
from askfirst.bot.slack.text import escape
from askfirst.storage.outbox import OutboxItem, Purpose, cleanup_lane
from askfirst.storage.store import Records, Store

log = structlog.get_logger()

MAX_BACKOFF = 60.0
# Slack takes bursts, and then about one message a second in a channel. It says when a burst is
# over.
PACE_SECONDS = 1.0
PACED_FOR = 30.0


class Delivery:
    def __init__(
        self, store: Store, api: Api, identity: Identity, router: Router, home: Home, *, agent: bool
    ) -> None:
        self._store = store
        self._home = home
        self._sender = sender = Sender(store, api)
        replies = Replies(store, api, sender)
        speech = Speech(store, api, sender, router)
        self._cards = CardDelivery(store, api, sender, router, identity, agent=agent)
        self._senders = {
            Purpose.ANSWER: speech.answer,
            Purpose.NOTICE: speech.notice,
            Purpose.OPENING: speech.open,
            Purpose.RESULT: replies.result,
            Purpose.REPLY: replies.reply,
            Purpose.HOME: self._redraw_home,
            Purpose.FILE: speech.file,
            Purpose.CHART: speech.chart,
            Purpose.ALERT: speech.alert,
            Purpose.RETRACT: Retracting(store.read, api, sender, identity.user_id).sign,
            Purpose.CARD: self._cards.card,
            Purpose.ROWS: self._cards.rows,
            Purpose.NUDGE: self._cards.nudge,
            Purpose.ROUTE: self._cards.route,
            Purpose.RETRY_CARD: self._cards.retry,
        }
        self._paced_until: dict[str, float] = {}  # by lane
        self._interrupted: set[str] = set()  # tags of intents whose post may have gone unrecorded

    async def deliver(self, lane: str) -> None:
        """The job: empty one lane, in order. Each sender removes its intent when it is through."""
        sent = 0
        while intent := await self._store.read.outbox.next(lane):
            if sent and self._store.read.now < self._paced_until.get(lane, 0):
                await asyncio.sleep(PACE_SECONDS)
            if intent.tag in self._interrupted:
                intent = replace(intent, attempts=intent.attempts or 1)
            self._interrupted.add(intent.tag)
            sent += await self._send(intent)
            self._interrupted.discard(intent.tag)

    async def _send(self, intent: OutboxItem) -> bool:
        try:
            await self._senders[intent.purpose](intent)
            return True
        except Unreachable as error:
            await self._postpone(intent, str(error), None)
        except SlackError as error:
            if error.retryable:
                await self._postpone(intent, error.code, error.retry_after)
            else:
                await self._give_up(intent, error.code)
        return False

    async def _redraw_home(self, intent: OutboxItem) -> None:
        try:
            await self._home.publish(intent.details["user"])
        except Unreachable as error:
            if error.retryable:
                raise
            log.warning("App Home was not drawn", error=str(error))
        await self._sender.finish(intent)

    async def _postpone(self, intent: OutboxItem, why: str, told: float | None) -> None:
        now = self._store.read.now
        if told:
            paced = {lane: until for lane, until in self._paced_until.items() if until > now}
            self._paced_until = paced | {intent.lane: now + told + PACED_FOR}
        seconds = told or min(2.0 ** min(intent.attempts, 10) / 2, MAX_BACKOFF)
        log.warning("delivery is postponed", lane=intent.lane, error=why, seconds=seconds)
        async with self._store.write() as tx:
            await tx.outbox.postpone(intent, seconds)

    async def _give_up(self, intent: OutboxItem, code: str) -> None:
        log.error("Slack refused a message", lane=intent.lane, purpose=intent.purpose, error=code)
        if intent.purpose is Purpose.CARD:
            await self._cards.lost(intent, code)
            return
        async with self._store.write() as tx:
            await tx.outbox.remove(intent)
            tx.audit.add("undelivered", lane=intent.lane, purpose=intent.purpose, error=code)
            await _send_directly(tx, intent, code)


async def recover_outbox(store: Store) -> None:
    """At start. With no other process, any queued post may have been sent, and any progress
    indicator that is still showing was left behind."""
    if not store.is_shared:
        async with store.write() as tx:
            await tx.outbox.mark_all_attempted()
            for lane in await tx.outbox.lanes():
                if lane.startswith(cleanup_lane("")):
                    await tx.outbox.send_now(lane)


async def _send_directly(tx: Records, intent: OutboxItem, code: str) -> None:
    """What a channel refuses goes to the person who asked for it."""
    user_id = intent.details.get("for") or intent.mention
    if not user_id or not intent.subject_id or intent.lane.startswith("D"):
        return
    why = f"I could not post in <#{intent.lane}>: Slack said {escape(code)}. So I am replying here."
    await tx.outbox.add(user_id, Purpose.ALERT, 0, why)
    details = intent.details | {"replaces": None, "file": None}  # those were in the channel
    await tx.outbox.add(user_id, intent.purpose, 0, intent.text, details=details)
