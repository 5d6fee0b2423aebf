"""One turn on a bot that keeps being killed, and what must be true when it is over."""

import asyncio
import copy
import json
import os
import signal
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from payments import outcomes

from askfirst.bot.demo.gemini.server import call, text
from askfirst.bot.slack.manifest import AGENT_SCOPE
from askfirst.storage.database import open_reader
from seen import headline
from world import GENERAL, MENTION, World, buttons, results_in, until, words

READ = call("check_stock", sku="KET-BLU")
MAIL = call("email_send", to="ada@example.com", subject="Back in stock", body="We have 12.")
SHEET = call(
    "apply_sheet",
    file="p.csv",
    tool="email_send",
    columns={"to": "To"},
    fixed={"subject": "Back in stock", "body": "We have 12."},
)
RECIPIENTS = ("ada@example.com", "budi@example.com")
# What a replica has yet to do. Its jobs are in the database, so the bot cannot say.
UNFINISHED = """
SELECT 1 FROM procrastinate_jobs UNION ALL SELECT 1 FROM outbox
UNION ALL SELECT 1 FROM calls WHERE state IN ('approved', 'running')
"""
ANSWER = "That is all there is to say about the blue kettle."
ALLOWED_OUTCOMES = {("done", 1), ("unknown", 1), ("unknown", 0)}  # an outcome, and the mails sent
NEVER = 3600.0
# CI kills at every point. To be quick, `make test` takes one in five.
EVERY = 1 if os.environ.get("CI") else 5


@dataclass(frozen=True)
class Scenario:
    proposal: dict
    click: str | None = None
    is_slow: bool = False  # only a slow turn shows progress indicators
    agent: bool = False


SCENARIOS = {
    "read": Scenario(READ),
    "approval": Scenario(MAIL, "Approve"),
    "sheet": Scenario(SHEET, "Approve"),
    "slow": Scenario(READ, is_slow=True),
    "streamed": Scenario(READ, is_slow=True, agent=True),
}


class SlowModel:
    """Holds up the model for long enough that the bot shows its progress."""

    async def wait(self):
        await asyncio.sleep(0.04)


