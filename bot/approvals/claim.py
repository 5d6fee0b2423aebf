"""Claiming a write: the last check before it runs, and the commit that lets it run only once."""

from collections.abc import Sequence
from dataclasses import dataclass

from askfirst.bot.approvals import lifecycle, notify, recheck
from askfirst.bot.approvals.checked import Rejection
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.policy import quorum
from askfirst.storage.calls import Changes
from askfirst.storage.records import Call, CallState, Write, WriteState
from askfirst.storage.store import Records, Store
from askfirst.tools.tool import Change, Context, Tool

MIN_SHEET_SECONDS = 3_600.0  # A sheet that starts just before its expiry gets this long to finish.


@dataclass(frozen=True)
class Claim:
    """A write that this process, and no other, is to run."""

    call: Call
    write: Write
    tool: Tool
    context: Context


class ToolBusy(Exception):
    """Another write of the tool is running. Recording its outcome wakes the executor again."""


async def claim_write(store: Store, gate: Gate, call: Call, write: Write) -> Claim | Call:
    """The claim; or, if the write is not to run, the request as that leaves it.

    Raises Held, Unreachable or ToolBusy if it cannot start just now.
    """
    checked = await recheck.check_again(gate, store.read, call, write, run_preview=True)
    votes = await store.read.votes.on(call)
    voters = {vote.user_id for vote in votes} - {call.requester_id}
    roster = await gate.roles.vet(await recheck.roster_of(gate, checked), voters)

    async with store.write() as tx:
        call = await tx.calls.reread(call)
        if call.has_expired(tx.now):
            return await lifecycle.expire(tx, call)
        if hold := lifecycle.admin_hold(call, await tx.controls.switches()):
            raise recheck.Held(hold)
        if call.is_write and await tx.writes.any_running(call.tool):
            raise ToolBusy
        call, write = await recheck.compare_with_shown(tx, call, write, checked)
        if _can_start(call, write):
            call, write = await recheck.compare_votes(tx, call, write, votes, roster)
        if isinstance(checked, Rejection) or not _can_start(call, write):
            return call
        approvers = quorum.counted_approvers(call, votes, roster)
        call = await _mark_running(tx, call, approvers, deadline=tx.now + checked.timeout)
        write = await tx.writes.move(call, write, WriteState.RUNNING)
    context = context_for(call, write, checked.requester.person, approvers)
    return Claim(call, write, checked.tool, context)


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
        preview=Change(**write.preview) if write.preview else None,
        call_id=call.id,
    )


async def _mark_running(tx: Records, call: Call, approvers: Sequence[str], deadline: float) -> Call:
    call = await lifecycle.set_hold(tx, call, None)
    if call.state is CallState.RUNNING:  # An earlier write of the request has run.
        await tx.calls.set_deadline(call, deadline)
        return call
    await notify.redraw_if_it_lasts(tx, call)
    changes = Changes(started_at=tx.now, deadline=deadline)
    if call.is_sheet:
        changes["expires_at"] = max(call.expires_at or 0, tx.now + MIN_SHEET_SECONDS)
    return await tx.calls.move(call, CallState.RUNNING, approvers=approvers, **changes)


def _can_start(call: Call, write: Write) -> bool:
    return call.state.is_approved and write.state is WriteState.WAITING
