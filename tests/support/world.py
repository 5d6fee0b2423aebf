"""A test environment: the local Slack, the local Gemini, an SMTP inbox, and the real bot."""

import asyncio
import json
import os
import sqlite3
import sys
import time
from collections import deque
from contextlib import AsyncExitStack, closing
from datetime import UTC, datetime

import commands
from askfirst.bot import app
from askfirst.bot.config.loader import load
from askfirst.bot.demo.gemini.rules import declarations
from askfirst.bot.demo.gemini.server import LocalGemini, text
from askfirst.bot.demo.inbox import Inbox
from askfirst.bot.demo.slack.server import LocalSlack
from askfirst.bot.demo.slack.workspace import Channel, User, Workspace
from askfirst.sources import Source
from people import GENERAL, MENTION, PEOPLE, Person
from seen import buttons, is_card, results_in, without_footer, words

__all__ = ["GENERAL", "MENTION", "World", "buttons", "is_card", "results_in", "until", "words"]

INSTALLED = os.environ.get("ASKFIRST_UNDER_TEST", "")  # to try an installed copy's command
SETTINGS = """
admins = ["UADMIN"]
{top}
[monitoring]
port = {monitor}
[slack]
api_url = "{slack}"
{slack_extra}
[model]
{model}
[roles]
finance = ["SFINANCE"]
leads = ["ULENA"]
{roles}
[sources.shop]
type = "shop"
[sources.email]
type = "email"
host = "127.0.0.1"
port = {smtp}
security = "none"
sender = "Shop <shop@example.com>"
{settings}
"""


async def until(condition, seconds=20):
    """Wait for a condition, and return its value."""
    async with asyncio.timeout(seconds):
        while not (value := condition()):
            await asyncio.sleep(0.003)
    return value


class GivenTools(Source):
    def __init__(self, tools):
        super().__init__("test", None, str)
        self.tools = tools

    async def run(self, publish):
        publish(self.tools)