@asynccontextmanager
async def running_launcher():
    launcher = await asyncio.create_subprocess_exec(
        sys.executable,
        Path(__file__).with_name("launcher.py"),
        env={k: v for k, v in os.environ.items() if k in ("PATH", "HOME", "LANG")},
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        yield launcher
    finally:
        launcher.stdin.close()  # which ends a bot that is still running, too
        await launcher.communicate()


async def run_trial(launcher, scenario, kill_points=(), postgres=None):
    """Run the scenario in a world of its own."""
    with tempfile.TemporaryDirectory() as folder:
        async with World(Path(folder), postgres) as world:
            return await Trial(launcher, world, scenario, kill_points).run()


class Trial:
    """Each start of the bot takes the next of `kill_points`. After the last, it is not killed."""

    def __init__(self, launcher, world, scenario, kill_points=()):
        self.launcher, self.world, self.scenario, self.kill_points = (
            launcher,
            world,
            scenario,
            iter(kill_points),
        )
        self.points_passed = []  # for each start, the points that it passed
        self.kills = []  # the last point that each killed process passed
        self.outcome = ""
        self._process = self._is_idle = self._root = None

    async def run(self):
        world, scenario = self.world, self.scenario
        world.gemini.script = self._reply
        if scenario.agent:
            world.gemini.hold = SlowModel()
            world.slack.scopes.add(AGENT_SCOPE)
        world.configure(slack=f"agent = {json.dumps(scenario.agent)}")
        try:
            await self._act()
            await self._check()
        except (AssertionError, TimeoutError, ValueError) as error:
            error.add_note(f"Killed at: {self.kills}\nThread: {words(world.posted())}")
            error.add_note((world.folder / "bot.log").read_text())
            raise
        return self

    async def _act(self):
        try:
            await self._ask()
            if self.scenario.click:
                await self._click()
        finally:
            self.launcher.stdin.write(b"!")
            await self._process

    async def _reply(self, request):
        if self.scenario.is_slow:
            await SlowModel().wait()
        return [text(ANSWER) if results_in(request) else self.scenario.proposal]

    async def _ask(self):
        world, retry = self.world, 0
        await self._run_until_idle()
        message = {"text": f"{MENTION} the kettle?"}
        if self.scenario.proposal is SHEET:
            file = world.workspace.add_file("p.csv", "\n".join(["To", *RECIPIENTS]).encode())
            message |= {"subtype": "file_share", "files": [file.info(world.slack.api.url)]}
        self._root = world.workspace.post(GENERAL, world.rita.id, **message)
        events = world.rita.events_for(self._root)
        if "files" in message:
            events = events[:1]  # Only one has the file.
        unacknowledged = events
        while unacknowledged:
            acks = await self._send(*(world.rita.send_event(e, retry) for e in unacknowledged))
            unacknowledged = [e for e, ok in zip(unacknowledged, acks, strict=True) if not ok]
            retry += 1
            await self._run_until_idle()
            # A mention comes as two events. Either one, once acknowledged, has to be enough.
            assert unacknowledged == events or world.thread(self._root), "the message was lost"

    async def _click(self):
        assert len(self.world.cards()) == 1
        (card,) = copy.deepcopy(self.world.cards())
        is_acknowledged = False
        while not is_acknowledged:
            (is_acknowledged,) = await self._send(self.world.admin.click(card, self.scenario.click))
            await self._run_until_idle()

    async def _check(self):
        world = self.world
        state = world.states[0]
        said = list(filter(str.strip, world.answers(self._root)))  # A file has no words.
        nudges = [message for message in said if "has an unknown outcome" in message]
        assert [message for message in said if message not in nudges] == [ANSWER]
        assert len(nudges) == (1 if state == "unknown" else 0)
        assert world.posted() == world.thread(self._root)
        assert not self._root.get("reactions")
        assert self._root.get("status") != "processing"
        assert world.rows("SELECT state FROM turns") == [("done",)]
        assert world.rows("SELECT id FROM outbox UNION ALL SELECT id FROM clicks") == []
        assert world.gemini.refusals == []
        events = [event for (event,) in world.rows("SELECT event FROM audit")]
        assert events.count("asked") == 1
        if self.scenario.proposal is not SHEET:
            assert events.count("proposed") == 1
            assert events.count(state) == 1
        assert "undelivered" not in events
        url = world.postgres and world.postgres.url(world.database)
        async with open_reader(url or world.folder / "askfirst.db") as records:
            assert (await records.log.verify()).problem == ""
        if self.scenario.proposal is SHEET:
            self._check_sheet(state, events)
            self.outcome = f"sheet turns: {state}, {len(world.smtp.mails)} sent"
        elif self.scenario.click:
            self._check_write(state, events)
            self.outcome = f"approval turns: {state}, {len(world.smtp.mails)} sent"
        else:
            self.outcome = "read turns: done"
            assert state == "done"
            assert world.cards() == []
            assert world.result["output"]["in_stock"] == 12

    def _check_write(self, state, events):
        world = self.world
        runs = [points for points in self.points_passed if "before run of email_send #1" in points]
        assert len(runs) <= 1
        assert (state, len(world.smtp.mails)) in ALLOWED_OUTCOMES
        assert events.count("voted") == 1
        assert events.count("running") == 1
        self._check_receipt(state)
        if state == "unknown":
            assert "Outcome unknown" in world.result["error"]
            assert "done" not in events
        else:
            assert "accepted" in world.result["output"]

    def _check_sheet(self, state, events):
        """Every row runs once. Only one that a kill cut short is unknown."""
        recipients = [mail["To"] for mail in self.world.smtp.mails]
        rows = outcomes(self.world)
        for recipient, row in zip(RECIPIENTS, rows, strict=True):
            assert (row, recipients.count(recipient)) in ALLOWED_OUTCOMES
        assert rows.count("unknown") <= len(self.kills)
        assert state == ("unknown" if "unknown" in rows else "done")
        assert events.count("voted") == 1
        self._check_receipt(state)

    def _check_receipt(self, state):
        (card,) = self.world.cards()
        assert state in headline(card).lower()
        assert not {"Approve", "Deny", "Edit", "Stop"} & set(buttons(card))

    async def _send(self, *deliveries):
        """Whether each was acknowledged."""
        tasks = [asyncio.create_task(delivery) for delivery in deliveries]
        await until(lambda: all(task.done() for task in tasks) or self._process.done())
        if self._process.done():  # an acknowledgement may still be on the wire
            await until(lambda: not self.world.slack.sockets)
            await asyncio.wait(tasks, timeout=0.01)
        for task in tasks:
            task.cancel()
        return [result is None for result in await asyncio.gather(*tasks, return_exceptions=True)]

    async def _run_until_idle(self):
        """Start the bot as often as it takes for it to run out of work."""
        deadline = time.monotonic() + 60
        while True:
            if self._process is None or self._process.done():
                await self._start()
            self._is_idle = False
            self.launcher.stdin.write(b"?")
            await until(lambda: self._is_idle or self._process.done(), 60)
            if self._is_idle and not (self.world.postgres and self.world.rows(UNFINISHED)):
                return
            if self._is_idle:
                assert time.monotonic() < deadline, "the replica never finished its work"
                self.world.rows("UPDATE outbox SET not_before = 1 WHERE not_before > 1")
                await asyncio.sleep(0.02)

    async def _start(self):
        if self._process:
            assert self._process.result() == -signal.SIGKILL, "the bot stopped by itself"
            self.kills.append(self.points_passed[-1][-1])
        await self.world.stop()
        options = {"folder": str(self.world.folder), "variables": self.world.variables}
        options |= {
            "kill_point": next(self.kill_points, {}),
            "show_after": 0 if self.scenario.is_slow else NEVER,
        }
        options["is_replica"] = bool(self.world.postgres)
        self.launcher.stdin.write(f"{json.dumps(options)}\n".encode())
        self.points_passed.append([])
        self._process = asyncio.create_task(self._follow(self.points_passed[-1]))

    async def _follow(self, points):
        async for raw in self.launcher.stdout:
            if (line := raw.decode().strip()).startswith("exit "):
                return int(line.removeprefix("exit "))
            if line == "idle":
                self._is_idle = True
            else:
                points.append(line)
        raise EOFError("the launcher has gone")
