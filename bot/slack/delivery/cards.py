"""Posts cards, and keeps every copy up to date."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass

from askfirst.bot.approvals import lifecycle, notify
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.revisions import has_rows_file
from askfirst.bot.slack import blocks, message_size
from askfirst.bot.slack.api import Api, Identity, InvalidBlocks, PermanentError, SlackError
from askfirst.bot.slack.blocks import Message
from askfirst.bot.slack.cards import effects, request_card, sheet
from askfirst.bot.slack.cards.data import CardData, load
from askfirst.bot.slack.delivery import routing
from askfirst.bot.slack.delivery.progress import session_status
from askfirst.bot.slack.delivery.routing import Router
from askfirst.bot.slack.delivery.sender import Place, Sender
from askfirst.bot.slack.directory import SlackDirectory
from askfirst.language import Text
from askfirst.storage.outbox import Nudge, OutboxItem, Purpose, retry_lane
from askfirst.storage.reasons import Code
from askfirst.storage.records import Call, CallState, Card, Via
from askfirst.storage.requests import Request
from askfirst.storage.store import Records, Store
from askfirst.tools.effects import effects_in
from askfirst.tools.functions import in_thread

# Slack's errors for a channel that the bot may be let back into.
_NO_ACCESS = {"not_in_channel", "channel_not_found", "is_archived", "is_inactive", "no_permission"}
RETRY_SECONDS = 1_800.0
RETRY_FOR = 7 * 86_400.0


@dataclass(frozen=True)
class CardDelivery:
    store: Store
    api: Api
    sender: Sender
    router: Router
    identity: Identity
    agent: bool  # whether Slack's agent features are on

    async def send_card(self, item: OutboxItem) -> None:
        card = await self.store.read.cards.get(item.subject_id)
        data = await self._load(card)
        request = data.request
        if data.shown:
            message = request_card.draw(data, self.identity)
        else:
            message = blocks.simple(str(Code.NO_LONGER_APPROVER(id=request.id)))
        digest = hashlib.sha256(json.dumps(message.blocks).encode()).hexdigest()
        is_due = "retry_until" in item.details if card.failed else digest != card.drawn
        if not is_due or await self._is_unneeded(item, card, request):
            await self.sender.finish(item)
            return
        channel_id, thread_ts = await self._place(card)
        ts = await self._post_or_update(item, card, data, message)
        if self.agent and card.conversation_id and thread_ts:
            with suppress(SlackError):  # the card matters, and the status does not
                status = await session_status(self.store.read, channel_id, thread_ts)
                await self.api.set_status(channel_id, thread_ts, status)
        async with self.store.write() as tx:
            # If another replica has finished this item, an older drawing may have replaced its own.
            was_overtaken = self.store.is_shared and not await tx.outbox.exists(item)
            drawn = "" if was_overtaken else digest
            await tx.cards.mark_posted(card.id, channel_id, thread_ts, ts, drawn)
            # The call may have moved meanwhile, and a failed card is not redrawn.
            if card.failed or was_overtaken:
                await tx.outbox.add(card.recipient, Purpose.CARD, card.id)
            for call in filter(has_rows_file, request.calls):
                missed_outcomes = card.failed and sheet.has_outcomes(call) and not call.is_erased
                if missed_outcomes or not card.message_ts:
                    details = {"call": call.id}
                    await tx.outbox.add(card.recipient, Purpose.ROWS, card.id, details=details)
            origin = request.first.origin
            starts_thread = origin.via in (Via.FORM, Via.API) or origin.schedule
            if starts_thread and card.conversation_id and not (card.message_ts or thread_ts):
                await tx.conversations.set_thread(card.conversation_id, ts)
            await tx.outbox.remove(item)

    async def send_nudge(self, item: OutboxItem) -> None:
        read, why = self.store.read, Nudge(item.text)
        card = await read.cards.get(item.subject_id)
        data = await self._load(card)
        request, only, editor = data.request, item.details.get("only"), item.details.get("editor")
        conversation = await read.conversations.get(request.first.origin.conversation_id)
        copies = await read.cards.of_request(request.id)
        awaited = (
            id_
            for each in data.shown
            for id_ in quorum.awaited(each.call, each.votes)
            if routing.is_nudged_at(card, id_, each.call, conversation, copies)
        )
        wanted = [i for i in dict.fromkeys(awaited) if i != editor and (not only or i in only)]
        # The requester follows their request in its own thread, even when others must act.
        for_requester = card.conversation_id and not only and why is not Nudge.UNKNOWN
        is_wanted = wanted or (for_requester and editor != request.requester_id)
        state = CallState.UNKNOWN if why is Nudge.UNKNOWN else CallState.PENDING
        if card.channel_id and not card.failed and request.in_state(state) and is_wanted:
            to_mention = [] if SlackDirectory.is_direct(card.channel_id) else wanted
            place = (card.channel_id, card.thread_ts or card.message_ts)
            await self.sender.post(item, place, request_card.nudge(data, why, to_mention))
        await self.sender.finish(item)

    async def send_rows(self, item: OutboxItem) -> None:
        read = self.store.read
        card = await read.cards.get(item.subject_id)
        request = await read.calls.get_request(card.call_id)
        call = request.get(item.details.get("call", request.id))
        # A failed card gets its file when it is retried.
        if card.channel_id and not card.failed and request.shows(call, request.viewer_of(card)):
            if (file := await self._rows_file(call)) is None:
                await self.sender.finish(item)
                return
            name, table = file
            place = (card.channel_id, card.thread_ts or card.message_ts)
            try:
                await self.sender.share(item, place, name, table)
            except PermanentError as error:
                text = Text(
                    "I could not attach {name}: Slack said {code}. View has every row.",
                    name=name,
                    code=error.code,
                )
                await self.sender.post(item, place, blocks.notice(text))
        await self.sender.finish(item)

    async def route(self, item: OutboxItem) -> None:
        recipients = await self.router.recipients(item.subject_id)
        async with self.store.write() as tx:
            for recipient in recipients:
                if card := await tx.cards.add(item.subject_id, recipient):
                    await tx.outbox.add(recipient, Purpose.CARD, card.id)
            await tx.outbox.remove(item)
            if refusal := item.text:
                await _withdraw_if_unseen(tx, await tx.calls.get_request(item.subject_id), refusal)

    async def retry(self, item: OutboxItem) -> None:
        """Queue a failed card again in its own lane, so that its updates stay in order."""
        async with self.store.write() as tx:
            await tx.outbox.remove(item)
            card = await tx.cards.get(item.subject_id)
            if card.failed:
                await tx.outbox.add(card.recipient, Purpose.CARD, card.id, details=item.details)

    async def give_up(self, item: OutboxItem, code: str) -> None:
        """Slack will not take this copy. If no approver can get another, the request ends."""
        async with self.store.write() as tx:
            await tx.outbox.remove(item)
            card = await tx.cards.get(item.subject_id)
            until = item.details.get("retry_until", tx.now + RETRY_FOR)
            if card.channel_id and code in _NO_ACCESS and tx.now < until:
                lane, details = retry_lane(card.channel_id), {"retry_until": until}
                await tx.outbox.add(
                    lane, Purpose.RETRY_CARD, card.id, details=details, after=RETRY_SECONDS
                )
            if card.failed:
                return
            await tx.cards.mark_failed(card.id)
            request = await tx.calls.get_request(card.call_id)
            tx.calls.audit(request.first, "undelivered", None, why=code)
            await notify.send_copies(tx, request.current, code)

    async def _rows_file(self, call: Call) -> tuple[str, str] | None:
        if call.is_sheet:
            rows = await self.store.read.writes.of_call(call.id)
            return await in_thread(lambda: sheet.as_file(call, rows))
        if (found := effects_in(call.revision.preview)) is None:  # It has been erased.
            return None
        return await in_thread(lambda: effects.as_file(call.id, call.revision.number, found))

    async def _load(self, card: Card) -> CardData:
        request = await self.store.read.calls.get_request(card.call_id)
        return await load(self.store.read, request, request.viewer_of(card))

    async def _post_or_update(
        self, item: OutboxItem, card: Card, data: CardData, message: Message
    ) -> str:
        """Post or update a card. If Slack refuses its blocks, draw it with fewer fields."""
        channel_id, _ = place = await self._place(card)
        ts = card.message_ts or ""
        while True:
            try:
                ts = ts or await self.sender.post(item, place, message)
                if card.message_ts or item.attempts:  # an earlier attempt may show an older state
                    await self.api.update(channel_id, ts, message)
                return ts
            except InvalidBlocks as error:
                if not data.shown:
                    raise
                size = message_size.size(message.blocks)
                message = request_card.draw(data, self.identity, size * 2 // 3)
                is_needed = not ts or data.request.state is CallState.PENDING
                is_smaller = message_size.size(message.blocks) < size
                if is_smaller and (is_needed or error.code.startswith("msg_blocks_too")):
                    continue
                if is_needed:
                    raise
            # A decided card must at least lose its buttons.
            await self.api.update(channel_id, ts, blocks.simple(message.text))
            return ts

    async def _is_unneeded(self, item: OutboxItem, card: Card, request: Request) -> bool:
        """An approver's copy is not posted once there is nothing left for them to do."""
        if card.conversation_id or card.message_ts or request.state in notify.NEEDS_A_PERSON:
            return False
        return not (item.attempts and await self.sender.find(item, await self._place(card)))

    async def _place(self, card: Card) -> Place:
        if card.channel_id:
            return card.channel_id, card.thread_ts
        if card.conversation_id:
            conversation = await self.store.read.conversations.get(card.conversation_id)
            return conversation.channel_id, conversation.thread_ts
        return await self.sender.place_of(card.recipient)


async def _withdraw_if_unseen(tx: Records, request: Request, code: str) -> None:
    conversation = await tx.conversations.get(request.first.origin.conversation_id)
    copies = await tx.cards.of_request(request.id)
    for call in request.in_state(CallState.PENDING):
        if not routing.reaches_an_approver(call, conversation, copies):
            note = Code.CARD_UNDELIVERED(error=code)
            if any(card.conversation_id and card.failed for card in copies):
                text = Text("Request #{id} was withdrawn. {note}", id=request.id, note=note)
                await tx.outbox.reply(request.requester_id, text)
            await lifecycle.end(tx, call, CallState.CANCELLED, note)
            return
