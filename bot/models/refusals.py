"""Finds the tool or file that a provider refuses, and asks again without it.

Providers have undocumented rules, and their errors often name no cause. So after a refusal, a
binary search sends short trial requests, each with only some of the tools or files.
"""

import asyncio
import hashlib
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import structlog

from askfirst.bot.models.files import files_in, without_files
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
_TRIAL = ModelRequest("Answer in one word.", [UserMessage("Say ok.")], [], ToolChoice())

T = TypeVar("T", Tool, File)
# For each set of tools or files that was tried: the provider's error, or "" if it accepted them.
TrialResults = dict[frozenset[Hashable], str]


def _echo(text: str) -> str:
    """Repeat a text."""
    return text


_PLAIN_TOOL = BuiltinTool(_echo, Kind.READ, name="echo")


@dataclass(frozen=True)
class _Candidates(Generic[T]):
    keys: Mapping[T, Hashable]  # if there are too many at once, the last ones are left out
    trial: Callable[[Sequence[T]], ModelRequest]
    control: ModelRequest  # if this is refused too, the fault lies elsewhere

    def refused_before(self, results: TrialResults) -> dict[T, str]:
        alone = {item: results.get(frozenset([key])) for item, key in self.keys.items()}
        return {item: why for item, why in alone.items() if why}


class RefusalIsolator:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.name = model.name
        self._results: TrialResults = {}
        self._forget_at = 0.0
        self._search_lock = asyncio.Lock()  # turns that meet the same refusal share one search
        self.refused_tools: dict[str, str] = {}  # by tool name: why it was last left out

    async def reply(self, request: ModelRequest) -> ModelReply:
        known = await self._refused_before(request)
        try:
            return await self._ask(request, *known)
        except ModelError as error:
            if error.kind is not ErrorKind.REJECTED:
                raise
            refusal = error
        if not self._results:
            self._forget_at = time.monotonic() + REMEMBER_SECONDS
        search = _Search(self._model, self._results, refusal)
        try:
            async with self._search_lock:
                tools = await search.find_refused(_tool_candidates(request))
                files = await search.find_refused(await _file_candidates(request))
            if (tools, files) == known:
                raise refusal
            reply = await self._ask(request, tools, files)
        except ModelError as error:
            error.tokens += search.spent
            raise
        return replace(reply, tokens=reply.tokens + search.spent)

    async def _refused_before(
        self, request: ModelRequest
    ) -> tuple[dict[Tool, str], dict[File, str]]:
        if time.monotonic() > self._forget_at:
            self._results = {}
        if not any(self._results.values()):
            return {}, {}
        tools, files = _tool_candidates(request), await _file_candidates(request)
        return tools.refused_before(self._results), files.refused_before(self._results)

    async def _ask(
        self, request: ModelRequest, tools: dict[Tool, str], files: dict[File, str]
    ) -> ModelReply:
        reply = await self._model.reply(_without(request, tools, files))
        for tool in request.tools:
            if tool not in tools:
                self.refused_tools.pop(tool.name, None)
            elif self.refused_tools.get(tool.name) != tools[tool]:
                self.refused_tools[tool.name] = why = tools[tool]
                log.warning("a tool is left out", tool=tool.name, model=self.name, cause=why)
        return reply


class _Search:
    def __init__(self, model: Model, results: TrialResults, refusal: ModelError) -> None:
        self._model, self._results, self._refusal = model, results, refusal
        self._trials = 0
        self.spent = Tokens()

    async def find_refused(self, candidates: _Candidates[T]) -> dict[T, str]:
        found = candidates.refused_before(self._results)
        items = [item for item in candidates.keys if item not in found]
        if not await self._error_for(candidates, items) or await self._send(candidates.control):
            return found
        accepted = 0  # the provider accepts items[:accepted] together
        while await self._error_for(candidates, items):
            refused = len(items)
            while refused - accepted > 1:
                middle = (accepted + refused) // 2
                if await self._error_for(candidates, items[:middle]):
                    refused = middle
                else:
                    accepted = middle
            if why := await self._error_for(candidates, [items[accepted]]):
                found[items.pop(accepted)] = why
            else:  # it is accepted alone, so the request as a whole is too large
                why = await self._error_for(candidates, items[:refused])
                return found | dict.fromkeys(items[accepted:], f"too much at once ({why})")
        return found

    async def _error_for(self, candidates: _Candidates[T], items: Sequence[T]) -> str:
        key = frozenset(candidates.keys[item] for item in items)
        if key and key not in self._results:
            self._results[key] = await self._send(candidates.trial(items))
        return self._results.get(key, "")

    async def _send(self, trial: ModelRequest) -> str:
        """The provider's error if it refuses the trial. Whatever the model answers is discarded."""
        self._trials += 1
        if self._trials > MAX_TRIALS:
            raise self._refusal
        try:
            self.spent += (await self._model.reply(trial)).tokens
        except ModelError as error:
            if error.kind in _INCONCLUSIVE:
                raise
            self.spent += error.tokens
            if error.kind in _REFUSED:
                return " ".join(str(error).split()).rstrip(".") or "refused"
        return ""


def _tool_candidates(request: ModelRequest) -> _Candidates[Tool]:
    # Gemini is stricter about schemas when a call is forced.
    choice = ToolChoice(ToolMode.ANY) if request.choice.mode is ToolMode.ANY else ToolChoice()

    def trial(tools: Sequence[Tool]) -> ModelRequest:
        return replace(_TRIAL, tools=tools, choice=choice)

    tools = sorted(request.tools, key=lambda tool: len(str(tool.schema)))
    keys = {tool: (tool.fingerprint, choice.mode) for tool in tools}
    return _Candidates(keys, trial, control=trial([_PLAIN_TOOL]))


async def _file_candidates(request: ModelRequest) -> _Candidates[File]:
    def trial(files: Sequence[File]) -> ModelRequest:
        return replace(_TRIAL, history=[UserMessage("Say ok.", tuple(reversed(files)))])

    newest_first = reversed(files_in(request.history))
    digests = {f: (await asyncio.to_thread(hashlib.sha256, f.data)).digest() for f in newest_first}
    return _Candidates(digests, trial, control=_TRIAL)


def _without(request: ModelRequest, tools: dict[Tool, str], files: dict[File, str]) -> ModelRequest:
    request = replace(request, history=without_files(request.history, files))
    if not tools:
        return request
    kept = [tool for tool in request.tools if tool not in tools]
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
