"""The store on PostgreSQL, which replicas share.

Every transaction takes one lock, so they run one at a time here too. That is what makes caps,
pauses and the audit chain hold across processes. Work is woken through Procrastinate, in the same
transaction as the change that calls for it.
"""

import logging
import re
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, contextmanager, suppress
from enum import Enum
from functools import lru_cache
from typing import Any

import procrastinate
import psycopg
from psycopg_pool import AsyncConnectionPool

from askfirst.storage import migrations
from askfirst.storage.records import Job
from askfirst.storage.sql import Row, Statement, StorageError, Unavailable
from askfirst.storage.store import Clock, Records, Store, Wake

WORK = "work"  # The name of the only Procrastinate task.
TURNS, REST = "turns", "rest"  # Two queues, so that slow turns cannot delay clicks and cards.
CONNECTIONS = 6
# A replica that freezes while it holds the lock is cut off, so that the others go on.
_BEGIN = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '8s'; "
    "SET LOCAL lock_timeout = '60s'; "
    "SELECT pg_advisory_xact_lock(hashtext('askfirst ' || current_schema()))"
)
_OPTIONS: dict[str, Any] = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "tcp_user_timeout": 15_000,
}


class _Row(tuple[Any, ...]):
    """Indexable by position or by name, like sqlite3.Row."""

    positions: dict[str, int]

    def keys(self) -> Iterable[str]:
        return self.positions

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(self.positions[key] if isinstance(key, str) else key)


class PooledReader:
    dialect = "postgres"

    def __init__(self, pool: AsyncConnectionPool[Any]) -> None:
        self._pool = pool

    async def in_order(self, statements: Sequence[Statement]) -> list[Row]:
        with _as_unavailable():
            try:
                async with self._pool.connection() as connection:
                    return await _execute(connection, statements)
            except psycopg.OperationalError:
                await self._pool.check()  # after a restart of the server, every connection is dead
                async with self._pool.connection() as connection:
                    return await _execute(connection, statements)


class PostgresWriter:
    """One connection, which reconnects if it is found closed at the start of a transaction."""

    dialect = "postgres"

    def __init__(self, url: str, queue: procrastinate.App) -> None:
        self._url, self.queue = url, queue
        self.raw: Any = None

    async def connect(self) -> None:
        await self.aclose()
        self.raw = await psycopg.AsyncConnection.connect(self._url, autocommit=True, **_OPTIONS)

    async def aclose(self) -> None:
        if self.raw:
            await self.raw.close()

    async def in_order(self, statements: Sequence[Statement]) -> list[Row]:
        with _as_unavailable():
            return await _execute(self.raw, statements)

    async def run_verbatim(self, sql: str) -> None:
        """With no parameters, so that `?` and `%` are left alone."""
        try:
            await self.raw.execute(sql, prepare=False)
        except psycopg.Error as error:
            raise migrations.StatementError(str(error).partition("\n")[0]) from None

    async def begin(self) -> None:
        with _as_unavailable():
            with suppress(psycopg.OperationalError):
                await self.raw.execute(_BEGIN, prepare=False)
                return
            await self.connect()
            await self.raw.execute(_BEGIN, prepare=False)

    async def commit(self, wakes: Collection[Wake]) -> None:
        jobs = [
            self.queue.configure_task(
                WORK, lock=f"{job}:{key}", queue=TURNS if job is Job.ADVANCE else REST
            ).make_new_job(job=job.value, key=key)
            for job, key in wakes
        ]
        with _as_unavailable():
            if jobs:
                await self.queue.job_manager.batch_defer_jobs_async(jobs, connection=self.raw)
            await self.raw.execute("COMMIT")

    async def rollback(self) -> None:
        try:
            await self.raw.execute("ROLLBACK")
        except psycopg.Error:
            await self.aclose()


class PostgresStore(Store):
    is_shared = True

    def __init__(self, writer: PostgresWriter, reader: PooledReader, clock: Clock) -> None:
        super().__init__(writer, reader, clock)
        self.queue = writer.queue


