"""Checking the model's query before the database sees it. Pure.

The query is sent as it was written, so it means what the database takes it to mean. Only its
tables are respelt: see `Guard._edits`. sqlglot finds them, and writes nothing. The database then
checks the text that is sent once more: see `confining.py`.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from askfirst.tools.sources.sql.builtins import HARMLESS
from askfirst.tools.sources.sql.catalog import Table
from askfirst.tools.sources.sql.parsing import quoted
from askfirst.tools.sources.sql.query import ParsedQuery
from askfirst.tools.sources.sql.syntax import check_tokens
from askfirst.tools.sources.sql.tokens import Edit, Token, TokenKind, edited, tokenize


@dataclass(frozen=True)
class CheckedQuery:
    sql: str  # the text that is sent
    tokens: Sequence[Token]  # of that text
    tables: Sequence[Table]  # the listed tables that it names
    respelt: Sequence[tuple[str, str]] = ()  # parts of that text, and what the model wrote there

    def label(self, column: str) -> str:
        """SQLite and MySQL name a column after its expression, which may have been respelt."""
        for sent, written in self.respelt:
            column = column.replace(sent, written)
        return column


class Guard:
    def __init__(
        self, dialect: str, home: str | None, tables: Sequence[Table], functions: Collection[str]
    ) -> None:
        self.dialect = dialect
        self.home = home  # the default schema
        self.tables = tables
        self.listed_functions = {name.lower() for name in functions}
        self.functions = HARMLESS | self.listed_functions

    def __call__(self, sql: str) -> CheckedQuery:
        """Raises ValueError, with words that let the model correct the query."""
        sql = _without_comments(sql, self.dialect)
        query = ParsedQuery(sql, self.dialect)
        check_tokens(query.tokens, self.dialect, self.functions)
        named = [(node, self._listed(query, node)) for node in query.table_nodes()]
        edits = [edit for node, table in named for edit in self._edits(query, node, table)]
        sent = edited(sql, edits)
        tokens = tokenize(sent, self.dialect)
        check_tokens(tokens, self.dialect, self.functions)
        tables = {table.title: table for _, table in named}
        respelt = {(edit.text, sql[edit.start : edit.end]) for edit in edits if edit.text}
        longest_first = sorted(respelt, key=lambda pair: -len(pair[0]))
        return CheckedQuery(sent, tokens, list(tables.values()), longest_first)

    def full_name(self, table: Table) -> str:
        parts = filter(None, (table.schema or self.home, table.name))
        return ".".join(quoted(part, self.dialect) for part in parts)

    def readable(self, table: Table) -> str:
        """All that a query may see of a table, as it would stand in a FROM."""
        if not table.hidden:
            return self.full_name(table)
        columns = ", ".join(quoted(name, self.dialect) for name in table.visible)
        return f"(SELECT {columns} FROM {self.full_name(table)})"

    def _listed(self, query: ParsedQuery, node: exp.Table) -> Table:
        matches = [
            table
            for table in self.tables
            if table.name.lower() == node.name.lower()
            and node.db.lower() in ("", (table.schema or self.home or "").lower())
        ]
        if not matches or node.catalog:
            names = ", ".join(table.title for table in self.tables[:100])
            raise ValueError(f"There is no table {node.name} here. The tables are: {names}")
        meant = query.token_of(node.this).name if self.dialect == "postgres" else node.name
        return min(matches, key=lambda table: (table.name != meant, bool(table.schema)))

    def _edits(self, query: ParsedQuery, node: exp.Table, table: Table) -> Iterator[Edit]:
        """Give a table its schema. If it has hidden columns, put a SELECT of the others there."""
        first, name = query.token_of(node.args.get("db") or node.this), query.token_of(node.this)
        alias = node.args.get("alias")
        label = query.token_of(alias.this) if alias else name
        text = self.readable(table)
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


def _without_comments(sql: str, dialect: str) -> str:
    """And without the semicolons at its end."""
    comments = [token for token in tokenize(sql, dialect) if token.kind is TokenKind.COMMENT]
    return edited(sql, (Edit(c.start, c.end, "\n") for c in comments)).rstrip("; \t\r\n")
