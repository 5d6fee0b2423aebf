"""Runs jobs from Procrastinate's queue, when several processes share a PostgreSQL database.

A job carries only a key. Its handler reads what to do from the database, so it is safe to repeat.
"""

import asyncio
from contextlib import suppress
from typing import Any

import procrastinate
import structlog
from procrastinate.exceptions import ConnectorException
from procrastinate.worker import Worker

from askfirst.bot.runtime.workers import Jobs, cancel_and_wait
from askfirst.storage.postgres import REST, TURNS, WORK
from askfirst.storage.records import Job

log = structlog.get_logger()

HEARTBEAT_SECONDS = 2.0
STALLED_SECONDS = 10.0
POLL_SECONDS = 0.2  # freeing a lock sends no notification, so the next job waits this long
RETRY_SECONDS = 2
OTHER_JOBS_AT_ONCE = 100


class RetryJob(Exception):
    """Puts a job back in the queue."""


class Replica:
    def __init__(self, jobs: Jobs, queue: procrastinate.App, max_turns: int) -> None:
        self._jobs, self._queue = jobs, queue
        # The queue is not fair between people, so turns wait in this process instead. The extra
        # slot lets a turn over the backlog limit start, so that it can be refused.
        self._concurrency = {TURNS: max_turns + 1, REST: OTHER_JOBS_AT_ONCE}
        self._workers: dict[str, Worker] = {}
        self._loops: list[asyncio.Task[None]] = []
        self._running: dict[int | None, Any] = {}  # tasks, by the job's id in the queue
        self._idle_last_time: set[int | None] = set()
        queue.task(
            name=WORK, pass_context=True, retry=procrastinate.RetryStrategy(wait=RETRY_SECONDS)
        )(self._work)

    @property
    def tasks(self) -> list[asyncio.Task[None]]:
        return list(self._running.values())

    @property
    def is_running(self) -> bool:
        return len(self._workers) == len(self._concurrency)

    def wake(self, job: Job, key: int | str) -> None:
        """Nothing to do: the transaction has already queued the job."""

    def start(self) -> None:
        loops = (*map(self._run_worker, self._concurrency), self._requeue_stalled_jobs())
        self._loops = list(map(asyncio.create_task, loops))

    async def stop(self) -> None:
        await cancel_and_wait(*self._loops)

    async def _work(self, context: procrastinate.JobContext, job: str, key: int | str) -> None:
        self._running[context.job.id] = asyncio.current_task()
        try:
            if not await self._jobs.attempt(Job(job), key):
                raise RetryJob
        finally:
            self._running.pop(context.job.id, None)

    async def _run_worker(self, name: str) -> None:
        """Restart the worker when it stops, as it does whenever it loses the database."""
        task = asyncio.current_task()
        while task and not task.cancelling():
            self._workers[name] = Worker(
                self._queue,
                queues=[name],
                concurrency=self._concurrency[name],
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
                self._jobs.log_failure("a worker failed", error)
            del self._workers[name]
            if not task.cancelling():
                log.warning("a worker lost the database, and starts again", queue=name)
                await asyncio.sleep(1)

    async def _requeue_stalled_jobs(self) -> None:
        """Requeue jobs stuck with a lock: a dead worker's, or ours whose end was not recorded."""
        manager = self._queue.job_manager
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            with suppress(ConnectorException):
                ours = {worker.worker_id for worker in self._workers.values()}
                started = await manager.get_stalled_jobs(seconds_since_heartbeat=-1)
                idle = [j for j in started if j.worker_id in ours and j.id not in self._running]
                lost = [job for job in idle if job.id in self._idle_last_time]
                self._idle_last_time = {job.id for job in idle}
                stalled = await manager.get_stalled_jobs(seconds_since_heartbeat=STALLED_SECONDS)
                for job in (*lost, *stalled):
                    with suppress(ConnectorException):  # another replica was quicker
                        await manager.retry_job(job)
