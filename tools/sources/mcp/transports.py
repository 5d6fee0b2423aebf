"""Reaching an MCP server: as a child process, or over HTTP."""

import os
import shutil
import sys
import threading
from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import httpx2
import structlog
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from askfirst.tools.settings import is_loopback
from askfirst.tools.sources.mcp.settings import McpSource
from askfirst.tools.sources.source import Down

log = structlog.get_logger()


async def transport(stack: AsyncExitStack, source: McpSource, heard: Callable[[str], None]) -> Any:
    """`heard` gets whatever might explain a failure: standard error, or a refusing status."""
    if source.url:

        async def note(response: httpx2.Response) -> None:
            if response.status_code in (401, 403, 404) or response.is_server_error:
                heard(f"HTTP {response.status_code} {response.reason_phrase}")

        http = httpx2.AsyncClient(
            headers=source.headers,
            timeout=httpx2.Timeout(source.timeout, read=None),
            trust_env=not is_loopback(source.url),
            event_hooks={"response": [note]},
        )
        await stack.enter_async_context(http)
        return streamable_http_client(source.url, http_client=http, keep_open_on_network_error=True)

    name, *arguments = source.command or ("",)
    # A server installed beside askfirst is found even if that environment is not activated.
    usual = source.env.get("PATH") or os.environ.get("PATH", os.defpath)
    path = f"{usual}{os.pathsep}{Path(sys.executable).parent}"
    program = shutil.which(str(source.cwd / name) if os.sep in name else name, path=path)
    if program is None:
        raise Down(f"There is no program called {name}. Install it, or fix `command`.")
    reading, writing = os.pipe()
    threading.Thread(target=_relay, args=(reading, name, heard), daemon=True).start()
    errors = stack.enter_context(os.fdopen(writing, "w"))
    server = StdioServerParameters(command=program, args=arguments, env=source.env, cwd=source.cwd)
    return stdio_client(server, errors)


def _relay(pipe: int, program: str, heard: Callable[[str], None]) -> None:
    """Through our own log, which removes secrets."""
    with os.fdopen(pipe, errors="replace") as lines:
        while line := lines.readline(10_000):
            if line.strip():
                heard(line.strip())
                log.info("an MCP server wrote", program=program, line=line.rstrip())
