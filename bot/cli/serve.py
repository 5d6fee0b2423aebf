"""`askfirst run` and `askfirst demo`: start, and keep going until a signal."""

import asyncio
import gc
import shlex
import signal
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from askfirst.bot import app
from askfirst.bot.api import connecting
from askfirst.bot.config.loader import load
from askfirst.bot.runtime import logs

# How long a busy thread keeps the loop waiting. The loop waits again after every SQL statement, so
# Python's 5 ms would add up to a late acknowledgement.
SWITCH_SECONDS = 0.0002


async def serve_bot(path: Path) -> None:
    config = load(path)
    config.export_variables()
    default = "text" if sys.stderr.isatty() else "json"
    log_format = config.settings.monitoring.log_format or default
    logs.configure(config.scrub, as_json=log_format == "json")
    async with _until_signal() as wait, app.running(config):
        gc.freeze()  # objects from start-up live for good, so the collector can skip them
        gc.set_threshold(20_000)  # most of a turn's objects are freed before a collection
        sys.setswitchinterval(SWITCH_SECONDS)
        await wait()


async def serve_demo(
    path: Path | None, port: int | None, language: str | None, *, open_browser: bool
) -> None:
    from askfirst.bot.demo.launch import running_demo

    async with _until_signal() as wait, running_demo(path, port, language) as demo:
        print(f"The demo is ready at {demo.url}")
        print(f"Model: {demo.model_note}")
        if path:
            print(f"Your tools from {path} really run. Slack and the bot's database are local.")
        print(f"Your own agent can ask too, at {demo.api_url}/mcp with the token {demo.api_token}")
        for agent, line in connecting.lines(demo.api_url, demo.api_token).items():
            print(f"  {agent}:\n    {line}")
        print("Its log is deleted when it stops. Until then you can list, export or verify it:")
        print(f"  askfirst log verify --config {shlex.quote(str(demo.log_settings))}")
        print("Press Ctrl-C to stop.", flush=True)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(demo.url,), daemon=True).start()
        await wait()


@asynccontextmanager
async def _until_signal() -> AsyncIterator[Callable[[], Awaitable[None]]]:
    """Yields a function that waits for a signal. A signal before it is called cancels start-up.

    The first signal asks for an orderly stop. A second one ends the process at once.
    """
    loop, stopped = asyncio.get_running_loop(), asyncio.Event()
    names = (signal.SIGINT, signal.SIGTERM)
    start = asyncio.timeout(None)
    is_starting = True

    def stop() -> None:
        stopped.set()
        if is_starting:
            start.reschedule(0)
        for name in names:
            loop.remove_signal_handler(name)
            signal.signal(name, signal.SIG_DFL)

    async def wait() -> None:
        nonlocal is_starting
        is_starting = False
        if not start.expired():
            start.reschedule(None)  # a signal that has just come must not cut the stop short
        await stopped.wait()

    with suppress(NotImplementedError):  # on Windows, Ctrl-C cancels the task instead
        for name in names:
            loop.add_signal_handler(name, stop)
    try:
        async with start:
            yield wait
    except TimeoutError:
        if not start.expired():
            raise
    finally:
        is_starting = False
