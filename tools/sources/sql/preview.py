"""The SELECT that shows what an INSERT, UPDATE or DELETE would do, without doing it. No I/O."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import types
from sqlglot import exp

from askfirst.tools.sources.sql.allowlist import ALLOWED, KEYWORDS_WITH_BRACKETS, VOLATILE
from askfirst.tools.sources.sql.catalog import Column, Table
from askfirst.tools.sources.sql.parser import function_name, quoted, to_sql
from askfirst.tools.sources.sql.statements import PARAM_MARKER
from askfirst.tools.tool import Change, Json

HIDDEN = "(hidden)"
_LABELS = ("name", "full_name", "title", "email", "label")  # They help to recognise a row.
_SUPPORTED_CLAUSES = {"this", "expression", "expressions", "where", "returning"}


@dataclass(frozen=True)
class Select:
    """One query of a preview. It gives the `shown` columns, and then the `computed` ones."""

    sql: str
    shown: Sequence[str]  # as they are now
    computed: Sequence[str]  # as they will be
    placeholders: Json  # descriptions of the new values that cannot be computed or shown

    def change(self, row: Sequence[Any]) -> Change:
        before = dict(zip(self.shown, row, strict=False))
        if self.shown:
            before |= {name: HIDDEN for name in self.placeholders if name not in self.shown}
        new = dict(zip(self.computed, row[len(self.shown) :], strict=False)) | self.placeholders
        return Change(before or None, before | new if new else None)


def target_table(tree: Any) -> exp.Table:
    table: exp.Table = tree.this.this if isinstance(tree.this, exp.Schema) else tree.this
    return table


def plan_preview(tree: Any, table: Table, show: Sequence[str] | None, dialect: str) -> list[Select]:
    """Empty if the statement has joins, WITH, LIMIT or a conflict clause."""
    clauses = {key for key, value in tree.args.items() if value}
    if clauses - _SUPPORTED_CLAUSES or target_table(tree).args.get("joins"):
        return []
    if dialect == "sqlite":
        # sqlglot would translate a cast's type. The card must show the cast that really runs.
        tree = tree.copy()
        for cast in tree.find_all(exp.Cast):
            kind = cast.to.sql().replace("VARBINARY", "BLOB")
            cast.set("to", exp.DataType(this=exp.DataType.Type.USERDEFINED, kind=kind))
    if isinstance(tree, exp.Insert):
        return _plan_insert(tree, table, dialect)
    pairs = tree.expressions
    if not all(isinstance(pair, exp.EQ) and isinstance(pair.this, exp.Column) for pair in pairs):
        return []
    values: dict[str, Any] = {}
    for pair in pairs:
        value = pair.expression.copy()
        if dialect == "mysql":  # In MySQL, an assignment sees the ones to its left.
            value = value.transform(lambda node: _substitute_assigned(node, values))
        values[table.column(pair.this.name).name] = value
    if show is None:
        labels = [name for label in _LABELS for name in table.visible if name.lower() == label]
        show = labels[:1] if pairs and table.key else table.visible
    wanted = {*table.key, *values, *(table.column(name).name for name in show)}
    shown = [name for name in table.visible if name in wanted]
    order = [quoted(name, dialect) for name in table.key]
    where = tree.args.get("where")
    rest = f" FROM {to_sql(tree.this, dialect)} {to_sql(where, dialect) if where else ''}"
    rest += f" ORDER BY {', '.join(order)}" if order else ""
    return [_select(shown, values, table, rest, dialect)]


def _plan_insert(tree: Any, table: Table, dialect: str) -> list[Select]:
    listed = tree.this.expressions if isinstance(tree.this, exp.Schema) else table.columns
    names = [table.column(column.name).name for column in listed]
    source = tree.expression
    if isinstance(source, exp.Values):
        rows = [(row.expressions, "") for row in source.expressions]
    elif isinstance(source, exp.Select) and not source.is_star:
        inner = source.copy()
        cells = [cell.unalias() for cell in source.expressions]
        if any(source.args.get(key) for key in ("group", "having", "order", "distinct")):
            return []  # these can name the columns that are about to be replaced
        inner.set("expressions", [exp.var("askfirst_columns")])
        rows = [(cells, to_sql(inner, dialect).partition("askfirst_columns")[2])]
        if any(isinstance(value, exp.With) for value in source.args.values()):
            return []
    else:
        return []
    return [
        _select([], dict(zip(names, cells, strict=False)), table, rest, dialect)
        for cells, rest in rows
    ]


def _select(
    shown: list[str], values: dict[str, Any], table: Table, rest: str, dialect: str
) -> Select:
    computed, placeholders = {}, {}
    for name, value in values.items():
        sources = {column.name.lower() for column in value.find_all(exp.Column)}
        if table.column(name).is_hidden or sources & table.hidden_anywhere:
            placeholders[name] = "(a new hidden value)"
        elif _is_predictable(value, dialect):
            computed[name] = _as_stored(to_sql(value, dialect), table.column(name), dialect)
        else:
            expression = PARAM_MARKER.sub(r":\1", to_sql(value, dialect))
            placeholders[name] = f"(set by the database: {expression})"
    columns = [*(quoted(name, dialect) for name in shown), *computed.values()]
    # The aliases make ORDER BY find only real columns. The 1 keeps the list from being empty.
    listed = ", ".join(f"{column} AS askfirst_{n}" for n, column in enumerate([*columns, "1"]))
    return Select(f"SELECT {listed}{rest}", shown, list(computed), placeholders)


def _substitute_assigned(node: Any, values: dict[str, Any]) -> Any:
    if isinstance(node, exp.Column) and not node.find_ancestor(exp.Select):
        for name, value in values.items():
            if name.lower() == node.name.lower():
                return exp.paren(value)
    return node


def _is_predictable(value: Any, dialect: str) -> bool:
    """Whether it is the same each time, and can be worked out with no side effect."""
    if to_sql(value, dialect).upper() == "DEFAULT":
        return False
    for node in value.walk():
        name = function_name(node, dialect) if isinstance(node, exp.Func) else None
        if name and (name in VOLATILE or name not in ALLOWED | KEYWORDS_WITH_BRACKETS):
            return False
        if isinstance(node, exp.Func | exp.Cast) and re.search(
            r"'(now|today)'|^(date|time|datetime|julianday|unixepoch|unix_timestamp)\(\)$",
            to_sql(node, dialect).lower(),
        ):
            return False
    return True


def _as_stored(sql: str, column: Column, dialect: str) -> str:
    """The value as its column will keep it: rounded, or read as a date."""
    kind = column.type
    is_text = isinstance(kind, types.String) and not isinstance(kind, types.Enum)
    if dialect == "sqlite" or not column.declared:
        return sql
    if dialect == "postgres":
        # A cast to varchar(n) would cut what the write itself refuses.
        return f"CAST({sql} AS {'text' if is_text else column.declared})"
    if isinstance(kind, types.Integer):
        return f"CAST({sql} AS DECIMAL(65, 0))"
    if isinstance(kind, types.Numeric) and not isinstance(kind, types.Float):
        return f"CAST({sql} AS DECIMAL(65, {kind.scale or 0}))"
    if isinstance(kind, types.DateTime):
        return f"CAST({sql} AS DATETIME({getattr(kind, 'fsp', None) or 0}))"
    return f"CAST({sql} AS DATE)" if isinstance(kind, types.Date) else sql


def is_one_row(tree: Any, table: Table) -> bool:
    """Whether it inserts one row, or its WHERE gives a value for each column of the primary key."""
    if isinstance(tree, exp.Insert):
        return isinstance(tree.expression, exp.Values) and len(tree.expression.expressions) == 1
    where = tree.args.get("where")
    if where is None or not table.key:
        return False
    terms = where.this.flatten() if isinstance(where.this, exp.And) else [where.this.unnest()]
    compared = {
        one.name.lower()
        for term in terms
        if isinstance(term, exp.EQ)
        for one, other in ((term.this, term.expression), (term.expression, term.this))
        if isinstance(one, exp.Column)
        and (isinstance(other, exp.Literal) or PARAM_MARKER.fullmatch(other.name))
    }
    return compared >= {name.lower() for name in table.key}
