"""The local Slack's server: the Web API, and delivery of payloads by socket or signed HTTP."""

import asyncio
import json
import secrets
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlencode

import aiohttp
from aiohttp import web
from slack_sdk.signature import SignatureVerifier

from askfirst.bot.demo.loopback import serve
from askfirst.bot.demo.slack.web_api import WebApi
from askfirst.bot.demo.slack.workspace import SlackRefusal, Workspace, require
from askfirst.bot.slack.manifest import EVENTS, SCOPES
from askfirst.storage.records import Json

ACK_SECONDS = 3.0
_RATE_LIMITED = {"ok": False, "error": "ratelimited"}
_SIGN_IN_PAGE = "<!DOCTYPE html><html><head><title>Slack</title></head><body>Sign in</body></html>"


class Unacknowledged(Exception):
    """The bot is not connected, or did not answer in time."""


@dataclass(frozen=True)
class Fault:
    """What happens in place of one ordinary reply."""

    error: str = ""
    retry_after: int | None = None
    reply_is_lost: bool = False  # the call takes effect, and then the connection drops


class LocalSlack:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.bot_token = f"xoxb-{secrets.token_hex(12)}"
        self.app_token = f"xapp-{secrets.token_hex(12)}"
        self.signing_secret = secrets.token_hex(16)
        # The app has just what its manifest asks for.
        self.scopes, self.events = set(SCOPES), set(EVENTS)
        self.api = WebApi(workspace, self.scopes)
        self.request_url: str | None = None  # set this to deliver by HTTP
        self.faults: defaultdict[str, deque[Fault]] = defaultdict(deque)
        self.calls: deque[tuple[str, Json]] = deque(maxlen=1_000)
        self.sockets: list[web.WebSocketResponse] = []
        self._tickets: set[str] = set()
        self._acks: dict[str, asyncio.Future[Json]] = {}

    @property
    def api_url(self) -> str:
        return f"{self.api.url}api/"

    @asynccontextmanager
    async def serving(self) -> AsyncIterator["LocalSlack"]:
        app = web.Application(client_max_size=64 * 1024 * 1024)
        app.router.add_route("*", "/api/{method}", self._web_api)
        app.router.add_post("/upload/{id}", self._upload)
        app.router.add_get("/files/{id}", self._download)
        app.router.add_get("/socket/{ticket}", self._socket)
        async with serve(app) as url:
            self.api.url = f"{url}/"
            yield self

    async def deliver(self, kind: str, payload: Json, retry: int = 0) -> Json:
        """Send one payload to the bot, and return what its acknowledgement carries."""
        try:
            async with asyncio.timeout(ACK_SECONDS):
                if self.request_url:
                    return await self._by_http(self.request_url, kind, payload, retry)
                return await self._by_socket(kind, payload, retry)
        except (TimeoutError, ConnectionError, aiohttp.ClientError) as error:
            raise Unacknowledged(type(error).__name__) from None

    def frame(self, kind: str, payload: Json, retry: int = 0) -> tuple[str, asyncio.Future[Json]]:
        """What to send on a socket, and a future for its acknowledgement."""
        envelope_id = secrets.token_hex(8)
        envelope = {
            "envelope_id": envelope_id,
            "type": kind,
            "payload": payload,
            "accepts_response_payload": kind != "events_api",
            "retry_attempt": retry,
            "retry_reason": "timeout" if retry else "",
        }
        ack = self._acks[envelope_id] = asyncio.get_running_loop().create_future()
        ack.add_done_callback(lambda _: self._acks.pop(envelope_id))
        return json.dumps(envelope), ack

    async def _by_socket(self, kind: str, payload: Json, retry: int) -> Json:
        if not self.sockets:
            raise ConnectionError
        text, ack = self.frame(kind, payload, retry)
        try:
            await secrets.choice(self.sockets).send_str(text)
            return await ack
        finally:
            ack.cancel()

    async def _by_http(self, url: str, kind: str, payload: Json, retry: int) -> Json:
        form = {"payload": json.dumps(payload)} if kind == "interactive" else payload
        is_event = kind == "events_api"
        body, now = json.dumps(payload) if is_event else urlencode(form), str(int(time.time()))
        signer = SignatureVerifier(self.signing_secret)
        headers = {
            "Content-Type": "application/" + ("json" if is_event else "x-www-form-urlencoded"),
            "X-Slack-Request-Timestamp": now,
            "X-Slack-Signature": signer.generate_signature(timestamp=now, body=body) or "",
        } | ({"X-Slack-Retry-Num": str(retry)} if retry else {})
        async with aiohttp.request("POST", url, data=body, headers=headers) as response:
            response.raise_for_status()
            return dict(json.loads(await response.text() or "{}"))

    async def _web_api(self, request: web.Request) -> web.Response:
        method = request.match_info["method"]
        arguments: Json = dict(request.query)
        is_json = request.content_type == "application/json" and request.can_read_body
        arguments |= await request.json() if is_json else dict(await request.post())
        self.calls.append((method, arguments))
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        fault = self.faults[method].popleft() if self.faults[method] else Fault()
        if fault.retry_after is not None:
            headers = {"Retry-After": str(fault.retry_after)}
            return web.json_response(_RATE_LIMITED, status=429, headers=headers)
        try:
            if fault.error:
                raise SlackRefusal(fault.error)
            reply = {"ok": True} | self._answer(method, token, arguments)
        except SlackRefusal as refusal:
            reply = {"ok": False, "error": str(refusal)}
        if fault.reply_is_lost and request.transport:
            request.transport.abort()
        return web.json_response(reply, headers={"x-oauth-scopes": ",".join(sorted(self.scopes))})

    async def _upload(self, request: web.Request) -> web.Response:
        file = self.workspace.files.get(request.match_info["id"])
        if file is None or file.is_shared:
            raise web.HTTPNotFound
        file.data = await request.read()
        return web.Response(text="OK")

    async def _download(self, request: web.Request) -> web.Response:
        """As Slack does, it answers a request without access with a login page and status 200."""
        is_known = request.headers.get("Authorization") == f"Bearer {self.bot_token}"
        if not is_known or "files:read" not in self.scopes:
            return web.Response(text=_SIGN_IN_PAGE, content_type="text/html")
        if (file := self.workspace.files.get(request.match_info["id"])) is None:
            raise web.HTTPNotFound
        return web.Response(body=file.data, content_type=file.info("")["mimetype"])

    def _answer(self, method: str, token: str, arguments: Json) -> Json:
        require(token, "not_authed")
        require(token in (self.bot_token, self.app_token), "invalid_auth")
        expected = self.app_token if method == "apps.connections.open" else self.bot_token
        require(token == expected, "not_allowed_token_type")
        if token == self.bot_token:
            return self.api.call(method, arguments)
        self._tickets.add(ticket := secrets.token_hex(16))
        return {"url": f"{self.api.url.replace('http', 'ws', 1)}socket/{ticket}"}

    async def _socket(self, request: web.Request) -> web.WebSocketResponse:
        if request.match_info["ticket"] not in self._tickets:
            raise web.HTTPForbidden
        self._tickets.remove(request.match_info["ticket"])
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.sockets.append(socket)
        try:
            await socket.send_json({"type": "hello", "num_connections": len(self.sockets)})
            self.workspace.touch()
            async for frame in socket:
                with suppress(KeyError, TypeError, asyncio.InvalidStateError):
                    ack = frame.json()
                    self._acks[ack["envelope_id"]].set_result(ack.get("payload") or {})
        finally:
            self.sockets.remove(socket)
        return socket
