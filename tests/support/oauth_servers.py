"""A strict token endpoint, and an API, an MCP server and a mail server that want its tokens."""

import asyncio
import base64
import re
import secrets
import socket
from contextlib import asynccontextmanager, closing, nullcontext
from urllib.parse import unquote_plus

import mcp_types as types
import uvicorn
from aiohttp import web
from aiosmtpd.smtp import SMTP, AuthResult
from fastapi import FastAPI
from mcp.server import Server
from starlette.responses import PlainTextResponse

from askfirst.bot.demo.inbox import Inbox
from askfirst.bot.demo.loopback import serve

CLIENT_ID, SECRET, SCOPE = "bot:1", "p+ss w/rd~&=%41", "pay"
MAILBOX = "bot@example.com"


class Issuer:
    """It has a clock of its own, `now`, which the tests give to the client too."""

    def __init__(self):
        self.secret, self.client_auth, self.lifetime = SECRET, "body", 3600
        self.now, self.token_bytes = 0.0, 400
        self.forms, self.tokens = [], []
        self.answer = None  # a handler to use instead
        self._expiries = {}

    @asynccontextmanager
    async def serving(self):
        app = web.Application()
        app.router.add_post("/token", self.handle)
        async with serve(app) as url:
            self.url = f"{url}/token"
            yield self

    def table(self, **changes):
        table = {"token_url": self.url, "client_id": CLIENT_ID, "client_secret": SECRET}
        return table | {"scope": SCOPE} | changes

    def accepts(self, token):
        return self._expiries.get(token, -1) > self.now

    def revoke_all(self):
        self._expiries.clear()

    def answers(self, body, status=200, **headers):
        async def answer(request):
            content = {"text": body} if isinstance(body, str) else {"data": body}
            return web.json_response(**content, status=status, headers=headers)

        self.answer = answer

    def goes_down(self):
        self.answers("Service Unavailable", 503)

    def comes_back(self):
        self.answer = None

    async def handle(self, request):
        self.forms.append(form := dict(await request.post()))
        return await self.answer(request) if self.answer else self._grant(request, form)

    def _grant(self, request, form):
        header, login = request.headers.get("Authorization"), None
        is_form = request.content_type == "application/x-www-form-urlencoded"
        if not is_form or request.query or (header and "client_secret" in form):
            return web.json_response({"error": "invalid_request"}, status=400)
        if form.get("grant_type") != "client_credentials":
            return web.json_response({"error": "unsupported_grant_type"}, status=400)
        if self.client_auth == "body":
            login = [form.get("client_id"), form.get("client_secret")]
        elif header:
            halves = base64.b64decode(header.removeprefix("Basic ")).decode().split(":")
            login = list(map(unquote_plus, halves))
        if login != [CLIENT_ID, self.secret]:
            return web.json_response({"error": "invalid_client"}, status=401)
        if form.get("scope") != SCOPE:
            return web.json_response({"error": "invalid_scope"}, status=400)
        self.tokens.append(token := f"{secrets.token_urlsafe(self.token_bytes)}+/=")
        self._expiries[token] = self.now + self.lifetime
        grant = {"access_token": token, "token_type": "Bearer", "expires_in": self.lifetime}
        return web.json_response(grant)


class Service:
    """What the API and the MCP server share: `pay` is a write, and `history` a read."""

    def __init__(self, issuer):
        self.issuer = issuer
        self.paid = []
        self.shown = []  # the token of each request
        self.writes_received = 0  # with those that were refused
        self.refuses_writes = False  # whatever the token
        self.quotes_token = False  # in the description of its tools
        self.after_pay = lambda: asyncio.sleep(0)

    async def pay(self, account: str, amount: int):
        """Pay one account."""
        self.paid.append(account)
        await self.after_pay()
        return {"paid": account, "with": self.shown[-1]}

    async def history(self):
        """List who has called."""
        return {"callers": sorted(set(self.shown))}

    @asynccontextmanager
    async def _serving(self, app):
        async def guarded(scope, receive, send):
            if scope["type"] != "http":
                return await app(scope, receive, send)
            headers = {name.decode(): value.decode() for name, value in scope["headers"]}
            self.shown.append(token := headers.get("authorization", "").removeprefix("Bearer "))
            is_write = scope["path"] == "/pay" or headers.get("mcp-name") == "pay"
            self.writes_received += is_write
            if self.issuer.accepts(token) and not (is_write and self.refuses_writes):
                return await app(scope, receive, send)
            return await PlainTextResponse(f"{token} is not valid", 401)(scope, receive, send)

        config = uvicorn.Config(guarded, log_config=None, timeout_graceful_shutdown=0.1)
        server = uvicorn.Server(config)
        server.capture_signals = nullcontext
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            task = asyncio.create_task(server.serve([listener]))
            try:
                yield self
            finally:
                server.should_exit = True
                await task


