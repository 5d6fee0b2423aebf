"""The log after the clock has jumped a year ahead, and been put right."""

import time
from datetime import UTC, datetime

import pytest
from records import json_rows

from askfirst.bot.demo.gemini.server import call

DAY = 86_400
YEAR = 365 * DAY
BEFORE, AHEAD, AFTER = 1, 2, 3  # the calls, by when they were made


def date(days):
    return datetime.fromtimestamp(time.time() + days * DAY, UTC).strftime("%Y-%m-%dT%H:%M")


async def jump(world, settings=""):
    """One read 20 days ago, one a year ahead, and one now."""
    world.offset = -20 * DAY
    await world.start(settings)
    for offset in (-20 * DAY, YEAR, 0):
        world.offset = offset
        await world.rita.proposes(call("check_stock", sku="KET-BLU"))


async def exported(world, *options):
    status, output = await world.command("log", "export", *options)
    assert status == 0, output
    return json_rows(output)


def calls_in(entries):
    return list(dict.fromkeys(entry["call_id"] for entry in entries if entry["call_id"]))


async def test_later_entries_have_the_right_time_and_the_export_verifies(world):
    await jump(world)
    _, output = await world.command("log", "export")
    last = datetime.fromisoformat(json_rows(output)[-1]["time"])
    assert last.timestamp() == pytest.approx(time.time(), abs=3_600)

    (world.folder / "log.jsonl").write_text(output)
    assert (await world.command("log", "verify", "log.jsonl"))[0] == 0


@pytest.mark.parametrize(
    ("since", "until", "calls"),
    [
        (-1, None, [AHEAD, AFTER]),
        (-1, 1, [AFTER]),
        (None, 1, [BEFORE, AFTER]),
        (300, None, [AHEAD]),
        (10, 300, []),
    ],
)
async def test_a_period_finds_exactly_its_entries(world, since, until, calls):
    await jump(world)
    period = {"--since": since, "--until": until}
    options = [part for name, days in period.items() if days for part in (name, date(days))]
    assert calls_in(await exported(world, *options)) == calls


async def test_a_period_finds_exactly_its_calls_in_slack(world):
    await jump(world)
    listed = await world.admin.runs(f"log <@URITA> since:{date(-30)} until:{date(1)}")
    assert listed.count("check_stock") == 2


async def test_retention_erases_by_each_entrys_own_time(world):
    await jump(world)
    await world.start('[retention]\nconversations = "30d"')
    await world.later(hours=40 * 24)
    kept = [entry for entry in await exported(world) if entry["content"]]
    assert calls_in(kept) == [AHEAD]
