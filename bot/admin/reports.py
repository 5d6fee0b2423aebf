"""Answers about the bot itself, as plain values."""

from collections.abc import Mapping
from dataclasses import dataclass

from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.policy import default_for
from askfirst.bot.approvals.screening import Screen
from askfirst.storage.records import Call, CallState, Card, Tokens
from askfirst.storage.store import Store
from askfirst.tools.tool import Tool
from askfirst.tools.values import compact

MASK = "(private)"


@dataclass(frozen=True)
class Status:
    model: str
    started_at: float
    tools: int
    down: Mapping[str, str]  # sources, and why
    pending: int
    unknown: int
    undelivered: int
    tokens_today: Tokens  # in the last 24 hours


@dataclass(frozen=True)
class Offer:
    tool: Tool
    asks: bool  # whether a call may need someone's approval
    is_private: bool


@dataclass(frozen=True)
class Listed:
    call: Call
    card: Card | None  # the copy that the reader is likeliest to be able to open


class Reports:
    def __init__(self, store: Store, screen: Screen, model: str) -> None:
        self._read = store.read
        self._screen = screen
        self._model = model
        self._started_at = store.read.now

    async def status(self) -> Status:
        return Status(
            self._model,
            self._started_at,
            len(self._screen.tools),
            dict(self._screen.tools.troubles),
            await self._read.calls.count(CallState.PENDING),
            await self._read.calls.count(CallState.UNKNOWN),
            await self._read.outbox.count(),
            await self._read.steps.usage_since(self._read.now - 86_400),
        )

    async def offers(self, person: Person, channel_id: str) -> list[Offer]:
        policy = self._screen.policy
        offers = []
        for tool in await self._screen.offered(person, channel_id):
            decisions = [c.decision for c in policy.covering(tool)] or [default_for(tool)]
            asks = any(decision and decision.terms for decision in decisions)
            offers.append(Offer(tool, asks, policy.is_private(tool)))
        return offers

    async def waiting(self, person: Person, limit: int) -> list[Listed]:
        """What this person asked for or can approve. An admin sees everyone's."""
        whose = None if await self._screen.roles.is_admin(person) else person.id
        return await self._listed(person, await self._read.calls.waiting(whose, limit))

    async def recent_writes(self, person: Person, limit: int) -> list[Listed]:
        return await self._listed(person, await self._read.calls.latest_writes_of(person.id, limit))

    async def log(self, limit: int) -> list[Call]:
        return await self._read.calls.latest(limit)

    async def _listed(self, person: Person, calls: list[Call]) -> list[Listed]:
        listed = []
        for call in calls:
            cards = [card for card in await self._read.cards.of_call(call.id) if card.message_ts]
            own = [card for card in cards if card.recipient == person.id]
            shared = [card for card in cards if not (card.channel_id or "D").startswith("D")]
            likeliest = cards[:1] if call.requester_id == person.id else own or shared[::-1]
            listed.append(Listed(call, next(iter(likeliest), None)))
        return listed


def arguments_for_admins(call: Call) -> str:
    if call.is_private:
        return MASK
    return compact(call.latest.arguments if call.latest else call.proposed)
