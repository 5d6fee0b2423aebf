"""Reaching an MCP server: as a child process, or over HTTP."""

import asyncio
import json
import math
import os
import shutil
import signal
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import anyio
import httpx2
import structlog
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client.stdio import StdioServerParameters, get_default_environment, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from askfirst.tools.settings import is_loopback
from askfirst.tools.sources.base import SourceUnavailable
from askfirst.tools.sources.mcp.calls import capture_response, may_resend
from askfirst.tools.sources.mcp.settings import McpSettings
from askfirst.tools.sources.oauth.client import OAuthClient

log = structlog.get_logger()
MAX_MESSAGE_BYTES = 100_000_000
MAX_LOGGED_CHARS = 10_000
EXIT_SECONDS = 2.0  # after its input is closed, and again after SIGTERM

_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.IncompleteRead, OSError)


async def open_transport(
    stack: AsyncExitStack,
    settings: McpSettings,
    report: Callable[[str], None],
    oauth: OAuthClient | None,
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
        auth=oauth.auth(settings.url, may_resend) if oauth else None,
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
    return _child_process(server, errors, on_output)


def _relay(pipe: int, on_output: Callable[[str], None]) -> None:
    with os.fdopen(pipe, errors="replace") as lines:
        while line := lines.readline(MAX_LOGGED_CHARS):
            on_output(line)


@asynccontextmanager
async def _child_process(
    server: StdioServerParameters, errors: TextIO, on_output: Callable[[str], None]
) -> AsyncIterator[tuple[Any, Any]]:
    """The streams for a `Client`, on POSIX. `on_output` gets each line that is no MCP message.

    The SDK's own transport leaves a server's children running when the server itself exits, and
    does not notice its death while one of them holds its output open.
    """
    process = await anyio.open_process(
        [server.command, *server.args],
        env=get_default_environment() | (server.env or {}),
        cwd=server.cwd,
        stderr=errors,
        start_new_session=True,  # a process group of its own, which Ctrl-C does not reach
    )
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage]()
    # Buffered, so that a server which has stopped reading cannot hold a call past its timeout.
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage](math.inf)
    has_exited = False  # After that its pid may be reused, so it must not be signalled.

    async def kill_group_on_exit() -> None:
        nonlocal has_exited
        status = await process.wait()
        _signal_group(process, signal.SIGKILL)
        has_exited = True
        on_output(f"(it exited with status {status})")

    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_read, process, to_client, on_output)
            tasks.start_soon(_write, process, from_client)
            tasks.start_soon(kill_group_on_exit)
            yield incoming, outgoing
            tasks.cancel_scope.cancel()
    finally:
        for stream in (to_client, incoming, outgoing, from_client):
            stream.close()
        with anyio.CancelScope(shield=True):
            if not has_exited:
                await _stop(process)
            with anyio.move_on_after(EXIT_SECONDS):
                await process.wait()
                await process.aclose()


async def _read(
    process: Process,
    to_client: MemoryObjectSendStream[SessionMessage],
    on_output: Callable[[str], None],
) -> None:
    assert process.stdout
    output = BufferedByteReceiveStream(process.stdout)
    with to_client, suppress(*_CLOSED):
        while True:
            try:
                data = await output.receive_until(b"\n", MAX_MESSAGE_BYTES)
            except anyio.DelimiterNotFound:
                on_output(f"(a message of over {MAX_MESSAGE_BYTES:,} bytes, which is the limit)")
                return
            line = data.decode(errors="replace")
            try:
                message = jsonrpc_message_adapter.validate_python(json.loads(line), by_name=False)
            except (ValueError, RecursionError):
                on_output(line[:MAX_LOGGED_CHARS])
            else:
                await to_client.send(SessionMessage(message))


async def _write(process: Process, from_client: MemoryObjectReceiveStream[SessionMessage]) -> None:
    assert process.stdin
    with from_client, suppress(*_CLOSED):
        async for each in from_client:
            line = each.message.model_dump_json(by_alias=True, exclude_unset=True)
            await process.stdin.send(f"{line}\n".encode())


async def _stop(process: Process) -> None:
    """Close its input, then SIGTERM, then SIGKILL, as the protocol asks."""
    assert process.stdin
    try:
        with anyio.move_on_after(EXIT_SECONDS):
            with suppress(*_CLOSED):
                await process.stdin.aclose()
            await process.wait()
        _signal_group(process, signal.SIGTERM)
        with anyio.move_on_after(EXIT_SECONDS):
            while _signal_group(process, 0):
                await anyio.sleep(0.02)
    finally:
        _signal_group(process, signal.SIGKILL)


def _signal_group(process: Process, number: int) -> bool:
    """False if no process is left in the group that we may signal."""
    try:
        os.killpg(process.pid, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True
