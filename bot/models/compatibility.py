"""Applies a provider's known limits to a request: on files, tool names and argument names.

A file over the limits is replaced by a note that tells the model why. Only the provider sees an
argument's alias: the gate, the card and the log see its real name.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from askfirst.bot.models.declarations import Declaration, DuplicateArgument, declaration_of
from askfirst.bot.models.protocol import (
    File,
    HistoryEntry,
    Model,
    ModelReply,
    ModelRequest,
    Proposal,
    UserMessage,
)
from askfirst.storage.records import Json
from askfirst.tools.registry import APPLY
from askfirst.tools.values import compact

PDF = "application/pdf"
COMMON_TYPES = ("image/png", "image/jpeg", "image/webp", PDF)
MB = 2**20

Rename = Callable[[Declaration, Any], Any]


@dataclass(frozen=True)
class FileLimits:
    """What a provider takes in one request. Sizes are before base64, which adds a third."""

    media_types: tuple[str, ...]
    image_bytes: int
    total_bytes: int
    count: int

    def exceeded_by(self, history: Sequence[HistoryEntry]) -> dict[File, str]:
        """The files to leave out, and why. The newest are kept."""
        left_out, count, size = {}, 0, 0
        for file in reversed(files_in(history)):
            if file.media_type not in self.media_types:
                left_out[file] = f"this model cannot read the type {file.media_type}"
            elif file.media_type != PDF and len(file.data) > self.image_bytes:
                left_out[file] = f"this model reads no image over {self.image_bytes / MB:g} MB"
            elif count == self.count:
                left_out[file] = f"this model reads at most {self.count} files at once"
            elif size + len(file.data) > self.total_bytes:
                left_out[file] = f"this model reads at most {self.total_bytes / MB:g} MB at once"
            else:
                count, size = count + 1, size + len(file.data)
        return left_out


class CompatibleModel:
    def __init__(self, model: Model, limits: FileLimits) -> None:
        self._model, self._limits = model, limits
        self.name = model.name

    async def reply(self, request: ModelRequest) -> ModelReply:
        entries = without_files(request.history, self._limits.exceeded_by(request.history))
        history = [_outgoing(entry, request) for entry in entries]
        reply = await self._model.reply(replace(request, history=history))
        return replace(reply, proposals=tuple(_incoming(p, request) for p in reply.proposals))


def files_in(history: Sequence[HistoryEntry]) -> list[File]:
    return [file for entry in history if isinstance(entry, UserMessage) for file in entry.files]


def without_files(history: Sequence[HistoryEntry], left_out: dict[File, str]) -> list[HistoryEntry]:
    return [
        _with_notes(entry, left_out) if left_out and isinstance(entry, UserMessage) else entry
        for entry in history
    ]


def _with_notes(message: UserMessage, left_out: dict[File, str]) -> UserMessage:
    notes = [
        f"[The file {compact(file.name)} was left out: {left_out[file]}. Say so if it matters.]"
        for file in message.files
        if file in left_out
    ]
    kept = tuple(file for file in message.files if file not in left_out)
    return UserMessage("\n".join([message.text, *notes]), kept)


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
