"""Who can vote on a call, and whether enough of them have. Pure."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from askfirst.bot.approvals.people import ADMINS, REQUESTER, Access, Person, Roster
from askfirst.bot.approvals.policy.rules import CONFIRMATION
from askfirst.language import Text
from askfirst.storage.records import Action, Call, CallState, Terms, Vote


@dataclass(frozen=True, slots=True)
class Panel:
    """Who can approve a request. Each vote that it needs is a seat, and nobody fills two."""

    approvers: frozenset[str]
    seats: tuple[frozenset[str], ...]  # for each vote needed, who could cast it
    also: tuple["Panel", ...] = ()  # each must be met too, and one vote can count on several

    def seats_filled_by(self, people: Collection[str]) -> int:
        """The size of the largest matching of these people to seats."""
        seated: dict[str, int] = {}

        def fill(seat: int, tried: set[str]) -> bool:
            for person in self.seats[seat].intersection(people):
                if person not in tried:
                    tried.add(person)
                    if person not in seated or fill(seated[person], tried):
                        seated[person] = seat
                        return True
            return False

        return sum(fill(seat, set()) for seat in range(len(self.seats)))

    def is_met_by(self, people: Collection[str]) -> bool:
        return all(part.seats_filled_by(people) == len(part.seats) for part in (self, *self.also))

    @property
    def approver_ids(self) -> tuple[str, ...]:
        return tuple(sorted(self.approvers))

    @property
    def all_seats(self) -> list[frozenset[str]]:
        return [seat for part in (self, *self.also) for seat in part.seats]


def panel(terms: Terms, requester_id: str, roster: Roster, *, escalated: bool = False) -> Panel:
    """After escalation, the added approvers can take any seat."""
    added = terms.escalate_to if escalated else ()

    def people(names: Iterable[str]) -> frozenset[str]:
        ids = roster.everyone([requester_id if n == REQUESTER else n for n in (*names, *added)])
        return ids if terms.self_approval or REQUESTER in added else ids - {requester_id}

    approvers = people(terms.approvers)
    seats = tuple(people([seat]) if seat else approvers for seat in terms.seats)
    also = tuple(panel(more, requester_id, roster, escalated=escalated) for more in terms.also)
    return Panel(approvers.union(*(more.approvers for more in also)), seats, also)


def panel_of(call: Call, roster: Roster, terms: Terms | None = None) -> Panel:
    """Under the request's own terms, or under others. An escalation holds only for its own."""
    own = call.revision.terms or CONFIRMATION
    terms = terms or own
    is_own = terms == own or call.is_sheet  # A sheet's terms are those of all its rows.
    return panel(terms, call.requester_id, roster, escalated=call.escalated and is_own)


def is_approver(call: Call, person: Person, roster: Roster, access: Access) -> bool:
    """Someone who may only ask can still confirm their own request, where a rule names that."""
    terms = call.revision.terms or CONFIRMATION
    confirms_own = person.id == call.requester_id and REQUESTER in terms.approvers
    is_eligible = access.may_approve(person) or confirms_own
    return is_eligible and person.id in panel_of(call, roster).approvers


def has_enough_votes(
    call: Call, votes: Sequence[Vote], roster: Roster, terms: Terms | None = None
) -> bool:
    """For the request's own terms, or for those of one of its writes."""
    if not (terms or call.revision.terms):
        return True
    return panel_of(call, roster, terms).is_met_by(approvals(call, votes))


def counted_approvers(call: Call, votes: Sequence[Vote], roster: Roster) -> list[str]:
    return [id_ for id_ in approvals(call, votes) if id_ in panel_of(call, roster).approvers]


def combined(several: Sequence[Terms]) -> Terms:
    """Terms that are met only when each of these is. They take the earliest expiry, and the
    latest escalation."""
    first, *rest = distinct = list(dict.fromkeys(part for terms in several for part in terms.parts))
    places = sorted({terms.send_to for terms in distinct}, key=lambda p: (p != "dm", p == "thread"))
    return replace(
        first,
        expires_after=min(terms.expires_after for terms in distinct),
        send_to=places[0],
        escalate_after=max(terms.escalate_after or 0 for terms in distinct) or None,
        also=tuple(rest),
    )


def unaccepted_editors(call: Call, votes: Sequence[Vote]) -> tuple[str, ...]:
    """The editors whose votes count only once the requester accepts the edit, or approves."""
    accepted = any(v.user_id == call.requester_id and v.action is not Action.DENY for v in votes)
    return () if accepted else call.revision.editors


def approvals(call: Call, votes: Sequence[Vote]) -> list[str]:
    """Who has approved the current revision, less any editor whose edit is not yet accepted."""
    waiting = unaccepted_editors(call, votes)
    return [v.user_id for v in votes if v.action is Action.APPROVE and v.user_id not in waiting]


def awaited(call: Call, votes: Sequence[Vote]) -> list[str]:
    """Who is being asked to act: to vote, to accept an edit, or to settle an unknown outcome."""
    if call.state is CallState.UNKNOWN:
        return list(call.approver_ids or [call.requester_id])
    if call.state is not CallState.PENDING:
        return []
    approved = {vote.user_id for vote in votes if vote.action is Action.APPROVE}
    requester = [call.requester_id] if unaccepted_editors(call, votes) else []
    return list(dict.fromkeys([*requester, *(i for i in call.approver_ids if i not in approved)]))


def describe(terms: Terms) -> str:
    """Such as "2 of finance" or "1 of finance and 1 of leads"."""
    if terms.also:
        has_many = sum(part.is_owners for part in terms.parts) > 1
        parts = dict.fromkeys(
            Text("each record's owner") if has_many and part.is_owners else describe(part)
            for part in terms.parts
        )
        return reduce(lambda a, b: Text("{first}, and {second}", first=a, second=b), parts)
    if terms.is_owners:
        return Text("the record's owner")
    if terms.approvers == (REQUESTER,) and len(terms.seats) == 1:
        return Text("the requester")
    anyone = any_of(terms.approvers) or Text("nobody")
    seats = [
        Text(
            "{count} of {roles}",
            count=terms.seats.count(seat),
            roles=any_of([seat]) if seat else anyone,
        )
        for seat in dict.fromkeys(terms.seats)
    ]
    return Text("{seats:and}", seats=seats)


def any_of(roles: Sequence[str]) -> str:
    """The operator's names for roles stay as they are."""
    own = {ADMINS: Text("admins"), REQUESTER: Text("requester")}
    return Text("{roles:or}", roles=[own.get(role, role) for role in roles])
