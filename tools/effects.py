"""What a database write does to each table, as a preview holds it. Cards are drawn from this."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import islice
from typing import Any

from askfirst.tools.tool import Change, Json, Stale

EFFECTS = "effects"  # the key in a stored preview
# What stands in a row for a value that is not shown, or not known in advance.
HIDDEN, NEW_HIDDEN, SET_BY_DATABASE = "(hidden)", "(a new hidden value)", "(set by the database"


class Action(StrEnum):
    INSERT = "insert"
    UPDATE = "update"
    DELETE = "delete"


class Cause(StrEnum):
    STATEMENT = "statement"
    FOREIGN_KEY = "foreign key"
    TRIGGER = "trigger"
    UNDO = "undo"  # It puts back what a foreign key changed.


class Method(StrEnum):
    """How the effects were found."""

    DERIVED = "derived"  # with SELECTs
    REHEARSED = "rehearsed"  # by running it before approval, and rolling back
    TRIED = "tried"  # by running it after approval; it differed from its card, and was rolled back
    DONE = "done"


class NoUndo(StrEnum):
    """Why a write cannot be undone."""

    NOT_OFFERED = "not offered"
    UNKNOWN_ROWS = "unknown rows"
    NO_KEY = "no key"
    PRIVILEGES = "privileges"
    TRIGGERS = "triggers"
    TOO_LARGE = "too large"
    BAD_TEXT = "bad text"


@dataclass(frozen=True)
class Group:
    """The rows of one table that one statement changes in one way."""

    statement: int  # from 1
    table: str
    action: Action
    cause: Cause
    count: int
    key: Sequence[str] = ()  # the columns that name a row
    label: str = ""  # the column that says what a row is, such as its name
    rows: Sequence[Sequence[Any]] = ()  # each before and after; empty if only the count is shown

    @property
    def identity(self) -> tuple[int, str, str, str]:
        return self.statement, self.table, self.action, self.cause


@dataclass(frozen=True)
class Effects:
    groups: Sequence[Group]
    method: Method = Method.DERIVED
    statements: int = 1
    no_preview: Sequence[int] = ()  # statements whose rows are not known
    triggers: Sequence[str] = ()
    uncounted: Sequence[str] = ()  # tables in which foreign keys may change rows
    unchecked: Sequence[str] = ()  # tables whose rows cannot be read back after the write
    may_miss_keys: bool = False  # The database hides some foreign keys from its user.
    was_not_rehearsed: bool = False  # although the source rehearses
    no_undo: Sequence[str] = ()  # a NoUndo, and the table that it is about
    undo_is_partial: bool = False  # Undo leaves what triggers do to other rows.
    undo_is_uncertain: bool = False  # Triggers that cannot be read may change other rows.
    is_undo: bool = False
    has_file: bool = False  # The card comes with a file of its rows.
    instead_of: str = field(default="", compare=False)  # a digest of the preview that was wrong

    @property
    def count(self) -> int:
        return sum(group.count for group in self.groups)

    @property
    def facts(self) -> Json:
        """`change`, for conditions. A rule must not pass on a count that leaves rows out."""
        tables = sorted({*(group.table for group in self.groups if group.count), *self.uncounted})
        if self.no_preview:
            return {}
        return {"tables": tables} | ({} if self.uncounted else {"rows": self.count})


@dataclass(frozen=True)
class TableChange(Change):
    effects: Any = None  # an Effects, or its JSON


class Differs(Stale):
    """The write did something other than its card showed, and was rolled back."""

    def __init__(self, change: TableChange) -> None:
        super().__init__("The database did something other than the card showed.")
        self.change = change


@dataclass(frozen=True)
class Written:
    """A write's result, with what really happened, and what an undo needs."""

    result: Any
    actual: TableChange
    saved: Json | None = None
    saved_for: float = 0  # seconds


def as_change(effects: Effects, *, is_one_row: bool = False) -> TableChange:
    """The statements' own rows go into `before` and `after`, unless some are not known."""
    own = [group for group in effects.groups if group.cause is Cause.STATEMENT]
    if effects.no_preview or not all(len(group.rows) == group.count for group in own):
        return TableChange(effects=effects)
    before, after = ([row[side] for g in own for row in g.rows if row[side]] for side in (0, 1))
    groups = [replace(g, rows=()) if g.cause is Cause.STATEMENT else g for g in effects.groups]
    effects = replace(effects, groups=groups)
    if is_one_row and sum(group.count for group in own) == 1:
        return TableChange(before[0] if before else None, after[0] if after else None, effects)
    return TableChange(before or None, after or None, effects)


def change_from(preview: Json) -> Change:
    return TableChange(**preview) if EFFECTS in preview else Change(**preview)


def effects_in(preview: Json | None) -> Effects | None:
    """Of a stored preview, with every group's rows in place."""
    if not (preview and preview.get(EFFECTS)):
        return None
    stored, sides = preview[EFFECTS], (preview["before"], preview["after"])
    before, after = (iter([side] if isinstance(side, dict) else side or ()) for side in sides)
    groups = []
    for each in stored["groups"]:
        group = Group(**each | {"action": Action(each["action"]), "cause": Cause(each["cause"])})
        if group.cause is Cause.STATEMENT and any(sides):
            nothing = [None] * group.count
            old = nothing if group.action is Action.INSERT else islice(before, group.count)
            new = nothing if group.action is Action.DELETE else islice(after, group.count)
            group = replace(group, rows=list(zip(old, new, strict=False)))
        groups.append(group)
    return Effects(**stored | {"groups": groups, "method": Method(stored["method"])})


def summed(previews: Iterable[Json | None]) -> Effects | None:
    """The counts and the caveats of many writes, such as a sheet's."""
    each = [effects for preview in previews if (effects := effects_in(preview))]
    counts: Counter[tuple[str, Action, Cause]] = Counter()
    for group in (group for effects in each for group in effects.groups):
        counts[group.table, group.action, group.cause] += group.count

    def union(name: str) -> list[Any]:
        return list(dict.fromkeys(item for effects in each for item in getattr(effects, name)))

    if not each:
        return None
    return Effects(
        [Group(1, *kind, count) for kind, count in counts.items()],
        statements=each[0].statements,
        no_preview=union("no_preview"),
        triggers=union("triggers"),
        uncounted=union("uncounted"),
        unchecked=union("unchecked"),
        may_miss_keys=any(effects.may_miss_keys for effects in each),
    )


def is_placeholder(value: Any) -> bool:
    return isinstance(value, str) and value.startswith((HIDDEN, NEW_HIDDEN, SET_BY_DATABASE))
