"""The checks. Each sends what the bot sends, and reports a refusal that the bot would hide."""

import secrets
import time
from collections.abc import Awaitable, Callable

from askfirst.bot.approvals.people import Person
from askfirst.bot.slack import message_size
from askfirst.bot.slack.api import Identity, SlackError, send_in_parts
from askfirst.bot.slack.blocks import Message
from askfirst.bot.slack.delivery.progress import EYES, Stream
from askfirst.bot.slack.files import NO_ACCESS, Files
from askfirst.bot.slack.live import samples
from askfirst.bot.slack.live.channels import find_channel
from askfirst.bot.slack.live.tracking import SHARE_SECONDS, TrackingApi, describe
from askfirst.bot.slack.settings import ConnectionProblem
from askfirst.storage.records import CallState, Json
from askfirst.tools.sheets.grid import UnreadableFile

Report = Callable[[str, str, str], None]  # a mark, a subject and what was found

_WITHOUT_CHARTS = "The bot still works: it shows a table in place of a chart."
_WITHOUT_LARGE_CARDS = "If it is too large, the bot still works: it moves fields under View."
_WITHOUT_STREAMS = "The bot still works: it posts each answer whole."
_WITHOUT_METADATA = "If Slack's reply to a post is lost, the bot may post it twice."


class CheckFailed(Exception):
    """Slack gave no error, but did not do what the bot assumes."""


