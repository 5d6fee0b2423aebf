"""The `[model]` table."""

import json
import re
from typing import Any, Literal, Self, get_args

import httpx2
from pydantic import Field, SecretStr, model_validator

from askfirst.bot.models.protocol import ToolChoice
from askfirst.storage.records import Tokens
from askfirst.tools.settings import Duration, Many, Section, Url

Provider = Literal["gemini", "openai", "anthropic", "openai-compatible", "none"]
NO_PROVIDER = "none"
PROVIDERS: tuple[Provider, ...] = get_args(Provider)
COMPATIBLE = "openai-compatible"
_SET_BY_ASKFIRST = ("model", "messages", "tools", "tool_choice", "stream", "n")


class Endpoint(Section):
    provider: Provider = "gemini"
    """Whose API: `"gemini"`, `"openai"`, `"anthropic"`, or `"openai-compatible"` for Chat
    Completions at `base_url`. `"none"` is no model at all."""
    name: str = Field(default="gemini-3.8-flash", pattern=r"^[\w./@:-]+$")
    """The model. Only Gemini has a default."""
    base_url: Url | None = None
    """Another address for the API, such as a gateway or a server of your own."""
    api_key: SecretStr | None = None
    """Replaces the provider's usual variable; `"openai-compatible"` has none. Write
    `"${MY_KEY}"`, and keep it in `.env`."""
    vertex: bool = False
    """Use Vertex AI instead of the Developer API."""
    project: str | None = None
    """With `vertex`: use Google's application credentials in this project, and no key."""
    location: str | None = None
    """With `project`: the region, `global` unless set."""
    max_output_tokens: int | None = Field(default=None, ge=16)
    """For one reply, thinking included. Unless set, the model's own; for Anthropic, 16,000."""
    context_tokens: int | None = Field(default=None, ge=1024)
    """With `"openai-compatible"`: the server's context size. A longer request is not sent."""
    extra_body: dict[str, Any] = Field(default_factory=dict)
    """With `"openai-compatible"`: more keys for each request, such as `temperature`."""
    timeout: Duration = 90
    """For one request."""
    attempts: int = Field(default=4, ge=1, le=10)
    """How often a request is tried after temporary errors, with at most 90 s of waiting in all."""

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.provider not in ("gemini", NO_PROVIDER) and "name" not in self.model_fields_set:
            raise ValueError(f'with `provider = "{self.provider}"`, give the model\'s `name` too')
        if self.provider != "gemini" and self.vertex:
            raise ValueError("`vertex` is for Gemini alone")
        if (self.project or self.location) and not self.vertex:
            raise ValueError("`project` and `location` are for Vertex AI: add `vertex = true`")
        if self.location and not self.project:
            raise ValueError("`location` needs a `project`")
        if self.provider == COMPATIBLE:
            self._check_server()
            self._check_request()
        elif self.context_tokens or self.extra_body:
            raise ValueError(f'`context_tokens` and `extra_body` need `provider = "{COMPATIBLE}"`')
        return self

    def _check_server(self) -> None:
        if not self.base_url:
            raise ValueError(
                f'with `provider = "{COMPATIBLE}"`, give the server\'s `base_url`, such as '
                '"http://127.0.0.1:8080/v1"'
            )
        try:
            path = httpx2.URL(self.base_url).path
        except httpx2.InvalidURL:
            raise ValueError("`base_url` is not a valid address") from None
        if path.rstrip("/").endswith("/chat/completions"):
            raise ValueError("leave /chat/completions out of `base_url`: it is added")
        if self.api_key and not re.fullmatch(r"[!-~]*", self.api_key.get_secret_value()):
            raise ValueError("`api_key` has a space, a curly quote or another stray character")

    def _check_request(self) -> None:
        for key in filter(self.extra_body.__contains__, _SET_BY_ASKFIRST):
            raise ValueError(f"`extra_body` cannot set `{key}`")
        try:
            json.dumps(self.extra_body, allow_nan=False)
        except (TypeError, ValueError):
            raise ValueError("`extra_body` is sent as JSON, which has no dates or nan") from None
        if self.context_tokens and (self.max_output_tokens or 0) >= self.context_tokens:
            raise ValueError("`max_output_tokens` must be less than `context_tokens`")

    @property
    def key_variable(self) -> str:
        """Empty for `openai-compatible`: one variable would send one server's key to another."""
        return "" if self.provider == COMPATIBLE else f"{self.provider.upper()}_API_KEY"

    @property
    def needs_key(self) -> bool:
        """A Vertex project uses Google's credentials, and a self-hosted server may need no key."""
        if self.provider == NO_PROVIDER:
            return False
        return self.project is None if self.provider == "gemini" else self.base_url is None


class ModelSettings(Endpoint):
    instructions: str = Field(default="", max_length=100_000)
    """Added to the prompt: what the company does, its currency, its vocabulary."""
    tool_choice: Many[str] = Field(default=("auto",), min_length=1)
    """`"auto"`, `"any"`, `"none"`, or tools to choose among. Forcing holds for a turn's first
    step."""
    fallback: Endpoint | None = None

    @model_validator(mode="after")
    def _check_fallback(self) -> Self:
        if self.fallback and NO_PROVIDER in (self.provider, self.fallback.provider):
            raise ValueError(f'`provider = "{NO_PROVIDER}"` cannot have a fallback, or be one')
        return self

    @property
    def choice(self) -> ToolChoice:
        return ToolChoice.parse(self.tool_choice)

    @property
    def endpoints(self) -> list[Endpoint]:
        return [self, self.fallback] if self.fallback else [self]

    def with_only(self, label: str) -> Self:
        """A copy whose only model is `[PROVIDER:]NAME`, with that provider's configured access."""
        prefix, _, rest = label.partition(":")
        provider, name = (prefix, rest) if prefix in PROVIDERS else (self.provider, label)
        matching = [known for known in self.endpoints if known.provider == provider]
        endpoint = min(matching, key=lambda known: known.name != name, default=Endpoint())
        keys = {key: getattr(endpoint, key) for key in Endpoint.model_fields}
        return self.model_copy(update=keys | {"provider": provider, "name": name, "fallback": None})


class Price(Section):
    input: float = Field(ge=0)
    """The price of a million input tokens, in any one currency. Name the table after the model."""
    output: float = Field(ge=0)
    """The price of a million output tokens, thinking included."""
    cached: float | None = Field(default=None, ge=0)
    """The price of a million cached input tokens. The same as `input`, unless set."""

    def cost(self, tokens: Tokens) -> float:
        cached = self.input if self.cached is None else self.cached
        read = (tokens.input - tokens.cached) * self.input + tokens.cached * cached
        return (read + (tokens.output + tokens.thinking) * self.output) / 1e6
