"""After the settings change, waiting requests find their new approvers.

A request whose approvers stay the same is left alone until its next vote, so that a mistake in the
settings can be taken back. One that is approved for later has no next vote, and nobody may be there
at its time. So if it would have to ask again then, it asks now.
"""

import asyncio
from contextlib import suppress
from dataclasses import replace

from askfirst.bot.approvals import lifecycle, revisions
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Requester, Roster, Unreachable
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.caps import CapUsage, decide
from askfirst.bot.approvals.revisions import NewRevision
from askfirst.storage.reasons import Code
from askfirst.storage.records import Call, CallState, Cause, Revision, Terms
from askfirst.storage.requests import Request
from askfirst.storage.sql import Conflict
from askfirst.storage.store import Records, Store


async def update_approvers(store: Store, gate: Gate) -> None:
    pending = await store.read.calls.in_state(CallState.PENDING)
    later = [call for call in await store.read.calls.in_state(CallState.APPROVED) if call.start_at]
    for request_id in dict.fromkeys(call.request_id for call in (*pending, *later)):
        try:
            for each in (await store.read.calls.get_request(request_id)).open:
                # Read each again, since revising one call of a plan revises the others.
                request = await store.read.calls.get_request(request_id)
                if _is_waiting(request) and request.get(each.id).state.is_open:
                    with suppress(Conflict):
                        await _update(store, gate, request, request.get(each.id))
        except Unreachable as error:
            if error.retryable:
                return  # Slack is down or busy, and the rest would each wait for it.


def _is_waiting(request: Request) -> bool:
    return request.state is CallState.PENDING or request.is_approved_for_later


async def _update(store: Store, gate: Gate, request: Request, call: Call) -> None:
    requester = await gate.roles.requester_of(call.origin)
    revision = await _under_current_rules(store.read, gate, call, requester)
    if revision.terms is None:
        return
    roster = await gate.roles.vet_approvers(requester.roster, revision.terms)
    panel, old = quorum.panel_of(call, roster, revision.terms), set(call.approver_ids)
    must_ask = (
        request.is_approved_for_later
        and panel.is_met_by(panel.approvers)
        and not await _approval_stands(store.read, gate, call, revision.terms, roster)
    )
    # New approvers must be told. One who has been removed must stop seeing a private request.
    if must_ask or panel.approvers - old or (call.is_private and old - panel.approvers):
        async with store.write() as tx:
            tool = gate.tool(call.tool)
            if tool and gate.policy.is_private(tool) and not call.is_hidden:
                await lifecycle.end(tx, call, CallState.REFUSED, Code.NOW_PRIVATE(tool=call.tool))
            elif revision.terms == call.revision.terms and not must_ask:
                await revisions.set_approvers(tx, call, roster)
            elif _is_waiting(request := await tx.calls.request_of(call)):
                new = NewRevision(replace(revision, cause=Cause.RULES), panel.approver_ids)
                await revisions.revise(tx, request, {call.id: new})


async def _approval_stands(
    read: Records, gate: Gate, call: Call, terms: Terms, roster: Roster
) -> bool:
    """As the executor will judge it. A sheet goes on under other terms if its votes meet them."""
    if terms != call.revision.terms and not call.is_sheet:
        return False
    votes = await read.votes.on(call)
    roster = await gate.roles.vet(roster, {vote.user_id for vote in votes} - {call.requester_id})
    return quorum.has_enough_votes(call, votes, roster, terms)


async def _under_current_rules(
    read: Records, gate: Gate, call: Call, requester: Requester
) -> Revision:
    """The revision, with the terms that today's rules ask of its writes, if they ask for any."""
    tool, writes, asking = gate.tool(call.tool), await read.writes.waiting(call), []
    if tool is None or not writes:
        return call.revision
    usage = CapUsage(read, call.id, writes[0].number)
    for write in writes:
        await asyncio.sleep(0)  # Thousands of rows must not keep Slack waiting.
        requester = await gate.with_owners(tool, requester, write.facts)
        match = gate.policy.match(tool, requester, write.facts)
        if (decision := await decide(match, requester, usage, write)).terms:
            asking.append(decision)
        usage.add(match.charges)
    if not asking:
        return call.revision
    rule = ", ".join(dict.fromkeys(decision.rule for decision in asking))
    terms = quorum.combined([decision.terms for decision in asking if decision.terms])
    return replace(call.revision, rule=rule, terms=terms)
