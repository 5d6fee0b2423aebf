"""`askfirst doctor --live`, for Slack: run the checks, and clean up however they end."""

import asyncio
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from askfirst.bot.approvals.people import GROUP_ID, AccountType, Person, Unreachable
from askfirst.bot.config.settings import Settings
from askfirst.bot.slack.api import Api, Identity
from askfirst.bot.slack.directory import SlackDirectory
from askfirst.bot.slack.live.checks import Report, SlackChecks
from askfirst.bot.slack.live.tracking import TrackingApi

NOT_TRIED = (
    "Events, clicks and forms need a person. After `askfirst run`, mention the bot, ask for a "
    "change, and click Edit and Deny."
)


class Interrupted(Exception):
    """The person pressed Ctrl-C, or the process was told to stop."""


async def check_slack(
    plain_api: Api, identity: Identity, settings: Settings, channel: str, report: Report
) -> None:
    """The first signal stops the checks, and the second the clean-up. Raises Interrupted."""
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
                if (person := await directory.person(user_id)).account_type is AccountType.MEMBER:
                    return person
    return None
