"""Whether a write can be undone completely, and the rows that are saved for that."""

from collections.abc import Iterator, Mapping, Sequence

from askfirst.tools.effects import Action, Cause, NoUndo, is_placeholder
from askfirst.tools.sources.sql.catalog import Table
from askfirst.tools.sources.sql.changes.rows import Changed, Row, changed_columns
from askfirst.tools.sources.sql.changes.steps import Event, Step
from askfirst.tools.sources.sql.structure.base import Name, Rule, Structure
from askfirst.tools.tool import Json
from askfirst.tools.values import to_json

MAX_ROWS = 10_000
MAX_CHARS = 20_000_000
OPPOSITES = {Action.INSERT: Action.DELETE, Action.DELETE: Action.INSERT}


def obstacle(structure: Structure, steps: Sequence[Step]) -> tuple[NoUndo, str] | None:
    """Why Undo would be incomplete, and in which table. Triggers are left to `triggered_table`."""
    rows = [row for step in steps for row in step.rows]
    for step in steps:
        for name in sorted(step.uncounted):
            why = NoUndo.TOO_LARGE if step.is_over_limit else NoUndo.PRIVILEGES
            return why, structure.title(name)
        for title, _, cause in step.counted:
            if cause is not Cause.TRIGGER:
                return NoUndo.UNKNOWN_ROWS, title
    for row in {(row.shape, row.action, tuple(row.assigned)): row for row in rows}.values():
        if found := _obstacle_in(structure, row):
            return found
    texts = [str(value) for row in rows if row.old for value in _kept(row, row.old).values()]
    if len(rows) > MAX_ROWS or sum(map(len, texts)) > MAX_CHARS:
        return NoUndo.TOO_LARGE, ""
    # SQLite stores any bytes as text, and those that are not UTF-8 are replaced when read.
    if structure.session.dialect == "sqlite" and any("\ufffd" in text for text in texts):
        return NoUndo.BAD_TEXT, ""
    has_null_key = any(None in row.old.key(row.shape.key) for row in rows if row.old)
    if has_null_key or not all(step.is_read_back or _only_deletes(step) for step in steps):
        return NoUndo.UNKNOWN_ROWS, ""
    return None


def triggered_table(structure: Structure, steps: Sequence[Step]) -> str | None:
    """A table in which the triggers of the write, or of its undo, change other rows."""
    for title, _, cause in (kind for step in steps for kind in step.counted):
        if cause is Cause.TRIGGER:
            return title
    _, written = structure.fired_by(_events_with_undo(structure, steps))
    return min(map(structure.title, written), default=None)


def has_hidden_trigger(structure: Structure, steps: Sequence[Step]) -> bool:
    """Whether the write or its undo fires a trigger whose source the user may not read."""
    return any(
        trigger.is_hidden and action in trigger.actions
        for name, action, _ in _events_with_undo(structure, steps)
        for trigger in structure.triggers_on(name)
    )


def saved_rows(steps: Sequence[Step], tables: Mapping[Name, Table]) -> Json:
    """For each statement, the rows that it changed. This is stored, so its form must not change."""
    return {"steps": [list(_saved(step, tables)) for step in steps]}


def _events_with_undo(structure: Structure, steps: Sequence[Step]) -> list[Event]:
    events: list[Event] = [event for step in steps for event in step.events(structure)]
    kinds = {(row.shape.name, row.action) for step in steps for row in step.rows}
    events += [(name, OPPOSITES[action], None) for name, action in kinds if action in OPPOSITES]
    return events


def _saved(step: Step, tables: Mapping[Name, Table]) -> Iterator[Json]:
    for row in step.rows:
        table = tables.get(row.shape.name)
        before = row.old and _kept(row, row.old)
        old = row.old.values if row.old else {}
        shown = {name: old[name] for name in before or () if table and name in table.visible}
        is_own = row.cause is Cause.STATEMENT
        yield {
            "table": row.shape.name,
            "before": before,
            "after": row.new and _kept(row, row.new),
            "shown": to_json(shown),  # the old values, for the undo's card
            "is_own": is_own,  # False if a foreign key changed it
            "assigned": list(row.assigned) if row.old else [],  # by the statement or by a key
            "set": list(step.bound.assignments) if is_own and row.old else [],
        }


def _kept(change: Changed, row: Row) -> Json:
    """Of an updated row, only its key and what changed."""
    if not (change.old and change.new):
        return row.exact
    changed = changed_columns(change.old.exact, change.new.exact)
    kept = {*change.shape.key, *change.assigned, *changed}
    return {name: value for name, value in row.exact.items() if name in kept}


def _only_deletes(step: Step) -> bool:
    return all(row.action is Action.DELETE for row in step.rows)


def _obstacle_in(structure: Structure, row: Changed) -> tuple[NoUndo, str] | None:
    shape, fields = row.shape, row.shape.fields.values()
    if not shape.is_table:
        return NoUndo.UNKNOWN_ROWS, shape.title
    if row.action is not Action.DELETE and not shape.primary_key:
        return NoUndo.NO_KEY, shape.title
    if row.action is Action.UPDATE:
        if any(is_placeholder(row.assigned.get(name)) for name in shape.key):
            return NoUndo.UNKNOWN_ROWS, shape.title
        assigned = [shape.fields[name] for name in row.assigned]
        can = bool(shape.key) and all(each.can_read and each.can_update for each in assigned)
    elif row.action is Action.DELETE:
        can = shape.has_every_column and all(each.can_insert or each.is_computed for each in fields)
    else:
        # Undo must be able to see whether any column of the row has been set since.
        can_read = shape.has_every_row and shape.has_every_column
        can = bool(shape.key) and shape.can_delete and can_read
        # Undo must be able to see whether a later row would go with this one.
        for reference in structure.references_to(shape.name):
            child = structure.shape(reference.child)
            can_see = child.has_every_row and set(reference.columns) <= set(child.readable)
            if reference.on_delete is not Rule.REFUSE and not can_see:
                return NoUndo.PRIVILEGES, child.title
    return None if can else (NoUndo.PRIVILEGES, shape.title)
