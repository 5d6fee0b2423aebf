"""Makes the databases under `stored/` by running the release, commit de96ea7.

The tests need only its output. To run it again, from the top of this repository:

    git worktree add ../release de96ea7
    make -C ../release .venv/installed-dev
    PYTHONPATH=../release/tests/support ../release/.venv/bin/python tests/upgrade/generate.py

It uses the release's own stand-ins and internal names, so it does not run on later code.
"""

import asyncio
import copy
import json
import re
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import askfirst
from askfirst.bot.demo.gemini.server import call, text
from askfirst.bot.demo.slack.server import Fault
from servers import Postgres
from world import GENERAL, MENTION, World, buttons, until

RELEASE = "de96ea7"
STORED = Path(__file__).with_name("stored")
COLUMNS = {
    "credit": ("account", "amount"),
    "pay": ("supplier", "amount"),
    "reprice": ("sku", "cents"),
}
REASON = "Deny with a reason…"
QUEUED = "SELECT id FROM outbox WHERE purpose IN ('answer', 'card')"
MESSAGE = '{"type": "message"'  # in slack.json, each starts a line


async def everyday(release):
    """Requests in every state that a working bot leaves them in."""
    world, propose = release.world, release.propose
    rita, finn, fay, lena = world.rita, world.finn, world.fay, world.lena

    await finn.clicks(await propose("half approved", "close_account", account="acme"), "Approve")

    together = (call("reprice", sku="kettle", cents=900), call("pay", supplier="mill", amount=70))
    first, second = world.cards(await rita.asks("reprice it, then pay", list(together)))
    release.cards |= {"first of two": first, "second of two": second}

    await finn.clicks(await propose("done", "reprice", sku="mug", cents=700), "Approve")

    edited = await propose("edited", "reprice", sku="lamp", cents=600)
    await finn.edits(edited, cents="650")

    await finn.clicks(await propose("denied", "pay", supplier="quarry", amount=9), REASON)
    (reason,) = (block["block_id"] for block in finn.form["blocks"] if block["type"] == "input")
    await finn.submits(**{reason: "They were paid last week."})

    release.change_data(reply_is_lost=["farm", "dairy", "forge", "bakery", "brewery"])
    await finn.clicks(await propose("unknown", "pay", supplier="farm", amount=40), "Approve")
    settled = await propose("settled", "pay", supplier="dairy", amount=41)
    await finn.clicks(settled, "Approve")
    await lena.clicks(settled, "It happened")
    retried = await propose("tried twice", "pay", supplier="brewery", amount=42)
    await finn.clicks(retried, "Approve")
    await finn.clicks(retried, "Propose again")
    release.cards["second try"] = world.cards()[-1]

    await rita.asks("credit them", call("credit", account="north", amount=100))
    await rita.asks("credit them", call("credit", account="south", amount=50))

    await rita.asks("a raise for Zebedee", call("set_salary", employee="Zebedee", amount=91234))
    release.cards["private"] = fay.inbox[-1]

    erased = await world.sam.proposes(call("pay", supplier="okapi", amount=8))
    await finn.clicks(release.remember("erased", erased), "Approve")
    await world.admin.runs("forget USAM")

    # The release cannot export writes once it holds a sheet, so sheets come last.
    await release.export("writes.jsonl", "--writes")
    await release.export("writes.csv", "--writes", "--format", "csv")

    sheet = await release.upload("unknown sheet", "pay", "mine,1", "forge,2", "dock,3")
    await finn.clicks(sheet, "Approve")
    sheet = await release.upload("settled sheet", "pay", "orchard,4", "bakery,5")
    await finn.clicks(sheet, "Approve")
    await lena.clicks(sheet, "It did not")
    release.change_data(reply_is_lost=[])
    await release.upload("pending sheet", "reprice", "cup,110", "ghost,5", "bowl,120")
    rows = ("east,10", "west,20", "nowhere,lots", "centre,30")
    await rita.clicks(await release.upload("finished sheet", "credit", *rows), "Approve")

    await rita.asks("what does a mug cost?", call("get_price", sku="mug"))


