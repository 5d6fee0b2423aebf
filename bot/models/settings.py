"""The `[model]` table."""

from typing import Literal, Self, get_args

from pydantic import Field, SecretStr, model_validator

from askfirst.bot.models.protocol import ToolChoice
from askfirst.storage.records import Tokens
from askfirst.tools.settings import Duration, Many, Section, Url

Provider = Literal["gemini", "openai", "anthropic", "none"]
NO_PROVIDER = "none"
PROVIDERS: tuple[Provider, ...] = get_args(Provider)


class Endpoint(Section):
    provider: Provider = "gemini"
    """Whose API: `"gemini"`, `"openai"` or `"anthropic"`. `"none"` is no model at all."""
    name: str = Field(default="gemini-3.8-flash", pattern=r"^[\w./@:-]+$")
    """The model. Only Gemini has a default."""
    base_url: Url | None = None
    """Another address for the API, such as a gateway or a server of your own."""
    api_key: SecretStr | None = None
    """Replaces the provider's usual variable. Write `"${MY_KEY}"`, and keep it in `.env`."""
    vertex: bool = False
    """Use Vertex AI instead of the Developer API."""
    project: str | None = None
    """With `vertex`: use Google's application credentials in this project, and no key."""
    location: str | None = None
    """With `project`: the region, `global` unless set."""
    max_output_tokens: int | None = Field(default=None, ge=16)
    """For one reply, thinking included. Unless set, the model's own; for Anthropic, 16,000."""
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
        return self

    @property
    def key_variable(self) -> str:
        return f"{self.provider.upper()}_API_KEY"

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
