"""The structure of a SQLite database."""

import re
import sqlite3
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from itertools import groupby
from typing import Any

from askfirst.tools.effects import Action
from askfirst.tools.sources.sql.parser import quoted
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
from askfirst.tools.sources.sql.tokens import ascii_lower, tokenize

_FOREIGN_KEYS = """
SELECT m.name, f.id, f."from", f."to", f.on_delete, f.on_update
FROM sqlite_master m, pragma_foreign_key_list(m.name) f
WHERE m.type = 'table' AND f."table" = ? COLLATE NOCASE ORDER BY m.name, f.id, f.seq
"""
_COLUMNS = 'SELECT name, type, "notnull", dflt_value, pk, hidden FROM pragma_table_xinfo(?)'
_WRITES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)
_REPLACES = re.compile(r"(?<!null)\s+on\s+conflict\s+replace\b", re.I)
# It deletes rows as a trigger could, so a card names it as one. No real trigger is told of them.
_REPLACING = Trigger("ON CONFLICT REPLACE", [Action.INSERT, Action.UPDATE], (), "")


class SqliteStructure(Structure):
    def __init__(self, session: Session, default_schema: str) -> None:
        super().__init__(session, default_schema)
        self.watched: list[Name] = []
        self._changed: set[tuple[int, str, tuple[Any, ...]]] = set()
        self._sizes: dict[Name, int] = {}  # of the watched tables that replace rows

    def count_changes_of(self, sql: Callable[[str], object]) -> None:
        """Temporary triggers report each row. They last only as long as this connection."""
        connection, written = self.session.connection, set()

        def record(action: int, table: str | None, *_: object) -> int:
            if action in _WRITES and table:
                written.add(table)
            return sqlite3.SQLITE_OK

        connection.set_authorizer(record)
        try:
            sql("EXPLAIN ")
        finally:
            connection.set_authorizer(None)
        if not self.watched:
            connection.create_function(
                "askfirst_row", -1, lambda n, action, *key: self._changed.add((n, action, key))
            )
        for name in filter(None, (self.find("", table) for table in sorted(written))):
            if name not in self.watched and self.shape(name).is_table:
                self._watch(self.shape(name))

    def changed(self) -> Counts:
        rows, self._changed = self._changed, set()
        # A row that was inserted and then updated, or updated and then deleted, counts once.
        settled = {(number, key) for number, action, key in rows if action != Action.UPDATE}
        counts: Counts = Counter(
            (self.watched[number], Action(action))
            for number, action, key in rows
            if action != Action.UPDATE or (number, key) not in settled
        )
        for name, earlier in self._sizes.items():
            self._sizes[name] = self._size(name)
            counts[name, Action.DELETE] = earlier + counts[name, Action.INSERT] - self._sizes[name]
        return +counts

    def find(self, schema: str, table: str) -> Name | None:
        found = self._tables.get(ascii_lower(table))
        return (self.default_schema, found[0]) if found else None

    @cached_property
    def _tables(self) -> dict[str, tuple[str, bool]]:
        rows = self.session.run(
            "SELECT name, rootpage > 0 FROM sqlite_master "
            "WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!'"
        )
        return {ascii_lower(name): (name, bool(is_table)) for name, is_table in rows}

    def _watch(self, shape: Shape) -> None:
        number = len(self.watched)
        self.watched.append(shape.name)
        if shape.replaces_rows:
            self._sizes[shape.name] = self._size(shape.name)
        for action in Action:
            side = "old" if action is Action.DELETE else "new"
            key = ", ".join(f"{side}.{quoted(name, 'sqlite')}" for name in shape.key or ["rowid"])
            self.session.run(
                f"CREATE TEMP TRIGGER askfirst_{action}_{number} AFTER {action} ON {shape.sql} "
                f"BEGIN SELECT askfirst_row({number}, '{action}', {key}); END"
            )

    def _size(self, name: Name) -> int:
        return int(self.session.run(f"SELECT COUNT(*) FROM {self.sql(name)}").fetchone()[0])

    def _shape(self, name: Name) -> Shape:
        rows = [row for row in self.session.run(_COLUMNS, [name[1]]) if row[5] != 1]
        key = [row[0] for row in sorted(rows, key=lambda row: row[4]) if row[4]]
        fields = {
            column: Field(
                column,
                is_nullable=not (not_null or place),
                is_computed=bool(hidden),
                is_generated=is_volatile_default(default)
                or ([column] == key and kind.upper() == "INTEGER"),
            )
            for column, kind, not_null, default, place, hidden in rows
        }
        is_table = self._tables.get(ascii_lower(name[1]), ("", False))[1]
        created = self.session.run("SELECT sql FROM sqlite_master WHERE name = ?", [name[1]])
        replaces = is_table and any(_REPLACES.search(sql) for (sql,) in created.fetchall())
        title, sql = self.title(name), self.sql(name)
        return Shape(name, title, sql, fields, key, name, is_table, replaces_rows=replaces)

    def _references_to(self, name: Name) -> list[Reference]:
        parent = self.shape(name)
        spellings = {ascii_lower(column): column for column in parent.fields}
        references = []
        rows = self.session.run(_FOREIGN_KEYS, [name[1]]).fetchall()
        for (child, _), parts in groupby(rows, lambda row: row[:2]):
            _, _, columns, given, on_delete, on_update = zip(*parts, strict=True)
            referred = [spellings.get(ascii_lower(c), c) for c in given if c] or parent.primary_key
            rules = Rule.named(on_delete[0]), Rule.named(on_update[0])
            references.append(Reference((name[0], child), columns, name, referred, *rules))
        return references

    def _triggers_on(self, name: Name) -> list[Trigger]:
        rows = self.session.run(
            "SELECT name, sql FROM sqlite_master "
            "WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE",
            [name[1]],
        )
        triggers = [_trigger(*row) for row in rows]
        return [*triggers, _REPLACING] if self.shape(name).replaces_rows else triggers


def _trigger(name: str, sql: str) -> Trigger:
    tokens = tokenize(sql, "sqlite", lenient=True)
    words = [token.word for token in tokens]
    event = next(index for index, word in enumerate(words) if word in tuple(Action))
    table = words.index("on", event)
    columns = {token.name for token in tokens[event + 2 : table] if token.name}
    return Trigger(name, [Action(words[event])], columns, sql[tokens[table].start :])
