"""The one place where the parts are wired together."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

import structlog

from askfirst.bot.admin.reports import Reports
from askfirst.bot.agent.loop import Agent, Habits
from askfirst.bot.agent.proposing import Proposing
from askfirst.bot.approvals import findings, timers
from askfirst.bot.approvals.aftermath import Aftermath
from askfirst.bot.approvals.clicks import Clicks
from askfirst.bot.approvals.execution import Executor
from askfirst.bot.approvals.people import Directory, Roles
from askfirst.bot.approvals.policy import Policy
from askfirst.bot.approvals.screening import Limits, Screen
from askfirst.bot.approvals.voting import Voting
from askfirst.bot.config.loading import Config
from askfirst.bot.config.problems import SettingsError
from askfirst.bot.models.protocol import Model
from askfirst.bot.models.retrying import Retrying, Sleep
from askfirst.bot.runtime.workers import Workers, every
from askfirst.bot.slack import connection
from askfirst.bot.slack.api import open_api
from askfirst.bot.slack.commands import Commands
from askfirst.bot.slack.delivery import Delivery
from askfirst.bot.slack.directory import SlackDirectory
from askfirst.bot.slack.events import Events
from askfirst.bot.slack.interactions import Interactions
from askfirst.bot.slack.listeners import bolt_app
from askfirst.bot.slack.routing import Router
from askfirst.storage.records import Job
from askfirst.storage.sql import StorageError
from askfirst.storage.store import Clock, Store, open_store
from askfirst.tools.registry import Registry

log = structlog.get_logger()

SWEEP_SECONDS = 0.5
SHUTDOWN_SECONDS = 30.0
# What an operator can fix. Each says how, and is shown without a traceback.
PROBLEMS = (SettingsError, StorageError, connection.ConnectionProblem)


@dataclass(frozen=True)
class Bot:
    store: Store
    roles: Roles
    workers: Workers

    async def sweep(self) -> None:
        """Attend to whatever the clock has made due."""
        for lane in await self.store.read.outbox.lanes_due():
            self.workers.wake(Job.DELIVER, lane)
        await timers.sweep(self.store, self.roles)


def open_model(config: Config) -> AbstractAsyncContextManager[Model]:
    from askfirst.bot.models.gemini import open_gemini

    return open_gemini(config.settings.model, config.environment.model_key(config.settings))


def screen_of(config: Config, tools: Registry, directory: Directory) -> Screen:
    settings = config.settings
    roles = Roles(settings.all_roles, settings.groups_in_rules, directory, settings.access)
    limits = Limits(
        settings.limits.tool_timeout, settings.limits.max_result_chars, config.redactor()
    )
    return Screen(tools, Policy(settings.rules), roles, limits)


@asynccontextmanager
async def running(
    config: Config,
    tools: Registry,
    *,
    clock: Clock = time.time,
    sleep: Sleep = asyncio.sleep,
    shutdown_seconds: float = SHUTDOWN_SECONDS,
) -> AsyncIterator[Bot]:
    """The bot, connected and at work. On the way out it lets running writes finish."""
    settings, limits, scrub = config.settings, config.settings.limits, config.redactor()
    secrets = config.environment.slack(settings)
    async with AsyncExitStack() as stack:
        provider = await stack.enter_async_context(open_model(config))
        store = await stack.enter_async_context(open_store(settings.database, clock))
        api = await stack.enter_async_context(open_api(settings.slack.api_url, secrets.bot_token))
        identity = await connection.check_bot_token(api)
        connection.check_scopes(identity, all_of_them=False)

        screen = screen_of(config, tools, SlackDirectory(api, identity, clock))
        for mistake in findings.mistakes(screen.policy, tools):
            log.warning(mistake)
        executor = Executor(store, screen)
        voting = Voting(store, screen)
        delivery = Delivery(store, api, identity, Router(store, api, screen.roles))
        clicks = Clicks(store, screen.roles, voting, Aftermath(store, screen), delivery)
        model = Retrying(
            provider, attempts=settings.model.attempts, timeout=settings.model.timeout, sleep=sleep
        )
        habits = Habits(
            instructions=settings.model.instructions,
            choice=settings.model.choice,
            max_steps=limits.max_steps,
            max_history_chars=limits.max_history_chars,
            turns_per_minute=limits.turns_per_user_per_minute,
            turns_at_once=limits.turns_at_once,
            max_tools=limits.max_tools_offered,
        )
        agent = Agent(store, model, screen, Proposing(store, screen, executor), habits)
        app = bolt_app(
            api,
            identity,
            secrets.signing_secret,
            Events(store, identity.user_id, scrub),
            Interactions(store, api, screen, voting, scrub),
            Commands(Reports(store, screen, model.name), screen.roles, identity),
        )

        await executor.recover()
        workers = Workers(
            {
                Job.ADVANCE: agent.advance,
                Job.ANSWER_CLICKS: clicks.answer,
                Job.RUN: executor.run_approved,
                Job.DELIVER: delivery.deliver,
            }
        )
        store.waker = workers.wake
        stack.push_async_callback(workers.stop)
        stack.push_async_callback(executor.drain, shutdown_seconds)
        await stack.enter_async_context(
            connection.over_socket(app, api, secrets.app_token)
            if secrets.app_token
            else connection.over_http(app, settings.slack.host, settings.slack.port)
        )
        bot = Bot(store, screen.roles, workers)
        await store.wake_unfinished()
        await stack.enter_async_context(every(SWEEP_SECONDS, bot.sweep))
        log.info(
            "askfirst is ready",
            workspace=identity.team_name,
            by="Socket Mode" if secrets.app_token else f"HTTP, port {settings.slack.port}",
            model=model.name,
            tools=len(tools),
        )
        yield bot
