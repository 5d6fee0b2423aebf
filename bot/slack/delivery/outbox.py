"""Delivers the outbox. Each message is drawn from the stored rows at the time it is sent."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

import structlog

from askfirst.bot.approvals.people import USER_ID, Unreachable
from askfirst.bot.slack.api import Api, Identity, PermanentError, SlackError
from askfirst.bot.slack.commands.home import Home
from askfirst.bot.slack.delivery import messages
from askfirst.bot.slack.delivery.cards import CardDelivery
from askfirst.bot.slack.delivery.progress import remove_indicator
from askfirst.bot.slack.delivery.routing import Router
from askfirst.bot.slack.delivery.sender import LeaseLost, Sender
from askfirst.bot.slack.directory import SlackDirectory
from askfirst.bot.slack.languages import LanguageChoice
from askfirst.bot.slack.text import escape
from askfirst.language import Text, speaking
from askfirst.storage.outbox import OutboxItem, Purpose, cleanup_lane
from askfirst.storage.store import Records, Store

log = structlog.get_logger()

MAX_BACKOFF = 60.0
# Slack allows a burst of messages in a channel, and then about one a second. After a rate limit,
# a lane keeps to that pace for a while.
PACE_SECONDS = 1.0
PACED_FOR = 30.0


class Delivery:
    def __init__(
        self,
        store: Store,
        api: Api,
        identity: Identity,
        router: Router,
        home: Home,
        languages: LanguageChoice,
        *,
        agent: bool,
    ) -> None:
        self._store = store
        self._home = home
        self._languages = languages
        self._sender = sender = Sender(store, api)
        self._cards = CardDelivery(store, api, sender, router, identity, agent)
        self._handlers: dict[Purpose, Callable[[OutboxItem], Awaitable[None]]] = {
            Purpose.ANSWER: partial(messages.send_answer, sender),
            Purpose.NOTICE: partial(messages.send_notice, sender),
            Purpose.OPENING: partial(messages.start_private_thread, sender),
            Purpose.RESULT: partial(messages.send_result, sender),
            Purpose.REPORT: partial(messages.send_scheduled_result, sender),
            Purpose.REPLY: partial(messages.send_reply, sender),
            Purpose.FILE: partial(messages.send_file, sender),
            Purpose.CHART: partial(messages.send_chart, sender),
            Purpose.ALERT: partial(messages.send_alert, sender, router),
            Purpose.HOME: self._redraw_home,
            Purpose.RETRACT: partial(remove_indicator, store, api, identity.user_id),
            Purpose.CARD: self._cards.send_card,
            Purpose.ROWS: self._cards.send_rows,
            Purpose.NUDGE: self._cards.send_nudge,
            Purpose.ROUTE: self._cards.route,
            Purpose.RETRY_CARD: self._cards.retry,
        }
        self._paced_until: dict[str, float] = {}  # by lane
        self._interrupted: set[str] = set()  # tags of items whose post may have gone unrecorded

    async def deliver(self, lane: str) -> None:
        """Empty one lane, in order. Each handler removes its item when it has finished."""
        sent = 0
        while item := await self._store.read.outbox.next(lane):
            if sent and self._store.monotonic() < self._paced_until.get(lane, 0):
                await asyncio.sleep(PACE_SECONDS)
            if item.tag in self._interrupted:
                item = replace(item, attempts=item.attempts or 1)
            self._interrupted.add(item.tag)
            try:
                sent += await self._send(item)
            except LeaseLost:
                if await self._store.read.outbox.exists(item):
                    return  # The other replica goes on with the lane.
            self._interrupted.discard(item.tag)

    async def _send(self, item: OutboxItem) -> bool:
        try:
            with speaking(await self._languages.of_user(await self._only_reader(item))):
                await self._handlers[item.purpose](item)
            return True
        except Unreachable as error:
            await self._postpone(item, str(error), None)
        except PermanentError as error:
            await self._give_up(item, error.code)
        except SlackError as error:
            await self._postpone(item, error.code, error.retry_after)
        return False

    async def _only_reader(self, item: OutboxItem) -> str | None:
        """The person, if nobody else will see it."""
        read = self._store.read
        if USER_ID.fullmatch(item.lane):
            return item.lane
        if not SlackDirectory.is_direct(item.lane):
            return item.details.get("user")
        if item.purpose in (Purpose.CARD, Purpose.NUDGE, Purpose.ROWS):
            card = await read.cards.get(item.subject_id)
            return (await read.calls.get(card.call_id)).requester_id
        return item.details.get("for") or item.mention

    async def _redraw_home(self, item: OutboxItem) -> None:
        try:
            await self._home.publish(item.details["user"])
        except Unreachable as error:
            if error.retryable:
                raise
            log.warning("App Home was not drawn", error=str(error))
        await self._sender.finish(item)

    async def _postpone(self, item: OutboxItem, why: str, retry_after: float | None) -> None:
        now = self._store.monotonic()
        if retry_after:
            paced = {lane: until for lane, until in self._paced_until.items() if until > now}
            self._paced_until = paced | {item.lane: now + retry_after + PACED_FOR}
        seconds = retry_after or min(2.0 ** min(item.attempts, 10) / 2, MAX_BACKOFF)
        log.warning("delivery is postponed", lane=item.lane, error=why, seconds=seconds)
        async with self._store.write() as tx:
            await tx.outbox.postpone(item, seconds)

    async def _give_up(self, item: OutboxItem, code: str) -> None:
        log.error("Slack refused a message", lane=item.lane, purpose=item.purpose, error=code)
        if item.purpose is Purpose.CARD:
            await self._cards.give_up(item, code)
            return
        async with self._store.write() as tx:
            await tx.outbox.remove(item)
            tx.audit.add("undelivered", lane=item.lane, purpose=item.purpose, error=code)
            await _send_directly(tx, item, code)


async def recover_outbox(store: Store) -> None:
    """At start. With no other process, any queued post may have been sent, and any progress
    indicator that is still showing was left behind."""
    if not store.is_shared:
        async with store.write() as tx:
            await tx.outbox.mark_all_attempted()
            for lane in await tx.outbox.lanes():
                if lane.startswith(cleanup_lane("")):
                    await tx.outbox.send_now(lane)


async def _send_directly(tx: Records, item: OutboxItem, code: str) -> None:
    """What a channel refuses goes to the person who asked for it."""
    user_id = item.details.get("for") or item.mention
    if not user_id or not item.subject_id or SlackDirectory.is_direct(item.lane):
        return
    why = Text(
        "I could not post in <#{lane}>: Slack said {code}. So I am replying here.",
        lane=item.lane,
        code=escape(code),
    )
    await tx.outbox.add(user_id, Purpose.ALERT, 0, why)
    details = item.details | {"replaces": None, "file": None}  # those were in the channel
    await tx.outbox.add(user_id, item.purpose, 0, item.text, details=details)