class SlackChecks:
    def __init__(self, api: TrackingApi, identity: Identity, report: Report) -> None:
        self._api = api
        self._identity = identity
        self._report = report
        self._samples = samples.Samples(identity, time.time())
        self._tags: dict[str, str] = {}  # by the message's ts
        self._card_ts: str | None = None
        self._file: Json | None = None

    async def run(self, channel: str, reader: Person | None, *, agent: bool) -> None:
        """Slack requires a stream to be addressed to a person, who is `reader`."""
        check = self._check
        has_channel = await check("Channel", self._channel(channel))
        if not (has_channel and await check("Message", self._opening())):
            self._report("skip", "Slack", "the other checks need a thread to post in")
            return
        await check("Members", self._members())
        await check("Reaction", self._reaction())
        for state in CallState:
            await check(f"Card, {state}", self._card(state))
        await check("Largest card", self._largest_card(), _WITHOUT_LARGE_CARDS)
        await check("Sheet card", self._post_and_update(self._samples.sheet_card))
        await check("Answer", self._post_in_parts(samples.answer()))
        await check("Longest answer", self._post_in_parts(samples.longest_answer()))
        await check("Table", self._post_in_parts(self._samples.largest_table()))
        await check("Largest result", self._post_in_parts(self._samples.largest_result()))
        for kind in samples.CHART_KINDS:
            await check(f"Chart, {kind}", self._post_in_parts(samples.chart(kind)), _WITHOUT_CHARTS)
        if reader:
            await check("Stream", self._stream(reader), _WITHOUT_STREAMS)
        else:
            self._report("skip", "Stream", "it is addressed to an admin, and none was found")
        if agent:
            await check("Agent status", self._status())
        await check("Metadata", self._metadata(), _WITHOUT_METADATA)
        await check("Thread", self._thread())
        if await check("File upload", self._upload()):
            await check("File download", self._download())
        else:
            self._report("skip", "File download", "there is no file to download")

    async def _check(self, subject: str, attempt: Awaitable[str], consequence: str = "") -> bool:
        refusals = self._api.refusals
        refusals.clear()
        try:
            self._report("ok", subject, await attempt)
            return True
        except SlackError as error:
            # A transfer to or from the file host is not a call of the Web API.
            why = refusals[-1] if refusals else f"Slack's file host: {describe(error)}"
        except (CheckFailed, ConnectionProblem) as problem:
            why = str(problem)
        self._report("FAIL", subject, f"{why}\n{consequence}".strip())
        return False

    async def _channel(self, typed: str) -> str:
        channel = await find_channel(self._api, typed)
        self._api.channel_id = channel["id"]
        return f"the bot is in #{channel['name']} ({channel['id']})"

    async def _opening(self) -> str:
        self._api.thread_ts = await self._post(samples.OPENING)
        return "posted; the samples go in its thread"

    async def _members(self) -> str:
        return f"{len(await self._api.members(self._api.channel_id)):,} in the channel"

    async def _reaction(self) -> str:
        await self._api.react(*self._where, EYES)
        await self._api.unreact(*self._where, EYES)
        return "added and removed"

    async def _card(self, state: CallState) -> str:
        card = self._samples.card(state)
        ts = await self._post(card)
        self._card_ts = self._card_ts or ts
        await self._api.update(self._api.channel_id, self._card_ts, card)
        return "posted and updated"

    async def _largest_card(self) -> str:
        size = message_size.size(self._samples.largest_card(CallState.PENDING).blocks)
        return f"{await self._post_and_update(self._samples.largest_card)}, {size:,} characters"

    async def _post_and_update(self, draw: Callable[[CallState], Message]) -> str:
        ts = await self._post(draw(CallState.PENDING))
        for state in (CallState.PENDING, CallState.RUNNING, CallState.DONE):
            await self._api.update(self._api.channel_id, ts, draw(state))
        return "posted and updated"

    async def _post_in_parts(self, message: Message) -> str:
        count = await send_in_parts(lambda part, _: self._post(part), message)
        posted = f"posted, {message_size.size(message.blocks):,} characters"
        return posted if count == 1 else f"{posted} in {count} parts ({self._api.refusals[0]})"

    async def _stream(self, reader: Person) -> str:
        api = self._api
        ts = await api.start_stream(*self._where, reader.id, reader.team_id)
        stream = Stream(api, api.channel_id, ts)
        for text in samples.STREAMED:
            await stream.send_new_text(text)
        await stream.stop("active")
        if api.refusals:  # `stop` ignores errors
            raise CheckFailed(api.refusals[-1])
        await api.update(api.channel_id, ts, samples.answer(samples.STREAMED[-1]))
        return "started, added to, stopped, and replaced by the finished answer"

    async def _status(self) -> str:
        for status in ("processing", "suspended", "active"):
            await self._api.set_status(*self._where, status)
        return "set and cleared"

    async def _metadata(self) -> str:
        channel_id, root = self._where
        places: list[tuple[str, str | None, str]] = [(root, None, "the channel")]
        if self._card_ts:
            places.append((self._card_ts, root, "the thread, after an update"))
        for ts, thread_ts, place in places:
            if await self._api.find(channel_id, thread_ts, self._tags[ts]) != ts:
                raise CheckFailed(f"a message's tag did not come back from {place}.")
        return "read back from " + " and from ".join(place for _, _, place in places)

    async def _thread(self) -> str:
        posted = self._tags.keys() - {self._api.thread_ts}
        if missing := posted - {message["ts"] for message in await self._api.replies()}:
            raise CheckFailed(f"{len(missing)} of {len(posted)} replies did not come back.")
        return f"all {len(posted)} replies read back"

    async def _upload(self) -> str:
        files = Files(self._api)
        file_id = await files.upload(samples.FILE_NAME, samples.FILE_DATA)
        await files.share(file_id, samples.FILE_NAME, *self._where)
        self._file = await self._api.wait_for_file(file_id)
        if not self._file:
            raise CheckFailed(f"Slack took it, but did not show it within {SHARE_SECONDS:g} s.")
        return "shown in the thread"

    async def _download(self) -> str:
        files = Files(self._api)
        file = await files.info((self._file or {})["id"])
        try:
            data = await files.download(file)
        except UnreadableFile as problem:
            raise CheckFailed(f"the bot would say: {problem}.") from None
        if data != samples.FILE_DATA:
            is_page = data.lstrip().startswith(b"<")
            raise CheckFailed(
                f"{NO_ACCESS}." if is_page else "other bytes came back than were sent."
            )
        return "the same bytes came back"

    async def _post(self, message: Message) -> str:
        tag = f"doctor-{secrets.token_hex(8)}"
        ts = await self._api.post(self._api.channel_id, self._api.thread_ts, message, tag)
        self._tags[ts] = tag
        return ts

    @property
    def _where(self) -> tuple[str, str]:
        return self._api.channel_id, self._api.thread_ts or ""
