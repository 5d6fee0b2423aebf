"""Writes of one tool that run side by side."""

import asyncio
from collections import defaultdict

import pytest

from askfirst import Change, write_tool
from askfirst.bot.config.errors import SettingsError
from askfirst.bot.demo.gemini.server import call
from proposals import rules
from world import until, words

ALLOWED = rules('tools = "add"; action = "allow"')


class Counters:
    """A tool whose writes each wait until they are let go."""

    def __init__(self, **options):
        self.started, self.totals, self.gates = [], defaultdict(int), defaultdict(asyncio.Event)

        async def add(number: int, name: str | None = None) -> None:
            """Add to a counter."""
            self.started.append(number)
            await self.gates[number].wait()
            self.totals[name] += number

        self.tool = write_tool(**options)(add)

        @self.tool.preview
        async def preview(name: str | None) -> Change:
            return Change({"total": self.totals[name]}, None)

    async def finish(self, world, *numbers):
        for number in numbers:
            self.gates[number].set()
            await until(lambda number=number: world.states[number - 1] != "running")
        await until(lambda: not world.bot.workers.tasks)


async def queue(world, counters, names, settings=ALLOWED):
    """Write number n is request n."""
    await world.start(settings, tools=[counters.tool])
    await world.admin.runs("pause")
    for number, name in enumerate(names, 1):
        await world.rita.proposes(call("add", number=number, name=name))
    await world.admin.hasty.command("CGENERAL", "/askfirst resume")


async def has_started(world, counters, numbers):
    await until(lambda: len(counters.started) >= len(numbers) and not world.bot.workers.tasks)
    return counters.started == numbers


async def test_one_record_takes_turns_in_order_and_others_go_ahead(world):
    counters = Counters(parallel=True, record="name")
    await queue(world, counters, ["a", " A", "b", "a", "c"])
    assert await has_started(world, counters, [1, 3, 5])
    await counters.finish(world, 1)
    assert await has_started(world, counters, [1, 3, 5, 2])
    await counters.finish(world, 2, 3, 5)
    assert await has_started(world, counters, [1, 3, 5, 2, 4])


async def test_no_more_run_than_the_tool_allows(world):
    counters = Counters(parallel=2)
    await queue(world, counters, "aaaa")
    assert await has_started(world, counters, [1, 2])
    await counters.finish(world, 2)
    assert await has_started(world, counters, [1, 2, 3])


async def test_a_call_that_names_no_record_runs_alone_and_is_not_passed(world):
    counters = Counters(parallel=True, record="name")
    await queue(world, counters, ["a", None, "b"])
    assert await has_started(world, counters, [1])
    await counters.finish(world, 1)
    assert await has_started(world, counters, [1, 2])


async def test_a_write_that_waited_for_its_record_is_checked_after_the_other(world):
    counters = Counters(parallel=True, record="name")
    await world.start(tools=[counters.tool])
    cards = [await world.rita.proposes(call("add", number=n, name="a")) for n in (1, 2)]
    for card in cards:
        await world.admin.hasty.click(card, "Approve")
    await until(lambda: world.states == ["running", "approved"])
    await counters.finish(world, 1)
    await until(lambda: "The data has changed" in words(cards[1]))
    assert counters.started == [1]


async def test_a_cap_holds(world):
    counters = Counters(parallel=True, record="name")
    await queue(world, counters, "abcd", f'{ALLOWED}cap = {{ max = 3, period = "1h" }}')
    assert await has_started(world, counters, [1, 2, 3])
    assert world.states == ["running"] * 3 + ["refused"]


async def test_after_a_crash_each_running_write_is_unknown_and_none_runs_again(world):
    counters = Counters(parallel=2, record="name")
    await queue(world, counters, "abc")
    assert await has_started(world, counters, [1, 2])
    counters.gates[3].set()
    await world.start(ALLOWED, tools=[counters.tool])
    assert world.states == ["unknown", "unknown", "done"]
    assert counters.started == [1, 2, 3]


