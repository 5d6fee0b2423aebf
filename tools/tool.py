"""What a tool is, whichever source it comes from."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from types import MappingProxyType
from typing import Any

from askfirst.language import Text

Json = dict[str, Any]
MAX_TITLE_CHARS = 80


class Kind(StrEnum):
    READ = "read"
    WRITE = "write"


class ToolError(Exception):
    """Nothing was changed. The message goes to the model, and onto the card."""


class Stale(ToolError):
    """The data no longer matches `ctx.preview`, and nothing was changed. People are asked again."""


class OutcomeUnknown(Exception):
    """A write may or may not have happened. Unlike other exceptions, its message is shown."""


class NoAnswerInTime(OutcomeUnknown):
    """The other system may still be working on the write."""


class InvalidArguments(Exception):
    """The arguments do not fit the tool. The message lets the model correct them."""

    def __init__(self, problems: list[tuple[str, str]]) -> None:
        self.problems = problems  # (path, what is wrong); the path may be empty
        parts = [Text("{path}: {what}", path=p, what=what) if p else what for p, what in problems]
        super().__init__(Text("{problems:clauses}", problems=parts))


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
# A source's own undo tool has this suffix on its name, and takes what to put back in this argument.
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
    # The rest is for the bot's own tools and sources.
    turn_id: int | None = field(default=None, repr=False)
    may_rehearse: bool = field(default=False, repr=False)  # The gate has logged that it will.
    can_undo: bool = field(default=True, repr=False, compare=False)  # False for a sheet's row
    saved: Json | None = field(default=None, repr=False)  # the rows that an undo puts back


@dataclass(frozen=True)
class ResultWithExtras:
    """A result for the model, and a CSV file or a chart for the requester."""

    result: Any
    csv: str = ""
    chart: Json | None = None
    whole: Any = None  # the result before it was truncated for the model
    file_note: str = ""  # what the model is told of the file, if that is sent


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


@dataclass(frozen=True)
class LabelRead:
    """The read that says what the value of another tool's argument stands for."""

    tool: str
    argument: str | None = None  # the read's argument that takes the value
    field: str | None = None  # of its result; by default, the one that looks like a name

    def argument_of(self, read: "Tool", name: str) -> str | None:
        """The read's argument for the value of `name`, or None if that is ambiguous."""
        known = read.schema["properties"]
        if self.argument or name in known:
            return self.argument or name
        candidates = list(read.schema.get("required") or known)
        return candidates[0] if len(candidates) == 1 else None

    def arguments_for(self, read: "Tool", name: str, value: str | int) -> Json:
        """One system's id may be a number where another's is text."""
        argument = self.argument_of(read, name) or name
        wanted = read.schema["properties"].get(argument, {}).get("type")
        if wanted == "integer" and re.fullmatch(r"0|-?[1-9][0-9]{0,30}", str(value)):
            return {argument: int(value)}
        if wanted == "array":
            return {argument: [value]}
        return {argument: str(value) if wanted == "string" else value}


class Tool(ABC):
    name: str
    kind: Kind
    description: str
    schema: Json  # of the arguments, with references inlined
    implementation: str  # for the fingerprint: whatever decides what it does, such as its code
    own_summary: str = ""  # a built-in tool's, which can be translated
    title: str = ""  # for its card; not in the fingerprint, and nor are the labels
    labels: Mapping[str, LabelRead] = MappingProxyType({})  # by argument
    keywords: str = ""  # more words that a search finds it by; not in the fingerprint
    has_preview: bool = False
    preview_fields: frozenset[str] | None = None  # all that its records can have, if that is known
    has_effects: bool = False  # Its preview is a TableChange, even if that can show no rows.
    rehearses: bool = False  # Its preview runs it and rolls back, if `Context.may_rehearse`.
    max_preview_chars: int = 200_000
    has_undo: bool = False
    needs_person: bool = False  # A rule that allows it only lets its requester confirm it.
    reads_like: "Tool | None" = None  # Its card shows what that read would, so its rules apply too.
    open_world: bool = False  # a read whose destination the model picks
    personal: bool = False  # what it does depends on who asks
    sensitive: tuple[str, ...] = ()  # fields that the log masks
    parallel: int = 1  # how many of its writes may run at once
    record: tuple[str, ...] = ()  # the arguments that name the record on which they take turns
    timeout: float | None = None
    max_result_chars: int | None = None
    undoes: "Tool | None" = None  # if set, only that tool's Undo button can propose this one

    @property
    def rule_names(self) -> tuple[str, ...]:
        """The names that a rule can match. An undo tool also matches the rules of its write."""
        return (self.name, self.undoes.name) if self.undoes else (self.name,)

    @property
    def switch_names(self) -> tuple[str, ...]:
        """Disabling any of these disables it."""
        return (self.name, *(tool.name for tool in (self.undoes, self.reads_like) if tool))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of its definition. If that changes, earlier approvals no longer count."""
        definition = [self.name, self.kind, self.description, self.schema, self.implementation]
        return hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()

    @property
    def summary(self) -> str:
        if self.own_summary:
            return self.own_summary
        return " ".join(self.description.split("\n\n")[0].split())

    def record_of(self, arguments: Json) -> str | None:
        """Equal for writes that must take turns. "" waits for no write, and None for every one."""
        values = [arguments.get(name) for name in self.record]
        if self.parallel == 1 or not all(isinstance(v, str | int | float) for v in values):
            return None
        # To some systems "ORD-1 " is "ord-1", and "7" is 7.0. Waiting needlessly does no harm.
        folded = [re.sub(r"^0+|\.0*$", "", str(value).strip().casefold()) for value in values]
        return hashlib.sha256(json.dumps(folded).encode()).hexdigest()[:16] if values else ""

    def statement(self, arguments: Json) -> str:
        """The SQL or the HTTP request, without credentials, or "" if there is none to show."""
        try:
            return self._statement(arguments)
        except Exception:  # Stored arguments may no longer fit. The card must still be drawn.
            return ""

    def _statement(self, arguments: Json) -> str:
        return ""

    @abstractmethod
    def validate(self, proposed: object) -> Arguments:
        """Raises InvalidArguments."""

    @abstractmethod
    async def execute(self, arguments: Json, context: Context) -> object: ...

    async def describe_change(self, arguments: Json, context: Context) -> Change | None:
        return None

    async def undo_call(self, arguments: Json, context: Context) -> Undo | None:
        return None


def as_title(text: str) -> str:
    """Any text, such as another system's, as one line of visible characters that fits a card."""
    line = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    return line if len(line) <= MAX_TITLE_CHARS else f"{line[: MAX_TITLE_CHARS - 1].rstrip()}…"
