"""Claiming a write: the last check before it runs, and the commit that lets it run only once."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from askfirst.bot.approvals import lifecycle, notify, recheck, timers
from askfirst.bot.approvals.checked import CheckedCall
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.policy import quorum
from askfirst.storage.calls import Changes
from askfirst.storage.reasons import Code
from askfirst.storage.records import Call, CallState, Write, WriteState
from askfirst.storage.sql import Conflict
from askfirst.storage.store import Records, Store
from askfirst.tools.effects import change_from
from askfirst.tools.tool import Context, Tool

MIN_SHEET_SECONDS = 3_600.0  # A sheet that starts just before its expiry gets this long to finish.


@dataclass(frozen=True)
class Claim:
    """A write that this process, and no other, is to run."""

    call: Call
    write: Write
    tool: Tool
    context: Context


class ToolBusy(Exception):
    """The tool can take no more writes just now. An outcome wakes the executor again."""


class RecordBusy(Exception):
    """A write of the same record is running. Writes of other records may go ahead."""


class RecordInDoubt(recheck.Held):
    """A write of the same record has overrun its time. No outcome need come, so this is a hold."""

    def __init__(self) -> None:
        super().__init__(Code.RECORD_IN_DOUBT())


@dataclass
class PassedOver:
    """The records of the writes that have to wait, so that no later one jumps the queue."""

    busy: set[str | None] = field(default_factory=set)
    in_doubt: set[str | None] = field(default_factory=set)

    def require_none_ahead(self, record: str | None) -> None:
        if _conflicts(record, self.in_doubt):
            raise RecordInDoubt
        if _conflicts(record, self.busy):
            raise RecordBusy


def _conflicts(record: str | None, others: Collection[str | None]) -> bool:
    """Of values of `Tool.record_of`."""
    if record is None:
        return bool(others)
    return None in others or (record != "" and record in others)


async def _require_turn(records: Records, call: Call, tool: Tool | None, write: Write) -> None:
    running = await records.writes.running_records(call.tool) if call.is_write else []
    if len(running) >= (tool.parallel if tool else 1):
        raise ToolBusy
    if tool is None or tool.parallel == 1:
        return
    record = tool.record_of(write.arguments)
    if _conflicts(record, running):
        raise RecordBusy
    if _conflicts(record, await records.writes.records_in_doubt(call.tool)):
        raise RecordInDoubt


async def claim_write(store: Store, gate: Gate, call: Call, write: Write) -> Claim | Call:
    """The claim; or, if the write is not to run, its call as that leaves it.

    Before a call of a plan starts, all that follow it are checked again too. Raises Held,
    Unreachable, ToolBusy or RecordBusy if it cannot start just now.
    """
    read = store.read
    if (tool := gate.tool(call.tool)) and tool.parallel > 1:
        await _require_turn(read, call, tool, write)  # Its preview must see the last one's change.
    request = await read.calls.request_of(call)
    if request.current.id != call.id:  # The plan has gone back to its card.
        raise Conflict
    following = request.open[1:] if call.state is CallState.APPROVED else []
    own = await recheck.check_again(gate, read, call, write, run_preview=True)
    checks = [own, *[await recheck.check_again(gate, read, c, run_preview=True) for c in following]]
    votes = {each.id: await read.votes.on(each) for each in (call, *following)}
    voters = {vote.user_id for each in votes.values() for vote in each} - {call.requester_id}
    tool = own.checked.tool
    saved = await gate.previews.saved_for(tool, write.arguments) if tool else None
    roster = await gate.roles.vet(await recheck.roster_of(gate, checks), voters)

    async with store.write() as tx:
        request = await tx.calls.reread_request(request)
        if (call := request.get(call.id)).has_expired(tx.now):
            return await lifecycle.expire(tx, call)
        if hold := lifecycle.admin_hold(request, await tx.controls.switches()):
            raise recheck.Held(hold)
        await _require_turn(tx, call, tool, write)
        if isinstance(own.checked, CheckedCall) and not gate.matches_now(own.checked):
            raise Conflict
        request = await recheck.compare_with_shown(tx, request, checks)
        if request.state.is_approved and request.has_missed_its_time(tx.now):
            request = await timers.ask_again_late(tx, request)
        if request.state.is_approved:
            request = await recheck.compare_votes(tx, request, votes, roster)
        if not request.state.is_approved:
            return request.get(call.id)

        call = request.get(call.id)
        if not call.is_sheet:
            write = call.revision.as_write()  # An allowed write may have a new preview.
        elif reason := await recheck.compare_row(tx, call, own, votes[call.id], roster):
            await tx.writes.move(call, write, WriteState.SKIPPED, reason)
            return await lifecycle.write_ended(tx, call, WriteState.SKIPPED)
        checked = own.checked
        assert isinstance(checked, CheckedCall)  # A rejection has ended the call or the row.
        approvers = quorum.counted_approvers(call, votes[call.id], roster)
        call = await _mark_running(tx, call, approvers, deadline=tx.now + checked.timeout)
        record = checked.tool.record_of(write.arguments)
        write = await tx.writes.move(call, write, WriteState.RUNNING, record=record)
    context = context_for(call, write, checked.requester.person, approvers)
    return Claim(call, write, checked.tool, replace(context, saved=saved))


def context_for(
    call: Call, write: Write, requester: Person, approvers: Sequence[str] = ()
) -> Context:
    key = call.idempotency_key
    return Context(
        user_id=requester.id,
        channel_id=call.origin.channel_id,
        email=requester.email,
        approvers=tuple(approvers),
        idempotency_key=f"{key}-{write.number}" if write.number else key,
        preview=change_from(write.preview) if write.preview else None,
        call_id=call.id,
        can_undo=call.can_undo,
    )


async def _mark_running(tx: Records, call: Call, approvers: Sequence[str], deadline: float) -> Call:
    call = await lifecycle.set_hold(tx, call, None)
    if call.state is CallState.RUNNING:  # An earlier row of the sheet has run.
        await tx.calls.set_deadline(call, deadline)
        return call
    await notify.redraw_if_it_lasts(tx, call)
    changes = Changes(started_at=tx.now, deadline=deadline)
    if call.is_sheet:
        changes["expires_at"] = max(call.expires_at or 0, tx.now + MIN_SHEET_SECONDS)
    return await tx.calls.move(call, CallState.RUNNING, approvers=approvers, **changes)
