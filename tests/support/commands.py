"""Runs askfirst's commands in forks of one process, since the imports take longer than most do."""

import asyncio
import atexit
import gc
import importlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

MAX_SECONDS = 60
PRELOADED = (
    *("askfirst.bot.cli.doctor", "askfirst.bot.cli.log", "askfirst.bot.cli.tools"),
    *("askfirst.bot.cli.evals", "askfirst.bot.cli.db", "askfirst.bot.cli.rules"),
    *("askfirst.bot.models.gemini", "askfirst.tools.sources.email.source", "httpcore2"),
)


def inherited():
    return {name: value for name, value in os.environ.items() if name in ("PATH", "HOME", "LANG")}


async def run(arguments, folder, variables):
    """The command's exit status, and all that it printed."""
    with tempfile.TemporaryDirectory() as scratch:
        output, status = Path(scratch, "output"), Path(scratch, "status")
        request = [list(map(str, arguments)), str(folder), variables, scratch]
        print(json.dumps(request), file=_server().stdin, flush=True)
        async with asyncio.timeout(MAX_SECONDS * 2):
            while not (status.exists() and (code := status.read_text())):
                await asyncio.sleep(0.005)
        return int(code), output.read_bytes().decode()


@cache
def _server():
    server = subprocess.Popen(
        [sys.executable, __file__], stdin=subprocess.PIPE, text=True, env=inherited()
    )
    atexit.register(server.communicate)
    return server


def _become_command(arguments, folder, variables, scratch):
    """This process only waits for a fork of itself, to write down how that ends."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        Path(scratch, "status").write_text(str(code))
        os._exit(0)
    signal.alarm(MAX_SECONDS)
    os.chdir(folder)
    os.environ.update(variables)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(output := os.open(Path(scratch, "output"), os.O_WRONLY | os.O_CREAT), 1)
    os.dup2(output, 2)
    sys.stdin, sys.argv = open(0, closefd=False), ["askfirst", *arguments]  # noqa: SIM115
    sys.exit(importlib.import_module("askfirst.bot.cli").main())


if __name__ == "__main__":
    del sys.path[0]  # A tool file must not find the tests' modules.
    for name in PRELOADED:
        importlib.import_module(name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for line in sys.stdin:
        if not os.fork():
            _become_command(*json.loads(line))
