"""What a write needs to know of the tables that it can reach, whichever database holds them."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from functools import cache, cached_property

from askfirst.tools.effects import Action
from askfirst.tools.sources.sql.parser import qualified
from askfirst.tools.sources.sql.sessions import Session

Name = tuple[str, str]  # a table's schema, and its own name
Counts = Counter[tuple[Name | None, Action]]  # None where the database does not say which table

_NAME = r"""(?:\w+|"[^"]+"|`[^`]+`|\[[^\]]+\])"""
_WRITES = re.compile(
    rf"\b(?:(?:insert|replace|merge)(?:\s+or\s+\w+|\s+ignore)?\s+into|delete\s+from|truncate(?:\s+table)?"
    rf"|update(?:\s+or\s+\w+|\s+ignore)?(?=\s+(?!set\b)[^;=()]+?\s(?:set|join)\b))"
    rf"\s+(?:only\s+)?(?:({_NAME})\.)?({_NAME})",
    re.I,
)
_CALLS = re.compile(rf"({_NAME})\s*\(|\bcall\s+(?:{_NAME}\.)?({_NAME})", re.I)
# An assignment of the clock's time, or of a counter's next value.
_STAMPS = re.compile(
    rf"({_NAME})\s*:?=\s*(?:(?:{_NAME}\.)?\1\s*\+\s*1\b|current_time|localtime|utc_timestamp"
    r"|(?:now|sysdate|\w+_timestamp|unixepoch)\s*\(|\w+\s*\([^()]*'now')",
    re.I,
)
_COMMENTS = re.compile(r"'(?:[^']|'')*'|(--[^\n]*|/\*.*?\*/)", re.S)


@dataclass(frozen=True)
class Field:
    """A column."""

    name: str
    is_nullable: bool
    is_computed: bool  # from other columns, so it cannot be written
    is_generated: bool  # Its default differs each time, as a serial's does.
    can_read: bool = True
    can_insert: bool = True
    can_update: bool = True
    is_single_precision: bool = False
    is_structured: bool = False  # an array or JSON
    bounds: tuple[Decimal, Decimal] | None = None  # of a number, where a cast does not check them

    @property
    def can_match(self) -> bool:
        """Whether a value that was read from it finds its row again."""
        return self.can_read and not (self.is_single_precision or self.is_structured)


@dataclass(frozen=True, eq=False)
class Shape:
    """A table. Unlike `catalog.Table`, it knows nothing of the settings."""

    name: Name
    title: str
    sql: str
    fields: Mapping[str, Field]
    primary_key: Sequence[str]
    root: Name  # of a partition: the table that it is a part of
    is_table: bool = True  # False for a view, or if writes to it are rewritten or inherited
    has_every_row: bool = True  # False under row security
    has_every_column: bool = True
    can_delete: bool = True
    replaces_rows: bool = False  # A constraint deletes the rows that are in a new one's way.

    @cached_property
    def readable(self) -> list[str]:
        return [name for name, field in self.fields.items() if field.can_read]

    @cached_property
    def key(self) -> Sequence[str]:
        """Empty unless a row can be found again by it."""
        is_usable = self.is_table and self.can_match(self.primary_key)
        return self.primary_key if is_usable else ()

    def can_match(self, columns: Iterable[str]) -> bool:
        return all(name in self.fields and self.fields[name].can_match for name in columns)


class Rule(Enum):
    """What a foreign key does to the rows that refer to a deleted or changed one."""

    REFUSE = auto()
    CASCADE = auto()
    SET_NULL = auto()
    SET_DEFAULT = auto()

    @classmethod
    def named(cls, words: str) -> "Rule":
        return cls.__members__.get(words.upper().replace(" ", "_"), cls.REFUSE)


@dataclass(frozen=True)
class Reference:
    """A foreign key."""

    child: Name
    columns: Sequence[str]
    parent: Name
    referred: Sequence[str]
    on_delete: Rule
    on_update: Rule
    cleared: Sequence[str] = ()  # the columns that a deletion sets, if that is not all of them


@dataclass(frozen=True)
class Trigger:
    name: str
    actions: Collection[Action]
    columns: Collection[str]  # in lower case; empty if an update of any column fires it
    body: str
    is_hidden: bool = False  # The user may not read its body.


