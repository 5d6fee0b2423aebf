"""The MCP servers that the tests connect to. `make mcp-servers` installs other people's."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from aiohttp import web
from mcp_raw_server import reply_to

from askfirst.tools.runner import Runner
from askfirst.tools.sources.mcp.settings import McpSettings
from askfirst.tools.sources.mcp.source import McpSource
from askfirst.tools.sources.supervisor import run_sources
from askfirst.tools.tool import Context
from servers import require

HERE = Path(__file__).parent
INSTALLED = HERE.parents[1] / ".venv/mcp-servers"


def installed(path):
    if not (INSTALLED / path).exists():
        skip_or_fail = pytest.fail if os.environ.get("CI") else pytest.skip
        skip_or_fail(
            "This needs an MCP server. Install Node.js and npm, and run `make mcp-servers`."
        )
    return str(INSTALLED / path)


def from_npm(name, *arguments):
    return [installed(f"npm/node_modules/.bin/mcp-server-{name}"), *arguments]


def on_sdk1(*arguments):
    return [installed("sdk1/bin/python"), str(HERE / "mcp_sdk1_server.py"), *arguments]


def on_typescript_sdk():
    modules = installed("npm/node_modules")
    return ["env", f"NODE_PATH={modules}", "node", str(HERE / "mcp_ts_server.cjs")]


def raw(*habits):
    return [sys.executable, "-S", str(HERE / "mcp_raw_server.py"), *habits]


def source(name, command):
    return f'[sources.{name}]\ntype = "mcp"\ncommand = {json.dumps(command)}\n'


def started(folder):
    """The ids of the processes that raw servers have started in this folder."""
    return (folder / "pids").read_text().split() if (folder / "pids").exists() else []


def running(folder):
    assert started(folder)
    listing = [
        require(shutil.which("ps"), "procps"),
        "-o",
        "pid=,stat=",
        "-p",
        ",".join(started(folder)),
    ]
    lines = subprocess.run(listing, capture_output=True, text=True).stdout.splitlines()
    return [pid for pid, state in map(str.split, lines) if not state.startswith("Z")]


class Connected:
    """One source called `m`, without the rest of the bot."""

    def __init__(self, registry):
        self.registry = registry

    async def call(self, tool, /, **arguments):
        runner, context = Runner(30, 20_000, str), Context("URITA", "CGENERAL")
        return await runner.execute(self.registry.get(f"m_{tool}"), arguments, context)


@asynccontextmanager
async def connected(folder, **settings):
    where = {"cwd": folder} if "command" in settings else {}
    source = McpSource("m", McpSettings.model_validate({"type": "mcp"} | where | settings), str)
    async with run_sources([source]) as (registry, _):
        yield Connected(registry)


class HttpServer:
    """The raw server over HTTP, with sessions. `on` has handlers by MCP or HTTP method."""

    def __init__(self):
        self.on = {}
        self.seen = []

    async def __aenter__(self):
        app = web.Application()
        app.router.add_route("*", "/mcp", self._handle)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        self.site = web.TCPSite(self._runner, "127.0.0.1", 0)
        await self.site.start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/mcp"
        return self

    async def __aexit__(self, *error):
        await self._runner.cleanup()

    async def _handle(self, request):
        message = await request.json() if request.method == "POST" else {}
        method = message.get("method", request.method)
        self.seen.append(method)
        response = await self.on.get(method, self.answer)(request)
        response.force_close()
        return response

    async def answer(self, request):
        message = await request.json() if request.method == "POST" else {}
        if "id" not in message:
            return web.Response(status=202 if message else 405)
        reply = {"jsonrpc": "2.0", "id": message["id"], **reply_to(message)}
        return web.json_response(reply, headers={"Mcp-Session-Id": "one"})


async def never_answer(request):
    await asyncio.Event().wait()
