"""Many writes: under a cap with a long past, as a sheet, and side by side."""

import asyncio
import sqlite3
import statistics
import tempfile
import time
from contextlib import asynccontextmanager, closing
from pathlib import Path

import stalls
from harness import repeat

from askfirst.bot.demo.gemini.server import call
from askfirst.storage.database import open_store
from world import World, until

EARLIER, ROWS, WRITES = 1_000_000, 5_000, 50
CAP = (
    '[[rules]]\ntools = "reprice"\napprovers = "admins"\ncap = { max = 9000000, period = "30d" }\n'
)


@asynccontextmanager
async def bench_with(settings="", tools=""):
    with tempfile.TemporaryDirectory() as folder:
        async with World(Path(folder)) as world:
            bench = stalls.Bench(world)
            bench.settings += settings
            (world.folder / "large.py").write_text(stalls.TOOLS + tools)
            await bench.start()
            yield bench


async def approved(bench, proposal):
    card = await bench.sees(await bench.rita_asks([proposal]), "Approve")
    await bench.approver.click(card, "Approve")


async def cap_check():
    """The charge of one real write is copied, as if each copy had been spent and summed up."""
    async with bench_with(CAP) as bench:
        await approved(bench, call("reprice", sku="S", cents=1))
        await until(lambda: bench.world.states == ["done"])
        await bench.kill()
        path, since = bench.world.folder / "askfirst.db", time.time() - 30 * 86_400
        full = path.with_name("full.db")
        with closing(sqlite3.connect(path)) as database:
            database.execute("VACUUM INTO ?", [str(full)])
        with closing(sqlite3.connect(full)) as database, database:
            database.execute(
                "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
                "INSERT INTO charges (call_id, write_number, cap, bucket, amount, spent_at, total) "
                "SELECT call_id, i, cap, bucket, amount, ? + i, i FROM n, charges WHERE id = 1",
                [EARLIER, since + 3_600],
            )
        async with open_store(path, time.time) as few, open_store(full, time.time) as many:
            [charge] = await few.read.charges.of_call(1)
            assert await many.read.charges.used_before(None, 0, charge, since) == EARLIER + 1
            laps = {few: [], many: []}
            for store in [few, many] * 21:
                started = time.process_time()
                for _ in range(200):
                    await store.read.charges.used_before(None, 0, charge, since)
                laps[store].append((time.process_time() - started) / 200 * 1e6)
    none, million = map(statistics.median, laps.values())
    return f"{million / none:.2f} times ({million:.0f} and {none:.0f} µs)"


async def sheet_under_a_cap():
    data = "\n".join(["sku,cents", *(f"S{n},{n + 200}" for n in range(ROWS))]).encode()
    columns = {"sku": "sku", "cents": "cents"}
    proposal = call("apply_sheet", file="p.csv", tool="reprice", columns=columns)
    async with bench_with(CAP) as bench:
        root = await bench.rita_asks([proposal], files={"p.csv": data})
        card, started = await bench.sees(root, "Approve"), time.monotonic()
        await bench.approver.click(card, "Approve")
        await bench.sees(root, stalls.DONE)
        seconds = time.monotonic() - started
        assert bench.world.rows("SELECT COUNT(*) FROM writes WHERE state = 'done'") == [(ROWS,)]
    return f"{seconds:.1f} s"


async def side_by_side():
    tool = '''
import asyncio

@write_tool(parallel=True, record="number")
async def ship(number: int) -> None:
    """Ship one parcel."""
    await asyncio.sleep(1)
'''
    async with bench_with(tools=tool) as bench:
        cards = [
            await bench.sees(await bench.rita_asks([call("ship", number=n)]), "Approve")
            for n in range(WRITES)
        ]
        started = time.monotonic()
        await repeat(lambda: bench.approver.click(cards.pop(), "Approve"), WRITES, WRITES)
        while bench.world.states != ["done"] * WRITES:
            await asyncio.sleep(0.05)
        return f"{time.monotonic() - started:.1f} s"


async def measure():
    yield f"A cap check with {EARLIER:,} earlier calls, against one", await cap_check()
    yield f"Running a sheet of {ROWS:,} instant writes under a cap", await sheet_under_a_cap()
    yield f"{WRITES} approved writes of 1 s, on different records", await side_by_side()
