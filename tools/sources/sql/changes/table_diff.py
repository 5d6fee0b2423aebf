"""The rows that a procedure changes, found by reading its tables before and after."""

from collections.abc import Collection, Sequence

from askfirst.tools.effects import Action, Cause
from askfirst.tools.sources.sql.changes.rows import Changed, Key, Reader, Row, changed_columns
from askfirst.tools.sources.sql.changes.steps import BoundStatement
from askfirst.tools.sources.sql.structure.base import Name, Shape, Structure
from askfirst.tools.sources.sql.structure.mysql import MySqlStructure

MAX_ROWS = 50_000  # Of a table with more rows to compare, the changes are only counted.
# PostgreSQL marks the rows that a transaction wrote, and those that its rolled-back try replaced.
_WRITTEN_HERE, _REPLACED = "age(xmin) <= 0", "xmax::text <> '0'"

Snapshot = dict[Shape, dict[Key, Row]]


def take(reader: Reader, names: Sequence[Name]) -> Snapshot:
    where = f"{_REPLACED} OR {_WRITTEN_HERE}" if reader.dialect == "postgres" else "1 = 1"
    snapshot = {}
    for shape in map(reader.structure.shape, names):
        can_read = shape.key and shape.has_every_row
        if reader.dialect == "postgres":  # System columns need a grant of the whole table.
            can_read = can_read and _is_granted(reader, shape)
        if not can_read:
            continue
        some = f"SELECT 1 AS one FROM {shape.sql} WHERE {where} LIMIT {MAX_ROWS + 1}"
        if reader.session.run(f"SELECT COUNT(*) FROM ({some}) t").fetchone()[0] <= MAX_ROWS:
            snapshot[shape] = _by_key(shape, reader.select(shape, where, MAX_ROWS))
    return snapshot


def compare(reader: Reader, snapshot: Snapshot) -> list[Changed]:
    changes = []
    for shape, before in snapshot.items():
        if reader.dialect == "postgres":
            rows = reader.select(shape, _WRITTEN_HERE, 2 * MAX_ROWS)
            rows += reader.by_keys(shape, before, shape.readable)
        else:
            rows = reader.select(shape, "1 = 1", 2 * MAX_ROWS)
        after = _by_key(shape, rows)
        for key in before | after:
            old, new = before.get(key), after.get(key)
            if not (old and new) or changed_columns(old.values, new.values):
                changes.append(Changed(shape, old, new, Cause.STATEMENT))
    return changes


def mysql_candidates(
    structure: Structure, bound: BoundStatement, listed: Collection[Name]
) -> list[Name]:
    """MySQL does not say which tables were written. Take those that the text names."""
    assert isinstance(structure, MySqlStructure)
    if bound.table:
        words = (token.text.strip("`") for token in bound.statement.text.tokens if token.name)
        found = (structure.find(structure.default_schema, word) for word in set(words))
        names = {bound.name, *filter(None, found)}
    else:
        text = structure.procedure_text(bound.name)
        names = {name for name, _ in structure.written_by(text, bound.name[0])}
        if not text or "call" in text.lower().split():
            names |= set(listed)
    below = (
        structure.below(name, action) for name in names for action in (Action.DELETE, Action.UPDATE)
    )
    return sorted(names | {name for effects in below for name, _ in effects})


def _is_granted(reader: Reader, shape: Shape) -> bool:
    sql = "SELECT has_table_privilege(%s::text, 'SELECT')"
    return bool(reader.session.run(sql, [shape.sql]).fetchone()[0])


def _by_key(shape: Shape, rows: Sequence[Row]) -> dict[Key, Row]:
    return {row.key(shape.key): row for row in rows}
