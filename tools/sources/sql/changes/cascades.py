"""The rows that foreign keys delete or change, at any depth."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from askfirst.tools.effects import SET_BY_DATABASE, Action, Cause, is_placeholder
from askfirst.tools.sources.sql.catalog import label_among
from askfirst.tools.sources.sql.changes.rows import (
    Changed,
    Key,
    Reader,
    Row,
    RowId,
    changed_columns,
    id_of,
)
from askfirst.tools.sources.sql.changes.steps import Step
from askfirst.tools.sources.sql.structure.base import Name, Reference, Rule, Shape, Structure
from askfirst.tools.tool import Json

MAX_ROWS = 100_000  # Above this, the card only names their tables.


class Dependent(Exception):
    """An earlier statement changes what this one would find, so it cannot be predicted."""


def add_cascades(
    reader: Reader, step: Step, limit: int, earlier: Mapping[RowId, Changed] | None = None
) -> None:
    """Add to a step that has its own rows, and has not run yet.

    In a prediction, `earlier` has the rows that the statements before it will have changed.
    """
    own = step.rows
    found = {id_of(row.shape, row.old): row for row in own if row.old}
    cascaded: list[Changed] = []
    parents = [row for row in own if row.old]
    while parents:
        children = []
        for reference, changes in _reached(reader.structure, parents):
            child = reader.structure.shape(reference.child)
            if not _can_count(child, reference, next(iter(changes.values()))):
                step.uncounted |= _tables_from(reader.structure, reference, changes.values())
                continue
            _require_independent(reference, changes, earlier or {})
            columns = _columns(reader, child, reference)
            for key, row in reader.children(reference, changes, columns, limit + 1):
                row_id = id_of(child, row)
                if before := (earlier or {}).get(row_id):
                    if not before.new or set(before.assigned) & set(reference.columns):
                        continue  # It is gone, or refers to another row by now.
                    row.values |= before.assigned
                if row_id not in found:
                    found[row_id] = Changed(child, row, row, Cause.FOREIGN_KEY)
                    cascaded.append(found[row_id])
                if _apply(found[row_id], row, reference, changes[key]):
                    children.append(found[row_id])
                if len(cascaded) > limit:
                    step.uncounted |= may_cascade_to(reader.structure, step)
                    step.is_over_limit = True
                    return
        parents = children
    step.rows = [*own, *cascaded]


def may_cascade_to(structure: Structure, step: Step) -> set[Name]:
    """For a statement whose rows are not known."""
    bound, action = step.bound, step.bound.statement.action
    if bound.table is None or action is None:
        return set()
    if action is not Action.DELETE:
        references = structure.references_to(bound.name)
        if not any(set(each.referred) & set(bound.assignments) for each in references):
            return set()
        action = Action.UPDATE
    return {name for name, _ in structure.below(bound.name, action)}


def _reached(
    structure: Structure, parents: Sequence[Changed]
) -> Iterable[tuple[Reference, dict[Key, Changed]]]:
    """Each foreign key that acts, with the rows that make it act, by the values referred to."""
    by_table: defaultdict[Name, list[Changed]] = defaultdict(list)
    for parent in parents:
        if parent.old and (not parent.new or changed_columns(parent.old.values, parent.assigned)):
            by_table[parent.shape.name].append(parent)
    for name, rows in by_table.items():
        for reference in structure.references_to(name):
            if changes := {_referred(r, reference): r for r in rows if _sets_off(r, reference)}:
                yield reference, changes


def _referred(parent: Changed, reference: Reference) -> Key:
    assert parent.old
    return parent.old.key(name for name in reference.referred if name in parent.old.values)


def _sets_off(parent: Changed, reference: Reference) -> bool:
    assert parent.old
    if None in _referred(parent, reference):
        return False
    if not parent.new:
        return reference.on_delete is not Rule.REFUSE
    changed = changed_columns(parent.old.values, parent.assigned)
    return reference.on_update is not Rule.REFUSE and bool(set(changed) & set(reference.referred))


def _can_count(child: Shape, reference: Reference, parent: Changed) -> bool:
    """A cascade ignores privileges and row security, and a SELECT does not."""
    can_join = parent.shape.can_match(reference.referred)
    return can_join and child.has_every_row and set(reference.columns) <= set(child.readable)


def _tables_from(structure: Structure, reference: Reference, by: Iterable[Changed]) -> set[Name]:
    is_deleted = reference.on_delete is Rule.CASCADE and any(not parent.new for parent in by)
    below = structure.below(reference.child, Action.DELETE) if is_deleted else ()
    return {reference.child, *(name for name, _ in below)}


def _columns(reader: Reader, child: Shape, reference: Reference) -> list[str]:
    """Whole rows are read only if they are to be saved, or have no key."""
    if reader.is_saving or not child.key:
        return child.readable
    referred = (n for each in reader.structure.references_to(child.name) for n in each.referred)
    needed = {*child.key, *reference.columns, *referred, label_among(child.readable)}
    return [name for name in child.readable if name in needed]


def _apply(change: Changed, row: Row, reference: Reference, parent: Changed) -> bool:
    """Record what the key does to a row. Returns whether that is news."""
    assert change.old
    if not change.new:
        return False
    change.old.values = row.values | change.old.values
    rule = reference.on_update if parent.new else reference.on_delete
    if rule is Rule.CASCADE and not parent.new:
        change.new, change.assigned = None, {}
        return True
    values: Json
    if rule is Rule.CASCADE:
        assert parent.old
        pairs = zip(reference.columns, reference.referred, strict=True)
        changed = changed_columns(parent.old.values, parent.assigned)
        values = {own: parent.assigned[other] for own, other in pairs if other in changed}
    else:
        columns = (not parent.new and reference.cleared) or reference.columns
        values = dict.fromkeys(columns, None if rule is Rule.SET_NULL else f"{SET_BY_DATABASE})")
    is_news = not values.keys() <= change.assigned.keys()
    change.assigned = values | change.assigned
    change.new = Row(change.old.values | change.assigned)
    return is_news


def _require_independent(
    reference: Reference, parents: Mapping[Key, Changed], earlier: Mapping[RowId, Changed]
) -> None:
    """A row that an earlier statement points at one of these parents is not there to be read."""
    wanted = {str(key).lower() for key in parents}
    for (name, _), row in earlier.items():
        if name != reference.child or not row.new:
            continue
        if row.old and not set(row.assigned) & set(reference.columns):
            continue
        values = tuple(row.new.values.get(column) for column in reference.columns)
        if any(map(is_placeholder, values)) or str(values).lower() in wanted:
            raise Dependent
