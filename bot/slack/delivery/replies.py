"""Delivering what is for one person only: replies to clicks and commands, and a form's result."""

from dataclasses import replace

from askfirst.bot.slack import blocks
from askfirst.bot.slack.api import Api, SlackError
from askfirst.bot.slack.blocks import Message
from askfirst.bot.slack.cards import results
from askfirst.bot.slack.delivery.sender import UNDRAWABLE, Sender
from askfirst.bot.slack.text import shorten
from askfirst.storage.outbox import OutboxItem, Purpose
from askfirst.storage.store import Store
from askfirst.tools.functions import in_thread

# Slack shows an ephemeral message only to someone who is there, and notifies nobody of it.
EPHEMERAL_SECONDS = 60.0


class Replies:
    def __init__(self, store: Store, api: Api, sender: Sender) -> None:
        self._store = store
        self._api = api
        self._sender = sender

    async def reply(self, intent: OutboxItem) -> None:
        details = intent.details
        drawn = details.get("blocks")
        message = Message(intent.text, drawn) if drawn else blocks.notice(intent.text)
        is_fresh = self._store.read.now - details["asked_at"] < EPHEMERAL_SECONDS
        channel_id = details.get("channel") if is_fresh else None
        where = (details["user"], channel_id, details.get("thread_ts"))
        if code := await self._send(intent, *where, message):
            news = f"Slack would not show my reply ({code}). It began: {shorten(intent.text, 200)}"
            await self._send(intent, *where, blocks.notice(news))
        await self._sender.finish(intent)

    async def result(self, intent: OutboxItem) -> None:
        read = self._store.read
        call = await read.calls.get(intent.subject_id)
        conversation = await read.conversations.get(call.origin.conversation_id)
        if whole := intent.details.get("whole"):
            call = replace(call, result={"output": whole})
        message, file = await in_thread(lambda: (results.drawn(call), results.as_file(call)))
        is_fresh = not call.revision.terms and read.now - call.created_at < EPHEMERAL_SECONDS
        channel_id = conversation.channel_id if is_fresh and not conversation.is_direct else None
        where = (call.requester_id, channel_id, None)
        if not call.is_erased and await self._send(intent, *where, message):
            file = file or results.whole_file(call)
            news = f"The result of {call.tool} (#{call.id}) is in a file, sent by direct message."
            await self._send(intent, *where, blocks.notice(news))
        async with self._store.write() as tx:
            await tx.outbox.remove(intent)
            if file and not call.is_erased:
                details = {"name": file.name, "result_of": call.id}
                await tx.outbox.add(call.requester_id, Purpose.FILE, 0, file.text, details=details)

    async def _send(
        self,
        intent: OutboxItem,
        user_id: str,
        channel_id: str | None,
        thread_ts: str | None,
        message: Message,
    ) -> str | None:
        """As an ephemeral message if there is a channel that allows it, or else directly.

        Gives Slack's error, if it refuses the message's blocks.
        """
        try:
            if channel_id:
                await self._api.post_ephemeral(channel_id, thread_ts, user_id, message)
                return None
        except SlackError as error:
            if error.retryable:
                raise
        direct = await self._sender.channel_of(user_id)
        try:
            await self._sender.post_whole(intent, direct, None, message)
        except SlackError as error:
            if error.code not in UNDRAWABLE:
                raise
            return error.code
        return None
