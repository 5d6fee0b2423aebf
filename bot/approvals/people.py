"""People, roles, and who may take part at all."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo
from enum import StrEnum
from typing import Annotated, Literal, Protocol, TypeVar

from pydantic import AfterValidator

from askfirst.language import Text
from askfirst.storage.reasons import Reason
from askfirst.storage.records import Origin, Terms, Way
from askfirst.tools.settings import Section
from askfirst.tools.tool import Context

T = TypeVar("T")

ADMINS, AUDITORS = "admins", "auditors"
REQUESTER = "requester"
USER_ID = re.compile(r"[UW][A-Z0-9_]{2,}")
GROUP_ID = re.compile(r"S[A-Z0-9_]{2,}")
EMAIL = re.compile(r"[^\s@<>,;]{1,64}@[\w-]{1,63}(\.[\w-]{1,63}){1,10}")


def is_person(name: str) -> bool:
    return bool(USER_ID.fullmatch(name) or EMAIL.fullmatch(name))


def needs_lookup(name: str) -> bool:
    """Whether only Slack can say whom it names."""
    return bool(GROUP_ID.fullmatch(name) or EMAIL.fullmatch(name))


def _check_person(name: str) -> str:
    if not is_person(name):
        raise ValueError("Give one person's email, or their member id, such as U0123ABCD")
    return name


OnePerson = Annotated[str, AfterValidator(_check_person)]


class AccountType(StrEnum):
    MEMBER = "member"
    GUEST = "guest"
    EXTERNAL = "external"
    BOT = "bot"
    GONE = "gone"  # deactivated, or never there


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    name: str
    account_type: AccountType = AccountType.MEMBER
    email: str | None = None
    timezone: str = "UTC"
    utc_offset: int = 0
    team_id: str = ""
    locale: str = ""

    @property
    def is_unknown(self) -> bool:
        """Slack has nobody with this id. A deactivated account still has its name."""
        return self.account_type is AccountType.GONE and self.name == self.id


class Unreachable(Exception):
    """Something that a decision needs cannot be had just now. Nothing is granted on a guess."""

    def __init__(self, why: str, *, retryable: bool = False) -> None:
        super().__init__(why)
        self.retryable = retryable  # Slack is busy or down, and may answer in a moment


class Refused(Exception):
    """A click changes nothing. The person is told the reason."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


class Directory(Protocol):
    """Answers may be a minute old, or ten for an email. Each method can raise Unreachable."""

    async def person(self, user_id: str) -> Person: ...

    async def group(self, group_id: str) -> frozenset[str]: ...

    async def id_of(self, email: str) -> str | None: ...

    async def members(self, channel_id: str) -> set[str]: ...

    async def direct_channel(self, user_id: str) -> str: ...

    def is_direct(self, channel_id: str) -> bool: ...


async def look_up(directory: Directory, name: str) -> Person:
    """By id or by email."""
    user_id = await directory.id_of(name) if EMAIL.fullmatch(name) else name
    return await directory.person(user_id) if user_id else Person(name, name, AccountType.GONE)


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
            AccountType.MEMBER: "approve",
            AccountType.GUEST: self.guests,
            AccountType.EXTERNAL: self.external,
        }
        return levels.get(person.account_type, "none")


@dataclass(frozen=True)
class Roster:
    """Who is in each role and group, at one moment."""

    members: Mapping[str, frozenset[str]]
    unreadable: frozenset[str] = frozenset()  # names whose members are not all known
    ineligible: frozenset[str] = frozenset()  # people who were looked up, and may not approve
    retryable: frozenset[str] = frozenset()  # the unreadable names that a retry may read
    owners: Mapping[str, str] = field(default_factory=dict)  # ids, by the name in a record

    def includes(self, names: Iterable[str], user_id: str) -> bool:
        if any(name == user_id or user_id in self.members.get(name, ()) for name in names):
            return True
        self.require(names)
        return False

    def everyone(self, names: Iterable[str]) -> frozenset[str]:
        self.require(names)
        return self.known(names) - self.ineligible

    def known(self, names: Iterable[str]) -> frozenset[str]:
        named = (self.members.get(n, [n] if is_person(n) else []) for n in names)
        return frozenset().union(*named)

    def roles_of(self, user_id: str) -> list[str]:
        return [
            name
            for name, members in self.members.items()
            if user_id in members and not needs_lookup(name)
        ]

    def require(self, names: Iterable[str]) -> None:
        """Raises Unreachable unless all the members of these roles are known."""
        if self.unreadable and (missing := self.unreadable.intersection(names)):
            why = Text("Slack would not say who is in {names}.", names=", ".join(sorted(missing)))
            raise Unreachable(why, retryable=missing <= self.retryable)


