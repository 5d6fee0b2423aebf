"""Where a query names its tables, and how it uses them. No I/O."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlglot import exp

from askfirst.tools.sources.sql.catalog import Table
from askfirst.tools.sources.sql.parser import parse
from askfirst.tools.sources.sql.syntax import ONLY_SELECT
from askfirst.tools.sources.sql.tokens import (
    Edit,
    Token,
    TokenKind,
    apply_edits,
    tokenize,
    with_neighbours,
)

_KEPT_SYMBOLS = frozenset(["(", ")", "[", "]", ",", ";", ".", "*", "=", "-", ":", "::"])


class ParsedQuery:
    """A query's tokens, and sqlglot's tree of them. Names are always read from the tokens."""

    def __init__(self, sql: str, dialect: str) -> None:
        self.tokens = tokenize(sql, dialect)
        self._dialect = dialect
        self._index_at = {token.start: index for index, token in enumerate(self.tokens)}
        self._tree = parse(apply_edits(sql, self._simplified()), dialect)
        is_query = isinstance(self._tree, exp.Query | exp.Values)
        if not is_query or self._tree.find(exp.DML, exp.DDL, exp.Command):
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
