"""Finding a command, checking who may use it, and answering within Slack's three seconds."""

import asyncio
import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

import structlog

from askfirst.bot.admin.controls import CommandError
from askfirst.bot.approvals.people import Roles, Unreachable
from askfirst.bot.runtime.workers import cancel_and_wait
from askfirst.bot.slack import blocks, message_size
from askfirst.bot.slack.api import Api, SlackError
from askfirst.bot.slack.blocks import Message, section, sections
from askfirst.bot.slack.commands.invocation import Command, Invocation, Rank
from askfirst.bot.slack.manifest import COMMAND
from askfirst.bot.slack.text import escape, shorten
from askfirst.storage.outbox import Purpose
from askfirst.storage.reasons import Code
from askfirst.storage.records import Json
from askfirst.storage.sql import Unavailable
from askfirst.storage.store import Store
from askfirst.tools.registry import suggestion

log = structlog.get_logger()

ANSWER_SECONDS = 2.3
OVERDUE_SECONDS = 300.0
_INTRO = (
    "Mention the bot in a channel, or send it a direct message. It looks things up at once. Before "
    "it changes anything, it posts a card and waits for someone to approve."
)


class Group(Protocol):
    def commands(self) -> Sequence[Command]: ...


class Commands:
    def __init__(self, store: Store, api: Api, roles: Roles, *groups: Group) -> None:
        self._store = store
        self._api = api
        self._roles = roles
        self._commands = {c.name: c for group in groups for c in group.commands()}
        self._slow: set[asyncio.Task[None]] = set()

    @property
    def busy(self) -> bool:
        return bool(self._slow)

    async def answer(self, payload: Json) -> Message | None:
        """The reply. One that is slow or too large is sent afterwards, in private messages."""
        asked_at, working = self._store.read.now, asyncio.create_task(self._reply(payload))
        await asyncio.wait([working], timeout=ANSWER_SECONDS)
        if working.done() and ((reply := working.result()) is None or message_size.fits(reply)):
            return reply
        self._slow.add(task := asyncio.create_task(self._follow_up(payload, working, asked_at)))
        task.add_done_callback(self._slow.discard)
        is_slow = not working.done()
        return blocks.notice("Working on it. I will tell you when it is done.") if is_slow else None

    async def stop(self) -> None:
        await cancel_and_wait(*self._slow)

    async def _follow_up(
        self, payload: Json, working: asyncio.Task[Message | None], asked_at: float
    ) -> None:
        user_id, channel_id = payload["user_id"], payload["channel_id"]
        lane = f"command:{secrets.token_hex(8)}"
        name = shorten(_parsed(payload)[0], 40)
        news = f"{COMMAND} {name} has not finished. If I was restarted meanwhile, it never will."
        with suppress(Unavailable):
            async with self._store.write() as tx:  # in case this process stops first
                details = {"user": user_id, "asked_at": asked_at}
                await tx.outbox.add(lane, Purpose.REPLY, 0, news, None, details, OVERDUE_SECONDS)
        parts = message_size.parts(reply) if (reply := await working) else []
        try:
            async with self._store.write() as tx:
                await tx.outbox.clear(lane)
                for part in parts:
                    await tx.outbox.reply(
                        user_id, part.text, channel_id, blocks=part.blocks, asked_at=asked_at
                    )
        except Unavailable:
            for part in parts:
                await self._api.tell_privately(channel_id, None, user_id, part)

    async def _reply(self, payload: Json) -> Message | None:
        name, rest = _parsed(payload)
        try:
            drawn = await self._run(payload, name.lower() or "help", rest)
        except CommandError as why:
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
        roles = self._roles
        person = await roles.directory.person(payload["user_id"])
        if not roles.access.may_ask(person):
            raise CommandError(str(Code.OUTSIDER()))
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
            raise CommandError(f"There is no command called {shorten(name, 40)}.{close}")
        if not ranks[command.rank]:
            who = "admins" if command.rank is Rank.ADMINS else "admins and auditors"
            raise CommandError(f"Only {who} can use {COMMAND} {name}. Try {COMMAND} help.")
        place = (payload["channel_id"], name, rest, payload.get("trigger_id", ""))
        return await command.answer(Invocation(person, *place, ranks[Rank.AUDITORS]))


def _parsed(payload: Json) -> list[str]:
    """The command's name, and the rest."""
    return [*str(payload.get("text", "")).strip().split(maxsplit=1), "", ""][:2]
