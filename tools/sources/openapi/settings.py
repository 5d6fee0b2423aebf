"""The settings of an `openapi` source."""

import base64
import re
from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, SecretStr, ValidationInfo, field_validator, model_validator

from askfirst.tools.settings import CardSettings, Duration, Headers, Many, Name, Section, Url
from askfirst.tools.sources.base import SourceSettings, credentials_in
from askfirst.tools.sources.oauth.settings import (
    OAuthSettings,
    require_no_authorization,
    require_private,
)
from askfirst.tools.tool import Kind
from askfirst.tools.values import REDACTED

Slashes = Literal["keep", "encode", "refuse"]
_CREDENTIAL = re.compile(
    r"(token|secret|password|(api|access|routing|service|integration)[_-]?key)$", re.I
)


class Auth(Section):
    bearer: SecretStr | None = None
    """A token for the Authorization header."""
    key: SecretStr | None = None
    """An API key. It goes where the description says, unless `header` or `query` is set."""
    header: str | None = None
    """The header that carries `key`."""
    query: str | None = None
    """The query parameter that carries `key`."""
    username: str | None = None
    """For basic authentication."""
    password: SecretStr | None = None
    """For basic authentication."""

    @model_validator(mode="after")
    def _require_one_method(self) -> Self:
        valid = ({"bearer"}, {"key"}, {"key", "header"}, {"key", "query"}, {"username", "password"})
        if self.model_fields_set not in valid:
            raise ValueError(
                "Give `bearer`; or `key`, with `header` or `query`; or `username` and `password`"
            )
        for secret in (self.bearer, self.key):
            if secret and not re.fullmatch(r"[ -~]+", secret.get_secret_value()):
                raise ValueError("The token has a line break, or another stray character")
        return self

    @property
    def authorization(self) -> str | None:
        if self.password is not None:
            login = f"{self.username}:{self.password.get_secret_value()}"
            return f"Basic {base64.b64encode(login.encode()).decode()}"
        if self.bearer:
            return f"Bearer {self.bearer.get_secret_value().removeprefix('Bearer ')}"
        return None


class ToolSettings(CardSettings):
    operation: str | None = None
    """Its id, or its method and path, as in `"GET /orders/{id}"`. By default, this table's name."""
    kind: Kind | None = None
    """`"read"` or `"write"`. By default GET is a read, and the rest are writes."""
    description: str | None = None
    """Replaces the API's own description."""
    preview: str | None = None
    """For a write: a GET that shows what it changes. It is given the arguments that it shares."""
    preview_args: dict[str, str] = Field(default_factory=dict)
    """The write's argument that gives each parameter of the preview: `{ ref = "branch" }`."""
    show: Many[str] | None = None
    """The fields of the preview to show and to check again, as in `fields`. By default, all."""
    fields: Many[str] | None = Field(default=None, min_length=1)
    """The fields of the reply to keep. A dot goes inside one: `"user.login"`. By default, all."""
    fixed: dict[str, JsonValue] = Field(default_factory=dict, repr=False)
    """Arguments that always have this value, and that nobody can set. They add to the source's."""
    slashes: dict[str, Slashes] = Field(default_factory=dict)
    """As for the source, for this tool alone."""
    writable: Many[str] = ()
    """Names of fields, at any depth, that the description wrongly marks `readOnly`."""

    @model_validator(mode="after")
    def _require_preview(self) -> Self:
        if self.preview_args and not self.preview:
            raise ValueError("`preview_args` needs a `preview`")
        return self

    def kind_of(self, method: str) -> Kind:
        return self.kind or (Kind.READ if method == "GET" else Kind.WRITE)


class OpenApiSettings(SourceSettings):
    spec: str = Field(min_length=1)
    """The description: a file or a URL, in JSON or YAML."""
    base_url: Url | None = None
    """The API's address. By default, the description's first server."""
    operations: Many[str] = ()
    """The operations to make tools of: ids, or methods and paths, with `*` for any text."""
    auth: Auth | None = None
    oauth: OAuthSettings | None = None
    """In place of a fixed token: a table of [OAuth client credentials](oauth.md)."""
    headers: Headers = Field(default_factory=dict, repr=False)
    """Sent with each request."""
    fixed: dict[str, JsonValue] = Field(default_factory=dict, repr=False)
    """Values for arguments of these names, in every tool that has one: `{ owner = "acme" }`."""
    slashes: dict[str, Slashes] = Field(default_factory=dict)
    """For a path argument, what to do with a slash: `"keep"`, `"encode"` as %2F, or `"refuse"`."""
    timeout: Duration = 20
    """For one request."""
    tools: dict[Name, ToolSettings] = Field(default_factory=dict)

    @field_validator("spec")
    @classmethod
    def _resolve_path(cls, spec: str, info: ValidationInfo) -> str:
        is_url = spec.startswith(("http://", "https://"))
        return spec if is_url or not info.context else str(info.context["folder"] / spec)

    @model_validator(mode="after")
    def _require_a_tool(self) -> Self:
        if not self.operations and not self.tools:
            raise ValueError('Pick `operations`, as in operations = ["GET /orders/*"]')
        return self

    @model_validator(mode="after")
    def _check_oauth(self) -> Self:
        if self.oauth:
            require_no_authorization(self.headers)
            if self.auth and (
                self.auth.authorization or (self.auth.header or "").lower() == "authorization"
            ):
                raise ValueError("`auth` and `oauth` both set the Authorization header. Keep one")
            if self.base_url:
                require_private(self.base_url)
        return self

    def secrets(self) -> Iterator[str]:
        yield from super().secrets()
        yield from credentials_in(self.headers)
        for values in (self.fixed, *(options.fixed for options in self.tools.values())):
            yield from _fixed_credentials(values)
        if self.auth:
            yield from credentials_in({"Authorization": self.auth.authorization or ""})


def without_credentials(value: Any) -> Any:
    """Fixed values as people may see them."""
    if isinstance(value, dict):
        return {
            name: REDACTED if _CREDENTIAL.search(name) else without_credentials(item)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return list(map(without_credentials, value))
    return without_login(value) if isinstance(value, str) else value


def without_login(url: str) -> str:
    return re.sub(r"(?<=://)[^/?#\s]*@", "", url)


def _fixed_credentials(values: dict[str, JsonValue]) -> Iterator[str]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _fixed_credentials(value)
        elif isinstance(value, str) and _CREDENTIAL.search(name):
            yield value
