"""The tables, and transactions on them, which run one at a time and wake jobs once committed."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field

from askfirst.storage import waits
from askfirst.storage.annotations import Annotations
from askfirst.storage.attachments import Attachments
from askfirst.storage.audit import Audit
from askfirst.storage.calls import Calls
from askfirst.storage.cards import Cards
from askfirst.storage.charges import Charges
from askfirst.storage.clicks import Clicks
from askfirst.storage.client_calls import ClientCalls
from askfirst.storage.controls import Controls, Switches
from askfirst.storage.conversations import Conversations
from askfirst.storage.erasure import Erasure
from askfirst.storage.forms import Forms
from askfirst.storage.homes import Homes
from askfirst.storage.log import Log
from askfirst.storage.outbox import Outbox
from askfirst.storage.records import Job
from askfirst.storage.saved_rows import SavedRows
from askfirst.storage.schedules import Schedules
from askfirst.storage.sql import Connection, Row, Statement, Unavailable, Writer
from askfirst.storage.steps import Steps
from askfirst.storage.tokens import PersonalTokens
from askfirst.storage.turns import Turns
from askfirst.storage.usage import Usage
from askfirst.storage.votes import Votes
from askfirst.storage.writes import Writes

Clock = Callable[[], float]
Wake = tuple[Job, int | str]

SWITCHES_FRESH_FOR = 1.0  # Seconds. Another process may have changed one.
MIN_CLOCK_STEP = 2.0


class Records:
    """Every table, seen through one connection."""

    def __init__(self, connection: Connection, clock: Clock = time.time) -> None:
        self._connection = connection
        self._clock = clock
        self.dialect = connection.dialect
        self.wakes: list[Wake] = []
        self._queued: list[Statement] = []
        self.audit = Audit(self)
        self.conversations = Conversations(self)
        self.turns = Turns(self, self.audit)
        self.steps = Steps(self)
        self.calls = Calls(self, self.audit)
        self.client_calls = ClientCalls(self)
        self.tokens = PersonalTokens(self)
        self.schedules = Schedules(self)
        self.clicks = Clicks(self)
        self.attachments = Attachments(self)
        self.writes = Writes(self, self.calls)
        self.saved_rows = SavedRows(self)
        self.forms = Forms(self)
        self.votes = Votes(self, self.calls)
        self.charges = Charges(self)
        self.cards = Cards(self)
        self.annotations = Annotations(self)
        self.homes = Homes(self)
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

    def defer(self, sql: str, *values: object) -> None:
        self._queued.append((sql, values))

    def wake(self, job: Job, key: int | str) -> None:
        self.wakes.append((job, key))

    def discard(self) -> bool:
        """Drop the queued statements. Returns whether any had already been sent."""
        has_begun = not self._queued or not self._queued[0][0].startswith("SAVEPOINT")
        self._queued, self.wakes = [], []
        self.audit.discard()
        return has_begun

    async def wake_unfinished(self) -> None:
        """Wake a job for every piece of unfinished work in the database."""
        for job, keys in (
            (Job.ADVANCE, self.turns.conversations_with_work),
            (Job.ANSWER_CLICKS, self.clicks.unanswered_calls),
            (Job.SUBMIT_FORM, self.forms.waiting_ids),
            (Job.RUN, self.calls.runnable_tools),
            (Job.FIRE, self.schedules.with_work),
            (Job.DELIVER, self.outbox.lanes),
        ):
            self.wakes += [(job, key) for key in await keys()]


@dataclass
class _CommitGroup:
    """Transactions that share one commit, and so one wait for the disk."""

    ended: asyncio.Event = field(default_factory=asyncio.Event)
    wakes: dict[Wake, None] = field(default_factory=dict)
    events: list[str] = field(default_factory=list)
    failure: BaseException | None = None


class Store:
    is_shared: bool  # whether other processes write to it too

    def __init__(self, writer: Writer, reader: Connection, clock: Clock) -> None:
        self._writer, self._clock = writer, clock
        self._tx = Records(writer, clock)
        self._lock = asyncio.Lock()
        self._group: _CommitGroup | None = None
        self._committing: set[asyncio.Task[None]] = set()
        self._switches: tuple[int, float, Switches] | None = None
        self.read = Records(reader, clock)
        self.waker: Callable[[Job, int | str], None] = lambda job, key: None
        self.on_event: Callable[[str], None] = lambda event: None
        self.monotonic, self._clock_offset = clock, 0.0

    def measure_waits_with(self, monotonic: Clock) -> None:
        """Stored waits then keep their length when the wall clock is set."""
        self.monotonic, self._clock_offset = monotonic, self._clock() - monotonic()

    @property
    def clock_step(self) -> float:
        """By how many seconds the wall clock has been set since the last transaction."""
        step = self._clock() - self.monotonic() - self._clock_offset
        return step if abs(step) >= MIN_CLOCK_STEP else 0

    @asynccontextmanager
    async def write(self) -> AsyncIterator[Records]:
        """One transaction, on disk when the block is left. Await nothing but the database in it."""
        tx, group = self._tx, None
        try:
            async with self._lock:
                group = self._group or await self._begin()
                tx.defer("SAVEPOINT one")
                try:
                    yield tx
                    events = await tx.audit.flush()
                    await tx.rows("RELEASE one")
                except BaseException as error:
                    await self._roll_back(group, error)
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
            await tx.controls.set_marker("probed", tx.now)

    async def switches(self) -> Switches:
        """Cached. A transaction that depends on a switch must read `controls` instead."""
        cached, version, now = self._switches, self._tx.controls.version, time.monotonic()
        is_same_version = cached is not None and cached[0] == version
        if cached and is_same_version and now - cached[1] <= SWITCHES_FRESH_FOR:
            return cached[2]
        # What is read while a change is being committed must not be cached.
        can_cache = is_same_version or (self._group is None and not self._committing)
        switches = await self.read.controls.switches()
        self._switches = (version, now, switches) if can_cache else None
        return switches

    async def close(self) -> None:
        await asyncio.gather(*self._committing)

    def report_reader(self) -> AbstractAsyncContextManager[Records]:
        """A reader for long reports, which does not block the event loop."""
        return nullcontext(self.read)

    async def purge_erased(self) -> None:
        """Remove leftover copies of erased data, if the database allows it."""

    async def _begin(self) -> _CommitGroup:
        try:
            await self._writer.begin()
            if step := self.clock_step:
                self._clock_offset += step
                await self._writer.in_order(waits.after_clock_step(step, is_shared=self.is_shared))
        except BaseException:
            await self._writer.rollback()
            raise
        if self.is_shared:
            self._tx.audit.discard()  # another process may have moved the head
        self._group = _CommitGroup()
        # The commit queues for the lock, so transactions that already wait join this group.
        self._committing.add(task := asyncio.create_task(self._commit(self._group)))
        task.add_done_callback(self._committing.discard)
        return self._group

    async def _roll_back(self, group: _CommitGroup, error: BaseException) -> None:
        has_begun = self._tx.discard()
        try:
            if isinstance(error, Unavailable):
                raise error
            if has_begun:
                await self._writer.in_order([("ROLLBACK TO one", ()), ("RELEASE one", ())])
        except BaseException as failure:  # the whole group is lost with it
            group.failure, self._group = failure, None
            await self._writer.rollback()

    async def _commit(self, group: _CommitGroup) -> None:
        async with self._lock:
            if group.failure is None:
                self._group = None
                try:
                    await self._writer.commit(group.wakes)
                except Exception as error:
                    group.failure = error
                    self._tx.discard()
                    with suppress(Exception):
                        await self._writer.rollback()
        group.ended.set()
        if group.failure is None:
            for wake in group.wakes:
                self.waker(*wake)
            for event in group.events:
                self.on_event(event)