async def test_a_dead_replicas_write_holds_only_its_own_record(world):
    counters = Counters(parallel=True, record="name")
    for number in (1, 2, 3):
        counters.gates[number].set()
    await world.start(ALLOWED, tools=[counters.tool])
    await world.rita.proposes(call("add", number=1, name="a"))
    record = counters.tool.record_of({"name": "a"})
    world.rows(f"UPDATE writes SET state = 'running', record = '{record}'")
    world.rows(f"UPDATE calls SET state = 'running', deadline = {world.bot.store.read.now + 40}")
    await world.rita.proposes(call("add", number=2, name="a"))
    await world.rita.proposes(call("add", number=3, name="b"))
    assert world.states == ["running", "approved", "done"]
    await world.later(seconds=41)
    assert world.states == ["unknown", "approved", "done"]  # It may only be frozen.
    await world.later(minutes=11)
    assert world.states == ["unknown", "done", "done"]


async def overrun(world):
    """Write 1 times out and goes on. Writes 2 and 4 are of its record."""
    counters = Counters(parallel=True, record="name", timeout=600)
    counters.tool.timeout = 0.01
    await world.start(ALLOWED, tools=[counters.tool])
    await world.rita.proposes(call("add", number=1, name="a"))
    counters.tool.timeout = 600
    for number, name in enumerate("aba", 2):
        counters.gates[number].set()
        await world.rita.proposes(call("add", number=number, name=name))
    return counters


async def test_a_write_that_has_timed_out_holds_its_record_until_its_result_comes(world):
    counters = await overrun(world)
    assert world.states == ["unknown", "approved", "done", "approved"]
    assert "same record may still be running" in words(world.cards()[1])
    counters.gates[1].set()
    await until(lambda: world.states[0] == "done")
    await world.later(seconds=6)
    assert counters.started == [1, 3, 2, 4]
    assert "may still be running" not in words(world.cards()[1])


async def test_the_next_in_line_still_runs_if_the_held_write_is_cancelled(world):
    counters = await overrun(world)
    await world.rita.clicks(world.cards()[1], "Deny")
    await world.later(minutes=11)
    assert counters.started == [1, 3, 4]


async def test_saying_that_it_happened_frees_the_record(world):
    counters = await overrun(world)
    await world.admin.clicks(world.cards()[0], "It happened")
    await world.later(seconds=6)
    assert counters.started == [1, 3, 2, 4]


async def test_a_sheets_rows_run_side_by_side_and_stop_skips_the_rest(world):
    counters = Counters(parallel=3, record="name")
    await world.start(tools=[counters.tool])
    sheet = call("apply_sheet", file="a.csv", tool="add", columns={"number": "N", "name": "Name"})
    table = "N,Name\n" + "".join(f"{n},row{n}\n" for n in range(1, 61))
    card = await world.rita.proposes(sheet, files={"a.csv": table.encode()})
    for number in range(2, 41):
        counters.gates[number].set()
    await world.admin.hasty.click(card, "Approve")
    assert await has_started(world, counters, list(range(1, 43)))
    assert world.rows("SELECT deadline > 0 FROM calls") == [(True,)]
    await until(lambda: "Running" in words(card))
    await world.admin.hasty.click(card, "Stop")
    await until(lambda: world.rows("SELECT 1 FROM writes WHERE state = 'skipped'"))
    for number in (1, 41, 42):
        counters.gates[number].set()
    await until(lambda: "42 done, 18 skipped" in words(card))


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"parallel": True, "record": "nam"}, "Did you mean"), ({"record": "name"}, "no effect")],
)
async def test_a_wrong_record_stops_the_start(world, options, cause):
    with pytest.raises(SettingsError, match=cause):
        await world.start(tools=[Counters(**options).tool])


async def test_a_sql_tool_takes_the_same_keys_and_keeps_its_fingerprint(world):
    world.rows("CREATE TABLE t (id INTEGER PRIMARY KEY)", "a.db")
    settings = (
        '[sources.a]\ntype = "sql"\nurl = "sqlite:///a.db"\n[sources.a.tools.add]\nkind = "write"\n'
        'description = "Add."\nsql = "INSERT INTO t (id) VALUES (:id)"\nparams.id = "integer"\n'
    )
    await world.start(settings)
    card = await world.rita.proposes(call("a_add", id=1))
    await world.start(f'{settings}parallel = 4\nrecord = "id"')
    await world.admin.clicks(card, "Approve")
    assert world.tools.get("a_add").parallel == 4
    assert world.states == ["done"]
