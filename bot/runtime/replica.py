"""Runs the jobs that Procrastinate deals to this process. It only wakes work: the rows decide."""

import asyncio
from contextlib import suppress
from typing import Any

import procrastinate
import structlog
from procrastinate.exceptions import ConnectorException
from procrastinate.worker import Worker

from askfirst.bot.runtime.workers import Jobs, cancelled
from askfirst.storage.postgres import REST, TURNS, WORK
from askfirst.storage.records import Job

log = structlog.get_logger()

HEARTBEAT_SECONDS = 2.0
STALLED_SECONDS = 10.0
POLL_SECONDS = 0.2  # no notice is given when a lock is freed, so the next job on it waits this long
RETRY_SECONDS = 2
OTHER_JOBS_AT_ONCE = 100


class Again(Exception):
    """Puts a job back in the queue."""


class Replica:
    def __init__(self, jobs: Jobs, queue: procrastinate.App, most_turns: int) -> None:
        self._jobs, self._queue = jobs, queue
        # The queue knows nothing of fairness, so turns wait here, and one more can be turned away.
        self._room = {TURNS: most_turns + 1, REST: OTHER_JOBS_AT_ONCE}
        self._workers: dict[str, Worker] = {}
        self._keepers: list[asyncio.Task[None]] = []
        self._running: dict[int | None, Any] = {}  # tasks, by the queue's number for the job
        self._unaccounted: set[int | None] = set()
        queue.task(
            name=WORK, pass_context=True, retry=procrastinate.RetryStrategy(wait=RETRY_SECONDS)
        )(self._work)

    @property
    def tasks(self) -> list[asyncio.Task[None]]:
        return list(self._running.values())

    @property
    def is_working(self) -> bool:
        return len(self._workers) == len(self._room)

    def wake(self, job: Job, key: int | str) -> None:
        """The transaction has done that."""

    def start(self) -> None:
        keepers = (*map(self._keep_working, self._room), self._keep_rescuing())
        self._keepers = list(map(asyncio.create_task, keepers))

    async def stop(self) -> None:
        await cancelled(*self._keepers)

    async def _work(self, context: procrastinate.JobContext, job: str, key: int | str) -> None:
        self._running[context.job.id] = asyncio.current_task()
        try:
            if not await self._jobs.attempt(Job(job), key):
                raise Again
        finally:
            self._running.pop(context.job.id, None)

    async def _keep_working(self, name: str) -> None:
        """A worker stops, with or without an error, whenever the database has been away."""
        own = asyncio.current_task()
        while own and not own.cancelling():
            self._workers[name] = Worker(
                self._queue,
                queues=[name],
                concurrency=self._room[name],
                fetch_job_polling_interval=POLL_SECONDS,
                abort_job_polling_interval=3_600,
                update_heartbeat_interval=HEARTBEAT_SECONDS,
                shutdown_graceful_timeout=0.01,
                delete_jobs="always",
                install_signal_handlers=False,
            )
            try:
                await self._workers[name].run()  # type: ignore[no-untyped-call]
            except Exception as error:
                self._jobs.report("a worker failed", error)
            del self._workers[name]
            if not own.cancelling():
                log.warning("a worker lost the database, and starts again", queue=name)
                await asyncio.sleep(1)

    async def _keep_rescuing(self) -> None:
        """A dead worker's job keeps its lock. So does one of ours whose end was not recorded."""
        manager = self._queue.job_manager
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            with suppress(ConnectorException):
                ours = {worker.worker_id for worker in self._workers.values()}
                doing = await manager.get_stalled_jobs(seconds_since_heartbeat=-1)
                idle = [j for j in doing if j.worker_id in ours and j.id not in self._running]
                lost = [job for job in idle if job.id in self._unaccounted]
                self._unaccounted = {job.id for job in idle}
                stalled = await manager.get_stalled_jobs(seconds_since_heartbeat=STALLED_SECONDS)
                for job in (*lost, *stalled):
                    with suppress(ConnectorException):  # another replica was quicker
                        await manager.retry_job(job)
