"""Finds the tool or file that a provider refuses, and asks again without it.

Providers have undocumented rules, and their errors often name no cause. So after a refusal, a
binary search sends short trial requests, each with only some of the tools or files.
"""

import asyncio
import hashlib
import time
from collections.abc import Hashable, Sequence
from dataclasses import replace

import structlog

from askfirst.bot.models.compatibility import files_in, without_files
from askfirst.bot.models.protocol import (
    ErrorKind,
    File,
    Model,
    ModelError,
    ModelReply,
    ModelRequest,
    ToolChoice,
    ToolMode,
    UserMessage,
)
from askfirst.storage.records import Tokens
from askfirst.tools.functions import BuiltinTool
from askfirst.tools.tool import Kind, Tool

log = structlog.get_logger()

MAX_TRIALS = 60  # for one refused request; the next request continues the search
REMEMBER_SECONDS = 3600.0  # then what was refused is tried again

_REFUSED = (ErrorKind.REJECTED, ErrorKind.TOO_LONG)
_INCONCLUSIVE = (ErrorKind.UNAVAILABLE, ErrorKind.OUT_OF_QUOTA, ErrorKind.MISCONFIGURED)

Item = Tool | File
Keys = dict[Item, Hashable]  # what identifies an item from one request to the next
# For each set of tools or files that was tried: the provider's error, or "" if it accepted them.
TrialResults = dict[frozenset[Hashable], str]


def _echo(text: str) -> str:
    """Repeat a text."""
    return text


_PLAIN_TOOL = BuiltinTool(_echo, Kind.READ, name="echo")


class RefusalIsolator:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.name = model.name
        self._results: TrialResults = {}
        self._forget_at = 0.0
        self._search_lock = asyncio.Lock()  # turns that meet the same refusal share one search
        self.refused_tools: dict[str, str] = {}  # by tool name: why it was last left out

    async def reply(self, request: ModelRequest) -> ModelReply:
        if time.monotonic() > self._forget_at:
            self._results = {}
        known: dict[Item, str] = {}
        if any(self._results.values()):
            known = _refused_alone(_tool_keys(request) | await _file_keys(request), self._results)
        try:
            return await self._ask(request, known)
        except ModelError as error:
            if error.kind is not ErrorKind.REJECTED:
                raise
            refusal = error
        if not self._results:
            self._forget_at = time.monotonic() + REMEMBER_SECONDS
        search = _Search(self._model, self._results, refusal, request.choice.mode)
        try:
            async with self._search_lock:
                refused = await search.find_refused(_tool_keys(request), control=[_PLAIN_TOOL])
                refused |= await search.find_refused(await _file_keys(request), control=[])
            if refused == known:
                raise refusal
            reply = await self._ask(request, refused)
        except ModelError as error:
            error.tokens += search.spent
            raise
        return replace(reply, tokens=reply.tokens + search.spent)

    async def _ask(self, request: ModelRequest, refused: dict[Item, str]) -> ModelReply:
        reply = await self._model.reply(_without(request, refused))
        for tool in request.tools:
            if tool not in refused:
                self.refused_tools.pop(tool.name, None)
            elif self.refused_tools.get(tool.name) != refused[tool]:
                self.refused_tools[tool.name] = why = refused[tool]
                log.warning("a tool is left out", tool=tool.name, model=self.name, cause=why)
        return reply


class _Search:
    def __init__(
        self, model: Model, results: TrialResults, refusal: ModelError, mode: ToolMode
    ) -> None:
        self._model, self._results, self._refusal, self._mode = model, results, refusal, mode
        self._trials = 0
        self.spent = Tokens()

    async def find_refused(self, keys: Keys, control: Sequence[Item]) -> dict[Item, str]:
        """If `control` is refused too, the fault lies elsewhere. Of too many, the last ones go."""

        async def error_for(some: Sequence[Item]) -> str:
            key = frozenset(keys[item] for item in some)
            if key and key not in self._results:
                self._results[key] = await self._send(some)
            return self._results.get(key, "")

        found = _refused_alone(keys, self._results)
        items = [item for item in keys if item not in found]
        if not await error_for(items) or await self._send(control):
            return found
        accepted = 0  # the provider accepts items[:accepted] together
        while await error_for(items):
            refused = len(items)
            while refused - accepted > 1:
                middle = (accepted + refused) // 2
                if await error_for(items[:middle]):
                    refused = middle
                else:
                    accepted = middle
            if why := await error_for([items[accepted]]):
                found[items.pop(accepted)] = why
            else:  # it is accepted alone, so the request as a whole is too large
                why = await error_for(items[:refused])
                return found | dict.fromkeys(items[accepted:], f"too much at once ({why})")
        return found

    async def _send(self, items: Sequence[Item]) -> str:
        """The provider's error if it refuses a trial with these. The answer is discarded."""
        self._trials += 1
        if self._trials > MAX_TRIALS:
            raise self._refusal
        tools = [item for item in items if not isinstance(item, File)]
        files = tuple(item for item in reversed(items) if isinstance(item, File))
        # Gemini is stricter about schemas when a call is forced.
        choice = ToolChoice(self._mode) if tools and self._mode is ToolMode.ANY else ToolChoice()
        trial = ModelRequest("Answer in one word.", [UserMessage("Say ok.", files)], tools, choice)
        try:
            self.spent += (await self._model.reply(trial)).tokens
        except ModelError as error:
            if error.kind in _INCONCLUSIVE:
                raise
            self.spent += error.tokens
            if error.kind in _REFUSED:
                return " ".join(str(error).split()).rstrip(".") or "refused"
        return ""


def _tool_keys(request: ModelRequest) -> Keys:
    smallest_first = sorted(request.tools, key=lambda tool: len(str(tool.schema)))
    is_forced = request.choice.mode is ToolMode.ANY
    return {tool: (tool.fingerprint, is_forced) for tool in smallest_first}


async def _file_keys(request: ModelRequest) -> Keys:
    newest_first = reversed(files_in(request.history))
    return {f: (await asyncio.to_thread(hashlib.sha256, f.data)).digest() for f in newest_first}


def _refused_alone(keys: Keys, results: TrialResults) -> dict[Item, str]:
    return {item: why for item, key in keys.items() if (why := results.get(frozenset([key])))}


def _without(request: ModelRequest, refused: dict[Item, str]) -> ModelRequest:
    files = {item: why for item, why in refused.items() if isinstance(item, File)}
    request = replace(request, history=without_files(request.history, files))
    if not (tools := [tool for tool in request.tools if tool in refused]):
        return request
    kept = [tool for tool in request.tools if tool not in refused]
    choice = request.choice
    if choice.names:
        names = tuple(tool.name for tool in kept if tool.name in choice.names)
        choice = replace(choice, names=names) if names else ToolChoice()
    note = (
        f"These tools cannot be used with this model: {', '.join(sorted(t.name for t in tools))}. "
        "If one is needed, say so, and that an admin can see why with `/askfirst status`."
    )
    system = f"{request.system}\n\n{note}"
    return replace(request, system=system, tools=kept, choice=choice, lookup=request.tool_named)
