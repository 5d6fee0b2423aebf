"""Opens the databases that the release wrote (see generate.py), on SQLite and on PostgreSQL."""

import asyncio
import copy
import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from procrastinate.schema import SchemaManager
from records import csv_rows
from typer.testing import CliRunner

import quick_start
from askfirst.bot import cli
from askfirst.bot.demo.slack.workspace import File
from world import World

STORED = Path(__file__).with_name("stored")
DOWNTIME_SECONDS = 15 * 60


class Installation:
    """One installation of the release: its database, its Slack workspace and its tools' data."""

    def __init__(self, world):
        self.world = world

    def restore(self, name):
        """Put everything back as the release left it."""
        world = self.world
        self.folder = STORED / ("postgres" if world.postgres else "sqlite") / name
        self._restore_database(self.file("database.sql"))
        shutil.copy(STORED / "tools.py", world.folder)
        shutil.copy(self.folder / "data.json", world.folder)
        self.old_runs = self.data["runs"]

        self._slack = slack = json.loads(self.file("slack.json"))
        world.workspace.messages += copy.deepcopy(slack["messages"])
        for file_id, (file_name, text) in slack["files"].items():
            world.workspace.files[file_id] = File(file_id, file_name, text.encode(), is_shared=True)
        world.gemini.signing_key = bytes.fromhex(slack["signing_key"])
        # Whatever today's date is, the bot's clock and Slack's go on from when the release stopped.
        now = slack["stopped_at"] + DOWNTIME_SECONDS
        world.offset = now - time.time()
        world.workspace._last_micros = int(now * 10**6)

        self._calls = dict(world.rows("SELECT id, idempotency_key FROM calls"))
        posts = world.rows("SELECT channel_id, message_ts, call_id FROM cards")
        self._numbers = {(channel, ts): number for channel, ts, number in posts}
        world.configure(self.settings)

    async def start(self):
        await self.world.start(self.settings)

    async def upgrade(self, name):
        self.restore(name)
        await self.start()

    async def terminal(self, *arguments):
        """Run a command that must succeed, and return its output."""
        arguments = ["--config", str(self.world.folder / "askfirst.toml"), *arguments]
        result = await asyncio.to_thread(
            CliRunner(env=self.world.variables).invoke, cli.app, arguments, catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.stdout

    def file(self, name):
        return (self.folder / name).read_text("utf-8")

    def posted(self, name):
        """A card as the release drew it. A click on it sends the release's button value."""
        return self._slack["cards"][name]

    def first_drawn(self, name):
        """A card with the buttons that it was first posted with, as a stale client shows it."""
        return self.posted(name) | {"blocks": [self._slack["first_buttons"][name]]}

    def card(self, name):
        """The same message as it is now."""
        return self.world.workspace.find(*self._place(name))

    def thread(self, name):
        return self._slack["threads"][name]

    def number(self, name):
        return self._numbers[self._place(name)]

    def key(self, name):
        """The idempotency key that the release gave a request."""
        return self._calls[self.number(name)]

    def outcomes(self, name):
        """Each row's outcome by its number, from the latest file that a sheet's thread was sent."""
        thread = self.world.thread(self.world.root_of(self.posted(name)))
        latest = [file["id"] for message in thread for file in message.get("files", ())][-1]
        rows = csv_rows(self.world.workspace.files[latest].data.decode("utf-8-sig"))
        return {int(row["sheet row"]): row["row outcome"] for row in rows}

    @property
    def last_number(self):
        return max(self._calls)

    @property
    def settings(self):
        return (STORED / "settings.toml").read_text("utf-8")

    @property
    def data(self):
        return json.loads((self.world.folder / "data.json").read_text())

    @property
    def runs(self):
        """The runs of a write tool since the upgrade."""
        return self.data["runs"][len(self.old_runs) :]

    @property
    def targets(self):
        return [run["target"] for run in self.runs]

    def _place(self, name):
        return self.posted(name)["channel"], self.posted(name)["ts"]

    def _restore_database(self, dump):
        world = self.world
        if not world.postgres:
            with closing(sqlite3.connect(world.folder / "askfirst.db")) as connection:
                connection.executescript(dump)
            return
        with world.postgres.connect(world.database) as connection:
            connection.execute(SchemaManager.get_schema())
            connection.execute(dump)
            # The queue waits by the server's clock, which a test cannot move.
            connection.execute("UPDATE procrastinate_jobs SET scheduled_at = NULL")


@pytest.fixture(params=["sqlite", "postgres"])
async def old(request, tmp_path, monkeypatch):
    """Whatever a test does, Gemini must have refused nothing and the audit chain must be whole."""
    monkeypatch.setattr("askfirst.bot.runtime.replica.POLL_SECONDS", 0.02)
    quick_start.apply(monkeypatch, tmp_path)
    postgres = request.getfixturevalue("postgres") if request.param == "postgres" else None
    async with World(tmp_path, postgres) as world:
        yield (installation := Installation(world))
        assert world.gemini.refusals == []
        if world.bot:
            await installation.terminal("log", "verify")
