"""Signs of life while a turn is worked on. None of them is needed for the answer to arrive."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

import structlog

from askfirst.bot.approvals.people import Directory, Unreachable
from askfirst.bot.runtime.workers import cancel_and_wait
from askfirst.bot.slack import blocks
from askfirst.bot.slack.api import Api, SlackError
from askfirst.bot.slack.blocks import Message
from askfirst.bot.slack.delivery.streaming import Stream
from askfirst.bot.slack.text import shorten
from askfirst.storage.outbox import Purpose, cleanup_lane
from askfirst.storage.records import Turn
from askfirst.storage.sql import Unavailable
from askfirst.storage.store import Records, Store

log = structlog.get_logger()

SHOW_AFTER = 0.3  # seconds. An answer that comes sooner is its own sign.
NAME_TOOLS_AFTER = 3.0  # after this, and then this often, which is as often as Slack advises
POLL_SECONDS = 0.4
MAX_AT_ONCE = 100  # in a flood, more would only delay the answers, and Slack would refuse them
LEASE = 25.0  # a sign that is not renewed for this long has lost its process, and is taken back
RENEW_AFTER = 8.0
EYES = "eyes"


class ProgressIndicators:
    def __init__(self, store: Store, api: Api, directory: Directory, *, agent: bool) -> None:
        self.store, self.api, self.directory, self.agent = store, api, directory, agent
        self._showing: set[asyncio.Task[None]] = set()

    @property
    def busy(self) -> bool:
        return bool(self._showing)

    @asynccontextmanager
    async def working(self, turn: Turn) -> AsyncIterator["TurnProgress"]:
        signs = TurnProgress(self, turn)

        def show() -> None:
            if len(self._showing) >= MAX_AT_ONCE:
                return
            self._showing.add(task := asyncio.create_task(signs.show()))
            task.add_done_callback(self._showing.discard)

        timer = asyncio.get_running_loop().call_later(SHOW_AFTER, show)
        try:
            yield signs
        finally:
            timer.cancel()
            signs.over.set()

    async def stop(self) -> None:
        if self._showing:
            await asyncio.wait(self._showing, timeout=2)
        await cancel_and_wait(*self._showing)


class TurnProgress:
    def __init__(self, presence: ProgressIndicators, turn: Turn) -> None:
        self._presence, self._api, self._turn = presence, presence.api, turn
        self._has_status = False
        self.over = asyncio.Event()
        self._tools = self._text = ""
        self._stream: Stream | None = None
        self._may_stream = presence.agent and bool(turn.thread_ts and not turn.left_id)
        self._pumping = asyncio.Lock()
        self._mark = ""
        self._posted: list[str] = []

    @property
    def on_text(self) -> Callable[[str], None] | None:
        return self._set_text if self._may_stream else None

    def running(self, tools: Sequence[str]) -> None:
        self._tools, self._text = ", ".join(dict.fromkeys(tools)), ""

    async def streamed(self) -> str | None:
        async with self._pumping:
            self._may_stream, stream, self._stream = False, self._stream, None
            return await stream.stop(await self._settled_status()) if stream else None

    async def show(self) -> None:
        turn = self._turn
        if not turn.message_ts or turn.left_id:
            return
        self._mark = _new_tag()
        try:
            status_of = self._presence.agent and turn.thread_ts
            await self._announce(self._mark, marked=turn.message_ts, status_of=status_of)
            is_gone = await self._mark_while_working(turn.message_ts)
            async with self._presence.store.write() as tx:
                await (tx.outbox.clear if is_gone else tx.outbox.send_now)(cleanup_lane(self._mark))
        except Unavailable as error:
            log.warning("a sign of progress was not shown", cause=str(error))

    async def _mark_while_working(self, message_ts: str) -> bool:
        """Whether the mark was taken back at the end."""
        turn = self._turn
        self._has_status = self._presence.agent and await self._status("processing")
        if not self._has_status:
            await _tried(self._api.react(turn.channel_id, message_ts, EYES))
        try:
            await self._keep_up()
        finally:
            if self._has_status:
                is_gone = await self._status(await self._settled_status())
            else:
                is_gone = await _tried(self._api.unreact(turn.channel_id, message_ts, EYES))
        return is_gone

    async def _keep_up(self) -> None:
        now = asyncio.get_running_loop().time
        due, named, line_ts = now() + NAME_TOOLS_AFTER - SHOW_AFTER, "", None
        renewed = now()
        while not self.over.is_set():
            if now() - renewed > RENEW_AFTER:
                renewed = now()
                with suppress(Unavailable):  # the lease outlasts two failures
                    await self._renew()
            async with self._pumping:
                if self._may_stream:
                    self._may_stream = await _tried(self._pump())
            if self._tools not in ("", named) and now() >= due and not self.over.is_set():
                due, named = now() + NAME_TOOLS_AFTER, self._tools
                line_ts = await self._name_tools(line_ts)
            await asyncio.wait(
                [waiting := asyncio.create_task(self.over.wait())], timeout=POLL_SECONDS
            )
            waiting.cancel()
        await self._retract(*self._posted)

    async def _name_tools(self, ts: str | None) -> str | None:
        turn, words = self._turn, f"⏳ Using {shorten(self._tools, 200)}…"
        message = Message(words, [blocks.context(words)])
        try:
            if ts:
                await self._api.update(turn.channel_id, ts, message)
                return ts
            await self._announce(tag := _new_tag(), tag=tag, thread_ts=turn.thread_ts)
            self._posted.append(tag)  # it may arrive even if Slack's reply does not
            ts = await self._api.post(turn.channel_id, turn.thread_ts, message, tag)
            return await self._passing(ts, tag)
        except SlackError as error:
            log.warning("a sign of progress was not shown", cause=error.code)
            return ts

    async def _pump(self) -> None:
        turn = self._turn
        if self._stream and not self._stream.is_prefix_of(self._text):
            # Stopped here, since a retraction would not leave the status at "processing".
            status = "processing" if self._has_status else await self._settled_status()
            await self._retract(await self._stream.stop(status))
            self._stream = None
        if self._stream is None and " " in self._text:
            person = await self._presence.directory.person(turn.requester_id)
            await self._announce(name := _new_tag(), blank_in=turn.thread_ts)
            self._posted.append(name)
            ts = await self._api.start_stream(
                turn.channel_id, turn.thread_ts or "", person.id, person.team_id
            )
            self._stream = Stream(self._api, turn.channel_id, await self._passing(ts, name))
        if self._stream:
            await self._stream.send_new_text(self._text)

    async def _announce(self, name: str, **where: object) -> None:
        """Commit how to take a sign back, before it is shown."""
        async with self._presence.store.write() as tx:
            where["channel"] = self._turn.channel_id
            await tx.outbox.add(cleanup_lane(name), Purpose.RETRACT, 0, details=where, after=LEASE)

    async def _passing(self, ts: str, announced_as: str) -> str:
        """Have a message deleted in the end, even if this process dies."""
        self._posted.append(ts)
        async with self._presence.store.write() as tx:
            await tx.outbox.clear(cleanup_lane(announced_as))
            where = {"channel": self._turn.channel_id, "ts": ts, "is_stream": self._presence.agent}
            where["thread_ts"] = self._turn.thread_ts
            await tx.outbox.add(cleanup_lane(ts), Purpose.RETRACT, 0, details=where, after=LEASE)
        return ts

    async def _renew(self) -> None:
        async with self._presence.store.write() as tx:
            for name in (self._mark, *self._posted):
                await tx.outbox.extend_delay(cleanup_lane(name), LEASE)

    async def _retract(self, *names: str) -> None:
        if names:
            async with self._presence.store.write() as tx:
                for name in names:
                    await tx.outbox.send_now(cleanup_lane(name))

    async def _settled_status(self) -> str:
        turn = self._turn
        return await session_status(self._presence.store.read, turn.channel_id, turn.thread_ts)

    async def _status(self, status: str) -> bool:
        return await _tried(
            self._api.set_status(self._turn.channel_id, self._turn.thread_ts or "", status)
        )

    def _set_text(self, text: str) -> None:
        self._text = text


async def session_status(read: Records, channel_id: str, thread_ts: str | None) -> str:
    """A thread's status while no turn is being worked on."""
    is_waiting = thread_ts and await read.cards.any_pending_in(channel_id, thread_ts)
    return "suspended" if is_waiting else "active"


def _new_tag() -> str:
    return f"sign-{secrets.token_hex(8)}"


async def _tried(attempt: Awaitable[None]) -> bool:
    try:
        await attempt
    except (SlackError, Unreachable) as error:
        log.warning("a sign of progress was not shown", cause=str(error))
        return False
    return True
