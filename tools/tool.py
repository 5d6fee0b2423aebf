"""What a tool is, whichever source it comes from."""

import hashlib
import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

Json = dict[str, Any]


class Kind(StrEnum):
    READ = "read"
    WRITE = "write"


class ToolError(Exception):
    """Nothing was changed. The message goes to the model, and onto the card."""


class Stale(ToolError):
    """The data no longer matches `ctx.preview`, and nothing was changed. People are asked again."""


class OutcomeUnknown(Exception):
    """A write may or may not have happened. Unlike other exceptions, its message is shown."""


class InvalidArguments(Exception):
    """The arguments do not fit the tool. The message lets the model correct them."""

    def __init__(self, problems: list[tuple[str, str]]) -> None:
        self.problems = problems  # (path, what is wrong); the path may be empty
        super().__init__("; ".join(f"{path}: {what}" if path else what for path, what in problems))


class DefinitionError(Exception):
    """A tool or a source is wrongly defined. The message tells the operator what to fix."""


@dataclass(frozen=True)
class Change:
    """What a write will do. `before` is None for something new, and `after` for a deletion."""

    before: Any = None
    after: Any = None


# Values for `Change.after` when a preview cannot predict it.
UNFORESEEN = "(decided by the system)"
FIRST_PAGE = "(decided by the system; `before` is only a first page)"
# A source's own undo tool has this suffix on its name, and takes the old values in this argument.
UNDO_SUFFIX, RESTORE = "_undo", "restore"


@dataclass(frozen=True)
class Context:
    """What the bot knows about a call. The model can neither see nor set it."""

    user_id: str
    channel_id: str
    email: str | None = None
    approvers: tuple[str, ...] = ()
    idempotency_key: str = ""
    preview: Change | None = None  # the preview that was approved, as JSON values
    call_id: int = 0  # the number on the card; 0 in a preview
    result: Any = None  # in an undo function: what the write returned, as JSON values
    turn_id: int | None = field(default=None, repr=False)  # for the bot's own tools


@dataclass(frozen=True)
class ResultWithExtras:
    """A result for the model, and a CSV file or a chart for the requester."""

    result: Any
    csv: str = ""
    chart: Json | None = None
    whole: Any = None  # the result before it was truncated for the model


class Undo:
    """The call that reverses another: `Undo(set_price, sku=sku, cents=2999)`."""

    def __init__(self, tool: "Tool | str", /, **arguments: Any) -> None:
        self.tool = tool if isinstance(tool, str) else tool.name
        self.arguments = arguments


@dataclass(frozen=True)
class Arguments:
    """Validated arguments, with defaults filled in."""

    exact: Json  # what is stored, shown and run; a decimal is a string
    plain: Json  # what conditions see; a decimal is a number


class Tool(ABC):
    name: str
    kind: Kind
    description: str
    schema: Json  # of the arguments, with references inlined
    implementation: str  # for the fingerprint: whatever decides what it does, such as its code
    has_preview: bool = False
    has_undo: bool = False
    open_world: bool = False  # a read whose destination the model picks
    personal: bool = False  # what it does depends on who asks
    sensitive: tuple[str, ...] = ()  # fields that the log masks
    timeout: float | None = None
    max_result_chars: int | None = None
    undoes: "Tool | None" = None  # if set, only that tool's Undo button can propose this one

    @property
    def rule_names(self) -> tuple[str, ...]:
        """The names that a rule can match. An undo tool also matches the rules of its write."""
        return (self.name, self.undoes.name) if self.undoes else (self.name,)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of its definition. If that changes, earlier approvals no longer count."""
        definition = [self.name, self.kind, self.description, self.schema, self.implementation]
        return hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()

    @property
    def summary(self) -> str:
        return " ".join(self.description.split("\n\n")[0].split())

    @abstractmethod
    def validate(self, proposed: object) -> Arguments:
        """Raises InvalidArguments."""

    @abstractmethod
    async def execute(self, arguments: Json, context: Context) -> object: ...

    async def describe_change(self, arguments: Json, context: Context) -> Change | None:
        return None

    async def undo_call(self, arguments: Json, context: Context) -> Undo | None:
        return None
