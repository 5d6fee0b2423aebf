"""The rows of a write as its card shows them: no hidden value, and no claim that cannot hold."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from askfirst.tools.effects import (
    HIDDEN,
    NEW_HIDDEN,
    SET_BY_DATABASE,
    Action,
    Cause,
    Group,
    Method,
    is_placeholder,
)
from askfirst.tools.sources.sql.catalog import Table, label_among
from askfirst.tools.sources.sql.changes.rows import Changed, RowId, changed_columns, hashable, id_of
from askfirst.tools.sources.sql.changes.steps import Step
from askfirst.tools.sources.sql.structure.base import Name
from askfirst.tools.tool import Json

MAX_NAMED = 1_000  # Of more cascaded rows in one table, only the count is shown.
_UNKNOWN = f"{SET_BY_DATABASE})"


@dataclass
class Report:
    listed: Mapping[Name, Table]
    method: Method
    show: Sequence[str] | None = None
    has_all_columns: bool = False  # for comparing with a card, whichever columns that has
    unstable: Collection[tuple[str, str]] = ()  # tables and columns that differ at each run
    _new_keys: set[tuple[str, Any]] = field(default_factory=set)
    _left_open: dict[RowId, Json] = field(default_factory=dict)  # each row's placeholders so far

    def groups(self, steps: Sequence[Step]) -> list[Group]:
        self._new_keys = set(_generated_keys(steps))
        return [group for n, step in enumerate(steps, 1) for group in self._groups(n, step)]

    def _groups(self, number: int, step: Step) -> Iterator[Group]:
        bound = step.bound
        kinds: defaultdict[tuple[Name, Action, Cause], list[Changed]] = defaultdict(list)
        for row in step.rows:
            kinds[row.shape.name, row.action, row.cause].append(row)
        if step.is_known and not step.own_count and bound.table and bound.statement.action:
            yield Group(number, bound.table.title, bound.statement.action, Cause.STATEMENT, 0)
        for (name, action, cause), rows in kinds.items():
            is_own = name == bound.name and bound.table is not None
            table = bound.table if is_own and cause is Cause.STATEMENT else self.listed.get(name)
            group = (number, rows[0].shape.title, action, cause, len(rows))
            if table is None or (cause is not Cause.STATEMENT and len(rows) > MAX_NAMED):
                yield Group(*group)
                continue
            key = [column for column in table.key if column in table.visible]
            label = label_among([column for column in table.visible if column not in key])
            columns = self._columns(table, rows, [*key, label], is_own=is_own)
            placeholders = bound.placeholders if is_own and cause is Cause.STATEMENT else {}
            shown = [self._row(table, row, columns, placeholders) for row in _in_order(rows)]
            yield Group(*group, key, label if label in columns else "", shown)
        for (title, action, cause), count in sorted(step.counted.items()):
            yield Group(number, title, action, cause, count)

    def _columns(
        self, table: Table, rows: Sequence[Changed], names: Sequence[str], *, is_own: bool
    ) -> list[str]:
        """The columns to show, in the table's order. A hidden one only says that it changes."""
        first = rows[0]
        changing = {name for row in rows for name in _changing(row)}
        is_direct = first.cause is Cause.STATEMENT
        if self.has_all_columns or (first.action is Action.INSERT and is_direct):
            wanted = set(table.visible)
        elif is_direct and is_own and self.show is not None:
            wanted = {*table.key, *(table.column(n).name for n in self.show if table.has_column(n))}
        elif not table.key or (is_direct and first.action is Action.DELETE):
            wanted = set(table.visible)
        else:
            wanted = set(names)
        wanted = changing | wanted.intersection(table.visible)
        return [column.name for column in table.columns if column.name in wanted]

    def _row(
        self, table: Table, row: Changed, columns: Sequence[str], placeholders: Json
    ) -> tuple[Json | None, Json | None]:
        # What an earlier statement's run gave this row may differ in the real one, too.
        open_values = self._left_open.get(id_of(row.shape, row.old), {}) if row.old else {}
        before = _before(table, row.old.values | open_values, columns) if row.old else None
        after = self._after(table, row, columns, placeholders, open_values) if row.new else None
        if after and row.new and self._is_trial and set(row.shape.key) <= row.new.values.keys():
            values = (open_values | after).items()
            self._left_open[id_of(row.shape, row.new)] = {
                name: v for name, v in values if name in table.visible and is_placeholder(v)
            }
        if before == {} or after == {}:  # The table shows none of its columns.
            before, after = (side if side != {} else {"row": HIDDEN} for side in (before, after))
        return before, after

    def _after(
        self,
        table: Table,
        row: Changed,
        columns: Sequence[str],
        placeholders: Json,
        open_values: Json,
    ) -> Json:
        assert row.new
        changing, after = _changing(row), {}
        for name in columns:
            if name in changing and (name in table.hidden or placeholders.get(name) == NEW_HIDDEN):
                after[name] = NEW_HIDDEN
            elif name in table.hidden:
                if row.old:
                    after[name] = HIDDEN
            elif name in row.new.values:
                is_new = name in changing or not row.old
                unknown = (
                    self._claim(table, row, name, placeholders) if is_new else open_values.get(name)
                )
                after[name] = unknown or row.new.values[name]
        return after

    @property
    def _is_trial(self) -> bool:
        """Whether it is the card of a run that was rolled back."""
        return self.method in (Method.REHEARSED, Method.TRIED) and not self.has_all_columns

    def _claim(self, table: Table, row: Changed, name: str, placeholders: Json) -> str | None:
        """A placeholder, if the value that a rolled-back run gave may differ in the real one."""
        assert row.new
        if not self._is_trial:
            return None
        if name in placeholders:
            return str(placeholders[name])
        value, column = row.new.values[name], row.shape.fields.get(name)
        parent = table.column(name).refers_to.removeprefix("→ ").rpartition(".")[0]
        if (table.title, name) in self.unstable or (parent, hashable(value)) in self._new_keys:
            return _UNKNOWN
        if name in row.assigned:
            return _UNKNOWN if row.assigned[name] == _UNKNOWN and not row.old else None
        is_generated = not row.old and column is not None and column.is_generated
        return _UNKNOWN if is_generated or isinstance(value, UUID) or is_recent(value) else None


