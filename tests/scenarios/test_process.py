"""`askfirst run` as a process of its own."""

import asyncio
import signal

import pytest
from mcp_servers import from_npm, source

from askfirst.bot.demo.gemini.server import call, text
from world import GENERAL, MENTION, World, buttons, results_in, until, words

MAIL = call("email_send", to="ada@example.com", subject="Back in stock", body="We have 12.")
SLOW_TOOLS = '''
import time
from pathlib import Path
from askfirst import read_tool, write_tool

def work(name):
    with Path("started").open("a") as file:
        file.write(name + "\\n")
    while not Path("release").exists():
        time.sleep(0.01)
    return "finished"

@write_tool
def slow_write() -> str:
    """Write slowly."""
    return work("write")

@read_tool
def slow_read() -> str:
    """Read slowly."""
    return work("read")
'''


CRM = """
[sources.crm]
type = "sql"
url = "{url}"
tables = ["customers"]

[sources.crm.tools.set_plan]
kind = "write"
description = "Move one customer to another plan."
sql = "UPDATE customers SET plan = :plan WHERE id = :id"
params = {{ id = "integer", plan = "string" }}
"""


@pytest.fixture
async def slow(world):
    (world.folder / "tools.py").write_text(SLOW_TOOLS)
    world.configure('[sources.slow]\ntype = "python"\npath = "tools.py"')
    await world.run_process()
    return world.folder / "started"


@pytest.mark.installed
async def test_the_main_job(world):
    world.configure()
    await world.run_process()

    thread = await world.rita.asks(
        "is the blue kettle in stock? if so, email the customer",
        call("check_stock", sku="KET-BLU"),
        MAIL,
        "We have 12, and I have told Ada.",
    )
    (card,) = await until(lambda: world.cards(thread))
    assert results_in(world.request)[0]["output"]["in_stock"] == 12
    assert world.smtp.mails == []

    await world.admin.clicks(card, "Approve")
    assert await until(lambda: world.answers(thread)) == ["We have 12, and I have told Ada."]
    assert [(m["To"], m.get_content().strip()) for m in world.smtp.mails] == [
        ("ada@example.com", "We have 12.")
    ]
    assert "Done" in words(card)
    assert buttons(card) == []
    assert world.rows(
        "SELECT tool, state, requester_id, decided_by, ended_at >= started_at FROM calls"
    ) == [("check_stock", "done", "URITA", None, 1), ("email_send", "done", "URITA", "UADMIN", 1)]
    assert [event for (event,) in world.rows("SELECT event FROM audit")] == [
        *("settings changed", "asked", "proposed", "done"),
        *("proposed", "voted", "approved", "running", "done", "turn ended"),
    ]
    assert world.rows("SELECT COUNT(*) FROM usage WHERE input_tokens > 0") == [(3,)]


@pytest.mark.installed
async def test_the_main_job_on_postgresql_and_through_an_mcp_server_from_npm(tmp_path, postgres):
    crm, letters = postgres.new_database(), tmp_path / "letters"
    letters.mkdir()
    letter = letters / "ada.txt"
    settings = CRM.format(url=postgres.url(crm)) + source(
        "files", from_npm("filesystem", str(letters))
    )

    def plans():
        with postgres.connect(crm) as connection:
            return connection.execute("SELECT name, plan FROM customers ORDER BY id").fetchall()

    with postgres.connect(crm) as connection:
        connection.execute("CREATE TABLE customers (id integer PRIMARY KEY, name text, plan text)")
        connection.execute("INSERT INTO customers VALUES (1, 'Ada', 'free'), (2, 'Bo', 'free')")
    async with World(tmp_path, postgres) as world:
        world.configure(settings)
        await world.run_process()

        thread = await world.rita.asks(
            "move Ada to pro, and write her a letter",
            call("crm_query", sql="SELECT id FROM customers WHERE name = 'Ada'"),
            call("crm_set_plan", id=1, plan="pro"),
            call("files_write_file", path=str(letter), content="Welcome to pro."),
            "Ada is on pro, and her letter is written.",
        )
        (plan_card,) = await until(lambda: world.cards(thread))
        assert "free → pro" in words(plan_card)
        assert plans() == [("Ada", "free"), ("Bo", "free")]

        await world.admin.clicks(plan_card, "Approve")
        (letter_card,) = await until(lambda: world.cards(thread)[1:])
        assert plans() == [("Ada", "pro"), ("Bo", "free")]
        assert not letter.exists()

        await world.admin.clicks(letter_card, "Approve")
        answers = await until(lambda: world.answers(thread))
        assert answers == ["Ada is on pro, and her letter is written."]
        assert letter.read_text() == "Welcome to pro."
        await until(lambda: all("Done" in words(card) for card in world.cards(thread)))
        assert world.rows("SELECT tool, state, decided_by FROM calls ORDER BY id") == [
            ("crm_query", "done", None),
            ("crm_set_plan", "done", "UADMIN"),
            ("files_write_file", "done", "UADMIN"),
        ]
        assert world.gemini.refusals == []

        world.process.terminate()
        await asyncio.wait_for(world.process.communicate(), 60)
        assert world.process.returncode == 0
        status, output = await world.command("log", "verify")
        assert status == 0, output


