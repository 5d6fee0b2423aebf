"""`askfirst tools`, and `askfirst tools explain`."""

import json
import logging
import time
from contextlib import AsyncExitStack
from pathlib import Path

from askfirst.bot import app
from askfirst.bot.admin.explaining import explanation
from askfirst.bot.approvals.people import USER_ID, Directory, Person, Unreachable
from askfirst.bot.approvals.policy import DEFAULT, Policy
from askfirst.bot.approvals.rules import MAX_QUORUM
from askfirst.bot.config.loading import Config, load
from askfirst.bot.config.problems import SettingsError
from askfirst.bot.config.settings import WHERE_IDS_ARE
from askfirst.bot.runtime import logs
from askfirst.bot.slack import connection
from askfirst.bot.slack.api import open_api
from askfirst.bot.slack.directory import SlackDirectory
from askfirst.storage.store import open_reader


class WithoutSlack:
    """Takes every id for a full member, and every group for enough other people."""

    async def person(self, user_id: str) -> Person:
        group, is_stand_in, _ = user_id.partition("#")
        return Person(user_id, f"the members of {group}" if is_stand_in else user_id)

    async def group(self, group_id: str) -> frozenset[str]:
        return frozenset(f"{group_id}#{number}" for number in range(MAX_QUORUM))

    async def direct_channel(self, user_id: str) -> str:
        raise Unreachable(user_id)


async def list_tools(path: Path) -> None:
    config = _loaded(path)
    tools, policy = config.registry(), Policy(config.settings.rules)
    width = max(len(tool.name) for tool in tools)
    for tool in tools:
        rules = ", ".join(covering.label for covering in policy.covering(tool)) or DEFAULT
        print(f"{tool.name:<{width}}  {tool.kind:<5}  {rules}")


async def explain_call(path: Path, tool: str, args: str, user: str, channel: str | None) -> bool:
    try:
        arguments = json.loads(args)
    except (ValueError, RecursionError) as error:
        example = """--args '{"amount": 600}'"""
        raise SettingsError(f"--args is not JSON ({error}). Write it like {example}.") from None
    if not USER_ID.fullmatch(user):
        raise SettingsError(f"--user takes a member id, such as U0123ABCD. {WHERE_IDS_ARE}.")
    config = _loaded(path)
    async with AsyncExitStack() as stack:
        screen = app.screen_of(config, config.registry(), await _directory(stack, config))
        records = await stack.enter_async_context(open_reader(config.settings.database))
        # Without a channel, it is one that no rule names.
        channel_id = "D" if channel == "dm" else channel or "C"
        try:
            lines, is_valid = await explanation(screen, records, tool, arguments, user, channel_id)
        except Unreachable as error:
            raise SettingsError(str(error)) from None
    print("\n".join(lines))
    return is_valid


def _loaded(path: Path) -> Config:
    config = load(path)
    config.export_variables()
    logs.configure(config.redactor(), logging.ERROR)
    return config


async def _directory(stack: AsyncExitStack, config: Config) -> Directory:
    why = "SLACK_BOT_TOKEN is not set."
    if token := config.environment.get("SLACK_BOT_TOKEN"):
        api = await stack.enter_async_context(open_api(config.settings.slack.api_url, token))
        try:
            return SlackDirectory(api, await connection.check_bot_token(api), time.time)
        except connection.ConnectionProblem as problem:
            why = str(problem)
    print(f"{why} So user groups cannot be read: this takes the user to be in none.\n")
    return WithoutSlack()
