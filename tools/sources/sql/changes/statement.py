"""The clauses of one INSERT, UPDATE, DELETE or CALL. No I/O.

They are cut from the statement's own text, so a SELECT that is built from them means the same.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise

from askfirst.tools.effects import Action
from askfirst.tools.sources.sql.allowlist import ALLOWED, KEYWORDS_WITH_BRACKETS, VOLATILE
from askfirst.tools.sources.sql.tokens import Token, TokenKind, tokenize, with_neighbours

_CLOCKS = ("date", "time", "datetime", "julianday", "unixepoch", "unix_timestamp")
_RELATIVE_TIMES = ("'now'", "'today'", "'tomorrow'", "'yesterday'")
_NOT_ALIASES = frozenset(
    """
    join inner left right cross natural straight_join indexed not use force ignore partition for
    values value select with default overriding set
    """.split()  # noqa: SIM905
)


class Form(Enum):
    PLAIN = auto()  # A SELECT gives its rows, before and after.
    SELECTS = auto()  # A SELECT gives the rows that it changes, but not their new values.
    INSERTS = auto()  # Only running it gives its rows, as with an upsert.
    OPAQUE = auto()  # It can change any table, as a procedure can.


@dataclass(frozen=True)
class Span:
    """Some consecutive tokens of a statement."""

    sql: str = ""  # the whole statement
    tokens: Sequence[Token] = ()

    def __bool__(self) -> bool:
        return bool(self.tokens)

    def __str__(self) -> str:
        return self.sql[self.tokens[0].start : self.tokens[-1].end] if self.tokens else ""

    def __getitem__(self, part: slice) -> "Span":
        return Span(self.sql, self.tokens[part])

    def word(self, index: int) -> str:
        """A keyword in lower case, a symbol, or "" past the end."""
        return (self.tokens[index].word or self.tokens[index].text) if self[index:] else ""

    @cached_property
    def names(self) -> set[str]:
        """In lower case, without those that only qualify a column."""
        neighbours = with_neighbours(self.tokens)
        return {t.name.lower() for _, t, after in neighbours if t.name and after.text != "."}

    @cached_property
    def outer(self) -> list[tuple[int, str]]:
        """The keywords and symbols that stand outside any brackets, with their places."""
        found, depth = [], 0
        for index, (before, token, _) in enumerate(with_neighbours(self.tokens)):
            depth -= token.text in (")", "]")
            is_operator = (before.word, token.word) == ("distinct", "from")
            if not depth and before.text != "." and not is_operator:
                found.append((index, token.word or token.text))
            depth += token.text in ("(", "[")
        return found

    def find(self, *words: str) -> int:
        """The place of the first of these outside brackets, or the end."""
        return next((index for index, word in self.outer if word in words), len(self.tokens))

    def has(self, *words: str) -> bool:
        return self.find(*words) < len(self.tokens)

    def split(self, separator: str = ",") -> list["Span"]:
        cuts = [-1, *(index for index, word in self.outer if word == separator), len(self.tokens)]
        return [self[start + 1 : end] for start, end in pairwise(cuts)]

    def clauses(self, *words: str) -> dict[str, "Span"]:
        """What follows each keyword, up to the next. The key "" has what comes before them."""
        starts = {"": -1}
        for index, word in self.outer:
            if word in words:
                starts.setdefault(word, index)
        ends = [*list(starts.values())[1:], len(self.tokens)]
        return {
            w: self[start + 1 : end] for (w, start), end in zip(starts.items(), ends, strict=True)
        }

    @property
    def is_predictable(self) -> bool:
        """Whether it has the same value each time, and no side effect."""
        for index, (before, token, after) in enumerate(with_neighbours(self.tokens)):
            name, is_call = token.name.lower(), bool(token.name) and after.text == "("
            is_bare = token.word.startswith(("current_", "localtime", "utc_"))
            is_known = name in ALLOWED or name in KEYWORDS_WITH_BRACKETS or before.word == "as"
            if (name in VOLATILE and (is_call or is_bare)) or (is_call and not is_known):
                return False
            if token.word == "default" or (token.word, after.word) == ("next", "value"):
                return False
            if is_call and name in _CLOCKS and self.word(index + 2) == ")":
                return False
            is_converted = before.text in ("(", ",") or before.name or after.text == "::"
            if token.text.lower() in _RELATIVE_TIMES and is_converted:
                return False
        return True


@dataclass
class Statement:
    text: Span
    action: Action | None = None  # None for a procedure
    form: Form = Form.OPAQUE
    name: Sequence[Token] = ()  # of its table or its procedure, with the schema if that is given
    label: str = ""  # what its table's columns are qualified with
    prefix: Span = field(default_factory=Span)  # WITH …
    tables: str = ""  # as a FROM would list them, its own first
    where: Span = field(default_factory=Span)
    limit: str = ""  # ORDER BY … LIMIT …
    returning: Span = field(default_factory=Span)
    assignments: list[tuple[Token, Span]] = field(default_factory=list)
    columns: Sequence[Token] = ()  # of an INSERT that lists them
    values: list[list[Span]] = field(default_factory=list)  # of an INSERT, for each row
    source: Span = field(default_factory=Span)  # what follows the columns of an INSERT … SELECT
    header: int = 0  # the number of tokens up to the end of its table's name, alias and columns

    def with_returning(self, columns: str) -> str:
        """The statement, returning these after whatever it returns already."""
        return f"{self.text}{',' if self.returning else ' RETURNING'} {columns}"


def read_statement(sql: str, dialect: str) -> Statement:
    """Whatever is not recognised is OPAQUE."""
    tokens = [t for t in tokenize(sql, dialect, lenient=True) if t.kind is not TokenKind.COMMENT]
    text = Span(sql, tokens)
    statement = Statement(text)
    if text.word(0) == "call":
        statement.name = _name(text[1:])
        return statement
    start = text.find(*Action)
    if not text[start:]:
        return statement
    statement.action, statement.prefix = Action(text.word(start)), text[:start]
    body = text[start + 1 : text.find("returning")]
    statement.returning = text[text.find("returning") + 1 :]
    readers = {
        Action.INSERT: _read_insert,
        Action.UPDATE: _read_update,
        Action.DELETE: _read_delete,
    }
    form = readers[statement.action](statement, body, dialect)
    if not statement.name or statement.prefix.names & set(Action):
        form = Form.OPAQUE
    elif statement.prefix and form is Form.PLAIN:
        form = Form.INSERTS if statement.action is Action.INSERT else Form.SELECTS
    statement.form = form
    return statement


def _name(span: Span) -> list[Token]:
    parts = span.tokens[:3:2] if span.word(1) == "." else span.tokens[:1]
    return list(parts) if all(token.name for token in parts) else []


def _read_table(statement: Statement, span: Span) -> Span:
    """Read `[ONLY] [schema.]table [[AS] alias]`, and return the rest."""
    rest = span[1:] if span.word(0) == "only" and span[1:] else span
    if not (name := _name(rest)):
        return rest
    rest, label = rest[len(name) * 2 - 1 :], name[-1]
    rest = rest[1:] if rest.word(0) == "as" else rest
    if rest and rest.tokens[0].name and rest.word(0) not in _NOT_ALIASES:
        label, rest = rest.tokens[0], rest[1:]
    statement.name, statement.label = name, label.text
    _end_header(statement, rest.tokens[0].start if rest else span.tokens[-1].end)
    return rest


def _end_header(statement: Statement, position: int) -> None:
    statement.header = sum(token.start < position for token in statement.text.tokens)


def _read_selection(statement: Statement, table: Span, clauses: dict[str, Span]) -> Form:
    joins = _read_table(statement, table)
    others = clauses.get("from") or clauses.get("using")
    statement.tables = f"{table}, {others}" if others else str(table)
    statement.where = clauses.get("where", Span())
    ends = (f"{word} {clauses[word]}" for word in ("order", "limit") if word in clauses)
    statement.limit = " ".join(ends)
    return Form.SELECTS if joins or others or statement.limit else Form.PLAIN


def _read_update(statement: Statement, body: Span, dialect: str) -> Form:
    if body.word(0) in ("or", "ignore", "low_priority"):
        return Form.OPAQUE
    clauses = body.clauses("set", "from", "where", "order", "limit")
    form = _read_selection(statement, clauses[""], clauses)
    assignments = _assignments(clauses.get("set", Span()), statement.label)
    statement.assignments = assignments or []
    return form if assignments else Form.OPAQUE


def _read_delete(statement: Statement, body: Span, dialect: str) -> Form:
    clauses = body.clauses("from", "where", "order", "limit", *["using"] * (dialect != "mysql"))
    deleted, table = clauses[""], clauses.pop("from", Span())
    form = _read_selection(statement, table, clauses)
    is_own = str(deleted) == statement.label if deleted else not table.has("using")
    return form if is_own else Form.OPAQUE


def _read_insert(statement: Statement, body: Span, dialect: str) -> Form:
    modifiers = body[: body.find("into")] if body.has("into") else Span()
    rest = _read_table(statement, body[len(modifiers.tokens) + body.has("into") :])
    if rest.word(0) == "(" and rest.word(1) not in ("select", "with"):
        end = rest.find(")")
        columns = rest[1:end].split() if end > 1 else []
        if not all(len(column.tokens) == 1 and column.tokens[0].name for column in columns):
            return Form.OPAQUE
        statement.columns = [column.tokens[0] for column in columns]
        _end_header(statement, rest.tokens[end].end)
        rest = rest[end + 1 :]
    conflict = next(
        (n for n, word in rest.outer if (word, rest.word(n + 1)) in _CONFLICTS), len(rest.tokens)
    )
    source, clause = rest[:conflict], rest[conflict:]
    if "replace" in modifiers.names:
        return Form.OPAQUE
    if clause.has("update"):
        updates = clause[clause.find("update") + 1 :].clauses("set", "where")
        if not (assignments := _assignments(updates.get("set") or updates[""], statement.label)):
            return Form.OPAQUE
        statement.assignments = assignments
    if source.word(0) == "set":  # MySQL's INSERT … SET a = 1
        if not (pairs := _assignments(source[1:], statement.label)):
            return Form.OPAQUE
        statement.columns = [column for column, _ in pairs]
        statement.values = [[value for _, value in pairs]]
    is_plain = bool(statement.values) or _read_values(statement, source)
    return Form.PLAIN if is_plain and not (modifiers or clause) else Form.INSERTS


_CONFLICTS = (("on", "conflict"), ("on", "duplicate"))
_ONLY_DEFAULTS = (["default", "values"], ["values", "(", ")"])


def _read_values(statement: Statement, source: Span) -> bool:
    """Whether each column's expression could be told apart."""
    if [token.word or token.text for token in source.tokens] in _ONLY_DEFAULTS:
        statement.values = [[]]
    elif source.word(0) in ("values", "value"):
        rows = source[1:].split()
        if all(row.word(0) == "(" and row.find(")") == len(row.tokens) - 1 for row in rows):
            statement.values = [row[1:-1].split() for row in rows]
    elif source.word(0) == "select" and not source.has("union", "intersect", "except", "distinct"):
        end = source.find("from", "where", "group", "order", "limit")
        statement.values, statement.source = [source[1:end].split()], source[end:]
    cells = [cell for row in statement.values for cell in row]
    if not all(cell and cell.tokens[-1].text != "*" for cell in cells):
        statement.values = []
    return bool(statement.values)


def _assignments(span: Span, label: str) -> list[tuple[Token, Span]] | None:
    """None unless each is `column = value`, for a column of the statement's own table."""
    assignments = []
    for pair in span.split():
        is_qualified = pair.word(1) == "." and _is_among(pair.tokens[0], [label])
        pair = pair[2:] if is_qualified else pair
        if not (pair[2:] and pair.tokens[0].name and pair.word(1).startswith("=")):
            return None
        equals, value = pair.tokens[1], list(pair.tokens[2:])
        if equals.text != "=":  # PostgreSQL's `=-1`
            value.insert(0, Token(equals.kind, equals.text[1:], equals.start + 1))
        assignments.append((pair.tokens[0], Span(pair.sql, value)))
    return assignments


def _is_among(token: Token, texts: Collection[str]) -> bool:
    return token.text.strip('"`').lower() in {text.strip('"`').lower() for text in texts}
