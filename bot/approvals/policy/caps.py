"""Which of a call's matching rules decides it, given what other calls have used of the caps."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.matching import Capped, Decision
from askfirst.bot.approvals.screened import Screened
from askfirst.storage.records import Charge, Revision
from askfirst.storage.store import Records


class Tab:
    """What the earlier rows of one batch have added to the caps."""

    def __init__(self) -> None:
        self._totals: defaultdict[tuple[str, str], Decimal] = defaultdict(Decimal)

    def add(self, charges: Sequence[Charge]) -> None:
        for charge in charges:
            self._totals[charge.cap, charge.bucket] += charge.amount

    def on(self, charge: Charge) -> Decimal:
        return self._totals.get((charge.cap, charge.bucket), Decimal(0))

    @property
    def charges(self) -> tuple[Charge, ...]:
        return tuple(Charge(*key, amount) for key, amount in self._totals.items())


async def decide(
    records: Records | None,
    screened: Screened,
    call_id: int | None,
    shown: Revision | None = None,
    tab: Tab | None = None,
) -> Decision:
    """The first matching rule whose cap has room; a refusal, if too few people could approve."""
    decision = screened.match.otherwise
    # Room that opens in an earlier rule's cap does not take a call from those who were asked.
    asked = [(d.rule, d.terms) for d in screened.match.decisions]
    start = (
        asked.index((shown.rule, shown.terms))
        if shown and (shown.rule, shown.terms) in asked
        else 0
    )
    for option in screened.match.capped[start:]:
        used = await used_of(records, option, call_id) + (tab.on(option.charge) if tab else 0)
        if used + option.charge.amount <= option.cap.max:
            decision = option.decision
            break
    if terms := decision.terms:
        panel = quorum.panel(terms, screened.requester.id, screened.roster, escalated=True)
        if not panel.is_met_by(panel.approvers):
            others = "" if terms.self_approval else " other than the requester"
            refusal = (
                f"Too few people could approve it: {decision.rule} needs {quorum.describe(terms)}, "
                f"and only {panel.filled(panel.approvers)}{others} could vote. An admin can add "
                "approvers in the settings."
            )
            return Decision(decision.rule, refusal=refusal)
    return decision


async def used_of(records: Records | None, option: Capped, call_id: int | None) -> Decimal:
    """Without records, as before the first start, nothing has been used."""
    if records is None:
        return Decimal(0)
    return await records.charges.ahead_of(call_id, option.charge, option.cap.period)
