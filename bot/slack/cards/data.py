"""All that a request's card says, loaded from its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from askfirst.bot.approvals.sheets import SAMPLES
from askfirst.storage.annotations import Annotation
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import Call, CallState, Json, Link, Turn, Vote, Write, WriteState
from askfirst.storage.requests import Edit, Request
from askfirst.storage.store import Records
from askfirst.tools.effects import EFFECTS, Effects, effects_in


@dataclass(frozen=True)
class CallData:
    call: Call
    votes: Sequence[Vote]
    warnings: Sequence[Reason] = ()  # those of its revision that are still true
    annotations: Sequence[Annotation] = ()
    edits: Sequence[Edit] = ()
    waits_for: Call | None = None  # an earlier request that is paired with it
    linked: Call | None = None  # its undo, or its retry
    first_rejected: Sequence[Write] = ()  # of a sheet's rows
    position: Reason | None = None  # where a held sheet has stopped
    actual: Json | None = None  # what a database write really did

    @cached_property
    def effects(self) -> Effects | None:
        """Of a database write: what it did, or else what it will do. For a sheet, the totals."""
        preview = self.call.revision.preview or {}
        return effects_in(preview.get("totals") if self.call.is_sheet else self.actual or preview)


@dataclass(frozen=True)
class CardData:
    request: Request
    shown: Sequence[CallData]  # the calls that the viewer may see
    turn: Turn | None = None  # the message that led to it
    viewer: str | None = None  # a person, or a channel

    @property
    def words(self) -> str:
        """Those of whoever asked. They could say what a private write is."""
        if self.turn:
            return self.turn.text
        origin, is_whole = self.request.first.origin, len(self.shown) == len(self.request.calls)
        return origin.justification if is_whole and origin.client else ""

    @property
    def reasons(self) -> list[str]:
        """What the requester gave for a rule that requires one. A program's is its `words`."""
        origins = [each.call.origin for each in self.shown]
        given = (origin.justification for origin in origins if not origin.client)
        return list(filter(None, dict.fromkeys(given)))

    def reference(self, call: Call | None = None) -> str:
        """A button's value. It names one revision of the request, and holds nothing else."""
        request = self.request
        return f"{(call or request).id}:{request.revision}:{request.seal(self.viewer)}"


async def load(read: Records, request: Request, viewer: str | None) -> CardData:
    shown = [await _load_call(read, call) for call in request.calls if request.shows(call, viewer)]
    if len(shown) < len(request.calls):
        shown = [_without_denial(each, viewer) for each in shown]
    turn, turn_id = None, request.first.origin.turn_id
    while turn_id:
        turn = await read.turns.get(turn_id)
        turn_id = (await read.calls.get(turn.call_id)).origin.turn_id if turn.call_id else None
    if len(shown) < len(request.calls) or await _follows_hidden_write(read, request, viewer):
        turn = None  # The requester's words would say what the private write is.
    return CardData(request, shown, turn, viewer)


def _without_denial(data: CallData, viewer: str | None) -> CallData:
    """Someone else's reason for denying a plan may be about its private write."""
    call = data.call
    if call.reason and call.reason.code is Code.DENIAL and call.decided_by != viewer:
        return replace(data, call=replace(call, reason=None))
    return data


async def _follows_hidden_write(read: Records, request: Request, viewer: str | None) -> bool:
    """Whether the same words led to an earlier private write, which this viewer may not see."""
    first = request.first
    if not (first.is_private and first.origin.turn_id) or viewer == first.requester_id:
        return False
    return any(
        call.id < first.id
        and call.is_write
        and call.is_hidden
        and call.tool not in {each.tool for each in request.calls}  # as when it is corrected
        and viewer not in call.approver_ids
        for call in await read.calls.of_turns([first.origin.turn_id])
    )


async def _load_call(read: Records, call: Call) -> CallData:
    earlier = [other for other in await read.calls.paired_with(call) if other.id < call.id]
    link = {CallState.DONE: Link.UNDOES, CallState.UNKNOWN: Link.RETRIES}.get(call.state)
    data = CallData(
        call,
        await read.votes.on(call),
        [each for each in call.revision.warnings if await _is_still_true(read, each)],
        await read.annotations.of(call),
        await read.calls.edits(call),
        next((other for other in reversed(earlier) if other.state.is_open), None),
        await read.calls.linked_to(call, link) if link else None,
    )
    if not call.is_sheet:
        is_done = call.state is CallState.DONE and EFFECTS in (call.revision.preview or {})
        return replace(data, actual=await read.writes.actual(call)) if is_done else data
    rejected = await read.writes.in_state(call, WriteState.REJECTED, SAMPLES)
    return replace(data, first_rejected=rejected, position=await read.writes.position(call))


async def _is_still_true(read: Records, warning: Reason) -> bool:
    if warning.code in (Code.RETRY, Code.RETRY_EDITED):
        return (await read.calls.get(warning.values["id"])).state.may_take_effect
    return True
