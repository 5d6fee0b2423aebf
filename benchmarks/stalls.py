"""The worst acknowledgement while one large job runs, for each kind of job at its limit."""

import asyncio
import io
import itertools
import json
import os
import resource
import sqlite3
import tempfile
import time
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path

import descriptions
import openpyxl
from harness import TIMEOUT_SECONDS, Contender, script
from scale import multiply
from turns import peak_mb

from askfirst.bot.demo.gemini.server import call, text
from world import GENERAL, MENTION, World, until, words

EVERY_SECONDS = 0.05
MAX_MEMORY = 2 * 1024**3
JOB = "the large job"
DONE = "The large job is done."
SCHEDULE = '[schedules.s{}]\ncron = "{} {} 1 {} *"\nuser = "URITA"\nask = "Hi"\n'
SETTINGS = """
[sources.large]
type = "python"
path = "large.py"
[sources.db]
type = "sql"
url = "sqlite:///orders.db"
tables = "*"
writable = "*"
"""
TOOLS = '''
from askfirst import Change, read_tool, write_tool

@read_tool(timeout=120)
def orders(count: int) -> list[dict]:
    """List the orders."""
    return [{"id": n, "name": f"Customer {n}", "city": "Köln", "cents": n} for n in range(count)]

@write_tool
async def reprice(sku: str, cents: int) -> None:
    """Change one price."""

@reprice.preview
async def change(sku: str, cents: int) -> Change:
    return Change({"cents": 100}, {"cents": cents})
'''


class Bench(Contender):
    """A bot with the large jobs' tools. Rita asks for the job, while the staff keep it busy."""

    def __init__(self, world):
        super().__init__("askfirst", world)
        self.waits = []
        self.settings = SETTINGS
        world.gemini.script = self._reply
        (world.folder / "large.py").write_text(TOOLS)
        with closing(sqlite3.connect(world.folder / "orders.db")) as database, database:
            database.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, cents INTEGER)")
            database.executemany("INSERT INTO orders VALUES (?, 1)", zip(range(10_000)))

    async def start(self):
        await super().start()
        resource.prlimit(self.world.process.pid, resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))

    async def rita_asks(self, *steps, files=None):
        self.world.replies.extend(steps)
        return await self.world.rita.hasty.say(GENERAL, f"{MENTION} {JOB}", files=files)

    async def sees(self, root, wanted):
        """Wait for a message in the job's thread."""
        return await self.posted(root["ts"], lambda message: wanted in json.dumps(message))

    async def admin_runs(self, line, wanted):
        admin, before = self.world.admin, len(self.world.workspace.messages)
        await admin.hasty.command(GENERAL, f"/askfirst {line}")
        async with asyncio.timeout(TIMEOUT_SECONDS):
            while True:
                for message in self.world.workspace.messages[before:]:
                    is_theirs = (
                        message.get("only_for") == admin.id or message["channel"] == admin.dm
                    )
                    if is_theirs and wanted in words(message):
                        return words(message)
                await asyncio.sleep(0.1)

    def add_settings(self, more):
        with (self.world.folder / "askfirst.toml").open("a") as file:
            file.write(more)

    async def with_history(self, turns):
        """Start again with this many read turns, all of one person."""
        await self.kill()
        for path in self.world.folder.glob("askfirst.db*"):
            path.unlink()
        await self.start()
        await self.answered((await self.world.rita.hasty.say(GENERAL, f"{MENTION} stock?"))["ts"])
        await self.wait_until_idle()
        await self.kill()
        path = self.world.folder / "askfirst.db"
        await asyncio.to_thread(multiply, path, turns - 1, "'URITA'")
        await self.start()
        await self.read_turn()

    @asynccontextmanager
    async def timed(self):
        """Send a message or a click every 50 ms, whether or not the last was acknowledged."""
        thread = await self.ask("hello")
        answer = dict(await self.posted(thread, lambda m: "Hello." in m["text"]))
        sends = itertools.cycle(
            [partial(self.ask, "hello"), partial(self.approver.click, answer, "Good answer")]
        )

        async def send(action):
            sent = time.monotonic()
            await action()
            self.waits.append(time.monotonic() - sent)

        async def keep_sending():
            while True:
                group.create_task(send(next(sends)))
                await asyncio.sleep(EVERY_SECONDS)

        started = time.monotonic()
        async with asyncio.TaskGroup() as group:
            sending = group.create_task(keep_sending())
            yield
            self.seconds = time.monotonic() - started
            await asyncio.sleep(0.5)  # for whatever follows the job's last message
            sending.cancel()

    def _reply(self, request):
        first = [part.get("text", "") for each in request["contents"][:2] for part in each["parts"]]
        if any(JOB in each for each in first):
            return self.world.replies.popleft() if self.world.replies else [text(DONE)]
        return [text("Hello.")] if any("hello" in each for each in first) else script(request)


async def nothing(bench, seconds):
    async with bench.timed():
        await asyncio.sleep(seconds)


async def sheet(bench, rows):
    data = "\n".join(["sku,cents", *(f"S{n},{n + 200}" for n in range(rows))]).encode()
    columns = {"sku": "sku", "cents": "cents"}
    proposal = call("apply_sheet", file="p.csv", tool="reprice", columns=columns)
    async with bench.timed():
        root = await bench.rita_asks([proposal], files={"p.csv": data})
        if rows > 5_000:
            await bench.sees(root, DONE)
            return
        card = await bench.sees(root, "Approve")
        await until(lambda: len(bench.world.workspace.files) > 1, TIMEOUT_SECONDS)
        await bench.approver.click(card, "Approve")
        await bench.sees(root, DONE)


