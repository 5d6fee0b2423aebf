"""Whether what a write did is what its card showed. Both are JSON. No I/O."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from askfirst.tools.effects import Action, Cause, Effects, Group, Method, NoUndo, is_placeholder
from askfirst.tools.sources.sql.changes.report import is_recent
from askfirst.tools.tool import Json

Cell = tuple[int, str]  # the side, 0 for before and 1 for after, and the column


def agrees(shown: Effects, actual: Effects) -> bool:
    """`actual` has every visible column. Only those that the card claims are compared."""
    happened = {group.identity: group for group in actual.groups if group.count}
    for group in (group for group in shown.groups if group.count):
        other = happened.pop(group.identity, None)
        if other is None or other.count != group.count or not _same_rows(group, other):
            return False
    has_new_triggers = set(actual.triggers) - set(shown.triggers) and not shown.no_preview
    if has_new_triggers or _has_lost_undo(shown, actual):
        return False
    return all(_was_left_open(shown, group) for group in happened.values())


def unstable_columns(one: Effects, other: Effects) -> set[tuple[str, str]]:
    """The tables and columns whose new values differ between two runs on the same data."""
    first, second = _new_values(one), _new_values(other)
    return {column for column in first if first[column] != second.get(column)}


def clock_columns(shown: Effects, actual: Effects) -> set[tuple[str, str]]:
    """Those that got the clock's time in place of the card's value.

    Two runs within one second would not show that they are unstable.
    """
    claimed, found = _new_values(shown), _new_values(actual)
    others = {column: found[column] - values for column, values in claimed.items()}
    return {
        column
        for column, values in others.items()
        if values and all(is_recent(json.loads(value)) for value in values)
    }


def from_older_card(preview: Json, table: str) -> Effects:
    """A preview from storage format 1 has only the rows of its one statement."""
    before, after = (
        [side] if isinstance(side, dict) else side for side in (preview["before"], preview["after"])
    )
    count = len(before or after)
    action = Action.UPDATE if before and after else Action.DELETE if before else Action.INSERT
    rows = list(zip(before or [None] * count, after or [None] * count, strict=True))
    return Effects([Group(1, table, action, Cause.STATEMENT, count, rows=rows)])


def _has_lost_undo(shown: Effects, actual: Effects) -> bool:
    """Whether Undo can do less than the card led people to expect."""
    if actual.no_undo:
        was_warned = shown.undo_is_uncertain and actual.no_undo[0] == NoUndo.TRIGGERS
        return not (shown.no_undo or was_warned)
    return actual.undo_is_partial and not (shown.undo_is_partial or shown.undo_is_uncertain)


def _was_left_open(shown: Effects, group: Group) -> bool:
    """Whether the card said that it could not show these rows."""
    if group.statement in shown.no_preview:
        return True
    if group.cause is Cause.FOREIGN_KEY:
        return bool(shown.uncounted) and not group.rows
    # A card that only names a trigger does not say what it adds or updates. But a person must see
    # a deletion.
    is_unforeseen = shown.method is Method.DERIVED and group.action is not Action.DELETE
    return group.cause is Cause.TRIGGER and is_unforeseen


def _same_rows(shown: Group, actual: Group) -> bool:
    """In any order. The rows that claim the most are matched first."""
    if not (shown.rows and actual.rows):
        return True
    stamps = set(_timestamps(shown, actual))
    by_claims: defaultdict[tuple[Cell, ...], list[Sequence[Any]]] = defaultdict(list)
    for row in shown.rows:
        cells = [
            (side, name)
            for side in (0, 1)
            for name, value in (row[side] or {}).items()
            if not is_placeholder(value)
        ]
        by_claims[tuple(cell for cell in cells if cell not in stamps)].append(row)
    left = list(actual.rows)
    for claims, rows in sorted(by_claims.items(), key=lambda pair: -len(pair[0])):
        wanted, unmatched = Counter(_values(row, claims) for row in rows), []
        for row in left:
            if wanted[values := _values(row, claims)]:
                wanted[values] -= 1
            else:
                unmatched.append(row)
        if wanted.total():
            return False
        left = unmatched
    return True


def _timestamps(shown: Group, actual: Group) -> Iterator[Cell]:
    """Columns such as `updated_at`, which the card has only to say which row it is."""
    for name in shown.rows[0][1] or () if shown.action is Action.UPDATE else ():
        stays = all(before.get(name) == after.get(name) for before, after in shown.rows)
        changed = [new.get(name) for old, new in actual.rows if old.get(name) != new.get(name)]
        if stays and changed and all(map(is_recent, changed)):
            yield 1, name


def _values(row: Sequence[Any], cells: Sequence[Cell]) -> tuple[Any, ...]:
    """Numbers are compared by value, since drivers differ in whether 5 comes back as 5.0."""
    values = (row[side].get(name) for side, name in cells)
    return tuple(v if isinstance(v, int | float) else json.dumps(v, sort_keys=True) for v in values)


def _new_values(effects: Effects) -> dict[tuple[str, str], Counter[str]]:
    values: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for group in effects.groups:
        for name, value in (pair for _, after in group.rows for pair in (after or {}).items()):
            values[group.table, name][json.dumps(value, sort_keys=True)] += 1
    return values