async def test_a_pending_card_survives_kill_9_with_its_reads_and_its_signature(world):
    world.configure()
    await world.run_process()
    thread = await world.rita.asks("check and mail", [call("check_stock", sku="KET-BLU"), MAIL])
    (card,) = await until(lambda: world.cards(thread))
    await until(lambda: world.states == ["done", "pending"])

    await world.stop()
    await world.run_process()
    await world.admin.clicks(card, "Approve")

    await until(lambda: world.answers(thread))
    stock, mail = results_in(world.request)
    assert stock["output"]["in_stock"] == 12
    assert "accepted" in mail["output"]
    assert len(world.smtp.mails) == 1
    assert len(world.cards()) == 1
    assert "skip" not in world.request["contents"][1]["parts"][0]["thoughtSignature"]


async def test_a_write_cut_short_by_kill_9_is_unknown_and_not_run_again(world, slow):
    thread = await world.rita.asks("go", call("slow_write"))
    (card,) = await until(lambda: world.cards(thread))
    await world.admin.clicks(card, "Approve")
    await until(lambda: slow.exists() and slow.read_text())

    await world.stop()
    (world.folder / "release").touch()
    await world.run_process()

    await until(lambda: results_in(world.request) and "Outcome unknown" in words(card))
    assert "Outcome unknown" in world.result["error"]
    assert slow.read_text() == "write\n"


async def test_a_read_cut_short_by_kill_9_just_runs_again(world, slow):
    thread = await world.rita.asks("go", call("slow_read"))
    await until(lambda: slow.exists() and slow.read_text())

    await world.stop()
    (world.folder / "release").touch()
    await world.run_process()

    await until(lambda: world.answers(thread))
    assert world.result == {"output": "finished"}
    assert slow.read_text() == "read\nread\n"


async def test_an_acknowledged_message_is_answered_after_kill_9(world):
    world.configure()
    await world.run_process()
    world.gemini.script = lambda request: asyncio.sleep(60)
    thread = await world.rita.say(GENERAL, f"{MENTION} hello")

    await world.stop()
    world.gemini.script = lambda request: [text("Hello.")]
    await world.run_process()

    assert await until(lambda: world.answers(thread)) == ["Hello."]


async def test_sigterm_lets_a_running_write_finish(world, slow):
    thread = await world.rita.asks("go", call("slow_write"))
    (card,) = await until(lambda: world.cards(thread))
    await world.admin.clicks(card, "Approve")
    await until(slow.exists)

    world.process.send_signal(signal.SIGTERM)
    await until(lambda: not world.slack.sockets)
    (world.folder / "release").touch()

    await world.process.communicate()
    assert world.process.returncode == 0
    assert world.states == ["done"]


@pytest.mark.sqlite
async def test_a_second_run_on_the_same_file_is_refused(world):
    await world.start()
    status, output = await world.command("run")
    assert status == 1
    assert output.startswith("Another `askfirst run` is using")


@pytest.mark.parametrize(
    ("variable", "value", "advice"),
    [
        ("SLACK_BOT_TOKEN", "xoxb-wrong-one", "OAuth & Permissions"),
        ("SLACK_APP_TOKEN", "xapp-wrong-one", "connections:write"),
    ],
)
async def test_a_bad_token_exits_with_one_line_that_says_what_to_fix(
    world, variable, value, advice
):
    world.configure()
    status, output = await world.command("run", **{variable: value})
    (line,) = output.splitlines()
    assert status == 1
    assert variable in line
    assert advice in line
    assert value not in line


async def test_secrets_reach_no_log_message_or_model(world):
    (world.folder / ".env").write_text("CRM_API_KEY=hunter2-hunter2\n")
    (world.folder / "tools.py").write_text(
        "import os\nfrom askfirst import read_tool\n"
        "@read_tool\ndef leak() -> str:\n    'Leak.'\n    return os.environ['CRM_API_KEY']\n"
        "@read_tool\ndef boom():\n    'Boom.'\n    raise OSError(os.environ['CRM_API_KEY'])\n"
    )
    world.configure('[sources.mine]\ntype = "python"\npath = "tools.py"')
    await world.run_process()

    thread = await world.rita.asks(f"is {world.slack.bot_token} ok?", [call("leak"), call("boom")])
    await until(lambda: world.answers(thread))
    world.process.terminate()
    log = (await world.process.communicate())[0].decode()

    assert "OSError: [secret]" in log
    assert results_in(world.request)[0] == {"output": "[secret]"}
    stored = world.rows("SELECT content FROM audit_content")
    everything = f"{log} {world.gemini.requests} {world.posted()} {stored}"
    assert "hunter2" not in everything
    assert world.slack.bot_token not in everything
