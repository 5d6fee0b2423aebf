"""Getting an intent's message or file into Slack once, whatever is lost on the way."""

from functools import partial

import structlog

from askfirst.bot.approvals.people import USER_ID
from askfirst.bot.slack.api import TOO_LARGE, Api, SlackError, send_in_parts
from askfirst.bot.slack.blocks import Message
from askfirst.bot.slack.files import Files
from askfirst.storage.outbox import OutboxItem
from askfirst.storage.store import Store

log = structlog.get_logger()

UNDRAWABLE = TOO_LARGE | {"invalid_blocks", "invalid_blocks_format"}


class Sender:
    def __init__(self, store: Store, api: Api) -> None:
        self._store = store
        self._api = api
        self._files = Files(api)

    async def post(
        self,
        intent: OutboxItem,
        channel_id: str,
        thread_ts: str | None,
        message: Message,
        part: str = "",
    ) -> str:
        """Post once. Slack has no idempotency key, so after an attempt we look before we resend."""
        if found := await self.find(intent, channel_id, thread_ts, part):
            return found
        if self._store.is_shared and not intent.attempts:  # a bot alone doubts all when it starts
            async with self._store.write() as tx:
                await tx.outbox.attempt(intent)
        return await self._api.post(channel_id, thread_ts, message, _tag(intent) + part)

    async def post_whole(
        self,
        intent: OutboxItem,
        channel_id: str,
        thread_ts: str | None,
        message: Message,
        part: str = "",
    ) -> None:
        """In parts, if Slack finds it too large. Each has its own tag, and is posted once."""
        await send_in_parts(partial(self.post, intent, channel_id, thread_ts), message, part)

    async def find(
        self, intent: OutboxItem, channel_id: str, thread_ts: str | None, part: str = ""
    ) -> str | None:
        """The message of an earlier attempt, if one arrived."""
        try:
            return (
                await self._api.find(channel_id, thread_ts, _tag(intent) + part)
                if intent.attempts
                else None
            )
        except SlackError as error:
            if error.retryable:
                raise
            log.warning("cannot check whether a post arrived", error=error.code)
            return None

    async def share(
        self, intent: OutboxItem, channel_id: str, thread_ts: str | None, name: str, text: str
    ) -> None:
        """Slack shares an upload at most once, so its id is committed before that is tried."""
        earlier = intent.details.get("file")
        file_id = earlier or await self._files.upload(name, text.encode(errors="replace"))
        if not earlier:
            async with self._store.write() as tx:
                await tx.outbox.note(intent, file=file_id)
        try:
            await self._files.share(file_id, name, channel_id, thread_ts)
        except SlackError as error:
            if error.retryable or not earlier:
                raise

    async def channel_of(self, recipient: str) -> str:
        return (
            await self._api.direct_channel(recipient) if USER_ID.fullmatch(recipient) else recipient
        )

    async def finish(self, intent: OutboxItem) -> None:
        async with self._store.write() as tx:
            await tx.outbox.remove(intent)


def _tag(intent: OutboxItem) -> str:
    return f"{intent.tag}-{intent.parts_sent}"
