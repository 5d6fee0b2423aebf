"""Finding a command, checking who may use it, and answering within Slack's three seconds."""

import asyncio
from collections.abc import Sequence
from typing import Protocol

import structlog

from askfirst.bot.admin.steering import Declined
from askfirst.bot.approvals.people import OUTSIDER, Unreachable
from askfirst.bot.approvals.screening import Screen
from askfirst.bot.runtime.workers import cancelled
from askfirst.bot.slack import blocks
from askfirst.bot.slack.api import Api, SlackError
from askfirst.bot.slack.blocks import Message, section, sections
from askfirst.bot.slack.commands.asking import Asked, Command, Rank
from askfirst.bot.slack.manifest import COMMAND
from askfirst.bot.slack.text import escape, shorten
from askfirst.storage.records import Json
from askfirst.storage.sql import Unavailable
from askfirst.tools.registry import suggestion

log = structlog.get_logger()

ANSWER_SECONDS = 2.3
_INTRO = (
    "Mention the bot in a channel, or send it a direct message. It looks things up at once. Before "
    "it changes anything, it posts a card and waits for someone to approve."
)


class Group(Protocol):
    def commands(self) -> Sequence[Command]: ...


class Commands:
    def __init__(self, api: Api, screen: Screen, *groups: Group) -> None:
        self._api = api
        self._screen = screen
        self._commands = {c.name: c for group in groups for c in group.commands()}
        self._slow: set[asyncio.Task[None]] = set()

    @property
    def busy(self) -> bool:
        return bool(self._slow)

    async def answer(self, payload: Json) -> Message | None:
        """The reply. One that takes too long is sent afterwards, as a private message."""
        working = asyncio.create_task(self._reply(payload))
        await asyncio.wait([working], timeout=ANSWER_SECONDS)
        if working.done():
            return working.result()

        async def follow_up() -> None:
            if reply := await working:
                await self._api.whisper(payload["channel_id"], None, payload["user_id"], reply)

        self._slow.add(task := asyncio.create_task(follow_up()))
        task.add_done_callback(self._slow.discard)
        return blocks.notice("Working on it. I will tell you here when it is done.")

    async def stop(self) -> None:
        await cancelled(*self._slow)

    async def _reply(self, payload: Json) -> Message | None:
        name, rest = [*str(payload.get("text", "")).strip().split(maxsplit=1), "", ""][:2]
        try:
            drawn = await self._run(payload, name.lower() or "help", rest)
        except Declined as why:
            return blocks.notice(shorten(str(why).replace("`", ""), 10_000))
        except (Unreachable, SlackError) as error:
            return blocks.notice(f"Slack did not answer me ({error}). Please try again.")
        except Unavailable as error:
            return blocks.notice(f"My database is not working ({error}). Please try again soon.")
        except Exception:
            log.exception("a command broke", command=name[:40])
            return blocks.notice("Something went wrong on my side. The bot's log has the details.")
        return Message(f"{COMMAND} {escape(name)}", drawn) if drawn else None

    async def _run(self, payload: Json, name: str, rest: str) -> list[Json]:
        roles = self._screen.roles
        person = await roles.directory.person(payload["user_id"])
        if not roles.access.may_ask(person):
            raise Declined(OUTSIDER)
        ranks = {
            Rank.EVERYONE: True,
            Rank.AUDITORS: await roles.may_audit(person),
            Rank.ADMINS: await roles.is_admin(person),
        }
        if name == "help":
            lines = [
                f"`{COMMAND} {command.usage}` {command.purpose}"
                for command in self._commands.values()
                if ranks[command.rank]
            ]
            return [section(_INTRO), *sections(lines)]
        if (command := self._commands.get(name)) is None:
            close = suggestion(name, ["help", *self._commands]) or f" Try {COMMAND} help."
            raise Declined(f"There is no command called {shorten(name, 40)}.{close}")
        if not ranks[command.rank]:
            who = "admins" if command.rank is Rank.ADMINS else "admins and auditors"
            raise Declined(f"Only {who} can use {COMMAND} {name}. Try {COMMAND} help.")
        place = (payload["channel_id"], name, rest, payload.get("trigger_id", ""))
        return await command.answer(Asked(person, *place, ranks[Rank.AUDITORS]))
