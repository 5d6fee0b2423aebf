"""Who needs a copy of a card, beyond the one in the requester's thread."""

from askfirst.bot.approvals import quorum
from askfirst.bot.approvals.people import ADMINS, USER_ID
from askfirst.bot.approvals.rules import DIRECT
from askfirst.bot.approvals.screening import Screen
from askfirst.bot.slack.directory import SlackDirectory
from askfirst.storage.records import Call, CallState, Card
from askfirst.storage.store import Records, Store

MAX_COPIES_PER_ROLE = 25


class Router:
    def __init__(self, store: Store, directory: SlackDirectory, screen: Screen) -> None:
        self._store = store
        self._directory = directory
        self._screen = screen

    async def recipients(self, call_id: int) -> list[str]:
        """The rule's channel, if it names one, and the approvers who could not see a card."""
        read = self._store.read
        call = await read.calls.get(call_id)
        terms = call.revision.terms
        if call.state is not CallState.PENDING or terms is None:
            return []
        conversation = await read.conversations.get(call.origin.conversation_id)
        failed = {card.recipient for card in await read.cards.of_call(call_id) if card.failed}
        place = conversation.channel_id if terms.send_to == "thread" else terms.send_to
        audience: set[str] | None
        if call.is_private or place == DIRECT or place in failed or place.startswith("D"):
            channels, audience = [], set[str]()
        else:
            channels, audience = [place], await self._directory.audience(place)
        if audience is None:
            return channels

        roster = await self._screen.roles.roster()
        panel = quorum.panel(terms, call.requester_id, roster, escalated=call.escalated)
        unaware = {
            user_id
            for seat in panel.all_seats
            for user_id in sorted(seat - audience - {call.requester_id})[:MAX_COPIES_PER_ROLE]
        }
        roster = await self._screen.roles.vet(roster, unaware)
        return [*channels, *sorted(unaware - roster.barred)]

    async def admins(self) -> list[str]:
        roles = self._screen.roles
        roster = await roles.roster()
        ids = sorted(roster.everyone([ADMINS]))[:MAX_COPIES_PER_ROLE]
        return sorted(set(ids) - (await roles.vet(roster, ids)).barred)

    async def has_other_ways(self, tx: Records, call: Call, lost: Card) -> bool:
        """Whether an approver may still get to see a card, now that one cannot be shown."""
        if not lost.conversation_id and not USER_ID.fullmatch(lost.recipient):
            return True  # in place of the rule's channel, approvers get direct messages
        conversation = await tx.conversations.get(call.origin.conversation_id)
        own_counts = not conversation.is_direct or call.requester_id in call.approver_ids
        return any(
            not card.failed and (own_counts or not card.conversation_id)
            for card in await tx.cards.of_call(call.id)
        )
