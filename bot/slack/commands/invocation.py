"""One use of a slash command: who typed what, and where."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from askfirst.bot.approvals.people import Person
from askfirst.bot.slack.blocks import context
from askfirst.bot.slack.manifest import COMMAND
from askfirst.bot.slack.text import escape
from askfirst.language import tr
from askfirst.storage.records import Json

T = TypeVar("T")
_PAGE = re.compile(r"(?:^|\s)(?:page[\s:=]*)(\d{1,6})$", re.I)


@dataclass(frozen=True)
class Invocation:
    person: Person
    channel_id: str
    name: str
    text: str  # what follows the name, in Slack's encoding
    trigger_id: str = ""
    may_audit: bool = False

    @property
    def page(self) -> int:
        found = _PAGE.search(self.text)
        return max(1, int(found[1])) if found else 1

    @property
    def arguments(self) -> str:
        """The text without its page number."""
        return _PAGE.sub("", self.text).strip()

    def page_of(self, items: Sequence[T], size: int) -> Sequence[T]:
        return items[(self.page - 1) * size : self.page * size]

    def next_page_hint(self, has_more: bool) -> list[Json]:
        again = " ".join(filter(None, (COMMAND, self.name, escape(self.arguments))))
        hint = tr("There is more: `{command}`", command=f"{again} page {self.page + 1}")
        return [context(hint)] if has_more else []
