"""Voting on a pending request: approving it, denying it, or accepting an edit."""

from collections.abc import Mapping, Sequence

from askfirst.bot.approvals import lifecycle, notify, recheck
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Person, Refused, Roles, Roster
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.rules import CONFIRMATION
from askfirst.storage.outbox import Nudge
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import Action, Call, CallState, Cause, Click, Job, Via, Vote
from askfirst.storage.requests import Request
from askfirst.storage.store import Records, Store

MAX_REASON_CHARS = 1_000


class Voting:
    """Each handler consumes its click, and may return something to tell the person privately."""

    def __init__(self, store: Store, gate: Gate) -> None:
        self._store = store
        self._gate = gate
        self._roles = gate.roles

    async def approve(self, click: Click, shown: Request, person: Person) -> Reason | None:
        """One click is a vote on each pending call that this person may approve."""
        request, roster = await recheck.before_vote(self._store, self._gate, shown)
        if request.state is not CallState.PENDING:
            reason = request.current.reason if request.shows_all(person.id) else None
            raise Refused(Code.TOO_LATE(status=request.status(), reason=reason))
        if request.seal(person.id) != click.seal:
            is_about_data = request.current.revision.cause in (Cause.STALE, Cause.LATE)
            raise Refused((Code.OLD_CARD if is_about_data else Code.JUST_REVISED)(id=request.id))
        votes = {call.id: await self._store.read.votes.on(call) for call in request.open}
        cast = self._votes_of(click, request, person, roster, votes)
        voters = {person.id, *(vote.user_id for each in votes.values() for vote in each)}
        roster = await self._roles.vet(roster, voters - {request.requester_id})
        async with self._store.write() as tx:
            await tx.clicks.take(click)
            request = await tx.calls.reread_request(request)
            for call_id, vote in cast.items():
                call = await _count(tx, request.get(call_id), vote, person, roster)
                request = request.with_call(call)
            if request.is_approved_for_later:
                await notify.redraw(tx, request.current)
                if request.first.origin.via is Via.MODEL:  # Its turn need wait no longer.
                    tx.wake(Job.ADVANCE, request.first.origin.conversation_id)
            elif request.state is CallState.APPROVED:
                tx.wake(Job.RUN, request.current.tool)  # `execute.py` takes it from here.
                await notify.redraw_if_it_lasts(tx, request.current)
                await notify.redraw_homes(tx, request.current)
            else:
                await notify.redraw(tx, request.current)
                if any(vote.action is Action.ACCEPT for vote in cast.values()):
                    editors = request.current.revision.editors
                    await notify.nudge(tx, request.current, Nudge.ACCEPTED, editors)
        if any(person.id in quorum.unaccepted_editors(request.get(i), votes[i]) for i in cast):
            return Code.VOTE_AWAITS_REQUESTER()
        if request.first.is_write and (await self._store.switches()).is_paused:
            return Code.VOTE_WHILE_PAUSED()
        return None

    async def deny(self, click: Click, request: Request, person: Person) -> Reason | None:
        """Stopping a request is always safe, so it is not checked again first."""
        is_waiting = request.current.hold or request.is_approved_for_later
        if not (is_waiting and await self._roles.is_admin(person)):
            await require_requester_or_approver(self._roles, request, person)
        roles = (await self._roles.roster()).roles_of(person.id)
        text = click.reason.strip()[:MAX_REASON_CHARS]
        reason = Code.DENIAL(text=text) if text else None
        state = CallState.CANCELLED if person.id == request.requester_id else CallState.DENIED
        async with self._store.write() as tx:
            await tx.clicks.take(click)
            request = await tx.calls.reread_request(request)
            running = request.in_state(CallState.RUNNING)
            if waiting := request.in_state(CallState.PENDING, CallState.APPROVED):
                for call in waiting:
                    await tx.votes.add(call, Vote(person.id, Action.DENY), person.name, roles)
                await lifecycle.end(tx, waiting[0], state, reason, by=person.id)
            for call in filter(lifecycle.can_be_cancelled, running):
                await lifecycle.cancel(tx, call, state, reason, by=person.id)
        if not running:
            return None
        return Code.REST_STOPPED() if request.is_plan else Code.ROWS_STOPPED()

    def _votes_of(
        self,
        click: Click,
        request: Request,
        person: Person,
        roster: Roster,
        votes: Mapping[int, Sequence[Vote]],
    ) -> dict[int, Vote]:
        """What a click counts as, by call. Raises Refused if it counts for none."""
        is_requester, approval = person.id == request.requester_id, Vote(person.id, Action.APPROVE)
        cast = {}
        for call in request.in_state(CallState.PENDING):
            may_approve = quorum.is_approver(call, person, roster, self._roles.access)
            if click.action is Action.APPROVE and may_approve and approval not in votes[call.id]:
                cast[call.id] = approval
            elif is_requester and quorum.unaccepted_editors(call, votes[call.id]):
                cast[call.id] = Vote(person.id, Action.ACCEPT)
        if cast:
            return cast
        if click.action is Action.ACCEPT:
            code = Code.NO_EDIT_TO_ACCEPT if is_requester else Code.ONLY_REQUESTER_ACCEPTS
            raise Refused(code())
        if any(approval in each for each in votes.values()):
            raise Refused(Code.ALREADY_VOTED(id=request.id))
        raise _not_an_approver(request.current, person)


async def within_reach(roles: Roles, request: Request, person: Person) -> list[Call]:
    """The open calls that a person may edit: all for the requester, or else those that they may
    approve. Raises Refused if there is none."""
    if person.id == request.requester_id:
        return request.open
    roster = await roles.roster()
    calls = [c for c in request.open if quorum.is_approver(c, person, roster, roles.access)]
    if not calls:
        raise _not_an_approver(request.current, person)
    return calls


async def require_requester_or_approver(roles: Roles, request: Request, person: Person) -> None:
    """Someone who approved a write that has run can still stop the rest of its plan."""
    if person.id != request.requester_id:
        roster = await roles.roster()
        if not any(quorum.is_approver(c, person, roster, roles.access) for c in request.calls):
            raise _not_an_approver(request.current, person)


async def _count(tx: Records, call: Call, vote: Vote, person: Person, roster: Roster) -> Call:
    await tx.votes.add(call, vote, person.name, roster.roles_of(person.id))
    if not quorum.has_enough_votes(call, await tx.votes.on(call), roster):
        return call
    return await tx.calls.move(
        call, CallState.APPROVED, actor=person.id, decided_by=person.id, approved_at=tx.now
    )


def _not_an_approver(call: Call, person: Person) -> Refused:
    needs = quorum.describe(call.revision.terms or CONFIRMATION)
    if person.id == call.requester_id:
        return Refused(Code.OWN_REQUEST(needs=needs))
    return Refused(Code.NOT_APPROVER(id=call.id, needs=needs))
