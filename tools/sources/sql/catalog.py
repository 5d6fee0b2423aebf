"""The tables of an operator's database, as they were when the source was loaded."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sqlalchemy
from sqlalchemy import types
from sqlalchemy.dialects import mysql

from askfirst.tools.registry import suggestion
from askfirst.tools.tool import DefinitionError

# PostgreSQL lists the columns that this user may not read, too.
_UNREADABLE_COLUMNS = """
SELECT attname FROM pg_attribute WHERE attrelid = format('%%I.%%I', %s::text, %s::text)::regclass
    AND attnum > 0 AND NOT has_column_privilege(attrelid, attnum, 'SELECT')
"""
# A partition holds its parent's rows, so a column hidden in one is hidden in the other.
_PARENTS_AND_PARTITIONS = """
WITH RECURSIVE own(id) AS (SELECT format('%%I.%%I', %s::text, %s::text)::regclass::oid),
    up(id) AS (TABLE own UNION SELECT inhparent FROM pg_inherits JOIN up ON id = inhrelid),
    down(id) AS (TABLE own UNION SELECT inhrelid FROM pg_inherits JOIN down ON id = inhparent)
SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE c.oid IN (TABLE up UNION TABLE down)
"""
_PARTITIONS = """
SELECT relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
WHERE nspname = %s AND relispartition
"""
_PROCEDURES = {
    "postgresql": """
        SELECT proname FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
        WHERE nspname = %s AND prokind = 'p' AND has_function_privilege(p.oid, 'EXECUTE')
    """,
    "mysql": """
        SELECT routine_name FROM information_schema.routines
        WHERE routine_schema = %s AND routine_type = 'PROCEDURE'
    """,
}
_LABELS = (
    *("name", "full_name", "title", "email", "label"),
    *("display_name", "subject", "username", "last_name"),
)


@dataclass(frozen=True)
class Column:
    name: str
    type: types.TypeEngine[Any]
    declared: str  # its type, as the database writes it
    comment: str
    refers_to: str
    is_hidden: bool

    @property
    def is_temporal(self) -> bool:
        return isinstance(self.type, types.Date | types.DateTime | types.Time)

    @property
    def has_numeric_affinity(self) -> bool:
        """Whether SQLite stores text that looks like a number as a number."""
        return bool(self.declared) and not re.search("CHAR|CLOB|TEXT|BLOB", self.declared)


@dataclass(frozen=True)
class Table:
    schema: str | None  # None for the default one
    name: str
    columns: Sequence[Column]
    key: Sequence[str]
    hidden_anywhere: frozenset[str]  # the names, in lower case, of every table's hidden columns

    @property
    def title(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name

    @cached_property
    def visible(self) -> list[str]:
        return [column.name for column in self.columns if not column.is_hidden]

    @cached_property
    def hidden(self) -> list[str]:
        return [column.name for column in self.columns if column.is_hidden]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        other_case = {column.name.lower(): column for column in reversed(self.columns)}
        return other_case | {column.name: column for column in self.columns}

    def has_column(self, name: str) -> bool:
        return name.lower() in self._by_name

    def column(self, name: str) -> Column:
        if found := self._by_name.get(name) or self._by_name.get(name.lower()):
            return found
        close = suggestion(name, (column.name for column in self.columns))
        raise DefinitionError(f"{self.title} has no column `{name}`.{close}")

    def describe(self, quote: str) -> str:
        def describe_column(column: Column) -> str:
            is_plain = re.fullmatch(r"[a-z_][a-z0-9_]*", column.name)
            spelling = column.name if is_plain else f"{quote}{column.name}{quote}"
            values = "|".join(getattr(column.type, "enums", ()))
            notes = ["key" if column.name in self.key else "", column.refers_to, column.comment]
            return " ".join(filter(None, [spelling, values or column.declared.lower(), *notes]))

        columns = (describe_column(column) for column in self.columns if not column.is_hidden)
        return f"{self.title}({', '.join(columns)})"


def label_among(columns: Sequence[str]) -> str:
    """The column that best says what a row is, or ""."""
    return next((name for label in _LABELS for name in columns if name.lower() == label), "")


class Catalog:
    def __init__(self, connection: sqlalchemy.Connection, hidden: Sequence[str]) -> None:
        self._inspector = sqlalchemy.inspect(connection)
        self._dialect, self._run = connection.dialect, connection.exec_driver_sql
        self._hidden = {name.lower(): name for name in hidden}
        self._matched: set[str] = set()
        self.default_schema = self._inspector.default_schema_name

    def table(self, schema: str | None, name: str) -> Table:
        schema = None if schema == self.default_schema else schema or None
        known = self._names(schema)
        spellings = {other.lower(): other for other in known} | {other: other for other in known}
        if (found := spellings.get(name) or spellings.get(name.lower())) is None:
            raise DefinitionError(
                f"The database has no table `{name}` that this user can see."
                + suggestion(name, known)
            )
        try:
            columns, key = self._reflect(schema, found)
        except sqlalchemy.exc.OperationalError as error:
            if not _is_denied(error):
                raise
            columns, key = self._reflect_granted(schema, found)
        return Table(
            schema, found, columns, key, frozenset(n.rpartition(".")[2] for n in self._hidden)
        )

    def tables(self, title: str) -> list[Table]:
        """One table; or for `*` or `schema.*`, every table and view, without partitions."""
        schema, _, name = title.rpartition(".")
        if name != "*":
            return [self.table(schema, name)]
        names = set(self._names(schema or None))
        if self._dialect.name == "postgresql":
            names -= set(self._run(_PARTITIONS, (schema or self.default_schema,)).scalars())
        tables = (self.table(schema, each) for each in sorted(names))
        return [table for table in tables if table.visible]

    def is_view(self, table: Table) -> bool:
        return table.name not in self._inspector.get_table_names(table.schema)

    def procedure(self, schema: str | None, name: str) -> tuple[str, str]:
        """Its schema and name."""
        if self._dialect.name == "sqlite":
            raise DefinitionError("SQLite has no procedures.")
        query = _PROCEDURES[self._dialect.name]
        known = list(self._run(query, (schema or self.default_schema,)).scalars())
        spellings = {other.lower(): other for other in known} | {other: other for other in known}
        if (found := spellings.get(name)) is None:
            raise DefinitionError(
                f"The database has no procedure `{name}` that this user can call."
                + suggestion(name, known)
            )
        return schema or self.default_schema or "", found

    def cascades_to(self, table: Table, event: str) -> list[str]:
        """The tables to which a "delete" or an "update" of this one cascades."""
        return sorted(
            {
                name
                for name, keys in self._foreign_keys(table.schema).items()
                for key in keys
                if key["referred_table"].lower() == table.name.lower()
                and self._action(name, key, event).upper().startswith(("CASCADE", "SET"))
            }
        )

    def can_roll_back(self, table: Table) -> bool:
        if self._dialect.name != "mysql":
            return True
        engine = self._run(
            "SELECT engine FROM information_schema.tables "
            "WHERE table_schema = %s AND table_name = %s",
            (table.schema or self.default_schema, table.name),
        ).scalar()
        return (engine or "InnoDB").lower() in ("innodb", "rocksdb")  # a view has none

    def check_hidden_columns(self) -> None:
        """Raise if a name in `hidden_columns` matched no column, since it would hide nothing."""
        for spelling in self._hidden.keys() - self._matched:
            raise DefinitionError(
                f"`hidden_columns` names {self._hidden[spelling]}, which is not a column of any "
                "table that this source uses. Check its spelling."
            )

    def _names(self, schema: str | None) -> list[str]:
        names = self._inspector.get_table_names(schema) + self._inspector.get_view_names(schema)
        if self._dialect.name == "postgresql":
            names += self._inspector.get_materialized_view_names(schema)
        return names

    def _reflect(self, schema: str | None, table: str) -> tuple[list[Column], list[str]]:
        """A table's columns, and its primary key."""
        family: list[Any] = [(schema, table)]
        unreadable: set[str] = set()
        if self._dialect.name == "postgresql":
            relation = (schema or self.default_schema, table)
            unreadable = set(self._run(_UNREADABLE_COLUMNS, relation).scalars())
            family += self._run(_PARENTS_AND_PARTITIONS, relation)
        with warnings.catch_warnings(action="ignore"):  # about types that SQLAlchemy does not know
            targets = {
                column: f"→ {key['referred_table']}.{target}"
                for key in self._inspector.get_foreign_keys(table, schema)
                for column, target in zip(
                    key["constrained_columns"], key["referred_columns"], strict=False
                )
            }
            columns = [
                Column(
                    column["name"],
                    column["type"],
                    self._declared_type(column["type"]),
                    column.get("comment") or "",
                    targets.get(column["name"], ""),
                    # A list, so that every match is recorded.
                    any([self._is_hidden(s, t, column["name"]) for s, t in family])  # noqa: C419
                    or column["name"] in unreadable,
                )
                for column in self._inspector.get_columns(table, schema)
            ]
        return columns, self._inspector.get_pk_constraint(table, schema)["constrained_columns"]

    def _reflect_granted(self, schema: str | None, table: str) -> tuple[list[Column], list[str]]:
        """Like `_reflect`, for a MySQL user who was granted only some columns."""
        quote = self._dialect.identifier_preparer.quote_identifier  # It also escapes a %.
        full_name = ".".join(map(quote, filter(None, (schema, table))))
        rows = self._run(f"SHOW FULL COLUMNS FROM {full_name}").mappings()
        columns = [
            Column(
                row["Field"],
                _mysql_type(row["Type"]),
                row["Type"].upper(),
                row["Comment"],
                "",
                self._is_hidden(schema, table, row["Field"]) or "select" not in row["Privileges"],
            )
            for row in rows
        ]
        # The other columns are unknown. A placeholder stands for them, and any name under
        # `hidden_columns` counts as matched.
        columns.append(Column("(not granted)", types.NullType(), "", "", "", is_hidden=True))
        for name in self._hidden:
            self._is_hidden(schema, table, name.rpartition(".")[2])
        index = self._run(f"SHOW INDEX FROM {full_name} WHERE Key_name = 'PRIMARY'").mappings()
        return columns, [row["Column_name"] for row in index]

    def _foreign_keys(self, schema: str | None) -> dict[str, Any]:
        """The foreign keys that this user may see, by table."""
        with warnings.catch_warnings(action="ignore"):
            if self._dialect.name != "mysql":
                all_keys = self._inspector.get_multi_foreign_keys(schema)
                return {name: keys for (_, name), keys in all_keys.items()}
            found = {}
            for name in self._inspector.get_table_names(schema):
                try:
                    found[name] = self._inspector.get_foreign_keys(name, schema)
                except sqlalchemy.exc.OperationalError as error:
                    if not _is_denied(error):
                        raise
            return found

    def _action(self, name: str, key: Any, event: str) -> str:
        if self._dialect.name != "sqlite":
            return str(key.get("options", {}).get(f"on{event}", ""))
        # SQLAlchemy misses the actions of keys that are declared beside their column.
        query = f'SELECT on_{event} FROM pragma_foreign_key_list(?) WHERE "from" = ?'
        return str(self._run(query, (name, key["constrained_columns"][0])).scalar())

    def _declared_type(self, kind: types.TypeEngine[Any]) -> str:
        if isinstance(kind, types.NullType):
            return ""
        return kind.compile(self._dialect).partition(" COLLATE")[0].partition(" CHARACTER SET")[0]

    def _is_hidden(self, schema: str | None, table: str, column: str) -> bool:
        forms = (column, f"{table}.{column}", f"{schema or self.default_schema}.{table}.{column}")
        found = self._hidden.keys() & {form.lower() for form in forms}
        self._matched |= found
        return bool(found)


def _is_denied(error: sqlalchemy.exc.DBAPIError) -> bool:
    """MySQL refuses SHOW CREATE for a view, and for a table of which only columns are granted."""
    return error.orig is not None and error.orig.args[:1] == (1142,)


def _mysql_type(declared: str) -> types.TypeEngine[Any]:
    """The type for a declaration such as `decimal(8,2) unsigned`."""
    name = re.split(r"\W", declared)[0]
    kind: Any = mysql.dialect.ischema_names.get(name, types.NullType)
    if name == "enum":
        values = re.findall(r"'((?:[^']|'')*)'", declared)
        return mysql.ENUM(*(value.replace("''", "'") for value in values))
    sizes = [int(size) for size in re.findall(r"\d+", declared)]
    if name in ("datetime", "timestamp", "time"):
        return kind(fsp=sizes[0] if sizes else None)  # type: ignore[no-any-return]
    return kind(*sizes) if name == "decimal" else kind()  # type: ignore[no-any-return]
