"""`askfirst doctor`: try everything that `askfirst run` depends on, and change nothing."""

import asyncio
import logging
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

from askfirst.bot.api.settings import SAFE_TOKEN_CHARS
from askfirst.bot.approvals.people import (
    GROUP_ID,
    AccountType,
    Person,
    Unreachable,
    is_person,
    look_up,
)
from askfirst.bot.approvals.policy import lint
from askfirst.bot.approvals.policy.matching import Policy
from askfirst.bot.cli.common import load_config
from askfirst.bot.cli.doctor_model import check_model
from askfirst.bot.config import checks as rule_checks
from askfirst.bot.config import mistakes
from askfirst.bot.config.errors import SettingsError
from askfirst.bot.config.loader import Config
from askfirst.bot.config.settings import WHERE_IDS_ARE, Settings
from askfirst.bot.models.settings import NO_PROVIDER
from askfirst.bot.slack import connection
from askfirst.bot.slack.api import Api, Identity, SlackError, open_api
from askfirst.bot.slack.directory import SlackDirectory
from askfirst.bot.slack.live.checks import Report, SlackChecks
from askfirst.bot.slack.live.tracking import TrackingApi
from askfirst.bot.slack.manifest import AGENT_SCOPE
from askfirst.bot.slack.settings import ConnectionProblem
from askfirst.storage.database import check_database, name_of
from askfirst.storage.sql import StorageError
from askfirst.tools.registry import Registry
from askfirst.tools.settings import is_loopback
from askfirst.tools.sources.supervisor import run_sources
from askfirst.tools.tool import DefinitionError

_FAILURES = (SettingsError, StorageError, ConnectionProblem, DefinitionError, Unreachable)
NOT_TRIED = (
    "Events, clicks and forms need a person. After `askfirst run`, mention the bot, ask for a "
    "change, and click Edit and Deny."
)


class Checklist:
    """Prints the result of each check at once, and counts the failures."""

    def __init__(self) -> None:
        self.failures = 0
        self.scrub: Callable[[str], str] = str

    def report(self, status: str, subject: str, detail: str) -> None:
        if status == "FAIL":
            self.failures += 1
        print(f"{status:<5}{subject}: {self.scrub(detail)}".replace("\n", "\n     "), flush=True)

    def passed(self, subject: str, detail: str) -> None:
        self.report("ok", subject, detail)

    @contextmanager
    def checking(self, subject: str) -> Iterator[None]:
        try:
            yield
        except _FAILURES as problem:
            self.report("FAIL", subject, str(problem))


async def run_doctor(path: Path, live: str | None = None) -> bool:
    """With `live`, samples are posted in that channel and removed, and the model makes a call."""
    checks = Checklist()
    with checks.checking("Settings"):
        config = load_config(path, logging.CRITICAL)
        checks.scrub = config.scrub
        checks.passed("Settings", str(path))
        tools, missing = await _check_sources(checks, config)
        with checks.checking("Database"):
            database = config.settings.database
            state = await check_database(database)
            checks.passed("Database", f"{name_of(database)} ({state})")
        try:
            await _check_slack(checks, config, live)
        except _FAILURES as problem:
            checks.report("FAIL", "Slack", str(problem))
            rest = "people and channels" if live is None else "people, channels and --live"
            checks.report("skip", "Slack", f"the checks of {rest} need that fixed first")
        except Interrupted:
            print("\nStopped before the end.")
            return False
        _check_api(checks, config.settings, tools)
        for endpoint in config.settings.model.endpoints:
            if endpoint.provider == NO_PROVIDER:
                checks.report("note", "Model", "there is none. Forms, cards and the API work.")
                continue
            with checks.checking("Model"):
                await check_model(config, endpoint, tools, checks.report, fully=live is not None)
        if missing:
            why = f"those from {', '.join(missing)} were not tried: they did not load"
            checks.report("skip", "Model tools", why)
            checks.report("skip", "Rules", "they are checked once every source loads")
        elif tools:
            await _check_rules(checks, config, tools)
    print(f"\n{checks.failures} to fix." if checks.failures else "\nReady for `askfirst run`.")
    return not checks.failures


