"""Comparing a stored write with what the gate says of it now. This is what keeps a card true."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from askfirst.bot.approvals import annotate, later_changes, lifecycle, revisions
from askfirst.bot.approvals.checked import CheckedCall, Rejection
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Roster, Unreachable
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.caps import CapUsage, decide
from askfirst.bot.approvals.policy.matching import Decision
from askfirst.bot.approvals.policy.rules import CONFIRMATION
from askfirst.bot.approvals.revisions import NewRevision
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import MARKED, Call, CallState, Cause, Vote, Write
from askfirst.storage.requests import Request
from askfirst.storage.sql import Conflict
from askfirst.storage.store import Records, Store
from askfirst.tools.effects import Method, effects_in
from askfirst.tools.runner import Preview
from askfirst.tools.values import same


class Held(Unreachable):
    """A request cannot go on just now, for a reason that may pass."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(str(reason))
        self.reason = reason


@dataclass(frozen=True)
class Rechecked:
    """A stored write, and what the gate says of it now."""

    call_id: int
    write: Write
    checked: CheckedCall | Rejection


async def check_again(
    gate: Gate,
    read: Records,
    call: Call,
    write: Write | None = None,
    *,
    run_preview: bool,
    actual: Preview | None = None,
) -> Rechecked:
    """Take a write through the gate again: by default, the call's next one.

    Raises Held, or Unreachable if Slack is busy.
    """
    if (write := write or next(iter(await read.writes.waiting(call, 1)), None)) is None:
        raise Conflict
    tool = gate.tool(call.tool)
    is_same_tool = tool is not None and tool.fingerprint == call.revision.fingerprint
    checked = await gate.check(
        call.tool,
        write.arguments,
        call.origin,
        shown=write if is_same_tool else None,
        marked=write.facts.get(MARKED, ()),
        run_preview=run_preview,
        actual=actual,
        raise_if_busy=True,
    )
    if isinstance(checked, Rejection) and checked.is_temporary:
        raise Held(checked.reason)
    if tool and checked.tool is None and (source := gate.tools.down_source_of(call.tool)):
        raise Held(Code.SOURCE_DOWN(source=source))  # It went down during the preview.
    if run_preview and (undone := await later_changes.undone_by(read, call)):
        checked = await later_changes.with_warning(gate, undone, checked)
    return Rechecked(call.id, write, checked)


async def roster_of(gate: Gate, checks: Sequence[Rechecked]) -> Roster:
    """With all that the checks found out about the approvers."""
    rosters = [c.checked.requester.roster for c in checks if isinstance(c.checked, CheckedCall)]
    if not rosters:
        return await gate.roles.roster()
    return replace(rosters[0], ineligible=frozenset().union(*(r.ineligible for r in rosters)))


async def compare_with_shown(tx: Records, request: Request, checks: Sequence[Rechecked]) -> Request:
    """End the request if a call is now refused, or revise the calls that are no longer as shown.

    A sheet's rows are left to `compare_row`.
    """
    revised = {}
    for check in checks:
        call, checked = request.get(check.call_id), check.checked
        refusal = _refusal_of_call(call, checked)
        if not (refusal or call.is_sheet or isinstance(checked, Rejection)):
            decision = await _decide(tx, call, check.write, checked)
            refusal = decision.refusal
            if not refusal and (new := await _revision_if_changed(tx, call, checked, decision)):
                revised[call.id] = new
        if refusal:
            is_failure = isinstance(checked, Rejection) and checked.state is CallState.FAILED
            state = CallState.FAILED if is_failure else CallState.REFUSED
            return await tx.calls.request_of(await lifecycle.cancel(tx, call, state, refusal))
    return await revisions.revise(tx, request, revised) if revised else request


async def compare_votes(
    tx: Records, request: Request, votes: Mapping[int, Sequence[Vote]], roster: Roster
) -> Request:
    """Just before a call starts: a voter may have lost their role since."""
    for call in request.in_state(CallState.APPROVED):
        if call.id in votes and not quorum.has_enough_votes(call, votes[call.id], roster):
            approver_ids = quorum.panel_of(call, roster).approver_ids
            return await revisions.ask_again(tx, call, Cause.RULES, approver_ids=approver_ids)
    return request


