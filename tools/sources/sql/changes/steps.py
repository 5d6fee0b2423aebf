"""One statement together with its table, and what it does to rows."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from askfirst.tools.effects import NEW_HIDDEN, SET_BY_DATABASE, Action, Cause
from askfirst.tools.sources.sql.catalog import Table
from askfirst.tools.sources.sql.changes.rows import Changed
from askfirst.tools.sources.sql.changes.statement import Form, Span, Statement
from askfirst.tools.sources.sql.statements import PARAM_MARKER
from askfirst.tools.sources.sql.structure.base import Name, Structure
from askfirst.tools.sources.sql.tokens import Token
from askfirst.tools.tool import Json

RANDOM = frozenset(["random", "rand", "uuid", "gen_random_uuid", "tablesample"])
Event = tuple[Name, Action, Collection[str] | None]


@dataclass
class BoundStatement:
    statement: Statement
    table: Table | None  # None for a procedure
    name: Name  # of the table or the procedure

    @cached_property
    def form(self) -> Form:
        statement = self.statement
        if self.table is None:
            return Form.OPAQUE
        known = {column.name.lower() for column in self.table.columns}
        named = (*statement.columns, *(column for column, _ in statement.assignments))
        if any(token.name.lower() not in known for token in named):
            return Form.OPAQUE  # It sets another table's column.
        if statement.form is not Form.PLAIN and set(self.assignments) & set(self.table.key):
            return Form.OPAQUE  # Its rows could not be found again by their keys.
        return statement.form

    @cached_property
    def has_fixed_rows(self) -> bool:
        """Whether it picks the same rows each time that it runs on the same data."""
        statement, names = self.statement, self.statement.text.names
        picking = {*statement.where.names, *statement.source.names}
        picking.update(re.findall(r"\w+", statement.limit.lower()))
        return not (picking & RANDOM or (names & {"limit", "fetch"} and "order" not in names))

    @property
    def names_hidden(self) -> bool:
        return bool(self.table and self.statement.text.names & self.table.hidden_anywhere)

    @cached_property
    def assignments(self) -> dict[str, Span]:
        return {self._column(column): value for column, value in self.statement.assignments}

    @cached_property
    def inserted(self) -> list[str]:
        """The columns for which an INSERT gives values."""
        if self.table is None or self.statement.action is not Action.INSERT:
            return []
        if self.statement.values == [[]]:  # DEFAULT VALUES
            return []
        listed = [self._column(column) for column in self.statement.columns]
        return listed or [column.name for column in self.table.columns]

    @cached_property
    def placeholders(self) -> Json:
        """What the card has in place of a column's new value, if that is so in any row."""
        rows = (dict(zip(self.inserted, row, strict=False)) for row in self.statement.values)
        found: Json = {}
        for values in (self.assignments, *rows):
            found = self.placeholders_in(values) | found
        hidden = self.table.hidden_anywhere if self.table else frozenset()
        text = self.statement.text
        if not self.statement.values and hidden and (text.names & hidden or "*" in str(text)):
            # Its values cannot be told apart, and any of them may come from a hidden column.
            found |= dict.fromkeys(self.inserted, NEW_HIDDEN)
        return found

    def placeholders_in(self, values: Mapping[str, Span]) -> Json:
        assert self.table
        found = {}
        for name, value in values.items():
            column = self.table.column(name)
            is_relative = column.is_temporal and str(value).strip("'").isalpha()  # such as 'now'
            if column.is_hidden or value.names & self.table.hidden_anywhere:
                found[name] = NEW_HIDDEN
            elif not value.is_predictable or (is_relative and str(value).startswith("'")):
                expression = PARAM_MARKER.sub(r":\1", " ".join(str(value).split()))
                found[name] = f"{SET_BY_DATABASE}: {expression})"
        return found

    def _column(self, token: Token) -> str:
        assert self.table
        return self.table.column(token.name).name


@dataclass
class Step:
    """What one statement does."""

    bound: BoundStatement
    rows: list[Changed] = field(default_factory=list)
    is_known: bool = True  # False if its rows could not be found
    is_read_back: bool = True  # False if its rows' new values are only predicted
    # Rows that were counted and not read, by table.
    counted: Counter[tuple[str, Action, Cause]] = field(default_factory=Counter)
    uncounted: set[Name] = field(default_factory=set)
    is_over_limit: bool = False  # Foreign keys change too many rows to count.
    returned: list[Json] = field(default_factory=list)

    @property
    def own_rows(self) -> list[Changed]:
        return [row for row in self.rows if row.cause is Cause.STATEMENT]

    @property
    def own_count(self) -> int:
        counted = (n for (*_, cause), n in self.counted.items() if cause is Cause.STATEMENT)
        return len(self.own_rows) + sum(counted)

    def events(self, structure: Structure) -> Iterator[Event]:
        """All that can fire a trigger."""
        bound, action = self.bound, self.bound.statement.action
        if action and bound.table:
            columns = None if bound.form is Form.OPAQUE else list(bound.assignments)
            yield bound.name, action, columns
            if bound.statement.assignments and action is Action.INSERT:
                yield bound.name, Action.UPDATE, columns
        kinds = {(r.shape.name, r.action, r.cause, tuple(r.assigned)) for r in self.rows}
        for name, done, cause, assigned in sorted(kinds):
            if cause is not Cause.FOREIGN_KEY or structure.cascades_fire_triggers:
                yield name, done, assigned or None
        if structure.cascades_fire_triggers and action:
            below = structure.below(bound.name, action) if self.uncounted else set()
            yield from ((name, done, None) for name, done in below if name in self.uncounted)


def triggers_of(structure: Structure, steps: Sequence[Step]) -> tuple[list[str], set[Name]]:
    """Their titles, and the other tables that they plainly write to."""
    return structure.fired_by(event for step in steps for event in step.events(structure))
