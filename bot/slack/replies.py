"""Delivering what is for one person only: replies to clicks and commands, and a form's result."""

from dataclasses import replace

from askfirst.bot.slack import blocks, results
from askfirst.bot.slack.api import Api, SlackError
from askfirst.bot.slack.blocks import Message
from askfirst.bot.slack.courier import Courier
from askfirst.storage.outbox import Intent, Purpose
from askfirst.storage.store import Store
from askfirst.tools.functions import in_thread

# Slack shows an ephemeral message only to someone who is there, and notifies nobody of it.
EPHEMERAL_SECONDS = 60.0


class Replies:
    def __init__(self, store: Store, api: Api, courier: Courier) -> None:
        self._store = store
        self._api = api
        self._courier = courier

    async def reply(self, intent: Intent) -> None:
        details = intent.details
        drawn = details.get("blocks")
        message = Message(intent.text, drawn) if drawn else blocks.notice(intent.text)
        is_fresh = self._store.read.now - details["asked_at"] < EPHEMERAL_SECONDS
        channel_id = details.get("channel") if is_fresh else None
        await self._send(intent, details["user"], channel_id, details.get("thread_ts"), message)
        await self._courier.finish(intent)

    async def result(self, intent: Intent) -> None:
        read = self._store.read
        call = await read.calls.get(intent.subject_id)
        conversation = await read.conversations.get(call.origin.conversation_id)
        if whole := intent.details.get("whole"):
            call = replace(call, result={"output": whole})
        message, file = await in_thread(lambda: (results.drawn(call), results.as_file(call)))
        is_fresh = not call.revision.terms and read.now - call.created_at < EPHEMERAL_SECONDS
        channel_id = conversation.channel_id if is_fresh and not conversation.is_direct else None
        if not call.is_erased:
            await self._send(intent, call.requester_id, channel_id, None, message)
        async with self._store.write() as tx:
            await tx.outbox.remove(intent)
            if file and not call.is_erased:
                details = {"name": file.name, "result_of": call.id}
                await tx.outbox.add(call.requester_id, Purpose.FILE, 0, file.text, details=details)

    async def _send(
        self,
        intent: Intent,
        user_id: str,
        channel_id: str | None,
        thread_ts: str | None,
        message: Message,
    ) -> None:
        """As an ephemeral message if there is a channel that allows it, or else directly."""
        try:
            if channel_id:
                await self._api.post_ephemeral(channel_id, thread_ts, user_id, message)
                return
        except SlackError as error:
            if error.passing:
                raise
        direct = await self._courier.channel_of(user_id)
        await self._courier.post_whole(intent, direct, None, message)
