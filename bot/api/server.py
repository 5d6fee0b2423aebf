"""Serving the API: listening, and the checks that every request passes before its route."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from mcp.server.streamable_http import check_accept_headers
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from askfirst.bot.api.calls import CallService
from askfirst.bot.api.clients import Clients
from askfirst.bot.api.errors import ApiError, as_api_error, bad_request, unavailable
from askfirst.bot.api.limits import RequestLimiter
from askfirst.bot.api.mcp_server import McpTools
from askfirst.bot.api.routes import Routes
from askfirst.bot.api.settings import ApiSettings
from askfirst.bot.approvals.people import Unreachable
from askfirst.bot.runtime.monitoring import PortTaken
from askfirst.bot.runtime.workers import cancel_and_wait
from askfirst.storage.sql import Unavailable

MCP_PATHS = ("/mcp", "/mcp/")
BODY_SECONDS = 30.0
KEEP_ALIVE_SECONDS = 75  # longer than a proxy's usual 60, so that it is the one that closes
STOP_SECONDS = 2


@asynccontextmanager
async def serving(
    settings: ApiSettings, clients: Clients, calls: CallService
) -> AsyncIterator[str]:
    """Yields the address. Raises PortTaken."""
    # Without sessions, any replica can take any request. `Front` limits the body.
    mcp = StreamableHTTPSessionManager(
        McpTools(calls).server(), stateless=True, max_request_body_size=2**31
    )
    mcp_routes = [Route(path, StreamableHTTPASGIApp(mcp), methods=["POST"]) for path in MCP_PATHS]
    router = Router([*Routes(calls).table(), *mcp_routes], redirect_slashes=False)
    config = uvicorn.Config(
        Front(router, clients),
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=STOP_SECONDS,
    )
    with _listening(settings) as listener:
        server, is_ready = _Server(config), asyncio.Event()

        async def serve() -> None:
            async with mcp.run():
                is_ready.set()
                await server.serve([listener])

        host, port = listener.getsockname()[:2]
        tasks = [asyncio.create_task(each) for each in (serve(), calls.waiters.watch())]
        try:
            await is_ready.wait()
            yield f"http://{f'[{host}]' if ':' in host else host}:{port}"
        finally:
            calls.waiters.close()  # Each waiting client is told how its call stands.
            server.should_exit = True
            await asyncio.wait(tasks[:1], timeout=STOP_SECONDS + 1)
            await cancel_and_wait(*tasks)
            await calls.stop()


class Front:
    """Refuses web pages and unknown tokens, applies the limits, and turns errors into JSON."""

    def __init__(self, routes: ASGIApp, clients: Clients) -> None:
        self._routes, self._clients, self._limiter = routes, clients, RequestLimiter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        origin, settings = Headers(scope=scope).get("origin"), self._clients.config().settings
        app: ASGIApp = self._respond
        if origin and _is_listed(origin, settings):
            # A browser asks first, with no token, and hides an answer that does not name its page.
            app = CORSMiddleware(
                app,
                allow_origins=[origin],
                allow_methods=["GET", "POST", "DELETE"],
                allow_headers=["*"],
                expose_headers=["Location", "Retry-After", "Idempotent-Replayed"],
            )
        await app(scope, receive, send)

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_answered, allow = False, dict[str, str]()

        async def answer(message: Message) -> None:
            nonlocal has_answered
            has_answered = True
            await send(message)

        try:
            await self._handle(scope, receive, answer)
            return
        except ClientDisconnect:
            return
        except HTTPException as refusal:
            code = "not_found" if refusal.status_code == 404 else "bad_method"
            problem = (
                "There is no such route, or it takes another method. MCP is a POST to /mcp "
                "(streamable HTTP). For the rest, see /v1/openapi.json."
            )
            error, allow = ApiError(refusal.status_code, code, problem), dict(refusal.headers or {})
        except (Unreachable, Unavailable) as cause:
            # Whoever has no valid token must not learn what is down, or for whom.
            is_known = "askfirst.client" in scope
            error = unavailable(cause if is_known else Exception("The token could not be checked"))
        except Exception as cause:
            error = as_api_error(cause)
        if not has_answered:
            response = JSONResponse(error.body, error.status, error.headers | allow)
            await response(scope, receive, send)

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        headers = request.headers
        _refuse_web_pages(headers, self._clients.config().settings)
        client = await self._clients.identify(headers.get("authorization", ""))
        scope.update({"askfirst.client": client, "app": self})  # With "app", the router raises.
        with self._limiter.admitting(client):
            body = await _read_body(request, client.settings.max_body_bytes)
            if scope["path"] in MCP_PATHS and scope["method"] == "POST":
                _require_mcp_headers(request)
            unread: list[Message] = [{"type": "http.request", "body": body}]

            async def replay() -> Message:
                return unread.pop() if unread else await receive()

            await self._routes(scope, replay, send)


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The bot handles them."""
        yield


def _is_listed(origin: str | None, settings: ApiSettings | None) -> bool:
    return settings is not None and any(origin == each.rstrip("/") for each in settings.origins)


def _refuse_web_pages(headers: Headers, settings: ApiSettings | None) -> None:
    origin = headers.get("origin")
    is_from_page = origin is not None or headers.get("sec-fetch-site") in (
        "cross-site",
        "same-site",
    )
    if is_from_page and not _is_listed(origin, settings):
        problem = "A request from a web page is refused, unless `origins` under [api] lists it."
        raise ApiError(403, "cross_site", problem)


def _require_mcp_headers(request: Request) -> None:
    """The SDK would refuse it too, but not in JSON."""
    if not request.headers.get("content-type", "").lower().startswith("application/json"):
        raise bad_request("Send the header Content-Type: application/json.")
    if not all(check_accept_headers(request)):
        raise bad_request("Send the header Accept: application/json, text/event-stream.")


async def _read_body(request: Request, limit: int) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise ApiError(413, "too_large", f"A body can have at most {limit:,} bytes.")
    except TimeoutError:
        raise ApiError(408, "too_slow", f"The body took over {BODY_SECONDS:g} seconds.") from None
    return bytes(body)


def _listening(settings: ApiSettings) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        listener = socket.create_server(
            (settings.host, settings.port), family=family, backlog=2_048
        )
    except OSError as error:
        raise PortTaken(
            f"Cannot serve the API on {settings.host}:{settings.port}: {error.strerror}. Change "
            "`host` or `port` under [api]."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it.
    return listener
