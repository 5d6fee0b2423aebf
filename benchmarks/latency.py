"""How long Slack waits for an acknowledgement, and an approver for the write to start."""

import asyncio
import statistics
import time

from arena import STAFF, entered, repeat

BURST = 1_000
CLICKS = 200


def percentile(seconds, which):
    return f"{statistics.quantiles(seconds, n=100)[which - 1] * 1000:.0f} ms"


async def burst(name, seconds):
    """Each wait counts from when the message was due, whether or not earlier ones were taken."""

    async def send(due):
        thread = await contender.ask()
        return time.monotonic() - due, thread

    async with entered(name) as contender:
        await repeat(contender.read_turn, STAFF, 10)
        started, sending = time.monotonic(), []
        for due in (started + seconds * n / BURST for n in range(BURST)):
            await asyncio.sleep(due - time.monotonic())
            sending.append(asyncio.create_task(send(due)))
        waits, threads = zip(*await asyncio.gather(*sending), strict=True)
        for thread in threads:
            await contender.answered(thread)
    return f"{percentile(waits, 50)}, {percentile(waits, 99)}"


async def acknowledgement():
    yield "Acknowledgement: p50, p99", "askfirst | bare"
    for pace, seconds in (("at once", 0), ("in 1 s", 1), ("in 5 s", 5)):
        figures = [await burst(name, seconds) for name in ("askfirst", "bare")]
        yield f"{BURST:,} messages {pace}", " | ".join(figures)


async def click():
    async with entered("askfirst") as contender:
        await repeat(contender.approval_turn, STAFF, 1)
        orders = [next(contender.orders) for _ in range(CLICKS)]
        clicks = {order: await contender.approval_turn(order) for order in orders}
        waits = [contender.starts_of(order)[0] - at for order, at in clicks.items()]
    figures = f"{percentile(waits, 50)}, {percentile(waits, 99)}"
    yield "Click to the start of the write: p50, p99", figures
