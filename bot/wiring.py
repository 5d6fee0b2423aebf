"""The one place where the parts are wired together."""

import asyncio
import secrets
from functools import partial
from typing import TYPE_CHECKING, Any

from askfirst.bot.admin import maintenance
from askfirst.bot.admin.controls import AdminControls, CommandError
from askfirst.bot.admin.reports import Reports
from askfirst.bot.agent.limits import TurnLimiter
from askfirst.bot.agent.loop import Agent
from askfirst.bot.api.calls import CallService
from askfirst.bot.api.clients import Clients
from askfirst.bot.approvals import timers
from askfirst.bot.approvals.clicks import ClickHandler
from askfirst.bot.approvals.execute import Executor
from askfirst.bot.approvals.forms import submit_form
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.new_settings import update_approvers
from askfirst.bot.approvals.people import Unreachable
from askfirst.bot.approvals.previews import Previews
from askfirst.bot.approvals.rehearsals import begin_rehearsal
from askfirst.bot.config.reload import SetupManager
from askfirst.bot.runtime.workers import Jobs, Workers
from askfirst.bot.schedules import firing, manage
from askfirst.bot.schedules.personal import PersonalSchedules
from askfirst.bot.slack.api import Api, Identity
from askfirst.bot.slack.commands.admin import AdminCommands
from askfirst.bot.slack.commands.audit import AuditCommands
from askfirst.bot.slack.commands.dispatch import Commands, command_table
from askfirst.bot.slack.commands.home import Home
from askfirst.bot.slack.commands.info import InfoCommands
from askfirst.bot.slack.commands.run import RunCommand
from askfirst.bot.slack.commands.schedules import ScheduleCommands
from askfirst.bot.slack.commands.tokens import TokenCommand
from askfirst.bot.slack.delivery.outbox import Delivery
from askfirst.bot.slack.delivery.progress import ProgressIndicators
from askfirst.bot.slack.delivery.routing import Router
from askfirst.bot.slack.directory import SlackDirectory
from askfirst.bot.slack.files import Files
from askfirst.bot.slack.inbound.events import Events
from askfirst.bot.slack.inbound.interactions import Interactions
from askfirst.bot.slack.inbound.message_reader import MessageReader
from askfirst.bot.slack.languages import LanguageChoice
from askfirst.bot.slack.listeners import Listeners
from askfirst.language import Text
from askfirst.storage.audit import Keep
from askfirst.storage.controls import RELOADED
from askfirst.storage.records import Job
from askfirst.storage.sql import Unavailable
from askfirst.storage.store import Store

if TYPE_CHECKING:
    from askfirst.bot.runtime.replica import Replica


RETIRE_SECONDS = 900.0  # How long work may keep using sources that a reload has replaced.


