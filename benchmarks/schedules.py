"""What 10,000 schedules cost while none is due."""

import asyncio
import tempfile
import time
from pathlib import Path

from harness import cpu_ms

from world import World

COUNT, SECONDS = 10_000, 60  # long enough for the periodic jobs to run
TABLE = '[schedules.s{}]\ncron = "{}"\nuser = "URITA"\nask = "Hi"\n'


async def measure():
    month = (time.gmtime().tm_mon + 5) % 12 + 1
    for count in (0, COUNT):
        tables = (TABLE.format(n, f"{n % 60} {n % 24} 1 {month} *") for n in range(count))
        with tempfile.TemporaryDirectory() as folder:
            async with World(Path(folder)) as world:
                world.configure("".join(tables))
                start = time.perf_counter()
                await world.run_process()
                yield f"Start with {count:,} schedules", f"{time.perf_counter() - start:.1f} s"
                await asyncio.sleep(5)
                before = cpu_ms(world.process)
                await asyncio.sleep(SECONDS)
                share = (cpu_ms(world.process) - before) / SECONDS / 1000
                yield f"CPU at rest with {count:,} schedules", f"{share:.2%}"
