"""Finds the tool or file that a provider refuses, and asks again without it.

Providers have rules that nobody has written down, and their errors often name no cause. So after a
refusal, short trial requests with only some of the tools or files narrow it down.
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
    Choice,
    File,
    Mode,
    Model,
    ModelError,
    Reply,
    Request,
    Said,
    Trouble,
)
from askfirst.storage.records import Tokens
from askfirst.tools.functions import OwnTool
from askfirst.tools.tool import Kind, Tool

log = structlog.get_logger()

MAX_TRIALS = 60  # for one refused request; the next one goes on from what these found
REMEMBER_SECONDS = 3600.0

_REFUSED = (Trouble.REJECTED, Trouble.TOO_LONG)
_NO_VERDICT = (Trouble.UNAVAILABLE, Trouble.OUT_OF_QUOTA, Trouble.MISCONFIGURED)
_TRIAL = Request("Answer in one word.", [Said("Say ok.")], [], Choice())

T = TypeVar("T", Tool, File)
Verdicts = dict[frozenset[Hashable], str]  # the provider's error; empty if it accepted them


def _echo(text: str) -> str:
    """Repeat a text."""
    return text


_PLAIN_TOOL = OwnTool(_echo, Kind.READ, name="echo")


@dataclass(frozen=True)
class _Suspects(Generic[T]):
    keys: Mapping[T, Hashable]  # those to keep longest come first
    trial: Callable[[Sequence[T]], Request]
    control: Request  # if this is refused too, the fault lies elsewhere

    def refused_before(self, verdicts: Verdicts) -> dict[T, str]:
        alone = {item: verdicts.get(frozenset([key])) for item, key in self.keys.items()}
        return {item: why for item, why in alone.items() if why}


class Isolating:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._verdicts: Verdicts = {}
        self._forget_at = 0.0
        self._searching = asyncio.Lock()  # so that turns that meet one fault share its trials
        self.left_out: dict[str, str] = {}  # tools, as of the last request that offered each

    @property
    def name(self) -> str:
        return self._model.name

    async def reply(self, request: Request) -> Reply:
        known = await self._refused_before(request)
        try:
            return await self._ask(request, *known)
        except ModelError as error:
            if error.trouble is not Trouble.REJECTED:
                raise
            refusal = error
        if not self._verdicts:
            self._forget_at = time.monotonic() + REMEMBER_SECONDS
        search = _Search(self._model, self._verdicts, refusal)
        try:
            async with self._searching:
                tools = await search.culprits(_tools(request))
                files = await search.culprits(await _files(request))
            if (tools, files) == known:
                raise refusal
            reply = await self._ask(request, tools, files)
        except ModelError as error:
            error.tokens += search.spent
            raise
        return replace(reply, tokens=reply.tokens + search.spent)

    async def _refused_before(self, request: Request) -> tuple[dict[Tool, str], dict[File, str]]:
        if time.monotonic() > self._forget_at:
            self._verdicts = {}
        if not any(self._verdicts.values()):
            return {}, {}
        tools, files = _tools(request), await _files(request)
        return tools.refused_before(self._verdicts), files.refused_before(self._verdicts)

    async def _ask(self, request: Request, tools: dict[Tool, str], files: dict[File, str]) -> Reply:
        reply = await self._model.reply(_without(request, tools, files))
        for tool in request.tools:
            if tool not in tools:
                self.left_out.pop(tool.name, None)
            elif self.left_out.get(tool.name) != tools[tool]:
                self.left_out[tool.name] = why = tools[tool]
                log.warning("a tool is left out", tool=tool.name, model=self.name, cause=why)
        return reply


class _Search:
    def __init__(self, model: Model, verdicts: Verdicts, refusal: ModelError) -> None:
        self._model, self._verdicts, self._refusal = model, verdicts, refusal
        self._trials = 0
        self.spent = Tokens()

    async def culprits(self, suspects: _Suspects[T]) -> dict[T, str]:
        found = suspects.refused_before(self._verdicts)
        items = [item for item in suspects.keys if item not in found]
        if not await self._verdict(suspects, items) or await self._try(suspects.control):
            return found
        accepted = 0  # this many, from the start, are accepted together
        while await self._verdict(suspects, items):
            refused = len(items)
            while refused - accepted > 1:
                middle = (accepted + refused) // 2
                if await self._verdict(suspects, items[:middle]):
                    refused = middle
                else:
                    accepted = middle
            if why := await self._verdict(suspects, [items[accepted]]):
                found[items.pop(accepted)] = why
            else:  # it is fine alone, so the request is full
                why = await self._verdict(suspects, items[:refused])
                return found | dict.fromkeys(items[accepted:], f"too much at once ({why})")
        return found

    async def _verdict(self, suspects: _Suspects[T], items: Sequence[T]) -> str:
        key = frozenset(suspects.keys[item] for item in items)
        if key and key not in self._verdicts:
            self._verdicts[key] = await self._try(suspects.trial(items))
        return self._verdicts.get(key, "")

    async def _try(self, trial: Request) -> str:
        """The provider's error if it refuses the trial. Whatever the model answers is discarded."""
        self._trials += 1
        if self._trials > MAX_TRIALS:
            raise self._refusal
        try:
            self.spent += (await self._model.reply(trial)).tokens
        except ModelError as error:
            if error.trouble in _NO_VERDICT:
                raise
            self.spent += error.tokens
            if error.trouble in _REFUSED:
                return " ".join(str(error).split()).rstrip(".") or "refused"
        return ""


def _tools(request: Request) -> _Suspects[Tool]:
    # Gemini is stricter about schemas when a call is forced.
    choice = Choice(Mode.ANY) if request.choice.mode is Mode.ANY else Choice()

    def trial(tools: Sequence[Tool]) -> Request:
        return replace(_TRIAL, tools=tools, choice=choice)

    tools = sorted(request.tools, key=lambda tool: len(str(tool.schema)))
    keys = {tool: (tool.fingerprint, choice.mode) for tool in tools}
    return _Suspects(keys, trial, control=trial([_PLAIN_TOOL]))


async def _files(request: Request) -> _Suspects[File]:
    def trial(files: Sequence[File]) -> Request:
        return replace(_TRIAL, history=[Said("Say ok.", tuple(reversed(files)))])

    newest_first = reversed(files_in(request.history))
    digests = {f: (await asyncio.to_thread(hashlib.sha256, f.data)).digest() for f in newest_first}
    return _Suspects(digests, trial, control=_TRIAL)


def _without(request: Request, tools: dict[Tool, str], files: dict[File, str]) -> Request:
    request = replace(request, history=without_files(request.history, files))
    if not tools:
        return request
    kept = [tool for tool in request.tools if tool not in tools]
    choice = request.choice
    if choice.names:
        names = tuple(tool.name for tool in kept if tool.name in choice.names)
        choice = replace(choice, names=names) if names else Choice()
    note = (
        f"These tools cannot be used with this model: {', '.join(sorted(t.name for t in tools))}. "
        "If one is needed, say so, and that an admin can see why with `/askfirst status`."
    )
    system = f"{request.system}\n\n{note}"
    return replace(request, system=system, tools=kept, choice=choice, lookup=request.tool_named)