class Bot:
    def __init__(self, setups: SetupManager, store: Store, api: Api, identity: Identity) -> None:
        setup = setups.current
        self._setups, self.store = setups, store
        directory = SlackDirectory(api, identity, store.monotonic)
        self._reload_lock = asyncio.Lock()
        self._audited: object = None
        self._reload_token: str | None = None
        previews = Previews(store.read.saved_rows.of, partial(begin_rehearsal, store))
        self.gate = gate = Gate(
            setup.gate_config, directory, store.switches, previews, lambda: store.read.now
        )
        roles = gate.roles
        languages = LanguageChoice(
            directory,
            lambda: setups.current.config.languages,
            lambda: setups.current.config.settings.follow_slack_locale,
        )
        self.executor = Executor(store, gate)
        settings, scrub = setup.config.settings, setup.config.scrub
        limits = settings.limits
        self.indicators = ProgressIndicators(store, api, languages, agent=settings.slack.agent)
        limiter = TurnLimiter(
            limits.turns_at_once, limits.turns_at_once_per_user, limits.max_backlog
        )
        reader = MessageReader(
            store.read, api, directory, lambda text: gate.runner.scrub(text), identity.user_id
        )
        self._agent = Agent(
            store, gate, self.executor, reader, self.indicators, limiter, setup.agent_config
        )

        admin = AdminControls(store, lambda: gate.tools)
        reports = Reports(
            store,
            gate,
            lambda: setups.current.agent_config,
            lambda: setups.current.config.settings.prices,
        )
        info, run = InfoCommands(reports, identity), RunCommand(store, api, gate, scrub)
        audit = AuditCommands(store, reports, directory, Files(api), lambda: gate.tools)
        self.clients = Clients(store, roles, lambda: setups.current.api_config)
        self.api_calls = CallService(store, gate, self.executor)
        self.api_address: str | None = None  # once it listens
        token = TokenCommand(self.clients, lambda: self.api_address)
        admin_commands = AdminCommands(store, directory, admin, self.reload)
        schedules = ScheduleCommands(store, roles)
        personal = PersonalSchedules(store, roles, lambda: setups.current.personal_limits)
        gate.add_builtin_tools([personal.tool])
        table = command_table(info, run, audit, admin_commands, token, schedules)
        self.commands = Commands(store, api, roles, languages, table)
        home = Home(store, api, roles, reports, info, schedules)
        events = Events(
            store, api, languages, identity.user_id, settings.slack, scrub, self._agent.interrupt
        )
        interactions = Interactions(store, api, gate, languages, scrub)
        self.listeners = Listeners(events, interactions, self.commands, run, home, languages)
        router = Router(store, directory, roles)
        delivery = Delivery(
            store, api, identity, router, home, languages, agent=settings.slack.agent
        )
        clicks = ClickHandler(store, gate)
        handlers: dict[Job, Any] = {
            Job.ADVANCE: self._agent.advance,
            Job.ANSWER_CLICKS: clicks.answer,
            Job.SUBMIT_FORM: partial(submit_form, store, gate),
            Job.RUN: self.executor.run_approved,
            Job.FIRE: partial(firing.advance, store, gate),
            Job.DELIVER: delivery.deliver,
        }
        self.jobs = Jobs(handlers, expected=(Unreachable, Unavailable))
        self.workers = _workers(store, self.jobs, limiter.capacity)

    async def sweep(self) -> None:
        """Handle the messages, timers and schedules that are due, and changes in the tools."""
        if self.store.clock_step or await self.store.read.outbox.any_due():
            async with self.store.write() as tx:
                await tx.outbox.wake_due()
        await self.executor.sweep()
        await timers.sweep(self.store, self.gate.roles)
        await firing.sweep(self.store)
        if not self._reload_lock.locked():
            await self.audit_setup("a source changed")

    async def follow_reloads(self) -> None:
        """Reload if another replica has, which it signals by storing a new token."""
        async with self._reload_lock:
            known, self._reload_token = (
                self._reload_token,
                (await self.store.read.controls.switches()).reloaded,
            )
            if known not in (None, self._reload_token):
                await self._replace_setup(None)

    async def maintain(self) -> None:
        settings = self._setups.current.config.settings
        await maintenance.post_head(self.store, settings.log.head_channel)
        await maintenance.erase_saved_rows(self.store, settings.retention)
        await maintenance.sum_up_caps(self.store)
        await manage.follow_clock(self.store)
        await maintenance.apply_retention(self.store, settings.retention)

    async def audit_setup(self, occasion: str, actor: str | None = None) -> list[str]:
        """Audit any change of rules, roles or tools, and describe it."""
        setup = self._setups.current
        if self._audited == (current := (setup.tools, setup.tools.version)):
            return []
        settings = await asyncio.to_thread(setup.audited_settings)
        changes = await maintenance.audit_changes(
            self.store, settings, setup.tools, occasion, actor
        )
        self._audited = current
        return changes

    async def store_schedules(self) -> None:
        settings = self._setups.current.config.settings
        definitions = await asyncio.to_thread(lambda: settings.schedule_definitions)
        await manage.follow_settings(self.store, definitions)

    async def reload(self, actor: str) -> list[str]:
        """Returns what to tell the admin. Raises CommandError."""
        async with self._reload_lock:
            try:
                lines = await self._replace_setup(actor)
            except CommandError as error:
                async with self.store.write() as tx:
                    tx.audit.add("reload refused", actor=actor, keep=Keep.ALWAYS, why=str(error))
                raise
            self._reload_token = secrets.token_hex(8)
            async with self.store.write() as tx:
                tx.audit.add("reloaded", actor=actor, keep=Keep.ALWAYS)
                await tx.controls.switch(RELOADED, "", self._reload_token)
                await tx.wake_unfinished()
            await update_approvers(self.store, self.gate)
        return lines

    async def _replace_setup(self, actor: str | None) -> list[str]:
        need_restart = await self._setups.replace(self._wait_for_running_work)
        setup = self._setups.current
        self.gate.configure(setup.gate_config)
        self._agent.config = setup.agent_config
        await self.store_schedules()
        return [
            *(
                await self.audit_setup("reload", actor)
                or [Text("No rule, role or tool has changed.")]
            ),
            *(Text("A change to {key} needs a restart.", key=key) for key in need_restart),
            *(
                Text("The source {name} is down: {why}", name=name, why=why)
                for name, why in setup.tools.down.items()
            ),
            *await asyncio.to_thread(setup.mistakes),
        ]

    async def _wait_for_running_work(self) -> None:
        if tasks := self.workers.tasks:
            await asyncio.wait(tasks, timeout=RETIRE_SECONDS)
        await self.executor.wait_for_running(RETIRE_SECONDS)


def _workers(store: Any, jobs: Jobs, max_turns: int) -> "Workers | Replica":
    if not store.is_shared:
        return Workers(jobs)
    from askfirst.bot.runtime.replica import Replica

    return Replica(jobs, store.queue, max_turns)
