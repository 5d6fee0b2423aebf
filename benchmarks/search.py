"""How often the search for tools finds the right one, and how long it holds the event loop.

Each line of search.jsonl is a model-written, model-labelled request, with the tools that would do.
A seeded hash holds half of them out: tune only on the others. ASKFIRST_BENCH_SPECS names a folder
with the descriptions of asana, github, jira, pagerduty, stripe and zoom, under those names.
"""

import asyncio
import gc
import hashlib
import json
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from descriptions import SOURCE, given_files

from askfirst.bot.agent.builtin_tools.search import Toolbox
from askfirst.tools.registry import Registry
from askfirst.tools.sources.openapi.settings import OpenApiSettings
from askfirst.tools.sources.openapi.source import OpenApiSource

SEED = "search-1"


def halves():
    """The requests to tune on, and those held out."""
    lines = Path(__file__).with_suffix(".jsonl").read_text(encoding="utf-8").splitlines()
    lines.sort(key=lambda line: hashlib.sha256(f"{SEED}{line}".encode()).digest())
    cases = [json.loads(line) for line in lines]
    return cases[: len(cases) // 2], cases[len(cases) // 2 :]


async def tools_of(files):
    tools = Registry({})
    for file in files:
        source = OpenApiSource(file.stem, OpenApiSettings(spec=str(file), **SOURCE), str)
        await source.run(partial(tools.put, file.stem))
    return tools


async def finds(toolbox, case):
    found = await toolbox.found(lambda tool: True, case["request"])
    return any(tool["name"] in case["tools"] for tool in found)


async def longest_pause(work):
    """The most CPU, in ms, that the process used between two turns of the event loop."""
    task, longest = asyncio.ensure_future(work), 0
    while not task.done():
        before = time.process_time()
        await asyncio.sleep(0.001)
        longest = max(longest, time.process_time() - before)
    await task
    return longest * 1000


async def measure():
    tools = await tools_of(given_files())
    tuning, held_out = halves()
    wanted = {name for case in tuning + held_out for name in case["tools"]}
    if missing := [name for name in wanted if not tools.get(name)]:
        yield "Search", f"not measured: ASKFIRST_BENCH_SPECS lacks {len(missing)} of its tools"
        return
    gc.freeze()  # as `askfirst run` does
    toolbox = Toolbox(SimpleNamespace(tools=tools))
    started = time.process_time()
    pause = await longest_pause(finds(toolbox, tuning[0]))
    yield f"CPU to index {len(tools):,} tools", f"{time.process_time() - started:.2f} s"
    started = time.process_time()
    for half, cases in (("tuning", tuning), ("held-out", held_out)):
        hits = sum([await finds(toolbox, case) for case in cases])
        rate = f"{hits / len(cases):.0%} ({hits} of {len(cases)})"
        yield f"A right tool in the first eight, {half} half", rate
    each = (time.process_time() - started) / len(tuning + held_out)
    yield "CPU a search", f"{each * 1000:.1f} ms"
    long_request = " ".join(case["request"] for case in tuning)
    pause = max(pause, await longest_pause(toolbox.found(lambda tool: False, long_request)))
    yield "Longest pause of the event loop", f"{pause:.0f} ms"
    gc.unfreeze()
