"""The audit log at a million entries."""

import asyncio
import itertools
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from turns import peak_mb

from askfirst.storage.database import open_store
from askfirst.storage.log import Filter

ENTRIES = 1_000_000
CALL_EVENTS = (
    ("proposed", "pending"),
    ("voted", "pending"),
    ("running", "running"),
    ("done", "done"),
)


async def fill(store):
    """Four entries a call, by 50 people on 20 tools. A few people and tools have most."""
    rng = random.Random(1)
    for first in range(0, ENTRIES // 4, 2_500):
        async with store.write() as tx:
            for call in range(first, first + 2_500):
                user, tool = (int(rng.random() ** 3 * count) for count in (50, 20))
                about = {"requester": f"U{user:03}", "call_id": call, "tool": f"tool_{tool}"}
                for event, state in CALL_EVENTS:
                    actor = {"proposed": about["requester"], "voted": "UFINN"}.get(event)
                    arguments = {"order_id": call, "amount": "20.00", "reason": "a dent " * 12}
                    tx.audit.add(event, actor=actor, state=state, arguments=arguments, **about)


def command(folder, *arguments):
    """Its time, and its own peak memory."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "askfirst", "log", *arguments],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    peak = 0
    while process.poll() is None:
        peak = max(peak, peak_mb(process))
        time.sleep(0.1)
    assert process.returncode == 0
    return f"{time.perf_counter() - started:.0f} s, {peak:.0f} MB"


async def measure():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "askfirst.toml").write_text('admins = "U001"\nsources.shop.type = "shop"')
        async with open_store(Path(folder, "askfirst.db")) as store:
            await fill(store)
            times = []
            users, tools = (None, "U000", "U049", "UFINN"), (None, "tool_0", "tool_19", "none")
            states, starts = (None, "done", "unknown"), (None, time.time() - 5)
            for wanted in itertools.product(users, tools, states, starts):
                started = time.perf_counter()
                await store.read.log.page(Filter(*wanted), 50)
                times.append((time.perf_counter() - started) * 1000)
        times.sort()
        yield (
            "A filtered page: median, worst",
            f"{times[len(times) // 2]:.1f} ms, {times[-1]:.0f} ms",
        )
        yield "`log verify`", await asyncio.to_thread(command, folder, "verify")
        yield "`log export`", await asyncio.to_thread(command, folder, "export")
        yield (
            "`log export`, as CSV",
            await asyncio.to_thread(command, folder, "export", "--format", "csv"),
        )
