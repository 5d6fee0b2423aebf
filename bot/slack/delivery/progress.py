"""Progress indicators: a reaction or a status, a line that names tools, and a streamed answer.

The answer arrives without them. Before one is shown, its removal is queued in the outbox with a
delay, so that it is removed even if this process dies.
"""

import asyncio
import re
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

import structlog

from askfirst.bot.approvals.people import Unreachable
from askfirst.bot.runtime.workers import cancel_and_wait
from askfirst.bot.slack import blocks
from askfirst.bot.slack.api import Api, PermanentError, SlackError
from askfirst.bot.slack.blocks import Message
from askfirst.bot.slack.directory import SlackDirectory
from askfirst.bot.slack.languages import LanguageChoice
from askfirst.bot.slack.text import shorten
from askfirst.language import speaking, tr
from askfirst.storage.outbox import OutboxItem, Purpose, cleanup_lane
from askfirst.storage.records import Turn
from askfirst.storage.sql import Unavailable
from askfirst.storage.store import Records, Store

log = structlog.get_logger()

SHOW_AFTER = 0.3  # seconds; a quicker answer needs no indicator
# An indicator costs two requests and two commits. In a crowd, that makes more turns slow enough
# to need one, so the wait grows with the number of turns in progress.
LATER_PER_TURN = 0.02
MAX_SHOW_AFTER = 2.0
NAME_TOOLS_AFTER = 3.0  # also the time between updates of that line, as Slack advises
POLL_SECONDS = 0.4
MAX_AT_ONCE = 100  # more would only delay the answers, and Slack would refuse them
LEASE = 25.0  # an indicator that is not renewed for this long is removed: its process has died
RENEW_AFTER = 8.0
EYES = "eyes"
MAX_STREAM_CHARS = 8_000
MAX_STREAM_SECONDS = 240.0  # Slack closes a stream after about five minutes


class ProgressIndicators:
    def __init__(self, store: Store, api: Api, languages: LanguageChoice, *, agent: bool) -> None:
        self.store, self.api, self.languages, self.agent = store, api, languages, agent
        self._showing: set[asyncio.Task[None]] = set()
        self._turns = 0  # in progress

    @asynccontextmanager
    async def working(self, turn: Turn) -> AsyncIterator["TurnProgress"]:
        progress = TurnProgress(self, turn)

        def show() -> None:
            if len(self._showing) >= MAX_AT_ONCE:
                return
            self._showing.add(task := asyncio.create_task(progress.show()))
            task.add_done_callback(self._showing.discard)

        timer = asyncio.get_running_loop().call_later(wait_before_showing(self._turns), show)
        self._turns += 1
        try:
            yield progress
        finally:
            self._turns -= 1
            timer.cancel()
            progress.finished.set()

    async def stop(self) -> None:
        if self._showing:
            await asyncio.wait(self._showing, timeout=2)
        await cancel_and_wait(*self._showing)


def wait_before_showing(other_turns: int) -> float:
    return SHOW_AFTER + min(other_turns * LATER_PER_TURN, MAX_SHOW_AFTER - SHOW_AFTER)


class Stream:
    """The finished answer replaces it, so a failed stream loses nothing."""

    def __init__(self, api: Api, channel_id: str, ts: str) -> None:
        self._api, self._channel_id, self.ts = api, channel_id, ts
        self._sent = ""
        self._closes_at = time.monotonic() + MAX_STREAM_SECONDS

    def is_prefix_of(self, text: str) -> bool:
        return bool(text) and text.startswith(self._sent)

    async def send_new_text(self, text: str) -> None:
        words = whole_words(text[:MAX_STREAM_CHARS])
        if self.is_prefix_of(words) and words != self._sent and time.monotonic() < self._closes_at:
            new, self._sent = words[len(self._sent) :], words
            await self._api.append(self._channel_id, self.ts, new)

    async def stop(self, status: str) -> str:
        with suppress(SlackError):  # it may have ended by itself
            await self._api.stop_stream(self._channel_id, self.ts, status)
        return self.ts


def whole_words(text: str) -> str:
    """Up to the last space, so that a mention cannot straddle two pieces."""
    found = re.match(r"(?s).*[ \n]", text)
    return found[0] if found else ""


