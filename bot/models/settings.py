"""The `[model]` table."""

from typing import Literal, Self

from pydantic import Field, model_validator

from askfirst.bot.models.protocol import Choice
from askfirst.storage.records import Tokens
from askfirst.tools.settings import Duration, Many, Section, Url


class ModelSettings(Section):
    provider: Literal["gemini"] = "gemini"
    """Whose API to call."""
    name: str = Field(default="gemini-3.8-flash", pattern=r"^[\w./@:-]+$")
    """The model."""
    base_url: Url | None = None
    """Another address for the API, such as a gateway."""
    vertex: bool = False
    """Use Vertex AI in place of the Developer API."""
    project: str | None = None
    """With `vertex`: use Google's application credentials in this project, and no key."""
    location: str | None = None
    """With `project`: the region, `global` unless set."""
    instructions: str = Field(default="", max_length=100_000)
    """Added to the prompt: what the company does, its currency, its words."""
    tool_choice: Many[str] = Field(default=("auto",), min_length=1)
    """`"auto"`, `"any"`, `"none"`, or tools to choose among. Forcing holds for a turn's first
    step."""
    timeout: Duration = 90
    """For one request."""
    attempts: int = Field(default=4, ge=1, le=10)
    """Tries of a request that fails for the moment, with at most 90 s of waiting in all."""

    @model_validator(mode="after")
    def _project_means_vertex(self) -> Self:
        if (self.project or self.location) and not self.vertex:
            raise ValueError("`project` and `location` are for Vertex AI: add `vertex = true`")
        if self.location and not self.project:
            raise ValueError("`location` needs a `project`")
        return self

    @property
    def choice(self) -> Choice:
        return Choice.named(self.tool_choice)

    @property
    def needs_key(self) -> bool:
        """With a project, Vertex AI uses Google's application credentials in place of a key."""
        return self.project is None


class Price(Section):
    input: float = Field(ge=0)
    """For a million tokens read, in any one currency. The table is named after the model."""
    output: float = Field(ge=0)
    """For a million written, thinking included."""
    cached: float | None = Field(default=None, ge=0)
    """For a million read from the provider's cache. As `input`, unless set."""

    def of(self, tokens: Tokens) -> float:
        cached = self.input if self.cached is None else self.cached
        read = (tokens.input - tokens.cached) * self.input + tokens.cached * cached
        return (read + (tokens.output + tokens.thinking) * self.output) / 1e6
