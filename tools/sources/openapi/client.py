"""The HTTP client. Each request has a new connection, so a failure to connect sent nothing."""

import asyncio
import json
from dataclasses import dataclass, field
from functools import cache
from urllib.parse import unquote_plus, urlencode

import httpx2

from askfirst.tools.settings import is_loopback
from askfirst.tools.sources.oauth.client import OAuthClient
from askfirst.tools.sources.oauth.endpoint import TokenError
from askfirst.tools.sources.openapi.description import FORM
from askfirst.tools.sources.openapi.replies import Reply
from askfirst.tools.sources.openapi.requests import Request
from askfirst.tools.sources.openapi.settings import without_login
from askfirst.tools.tool import NoAnswerInTime, OutcomeUnknown, ToolError

MAX_REPLY_BYTES = 30_000_000
MAX_REDIRECTS = 5
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.UnsupportedProtocol)
_tls = cache(httpx2.create_ssl_context)


@dataclass(frozen=True)
class HttpClient:
    base_url: str
    timeout: float
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    query: dict[str, str] = field(default_factory=dict, repr=False)
    oauth: OAuthClient | None = None

    def __post_init__(self) -> None:
        if self.oauth:
            self.oauth.auth(self.base_url)  # The address may have come from the description.

    async def send(self, request: Request, *, is_write: bool, idempotency_key: str = "") -> Reply:
        """A successful reply. Raises ToolError if nothing was changed, or else OutcomeUnknown."""
        address, base_query = self._address(request)
        query = "&".join(filter(None, (base_query, request.query)))
        try:
            url = httpx2.URL(f"{address}?{query}" if query else address)
        except httpx2.InvalidURL as error:
            raise ToolError(f"Its address is not valid ({error}). Nothing was sent.") from None
        # After a 401 a read is sent again with a new token. A write is never sent twice.
        auth = self.oauth.auth(self.base_url, lambda _: not is_write) if self.oauth else None
        for _ in range(MAX_REDIRECTS + 1):
            reply = await self._send_once(url, request, idempotency_key, auth)
            if is_write or request.method != "GET" or not 300 <= reply.status < 400:
                return _require_success(reply)
            target = url.join(reply.headers.get("Location", ""))
            if not same_origin(str(target), self.base_url):
                raise ToolError("The API redirected to another host, which was not followed.")
            url = target
        raise ToolError(f"The API redirected more than {MAX_REDIRECTS} times.")

    def describe(self, request: Request) -> str:
        """The request, without headers, a login, or the query of `base_url` and `auth`."""
        address = without_login(self._address(request)[0])
        line = f"{request.method} {address}{'?' if request.query else ''}{request.query}"
        body = request.content
        if body and not (request.media_type or "").lower().startswith(FORM):
            body = json.dumps(request.body, ensure_ascii=False, indent=2)
        return f"{line}\n\n{body}" if body else line

    def _address(self, request: Request) -> tuple[str, str]:
        """The URL without a query, and the query of `base_url`."""
        base, _, base_query = self.base_url.partition("#")[0].partition("?")
        return base.rstrip("/") + request.path if request.path else base, base_query

    async def _send_once(
        self, url: httpx2.URL, request: Request, idempotency_key: str, auth: httpx2.Auth | None
    ) -> Reply:
        headers = httpx2.Headers({"Accept": "application/json, */*;q=0.5"})
        headers.update(self.headers)
        cookies = [each["Cookie"] for each in (headers, request.headers) if "Cookie" in each]
        headers.update(request.headers | ({"Cookie": "; ".join(cookies)} if cookies else {}))
        if idempotency_key:
            headers["Idempotency-Key"] = idempotency_key
        if request.media_type:
            headers["Content-Type"] = request.media_type
        if self.query:
            # Edit it as text: parsing the query and writing it again would encode its delimiters.
            parts = url.query.decode().split("&")
            parts = [p for p in parts if p and unquote_plus(p.partition("=")[0]) not in self.query]
            url = url.copy_with(query="&".join([*parts, urlencode(self.query)]).encode())
        content = request.content
        may_use_proxy = not is_loopback(self.base_url)
        # The connect timeout is shorter, so that it fires first if the host never answers.
        limits = httpx2.Timeout(None, connect=self.timeout / 2)
        try:
            async with (
                asyncio.timeout(self.timeout),
                httpx2.AsyncClient(timeout=limits, trust_env=may_use_proxy, verify=_tls()) as http,
                http.stream(
                    request.method, url, headers=headers, content=content, auth=auth
                ) as response,
            ):
                data = bytearray()
                async for chunk in response.aiter_bytes():
                    data += chunk
                    if len(data) > MAX_REPLY_BYTES:
                        raise OutcomeUnknown(f"The reply is over {MAX_REPLY_BYTES // 10**6} MB.")
        except TokenError:
            raise
        except _NEVER_SENT as error:
            why = str(error) or type(error).__name__
            raise ToolError(f"Cannot reach {url.host} ({why}). Nothing was sent.") from None
        except TimeoutError:
            raise NoAnswerInTime(f"The API did not answer in {self.timeout:g} seconds.") from None
        except httpx2.HTTPError as error:
            raise OutcomeUnknown(f"The API's reply was lost ({type(error).__name__}).") from None
        charset = response.encoding or "utf-8"
        return Reply(response.status_code, response.headers, bytes(data), charset, url)


def same_origin(one: str, other: str) -> bool:
    first, second = httpx2.URL(one), httpx2.URL(other)
    return (first.scheme, first.host, first.port) == (second.scheme, second.host, second.port)


def _require_success(reply: Reply) -> Reply:
    status = reply.status
    if status < 300 or status == 303:  # See Other: the write succeeded.
        return reply
    if status < 400:  # A write is never sent twice, so its redirect is not followed.
        kind = ToolError if status in (307, 308) else OutcomeUnknown
        raise kind(f"The API answered with a redirect ({status}). Check the source's `base_url`.")
    message = f"The API answered {status}: {reply.text[:20_000]}"
    raise (ToolError if status < 500 else OutcomeUnknown)(message.strip(": "))
