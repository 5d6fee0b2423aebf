"""The SELECT that shows what an INSERT, UPDATE or DELETE would do, without doing it. Pure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import types
from sqlglot import exp

from askfirst.tools.sources.sql.builtins import HARMLESS, KEYWORDS_WITH_BRACKETS, MOVING
from askfirst.tools.sources.sql.catalog import Column, Table
from askfirst.tools.sources.sql.parsing import function_name, quoted, written
from askfirst.tools.sources.sql.statements import MARKER
from askfirst.tools.tool import Change, Json

HIDDEN = "(hidden)"
_TELLING = ("name", "full_name", "title", "email", "label")  # says which row this is
_SIMPLE = {"this", "expression", "expressions", "where", "returning"}


@dataclass(frozen=True)
class Select:
    """One query of a forecast. It gives the `shown` columns, and then the `computed` ones."""

    sql: str
    shown: Sequence[str]  # as they are now
    computed: Sequence[str]  # as they will be
    worded: Json  # what will be set, where only words can say

    def change(self, row: Sequence[Any]) -> Change:
        before = dict(zip(self.shown, row, strict=False))
        before |= {name: HIDDEN for name in self.worded if name not in self.shown and self.shown}
        new = dict(zip(self.computed, row[len(self.shown) :], strict=False)) | self.worded
        return Change(before or None, before | new if new else None)


@dataclass(frozen=True)
class Forecast:
    selects: Sequence[Select]
    is_one_row: bool  # by its key, so `before` and `after` are that row and not a list


def target_of(tree: Any) -> exp.Table:
    table: exp.Table = tree.this.this if isinstance(tree.this, exp.Schema) else tree.this
    return table


def forecast(tree: Any, table: Table, show: Sequence[str] | None, dialect: str) -> Forecast | None:
    """None if the statement has joins, WITH, LIMIT or a conflict clause."""
    if {key for key, value in tree.args.items() if value} - _SIMPLE or target_of(tree).args.get(
        "joins"
    ):
        return None
    if dialect == "sqlite":
        # sqlglot would write the cast that was probably meant. The card must show the one that
        # runs.
        tree = tree.copy()
        for cast in tree.find_all(exp.Cast):
            kind = cast.to.sql().replace("VARBINARY", "BLOB")
            cast.set("to", exp.DataType(this=exp.DataType.Type.USERDEFINED, kind=kind))
    if isinstance(tree, exp.Insert):
        return _of_insert(tree, table, dialect)
    pairs = tree.expressions
    if not all(isinstance(pair, exp.EQ) and isinstance(pair.this, exp.Column) for pair in pairs):
        return None
    values: dict[str, Any] = {}
    for pair in pairs:
        value = pair.expression.copy()
        if dialect == "mysql":  # there, an assignment sees those to its left
            value = value.transform(lambda node: _assigned(node, values))
        values[table.column(pair.this.name).name] = value
    if show is None:
        telling = [name for wanted in _TELLING for name in table.visible if name.lower() == wanted]
        show = telling[:1] if pairs and table.key else table.visible
    wanted = {*table.key, *values, *(table.column(name).name for name in show)}
    shown = [name for name in table.visible if name in wanted]
    order = [quoted(name, dialect) for name in table.key]
    where = tree.args.get("where")
    rest = f" FROM {written(tree.this, dialect)} {written(where, dialect) if where else ''}"
    rest += f" ORDER BY {', '.join(order)}" if order else ""
    return Forecast([_select(shown, values, table, rest, dialect)], _pins_key(where, table))


def _of_insert(tree: Any, table: Table, dialect: str) -> Forecast | None:
    listed = tree.this.expressions if isinstance(tree.this, exp.Schema) else table.columns
    names = [table.column(column.name).name for column in listed]
    source = tree.expression
    if isinstance(source, exp.Values):
        rows = [(row.expressions, "") for row in source.expressions]
    elif isinstance(source, exp.Select) and not source.is_star:
        inner = source.copy()
        cells = [cell.unalias() for cell in source.expressions]
        if any(source.args.get(key) for key in ("group", "having", "order", "distinct")):
            return None  # these can name the columns that are about to be replaced
        inner.set("expressions", [exp.var("askfirst_columns")])
        rows = [(cells, written(inner, dialect).partition("askfirst_columns")[2])]
        if any(isinstance(value, exp.With) for value in source.args.values()):
            return None
    else:
        return None
    selects = [
        _select([], dict(zip(names, cells, strict=False)), table, rest, dialect)
        for cells, rest in rows
    ]
    return Forecast(selects, isinstance(source, exp.Values) and len(rows) == 1)


def _select(
    shown: list[str], values: dict[str, Any], table: Table, rest: str, dialect: str
) -> Select:
    computed, worded = {}, {}
    for name, value in values.items():
        sources = {column.name.lower() for column in value.find_all(exp.Column)}
        if table.column(name).is_hidden or sources & table.hidden_anywhere:
            worded[name] = "(a new hidden value)"
        elif _is_foreseeable(value, dialect):
            computed[name] = _as_stored(written(value, dialect), table.column(name), dialect)
        else:
            worded[name] = MARKER.sub(r":\1", f"(set by the database: {written(value, dialect)})")
    columns = [*(quoted(name, dialect) for name in shown), *computed.values()]
    # Aliased, so that ORDER BY finds only real columns. With the last, the list is never empty.
    listed = ", ".join(f"{column} AS askfirst_{n}" for n, column in enumerate([*columns, "1"]))
    return Select(f"SELECT {listed}{rest}", shown, list(computed), worded)


def _assigned(node: Any, values: dict[str, Any]) -> Any:
    if isinstance(node, exp.Column) and not node.find_ancestor(exp.Select):
        for name, value in values.items():
            if name.lower() == node.name.lower():
                return exp.paren(value)
    return node


def _is_foreseeable(value: Any, dialect: str) -> bool:
    """Whether it is the same each time, and can be worked out with no side effect."""
    if written(value, dialect).upper() == "DEFAULT":
        return False
    for node in value.walk():
        name = function_name(node, dialect) if isinstance(node, exp.Func) else None
        if name and (name in MOVING or name not in HARMLESS | KEYWORDS_WITH_BRACKETS):
            return False
        if isinstance(node, exp.Func | exp.Cast) and re.search(
            r"'(now|today)'|^(date|time|datetime|julianday|unixepoch|unix_timestamp)\(\)$",
            written(node, dialect).lower(),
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


def _pins_key(where: Any, table: Table) -> bool:
    if where is None or not table.key:
        return False
    terms = where.this.flatten() if isinstance(where.this, exp.And) else [where.this.unnest()]
    pinned = {
        one.name.lower()
        for term in terms
        if isinstance(term, exp.EQ)
        for one, other in ((term.this, term.expression), (term.expression, term.this))
        if isinstance(one, exp.Column)
        and (isinstance(other, exp.Literal) or MARKER.fullmatch(other.name))
    }
    return pinned >= {name.lower() for name in table.key}
