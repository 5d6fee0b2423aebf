"""The first check of the model's query, before the database sees it. No I/O.

The query is sent as it was written, so it means what the database takes it to mean. Only its
table names are rewritten: see `Guard.edits`. sqlglot finds them, but generates no SQL. The
database then checks the text that is sent: see `database_check.py`.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from askfirst.tools.sources.sql.allowlist import ALLOWED
from askfirst.tools.sources.sql.catalog import Table
from askfirst.tools.sources.sql.parser import parse, qualified, quoted
from askfirst.tools.sources.sql.syntax import ONLY_SELECT, check_tokens
from askfirst.tools.sources.sql.tokens import (
    Edit,
    Token,
    TokenKind,
    apply_edits,
    tokenize,
    with_neighbours,
)

_KEPT_SYMBOLS = frozenset(["(", ")", "[", "]", ",", ";", ".", "*", "=", "-", ":", "::"])


@dataclass(frozen=True)
class CheckedQuery:
    sql: str  # the text that is sent
    tokens: Sequence[Token]  # of that text
    tables: Sequence[Table]  # the listed tables that it names
    rewrites: Sequence[tuple[str, str]] = ()  # parts of that text, and what the model wrote there
    target: Table | None = None  # the table that a one-off change writes to

    def label(self, column: str) -> str:
        """SQLite and MySQL name a column after its expression, which may have been rewritten."""
        for sent, original in self.rewrites:
            column = column.replace(sent, original)
        return column


class ParsedQuery:
    """A query's tokens, and sqlglot's tree of them. Names are always read from the tokens."""

    def __init__(self, sql: str, dialect: str, *, is_change: bool = False) -> None:
        self.tokens = tokenize(sql, dialect)
        self._dialect = dialect
        self._index_at = {token.start: index for index, token in enumerate(self.tokens)}
        self._tree = parse(apply_edits(sql, self._simplified()), dialect)
        writes = list(self._tree.find_all(exp.DML, exp.DDL, exp.Command))
        if is_change:
            if not isinstance(self._tree, exp.Insert | exp.Update | exp.Delete) or writes[1:]:
                raise ValueError("Give each INSERT, UPDATE or DELETE as a statement of its own")
        elif writes or not isinstance(self._tree, exp.Query | exp.Values):
            raise ValueError(ONLY_SELECT)

    def token_of(self, identifier: Any) -> Token:
        index = self._index_at.get(identifier.meta.get("start", -1) if identifier else -1)
        if index is None or not self.tokens[index].name:
            raise ValueError("Give each table a plain name or alias, in quotes if it is a keyword")
        return self.tokens[index]

    def table_nodes(self) -> list[exp.Table]:
        """The nodes that name a real table, and not a function or a WITH."""
        selects = sum(token.word == "select" for token in self.tokens)
        if selects > len(list(self._tree.find_all(exp.Select))):
            raise ValueError("A subquery stands where it cannot be checked. Move it into a WITH")
        nodes = self._tree.find_all(exp.Table)
        named = [n for n in nodes if n.this and not isinstance(n.this, exp.Func)]
        return [
            node for node in named if node.db or not (self._is_cte(node) or self._is_dual(node))
        ]

    def stars_of(self, node: exp.Table, label: Token) -> list[tuple[int, int]]:
        """Where `label.*` stands in the select list that this table belongs to."""
        spans = []
        for column in node.parent_select.expressions if node.parent_select else ():
            if isinstance(column, exp.Column) and column.is_star and not column.db:
                first = self.token_of(column.args["table"])
                if first.name == label.name:
                    spans.append((first.start, self.tokens[self._index_at[first.start] + 2].end))
        return spans

    def may_reach_hidden(
        self, node: exp.Table, table: Table, label: Token, stars: Collection[tuple[int, int]]
    ) -> bool:
        """False only if every use of this table plainly names a visible column, or is a star."""
        owner = node.find_ancestor(exp.Select, exp.Subquery)
        if not isinstance(owner, exp.Select) or node.alias_column_names:
            return True  # a join in brackets, or new names for its columns
        if any(isinstance(column, exp.Star) for column in owner.expressions):
            return True
        parts = (n.this for n in self._tree.find_all(exp.Table, exp.TableAlias))
        known = {part.meta.get("start") for part in parts if isinstance(part, exp.Identifier)}
        known |= {start for start, _ in stars}
        for index, (before, token, after) in enumerate(with_neighbours(self.tokens)):
            if token.word == "natural":
                return True
            if token.start in known or before.word == "as":
                continue
            if token.name == label.name and after.text == ".":
                if self.tokens[index + 2].name not in table.visible:
                    return True
            elif token.name in (label.name, *table.hidden) and before.text != ".":
                return True  # the whole row, or a hidden column by its name alone
        return False

    def schemas_before(self, name: Token) -> Iterator[tuple[int, int]]:
        """Where `schema.` stands in `schema.name.column`. An alias takes no schema."""
        for column in self._tree.find_all(exp.Column):
            if column.db and (table := self.token_of(column.args["table"])).name == name.name:
                yield self.token_of(column.args["db"]).start, table.start

    def _is_dual(self, node: exp.Table) -> bool:
        return self._dialect == "mysql" and self.token_of(node.this).word == "dual"

    def _is_cte(self, node: exp.Table) -> bool:
        name = self.token_of(node.this).name
        inner: Any = node
        while (outer := inner.parent) is not None:
            if isinstance(outer, exp.With):
                sees_all = outer.args.get("recursive") or self._dialect == "sqlite"
                ctes = outer.expressions if sees_all else outer.expressions[: inner.index]
            else:
                clause = next((v for v in outer.args.values() if isinstance(v, exp.With)), inner)
                ctes = [] if clause is inner else clause.expressions
            if any(self.token_of(cte.args["alias"].this).name == name for cte in ctes):
                return True
            inner = outer
        return False

    def _simplified(self) -> Iterator[Edit]:
        """sqlglot need not know a string's text, or which operator it is. Lengths are kept."""
        for token in self.tokens:
            size = len(token.text)
            is_operator = token.kind is TokenKind.SYMBOL and token.text not in _KEPT_SYMBOLS
            if token.kind is TokenKind.STRING:
                yield Edit(token.start, token.end, f"'{'1' * (size - 2)}'")
            elif is_operator and self._dialect == "postgres":
                yield Edit(token.start, token.end, "+".ljust(size))


