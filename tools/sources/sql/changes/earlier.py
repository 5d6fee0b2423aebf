"""Predicting a statement's rows when earlier statements of the same write have not run yet."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from askfirst.tools.effects import Action, is_placeholder
from askfirst.tools.sources.sql.changes.cascades import Dependent
from askfirst.tools.sources.sql.changes.rows import Changed, Reader, Row, RowId, id_of
from askfirst.tools.sources.sql.changes.statement import Span, Statement
from askfirst.tools.sources.sql.changes.steps import BoundStatement, Step
from askfirst.tools.sources.sql.tokens import TokenKind

_MAX_COMPARED = 100_000  # rows


def after_earlier(
    reader: Reader, bound: BoundStatement, rows: list[Changed], earlier: Mapping[RowId, Changed]
) -> list[Changed]:
    """The rows as the earlier statements will have left them. Raises Dependent."""
    statement = bound.statement
    values = [*bound.assignments.values(), *(cell for row in statement.values for cell in row)]
    _require_unchanged_sources(statement, values, earlier)
    same_table = {i: change for i, change in earlier.items() if i[0] == bound.name}
    if statement.action is Action.INSERT or not same_table:
        return rows
    shape = reader.structure.shape(bound.name)
    assigned = {name for change in same_table.values() for name in change.assigned}
    has_new_rows = any(not change.old for change in same_table.values())
    if has_new_rows or not shape.key or assigned & set(shape.key):
        raise Dependent
    if statement.where.names & _lower(assigned):
        _require_other_rows(reader, bound, _lower(assigned), same_table)
    kept = []
    for row in rows:
        assert row.old
        if (before := same_table.get(id_of(shape, row.old))) is None:
            kept.append(row)
        elif before.new:
            if any(value.names & _lower(before.assigned) for value in values):
                raise Dependent
            row.old.values |= before.assigned
            row.new = row.new and Row(row.old.values | row.assigned)
            kept.append(row)
    return kept


def _require_unchanged_sources(
    statement: Statement, values: Sequence[Span], earlier: Mapping[RowId, Changed]
) -> None:
    """Its subqueries, or an INSERT's SELECT, must read nothing that has been changed."""
    read = set().union(*(span.names for span in (statement.where, statement.source, *values)))
    for (name, _), change in earlier.items():
        if name[1].lower() not in read:
            continue
        is_read = change.action is not Action.UPDATE or read & _lower(change.assigned)
        if is_read or "*" in str(statement.text):
            raise Dependent


def _require_other_rows(
    reader: Reader, bound: BoundStatement, assigned: set[str], changed: Mapping[RowId, Changed]
) -> None:
    """The WHERE reads a changed column. Its other conditions must rule out every changed row."""
    statement, shape = bound.statement, reader.structure.shape(bound.name)
    where = statement.where
    terms = [] if where.has("or", "xor", "between", "case", "|") else where.split("and")
    if any(_rules_out(term, changed.values()) for term in terms):
        return
    stable = " AND ".join(str(term) for term in terms if not term.names & assigned)
    if not stable:
        raise Dependent
    key = ", ".join(map(reader.quote, shape.key))
    sql = f"SELECT {key} FROM {statement.tables} WHERE {stable} LIMIT {_MAX_COMPARED}"
    rows = [Row(dict(zip(shape.key, cells, strict=True))) for cells in reader.run(sql)]
    if len(rows) == _MAX_COMPARED or any(id_of(shape, row) in changed for row in rows):
        raise Dependent


def _rules_out(term: Span, changed: Iterable[Changed]) -> bool:
    """Whether it reads `column = 'text'`, and none of these rows has that text, before or after."""
    if len(term.tokens) != 3 or term.word(1) != "=":
        return False
    column, _, literal = term.tokens
    if literal.kind is not TokenKind.STRING or not re.fullmatch(r"'[^\\]*'", literal.text):
        return False
    wanted = _folded(literal.text[1:-1].replace("''", "'"))
    for row in (side for change in changed for side in (change.old, change.new) if side):
        value = next((v for n, v in row.values.items() if n.lower() == column.name.lower()), None)
        if not isinstance(value, str) or is_placeholder(value) or _folded(value) == wanted:
            return False
    return True


def _folded(text: str) -> str:
    """A collation can ignore case, accents and trailing spaces."""
    letters = unicodedata.normalize("NFKD", text.casefold().rstrip())
    return "".join(each for each in letters if not unicodedata.combining(each))


def remember(earlier: dict[RowId, Changed], step: Step, number: int) -> None:
    for index, row in enumerate(step.rows):
        row_id = id_of(row.shape, row.old) if row.old else (row.shape.name, ("new", number, index))
        before = earlier.get(row_id)
        assigned = (before.assigned if before else {}) | row.assigned
        earlier[row_id] = Changed(row.shape, row.old, row.new, row.cause, assigned)


def _lower(names: Iterable[str]) -> set[str]:
    return {name.lower() for name in names}
