"""A command as it was typed, and what a command is."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto

from askfirst.bot.approvals.people import Person
from askfirst.bot.slack.blocks import context
from askfirst.bot.slack.manifest import COMMAND
from askfirst.bot.slack.text import escape
from askfirst.storage.records import Json

_PAGE = re.compile(r"(?:^|\s)(?:page[\s:=]*)(\d{1,6})$", re.I)


class Rank(Enum):
    EVERYONE = auto()
    AUDITORS = auto()  # and admins
    ADMINS = auto()


@dataclass(frozen=True)
class Invocation:
    person: Person
    channel_id: str
    name: str
    rest: str  # in Slack's encoding
    trigger_id: str = ""
    may_audit: bool = False

    @property
    def page(self) -> int:
        found = _PAGE.search(self.rest)
        return max(1, int(found[1])) if found else 1

    @property
    def unpaged(self) -> str:
        return _PAGE.sub("", self.rest).strip()

    def more(self, has_more: bool) -> list[Json]:
        """How to get the next page, if there is one."""
        again = " ".join(filter(None, (COMMAND, self.name, escape(self.unpaged))))
        return [context(f"There is more: `{again} page {self.page + 1}`")] * has_more


@dataclass(frozen=True)
class Command:
    usage: str
    purpose: str
    rank: Rank
    answer: Callable[[Invocation], Awaitable[list[Json]]]  # raises Declined

    @property
    def name(self) -> str:
        return self.usage.split()[0]
