"""The first check of the model's query, before the database sees it. No I/O.

The query is sent as it was written, so it means what the database takes it to mean. Only its
table names are rewritten: see `Guard._edits`. sqlglot finds them, but generates no SQL. The
database then checks the text that is sent: see `database_check.py`.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from askfirst.tools.sources.sql.allowlist import ALLOWED
from askfirst.tools.sources.sql.catalog import Table
from askfirst.tools.sources.sql.parser import quoted
from askfirst.tools.sources.sql.query import ParsedQuery
from askfirst.tools.sources.sql.syntax import check_tokens
from askfirst.tools.sources.sql.tokens import Edit, Token, TokenKind, apply_edits, tokenize


@dataclass(frozen=True)
class CheckedQuery:
    sql: str  # the text that is sent
    tokens: Sequence[Token]  # of that text
    tables: Sequence[Table]  # the listed tables that it names
    rewrites: Sequence[tuple[str, str]] = ()  # parts of that text, and what the model wrote there

    def label(self, column: str) -> str:
        """SQLite and MySQL name a column after its expression, which may have been rewritten."""
        for sent, original in self.rewrites:
            column = column.replace(sent, original)
        return column


class Guard:
    def __init__(
        self,
        dialect: str,
        default_schema: str | None,
        tables: Sequence[Table],
        functions: Collection[str],
    ) -> None:
        self.dialect = dialect
        self.default_schema = default_schema
        self.tables = tables
        self.listed_functions = {name.lower() for name in functions}
        self.functions = ALLOWED | self.listed_functions

    def __call__(self, sql: str) -> CheckedQuery:
        """Raises ValueError, with a message that lets the model correct the query."""
        sql = _without_comments(sql, self.dialect)
        query = ParsedQuery(sql, self.dialect)
        check_tokens(query.tokens, self.dialect, self.functions)
        named = [(node, self._listed_table(query, node)) for node in query.table_nodes()]
        edits = [edit for node, table in named for edit in self._edits(query, node, table)]
        sent = apply_edits(sql, edits)
        tokens = tokenize(sent, self.dialect)
        check_tokens(tokens, self.dialect, self.functions)
        tables = {table.title: table for _, table in named}
        rewrites = {(edit.text, sql[edit.start : edit.end]) for edit in edits if edit.text}
        longest_first = sorted(rewrites, key=lambda pair: -len(pair[0]))
        return CheckedQuery(sent, tokens, list(tables.values()), longest_first)

    def full_name(self, table: Table) -> str:
        parts = filter(None, (table.schema or self.default_schema, table.name))
        return ".".join(quoted(part, self.dialect) for part in parts)

    def sql_for(self, table: Table) -> str:
        """The text that stands for a table in a FROM. It leaves out any hidden columns."""
        if not table.hidden:
            return self.full_name(table)
        columns = ", ".join(quoted(name, self.dialect) for name in table.visible)
        return f"(SELECT {columns} FROM {self.full_name(table)})"

    def _listed_table(self, query: ParsedQuery, node: exp.Table) -> Table:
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

    def _edits(self, query: ParsedQuery, node: exp.Table, table: Table) -> Iterator[Edit]:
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


def _without_comments(sql: str, dialect: str) -> str:
    """Also removes trailing semicolons."""
    comments = [token for token in tokenize(sql, dialect) if token.kind is TokenKind.COMMENT]
    return apply_edits(sql, (Edit(c.start, c.end, "\n") for c in comments)).rstrip("; \t\r\n")
