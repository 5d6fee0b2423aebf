"""Which tools the model is shown. Where there are many, it gets a few and a way to find more."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from askfirst.bot.approvals.gate import Gate
from askfirst.storage.records import Call
from askfirst.tools.functions import BuiltinTool, in_thread
from askfirst.tools.registry import SEARCH, Registry
from askfirst.tools.search import Index
from askfirst.tools.tool import Context, Json, Kind, Tool

MayUse = Callable[[Tool], bool]
FOUND_AT_ONCE = 8
GUESSED = 5  # from the words of the request, which often spares the model a search


class Toolbox:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._indexed: tuple[Registry, int, Index] | None = None
        self._searching = asyncio.Lock()  # Several busy threads would crowd out the event loop.
        self.tool = BuiltinTool(self._search_tools, Kind.READ, name=SEARCH)

    async def shown(
        self, may_use: MayUse, words: str, wanted: Iterable[str], most: int
    ) -> list[Tool]:
        """`wanted` names the tools to keep loaded, the most needed first."""
        if len(self._gate.tools) <= most:
            return list(filter(may_use, self._gate.tools))
        async with self._searching:
            return await in_thread(self._choose, may_use, words, wanted, most)

    async def found(self, may_use: MayUse, query: str) -> list[Json]:
        async with self._searching:
            return await in_thread(self._find, may_use, query)

    def _choose(self, may_use: MayUse, words: str, wanted: Iterable[str], most: int) -> list[Tool]:
        tools = list(islice(filter(may_use, self._gate.tools), most + 1))
        if len(tools) <= most:
            return tools
        guessed = islice(filter(may_use, self._index.search(words)), GUESSED)
        known = [t for name in dict.fromkeys(wanted) if (t := self._gate.tools.get(name))]
        loaded = dict.fromkeys([*islice(filter(may_use, known), most - GUESSED - 1), *guessed])
        # By name, so that the same set is always the same request, which the provider can cache.
        return [self.tool, *sorted(loaded, key=lambda tool: tool.name)]

    def _find(self, may_use: MayUse, query: str) -> list[Json]:
        found = islice(filter(may_use, self._index.search(query)), FOUND_AT_ONCE)
        return [{"name": t.name, "kind": t.kind, "does": t.summary[:200]} for t in found]

    async def _search_tools(self, query: str, ctx: Context) -> list[Json] | str:
        """Find more tools. Only a few of the company's tools are loaded: search before you say that
        something cannot be done. The tools that are found can then be called.

        Args:
            query: A few English keywords for the action and its object, such as "refund order".
        """
        may_use = await self._gate.permissions.may_use(ctx.user_id, ctx.channel_id)
        return await self.found(may_use, query) or "No tool matches. Try other words."

    @property
    def _index(self) -> Index:
        tools = self._gate.tools
        if self._indexed is None or self._indexed[:2] != (tools, tools.version):
            self._indexed = (tools, tools.version, Index(tools.sources))
        return self._indexed[2]


def recently_used(calls: Sequence[Call]) -> Iterator[str]:
    """What has been found or called in this conversation, the latest first."""
    for call in reversed(calls):
        yield call.tool
        if call.tool == SEARCH and isinstance(found := (call.result or {}).get("output"), list):
            yield from (tool["name"] for tool in found)
