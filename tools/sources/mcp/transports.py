"""Reaching an MCP server: as a child process, or over HTTP."""

import asyncio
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
from askfirst.tools.sources.base import SourceUnavailable
from askfirst.tools.sources.mcp.calls import capture_response
from askfirst.tools.sources.mcp.process import MAX_LOGGED_CHARS, MAX_MESSAGE_BYTES, child_process
from askfirst.tools.sources.mcp.settings import McpSettings

log = structlog.get_logger()


async def open_transport(
    stack: AsyncExitStack, settings: McpSettings, report: Callable[[str], None]
) -> Any:
    """`report` gets what might explain a failure: output lines, or an HTTP status."""
    if not settings.url:
        return _over_stdio(stack, settings, report)

    async def report_status(response: httpx2.Response) -> None:
        status = f"HTTP {response.status_code} {response.reason_phrase}"
        if response.status_code in (404, 405):
            if response.request.method == "POST":
                report(f"{status}. `url` must be for streamable HTTP, not the older SSE transport.")
        elif response.status_code in (401, 403, 429) or response.is_server_error:
            report(status)

    http = httpx2.AsyncClient(
        headers=settings.headers,
        # Connecting has a shorter limit than the call, since only its failure proves nothing ran.
        timeout=httpx2.Timeout(settings.timeout / 2, read=None, write=None),
        trust_env=not is_loopback(settings.url),
        event_hooks={"response": [report_status, capture_response]},
    )
    await stack.enter_async_context(http)
    return streamable_http_client(
        settings.url,
        http_client=http,
        max_sse_event_size=MAX_MESSAGE_BYTES,
        keep_open_on_network_error=True,
    )


def _over_stdio(stack: AsyncExitStack, settings: McpSettings, report: Callable[[str], None]) -> Any:
    name, *arguments = settings.command or ("",)
    # A server installed beside askfirst is found even if that environment is not activated.
    search_path = settings.env.get("PATH") or os.environ.get("PATH", os.defpath)
    path = f"{search_path}{os.pathsep}{Path(sys.executable).parent}"
    program = shutil.which(str(settings.cwd / name) if os.sep in name else name, path=path)
    if program is None:
        raise SourceUnavailable(f"There is no program called {name}. Install it, or fix `command`.")

    def on_output(line: str) -> None:
        """The line goes to our own log, which removes secrets."""
        if line.strip():
            report(line.rstrip())
            log.info("an MCP server wrote", program=name, line=line.rstrip())

    read_end, write_end = os.pipe()
    relay = threading.Thread(target=_relay, args=(read_end, on_output), daemon=True)
    relay.start()
    stack.push_async_callback(asyncio.to_thread, relay.join, 0.5)  # for its last lines
    errors = stack.enter_context(os.fdopen(write_end, "w"))
    server = StdioServerParameters(
        command=program, args=arguments, env=settings.env, cwd=settings.cwd
    )
    if sys.platform == "win32":
        return stdio_client(server, errors)
    return child_process(server, errors, on_output)


def _relay(pipe: int, on_output: Callable[[str], None]) -> None:
    with os.fdopen(pipe, errors="replace") as lines:
        while line := lines.readline(MAX_LOGGED_CHARS):
            on_output(line)
