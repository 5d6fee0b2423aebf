"""Runs jobs when they are woken: one at a time for each key, and side by side across keys."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

import structlog

from askfirst.storage.records import Job
from askfirst.storage.sql import Moved

log = structlog.get_logger()

Work = tuple[Job, int | str]
MAX_BACKOFF = 30.0


class Workers:
    def __init__(
        self,
        jobs: Mapping[Job, Callable[[Any], Awaitable[None]]],
        expected: tuple[type[Exception], ...],
    ) -> None:
        """`expected` are the failures that need no traceback."""
        self._jobs = jobs
        self._expected = expected
        self._running: dict[Work, tuple[asyncio.Task[None], asyncio.Event]] = {}
        self._stopping = False

    @property
    def busy(self) -> bool:
        return bool(self._running)

    def wake(self, job: Job, key: int | str) -> None:
        """Make sure that the job starts afresh after this moment."""
        if self._stopping:
            return  # the rows will wake it at the next start
        if (job, key) not in self._running:
            woken = asyncio.Event()
            self._running[job, key] = (asyncio.create_task(self._work(job, key, woken)), woken)
        self._running[job, key][1].set()

    async def finished(self, seconds: float) -> None:
        """Wait for the jobs that are running now."""
        if tasks := [task for task, _ in self._running.values()]:
            await asyncio.wait(tasks, timeout=seconds)

    async def stop(self) -> None:
        self._stopping = True
        tasks = [task for task, _ in self._running.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _work(self, job: Job, key: int | str, woken: asyncio.Event) -> None:
        backoff = 0.5
        structlog.contextvars.clear_contextvars()
        structlog.contextvars.bind_contextvars(job=f"{job}:{key}")
        try:
            while woken.is_set():
                woken.clear()
                try:
                    await self._jobs[job](key)
                except Moved:
                    woken.set()
                except Exception as error:
                    trace = None if isinstance(error, self._expected) else error
                    log.warning("a job will be tried again", cause=str(error), exc_info=trace)
                    with suppress(TimeoutError):
                        await asyncio.wait_for(woken.wait(), backoff)
                    backoff = min(backoff * 2, MAX_BACKOFF)
                    woken.set()
        finally:
            del self._running[job, key]


@asynccontextmanager
async def every(
    seconds: float, sweep: Callable[[], Awaitable[None]], first_after: float | None = None
) -> AsyncIterator[None]:
    """Repeat a sweep for as long as the block lasts."""

    async def repeat() -> None:
        for pause in itertools.chain([first_after or seconds], itertools.repeat(seconds)):
            await asyncio.sleep(pause)
            try:
                await sweep()
            except Exception:
                log.exception("a sweep failed")

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
