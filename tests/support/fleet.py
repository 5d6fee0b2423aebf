"""Several `askfirst run` processes on one PostgreSQL database, and people who keep them busy."""

import asyncio
import copy
import time
from collections import Counter, deque
from contextlib import suppress

from askfirst.bot.demo.gemini.server import call, text
from askfirst.bot.demo.slack.server import Unacknowledged
from servers import reserved_port
from world import GENERAL, MENTION, buttons, until, words

TOOLS = '''
import os, signal, time
from contextlib import suppress
from pathlib import Path
from askfirst import write_tool

@write_tool(timeout=5)
def ship(parcel: int) -> str:
    """Ship a parcel."""
    with Path("shipped").open("a") as file:
        file.write(f"{parcel} {os.getpid()}\\n")
    with suppress(FileNotFoundError):
        Path("die").unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    while Path(f"hold-{parcel}").exists():
        time.sleep(0.01)
    return "shipped"
'''
PARALLEL_TOOLS = TOOLS.replace("timeout=5", 'timeout=5, parallel=True, record="depot"').replace(
    "parcel: int", "parcel: int, depot: str"
)
SETTINGS = """
[sources.post]
type = "python"
path = "post.py"
[limits]
turns_per_user_per_minute = 100000
"""


def ship_what_was_named(request):
    last = request["contents"][-1]["parts"]
    if len(request["contents"]) > 1:
        return [text("That is all.")]
    parcel, _, depot = last[-1]["text"].rpartition("parcel ")[2].strip().partition(" from ")
    return [call("ship", parcel=int(parcel), **{"depot": depot} if depot else {})]


class Fleet:
    def __init__(self, world):
        self.world = world
        self.replicas = []
        self.longest_wait = 0.0
        self._deliver, world.slack.deliver = world.slack.deliver, self._until_acknowledged
        self._readers = []
        self._over_http, self._urls = False, deque()
        self._log = world.folder / "replicas.log"

    async def start(self, count, settings="", *, over_http=False, tools=TOOLS):
        self._over_http = over_http
        (self.world.folder / "post.py").write_text(tools)
        slack = 'mode = "http"\nport = "${PORT}"' if over_http else ""
        self.world.configure(SETTINGS + settings, slack=slack)
        self.world.gemini.script = ship_what_was_named
        await asyncio.gather(*(self.add() for _ in range(count)))

    async def add(self):
        port = reserved_port()
        self.replicas.append(replica := await self.world.spawn("run", PORT=str(port)))
        await asyncio.wait_for(replica.stdout.readuntil(b"askfirst is ready"), 120)
        if self._over_http:
            self._urls.append(f"http://127.0.0.1:{port}/slack/events")
        self._readers.append(asyncio.create_task(self._keep_log(replica)))

    async def kill(self, replica):
        self.replicas.remove(replica)
        with suppress(ProcessLookupError):
            replica.kill()
        await replica.wait()

    async def kill_in_the_next_write(self):
        (self.world.folder / "die").touch()
        (dead,) = await until(lambda: [r for r in self.replicas if r.returncode], 120)
        await self.kill(dead)

    async def stop(self):
        await asyncio.gather(*map(self.kill, list(self.replicas)), *self._readers)

    @property
    def shipments(self):
        """Each run of the write: its parcel, and the process that ran it."""
        path = self.world.folder / "shipped"
        lines = path.read_text().splitlines() if path.exists() else []
        return [tuple(map(int, line.split())) for line in lines]

    async def ask(self, parcel):
        return await self.world.rita.hasty.say(GENERAL, f"{MENTION} ship parcel {parcel}")

    async def card_for(self, parcel):
        thread = await self.ask(parcel)
        return (await self._wait_for(lambda: self.world.cards(thread)))[0]

    async def approve_twice(self, card):
        seen = copy.deepcopy(card)
        await asyncio.gather(*(self.world.admin.hasty.click(seen, "Approve") for _ in range(2)))

    async def ask_and_approve(self, parcel):
        card = await self.card_for(parcel)
        await self.approve_twice(card)
        thread = self.world.root_of(card)
        await self._wait_for(lambda: self.world.answers(thread) and "Approve" not in buttons(card))
        return thread

    async def check(self, threads):
        """`threads` is by parcel. Returns how many calls ended in each state."""
        world, runs = self.world, Counter(parcel for parcel, _ in self.shipments)
        queued = "SELECT 1 FROM outbox WHERE purpose NOT IN ('retract', 'nudge', 'route')"
        await until(lambda: not world.rows(queued), 60)
        assert set(runs.values()) == {1}
        for parcel, thread in threads.items():
            (card,) = world.cards(thread)
            said = [one for one in world.answers(thread) if "has an unknown outcome" not in one]
            assert said == ["That is all."]
            assert "Outcome unknown" in words(card) or (runs[parcel] and "Done" in words(card))
        states = Counter(world.states)
        assert set(states) <= {"done", "unknown"}
        assert states.total() == len(threads)
        assert (await world.command("log", "verify", PORT="1"))[0] == 0
        return states

    async def _wait_for(self, condition):
        began = time.monotonic()
        async with asyncio.timeout(120):
            while not (value := condition()):
                await asyncio.sleep(0.05)
        self.longest_wait = max(self.longest_wait, time.monotonic() - began)
        return value

    async def _until_acknowledged(self, kind, payload, retry=0):
        """Slack sends an event again. A person whose click failed clicks again."""
        for attempt in range(retry, 60):
            if self._urls:  # like a load balancer that keeps dead replicas in its list
                self._urls.rotate()
                self.world.slack.request_url = self._urls[0]
            with suppress(Unacknowledged):
                return await self._deliver(kind, payload, attempt)
            await asyncio.sleep(0.2)
        raise Unacknowledged

    async def _keep_log(self, replica):
        while chunk := await replica.stdout.read(65536):
            with self._log.open("ab") as file:
                file.write(chunk)
