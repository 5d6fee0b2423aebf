"""Finds a command, checks who may use it, and answers within Slack's three seconds."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto

import structlog

from askfirst.bot.admin import filters
from askfirst.bot.admin.controls import CommandError
from askfirst.bot.approvals.people import Person, Roles, Unreachable
from askfirst.bot.runtime.workers import cancel_and_wait
from askfirst.bot.slack import blocks, message_size
from askfirst.bot.slack.api import Api, SlackError
from askfirst.bot.slack.blocks import Message, section, sections
from askfirst.bot.slack.commands import schedules, tokens
from askfirst.bot.slack.commands.admin import AdminCommands
from askfirst.bot.slack.commands.audit import AuditCommands
from askfirst.bot.slack.commands.info import InfoCommands
from askfirst.bot.slack.commands.invocation import Invocation
from askfirst.bot.slack.commands.run import RunCommand
from askfirst.bot.slack.languages import LanguageChoice
from askfirst.bot.slack.manifest import COMMAND
from askfirst.bot.slack.text import escape, shorten
from askfirst.language import N_, Language, Text, speaking, tr
from askfirst.storage.outbox import Purpose
from askfirst.storage.reasons import Code
from askfirst.storage.records import Json
from askfirst.storage.sql import Unavailable
from askfirst.storage.store import Store
from askfirst.tools.registry import suggestion

log = structlog.get_logger()

ANSWER_SECONDS = 2.3
OVERDUE_SECONDS = 300.0
_INTRO = N_(
    "Mention the bot in a channel, or send it a direct message. It looks things up at "
    "once. Before it changes anything, it posts a card and waits for someone to approve."
)


class Rank(Enum):
    EVERYONE = auto()
    AUDITORS = auto()  # and admins
    ADMINS = auto()


# A command's usage, its line in `help`, and its handler, which may raise CommandError.
Command = tuple[str, str, Callable[[Invocation], Awaitable[list[Json]]]]


def command_table(
    info: InfoCommands,
    run: RunCommand,
    audit: AuditCommands,
    admin: AdminCommands,
    token: tokens.TokenCommand,
    schedule: schedules.ScheduleCommands,
) -> dict[Rank, list[Command]]:
    return {
        Rank.EVERYONE: [
            ("tools", N_("what you can ask for here"), info.tools),
            ("pending", N_("requests that you made, or can approve"), info.pending),
            ("status", N_("how the bot is doing"), info.status),
            ("run TOOL", N_("use a tool through a form, with no model"), run.open_form),
            (schedules.USAGE, N_("what runs at set times"), schedule.run),
            (tokens.USAGE, N_("let your own agent or script ask for you"), token.run),
        ],
        Rank.AUDITORS: [
            (f"log [writes] {filters.USAGE}", N_("calls, newest first"), audit.log),
            ("call ID", N_("everything that happened to one call"), audit.call),
            ("usage [7d]", N_("tokens, cost, and each tool's outcomes"), audit.usage),
            ("export [writes] [jsonl] [filters]", N_("the log as a file"), audit.export),
        ],
        Rank.ADMINS: [
            ("pause [why]", N_("let no write run"), admin.pause),
            ("resume", N_("let writes run again"), admin.resume),
            ("disable TOOL", N_("turn a tool off for everyone"), admin.set_enabled),
            ("enable TOOL", N_("turn it on again"), admin.set_enabled),
            ("mode auto|any|none|TOOL", N_("how tools are chosen here"), admin.mode),
            ("reload", N_("read the settings and sources again"), admin.reload),
            (
                "forget @user",
                N_("erase what one person said, for good; it asks first"),
                admin.forget,
            ),
        ],
    }


@dataclass(frozen=True)
class Commands:
    store: Store
    api: Api
    roles: Roles
    languages: LanguageChoice
    table: dict[Rank, list[Command]]
    _slow: set[asyncio.Task[None]] = field(default_factory=set)

    async def answer(self, payload: Json) -> Message | None:
        """The reply. One that is slow or too large is sent afterwards, in private messages."""
        asker = asyncio.create_task(self.roles.directory.person(payload["user_id"]))
        asked_at, working = self.store.read.now, asyncio.create_task(self._reply(payload, asker))
        await asyncio.wait([working], timeout=ANSWER_SECONDS)
        if working.done() and ((reply := working.result()) is None or message_size.fits(reply)):
            return reply
        self._slow.add(task := asyncio.create_task(self._reply_later(payload, working, asked_at)))
        task.add_done_callback(self._slow.discard)
        if working.done():
            return None
        with speaking(self._language_of(asker)):
            return blocks.notice(tr("Working on it. I will tell you when it is done."))

    async def stop(self) -> None:
        await cancel_and_wait(*self._slow)

    async def _reply_later(
        self, payload: Json, working: asyncio.Task[Message | None], asked_at: float
    ) -> None:
        user_id, channel_id = payload["user_id"], payload["channel_id"]
        lane = f"command:{secrets.token_hex(8)}"
        name = shorten(_name_and_text(payload)[0], 40)
        note = Text(
            "{command} has not finished. If no reply follows, please send it again.",
            command=f"{COMMAND} {name}",
        )
        with suppress(Unavailable):
            async with self.store.write() as tx:  # in case this process stops first
                details = {"user": user_id, "asked_at": asked_at}
                await tx.outbox.add(lane, Purpose.REPLY, 0, note, None, details, OVERDUE_SECONDS)
        parts = message_size.parts(reply) if (reply := await working) else []
        is_secret = name.lower() == tokens.NAME  # It must not be stored, even in the outbox.
        with suppress(Unavailable):
            async with self.store.write() as tx:
                await tx.outbox.clear(lane)
                for part in () if is_secret else parts:
                    await tx.outbox.reply(
                        user_id, part.text, channel_id, blocks=part.blocks, asked_at=asked_at
                    )
            if not is_secret:
                return
        for part in parts:
            await self.api.tell_privately(channel_id, None, user_id, part)

    async def _reply(self, payload: Json, asker: asyncio.Task[Person]) -> Message | None:
        await asyncio.wait([asker])
        with speaking(self._language_of(asker)):
            return await self._reply_or_error(payload, asker)

    def _language_of(self, asker: asyncio.Task[Person]) -> Language:
        is_known = asker.done() and not asker.exception()
        return self.languages.of(asker.result()) if is_known else self.languages.shared

    async def _reply_or_error(self, payload: Json, asker: asyncio.Task[Person]) -> Message | None:
        name, text = _name_and_text(payload)
        try:
            drawn = await self._run(payload, asker.result(), name.lower() or "help", text)
        except CommandError as why:
            return blocks.notice(shorten(str(why), 10_000).replace("`", ""))
        except (Unreachable, SlackError) as error:
            return blocks.notice(
                tr("Slack did not answer me ({error}). Please try again.", error=error)
            )
        except Unavailable as error:
            return blocks.notice(
                tr("My database is not working ({error}). Please try again soon.", error=error)
            )
        except Exception:
            log.exception("a command broke", command=name[:40])
            return blocks.notice(str(Code.INTERNAL_ERROR()))
        return Message(f"{COMMAND} {escape(name)}", drawn) if drawn else None

    async def _run(self, payload: Json, person: Person, name: str, text: str) -> list[Json]:
        if not self.roles.access.may_ask(person):
            raise CommandError(str(Code.OUTSIDER()))
        may_audit, is_admin = await self.roles.may_audit(person), await self.roles.is_admin(person)
        allowed = {Rank.EVERYONE: True, Rank.AUDITORS: may_audit, Rank.ADMINS: is_admin}
        handlers, help_lines = {}, []
        for rank, commands in self.table.items():
            for usage, purpose, handler in commands:
                handlers[usage.split()[0]] = rank, handler
                if allowed[rank]:
                    help_lines.append(f"`{COMMAND} {usage}` {tr(purpose)}")
        if name == "help":
            return [section(tr(_INTRO)), *sections(help_lines)]
        if name not in handlers:
            close = suggestion(name, ["help", *handlers]) or " " + tr(
                "Try {command} help.", command=COMMAND
            )
            raise CommandError(
                tr(
                    "There is no command called {name}.{suggestion}",
                    name=shorten(name, 40),
                    suggestion=close,
                )
            )
        rank, handler = handlers[name]
        if rank is Rank.ADMINS and not is_admin:
            raise CommandError(
                tr(
                    "Only admins can use {command} {name}. Try {command} help.",
                    command=COMMAND,
                    name=name,
                )
            )
        if not allowed[rank]:
            raise CommandError(
                tr(
                    "Only admins and auditors can use {command} {name}. Try {command} help.",
                    command=COMMAND,
                    name=name,
                )
            )
        channel_id, trigger_id = payload["channel_id"], payload.get("trigger_id", "")
        return await handler(Invocation(person, channel_id, name, text, trigger_id, may_audit))


def _name_and_text(payload: Json) -> list[str]:
    return [*str(payload.get("text", "")).strip().split(maxsplit=1), "", ""][:2]
