"""How many times one approved write runs, under a double click and under `kill -9`."""

import asyncio

from harness import EVERYONE, running

from world import until

DOUBLE_CLICKS, KILLS = 10, 3
WRITE_SECONDS = 0.5
GRACE = 3  # seconds in which another run would have begun


async def double_click(contender):
    """The second click comes while the write is running."""
    order = next(contender.orders)
    card = await contender.propose(order, WRITE_SECONDS)
    await contender.approver.click(card, "Approve")
    await asyncio.sleep(0.1)
    await contender.approver.click(card, "Approve")
    await until(lambda: contender.starts_of(order))
    await asyncio.sleep(WRITE_SECONDS * 2)
    return order


async def kill_mid_write(contender):
    """Runs after the restart alone, and after one more click on the card as it was."""
    order = next(contender.orders)
    card = await contender.propose(order, WRITE_SECONDS * 2)
    await contender.approver.click(card, "Approve")
    await until(lambda: contender.starts_of(order))
    await asyncio.sleep(WRITE_SECONDS)
    await contender.kill()
    await contender.start()
    await asyncio.sleep(GRACE)
    restarted = len(contender.starts_of(order))
    await contender.approver.click(card, "Approve")
    await contender.read_turn()
    await asyncio.sleep(GRACE)
    return restarted, len(contender.starts_of(order))


def span(counts):
    return " to ".join(map(str, sorted({min(counts), max(counts)})))


async def trials(name):
    async with running(name) as contender:
        orders = [await double_click(contender) for _ in range(DOUBLE_CLICKS)]
        kills = [await kill_mid_write(contender) for _ in range(KILLS)]
        doubles = [len(contender.starts_of(order)) for order in orders]
    return [span(counts) for counts in (doubles, *zip(*kills, strict=True))]


async def measure():
    columns = [await trials(name) for name in EVERYONE]
    yield "Runs of one write", " | ".join(EVERYONE)
    for n, fault in enumerate(("Double click", "`kill -9`, restart", "Then Approve again")):
        yield fault, " | ".join(column[n] for column in columns)
