"""Which of a write's matching rules decides it, given what other writes have used of the caps."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from decimal import Decimal

from askfirst.bot.approvals.people import Requester
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.matching import Capped, Decision, Limit, Match
from askfirst.storage.reasons import Code
from askfirst.storage.records import Charge, Terms, Write
from askfirst.storage.store import Records


class CapUsage:
    """What has been used of each cap ahead of one write. It is valid for one transaction."""

    def __init__(
        self, records: Records | None, call_id: int | None = None, write_number: int = 0
    ) -> None:
        """Without a `call_id` the write is new, and last in line. Without `records`, as before the
        bot's first start, nothing has been used."""
        self._records, self._write = records, (call_id, write_number)
        self._stored: dict[tuple[str, str, float | str], Decimal] = {}
        self._added: defaultdict[tuple[str, str], Decimal] = defaultdict(Decimal)

    def add(self, charges: Sequence[Charge]) -> None:
        """Count a write that has not been stored yet."""
        for charge in charges:
            self._added[charge.cap, charge.bucket] += charge.amount

    async def of(self, limit: Limit) -> Decimal:
        charge = limit.charge
        key = (charge.cap, charge.bucket, limit.period)  # A sheet's rows share the first count.
        if self._records and key not in self._stored:
            charges = self._records.charges
            self._stored[key] = await charges.used_before(*self._write, charge, limit.since)
        return self._stored.get(key, 0) + self._added[charge.cap, charge.bucket]

    async def has_room(self, option: Capped) -> bool:
        return all([await self.of(it) + it.charge.amount <= it.max for it in option.limits])


async def decide(
    match: Match,
    requester: Requester,
    usage: CapUsage,
    shown: Write | None = None,
    can_be_met: Collection[Terms | None] = (),
) -> Decision:
    """The first matching rule whose cap has room, or a refusal if too few people could approve.

    `can_be_met` are terms that this requester's earlier rows have already passed with.
    """
    # Room that opens in an earlier rule's cap does not take a write from those who were asked.
    options = [(decision.rule, decision.terms) for decision in match.decisions]
    asked = (shown.rule, shown.terms) if shown else None
    start = options.index(asked) if asked in options else 0
    decision = match.otherwise
    for option in match.capped[start:]:
        # What is ahead of a write can only shrink. So a sheet's rows need not each count again.
        fitted = shown is not None and shown.cap_limit == option.decision.cap_limit
        if fitted or await usage.has_room(option):
            decision = option.decision
            break
    if (terms := decision.terms) and terms not in can_be_met:
        panel = quorum.panel(terms, requester.person.id, requester.roster, escalated=True)
        if not panel.is_met_by(panel.approvers):
            code = Code.TOO_FEW_APPROVERS if terms.self_approval else Code.TOO_FEW_OTHER_APPROVERS
            count, needs = panel.seats_filled_by(panel.approvers), quorum.describe(terms)
            return Decision(
                decision.rule, refusal=code(rule=decision.rule, needs=needs, count=count)
            )
    return decision
