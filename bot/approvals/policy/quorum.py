"""Who can vote on a call, and whether enough of them have. Pure."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from askfirst.bot.approvals.people import REQUESTER, Roster
from askfirst.storage.records import Action, Call, CallState, Terms, Vote


@dataclass(frozen=True, slots=True)
class Panel:
    approvers: frozenset[str]
    seats: tuple[frozenset[str], ...]  # for each vote needed, who could cast it
    also: tuple["Panel", ...] = ()  # each must be met too, and one vote can count on several

    def filled(self, people: Collection[str]) -> int:
        """The most seats that these people can fill, nobody taking two."""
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
        return all(part.filled(people) == len(part.seats) for part in (self, *self.also))

    @property
    def all_seats(self) -> list[frozenset[str]]:
        return [seat for part in (self, *self.also) for seat in part.seats]


def panel(terms: Terms, requester_id: str, roster: Roster, *, escalated: bool) -> Panel:
    """After escalation, the added approvers can take any seat."""
    added = terms.escalate_to if escalated else ()

    def people(names: Iterable[str]) -> frozenset[str]:
        ids = roster.everyone([requester_id if n == REQUESTER else n for n in (*names, *added)])
        return ids if terms.self_approval or REQUESTER in added else ids - {requester_id}

    approvers = people(terms.approvers)
    seats = tuple(people([seat]) if seat else approvers for seat in terms.seats)
    also = tuple(panel(more, requester_id, roster, escalated=escalated) for more in terms.also)
    return Panel(approvers.union(*(more.approvers for more in also)), seats, also)


def combined(several: Sequence[Terms]) -> Terms:
    """Terms that are met only when each of these is. None escalates early, or lasts too long."""
    first, *rest = distinct = list(dict.fromkeys(several))
    places = sorted({terms.send_to for terms in distinct}, key=lambda p: (p != "dm", p == "thread"))
    return replace(
        first,
        expires_after=min(terms.expires_after for terms in distinct),
        send_to=places[0],
        escalate_after=max(terms.escalate_after or 0 for terms in distinct) or None,
        also=tuple(rest),
    )


def unaccepted(call: Call, votes: Sequence[Vote]) -> tuple[str, ...]:
    """The editors whose votes wait for the requester. Their own approval accepts, too."""
    accepted = any(v.user_id == call.requester_id and v.action is not Action.DENY for v in votes)
    return () if accepted else call.revision.editors


def counted(call: Call, votes: Sequence[Vote]) -> list[str]:
    """Those whose approval of the current revision counts, if they are on its panel."""
    waiting = unaccepted(call, votes)
    return [v.user_id for v in votes if v.action is Action.APPROVE and v.user_id not in waiting]


def awaited(call: Call, votes: Sequence[Vote]) -> list[str]:
    """Who is being asked to act: to vote, to accept an edit, or to settle an unknown outcome."""
    if call.state is CallState.UNKNOWN:
        return list(call.approver_ids or [call.requester_id])
    if call.state is not CallState.PENDING:
        return []
    approved = {vote.user_id for vote in votes if vote.action is Action.APPROVE}
    requester = [call.requester_id] if unaccepted(call, votes) else []
    return list(dict.fromkeys([*requester, *(i for i in call.approver_ids if i not in approved)]))


def describe(terms: Terms) -> str:
    """Such as "2 of finance" or "1 of finance and 1 of leads"."""
    if terms.also:
        return ", and ".join(dict.fromkeys(map(describe, (replace(terms, also=()), *terms.also))))
    if terms.approvers == (REQUESTER,) and len(terms.seats) == 1:
        return "the requester"
    anyone = " or ".join(terms.approvers) or "nobody"
    return " and ".join(
        f"{terms.seats.count(seat)} of {seat or anyone}" for seat in dict.fromkeys(terms.seats)
    )