class TurnProgress:
    def __init__(self, parent: ProgressIndicators, turn: Turn) -> None:
        self._store, self._api, self._languages = parent.store, parent.api, parent.languages
        self._agent, self._turn = parent.agent, turn
        self._has_status = False
        self.finished = asyncio.Event()
        self._tools = self._text = ""
        self._stream: Stream | None = None
        self._may_stream = parent.agent and bool(turn.thread_ts and not turn.left_id)
        self._stream_lock = asyncio.Lock()
        self._marker_tag = _new_tag()  # names the removal of the reaction or the status
        self._posted: list[str] = []  # the tags and timestamps that name the other removals

    @property
    def on_text(self) -> Callable[[str], None] | None:
        return self._set_text if self._may_stream else None

    def running(self, tools: Sequence[str]) -> None:
        self._tools, self._text = ", ".join(dict.fromkeys(tools)), ""

    async def streamed(self) -> str | None:
        async with self._stream_lock:
            self._may_stream, stream, self._stream = False, self._stream, None
            return await stream.stop(await self._idle_status()) if stream else None

    async def show(self) -> None:
        turn = self._turn
        if not turn.message_ts or turn.left_id:
            return
        try:
            status_of = self._agent and turn.thread_ts
            await self._queue_removal(self._marker_tag, marked=turn.message_ts, status_of=status_of)
            is_gone = await self._mark_while_working(turn.message_ts)
            async with self._store.write() as tx:
                lane = cleanup_lane(self._marker_tag)
                await (tx.outbox.clear(lane) if is_gone else tx.outbox.send_now(lane))
        except Unavailable as error:
            log.warning("a progress indicator was not shown", cause=str(error))

    async def _mark_while_working(self, message_ts: str) -> bool:
        """Show the status, or else a reaction. Returns whether it was removed at the end."""
        turn = self._turn
        self._has_status = self._agent and await self._set_status("processing")
        if not self._has_status:
            await _succeeds(self._api.react(turn.channel_id, message_ts, EYES))
        try:
            await self._update_until_finished()
        finally:
            if self._has_status:
                is_gone = await self._set_status(await self._idle_status())
            else:
                is_gone = await _succeeds(self._api.unreact(turn.channel_id, message_ts, EYES))
        return is_gone

    async def _update_until_finished(self) -> None:
        now = asyncio.get_running_loop().time
        due, named, line_ts = now() + NAME_TOOLS_AFTER - SHOW_AFTER, "", None
        renewed = now()
        while not self.finished.is_set():
            if now() - renewed > RENEW_AFTER:
                renewed = now()
                with suppress(Unavailable):  # the lease outlasts two failures
                    await self._renew()
            async with self._stream_lock:
                if self._may_stream:
                    self._may_stream = await _succeeds(self._update_stream())
            if self._tools not in ("", named) and now() >= due and not self.finished.is_set():
                due, named = now() + NAME_TOOLS_AFTER, self._tools
                line_ts = await self._name_tools(line_ts)
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self.finished.wait()
        if self._posted:
            await self._remove_now(*self._posted)

    async def _name_tools(self, ts: str | None) -> str | None:
        turn = self._turn
        reader = turn.requester_id if SlackDirectory.is_direct(turn.channel_id) else None
        with speaking(await self._languages.of_user(reader)):
            words = tr("⏳ Using {tools}…", tools=shorten(self._tools, 200))
        message = Message(words, [blocks.context(words)])
        try:
            if ts:
                await self._api.update(turn.channel_id, ts, message)
                return ts
            await self._queue_removal(tag := _new_tag(), tag=tag, thread_ts=turn.thread_ts)
            self._posted.append(tag)  # it may arrive even if Slack's reply does not
            ts = await self._api.post(turn.channel_id, turn.thread_ts, message, tag)
            return await self._requeue_by_ts(ts, tag)
        except SlackError as error:
            log.warning("a progress indicator was not shown", cause=error.code)
            return ts

    async def _update_stream(self) -> None:
        turn = self._turn
        if self._stream and not self._stream.is_prefix_of(self._text):
            # Stopped here, since the queued removal would not leave the status at "processing".
            status = "processing" if self._has_status else await self._idle_status()
            await self._remove_now(await self._stream.stop(status))
            self._stream = None
        if self._stream is None and " " in self._text:
            person = await self._languages.directory.person(turn.requester_id)
            await self._queue_removal(tag := _new_tag(), blank_in=turn.thread_ts)
            self._posted.append(tag)
            thread_ts = turn.thread_ts or ""
            ts = await self._api.start_stream(turn.channel_id, thread_ts, person.id, person.team_id)
            self._stream = Stream(self._api, turn.channel_id, await self._requeue_by_ts(ts, tag))
        if self._stream:
            await self._stream.send_new_text(self._text)

    async def _queue_removal(self, name: str, **where: object) -> None:
        """Commit how to find and remove an indicator, before it is shown."""
        async with self._store.write() as tx:
            where["channel"] = self._turn.channel_id
            await tx.outbox.add(cleanup_lane(name), Purpose.RETRACT, 0, details=where, after=LEASE)

    async def _requeue_by_ts(self, ts: str, tag: str) -> str:
        """Once a message's timestamp is known, queue its removal by that instead of by its tag."""
        self._posted.append(ts)
        async with self._store.write() as tx:
            await tx.outbox.clear(cleanup_lane(tag))
            where = {"channel": self._turn.channel_id, "ts": ts, "is_stream": self._agent}
            where["thread_ts"] = self._turn.thread_ts
            await tx.outbox.add(cleanup_lane(ts), Purpose.RETRACT, 0, details=where, after=LEASE)
        return ts

    async def _renew(self) -> None:
        async with self._store.write() as tx:
            for name in (self._marker_tag, *self._posted):
                await tx.outbox.extend_delay(cleanup_lane(name), LEASE)

    async def _remove_now(self, *names: str) -> None:
        async with self._store.write() as tx:
            for name in names:
                await tx.outbox.send_now(cleanup_lane(name))

    async def _idle_status(self) -> str:
        return await session_status(self._store.read, self._turn.channel_id, self._turn.thread_ts)

    async def _set_status(self, status: str) -> bool:
        turn = self._turn
        return await _succeeds(self._api.set_status(turn.channel_id, turn.thread_ts or "", status))

    def _set_text(self, text: str) -> None:
        self._text = text


