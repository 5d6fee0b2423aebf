"""Reports on the bot's status, spending, tools and requests."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from askfirst.bot.agent.model_request import AgentConfig
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.policy.matching import default_for
from askfirst.bot.models.settings import Price
from askfirst.storage.records import Call, Card, Tokens
from askfirst.storage.requests import Request
from askfirst.storage.store import Store
from askfirst.storage.usage import ToolStats
from askfirst.tools.tool import Tool


@dataclass(frozen=True)
class Spending:
    tokens: Tokens
    cost: float | None  # of the models that have a price
    unpriced: list[str]
    by_user: list[tuple[str, int]]  # the most first
    by_channel: list[tuple[str, int]]
    tools: list[ToolStats]


@dataclass(frozen=True)
class OfferedTool:
    tool: Tool
    asks: bool  # whether a call may need someone's approval
    is_private: bool


@dataclass(frozen=True)
class ListedRequest:
    request: Request
    card: Card | None  # the copy that the reader is likeliest to be able to open


@dataclass
class Reports:
    store: Store
    gate: Gate
    agent_config: Callable[[], AgentConfig]  # a reload replaces it, and the prices
    prices: Callable[[], Mapping[str, Price]]

    def __post_init__(self) -> None:
        self._read, self.started_at = self.store.read, self.store.read.now

    def left_out(self) -> list[tuple[str, str, str]]:
        """Each tool that a model refuses, with the model and why."""
        return [
            (tool, model, self.gate.runner.scrub(why))
            for model, tools in self.agent_config().left_out
            for tool, why in tools.items()
            if self.gate.tool(tool)
        ]

    async def spending(self, since: float) -> Spending:
        async with self.store.report_reader() as read:
            spent, tools = await read.usage.since(since), await read.usage.of_tools(since)
        prices = self.prices()
        costs = [prices[each.model].cost(each.tokens) for each in spent if each.model in prices]

        def ranked(key: str) -> list[tuple[str, int]]:
            totals: Counter[str] = Counter()
            for each in spent:
                totals[getattr(each, key)] += each.tokens.total
            return totals.most_common()

        return Spending(
            sum((each.tokens for each in spent), Tokens()),
            sum(costs) if costs else None,
            sorted({each.model for each in spent} - prices.keys()),
            ranked("user_id"),
            ranked("channel_id"),
            tools,
        )

    async def offers(self, person: Person, channel_id: str) -> list[OfferedTool]:
        policy = self.gate.policy
        offers = []
        for tool in await self.gate.permissions.offered(person.id, channel_id):
            decisions = [c.decision for c in policy.covering(tool)] or [default_for(tool)]
            asks = any(decision and decision.terms for decision in decisions)
            offers.append(OfferedTool(tool, asks, policy.is_private(tool)))
        return offers

    async def waiting(
        self, person: Person, limit: int, skip: int = 0, *, only_held: bool = False
    ) -> list[ListedRequest]:
        """What this person asked for or can approve. An admin sees everyone's."""
        whose = None if await self.gate.roles.is_admin(person) else person.id
        calls = await self._read.calls.waiting(whose, limit, skip, only_held=only_held)
        if not self.gate.roles.access.may_approve(person):  # though a role may name them
            calls = [call for call in calls if call.requester_id == person.id]
        return await self.listed(person, calls)

    async def recent_writes(self, person: Person, limit: int) -> list[ListedRequest]:
        return await self.listed(person, await self._read.calls.latest_writes_of(person.id, limit))

    async def listed(self, person: Person, calls: list[Call]) -> list[ListedRequest]:
        """The requests that these calls are in."""
        listed, is_direct = [], self.gate.roles.directory.is_direct
        for request_id, call in {call.request_id: call for call in calls}.items():
            cards = [c for c in await self._read.cards.of_request(request_id) if c.message_ts]
            own = [card for card in cards if card.recipient == person.id]
            shared = [
                card
                for card in cards
                if card.recipient == card.channel_id and not is_direct(card.recipient)
            ]
            likeliest = cards[:1] if call.requester_id == person.id else own or shared[::-1]
            request = await self._read.calls.request_of(call)
            listed.append(ListedRequest(request, next(iter(likeliest), None)))
        return listed
