"""The `[model]` table."""

from typing import Literal, Self

from pydantic import Field, model_validator

from askfirst.bot.models.protocol import Choice, Mode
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
        if len(self.tool_choice) == 1 and self.tool_choice[0] in list(Mode):
            return Choice(Mode(self.tool_choice[0]))
        return Choice(Mode.ANY, self.tool_choice)

    @property
    def needs_key(self) -> bool:
        """With a project, Vertex AI uses Google's application credentials in place of a key."""
        return self.project is None
