"""`/askfirst token`: a person's own tokens for the API."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from askfirst.bot.admin.controls import CommandError
from askfirst.bot.api import connecting
from askfirst.bot.api.clients import Clients, digest_of
from askfirst.bot.slack.blocks import (
    box,
    context,
    literal,
    local_time,
    paragraph,
    rich,
    section,
    sections,
)
from askfirst.bot.slack.commands.invocation import Invocation
from askfirst.bot.slack.manifest import COMMAND
from askfirst.language import tr
from askfirst.storage.records import Json
from askfirst.tools.settings import seconds

NAME = "token"
USAGE = f"{NAME} [new NAME 7d | list | revoke NAME]"
PAGE = 40


@dataclass(frozen=True)
class TokenCommand:
    clients: Clients
    address: Callable[[], str | None]  # on which the API listens

    async def run(self, command: Invocation) -> list[Json]:
        verb, *rest = command.arguments.replace("`", "").split() or ["new"]
        if verb.lower() == "new" and len(rest) <= 2:
            return await self._create(command, rest)
        if verb.lower() == "list" and rest in ([], ["all"]):
            return await self._list(command, is_for_all=bool(rest))
        if verb.lower() == "revoke" and len(rest) == 1:
            return await self._revoke(command, rest[0])
        raise CommandError(tr("Write {command} {usage}.", command=COMMAND, usage=USAGE))

    async def _create(self, command: Invocation, words: list[str]) -> list[Json]:
        settings, address = self.clients.config().settings, self.address()
        if not (settings and address and await self.clients.may_have_token(command.person)):
            raise CommandError(
                tr(
                    "Personal tokens are not open to you. An admin can allow them with "
                    "personal_tokens under [api]."
                )
            )
        life = settings.token_expires
        if word := next((each for each in words if re.match(r"[-\d]", each)), None):
            words.remove(word)
            if not word[-1].isalpha():  # It would be read as seconds.
                raise CommandError(tr("Give the token's life with a unit, such as 7d or 12h."))
            try:
                life = seconds(word)
            except ValueError as error:
                raise CommandError(tr("{error}.", error=error)) from None
        if life > settings.token_expires:
            days, minutes = settings.token_expires / 86_400, settings.token_expires / 60
            if days < 2:
                raise CommandError(
                    tr("A token can last at most {count:,g} minutes.", count=minutes)
                )
            raise CommandError(tr("A token can last at most {days:g} days.", days=days))
        token, text = await self.clients.create_token(command.person, " ".join(words), life)
        ways = connecting.lines(settings.url or address, text).items()
        return [
            section(
                tr(
                    "Your token *{name}* acts for you until {time}. It can ask for what you "
                    "can, and can never approve. *It is shown only this once.*",
                    name=token.name,
                    time=local_time(token.expires_at),
                )
            ),
            rich(box(text)),
            *(rich(paragraph(literal(agent, "bold")), box(line)) for agent, line in ways),
            context(
                tr("To end it, send `{command}`", command=f"{COMMAND} {NAME} revoke {token.name}")
            ),
        ]

    async def _list(self, command: Invocation, *, is_for_all: bool) -> list[Json]:
        if is_for_all and not command.may_audit:
            raise CommandError(tr("Only admins and auditors can list everyone's tokens."))
        tokens = await self.clients.store.read.tokens.of(None if is_for_all else command.person.id)
        lines = [
            tr(
                "`{client}` of <@{user_id}>, made {time}, expires {other_time}",
                client=token.client,
                user_id=token.user_id,
                time=local_time(token.created_at),
                other_time=local_time(token.expires_at),
            )
            for token in command.page_of(tokens, PAGE)
        ]
        listed = sections(lines) or [section(tr("There are no tokens."))]
        return listed + command.next_page_hint(len(tokens) > command.page * PAGE)

    async def _revoke(self, command: Invocation, name: str) -> list[Json]:
        """An admin can revoke anyone's, by its name and number in the list, or by its text."""
        person, tokens = command.person, self.clients.store.read.tokens
        if pasted := await tokens.with_digest(digest_of(name)):
            name = pasted.client
        is_admin = await self.clients.roles.is_admin(person)
        for token in await tokens.of(None if is_admin else person.id):
            if name == token.client or (name, person.id) == (token.name, token.user_id):
                count = await self.clients.revoke(token, person.id)
                withdrawn = (
                    " " + tr("Open requests withdrawn: {count}.", count=count) if count else ""
                )
                return [
                    section(tr("The token `{client}` is revoked.", client=token.client) + withdrawn)
                ]
        raise CommandError(
            tr("You have no such token. {command} token list shows them.", command=COMMAND)
        )