async def _check_sources(checks: Checklist, config: Config) -> tuple[Registry, list[str]]:
    """The tools, and the names of the sources that did not load."""
    async with run_sources(config.sources.values()) as (tools, faults):
        problems = tools.down | config.source_problems(faults)
    for name, source in config.sources.items():
        with checks.checking(f"Source {name}"):
            if name in problems:
                raise SettingsError(problems[name])
            try:
                await source.check()
                warnings = await source.warnings()
            except Exception as error:  # A plug-in's check can raise anything.
                raise SettingsError(str(error) or type(error).__name__) from None
            names = [tool.name for tool in tools.sources[name]]
            more = f" and {len(names) - 20} more" if len(names) > 20 else ""
            checks.passed(f"Source {name}", ", ".join(names[:20]) + more or "no tools")
            for why in tools.skipped[name]:
                checks.report("note", f"Source {name}", f"skipped {why}")
            for warning in warnings:
                checks.report("warn", f"Source {name}", warning)
    if problems:
        return tools, sorted(problems)
    for problem in config.tool_problems(tools):
        checks.report("FAIL", "Tools", problem)
    return tools, []


async def _check_slack(checks: Checklist, config: Config, live: str | None) -> None:
    settings = config.settings
    secrets = config.environment.slack(settings)
    async with open_api(settings.slack.api_url, secrets.bot_token) as api:
        with checks.checking("Slack app token"):
            if secrets.app_token:
                await connection.check_app_token(api, secrets.app_token)
                checks.passed("Slack app token", "Socket Mode can connect")
            else:
                checks.report("note", "Slack", "HTTP mode. The signing secret is not tested.")
        identity = await connection.check_bot_token(api)
        checks.passed("Slack bot token", f"installed in {identity.team_name}")
        with checks.checking("Slack scopes"):
            connection.check_scopes(identity, require_all=True)
            checks.passed("Slack scopes", "all granted" if identity.scopes else "not reported")
        if settings.slack.agent and AGENT_SCOPE not in (identity.scopes or [AGENT_SCOPE]):
            checks.report(
                "note", "Slack", "The app's Agents feature is off, so plain messages are used."
            )
        await _check_people(checks, config, api, identity)
        channels = {settings.log.head_channel or "dm", *(rule.send_to for rule in settings.rules)}
        channels |= {client.channel or "dm" for client in settings.clients.values()}
        channels |= {each.channel for each in settings.schedules.values() if each.channel[0] != "D"}
        for channel in sorted(channels - {"thread", "dm"}):
            try:
                is_member = (await api.channel(channel)).get("is_member")
            except SlackError:
                is_member = False
            fix = "Check the id, and type /invite @askfirst there."
            detail = "the bot is in it" if is_member else f"the bot cannot post there. {fix}"
            checks.report("ok" if is_member else "FAIL", f"Channel {channel}", detail)
        if live is not None:
            await _check_live(api, identity, settings, live, checks.report)


async def _check_people(checks: Checklist, config: Config, api: Api, identity: Identity) -> None:
    settings, before = config.settings, checks.failures
    directory = SlackDirectory(api, identity, time.time)
    in_rules = [ids for rule in settings.rules for ids in rule.people.values()]
    in_rules += [settings.token_holders, tuple(client.user for client in settings.clients.values())]
    in_rules.append(tuple(schedule.user for schedule in settings.schedules.values()))
    named = sorted({id_ for ids in (*settings.all_roles.values(), *in_rules) for id_ in ids})
    for group in filter(GROUP_ID.fullmatch, named):
        try:
            if not await directory.group(group):
                checks.report("note", f"Group {group}", "it is empty, and grants nothing.")
        except Unreachable as problem:
            fix = "Check its id, and that it is enabled."
            checks.report("FAIL", f"Group {group}", f"{problem} {fix}")
    for user_id in filter(is_person, named):
        with checks.checking(f"User {user_id}"):
            person = await look_up(directory, user_id)
            if person.is_unknown:
                what = "email" if "@" in user_id else "id"
                raise SettingsError(
                    f"Slack has nobody with this {what}. Replace it in the settings. "
                    f"{WHERE_IDS_ARE}."
                )
            if not settings.access.may_ask(person):
                raise SettingsError(
                    f"not a full, active member of the workspace ({person.account_type}). "
                    f"{WHERE_IDS_ARE}."
                )
    if checks.failures == before:
        checks.passed("People", "every user and group in the settings is in the workspace")


