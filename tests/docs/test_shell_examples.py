"""The commands in the docs are real ones, and those that need no other machine are run."""

import asyncio
import os
import re
import shlex
import sys
from pathlib import Path

import pytest
import typer

from askfirst.bot import cli
from askfirst.bot.demo.gemini.server import call, text
from manual import PAGES, ROOT, examples
from world import results_in

REFUND = call("refund_order", order_id=1003, amount=20, reason="dented")


def test_every_command_and_option_in_the_docs_exists():
    script = "\n".join(code for page in PAGES for code in examples(page, "sh")).replace("\\\n", "")
    lines = re.findall(r"(?:^|bin/|=\S+ )askfirst ([^>#\n]+)", script, re.M)
    assert len(lines) > 15
    for line in lines:
        command, words = typer.main.get_command(cli.app), shlex.split(line)
        while words and words[0] in getattr(command, "commands", ()):
            command = command.commands[words.pop(0)]
        assert not getattr(command, "commands", ()), line
        command.make_context("askfirst", words)
    targets = " ".join(re.findall(r"^make ([a-z -]+)", script, re.M)).split()
    assert set(targets) <= set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M))


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("page", "heading", "shown"),
    [
        ("docs/audit.md", None, "The chain is whole from entry 1"),
        ("docs/approvals.md", None, "1 of admins"),
        ("docs/evals.md", None, "ok 3/3"),
        ("docs/operations.md", "Backups", "Wrote backups/"),
    ],
)
async def test_the_commands_run(world, page, heading, shown):
    world.gemini.script = lambda request: [text("Done.") if results_in(request) else REFUND]
    await world.start()
    await world.admin.clicks(await world.rita.proposes(), "Approve")
    await world.stop()
    (world.folder / "backups").mkdir()
    script = "".join(examples(page, "sh", heading))
    if heading == "Backups":
        script += "".join(examples(page, "sh", "Restoring"))
    here = {" 42": " 1", "U0123ABCD": "URITA", "/backups": "backups", "2026-10-01": "1d"}
    for theirs, ours in here.items():
        script = script.replace(theirs, ours)

    path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    shell = await asyncio.create_subprocess_exec(
        *("sh", "-ec", script),
        cwd=world.folder,
        env={"PATH": path} | world.variables,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output = (await shell.communicate(b"y\n"))[0].decode()  # `log forget` asks first
    assert shell.returncode == 0, output
    assert shown in output, output
