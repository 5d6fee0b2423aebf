"""Sending requests. Each has a new connection, so a failure to connect proves that nothing went."""

import asyncio
import json
from dataclasses import dataclass, field
from functools import cache
from ssl import SSLContext
from typing import Any
from urllib.parse import urlencode

import httpx2

from askfirst.tools.settings import is_loopback
from askfirst.tools.sources.openapi.description import FORM
from askfirst.tools.sources.openapi.requests import Request, pairs
from askfirst.tools.tool import ToolError, Unsure

MAX_REPLY_BYTES = 30_000_000
MAX_REDIRECTS = 5
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.UnsupportedProtocol)


@dataclass(frozen=True)
class Reply:
    status: int
    media_type: str
    data: bytes
    location: str | None

    @property
    def value(self) -> Any:
        if self.data.startswith((b"%PDF", b"PK\3\4")) or b"\0" in self.data[:1_000]:
            return f"[{len(self.data)} bytes of {self.media_type}, not shown]"
        try:
            return json.loads(self.data)
        except (ValueError, RecursionError):
            return self.data.decode(errors="replace")


@dataclass(frozen=True)
class Service:
    base_url: str
    timeout: float
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    query: dict[str, str] = field(default_factory=dict, repr=False)

    async def send(self, request: Request, *, is_write: bool, key: str = "") -> Reply:
        """A successful reply. Raises ToolError if nothing was changed, and otherwise Unsure."""
        url = httpx2.URL(
            self.base_url.rstrip("/") + request.path if request.path else self.base_url
        )
        url = (
            url.copy_merge_params(httpx2.QueryParams(tuple(request.query)))
            if request.query
            else url
        )
        for _ in range(MAX_REDIRECTS + 1):
            reply = await self._once(url, request, key)
            if not 300 <= reply.status < 400:
                return _successful(reply)
            if is_write or request.method != "GET":
                return _redirected_write(reply)
            target = url.join(reply.location or "")
            if not same_origin(str(target), self.base_url):
                raise ToolError("The API redirected to another host, which was not followed.")
            url = target
        raise ToolError(f"The API redirected more than {MAX_REDIRECTS} times.")

    async def _once(self, url: httpx2.URL, request: Request, key: str) -> Reply:
        headers = {"Accept": "application/json, */*;q=0.5"} | self.headers
        headers |= {"Idempotency-Key": key} if key else {}
        content = None
        if request.media_type == FORM:
            fields = [(k, v) for k, v in request.body.items() if v is not None]
            content = urlencode(
                [p for k, v in fields for p in pairs(k, v, {"style": "deepObject"})]
            )
        elif request.media_type:
            content = json.dumps(request.body)
        headers |= {"Content-Type": request.media_type} if request.media_type else {}
        url = url.copy_merge_params(self.query) if self.query else url
        may_use_proxy = not is_loopback(self.base_url)
        # Connecting has its own, shorter limit, so that it is the one to fire on a silent host.
        limits = httpx2.Timeout(None, connect=self.timeout / 2)
        try:
            async with (
                asyncio.timeout(self.timeout),
                httpx2.AsyncClient(timeout=limits, trust_env=may_use_proxy, verify=_tls()) as http,
                http.stream(request.method, url, headers=headers, content=content) as response,
            ):
                data = bytearray()
                async for chunk in response.aiter_bytes():
                    data += chunk
                    if len(data) > MAX_REPLY_BYTES:
                        raise Unsure(f"The reply is over {MAX_REPLY_BYTES // 10**6} MB.")
        except _NEVER_SENT as error:
            why = str(error) or type(error).__name__
            raise ToolError(f"Cannot reach {url.host} ({why}). Nothing was sent.") from None
        except TimeoutError:
            raise Unsure(f"The API did not answer in {self.timeout:g} seconds.") from None
        except httpx2.HTTPError as error:
            raise Unsure(f"The API's reply was lost ({type(error).__name__}).") from None
        media_type = response.headers.get("Content-Type", "").partition(";")[0]
        return Reply(
            response.status_code, media_type, bytes(data), response.headers.get("Location")
        )


def same_origin(one: str, other: str) -> bool:
    first, second = httpx2.URL(one), httpx2.URL(other)
    return (first.scheme, first.host, first.port) == (second.scheme, second.host, second.port)


def _successful(reply: Reply) -> Reply:
    if reply.status < 300:
        return reply
    words = f"The API answered {reply.status}: {reply.data[:20_000].decode(errors='replace')}"
    raise (ToolError if reply.status < 500 else Unsure)(words.strip(": "))


def _redirected_write(reply: Reply) -> Reply:
    """A write is never sent twice, so its redirect is not followed."""
    if reply.status == 303:  # "it is done; see there"
        return reply
    kind = ToolError if reply.status in (307, 308) else Unsure
    raise kind(f"The API answered with a redirect ({reply.status}). Check the source's `base_url`.")


@cache
def _tls() -> SSLContext:
    return httpx2.create_ssl_context()
