"""The 20 tools that every contender offers: 19 reads and one write, as plain functions."""

import asyncio
import time
from pathlib import Path


def _finder(number):
    async def find(sku: str, limit: int = 10) -> dict:
        return {"sku": sku, "in_stock": 12}

    find.__name__ = find.__qualname__ = f"find_{number}"
    find.__doc__ = f"Return the stock records of warehouse {number} for one product."
    return find


async def refund(order_id: int, seconds: float = 0) -> dict:
    """Refund one order, which takes this many seconds."""
    with Path("writes.txt").open("a") as writes:
        print(order_id, time.monotonic(), file=writes)
    await asyncio.sleep(seconds)
    return {"refunded": order_id}


READS = [_finder(number) for number in range(19)]