@asynccontextmanager
async def open_store(url: str, clock: Clock) -> AsyncIterator[Store]:
    """Open the database, creating or migrating it. Replicas that start together take turns."""
    for name in ("procrastinate", "psycopg"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # we report their failures ourselves
    queue = procrastinate.App(connector=procrastinate.PsycopgConnector())
    async with AsyncExitStack() as stack:
        writer = await stack.enter_async_context(_connected(url, queue))
        # The queue has its own pool, so that a long report cannot hold up a heartbeat.
        pool, queue_pool = [
            await stack.enter_async_context(
                AsyncConnectionPool(
                    url,
                    kwargs=_OPTIONS,  # without autocommit, which the queue's listener adds
                    configure=lambda connection: connection.set_autocommit(True),
                    min_size=1,
                    max_size=CONNECTIONS,
                    open=False,
                    timeout=5,
                    reconnect_timeout=3,
                    check=check,
                )
            )
            for check in (None, AsyncConnectionPool.check_connection)
        ]
        await queue.open_async(queue_pool)
        store = PostgresStore(writer, PooledReader(pool), clock)
        stack.push_async_callback(store.close)
        with _as_storage_error(url):
            async with store.write() as tx:
                await migrations.migrate(tx, name_of(url), writer.run_verbatim)
                if not (await tx.rows("SELECT to_regclass('procrastinate_jobs')"))[0][0]:
                    await writer.raw.execute(queue.schema_manager.get_schema(), prepare=False)
        yield store


@asynccontextmanager
async def open_reader(url: str) -> AsyncIterator[Records | None]:
    async with _connected(url) as connection:
        records = Records(connection)
        with _as_storage_error(url):
            is_ready = await migrations.is_ready(records, name_of(url))
        yield records if is_ready else None


async def check(url: str) -> str:
    async with _connected(url) as connection:
        records, name = Records(connection), name_of(url)
        with _as_storage_error(url):
            if await migrations.version(records, name):
                return "reachable"
            (row,) = await records.rows("SELECT has_schema_privilege(current_schema(), 'CREATE')")
    if not row[0]:
        raise StorageError(f"This user cannot create tables in {name}. Make it the owner.")
    return "will be set up at the first start"


def name_of(url: str) -> str:
    return re.sub(r"//.*@", "//", url).partition("?")[0]


@asynccontextmanager
async def _connected(url: str, queue: Any = None) -> AsyncIterator[PostgresWriter]:
    # The driver would misparse such a password, and quote a part of it in its error.
    if re.search(r"[@/]|%(?![0-9A-Fa-f]{2})|%00", url.partition("://")[2].rpartition("@")[0]):
        raise StorageError(
            f"The URL of {name_of(url)} cannot be read. In a password, write @ as %40, / as %2F "
            "and % as %25."
        )
    connection = PostgresWriter(url, queue)
    with _as_storage_error(url):
        await connection.connect()
    async with aclosing(connection):
        yield connection


async def _execute(connection: Any, statements: Sequence[Statement]) -> list[Row]:
    cursor = connection.cursor()
    # Not pipelined, so that the server sees a frozen client as idle and disconnects it.
    for sql, values in statements:
        plain = [value.value if isinstance(value, Enum) else value for value in values]
        await cursor.execute(_psycopg_style(sql), plain)
    if not (count := cursor.pgresult.nfields):
        return []
    kind = _row_class(tuple(map(cursor.pgresult.fname, range(count))))
    return list(map(kind, await cursor.fetchall()))


@lru_cache(1024)
def _psycopg_style(sql: str) -> str:
    return sql.replace("%", "%%").replace("?", "%s")


@lru_cache(1024)
def _row_class(names: tuple[bytes, ...]) -> type[_Row]:
    return type("Row", (_Row,), {"positions": {name.decode(): n for n, name in enumerate(names)}})


@contextmanager
def _as_unavailable() -> Iterator[None]:
    retryable = (psycopg.OperationalError, psycopg.InterfaceError, psycopg.InternalError)
    try:
        yield
    except (*retryable, procrastinate.exceptions.ConnectorException) as error:
        raise Unavailable(str(error.__cause__ or error).partition("\n")[0]) from None


@contextmanager
def _as_storage_error(url: str) -> Iterator[None]:
    try:
        yield
    except (psycopg.Error, Unavailable) as error:
        why = str(error).partition("\n")[0]
        if isinstance(error, psycopg.ProgrammingError) and not error.sqlstate:
            why = "its URL cannot be read"
        raise StorageError(
            f"Cannot use {name_of(url)}: {why}. Check its URL, and that the server is up."
        ) from None
