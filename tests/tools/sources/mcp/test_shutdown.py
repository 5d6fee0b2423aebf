"""Every command ends, and leaves no server behind."""

import asyncio
import signal

import pytest
from mcp_servers import (
    HttpServer,
    connected,
    from_npm,
    never_answer,
    on_sdk1,
    raw,
    running,
    source,
    started,
)

from askfirst.bot.demo.gemini.server import call
from askfirst.tools.sources.base import Source, SourceUnavailable
from askfirst.tools.sources.supervisor import run_sources
from world import until

STUBBORN = ("ignores-sigterm", "leaves-a-child")


@pytest.fixture(autouse=True)
async def short_waits(monkeypatch):
    monkeypatch.setattr("askfirst.tools.sources.mcp.transports.EXIT_SECONDS", 0.1)
    monkeypatch.setattr("askfirst.tools.sources.supervisor.CANCEL_AGAIN_SECONDS", 0.02)
    monkeypatch.setattr("mcp.client.streamable_http._TERMINATION_GRACE_SECONDS", 0.1)


@pytest.fixture
def old_servers(world):
    world.configure(
        source("old", on_sdk1())
        + source("memory", from_npm("memory"))
        + source("files", from_npm("filesystem", str(world.folder)))
        + source("raw", raw("leaves-a-child"))
    )


@pytest.mark.parametrize(
    ("command", "status", "line"),
    [
        ("doctor", 0, "old_add_note"),
        ("tools", 0, "memory_create_entities"),
        ("tools lint", 1, "to look at"),
        ("tools explain old_photo --user URITA", 0, "needs 1 of admins"),
        ("eval run case.yaml", 0, "1 of 1"),
    ],
)
async def test_a_command_ends_with_old_servers(world, old_servers, command, status, line):
    (world.folder / "case.yaml").write_text("name: a greeting\nturns:\n  - say: Hello\n")
    code, output = await world.command(*command.split())
    assert line in output
    assert code == status
    assert running(world.folder) == []


@pytest.mark.parametrize(
    ("command", "ready"),
    [("run", b"askfirst is ready"), ("demo --no-browser --port 0 -c askfirst.toml", b"Ctrl-C")],
)
async def test_sigterm_ends_the_bot_with_old_servers(world, old_servers, command, ready):
    process = world.process = await world.spawn(*command.split())
    await asyncio.wait_for(process.stdout.readuntil(ready), 60)
    process.terminate()
    await asyncio.wait_for(process.communicate(), 60)
    assert process.returncode == 0
    assert running(world.folder) == []


@pytest.mark.parametrize(
    ("command", "stop"),
    [
        ("tools", signal.SIGINT),
        ("run", signal.SIGTERM),
        ("demo --no-browser --port 0 -c askfirst.toml", signal.SIGINT),
    ],
)
async def test_a_signal_ends_a_command_that_waits_for_a_silent_server(world, command, stop):
    world.configure(source("m", raw("never-answers", *STUBBORN)) + 'timeout = "5m"')
    process = world.process = await world.spawn(*command.split())
    await until(lambda: len(started(world.folder)) == 2, 60)
    process.send_signal(stop)
    output, _ = await asyncio.wait_for(process.communicate(), 60)
    assert b"Traceback" not in output
    await until(lambda: not running(world.folder))


async def test_a_reload_stops_the_old_server_and_calls_go_to_the_new_one(world):
    await world.start(source("m", raw(*STUBBORN)) + 'reads = "answer"')
    old = started(world.folder)
    await world.admin.runs("reload")
    await until(lambda: not set(old) & set(running(world.folder)))
    await world.rita.proposes(call("m_answer", result={"content": [], "structuredContent": 7}))
    assert world.result == {"output": 7}


