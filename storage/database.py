"""Opening the bot's database: a SQLite file, or a PostgreSQL URL."""

import time
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from types import ModuleType

from askfirst.storage import sqlite
from askfirst.storage.sql import StorageError
from askfirst.storage.store import Clock, Records, Store

Database = Path | str


def open_store(database: Database, clock: Clock = time.time) -> AbstractAsyncContextManager[Store]:
    """Open it for writing. It is created or migrated if needed."""
    store: AbstractAsyncContextManager[Store] = _backend(database).open_store(database, clock)
    return store


def open_reader(database: Database) -> AbstractAsyncContextManager[Records | None]:
    """Open it for reading, even while a bot runs. Yields None if nothing has been stored yet."""
    reader: AbstractAsyncContextManager[Records | None] = _backend(database).open_reader(database)
    return reader


async def check_database(database: Database) -> str:
    """Describe its state, changing nothing."""
    return str(await _backend(database).check(database))


def name_of(database: Database) -> str:
    """Its name for messages, without any password."""
    return str(database if isinstance(database, Path) else _backend(database).name_of(database))


def _backend(database: Database) -> ModuleType:
    if isinstance(database, Path):
        return sqlite
    try:
        from askfirst.storage import postgres
    except ImportError:
        raise StorageError(
            "PostgreSQL needs more packages: pip install 'askfirst[postgres]'."
        ) from None
    return postgres