def _check_api(checks: Checklist, settings: Settings, tools: Registry) -> None:
    if settings.api is None:
        return
    if not is_loopback(settings.api.host) and not (settings.api.url or "").startswith("https"):
        advice = "Put a proxy with TLS before it, and give that address as `url`."
        checks.report("warn", "API", f"it listens beyond this machine, with no TLS. {advice}")
    for name, client in settings.clients.items():
        if len(client.token.get_secret_value()) < SAFE_TOKEN_CHARS:
            checks.report(
                "warn", f"Client {name}", "its token is short. Use `openssl rand -hex 24`."
            )
        for pattern in client.tools:
            if not (tools.down or any(fnmatchcase(tool.name, pattern) for tool in tools)):
                checks.report("FAIL", f"Client {name}", f'"{pattern}" matches no tool.')


async def _check_rules(checks: Checklist, config: Config, tools: Registry) -> None:
    policy = Policy(config.settings.rules)
    found = mistakes.find(config.settings, tools)
    for mistake in found:
        checks.report("FAIL", "Rules", mistake)
    if policy.rules and not found:
        checks.passed("Rules", "every pattern and condition fits the tools")
    for failure in (failed := await rule_checks.failures(config, tools)):
        checks.report("FAIL", "Checks", failure)
    if config.settings.checks and not failed:
        checks.passed("Checks", f"all {len(config.settings.checks)} pass")
    for remark in lint.remarks(policy, tools, config.settings.roles):
        checks.report("note", "Rules", remark)


class Interrupted(Exception):
    """The person pressed Ctrl-C, or the process was told to stop."""


async def _check_live(
    plain_api: Api, identity: Identity, settings: Settings, channel: str, report: Report
) -> None:
    """Post samples and remove them. One signal stops the checks, and a second the clean-up."""
    api = TrackingApi(plain_api, identity)
    reader = await _first_active_admin(SlackDirectory(api, identity, time.time), settings)
    checks = SlackChecks(api, identity, report).run(channel, reader, agent=settings.slack.agent)
    checking = asyncio.create_task(checks)
    cleaning = asyncio.create_task(_clean_up_after(checking, api))
    signals = 0

    def interrupt() -> None:
        nonlocal signals
        signals += 1
        if signals == 1:
            report("note", "Stopping", "removing the samples. Press Ctrl-C again to leave them.")
        (checking if signals == 1 else cleaning).cancel()

    with _on_signal(interrupt):
        await asyncio.wait([cleaning])
    if left := api.leftovers():
        report("FAIL", "Clean-up", "\n".join(["delete these by hand:", *left]))
    elif api.channel_id:
        report("ok", "Clean-up", "no sample is left")
    if signals:
        raise Interrupted
    checking.result()
    cleaning.result()
    report("note", "Not tried", NOT_TRIED)


async def _clean_up_after(checking: asyncio.Task[None], api: TrackingApi) -> None:
    await asyncio.wait([checking])
    await api.clean_up()


@contextmanager
def _on_signal(handler: Callable[[], None]) -> Iterator[None]:
    call_soon = asyncio.get_running_loop().call_soon_threadsafe
    names = (signal.SIGINT, signal.SIGTERM)
    before = {name: signal.signal(name, lambda *_: call_soon(handler)) for name in names}
    try:
        yield
    finally:
        for name, earlier in before.items():
            signal.signal(name, earlier)


async def _first_active_admin(directory: SlackDirectory, settings: Settings) -> Person | None:
    for id_ in settings.admins:
        with suppress(Unreachable):  # an earlier check has reported it
            for user_id in sorted(await directory.group(id_)) if GROUP_ID.fullmatch(id_) else [id_]:
                if (person := await look_up(directory, user_id)).account_type is AccountType.MEMBER:
                    return person
    return None
