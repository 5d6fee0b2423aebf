"""One request to a token endpoint, with the client credentials grant of RFC 6749."""

import asyncio
import base64
import json
import re
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from urllib.parse import quote_plus, urlsplit

import httpx2

from askfirst.tools.issued_tokens import MIN_LENGTH
from askfirst.tools.settings import is_loopback
from askfirst.tools.sources.base import SourceUnavailable
from askfirst.tools.sources.oauth.settings import OAuthSettings
from askfirst.tools.tool import Json, ToolError
from askfirst.tools.values import REDACTED

MAX_REPLY_BYTES = 100_000
MAX_TOKEN_CHARS = 16_000
MAX_QUOTED_CHARS = 300
DEFAULT_LIFETIME, MAX_LIFETIME = 300.0, 86_400.0
_ADVICE = {
    "invalid_client": "Check `client_id`, `client_secret` and `client_auth`, and that the secret "
    "has not expired.",
    "unauthorized_client": "Check `client_id`, and that it may use the client credentials grant.",
    "unsupported_grant_type": "Allow the client credentials grant for this client.",
    "invalid_scope": "Check `scope`.",
    "invalid_target": "Check `resource` and `audience`.",
    "invalid_resource": "Check `scope` and `resource`.",
    "access_denied": "Check the secret, and that this client may use that `audience` or `scope`.",
}
_default_tls = cache(httpx2.create_ssl_context)


class TokenError(ToolError, SourceUnavailable, httpx2.RequestError):
    """There is no token, so the request that needed one was not sent.

    In a tool it is a failure, and in `Source.run` an outage. As an error of the HTTP client's, it
    fails one MCP request and leaves the connection open for those that are under way.
    """

    def __init__(self, cause: str) -> None:
        super().__init__(f"No OAuth token: {cause}")
        self.cause = cause


@dataclass(frozen=True)
class Grant:
    token: str = field(repr=False)
    lifetime: float  # seconds
    scopes: tuple[str, ...] | None  # None if the provider does not say


async def request_token(
    settings: OAuthSettings, timeout: float, scrub: Callable[[str], str]
) -> Grant:
    """Raises TokenError. Only the error fields of a reply are quoted: the rest may hold a token."""
    host = urlsplit(settings.token_url).netloc
    try:
        async with asyncio.timeout(timeout):
            status, data = await _post(settings, await asyncio.to_thread(_tls, settings))
    except TokenError:
        raise
    except TimeoutError:
        raise TokenError(f"{host} did not answer in {timeout:.3g} seconds.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        # A protocol error quotes the bytes that it could not parse.
        why = str(error) if isinstance(error, httpx2.ConnectError) else ""
        raise TokenError(f"cannot reach {host} ({why or type(error).__name__}).") from None
    if 300 <= status < 400:
        raise TokenError(
            f"{host} answered with a redirect ({status}), which is not followed. Check `token_url`."
        )
    if len(data) > MAX_REPLY_BYTES:
        raise TokenError(f"{host} answered {status}, with over {MAX_REPLY_BYTES // 1000} kB.")
    reply = _as_object(data)
    if reply and reply.get("error"):
        raise TokenError(f"{host} answered {status}, {_describe_error(reply, settings, scrub)}")
    if status == 429 or status >= 500:
        raise TokenError(f"{host} answered {status}. It is down or busy.")
    if status in (401, 403):
        raise TokenError(f"{host} answered {status}. {_ADVICE['invalid_client']}")
    if reply is None:
        raise TokenError(f"{host} answered {status}, but not JSON. Check `token_url`.")
    if status >= 400 or not reply.get("access_token"):
        raise TokenError(f"{host} answered {status}, with no `access_token`. Check `token_url`.")
    return _as_grant(reply, host)


def _basic_login(settings: OAuthSettings) -> str:
    """RFC 6749 has each half form-encoded first, unlike ordinary basic authentication."""
    halves = (settings.client_id, settings.client_secret.get_secret_value())
    return base64.b64encode(":".join(map(quote_plus, halves)).encode()).decode()


async def _post(settings: OAuthSettings, tls: ssl.SSLContext) -> tuple[int, bytes]:
    headers = {"Accept": "application/json"}
    form = {
        "grant_type": "client_credentials",
        "scope": " ".join(settings.scope),
        "audience": settings.audience,
        "resource": settings.resource,
    }
    if settings.client_auth == "basic":
        headers["Authorization"] = f"Basic {_basic_login(settings)}"
    else:
        form["client_id"] = settings.client_id
        form["client_secret"] = settings.client_secret.get_secret_value()
    form = {name: value for name, value in form.items() if value}
    url = settings.token_url
    async with (
        httpx2.AsyncClient(timeout=None, trust_env=not is_loopback(url), verify=tls) as http,
        http.stream("POST", url, data=form, headers=headers, follow_redirects=False) as response,
    ):
        data = bytearray()
        async for chunk in response.aiter_bytes():
            data += chunk
            if len(data) > MAX_REPLY_BYTES:
                break
    return response.status_code, bytes(data)


def _tls(settings: OAuthSettings) -> ssl.SSLContext:
    if settings.ca_file is None:
        return _default_tls()
    try:
        return ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise TokenError(f"cannot load `ca_file` ({error.strerror}).") from None


def _as_object(data: bytes) -> Json | None:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _describe_error(reply: Json, settings: OAuthSettings, scrub: Callable[[str], str]) -> str:
    code, description = reply["error"], reply.get("error_description")
    said = f"{code}: {description}" if description else str(code)
    if len(secret := settings.client_secret.get_secret_value()) >= MIN_LENGTH:
        for as_sent in (_basic_login(settings), quote_plus(secret)):
            said = said.replace(as_sent, REDACTED)
    # Microsoft adds a trace id and the time, which would make each failure look like a new one.
    said = " ".join(re.split(r"\sTrace ID:", scrub(said))[0].split())[:MAX_QUOTED_CHARS].rstrip(".")
    return f"{said}. {_ADVICE.get(str(code), '')}".rstrip()


def _as_grant(reply: Json, host: str) -> Grant:
    token, scope = reply["access_token"], reply.get("scope")
    if not (isinstance(token, str) and re.fullmatch(f"[!-~]{{1,{MAX_TOKEN_CHARS}}}", token)):
        raise TokenError(
            f"the `access_token` from {host} does not fit a header. It must be at most "
            f"{MAX_TOKEN_CHARS:,} printable characters, with no space."
        )
    # Providers have many words for a bearer token, so only the kinds that need a key are refused.
    if (kind := str(reply.get("token_type")).lower()) in ("dpop", "mac", "pop"):
        raise TokenError(f"{host} gave a token of type {kind}. Only bearer tokens are supported.")
    scopes = tuple(re.split(r"[\s,]+", scope)) if isinstance(scope, str) else None
    return Grant(token, _lifetime(reply.get("expires_in")), scopes)


def _lifetime(expires_in: Any) -> float:
    """Some providers give it as text, and some leave it out."""
    try:
        seconds = float(expires_in)
    except (TypeError, ValueError, OverflowError):
        return DEFAULT_LIFETIME
    return min(seconds, MAX_LIFETIME) if seconds > 0 else DEFAULT_LIFETIME
