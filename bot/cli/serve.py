"""`askfirst run` and `askfirst demo`: start, and keep going until a signal."""

import asyncio
import gc
import shlex
import signal
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from askfirst.bot import app
from askfirst.bot.config.loading import load
from askfirst.bot.runtime import logs


async def serve_bot(path: Path) -> None:
    config = load(path)
    config.export_variables()
    log_format = config.settings.monitoring.log_format or (
        "text" if sys.stderr.isatty() else "json"
    )
    logs.configure(config.scrub, as_json=log_format == "json")
    async with _signals() as stopped, app.running(config):
        gc.freeze()  # what has been loaded stays, so the collector need not walk it again
        gc.set_threshold(20_000)  # most of what a turn makes is gone before a collection is due
        await stopped.wait()


async def serve_demo(path: Path | None, port: int | None, *, open_browser: bool) -> None:
    from askfirst.bot.demo.stage import staged

    async with _signals() as stopped, staged(path, port) as stage:
        print(f"The demo is ready at {stage.url}")
        print(f"Model: {stage.model_note}")
        if path:
            print(f"Your tools from {path} really run. Slack and the bot's database are local.")
        print("Its log is deleted when it stops. Until then you can list, export or verify it:")
        print(f"  askfirst log verify --config {shlex.quote(str(stage.log_settings))}")
        print("Press Ctrl-C to stop.", flush=True)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(stage.url,), daemon=True).start()
        await stopped.wait()


@asynccontextmanager
async def _signals() -> AsyncIterator[asyncio.Event]:
    """The first signal asks for an orderly stop. A second one ends the process at once."""
    loop, stopped = asyncio.get_running_loop(), asyncio.Event()
    names = (signal.SIGINT, signal.SIGTERM)

    def stop() -> None:
        stopped.set()
        for name in names:
            loop.remove_signal_handler(name)
            signal.signal(name, signal.SIG_DFL)

    with suppress(NotImplementedError):  # on Windows, Ctrl-C cancels the task instead
        for name in names:
            loop.add_signal_handler(name, stop)
    yield stopped
