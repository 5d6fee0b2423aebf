"""The structure of a PostgreSQL database. Every user may read its catalog."""

from collections import Counter
from collections.abc import Sequence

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
from askfirst.tools.tool import ToolError

# By name, and not through regclass, which needs a privilege on the schema.
_OWN = """
WITH own AS (SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname = %s AND relname = %s),
family AS (TABLE own UNION SELECT relid::oid FROM own, pg_partition_tree(own.oid))
"""
_TABLE = f"""{_OWN}
SELECT NOT EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid) AND (c.relkind = 'p'
        OR c.relkind = 'r' AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid)),
    NOT row_security_active(c.oid),
    has_schema_privilege(c.relnamespace, 'USAGE'), has_table_privilege(c.oid, 'DELETE'),
    nspname, root.relname,
    (SELECT conkey FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p')
FROM own JOIN pg_class c USING (oid)
JOIN pg_class root ON root.oid = COALESCE(pg_partition_root(c.oid), c.oid)
JOIN pg_namespace n ON n.oid = root.relnamespace
"""
_COLUMNS = f"""{_OWN}
SELECT attnum, attname, NOT attnotnull, attgenerated <> '', attidentity <> '',
    pg_get_expr(adbin, adrelid), format_type(atttypid, NULL),
    has_column_privilege(attrelid, attnum, 'SELECT'),
    has_column_privilege(attrelid, attnum, 'INSERT'),
    has_column_privilege(attrelid, attnum, 'UPDATE') AND attidentity <> 'a'
FROM own JOIN pg_attribute ON attrelid = own.oid
LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
WHERE attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
_NAMES = """ARRAY(SELECT attname::text FROM unnest({}) WITH ORDINALITY u (number, place)
    JOIN pg_attribute ON (attrelid, attnum) = ({}, number) ORDER BY place)"""
# A partition has a copy of each of its table's keys. Those copies are left out.
_FOREIGN_KEYS = f"""{_OWN}
SELECT cn.nspname, c.relname, {_NAMES.format("k.conkey", "k.conrelid")},
    pn.nspname, p.relname, {_NAMES.format("k.confkey", "k.confrelid")},
    k.confdeltype::text, k.confupdtype::text,
    {_NAMES.format("translate(to_jsonb(k) ->> 'confdelsetcols', '[]', '{}')::int2[]", "k.conrelid")}
FROM pg_constraint k
JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace cn ON cn.oid = c.relnamespace
JOIN pg_class p ON p.oid = k.confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace
WHERE k.contype = 'f' AND k.confrelid IN (TABLE family) AND NOT EXISTS (
    SELECT FROM pg_constraint above WHERE above.oid = k.conparentid
    AND above.confrelid IN (TABLE family))
ORDER BY cn.nspname, c.relname, k.conname
"""
_TRIGGERS = f"""{_OWN}
SELECT tgname::text, tgtype::int, {_NAMES.format("tgattr::int2[]", "tgrelid")}, prosrc
FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
WHERE tgrelid IN (TABLE family) AND NOT tgisinternal AND tgenabled IN ('O', 'A')
UNION ALL
SELECT 'rule ' || rulename, CASE ev_type WHEN '3' THEN 4 WHEN '4' THEN 8 ELSE 16 END,
    ARRAY[]::text[], pg_get_ruledef(oid)
FROM pg_rewrite WHERE ev_class IN (TABLE own) AND ev_type <> '1' AND ev_enabled IN ('O', 'A')
"""
_CHANGED = """
SELECT nspname, root.relname, sum(inserted)::int, sum(updated)::int, sum(deleted)::int
FROM (SELECT oid, pg_stat_get_xact_tuples_inserted(oid) inserted,
        pg_stat_get_xact_tuples_updated(oid) updated, pg_stat_get_xact_tuples_deleted(oid) deleted
    FROM pg_class WHERE relkind = 'r' AND relpersistence <> 't' AND oid >= 16384) s
JOIN pg_class root ON root.oid = COALESCE(pg_partition_root(s.oid), s.oid)
JOIN pg_namespace n ON n.oid = root.relnamespace
WHERE inserted + updated + deleted > 0 GROUP BY 1, 2
"""
_RULES = {"c": Rule.CASCADE, "n": Rule.SET_NULL, "d": Rule.SET_DEFAULT}
_EVENT_BITS = {Action.INSERT: 4, Action.DELETE: 8, Action.UPDATE: 16}


class PostgresStructure(Structure):
    def __init__(self, session: Session, default_schema: str) -> None:
        super().__init__(session, default_schema)
        self._totals: Counts = Counter()

    def changed(self) -> Counts:
        """The server's counters only grow, and can start with earlier transactions' rows."""
        earlier, self._totals = self._totals, Counter()
        for schema, table, *counts in self.session.run(_CHANGED):
            for action, count in zip(Action, counts, strict=True):
                self._totals[(schema, table), action] = count
        return self._totals - earlier

    def find(self, schema: str, table: str) -> Name | None:
        row = self.session.run(
            "SELECT nspname, relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace "
            "WHERE nspname IN (%s, %s) AND relname IN (%s, %s) AND relkind IN ('r', 'p', 'v', 'f')",
            [schema, schema.lower(), table, table.lower()],
        ).fetchone()
        return (row[0], row[1]) if row else None

    def _routine_texts(self, names: Sequence[str]) -> list[str]:
        rows = self.session.run(
            "SELECT prosrc FROM pg_proc WHERE oid >= 16384 AND lower(proname) = ANY(%s)", [names]
        )
        return [text for (text,) in rows]

    def _shape(self, name: Name) -> Shape:
        if (row := self.session.run(_TABLE, name).fetchone()) is None:
            raise ToolError(f"The database no longer has the table {self.title(name)}.")
        is_table, has_every_row, can_use, can_delete, *root, key = row
        fields = {}
        for number, column, *facts in self.session.run(_COLUMNS, name):
            is_nullable, is_computed, is_identity, default, kind, *privileges = facts
            is_generated = is_identity or (not is_computed and is_volatile_default(default))
            can_read, can_insert, can_update = (can_use and each for each in privileges)
            fields[number] = Field(
                column,
                is_nullable,
                is_computed,
                is_generated,
                can_read,
                can_insert,
                can_update,
                is_single_precision=kind == "real",
                is_structured=kind in ("json", "jsonb") or kind.endswith("[]"),
            )
        return Shape(
            name,
            self.title(name),
            self.sql(name),
            {field.name: field for field in fields.values()},
            [fields[number].name for number in key or ()],
            (root[0], root[1]),
            is_table,
            has_every_row,
            has_every_column=all(field.can_read for field in fields.values()),
            can_delete=can_use and can_delete,
        )

    def _references_to(self, name: Name) -> list[Reference]:
        return [
            Reference(
                (row[0], row[1]),
                row[2],
                (row[3], row[4]),
                row[5],
                _RULES.get(row[6], Rule.REFUSE),
                _RULES.get(row[7], Rule.REFUSE),
                row[8],
            )
            for row in self.session.run(_FOREIGN_KEYS, name)
        ]

    def _triggers_on(self, name: Name) -> list[Trigger]:
        return [
            Trigger(
                trigger,
                [action for action, bit in _EVENT_BITS.items() if bits & bit],
                [column.lower() for column in columns],
                body,
            )
            for trigger, bits, columns, body in self.session.run(_TRIGGERS, name)
        ]
