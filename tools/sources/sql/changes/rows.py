"""Reading the rows that a write changes: by key, by foreign key, or by the write's own WHERE."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any

from askfirst.tools.effects import Action, Cause
from askfirst.tools.sources.sql.parser import quoted
from askfirst.tools.sources.sql.sessions import Session
from askfirst.tools.sources.sql.statements import bind
from askfirst.tools.sources.sql.structure.base import Name, Reference, Shape, Structure
from askfirst.tools.sources.sql.structure.mysql import MySqlStructure
from askfirst.tools.sources.sql.structure.postgres import PostgresStructure
from askfirst.tools.sources.sql.structure.sqlite import SqliteStructure
from askfirst.tools.tool import Json, ToolError

Key = tuple[Any, ...]
RowId = tuple[Name, Key]

_BATCH, _COMPOSITE_BATCH = 2_000, 200  # SQLite refuses an expression that is 1,000 deep.
_STRUCTURES: dict[str, type[Structure]] = {
    "sqlite": SqliteStructure,
    "postgres": PostgresStructure,
    "mysql": MySqlStructure,
}


@dataclass
class Row:
    values: Json  # as the driver gives them
    exact: Json = field(default_factory=dict)  # as JSON that loses nothing; only if it is saved
    copy: int = 0  # tells equal rows of a table with no key apart

    def key(self, columns: Iterable[str]) -> Key:
        return tuple(hashable(self.values[name]) for name in columns)


@dataclass
class Changed:
    """One row, before and after. In a prediction, `new` has placeholders."""

    shape: Shape
    old: Row | None
    new: Row | None
    cause: Cause
    assigned: Json = field(default_factory=dict)  # the columns that are set, as predicted

    @property
    def action(self) -> Action:
        return (
            Action.UPDATE if self.old and self.new else Action.DELETE if self.old else Action.INSERT
        )


class TooManyRows(ToolError):
    def __init__(self, limit: int) -> None:
        rows = "row" if limit == 1 else "rows"
        super().__init__(f"It would change more than {limit:,} {rows}, which is its limit.")


class Reader:
    """It lasts for one transaction."""

    def __init__(
        self, session: Session, default_schema: str, parameters: Json | None, *, is_saving: bool
    ) -> None:
        """`parameters` are for the write's own text. None if that is sent as it is."""
        self.session, self.dialect = session, session.dialect
        self.structure = _STRUCTURES[session.dialect](session, default_schema)
        self.is_saving = is_saving
        self._parameters = parameters

    def run(self, sql: str) -> Any:
        """Run SQL that holds some of the write's own text."""
        if self._parameters is None:
            return self.session.run(sql)
        return self.session.run(*bind(self.session, sql, self._parameters))

    def quote(self, name: str) -> str:
        return quoted(name, self.dialect)

    def select_list(self, shape: Shape, columns: Sequence[str], label: str = "") -> str:
        """The expressions from which `row` makes a Row."""
        plain = [f"{label}.{self.quote(name)}" if label else self.quote(name) for name in columns]
        exact = [self._exact(shape, *pair) for pair in zip(columns, plain, strict=True)]
        return ", ".join([*plain, *filter(None, exact)]) or "1"

    def width(self, shape: Shape, columns: Sequence[str]) -> int:
        return len(columns) + sum(bool(self._exact(shape, name, name)) for name in columns)

    def row(self, shape: Shape, columns: Sequence[str], cells: Iterator[Any]) -> Row:
        """Takes from `cells` as many as `select_list` gave."""
        values = {name: next(cells) for name in columns}
        if not columns:
            next(cells)
        if not self.is_saving:
            return Row(values)
        exact = {
            name: _encoded(next(cells) if self._exact(shape, name, name) else values[name])
            for name in columns
        }
        return Row(values, exact)

    def select(self, shape: Shape, where: str, limit: int) -> list[Row]:
        listed = self.select_list(shape, shape.readable)
        rows = self.session.run(f"SELECT {listed} FROM {shape.sql} WHERE {where} LIMIT {limit}")
        return [self.row(shape, shape.readable, iter(cells)) for cells in rows]

    def by_keys(
        self, shape: Shape, keys: Collection[Key], columns: Sequence[str], lock: str = ""
    ) -> list[Row]:
        select = f"SELECT {self.select_list(shape, columns)} FROM {shape.sql}"
        names = [self.quote(name) for name in shape.key]
        found = self._matching(select, names, keys, lock)
        return [self.row(shape, columns, iter(cells)) for cells in found]

    def children(
        self, reference: Reference, parents: Collection[Key], columns: Sequence[str], limit: int
    ) -> Iterator[tuple[Key, Row]]:
        """The rows that refer to these, each with its parent. The join compares as the key does."""
        child = self.structure.shape(reference.child)
        referred = [f"p.{self.quote(name)}" for name in reference.referred]
        pairs = zip(referred, reference.columns, strict=True)
        select = (
            f"SELECT {', '.join(referred)}, {self.select_list(child, columns, 'c')} "
            f"FROM {self.structure.sql(reference.parent)} p JOIN {child.sql} c "
            f"ON {' AND '.join(f'{left} = c.{self.quote(right)}' for left, right in pairs)}"
        )
        copies: Counter[Key] = Counter()
        for cells in self._matching(select, referred, parents, f" LIMIT {limit}"):
            row = self.row(child, columns, iter(cells[len(referred) :]))
            if not child.key:
                row.copy = copies[row.key(columns)] = copies[row.key(columns)] + 1
            yield tuple(map(hashable, cells[: len(referred)])), row

    def execute(self, sql: str, values: Sequence[Any]) -> Any:
        """Run our own SQL, in which NUL stands for each value. No name can hold a NUL."""
        escaped = sql.replace("%", "%%") if self.session.placeholder == "%s" else sql
        return self.session.run(escaped.replace("\0", self.session.placeholder), values)

    def decoded(self, exact: Any) -> Any:
        """A saved value, as the driver takes it."""
        if isinstance(exact, dict) and "hex" in exact:
            return bytes.fromhex(exact["hex"])
        if isinstance(exact, dict):
            return Decimal(exact["decimal"]) if "decimal" in exact else float(exact["float"])
        return repr(exact) if isinstance(exact, float) and self.dialect == "mysql" else exact

    def _exact(self, shape: Shape, name: str, sql: str) -> str:
        """An expression that keeps all of a column's value, if the driver's own value may not."""
        if self.is_saving and self.dialect == "postgres":
            return f"{sql}::text"
        return f"{sql} + 0e0" if self.is_saving and shape.fields[name].is_single_precision else ""

    def _matching(
        self, select: str, columns: Sequence[str], keys: Collection[Key], suffix: str
    ) -> Iterator[Any]:
        size, ordered = _BATCH if len(columns) == 1 else _COMPOSITE_BATCH, list(keys)
        for batch in (ordered[start : start + size] for start in range(0, len(ordered), size)):
            if len(columns) == 1:
                where = f"{columns[0]} IN ({', '.join(chr(0) * len(batch))})"
            else:
                where = " OR ".join([" AND ".join(f"{name} = \0" for name in columns)] * len(batch))
            values = [value for key in batch for value in key]
            yield from self.execute(f"{select} WHERE {where}{suffix}", values).fetchall()


def id_of(shape: Shape, row: Row) -> RowId:
    if shape.key:
        return shape.name, row.key(shape.key)
    return shape.name, (*row.key(row.values), row.copy)


def hashable(value: Any) -> Any:
    if isinstance(value, list | dict):
        return repr(value)
    return bytes(value) if isinstance(value, memoryview | bytearray) else value


def differs(one: Any, other: Any) -> bool:
    """NaN is not equal to itself, but it has not changed."""
    return bool(one != other and repr(one) != repr(other))


def changed_columns(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [name for name in old if name in new and differs(old[name], new[name])]


def _encoded(value: Any) -> Any:
    if isinstance(value, bytes):
        return {"hex": value.hex()}
    if isinstance(value, Decimal):
        return {"decimal": str(value)}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, datetime):
        return value.isoformat(" ")
    return value if isinstance(value, str | int | float | None) else str(value)
