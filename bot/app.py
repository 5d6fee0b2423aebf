"""Starting the bot, and stopping it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

import structlog

from askfirst.bot.admin import restore
from askfirst.bot.approvals.new_settings import update_approvers
from askfirst.bot.config import checks
from askfirst.bot.config.assembly import Setup
from askfirst.bot.config.errors import SettingsError
from askfirst.bot.config.loader import Config
from askfirst.bot.config.reload import SetupManager
from askfirst.bot.models.retries import Sleep
from askfirst.bot.runtime import metrics
from askfirst.bot.runtime.monitoring import Monitor, PortTaken
from askfirst.bot.slack import connection
from askfirst.bot.slack.api import open_api
from askfirst.bot.slack.delivery.outbox import recover_outbox
from askfirst.bot.slack.listeners import bolt_app
from askfirst.bot.wiring import Bot
from askfirst.storage.database import open_store
from askfirst.storage.store import Clock

log = structlog.get_logger()

SWEEP_SECONDS = 0.5
MAINTENANCE_SECONDS = 60.0
SHUTDOWN_SECONDS = 30.0


@asynccontextmanager
async def running(
    config: Config,
    *,
    reread: Callable[[], Config] | None = None,
    clock: Clock = time.time,
    monotonic: Clock = time.monotonic,
    sleep: Sleep = asyncio.sleep,
    shutdown_seconds: float = SHUTDOWN_SECONDS,
) -> AsyncIterator[Bot]:
    """Run the bot for the length of the block. At its end, running writes may finish."""
    settings = config.settings
    secrets = config.environment.slack(settings)
    async with AsyncExitStack() as stack:
        setups = SetupManager(reread or config.reread, sleep)
        stack.push_async_callback(setups.close)
        await setups.open(config)
        store = await stack.enter_async_context(open_store(settings.database, clock))
        store.measure_waits_with(monotonic)
        api = await stack.enter_async_context(open_api(settings.slack.api_url, secrets.bot_token))
        identity = await connection.check_bot_token(api)
        connection.check_scopes(identity, require_all=False)

        bot = Bot(setups, store, api, identity)
        await _recover(bot, setups.current)
        store.waker = bot.workers.wake
        store.on_event = partial(_on_event, bot)
        # These run from last to first: stop commands, let writes finish, then stop jobs.
        stack.push_async_callback(bot.indicators.stop)
        stack.push_async_callback(bot.workers.stop)
        stack.push_async_callback(bot.executor.drain, shutdown_seconds)
        stack.push_async_callback(bot.commands.stop)
        stack.push_async_callback(bot.listeners.interactions.stop)
        app = bolt_app(api, identity, secrets.signing_secret, bot.listeners)
        is_connected = await stack.enter_async_context(
            connection.socket_mode(
                app,
                bot.listeners.on_event,
                api,
                secrets.app_token,
                is_only_process=not store.is_shared,
            )
            if secrets.app_token
            else connection.http_mode(app, settings.slack.host, settings.slack.port)
        )
        monitor = Monitor(
            store,
            lambda: {"slack": is_connected(), "workers": bot.workers.is_running},
            lambda: {name: name not in bot.gate.tools.down for name in bot.gate.tools.sources},
        )
        try:
            await stack.enter_async_context(monitor.serving(settings.monitoring))
            if settings.api:
                from askfirst.bot.api.server import serving  # It brings in a web server.

                server = serving(settings.api, bot.clients, bot.api_calls)
                bot.api_address = await stack.enter_async_context(server)
        except PortTaken as problem:
            raise SettingsError(str(problem)) from None
        bot.workers.start()
        async with store.write() as tx:
            await tx.wake_unfinished()
        await stack.enter_async_context(bot.jobs.every(SWEEP_SECONDS, bot.sweep))
        await stack.enter_async_context(
            bot.jobs.every(MAINTENANCE_SECONDS, bot.maintain, first_after=1)
        )
        if store.is_shared:
            await stack.enter_async_context(bot.jobs.every(1, bot.follow_reloads))
        log.info(
            "askfirst is ready",
            workspace=identity.team_name,
            by="Socket Mode" if secrets.app_token else f"HTTP, port {settings.slack.port}",
            model=setups.current.agent_config.model.name,
            tools=len(bot.gate.tools),
            **({"api": bot.api_address} if bot.api_address else {}),
        )
        yield bot


def _on_event(bot: Bot, event: str) -> None:
    metrics.EVENTS.labels(event).inc()
    bot.api_calls.waiters.notice(event)


async def _recover(bot: Bot, setup: Setup) -> None:
    """Go on from where the last process stopped."""
    async with bot.store.write() as tx:
        if (writes := await restore.at_start(tx)) is not None:
            log.warning("this database is a backup; its open writes are now unknown", writes=writes)
    for mistake in (*setup.mistakes(), *await checks.failures(setup.config, setup.tools)):
        log.warning(mistake)
    await bot.store_schedules()
    changes = await bot.audit_setup("start")
    await bot.follow_reloads()
    await bot.executor.recover()
    await recover_outbox(bot.store)
    if changes:
        await update_approvers(bot.store, bot.gate)
