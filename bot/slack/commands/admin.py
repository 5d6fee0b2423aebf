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
from askfirst.bot.slack.text import escape, shorten
from askfirst.language import N_, local, tr, with_more
from askfirst.storage.erasure import PersonalData
from askfirst.storage.records import Call, Json
from askfirst.storage.store import Store

MAX_NAMED = 20  # requests, in one reply
_CONFIRM = re.compile(r"\s+confirm\b\s*", re.I)
_MODES = {
    "auto": N_("In this channel, the model decides whether to use a tool."),
    "any": N_("In this channel, the model starts each turn with a tool."),
    "none": N_("In this channel, the model uses no tools."),
    DEFAULT_MODE: N_("In this channel, the settings decide how tools are chosen."),
}


@dataclass(frozen=True)
class AdminCommands:
    store: Store
    directory: Directory
    controls: AdminControls
    reload_settings: Callable[[str], Awaitable[list[str]]]  # takes the admin, returns what changed

    async def pause(self, command: Invocation) -> list[Json]:
        started, sheets = await self.controls.pause(command.person.id, command.text)
        text = tr(
            "⏸️ Writes are paused, approved ones too, until `{command} resume`.", command=COMMAND
        )
        if started:
            text += " " + tr(
                "Writes that had already started, and will finish: {started}.", started=started
            )
        for position in sheets[:MAX_NAMED]:
            text += f" {escape(str(position))}"
        return [section(text)]

    async def resume(self, command: Invocation) -> list[Json]:
        released = await self.controls.resume(command.person.id)
        return [section(tr("▶️ Writes have resumed.") + _released(released))]

    async def set_enabled(self, command: Invocation) -> list[Json]:
        tool, is_enabled = _one_word(command, "check_stock"), command.name == "enable"
        released = await self.controls.set_enabled(command.person.id, tool, is_enabled=is_enabled)
        if is_enabled:
            return notice(tr("{tool} is enabled.", tool=tool) + _released(released)).blocks
        text = tr(
            "{tool} is disabled. Its open requests wait until it is enabled, or expire.", tool=tool
        )
        return notice(text).blocks

    async def mode(self, command: Invocation) -> list[Json]:
        mode = _one_word(command, "auto")
        mode = mode.lower() if mode.lower() in _MODES else mode
        await self.controls.set_mode(command.person.id, command.channel_id, mode)
        if mode in _MODES:
            return notice(tr(_MODES[mode])).blocks
        return notice(
            tr("In this channel, the model starts each turn with {tool}.", tool=mode)
        ).blocks

    async def reload(self, command: Invocation) -> list[Json]:
        lines = [shorten(line, 500) for line in await self.reload_settings(command.person.id)]
        return notice("\n".join([tr("Reloaded."), *lines[:20]]).replace("`", "")).blocks

    async def forget(self, command: Invocation) -> list[Json]:
        """Say what would be erased, and erase it once the admin repeats the confirmation code."""
        who, code = [*_CONFIRM.split(command.text.replace("`", "").strip(), maxsplit=1), ""][:2]
        if not who:
            raise CommandError(tr("Name a person, as in {command} forget @user.", command=COMMAND))
        user_id = filters.user_id(who)
        data = await self._personal_data(user_id)
        if not code:
            return _ask_to_confirm(user_id, data)
        try:
            erased = await forget.forget(self.store, command.person.id, user_id, code.lower())
        except forget.CountsChanged:
            why = tr("Nothing was erased: the code is mistyped, or the counts have changed since.")
            return [section(why), *_ask_to_confirm(user_id, await self._personal_data(user_id))]
        return [
            section(
                tr("What <@{user_id}> said and asked for has been erased.", user_id=user_id)
                + f"\n{_bullets(erased)}"
            ),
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
            raise CommandError(
                tr(
                    "There is no such person as {user_id}. Pick one from the @ list.",
                    user_id=user_id,
                )
            )
        raise CommandError(tr("There is nothing of {name}'s to erase.", name=person.name))


def _released(calls: list[Call]) -> str:
    if not calls:
        return ""
    ids = with_more(", ".join(f"#{call.id}" for call in calls[:MAX_NAMED]), len(calls) - MAX_NAMED)
    return " " + tr("These approved requests will now be checked again, and run: {ids}.", ids=ids)


def _one_word(command: Invocation, example: str) -> str:
    if len(command.text.split()) != 1:
        raise CommandError(
            tr(
                "Give one word, as in {command} {name} {example}.",
                command=COMMAND,
                name=command.name,
                example=example,
            )
        )
    return command.text.strip("`")


def _ask_to_confirm(user_id: str, data: PersonalData) -> list[Json]:
    code = forget.code_for(user_id, data)
    question = tr(
        "⚠️ *Erase what <@{user_id}> said and asked for?* It cannot be undone.", user_id=user_id
    )
    return [
        section(f"{question}\n{_bullets(data)}"),
        section(
            tr(
                "To go ahead, send `{command}`",
                command=f"{COMMAND} forget {user_id} confirm {code}",
            )
        ),
        context(forget.NOT_REACHED),
    ]


def _bullets(data: PersonalData) -> str:
    return "\n".join(f"• {local(line)}" for line in forget.counts(data))
