"""Checks the tokens, and receives Slack's events by Socket Mode or by HTTP."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import structlog
from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.async_app import AsyncApp

from askfirst.bot.runtime.workers import cancel_and_wait
from askfirst.bot.slack.api import BAD_TOKEN, Api, Identity, SlackError
from askfirst.bot.slack.listeners import EventListener, SocketHandler
from askfirst.bot.slack.manifest import SCOPES
from askfirst.bot.slack.settings import EVENTS_PATH, ConnectionProblem
from askfirst.storage.records import Json

log = structlog.get_logger()

CONNECT_SECONDS = 30
PING_SECONDS = 5.0
MAX_MISSED_PINGS = 12  # after this many with no live socket, the client is rebuilt
_NEEDED_TO_START = ("chat:write", "users:read")


async def check_bot_token(api: Api) -> Identity:
    try:
        identity = await api.identity()
    except SlackError as error:
        fix = "Copy the Bot User OAuth Token (xoxb-…) from the app's OAuth & Permissions page."
        raise _token_problem(api, "SLACK_BOT_TOKEN", error, fix) from None
    if identity.bot_id is None:
        raise ConnectionProblem("SLACK_BOT_TOKEN is a person's token. Use the bot's (xoxb-…).")
    return identity


async def check_app_token(api: Api, app_token: str) -> str:
    """Returns an address for the first socket."""
    try:
        return await api.socket_url(app_token)
    except SlackError as error:
        fix = (
            "Under Basic Information > App-Level Tokens, make one (xapp-…) with the scope "
            "connections:write, and turn Socket Mode on."
        )
        raise _token_problem(api, "SLACK_APP_TOKEN", error, fix) from None


def check_scopes(identity: Identity, *, require_all: bool) -> None:
    missing = [] if identity.scopes is None else [s for s in SCOPES if s not in identity.scopes]
    listed = ", ".join(f"{scope} (to {SCOPES[scope]})" for scope in missing)
    problem = (
        f"The Slack app lacks these scopes: {listed}. Add them under OAuth & Permissions, and "
        "reinstall the app."
    )
    if any(require_all or scope in _NEEDED_TO_START for scope in missing):
        raise ConnectionProblem(problem)
    if missing:
        log.warning(problem)


@asynccontextmanager
async def socket_mode(
    app: AsyncApp,
    listener: EventListener,
    api: Api,
    app_token: str,
    *,
    is_only_process: bool = True,
) -> AsyncIterator[Callable[[], bool]]:
    """Yields a function that tells whether the socket is open and answers pings."""
    got_hello = asyncio.Event()
    handler: SocketHandler | None = None

    def is_alive() -> bool:
        client = handler.client if handler else None
        if client is None or client.current_session is None or client.current_session.closed:
            return False
        return time.time() - (client.last_ping_pong_time or time.time()) < PING_SECONDS * 3

    async def on_message(client: Any, message: Json, raw: str | None) -> None:
        if message.get("type") != "hello":
            return
        if is_only_process and not got_hello.is_set() and message.get("num_connections", 1) > 1:
            log.warning(
                "another process is connected with this SLACK_APP_TOKEN, and will take some of the "
                "messages; give each installation a Slack app of its own"
            )
        got_hello.set()

    async def stay_connected(url: str | None) -> None:
        nonlocal handler
        # The SDK reconnects by itself, but has been known to spin for hours without succeeding.
        while True:
            handler = SocketHandler(app, listener, app_token, PING_SECONDS)
            handler.client.proxy = api.client.proxy
            handler.client.wss_uri = url
            handler.client.message_listeners.append(on_message)
            connecting = asyncio.create_task(handler.connect_async())  # type: ignore[no-untyped-call]
            try:
                missed = 0
                while missed < MAX_MISSED_PINGS:
                    await asyncio.sleep(PING_SECONDS)
                    missed = 0 if await handler.client.is_connected() else missed + 1
            finally:
                connecting.cancel()
                await handler.close_async()  # type: ignore[no-untyped-call]
            log.error("the socket to Slack has been down too long; starting afresh")
            url = None

    supervisor = asyncio.create_task(stay_connected(await check_app_token(api, app_token)))
    try:
        try:
            await asyncio.wait_for(got_hello.wait(), CONNECT_SECONDS)
        except TimeoutError:
            raise ConnectionProblem(
                "Slack accepted the tokens, but its socket did not open. Does a firewall or a "
                "proxy block WebSockets?"
            ) from None
        yield is_alive
    finally:
        await cancel_and_wait(supervisor)


@asynccontextmanager
async def http_mode(app: AsyncApp, host: str, port: int) -> AsyncIterator[Callable[[], bool]]:
    async def handle(request: web.Request) -> web.Response:
        try:
            response = await app.async_dispatch(await to_bolt_request(request))
            return await to_aiohttp_response(response)
        except (ValueError, AttributeError, TypeError):  # Bolt parses before it verifies
            return web.Response(status=400)

    server = web.Application(client_max_size=4 * 1024 * 1024)
    server.router.add_post(EVENTS_PATH, handle)
    runner = web.AppRunner(server, access_log=None, shutdown_timeout=3)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise ConnectionProblem(
                f"Cannot listen on {host}:{port}: {error.strerror}. Change `host` or `port` under "
                "[slack]."
            ) from None
        yield lambda: True
    finally:
        await runner.cleanup()


def _token_problem(api: Api, variable: str, error: SlackError, fix: str) -> ConnectionProblem:
    if error.retryable and error.code not in BAD_TOKEN:
        return ConnectionProblem(
            f"Cannot reach Slack at {api.client.base_url} ({error.code}). Check the network, and "
            "`api_url` under [slack]."
        )
    return ConnectionProblem(f"Slack refused {variable} ({error.code}). {fix}")
