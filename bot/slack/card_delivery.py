"""Delivering cards, and keeping every copy in step."""

import hashlib
import json

from askfirst.bot.approvals import lifecycle
from askfirst.bot.slack import batch_cards, blocks, cards, fitting
from askfirst.bot.slack.api import Api, Identity, SlackError
from askfirst.bot.slack.blocks import Message
from askfirst.bot.slack.courier import UNDRAWABLE, Courier
from askfirst.bot.slack.routing import Router
from askfirst.storage.outbox import Intent, Nudge, Purpose
from askfirst.storage.records import Call, CallState, Card
from askfirst.storage.store import Store
from askfirst.tools.functions import in_thread


class CardDelivery:
    def __init__(
        self, store: Store, api: Api, courier: Courier, router: Router, identity: Identity
    ) -> None:
        self._store = store
        self._api = api
        self._courier = courier
        self._router = router
        self._identity = identity

    async def card(self, intent: Intent) -> None:
        card = await self._store.read.cards.get(intent.subject_id)
        story = await cards.story_of(self._store.read, card.call_id)
        message = cards.draw(story, self._identity)
        drawn = hashlib.sha256(json.dumps(message.blocks).encode()).hexdigest()
        if card.failed or drawn == card.drawn or await self._is_moot(intent, card, story.call):
            await self._courier.finish(intent)
            return
        channel_id, thread_ts = await self._place(card)
        ts = await self._show(intent, card, story, message)
        async with self._store.write() as tx:
            await tx.cards.shown(card.id, channel_id, thread_ts, ts, drawn)
            if story.call.is_batch and not card.message_ts:
                await tx.outbox.add(card.recipient, Purpose.ROWS, card.id)
            origin = story.call.origin
            if card.conversation_id and not (
                card.message_ts or thread_ts or origin.turn_id or origin.link
            ):
                await tx.conversations.set_thread(card.conversation_id, ts)  # it came from a form
            await tx.outbox.remove(intent)

    async def nudge(self, intent: Intent) -> None:
        card = await self._store.read.cards.get(intent.subject_id)
        story = await cards.story_of(self._store.read, card.call_id)
        if card.channel_id and not card.failed and story.call.state is CallState.PENDING:
            is_shared = not card.channel_id.startswith("D")
            message = cards.nudge(story, Nudge(intent.text), with_mentions=is_shared)
            await self._courier.post(
                intent, card.channel_id, card.thread_ts or card.message_ts, message
            )
        await self._courier.finish(intent)

    async def rows(self, intent: Intent) -> None:
        read = self._store.read
        card = await read.cards.get(intent.subject_id)
        if card.channel_id:
            call, rows = (
                await read.calls.get(card.call_id),
                await read.batches.of_call(card.call_id),
            )
            name, table = await in_thread(lambda: batch_cards.as_file(call, rows))
            await self._courier.share(
                intent, card.channel_id, card.thread_ts or card.message_ts, name, table
            )
        await self._courier.finish(intent)

    async def route(self, intent: Intent) -> None:
        recipients = await self._router.recipients(intent.subject_id)
        async with self._store.write() as tx:
            for recipient in recipients:
                if card := await tx.cards.add(intent.subject_id, recipient):
                    await tx.outbox.add(recipient, Purpose.CARD, card.id)
            await tx.outbox.remove(intent)

    async def lost(self, intent: Intent, code: str) -> None:
        """Slack will not take this copy. If no approver can see another, the request ends."""
        async with self._store.write() as tx:
            await tx.outbox.remove(intent)
            await tx.cards.give_up(intent.subject_id)
            card = await tx.cards.get(intent.subject_id)
            call = await tx.calls.get(card.call_id)
            tx.calls.record(call, "undelivered", None, why=code)
            if call.state is not CallState.PENDING:
                return
            if await self._router.has_other_ways(tx, call, card):
                await lifecycle.route(tx, call)
                return
            note = f"Its card could not be shown to an approver: Slack said {code}."
            await lifecycle.end(tx, call, CallState.CANCELLED, note)
        if card.conversation_id:
            # The answer goes to the same thread, and may be refused as the card was.
            news = blocks.notice(f"Request #{call.id} was withdrawn. {note}")
            await self._api.whisper(*await self._place(card), call.requester_id, news)

    async def _show(self, intent: Intent, card: Card, story: cards.Story, message: Message) -> str:
        """Post or update a card. If Slack refuses its blocks, draw it with fewer fields."""
        channel_id, thread_ts = await self._place(card)
        ts = card.message_ts
        while True:
            try:
                ts = ts or await self._courier.post(intent, channel_id, thread_ts, message)
                if card.message_ts or intent.attempts:  # an earlier attempt may show an older state
                    await self._api.update(channel_id, ts, message)
                return ts
            except SlackError as error:
                if error.code not in UNDRAWABLE:
                    raise
                size = fitting.size(message.blocks)
                message = cards.draw(story, self._identity, size * 2 // 3)
                is_needed = not ts or story.call.state is CallState.PENDING
                is_smaller = fitting.size(message.blocks) < size
                if is_smaller and (is_needed or error.code.startswith("msg_blocks_too")):
                    continue
                if is_needed:
                    raise
            # At the least, a decided card must lose its buttons.
            bare = Message(message.text, [blocks.section(message.text)])
            await self._api.update(channel_id, ts, bare)
            return ts

    async def _is_moot(self, intent: Intent, card: Card, call: Call) -> bool:
        """An approver's copy is not posted once there is nothing to approve."""
        if card.conversation_id or card.message_ts or call.state is CallState.PENDING:
            return False
        return not (intent.attempts and await self._courier.find(intent, *await self._place(card)))

    async def _place(self, card: Card) -> tuple[str, str | None]:
        if card.channel_id:
            return card.channel_id, card.thread_ts
        if card.conversation_id:
            conversation = await self._store.read.conversations.get(card.conversation_id)
            return conversation.channel_id, conversation.thread_ts
        return await self._courier.channel_of(card.recipient), None
