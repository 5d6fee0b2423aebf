"""`/askfirst forget`: it says what would go, and erases that once the admin confirms."""

import re

from askfirst.bot.admin import filters, forget
from askfirst.bot.admin.controls import CommandError
from askfirst.bot.approvals.people import Directory
from askfirst.bot.slack.blocks import context, section
from askfirst.bot.slack.commands.invocation import Command, Invocation, Rank
from askfirst.bot.slack.manifest import COMMAND
from askfirst.storage.erasure import PersonalData
from askfirst.storage.records import Json
from askfirst.storage.store import Store

_CONFIRM = re.compile(r"\s+confirm\b\s*", re.I)


class Forget:
    def __init__(self, store: Store, directory: Directory) -> None:
        self._store = store
        self._directory = directory

    def commands(self) -> list[Command]:
        purpose = "erase what one person said, for good; it asks first"
        return [Command("forget @user", purpose, Rank.ADMINS, self._forget)]

    async def _forget(self, asked: Invocation) -> list[Json]:
        who, code = [*_CONFIRM.split(asked.rest.replace("`", "").strip(), maxsplit=1), ""][:2]
        if not who:
            raise CommandError(f"Name a person, as in {COMMAND} forget @user.")
        try:
            user_id = filters.user_id(who)
        except ValueError as error:
            raise CommandError(str(error)) from None
        holdings = await self._holdings(user_id)
        if not code:
            return _question(user_id, holdings)
        try:
            erased = await forget.forget(self._store, asked.person.id, user_id, code.lower())
        except forget.CountsChanged:
            why = "Nothing was erased: the code is mistyped, or the counts have changed since."
            return [section(why), *_question(user_id, await self._holdings(user_id))]
        return [
            section(f"What <@{user_id}> said and asked for has been erased.\n{_listed(erased)}"),
            context(forget.NOT_REACHED),
        ]

    async def _holdings(self, user_id: str) -> PersonalData:
        """Someone who has left Slack can still be erased, so the records are asked first."""
        async with self._store.report_reader() as read:
            holdings = await forget.preview(read, user_id)
            is_known = await read.erasure.has_entries_of(user_id)
        if not holdings.is_empty:
            return holdings
        person = await self._directory.person(user_id)
        if not is_known and person.is_unknown:
            raise CommandError(
                f"There is no such person as {user_id}. Pick them from Slack's @ list."
            )
        raise CommandError(f"There is nothing of {person.name}'s to erase.")


def _question(user_id: str, holdings: PersonalData) -> list[Json]:
    code = forget.code_for(user_id, holdings)
    return [
        section(
            f"⚠️ *Erase what <@{user_id}> said and asked for?* It cannot be undone.\n"
            f"{_listed(holdings)}"
        ),
        section(f"To go ahead, send `{COMMAND} forget {user_id} confirm {code}`"),
        context(forget.NOT_REACHED),
    ]


def _listed(holdings: PersonalData) -> str:
    return "\n".join(f"• {line}" for line in forget.counts(holdings))
