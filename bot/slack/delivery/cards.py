"""Delivering cards, and keeping every copy in step."""

import hashlib
import json
from contextlib import suppress

from askfirst.bot.approvals import lifecycle, notify
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.slack import blocks, message_size
from askfirst.bot.slack.api import Api, Identity, SlackError
from askfirst.bot.slack.blocks import Message
from askfirst.bot.slack.cards import request_card, sheet
from askfirst.bot.slack.delivery import routing
from askfirst.bot.slack.delivery.progress import session_status
from askfirst.bot.slack.delivery.routing import Router
from askfirst.bot.slack.delivery.sender import UNDRAWABLE, Sender
from askfirst.storage.outbox import Nudge, OutboxItem, Purpose, retry_lane
from askfirst.storage.reasons import Code
from askfirst.storage.records import Call, CallState, Card, Cause, Via
from askfirst.storage.store import Records, Store
from askfirst.tools.functions import in_thread

# Slack's errors for a channel that the bot may be let back into.
_SHUT_OUT = {"not_in_channel", "channel_not_found", "is_archived", "is_inactive", "no_permission"}
RETRY_SECONDS = 1_800.0
RETRY_FOR = 7 * 86_400.0


class CardDelivery:
    def __init__(
        self,
        store: Store,
        api: Api,
        sender: Sender,
        router: Router,
        identity: Identity,
        *,
        agent: bool,
    ) -> None:
        self._agent = agent
        self._store = store
        self._api = api
        self._sender = sender
        self._router = router
        self._identity = identity

    async def card(self, intent: OutboxItem) -> None:
        card = await self._store.read.cards.get(intent.subject_id)
        data = await request_card.load(self._store.read, card.call_id)
        message = (
            request_card.draw(data, self._identity)
            if card.may_show(data.call)
            else request_card.hidden(data.call)
        )
        drawn = hashlib.sha256(json.dumps(message.blocks).encode()).hexdigest()
        is_due = "retry_until" in intent.details if card.failed else drawn != card.drawn
        if not is_due or await self._is_moot(intent, card, data.call):
            await self._sender.finish(intent)
            return
        channel_id, thread_ts = await self._place(card)
        ts = await self._show(intent, card, data, message)
        if self._agent and card.conversation_id and thread_ts:
            with suppress(SlackError):  # the card matters, and the status does not
                status = await session_status(self._store.read, channel_id, thread_ts)
                await self._api.set_status(channel_id, thread_ts, status)
        async with self._store.write() as tx:
            await tx.cards.mark_posted(card.id, channel_id, thread_ts, ts, drawn)
            if card.failed:  # the call may have moved meanwhile, and a failed card is not redrawn
                await tx.outbox.add(card.recipient, Purpose.CARD, card.id)
            missed_outcomes = (
                card.failed and sheet.has_outcomes(data.call) and not data.call.is_erased
            )
            if data.call.is_sheet and (missed_outcomes or not card.message_ts):
                await tx.outbox.add(card.recipient, Purpose.ROWS, card.id)
            is_from_form = data.call.origin.via is Via.FORM
            if is_from_form and card.conversation_id and not (card.message_ts or thread_ts):
                await tx.conversations.set_thread(card.conversation_id, ts)
            await tx.outbox.remove(intent)

    async def nudge(self, intent: OutboxItem) -> None:
        read, why = self._store.read, Nudge(intent.text)
        card = await read.cards.get(intent.subject_id)
        data = await request_card.load(read, card.call_id)
        call, only = data.call, intent.details.get("only")
        is_edit = why is Nudge.REVISED and call.revision.cause is Cause.EDITED
        editor = call.revision.edited_by if is_edit else None
        conversation = await read.conversations.get(call.origin.conversation_id)
        copies = await read.cards.of_call(call.id)
        wanted = [
            id_
            for id_ in quorum.awaited(call, data.votes)
            if id_ != editor
            and (not only or id_ in only)
            and routing.is_nudged_at(card, id_, call, conversation, copies)
        ]
        is_direct = (card.channel_id or "").startswith("D")
        # The requester follows their request in its own thread, even when others must act.
        is_news = card.conversation_id and not only and why is not Nudge.UNKNOWN
        is_news = is_news and editor != call.requester_id
        state = CallState.UNKNOWN if why is Nudge.UNKNOWN else CallState.PENDING
        if card.channel_id and not card.failed and call.state is state and (wanted or is_news):
            message = request_card.nudge(data, why, [] if is_direct else wanted)
            await self._sender.post(
                intent, card.channel_id, card.thread_ts or card.message_ts, message
            )
        await self._sender.finish(intent)

    async def rows(self, intent: OutboxItem) -> None:
        read = self._store.read
        card = await read.cards.get(intent.subject_id)
        call = await read.calls.get(card.call_id)
        # A failed card gets its file when it catches up.
        if card.channel_id and not card.failed and card.may_show(call):
            rows = await read.writes.of_call(call.id)
            name, table = await in_thread(lambda: sheet.as_file(call, rows))
            where = (card.channel_id, card.thread_ts or card.message_ts)
            try:
                await self._sender.share(intent, *where, name, table)
            except SlackError as error:
                if error.retryable:
                    raise
                news = f"I could not attach {name}: Slack said {error.code}. View has every row."
                await self._sender.post(intent, *where, blocks.notice(news))
        await self._sender.finish(intent)

    async def route(self, intent: OutboxItem) -> None:
        recipients = await self._router.recipients(intent.subject_id)
        async with self._store.write() as tx:
            for recipient in recipients:
                if card := await tx.cards.add(intent.subject_id, recipient):
                    await tx.outbox.add(recipient, Purpose.CARD, card.id)
            await tx.outbox.remove(intent)
            if refusal := intent.text:
                await _withdraw_if_unseen(tx, await tx.calls.get(intent.subject_id), refusal)

    async def retry(self, intent: OutboxItem) -> None:
        """In the card's own lane, where no other update can overtake it."""
        async with self._store.write() as tx:
            await tx.outbox.remove(intent)
            card = await tx.cards.get(intent.subject_id)
            if card.failed:
                await tx.outbox.add(card.recipient, Purpose.CARD, card.id, details=intent.details)

    async def lost(self, intent: OutboxItem, code: str) -> None:
        """Slack will not take this copy. If no approver can get another, the request ends."""
        async with self._store.write() as tx:
            await tx.outbox.remove(intent)
            card = await tx.cards.get(intent.subject_id)
            until = intent.details.get("retry_until", tx.now + RETRY_FOR)
            if card.channel_id and code in _SHUT_OUT and tx.now < until:
                lane, details = retry_lane(card.channel_id), {"retry_until": until}
                await tx.outbox.add(
                    lane, Purpose.RETRY_CARD, card.id, details=details, after=RETRY_SECONDS
                )
            if card.failed:
                return
            await tx.cards.mark_failed(card.id)
            call = await tx.calls.get(card.call_id)
            tx.calls.audit(call, "undelivered", None, why=code)
            await notify.send_copies(tx, call, code)

    async def _show(
        self, intent: OutboxItem, card: Card, data: request_card.CardData, message: Message
    ) -> str:
        """Post or update a card. If Slack refuses its blocks, draw it with fewer fields."""
        channel_id, thread_ts = await self._place(card)
        ts = card.message_ts or ""
        while True:
            try:
                ts = ts or await self._sender.post(intent, channel_id, thread_ts, message)
                if card.message_ts or intent.attempts:  # an earlier attempt may show an older state
                    await self._api.update(channel_id, ts, message)
                return ts
            except SlackError as error:
                if error.code not in UNDRAWABLE:
                    raise
                size = message_size.size(message.blocks)
                if not card.may_show(data.call):
                    raise
                message = request_card.draw(data, self._identity, size * 2 // 3)
                is_needed = not ts or data.call.state is CallState.PENDING
                is_smaller = message_size.size(message.blocks) < size
                if is_smaller and (is_needed or error.code.startswith("msg_blocks_too")):
                    continue
                if is_needed:
                    raise
            # At the least, a decided card must lose its buttons.
            bare = Message(message.text, [blocks.section(message.text)])
            await self._api.update(channel_id, ts, bare)
            return ts

    async def _is_moot(self, intent: OutboxItem, card: Card, call: Call) -> bool:
        """An approver's copy is not posted once there is nothing left for them to do."""
        if card.conversation_id or card.message_ts or call.state in notify.NEEDS_A_PERSON:
            return False
        return not (intent.attempts and await self._sender.find(intent, *await self._place(card)))

    async def _place(self, card: Card) -> tuple[str, str | None]:
        if card.channel_id:
            return card.channel_id, card.thread_ts
        if card.conversation_id:
            conversation = await self._store.read.conversations.get(card.conversation_id)
            return conversation.channel_id, conversation.thread_ts
        return await self._sender.channel_of(card.recipient), None


async def _withdraw_if_unseen(tx: Records, call: Call, code: str) -> None:
    conversation = await tx.conversations.get(call.origin.conversation_id)
    copies = await tx.cards.of_call(call.id)
    is_seen = routing.reaches_an_approver(call, conversation, copies)
    if is_seen or call.state is not CallState.PENDING:
        return
    note = Code.CARD_UNDELIVERED(error=code)
    if any(card.conversation_id and card.failed for card in copies):
        await tx.outbox.reply(call.requester_id, f"Request #{call.id} was withdrawn. {note}")
    await lifecycle.end(tx, call, CallState.CANCELLED, note)
