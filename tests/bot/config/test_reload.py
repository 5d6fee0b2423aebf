"""A reload runs a tool file on a thread, unless it needs the event loop's own."""

import pytest

from askfirst.bot.demo.gemini.server import call

SOURCE = '[sources.own]\ntype = "python"\npath = "own.py"\n'
TOOL = """
import threading
from askfirst import read_tool
{setup}
ON_MAIN = threading.current_thread() is threading.main_thread()

@read_tool
async def where() -> bool:
    "Where it was loaded."
    {use}
    return ON_MAIN
"""


@pytest.mark.parametrize(
    ("setup", "use", "is_on_main"),
    [
        ("", "", False),
        ("import asyncio; LOOP = asyncio.get_running_loop()", "", True),
        ("import signal; signal.signal(signal.SIGUSR2, signal.SIG_DFL)", "", True),
        ("import sqlite3; DB = sqlite3.connect(':memory:')", "DB.execute('SELECT 1')", True),
    ],
)
async def test_a_file_that_loads_at_the_start_also_reloads(world, setup, use, is_on_main):
    (world.folder / "own.py").write_text(TOOL.format(setup=setup, use=use))
    await world.start(SOURCE)
    assert "Reloaded" in await world.admin.runs("reload")
    await world.rita.asks("where?", call("where"))
    assert world.result == {"output": is_on_main}
