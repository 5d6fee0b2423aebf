"""Putting saved rows back: checking that nothing has changed since, and finding an order."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from askfirst.tools.effects import Action
from askfirst.tools.sources.sql.catalog import Table
from askfirst.tools.sources.sql.changes.report import is_recent
from askfirst.tools.sources.sql.changes.rows import Reader, Row, changed_columns
from askfirst.tools.sources.sql.structure.base import Name, Rule, Shape
from askfirst.tools.tool import Json, ToolError
from askfirst.tools.values import as_text, compact, to_json

MAX_DEPENDENTS = 20_000
Place = tuple[Name, str]  # a table, and a key in its saved form


@dataclass
class Saved:
    """One row of `saving.saved_rows`."""

    shape: Shape
    before: Json | None
    after: Json | None
    shown: Json
    is_own: bool
    assigned: Sequence[str]
    set: Sequence[str]
    stamped: Collection[str] = ()  # the columns that its triggers will set again, in lower case
    now: Row | None = None  # as the undo finds it, once the later statements are undone

    def place(self, values: Json) -> Place:
        return self.shape.name, compact([values[name] for name in self.shape.key])


class Restorer:
    def __init__(self, reader: Reader, saved: Json, tables: Mapping[Name, Table]) -> None:
        """`tables` are those whose rows may be named."""
        self._reader, self._tables = reader, tables
        self.steps = [[self._load(row) for row in rows] for rows in reversed(saved["steps"])]

    def check(self, lock: str = "") -> None:
        """Raises ToolError, naming the row, unless all is as the write left it."""
        rows = [row for step in self.steps for row in step]
        state = self._read([(r, side) for r in rows for side in (r.before, r.after) if side], lock)
        self._require_no_new_dependents(rows, state)
        for step in self.steps:
            for row in (row for row in step if row.after):
                assert row.after
                row.now = state.pop(row.place(row.after), None)
                if not row.now or _has_changed(row, row.now):
                    how = "has changed" if row.now else "has been deleted"
                    raise self._refusal(row, f"{how} since, so undoing would lose a later change")
            for row in (row for row in step if row.before and row.shape.key):
                assert row.before
                if row.place(row.before) in state:
                    raise self._refusal(row, "has been added since, with the same key", row.before)
                row.before = self._restorable(row)
                now = row.now or Row({})
                state[row.place(row.before)] = Row(now.values | row.shown, now.exact | row.before)

    def restore(self) -> None:
        """Call `check` first."""
        for step in self.steps:
            updated = [row for row in step if row.before and row.after and row.set]
            deleted = [row for row in step if not row.after]
            inserted = [row for row in reversed(step) if not row.before]
            # Rows are deleted last, or else a cascade could take a row that is to be kept.
            left = self._in_any_order([*updated, *deleted], self._put_back)
            left_over = self._in_any_order(inserted, self._delete)
            if left and self._reader.dialect == "postgres":  # Rows may have swapped a unique value.
                self._reader.session.run("SET CONSTRAINTS ALL DEFERRED")
            left = self._in_any_order(left, self._put_back)
            left = self._in_any_order(left, partial(self._put_back, without_references=True))
            self._require_none([*left, *left_over])
            self._repair(step)

    def _load(self, stored: Json) -> Saved:
        shape = self._reader.structure.shape(tuple(stored["table"]))
        row = Saved(shape, **{name: value for name, value in stored.items() if name != "table"})
        known = row.before or row.after or {}
        is_update = row.before and row.after
        if not set(shape.key) <= set(known) <= set(shape.readable) or (is_update and not shape.key):
            raise ToolError(f"The columns of {shape.title} have changed since.")
        stamped = partial(self._reader.structure.stamped, shape.name)
        # What only an INSERT's trigger stamps can be corrected with an UPDATE.
        row.stamped = stamped(Action.UPDATE) & stamped(
            Action.UPDATE if row.after else Action.INSERT
        )
        return row

    def _read(self, wanted: Iterable[tuple[Saved, Json]], lock: str = "") -> dict[Place, Row]:
        keys: defaultdict[Shape, set[tuple[object, ...]]] = defaultdict(set)
        for row, values in wanted:
            if key := tuple(self._reader.decoded(values[name]) for name in row.shape.key):
                keys[row.shape].add(key)
        return {
            (shape.name, compact([found.exact[name] for name in shape.key])): found
            for shape, each in keys.items()
            for found in self._reader.by_keys(shape, each, shape.readable, lock)
        }

    def _restorable(self, row: Saved) -> Json:
        """What a trigger set is put back too, unless it has moved on since."""
        assert row.before
        if not (row.after and row.now):
            return row.before
        moved, kept = changed_columns(row.after, row.now.exact), {*row.assigned, *row.shape.key}
        return {
            name: value
            for name, value in row.before.items()
            if name in kept or (name not in moved and row.shape.fields[name].can_update)
        }

    def _require_no_new_dependents(self, rows: Sequence[Saved], state: Mapping[Place, Row]) -> None:
        """Deleting a row, or changing its key back, must not reach a row that came later."""
        own = {row.place(row.after): row for row in reversed(rows) if row.after}
        by_table: defaultdict[Shape, list[tuple[Saved, Row]]] = defaultdict(list)
        for row in rows:
            if row.after and (now := state.get(row.place(row.after))):
                by_table[row.shape].append((row, now))
        for shape, found in by_table.items():
            for reference in self._reader.structure.references_to(shape.name):
                child = self._reader.structure.shape(reference.child)
                parents = {
                    now.key(reference.referred): row
                    for row, now in found
                    if set(reference.referred) <= now.values.keys()
                    and (not row.before or _moves(row, reference.referred))
                }
                if not parents:
                    continue
                if not (child.has_every_row and set(reference.columns) <= set(child.readable)):
                    if reference.on_delete is reference.on_update is Rule.REFUSE:
                        continue  # The database will refuse by itself.
                    raise ToolError(
                        f"The database user may not read {child.title}, which refers to it."
                    )
                columns = child.key or reference.columns
                for key, user in self._reader.children(reference, parents, columns, MAX_DEPENDENTS):
                    place = (child.name, compact([user.exact[name] for name in child.key]))
                    known = own.get(place)
                    if not known or (known.before and not _moves(known, reference.columns)):
                        why = f"has since come to be used by a row of {child.title}"
                        raise self._refusal(parents[key], why)

    def _in_any_order(self, rows: Sequence[Saved], act: Callable[[Saved], None]) -> list[Saved]:
        """Try each until the constraints accept no more. Returns the rest."""
        waiting = list(rows)
        while refused := [row for row in waiting if not self._attempt(partial(act, row))]:
            if len(refused) == len(waiting):
                return refused
            waiting = refused[::-1]  # A chain of rows in the wrong order then takes one more pass.
        return []

    def _attempt(self, act: Callable[[], None]) -> bool:
        session = self._reader.session
        needs_savepoint = session.dialect == "postgres"  # The others undo just the statement.
        if needs_savepoint:
            session.run("SAVEPOINT askfirst_row")
        try:
            act()
        except session.connection.IntegrityError:
            if needs_savepoint:
                session.run("ROLLBACK TO askfirst_row; RELEASE askfirst_row")
            return False
        if needs_savepoint:
            session.run("RELEASE askfirst_row")
        return True

    def _put_back(self, row: Saved, *, without_references: bool = False) -> None:
        """Rows that refer to each other go in with NULLs first, which `_repair` then fills."""
        assert row.before
        shape, reader = row.shape, self._reader
        values = {n: v for n, v in row.before.items() if not shape.fields[n].is_computed}
        if without_references and shape.key:
            names = {each.shape.name for step in self.steps for each in step}
            references = (each for name in names for each in reader.structure.references_to(name))
            columns = {n for each in references if each.child == shape.name for n in each.columns}
            values |= {
                name: None for name in columns & values.keys() if shape.fields[name].is_nullable
            }
        if row.after:
            self._update(shape, row.after, {name: values[name] for name in row.set})
            return
        override = " OVERRIDING SYSTEM VALUE" if reader.dialect == "postgres" else ""
        reader.execute(
            f"INSERT{_or_abort(shape)} INTO {shape.sql} "
            f"({', '.join(map(reader.quote, values))}){override} "
            f"VALUES ({', '.join(chr(0) * len(values))})",
            [reader.decoded(value) for value in values.values()],
        )

    def _delete(self, row: Saved) -> None:
        assert row.after
        self._by_key(f"DELETE FROM {row.shape.sql}", [], row.shape, row.after)

    def _update(self, shape: Shape, key: Json, values: Json) -> None:
        assignments = ", ".join(f"{self._reader.quote(name)} = \0" for name in values)
        sql = f"UPDATE{_or_abort(shape)} {shape.sql} SET {assignments}"
        self._by_key(sql, values.values(), shape, key)

    def _by_key(self, sql: str, values: Iterable[object], shape: Shape, key: Json) -> None:
        where = " AND ".join(f"{self._reader.quote(name)} = \0" for name in shape.key)
        given = (*values, *(key[name] for name in shape.key))
        self._reader.execute(f"{sql} WHERE {where}", [self._reader.decoded(v) for v in given])

    def _repair(self, step: Sequence[Saved]) -> None:
        """Set whatever still differs, such as a reference that was cleared. Then check it all."""
        wanted = [(row, row.before) for row in step if row.before and row.shape.key]
        for is_last in (False, True):
            state = self._read([*wanted, *((r, r.after) for r in step if r.after and not r.before)])
            wrong: dict[int, Json] = {}
            for row, before in wanted:
                if (now := state.pop(row.place(before), None)) is None:
                    raise self._refusal(row, "was not put back by the database", before)
                names = changed_columns(before, now.exact)
                names = [name for name in names if not row.shape.fields[name].is_computed]
                if is_last and _matter(row, names, now):
                    raise self._refusal(row, "would not be stored exactly as it was", before)
                if names := [name for name in names if row.shape.fields[name].can_update]:
                    wrong[id(row)] = {name: before[name] for name in names}
            for row in step:
                if row.after and not row.before and row.place(row.after) in state:
                    raise self._refusal(row, "was not deleted by the database")
            correcting = [] if is_last else [row for row, _ in wanted if id(row) in wrong]
            self._require_none(self._in_any_order(correcting, partial(self._correct, wrong)))

    def _require_none(self, refused: Sequence[Saved]) -> None:
        for row in refused:
            raise self._refusal(row, "cannot be put back, because a constraint now refuses it")

    def _correct(self, wrong: Mapping[int, Json], row: Saved) -> None:
        """Its other saved columns are set too, since MySQL would stamp an `updated_at` again."""
        assert row.before
        fields = row.shape.fields
        others = {
            name: value
            for name, value in row.before.items()
            if self._reader.dialect == "mysql"
            and fields[name].can_update
            and not fields[name].is_computed
        }
        self._update(row.shape, row.before, others | wrong[id(row)])

    def _refusal(self, row: Saved, what: str, values: Json | None = None) -> ToolError:
        table, known = self._tables.get(row.shape.name), values or row.after or row.before or {}
        key = [name for name in row.shape.key if table and name in table.visible]
        parts = (f"{name} {as_text(to_json(self._reader.decoded(known[name])))}" for name in key)
        which = f"The row with {', '.join(parts)} in" if key else "A row of"
        return ToolError(f"{which} {row.shape.title} {what}.")


def _or_abort(shape: Shape) -> str:
    """A row that is put back must not replace a later one."""
    return " OR ABORT" if shape.replaces_rows else ""


def _has_changed(row: Saved, now: Row) -> bool:
    """An added row will be deleted whole, with any column that its table has gained since."""
    assert row.after
    if row.before:
        return bool(set(changed_columns(row.after, now.exact)) & set(row.assigned))
    empty = {name: None for name, field in row.shape.fields.items() if not field.is_computed}
    return bool(changed_columns(empty | row.after, now.exact))


def _moves(row: Saved, columns: Collection[str]) -> bool:
    return bool(set(changed_columns(row.before or {}, row.after or {})) & set(columns))


def _matter(row: Saved, names: Sequence[str], now: Row) -> bool:
    """A trigger fires again, and may stamp the row or count a version."""
    restored = (name for name in names if not row.after or name in row.assigned)
    return not all(name.lower() in row.stamped or is_recent(now.values[name]) for name in restored)
