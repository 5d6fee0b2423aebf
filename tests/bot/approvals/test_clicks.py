"""A click is saved before it is acknowledged, and acts once on the request that it names."""

import asyncio
import copy
import re

import pytest

from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.actor import controls
from askfirst.bot.demo.slack.server import Unacknowledged
from askfirst.storage.clicks import Clicks
from askfirst.storage.sql import Unavailable
from proposals import MAIL
from world import words


async def full_disk(*arguments):
    raise Unavailable("database or disk is full")


async def test_twenty_simultaneous_clicks_run_the_write_once_and_each_is_answered(world):
    await world.start()
    card = copy.deepcopy(await world.rita.proposes(MAIL))
    await asyncio.gather(*(world.admin.hasty.click(card, "Approve") for _ in range(20)))
    await world.settle()
    assert len(world.smtp.mails) == 1
    assert len(world.admin.whispers) == 19
    assert all("Too late" in w for w in world.admin.whispers)
    assert (await world.events(1)).count("click refused") == 19


@pytest.mark.sqlite
async def test_a_card_from_a_replaced_database_cannot_approve_a_request_with_its_number(world):
    await world.start()
    old = await world.rita.proposes(MAIL)
    await world.stop()
    (world.folder / "askfirst.db").unlink()
    await world.start()
    new = await world.rita.proposes(call("delete_customer", customer_id=1))
    assert "Request #1" in words(old)
    assert "Request #1" in words(new)

    await world.admin.clicks(old, "Approve")
    assert world.states == ["pending"]
    assert "no record of this card" in world.admin.whispers[0]


async def test_what_runs_and_what_is_drawn_come_from_rows_and_not_from_the_click(world):
    await world.start()
    card = await world.rita.proposes(MAIL)
    altered = copy.deepcopy(card)
    altered["blocks"][0]["text"]["text"] = "to mallory@example.com"
    await world.admin.clicks(altered, "Approve")
    assert world.smtp.recipients == [["ada@example.com"]]
    assert "mallory" not in words(card)
    assert re.fullmatch("1:1:[0-9a-f]{16}", controls(altered)["Approve"]["value"])


async def test_a_click_that_cannot_be_committed_is_not_acknowledged(world, monkeypatch):
    await world.start()
    card = await world.rita.proposes(MAIL)
    monkeypatch.setattr(Clicks, "receive", full_disk)
    monkeypatch.setattr("askfirst.bot.demo.slack.server.ACK_SECONDS", 0.3)
    with pytest.raises(Unacknowledged):
        await world.admin.clicks(card, "Approve")


async def test_an_acknowledged_click_is_acted_on_after_a_restart(world):
    await world.start()
    card = await world.rita.proposes(MAIL)
    await world.bot.workers.stop()
    await world.admin.hasty.click(card, "Approve")
    assert world.states == ["pending"]
    await world.start()
    assert world.states == ["done"]
    assert len(world.smtp.mails) == 1
