"""`askfirst log forget`."""

from pathlib import Path

from askfirst.bot.admin import filters, forgetting
from askfirst.bot.admin.steering import Declined
from askfirst.bot.cli.options import loaded
from askfirst.bot.cli.reading import records_of
from askfirst.bot.config.problems import SettingsError
from askfirst.storage import sqlite
from askfirst.storage.opening import Database, open_store


async def forget_person(path: Path, typed: str, *, ask: bool) -> None:
    try:
        user_id = filters.user_id(typed)
    except ValueError as error:
        raise SettingsError(str(error)) from None
    try:
        await _forget(loaded(path).settings.database, user_id, ask=ask)
    except Declined as why:
        raise SettingsError(f"{why} Nothing was erased.") from None


async def _forget(database: Database, user_id: str, *, ask: bool) -> None:
    async with records_of(database) as read:
        holdings = await forgetting.preview(read, user_id)
        is_known = await read.erasure.has_heard_of(user_id)
    if holdings.is_empty:
        if not is_known:
            raise Declined(f"There is no such person as {user_id} in the bot's records.")
        print(f"Nothing of {user_id}'s is left to erase.")
        return
    if isinstance(database, Path) and sqlite.is_in_use(database):
        raise Declined("The bot is running. Stop it first, or use /askfirst forget in Slack.")
    lines = [f"  {line}" for line in forgetting.counts(holdings)]
    print(f"This erases what {user_id} said and asked for. It cannot be undone.", *lines, sep="\n")
    if ask:
        _confirm()
    code = forgetting.code_for(user_id, holdings) if ask else None
    async with open_store(database) as store:
        try:
            await forgetting.forget(store, None, user_id, code)
        except forgetting.Changed:
            raise Declined("The counts have changed since you were asked. Run it again.") from None
    print(f"Erased. {forgetting.NOT_REACHED}")


def _confirm() -> None:
    try:
        answer = input("Erase it? [y/N] ")
    except EOFError:
        print()
        raise Declined("There was no answer. In a script, add --yes.") from None
    if answer.strip().lower() not in ("y", "yes"):
        raise Declined("You did not say yes.")
