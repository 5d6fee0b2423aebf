"""One source's access token: keeping it fresh, and putting it on HTTP requests."""

import asyncio
import math
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from functools import cached_property
from time import monotonic
from typing import Any, NoReturn

import httpx2
import structlog

from askfirst.tools.issued_tokens import IssuedTokens
from askfirst.tools.sources.base import S, Source
from askfirst.tools.sources.oauth.endpoint import Grant, TokenError, request_token
from askfirst.tools.sources.oauth.settings import OAuthSettings, require_private
from askfirst.tools.tool import DefinitionError

log = structlog.get_logger()

REFRESH_SECONDS = 300.0  # before it expires, or a quarter of its life if that is less
LAST_USE_SECONDS = 30.0  # the same, or a tenth: a request needs time to arrive
RETRY_SECONDS = 5.0  # between refreshes that fail while the old token is still good
DOUBTED_SECONDS = 60.0  # the age at which a token that met a 403 is replaced

MayResend = Callable[[httpx2.Request], bool]


class OAuthClient:
    def __init__(
        self, settings: OAuthSettings, scrub: Callable[[str], str], timeout: float = 30
    ) -> None:
        """`scrub` is the source's, which learns each token. `timeout` is that of one call."""
        self._settings, self._scrub = settings, scrub
        # Connecting may take half of a call's time. Both must fail before the call times out,
        # since a timeout does not prove that nothing was sent.
        self._timeout = timeout / 3
        self.issued: IssuedTokens = getattr(scrub, "tokens", None) or IssuedTokens()
        self._grant: Grant | None = None
        self._asked_at = self._refresh_at = self._use_until = -math.inf
        self._failure: TokenError | None = None  # of the last request for a token
        self._fetching: asyncio.Task[Grant | TokenError] | None = None
        self._fetched = asyncio.Event()

    @property
    def has_token(self) -> bool:
        return self._grant is not None and monotonic() < self._use_until

    async def token(self) -> str:
        """A token that has not expired. It waits only if there is none. Raises TokenError."""
        if self._grant and self.has_token:
            if monotonic() >= self._refresh_at:
                self._start_fetch()
            self.issued.add(self._grant.token)
            return self._grant.token
        # Callers share the request, so one that is cancelled must not cancel it.
        outcome = await asyncio.shield(self._start_fetch())
        if isinstance(outcome, TokenError):
            raise TokenError(outcome.cause)
        return outcome.token

    def discard(self, token: str) -> None:
        """Stop using a token that was refused. If it has been replaced already, nothing changes."""
        if self._grant and self._grant.token == token:
            self._grant = self._failure = None

    def doubt(self, token: str) -> None:
        """Replace it soon. It may lack a permission that has been granted since."""
        if self._grant and self._grant.token == token and not self._failure:
            self._refresh_at = min(self._refresh_at, self._asked_at + DOUBTED_SECONDS)

    async def keep_fresh(self) -> NoReturn:
        """For the end of `Source.run`. Raises TokenError once there is no token to be had.

        The source is then down, so approved writes wait instead of failing one after another.
        """
        while not self._failure or self.has_token:
            self._fetched.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(max(self._refresh_at - monotonic(), 1)):
                    await self._fetched.wait()
            if monotonic() >= self._refresh_at and not self._fetched.is_set():
                await asyncio.shield(self._start_fetch())
        raise TokenError(self._failure.cause)

    def auth(self, url: str, may_resend: MayResend = lambda _: False) -> httpx2.Auth:
        """For an httpx2.AsyncClient. Only requests to the origin of `url` get the token.

        After a 401, a request for which `may_resend` is true is sent once more, with a new token.
        """
        try:
            return _BearerAuth(self, httpx2.URL(require_private(url)), may_resend)
        except (ValueError, httpx2.InvalidURL) as error:
            raise DefinitionError(f"{error}.") from None

    def warnings(self) -> list[str]:
        """For `askfirst doctor`. A provider may grant less than it was asked for, with no error."""
        if self._grant is None or (granted := self._grant.scopes) is None:
            return []
        return [
            f"its OAuth token was granted without the scope {scope}."
            for scope in self._settings.scope
            if scope not in granted and not scope.endswith("/.default")
        ]

    def _start_fetch(self) -> asyncio.Task[Grant | TokenError]:
        if self._fetching is None or self._fetching.done():
            self._fetching = asyncio.create_task(self._fetch())
        return self._fetching

    async def _fetch(self) -> Grant | TokenError:
        asked_at = monotonic()
        try:
            grant = await request_token(self._settings, self._timeout, self._scrub)
        except TokenError as error:
            if self.has_token and not self._failure:
                log.warning(
                    "a token was not refreshed, and is used till it expires", why=error.cause
                )
            self._failure, self._refresh_at = error, monotonic() + RETRY_SECONDS
            return error
        finally:
            self._fetched.set()
        self.issued.add(grant.token)
        self._grant, self._failure, self._asked_at = grant, None, asked_at
        expires_at = asked_at + grant.lifetime
        self._refresh_at = expires_at - min(REFRESH_SECONDS, grant.lifetime / 4)
        self._use_until = expires_at - min(LAST_USE_SECONDS, grant.lifetime / 10)
        return grant


class _BearerAuth(httpx2.Auth):
    def __init__(self, client: OAuthClient, url: httpx2.URL, may_resend: MayResend) -> None:
        self._client, self._origin, self._may_resend = client, _origin(url), may_resend

    def sync_auth_flow(self, request: httpx2.Request) -> NoReturn:
        raise TypeError("OAuth needs an httpx2.AsyncClient.")

    async def async_auth_flow(
        self, request: httpx2.Request
    ) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        if _origin(request.url) != self._origin:
            yield request
            return
        # If a token that is brand new is refused, another would be too.
        for _ in range(2 if self._client.has_token else 1):
            token = await self._client.token()
            request.headers["Authorization"] = f"Bearer {token}"
            response = yield request
            if response.status_code == 403:
                self._client.doubt(token)
            if response.status_code != 401:
                return
            self._client.discard(token)
            if not self._may_resend(request):
                return


def _origin(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


class UsesOAuth(Source[S]):
    """A built-in source whose settings have `timeout` and an optional `oauth`."""

    @cached_property
    def oauth(self) -> OAuthClient | None:
        settings: Any = self.settings
        return OAuthClient(settings.oauth, self.scrub, settings.timeout) if settings.oauth else None

    async def warnings(self) -> list[str]:
        return self.oauth.warnings() if self.oauth else []
