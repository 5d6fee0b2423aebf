"""The same two jobs on every contender, in laps, so that changes in load affect all alike."""

import itertools
import statistics
import time
from collections import defaultdict
from contextlib import AsyncExitStack

from harness import EVERYONE, repeat, running
from peers import PEERS

LAPS = 3
TURNS = {1: 30, 50: 100}  # in a lap, by how many at a time
JOBS = ("read", "approval")


async def lap(contender, job, at_once):
    """CPU milliseconds a turn, and turns a second."""
    count, before, started = TURNS[at_once], contender.cpu_ms, time.perf_counter()
    await repeat(getattr(contender, f"{job}_turn"), count, at_once)
    seconds = time.perf_counter() - started
    await contender.wait_until_idle()
    return (contender.cpu_ms - before) / count, count / seconds


def row(values, form):
    return " | ".join(format(values[name], form) for name in EVERYONE)


async def measure():
    cpu, rate = defaultdict(lambda: defaultdict(list)), defaultdict(lambda: defaultdict(list))
    async with AsyncExitStack() as stack:
        contenders = [await stack.enter_async_context(running(name)) for name in EVERYONE]
        for contender in contenders:
            await repeat(contender.approval_turn, 50, 10)
        for _, job, at_once, contender in itertools.product(range(LAPS), JOBS, TURNS, contenders):
            spent, per_second = await lap(contender, job, at_once)
            cpu[job, at_once][contender.name].append(spent)
            rate[job, at_once][contender.name].append(per_second)
        resident = {contender.name: contender.resident_mb for contender in contenders}

    yield "", " | ".join(EVERYONE)
    for (job, at_once), laps in cpu.items():
        ms = {name: statistics.median(laps[name]) for name in EVERYONE}
        against = f"{ms['askfirst'] / ms['bare']:.2f} times the bare loop"
        yield f"CPU ms, {job} turn, {at_once} at a time", f"{row(ms, '.1f')} | {against}"
    for (job, at_once), laps in rate.items():
        turns = {name: statistics.median(laps[name]) for name in EVERYONE}
        against = f"{turns['askfirst'] / max(map(turns.get, PEERS)):.2f} times the fastest peer"
        yield f"Turns a second, {job}, {at_once} at a time", f"{row(turns, '.0f')} | {against}"
    yield "Resident MB at the end", row(resident, ".0f")
