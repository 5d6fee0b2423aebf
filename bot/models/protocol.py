"""The interface between the agent loop and a model, independent of any provider."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Any, Protocol

from askfirst.storage.records import Json, Tokens
from askfirst.tools.tool import Tool

TOKENS_PER_FILE = 2_000  # for estimates


@dataclass(frozen=True, slots=True)
class Proposal:
    name: str
    arguments: Any
    provider_id: str | None = None
    problem: str = ""  # why its arguments could not be read; it is then an invalid call


@dataclass(frozen=True, slots=True, eq=False)
class File:
    """An image or a PDF."""

    name: str
    media_type: str
    data: bytes


@dataclass(frozen=True, slots=True)
class UserMessage:
    """A message to the model, in the user role."""

    text: str
    files: tuple[File, ...] = ()


@dataclass(frozen=True, slots=True)
class ModelStep:
    """An earlier step of the model. If `raw` cannot be reused, it is rebuilt from the rest."""

    text: str = ""
    proposals: tuple[Proposal, ...] = ()
    results: tuple[Json, ...] = ()  # one for each proposal
    raw: Json | None = None
    model: str = ""


HistoryEntry = UserMessage | ModelStep


class ToolMode(StrEnum):
    AUTO = "auto"
    ANY = "any"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class ToolChoice:
    mode: ToolMode = ToolMode.AUTO
    names: tuple[str, ...] = ()  # with ANY: the tools to choose among; empty for all

    @classmethod
    def parse(cls, words: Sequence[str]) -> "ToolChoice":
        """From a mode's name, or from the names of tools."""
        if len(words) == 1 and words[0] in list(ToolMode):
            return cls(ToolMode(words[0]))
        return cls(ToolMode.ANY, tuple(words))


@dataclass(frozen=True, slots=True)
class ModelRequest:
    system: str
    history: Sequence[HistoryEntry]
    tools: Sequence[Tool]
    choice: ToolChoice
    on_text: Callable[[str], None] | None = None  # turns streaming on; gets all text so far
    lookup: Callable[[str], Tool | None] | None = None  # finds the tools that are not on offer

    def tool_named(self, name: str) -> Tool | None:
        if self.lookup and (tool := self.lookup(name)):
            return tool
        return next((tool for tool in self.tools if tool.name == name), None)


@dataclass(frozen=True, slots=True)
class ModelReply:
    text: str
    proposals: tuple[Proposal, ...]
    raw: Json
    tokens: Tokens
    model: str
    cut_short: bool = False


class ErrorKind(Enum):
    UNAVAILABLE = auto()  # down, timed out, or rate limited
    MALFORMED = auto()
    EMPTY = auto()
    OUT_OF_ROOM = auto()  # it reached the output limit before producing any text
    BLOCKED = auto()
    TOO_LONG = auto()
    OUT_OF_QUOTA = auto()
    MISCONFIGURED = auto()  # the key or the model's name is wrong
    REJECTED = auto()  # it refused the request as malformed
    STOPPED = auto()  # it stopped with an unknown finish reason


class ModelError(Exception):
    """The message is for the operator; `kind` decides what the requester is told."""

    def __init__(
        self,
        kind: ErrorKind,
        detail: str,
        *,
        retry_after: float | None = None,
        tokens: Tokens | None = None,
    ) -> None:
        super().__init__(detail)
        self.kind = kind
        self.retry_after = retry_after
        self.tokens = tokens or Tokens()


class Model(Protocol):
    name: str

    async def reply(self, request: ModelRequest) -> ModelReply:
        """Raises ModelError."""