async def test_a_write_that_is_running_at_a_reload_finishes_on_the_old_server(world):
    release = asyncio.Event()
    async with HttpServer() as http:

        async def answer_late(request):
            await release.wait()
            return await http.answer(request)

        http.on["tools/call"] = answer_late
        await world.start(f'[sources.m]\ntype = "mcp"\nurl = "{http.url}"')
        card = await world.rita.proposes(call("m_answer", result={"content": []}))
        approving = asyncio.create_task(world.admin.clicks(card, "Approve"))
        await until(lambda: "tools/call" in http.seen)
        old = world.tools
        reloading = asyncio.create_task(world.admin.runs("reload"))
        await until(lambda: world.tools is not old)
        assert "DELETE" not in http.seen
        release.set()
        await asyncio.gather(approving, reloading)
        assert world.states == ["done"]
        await until(lambda: "DELETE" in http.seen)


@pytest.mark.parametrize("habits", [("ignores-sigterm",), ("leaves-a-child",), STUBBORN], ids=str)
async def test_stopping_leaves_no_process_behind(tmp_path, habits):
    async with connected(tmp_path, command=raw(*habits)):
        assert running(tmp_path)
    await until(lambda: not running(tmp_path))


async def test_being_cancelled_again_and_again_does_not_cut_the_shutdown_short(tmp_path):
    is_up = asyncio.Event()

    async def hold():
        async with connected(tmp_path, command=raw(*STUBBORN)):
            is_up.set()
            await asyncio.Event().wait()

    task = asyncio.create_task(hold())
    await is_up.wait()
    await until(lambda: not task.cancel())
    assert task.cancelled()
    assert started(tmp_path)[0] not in running(tmp_path)


async def test_a_server_that_never_answers_is_down(tmp_path):
    async with connected(tmp_path, command=raw("never-answers", *STUBBORN), timeout=1) as server:
        assert "nothing came in 1 seconds" in server.registry.down["m"]
    await until(lambda: not running(tmp_path))


async def test_a_death_is_noticed_while_a_child_holds_the_output_open(tmp_path):
    async with connected(tmp_path, command=raw("leaves-a-child")) as server:
        outcome = await server.call("die")
        assert "was lost" in outcome.problem
        assert "status 3" in await until(lambda: server.registry.down.get("m"))


async def test_a_server_that_stops_reading_is_replaced(tmp_path):
    settings = {"timeout": 1, "reads": ["answer", "freeze"]}
    async with connected(tmp_path, command=raw(), **settings) as server:
        large = [server.call("answer", padding="x" * 1_000_000) for _ in range(2)]
        outcomes = await asyncio.gather(server.call("freeze"), *large)
        assert {each.problem for each in outcomes} == {
            "The MCP server did not answer in 1 seconds."
        }
        assert all(each.may_be_running for each in outcomes)
        await until(lambda: len(started(tmp_path)) > 1)
        assert started(tmp_path)[0] not in running(tmp_path)


async def test_an_http_server_that_never_ends_the_session_does_not_hold_up_stopping(tmp_path):
    async with HttpServer() as http, asyncio.timeout(20):
        http.on["DELETE"] = never_answer
        async with connected(tmp_path, url=http.url):
            pass
    assert "DELETE" in http.seen


async def test_an_http_server_that_freezes_is_down_and_is_tried_again(tmp_path):
    async with (
        HttpServer() as http,
        connected(tmp_path, url=http.url, timeout=1, refresh=0.1) as server,
    ):
        http.on = {"DELETE": never_answer, "tools/list": never_answer}
        await until(lambda: server.registry.down)
        http.on = {}
        await until(lambda: server.registry.get("m_answer"))


@pytest.mark.parametrize(
    "error", [None, SourceUnavailable("It was interrupted.")], ids=["ignored", "as Down"]
)
async def test_a_source_that_swallows_its_cancellation_still_stops(error):
    starts = []

    class Swallowing(Source):
        async def run(self, publish):
            starts.append(self.name)
            publish([])
            try:
                await asyncio.Event().wait()
            except asyncio.CancelledError:
                if error:
                    raise error from None
            await asyncio.Event().wait()

    async with run_sources([Swallowing("s", None, str)]):
        pass
    assert starts == ["s"]
