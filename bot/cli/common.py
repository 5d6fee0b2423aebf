"""Reading the settings and the database from a command, and showing how a long job is going."""

import logging
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from askfirst.bot.config.loader import Config, load
from askfirst.bot.runtime import logs
from askfirst.storage.database import Database, open_reader
from askfirst.storage.sql import StorageError
from askfirst.storage.store import Records


def load_config(path: Path, level: int = logging.ERROR) -> Config:
    """Load the settings, and log only errors, so that the command's output stands alone."""
    config = load(path)
    config.export_variables()
    logs.configure(config.scrub, level)
    return config


@asynccontextmanager
async def records_of(database: Database) -> AsyncIterator[Records]:
    async with open_reader(database) as records:
        if records is None:
            raise StorageError("The bot has stored nothing yet. Is `database` right?")
        yield records


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Report a count on standard error, once the job has taken a second."""
    is_terminal = sys.stderr.isatty()
    due = started = time.monotonic() + 1

    def report(done: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + (0.2 if is_terminal else 5)
            line = f"{label}: {done:,}{f' of {total:,}' if total else ''}"
            print(line, end="\r" if is_terminal else "\n", file=sys.stderr, flush=True)

    try:
        yield report
    finally:
        if is_terminal and due != started:
            print("\033[K", end="", file=sys.stderr, flush=True)
