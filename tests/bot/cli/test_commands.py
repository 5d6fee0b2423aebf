import asyncio
import json
import re
import signal
import socket
import subprocess
import sys
from urllib.parse import unquote

import aiohttp
import pytest

from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.workspace import Channel
from world import until

RULES = """
[[rules]]
tools = ["refund_order"]
when = "args.amount <= 20"
cap = { sum = "args.amount", max = 30, period = "1d" }
approvers = ["requester"]

[[rules]]
name = "big"
tools = ["refund_order"]
when = "args.amount <= 500"
approvers = ["finance"]
quorum = 2
"""


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from askfirst.bot.cli import app; app(['--help'], standalone_mode=False); "
        "print([m for m in ('pydantic', 'aiohttp', 'google.genai', 'rich') if m in sys.modules])"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "doctor" in output
    assert output.endswith("[]\n")


@pytest.mark.installed
async def test_init_writes_files_that_pass_doctor_and_overwrites_nothing(world):
    status, output = await world.command("init", "--admin", "UADMIN")
    manifest = json.loads(unquote(re.search(r"manifest_json=(\S+)", output)[1]))
    assert status == 0
    assert manifest["settings"]["socket_mode_enabled"]
    assert (world.folder / ".env").stat().st_mode & 0o077 == 0

    settings = world.folder / "askfirst.toml"
    local = f'[slack]\napi_url = "{world.slack.api_url}"\n[model]\nbase_url = "{world.gemini.url}"'
    # Every example in the comments has to work too.
    text = re.sub(r"(?m)^# (?=\[|\w+ = )", "", settings.read_text()).replace("[model]", local)
    text = re.sub(r"(?s)\[sources\.email\].*?\n\n", "", text)
    settings.write_text(text.replace('"U0123ABCD", "S0456EFGH"', '"SFINANCE"'))
    edited = settings.read_text()

    status, output = await world.command("init", "--url", "https://bot.example.com/")
    assert output.count("Kept") == 3
    assert settings.read_text() == edited
    assert "https://bot.example.com/slack/events" in unquote(output)

    status, output = await world.command("doctor")
    assert status == 0
    assert "FAIL" not in output
    assert "set_status" in output
    assert not (world.folder / "askfirst.db").exists()


@pytest.mark.sqlite
async def test_doctor_reports_every_failure_with_its_fix(world):
    (world.folder / "askfirst.db").write_text("junk " * 100)
    world.slack.scopes.remove("im:write")
    world.workspace.add(Channel("CAPPROVALS", "approvals", has_bot=False))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        world.smtp.port = unused.getsockname()[1]
        world.configure(
            '[[rules]]\ntools = ["refnd_order", "set_price"]\nsend_to = "CAPPROVALS"\n'
            'when = "args.prize > 1"',
            roles='others = ["UNOBODY", "UGUEST", "SNOWHERE"]',
            model='name = "gemini-3.8-flahs"',
        )
        status, output = await world.command("doctor", SLACK_APP_TOKEN="xapp-wrong")
    assert status == 1
    assert "Traceback" not in output
    failures = [line for line in output.splitlines() if line.startswith("FAIL")]
    expected = [
        "Source email: .*`host`, `port`",
        "Database: .*`database` setting",
        "Slack app token: .*connections:write",
        "Slack scopes: .*im:write.*reinstall",
        "Group SNOWHERE: .*Check its id",
        r"User UGUEST: .*\(guest\)",
        "User UNOBODY: .*Copy member ID",
        "Channel CAPPROVALS: .*/invite",
        "Model: .*not found.*`name` under",
        "Rules: .*Did you mean `refund_order`",
        "Rules: .*args.prize.*Did you mean `price`",
    ]
    assert len(failures) == len(expected), output
    assert all(map(re.search, expected, failures)), output


async def test_doctor_lists_open_tools_self_approval_and_gaps(world):
    world.configure(RULES)
    status, output = await world.command("doctor")
    assert status == 0
    assert "Reads open to everyone: search_products, check_stock" in output
    assert "an approver can ask for and approve alone: set_price, refund_order," in output
    assert "gaps, in which calls are refused: refund_order." in output


async def test_explain_says_which_rule_decides_and_who_could_approve(world):
    async def explain(amount, **variables):
        arguments = json.dumps({"order_id": 1003, "amount": amount, "reason": "x"})
        command = ("tools", "explain", "refund_order", "--args", arguments, "--user", "URITA")
        return await world.command(*command, **variables)

    await world.start(RULES)
    await world.rita.proposes(call("refund_order", order_id=1001, amount=15, reason="x"))
    small, capped, huge, bad, offline = await asyncio.gather(
        explain(10), explain(20), explain(600), explain(-1), explain(10, SLACK_BOT_TOKEN="")
    )
    assert "Decided by: rule 1\n" in small[1]
    assert "own approval counts" in small[1]
    assert "15.0 of 30 used" in capped[1]
    assert "Decided by: rule 2 (big)" in capped[1]
    assert "Could approve: Fay Finance (UFAY), Finn Finance (UFINN)" in capped[1]
    assert "No rule lets this person" in huge[1]
    assert bad[0] == 1
    assert "greater than 0" in bad[1]
    assert "user groups cannot be read" in offline[1]
    assert "Decided by: rule 1\n" in offline[1]
    assert world.states == ["pending"]


async def test_a_settings_mistake_is_one_line_without_a_traceback(world):
    assert await world.command("run") == (
        1,
        "There is no askfirst.toml. `askfirst init` writes one; --config names another.\n",
    )


@pytest.mark.installed
async def test_the_demo_starts_without_credentials_and_ctrl_c_stops_it(world):
    blank = dict.fromkeys(world.variables, "") | {"TMPDIR": str(world.folder)}
    process = world.process = await world.spawn("demo", "--no-browser", "--port", "0", **blank)
    url = (await asyncio.wait_for(process.stdout.readline(), 60)).decode().split()[-1]
    async with aiohttp.request("GET", f"{url}/state") as response:
        assert (await response.json())["model"] is None
    async with aiohttp.request("GET", f"{url}/main.js") as response:
        assert response.status == 200

    status, output = await world.command(
        "demo", "--no-browser", "--port", url.split(":")[-1], **blank
    )
    assert status == 1
    assert "Try another --port" in output

    process.send_signal(signal.SIGINT)
    rest, _ = await process.communicate()
    assert process.returncode == 0
    assert b"Traceback" not in rest
    await until(lambda: not list(world.folder.iterdir()))


async def test_with_a_key_the_demo_talks_to_the_configured_gemini(world):
    world.configure()
    world.process = await world.spawn("demo", "--no-browser", "--port", "0", "-c", "askfirst.toml")
    url = (await asyncio.wait_for(world.process.stdout.readline(), 60)).decode().split()[-1]
    said = {"as": "URITA", "do": "say", "channel": "CGENERAL", "text": "@askfirst hello there"}
    async with aiohttp.request("POST", f"{url}/act", json=said):
        await until(lambda: world.gemini.requests)
    assert "hello there" in str(world.request)
    assert not world.slack.calls
    world.process.terminate()
    await world.process.communicate()