async def paused(release):
    """An admin pauses writes while a sheet's second row runs."""
    world = release.world
    await world.rita.asks("credit them", call("credit", account="north", amount=100))
    held = await release.propose("held", "pay", supplier="mill", amount=70)
    rows = ("east,10", "nowhere,lots", "west,20", "east,10", "centre,30", "coast,40")
    sheet = await release.upload("sheet", "credit", *rows)

    release.change_data(hanging=["west"])
    await world.rita.hasty.click(sheet, "Approve")
    await until(lambda: "Stop" in buttons(sheet) and release.has_run("west"))
    await world.admin.hasty.command(GENERAL, "/askfirst pause")
    await until(lambda: "paused" in str(world.rows("SELECT * FROM switches")))
    release.change_data(hanging=[])
    await world.settle()
    await world.finn.clicks(held, "Approve")


async def interrupted(release):
    """The bot stops with work of every kind acknowledged and unfinished."""
    world = release.world
    rita, finn = world.rita, world.finn
    clicked = await release.propose("clicked", "pay", supplier="mill", amount=70)
    running = await release.propose("running", "close_account", account="acme")
    sheet = await release.upload("running sheet", "reprice", "cup,110", "mug,120", "bowl,130")
    await finn.clicks(running, "Approve")
    await rita.runs("run credit")

    release.change_data(hanging=["acme", "mug"])
    await world.fay.hasty.click(running, "Approve")
    await finn.hasty.click(sheet, "Approve")
    await until(lambda: release.has_run("acme") and release.has_run("mug"))
    await until(lambda: "Stop" in buttons(sheet) and not world.rows("SELECT id FROM outbox"))

    # Slack takes one answer but its reply is lost. It then refuses everything for a while.
    world.slack.faults["chat.postMessage"].append(Fault(reply_is_lost=True))
    for method in ("chat.postMessage", "conversations.replies"):
        world.slack.faults[method].extend([Fault(retry_after=30)] * 20)
    for question, reply in (
        ("answered once", "This answer reached Slack."),
        ("never answered", "This answer never reached Slack."),
        ("never shown", call("pay", supplier="farm", amount=40)),
    ):
        queued = len(world.rows(QUEUED))
        world.replies.append(reply)
        release.threads[question] = await rita.hasty.say(GENERAL, f"{MENTION} {question}")
        await until(lambda queued=queued: len(world.rows(QUEUED)) > queued)
        await until(lambda: world.answers(release.threads["answered once"]))

    # What is acknowledged after the workers have stopped is only stored.
    await world.bot.executor.drain(0)
    await world.bot.workers.stop()
    release.change_data(hanging=[])
    await finn.hasty.click(clicked, "Approve")
    await rita.hasty.submit({"account": "north", "amount": "100"})
    assert len(world.rows("SELECT id FROM clicks")) == 1
    assert len(world.rows("SELECT id FROM orders WHERE tool <> ''")) == 1


