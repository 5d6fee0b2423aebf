"""Runs jobs when they are woken: one at a time for each key, and different keys concurrently."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

import structlog

from askfirst.storage.records import Job
from askfirst.storage.sql import Conflict

log = structlog.get_logger()

MAX_BACKOFF = 15.0
CANCEL_AGAIN_SECONDS = 5.0
_KEY_NAMES = {
    Job.ADVANCE: "conversation",
    Job.ANSWER_CLICKS: "call",
    Job.RUN: "tool",
    Job.FIRE: "schedule",
    Job.DELIVER: "lane",
}


@dataclass(frozen=True)
class Jobs:
    handlers: Mapping[Job, Callable[[Any], Awaitable[None]]]
    expected: tuple[type[Exception], ...]  # the failures that need no traceback

    async def attempt(self, job: Job, key: int | str) -> bool:
        """Run the job, and return whether it succeeded. If not, the caller retries it later."""
        structlog.contextvars.clear_contextvars()
        structlog.contextvars.bind_contextvars(**{_KEY_NAMES.get(job, "form"): key})
        while True:
            try:
                await self.handlers[job](key)
                return True
            except Conflict:
                continue
            except Exception as error:
                self.log_failure("a job will be tried again", error)
                return False

    def log_failure(self, what: str, error: Exception) -> None:
        log.warning(what, cause=str(error), exc_info=not isinstance(error, self.expected) and error)

    @asynccontextmanager
    async def every(
        self, seconds: float, sweep: Callable[[], Awaitable[None]], first_after: float | None = None
    ) -> AsyncIterator[None]:
        """Repeat a sweep for as long as the block lasts."""

        async def repeat() -> None:
            await asyncio.sleep(first_after or seconds)
            while True:
                try:
                    await sweep()
                except Exception as error:
                    self.log_failure("a sweep failed", error)
                await asyncio.sleep(seconds)

        task = asyncio.create_task(repeat())
        try:
            yield
        finally:
            await cancel_and_wait(task)


class Workers:
    """Runs jobs in a single process. `Replica` is the counterpart for several."""

    is_running = True

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._running: dict[tuple[Job, int | str], tuple[asyncio.Task[None], asyncio.Event]] = {}

    @property
    def tasks(self) -> list[asyncio.Task[None]]:
        return [task for task, _ in self._running.values()]

    def wake(self, job: Job, key: int | str) -> None:
        """Make sure that the job runs again from its start, even if it is running now."""
        if not self.is_running:
            return  # the next start finds the work in the database
        if (job, key) not in self._running:
            woken = asyncio.Event()
            self._running[job, key] = (asyncio.create_task(self._work(job, key, woken)), woken)
        self._running[job, key][1].set()

    def start(self) -> None:
        """Nothing to do: `wake` starts each task."""

    async def stop(self) -> None:
        self.is_running = False
        await cancel_and_wait(*self.tasks)

    async def _work(self, job: Job, key: int | str, woken: asyncio.Event) -> None:
        backoff = 0.5
        try:
            await asyncio.sleep(0)  # let the caller acknowledge its message to Slack first
            while woken.is_set():
                woken.clear()
                if not await self._jobs.attempt(job, key):
                    with suppress(TimeoutError):
                        await asyncio.wait_for(woken.wait(), backoff)
                    backoff = min(backoff * 2, MAX_BACKOFF)
                    woken.set()
        finally:
            del self._running[job, key]


async def cancel_and_wait(*tasks: asyncio.Future[Any]) -> None:
    """Cancel tasks until they end. On Python 3.11, `wait_for` can swallow a cancellation."""
    while left := [task for task in tasks if task.cancel()]:
        await asyncio.wait(left, timeout=CANCEL_AGAIN_SECONDS)
    await asyncio.gather(*tasks, return_exceptions=True)
