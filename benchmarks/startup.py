"""Wall time from starting a command until it has said its first line."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

from world import World


async def median_seconds(world, runs, *arguments):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        process = await world.spawn(*arguments, GEMINI_API_KEY="")
        line = await process.stdout.readline()
        times.append(time.perf_counter() - started)
        assert line.startswith((b"Usage", b"The demo is ready")), line
        if arguments[0] == "demo":
            process.terminate()
        await asyncio.wait_for(process.communicate(), 30)
    return f"{statistics.median(times):.2f} s"


async def measure():
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        yield "`askfirst --help`", await median_seconds(world, 11, "--help")
        yield "Demo ready", await median_seconds(world, 5, "demo", "--no-browser", "--port", "0")
