"""Applies a provider's known limits to a request: on files, tool names and argument names.

Only the provider sees an argument's alias. The gate, the card and the log see its real name.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from askfirst.bot.models.declarations import Declaration, DuplicateArgument, declaration_of
from askfirst.bot.models.files import FileLimits, without_files
from askfirst.bot.models.protocol import (
    HistoryEntry,
    Model,
    ModelReply,
    ModelRequest,
    Proposal,
    UserMessage,
)
from askfirst.storage.records import Json
from askfirst.tools.registry import APPLY

Rename = Callable[[Declaration, Any], Any]


class CompatibleModel:
    def __init__(self, model: Model, limits: FileLimits) -> None:
        self._model, self._limits = model, limits
        self.name = model.name

    async def reply(self, request: ModelRequest) -> ModelReply:
        entries = without_files(request.history, self._limits.exceeded_by(request.history))
        history = [_outgoing(entry, request) for entry in entries]
        reply = await self._model.reply(replace(request, history=history))
        return replace(reply, proposals=tuple(_incoming(p, request) for p in reply.proposals))


def _outgoing(entry: HistoryEntry, request: ModelRequest) -> HistoryEntry:
    if isinstance(entry, UserMessage) or not entry.proposals:
        return entry
    proposals, raw = [], entry.raw
    for call in entry.proposals:
        # A model can make up a tool name that its own provider then refuses in the history.
        name, arguments = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64], call.arguments
        if name != call.name:
            raw = None
        with suppress(DuplicateArgument):
            arguments = _renamed(call, request, Declaration.with_aliases)
        proposals.append(Proposal(name, arguments, call.provider_id, call.problem))
    return replace(entry, proposals=tuple(proposals), raw=raw)


def _incoming(call: Proposal, request: ModelRequest) -> Proposal:
    try:
        return replace(call, arguments=_renamed(call, request, Declaration.with_real_names))
    except DuplicateArgument as error:
        return replace(call, arguments={}, problem=str(error))


def _renamed(call: Proposal, request: ModelRequest, rename: Rename) -> Any:
    arguments = call.arguments
    if call.name == APPLY and isinstance(arguments, dict):
        target = request.tool_named(str(arguments.get("tool")))
        return _renamed_mapping(arguments, declaration_of(target), rename) if target else arguments
    tool = request.tool_named(call.name)
    return rename(declaration_of(tool), arguments) if tool else arguments


def _renamed_mapping(mapping: Json, target: Declaration, rename: Rename) -> Json:
    """A sheet's mapping names the parameters of the tool that it is applied with."""
    renamed = {key: rename(target, mapping[key]) for key in mapping.keys() & {"columns", "fixed"}}
    names = mapping.get("key")
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        renamed["key"] = list(rename(target, dict.fromkeys(names)))
    return mapping | renamed
