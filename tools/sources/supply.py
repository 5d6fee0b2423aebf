"""Keeping a registry supplied. A source that is down loses its own tools, and is tried again."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

import structlog

from askfirst.tools.registry import Registry
from askfirst.tools.sources.source import Down, Outlet, Source
from askfirst.tools.tool import DefinitionError

log = structlog.get_logger()

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 30.0
STEADY_SECONDS = 60.0  # a source that stayed up this long is tried again at once
CANCEL_AGAIN_SECONDS = 5.0


@asynccontextmanager
async def supplied(
    sources: Mapping[str, Source], scrub: Callable[[str], str]
) -> AsyncIterator[tuple[Registry, dict[str, str]]]:
    """Once every source has had one try: the registry, and the wrongly defined sources' faults."""
    registry = Registry(dict.fromkeys(sources, ()))
    faults: dict[str, str] = {}
    tried = {name: asyncio.Event() for name in sources}
    stopping = False

    async def keep(name: str, source: Source) -> None:
        pause, now = FIRST_PAUSE, asyncio.get_running_loop().time

        def offered() -> None:
            for why in registry.skipped[name]:
                log.warning("a tool was skipped", source=name, why=why)
            tried[name].set()

        while True:
            started = now()
            try:
                return await source.serve(Outlet(name, scrub, registry, offered))
            except (Down, DefinitionError) as error:
                trouble = scrub(str(error))
                if isinstance(error, DefinitionError) and not tried[name].is_set():
                    faults[name] = trouble
                    return None
            except Exception as error:
                log.exception("a source broke", source=name)
                trouble = f"It raised {type(error).__name__}. See the bot's log."
            finally:
                tried[name].set()
            if stopping:  # the source turned its cancellation into an error
                return None
            if registry.troubles.get(name) != trouble:
                log.warning("a source is down", source=name, why=trouble)
            registry.withdraw(name, trouble)
            pause = FIRST_PAUSE if now() - started > STEADY_SECONDS else pause
            await asyncio.sleep(pause)
            pause = min(pause * 2, LONGEST_PAUSE)

    tasks = [asyncio.create_task(keep(*named)) for named in sources.items()]
    try:
        for event in tried.values():
            await event.wait()
        yield registry, faults
    finally:
        stopping = True
        await wait_uninterrupted(asyncio.create_task(_cancel(tasks)))


async def wait_uninterrupted(task: asyncio.Task[Any]) -> None:
    """Wait for clean-up to end. A cancellation that comes meanwhile is raised afterwards."""
    cancellation = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation:
        raise cancellation


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    """Again if need be, since a library can swallow a cancellation."""
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=CANCEL_AGAIN_SECONDS)
