"""Taking back a sign of progress, which may never have been shown, or may be gone already."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from askfirst.bot.slack.api import Api, SlackError
from askfirst.bot.slack.delivery.progress import EYES, session_status
from askfirst.bot.slack.delivery.sender import Sender
from askfirst.storage.outbox import OutboxItem
from askfirst.storage.store import Records


class Retracting:
    def __init__(self, read: Records, api: Api, sender: Sender, bot_user_id: str) -> None:
        self._read = read
        self._api = api
        self._sender = sender
        self._bot_user_id = bot_user_id

    async def sign(self, intent: OutboxItem) -> None:
        sign = intent.details
        channel_id, ts = sign["channel"], sign.get("ts")
        if "status_of" in sign:
            status = await session_status(self._read, channel_id, sign["status_of"])
            with _unless_refused():
                await self._api.set_status(channel_id, sign["status_of"], status)
        if "marked" in sign:
            with _unless_refused():
                await self._api.unreact(channel_id, sign["marked"], EYES)
        if "tag" in sign:
            ts = await self._api.find(channel_id, sign.get("thread_ts"), sign["tag"])
        if "blank_in" in sign:  # a stream takes no tag, but no other message of ours is empty
            ts = await self._api.find_empty_message(channel_id, sign["blank_in"], self._bot_user_id)
        if ts and ("blank_in" in sign or "is_stream" in sign):
            thread_ts = sign.get("blank_in") or sign.get("thread_ts")
            status = await session_status(self._read, channel_id, thread_ts)
            with suppress(SlackError):
                await self._api.stop_stream(channel_id, ts, status)
        if ts:
            await self._delete(channel_id, ts)
        await self._sender.finish(intent)

    async def _delete(self, channel_id: str, ts: str) -> None:
        try:
            await self._api.delete(channel_id, ts)
        except SlackError as error:
            if error.code != "message_not_found":
                raise


@contextmanager
def _unless_refused() -> Iterator[None]:
    try:
        yield
    except SlackError as error:
        if error.retryable:
            raise
