"""The settings of an `mcp` source."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from askfirst.tools.settings import CardSettings, Duration, Headers, LocalPath, Many, Url
from askfirst.tools.sources.base import SourceSettings, credentials_in
from askfirst.tools.sources.oauth.settings import (
    OAuthSettings,
    require_no_authorization,
    require_private,
)


class ToolSettings(CardSettings):
    preview: str | None = None
    """For a write: a read of this server that shows what it changes. It is given the arguments
    that it shares."""
    preview_args: dict[str, str] = Field(default_factory=dict)
    """The write's argument that gives each argument of the preview: `{ id = "ticket_id" }`."""
    show: Many[str] = ()
    """The fields of the preview to show and to check again. A dot goes inside one. By default,
    all."""
    sets: Many[str] = ()
    """Arguments that replace the preview's fields of the same names. They give the card its
    `after`."""

    @model_validator(mode="after")
    def _require_preview(self) -> Self:
        if not self.preview and (keys := self.model_fields_set & {"preview_args", "show", "sets"}):
            raise ValueError(f"`{min(keys)}` needs a `preview`")
        return self


class McpSettings(SourceSettings):
    command: tuple[str, ...] | None = Field(default=None, min_length=1)
    """A program and its arguments, for a server on standard input and output."""
    env: dict[str, str] = Field(default_factory=dict, repr=False)
    """Its environment. It inherits only HOME, LOGNAME, PATH, SHELL, TERM and USER."""
    cwd: LocalPath = Field(default=Path(), validate_default=True)
    """The folder in which it runs."""
    url: Url | None = None
    """In place of `command`, a server on streamable HTTP."""
    headers: Headers = Field(default_factory=dict, repr=False)
    """Sent with each request to `url`."""
    oauth: OAuthSettings | None = None
    """For `url`: a table of [OAuth client credentials](oauth.md)."""
    include: Many[str] = ("*",)
    """The server's tools to use, as names or patterns."""
    exclude: Many[str] = ()
    """Tools to leave out."""
    reads: Many[str] = ()
    """Tools that change nothing. Every other tool is a write."""
    open_world: Many[str] = ()
    """Reads whose destination the model picks, which the requester confirms."""
    trust_annotations: bool = False
    """Trust the server about which tools are read-only, and which reach the open world."""
    trust_errors: bool = False
    """Trust that a write which reports an error changed nothing. Otherwise it is unknown."""
    timeout: Duration = 30
    """For connecting, and for one call."""
    refresh: Duration = 30
    """How often to ask for the tool list, which also shows that the server is up."""
    tools: dict[str, ToolSettings] = Field(default_factory=dict)

    @field_validator("command", mode="before")
    @classmethod
    def _split_command(cls, command: Any) -> Any:
        return shlex.split(command) if isinstance(command, str) else command

    @model_validator(mode="after")
    def _require_one_transport(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("Give either `command` or `url`")
        unused = self.model_fields_set & ({"env", "cwd"} if self.url else {"headers", "oauth"})
        if unused:
            transport = "url" if self.url else "command"
            raise ValueError(f"`{min(unused)}` has no effect with `{transport}`")
        if self.oauth and self.url:
            require_private(self.url)
            require_no_authorization(self.headers)
        return self

    def secrets(self) -> Iterator[str]:
        yield from super().secrets()
        yield from credentials_in(self.headers | self.env)