def is_recent(value: Any) -> bool:
    """Whether it looks like the clock's time, in any zone and any usual form."""
    now = time.time()
    if isinstance(value, int | float | Decimal):
        return any(abs(float(value) / scale - now) < 60 for scale in (1, 1_000))
    if isinstance(value, str) and 18 < len(value) < 40:
        with suppress(ValueError):
            value = datetime.fromisoformat(value)
    if not isinstance(value, datetime) or value.year < 1971:
        return False
    age = now - (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    # A time that is whole days from now comes from the clock too, unless it is a round one.
    is_near = abs(age) < 15 * 3_600 or bool(value.second or value.microsecond)
    return is_near and (age + 1) % 900 < 30


def _before(table: Table, values: Json, columns: Sequence[str]) -> Json:
    shown = (name for name in columns if name in values or name in table.hidden)
    return {name: HIDDEN if name in table.hidden else values[name] for name in shown}


def _changing(row: Changed) -> Collection[str]:
    if row.old and row.new:
        return {*row.assigned, *changed_columns(row.old.values, row.new.values)}
    return row.assigned if row.new else ()


def _generated_keys(steps: Sequence[Step]) -> Iterator[tuple[str, Any]]:
    for row in (row for step in steps for row in step.rows if not row.old):
        for name in row.shape.key:
            is_given = name in row.assigned and not is_placeholder(row.assigned[name])
            if row.new and row.shape.fields[name].is_generated and not is_given:
                yield row.shape.name[1], hashable(row.new.values.get(name))


def _in_order(rows: Sequence[Changed]) -> Sequence[Changed]:
    """By key. New rows stay in the statement's order."""

    def order(row: Changed) -> list[tuple[bool, Any]]:
        assert row.old
        values = row.old.key(row.shape.key or row.old.values)
        return [
            (False, v) if isinstance(v, int | float | Decimal) and v == v else (True, str(v))
            for v in values
        ]

    return sorted(rows, key=order) if rows[0].old else rows
