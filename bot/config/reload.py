"""Replacing the settings while the bot runs. A bad file changes nothing."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from askfirst.bot.admin.controls import CommandError
from askfirst.bot.config import checks
from askfirst.bot.config.assembly import Setup, open_agent_config
from askfirst.bot.config.errors import SettingsError
from askfirst.bot.config.loader import Config
from askfirst.bot.models.protocol import ModelError
from askfirst.bot.models.retries import Sleep
from askfirst.bot.runtime.workers import cancel_and_wait
from askfirst.language import Text
from askfirst.tools.sources.base import IS_RELOAD


class SetupManager:
    """The current setup. A replaced one stays open until the work that uses it is done."""

    current: Setup

    def __init__(self, reread: Callable[[], Config], sleep: Sleep) -> None:
        self._reread, self._sleep = reread, sleep
        self._open: list[AsyncExitStack] = []
        self._closing: set[asyncio.Task[None]] = set()

    async def open(self, config: Config, *, must_pass_checks: bool = False) -> None:
        async with AsyncExitStack() as stack:
            await asyncio.to_thread(lambda: config.languages.all)
            tools = await stack.enter_async_context(config.open_tools())
            if must_pass_checks and (failed := await checks.failures(config, tools)):
                raise SettingsError("\n".join(failed))
            agent_config = await stack.enter_async_context(open_agent_config(config, self._sleep))
            self.current = Setup(config, tools, agent_config)
            self._open.append(stack.pop_all())

    async def replace(self, finished: Callable[[], Awaitable[None]]) -> list[str]:
        """Returns the changed settings that need a restart. Raises CommandError."""
        old, variables = self.current, dict(os.environ)
        reloading = IS_RELOAD.set(True)
        try:
            config = await asyncio.to_thread(self._reread)
            config.export_variables()
            await self.open(config, must_pass_checks=True)
        except (SettingsError, ModelError) as problem:
            for name in os.environ.keys() - variables.keys():
                del os.environ[name]
            os.environ.update(variables)
            cause = old.config.scrub(str(problem))
            raise CommandError(Text("Nothing was changed.\n{cause}", cause=cause)) from None
        finally:
            IS_RELOAD.reset(reloading)
        task = asyncio.create_task(self._close_old(self._open[-2], finished))
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)
        before, after = _restart_only_settings(old.config), _restart_only_settings(config)
        return [key for key in before if before[key] != after[key]]

    async def close(self) -> None:
        await cancel_and_wait(*self._closing)
        while self._open:
            await self._open.pop().aclose()

    async def _close_old(
        self, stack: AsyncExitStack, finished: Callable[[], Awaitable[None]]
    ) -> None:
        await finished()
        await stack.aclose()
        self._open.remove(stack)


def _restart_only_settings(config: Config) -> dict[str, object]:
    settings, limits = config.settings, config.settings.limits
    tokens = [value for name, value in config.environment.values.items() if "SLACK_" in name]
    return {
        "database": settings.database,
        "[monitoring]": settings.monitoring,
        "[slack]": settings.slack,
        "the API's host or port": settings.api and (settings.api.host, settings.api.port),
        "the limits on turns at once": (
            limits.turns_at_once,
            limits.turns_at_once_per_user,
            limits.max_backlog,
        ),
        "Slack's tokens": sorted(tokens),
    }