async def result(bench, rows):
    async with bench.timed():
        await bench.sees(await bench.rita_asks([call("orders", count=rows)]), DONE)


async def answer(bench, items):
    lines = [f"- [Order {n}](https://example.com/orders/{n})" for n in range(items)]
    async with bench.timed():
        await bench.sees(await bench.rita_asks([text("\n".join([*lines, DONE]))]), DONE)


async def upload(bench, files):
    async with bench.timed():
        root = await bench.rita_asks(files=files)
        await bench.posted(root["ts"], lambda m: DONE in m["text"] or "could not read" in m["text"])


def table(cells):
    return ([f"S{n}", *range(n, n + 8)] for n in range(cells // 10 - 1))


async def csv_file(bench, cells):
    lines = ["a,b,c,d,e,f,g,h,i", *(",".join(map(str, row)) for row in table(cells))]
    await upload(bench, {"p.csv": "\n".join(lines).encode()})


def as_workbook(cells):
    book = openpyxl.Workbook(write_only=True)
    tab = book.create_sheet()
    for row in itertools.chain([list("abcdefghi")], table(cells)):
        tab.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


async def workbook(bench, cells):
    await upload(bench, {"p.xlsx": await asyncio.to_thread(as_workbook, cells)})


async def pdf(bench, megabytes):
    """The local Gemini must not decode it: that would stall this process, which does the timing."""
    gemini, reply = bench.world.gemini, bench.world.gemini._reply

    async def reply_unread(request, model):
        if request.content_length < megabytes * 10**6:
            return await reply(request, model)
        await request.release()
        return gemini._body(model, {}, [text(DONE)])

    gemini._reply = reply_unread
    await upload(bench, {"p.pdf": b"%PDF-1.7\n" + os.urandom(megabytes * 10**6)})


async def change(bench, characters):
    statements = [
        f"UPDATE orders SET cents = 1000 WHERE id = {n:4};" for n in range(characters // 50)
    ]
    proposal = call("db_change", sql="\n".join(statements), reason="to measure it")
    async with bench.timed():
        root = await bench.rita_asks([proposal])
        await bench.approver.click(await bench.sees(root, "Approve"), "Approve")
        await bench.sees(root, DONE)


async def export(bench, turns):
    await bench.with_history(turns)
    async with bench.timed():
        await bench.admin_runs("export", "I have sent you")


async def slow_import(bench, seconds):
    busy = f"import time\nend = time.monotonic() + {seconds}\nwhile time.monotonic() < end: pass\n"
    (bench.world.folder / "large.py").write_text(TOOLS + busy)
    async with bench.timed():
        await bench.admin_runs("reload", "No rule, role or tool has changed")


async def schedules(bench, count):
    month = (time.gmtime().tm_mon + 5) % 12 + 1
    bench.add_settings("".join(SCHEDULE.format(n, n % 60, n % 24, month) for n in range(count)))
    async with bench.timed():
        await bench.admin_runs("reload", "Changed: schedules" if count <= 20_000 else "Nothing was")


async def operations(bench, count):
    path = bench.world.folder / "things.json"
    path.write_text(json.dumps(descriptions.made_up(count, 6)))
    bench.add_settings(descriptions.settings_for([path]))
    async with bench.timed():
        await bench.admin_runs("reload", "things_")


async def erasure(bench, turns):
    await bench.with_history(turns)
    async with bench.timed():
        asked = await bench.admin_runs("forget URITA", "To go ahead")
        await bench.admin_runs(asked.split("`/askfirst ")[1].split("`")[0], "has been erased")


# What is measured, with its size in words; the job; and its size.
JOBS = (
    ("No job, for {:,} s", nothing, 5),
    ("A sheet of {:,} rows, proposed and run", sheet, 5_000),
    ("A result of {:,} rows", result, 200_000),
    ("An answer of {:,} linked list items", answer, 3_700),
    ("A CSV file of {:,} cells", csv_file, 2_000_000),
    ("A workbook of {:,} cells", workbook, 2_000_000),
    ("A PDF of {:,} MB", pdf, 20),
    ("A one-off change of {:,} characters, proposed and run", change, 50_000),
    ("An export of {:,} turns", export, 5_000),
    ("A reload whose tool file computes for {:,} s", slow_import, 4),
    ("A reload that adds {:,} schedules", schedules, 20_000),
    ("A reload that adds an API of {:,} operations", operations, 3_000),
    ("An erasure of {:,} turns", erasure, 20_000),
)


async def run(job, size):
    """The worst acknowledgement in ms, the job's seconds, and how many MB it added at its peak."""
    with tempfile.TemporaryDirectory() as folder:
        async with World(Path(folder)) as world:
            bench = Bench(world)
            await bench.start()
            await bench.read_turn()
            before = peak_mb(world.process)
            await job(bench, size)
            return max(bench.waits) * 1000, bench.seconds, peak_mb(world.process) - before


async def measure():
    yield "Job", "Worst acknowledgement | The job took | More memory"
    for name, job, size in JOBS:
        worst, seconds, megabytes = await run(job, size)
        yield name.format(size), f"{worst:.0f} ms | {seconds:.1f} s | {megabytes:.0f} MB"


async def growth():
    """Each job at a tenth of its size above. `stalls` has the figures to compare them with."""
    for name, job, size in JOBS:
        if job not in (nothing, slow_import):
            _, seconds, megabytes = await run(job, size // 10)
            yield name.format(size // 10), f"{seconds:.1f} s | {megabytes:.0f} MB"
