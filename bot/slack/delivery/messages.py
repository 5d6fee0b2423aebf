"""Delivering what is said in a conversation: answers, notices, files and alerts."""

from contextlib import suppress

from askfirst.bot.approvals.people import ADMINS
from askfirst.bot.slack import blocks, message_size, text
from askfirst.bot.slack.api import Api, SlackError
from askfirst.bot.slack.blocks import Message
from askfirst.bot.slack.cards import results
from askfirst.bot.slack.delivery.routing import Router
from askfirst.bot.slack.delivery.sender import UNDRAWABLE, Sender
from askfirst.storage.outbox import OutboxItem, Purpose
from askfirst.storage.store import Store


class Speech:
    def __init__(self, store: Store, api: Api, sender: Sender, router: Router) -> None:
        self._store = store
        self._api = api
        self._sender = sender
        self._router = router

    async def answer(self, intent: OutboxItem) -> None:
        where, details = await self._where(intent), intent.details
        parts = blocks.answer(intent.text, intent.mention)
        is_last = intent.parts_sent + 1 >= len(parts)
        for part in parts[intent.parts_sent : intent.parts_sent + 1]:
            foot = (
                blocks.answer_footer(details.get("used", ""), details.get("turn"))
                if is_last
                else []
            )
            message = Message(part.text, part.blocks + foot)
            if intent.parts_sent or not await self._replaced(
                details.get("replaces"), where[0], message
            ):
                plain = blocks.notice(part.blocks[-1]["text"], intent.mention)
                await self._post_either(intent, where, message, plain)
        async with self._store.write() as tx:
            await (tx.outbox.remove if is_last else tx.outbox.sent_part)(intent)

    async def notice(self, intent: OutboxItem) -> None:
        where = await self._where(intent)
        if only_for := intent.details.get("only_for"):  # queued by an earlier release
            await self._api.tell_privately(where[0], None, only_for, blocks.notice(intent.text))
        else:
            message = blocks.notice(intent.text, intent.mention)
            await self._sender.post_whole(intent, *where, message)
        await self._sender.finish(intent)

    async def chart(self, intent: OutboxItem) -> None:
        drawn = results.chart(intent.details), results.chart_as_table(intent.details)
        await self._post_either(intent, await self._where(intent), *drawn)
        await self._sender.finish(intent)

    async def file(self, intent: OutboxItem) -> None:
        where, name = await self._where(intent), intent.details["name"]
        try:
            await self._sender.share(intent, *where, name, intent.text)
        except SlackError as error:
            if error.retryable:
                raise
            news = f"I could not attach {name}, the whole result: Slack said {error.code}."
            await self._sender.post(intent, *where, blocks.notice(news))
            if call_id := intent.details.get("result_of"):
                stored = results.whole(await self._store.read.calls.get(call_id))
                for number, part in enumerate(message_size.parts(stored)):
                    await self._sender.post_whole(intent, *where, part, f"-part{number}")
        await self._sender.finish(intent)

    async def alert(self, intent: OutboxItem) -> None:
        admins = await self._router.admins() if intent.lane == ADMINS else []
        if intent.lane != ADMINS:
            message = Message(intent.text, [blocks.section(intent.text)])
            await self._sender.post(
                intent, await self._sender.channel_of(intent.lane), None, message
            )
        async with self._store.write() as tx:
            await tx.outbox.remove(intent)
            for admin in admins:
                await tx.outbox.add(admin, Purpose.ALERT, 0, intent.text)

    async def open(self, intent: OutboxItem) -> None:
        conversation = await self._store.read.conversations.get(intent.subject_id)
        asked = f"\nYou asked: {text.shorten(intent.text, 1000)}" if intent.text else ""
        message = blocks.notice(f"🔒 This one is private, so I will answer in this thread.{asked}")
        ts = await self._sender.post(intent, conversation.channel_id, None, message)
        async with self._store.write() as tx:
            await tx.conversations.set_thread(conversation.id, ts)
            await tx.outbox.remove(intent)

    async def _where(self, intent: OutboxItem) -> tuple[str, str | None]:
        if not intent.subject_id:
            return await self._sender.channel_of(intent.lane), None
        conversation = await self._store.read.conversations.get(intent.subject_id)
        return conversation.channel_id, conversation.thread_ts

    async def _post_either(
        self, intent: OutboxItem, where: tuple[str, str | None], message: Message, plainer: Message
    ) -> None:
        try:
            await self._sender.post_whole(intent, *where, message)
        except SlackError as error:
            if error.code not in UNDRAWABLE:
                raise
            await self._sender.post_whole(intent, *where, plainer)

    async def _replaced(self, streamed: str | None, channel_id: str, message: Message) -> bool:
        if streamed is None:
            return False
        try:
            await self._api.update(channel_id, streamed, message)
        except SlackError as error:
            if error.retryable:
                raise
            with suppress(SlackError):
                await self._api.delete(channel_id, streamed)
            return False
        return True
