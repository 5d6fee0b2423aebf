"""An MCP server as a child process, on POSIX.

The SDK's own transport leaves a server's children running when the server itself exits, and does
not notice its death while one of them holds its output open.
"""

import json
import math
import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, TextIO

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client.stdio import StdioServerParameters, get_default_environment
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

MAX_MESSAGE_BYTES = 100_000_000
MAX_LOGGED_CHARS = 10_000
EXIT_SECONDS = 2.0  # after its input is closed, and again after SIGTERM

_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.IncompleteRead, OSError)


@asynccontextmanager
async def child_process(
    server: StdioServerParameters, errors: TextIO, on_output: Callable[[str], None]
) -> AsyncIterator[tuple[Any, Any]]:
    """The streams for a `Client`. `on_output` gets each line that is not an MCP message."""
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
