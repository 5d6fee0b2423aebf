"""A SQLite connection on which several statements share one trip to its thread."""

import sqlite3
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import aiosqlite

from askfirst.storage.sql import Row, StorageError

Statement = tuple[str, Sequence[object]]


class Connection(aiosqlite.Connection):
    def __init__(self, path: Path, mode: str) -> None:
        if sqlite3.sqlite_version_info < (3, 35):
            raise StorageError(f"SQLite {sqlite3.sqlite_version} is too old: askfirst needs 3.35.")
        super().__init__(partial(_connect, f"{path.resolve().as_uri()}?mode={mode}"), 64)

    async def in_order(self, statements: Sequence[Statement]) -> list[Row]:
        """The rows of the last statement. The trip costs more CPU than most statements do."""

        def work() -> list[Row]:
            return [self._conn.execute(*statement).fetchall() for statement in statements][-1]

        rows: list[Row] = await self._execute(work)  # type: ignore[no-untyped-call]
        return rows


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, uri=True, isolation_level=None, cached_statements=512)
    connection.row_factory = sqlite3.Row
    return connection
