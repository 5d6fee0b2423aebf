"""Who will read a card, and whether they may all see a result that it would quote."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto

from askfirst.bot.approvals.checked import CheckedCall
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Person, Unreachable
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.rules import DIRECT
from askfirst.storage.records import Call, Json, Terms

MAX_READERS = 100  # With more approvers than this, only what anyone may see is shown.


class SeenBy(Enum):
    ANYONE = auto()
    THESE_READERS = auto()
    NOT_ALL = auto()


@dataclass(frozen=True)
class Readers:
    """Of one call on a card. Anyone may come to read a channel, but not a direct message."""

    gate: Gate
    checked: CheckedCall
    beside: Collection[Terms] = ()  # of the other writes on its card

    async def may_see(self, source: Call) -> SeenBy:
        """The result of an earlier call."""
        facts = None if source.is_sheet or source.latest is None else source.latest.facts
        return await self._may_see(source.tool, facts, source.requester_id, source.is_private)

    async def may_see_read(self, read: CheckedCall) -> SeenBy:
        """The result of a read that is made for this card."""
        facts = read.writes[0].facts
        return await self._may_see(read.name, facts, read.requester.person.id, read.is_private)

    async def _may_see(
        self, name: str, facts: Json | None, made_by: str, is_private: bool
    ) -> SeenBy:
        gate, requester = self.gate, self.checked.requester
        tool = gate.tool(name)
        is_private_tool = tool is not None and gate.policy.is_private(tool)
        with suppress(Unreachable):
            anyone = replace(requester, person=Person("", ""))
            if (
                facts is not None
                and not is_private_tool
                and gate.permissions.could_make(name, facts, anyone)
            ):
                return SeenBy.ANYONE
            readers = self._people(is_private)
            if readers is None or len(readers) > MAX_READERS:
                return SeenBy.NOT_ALL
            for reader in readers - {made_by}:
                if facts is None or (is_private_tool and not self.checked.is_private):
                    return SeenBy.NOT_ALL
                who = await gate.roles.requester(reader, requester.channel_id)
                if not gate.permissions.could_make(name, facts, who):
                    return SeenBy.NOT_ALL
            return SeenBy.THESE_READERS
        return SeenBy.NOT_ALL

    def _people(self, is_private_thread: bool) -> set[str] | None:
        """None if the card may be posted in a channel."""
        checked, requester = self.checked, self.checked.requester
        # The approvers of a plan's other writes are not shown a private one.
        all_terms = {*checked.possible_terms, *(() if checked.is_private else self.beside)}
        is_direct = requester.is_direct or checked.is_private or is_private_thread
        if not is_direct or any(terms.send_to not in ("thread", DIRECT) for terms in all_terms):
            return None
        people = {requester.person.id}
        for terms in all_terms:
            panel = quorum.panel(terms, requester.person.id, requester.roster, escalated=True)
            people |= panel.approvers
        return people
