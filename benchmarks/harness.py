"""One contender as a process of its own, with a local Slack and Gemini, and the two jobs."""

import asyncio
import itertools
import os
import re
import sys
import tempfile
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import peers
from turns import cpu_ms, memory_mb

from askfirst.bot.demo.gemini.server import call, text
from askfirst.bot.demo.slack import server
from askfirst.bot.demo.slack.actor import Actor, payload_of
from askfirst.bot.demo.slack.workspace import Channel, User
from world import MENTION, World, buttons, until

EVERYONE = ("askfirst", "bare", *peers.PEERS)
STAFF = 50
ANSWER = "That is all in hand."
TIMEOUT_SECONDS = 120
SETTINGS = """
admins = ["UADMIN"]
monitoring.port = 0
slack.api_url = "{slack}"
model.base_url = "{gemini}"
sources.stock = {{ type = "python", path = "offered.py" }}
limits.turns_per_user_per_minute = 1000000
"""
OFFERED = """
from askfirst import read_tool, write_tool

globals().update({tool.__name__: read_tool(tool) for tool in READS}, refund=write_tool(refund))
"""

server.ACK_SECONDS = TIMEOUT_SECONDS  # a late acknowledgement is a figure, not a failure


def script(request):
    last = request["contents"][-1]["parts"][0]
    if "functionResponse" in last:
        return [text(ANSWER)]
    if order := re.search(r"refund (\d+) in ([\d.]+) s", last["text"]):
        return [call("refund", order_id=int(order[1]), seconds=float(order[2]))]
    return [call("find_0", sku="KET-BLU")]


def is_answer(message):
    return ANSWER in message["text"]


class Contender:
    def __init__(self, name, world):
        self.name, self.world = name, world
        self.settings = ""  # more of them, for askfirst
        self.orders = itertools.count(1)
        self.approver = world.admin.hasty
        # Each has a channel, because Slack takes only about one message a second in any one.
        staff = [(f"USTAFF{n:02}", f"CTEAM{n:02}") for n in range(STAFF)]
        for user_id, channel_id in staff:
            world.workspace.add(User(user_id, user_id), Channel(channel_id, channel_id))
        self._staff = itertools.cycle(staff)
        self._threads = {}
        self._post, world.workspace.post = world.workspace.post, self._posted
        world.gemini.script = script

    async def start(self):
        world, command = self.world, (sys.executable, "-m", "askfirst", "run")
        urls = {"slack": world.slack.api_url, "gemini": world.gemini.url}
        if self.name == "askfirst":
            stock = (peers.CONTENDERS / "stock.py").read_text()
            (world.folder / "offered.py").write_text(stock + OFFERED)
            (world.folder / "askfirst.toml").write_text(SETTINGS.format(**urls) + self.settings)
        else:
            command = peers.command(self.name)
        variables = {"PATH": os.environ["PATH"], "HOME": str(world.folder), **peers.NO_TELEMETRY}
        variables |= world.variables | {"SLACK_URL": urls["slack"], "GEMINI_URL": urls["gemini"]}
        with (world.folder / "output.txt").open("a") as output:
            world.process = await asyncio.create_subprocess_exec(
                *command, cwd=world.folder, env=variables, stdout=output, stderr=output
            )
        await until(
            lambda: world.slack.sockets or world.process.returncode is not None, TIMEOUT_SECONDS
        )

    async def kill(self):
        await self.world.stop()

    @property
    def cpu_ms(self):
        return cpu_ms(self.world.process)

    @property
    def resident_mb(self):
        return memory_mb(self.world.process, "VmRSS")

    def starts_of(self, order):
        """When the write began, each time that it ran, on the clock that all processes share."""
        with suppress(FileNotFoundError):
            lines = map(str.split, (self.world.folder / "writes.txt").read_text().splitlines())
            return [float(at) for number, at in lines if int(number) == order]
        return []

    async def ask(self, words="is it in stock?"):
        """Returns once it is acknowledged, with its thread."""
        user_id, channel_id = next(self._staff)
        message = await Actor(self.world.slack, user_id).say(channel_id, f"{MENTION} {words}")
        return message["ts"]

    def mention(self):
        """A question that has yet to be sent: its thread, and the payloads of its two events."""
        user_id, channel_id = next(self._staff)
        message = self.world.workspace.post(channel_id, user_id, text=f"{MENTION} is it in stock?")
        events = Actor(self.world.slack, user_id).events_for(message)
        return message["ts"], list(map(payload_of, events))

    async def posted(self, thread, is_wanted):
        async with asyncio.timeout(TIMEOUT_SECONDS):
            while not is_wanted(message := await self._threads[thread].get()):
                pass
        return message

    async def answered(self, thread):
        await self.posted(thread, is_answer)
        del self._threads[thread]

    async def propose(self, order=None, seconds=0):
        """Returns the card as it was first drawn."""
        thread = await self.ask(f"refund {order or next(self.orders)} in {seconds} s")
        return dict(await self.posted(thread, lambda message: "Approve" in buttons(message)))

    async def read_turn(self):
        await self.answered(await self.ask())

    async def approval_turn(self, order=None):
        """Returns the moment of the click."""
        card = await self.propose(order)
        clicked = time.monotonic()
        await self.approver.click(card, "Approve")
        await self.answered(card["thread_ts"])
        return clicked

    async def wait_until_idle(self):
        """Wait until it has done what follows an answer, such as redrawing a card."""
        before = None
        while before != (before := self.cpu_ms):
            await asyncio.sleep(0.1)

    def _posted(self, *where, **fields):
        message = self._post(*where, **fields)
        if "thread_ts" not in message:
            self._threads[message["ts"]] = asyncio.Queue()
        elif message["thread_ts"] in self._threads:
            self._threads[message["thread_ts"]].put_nowait(message)
        return message


async def repeat(job, count, at_once):
    numbers = iter(range(count))

    async def one_after_another():
        for _ in numbers:
            await job()

    await asyncio.gather(*(one_after_another() for _ in range(at_once)))


@asynccontextmanager
async def running(name):
    with tempfile.TemporaryDirectory() as folder:
        async with World(Path(folder)) as world:
            contender = Contender(name, world)
            try:
                await contender.start()
                await contender.read_turn()
                own = [name for name in world.offered if not name.startswith("askfirst_")]
                assert len(own) == 20, own
                yield contender
                assert not world.gemini.refusals, world.gemini.refusals
            except Exception:
                print(name, Path(folder, "output.txt").read_text()[-4000:], file=sys.stderr)
                raise
