"""Opening the bot's database: a SQLite file, or a PostgreSQL URL."""

import time
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from types import ModuleType

from askfirst.storage import sqlite
from askfirst.storage.sql import StorageError
from askfirst.storage.store import Store
from askfirst.storage.tables import Clock, Records

Database = Path | str


def open_store(database: Database, clock: Clock = time.time) -> AbstractAsyncContextManager[Store]:
    """To write to it. It is created or migrated if need be."""
    opening: AbstractAsyncContextManager[Store] = _kind(database).open_store(database, clock)
    return opening


def open_reader(database: Database) -> AbstractAsyncContextManager[Records | None]:
    """To read beside a running bot. Gives None if nothing has been stored yet."""
    opening: AbstractAsyncContextManager[Records | None] = _kind(database).open_reader(
        database, time.time
    )
    return opening


async def check(database: Database) -> str:
    """Say what state it is in, changing nothing."""
    return str(await _kind(database).check(database, time.time))


def name_of(database: Database) -> str:
    """Without any password."""
    return str(database if isinstance(database, Path) else _kind(database).name_of(database))


def _kind(database: Database) -> ModuleType:
    if isinstance(database, Path):
        return sqlite
    try:
        from askfirst.storage import postgres
    except ImportError:
        raise StorageError(
            "PostgreSQL needs more packages: pip install 'askfirst[postgres]'."
        ) from None
    return postgres
