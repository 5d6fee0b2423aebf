"""Forks `askfirst run` on request, patched to kill -9 itself at a chosen point.

The imports take longer than a turn does, so they are paid for once. A line of JSON on standard
input starts a bot. While it runs, "?" has it say "idle" once it has nothing left to do, and "!"
kills it. It names each point that it passes, and "exit" and its status follow when it ends.
"""

import asyncio
import gc
import importlib
import json
import os
import signal
import sys
import threading
from collections import Counter
from contextlib import asynccontextmanager
from pathlib import Path

from google.genai import types
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from uvicorn.protocols.http.h11_impl import H11Protocol

from askfirst.bot import app, cli
from askfirst.bot.models import gemini
from askfirst.bot.runtime import replica
from askfirst.bot.slack.api import Api
from askfirst.bot.slack.delivery import progress
from askfirst.storage.postgres import PostgresWriter
from askfirst.storage.sqlite import SqliteWriter
from askfirst.storage.store import Store
from askfirst.tools.runner import Runner

REPORTS = os.dup(1)
MAX_SECONDS = 120  # seconds, after which a bot that hangs is ended, and its test fails
LATE_IMPORTS = (
    *("askfirst.bot.cli.serve", "aiosmtplib", "anyio._backends._asyncio", "encodings.idna"),
    *("google.auth.aio.credentials", "httpcore2", "truststore", "askfirst.bot.api.server"),
)


def report(line):
    os.write(REPORTS, f"{line}\n".encode())


def die():
    os.kill(os.getpid(), signal.SIGKILL)


class KillPoint:
    """Kills at a point, given by its name or its number; or `delay` seconds after it.

    With `drop`, it only cuts the API's connections.
    """

    def __init__(self, at=None, delay=0, drop=False):
        self.at, self.delay, self.drop, self.passed = at, delay, drop, Counter()

    def passes(self, place):
        self.passed[place] += 1
        report(point := f"{place} #{self.passed[place]}")
        if self.drop and self.at == point:
            for each in gc.get_objects():
                if type(each) is H11Protocol and each.transport:
                    each.transport.abort()
        elif self.at in (point, self.passed.total()):
            threading.Timer(self.delay, die).start() if self.delay else die()

    def surround(self, owner, method, names):
        original = getattr(owner, method)

        async def surrounded(self_, *arguments, **keywords):
            effects = names(*arguments)
            for effect in effects:
                self.passes(f"before {effect}")
            result = await original(self_, *arguments, **keywords)
            for effect in effects:
                self.passes(f"after {effect}")
            return result

        setattr(owner, method, surrounded)


def add_kill_points(kill_point):
    write, uncommitted = Store.write, []

    @asynccontextmanager
    async def noted(store, author):
        async with write(store) as tx:
            yield tx
            uncommitted.append(f"commit of {author}")

    def committing(wakes):
        """Which transactions share a commit is up to chance, so each names points of its own."""
        names, uncommitted[:] = uncommitted[:], []
        return names

    Store.write = lambda store: noted(store, sys._getframe(1).f_code.co_qualname)
    for writer in (SqliteWriter, PostgresWriter):
        kill_point.surround(writer, "commit", committing)
    kill_point.surround(
        SocketModeClient, "send_socket_mode_response", lambda *_: ["acknowledgement"]
    )
    kill_point.surround(Api, "call", lambda method: [method])
    kill_point.surround(gemini.Gemini, "_generate", lambda *_: ["model request"])
    kill_point.surround(Runner, "execute", lambda tool, *_: [f"run of {tool.name}"])


def listen_for_commands():
    running, waiting = app.running, set()

    async def report_when_idle(bot):
        while (
            bot.workers.tasks
            or bot.indicators._showing
            or bot.store._committing
            or bot.api_calls._tasks
        ):
            await asyncio.sleep(0.002)
        report("idle")

    def on_command(bot):
        if os.read(0, 1) != b"?":
            die()
        waiting.add(asyncio.create_task(report_when_idle(bot)))

    @asynccontextmanager
    async def listening(config):
        async with running(config) as bot:
            asyncio.get_running_loop().add_reader(0, on_command, bot)
            yield bot

    app.running = listening


def run_bot(folder, variables, kill_point, show_after, is_replica):
    signal.alarm(MAX_SECONDS)
    os.chdir(folder)
    os.environ.update(variables, SSL_CERT_DIR=folder)  # loopback needs no slow list of authorities
    with Path("bot.log").open("a") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    progress.SHOW_AFTER = progress.NAME_TOOLS_AFTER = show_after
    progress.POLL_SECONDS = 0.005
    replica.POLL_SECONDS = 0.02
    if is_replica:
        app.SWEEP_SECONDS = 0.05  # Only a sweep finds the work of a replica that has died.
    add_kill_points(KillPoint(**kill_point))
    listen_for_commands()
    sys.argv = ["askfirst", "run"]
    cli.main()


def preload():
    """What the bot would otherwise import or build at each start."""
    for name in LATE_IMPORTS:
        importlib.import_module(name)
    gemini._Config.model_rebuild()
    for model in ("_GenerateContentParameters", "GenerateContentResponse", "HttpOptions"):
        getattr(types, model).model_rebuild()
    gc.freeze()


def next_options():
    """Unbuffered, because what follows the line is for the bot."""
    line = b""
    while (byte := os.read(0, 1)) not in (b"\n", b""):
        line += byte
    return json.loads(line.lstrip(b"?!") or "null")


if __name__ == "__main__":
    preload()
    while options := next_options():
        if not (child := os.fork()):
            run_bot(**options)
        report(f"exit {os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])}")
