"""Running the sources. One that goes down loses only its own tools, and is retried."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

import structlog
from tenacity import AsyncRetrying, retry_if_result, wait_exponential

from askfirst.tools.labels import label_problem
from askfirst.tools.registry import Registry, suggestion
from askfirst.tools.sources.base import Source, SourceUnavailable, sentences
from askfirst.tools.tool import DefinitionError, Tool

log = structlog.get_logger()

BACKOFF = wait_exponential(multiplier=0.5, max=30)
STABLE_SECONDS = 60.0  # A source that was up this long is retried at once.
STARTUP_SECONDS = 120.0  # After this long, the bot starts without a source that is still loading.
CANCEL_AGAIN_SECONDS = 5.0


@asynccontextmanager
async def run_sources(
    sources: Iterable[Source[Any]],
) -> AsyncIterator[tuple[Registry, dict[str, str]]]:
    """Yields after each source's first attempt: the tools, and definition errors by source."""
    registry = Registry({})
    supervisors = {source.name: _Supervisor(source, registry) for source in sources}
    tasks = [asyncio.create_task(supervisor.run()) for supervisor in supervisors.values()]
    try:
        await asyncio.gather(*(each.wait_for_first_attempt() for each in supervisors.values()))
        errors = {name: each.error for name, each in supervisors.items() if each.error}
        yield registry, errors or _option_errors(registry)
    finally:
        for supervisor in supervisors.values():
            supervisor.is_finished = True
        await wait_uninterrupted(asyncio.create_task(_cancel(tasks)))


def _option_errors(registry: Registry) -> dict[str, str]:
    """A label's read may belong to any source, so labels are checked once all have loaded."""
    return {
        source: problem
        for source, tools in registry.sources.items()
        for tool in tools
        if (problem := label_problem(tool, registry) or _record_problem(tool))
    }


def _record_problem(tool: Tool) -> str | None:
    if tool.record and tool.parallel == 1:
        return f"{tool.name}: `record` has no effect without `parallel`."
    for name in tool.record:
        if name not in (known := tool.schema["properties"]):
            close = suggestion(str(name), known)
            return f"{tool.name}: `record` has `{name}`, which is not one of its arguments.{close}"
    return None


class _Supervisor:
    def __init__(self, source: Source[Any], registry: Registry) -> None:
        self._source, self._registry = source, registry
        self._attempted = asyncio.Event()
        self._has_published = False
        self.is_finished = False
        self.error: str | None = None  # a DefinitionError from the first attempt
        registry.put(source.name, ())

    async def run(self) -> None:
        while not self.is_finished:  # Each round starts the back-off again.
            await AsyncRetrying(wait=BACKOFF, retry=retry_if_result(bool))(self._attempt)

    async def wait_for_first_attempt(self) -> None:
        try:
            await asyncio.wait_for(self._attempted.wait(), STARTUP_SECONDS)
        except TimeoutError:
            self._mark_down(f"It has not loaded its tools in {STARTUP_SECONDS:g} seconds.")

    async def _attempt(self) -> bool:
        """Run the source once. Returns whether to back off before the next attempt."""
        started = time.monotonic()
        try:
            await self._source.run(self._publish)
            if not self._has_published:
                raise DefinitionError("Its `run` method returned without calling `publish`.")
            self.is_finished = True
            return False
        except (SourceUnavailable, DefinitionError) as error:
            reason = self._source.scrub(str(error)) or type(error).__name__
            if isinstance(error, DefinitionError) and not self._attempted.is_set():
                self.error, self.is_finished = reason, True
                self._attempted.set()
        except Exception as error:
            log.exception("a source broke", source=self._source.name)
            reason = f"It raised {type(error).__name__}. See the bot's log."
        if self.is_finished:  # Also true if the source turned its cancellation into an error.
            return False
        self._mark_down(reason)
        return time.monotonic() - started < STABLE_SECONDS

    def _publish(self, tools: Iterable[Tool], skipped: Iterable[str] = ()) -> None:
        if not isinstance(tools, Iterable):
            raise DefinitionError("`publish` takes a list of tools, even if there is only one.")
        name, tools = self._source.name, list(tools)
        if not all(isinstance(tool, Tool) for tool in tools):
            raise DefinitionError("It published something that is not a tool. Add its decorator.")
        self._registry.put(name, tools, map(self._source.scrub, sentences(skipped)))
        for why in self._registry.skipped[name]:
            log.warning("a tool was skipped", source=name, why=why)
        self._has_published = True
        self._attempted.set()

    def _mark_down(self, reason: str) -> None:
        if self._registry.down.get(self._source.name) != reason:
            log.warning("a source is down", source=self._source.name, why=reason)
        self._registry.mark_down(self._source.name, reason)
        self._attempted.set()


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
    """Cancel repeatedly, because a library can swallow a cancellation."""
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=CANCEL_AGAIN_SECONDS)
