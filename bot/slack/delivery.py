"""Delivering the outbox. Each intent is drawn from the rows as they are now."""

import hashlib
import json

import structlog

from askfirst.bot.approvals import lifecycle
from askfirst.bot.approvals.people import ADMINS, USER_ID, Unreachable
from askfirst.bot.slack import blocks, cards, results, text
from askfirst.bot.slack.api import Api, Identity, SlackError
from askfirst.bot.slack.blocks import Message
from askfirst.bot.slack.routing import Router
from askfirst.storage.records import CallState, Card, Intent, Nudge, Purpose
from askfirst.storage.store import Store

log = structlog.get_logger()

MAX_BACKOFF = 60.0
_UNDRAWABLE = {"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long"}


class Delivery:
    def __init__(self, store: Store, api: Api, identity: Identity, router: Router) -> None:
        self._store = store
        self._api = api
        self._identity = identity
        self._router = router
        self._senders = {
            Purpose.ANSWER: self._say,
            Purpose.NOTICE: self._say,
            Purpose.OPENING: self._open,
            Purpose.CARD: self._card,
            Purpose.NUDGE: self._nudge,
            Purpose.ROUTE: self._route,
            Purpose.RESULT: self._result,
            Purpose.ALERT: self._alert,
        }

    async def deliver(self, lane: str) -> None:
        """The job: empty one lane, in order. Each sender removes its intent when it is through."""
        while intent := await self._store.read.outbox.next(lane):
            try:
                await self._senders[intent.purpose](intent)
            except Unreachable as error:
                await self._postpone(intent, str(error), None)
            except SlackError as error:
                if error.passing:
                    await self._postpone(intent, error.code, error.retry_after)
                else:
                    await self._give_up(intent, error.code)

    async def _say(self, intent: Intent) -> None:
        conversation = await self._store.read.conversations.get(intent.subject_id)
        where = (conversation.channel_id, conversation.thread_ts)
        if only_for := intent.details.get("only_for"):
            await self._api.whisper(*where, only_for, blocks.notice(intent.text))
            parts = []
        elif intent.purpose is Purpose.NOTICE:
            parts = [blocks.notice(intent.text, intent.mention)]
        else:
            parts = blocks.answer(intent.text, intent.mention)
        for part in parts[intent.parts_sent : intent.parts_sent + 1]:
            try:
                await self._post(intent, *where, part)
            except SlackError as error:
                if error.code not in _UNDRAWABLE or intent.purpose is Purpose.NOTICE:
                    raise
                await self._post(intent, *where, blocks.notice(part.blocks[-1]["text"]))
        async with self._store.write() as tx:
            if intent.parts_sent + 1 < len(parts):
                await tx.outbox.sent_part(intent)
            else:
                await tx.outbox.remove(intent)

    async def _result(self, intent: Intent) -> None:
        call = await self._store.read.calls.get(intent.subject_id)
        conversation = await self._store.read.conversations.get(call.origin.conversation_id)
        where = (conversation.channel_id, conversation.thread_ts)
        message = results.drawn(call)
        if conversation.is_direct:
            await self._post(intent, *where, message)
        else:
            await self._api.whisper(*where, call.requester_id, message)
        await self._finish(intent)

    async def _alert(self, intent: Intent) -> None:
        admins = await self._router.admins() if intent.lane == ADMINS else []
        if intent.lane != ADMINS:
            message = Message(intent.text, [blocks.section(intent.text)])
            await self._post(intent, await self._channel_of(intent.lane), None, message)
        async with self._store.write() as tx:
            await tx.outbox.remove(intent)
            for admin in admins:
                await tx.outbox.add(admin, Purpose.ALERT, 0, intent.text)

    async def _open(self, intent: Intent) -> None:
        conversation = await self._store.read.conversations.get(intent.subject_id)
        asked = f"\nYou asked: {text.shorten(intent.text, 1000)}" if intent.text else ""
        message = blocks.notice(f"🔒 This one is private, so I will answer in this thread.{asked}")
        ts = await self._post(intent, conversation.channel_id, None, message)
        async with self._store.write() as tx:
            await tx.conversations.set_thread(conversation.id, ts)
            await tx.outbox.remove(intent)

    async def _card(self, intent: Intent) -> None:
        card = await self._store.read.cards.get(intent.subject_id)
        story = await cards.story_of(self._store.read, card.call_id)
        message = cards.draw(story, self._identity)
        drawn = hashlib.sha256(json.dumps(message.blocks).encode()).hexdigest()
        is_moot = not (card.conversation_id or card.message_ts or intent.attempts) and (
            story.call.state is not CallState.PENDING
        )
        if card.failed or is_moot or drawn == card.drawn:
            await self._finish(intent)
            return
        channel_id, thread_ts = await self._place(card)
        ts = card.message_ts or await self._post(intent, channel_id, thread_ts, message)
        if card.message_ts or intent.attempts:  # an earlier attempt may have shown an older state
            try:
                await self._api.update(channel_id, ts, message)
            except SlackError as error:
                if error.code not in _UNDRAWABLE or story.call.state is CallState.PENDING:
                    raise
                # At the least, a decided card must lose its buttons.
                bare = Message(message.text, [blocks.section(message.text)])
                await self._api.update(channel_id, ts, bare)
        async with self._store.write() as tx:
            await tx.cards.shown(card.id, channel_id, thread_ts, ts, drawn)
            origin = story.call.origin
            if card.conversation_id and not (
                card.message_ts or thread_ts or origin.turn_id or origin.link
            ):
                await tx.conversations.set_thread(card.conversation_id, ts)  # it came from a form
            await tx.outbox.remove(intent)

    async def _nudge(self, intent: Intent) -> None:
        card = await self._store.read.cards.get(intent.subject_id)
        story = await cards.story_of(self._store.read, card.call_id)
        if card.channel_id and not card.failed and story.call.state is CallState.PENDING:
            is_shared = not card.channel_id.startswith("D")
            message = cards.nudge(story, Nudge(intent.text), with_mentions=is_shared)
            await self._post(intent, card.channel_id, card.thread_ts or card.message_ts, message)
        await self._finish(intent)

    async def _route(self, intent: Intent) -> None:
        recipients = await self._router.recipients(intent.subject_id)
        async with self._store.write() as tx:
            for recipient in recipients:
                if card := await tx.cards.add(intent.subject_id, recipient):
                    await tx.outbox.add(recipient, Purpose.CARD, card.id)
            await tx.outbox.remove(intent)

    async def _place(self, card: Card) -> tuple[str, str | None]:
        if card.channel_id:
            return card.channel_id, card.thread_ts
        if card.conversation_id:
            conversation = await self._store.read.conversations.get(card.conversation_id)
            return conversation.channel_id, conversation.thread_ts
        return await self._channel_of(card.recipient), None

    async def _channel_of(self, recipient: str) -> str:
        return (
            await self._api.direct_channel(recipient) if USER_ID.fullmatch(recipient) else recipient
        )

    async def _post(
        self, intent: Intent, channel_id: str, thread_ts: str | None, message: Message
    ) -> str:
        """Post once. Slack has no idempotency key, so after an attempt we look before we resend."""
        tag = f"{intent.tag}-{intent.parts_sent}"
        if intent.attempts:
            try:
                if found := await self._api.find(channel_id, thread_ts, tag):
                    return found
            except SlackError as error:
                if error.passing:
                    raise
                log.warning("cannot check whether a post arrived", error=error.code)
        else:
            async with self._store.write() as tx:
                await tx.outbox.attempt(intent)
        return await self._api.post(channel_id, thread_ts, message, tag)

    async def _finish(self, intent: Intent) -> None:
        async with self._store.write() as tx:
            await tx.outbox.remove(intent)

    async def _postpone(self, intent: Intent, why: str, seconds: float | None) -> None:
        seconds = seconds or min(2.0 ** min(intent.attempts, 10) / 2, MAX_BACKOFF)
        log.warning("delivery is postponed", lane=intent.lane, error=why, seconds=seconds)
        async with self._store.write() as tx:
            await tx.outbox.postpone(intent, seconds)

    async def _give_up(self, intent: Intent, code: str) -> None:
        log.error("Slack refused a message", lane=intent.lane, purpose=intent.purpose, error=code)
        stranded = None
        async with self._store.write() as tx:
            await tx.outbox.remove(intent)
            tx.audit.add("undelivered", lane=intent.lane, purpose=intent.purpose, error=code)
            if intent.purpose is not Purpose.CARD:
                return
            await tx.cards.give_up(intent.subject_id)
            card = await tx.cards.get(intent.subject_id)
            call = await tx.calls.get(card.call_id)
            if call.state is not CallState.PENDING:
                return
            if await self._router.has_other_ways(tx, call, card):
                await lifecycle.route(tx, call)
            else:
                note = f"Its card could not be shown to an approver: Slack said {code}."
                stranded = await lifecycle.end(tx, call, CallState.CANCELLED, note)
        if stranded and card.conversation_id:
            # The answer goes to the same thread, and may be refused as the card was.
            news = blocks.notice(f"Request #{stranded.id} was withdrawn. {stranded.note}")
            conversation = await self._store.read.conversations.get(card.conversation_id)
            await self._api.whisper(
                conversation.channel_id, conversation.thread_ts, stranded.requester_id, news
            )
