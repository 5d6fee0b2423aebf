"""What people can do to a pending call: approve it, deny it, edit it, accept an edit."""

from askfirst.bot.approvals import gate, lifecycle
from askfirst.bot.approvals.people import Person, Roster
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.caps import decide
from askfirst.bot.approvals.policy.rules import CONFIRMATION
from askfirst.bot.approvals.screened import Rejected
from askfirst.bot.approvals.screening import Screen
from askfirst.storage.outbox import Nudge
from askfirst.storage.records import Action, Call, CallState, Cause, Click, Job, Vote
from askfirst.storage.store import Store

MAX_REASON_CHARS = 1_000


class Refused(Exception):
    """A click changes nothing. The message tells the person why."""


class Voting:
    """Each method uses up its click, and returns what to tell the person privately, if any."""

    def __init__(self, store: Store, screen: Screen) -> None:
        self._store = store
        self._screen = screen

    async def approve(self, click: Click, shown: Call, person: Person) -> str | None:
        call, roster = await self._up_to_date(shown)
        if call.state is not CallState.PENDING or call.revision != shown.revision:
            raise _overtaken(call)
        votes = await self._store.read.votes.on(call)
        vote = self._vote(click, call, person, roster, votes)
        votes.append(vote)
        roster = await self._screen.roles.vet(
            roster, {v.user_id for v in votes} - {call.requester_id}
        )
        async with self._store.write() as tx:
            await tx.clicks.take(click)
            call = await tx.calls.hold(call)
            await tx.votes.add(call, vote, person.name, roster.roles_of(person.id))
            if _panel(call, roster).is_met_by(quorum.counted(call, await tx.votes.on(call))):
                call = await tx.calls.move(
                    call,
                    CallState.APPROVED,
                    actor=person.id,
                    decided_by=person.id,
                    approved_at=tx.now,
                )
                tx.wake(Job.RUN, call.tool)
                await lifecycle.redraw_if_it_lasts(tx, call)
            else:
                await lifecycle.redraw(tx, call)
                if vote.action is Action.ACCEPT:
                    await lifecycle.nudge(tx, call, Nudge.ACCEPTED, call.revision.editors)
        if person.id in quorum.unaccepted(call, votes):
            return "You edited this request, so your approval counts once the requester accepts."
        if call.is_write and (await self._screen.switches()).is_paused:
            return (
                "Your approval is recorded. Writes are paused, so nothing runs until they resume."
            )
        return None

    async def deny(self, click: Click, call: Call, person: Person) -> str | None:
        withdraws = person.id == call.requester_id
        if not withdraws:
            # As the card showed it: stopping a call is always safe, so nothing may come between.
            self._require_approver(call, person, await self._screen.roles.roster())
        roles = (await self._screen.roles.roster()).roles_of(person.id)
        reason = click.reason.strip()[:MAX_REASON_CHARS]
        async with self._store.write() as tx:
            await tx.clicks.take(click)
            if call.state is CallState.RUNNING:
                await lifecycle.stop_batch(tx, call, person.id)
                return "The rows that had not started are skipped."
            await tx.votes.add(call, Vote(person.id, Action.DENY), person.name, roles)
            state = CallState.CANCELLED if withdraws else CallState.DENIED
            await lifecycle.end(tx, call, state, reason and f"Reason: {reason}", by=person.id)
        return None

    async def edit(self, click: Click, call: Call, person: Person) -> str | None:
        await self.require_say(call, person)
        if call.is_batch:
            raise Refused("To change a sheet's rows, deny this and send the sheet again.")
        requester = await self._screen.roles.directory.person(call.requester_id)
        screened = await self._screen.proposal(
            call.tool, click.arguments, requester, call.origin.channel_id, can_retry=True
        )
        if isinstance(screened, Rejected):
            raise Refused(f"Your edit was not saved. {screened.reason}")
        if screened.digest == call.revision.digest:
            raise Refused("You changed nothing, so the request stands as it was.")
        async with self._store.write() as tx:
            await tx.clicks.take(click)
            if twin := await gate.twin_of(tx, call.origin, screened):
                raise Refused(f"Your edit was not saved. {gate.points_to(twin)}")
            await tx.charges.clear(call.id)
            decision = await decide(tx, screened, call.id)
            if decision.refusal:
                raise Refused(f"Your edit was not saved. {decision.refusal}")
            await tx.charges.add(call.id, screened.match.charges)
            # An edit never releases a call by itself, even into a rule that allows it.
            terms = decision.terms or CONFIRMATION
            escalated = call.escalated and terms == call.revision.terms
            await lifecycle.revise(
                tx,
                call,
                screened.revision(Cause.EDITED, decision.rule, terms),
                gate.approver_ids(screened, terms, escalated=escalated),
                editor=person.id,
            )
        return None

    async def require_say(self, call: Call, person: Person) -> None:
        """Refuse anyone but the requester and the approvers."""
        if person.id != call.requester_id:
            self._require_approver(call, person, await self._screen.roles.roster())

    async def _up_to_date(self, call: Call) -> tuple[Call, Roster]:
        """Apply the clock, and today's tools and rules, before anyone's vote is weighed."""
        screened = await self._screen.again(call, fresh_preview=False)
        async with self._store.write() as tx:
            if call.expires_at and tx.now >= call.expires_at:
                call = await lifecycle.expire(tx, call)
            else:
                call = await gate.review(tx, call, screened)
        return call, Roster({}) if isinstance(screened, Rejected) else screened.roster

    def _vote(
        self, click: Click, call: Call, person: Person, roster: Roster, votes: list[Vote]
    ) -> Vote:
        is_requester = person.id == call.requester_id
        can_accept = is_requester and bool(quorum.unaccepted(call, votes))
        if click.action is Action.ACCEPT and not can_accept:
            raise Refused(
                "There is no edit left to accept."
                if is_requester
                else "Only the person who asked can accept an edit."
            )
        if click.action is Action.ACCEPT or (
            can_accept and person.id not in _panel(call, roster).approvers
        ):
            return Vote(person.id, Action.ACCEPT)
        self._require_approver(call, person, roster)
        if Vote(person.id, Action.APPROVE) in votes:
            raise Refused(f"You have already approved request #{call.id}. It needs someone else.")
        return Vote(person.id, Action.APPROVE)

    def _require_approver(self, call: Call, person: Person, roster: Roster) -> None:
        terms = call.revision.terms or CONFIRMATION
        is_own = person.id == call.requester_id
        # Someone who may only ask can still confirm their own request, where a rule names that.
        standing = self._screen.roles.access.may_approve(person) or (
            is_own and "requester" in terms.approvers
        )
        if standing and person.id in _panel(call, roster).approvers:
            return
        needs = f"It needs {quorum.describe(terms)}."
        if is_own:
            raise Refused(f"You cannot approve your own request. {needs} Deny withdraws it.")
        raise Refused(f"You are not an approver of request #{call.id}. {needs}")


def _panel(call: Call, roster: Roster) -> quorum.Panel:
    terms = call.revision.terms or CONFIRMATION
    return quorum.panel(terms, call.requester_id, roster, escalated=call.escalated)


def _overtaken(call: Call) -> Refused:
    if call.state is not CallState.PENDING:
        return Refused(f"Request #{call.id} {lifecycle.STATE_WORDS[call.state]}. {call.note}")
    return Refused(
        f"The tool or the rules have changed since request #{call.id} was made, so your click did "
        "not count. The card now shows how it stands: please look again."
    )
