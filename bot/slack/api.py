"""Slack's Web API. Every request leaves through here, and everything shown is sanitised here."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import aiohttp
import structlog
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from askfirst.bot.slack import message_size
from askfirst.bot.slack.blocks import Message, sanitised
from askfirst.bot.slack.text import for_stream
from askfirst.storage.records import Json
from askfirst.tools.settings import is_loopback

log = structlog.get_logger()

TIMEOUT = 15
BAD_TOKEN = {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}
_TOO_LARGE = {"msg_blocks_too_long", "msg_blocks_too_many", "msg_too_long", "view_too_large"}
_TAG = "askfirst_message"
# A bad token counts as retryable, so that queued messages survive until it is replaced.
_RETRYABLE = BAD_TOKEN | {
    *("ratelimited", "rate_limited", "message_limit_exceeded", "update_failed"),
    *("internal_error", "fatal_error", "service_unavailable", "request_timeout"),
    *("team_added_to_org", "org_login_required", "external_channel_migrating"),
}


class SlackError(Exception):
    """A failed request. If it is retryable, it may or may not have arrived."""

    retryable = True

    def __init__(self, code: str, retry_after: float | None = None, detail: str = "") -> None:
        super().__init__(code)
        self.code = code
        self.retry_after = retry_after
        self.detail = detail  # Slack's explanation, which may quote what was sent


class PermanentError(SlackError):
    retryable = False


class InvalidBlocks(PermanentError):
    """Slack will not show these blocks, but may show simpler ones."""


class TooLarge(InvalidBlocks):
    pass


@dataclass(frozen=True)
class Identity:
    user_id: str
    bot_id: str | None
    team_id: str
    team_name: str
    enterprise_id: str | None
    url: str
    scopes: frozenset[str] | None  # None if a proxy has dropped the header

    def link(self, channel_id: str, ts: str, thread_ts: str | None) -> str:
        thread = f"?thread_ts={thread_ts}&amp;cid={channel_id}" if thread_ts else ""
        return f"{self.url.rstrip('/')}/archives/{channel_id}/p{ts.replace('.', '')}{thread}"


@dataclass(eq=False)
class Api:
    client: AsyncWebClient
    session: aiohttp.ClientSession

    async def identity(self) -> Identity:
        reply = await self.call("auth.test")
        scopes = {k.lower(): v for k, v in reply.headers.items()}.get("x-oauth-scopes")
        return Identity(
            reply["user_id"],
            reply.get("bot_id"),
            reply["team_id"],
            reply.get("team", ""),
            reply.get("enterprise_id"),
            reply.get("url", "https://slack.com/"),
            frozenset(s.strip() for s in scopes.split(",")) if scopes is not None else None,
        )

    async def socket_url(self, app_token: str) -> str:
        return str((await self.call("apps.connections.open", app_token=app_token))["url"])

    async def user(self, user_id: str) -> Json:
        return dict((await self.call("users.info", user=user_id, include_locale=True))["user"])

    async def user_with_email(self, email: str) -> Json:
        return dict((await self.call("users.lookupByEmail", email=email))["user"])

    async def group(self, group_id: str) -> list[str]:
        return list((await self.call("usergroups.users.list", usergroup=group_id))["users"])

    async def direct_channel(self, user_id: str) -> str:
        return str((await self.call("conversations.open", users=user_id))["channel"]["id"])

    async def channel(self, channel_id: str) -> Json:
        return dict((await self.call("conversations.info", channel=channel_id))["channel"])

    async def members(self, channel_id: str) -> set[str]:
        """The first 20,000 at most."""
        pages = self._pages("conversations.members", "members", 20, 1_000, channel=channel_id)
        return {member async for member in pages}

    async def post(self, channel_id: str, thread_ts: str | None, message: Message, tag: str) -> str:
        reply = await self.call(
            "chat.postMessage",
            channel=channel_id,
            thread_ts=thread_ts,
            unfurl_links=False,
            unfurl_media=False,
            metadata={"event_type": _TAG, "event_payload": {"tag": tag}},
            **sanitised(message),
        )
        return str(reply["ts"])

    async def find(self, channel_id: str, thread_ts: str | None, tag: str) -> str | None:
        """The message that was posted with this tag, if it arrived."""
        return await anext(self.tagged(channel_id, thread_ts, tag), None)

    async def tagged(self, channel_id: str, thread_ts: str | None, tag: str) -> AsyncIterator[str]:
        where: Json = {"channel": channel_id, "include_all_metadata": True}
        if thread_ts:
            messages = self._pages("conversations.replies", "messages", ts=thread_ts, **where)
        else:
            messages = self._pages("conversations.history", "messages", max_pages=2, **where)
        async for message in messages:
            if message.get("metadata", {}).get("event_payload", {}).get("tag") == tag:
                yield str(message["ts"])

    async def find_empty_message(self, channel_id: str, thread_ts: str, user_id: str) -> str | None:
        """This user's first empty message in the thread, such as a stream with no text yet."""
        where: Json = {"channel": channel_id, "ts": thread_ts, "include_all_metadata": True}
        async for message in self._pages("conversations.replies", "messages", **where):
            text = (message.get("text") or "").strip()
            has_content = text or message.get("files") or message.get("metadata")
            if message.get("user") == user_id and not has_content:
                return str(message["ts"])
        return None

    async def update(self, channel_id: str, ts: str, message: Message) -> None:
        await self.call("chat.update", channel=channel_id, ts=ts, **sanitised(message))

    async def post_ephemeral(
        self, channel_id: str, thread_ts: str | None, user_id: str, message: Message
    ) -> None:
        """Split if it is too large. In a thread, Slack shows it only if there are replies."""
        where: Json = {"channel": channel_id, "thread_ts": thread_ts, "user": user_id}
        await send_in_parts(
            lambda part, _: self.call("chat.postEphemeral", **where, **sanitised(part)), message
        )

    async def tell_privately(
        self, channel_id: str, thread_ts: str | None, user_id: str, message: Message
    ) -> None:
        """Tell one person, by an ephemeral message if Slack allows it, or else a direct one.

        Best effort, for when the database is down. Otherwise use `Outbox.reply`.
        """
        try:
            with suppress(SlackError):
                if channel_id:
                    await self.post_ephemeral(channel_id, thread_ts, user_id, message)
                    return
            await self.post(await self.direct_channel(user_id), None, message, "private")
        except SlackError as error:
            log.warning("a private reply was not delivered", user=user_id, error=error.code)

    async def thread(
        self, channel_id: str, thread_ts: str, after: str | None, before: str
    ) -> list[Json]:
        where: Json = {"channel": channel_id, "ts": thread_ts, "oldest": after, "latest": before}
        pages = self._pages("conversations.replies", "messages", max_pages=10_000, **where)
        # Slack repeats the thread's first message, whatever the bounds.
        within = {
            m["ts"]: m
            async for m in pages
            if Decimal(after or 0) < Decimal(m["ts"]) < Decimal(before)
        }
        return list(within.values())

    async def message(self, channel_id: str, thread_ts: str | None, ts: str) -> Json | None:
        where: Json = {"channel": channel_id, "ts": thread_ts or ts, "oldest": ts, "latest": ts}
        reply = await self.call("conversations.replies", inclusive=True, **where)
        return next((message for message in reply["messages"] if message["ts"] == ts), None)

    async def delete(self, channel_id: str, ts: str) -> None:
        await self.call("chat.delete", channel=channel_id, ts=ts)

    async def react(self, channel_id: str, ts: str, name: str) -> None:
        await self.call("reactions.add", channel=channel_id, timestamp=ts, name=name)

    async def unreact(self, channel_id: str, ts: str, name: str) -> None:
        await self.call("reactions.remove", channel=channel_id, timestamp=ts, name=name)

    async def set_status(self, channel_id: str, thread_ts: str, status: str) -> None:
        await self.call(
            "agents.sessions.setStatus", channel_id=channel_id, thread_ts=thread_ts, status=status
        )

    async def start_stream(self, channel_id: str, thread_ts: str, user_id: str, team: str) -> str:
        where: Json = {"channel": channel_id, "thread_ts": thread_ts}
        recipient = {"recipient_user_id": user_id, "recipient_team_id": team}
        return str((await self.call("chat.startStream", **where, **recipient))["ts"])

    async def append(self, channel_id: str, ts: str, whole_words: str) -> None:
        markdown = for_stream(whole_words)
        await self.call("chat.appendStream", channel=channel_id, ts=ts, markdown_text=markdown)

    async def stop_stream(self, channel_id: str, ts: str, status: str = "active") -> None:
        """This also sets the session's status."""
        await self.call("chat.stopStream", channel=channel_id, ts=ts, session_status=status)

    async def open_view(self, trigger_id: str, view: Json) -> str:
        opened = await self.call("views.open", trigger_id=trigger_id, view=sanitised(view))
        return str(opened["view"]["id"])

    async def update_view(self, view_id: str, view: Json) -> None:
        await self.call("views.update", view_id=view_id, view=sanitised(view))

    async def publish_home(self, user_id: str, view: Json) -> None:
        await self.call("views.publish", user_id=user_id, view=sanitised(view))

    async def _pages(
        self, method: str, key: str, max_pages: int = 100, size: int = 200, **arguments: Any
    ) -> AsyncIterator[Any]:
        cursor = None
        for _ in range(max_pages):
            reply = await self.call(method, cursor=cursor, limit=size, **arguments)
            for item in reply[key]:
                yield item
            if not (cursor := (reply["response_metadata"] or {}).get("next_cursor")):
                return

    async def call(self, method: str, **arguments: Any) -> AsyncSlackResponse:
        send = getattr(self.client, method.replace(".", "_"))
        try:
            reply: AsyncSlackResponse = await send(**arguments)
        except SlackApiError as error:
            raise _as_slack_error(error.response) from None
        except (aiohttp.ClientError, SlackClientError, TimeoutError, UnicodeDecodeError) as error:
            raise SlackError(f"no answer: {type(error).__name__}") from None
        return reply


