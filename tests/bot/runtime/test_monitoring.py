"""Health checks, metrics and the process's log."""

import asyncio
import json
import socket
import sqlite3
from contextlib import closing

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families
from structlog.testing import capture_logs

from askfirst.bot.config.errors import SettingsError
from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.server import Fault
from askfirst.bot.runtime.monitoring import Monitor
from askfirst.bot.runtime.settings import Monitoring
from askfirst.bot.slack import connection
from servers import reserved_port
from world import until

READY = (200, {"database": True, "slack": True, "workers": True})
LEAKY_TOOLS = """
import logging, os, warnings
from askfirst import read_tool, write_tool

@read_tool
def look() -> str:
    "Look."
    raise KeyError(os.environ["CRM_API_KEY"])

@write_tool
def change() -> str:
    "Change."
    logging.getLogger("crm").warning("signing in with %s", os.environ["CRM_API_KEY"])
    warnings.warn(os.environ["CRM_API_KEY"])
    return "changed"
"""


@pytest.fixture(autouse=True)
def monitored(world):
    world.monitor = reserved_port()


async def get(world, path):
    async with aiohttp.request("GET", f"http://127.0.0.1:{world.monitor}/{path}") as response:
        return response.status, await (response.text if path == "metrics" else response.json)()


async def readiness_becomes(world, status):
    async with asyncio.timeout(20):
        while (reply := await get(world, "readyz"))[0] != status:
            await asyncio.sleep(0.02)
    return reply[1]


async def figures(world):
    families = text_string_to_metric_families((await get(world, "metrics"))[1])
    return {
        " ".join([sample.name.removeprefix("askfirst_"), *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }


@pytest.mark.sqlite
async def test_a_locked_database_is_alive_but_not_ready(world, monkeypatch):
    monkeypatch.setattr("askfirst.storage.sqlite.LOCK_SECONDS", 0.1)
    await world.start()
    assert await get(world, "readyz") == READY
    with closing(sqlite3.connect(world.folder / "askfirst.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert await get(world, "readyz") == (503, READY[1] | {"database": False})
        assert await get(world, "healthz") == (200, {"alive": True})
        assert (await figures(world))["up database"] == 0
    assert await get(world, "readyz") == READY


async def test_a_silently_dead_socket_is_not_ready_and_is_replaced(world, monkeypatch):
    monkeypatch.setattr(connection, "PING_SECONDS", 0.2)
    await world.start()
    (dead,) = world.slack.sockets
    refusals = world.slack.faults["apps.connections.open"]
    refusals.extend([Fault("internal_error")] * 1_000)
    wire = dead._req.transport
    wire.pause_reading()

    assert await readiness_becomes(world, 503) == READY[1] | {"slack": False}
    refusals.clear()
    await until(lambda: set(world.slack.sockets) - {dead})
    wire.abort()
    await until(lambda: dead not in world.slack.sockets)
    await readiness_becomes(world, 200)
    assert world.answers(await world.rita.asks("hi", "Back.")) == ["Back."]


async def test_metrics_follow_the_work_and_name_nobody(world):
    await world.start()
    before = await figures(world)
    await world.rita.proposes(call("delete_customer", customer_id=4))
    await world.admin.runs("pause")
    world.slack.faults["chat.postMessage"].append(Fault(retry_after=300))
    await world.rita.asks("hi", "Held up.")

    after = await figures(world)
    gauges = ("calls pending", "calls running", "outbox", "paused", "up slack", "up source shop")
    assert [after[name] for name in gauges] == [1, 0, 1, 1, 1, 1]
    assert after["tokens_today"] > 0 == before["tokens_today"]
    for counter in ("events_total asked", "model_seconds_count"):
        assert after[counter] - before.get(counter, 0) == 2
    assert after["ack_seconds_count"] > before["ack_seconds_count"]
    assert "URITA" not in str(after)


async def test_a_taken_port_stops_the_start_only_if_it_was_chosen(world):
    with socket.create_server(("127.0.0.1", world.monitor)):
        with pytest.raises(SettingsError, match=r"Change `port` under \[monitoring\]"):
            await world.start()
        by_default = Monitoring.model_construct(set(), port=world.monitor)
        with capture_logs() as logged:
            async with Monitor(None, dict, dict).serving(by_default):
                assert "Cannot serve health checks" in logged[0]["event"]


async def test_every_line_of_the_log_is_json_with_its_ids_and_no_secret(world):
    (world.folder / "tools.py").write_text(LEAKY_TOOLS)
    world.configure('[sources.mine]\ntype = "python"\npath = "tools.py"')
    world.process = await world.spawn("run", CRM_API_KEY='hunter2\\"hunter2')
    await until(lambda: world.slack.sockets, 60)
    thread = await world.rita.asks("my private words", [call("look"), call("change")])
    (card,) = await until(lambda: world.cards(thread))
    await world.admin.clicks(card, "Approve")
    await until(lambda: world.answers(thread))
    world.process.terminate()
    log = (await world.process.communicate())[0].decode()

    assert "hunter2" not in log
    assert "private words" not in log
    lines = [json.loads(line) for line in log.splitlines()]
    assert all({"timestamp", "level", "event"} <= line.keys() for line in lines)
    ended = [line for line in lines if line["event"] == "a call ended"]
    assert [(e["conversation"], e["call"], e["tool"]) for e in ended] == [
        (1, 1, "look"),
        (1, 2, "change"),
    ]
    (own,) = [line for line in lines if line["event"] == "signing in with [secret]"]
    assert (own["conversation"], own["call"]) == (1, 2)
