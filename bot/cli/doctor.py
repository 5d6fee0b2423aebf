"""`askfirst doctor`: try everything that `askfirst run` depends on, and change nothing."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from askfirst.bot.approvals.people import GROUP_ID, USER_ID, Unreachable
from askfirst.bot.approvals.policy import lint
from askfirst.bot.approvals.policy.matching import Policy
from askfirst.bot.cli import doctor_model
from askfirst.bot.cli.doctor_slack import Interrupted, check_slack
from askfirst.bot.config.loading import Config, load
from askfirst.bot.config.problems import SettingsError
from askfirst.bot.config.settings import WHERE_IDS_ARE
from askfirst.bot.runtime import logs
from askfirst.bot.slack import connection
from askfirst.bot.slack.api import Api, Identity, SlackError, open_api
from askfirst.bot.slack.directory import SlackDirectory
from askfirst.bot.slack.manifest import AGENT_SCOPE
from askfirst.bot.slack.settings import ConnectionProblem
from askfirst.storage import opening
from askfirst.storage.sql import StorageError
from askfirst.tools.registry import Registry
from askfirst.tools.sources.supervisor import run_sources
from askfirst.tools.tool import DefinitionError

_FAILURES = (SettingsError, StorageError, ConnectionProblem, DefinitionError, Unreachable)


class Chart:
    """Prints each finding as it is made."""

    def __init__(self) -> None:
        self.failures = 0
        self.scrub: Callable[[str], str] = str

    def say(self, mark: str, subject: str, words: str) -> None:
        self.failures += mark == "FAIL"
        print(f"{mark:<5}{subject}: {self.scrub(words)}".replace("\n", "\n     "), flush=True)

    def passed(self, subject: str, words: str) -> None:
        self.say("ok", subject, words)

    @contextmanager
    def checking(self, subject: str) -> Iterator[None]:
        try:
            yield
        except _FAILURES as problem:
            self.say("FAIL", subject, str(problem))


async def examine(path: Path, live: str | None = None) -> bool:
    """With `live`, samples are posted in that channel and removed, and the model makes a call."""
    chart = Chart()
    check_model = doctor_model.check_briefly if live is None else doctor_model.check_fully
    with chart.checking("Settings"):
        config = load(path)
        config.export_variables()
        chart.scrub = config.scrub
        logs.configure(chart.scrub, logging.CRITICAL)
        chart.passed("Settings", str(path))
        tools, missing = await _sources(chart, config)
        with chart.checking("Database"):
            database = config.settings.database
            chart.passed(
                "Database", f"{opening.name_of(database)} ({await opening.check(database)})"
            )
        try:
            await _slack(chart, config, live)
        except _FAILURES as problem:
            chart.say("FAIL", "Slack", str(problem))
            rest = "people and channels" if live is None else "people, channels and --live"
            chart.say("skip", "Slack", f"the checks of {rest} need that fixed first")
        except Interrupted:
            print("\nStopped before the end.")
            return False
        for endpoint in config.settings.model.endpoints:
            with chart.checking("Model"):
                await check_model(config, endpoint, tools, chart.say)
        if missing:
            names = ", ".join(missing)
            chart.say(
                "skip", "Model tools", f"those from {names} were not tried: they did not load"
            )
            chart.say("skip", "Rules", "they are checked once every source loads")
        elif tools:
            _rules(chart, config, tools)
    print(f"\n{chart.failures} to fix." if chart.failures else "\nReady for `askfirst run`.")
    return not chart.failures


async def _sources(chart: Chart, config: Config) -> tuple[Registry, list[str]]:
    """The tools, and the names of the sources that did not load."""
    async with run_sources(config.sources.values()) as (tools, faults):
        problems = tools.troubles | config.source_problems(faults)
    for name, source in config.sources.items():
        with chart.checking(f"Source {name}"):
            if name in problems:
                raise SettingsError(problems[name])
            try:
                await source.check()
                warnings = await source.warnings()
            except Exception as error:  # A plug-in's check can raise anything.
                raise SettingsError(str(error) or type(error).__name__) from None
            names = [tool.name for tool in tools.sources[name]]
            more = f" and {len(names) - 20} more" * (len(names) > 20)
            chart.passed(f"Source {name}", ", ".join(names[:20]) + more or "no tools")
            for why in tools.skipped[name]:
                chart.say("note", f"Source {name}", f"skipped {why}")
            for warning in warnings:
                chart.say("warn", f"Source {name}", warning)
    if problems:
        return tools, sorted(problems)
    for problem in config.tool_problems(tools):
        chart.say("FAIL", "Tools", problem)
    return tools, []


async def _slack(chart: Chart, config: Config, live: str | None) -> None:
    secrets = config.environment.slack(config.settings)
    async with open_api(config.settings.slack.api_url, secrets.bot_token) as api:
        with chart.checking("Slack app token"):
            if secrets.app_token:
                await connection.check_app_token(api, secrets.app_token)
                chart.passed("Slack app token", "Socket Mode can connect")
            else:
                chart.say("note", "Slack", "HTTP. Only Slack's first request can prove the secret.")
        identity = await connection.check_bot_token(api)
        chart.passed("Slack bot token", f"installed in {identity.team_name}")
        with chart.checking("Slack scopes"):
            connection.check_scopes(identity, all_of_them=True)
            chart.passed("Slack scopes", "all granted" if identity.scopes else "not reported")
        if config.settings.slack.agent and AGENT_SCOPE not in (identity.scopes or [AGENT_SCOPE]):
            chart.say(
                "note", "Slack", "The app's Agents feature is off, so plain messages are used."
            )
        await _people(chart, config, api, identity)
        places = {
            config.settings.log.head_channel or "dm",
            *(r.send_to for r in config.settings.rules),
        }
        for channel in sorted(places - {"thread", "dm"}):
            try:
                is_member = (await api.channel(channel)).get("is_member")
            except SlackError:
                is_member = False
            fix = "Check the id, and type /invite @askfirst there."
            words = "the bot is in it" if is_member else f"the bot cannot post there. {fix}"
            chart.say("ok" if is_member else "FAIL", f"Channel {channel}", words)
        if live is not None:
            await check_slack(api, identity, config.settings, live, chart.say)


async def _people(chart: Chart, config: Config, api: Api, identity: Identity) -> None:
    settings, before = config.settings, chart.failures
    directory = SlackDirectory(api, identity, time.time)
    in_rules = [ids for rule in settings.rules for ids in rule.people.values()]
    named = sorted({id_ for ids in (*settings.all_roles.values(), *in_rules) for id_ in ids})
    for group in filter(GROUP_ID.fullmatch, named):
        try:
            if not await directory.group(group):
                chart.say("note", f"Group {group}", "it is empty, and grants nothing.")
        except Unreachable as problem:
            chart.say("FAIL", f"Group {group}", f"{problem} Check its id, and that it is enabled.")
    for user_id in filter(USER_ID.fullmatch, named):
        with chart.checking(f"User {user_id}"):
            person = await directory.person(user_id)
            if person.is_unknown:
                raise SettingsError(
                    f"Slack has nobody with this id. Replace it in the settings. {WHERE_IDS_ARE}."
                )
            if not settings.access.may_ask(person):
                raise SettingsError(
                    f"not a full, active member of the workspace ({person.standing}). "
                    f"{WHERE_IDS_ARE}."
                )
    if chart.failures == before:
        chart.passed("People", "every user and group in the settings is in the workspace")


def _rules(chart: Chart, config: Config, tools: Registry) -> None:
    policy = Policy(config.settings.rules)
    mistakes = list(lint.mistakes(policy, tools))
    for mistake in mistakes:
        chart.say("FAIL", "Rules", mistake)
    if policy.rules and not mistakes:
        chart.passed("Rules", "every pattern and condition fits the tools")
    for remark in lint.remarks(policy, tools, config.settings.roles):
        chart.say("note", "Rules", remark)
