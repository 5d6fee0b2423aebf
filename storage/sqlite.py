"""The store on a SQLite file, which serves one bot.

Switching to another thread costs more CPU than most statements do. So the bot's short statements
run on the event loop, and only what can wait goes to aiosqlite's thread: a commit, a lock that
another program holds, and long reports.
"""

import asyncio
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Self

import aiosqlite
from filelock import FileLock, Timeout

from askfirst.storage import migrations
from askfirst.storage.sql import Row, Statement, StorageError, Unavailable
from askfirst.storage.store import Clock, Records, Store, Wake

LOCK_SECONDS = 2.0  # less than Slack waits for an acknowledgement
_RETRYABLE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PROTOCOL,
}
_PRAGMAS = ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = OFF", "secure_delete = ON")


class UnusableFile(StorageError):
    def __init__(self, path: Path, why: str) -> None:
        super().__init__(
            f"Cannot use {path} as the database: {why}. Check the `database` setting and the "
            "file's permissions."
        )
        self.path, self.why = path, why


class SqliteConnection:
    """Runs statements on the event loop. Entering it starts a thread, for `on_thread`."""

    dialect = "sqlite"

    def __init__(self, path: Path, mode: str, timeout: float = 0) -> None:
        if sqlite3.sqlite_version_info < (3, 35):
            raise StorageError(f"SQLite {sqlite3.sqlite_version} is too old: askfirst needs 3.35.")
        self.raw = sqlite3.connect(
            f"{path.resolve().as_uri()}?mode={mode}",
            timeout=timeout,
            uri=True,
            isolation_level=None,
            cached_statements=512,
            check_same_thread=False,
        )
        self.raw.row_factory = sqlite3.Row

    async def in_order(self, statements: Sequence[Statement]) -> list[Row]:
        try:
            for sql, values in statements:
                rows = self.raw.execute(sql, values).fetchall()
        except sqlite3.OperationalError as error:
            raise _classified(error) from None
        return rows

    async def __aenter__(self) -> Self:
        self.thread = await aiosqlite.Connection(lambda: self.raw, 64)
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.thread.close()

    async def on_thread(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        try:
            return list(await self.thread.execute_fetchall(sql, values))
        except sqlite3.OperationalError as error:
            raise _classified(error) from None


class ThreadedReader(SqliteConnection):
    """Runs every statement on its thread."""

    async def in_order(self, statements: Sequence[Statement]) -> list[Row]:
        return [await self.on_thread(*statement) for statement in statements][-1]


class SqliteWriter(SqliteConnection):
    _changes = 0
    _fail_fast_until = 0.0

    async def begin(self) -> None:
        """After one transaction times out on the lock, those queued behind it fail at once."""
        if time.monotonic() >= self._fail_fast_until:
            for _ in range(int(LOCK_SECONDS / 0.05)):
                with suppress(Unavailable):
                    await self._begin()
                    return
                await asyncio.sleep(0.05)
            self._fail_fast_until = time.monotonic() + LOCK_SECONDS
        await self._begin()

    async def commit(self, wakes: Collection[Wake]) -> None:
        if self.raw.total_changes == self._changes:
            await self.in_order([("COMMIT", ())])  # there is nothing to wait for
        else:
            await self.on_thread("COMMIT")

    async def rollback(self) -> None:
        self.raw.rollback()

    async def run_verbatim(self, sql: str) -> None:
        try:
            await self.on_thread(sql)
        except sqlite3.Error as error:
            raise migrations.StatementError(str(error)) from None

    async def _begin(self) -> None:
        await self.in_order([("BEGIN IMMEDIATE", ())])
        self._changes = self.raw.total_changes


class SqliteStore(Store):
    is_shared = False

    def __init__(
        self, path: Path, writer: SqliteWriter, reader: SqliteConnection, clock: Clock
    ) -> None:
        super().__init__(writer, reader, clock)
        self._path = path

    @asynccontextmanager
    async def report_reader(self) -> AsyncIterator[Records]:
        async with ThreadedReader(self._path, "ro", LOCK_SECONDS) as connection:
            yield Records(connection, self._clock)

    async def purge_erased(self) -> None:
        """Empty the write-ahead log. If a long report blocks that, the next call does it."""
        async with SqliteConnection(self._path, "rw", timeout=0.5) as connection:
            await connection.on_thread("PRAGMA wal_checkpoint(TRUNCATE)")


@asynccontextmanager
async def open_store(path: Path, clock: Clock) -> AsyncIterator[Store]:
    """Open the database as its only writer, creating or migrating it."""
    async with AsyncExitStack() as stack:
        with as_storage_error(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(_lock(path))
            if not path.exists():
                path.touch(mode=0o600)  # it will hold conversations and tool results
            writer = await stack.enter_async_context(SqliteWriter(path, "rw", LOCK_SECONDS))
            await migrations.version(Records(writer), str(path))
            await writer.in_order([(f"PRAGMA {p}", ()) for p in (*_PRAGMAS, "busy_timeout = 0")])
            reader = SqliteConnection(path, "ro", LOCK_SECONDS)
            stack.callback(reader.raw.close)
            store = SqliteStore(path, writer, reader, clock)
            stack.push_async_callback(store.close)
            async with store.write() as tx:
                await migrations.migrate(tx, str(path), writer.run_verbatim)
            # A savepoint's journal would otherwise go to a file. A migration may need one to sort.
            pragmas = ("foreign_keys = ON", "temp_store = MEMORY")
            await writer.in_order([(f"PRAGMA {pragma}", ()) for pragma in pragmas])
        yield store


@asynccontextmanager
async def open_reader(path: Path) -> AsyncIterator[Records | None]:
    async with AsyncExitStack() as stack:
        is_ready = False
        with as_storage_error(path):
            if path.exists():
                reader = await stack.enter_async_context(ThreadedReader(path, "ro", LOCK_SECONDS))
                is_ready = await migrations.is_ready(Records(reader), str(path))
        yield Records(reader) if is_ready else None


async def check(path: Path) -> str:
    nearest = next(place for place in (path, *path.parents) if place.exists())
    if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise StorageError(f"Cannot write to {nearest}. Fix its permissions, or change `database`.")
    if not path.exists():
        return "will be created at the first start"
    with as_storage_error(path):
        async with ThreadedReader(path, "ro", LOCK_SECONDS) as connection:
            await migrations.version(Records(connection), str(path))
            result = (await connection.on_thread("PRAGMA quick_check(1)"))[0][0]
    if result != "ok":
        raise StorageError(f"{path} is damaged ({result}). Restore it from a backup.")
    return "intact"


async def snapshot(source: Path, target: Path) -> None:
    """Copy a database file. Raises Unavailable if it cannot be read, or the copy written."""
    target.touch(mode=0o600)
    try:
        async with ThreadedReader(source, "ro", LOCK_SECONDS) as connection:
            await migrations.version(Records(connection), str(source))
            await connection.on_thread("VACUUM INTO ?", [str(target)])
    except sqlite3.Error as error:
        raise Unavailable(str(error)) from None


async def make_one_file(path: Path) -> None:
    """Merge in the write-ahead log. Closing does too, but is silent if the disk is full."""
    async with SqliteConnection(path, "rw") as connection:
        await connection.on_thread("PRAGMA wal_checkpoint(TRUNCATE)")
        await connection.on_thread("PRAGMA journal_mode = DELETE")


def replace(path: Path, other: Path, suffix: str) -> Path | None:
    """Replace a stopped bot's file with another. Returns the new name of the old file."""
    with as_storage_error(path), _lock(path):
        while Path(f"{path}{suffix}").exists():
            suffix += "+"
        kept = Path(f"{path}{suffix}") if path.exists() else None
        for part in ("", "-wal", "-shm"):  # an old log must not be applied to the new file
            with suppress(FileNotFoundError):
                Path(f"{path}{part}").rename(f"{path}{suffix}{part}")
        other.rename(path)
    return kept


def is_in_use(path: Path) -> bool:
    """Whether a bot is running on it."""
    with as_storage_error(path), suppress(Timeout), _lock(path):
        return False
    return True


def _lock(path: Path) -> FileLock:
    return FileLock(f"{path.resolve()}.lock", timeout=0)


@contextmanager
def as_storage_error(path: Path) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise StorageError(
            f"Another `askfirst run` is using {path}. Stop it first: one file serves one bot."
        ) from None
    except (OSError, sqlite3.Error, Unavailable) as error:
        raise UnusableFile(path, str(error)) from None


def _classified(error: sqlite3.OperationalError) -> Exception:
    return Unavailable(str(error)) if error.sqlite_errorcode & 0xFF in _RETRYABLE else error
