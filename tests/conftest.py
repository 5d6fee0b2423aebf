import gc
import logging
import os
import signal
import tempfile

import pytest
import structlog
from hypothesis import HealthCheck, settings

import quick_start
from servers import MariaDb, Postgres
from world import World

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
MEMORY = "/dev/shm"
ON_POSTGRES = os.environ.get("ASKFIRST_TEST_DATABASE") == "postgres"


def pytest_collection_modifyitems(items):
    if ON_POSTGRES:
        items[:] = [
            i for i in items if "world" in i.fixturenames and not i.get_closest_marker("sqlite")
        ]


def pytest_xdist_auto_num_workers():
    return os.cpu_count() + 1  # A test spends part of its time waiting.


def pytest_collection_finish():
    gc.freeze()  # The collector need not look at the libraries and the tests again and again.
    gc.set_threshold(20_000)


def keep_files_in_memory():
    """Making and deleting thousands of databases on a disk takes minutes."""
    if "TMPDIR" not in os.environ and os.access(MEMORY, os.W_OK):
        space = os.statvfs(MEMORY)
        if space.f_bavail * space.f_frsize > 8 * 1024**3 and not space.f_flag & os.ST_NOEXEC:
            tempfile.tempdir = MEMORY


def pytest_configure():
    keep_files_in_memory()
    # A shell's background job ignores SIGINT, and so would each command that a test interrupts.
    # A handler that does nothing has the same effect here, but is not inherited.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda *_: None)


@pytest.fixture(autouse=True)
def restore_logging():
    """A command that runs in this process sets up logging, which must not reach the next test."""
    handlers = logging.root.handlers[:]
    # The default formatter prints every local variable, which takes seconds for one traceback.
    structlog.dev.ConsoleRenderer.get_active().exception_formatter = structlog.dev.plain_traceback
    yield
    structlog.reset_defaults()
    logging.root.handlers[:] = handlers
    logging.getLogger("askfirst").setLevel(logging.NOTSET)
    logging.captureWarnings(False)


@pytest.fixture
async def world(tmp_path, request, monkeypatch):
    """Whatever a test does, Gemini must have refused nothing and the audit chain must be whole."""
    monkeypatch.setattr("askfirst.bot.runtime.replica.POLL_SECONDS", 0.02)
    quick_start.apply(monkeypatch, tmp_path)
    async with World(
        tmp_path, request.getfixturevalue("postgres") if ON_POSTGRES else None
    ) as world:
        yield world
        if not request.node.get_closest_marker("gemini_refuses"):
            assert world.gemini.refusals == []
        if world.bot:
            assert (await world.bot.store.read.log.verify()).problem == ""


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with MariaDb() as server:
        yield server
