"""kill -9, or a dropped connection, at every commit and effect of a program's call."""

import asyncio
import copy
import json
import tempfile
from pathlib import Path

import aiohttp
import pytest
from crashing import ALLOWED_OUTCOMES, EVERY, Scenario, Trial, running_launcher

from clients import MAIL, TOKEN, Http, settings
from fleet import SETTINGS, TOOLS
from servers import reserved_port
from world import GENERAL, World, until

pytestmark = pytest.mark.sqlite


class ProgramTrial(Trial):
    """The program sends its one write again and again, until it hears how that has ended."""

    over_mcp = False

    async def run(self):
        self.api = Http(f"http://127.0.0.1:{(port := reserved_port())}")
        self.world.configure(settings('mcp_wait = "0.01s"', f'channel = "{GENERAL}"', port=port))
        await self._act()
        [state] = self.world.states
        assert (state, len(self.world.smtp.mails)) in ALLOWED_OUTCOMES
        assert state == "done" or self.kills
        assert self.told == state
        self._check_receipt(state)
        return self

    async def _ask(self):
        while await self._state() is None:
            pass
        await self._run_until_idle()

    async def _click(self):
        await super()._click()
        while (state := await self._state()) is None:
            pass
        self.told = state
        await self._run_until_idle()

    async def _state(self):
        await self._run_until_idle()
        try:
            answer = await (
                self._mcp() if self.over_mcp else self.api.call("email_send", MAIL, "k")
            )
        except aiohttp.ClientError:
            return None
        return answer["state"]

    async def _mcp(self):
        params = {"name": "email_send", "arguments": MAIL}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        headers = {
            "Authorization": f"Bearer {TOKEN}",
            "Accept": "application/json, text/event-stream",
        }
        async with aiohttp.request(
            "POST", f"{self.api.url}/mcp", json=message, headers=headers
        ) as got:
            data = (await got.text()).rpartition("data: ")[2]
        return json.loads(data)["result"]["structuredContent"]


async def run_trial(launcher, over_mcp, kill_points=()):
    with tempfile.TemporaryDirectory() as folder:
        async with World(Path(folder)) as world:
            trial = ProgramTrial(launcher, world, Scenario({}, "Approve"), copy.copy(kill_points))
            trial.over_mcp = over_mcp
            return await trial.run()


@pytest.mark.parametrize(("over_mcp", "drop"), [(False, False), (True, False), (True, True)])
async def test_a_programs_write_runs_at_most_once_wherever_it_is_cut(over_mcp, drop):
    async with running_launcher() as launcher:
        (points,) = (await run_trial(launcher, over_mcp)).points_passed
        first = next(n for n, point in enumerate(points) if "CallService" in point)
        # Later points are the same as for any write. A connection is open only at the first few.
        wanted = points[first - 4 : first + 8 if drop or over_mcp else None]
        assert len(wanted) >= 12
        wanted = wanted[::EVERY]
        trials = [await run_trial(launcher, over_mcp, [{"at": p, "drop": drop}]) for p in wanted]
    reached = [t for p, t in zip(wanted, trials, strict=True) if p in t.points_passed[0]]
    assert len(reached) >= int(0.8 * len(wanted))


async def test_any_replica_takes_the_call_and_another_tells_its_outcome(tmp_path, postgres):
    async with World(tmp_path, postgres) as world:
        (tmp_path / "post.py").write_text(TOOLS)
        world.configure(SETTINGS + settings(client=f'channel = "{GENERAL}"', port='"${PORT}"'))
        ports = [reserved_port() for _ in range(2)]
        replicas = [await world.spawn("run", PORT=str(port)) for port in ports]
        try:
            for replica in replicas:
                await asyncio.wait_for(replica.stdout.readuntil(b"askfirst is ready"), 120)
            apis = [Http(f"http://127.0.0.1:{port}") for port in ports]
            answers = await asyncio.gather(
                *(api.call("ship", {"parcel": 1}, key) for api in apis for key in ("k", "k", "k"))
            )
            waits = asyncio.gather(*(api.get(answers[0], wait=60) for api in apis))
            await world.admin.hasty.click((await until(world.cards))[0], "Approve")
            assert [each["state"] for each in await waits] == ["done", "done"]
        finally:
            for replica in replicas:
                replica.kill()
                await replica.communicate()
        assert world.states == ["done"]
        assert len((tmp_path / "shipped").read_text().splitlines()) == 1
