"""Which tools the model is shown. Where there are many, it gets a few and a way to find more."""

from collections.abc import Iterable, Iterator
from itertools import islice

from askfirst.bot.agent.history import Thread
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.screening import Screen
from askfirst.tools.functions import OwnTool
from askfirst.tools.registry import SEARCH, Registry
from askfirst.tools.search import Index
from askfirst.tools.tool import Context, Json, Kind, Tool

FOUND_AT_ONCE = 8
GUESSED = 5  # from the words of the request, which often spares the model a search


class Toolbox:
    def __init__(self, screen: Screen, most: int) -> None:
        self._screen = screen
        self.most = most
        self._indexed: tuple[Registry, int, Index] | None = None
        self._search = OwnTool(self._search_tools, Kind.READ, name=SEARCH)
        screen.own[SEARCH] = self._search

    async def shown(self, person: Person, thread: Thread, forced: Iterable[str]) -> list[Tool]:
        turn = thread.turns[-1]
        may_use = await self._screen.reach(person, turn.channel_id)
        tools = list(islice(filter(may_use, self._screen.tools), self.most + 1))
        if len(tools) <= self.most:
            return tools
        guessed = islice(filter(may_use, self._index.search(turn.text)), GUESSED)
        names = dict.fromkeys([*forced, *_in_use(thread)])
        known = [tool for name in names if (tool := self._screen.tools.get(name)) and may_use(tool)]
        loaded = dict.fromkeys([*known[: self.most - GUESSED - 1], *guessed])
        # By name, so that the same set is always the same request, which the provider can cache.
        return [self._search, *sorted(loaded, key=lambda tool: tool.name)]

    async def _search_tools(self, query: str, ctx: Context) -> list[Json] | str:
        """Find more tools. Only a few of the company's tools are loaded: search before you say that
        something cannot be done. The tools that are found can then be called.

        Args:
            query: A few English keywords for the action and its object, such as "refund order".
        """
        person = await self._screen.roles.directory.person(ctx.user_id)
        may_use = await self._screen.reach(person, ctx.channel_id)
        found = islice(filter(may_use, self._index.search(query)), FOUND_AT_ONCE)
        listed = [{"name": t.name, "kind": t.kind, "does": t.summary[:200]} for t in found]
        return listed or "No tool matches. Try other words."

    @property
    def _index(self) -> Index:
        tools = self._screen.tools
        if self._indexed is None or self._indexed[:2] != (tools, tools.version):
            self._indexed = (tools, tools.version, Index(tools))
        return self._indexed[2]


def _in_use(thread: Thread) -> Iterator[str]:
    """What has been found or called in this conversation, the latest first."""
    for call in reversed(thread.calls):
        yield call.tool
        if call.tool == SEARCH and isinstance(found := (call.result or {}).get("output"), list):
            yield from (tool["name"] for tool in found)
