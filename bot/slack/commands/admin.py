"""The commands that only admins may use."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from askfirst.bot.admin import filters, forget
from askfirst.bot.admin.controls import DEFAULT_MODE, AdminControls, CommandError
from askfirst.bot.approvals.people import Directory
from askfirst.bot.slack.blocks import context, notice, section
from askfirst.bot.slack.commands.invocation import Invocation
from askfirst.bot.slack.manifest import COMMAND
from askfirst.bot.slack.text import shorten
from askfirst.storage.erasure import PersonalData
from askfirst.storage.records import Call, Json
from askfirst.storage.store import Store

MAX_NAMED = 20  # requests, in one reply
_CONFIRM = re.compile(r"\s+confirm\b\s*", re.I)
_MODES = {
    "auto": "the model decides whether to use a tool",
    "any": "the model starts each turn with a tool",
    "none": "the model uses no tools",
    DEFAULT_MODE: "the settings decide how tools are chosen",
}


@dataclass(frozen=True)
class AdminCommands:
    store: Store
    directory: Directory
    controls: AdminControls
    reload_settings: Callable[[str], Awaitable[list[str]]]  # takes the admin, returns what changed

    async def pause(self, command: Invocation) -> list[Json]:
        started, sheets = await self.controls.pause(command.person.id, command.text)
        text = f"⏸️ Writes are paused, approved ones too, until `{COMMAND} resume`."
        if started:
            text += f" Writes that had already started, and will finish: {started}."
        for position in sheets[:MAX_NAMED]:
            text += f" {position}"
        return [section(text)]

    async def resume(self, command: Invocation) -> list[Json]:
        released = await self.controls.resume(command.person.id)
        return [section(f"▶️ Writes have resumed.{_released(released)}")]

    async def set_enabled(self, command: Invocation) -> list[Json]:
        tool, is_enabled = _one_word(command, "check_stock"), command.name == "enable"
        released = await self.controls.set_enabled(command.person.id, tool, is_enabled=is_enabled)
        if is_enabled:
            return notice(f"{tool} is enabled.{_released(released)}").blocks
        text = f"{tool} is disabled. Its open requests wait until it is enabled, or expire."
        return notice(text).blocks

    async def mode(self, command: Invocation) -> list[Json]:
        mode = _one_word(command, "auto")
        mode = mode.lower() if mode.lower() in _MODES else mode
        await self.controls.set_mode(command.person.id, command.channel_id, mode)
        meaning = _MODES.get(mode, f"the model starts each turn with {mode}")
        return notice(f"In this channel, {meaning}.").blocks

    async def reload(self, command: Invocation) -> list[Json]:
        lines = [shorten(line, 500) for line in await self.reload_settings(command.person.id)]
        return notice("\n".join(["Reloaded.", *lines[:20]]).replace("`", "")).blocks

    async def forget(self, command: Invocation) -> list[Json]:
        """Say what would be erased, and erase it once the admin repeats the confirmation code."""
        who, code = [*_CONFIRM.split(command.text.replace("`", "").strip(), maxsplit=1), ""][:2]
        if not who:
            raise CommandError(f"Name a person, as in {COMMAND} forget @user.")
        user_id = filters.user_id(who)
        data = await self._personal_data(user_id)
        if not code:
            return _ask_to_confirm(user_id, data)
        try:
            erased = await forget.forget(self.store, command.person.id, user_id, code.lower())
        except forget.CountsChanged:
            why = "Nothing was erased: the code is mistyped, or the counts have changed since."
            return [section(why), *_ask_to_confirm(user_id, await self._personal_data(user_id))]
        return [
            section(f"What <@{user_id}> said and asked for has been erased.\n{_bullets(erased)}"),
            context(forget.NOT_REACHED),
        ]

    async def _personal_data(self, user_id: str) -> PersonalData:
        """Someone who has left Slack can still be erased, so the records are asked first."""
        async with self.store.report_reader() as read:
            data = await forget.preview(read, user_id)
            is_known = await read.erasure.has_entries_of(user_id)
        if not data.is_empty:
            return data
        person = await self.directory.person(user_id)
        if not is_known and person.is_unknown:
            raise CommandError(f"There is no such person as {user_id}. Pick one from the @ list.")
        raise CommandError(f"There is nothing of {person.name}'s to erase.")


def _released(calls: list[Call]) -> str:
    if not calls:
        return ""
    named = ", ".join(f"#{call.id}" for call in calls[:MAX_NAMED])
    if len(calls) > MAX_NAMED:
        named += f" and {len(calls) - MAX_NAMED:,} more"
    return f" These approved requests will now be checked again, and run: {named}."


def _one_word(command: Invocation, example: str) -> str:
    if len(command.text.split()) != 1:
        raise CommandError(f"Give one word, as in {COMMAND} {command.name} {example}.")
    return command.text.strip("`")


def _ask_to_confirm(user_id: str, data: PersonalData) -> list[Json]:
    code = forget.code_for(user_id, data)
    question = f"⚠️ *Erase what <@{user_id}> said and asked for?* It cannot be undone."
    return [
        section(f"{question}\n{_bullets(data)}"),
        section(f"To go ahead, send `{COMMAND} forget {user_id} confirm {code}`"),
        context(forget.NOT_REACHED),
    ]


def _bullets(data: PersonalData) -> str:
    return "\n".join(f"• {line}" for line in forget.counts(data))
