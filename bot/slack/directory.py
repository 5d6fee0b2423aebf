"""People, user groups and channels, from Slack, cached for a short time."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import structlog

from askfirst.bot.approvals.people import AccountType, Person, Unreachable
from askfirst.bot.slack.api import Api, Identity, PermanentError, SlackError
from askfirst.language import Text
from askfirst.storage.records import Json
from askfirst.storage.store import Clock

log = structlog.get_logger()
T = TypeVar("T")

CACHE_SECONDS = 60.0
EMAIL_SECONDS = 600.0  # Slack answers only about 50 such look-ups a minute.


class SlackDirectory:
    def __init__(self, api: Api, identity: Identity, clock: Clock) -> None:
        self._api = api
        self._identity = identity
        self._clock = clock
        self._cache: dict[str, tuple[float, asyncio.Task[Any]]] = {}  # each with its expiry

    async def person(self, user_id: str) -> Person:
        async def fetch() -> Person:
            try:
                return self._person(await self._api.user(user_id))
            except SlackError as error:
                if error.code in ("user_not_found", "user_not_visible"):
                    return Person(user_id, user_id, AccountType.GONE)
                raise

        return await self._cached(f"user {user_id}", fetch)

    async def id_of(self, email: str) -> str | None:
        async def fetch() -> str | None:
            try:
                return str((await self._api.user_with_email(email.lower()))["id"])
            except SlackError as error:
                if error.code == "users_not_found":
                    return None
                raise

        # An owner's email comes from a record, so it is kept out of logs and errors.
        return await self._cached(f"email {email.lower()}", fetch, EMAIL_SECONDS, Text("an email"))

    async def group(self, group_id: str) -> frozenset[str]:
        return frozenset(await self._cached(f"group {group_id}", lambda: self._api.group(group_id)))

    async def direct_channel(self, user_id: str) -> str:
        return await self._cached(f"chat {user_id}", lambda: self._api.direct_channel(user_id))

    @staticmethod
    def is_direct(channel_id: str) -> bool:
        return channel_id.startswith("D")

    async def channel_name(self, channel_id: str) -> str:
        """Empty for a private channel, since whoever reads the name may not be a member."""
        channel = await self._cached(f"channel {channel_id}", lambda: self._api.channel(channel_id))
        return "" if channel.get("is_private") else str(channel.get("name", ""))

    async def members(self, channel_id: str) -> set[str]:
        """A mention in a channel notifies only these people."""

        async def fetch() -> set[str]:
            try:
                return await self._api.members(channel_id)
            except PermanentError:
                return set()  # Everyone then gets a copy, so that no approver misses the card.

        return await self._cached(f"members {channel_id}", fetch)

    async def _cached(
        self,
        key: str,
        fetch: Callable[[], Awaitable[T]],
        seconds: float = CACHE_SECONDS,
        about: str = "",
    ) -> T:
        async def attempt() -> T | SlackError:
            try:
                return await fetch()
            except SlackError as error:
                log.warning("Slack would not answer", about=about or key, error=error.code)
                if error.retryable:
                    self._cache.pop(key, None)
                return error

        now = self._clock()
        if key not in self._cache or not 0 < self._cache[key][0] - now <= seconds + 1:
            self._cache = {k: v for k, v in self._cache.items() if v[0] > now}
            self._cache[key] = (now + seconds, asyncio.create_task(attempt()))
        task = self._cache[key][1]
        answer: T | SlackError = task.result() if task.done() else await asyncio.shield(task)
        if isinstance(answer, SlackError):
            why = Text(
                "Slack would not tell me about {what} ({error}).",
                what=about or key,
                error=answer.code,
            )
            raise Unreachable(why, retryable=answer.retryable)
        return answer

    def _person(self, user: Json) -> Person:
        profile = user.get("profile") or {}
        organisation = (user.get("enterprise_user") or {}).get("enterprise_id")
        their_teams = {user.get("team_id"), organisation} - {None}
        our_teams = {self._identity.team_id, self._identity.enterprise_id}
        if user.get("deleted"):
            account_type = AccountType.GONE
        elif user.get("is_bot") or user["id"] in ("USLACK", "USLACKBOT"):
            account_type = AccountType.BOT
        elif user.get("is_stranger") or not their_teams & our_teams:
            account_type = AccountType.EXTERNAL
        elif user.get("is_restricted") or user.get("is_ultra_restricted"):
            account_type = AccountType.GUEST
        else:
            account_type = AccountType.MEMBER
        names = (profile.get("real_name"), user.get("real_name"), user.get("name"), user["id"])
        return Person(
            user["id"],
            next(filter(None, names)),
            account_type,
            profile.get("email"),
            user.get("tz") or "UTC",
            user.get("tz_offset") or 0,
            user.get("team_id") or self._identity.team_id,
            user.get("locale") or "",
        )
