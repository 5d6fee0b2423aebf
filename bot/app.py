"""The one place where the parts are wired together."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

import structlog

from askfirst.bot.admin import chores, governance
from askfirst.bot.admin.reports import Reports
from askfirst.bot.admin.steering import Declined, Steering
from askfirst.bot.agent.loop import Agent
from askfirst.bot.agent.room import Room
from askfirst.bot.approvals import findings, timers
from askfirst.bot.approvals.aftermath import Aftermath
from askfirst.bot.approvals.clicks import Clicks
from askfirst.bot.approvals.execution import Executor
from askfirst.bot.approvals.ordering import Ordering
from askfirst.bot.approvals.people import Unreachable
from askfirst.bot.approvals.screening import Screen
from askfirst.bot.approvals.voting import Voting
from askfirst.bot.config.loading import Config
from askfirst.bot.config.reloading import Setups
from askfirst.bot.models.retrying import Sleep
from askfirst.bot.runtime.workers import Workers, every
from askfirst.bot.slack import connection
from askfirst.bot.slack.api import Api, Identity, open_api
from askfirst.bot.slack.commands.auditing import Auditing
from askfirst.bot.slack.commands.dispatch import Commands
from askfirst.bot.slack.commands.home import Home
from askfirst.bot.slack.commands.running import Running
from askfirst.bot.slack.commands.staff import Staff
from askfirst.bot.slack.commands.steering import Levers
from askfirst.bot.slack.delivery import Delivery
from askfirst.bot.slack.directory import SlackDirectory
from askfirst.bot.slack.events import Events
from askfirst.bot.slack.gathering import Gathering
from askfirst.bot.slack.interactions import Interactions
from askfirst.bot.slack.listeners import Listeners, bolt_app
from askfirst.bot.slack.presence import Presence
from askfirst.bot.slack.routing import Router
from askfirst.storage.records import Job
from askfirst.storage.store import Clock, Store, open_store

log = structlog.get_logger()

SWEEP_SECONDS = 0.5
CHORE_SECONDS = 60.0
SHUTDOWN_SECONDS = 30.0
RETIRE_SECONDS = 900.0  # for which work may go on using sources that a reload has replaced


class Bot:
    def __init__(self, setups: Setups, store: Store, api: Api, identity: Identity) -> None:
        setup = setups.current
        self._setups, self.store = setups, store
        self._directory = SlackDirectory(api, identity, lambda: store.read.now)
        self._one_reload = asyncio.Lock()
        self._noted: object = None
        self.screen = screen = Screen(setup.ground(self._directory), store.switches)
        self.executor = Executor(store, screen)
        settings, limits, scrub = (
            setup.config.settings,
            setup.config.settings.limits,
            setup.config.scrub,
        )
        self.presence = Presence(store, api, self._directory, agent=settings.slack.agent)
        self._agent = Agent(
            store,
            screen,
            self.executor,
            Gathering(store.read, api, self._directory, screen, identity.user_id),
            self.presence,
            Room(limits.turns_at_once, limits.turns_at_once_per_user, limits.max_backlog),
            setup.habits,
        )

        voting = Voting(store, screen)
        self._steering = Steering(store, screen)
        reports = Reports(
            store,
            screen,
            lambda: (setups.current.habits.model.name, setups.current.config.settings.prices),
        )
        staff, auditing = Staff(reports, identity), Auditing(store, reports, screen, api)
        running = Running(store, api, screen, scrub)
        home = Home(store, api, screen, reports, staff)
        self.commands = Commands(
            api, screen, staff, running, auditing, Levers(self._steering, self.reload)
        )
        self.listeners = Listeners(
            Events(store, identity.user_id, settings.slack, scrub, self._agent.interrupt),
            Interactions(store, api, screen, voting, scrub),
            self.commands,
            running,
            home,
        )
        self.workers = Workers(
            {
                Job.ADVANCE: self._agent.advance,
                Job.ANSWER_CLICKS: Clicks(
                    store, screen, voting, Aftermath(store, screen), home
                ).answer,
                Job.TAKE_ORDER: Ordering(store, screen).take,
                Job.RUN: self.executor.run_approved,
                Job.DELIVER: Delivery(store, api, identity, Router(store, api, screen)).deliver,
            },
            expected=(Unreachable, *store.FAULTS),
        )

    async def sweep(self) -> None:
        """Attend to whatever the clock has made due."""
        for lane in await self.store.read.outbox.lanes_due():
            self.workers.wake(Job.DELIVER, lane)
        await timers.sweep(self.store, self.screen.roles)
        if not self._one_reload.locked():
            await self.note_setup("a source changed")

    async def do_chores(self) -> None:
        settings = self._setups.current.config.settings
        await chores.post_head(self.store, settings.log.head_channel)
        await chores.apply_retention(self.store, settings.retention)

    async def note_setup(self, occasion: str, actor: str | None = None) -> list[str]:
        """Audit how rules, roles and tools differ from what the log last said of them."""
        setup = self._setups.current
        if self._noted == (noted := (setup.tools, setup.tools.version)):
            return []
        async with self.store.write() as tx:
            changes = await governance.note(tx, setup.governance(), setup.tools, occasion, actor)
        self._noted = noted
        return changes

    async def reload(self, actor: str) -> list[str]:
        """Gives what to tell the admin. Raises Declined."""
        async with self._one_reload:
            try:
                waiting = await self._setups.replace(self._earlier_work)
            except Declined as problem:
                await self._steering.record("reload refused", actor, why=str(problem))
                raise
            setup = self._setups.current
            self.screen.adopt(setup.ground(self._directory))
            self._agent.habits = setup.habits
            changes = await self.note_setup("reload", actor)
            await self._steering.record("reloaded", actor)
            await self.store.wake_unfinished()
        return [
            *(changes or ["No rule, role or tool has changed."]),
            *(f"A change to {key} needs a restart." for key in waiting),
            *(f"The source {name} is down: {why}" for name, why in setup.tools.troubles.items()),
            *findings.mistakes(self.screen.policy, setup.tools),
        ]

    async def _earlier_work(self) -> None:
        await asyncio.gather(
            self.workers.finished(RETIRE_SECONDS), self.executor.settled(RETIRE_SECONDS)
        )


@asynccontextmanager
async def running(
    config: Config,
    *,
    reread: Callable[[], Config] | None = None,
    clock: Clock = time.time,
    sleep: Sleep = asyncio.sleep,
    shutdown_seconds: float = SHUTDOWN_SECONDS,
) -> AsyncIterator[Bot]:
    """The bot, connected and at work. On the way out it lets running writes finish."""
    settings = config.settings
    secrets = config.environment.slack(settings)
    async with AsyncExitStack() as stack:
        setups = Setups(reread or config.reread, sleep)
        stack.push_async_callback(setups.close)
        await setups.open(config)
        store = await stack.enter_async_context(open_store(settings.database, clock))
        api = await stack.enter_async_context(open_api(settings.slack.api_url, secrets.bot_token))
        identity = await connection.check_bot_token(api)
        connection.check_scopes(identity, all_of_them=False)

        bot = Bot(setups, store, api, identity)
        for mistake in findings.mistakes(bot.screen.policy, bot.screen.tools):
            log.warning(mistake)
        await bot.note_setup("start")
        await bot.executor.recover()
        store.waker = bot.workers.wake
        stack.push_async_callback(bot.presence.stop)
        stack.push_async_callback(bot.workers.stop)
        stack.push_async_callback(bot.executor.drain, shutdown_seconds)
        stack.push_async_callback(bot.commands.stop)
        app = bolt_app(api, identity, secrets.signing_secret, bot.listeners)
        await stack.enter_async_context(
            connection.over_socket(app, api, secrets.app_token)
            if secrets.app_token
            else connection.over_http(app, settings.slack.host, settings.slack.port)
        )
        await store.wake_unfinished()
        await stack.enter_async_context(every(SWEEP_SECONDS, bot.sweep))
        await stack.enter_async_context(every(CHORE_SECONDS, bot.do_chores, first_after=1))
        log.info(
            "askfirst is ready",
            workspace=identity.team_name,
            by="Socket Mode" if secrets.app_token else f"HTTP, port {settings.slack.port}",
            model=settings.model.name,
            tools=len(bot.screen.tools),
        )
        yield bot
