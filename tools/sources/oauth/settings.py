"""The `oauth` table, which is the same in every source that has one."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from askfirst.tools.settings import LocalPath, Section, Url, is_loopback


def require_private(url: str) -> str:
    """Raises ValueError unless a secret or a token can safely be sent to this address."""
    parts = urlsplit(url)
    if "@" in parts.netloc:
        raise ValueError("With `oauth`, an address cannot have a login in it")
    if not parts.hostname or parts.port == 0:  # `port` raises if it is not a number
        raise ValueError("Write a whole address, starting with https://")
    if parts.scheme != "https" and not is_loopback(url):
        raise ValueError(
            f"OAuth credentials would travel to {parts.hostname} in the clear. Use https://"
        )
    return url


def require_no_authorization(headers: Iterable[str]) -> None:
    if "authorization" in map(str.lower, headers):
        raise ValueError("`oauth` sets the Authorization header. Take that out of `headers`")


def _split_spaces(value: Any) -> Any:
    return value.split() if isinstance(value, str) else value


class OAuthSettings(Section):
    token_url: Annotated[Url, AfterValidator(require_private)]
    """The provider's [token endpoint](oauth.md). HTTPS, unless it is on this machine."""
    client_id: str = Field(min_length=1)
    """The id under which the bot is registered there."""
    client_secret: SecretStr = Field(min_length=1)
    """Write `"${NAME}"`, and keep it in `.env`."""
    client_auth: Literal["body", "basic"] = "body"
    """Where the id and the secret go: in the `"body"`, or in a `"basic"` Authorization header."""
    scope: Annotated[tuple[str, ...], BeforeValidator(_split_spaces)] = ()
    """What to ask for: a list, or one text with spaces between."""
    audience: str | None = None
    """The API that the token is for, if the provider asks for it by this name."""
    resource: str | None = None
    """The same, for a provider that calls it `resource`."""
    ca_file: LocalPath | None = None
    """A private certificate authority, for `token_url`."""
