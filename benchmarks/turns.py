"""CPU and memory of `askfirst run`, as a process of its own, on SQLite with full durability."""

import asyncio
import os
import re
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

from askfirst.bot.demo.gemini.server import call, text
from world import GENERAL, MENTION, World

TOOL = '''
@read_tool
def find_{n}(sku: str, limit: int = 10) -> dict:
    """Return the stock records of warehouse {n} for one product."""
    return {{"sku": sku, "in_stock": 12}}
'''
SETTINGS = """
[sources.bench]
type = "python"
path = "bench.py"
[limits]
turns_per_user_per_minute = 1000000
"""
BUILT_IN = 9  # the shop's tools, and email


def one_read(request):
    answered = "functionResponse" in request["contents"][-1]["parts"][0]
    return [text("There are 12 in stock.") if answered else call("find_0", sku="KET-BLU")]


def search_first(request):
    is_first = len(request["contents"]) == 1
    if is_first or len(request["contents"]) == 3:
        return [
            call("search_tools", query="stock warehouse 0") if is_first else call("find_0", sku="K")
        ]
    return one_read(request)


def cpu_ms(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) * 1000 / os.sysconf("SC_CLK_TCK")


def memory_mb(process, kind):
    found = re.search(rf"{kind}:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def peak_mb(process):
    return memory_mb(process, "VmHWM")


@asynccontextmanager
async def bot_with(tools):
    with tempfile.TemporaryDirectory() as folder:
        async with World(Path(folder)) as world:
            source = "".join(TOOL.format(n=n) for n in range(tools - BUILT_IN))
            (world.folder / "bench.py").write_text(f"from askfirst import read_tool\n{source}")
            world.configure(SETTINGS)
            world.gemini.script = one_read
            await world.run_process()
            reading = asyncio.create_task(world.process.stdout.read())
            yield world
            reading.cancel()


async def cpu_per_turn(world, count, thread_ts=None):
    """A turn is a mention, a model step, one read, a second step, and the answer in Slack."""
    before = cpu_ms(world.process)
    for _ in range(count):
        question = await world.rita.hasty.say(GENERAL, f"{MENTION} is it in stock?", thread_ts)
        while (
            "12 in stock" not in (last := world.workspace.messages[-1])["text"]
            or last["ts"] < question["ts"]
        ):
            await world.workspace.change()
    return (cpu_ms(world.process) - before) / count


async def many_tools():
    """Interleaved, so that changes in load affect all alike."""
    async with bot_with(20) as few, bot_with(1_000) as many:
        cases = {
            "few": (few, one_read),
            "guessed": (many, one_read),
            "searched": (many, search_first),
        }
        spent = dict.fromkeys(cases, 0)
        for lap in range(6):
            for name, (world, script) in cases.items():
                world.gemini.script = script
                cpu = await cpu_per_turn(world, 50)
                if lap:  # The first is a warm-up.
                    spent[name] += cpu
    yield "CPU a turn with 1,000 tools, against 20", f"{spent['guessed'] / spent['few']:.2f} times"
    yield "The same, with a search step", f"{spent['searched'] / spent['few']:.2f} times"


async def long_thread():
    """Turns 31 to 50, against 381 to 420, which is one whole sweep of the history's window."""
    async with bot_with(20) as world:
        await cpu_per_turn(world, 20)
        root = await world.sam.hasty.say(GENERAL, "A long thread")
        spent = [await cpu_per_turn(world, turns, root["ts"]) for turns in (30, 20, 330, 40)]
    yield "CPU of turn 400 of a thread, against turn 40", f"{spent[3] / spent[1]:.2f} times"
