"""After the settings change, pending requests find their new approvers.

A request whose approvers stay the same is left alone until its next vote, so that a mistake in the
settings can be taken back.
"""

import asyncio
from contextlib import suppress
from dataclasses import replace

from askfirst.bot.approvals import lifecycle, revisions
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Requester, Unreachable
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.caps import CapUsage, decide
from askfirst.bot.approvals.revisions import NewRevision
from askfirst.storage.reasons import Code
from askfirst.storage.records import Call, CallState, Cause, Revision
from askfirst.storage.sql import Conflict
from askfirst.storage.store import Records, Store


async def update_approvers(store: Store, gate: Gate) -> None:
    pending = await store.read.calls.in_state(CallState.PENDING)
    for request_id in dict.fromkeys(call.request_id for call in pending):
        try:
            for each in (await store.read.calls.get_request(request_id)).open:
                # Read each again, since revising one call of a plan revises the others.
                request = await store.read.calls.get_request(request_id)
                if request.state is CallState.PENDING and request.get(each.id).state.is_open:
                    with suppress(Conflict):
                        await _update(store, gate, request.get(each.id))
        except Unreachable as error:
            if error.retryable:
                return  # Slack is down or busy, and the rest would each wait for it.


async def _update(store: Store, gate: Gate, call: Call) -> None:
    requester = await gate.roles.requester_of(call.origin)
    revision = await _under_current_rules(store.read, gate, call, requester)
    if revision.terms is None:
        return
    roster = await gate.roles.vet_approvers(requester.roster, revision.terms)
    panel, old = quorum.panel_of(call, roster, revision.terms), set(call.approver_ids)
    # New approvers must be told. One who has been removed must stop seeing a private request.
    if panel.approvers - old or (call.is_private and old - panel.approvers):
        async with store.write() as tx:
            tool = gate.tool(call.tool)
            if tool and gate.policy.is_private(tool) and not call.is_hidden:
                await lifecycle.end(tx, call, CallState.REFUSED, Code.NOW_PRIVATE(tool=call.tool))
            elif revision.terms == call.revision.terms:
                await revisions.set_approvers(tx, call, roster)
            elif (request := await tx.calls.request_of(call)).state is CallState.PENDING:
                new = NewRevision(revision, panel.approver_ids)
                await revisions.revise(tx, request, {call.id: new})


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
    return replace(call.revision, cause=Cause.RULES, rule=rule, terms=terms)
