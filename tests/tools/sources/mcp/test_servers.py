"""Other people's servers: on the 1.x SDK, from npm, and with odd habits."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from mcp_servers import HttpServer, connected, from_npm, on_sdk1, raw, source

from askfirst.bot.demo.gemini.server import call
from askfirst.tools.runner import RunStatus
from servers import patiently, require, reserved_port
from world import until


@contextmanager
def listening_on_sdk1(folder, transport):
    port = reserved_port()
    with subprocess.Popen(on_sdk1(transport, str(port)), cwd=folder) as process:
        try:
            patiently(lambda: socket.create_connection(("127.0.0.1", port)), OSError).close()
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


@pytest.fixture(params=["stdio", "streamable-http"])
def sdk1(request, tmp_path):
    if request.param == "stdio":
        yield {"command": on_sdk1()}
        return
    with listening_on_sdk1(tmp_path, request.param) as address:
        yield {"url": f"{address}/mcp"}


async def test_a_server_on_the_1x_sdk_writes_reads_and_fails(tmp_path, sdk1):
    async with connected(tmp_path, **sdk1) as server:
        assert (await server.call("miscount")).status is RunStatus.CRASHED
        assert (await server.call("add_note", text="hello")).value == ["counted", "hello"]
        photo = await server.call("photo")
    assert photo.value == "Image (image/png): [left out: 30,000 bytes of binary data]"


async def test_the_filesystem_server_gives_text_once_and_no_base64(world):
    (world.folder / "notes.txt").write_text("Köln")
    (world.folder / "logo.png").write_bytes(bytes(60_000))
    command = from_npm("filesystem", str(world.folder))
    await world.start(source("files", command) + "trust_annotations = true")
    await world.rita.proposes(call("files_read_text_file", path=str(world.folder / "notes.txt")))
    assert world.result == {"output": {"content": "Köln"}}
    await world.rita.proposes(call("files_read_media_file", path=str(world.folder / "logo.png")))
    assert (
        world.result["output"]["text"]
        == "Image (image/png): [left out: 60,000 bytes of binary data]"
    )
    assert "AAAA" not in str(world.result)


async def test_the_memory_server_keeps_what_was_written(tmp_path):
    ada = {"name": "Ada", "entityType": "customer", "observations": ["likes blue"]}
    variables = {"MEMORY_FILE_PATH": str(tmp_path / "memory.jsonl")}
    async with connected(tmp_path, command=from_npm("memory"), env=variables) as server:
        assert (await server.call("create_entities", entities=[ada])).value == {"entities": [ada]}
        assert (await server.call("read_graph")).value == {"entities": [ada], "relations": []}


async def test_a_task_only_tool_and_a_malformed_one_are_skipped_with_the_reason(tmp_path):
    async with connected(tmp_path, command=raw(), reads=["research"]) as server:
        assert [tool.name for tool in server.registry] == ["m_answer", "m_die", "m_freeze"]
        assert server.registry.skipped["m"] == [
            "untyped: Its definition is not valid MCP. inputSchema.type: Field required.",
            "research: It can only run as an MCP task, which askfirst does not support.",
        ]


async def test_an_excluded_tool_is_not_reported_as_skipped(tmp_path):
    async with connected(tmp_path, command=raw(), exclude=["research", "untyped"]) as server:
        assert server.registry.skipped["m"] == []


@pytest.mark.parametrize("habit", ["fragile", "chatters"])
async def test_a_server_that_crashes_on_a_new_method_or_prints_a_banner_works(tmp_path, habit):
    async with connected(tmp_path, command=raw(habit)) as server:
        assert (await server.call("answer", result={"content": []})).status is RunStatus.RETURNED


async def test_a_server_that_ignores_a_new_method_connects_within_a_short_timeout(tmp_path):
    async with connected(tmp_path, command=raw("ignores-new-methods"), timeout=6) as server:
        assert (await server.call("answer", result={"content": []})).status is RunStatus.RETURNED


async def test_a_server_on_the_older_sse_transport_is_down_with_the_cause(tmp_path):
    with listening_on_sdk1(tmp_path, "sse") as address:
        async with connected(tmp_path, url=f"{address}/sse") as server:
            assert "not the older SSE transport" in server.registry.down["m"]


async def test_a_crash_at_start_is_reported_by_its_message_and_not_its_stack(tmp_path):
    node = require(shutil.which("node"), "nodejs")
    async with connected(tmp_path, command=[node, "-e", "require('left-out')"]) as server:
        assert "Cannot find module 'left-out'" in server.registry.down["m"]


async def test_a_message_over_the_limit_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("askfirst.tools.sources.mcp.transports.MAX_MESSAGE_BYTES", 5_000)
    async with connected(tmp_path, command=raw()) as server:
        outcome = await server.call("answer", result={"content": [], "padding": "x" * 1_000_000})
        assert outcome.status is RunStatus.CRASHED
        assert "over 5,000 bytes" in await until(lambda: server.registry.down.get("m"))


@pytest.mark.parametrize(("exclude", "kept"), [([], []), (["a/b"], ["m_a_b"])])
async def test_tools_whose_names_come_out_alike_do_not_take_the_others_away(
    tmp_path, monkeypatch, exclude, kept
):
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("c", "a.b", "a/b")]
    monkeypatch.setattr("mcp_raw_server.TOOLS", tools)
    async with HttpServer() as server, connected(tmp_path, url=server.url, exclude=exclude) as m:
        assert [tool.name for tool in m.registry] == ["m_c", *kept]
        assert ("would also be called m_a_b" in str(m.registry.skipped)) == (not kept)
