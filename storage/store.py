"""Transactions, on either database. They run one at a time, and wake jobs once committed."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass, field

from askfirst.storage.controls import Switches
from askfirst.storage.records import Job
from askfirst.storage.sql import Connection, Unavailable, Writer
from askfirst.storage.tables import Clock, Records, Wake

__all__ = ["Clock", "Records", "Store"]

SWITCHES_FRESH_FOR = 1.0  # seconds, where another process may have changed one


@dataclass
class _Group:
    """Transactions that share one commit, and so one wait for the disk."""

    ended: asyncio.Event = field(default_factory=asyncio.Event)
    wakes: dict[Wake, None] = field(default_factory=dict)
    events: list[str] = field(default_factory=list)
    failure: BaseException | None = None


class Store(ABC):
    is_shared: bool  # whether other processes write to it too

    def __init__(self, writer: Writer, reader: Connection, clock: Clock) -> None:
        self._writer, self._clock = writer, clock
        self._tx = Records(writer, clock)
        self._one_at_a_time = asyncio.Lock()
        self._group: _Group | None = None
        self._committing: set[asyncio.Task[None]] = set()
        self._switches: tuple[int, float, Switches] | None = None
        self.read = Records(reader, clock)
        self.waker: Callable[[Job, int | str], None] = lambda job, key: None
        self.on_event: Callable[[str], None] = lambda event: None
        self.trouble: str | None = None  # why the last transaction failed, if the database did

    @asynccontextmanager
    async def write(self) -> AsyncIterator[Records]:
        """One transaction, on disk when the block is left. Await nothing but the database in it."""
        tx, group = self._tx, None
        try:
            async with self._one_at_a_time:
                group = self._group or await self._begin()
                tx.later("SAVEPOINT one")
                try:
                    yield tx
                    events = await tx.audit.flush()
                    await tx.rows("RELEASE one")
                except BaseException as error:
                    await self._take_back(group, error)
                    raise
                group.wakes |= dict.fromkeys(tx.wakes)
                group.events += events
                tx.wakes = []
        except Exception:
            if group:  # it may have failed on what another wrote, which readers cannot see yet
                await group.ended.wait()
            raise
        await group.ended.wait()
        if failure := group.failure:
            raise Unavailable(str(failure) or "the transaction was interrupted") from failure

    async def probe(self) -> None:
        """A real write, which a lock or a full disk would stop. Raises Unavailable."""
        async with self.write() as tx:
            await tx.controls.set_mark("probed", tx.now)

    async def switches(self) -> Switches:
        """Fresh enough to offer tools by. A transaction that depends on one reads `controls`."""
        known, switched, now = self._switches, self._tx.controls.switched, time.monotonic()
        if known is None or known[0] != switched or now - known[1] > SWITCHES_FRESH_FOR:
            # What is read while a change is on its way to the disk must not be kept.
            is_settled = self._group is None and not self._committing
            switches = await self.read.controls.now()
            self._switches = (
                (switched, now, switches)
                if is_settled or (known and known[0] == switched)
                else None
            )
            return switches
        return known[2]

    async def close(self) -> None:
        await asyncio.gather(*self._committing)

    @abstractmethod
    def aside(self) -> AbstractAsyncContextManager[Records]:
        """A reader of its own, for a long report that must hold up no turn."""

    async def shred(self) -> None:  # noqa: B027
        """After an erasure, leave no old copy of it behind, where the database can."""

    async def _begin(self) -> _Group:
        try:
            await self._writer.begin()
        except BaseException as error:
            self.trouble = str(error) if isinstance(error, Unavailable) else self.trouble
            await self._writer.rollback()
            raise
        if self.is_shared:
            self._tx.audit.discard()  # another process may have moved the head
        self._group = _Group()
        # It queues for the lock, so whoever is waiting already gets into this group.
        self._committing.add(task := asyncio.create_task(self._commit(self._group)))
        task.add_done_callback(self._committing.discard)
        return self._group

    async def _take_back(self, group: _Group, error: BaseException) -> None:
        has_begun = self._tx.discard()
        try:
            if isinstance(error, Unavailable):
                raise error
            if has_begun:
                await self._writer.in_order([("ROLLBACK TO one", ()), ("RELEASE one", ())])
        except BaseException as failure:  # the whole group is lost with it
            group.failure, self._group = failure, None
            await self._writer.rollback()

    async def _commit(self, group: _Group) -> None:
        async with self._one_at_a_time:
            if group.failure is None:
                self._group = None
                try:
                    await self._writer.commit(group.wakes)
                except Exception as error:
                    group.failure = error
                    self._tx.discard()
                    with suppress(Exception):
                        await self._writer.rollback()
        self.trouble = str(group.failure) if isinstance(group.failure, Unavailable) else None
        group.ended.set()
        if group.failure is None:
            for wake in group.wakes:
                self.waker(*wake)
            for event in group.events:
                self.on_event(event)
