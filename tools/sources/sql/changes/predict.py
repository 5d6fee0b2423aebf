"""Finding what statements would do, with SELECTs alone. Nothing is locked, and no trigger fires."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from askfirst.tools.effects import SET_BY_DATABASE, Action, Cause
from askfirst.tools.sources.sql.changes.cascades import Dependent, add_cascades, may_cascade_to
from askfirst.tools.sources.sql.changes.earlier import after_earlier, remember
from askfirst.tools.sources.sql.changes.rows import (
    Changed,
    Reader,
    Row,
    RowId,
    TooManyRows,
    id_of,
)
from askfirst.tools.sources.sql.changes.statement import Form, Span
from askfirst.tools.sources.sql.changes.steps import BoundStatement, Step, triggers_of
from askfirst.tools.sources.sql.changes.stored_values import as_stored, cast
from askfirst.tools.sources.sql.structure.base import Shape
from askfirst.tools.sources.sql.tokens import Edit, apply_edits, with_neighbours
from askfirst.tools.tool import Json, ToolError

MAX_JOINED_ROWS = 100_000  # A join can give one row many times.
# These give a key that an earlier statement has generated.
_LAST_KEYS = frozenset(["lastval", "currval", "last_insert_id", "last_insert_rowid"])


def predict(
    reader: Reader, statements: Sequence[BoundStatement], limit: int, cascade_limit: int
) -> list[Step]:
    steps: list[Step] = []
    earlier: dict[RowId, Changed] = {}
    can_go_on = True
    for bound in statements:
        picking = bound.statement.where.names | bound.statement.source.names
        can_go_on = can_go_on and not picking & _LAST_KEYS
        step = Step(bound, is_known=can_go_on and bound.form is Form.PLAIN)
        try:
            if step.is_known:
                step.rows = after_earlier(reader, bound, own_rows(reader, bound, limit), earlier)
                _require_in_range(step.rows)
                add_cascades(reader, step, cascade_limit, earlier)
        except Dependent:
            step = Step(bound, is_known=False)
        if not step.is_known:
            step.uncounted = may_cascade_to(reader.structure, step)
        steps.append(step)
        if len(steps) < len(statements):
            remember(earlier, step, len(steps))
            written = triggers_of(reader.structure, [step])[1] | step.uncounted
            named = set().union(*(each.statement.text.names for each in statements[len(steps) :]))
            can_go_on = step.is_known and not named & {table.lower() for _, table in written}
    return steps


def own_rows(reader: Reader, bound: BoundStatement, limit: int, lock: str = "") -> list[Changed]:
    """The rows that the statement itself would change, if it ran now."""
    if bound.statement.action is Action.INSERT:
        rows = _inserted(reader, bound, limit)
    else:
        rows = _selected(reader, bound, limit, lock)
    if len(rows) > limit:
        raise TooManyRows(limit)
    return rows


def _require_in_range(rows: Sequence[Changed]) -> None:
    """Nobody is asked to approve a number that its column will refuse."""
    for row in rows:
        for name, value in row.assigned.items():
            field = row.shape.fields.get(name)
            if field and field.bounds and isinstance(value, int | float | Decimal):
                least, greatest = field.bounds
                if not least <= value <= greatest:
                    raise ToolError(
                        f"A new value of {row.shape.title}.{name} is out of range. That column "
                        f"holds from {least:f} to {greatest:f}."
                    )


def _selected(reader: Reader, bound: BoundStatement, limit: int, lock: str) -> list[Changed]:
    assert bound.table
    statement, shape = bound.statement, reader.structure.shape(bound.name)
    is_plain = bound.form is Form.PLAIN
    computed = _new_values(reader, bound) if is_plain else {}
    listed = [reader.select_list(shape, shape.readable, statement.label), *computed.values()]
    where = f"WHERE {statement.where}" if statement.where else ""
    end = statement.limit
    if "limit" not in end:
        end += f" LIMIT {(limit if is_plain else MAX_JOINED_ROWS) + 1}"
    sql = f"{statement.prefix} SELECT {', '.join(listed)} FROM {statement.tables} {where} {end}"
    found = reader.run(sql + lock).fetchall()
    if len(found) > max(limit, MAX_JOINED_ROWS):
        raise TooManyRows(limit)
    unknown = dict.fromkeys(bound.assignments, f"{SET_BY_DATABASE})") | bound.placeholders
    rows: dict[RowId, Changed] = {}
    for number, cells in enumerate(map(iter, found)):
        old = reader.row(shape, shape.readable, cells)
        old.copy = number
        assigned = unknown | as_stored(
            bound.table, reader.dialect, dict(zip(computed, cells, strict=False))
        )
        new = Row(old.values | assigned) if statement.action is Action.UPDATE else None
        # SQLite lets a primary key be NULL, and several rows can then share it.
        row_id = (shape.name, (number,)) if None in old.key(shape.key) else id_of(shape, old)
        rows[row_id] = Changed(shape, old, new, Cause.STATEMENT, assigned)
    return list(rows.values())


def _new_values(reader: Reader, bound: BoundStatement) -> dict[str, str]:
    """The SQL for each new value that can be predicted and shown."""
    assert bound.table
    texts: dict[str, str] = {}
    for name, value in bound.assignments.items():
        text = _seeing_earlier(value, texts) if reader.dialect == "mysql" else str(value)
        texts[name] = cast(text, bound.table.column(name), reader.dialect)
    return {name: text for name, text in texts.items() if name not in bound.placeholders}


def _seeing_earlier(value: Span, earlier: Mapping[str, str]) -> str:
    """In MySQL, an assignment sees the ones to its left."""
    if "select" in value.names:
        return str(value)
    texts, offset = {name.lower(): text for name, text in earlier.items()}, value.tokens[0].start
    edits = []
    for index, (before, token, after) in enumerate(with_neighbours(value.tokens)):
        if token.name in texts and after.text not in ("(", "."):
            first = value.tokens[index - 2] if before.text == "." else token
            edits.append(Edit(first.start - offset, token.end - offset, f"({texts[token.name]})"))
    return apply_edits(str(value), edits)


def _inserted(reader: Reader, bound: BoundStatement, limit: int) -> list[Changed]:
    assert bound.table
    statement, shape = bound.statement, reader.structure.shape(bound.name)
    if len(statement.values) > limit:
        raise TooManyRows(limit)
    columns = bound.inserted
    if not statement.columns and reader.dialect == "sqlite":
        columns = [name for name in columns if not shape.fields[name].is_computed]
    rows = []
    for cells in statement.values:
        if statement.columns and len(cells) != len(columns):
            raise ToolError("Each row needs one value for each column that the INSERT lists.")
        values = dict(zip(columns, cells, strict=False))
        unknown = bound.placeholders_in(values)
        known = [name for name in values if name not in unknown]
        for found in reader.run(
            _select_new(bound, reader.dialect, values, known, limit)
        ).fetchall():
            new = as_stored(bound.table, reader.dialect, dict(zip(known, found, strict=False)))
            numbered = [name for name in shape.key if _asks_for_number(reader, shape, name, new)]
            new |= unknown | dict.fromkeys(numbered, f"{SET_BY_DATABASE})")
            new = {name: new[name] for name in values}
            rows.append(Changed(shape, None, Row(new), Cause.STATEMENT, new))
    return rows


def _select_new(
    bound: BoundStatement, dialect: str, values: Mapping[str, Span], known: list[str], limit: int
) -> str:
    """A SELECT of the `known` columns of one list of values, or of an INSERT's own SELECT."""
    assert bound.table
    column, source = bound.table.column, bound.statement.source
    if not source:
        listed = [cast(_unaliased(values[name]), column(name), dialect) for name in known]
        return f"SELECT {', '.join([*listed, '1'])}"
    # The outer SELECT leaves its aliases and GROUP BY as they are.
    inner = ", ".join(str(value) if name in known else "NULL" for name, value in values.items())
    aliases = {name: f"askfirst_{number}" for number, name in enumerate(values)}
    listed = [cast(aliases[name], column(name), dialect) for name in known]
    return (
        f"WITH askfirst_new ({', '.join(aliases.values())}) AS (SELECT {inner} {source}) "
        f"SELECT {', '.join([*listed, '1'])} FROM askfirst_new LIMIT {limit + 1}"
    )


def _asks_for_number(reader: Reader, shape: Shape, column: str, new: Json) -> bool:
    """NULL asks SQLite and MySQL to number the row. In MySQL, so does 0."""
    blanks = (None, 0) if reader.dialect == "mysql" else (None,)
    return column in new and new[column] in blanks and shape.fields[column].is_generated


def _unaliased(cell: Span) -> str:
    return str(cell[: cell.find("as")])
