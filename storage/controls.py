"""Admins' switches, and markers: named values, such as when a periodic job last ran."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from askfirst.storage.sql import Table, pack, unpack

PAUSED, DISABLED, MODE, RELOADED = "paused", "disabled", "mode", "reloaded"


@dataclass(frozen=True)
class Switches:
    paused_by: str | None = None
    disabled: frozenset[str] = frozenset()
    modes: dict[str, str] = field(default_factory=dict)  # by channel
    reloaded: str = ""  # changes at each reload, so that other replicas follow

    @property
    def is_paused(self) -> bool:
        return self.paused_by is not None


class Controls(Table):
    version = 0  # Counts this process's changes, to invalidate the store's cache.

    async def switches(self) -> Switches:
        found: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for name, value in await self._sql.rows("SELECT name, value FROM switches"):
            kind, _, subject = name.partition(":")
            found[kind][subject] = value
        return Switches(
            found[PAUSED].get(""),
            frozenset(found[DISABLED]),
            found[MODE],
            found[RELOADED].get("", ""),
        )

    async def switch(self, kind: str, subject: str, value: str | None) -> None:
        self.version += 1
        self._sql.defer("DELETE FROM switches WHERE name = ?", f"{kind}:{subject}")
        if value is not None:
            self._append("switches", name=f"{kind}:{subject}", value=value)

    async def marker(self, name: str) -> Any:
        rows = await self._sql.rows("SELECT value FROM marks WHERE name = ?", name)
        return unpack(rows[0][0]) if rows else None

    async def set_marker(self, name: str, value: object) -> bool:
        """Returns whether the value changed. If replicas race, only one is told that it did."""
        rows = await self._sql.rows(
            "INSERT INTO marks VALUES (?, ?) ON CONFLICT (name) DO UPDATE "
            "SET value = excluded.value WHERE marks.value <> excluded.value RETURNING name",
            name,
            pack(value),
        )
        return bool(rows)