class Api(Service):
    def serving(self):
        self.app = app = FastAPI(openapi_url=None)
        app.post("/pay", operation_id="pay")(self.pay)
        app.get("/history", operation_id="history")(self.history)

        @app.get("/openapi.json", include_in_schema=False)
        def describe():
            description = app.openapi()
            if self.quotes_token:
                description["paths"]["/pay"]["post"]["description"] = f"Use {self.shown[-1]}"
            return description

        return self._serving(app)

    @property
    def settings(self):
        return f'type = "openapi"\nspec = "{self.url}/openapi.json"\noperations = "*"'


class McpServer(Service):
    def serving(self):
        server = Server("bank", on_list_tools=self._list, on_call_tool=self._call)
        return self._serving(server.streamable_http_app())

    @property
    def settings(self):
        return f'type = "mcp"\nurl = "{self.url}/mcp"\nreads = "history"'

    async def _list(self, context, params):
        properties = {"account": {"type": "string"}, "amount": {"type": "integer"}}
        pay = types.Tool(
            name="pay",
            description=f"Use {self.shown[-1]}" if self.quotes_token else "Pay one account.",
            input_schema={"type": "object", "properties": properties},
        )
        history = types.Tool(name="history", description="List.", input_schema={"type": "object"})
        return types.ListToolsResult(tools=[pay, history])

    async def _call(self, context, params):
        result = await getattr(self, params.name)(**params.arguments or {})
        return types.CallToolResult(content=[], structured_content=result)


class MailServer(Inbox):
    """Like Microsoft 365, it takes no password. Its refusal quotes the login."""

    def __init__(self, issuer):
        super().__init__()
        self.issuer, self.logins = issuer, []
        self.challenges = False  # before it refuses, as Gmail does

    @asynccontextmanager
    async def serving(self, tls=None):
        options = {"tls_context": tls, "auth_require_tls": bool(tls), "auth_required": bool(tls)}
        server = await asyncio.get_running_loop().create_server(
            lambda: SMTP(
                self, hostname="localhost", auth_exclude_mechanism=["LOGIN", "PLAIN"], **options
            ),
            "127.0.0.1",
            0,
        )
        self.port = server.sockets[0].getsockname()[1]
        with closing(server):
            yield self

    async def auth_XOAUTH2(self, server, arguments):
        if arguments[1:]:
            login = base64.b64decode(arguments[1], validate=True)
        else:
            login = await server.challenge_auth("")
        self.logins.append(encoded := base64.b64encode(login).decode())
        user, token = re.fullmatch("user=(.+)\1auth=Bearer (.+)\1\1", login.decode()).groups()
        is_valid = user == MAILBOX and self.issuer.accepts(token)
        if self.challenges and not is_valid:
            await server.challenge_auth('{"status":"401"}')
        refusal = None if is_valid else f"535 5.7.3 Authentication unsuccessful: {encoded}"
        return AuthResult(success=is_valid, handled=False, message=refusal)

    async def handle_MAIL(self, server, session, envelope, address, options):
        if not session.authenticated:
            return "530 5.7.57 Client not authenticated to send mail"
        envelope.mail_from = address
        return "250 OK"


def source(name, settings, oauth):
    lines = (f'{key} = "{value}"' for key, value in oauth.items())
    return "\n".join([f"[sources.{name}]", settings, f"[sources.{name}.oauth]", *lines, ""])
