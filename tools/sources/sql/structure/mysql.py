"""The structure of a MariaDB or MySQL database, as far as its user may see it."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from itertools import groupby
from typing import Any

from askfirst.tools.effects import Action
from askfirst.tools.sources.sql.sessions import Session
from askfirst.tools.sources.sql.structure.base import (
    Counts,
    Field,
    Name,
    Reference,
    Rule,
    Shape,
    Structure,
    Trigger,
    is_volatile_default,
)

_DECODED = (
    "CONVERT(CONVERT(CAST(SUBSTRING_INDEX({}, '/', {}) AS BINARY) USING filename) USING utf8)"
)
# Every foreign key of the server. It needs MariaDB, and the PROCESS privilege.
_ALL_FOREIGN_KEYS = f"""
SELECT {_DECODED.format("ref_name", 1)}, {_DECODED.format("ref_name", -1)},
    {_DECODED.format("for_name", 1)}, {_DECODED.format("for_name", -1)}, f.id,
    for_col_name, ref_col_name, type
FROM information_schema.innodb_sys_foreign f
JOIN information_schema.innodb_sys_foreign_cols c ON c.id = f.id ORDER BY BINARY f.id, pos
"""
# Those of the tables on which the user has some privilege.
_VISIBLE_FOREIGN_KEYS = """
SELECT referenced_table_schema, referenced_table_name, table_schema, table_name, constraint_name,
    column_name, referenced_column_name, NULL
FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL
ORDER BY table_schema, table_name, constraint_name, ordinal_position
"""
_COUNTERS = {
    "Handler_write": Action.INSERT,
    "Handler_update": Action.UPDATE,
    "Handler_delete": Action.DELETE,
}
_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
_DENIED = (1044, 1142, 1143, 1227)
_UNKNOWN_TABLE, _READ_ONLY = 1109, 1792


class MySqlStructure(Structure):
    cascades_fire_triggers = False

    def __init__(self, session: Session, default_schema: str) -> None:
        super().__init__(session, default_schema)
        self._totals: Counts = Counter()

    def changed(self) -> Counts:
        """Totals, without the rows of cascades. MySQL's would include its own temporary tables."""
        if not self.session.is_mariadb:
            return Counter()
        earlier = self._totals
        rows = self.session.run("SHOW SESSION STATUS LIKE 'Handler%'")
        self._totals = Counter({(None, _COUNTERS[n]): int(v) for n, v in rows if n in _COUNTERS})
        return self._totals - earlier

    def find(self, schema: str, table: str) -> Name | None:
        row = self.session.run(
            "SELECT table_schema, table_name FROM information_schema.tables "
            "WHERE table_schema = %s AND table_name = %s",
            [schema, table],
        ).fetchone()
        return (row[0], row[1]) if row else None

    def procedure_text(self, name: Name) -> str:
        """Empty if the user may only call it."""
        row = self.session.run(
            "SELECT routine_definition FROM information_schema.routines "
            "WHERE routine_schema = %s AND routine_name = %s AND routine_type = 'PROCEDURE'",
            name,
        ).fetchone()
        return str(row[0] or "") if row else ""

    def _routine_texts(self, names: Sequence[str]) -> list[str]:
        rows = self.session.run(
            "SELECT routine_definition FROM information_schema.routines "
            "WHERE routine_schema = %s AND LOWER(routine_name) IN %s",
            [self.default_schema, tuple(names)],
        )
        return [text for (text,) in rows if text]

    def _shape(self, name: Name) -> Shape:
        sql = self.sql(name)
        fields = {
            column: Field(
                column,
                is_nullable=nullable == "YES",
                is_computed=bool(re.search("(VIRTUAL|STORED) GENERATED", extra)),
                is_generated="auto_increment" in extra or is_volatile_default(default),
                can_read="select" in granted,
                can_insert="insert" in granted,
                can_update="update" in granted,
                is_single_precision=kind.startswith("float"),
                bounds=_bounds(kind),
            )
            for column, kind, _, nullable, _, default, extra, granted, *_ in (
                self._unless_denied(f"SHOW FULL COLUMNS FROM {sql}") or ()
            )
        }
        index = self._unless_denied(f"SHOW INDEX FROM {sql} WHERE Key_name = 'PRIMARY'")
        kinds = self.session.run(
            "SELECT table_type FROM information_schema.tables "
            "WHERE table_schema = %s AND table_name = %s",
            name,
        )
        return Shape(
            name,
            self.title(name),
            sql,
            fields,
            [row[4] for row in index or ()],
            name,
            is_table=kinds.fetchone() != ("VIEW",),
            has_every_column=self._unless_denied(f"SELECT * FROM {sql} LIMIT 0") is not None,
            can_delete=self._unless_denied(f"EXPLAIN DELETE FROM {sql} WHERE FALSE") is not None,
        )

    def _references_to(self, name: Name) -> list[Reference]:
        references = []
        own = (row for row in self._foreign_keys if row[:2] == name)
        for (schema, table, constraint), parts in groupby(own, lambda row: row[2:5]):
            *_, columns, referred, kinds = zip(*parts, strict=True)
            child = (schema, table)
            rules = self._rules(child, constraint) if kinds[0] is None else _rules_in(kinds[0])
            own_columns, referred_columns = self._spelt(child, columns), self._spelt(name, referred)
            references.append(Reference(child, own_columns, name, referred_columns, *rules))
        return references

    def _triggers_on(self, name: Name) -> list[Trigger]:
        rows = self.session.run(
            "SELECT trigger_name, event_manipulation, action_statement "
            "FROM information_schema.triggers "
            "WHERE event_object_schema = %s AND event_object_table = %s",
            name,
        )
        return [
            Trigger(trigger, [Action(event.lower())], (), body or "", is_hidden=not body)
            for trigger, event, body in rows
        ]

    @cached_property
    def _foreign_keys(self) -> list[Any]:
        rows = self._unless_denied(_ALL_FOREIGN_KEYS) if self.session.is_mariadb else None
        if rows is None:
            self.has_every_reference = False
            rows = self.session.run(_VISIBLE_FOREIGN_KEYS).fetchall()
        return list(rows)

    def _rules(self, child: Name, constraint: str) -> tuple[Rule, Rule]:
        """With grants on single tables, only SHOW CREATE has them. If not, assume the worst."""
        created = self._unless_denied(f"SHOW CREATE TABLE {self.sql(child)}")
        name = re.escape(constraint.replace("`", "``"))
        line = re.search(
            rf'CONSTRAINT [`"]{name}[`"] FOREIGN KEY.*', created[0][1] if created else ""
        )
        if line is None:
            return Rule.CASCADE, Rule.CASCADE
        found = dict(
            re.findall(r"ON (DELETE|UPDATE) (CASCADE|SET NULL)", line[0].rpartition(")")[2])
        )
        return Rule.named(found.get("DELETE", "")), Rule.named(found.get("UPDATE", ""))

    def _spelt(self, name: Name, columns: tuple[str, ...]) -> list[str]:
        spellings = {column.lower(): column for column in self.shape(name).fields}
        return [spellings.get(column.lower(), column) for column in columns]

    def _unless_denied(self, sql: str) -> list[Any] | None:
        """The rows. An error does not end a transaction here."""
        try:
            return list(self.session.run(sql).fetchall())
        except self.session.connection.Error as error:
            if error.args[0] == _READ_ONLY:  # It is raised after the privileges are checked.
                return []
            if error.args[0] not in (*_DENIED, _UNKNOWN_TABLE):
                raise
            return None


def _bounds(kind: str) -> tuple[Decimal, Decimal] | None:
    """The least and the greatest value of a type such as `int(10) unsigned` or `decimal(4,2)`."""
    is_unsigned = "unsigned" in kind
    if bits := _BITS.get(re.split("[( ]", kind)[0]):
        least = 0 if is_unsigned else -(2 ** (bits - 1))
        return Decimal(least), Decimal(least + 2**bits - 1)
    if size := re.match(r"decimal\((\d+),(\d+)\)", kind):
        greatest = Decimal(f"{'9' * int(size[1])}e-{size[2]}")
        return Decimal(0) if is_unsigned else greatest.copy_negate(), greatest
    return None


def _rules_in(bits: int) -> tuple[Rule, Rule]:
    rules = {1: Rule.CASCADE, 2: Rule.SET_NULL}
    return rules.get(bits & 3, Rule.REFUSE), rules.get(bits >> 2 & 3, Rule.REFUSE)
