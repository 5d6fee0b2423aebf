"""Who needs a copy of a card, beyond the one in the requester's thread."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from askfirst.bot.approvals.notify import NEEDS_A_PERSON
from askfirst.bot.approvals.people import ADMINS, USER_ID, Roles, Roster
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.rules import CONFIRMATION, DIRECT
from askfirst.bot.slack.cards import request_card
from askfirst.bot.slack.directory import SlackDirectory
from askfirst.storage.records import Call, CallState, Card, Conversation
from askfirst.storage.store import Store

MAX_COPIES_PER_ROLE = 25


@dataclass(frozen=True)
class Router:
    store: Store
    directory: SlackDirectory
    roles: Roles

    async def recipients(self, request_id: int) -> list[str]:
        request = await self.store.read.calls.get_request(request_id)
        calls = [call for call in request.in_state(*NEEDS_A_PERSON) if not call.is_erased]
        return list(dict.fromkeys([to for call in calls for to in await self._recipients(call)]))

    async def _recipients(self, call: Call) -> list[str]:
        """The rule's channel, if it names one, and the people whom no card there would notify.

        Slack notifies only a channel's members of a mention, even in a public channel.
        """
        read = self.store.read
        conversation = await read.conversations.get(call.origin.conversation_id)
        failed = {
            card.recipient for card in await read.cards.of_request(call.request_id) if card.failed
        }
        place = _approvers_channel(call, conversation)
        channels = [place] if place and place not in failed else []
        notified = {call.requester_id}
        for channel_id in channels:
            notified |= request_card.mentioned(call) & await self.directory.members(channel_id)
        people = await self._approvers(call, notified)
        if await self._requester_needs_copy(call, conversation, failed):
            people.add(call.requester_id)
        return [*channels, *sorted(people)]

    async def admins(self) -> list[str]:
        roster = await self.roles.roster()
        return sorted(await self._first_active(roster, roster.everyone([ADMINS])))

    async def _approvers(self, call: Call, notified: set[str]) -> set[str]:
        roster = await self.roles.roster()
        terms = call.revision.terms or CONFIRMATION
        seats = quorum.panel(terms, call.requester_id, roster).all_seats
        # Approvers who were added later get their own share, so a large role cannot crowd them out.
        added = quorum.panel_of(call, roster).approvers.difference(*seats)
        people: set[str] = set()
        for role in {*seats, added}:
            people |= await self._first_active(roster, role - notified)
        if call.state is CallState.PENDING:
            people -= {vote.user_id for vote in await self.store.read.votes.on(call)}
        return people

    async def _first_active(self, roster: Roster, user_ids: Collection[str]) -> set[str]:
        """The first MAX_COPIES_PER_ROLE of them who are not guests or deactivated."""
        waiting, found = sorted(user_ids), set[str]()
        while waiting and (room := MAX_COPIES_PER_ROLE - len(found)):
            some, waiting = waiting[:room], waiting[room:]
            found |= set(some) - (await self.roles.vet(roster, some)).ineligible
        return found

    async def _requester_needs_copy(
        self, call: Call, conversation: Conversation, failed: set[str]
    ) -> bool:
        if conversation.is_direct:
            return False
        if conversation.channel_id in failed:
            return True
        awaited = quorum.awaited(call, await self.store.read.votes.on(call))
        return call.requester_id in awaited and (
            call.requester_id not in await self.directory.members(conversation.channel_id)
        )


def is_nudged_at(
    card: Card, user_id: str, call: Call, conversation: Conversation, copies: Sequence[Card]
) -> bool:
    """Whether this is the copy beside which a person is notified. One notification is enough."""
    recipients = {copy.recipient for copy in copies if not copy.failed}
    if user_id in recipients:
        return card.recipient == user_id
    if user_id == call.requester_id:
        return card.conversation_id is not None
    is_direct = not card.channel_id or SlackDirectory.is_direct(card.channel_id)
    if is_direct or user_id not in request_card.mentioned(call):
        return False
    place = _approvers_channel(call, conversation)
    return place not in recipients or card.recipient == place


def reaches_an_approver(call: Call, conversation: Conversation, copies: Sequence[Card]) -> bool:
    own = {call.requester_id} | ({conversation.channel_id} if conversation.is_direct else set())
    live = {card.recipient for card in copies if not card.failed}
    if call.plan_id:  # A copy for another write's approver is no use to this one.
        live = {to for to in live if to in call.approver_ids or not USER_ID.fullmatch(to)}
    return bool(live if call.requester_id in call.approver_ids else live - own)


def _approvers_channel(call: Call, conversation: Conversation) -> str | None:
    """None if each approver gets a direct message."""
    send_to = (call.revision.terms or CONFIRMATION).send_to
    place = conversation.channel_id if send_to == "thread" else send_to
    is_direct = place == DIRECT or SlackDirectory.is_direct(place)
    return None if call.is_private or is_direct else place
