"""What people can do to a pending request: approve it, deny it, edit it, accept an edit."""

import uuid
from dataclasses import replace

from askfirst.bot.approvals import later_changes, lifecycle, notify, recheck, submit
from askfirst.bot.approvals.checked import Rejection
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Person, Refused, Roster
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.caps import CapUsage, decide
from askfirst.bot.approvals.policy.rules import CONFIRMATION
from askfirst.storage.outbox import Nudge
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import Action, Call, CallState, Cause, Click, Job, Vote
from askfirst.storage.store import Store

MAX_REASON_CHARS = 1_000


class Voting:
    """Each handler consumes its click, and may return something to tell the person privately."""

    def __init__(self, store: Store, gate: Gate) -> None:
        self._store = store
        self._gate = gate
        self._roles = gate.roles

    async def approve(self, click: Click, shown: Call, person: Person) -> Reason | None:
        call, roster = await recheck.before_vote(self._store, self._gate, shown)
        if call.state is not CallState.PENDING:
            raise Refused(Code.TOO_LATE(status=call.status(), reason=call.reason))
        if call.revision != shown.revision:
            raise Refused(Code.JUST_REVISED(id=call.id))
        votes = await self._store.read.votes.on(call)
        vote = self._vote(click, call, person, roster, votes)
        votes.append(vote)
        roster = await self._roles.vet(roster, {v.user_id for v in votes} - {call.requester_id})
        async with self._store.write() as tx:
            await tx.clicks.take(click)
            call = await tx.calls.reread(call)
            await tx.votes.add(call, vote, person.name, roster.roles_of(person.id))
            if quorum.has_enough_votes(call, await tx.votes.on(call), roster):
                call = await tx.calls.move(
                    call,
                    CallState.APPROVED,
                    actor=person.id,
                    decided_by=person.id,
                    approved_at=tx.now,
                )
                tx.wake(Job.RUN, call.tool)  # `execute.py` takes it from here.
                await notify.redraw_if_it_lasts(tx, call)
            else:
                await notify.redraw(tx, call)
                if vote.action is Action.ACCEPT:
                    await notify.nudge(tx, call, Nudge.ACCEPTED, call.revision.editors)
        if person.id in quorum.unaccepted_editors(call, votes):
            return Code.VOTE_AWAITS_REQUESTER()
        if call.is_write and (await self._store.switches()).is_paused:
            return Code.VOTE_WHILE_PAUSED()
        return None

    async def deny(self, click: Click, call: Call, person: Person) -> Reason | None:
        """Stopping a request is always safe, so it is not checked again first."""
        if not (call.hold and await self._roles.is_admin(person)):
            await self.require_requester_or_approver(call, person)
        roles = (await self._roles.roster()).roles_of(person.id)
        text = click.reason.strip()[:MAX_REASON_CHARS]
        state = CallState.CANCELLED if person.id == call.requester_id else CallState.DENIED
        has_started = call.state is CallState.RUNNING
        async with self._store.write() as tx:
            await tx.clicks.take(click)
            call = await tx.calls.reread(call)
            if not has_started:
                await tx.votes.add(call, Vote(person.id, Action.DENY), person.name, roles)
            reason = Code.DENIAL(text=text) if text else None
            await lifecycle.cancel(tx, call, state, reason, by=person.id)
        return Code.ROWS_STOPPED() if has_started else None

    async def edit(self, click: Click, call: Call, person: Person) -> Reason | None:
        await self.require_requester_or_approver(call, person)
        if call.is_sheet:
            raise Refused(Code.EDIT_SHEET())
        checked = await self._gate.check(
            call.tool, click.arguments, call.origin, raise_if_busy=True
        )
        if await later_changes.undone_by(self._store.read, call):
            raise Refused(Code.EDIT_UNDO())
        if isinstance(checked, Rejection):
            raise Refused(Code.EDIT_NOT_SAVED(reason=checked.reason))
        if checked.digest == call.revision.digest:
            raise Refused(Code.EDIT_UNCHANGED())
        if call.linked_id:
            checked = replace(checked, warnings=(Code.RETRY_EDITED(id=call.linked_id),))
        match = checked.writes[0].match
        async with self._store.write() as tx:
            await tx.clicks.take(click)
            duplicates = await submit.find_duplicates(tx, call.origin, checked)
            if duplicate := duplicates.get(checked.digest):
                raise Refused(Code.EDIT_NOT_SAVED(reason=submit.points_to(duplicate)))
            await tx.charges.clear(call.id)
            decision = await decide(match, checked.requester, CapUsage(tx))
            if decision.refusal:
                raise Refused(Code.EDIT_NOT_SAVED(reason=decision.refusal))
            await tx.charges.add(call.id, 0, match.charges)
            # An edit never releases a request by itself, even into a rule that allows it.
            terms = decision.terms or CONFIRMATION
            # With other arguments it is another write: it has a new key, and repeats no other.
            await lifecycle.revise(
                tx,
                call,
                checked.revision(Cause.EDITED, decision.rule, terms),
                editor=person.id,
                approver_ids=quorum.panel_of(call, checked.requester.roster, terms).approver_ids,
                idempotency_key=str(uuid.uuid4()),
                link=None,
                linked_id=None,
            )
            if call.linked_id:
                await notify.redraw(tx, await tx.calls.get(call.linked_id))
        return None

    async def require_requester_or_approver(self, call: Call, person: Person) -> None:
        if person.id != call.requester_id:
            self._require_approver(call, person, await self._roles.roster())

    def _vote(
        self, click: Click, call: Call, person: Person, roster: Roster, votes: list[Vote]
    ) -> Vote:
        is_requester = person.id == call.requester_id
        can_accept = is_requester and bool(quorum.unaccepted_editors(call, votes))
        if click.action is Action.ACCEPT and not can_accept:
            raise Refused(
                Code.NO_EDIT_TO_ACCEPT() if is_requester else Code.ONLY_REQUESTER_ACCEPTS()
            )
        if click.action is Action.ACCEPT or (
            can_accept and person.id not in quorum.panel_of(call, roster).approvers
        ):
            return Vote(person.id, Action.ACCEPT)
        self._require_approver(call, person, roster)
        if Vote(person.id, Action.APPROVE) in votes:
            raise Refused(Code.ALREADY_VOTED(id=call.id))
        return Vote(person.id, Action.APPROVE)

    def _require_approver(self, call: Call, person: Person, roster: Roster) -> None:
        if quorum.is_approver(call, person, roster, self._roles.access):
            return
        needs = quorum.describe(call.revision.terms or CONFIRMATION)
        if person.id == call.requester_id:
            raise Refused(Code.OWN_REQUEST(needs=needs))
        raise Refused(Code.NOT_APPROVER(id=call.id, needs=needs))
