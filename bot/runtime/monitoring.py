"""`/healthz`, `/readyz` and `/metrics`."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import structlog
from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, Gauge, generate_latest

from askfirst.bot.runtime.settings import Monitoring
from askfirst.storage.records import CallState
from askfirst.storage.sql import Unavailable
from askfirst.storage.store import Store
from askfirst.storage.usage import EVERYONE

log = structlog.get_logger()

PROBE_SECONDS = 3.0
_CALLS = Gauge("askfirst_calls", "Calls that are open or unknown.", ["state"])
_OUTBOX = Gauge("askfirst_outbox", "Messages not yet delivered to Slack.")
_TOKENS = Gauge("askfirst_tokens_today", "Tokens since midnight UTC.")
_PAUSED = Gauge("askfirst_paused", "Whether writes are paused.")
_UP = Gauge("askfirst_up", "Whether a part works.", ["part"])
_COUNTED_STATES = (CallState.PENDING, CallState.APPROVED, CallState.RUNNING, CallState.UNKNOWN)


class PortTaken(Exception):
    """The message says what to change."""


class Monitor:
    def __init__(
        self,
        store: Store,
        needed: Callable[[], dict[str, bool]],
        sources: Callable[[], dict[str, bool]],
    ) -> None:
        """Each function returns which parts are up. Only the `needed` ones decide readiness."""
        self._store, self._needed, self._sources = store, needed, sources

    @asynccontextmanager
    async def serving(self, settings: Monitoring) -> AsyncIterator[None]:
        app = web.Application()
        app.router.add_get("/healthz", self._alive)
        app.router.add_get("/readyz", self._ready)
        app.router.add_get("/metrics", self._metrics)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            try:
                if settings.port:
                    await web.TCPSite(runner, settings.host, settings.port).start()
            except OSError as error:
                problem = (
                    f"Cannot serve health checks on {settings.host}:{settings.port}: "
                    f"{error.strerror}. Change `port` under [monitoring]."
                )
                if "port" in settings.model_fields_set:
                    raise PortTaken(problem) from None
                log.warning(problem)
            yield
        finally:
            await runner.cleanup()

    async def _alive(self, request: web.Request) -> web.Response:
        return web.json_response({"alive": True})

    async def _ready(self, request: web.Request) -> web.Response:
        parts = await self._parts()
        return web.json_response(parts, status=200 if all(parts.values()) else 503)

    async def _metrics(self, request: web.Request) -> web.Response:
        sources = {f"source {name}": is_up for name, is_up in self._sources().items()}
        parts = await self._parts()
        _UP.clear()
        for part, is_up in (parts | sources).items():
            _UP.labels(part).set(is_up)
        read = self._store.read
        with suppress(Unavailable):
            for state in _COUNTED_STATES:
                _CALLS.labels(state).set(await read.calls.count(state))
            _OUTBOX.set(await read.outbox.count())
            _TOKENS.set((await read.usage.spent_today("", ""))[EVERYONE])
            _PAUSED.set((await self._store.switches()).is_paused)
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _parts(self) -> dict[str, bool]:
        with suppress(Unavailable, TimeoutError):
            await asyncio.wait_for(self._store.probe(), PROBE_SECONDS)
            return {"database": True} | self._needed()
        return {"database": False} | self._needed()