@dataclass(frozen=True)
class Requester:
    """Who asks, where, when and why, as the rules see it."""

    person: Person
    channel_id: str
    is_direct: bool
    roster: Roster
    at: datetime  # when the call would run, in the configured zone
    way: Way = Way.SLACK
    justification: str = ""

    @property
    def context(self) -> Context:
        """For a preview."""
        return Context(self.person.id, self.channel_id, self.person.email)


class RoleConfig:
    def __init__(
        self,
        roles: Mapping[str, Iterable[str]],
        named: Iterable[str],
        access: Access,
        zone: tzinfo = UTC,
    ) -> None:
        """`roles` includes the admins. `named` has the groups and emails that rules name."""
        self.roles = {name: tuple(ids) for name, ids in roles.items()}
        self.roles |= {name: (name,) for name in named}
        self.lookups = sorted({i for ids in self.roles.values() for i in ids if needs_lookup(i)})
        self.access = access
        self.zone = zone


class Roles:
    """Answers who someone is, and what they may do. A reload replaces its `config`."""

    def __init__(
        self, directory: Directory, config: RoleConfig, clock: Callable[[], float] = time.time
    ) -> None:
        self.directory = directory
        self.config = config
        self.clock = clock

    @property
    def access(self) -> Access:
        return self.config.access

    def run_time(self, not_before: float | None = None) -> datetime:
        return datetime.fromtimestamp(max(self.clock(), not_before or 0), self.config.zone)

    async def person_named(self, name: str) -> Person:
        return await look_up(self.directory, name)

    async def requester(self, user_id: str, channel_id: str) -> Requester:
        person, roster = await self.directory.person(user_id), await self.roster()
        is_direct = self.directory.is_direct(channel_id)
        return Requester(person, channel_id, is_direct, roster, self.run_time())

    async def requester_of(self, origin: Origin) -> Requester:
        return replace(
            await self.requester(origin.requester_id, origin.channel_id),
            at=self.run_time(origin.run_at),
            way=origin.way,
            justification=origin.justification,
        )

    async def with_owners(self, roster: Roster, names: Sequence[str]) -> Roster:
        """Look up the ids and emails that a record gives as its owners."""
        people = zip(names, await _gather(self.person_named, names), strict=True)
        return replace(roster, owners={n: p.id for n, p in people if self.access.may_approve(p)})

    async def roster(self) -> Roster:
        roles, lookups = self.config.roles, self.config.lookups
        found: dict[str, frozenset[str]] = {}
        refused: set[str] = set()

        async def read(name: str) -> None:
            try:
                if GROUP_ID.fullmatch(name):
                    found[name] = await self.directory.group(name)
                else:
                    found[name] = frozenset(filter(None, [await self.directory.id_of(name)]))
            except Unreachable as error:
                if not error.retryable:
                    refused.add(name)

        await _gather(read, lookups)
        missing = set(lookups) - found.keys()
        groups = Roster(found | dict.fromkeys(missing, frozenset()))
        unreadable = frozenset(n for n, ids in roles.items() if missing.intersection(ids))
        return Roster(
            {name: groups.known(ids) for name, ids in roles.items()},
            unreadable,
            retryable=frozenset(n for n in unreadable if refused.isdisjoint(roles[n])),
        )

    async def is_admin(self, person: Person) -> bool:
        roster = await self.roster()
        return self.access.may_approve(person) and roster.includes([ADMINS], person.id)

    async def may_audit(self, person: Person) -> bool:
        """An auditor may be a guest, if guests may use the bot at all."""
        is_named = (await self.roster()).includes([AUDITORS], person.id)
        return (is_named and self.access.may_ask(person)) or await self.is_admin(person)

    async def vet(self, roster: Roster, user_ids: Iterable[str]) -> Roster:
        """Look these people up, and mark guests, outsiders, bots and leavers as ineligible."""
        people = await _gather(self.directory.person, list(user_ids))
        ineligible = {person.id for person in people if not self.access.may_approve(person)}
        return replace(roster, ineligible=roster.ineligible | ineligible)

    async def vet_approvers(self, roster: Roster, *all_terms: Terms | None) -> Roster:
        """Vet only enough of each role to know whether the quorum could be met."""
        for terms in (part for each in all_terms if each for part in each.parts):
            enough = len(terms.seats) + 1  # The requester may be among them.
            for name in (*terms.approvers, *terms.escalate_to):
                roster.require([name])
                members = sorted(roster.known([name]))
                for vetted in range(0, len(members), enough):
                    if len(set(members[:vetted]) - roster.ineligible) >= enough:
                        break
                    roster = await self.vet(roster, members[vetted : vetted + enough])
        return roster


async def _gather(ask: Callable[[str], Awaitable[T]], ids: Sequence[str]) -> list[T]:
    """Like `asyncio.gather`, but a single look-up, which is usually cached, gets no task."""
    return [await ask(ids[0])] if len(ids) == 1 else await asyncio.gather(*map(ask, ids))
