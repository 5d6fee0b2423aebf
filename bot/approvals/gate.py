"""The gate's second half: a screened call becomes a row, inside the caller's transaction.

Caps, duplicates and order depend on other calls, so they are settled here, where those cannot move.
"""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace

from askfirst.bot.approvals import batching, lifecycle
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.caps import decide
from askfirst.bot.approvals.policy.rules import CONFIRMATION
from askfirst.bot.approvals.screened import Rejected, Screened
from askfirst.storage.batches import BatchRow
from askfirst.storage.calls import Changes
from askfirst.storage.records import Call, CallState, Cause, Job, Link, Origin, Terms
from askfirst.storage.store import Records
from askfirst.tools.tool import Kind
from askfirst.tools.values import same

MAX_WRITES_PER_STEP = 20
MAX_CALLS_PER_STEP = 50


@dataclass(frozen=True)
class Entry:
    """A proposal at the gate."""

    origin: Origin
    screened: Screened | Rejected
    is_private: bool = False
    warning: str = ""  # shown on the card; a call with one is never run unseen
    idempotency_key: str = ""
    words: str = ""  # of the request

    @property
    def is_write(self) -> bool:
        return self.screened.tool is not None and self.screened.tool.kind is Kind.WRITE


async def admit_step(tx: Records, entries: Sequence[Entry]) -> list[Call]:
    """Admit one step's proposals, in order."""
    calls: list[Call] = []
    for entry in entries:
        writes = [call for call in calls if call.is_write]
        if entry.is_write and len(writes) >= MAX_WRITES_PER_STEP:
            limit = f"At most {MAX_WRITES_PER_STEP} writes can be proposed at once."
            calls.append(await _turn_away(tx, entry, CallState.REFUSED, limit))
            continue
        here = {call.id for call in calls}
        stopped = [w for w in writes if not w.state.is_open and w.origin.linked_id not in here]
        if entry.is_write and stopped:
            entry = replace(entry, warning=" ".join(map(lifecycle.warning_about, stopped)))
        calls.append(await admit(tx, entry))
    return calls


async def admit(tx: Records, entry: Entry) -> Call:
    """Store a call as ended, pending or approved; or as running, if it is a read for the caller."""
    screened = entry.screened
    if isinstance(screened, Rejected):
        return await _turn_away(tx, entry, screened.state, screened.reason)
    if twin := await twin_of(tx, entry.origin, screened):
        entry = replace(entry, origin=replace(entry.origin, link=Link.REPEATS, linked_id=twin.id))
        return await _turn_away(tx, entry, CallState.REFUSED, points_to(twin))
    rows: Sequence[BatchRow] = ()
    if screened.rows is not None:
        screened, rows = await batching.settled(tx, screened)
        entry = replace(entry, screened=screened)
    decision = await decide(tx, screened, None)
    if decision.refusal:
        return await _turn_away(tx, entry, CallState.REFUSED, decision.refusal)

    terms = decision.terms or (CONFIRMATION if entry.warning else None)
    changes = lifecycle.timers(terms, tx.now)
    if terms:
        state = CallState.PENDING
        changes["approver_ids"] = approver_ids(screened, terms)
    elif entry.is_write or entry.origin.step_id is None:
        state = CallState.APPROVED
        tx.wake(Job.RUN, screened.name)
    else:
        state, changes = (
            CallState.RUNNING,
            Changes(started_at=tx.now, deadline=tx.now + screened.patience),
        )
    call = await _add(tx, entry, state, changes, (decision.rule, terms))
    await tx.charges.add(call.id, screened.match.charges)
    await tx.batches.add(call.id, rows)
    if terms or entry.is_write:
        await lifecycle.post_card(tx, call)
    return call


async def review(tx: Records, call: Call, screened: Screened | Rejected) -> Call:
    """Bring an open call in line with a new screening: end it, revise it, or leave it as it is."""
    if isinstance(screened, Rejected):
        state = CallState.FAILED if screened.state is CallState.FAILED else CallState.REFUSED
        return await lifecycle.end(tx, call, state, screened.reason)
    if screened.is_private and not call.is_private:
        why = f"A rule has made {call.tool} private since this was asked. Please ask again."
        return await lifecycle.end(tx, call, CallState.REFUSED, why)
    shown = call.revision
    decision = await decide(tx, screened, call.id, shown)
    if decision.refusal:
        return await lifecycle.end(tx, call, CallState.REFUSED, decision.refusal)
    await tx.charges.add(call.id, screened.match.charges)

    # Once people have been asked, they decide, even if a rule would now let the call through.
    terms = decision.terms or shown.terms
    if screened.tool.fingerprint != shown.fingerprint:
        cause = Cause.REDEFINED
    elif not same(screened.preview, shown.preview):
        cause = Cause.STALE
    elif terms != shown.terms:
        cause = Cause.RULES
    else:
        ids = approver_ids(screened, terms, escalated=call.escalated)
        return await lifecycle.keep_approvers(tx, call, ids)
    ids = approver_ids(screened, terms, escalated=call.escalated and terms == shown.terms)
    return await lifecycle.revise(tx, call, screened.revision(cause, decision.rule, terms), ids)


async def twin_of(tx: Records, origin: Origin, screened: Screened) -> Call | None:
    """An equal call that is open or unknown, or that a person stopped in this turn."""
    is_write = screened.tool.kind is Kind.WRITE
    if not is_write and not any(decision.terms for decision in screened.match.decisions):
        return None
    for other in await tx.calls.unsettled(screened.digest):
        is_retry = origin.link is Link.RETRIES and other.state is CallState.UNKNOWN
        # A read is wanted for its answer, which only its own conversation would get.
        if not is_retry and (is_write or other.origin.conversation_id == origin.conversation_id):
            return other
    if origin.turn_id is None or origin.step_id is None:
        return None
    return await tx.calls.turned_down(origin.turn_id, screened.digest)


def points_to(twin: Call) -> str:
    return f"It is the same as request #{twin.id}, which {lifecycle.STATE_WORDS[twin.state]}."


def approver_ids(
    screened: Screened, terms: Terms | None, *, escalated: bool = False
) -> tuple[str, ...]:
    if terms is None:
        return ()
    panel = quorum.panel(terms, screened.requester.id, screened.roster, escalated=escalated)
    return tuple(sorted(panel.approvers))


async def _turn_away(tx: Records, entry: Entry, state: CallState, reason: str) -> Call:
    changes = Changes(result=lifecycle.error_for(state, reason), note=reason, ended_at=tx.now)
    return await _add(tx, entry, state, changes, None)


async def _add(
    tx: Records,
    entry: Entry,
    state: CallState,
    changes: Changes,
    decided: tuple[str, Terms | None] | None,
) -> Call:
    screened, revision = entry.screened, None
    if decided and isinstance(screened, Screened):
        revision = screened.revision(Cause.PROPOSED, *decided, entry.warning)
    is_batch = isinstance(screened, Screened) and screened.rows is not None
    return await tx.calls.add(
        entry.origin,
        screened.name,
        screened.proposed,
        state,
        revision,
        is_write=entry.is_write,
        # A call of no known tool may be a misspelling of a private one.
        is_private=entry.is_private or screened.tool is None,
        is_batch=is_batch,
        can_undo=screened.tool is not None and screened.tool.has_undo and not is_batch,
        idempotency_key=entry.idempotency_key or str(uuid.uuid4()),
        sensitive=screened.sensitive,
        words=entry.words,
        **changes,
    )