async def compare_row(
    tx: Records, call: Call, check: Rechecked, votes: Sequence[Vote], roster: Roster
) -> Reason | None:
    """Why a sheet's row is to be skipped, if it is. The sheet goes on without it."""
    if isinstance(checked := check.checked, Rejection):
        return checked.reason
    decision = await _decide(tx, call, check.write, checked)
    if decision.refusal:
        return decision.refusal
    if not same(checked.writes[0].preview, check.write.preview):
        return Code.ROW_STALE()
    if decision.terms and not quorum.has_enough_votes(call, votes, roster, decision.terms):
        return Code.ROW_NEEDS_VOTES(needs=quorum.describe(decision.terms))
    return None


async def before_vote(store: Store, gate: Gate, request: Request) -> tuple[Request, Roster]:
    """Before a vote: apply the clock and today's tools, rules and roles.

    A preview is run only where a rule takes the approvers from it.
    """
    checks = []
    for call in request.open:
        tool = gate.tool(call.tool)
        asks_owners = tool is not None and gate.policy.asks_owners(tool)
        checks.append(await check_again(gate, store.read, call, run_preview=asks_owners))
    roster = await roster_of(gate, checks)
    async with store.write() as tx:
        if expired := [call for call in request.open if call.has_expired(tx.now)]:
            return await tx.calls.request_of(await lifecycle.expire(tx, expired[0])), roster
        if request.is_plan:
            request = await tx.calls.reread_request(request)
        if request.waits_until and request.waits_until <= tx.now:  # Its timer has yet to fire.
            return await revisions.ask_again(tx, request.current, Cause.LATE), roster
        request = await compare_with_shown(tx, request, checks)
        for call in request.open:
            request = request.with_call(await revisions.set_approvers(tx, call, roster))
    return request, roster


def _refusal_of_call(call: Call, checked: CheckedCall | Rejection) -> Reason | None:
    """A reason that ends the whole call, and not only one row of a sheet."""
    if checked.tool is None:
        return Code.TOOL_REMOVED()
    if call.is_sheet and checked.tool.fingerprint != call.revision.fingerprint:
        return Code.SHEET_TOOL_CHANGED()
    if isinstance(checked, Rejection):
        return checked.reason if checked.is_for_any_arguments or not call.is_sheet else None
    return Code.NOW_PRIVATE(tool=call.tool) if checked.is_private and not call.is_hidden else None


async def _decide(tx: Records, call: Call, write: Write, checked: CheckedCall) -> Decision:
    match = checked.writes[0].match
    decision = await decide(match, checked.requester, CapUsage(tx, call.id, write.number), write)
    if not decision.refusal:
        await tx.charges.add(call.id, write.number, match.charges)
    return decision


async def _revision_if_changed(
    tx: Records, call: Call, checked: CheckedCall, decision: Decision
) -> NewRevision | None:
    shown = call.revision
    is_stale = not same(checked.writes[0].preview, shown.preview)
    has_new_warning = any(warning not in shown.warnings for warning in checked.warnings)
    # Once people have been asked, they decide, even if a rule would now let the call through.
    is_redefined = checked.tool.fingerprint != shown.fingerprint
    # An allowed write that has waited for its time was on show meanwhile, with the old data.
    needs_look = has_new_warning or (call.origin.run_at and (is_stale or is_redefined))
    terms = decision.terms or shown.terms or (CONFIRMATION if needs_look else None)
    if is_redefined:
        cause = Cause.REDEFINED
    elif is_stale or has_new_warning:
        effects = effects_in(checked.writes[0].preview) if is_stale else None
        cause = Cause.DIFFERED if effects and effects.method is Method.TRIED else Cause.STALE
    elif terms != shown.terms:
        cause = Cause.RULES
    else:
        return None
    # What was said of the old data is replaced by what is true of the new.
    outdated = later_changes.WARNINGS if is_stale or has_new_warning else ()
    kept = [w for w in shown.warnings if w.code not in outdated and w not in checked.warnings]
    revision = checked.revision(cause, decision.rule, terms)
    return NewRevision(
        replace(revision, warnings=(*kept, *checked.warnings)),
        quorum.panel_of(call, checked.requester.roster, terms).approver_ids if terms else (),
        annotate.with_new_preview(await tx.annotations.of(call), revision),
    )