@dataclass
class Guard:
    dialect: str
    default_schema: str | None
    tables: Sequence[Table]
    listed_functions: Collection[str]

    def __post_init__(self) -> None:
        self.listed_functions = {name.lower() for name in self.listed_functions}
        self.functions = ALLOWED.union(self.listed_functions)

    def __call__(self, sql: str) -> CheckedQuery:
        """Raises ValueError, with a message that lets the model correct the query."""
        sql = without_comments(sql, self.dialect).rstrip("; \t\r\n")
        query = ParsedQuery(sql, self.dialect)
        check_tokens(query.tokens, self.dialect, self.functions)
        named = [(node, self.listed_table(query, node)) for node in query.table_nodes()]
        edits = [edit for node, table in named for edit in self.edits(query, node, table)]
        sent = apply_edits(sql, edits)
        tokens = tokenize(sent, self.dialect)
        check_tokens(tokens, self.dialect, self.functions)
        tables = {table.title: table for _, table in named}
        rewrites = {(edit.text, sql[edit.start : edit.end]) for edit in edits if edit.text}
        longest_first = sorted(rewrites, key=lambda pair: -len(pair[0]))
        return CheckedQuery(sent, tokens, list(tables.values()), longest_first)

    def full_name(self, table: Table) -> str:
        return qualified(table.schema or self.default_schema, table.name, self.dialect)

    def sql_for(self, table: Table) -> str:
        """The text that stands for a table in a FROM. It leaves out any hidden columns."""
        if not table.hidden:
            return self.full_name(table)
        columns = ", ".join(quoted(name, self.dialect) for name in table.visible)
        return f"(SELECT {columns} FROM {self.full_name(table)})"

    def listed_table(self, query: ParsedQuery, node: exp.Table) -> Table:
        matches = [
            table
            for table in self.tables
            if table.name.lower() == node.name.lower()
            and node.db.lower() in ("", (table.schema or self.default_schema or "").lower())
        ]
        if not matches or node.catalog:
            names = ", ".join(table.title for table in self.tables[:100])
            raise ValueError(f"There is no table {node.name} here. The tables are: {names}")
        exact_name = query.token_of(node.this).name if self.dialect == "postgres" else node.name
        return min(matches, key=lambda table: (table.name != exact_name, bool(table.schema)))

    def edits(self, query: ParsedQuery, node: exp.Table, table: Table) -> Iterator[Edit]:
        """Give a table its schema. If it has hidden columns, put a SELECT of the others there."""
        first, name = query.token_of(node.args.get("db") or node.this), query.token_of(node.this)
        alias = node.args.get("alias")
        label = query.token_of(alias.this) if alias else name
        text = self.sql_for(table)
        if table.hidden and self.dialect == "sqlite":
            visible = {column.lower() for column in table.visible}
            if {token.name for token in query.tokens} & {"rowid", "oid", "_rowid_"} - visible:
                raise ValueError("Use a table's key in place of rowid")
        if table.hidden and self.dialect == "postgres":
            # Only for a real table does PostgreSQL let GROUP BY of the key stand for every column.
            stars = query.stars_of(node, label)
            if not query.may_reach_hidden(node, table, label, stars):
                text = self.full_name(table)
                columns = (f"{label.text}.{quoted(name, self.dialect)}" for name in table.visible)
                listed = ", ".join(columns)
                yield from (Edit(start, end, listed) for start, end in stars)
        if text != self.full_name(table) and any(map(node.args.get, ("only", "sample", "hints"))):
            raise ValueError(f"Read {table.name} without ONLY, TABLESAMPLE or an index hint")
        own_name = label.name if self.dialect == "postgres" else node.name
        if not alias and (text != self.full_name(table) or own_name != table.name):
            text += f" AS {name.text}"
            yield from (Edit(start, end, "") for start, end in query.schemas_before(name))
        yield Edit(first.start, name.end, text)


def without_comments(sql: str, dialect: str) -> str:
    comments = [token for token in tokenize(sql, dialect) if token.kind is TokenKind.COMMENT]
    return apply_edits(sql, (Edit(comment.start, comment.end, "\n") for comment in comments))
