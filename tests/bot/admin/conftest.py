import asyncio

import pytest
from typer.testing import CliRunner

from askfirst.bot import cli
from askfirst.bot.cli import db, evals, log
from askfirst.bot.config.loader import load


@pytest.fixture
def terminal(world, monkeypatch):
    """Runs a command in this process, which is quicker than `world.command`. Gives its output."""
    for module in (db, evals, log):
        monkeypatch.setattr(module, "load_config", lambda path: load(path, world.variables))

    async def run(line, *, status=0, typed=None):
        arguments = ["--config", str(world.folder / "askfirst.toml"), *line.split()]
        result = await asyncio.to_thread(
            CliRunner().invoke, cli.app, arguments, typed, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result.output if status else result.stdout

    return run
