"""How long Slack waits for an acknowledgement, and an approver for the write to start."""

import asyncio
import statistics
import time
from functools import partial

from harness import STAFF, TIMEOUT_SECONDS, repeat, running

BURST = 1_000
CLICKS = 200


def percentile(seconds, which):
    return f"{statistics.quantiles(seconds, n=100)[which - 1] * 1000:.0f} ms"


async def burst(name, seconds):
    """Each wait counts from when the message was due, whether or not earlier ones were taken."""
    async with running(name) as contender:
        await repeat(contender.read_turn, STAFF, 10)
        slack, waits = contender.world.slack, {}
        # Made beforehand, or the local Slack would take longer to send them than a bot to answer.
        mentions = [contender.mention() for _ in range(BURST)]
        frames = [[slack.frame("events_api", p) for p in payloads] for _, payloads in mentions]
        started, acks = time.monotonic(), []
        for number, pair in enumerate(frames):
            due = started + seconds * number / BURST
            if due > time.monotonic():
                await asyncio.sleep(due - time.monotonic())
            for text, ack in pair:
                ack.add_done_callback(partial(note_wait, waits, number, due))
                acks.append(ack)
                await slack.sockets[0].send_str(text)
        await asyncio.wait(acks, timeout=TIMEOUT_SECONDS)
        for thread, _ in mentions:
            await contender.answered(thread)
    return f"{percentile(waits.values(), 50)}, {percentile(waits.values(), 99)}"


def note_wait(waits, number, due, ack):
    waits[number] = time.monotonic() - due


async def acknowledgement():
    yield "Acknowledgement: p50, p99", "askfirst | bare"
    for pace, seconds in (("at once", 0), ("in 1 s", 1), ("in 5 s", 5)):
        figures = [await burst(name, seconds) for name in ("askfirst", "bare")]
        yield f"{BURST:,} messages {pace}", " | ".join(figures)


async def click():
    async with running("askfirst") as contender:
        await repeat(contender.approval_turn, STAFF, 1)
        orders = [next(contender.orders) for _ in range(CLICKS)]
        clicks = {order: await contender.approval_turn(order) for order in orders}
        waits = [contender.starts_of(order)[0] - at for order, at in clicks.items()]
    figures = f"{percentile(waits, 50)}, {percentile(waits, 99)}"
    yield "Click to the start of the write: p50, p99", figures