class Release:
    """The released bot at work, and the names by which the tests will find its messages."""

    def __init__(self, world, folder):
        self.world, self.folder = world, folder
        self.cards, self.first_buttons, self.threads = {}, {}, {}
        self.data = world.folder / "data.json"

    async def start(self):
        world = self.world
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        shutil.copy(STORED / "tools.py", world.folder)
        prices = dict.fromkeys(("kettle", "mug", "lamp", "cup", "bowl"), 500)
        data = {"prices": prices, "runs": [], "hanging": [], "reply_is_lost": []}
        self.data.write_text(json.dumps(data))
        # The answers repeat nothing, so that a name is stored only where the bot itself puts it.
        reply = world.gemini.script
        world.gemini.script = lambda request: reply(request) if world.replies else [text("Noted.")]
        await world.start((STORED / "settings.toml").read_text())

    def change_data(self, **changes):
        self.data.write_text(json.dumps(json.loads(self.data.read_text()) | changes))

    def has_run(self, target):
        return any(run["target"] == target for run in json.loads(self.data.read_text())["runs"])

    def remember(self, name, card):
        self.cards[name], self.first_buttons[name] = card, copy.deepcopy(card["blocks"][-2])
        return card

    async def propose(self, name, tool, **arguments):
        return self.remember(name, await self.world.rita.proposes(call(tool, **arguments)))

    async def upload(self, name, tool, *rows):
        columns = {column: column for column in COLUMNS[tool]}
        proposal = call("apply_sheet", file="rows.csv", tool=tool, columns=columns)
        files = {"rows.csv": "\n".join([",".join(columns), *rows]).encode()}
        return self.remember(name, await self.world.rita.proposes(proposal, files=files))

    async def export(self, name, *options):
        status, output = await self.world.command("log", "export", *options)
        assert status == 0, output
        (self.folder / name).write_bytes(output.encode())

    async def save(self):
        world, folder = self.world, self.folder
        await world._running.aclose()  # `world.stop` would also change some rows
        assert world.gemini.refusals == []
        dump = postgres_dump(world) if world.postgres else sqlite_dump(world)
        assert str(world.folder) not in dump
        (folder / "database.sql").write_text(dump, "utf-8")
        shutil.copy(self.data, folder)
        await self.export("log.jsonl")

        slack = {
            "stopped_at": time.time(),
            "signing_key": world.gemini.signing_key.hex(),  # of the stand-in model's signatures
            "cards": self.cards,
            "first_buttons": self.first_buttons,
            "threads": self.threads,
            "messages": world.workspace.messages,
            "files": {f.id: [f.name, f.data.decode()] for f in world.workspace.files.values()},
        }
        written = json.dumps(slack, ensure_ascii=False).replace(MESSAGE, f"\n{MESSAGE}")
        (folder / "slack.json").write_text(f"{written}\n", "utf-8")


def sqlite_dump(world):
    with closing(sqlite3.connect(world.folder / "askfirst.db")) as database:
        (mode,) = database.execute("PRAGMA journal_mode").fetchone()
        return "\n".join([f"PRAGMA journal_mode = {mode};", *database.iterdump(), ""])


def postgres_dump(world):
    """Of Procrastinate's objects only the waiting jobs are kept. The library can make the rest."""
    program = world.postgres.programs / "pg_dump"
    command = (program, "--inserts", "--no-owner", world.postgres.url(world.database))
    dump = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    body = dump.partition("--\n-- PostgreSQL database dump complete")[0]
    _, *parts = re.split(r"^--\n-- (.*Name: .*)\n--\n", body, flags=re.M)
    kept = [
        re.sub(r"^SET default_table.*\n", "", statements, flags=re.M).strip()
        for heading, statements in zip(parts[::2], parts[1::2], strict=True)
        if "procrastinate" not in heading.lower() + statements
        or re.match(
            r"Data for Name: procrastinate_jobs;|.*jobs_id_seq; Type: SEQUENCE SET", heading
        )
    ]
    return "\n".join(filter(None, kept)) + "\n"


async def main():
    code = Path(askfirst.__file__).parent
    commit = ["git", "describe", "--always", "--dirty", "--exclude=*", "--abbrev=7"]
    found = subprocess.check_output(commit, cwd=code, text=True)
    if found.strip() != RELEASE:
        raise SystemExit(f"This is commit {found.strip()}. Run it with the Python of {RELEASE}.")
    with Postgres() as postgres:
        for kind, server in (("sqlite", None), ("postgres", postgres)):
            for scenario in (everyday, paused, interrupted):
                with tempfile.TemporaryDirectory() as folder:
                    async with World(Path(folder), server) as world:
                        release = Release(world, STORED / kind / scenario.__name__)
                        await release.start()
                        await scenario(release)
                        await release.save()


if __name__ == "__main__":
    asyncio.run(main())
