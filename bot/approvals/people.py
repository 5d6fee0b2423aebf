"""People, roles, and who may take part at all."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal, Protocol, TypeVar

from askfirst.tools.settings import Section

T = TypeVar("T")

ADMINS, AUDITORS = "admins", "auditors"
REQUESTER = "requester"
USER_ID = re.compile(r"[UW][A-Z0-9_]{2,}")
GROUP_ID = re.compile(r"S[A-Z0-9_]{2,}")


class Standing(StrEnum):
    MEMBER = "member"
    GUEST = "guest"
    EXTERNAL = "external"
    BOT = "bot"
    GONE = "gone"  # deactivated, or never there


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    name: str
    standing: Standing = Standing.MEMBER
    email: str | None = None
    timezone: str = "UTC"
    utc_offset: int = 0
    team_id: str = ""

    @property
    def is_unknown(self) -> bool:
        """Slack has nobody with this id. A deactivated account still has its name."""
        return self.standing is Standing.GONE and self.name == self.id


class Unreachable(Exception):
    """Something that a decision needs cannot be had just now. Nothing is granted on a guess."""

    def __init__(self, why: str, *, retryable: bool = False) -> None:
        super().__init__(why)
        self.retryable = retryable  # Slack is busy or down, and may answer in a moment


class Directory(Protocol):
    """Answers may be up to a minute old. Each method can raise Unreachable."""

    async def person(self, user_id: str) -> Person: ...

    async def group(self, group_id: str) -> frozenset[str]: ...

    async def direct_channel(self, user_id: str) -> str: ...


class Access(Section):
    guests: Literal["none", "ask", "approve"] = "none"
    """What guests may do: `"none"`, `"ask"`, or `"approve"`, which includes asking."""
    external: Literal["none", "ask", "approve"] = "none"
    """The same, for people from other organisations."""

    def may_ask(self, person: Person) -> bool:
        return self._level(person) != "none"

    def may_approve(self, person: Person) -> bool:
        return self._level(person) == "approve"

    def _level(self, person: Person) -> str:
        levels = {
            Standing.MEMBER: "approve",
            Standing.GUEST: self.guests,
            Standing.EXTERNAL: self.external,
        }
        return levels.get(person.standing, "none")


OUTSIDER = (
    "This bot is only for full members of this workspace. If you need it, ask one of its admins."
)


@dataclass(frozen=True)
class Roster:
    """Who is in each role and group, at one moment."""

    members: Mapping[str, frozenset[str]]
    unreadable: frozenset[str] = frozenset()  # names whose members are not all known
    barred: frozenset[str] = frozenset()  # people found to be unable to approve
    retryable: frozenset[str] = frozenset()  # the unreadable names that a retry may read

    def includes(self, names: Iterable[str], user_id: str) -> bool:
        if any(name == user_id or user_id in self.members.get(name, ()) for name in names):
            return True
        self._require(names)
        return False

    def everyone(self, names: Iterable[str]) -> frozenset[str]:
        self._require(names)
        return self.known(names) - self.barred

    def known(self, names: Iterable[str]) -> frozenset[str]:
        named = (self.members.get(n, [n] if USER_ID.fullmatch(n) else []) for n in names)
        return frozenset().union(*named)

    def roles_of(self, user_id: str) -> list[str]:
        return [
            name
            for name, members in self.members.items()
            if user_id in members and not GROUP_ID.fullmatch(name)
        ]

    def _require(self, names: Iterable[str]) -> None:
        if self.unreadable and (missing := self.unreadable.intersection(names)):
            why = f"Slack would not say who is in {', '.join(sorted(missing))}."
            raise Unreachable(why, retryable=missing <= self.retryable)


class Roles:
    def __init__(
        self,
        roles: Mapping[str, Iterable[str]],
        groups: Iterable[str],
        directory: Directory,
        access: Access,
    ) -> None:
        """`roles` includes the admins. `groups` are those that rules name directly."""
        self._roles = {name: tuple(ids) for name, ids in roles.items()}
        self._roles |= {group: (group,) for group in groups}
        self._groups = sorted(
            {id_ for ids in self._roles.values() for id_ in ids if GROUP_ID.fullmatch(id_)}
        )
        self.directory = directory
        self.access = access

    async def roster(self) -> Roster:
        found: dict[str, frozenset[str]] = {}
        refused: set[str] = set()

        async def read(group: str) -> None:
            try:
                found[group] = await self.directory.group(group)
            except Unreachable as error:
                if not error.retryable:
                    refused.add(group)

        await _each(read, self._groups)
        groups = Roster(found)
        missing = set(self._groups) - found.keys()
        unreadable = frozenset(n for n, ids in self._roles.items() if missing.intersection(ids))
        return Roster(
            {name: groups.known(ids) for name, ids in self._roles.items()},
            unreadable,
            retryable=frozenset(n for n in unreadable if refused.isdisjoint(self._roles[n])),
        )

    async def is_admin(self, person: Person) -> bool:
        roster = await self.roster()
        return self.access.may_approve(person) and roster.includes([ADMINS], person.id)

    async def may_audit(self, person: Person) -> bool:
        """An auditor may be a guest, if guests may use the bot at all."""
        is_named = (await self.roster()).includes([AUDITORS], person.id)
        return (is_named and self.access.may_ask(person)) or await self.is_admin(person)

    async def vet(self, roster: Roster, user_ids: Iterable[str]) -> Roster:
        """Bar those of these people who are guests, outsiders, bots or gone."""
        people = await _each(self.directory.person, list(user_ids))
        barred = {person.id for person in people if not self.access.may_approve(person)}
        return replace(roster, barred=roster.barred | barred)

    async def vet_enough(self, roster: Roster, names: Iterable[str], enough: int) -> Roster:
        """Vet each role until `enough` of it can approve, so that a large one stays cheap."""
        for name in names:
            members = sorted(roster.known([name]))
            vetted = 0
            while vetted < len(members) and len(set(members[:vetted]) - roster.barred) < enough:
                roster = await self.vet(roster, members[vetted : vetted + enough])
                vetted += enough
        return roster


async def _each(ask: Callable[[str], Awaitable[T]], ids: Sequence[str]) -> list[T]:
    """Side by side. One alone needs no task, and is mostly answered from memory."""
    return [await ask(ids[0])] if len(ids) == 1 else await asyncio.gather(*map(ask, ids))
