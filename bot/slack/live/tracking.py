"""The Web API with a record of everything that it created, so that all of it can be removed."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from askfirst.bot.slack.api import Api, Identity, SlackError
from askfirst.bot.slack.files import Files
from askfirst.storage.records import Json

RATE_LIMIT_TRIES = 4
LONGEST_WAIT = 60.0  # seconds, for one try after a rate limit
SHARE_SECONDS = 20.0  # Slack shows a file some time after it says that it has shared it
POLL_SECONDS = 1.0
_GONE = ("message_not_found", "file_not_found", "file_deleted")


class TrackingApi(Api):
    """For one thread of one channel. It waits out rate limits, so that they fail no check."""

    def __init__(self, api: Api, identity: Identity) -> None:
        super().__init__(api.client, api.session)
        self._identity = identity
        self.channel_id = ""
        self.thread_ts: str | None = None
        self.refusals: list[str] = []  # including those that the bot's code ignores
        self._sending: asyncio.Task[AsyncSlackResponse] | None = None
        self._messages: list[str] = []
        self._files: list[str] = []
        self._streams: set[str] = set()  # still open
        self._has_status = False
        # What Slack may be showing, although its reply never came or gave no timestamp.
        self._unanswered_tags: list[str] = []
        self._unanswered_stream = False
        self._unseen_files: list[str] = []
        self._causes = defaultdict[str, str](lambda: "interrupted")  # why something is left

    async def call(self, method: str, **arguments: Any) -> AsyncSlackResponse:
        tries = 0
        while True:
            tries += 1
            # Shielded, so that what a request creates is recorded even after Ctrl-C.
            self._sending = asyncio.create_task(self._call_and_record(method, arguments))
            try:
                return await asyncio.shield(self._sending)
            except SlackError as error:
                if error.retry_after is None or tries == RATE_LIMIT_TRIES:
                    self.refusals.append(f"{method}: {describe(error)}")
                    raise
                await asyncio.sleep(min(error.retry_after, LONGEST_WAIT))

    async def own_channels(self) -> list[Json]:
        """The channels that the bot is in."""
        kinds = "public_channel,private_channel"
        return [c async for c in self._pages("users.conversations", "channels", types=kinds)]

    async def wait_for_file(self, file_id: str) -> Json | None:
        """The file as the thread shows it, or None if it does not appear."""
        now = asyncio.get_running_loop().time
        deadline = now() + SHARE_SECONDS
        while True:
            for message in await self.replies():
                for file in message.get("files") or ():
                    if file["id"] == file_id and message.get("user") == self._identity.user_id:
                        self._unseen_files.remove(file_id)
                        self._messages.append(message["ts"])
                        return dict(file)
            if now() >= deadline:
                return None
            await asyncio.sleep(POLL_SECONDS)

    async def replies(self) -> list[Json]:
        return await self.thread(self.channel_id, self.thread_ts or "", self.thread_ts, "9" * 10)

    async def clean_up(self) -> None:
        """Remove only what was made here: a running bot may have posted in the thread too."""
        if self._sending:
            await asyncio.gather(self._sending, return_exceptions=True)
        await self._find_unanswered()
        for ts in list(self._streams):
            with suppress(SlackError):
                await self.stop_stream(self.channel_id, ts)
        if self._has_status:
            with suppress(SlackError):
                await self.set_status(self.channel_id, self.thread_ts or "", "active")
        for ts in sorted(self._messages, reverse=True):  # the thread's first message goes last
            if await self._try_to_remove(ts, self.delete(self.channel_id, ts)):
                self._messages.remove(ts)
        for file_id in list(self._files):
            if await self._try_to_remove(file_id, Files(self).delete(file_id)):
                self._files.remove(file_id)

    def leftovers(self) -> list[str]:
        left = [f"{self._link(ts)} ({self._causes[ts]})" for ts in self._messages]
        left += [f"the file {id_} ({self._causes[id_]})" for id_ in self._files]
        if self._unanswered_tags or self._unanswered_stream or self._unseen_files:
            where = self._link(self.thread_ts) if self.thread_ts else self.channel_id
            left.append(f"perhaps a sample in {where} ({self._causes['search']})")
        return left

    async def _call_and_record(self, method: str, arguments: Json) -> AsyncSlackResponse:
        try:
            reply = await super().call(method, **arguments)
        except SlackError as error:
            if error.retryable and error.retry_after is None:
                self._record_unanswered(method, arguments)
            raise
        match method:
            case "chat.postMessage":
                self._messages.append(reply["ts"])
            case "chat.startStream":
                self._messages.append(reply["ts"])
                self._streams.add(reply["ts"])
            case "chat.stopStream":
                self._streams.discard(arguments["ts"])
            case "files.getUploadURLExternal":
                self._files.append(reply["file_id"])
            case "files.completeUploadExternal":
                self._unseen_files.append(arguments["files"][0]["id"])
            case "agents.sessions.setStatus":
                self._has_status = arguments["status"] != "active"
        return reply

    def _record_unanswered(self, method: str, arguments: Json) -> None:
        match method:
            case "chat.postMessage":
                self._unanswered_tags.append(arguments["metadata"]["event_payload"]["tag"])
            case "chat.startStream":
                self._unanswered_stream = True
            case "files.completeUploadExternal":
                self._unseen_files.append(arguments["files"][0]["id"])
            case "agents.sessions.setStatus":
                self._has_status = True

    async def _find_unanswered(self) -> None:
        try:
            for tag in list(self._unanswered_tags):
                if ts := await self.find(self.channel_id, self.thread_ts, tag):
                    self._messages.append(ts)
                self._unanswered_tags.remove(tag)
            if self._unanswered_stream:
                thread_ts, bot_id = self.thread_ts or "", self._identity.user_id
                if ts := await self.find_empty_message(self.channel_id, thread_ts, bot_id):
                    self._messages.append(ts)
                    self._streams.add(ts)
                self._unanswered_stream = False
            for file_id in list(self._unseen_files):
                if not await self.wait_for_file(file_id):
                    self._unseen_files.remove(file_id)
        except SlackError as error:
            self._causes["search"] = f"cannot look for it: {describe(error)}"

    async def _try_to_remove(self, id_: str, removal: Awaitable[None]) -> bool:
        try:
            await removal
        except SlackError as error:
            self._causes[id_] = describe(error)
            return error.code in _GONE
        return True

    def _link(self, ts: str) -> str:
        thread_ts = None if ts == self.thread_ts else self.thread_ts
        return self._identity.link(self.channel_id, ts, thread_ts).replace("&amp;", "&")


def describe(error: SlackError) -> str:
    return f"{error.code} ({error.detail})" if error.detail else error.code
