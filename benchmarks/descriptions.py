"""Starting `askfirst run` with every operation of large OpenAPI descriptions.

ASKFIRST_BENCH_SPECS names a folder of descriptions, each of which becomes a source named after its
file. Without it, three are made up, of about the size of GitHub's, Stripe's and PagerDuty's.
"""

import asyncio
import json
import os
import random
import statistics
import tempfile
import time
from pathlib import Path

from turns import cpu_ms, memory_mb, peak_mb

from world import World

RUNS = 3
# No call is made. PagerDuty's writes need the header, and are skipped without it.
SOURCE = {
    "type": "openapi",
    "base_url": "http://127.0.0.1:9",
    "operations": "*",
    "headers": {"From": "bot@example.com"},
}


def given_files():
    folder = os.environ.get("ASKFIRST_BENCH_SPECS")
    if not folder:
        return []
    files = [p for p in Path(folder).resolve().iterdir() if p.suffix in (".json", ".yaml", ".yml")]
    if not files:
        raise SystemExit(f"ASKFIRST_BENCH_SPECS is {folder}, which has no JSON or YAML file.")
    return sorted(files)


def made_up(operations, fields):
    """Half of the operations have a body of nested objects. Each has a reply, and an example."""
    rng = random.Random(operations)
    words = [f"word{n}" for n in range(2000)]

    def prose(count):
        return " ".join(rng.choices(words, k=count))

    def record(size, depth):
        properties = {
            name: record(4, depth - 1)
            if depth and rng.random() < 0.3
            else {"type": "string", "maxLength": 5000, "description": prose(8)}
            for name in rng.sample(words, size)
        }
        return {"type": "object", "properties": properties, "required": list(properties)[:1]}

    paths, schemas = {}, {f"reply{n}": record(20, 1) for n in range(operations // 2)}
    for n in range(operations):
        reply = {"schema": {"$ref": f"#/components/schemas/reply{n // 2}"}}
        reply["example"] = {name: prose(2) for name in rng.sample(words, 40)}
        details = {
            "operationId": f"operation{n}",
            "summary": prose(4),
            "description": prose(40),
            "parameters": [{"name": "id", "in": "path", "schema": {"type": "string"}}],
            "responses": {"200": {"content": {"application/json": reply}}},
        }
        if n % 2:
            body = {"application/json": {"schema": record(fields, 2)}}
            details["requestBody"] = {"content": body}
        paths[f"/things{n}/{{id}}"] = {"post" if n % 2 else "get": details}
    return {"openapi": "3.0.3", "paths": paths, "components": {"schemas": schemas}}


def made_up_files(folder):
    for name, size in {"code": (1200, 4), "payments": (450, 16), "alerts": (450, 6)}.items():
        (folder / f"{name}.json").write_text(json.dumps(made_up(*size), indent=1))
        yield folder / f"{name}.json"


def settings_for(files):
    return "".join(
        f'[sources.{file.stem}]\ntype = "openapi"\nspec = "{file}"\noperations = "*"\n'
        f'base_url = "{SOURCE["base_url"]}"\nheaders.From = "{SOURCE["headers"]["From"]}"\n'
        for file in files
    )


async def start(world):
    """Seconds, seconds of CPU, peak MB and resident MB, when it says that it is ready."""
    started = time.perf_counter()
    process = world.process = await world.spawn("run")
    async with asyncio.timeout(600):
        while b"askfirst is ready" not in (line := await process.stdout.readline()):
            assert line, "It stopped before it was ready."
            assert b"a source is down" not in line, line
    seconds = time.perf_counter() - started
    figures = seconds, cpu_ms(process) / 1000, peak_mb(process), memory_mb(process, "VmRSS")
    await world.stop()
    return figures


async def measure():
    with tempfile.TemporaryDirectory() as folder:
        files = given_files() or list(made_up_files(Path(folder)))
        size = sum(file.stat().st_size for file in files) / 10**6
        names = ", ".join(file.name for file in files)
        async with World(Path(folder)) as world:
            for label, chosen in (("no description", []), (f"{names} ({size:.0f} MB)", files)):
                world.configure(settings_for(chosen))
                runs = [await start(world) for _ in range(RUNS)]
                seconds, cpu, peak, resident = map(statistics.median, zip(*runs, strict=True))
                times = f"{seconds:.1f} s, {cpu:.1f} s of CPU"
                yield f"Start with {label}", f"{times}, {peak:.0f} MB at most, then {resident:.0f}"