class World:
    def __init__(self, folder, postgres=None):
        self.folder = folder
        self.postgres, self.database = postgres, postgres and postgres.new_database()
        self.monitor = 0
        self._connection = None
        self.workspace = Workspace(groups={"SFINANCE": ["UFINN", "UFAY"]})
        self.workspace.add(Channel(GENERAL, "general"))
        self.slack = LocalSlack(self.workspace)
        self.gemini = LocalGemini(self._reply)
        self.smtp = Inbox()
        self.replies = deque()
        self.pauses = []
        self.offset = 0.0  # seconds that seem to have passed
        self.step = 0.0  # seconds by which the wall clock alone has been set
        self.bot = self.process = None
        self._running = AsyncExitStack()
        for name, user in PEOPLE.items():
            self.workspace.add(User(user.id, user.name, fields=dict(user.fields)))
            setattr(self, name, Person(self, user.id))

    async def __aenter__(self):
        self._services = AsyncExitStack()
        for service in (self.slack, self.gemini, self.smtp):
            await self._services.enter_async_context(service.serving())
        return self

    async def __aexit__(self, *error):
        await self.stop()
        await self._services.aclose()
        if self._connection:
            self._connection.close()
        if self.postgres:
            with self.postgres.connect() as connection:
                connection.execute(f"DROP DATABASE {self.database} WITH (FORCE)")

    @property
    def variables(self):
        return {
            "SLACK_BOT_TOKEN": self.slack.bot_token,
            "SLACK_APP_TOKEN": self.slack.app_token,
            "SLACK_SIGNING_SECRET": self.slack.signing_secret,
            "GEMINI_API_KEY": self.gemini.api_key,
        }

    def configure(self, settings="", *, top="", model="", roles="", slack=""):
        path = self.folder / "askfirst.toml"
        urls = {"slack": self.slack.api_url, "smtp": self.smtp.port}
        if not model.startswith("provider"):
            model = f'base_url = "{self.gemini.url}"\n{model}'
        if self.postgres and "database" not in top:
            top += f'\ndatabase = "{self.postgres.url(self.database)}"'
        parts = {
            "monitor": self.monitor,
            "top": top,
            "model": model,
            "roles": roles,
            "slack_extra": slack,
        }
        path.write_text(SETTINGS.format(settings=settings, **urls, **parts))
        return path

    async def start(self, settings="", *, tools=(), sources=(), settle=True, **parts):
        """Start the bot in this process, or restart it."""
        await self.stop()
        config = load(self.configure(settings, **parts), self.variables)
        if tools:
            config.sources["test"] = GivenTools(tools)
        for source in sources:
            config.sources[source.name] = source
        running = app.running(
            config,
            clock=lambda: time.time() + self.offset + self.step,
            monotonic=lambda: time.monotonic() + self.offset,
            sleep=self._pause,
            shutdown_seconds=0.05,
        )
        self.bot = await self._running.enter_async_context(running)
        if not settle:
            return self
        if self.postgres:
            await self.settle()
            await self.bot.executor.sweep()
        await self.settle()
        return self

    async def spawn(self, *arguments, **variables):
        """Start a command of askfirst's as a process of its own."""
        return await asyncio.create_subprocess_exec(
            *(INSTALLED.split() or (sys.executable, "-m", "askfirst")),
            *arguments,
            cwd=self.folder,
            env=commands.inherited() | self.variables | variables,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )

    async def command(self, *arguments, **variables):
        if not (INSTALLED or any(name.startswith("PYTHON") for name in variables)):
            return await commands.run(arguments, self.folder, self.variables | variables)
        process = await self.spawn(*arguments, **variables)
        try:
            output, _ = await asyncio.wait_for(process.communicate(), 60)
        except TimeoutError:
            process.kill()
            raise
        return process.returncode, output.decode()

    async def run_process(self):
        self.process = await self.spawn("run")
        await asyncio.wait_for(self.process.stdout.readuntil(b"askfirst is ready"), 60)

    async def stop(self):
        """In this process, an orderly stop; as a process of its own, kill -9."""
        await self._running.aclose()
        if self.process and self.process.returncode is None:
            self.process.kill()
            await self.process.communicate()
        if self.postgres and self.rows("SELECT to_regclass('calls')") != [(None,)]:
            # As if the waits for a dead replica were over.
            self.rows("UPDATE calls SET deadline = 1 WHERE state = 'running' AND deadline > 0")
            self.rows("UPDATE procrastinate_jobs SET status = 'todo', scheduled_at = NULL")
        self.bot = self.process = None
        await until(lambda: not self.slack.sockets)

    async def settle(self):
        def is_busy():
            bot = self.bot
            if (
                bot.workers.tasks
                or bot.executor.parallel_writes
                or bot.commands._slow
                or bot.listeners.interactions.opening
                or bot.indicators._showing
                or bot.store._committing
            ):
                return True
            delayed = "SELECT 1 FROM outbox WHERE purpose = 'card' AND attempts = 0"
            jobs = " UNION ALL SELECT 1 FROM procrastinate_jobs" if self.postgres else ""
            return self.rows(f"{delayed} AND not_before > 0{jobs} LIMIT 1")

        if self.bot:
            await until(lambda: not is_busy(), 60)

    async def later(self, *, seconds=0, minutes=0, hours=0):
        self.offset += seconds + minutes * 60 + hours * 3600
        await self.bot.sweep()
        await self.bot.maintain()
        await self.settle()

    def set_clock(self, when):
        """The bot's clock goes on from this ISO time, which is in UTC unless it has an offset."""
        at = datetime.fromisoformat(when)
        self.offset = (at if at.tzinfo else at.replace(tzinfo=UTC)).timestamp() - time.time()

    async def reaches(self, when):
        self.set_clock(when)
        await self.later()

    def posted(self, channel=None):
        lasting = [m for m in self.workspace.messages if m.get("bot_id") and "only_for" not in m]
        return [message for message in lasting if channel in (None, message["channel"])]

    def thread(self, root):
        """What the bot posted under a message; or after it, at the top of a direct message."""
        later = [m for m in self.posted(root["channel"]) if m["ts"] > root["ts"]]
        places = (root["ts"], None) if root["channel"][0] == "D" else (root["ts"],)
        return [m for m in later if m.get("thread_ts") in places]

    def cards(self, root=None):
        messages = self.thread(root) if root else self.posted()
        return list(filter(is_card, messages))

    def answers(self, root):
        return [words(without_footer(m)) for m in self.thread(root) if not is_card(m)]

    def root_of(self, message):
        return self.workspace.find(message["channel"], message["thread_ts"])

    @property
    def tools(self):
        return self.bot.gate.tools

    @property
    def request(self):
        return self.gemini.requests[-1]

    @property
    def result(self):
        """The last result that the model was given."""
        return results_in(self.request)[-1]

    @property
    def offered(self):
        return [declaration["name"] for declaration in declarations(self.request)]

    @property
    def states(self):
        return [state for (state,) in self.rows("SELECT state FROM calls ORDER BY id")]

    def rows(self, sql, database="askfirst.db"):
        if self.postgres and database == "askfirst.db":
            if not self._connection or self._connection.closed:
                self._connection = self.postgres.connect(self.database)
            cursor = self._connection.execute(sql)
            return cursor.fetchall() if cursor.description else []
        with closing(sqlite3.connect(self.folder / database)) as connection, connection:
            return connection.execute(sql).fetchall()

    def shop(self, sql):
        return self.rows(sql, "shop.db")

    async def events(self, call_id):
        return [entry.event for entry in await self.bot.store.read.log.of_calls([call_id])]

    def _reply(self, request):
        if not self.replies:
            return [text(f"Told: {json.dumps(results_in(request)[-1:])}")]
        reply = self.replies.popleft()
        if callable(reply):
            return reply(request)
        if isinstance(reply, str):
            return [text(reply)]
        return [reply] if isinstance(reply, dict) and "functionCall" in reply else reply

    async def _pause(self, seconds):
        self.pauses.append(seconds)
