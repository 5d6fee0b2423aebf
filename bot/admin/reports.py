"""Reports on the bot's status, spending, tools and requests."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from askfirst.bot.agent.model_request import AgentConfig
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.policy.matching import default_for
from askfirst.bot.models.settings import Price
from askfirst.storage.audit import Head
from askfirst.storage.controls import Switches
from askfirst.storage.records import Call, CallState, Card, Tokens
from askfirst.storage.store import Store
from askfirst.storage.usage import ToolStats
from askfirst.tools.tool import Tool


@dataclass(frozen=True)
class Status:
    model: str
    started_at: float
    tools: int
    down: Mapping[str, str]  # sources, and why
    left_out: list[tuple[str, str, str]]  # a tool, the model that refuses it, and why
    switches: Switches
    pending: int
    unknown: int
    undelivered: int
    head: Head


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
class ListedCall:
    call: Call
    card: Card | None  # the copy that the reader is likeliest to be able to open


class Reports:
    def __init__(
        self,
        store: Store,
        gate: Gate,
        agent_config: Callable[[], AgentConfig],
        prices: Callable[[], Mapping[str, Price]],
    ) -> None:
        self._store, self._read = store, store.read
        self._gate = gate
        self._agent_config, self._prices = agent_config, prices
        self._started_at = store.read.now

    async def status(self) -> Status:
        return Status(
            self._agent_config().model.name,
            self._started_at,
            len(self._gate.tools),
            dict(self._gate.tools.down),
            [
                (tool, model, self._gate.runner.scrub(why))
                for model, tools in self._agent_config().left_out
                for tool, why in tools.items()
                if self._gate.tool(tool)
            ],
            await self._store.switches(),
            await self._read.calls.count(CallState.PENDING),
            await self._read.calls.count(CallState.UNKNOWN),
            await self._read.outbox.count(),
            await self._read.audit.head(),
        )

    async def spending(self, since: float) -> Spending:
        async with self._store.report_reader() as read:
            spent, tools = await read.usage.since(since), await read.usage.of_tools(since)
        prices = self._prices()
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
        policy = self._gate.policy
        offers = []
        for tool in await self._gate.offered(person.id, channel_id):
            decisions = [c.decision for c in policy.covering(tool)] or [default_for(tool)]
            asks = any(decision and decision.terms for decision in decisions)
            offers.append(OfferedTool(tool, asks, policy.is_private(tool)))
        return offers

    async def waiting(
        self, person: Person, limit: int, skip: int = 0, *, only_held: bool = False
    ) -> list[ListedCall]:
        """What this person asked for or can approve. An admin sees everyone's."""
        whose = None if await self._gate.roles.is_admin(person) else person.id
        calls = await self._read.calls.waiting(whose, limit, skip, only_held=only_held)
        if not self._gate.roles.access.may_approve(person):  # though a role may name them
            calls = [call for call in calls if call.requester_id == person.id]
        return await self.listed(person, calls)

    async def recent_writes(self, person: Person, limit: int) -> list[ListedCall]:
        return await self.listed(person, await self._read.calls.latest_writes_of(person.id, limit))

    async def listed(self, person: Person, calls: list[Call]) -> list[ListedCall]:
        listed, is_direct = [], self._gate.roles.directory.is_direct
        for call in calls:
            cards = [card for card in await self._read.cards.of_call(call.id) if card.message_ts]
            own = [card for card in cards if card.recipient == person.id]
            shared = [
                card
                for card in cards
                if card.recipient == card.channel_id and not is_direct(card.recipient)
            ]
            likeliest = cards[:1] if call.requester_id == person.id else own or shared[::-1]
            listed.append(ListedCall(call, next(iter(likeliest), None)))
        return listed
