"""The commands by which admins change things."""

from collections.abc import Awaitable, Callable

from askfirst.bot.admin.controls import DEFAULT_MODE, AdminControls, CommandError
from askfirst.bot.slack.blocks import notice, section
from askfirst.bot.slack.commands.invocation import Command, Invocation, Rank
from askfirst.bot.slack.manifest import COMMAND
from askfirst.bot.slack.text import shorten
from askfirst.storage.records import Call, Json

MAX_NAMED = 20  # requests, in one reply
_MODES = {
    "auto": "the model decides whether to use a tool",
    "any": "the model starts each turn with a tool",
    "none": "the model uses no tools",
    DEFAULT_MODE: "the settings decide how tools are chosen",
}


class AdminCommands:
    def __init__(
        self, steering: AdminControls, reload: Callable[[str], Awaitable[list[str]]]
    ) -> None:
        self._steering = steering
        self._do_reload = reload

    def commands(self) -> list[Command]:
        return [
            Command("pause [why]", "let no write run", Rank.ADMINS, self._pause),
            Command("resume", "let writes run again", Rank.ADMINS, self._resume),
            Command("disable TOOL", "take a tool away from everyone", Rank.ADMINS, self._switch),
            Command("enable TOOL", "give it back", Rank.ADMINS, self._switch),
            Command(
                "mode auto|any|none|TOOL", "how tools are chosen here", Rank.ADMINS, self._mode
            ),
            Command("reload", "read the settings and sources again", Rank.ADMINS, self._reload),
        ]

    async def _pause(self, asked: Invocation) -> list[Json]:
        started, sheets = await self._steering.pause(asked.person.id, asked.rest)
        text = f"⏸️ Writes are paused, approved ones too, until `{COMMAND} resume`."
        if started:
            text += f" Writes that had already started, and will finish: {started}."
        for call_id, (row, rows) in list(sheets.items())[:MAX_NAMED]:
            text += f" Request #{call_id} is paused at row {row:,} of {rows:,}."
        return [section(text)]

    async def _resume(self, asked: Invocation) -> list[Json]:
        released = await self._steering.resume(asked.person.id)
        return [section(f"▶️ Writes have resumed.{_released(released)}")]

    async def _switch(self, asked: Invocation) -> list[Json]:
        tool, is_enabled = _one_word(asked, "check_stock"), asked.name == "enable"
        released = await self._steering.set_enabled(asked.person.id, tool, is_enabled=is_enabled)
        if is_enabled:
            return notice(f"{tool} is enabled.{_released(released)}").blocks
        text = f"{tool} is disabled. Its open requests wait until it is enabled, or expire."
        return notice(text).blocks

    async def _mode(self, asked: Invocation) -> list[Json]:
        mode = _one_word(asked, "auto")
        mode = mode.lower() if mode.lower() in _MODES else mode
        await self._steering.set_mode(asked.person.id, asked.channel_id, mode)
        meaning = _MODES.get(mode, f"the model starts each turn with {mode}")
        return notice(f"In this channel, {meaning}.").blocks

    async def _reload(self, asked: Invocation) -> list[Json]:
        lines = [shorten(line, 500) for line in await self._do_reload(asked.person.id)]
        return notice("\n".join(["Reloaded.", *lines[:20]]).replace("`", "")).blocks


def _released(calls: list[Call]) -> str:
    if not calls:
        return ""
    named = ", ".join(f"#{call.id}" for call in calls[:MAX_NAMED])
    if len(calls) > MAX_NAMED:
        named += f" and {len(calls) - MAX_NAMED:,} more"
    return f" These approved requests will now be checked again, and run: {named}."


def _one_word(asked: Invocation, example: str) -> str:
    if len(asked.rest.split()) != 1:
        raise CommandError(f"Give one word, as in {COMMAND} {asked.name} {example}.")
    return asked.rest.strip("`")
