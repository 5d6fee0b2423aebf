"""Who is who, for a command: from Slack if it can be reached."""

import time
from contextlib import AsyncExitStack

from askfirst.bot.approvals.offline import OfflineDirectory
from askfirst.bot.approvals.people import Directory
from askfirst.bot.config.loader import Config
from askfirst.bot.slack import connection
from askfirst.bot.slack.api import open_api
from askfirst.bot.slack.directory import SlackDirectory
from askfirst.bot.slack.settings import ConnectionProblem


async def open_directory(stack: AsyncExitStack, config: Config) -> Directory:
    why = "SLACK_BOT_TOKEN is not set."
    if token := config.environment.get("SLACK_BOT_TOKEN"):
        api = await stack.enter_async_context(open_api(config.settings.slack.api_url, token))
        try:
            return SlackDirectory(api, await connection.check_bot_token(api), time.time)
        except ConnectionProblem as problem:
            why = str(problem)
    print(f"{why} So user groups cannot be read: this takes the user to be in none.\n")
    return OfflineDirectory()
