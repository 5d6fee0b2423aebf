"""The first check of a one-off change, before the database sees it. No I/O.

It is the queries' guard, with one table that may be written.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from askfirst.tools.effects import Action
from askfirst.tools.sources.sql.catalog import Table
from askfirst.tools.sources.sql.changes.statement import Form, Span, Statement, read_statement
from askfirst.tools.sources.sql.guard import CheckedQuery, Guard, ParsedQuery, without_comments
from askfirst.tools.sources.sql.syntax import check_tokens
from askfirst.tools.sources.sql.tokens import Edit, apply_edits, tokenize, with_neighbours

MAX_STATEMENTS = 1_000
_BEGIN = re.compile(r"begin(\s+transaction)?|start\s+transaction", re.I)
_ONLY_CHANGES = "Only INSERT, UPDATE and DELETE are allowed, each beginning with that word"
_ONE_TABLE = (
    "Each statement must change one table, and set each column on its own, as in SET a = 1, b = 2. "
    "REPLACE and IGNORE are not allowed"
)


@dataclass(frozen=True)
class CheckedChange:
    statement: Statement  # of the text that is sent
    table: Table
    query: CheckedQuery  # for the database's own check


def check_changes(guard: Guard, writable: Sequence[Table], sql: str) -> list[CheckedChange]:
    """Raises ValueError, with a message that lets the model correct the change."""
    sql = without_comments(sql, guard.dialect)
    texts = [str(part) for part in Span(sql, tokenize(sql, guard.dialect)).split(";") if part]
    if texts and _BEGIN.fullmatch(texts[0]) and texts[-1].lower() == "commit":
        texts = texts[1:-1]  # They are one transaction in any case.
    if not 0 < len(texts) <= MAX_STATEMENTS:
        raise ValueError(f"Give from 1 to {MAX_STATEMENTS:,} statements")
    checked = []
    for number, text in enumerate(texts, 1):
        try:
            checked.append(_check(guard, writable, text))
        except ValueError as error:
            raise ValueError(f"Statement {number}: {error}" if texts[1:] else str(error)) from None
    return checked


def _check(guard: Guard, writable: Sequence[Table], sql: str) -> CheckedChange:
    dialect, functions = guard.dialect, {*guard.functions, "conflict", "value"}
    statement = read_statement(sql, dialect)
    if statement.text.word(0) not in tuple(Action):
        raise ValueError(_ONLY_CHANGES)
    if statement.form is Form.OPAQUE or statement.text.word(1) in ("or", "ignore"):
        raise ValueError(_ONE_TABLE)
    if statement.action is Action.DELETE and statement.text.word(1) != "from":
        # MySQL's DELETE with a join needs a default database, which this session lacks.
        raise ValueError("Begin with DELETE FROM, and use a subquery in place of a join")
    if statement.text.has("returning"):
        raise ValueError("Leave out RETURNING. The result has the changed rows")
    check_tokens(statement.text.tokens[statement.header :], dialect, functions)

    parsed = ParsedQuery(sql, dialect, is_change=True)
    first, name = statement.name[0], statement.name[-1]
    nodes = {parsed.token_of(node.this).start: node for node in parsed.table_nodes()}
    if (target := nodes.pop(name.start, None)) is None:
        raise ValueError(_ONE_TABLE)
    table = guard.listed_table(parsed, target)
    if table.title not in {each.title for each in writable}:
        titles = ", ".join(each.title for each in writable[:100])
        raise ValueError(f"{table.title} cannot be changed here. These can: {titles}")
    _check_columns(statement, table, {*nodes, name.start})

    read = [(node, guard.listed_table(parsed, node)) for node in nodes.values()]
    edits = [edit for node, each in read for edit in guard.edits(parsed, node, each)]
    sent = apply_edits(sql, [*edits, Edit(first.start, name.end, guard.full_name(table))])
    rewritten = read_statement(sent, dialect)
    tokens = rewritten.text.tokens[rewritten.header :]
    check_tokens(tokens, dialect, functions)
    tables = {each.title: each for each in (table, *(each for _, each in read))}
    query = CheckedQuery(sent, tokens, list(tables.values()), target=table)
    return CheckedChange(rewritten, table, query)


def _check_columns(statement: Statement, table: Table, table_names: Collection[int]) -> None:
    """The changed table cannot be replaced by a SELECT of its visible columns, as the others are.

    So nothing may name a hidden column, or take a whole row. `table_names` are places in the text.
    """
    visible = {name.lower() for name in table.visible}
    for column in (*statement.columns, *(column for column, _ in statement.assignments)):
        if column.name.lower() not in visible:
            known = ", ".join(table.visible[:100])
            raise ValueError(f"{table.title} has no column {column.name}. It has: {known}")
    if not table.hidden:
        return
    if statement.action is Action.INSERT and not statement.columns:
        raise ValueError(f"List the columns, as in INSERT INTO {table.name} (a, b)")
    hidden = {name.lower() for name in table.hidden} | {"rowid", "oid", "_rowid_"} - visible
    labels = {statement.label.strip('"`[]').lower(), table.name.lower(), "excluded"}
    tokens = statement.text.tokens[statement.header :]
    for index, (before, token, after) in enumerate(with_neighbours(tokens)):
        name = token.name.lower()
        if name in hidden or (before.text == "." and token.text.strip("'").lower() in hidden):
            raise ValueError(f"{table.title} has no column {token.text} that can be used here")
        if token.word == "natural" or (token.word, after.text) == ("using", "("):
            raise ValueError("Join with ON")
        if name in labels and token.start not in table_names:
            column = tokens[index + 2] if after.text == "." else token
            if column.name.lower() not in visible and column.start not in table_names:
                raise ValueError(f"Name the columns of {table.title} that you need, one by one")
