"""The store on a SQLite file, which serves one bot.

A trip to another thread costs more CPU than most statements do. So the bot's own short statements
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
from askfirst.storage.store import Store
from askfirst.storage.tables import Clock, Records, Wake

LOCK_SECONDS = 2.0  # less than Slack waits for an acknowledgement
_PASSING = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PROTOCOL,
}
_PRAGMAS = ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = OFF", "secure_delete = ON")


class Unusable(StorageError):
    def __init__(self, path: Path, why: str) -> None:
        super().__init__(
            f"Cannot use {path} as the database: {why}. Check the `database` setting and the "
            "file's permissions."
        )
        self.path, self.why = path, why


class Direct:
    dialect = "sqlite"

    def __init__(self, path: Path, mode: str, patience: float = 0) -> None:
        if sqlite3.sqlite_version_info < (3, 35):
            raise StorageError(f"SQLite {sqlite3.sqlite_version} is too old: askfirst needs 3.35.")
        self.raw = sqlite3.connect(
            f"{path.resolve().as_uri()}?mode={mode}",
            timeout=patience,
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
            raise _translated(error) from None
        return rows


class Threaded(Direct):
    """Entering it starts its thread."""

    async def __aenter__(self) -> Self:
        self.thread = await aiosqlite.Connection(lambda: self.raw, 64)
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.thread.close()

    async def on_thread(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        try:
            return list(await self.thread.execute_fetchall(sql, values))
        except sqlite3.OperationalError as error:
            raise _translated(error) from None


class Reporting(Threaded):
    async def in_order(self, statements: Sequence[Statement]) -> list[Row]:
        return [await self.on_thread(*statement) for statement in statements][-1]


class Writing(Threaded):
    _changes = 0
    _hasty_until = 0.0

    async def begin(self) -> None:
        """Once one has waited for a lock in vain, those queued behind it do not each wait again."""
        if time.monotonic() >= self._hasty_until:
            for _ in range(int(LOCK_SECONDS / 0.05)):
                with suppress(Unavailable):
                    await self._begin()
                    return
                await asyncio.sleep(0.05)
            self._hasty_until = time.monotonic() + LOCK_SECONDS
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

    def __init__(self, path: Path, writer: Writing, reader: Direct, clock: Clock) -> None:
        super().__init__(writer, reader, clock)
        self._path = path

    @asynccontextmanager
    async def aside(self) -> AsyncIterator[Records]:
        async with Reporting(self._path, "ro", LOCK_SECONDS) as connection:
            yield Records(connection, self._clock)

    async def shred(self) -> None:
        """Empty the write-ahead log. A long report can put that off until the next time."""
        async with Threaded(self._path, "rw", 0.5) as connection:
            await connection.on_thread("PRAGMA wal_checkpoint(TRUNCATE)")


@asynccontextmanager
async def open_store(path: Path, clock: Clock) -> AsyncIterator[Store]:
    """Open the database as its only writer, creating or migrating it."""
    async with AsyncExitStack() as stack:
        with explained(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(lock_on(path))
            if not path.exists():
                path.touch(mode=0o600)  # it will hold conversations and tool results
            writer = await stack.enter_async_context(Writing(path, "rw", LOCK_SECONDS))
            await migrations.version(Records(writer, clock), str(path))
            await writer.in_order([(f"PRAGMA {p}", ()) for p in (*_PRAGMAS, "busy_timeout = 0")])
            reader = Direct(path, "ro", LOCK_SECONDS)
            stack.callback(reader.raw.close)
            store = SqliteStore(path, writer, reader, clock)
            stack.push_async_callback(store.close)
            async with store.write() as tx:
                await migrations.migrate(tx, str(path), writer.run_verbatim)
            await writer.in_order([("PRAGMA foreign_keys = ON", ())])
        yield store


@asynccontextmanager
async def open_reader(path: Path, clock: Clock) -> AsyncIterator[Records | None]:
    async with AsyncExitStack() as stack:
        records = None
        with explained(path):
            if path.exists():
                connection = await stack.enter_async_context(Reporting(path, "ro", LOCK_SECONDS))
                records = await migrations.if_current(Records(connection, clock), str(path))
        yield records


async def check(path: Path, clock: Clock) -> str:
    nearest = next(place for place in (path, *path.parents) if place.exists())
    if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise StorageError(f"Cannot write to {nearest}. Fix its permissions, or change `database`.")
    if not path.exists():
        return "will be created at the first start"
    with explained(path):
        async with Reporting(path, "ro", LOCK_SECONDS) as connection:
            await migrations.version(Records(connection, clock), str(path))
            verdict = (await connection.on_thread("PRAGMA quick_check(1)"))[0][0]
    if verdict != "ok":
        raise StorageError(f"{path} is damaged ({verdict}). Restore it from a backup.")
    return "intact"


async def snapshot(source: Path, target: Path) -> None:
    """Copy a file of askfirst's. Raises Unavailable if it cannot be read, or the copy written."""
    target.touch(mode=0o600)
    try:
        async with Reporting(source, "ro", LOCK_SECONDS) as connection:
            await migrations.version(Records(connection, time.time), str(source))
            await connection.on_thread("VACUUM INTO ?", [str(target)])
    except sqlite3.Error as error:
        raise Unavailable(str(error)) from None


async def make_one_file(path: Path) -> None:
    """Fold in the write-ahead log. Closing does too, but says nothing if the disk is full."""
    async with Threaded(path, "rw") as connection:
        await connection.on_thread("PRAGMA wal_checkpoint(TRUNCATE)")
        await connection.on_thread("PRAGMA journal_mode = DELETE")


def replace(path: Path, other: Path, suffix: str) -> Path | None:
    """Put another file in a stopped bot's place. Gives the new name of the one that was there."""
    with explained(path), lock_on(path):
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
    with explained(path), suppress(Timeout), lock_on(path):
        return False
    return True


def lock_on(path: Path) -> FileLock:
    return FileLock(f"{path.resolve()}.lock", timeout=0)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise StorageError(
            f"Another `askfirst run` is using {path}. Stop it first: one file serves one bot."
        ) from None
    except (OSError, sqlite3.Error, Unavailable) as error:
        raise Unusable(path, str(error)) from None


def _translated(error: sqlite3.OperationalError) -> Exception:
    return Unavailable(str(error)) if error.sqlite_errorcode & 0xFF in _PASSING else error
