"""A tool's own table: its title, its labels, and a read as its preview."""

import json
import sys
from contextlib import asynccontextmanager

import pytest

from askfirst.bot.demo.gemini.server import call
from askfirst.tools.sources.mcp.settings import McpSettings
from askfirst.tools.sources.mcp.source import McpSource
from askfirst.tools.sources.supervisor import run_sources
from askfirst.tools.tool import UNFORESEEN, Change, Context, LabelRead
from manual import ROOT, examples
from world import until, words

TICKET = {"subject": "Leak", "status": "open"}
PREVIEW = {"preview": "get_ticket", "preview_args": {"id": "ticket_id"}}


@pytest.fixture
def ticket(tmp_path):
    path = tmp_path / "ticket.json"
    path.write_text(json.dumps(TICKET))
    return path


def command(ticket):
    return [sys.executable, str(ROOT / "tests/support/mcp_tickets_server.py"), str(ticket)]


@asynccontextmanager
async def loaded(ticket, table, key="update_ticket", **more):
    given = {"command": command(ticket), "reads": "get_ticket", "tools": {key: table}} | more
    async with run_sources([McpSource("t", McpSettings(type="mcp", **given), str)]) as found:
        yield found


async def test_the_docs_example_shows_before_and_after_and_is_checked_again(world, ticket):
    example = examples("docs/mcp.md", "toml")[2]
    server, _, table = example.partition('url = "https://mcp.example.com/mcp"')
    await world.start(f"{server}command = {command(ticket)}{table}")
    card = await world.rita.proposes(call("tickets_update_ticket", ticket_id="1", status="closed"))
    assert "status: open → closed" in words(card)
    ticket.write_text(json.dumps(TICKET | {"status": "held"}))
    await world.admin.clicks(card, "Approve")
    assert world.states == ["pending"]
    assert "status: held → closed" in words(card)
    await world.admin.clicks(card, "Approve")
    assert json.loads(ticket.read_text())["status"] == "closed"


async def test_without_sets_nothing_is_predicted_and_the_read_may_be_excluded(ticket):
    async with loaded(ticket, PREVIEW | {"show": "status"}, exclude="get_*") as (tools, _):
        arguments = {"ticket_id": "1", "status": "closed"}
        change = await tools.get("t_update_ticket").describe_change(arguments, Context("U", "C"))
    assert change == Change({"status": "open"}, UNFORESEEN)


async def test_a_preview_is_in_the_fingerprint_and_a_title_or_a_label_is_not(ticket):
    found = []
    for table in ({}, {"title": "Edit", "labels": {"ticket_id": "t_get_ticket"}}, PREVIEW):
        async with loaded(ticket, table, "t_update_ticket") as (tools, _):
            found.append(tools.get("t_update_ticket"))
    plain, titled, previewed = found
    assert plain.title == "Update a ticket"
    assert titled.title == "Edit"
    assert titled.labels == {"ticket_id": LabelRead("t_get_ticket")}
    assert titled.fingerprint == plain.fingerprint
    assert previewed.fingerprint != plain.fingerprint


@pytest.mark.parametrize(
    ("table", "more", "cause"),
    [
        ({}, {"key": "update_tiket"}, "no tool update_tiket. Did you mean"),
        ({"preview": "get_tiket"}, {}, "no tool get_tiket"),
        ({"preview": "get_ticket"}, {}, "needs `id`"),
        (PREVIEW | {"sets": "state"}, {}, "`sets` has state"),
        (PREVIEW, {"reads": ()}, "get_ticket is a write"),
        (PREVIEW, {"reads": "*"}, "Only a write"),
        (PREVIEW, {"open_world": "get_ticket"}, "open world"),
    ],
)
async def test_a_table_that_does_not_fit_stops_the_start(ticket, table, more, cause):
    async with loaded(ticket, table, **more) as (_, errors):
        assert cause in errors["t"]


async def test_a_write_whose_preview_goes_away_is_skipped(ticket):
    async with loaded(ticket, PREVIEW, refresh=0.05) as (tools, _):
        ticket.unlink()
        await until(lambda: not tools.get("t_update_ticket"))
        assert "update_ticket: The server has no tool get_ticket." in tools.skipped["t"][-1]
