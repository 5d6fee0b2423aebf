"""The connection: one writer, one reader, and transactions that wake jobs once committed."""

import asyncio
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import cast

from filelock import FileLock, Timeout

from askfirst.storage import migrations
from askfirst.storage.audit import Audit
from askfirst.storage.batches import Batches
from askfirst.storage.calls import Calls
from askfirst.storage.cards import Cards
from askfirst.storage.charges import Charges
from askfirst.storage.clicks import Clicks
from askfirst.storage.connection import Connection, Statement
from askfirst.storage.controls import Controls, Switches
from askfirst.storage.conversations import Conversations
from askfirst.storage.erasure import Erasure
from askfirst.storage.log import Log
from askfirst.storage.material import Material
from askfirst.storage.orders import Orders
from askfirst.storage.outbox import Outbox
from askfirst.storage.records import Job
from askfirst.storage.sql import Row, StorageError
from askfirst.storage.steps import Steps
from askfirst.storage.turns import Turns
from askfirst.storage.usage import Usage
from askfirst.storage.votes import Votes

Clock = Callable[[], float]
Waker = Callable[[Job, int | str], None]


class Records:
    """Every kind of record, seen through one connection."""

    unindexed = "+"

    def __init__(self, connection: Connection, clock: Clock) -> None:
        self._connection = connection
        self._clock = clock
        self.wakes: list[tuple[Job, int | str]] = []
        self._queued: list[Statement] = []
        self.audit = Audit(self)
        self.conversations = Conversations(self)
        self.turns = Turns(self, self.audit)
        self.steps = Steps(self)
        self.calls = Calls(self, self.audit)
        self.clicks = Clicks(self)
        self.material = Material(self)
        self.batches = Batches(self, self.calls)
        self.orders = Orders(self)
        self.votes = Votes(self, self.calls)
        self.charges = Charges(self)
        self.cards = Cards(self)
        self.outbox = Outbox(self)
        self.usage = Usage(self)
        self.controls = Controls(self)
        self.log = Log(self)
        self.erasure = Erasure(self, self.audit)

    @property
    def now(self) -> float:
        return self._clock()

    async def rows(self, sql: str, *values: object) -> list[Row]:
        statements, self._queued = [*self._queued, (sql, values)], []
        return await self._connection.in_order(statements)

    def later(self, sql: str, *values: object) -> None:
        self._queued.append((sql, values))

    def begin(self) -> None:
        self.wakes = []
        self._queued = [("BEGIN IMMEDIATE", ())]

    def abandon(self) -> None:
        self._queued = []

    def wake(self, job: Job, key: int | str) -> None:
        self.wakes.append((job, key))


class Store:
    FAULTS = (sqlite3.OperationalError,)  # a full disk or a lock: worth waiting out

    def __init__(self, path: Path, writer: Connection, reader: Connection, clock: Clock) -> None:
        self._path, self._clock = path, clock
        self._switches: tuple[int, Switches] | None = None
        self._writer = writer
        self._records = Records(writer, clock)
        self._one_at_a_time = asyncio.Lock()
        self.read = Records(reader, clock)
        self.waker: Waker = lambda job, key: None

    @asynccontextmanager
    async def write(self) -> AsyncIterator[Records]:
        """One transaction. Await nothing but the database inside it."""
        async with self._one_at_a_time:
            tx = self._records
            tx.begin()
            try:
                yield tx
                await tx.audit.flush()
                await tx.rows("COMMIT")
            except BaseException:
                tx.audit.discard()
                tx.abandon()
                await self._writer.rollback()
                raise
            wakes = tx.wakes
        for job, key in wakes:
            self.waker(job, key)

    async def switches(self) -> Switches:
        """As last committed. A transaction that depends on one reads `controls` itself."""
        if self._switches is None or self._switches[0] != self._records.controls.switched:
            async with self._one_at_a_time:
                self._switches = (self._records.controls.switched, await self.read.controls.now())
        return self._switches[1]

    @asynccontextmanager
    async def aside(self) -> AsyncIterator[Records]:
        """A reader of its own, for a long report that must hold up no turn."""
        async with Connection(self._path, "ro") as connection:
            yield Records(cast(Connection, connection), self._clock)

    async def shred(self) -> None:
        """After an erasure, leave no old copy of it in the write-ahead log."""
        async with self._one_at_a_time:
            await self._records.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    async def wake_unfinished(self) -> None:
        """Wake whatever the rows say is left to do."""
        for conversation_id in await self.read.turns.unfinished_conversations():
            self.waker(Job.ADVANCE, conversation_id)
        for call_id in await self.read.clicks.unanswered_calls():
            self.waker(Job.ANSWER_CLICKS, call_id)
        for order_id in await self.read.orders.untaken():
            self.waker(Job.TAKE_ORDER, order_id)
        for tool in await self.read.calls.tools_with_approvals():
            self.waker(Job.RUN, tool)
        for lane in await self.read.outbox.lanes():
            self.waker(Job.DELIVER, lane)


@asynccontextmanager
async def open_store(path: Path, clock: Clock = time.time) -> AsyncIterator[Store]:
    """Open the database as its only writer, creating or migrating it."""
    async with AsyncExitStack() as stack:
        with _explained(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(f"{path.resolve()}.lock", timeout=0))
            if not path.exists():
                path.touch(mode=0o600)  # it will hold conversations and tool results
            writer = await _connect(stack, path, "rw")
            current = await migrations.version(Records(writer, clock), str(path))
            for pragma in (
                "journal_mode = WAL",
                "synchronous = FULL",
                "foreign_keys = ON",
                "secure_delete = ON",
            ):
                await writer.execute_fetchall(f"PRAGMA {pragma}")
            store = Store(path, writer, await _connect(stack, path, "ro"), clock)
            async with store.write() as tx:
                await migrations.migrate(tx, current)
        yield store


@asynccontextmanager
async def open_reader(path: Path, clock: Clock = time.time) -> AsyncIterator[Records | None]:
    """Read beside a running bot. Gives None if nothing has been stored yet."""
    async with AsyncExitStack() as stack:
        records = None
        with _explained(path):
            if path.exists():
                records = Records(await _connect(stack, path, "ro"), clock)
                if not await migrations.version(records, str(path)):
                    records = None
        yield records


async def check(path: Path) -> str:
    """Say what state the database is in, changing nothing."""
    nearest = next(place for place in (path, *path.parents) if place.exists())
    if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise StorageError(f"Cannot write to {nearest}. Fix its permissions, or change `database`.")
    async with open_reader(path) as records:
        if records is None:
            return "will be created at the first start"
        with _explained(path):
            verdict = (await records.rows("PRAGMA quick_check(1)"))[0][0]
        if verdict != "ok":
            raise StorageError(f"{path} is damaged ({verdict}). Restore it from a backup.")
        return "intact"


async def _connect(stack: AsyncExitStack, path: Path, mode: str) -> Connection:
    await stack.enter_async_context(connection := Connection(path, mode))
    return connection


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise StorageError(
            f"Another `askfirst run` is using {path}. Stop it first: one file serves one bot."
        ) from None
    except (OSError, sqlite3.Error) as error:
        raise StorageError(
            f"Cannot use {path} as the database: {error}. Check the `database` setting and the "
            "file's permissions."
        ) from None
