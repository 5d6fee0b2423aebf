"""Running statements, and finding what they really did. The caller commits or rolls back."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from askfirst.language import Text
from askfirst.tools.effects import Action, Cause, is_placeholder
from askfirst.tools.sources.sql.changes import table_diff
from askfirst.tools.sources.sql.changes.cascades import add_cascades, may_cascade_to
from askfirst.tools.sources.sql.changes.predict import own_rows
from askfirst.tools.sources.sql.changes.rows import (
    Changed,
    Reader,
    Row,
    TooManyRows,
    changed_columns,
)
from askfirst.tools.sources.sql.changes.statement import Form
from askfirst.tools.sources.sql.changes.steps import BoundStatement, Step, triggers_of
from askfirst.tools.sources.sql.structure.base import Counts, Name, Shape
from askfirst.tools.tool import Stale, ToolError

OTHER_TABLES = Text("other tables")


@dataclass
class Observer:
    reader: Reader
    limit: int
    cascade_limit: int
    may_try: bool  # whether a statement may first be run and rolled back, to find its rows
    listed: Collection[Name]

    def run(self, statements: Sequence[BoundStatement]) -> list[Step]:
        steps = [self._step(bound, is_last=bound is statements[-1]) for bound in statements]
        if sum(step.own_count for step in steps) > self.limit:
            raise TooManyRows(self.limit)
        return steps

    def _step(self, bound: BoundStatement, *, is_last: bool) -> Step:
        structure, action = self.reader.structure, bound.statement.action
        step, snapshot = Step(bound, is_known=self._can_find_rows(bound)), None
        if step.is_known:
            self._find_rows(step)
            add_cascades(self.reader, step, self.cascade_limit)
        elif self.may_try:
            snapshot = table_diff.take(self.reader, self._tables_written(bound))
        titles, written = triggers_of(structure, [step])
        is_counted = bool(titles or step.uncounted) or not step.is_known
        if is_counted:
            structure.count_changes_of(lambda prefix: self._run(f"{prefix}{bound.statement.text}"))
            structure.changed()

        count, inserted = self._execute(step)
        if is_last and self.reader.dialect == "postgres":  # Deferred triggers and checks run now.
            self.reader.session.run("SET CONSTRAINTS ALL IMMEDIATE")
        totals = structure.changed() if is_counted else Counter()

        if step.is_known:
            self._read_back(step, count, inserted, has_triggers=bool(titles))
        elif snapshot is not None:
            step.rows, step.is_known = table_diff.compare(self.reader, snapshot), True
        else:
            step.uncounted = may_cascade_to(structure, step)
            if action:
                step.counted[structure.title(bound.name), action, Cause.STATEMENT] = count
        self._count_the_rest(step, totals, written, has_triggers=bool(titles))
        return step

    def _can_find_rows(self, bound: BoundStatement) -> bool:
        if bound.form is Form.PLAIN:
            return True
        if bound.form is Form.OPAQUE or not self.may_try:
            return False
        shape = self.reader.structure.shape(bound.name)
        return bool(shape.key) and (bound.form is Form.SELECTS or self._can_return(shape))

    def _can_return(self, shape: Shape) -> bool:
        session = self.reader.session
        return (
            session.has_returning
            and shape.is_table
            and shape.has_every_row
            and bool(shape.readable)
        )

    def _find_rows(self, step: Step) -> None:
        bound, reader = step.bound, self.reader
        shape = reader.structure.shape(bound.name)
        if bound.form is Form.INSERTS:  # The rows that it returns and that exist are conflicts.
            with self._rolled_back():
                keys = [row.key(shape.key) for row in self._execute(Step(bound))[1] or ()]
            assigned = dict.fromkeys(bound.assignments, "") | bound.placeholders
            for old in reader.by_keys(shape, keys, shape.readable, reader.session.lock):
                step.rows.append(Changed(shape, old, old, Cause.STATEMENT, assigned))
        else:
            step.rows = own_rows(reader, bound, self.limit, reader.session.lock)

    def _tables_written(self, bound: BoundStatement) -> list[Name]:
        structure = self.reader.structure
        if self.reader.dialect == "mysql":
            return table_diff.mysql_candidates(structure, bound, self.listed)
        structure.count_changes_of(lambda prefix: self._run(f"{prefix}{bound.statement.text}"))
        structure.changed()
        with self._rolled_back():
            self._execute(Step(bound, is_known=False))
            if self.reader.dialect == "postgres":
                self.reader.session.run("SET CONSTRAINTS ALL IMMEDIATE")
            written = {name for name, _ in structure.changed() if name}
        return sorted(written | ({bound.name} if bound.table else set()))

    def _execute(self, step: Step) -> tuple[int, list[Row] | None]:
        """Run it. Returns its count, and for an INSERT the rows, if they can be had."""
        statement, reader = step.bound.statement, self.reader
        sql, shape, extra = str(statement.text), None, 0
        if statement.action is Action.INSERT and step.is_known:
            shape = reader.structure.shape(step.bound.name)
            if self._can_return(shape):
                sql = statement.with_returning(reader.select_list(shape, shape.readable))
                extra = reader.width(shape, shape.readable)
        cursor = reader.run(sql)
        names = [column[0] for column in cursor.description or ()]
        found = cursor.fetchall() if names else []
        count = len(found) if names else cursor.rowcount
        while reader.dialect == "mysql" and cursor.nextset():  # A procedure's error can come last.
            pass
        if count < 0 and reader.dialect == "sqlite":  # Python does not count one that has a WITH.
            count = reader.session.run("SELECT changes()").fetchone()[0]
        own = len(names) - extra
        step.returned = [dict(zip(names[:own], cells, strict=False)) for cells in found if own]
        if not (shape and extra):
            return count, None
        return count, [reader.row(shape, shape.readable, iter(cells[own:])) for cells in found]

    def _read_back(
        self, step: Step, count: int, inserted: list[Row] | None, *, has_triggers: bool
    ) -> None:
        """Replace what was predicted with what the database now holds."""
        bound, structure = step.bound, self.reader.structure
        shape, expected = structure.shape(bound.name), len(step.own_rows)
        if inserted is not None:
            step.rows = [row for row in step.rows if row.old] + _added(step, shape, inserted)
        elif shape.is_table and count > expected:
            raise Stale("The rows have just changed.")
        by_table: defaultdict[Shape, list[Changed]] = defaultdict(list)
        for row in step.rows:
            by_table[row.shape].append(row)
        step.rows, untouched = [], 0
        for table, changes in by_table.items():
            if all(map(_can_follow, changes)):
                predicted = sum(map(_has_changed, changes))
                changes = list(self._as_they_are(table, changes))
                untouched += predicted - sum(map(_has_changed, changes)) if table is shape else 0
            elif table is shape and inserted is None:
                step.is_read_back = False
                if shape.is_table and count < expected and has_triggers:
                    raise ToolError(
                        f"It would change {count} rows, and its card showed {expected}."
                    )
            step.rows += changes
        # With no trigger to skip it, a row that was left alone means that another was changed.
        if untouched > 0 and not has_triggers and not bound.has_fixed_rows and count == expected:
            raise ToolError("It does not find the same rows each time. Order them by their key.")

    def _as_they_are(self, shape: Shape, changes: Sequence[Changed]) -> Iterator[Changed]:
        columns = {name for change in changes for name in _last(change).values}
        wanted = [name for name in shape.readable if name in columns]
        keys = [_last(change).key(shape.key) for change in changes]
        now = {row.key(shape.key): row for row in self.reader.by_keys(shape, keys, wanted)}
        for change, key in zip(changes, keys, strict=True):
            old, new = change.old, now.get(key)
            if old and not new and key != old.key(shape.key):
                new = self._under_old_key(shape, old, wanted)
            is_kept = old and new and not changed_columns(old.values, new.values)
            if (old or new) and not (is_kept and not change.new):  # A trigger can skip a row.
                yield Changed(shape, old, new, change.cause, change.assigned)

    def _under_old_key(self, shape: Shape, old: Row, columns: Sequence[str]) -> Row:
        for row in self.reader.by_keys(shape, [old.key(shape.key)], columns):
            return row
        raise ToolError(f"A row of {shape.title} got another key than the statement gives it.")

    def _count_the_rest(
        self, step: Step, totals: Counts, written: Collection[Name], *, has_triggers: bool
    ) -> None:
        """Whatever the database counted beyond the rows that were read."""
        structure, bound = self.reader.structure, step.bound
        left = Counter(totals)
        left.subtract(self._accounted_for(step))
        for name in {name for name, _ in left}:
            # PostgreSQL counts a row that moves to another partition as deleted and inserted.
            moved = min(
                -left[name, Action.UPDATE], left[name, Action.INSERT], left[name, Action.DELETE]
            )
            left.subtract(
                {(name, action): max(moved, 0) for action in (Action.INSERT, Action.DELETE)}
            )
        uncounted = {structure.shape(name).root for name in step.uncounted}
        for (name, action), count in left.items():
            if name in uncounted and action is not Action.INSERT:
                cause = Cause.FOREIGN_KEY
            elif bound.statement.action is None:
                cause = Cause.STATEMENT
            elif has_triggers or action is not Action.UPDATE:
                cause = Cause.TRIGGER if has_triggers else Cause.FOREIGN_KEY
            else:
                continue  # Two keys have each updated the same row.
            if name is None and len(written) == 1 and cause is Cause.TRIGGER:
                [name] = written
            if count > 0:
                step.counted[structure.title(name) if name else OTHER_TABLES, action, cause] += (
                    count
                )

    def _accounted_for(self, step: Step) -> Counts:
        structure, statement = self.reader.structure, step.bound.statement
        counts: Counts = Counter()
        if self.reader.dialect != "mysql":
            counts.update((row.shape.root, row.action) for row in step.rows)
            for (_, action, _), count in step.counted.items():
                root = structure.shape(step.bound.name).root
                counts[root, action] += count
                if statement.assignments and action is Action.INSERT:  # Either may have happened.
                    counts[root, Action.UPDATE] += count
            return counts
        for row in step.own_rows:
            counts[None, row.action] += _has_changed(row) or not step.is_read_back
            if statement.action is Action.INSERT and row.old:  # It counts the failed attempt.
                counts[None, Action.INSERT] += 1
        if step.bound.form is Form.INSERTS or not step.is_known:
            counts[None, Action.INSERT] += len(statement.values)
        for (_, action, _), count in step.counted.items():
            counts.update({(None, each): count for each in {action, Action.UPDATE}})
        return counts

    def _run(self, sql: str) -> Any:
        return self.reader.run(sql).fetchall()

    @contextmanager
    def _rolled_back(self) -> Iterator[None]:
        self.reader.session.run("SAVEPOINT askfirst_try")
        yield
        self.reader.session.run("ROLLBACK TO SAVEPOINT askfirst_try")


def _added(step: Step, shape: Shape, returned: Sequence[Row]) -> list[Changed]:
    """The rows that an INSERT returned, without those that an upsert found there already."""
    existing = {row.old.key(shape.key) for row in step.own_rows if row.old}
    assigned = dict.fromkeys(step.bound.inserted, "") | step.bound.placeholders
    for predicted in (row for row in step.own_rows if not row.old):
        assigned |= {name: v for name, v in predicted.assigned.items() if is_placeholder(v)}
    rows = {row.key(shape.key) or (number,): row for number, row in enumerate(returned)}
    new = (row for key, row in rows.items() if key not in existing)
    return [Changed(shape, None, row, Cause.STATEMENT, assigned) for row in new]


def _last(change: Changed) -> Row:
    row = change.new or change.old
    assert row
    return row


def _can_follow(change: Changed) -> bool:
    """Whether the key that the row has now is known."""
    key = [_last(change).values.get(name) for name in change.shape.key]
    return bool(key) and None not in key and not any(map(is_placeholder, key))


def _has_changed(change: Changed) -> bool:
    return not (change.old and change.new) or bool(
        changed_columns(change.old.values, change.new.values)
    )
