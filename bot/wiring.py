"""The one place where the parts are wired together."""

import asyncio
import secrets
from functools import partial
from typing import TYPE_CHECKING, Any

from askfirst.bot.admin import governance, maintenance
from askfirst.bot.admin.controls import CommandError, Steering
from askfirst.bot.admin.reports import Reports
from askfirst.bot.agent.limits import TurnLimiter
from askfirst.bot.agent.loop import Agent
from askfirst.bot.approvals import timers
from askfirst.bot.approvals.clicks import ClickHandler
from askfirst.bot.approvals.execute import Executor
from askfirst.bot.approvals.forms import submit_form
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.new_settings import update_approvers
from askfirst.bot.approvals.people import Unreachable
from askfirst.bot.approvals.policy import lint
from askfirst.bot.approvals.receipt_actions import ReceiptActions
from askfirst.bot.approvals.votes import Voting
from askfirst.bot.config.reload import SetupManager
from askfirst.bot.runtime.workers import Jobs, Workers
from askfirst.bot.slack.api import Api, Identity
from askfirst.bot.slack.commands.admin import AdminCommands
from askfirst.bot.slack.commands.audit import AuditCommands
from askfirst.bot.slack.commands.dispatch import Commands
from askfirst.bot.slack.commands.forget import Forget
from askfirst.bot.slack.commands.home import Home
from askfirst.bot.slack.commands.info import InfoCommands
from askfirst.bot.slack.commands.run import RunCommand
from askfirst.bot.slack.delivery.outbox import Delivery
from askfirst.bot.slack.delivery.progress import ProgressIndicators
from askfirst.bot.slack.delivery.routing import Router
from askfirst.bot.slack.directory import SlackDirectory
from askfirst.bot.slack.inbound.events import Events
from askfirst.bot.slack.inbound.interactions import Interactions
from askfirst.bot.slack.inbound.message_reader import MessageReader
from askfirst.bot.slack.listeners import Listeners
from askfirst.storage.records import Job
from askfirst.storage.sql import Unavailable
from askfirst.storage.store import Store

if TYPE_CHECKING:
    from askfirst.bot.runtime.replica import Replica


RETIRE_SECONDS = 900.0  # for which work may go on using sources that a reload has replaced


class Bot:
    def __init__(self, setups: SetupManager, store: Store, api: Api, identity: Identity) -> None:
        setup = setups.current
        self._setups, self.store = setups, store
        self._directory = SlackDirectory(api, identity, lambda: store.read.now)
        self._one_reload = asyncio.Lock()
        self._noted: object = None
        self._reloaded: str | None = None
        self.gate = gate = Gate(setup.gate_config, self._directory, store.switches)
        roles = gate.roles
        self.executor = Executor(store, gate)
        settings, scrub = setup.config.settings, setup.config.scrub
        limits = settings.limits
        self.indicators = ProgressIndicators(
            store, api, self._directory, agent=settings.slack.agent
        )
        limiter = TurnLimiter(
            limits.turns_at_once, limits.turns_at_once_per_user, limits.max_backlog
        )
        self._agent = Agent(
            store,
            gate,
            self.executor,
            MessageReader(
                store.read,
                api,
                self._directory,
                lambda text: gate.runner.scrub(text),
                identity.user_id,
            ),
            self.indicators,
            limiter,
            setup.agent_config,
        )

        voting = Voting(store, gate)
        self._steering = Steering(store, gate)
        reports = Reports(
            store,
            gate,
            lambda: (setups.current.agent_config.model.name, setups.current.config.settings.prices),
            lambda: setups.current.agent_config.left_out,
        )
        staff, auditing = InfoCommands(reports, identity), AuditCommands(store, reports, gate, api)
        running = RunCommand(store, api, gate, scrub)
        home = Home(store, api, roles, reports, staff)
        levers, forget = AdminCommands(self._steering, self.reload), Forget(store, self._directory)
        self.commands = Commands(store, api, roles, staff, running, auditing, levers, forget)
        self.listeners = Listeners(
            Events(store, api, identity.user_id, settings.slack, scrub, self._agent.interrupt),
            Interactions(store, api, gate, voting, scrub),
            self.commands,
            running,
            home,
        )
        router = Router(store, self._directory, roles)
        delivery = Delivery(store, api, identity, router, home, agent=settings.slack.agent)
        handlers: dict[Job, Any] = {
            Job.ADVANCE: self._agent.advance,
            Job.ANSWER_CLICKS: ClickHandler(
                store, roles, voting, ReceiptActions(store, gate)
            ).answer,
            Job.SUBMIT_FORM: partial(submit_form, store, gate),
            Job.RUN: self.executor.run_approved,
            Job.DELIVER: delivery.deliver,
        }
        self.jobs = Jobs(handlers, expected=(Unreachable, Unavailable))
        self.workers = _workers(store, self.jobs, limiter.capacity)

    async def sweep(self) -> None:
        """Attend to whatever the clock has made due, and to what has changed elsewhere."""
        if await self.store.read.outbox.any_due():
            async with self.store.write() as tx:
                await tx.outbox.wake_due()
        await self.executor.sweep()
        await timers.sweep(self.store, self.gate.roles)
        if not self._one_reload.locked():
            await self.note_setup("a source changed")

    async def follow_reloads(self) -> None:
        """Another replica's reload is this one's too."""
        async with self._one_reload:
            known, self._reloaded = self._reloaded, (await self.store.read.controls.now()).reloaded
            if known not in (None, self._reloaded):
                await self._replace_setup(None)

    async def do_chores(self) -> None:
        settings = self._setups.current.config.settings
        await maintenance.post_head(self.store, settings.log.head_channel)
        await maintenance.apply_retention(self.store, settings.retention)

    async def note_setup(self, occasion: str, actor: str | None = None) -> list[str]:
        """Audit how rules, roles and tools differ from what the log last said of them."""
        setup = self._setups.current
        if self._noted == (noted := (setup.tools, setup.tools.version)):
            return []
        async with self.store.write() as tx:
            changes = await governance.note(
                tx, setup.audited_settings(), setup.tools, occasion, actor
            )
        self._noted = noted
        return changes

    async def reload(self, actor: str) -> list[str]:
        """Gives what to tell the admin. Raises Declined."""
        async with self._one_reload:
            try:
                news = await self._replace_setup(actor)
            except CommandError as problem:
                await self._steering.refused_reload(actor, str(problem))
                raise
            self._reloaded = secrets.token_hex(8)
            await self._steering.reloaded(actor, self._reloaded)
            await update_approvers(self.store, self.gate)
        return news

    async def _replace_setup(self, actor: str | None) -> list[str]:
        waiting = await self._setups.replace(self._earlier_work)
        setup = self._setups.current
        self.gate.configure(setup.gate_config)
        self._agent.config = setup.agent_config
        return [
            *(await self.note_setup("reload", actor) or ["No rule, role or tool has changed."]),
            *(f"A change to {key} needs a restart." for key in waiting),
            *(f"The source {name} is down: {why}" for name, why in setup.tools.down.items()),
            *lint.mistakes(self.gate.policy, setup.tools),
        ]

    async def _earlier_work(self) -> None:
        if tasks := self.workers.tasks:
            await asyncio.wait(tasks, timeout=RETIRE_SECONDS)
        await self.executor.wait_for_running(RETIRE_SECONDS)


def _workers(store: Any, jobs: Jobs, most_turns: int) -> "Workers | Replica":
    if not store.is_shared:
        return Workers(jobs)
    from askfirst.bot.runtime.replica import Replica

    return Replica(jobs, store.queue, most_turns)
