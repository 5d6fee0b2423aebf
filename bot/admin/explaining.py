"""What the gate would make of a call, in words. Nothing is stored, and only a preview is run."""

from typing import Any

from askfirst.bot.approvals import gate
from askfirst.bot.approvals.people import USER_ID
from askfirst.bot.approvals.policy import caps, quorum
from askfirst.bot.approvals.screened import Rejected
from askfirst.bot.approvals.screening import Screen
from askfirst.storage.records import CallState
from askfirst.storage.store import Records
from askfirst.tools.values import compact


async def explanation(
    screen: Screen,
    records: Records | None,
    tool: str,
    arguments: Any,
    user_id: str,
    channel_id: str,
) -> tuple[list[str], bool]:
    """The lines to show, and whether the call got as far as the rules."""
    person = await screen.roles.directory.person(user_id)
    screened = await screen.proposal(tool, arguments, person, channel_id)
    if isinstance(screened, Rejected):
        is_valid = screened.state is CallState.REFUSED
        return [f"{screened.state.capitalize()}. {screened.reason}"], is_valid

    decision = await caps.decide(records, screened, None)
    lines = [f"Arguments: {compact(screened.arguments)}"]
    lines += [f"{k.capitalize()}: {compact(v)}" for k, v in (screened.preview or {}).items()]
    for option in screened.match.capped:
        used = await caps.used_of(records, option, None)
        lines.append(
            f"Cap of {option.decision.rule}: {used} of {option.cap.max} used; this call adds "
            f"{option.charge.amount}."
        )
    lines.append(f"Decided by: {decision.rule}")
    if decision.refusal:
        return [*lines, f"Refused. {decision.refusal}"], True
    if screen.policy.is_private(screened.tool):
        lines.append("Private: it is answered by direct message.")
    if (terms := decision.terms) is None:
        return [*lines, "Allowed: it runs without approval."], True

    now = gate.approver_ids(screened, terms)
    roster = await screen.roles.vet(screened.roster, set(now) - {user_id})
    people = [await screen.roles.directory.person(id_) for id_ in now if id_ not in roster.barred]
    names = dict.fromkeys(
        f"{p.name} ({p.id})" if p.name != p.id and USER_ID.fullmatch(p.id) else p.name
        for p in people
    )
    lines += [
        f"Asks: it needs {quorum.describe(terms)}, within {_span(terms.expires_after)}.",
        f"Could approve: {', '.join(names) or 'nobody yet'}",
        f"The requester's own approval {'counts' if user_id in now else 'does not count'}.",
    ]
    if terms.escalate_after:
        lines.append(f"After {_span(terms.escalate_after)}, also: {', '.join(terms.escalate_to)}")
    return lines, True


def _span(seconds: float) -> str:
    units = ((3600, "h"), (60, "m"))
    size, unit = next(((size, unit) for size, unit in units if seconds % size == 0), (1, "s"))
    return f"{seconds / size:g}{unit}"
