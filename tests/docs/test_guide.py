"""docs/guide.md, followed as it is written from step 2. CI's own install is step 1."""

import asyncio
import os
import shlex
import sys
from pathlib import Path

import aiohttp
import pytest

from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.actor import controls
from askfirst.bot.demo.slack.workspace import Channel
from manual import ROOT, examples
from obliging import obliging
from world import is_card, until, words

pytestmark = pytest.mark.sqlite
GUIDE = "docs/guide.md"


def step(number, language):
    lines = (ROOT / GUIDE).read_text().splitlines()
    heading = next(line for line in lines if line.startswith(f"## {number}. "))
    return "".join(examples(GUIDE, language, heading.removeprefix("## ")))


async def shell(folder, script):
    """What the commands print. All of them must succeed."""
    process = await asyncio.create_subprocess_exec(
        *("sh", "-ec", script),
        cwd=folder,
        env={"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"},
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output = (await process.communicate())[0].decode()
    assert process.returncode == 0, output
    return output


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
async def folder(world):
    """The bot's folder after step 3. Commands of `world` run in it."""
    (world.folder / "clone").mkdir()
    await shell(world.folder / "clone", step(2, "sh"))
    world.folder /= "crm-bot"
    (world.folder / "askfirst.toml").write_text(step(3, "toml"))
    return world.folder


class DemoPage:
    """Sends what the demo's page sends."""

    def __init__(self, url):
        self.url = url

    async def state(self):
        async with aiohttp.request("GET", f"{self.url}/state") as response:
            return await response.json()

    async def act(self, name, **action):
        people = (await self.state())["people"]
        user = next(person["id"] for person in people if person["name"].startswith(name))
        body = action | {"as": user, "channel": "CGENERAL"}
        async with aiohttp.request("POST", f"{self.url}/act", json=body) as response:
            assert response.status == 200

    async def message_with(self, text):
        async with asyncio.timeout(30):
            while True:
                for message in (await self.state())["messages"]:
                    if message.get("bot_id") and text in words(message):
                        return message
                await asyncio.sleep(0.05)

    async def approve(self, name, card):
        await self.act(name, do="click", ts=card["ts"], action=controls(card)["Approve"])


async def test_steps_2_to_5_change_a_row_after_two_approvals_with_no_account(world, folder):
    assert (await shell(folder, step(4, "sh"))).endswith(step(4, "text"))

    command = [*shlex.split(step(5, "sh"))[1:], "--no-browser", "--port", "0"]
    world.process = await world.spawn(*command, **dict.fromkeys(world.variables, ""))
    ready = await asyncio.wait_for(world.process.stdout.readline(), 60)
    page = DemoPage(ready.decode().split()[-1])
    read, write = step(5, "text").splitlines()
    await page.act("Rita", do="say", text=read)
    assert "11-111" not in words(await page.message_with("Globex"))

    await page.act("Rita", do="say", text=write)
    await page.approve("lena@example.com", await page.message_with("plan: free → pro"))
    card = await page.message_with("Approved so far")
    assert world.rows("SELECT plan FROM customers WHERE id = 1", "crm.db") == [("free",)]
    await page.approve("finn@example.com", card)
    await page.message_with("Done: Change a customer's plan")
    assert world.rows("SELECT plan FROM customers WHERE id = 1", "crm.db") == [("pro",)]
    world.process.terminate()
    assert await world.process.wait() == 0


async def test_steps_6_to_8_do_the_same_in_slack_on_postgresql(world, folder, postgres):
    name = postgres.new_database()
    with postgres.connect(name) as crm:
        crm.execute(step(2, "sh").split('"""')[1])
        crm.execute("UPDATE customers SET plan = 'pro'")
        crm.execute(step(6, "sql"))
    url = f"postgresql://crm_bot:choose-one@127.0.0.1:{postgres.port}/{name}"
    edit(folder / ".env", "sqlite:///crm.db", url)
    for variable in ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "GEMINI_API_KEY"):
        edit(folder / ".env", f"\n{variable}=", f"\n{variable}={world.variables[variable]}")
    stand_ins = (
        f'[slack]\napi_url = "{world.slack.api_url}"\n[model]\nbase_url = "{world.gemini.url}"\n'
        "[monitoring]\nport = 0\n"
    )
    edit(folder / "askfirst.toml", "[roles]", f"{stand_ins}[roles]")
    world.workspace.add(Channel("CTESTING", "bot-testing"))

    doctor, _, run = step(7, "sh").strip().rpartition("\n")
    usual, world.gemini.script = world.gemini.script, obliging
    assert "warn" not in await shell(folder, doctor)
    world.gemini.script = usual
    assert run == "askfirst run"
    await world.run_process()

    await world.lena.asks("move Acme to the free plan", call("crm_set_plan", id=1, plan="free"))
    card = await until(lambda: next(filter(is_card, world.posted("CGENERAL")), None))
    for lead in (world.lena, world.finn):  # Lena asked, so her click does not count.
        await lead.clicks(card, "Approve")
    await until(lambda: "Approved so far" in words(card))
    assert world.states == ["pending"]
    await world.fay.clicks(card, "Approve")
    await until(lambda: world.states == ["done"])
    with postgres.connect(name) as crm:
        assert crm.execute("SELECT plan FROM customers WHERE id = 1").fetchall() == [("free",)]

    output = await shell(folder, step(8, "sh"))
    assert "Finn Finance" in output
    assert "The chain is whole" in output
