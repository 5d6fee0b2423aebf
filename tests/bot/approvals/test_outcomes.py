"""What is recorded when a tool returns, raises or times out."""

import asyncio
import sys
import threading

import pytest

from askfirst import ToolError, read_tool, write_tool
from askfirst.bot.demo.gemini.server import call
from askfirst.storage.audit import Audit
from askfirst.storage.sql import Unavailable
from proposals import FINANCE
from world import until, words


async def approved(world, proposal, **start):
    await world.start(FINANCE, **start)
    card = await world.rita.proposes(proposal)
    await world.finn.clicks(card, "Approve")
    return card


async def full_disk(*arguments):
    raise Unavailable("database or disk is full")


async def test_a_late_result_overrides_a_persons_record_and_withdraws_the_new_try(world):
    release = asyncio.Event()

    @write_tool(timeout=0.02)
    async def slow() -> str:
        """Outlive the timeout."""
        await release.wait()
        return "made it"

    card = await approved(world, call("slow"), tools=[slow])
    await world.later(minutes=11)
    await world.finn.clicks(card, "Propose again")
    await world.finn.clicks(card, "It did not")
    release.set()
    await until(lambda: world.states == ["done", "cancelled"])
    await world.settle()
    assert "made it" in words(card)
    assert "did happen" in words(world.cards()[1])


@pytest.mark.parametrize(
    ("raised", "state", "told"),
    [
        (ToolError("The order is closed."), "failed", "The order is closed."),
        (KeyError("private detail"), "unknown", "KeyError (reference "),
        (TimeoutError("private detail"), "unknown", "TimeoutError (reference "),
        (StopIteration("private detail"), "unknown", "(reference "),
        (SystemExit("private detail"), "unknown", "SystemExit (reference "),
        (asyncio.CancelledError("private detail"), "unknown", "CancelledError (reference "),
    ],
)
async def test_only_a_tool_error_means_that_a_write_failed(world, raised, state, told):
    runs = []

    @write_tool
    def fragile() -> None:
        """Raise."""
        runs.append(1)
        raise raised

    await world.start(tools=[fragile])
    card = await world.rita.proposes(call("fragile"))
    await world.admin.clicks(card, "Approve")
    await world.start(tools=[fragile])
    assert world.states == [state]
    assert runs == [1]
    assert told in world.result["error"]
    assert told in words(card)
    assert "private detail" not in f"{world.request} {world.posted()}"


async def test_a_write_that_times_out_is_unknown_until_its_late_result_settles_it(world):
    release = threading.Event()

    @write_tool(timeout=0.05)
    def slow() -> str:
        """Outlive the timeout."""
        release.wait(20)
        return "made it"

    await world.start(tools=[slow])
    card = await world.rita.proposes(call("slow"))
    await world.admin.clicks(card, "Approve")
    assert "Outcome unknown" in words(card)
    await world.sam.proposes(call("slow"))
    assert "same as request #1. Request #1 has an unknown outcome" in world.result["error"]

    release.set()
    await until(lambda: len(world.answers(world.root_of(card))) == 2)
    assert world.result == {"output": "made it"}
    assert "Done" in words(card)
    assert (await world.events(1))[-2:] == ["unknown", "late result"]


async def test_a_read_that_hangs_or_exits_just_fails(world):
    @read_tool(timeout=0.05)
    async def hang() -> None:
        """Never return."""
        await asyncio.Event().wait()

    @read_tool
    def leave() -> None:
        """Exit."""
        sys.exit(1)

    await world.start(tools=[hang, leave])
    await world.rita.asks("go", [call("leave"), call("hang")])
    assert world.states == ["failed", "failed"]
    assert "did not finish in 0.05 seconds" in world.result["error"]


async def test_a_write_whose_result_is_not_json_is_still_done(world):
    @write_tool
    def odd() -> object:
        """Return an object."""
        return threading.Lock()

    await world.start(tools=[odd])
    await world.admin.clicks(await world.rita.proposes(call("odd")), "Approve")
    assert world.states == ["done"]
    assert "cannot be shown" in world.result["output"]


async def test_an_outcome_is_recorded_once_the_database_takes_it_again(world, monkeypatch):
    runs, flush = [], Audit.flush

    @write_tool
    async def fill_disk() -> str:
        """Make the next commit fail."""
        runs.append(1)
        monkeypatch.setattr(Audit, "flush", fail_once)
        return "written"

    async def fail_once(audit):
        if any(columns[0] == "done" for columns, *_ in audit._pending):
            monkeypatch.setattr(Audit, "flush", flush)
            await full_disk()
        return await flush(audit)

    await world.start(tools=[fill_disk])
    await world.admin.clicks(await world.rita.proposes(call("fill_disk")), "Approve")
    assert runs == [1]
    assert world.result == {"output": "written"}
