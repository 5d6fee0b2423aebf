"""Finding entries by time, when the clock has not only gone forwards."""

import random

import pytest

from askfirst.storage.database import open_store
from askfirst.storage.log import Filter

HOUR = 3_600


async def write_at(path, times):
    now = times[0]
    async with open_store(path, lambda: now) as store:
        for now in times:  # noqa: B007
            async with store.write() as tx:
                tx.audit.add("asked", actor="U1")


async def found(log, wanted):
    return [entry async for batch in log.batches(wanted) for entry in batch]


@pytest.mark.parametrize("seed", range(5))
async def test_a_period_gives_exactly_its_entries_in_any_order_of_times(tmp_path, seed):
    chance, times = random.Random(seed), [100 * HOUR]
    for _ in range(40):
        times.append(times[-1] + chance.choice([0, 1, 1, 2, 9, -1, -8]) * HOUR)
    await write_at(tmp_path / "a.db", times[:20])
    await write_at(tmp_path / "a.db", times[20:])

    async with open_store(tmp_path / "a.db") as store:
        log = store.read.log
        assert [entry.at for entry in await found(log, Filter())] == times
        assert (await log.verify()).problem == ""
        for _ in range(30):
            since, until = sorted(chance.choices(times, k=2))
            wanted = Filter(since=since, until=until)
            inside = [seq for seq, at in enumerate(times, 1) if since <= at < until]
            assert [entry.seq for entry in await found(log, wanted)] == inside
            page = [entry.seq for entry in await log.page(wanted, 5, before=30)]
            assert page == [seq for seq in reversed(inside) if seq < 30][:5]


async def test_after_a_small_step_back_entries_repeat_the_last_time(tmp_path):
    await write_at(tmp_path / "a.db", [1_000, 990, 1_001])
    async with open_store(tmp_path / "a.db") as store:
        assert [entry.at for entry in await found(store.read.log, Filter())] == [
            1_000,
            1_000,
            1_001,
        ]