class Structure(ABC):
    """It lasts for one transaction."""

    has_every_reference = True
    cascades_fire_triggers = True

    def __init__(self, session: Session, default_schema: str) -> None:
        self.session, self.default_schema = session, default_schema
        self.shape: Callable[[Name], Shape] = cache(self._shape)
        self.references_to: Callable[[Name], list[Reference]] = cache(self._references_to)
        self.triggers_on: Callable[[Name], list[Trigger]] = cache(self._triggers_on)
        self.with_routines: Callable[[str], str] = cache(self._with_routines)
        self.stamped: Callable[[Name, Action], set[str]] = cache(self._stamped)
        self.written_by: Callable[[str, str], list[tuple[Name, Action]]] = cache(self._written_by)

    def title(self, name: Name) -> str:
        return name[1] if name[0] == self.default_schema else ".".join(name)

    def sql(self, name: Name) -> str:
        return qualified(*name, self.session.dialect)

    def below(self, name: Name, action: Action) -> set[tuple[Name, Action]]:
        """What foreign keys can do, at any depth, if rows of a table are deleted or rekeyed."""
        found: set[tuple[Name, Action]] = set()
        waiting = [(name, action)]
        while waiting:
            parent, done = waiting.pop()
            for reference in self.references_to(parent):
                rule = reference.on_delete if done is Action.DELETE else reference.on_update
                effect = (reference.child, done if rule is Rule.CASCADE else Action.UPDATE)
                if rule is not Rule.REFUSE and effect not in found:
                    found.add(effect)
                    waiting.append(effect)
        return found

    def fired_by(
        self, events: Iterable[tuple[Name, Action, Collection[str] | None]]
    ) -> tuple[list[str], set[Name]]:
        """The triggers that these events fire, and the other tables that their text writes to.

        An event is a table, an action, and the columns that are set, or None if that is not known.
        """
        titles: dict[str, None] = {}
        written: set[Name] = set()
        waiting = list(events)
        for name, action, columns in waiting:  # It grows, since a trigger can fire others.
            given = None if columns is None else {column.lower() for column in columns}
            for trigger in self.triggers_on(name):
                is_for_others = given is not None and not given.intersection(trigger.columns)
                title = f"{trigger.name} on {self.title(name)}"
                if action not in trigger.actions or title in titles:
                    continue
                if action is Action.UPDATE and trigger.columns and is_for_others:
                    continue
                titles[title] = None
                for other, done in self.written_by(self.with_routines(trigger.body), name[0]):
                    waiting.append((other, done, None))
                    # An update of its own table is how SQLite's triggers set a column.
                    if (other, done) != (name, Action.UPDATE):
                        written.add(other)
        return sorted(titles), written

    def _stamped(self, name: Name, action: Action) -> set[str]:
        """The columns, in lower case, that its triggers plainly set to the time or count up."""
        bodies = (trigger.body for trigger in self.triggers_on(name) if action in trigger.actions)
        return {column.strip('"`[]').lower() for body in bodies for column in _STAMPS.findall(body)}

    def _with_routines(self, body: str) -> str:
        """The text, followed by that of the functions and procedures that it calls."""
        texts, seen = [body], set[str]()
        for text in texts:  # It grows, since one can call others.
            called = {"".join(found).strip('"`[]').lower() for found in _CALLS.findall(text)} - seen
            seen |= called
            texts += self._routine_texts(sorted(called)) if called else []
        return ";\n".join(texts)

    def _routine_texts(self, names: Sequence[str]) -> list[str]:
        """Of the routines that have these names, in lower case, and that the user may read."""
        return []

    def _written_by(self, body: str, schema: str) -> list[tuple[Name, Action]]:
        """The tables that a trigger's or a procedure's text plainly writes to."""
        writes = []
        for found in _WRITES.finditer(_COMMENTS.sub(lambda m: " " if m[1] else m[0], body)):
            given, table = (part.strip('"`[]') if part else "" for part in found.groups())
            verb = found[0][0].lower()
            action = {"d": Action.DELETE, "t": Action.DELETE, "u": Action.UPDATE}.get(verb)
            for candidate in [given] if given else [schema, self.default_schema]:
                if name := self.find(candidate, table):
                    writes.append((name, action or Action.INSERT))
                    break
        return writes

    def count_changes_of(self, sql: Callable[[str], object]) -> None:
        """Prepare `changed`. `sql` runs the write's statement after a given prefix."""
        return

    @abstractmethod
    def changed(self) -> Counts:
        """How many rows this transaction has changed, by any cause, since the last call."""

    @abstractmethod
    def find(self, schema: str, table: str) -> Name | None:
        """A table's real name, whatever the case of its letters."""

    @abstractmethod
    def _shape(self, name: Name) -> Shape: ...

    @abstractmethod
    def _references_to(self, name: Name) -> list[Reference]: ...

    @abstractmethod
    def _triggers_on(self, name: Name) -> list[Trigger]: ...


def is_volatile_default(default: object) -> bool:
    return bool(re.search(r"\(|current_", re.sub(r"'[^']*'", "", str(default or "")), re.I))
