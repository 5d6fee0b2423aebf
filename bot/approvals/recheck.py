"""Comparing a stored write with what the gate says of it now. This is what keeps a card true."""

from collections.abc import Sequence
from dataclasses import replace

from askfirst.bot.approvals import later_changes, lifecycle
from askfirst.bot.approvals.checked import CheckedCall, Rejection
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Roster, Unreachable
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.caps import CapUsage, decide
from askfirst.bot.approvals.policy.rules import CONFIRMATION
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import Call, CallState, Cause, Vote, Write, WriteState
from askfirst.storage.sql import Conflict
from askfirst.storage.store import Records, Store
from askfirst.tools.values import same


class Held(Unreachable):
    """A request cannot go on just now, for a reason that may pass."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(str(reason))
        self.reason = reason


async def check_again(
    gate: Gate, read: Records, call: Call, write: Write, *, run_preview: bool
) -> CheckedCall | Rejection:
    """Take a stored write through the gate again. Raises Held, or Unreachable if Slack is busy."""
    tool = gate.tool(call.tool)
    is_same_tool = tool is not None and tool.fingerprint == call.revision.fingerprint
    checked = await gate.check(
        call.tool,
        write.arguments,
        call.origin,
        shown=write if is_same_tool else None,
        run_preview=run_preview,
        raise_if_busy=True,
    )
    if isinstance(checked, Rejection) and checked.is_temporary:
        raise Held(checked.reason)
    if run_preview and (undone := await later_changes.undone_by(read, call)):
        return await later_changes.with_warning(gate, undone, checked)
    return checked


async def roster_of(gate: Gate, checked: CheckedCall | Rejection) -> Roster:
    return await gate.roles.roster() if isinstance(checked, Rejection) else checked.requester.roster


async def compare_with_shown(
    tx: Records, call: Call, write: Write, checked: CheckedCall | Rejection
) -> tuple[Call, Write]:
    """Act on what `check_again` found, and return the request and the write as they are afterwards.

    A single write that is no longer as shown gets a new revision. A sheet's row is skipped.
    """
    if reason := _refusal_of_request(call, checked):
        is_failure = isinstance(checked, Rejection) and checked.state is CallState.FAILED
        state = CallState.FAILED if is_failure else CallState.REFUSED
        call = await lifecycle.cancel(tx, call, state, reason)
        return call, replace(write, state=WriteState.SKIPPED)
    if call.is_sheet and call.state is CallState.PENDING:
        return call, write  # Each of its rows is compared just before it runs.
    if isinstance(checked, Rejection):
        return await _refuse(tx, call, write, checked.reason)

    now, usage = checked.writes[0], CapUsage(tx, call.id, write.number)
    decision = await decide(now.match, checked.requester, usage, write)
    if decision.refusal:
        return await _refuse(tx, call, write, decision.refusal)
    await tx.charges.add(call.id, write.number, now.match.charges)
    is_stale = not same(now.preview, write.preview)
    if call.is_sheet:
        if is_stale:
            return await _refuse(tx, call, write, Code.ROW_STALE())
        return call, replace(write, terms=decision.terms)

    has_new_warning = any(warning not in call.revision.warnings for warning in checked.warnings)
    # Once people have been asked, they decide, even if a rule would now let the call through.
    terms = decision.terms or write.terms or (CONFIRMATION if has_new_warning else None)
    if checked.tool.fingerprint != call.revision.fingerprint:
        cause = Cause.REDEFINED
    elif is_stale or has_new_warning:
        cause = Cause.STALE
    elif terms != write.terms:
        cause = Cause.RULES
    else:
        return call, write
    approver_ids = quorum.panel_of(call, checked.requester.roster, terms).approver_ids
    revision = checked.revision(cause, decision.rule, terms)
    call = await lifecycle.revise(tx, call, revision, approver_ids=approver_ids if terms else ())
    return call, call.revision.as_write()


async def compare_votes(
    tx: Records, call: Call, write: Write, votes: Sequence[Vote], roster: Roster
) -> tuple[Call, Write]:
    """Just before a write runs: a voter may have lost their role, or a row's rule have changed."""
    if call.state is CallState.APPROVED and not quorum.has_enough_votes(call, votes, roster):
        approver_ids = quorum.panel_of(call, roster).approver_ids
        return await lifecycle.ask_again(tx, call, Cause.RULES, approver_ids=approver_ids), write
    if write.terms and not quorum.has_enough_votes(call, votes, roster, write.terms):
        reason = Code.ROW_NEEDS_VOTES(needs=quorum.describe(write.terms))
        return await _refuse(tx, call, write, reason)
    return call, write


async def before_vote(store: Store, gate: Gate, call: Call) -> tuple[Call, Roster]:
    """Before a vote: apply the clock and today's tools, rules and roles. No preview is run."""
    if not (writes := await store.read.writes.waiting(call, 1)):
        raise Conflict
    checked = await check_again(gate, store.read, call, writes[0], run_preview=False)
    roster = await roster_of(gate, checked)
    async with store.write() as tx:
        if call.has_expired(tx.now):
            return await lifecycle.expire(tx, call), roster
        call, _ = await compare_with_shown(tx, call, writes[0], checked)
        return await lifecycle.set_approvers(tx, call, roster), roster


def _refusal_of_request(call: Call, checked: CheckedCall | Rejection) -> Reason | None:
    """A reason that ends the whole request, and not only one of its writes."""
    if checked.tool is None:
        return Code.TOOL_REMOVED()
    if call.is_sheet and checked.tool.fingerprint != call.revision.fingerprint:
        return Code.SHEET_TOOL_CHANGED()
    if isinstance(checked, Rejection):
        return checked.reason if checked.is_for_any_arguments or not call.is_sheet else None
    return Code.NOW_PRIVATE(tool=call.tool) if checked.is_private and not call.is_private else None


async def _refuse(tx: Records, call: Call, write: Write, reason: Reason) -> tuple[Call, Write]:
    """A sheet goes on without the write. Any other request ends."""
    if not call.is_sheet:
        return await lifecycle.end(tx, call, CallState.REFUSED, reason), write
    write = await tx.writes.move(call, write, WriteState.SKIPPED, reason)
    return await lifecycle.write_ended(tx, call, write.state), write