@asynccontextmanager
async def open_api(url: str, token: str) -> AsyncIterator[Api]:
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=TIMEOUT)) as session:
        # The SDK's default handler resends a post whose reply was lost, and so posts it twice.
        client = AsyncWebClient(
            token, url.rstrip("/") + "/", timeout=TIMEOUT, session=session, retry_handlers=[]
        )
        if is_loopback(url):
            client.proxy = None
        yield Api(client, session)


def _as_slack_error(response: Any) -> SlackError:
    data: Any = getattr(response, "data", None)
    code = data.get("error") if isinstance(data, dict) else None
    status = getattr(response, "status_code", 0)
    after = {k.lower(): v for k, v in response.headers.items()}.get("retry-after", "")
    kind: type[SlackError] = PermanentError
    if code is None or code in _RETRYABLE or status == 429 or status >= 500:
        kind = SlackError
    elif code in _TOO_LARGE:
        kind = TooLarge
    elif code in ("invalid_blocks", "invalid_blocks_format"):
        kind = InvalidBlocks
    retry_after = float(after) if after.isdigit() else None
    return kind(code or f"HTTP {status}", retry_after, _detail(data) if code else "")


async def send_in_parts(
    send: Callable[[Message, str], Awaitable[object]], message: Message, label: str = ""
) -> int:
    """Send a message, and split it while Slack finds it too large. Returns the number of parts.

    `send` also gets a label for each part, which is the same at every attempt.
    """
    try:
        await send(message, label)
    except TooLarge:
        if not (smaller := message_size.split(message)):
            raise
        return sum([await send_in_parts(send, p, f"{label}-{n}") for n, p in enumerate(smaller)])
    return 1


def _detail(data: Json) -> str:
    messages = (data.get("response_metadata") or {}).get("messages") or data.get("errors") or []
    needed = [f"needs the scope {data['needed']}"] if data.get("needed") else []
    return "; ".join(map(str, [*messages, *needed]))
