"""People, user groups and channels, from Slack, remembered for at most a minute."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import structlog

from askfirst.bot.approvals.people import AccountType, Person, Unreachable
from askfirst.bot.slack.api import Api, Identity, SlackError
from askfirst.storage.records import Json
from askfirst.storage.store import Clock

log = structlog.get_logger()
T = TypeVar("T")

FRESH_FOR = 60.0


class SlackDirectory:
    def __init__(self, api: Api, identity: Identity, clock: Clock) -> None:
        self._api = api
        self._identity = identity
        self._clock = clock
        self._answers: dict[str, tuple[float, asyncio.Task[Any]]] = {}

    async def person(self, user_id: str) -> Person:
        async def fetch() -> Person:
            try:
                return self._person(await self._api.user(user_id))
            except SlackError as error:
                if error.code in ("user_not_found", "user_not_visible"):
                    return Person(user_id, user_id, AccountType.GONE)
                raise

        return await self._remembered(f"user {user_id}", fetch)

    async def group(self, group_id: str) -> frozenset[str]:
        async def fetch() -> frozenset[str]:
            return frozenset(await self._api.group(group_id))

        return await self._remembered(f"group {group_id}", fetch)

    async def direct_channel(self, user_id: str) -> str:
        return await self._remembered(f"chat {user_id}", lambda: self._api.direct_channel(user_id))

    @staticmethod
    def is_direct(channel_id: str) -> bool:
        return channel_id.startswith("D")

    async def channel_name(self, channel_id: str) -> str:
        """A private channel's name is for its members, who need not be those who read this."""

        async def fetch() -> str:
            channel = await self._api.channel(channel_id)
            return "" if channel.get("is_private") else str(channel.get("name", ""))

        return await self._remembered(f"channel {channel_id}", fetch)

    async def members(self, channel_id: str) -> set[str]:
        """Those whom a mention in a channel notifies."""

        async def fetch() -> set[str]:
            try:
                return await self._api.members(channel_id)
            except SlackError as error:
                if error.retryable:
                    raise
                return set()  # better a copy too many than a card that nobody sees

        return await self._remembered(f"members {channel_id}", fetch)

    async def _remembered(self, key: str, fetch: Callable[[], Awaitable[T]]) -> T:
        async def attempt() -> T | SlackError:
            try:
                return await fetch()
            except SlackError as error:
                log.warning("Slack would not answer", about=key, error=error.code)
                if error.retryable:
                    self._answers.pop(key, None)
                return error

        now = self._clock()
        if key not in self._answers or not 0 <= now - self._answers[key][0] < FRESH_FOR:
            self._answers = {k: v for k, v in self._answers.items() if now - v[0] < FRESH_FOR}
            self._answers[key] = (now, asyncio.create_task(attempt()))
        task = self._answers[key][1]
        answer: T | SlackError = task.result() if task.done() else await asyncio.shield(task)
        if isinstance(answer, SlackError):
            why = f"Slack would not tell me about {key} ({answer.code})."
            raise Unreachable(why, retryable=answer.retryable)
        return answer

    def _person(self, user: Json) -> Person:
        profile = user.get("profile") or {}
        organisation = (user.get("enterprise_user") or {}).get("enterprise_id")
        homes = {user.get("team_id"), organisation} - {None}
        ours = {self._identity.team_id, self._identity.enterprise_id}
        if user.get("deleted"):
            account_type = AccountType.GONE
        elif user.get("is_bot") or user["id"] in ("USLACK", "USLACKBOT"):
            account_type = AccountType.BOT
        elif user.get("is_stranger") or not homes & ours:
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
        )
