"""A read through /mcp and /v1, and the cost of clients that wait."""

import asyncio
import statistics
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
from harness import cpu_ms

from clients import MAIL, TOKEN, settings
from servers import reserved_port
from world import World

READS, WAITING = 500, 500
TOOL = 'from askfirst import read_tool\n@read_tool\nasync def ping() -> str:\n "Ping."\n return "a"'
LIMITS = "max_open = 1000\nwrites_per_minute = 1000\nrequests_per_minute = 100000"
REVISIONS = ("2025-11-25", "2026-07-28")


@asynccontextmanager
async def running():
    with tempfile.TemporaryDirectory() as folder:
        async with World(Path(folder)) as world:
            (world.folder / "ping.py").write_text(TOOL)
            source = '[sources.ping]\ntype = "python"\npath = "ping.py"\n'
            world.configure(source + settings(LIMITS, port=(port := reserved_port())))
            await world.run_process()
            draining = asyncio.create_task(world.process.stdout.read())
            try:
                async with aiohttp.ClientSession(
                    f"http://127.0.0.1:{port}",
                    headers={"Authorization": f"Bearer {TOKEN}"},
                    connector=aiohttp.TCPConnector(limit=0),
                ) as http:
                    yield world, http
            finally:
                draining.cancel()
                await asyncio.wait([draining])


async def over_mcp(http, revision, name, arguments):
    """Plain HTTP, so that a client library's own time is not counted."""
    meta = {"progressToken": 1}
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": revision}
    if revision == REVISIONS[1]:
        meta["io.modelcontextprotocol/protocolVersion"] = revision
        meta["io.modelcontextprotocol/clientCapabilities"] = {}
        headers |= {"Mcp-Method": "tools/call", "Mcp-Name": name}
    params = {"name": name, "arguments": arguments, "_meta": meta}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    async with http.post("/mcp", json=message, headers=headers) as response:
        return await response.text()


async def over_http(http, method, path, body=None):
    async with http.request(method, path, json=body) as response:
        return await response.text()


async def wait_over_http(http, call_id, seconds):
    return await over_http(http, "GET", f"/v1/calls/{call_id}?wait={seconds}")


async def wait_over_mcp(http, call_id):
    return await over_mcp(http, REVISIONS[1], "askfirst_wait", {"id": call_id})


async def median_ms(send):
    times = []
    for _ in range(READS):
        start = time.perf_counter()
        answer = await send()
        times.append(time.perf_counter() - start)
        assert '"done"' in answer, answer
    return f"{statistics.median(times) * 1000:.1f} ms"


async def waiting_cpu(world, wait, seconds):
    """Each client asks again whenever its wait ends. `seconds` holds one such round."""

    async def keep_waiting(call_id):
        while '"pending"' in await wait(call_id):
            pass

    tasks = [asyncio.create_task(keep_waiting(n)) for n in range(1, WAITING + 1)]
    await asyncio.sleep(5)
    started = cpu_ms(world.process)
    await asyncio.sleep(seconds)
    share = (cpu_ms(world.process) - started) / 1000 / seconds
    assert not any(task.done() for task in tasks)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    return f"{share:.2%}"


async def measure():
    async with running() as (world, http):
        for revision in REVISIONS:
            median = await median_ms(lambda r=revision: over_mcp(http, r, "ping", {}))
            yield f"A read through /mcp, revision {revision}: median", median
        read = {"tool": "ping"}
        yield (
            "A read through /v1",
            await median_ms(lambda: over_http(http, "POST", "/v1/calls", read)),
        )
    async with running() as (world, http):
        for n in range(WAITING):
            mail = {"tool": "email_send", "args": MAIL | {"body": f"{n}"}}
            await over_http(http, "POST", "/v1/calls", mail)
        while world.rows("SELECT 1 FROM outbox LIMIT 1"):
            await asyncio.sleep(1)
        ways = {
            "/v1, in one long wait": (lambda n: wait_over_http(http, n, 600), 20),
            "/v1, asking again every 30 s": (lambda n: wait_over_http(http, n, 30), 30),
            "/mcp, asking again every 45 s": (lambda n: wait_over_mcp(http, n), 45),
        }
        for way, (wait, seconds) in ways.items():
            share = await waiting_cpu(world, wait, seconds)
            yield f"CPU while {WAITING} clients wait on {way}", share
