"""Checking the model's query, and writing it out again as what may run. Pure.

The database gets the text that sqlglot writes from the checked tree, never the model's own. So a
comment or a quote that the two would read differently cannot carry anything past the check.
"""

from collections.abc import Collection, Sequence
from typing import Any

import sqlglot
from sqlglot import TokenType, exp

from askfirst.tools.sources.sql.builtins import HARMLESS
from askfirst.tools.sources.sql.catalog import Table
from askfirst.tools.sources.sql.parsing import function_name, parse, written

MAX_PADDING = 1_000
_REFUSED: tuple[tuple[Any, str], ...] = (
    ((exp.DML, exp.DDL, exp.Command, exp.Into), "Only SELECT is allowed, and it may store nothing"),
    ((exp.Lock, exp.Hint), "Locks and hints are not allowed"),
    (
        (exp.Parameter, exp.SessionParameter, exp.Placeholder, exp.PropertyEQ),
        "Variables and parameters are not allowed. Write values into the query",
    ),
    (
        (exp.ByteString, exp.UnicodeString, exp.RawString, exp.Heredoc),
        "Write strings in plain single quotes",
    ),
    (
        (exp.Dot, exp.Operator, exp.ObjectIdentifier, exp.NextValueFor),
        "Qualified functions, composite fields, sequences and catalog types are not allowed",
    ),
)


class Guard:
    def __init__(
        self, dialect: str, home: str | None, tables: Sequence[Table], functions: Collection[str]
    ) -> None:
        self._dialect = dialect
        self._home = home
        self._tables = tables
        self._functions = HARMLESS | {name.lower() for name in functions}

    def __call__(self, sql: str) -> str:
        """Raises ValueError, with words that let the model correct the query."""
        tree = parse(sql, self._dialect)
        if not isinstance(tree, exp.Query):
            raise ValueError("Only SELECT is allowed. This tool cannot change anything")
        try:
            for node in tree.walk():
                self._check(node)
            if self._dialect == "postgres":
                _refuse_calls_as_columns(tree)
            self._bind_tables(tree)
            safe = written(tree, self._dialect)
        except RecursionError:
            raise ValueError("This query is nested too deep") from None
        if any(t.token_type is TokenType.TABLE for t in sqlglot.tokenize(safe, self._dialect)):
            raise ValueError("Write SELECT … FROM in place of TABLE")
        return safe

    def _check(self, node: Any) -> None:
        for kinds, why in _REFUSED:
            if isinstance(node, kinds):
                raise ValueError(why)
        if isinstance(node, exp.In) and node.args.get("field"):
            raise ValueError("After IN, write a list or a SELECT in brackets")
        if isinstance(node, exp.Pad):
            length = node.expression
            if not length.is_int or length.to_py() > MAX_PADDING:
                raise ValueError(f"Pad to a fixed length of at most {MAX_PADDING}")
        if isinstance(node, exp.Func):
            name = function_name(node, self._dialect)
            if name is not None and name not in self._functions:
                raise ValueError(f"The function {name} is not allowed here")

    def _bind_tables(self, tree: Any) -> None:
        """Leave each name in a FROM meaning either a listed table, or a WITH that is in reach.

        Each WITH gets a name that no table has. So even if the database disagrees about which are
        in reach, it finds no table behind the name.
        """
        labels = {id(cte): f"askfirst_with_{n}" for n, cte in enumerate(tree.find_all(exp.CTE))}
        meant = [(node, self._with_named(node)) for node in tree.find_all(exp.Table)]
        for cte in tree.find_all(exp.CTE):
            cte.args["alias"].set("this", exp.to_identifier(labels[id(cte)]))
        for node, cte in meant:
            if not isinstance(node.this, exp.Identifier):
                if node.db:
                    raise ValueError("Qualified functions are not allowed")
                continue  # a function, which has been checked
            alias = node.args.get("alias") or exp.TableAlias(this=node.this.copy())
            if cte is not None:
                node.set("this", exp.to_identifier(labels[id(cte)]))
            else:
                self._point(node, self._listed(node))
            node.set("alias", alias)
        for column in tree.find_all(exp.Column):
            column.set("db", None)  # every table now goes by its alias

    def _with_named(self, node: exp.Table) -> Any:
        inner: Any = node
        while not node.db and (outer := inner.parent) is not None:
            if isinstance(outer, exp.With):
                sees_all = outer.args.get("recursive") or self._dialect == "sqlite"
                ctes = outer.expressions if sees_all else outer.expressions[: inner.index]
            else:
                held = next((v for v in outer.args.values() if isinstance(v, exp.With)), inner)
                ctes = [] if held is inner else held.expressions
            for cte in ctes:
                if cte.alias.lower() == node.name.lower():
                    return cte
            inner = outer
        return None

    def _listed(self, node: exp.Table) -> Table:
        matches = [
            table
            for table in self._tables
            if table.name.lower() == node.name.lower()
            and node.db.lower() in ("", (table.schema or self._home or "").lower())
        ]
        if not matches or node.catalog:
            names = ", ".join(table.title for table in self._tables[:100])
            raise ValueError(f"There is no table {node.name} here. The tables are: {names}")
        return min(matches, key=lambda table: (table.name != node.name, bool(table.schema)))

    def _point(self, node: exp.Table, table: Table) -> None:
        real = exp.table_(table.name, table.schema or self._home, quoted=True)
        if len(table.visible) == len(table.columns):
            node.set("this", real.this)
            node.set("db", real.args.get("db"))
            return
        names = {column.name.lower() for column in node.root().find_all(exp.Column)}
        if self._dialect == "sqlite" and names & {"rowid", "oid", "_rowid_"} - set(table.visible):
            raise ValueError("Use a table's key in place of rowid")
        # With the hidden columns gone from the table, no star, join or whole row can reach them.
        columns = [exp.column(name, quoted=True) for name in table.visible]
        node.set("this", exp.select(*columns).from_(real).subquery())
        node.set("db", None)


def _refuse_calls_as_columns(tree: Any) -> None:
    """PostgreSQL reads `t.f` as `f(t)` where `t` is a function's single value and has no `f`."""
    for source in tree.find_all(exp.Table, exp.Unnest, exp.Lateral):
        if isinstance(source.this, exp.Identifier | exp.Subquery):
            continue
        alias = source.args.get("alias")
        label = alias.name if alias else function_name(source.this or source, "postgres") or ""
        own = [column.name for column in alias.columns] if alias else []
        known = own or [label, "key", "value", "ordinality"]
        for column in tree.find_all(exp.Column):
            is_its = column.table.lower() == label.lower()
            if is_its and (column.name not in (*known, "*") or column.this.args.get("quoted")):
                raise ValueError(f"Name the columns of {label}, as in AS {label}({column.name})")
