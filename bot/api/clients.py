"""Who is calling: a client from the settings, or a personal token."""

import hashlib
import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from askfirst.bot.admin.controls import CommandError
from askfirst.bot.api.errors import ApiError
from askfirst.bot.api.settings import ApiSettings, ClientSettings
from askfirst.bot.approvals import lifecycle
from askfirst.bot.approvals.people import AccountType, Person, Roles
from askfirst.bot.runtime.redaction import TOKEN_PREFIX
from askfirst.language import Text
from askfirst.storage.audit import Keep
from askfirst.storage.reasons import Code
from askfirst.storage.records import Json, Origin, Via
from askfirst.storage.store import Store
from askfirst.storage.tokens import Token

MAX_PERSONAL_TOKENS = 10
_NAME = re.compile(r"[A-Za-z][\w.-]{0,39}", re.A)


@dataclass(frozen=True)
class ApiConfig:
    """What the settings tell the API. A reload replaces it whole."""

    settings: ApiSettings | None
    clients: Mapping[str, ClientSettings]

    @cached_property
    def by_digest(self) -> dict[str, tuple[str, ClientSettings]]:
        items = self.clients.items()
        return {digest_of(each.token.get_secret_value()): (name, each) for name, each in items}


@dataclass(frozen=True)
class Client:
    name: str
    person: Person
    channel_id: str  # empty unless the operator set one
    settings: ApiSettings
    expires_at: float | None = None  # of a personal token

    @property
    def origin(self) -> Origin:
        return Origin(self.person.id, Via.API, self.channel_id, client=self.name)


@dataclass(frozen=True)
class Clients:
    store: Store
    roles: Roles
    config: Callable[[], ApiConfig]

    async def identify(self, authorization: str) -> Client:
        """Raises ApiError, which says nothing of why a token is not accepted, or Unreachable."""
        scheme, _, token = authorization.strip().partition(" ")
        config, digest = self.config(), digest_of(token.strip())
        if config.settings and scheme.lower() == "bearer":
            if digest in config.by_digest:
                name, client = config.by_digest[digest]
                person = await self.roles.person_named(client.user)
                if person.account_type is not AccountType.GONE:
                    return self._admitted(
                        Client(name, person, client.channel or "", config.settings)
                    )
            elif personal := await self.store.read.tokens.with_digest(digest):
                person = await self.roles.directory.person(personal.user_id)
                if await self.may_have_token(person):
                    return Client(personal.client, person, "", config.settings, personal.expires_at)
        raise ApiError(401, "unauthorized", "Send a valid token, as Authorization: Bearer TOKEN.")

    async def may_have_token(self, person: Person) -> bool:
        settings = self.config().settings
        allowed = settings.personal_tokens if settings else False
        if not allowed or not self.roles.access.may_ask(person):
            return False
        return allowed is True or (await self.roles.roster()).includes(allowed, person.id)

    async def create_token(self, person: Person, name: str, seconds: float) -> tuple[Token, str]:
        """The token's record, and its text, which is not stored. Raises CommandError."""
        if name and not _NAME.fullmatch(name):
            raise CommandError(
                Text("A token's name is one word of up to 40 letters, digits, - or _.")
            )
        text = TOKEN_PREFIX + secrets.token_hex(24)
        async with self.store.write() as tx:
            taken = {token.name for token in await tx.tokens.of(person.id)}
            if len(taken) >= MAX_PERSONAL_TOKENS:
                raise CommandError(
                    Text(
                        "You have {count} tokens, which is the limit. Revoke one.", count=len(taken)
                    )
                )
            if name in taken:
                raise CommandError(
                    Text(
                        "You have a token called {name}. Revoke it, or use another name.", name=name
                    )
                )
            usual = ("agent", *(f"agent-{n}" for n in range(2, MAX_PERSONAL_TOKENS + 1)))
            name = name or next(each for each in usual if each not in taken)
            token = await tx.tokens.add(person.id, name, digest_of(text), seconds)
            facts: Json = {"client": token.client, "expires_at": token.expires_at}
            tx.audit.add("token made", actor=person.id, keep=Keep.ALWAYS, **facts)
        return token, text

    async def revoke(self, token: Token, actor: str) -> int:
        """Its open requests are withdrawn too. Returns their number."""
        async with self.store.write() as tx:
            await tx.tokens.remove(token)
            facts: Json = {"client": token.client, "requester": token.user_id}
            tx.audit.add("token revoked", actor=actor, keep=Keep.ALWAYS, **facts)
            ids = await tx.client_calls.open_requests(token.client)
            requests = [await tx.calls.get_request(id_) for id_ in ids]
            return sum([await lifecycle.withdraw(tx, r, Code.TOKEN_REVOKED()) for r in requests])

    def _admitted(self, client: Client) -> Client:
        if not self.roles.access.may_ask(client.person):
            raise ApiError(403, "forbidden", "The person for whom this acts may not use the bot.")
        return client


def digest_of(token: str) -> str:
    """Looking a token up by its hash takes the same time however much of it is right."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
