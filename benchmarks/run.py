"""`make bench`: every figure in docs/benchmarks.md. Name some to run only those. Needs Linux."""

import asyncio
import os
import platform
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "support"))

import api
import changes
import compare
import decisions
import descriptions
import faults
import latency
import log
import provenance
import provenance_public
import scale
import schedules
import search
import stalls
import startup
import turns
import writes

BENCHMARKS = {
    "compare": compare.measure,
    "faults": faults.measure,
    "ack": latency.acknowledgement,
    "stalls": stalls.measure,
    "growth": stalls.growth,
    "writes": writes.measure,
    "click": latency.click,
    "pending": scale.pending,
    "logged": scale.logged,
    "memory": scale.memory,
    "tools": turns.many_tools,
    "thread": turns.long_thread,
    "log": log.measure,
    "startup": startup.measure,
    "descriptions": descriptions.measure,
    "search": search.measure,
    "decisions": decisions.measure,
    "provenance": provenance.measure,
    "agentdojo": provenance_public.measure,
    "changes": changes.measure,
    "schedules": schedules.measure,
    "api": api.measure,
}


async def main() -> None:
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}")
    for name in sys.argv[1:] or BENCHMARKS:
        async for figure, value in BENCHMARKS[name]():
            print(f"| {figure} | {value} |", flush=True)


asyncio.run(main())
