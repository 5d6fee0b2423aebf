"""`askfirst log forget`."""

from pathlib import Path

from askfirst.bot.admin import filters, forget
from askfirst.bot.admin.controls import CommandError
from askfirst.bot.cli.common import records_of
from askfirst.bot.cli.options import load_config
from askfirst.bot.config.errors import SettingsError
from askfirst.storage import sqlite
from askfirst.storage.database import Database, open_store


async def forget_person(path: Path, typed: str, *, ask: bool) -> None:
    user_id = filters.user_id(typed)
    try:
        await _forget(load_config(path).settings.database, user_id, ask=ask)
    except CommandError as why:
        raise SettingsError(f"{why} Nothing was erased.") from None


async def _forget(database: Database, user_id: str, *, ask: bool) -> None:
    async with records_of(database) as read:
        data = await forget.preview(read, user_id)
        is_known = await read.erasure.has_entries_of(user_id)
    if data.is_empty:
        if not is_known:
            raise CommandError(f"There is no such person as {user_id} in the bot's records.")
        print(f"Nothing of {user_id}'s is left to erase.")
        return
    if isinstance(database, Path) and sqlite.is_in_use(database):
        raise CommandError("The bot is running. Stop it first, or use /askfirst forget in Slack.")
    lines = [f"  {line}" for line in forget.counts(data)]
    print(f"This erases what {user_id} said and asked for. It cannot be undone.", *lines, sep="\n")
    if ask:
        _confirm()
    code = forget.code_for(user_id, data) if ask else None
    async with open_store(database) as store:
        try:
            await forget.forget(store, None, user_id, code)
        except forget.CountsChanged:
            raise CommandError(
                "The counts have changed since you were asked. Run it again."
            ) from None
    print(f"Erased. {forget.NOT_REACHED}")


def _confirm() -> None:
    try:
        answer = input("Erase it? [y/N] ")
    except EOFError:
        print()
        raise CommandError("There was no answer. In a script, add --yes.") from None
    if answer.strip().lower() not in ("y", "yes"):
        raise CommandError("You did not say yes.")