async def remove_indicator(store: Store, api: Api, bot_user_id: str, item: OutboxItem) -> None:
    """Carry out a queued removal. The indicator may never have been shown, or may be gone."""
    where = item.details
    channel_id, ts = where["channel"], where.get("ts")
    if thread_ts := where.get("status_of"):
        status = await session_status(store.read, channel_id, thread_ts)
        with suppress(PermanentError):
            await api.set_status(channel_id, thread_ts, status)
    if "marked" in where:
        with suppress(PermanentError):
            await api.unreact(channel_id, where["marked"], EYES)
    if "tag" in where:
        ts = await api.find(channel_id, where.get("thread_ts"), where["tag"])
    if "blank_in" in where:  # a stream takes no tag, but no other message of ours is empty
        ts = await api.find_empty_message(channel_id, where["blank_in"], bot_user_id)
    if ts and ("blank_in" in where or "is_stream" in where):
        thread_ts = where.get("blank_in") or where.get("thread_ts")
        status = await session_status(store.read, channel_id, thread_ts)
        with suppress(SlackError):
            await api.stop_stream(channel_id, ts, status)
    try:
        if ts:
            await api.delete(channel_id, ts)
    except SlackError as error:
        if error.code != "message_not_found":
            raise
    async with store.write() as tx:
        await tx.outbox.remove(item)


async def session_status(read: Records, channel_id: str, thread_ts: str | None) -> str:
    """A thread's status while no turn is being worked on."""
    is_waiting = thread_ts and await read.cards.any_pending_in(channel_id, thread_ts)
    return "suspended" if is_waiting else "active"


def _new_tag() -> str:
    return f"progress-{secrets.token_hex(8)}"


async def _succeeds(attempt: Awaitable[None]) -> bool:
    try:
        await attempt
    except (SlackError, Unreachable) as error:
        log.warning("a progress indicator was not shown", cause=str(error))
        return False
    return True
