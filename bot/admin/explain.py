"""What the gate would decide about a call. Nothing is stored, and only a preview runs."""

from typing import Any

from askfirst.bot.approvals.checked import Rejection
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import USER_ID
from askfirst.bot.approvals.policy import caps, quorum
from askfirst.bot.approvals.policy.caps import CapUsage
from askfirst.storage.records import CallState, Origin, Via
from askfirst.storage.store import Records
from askfirst.tools.values import compact


async def explanation(
    gate: Gate,
    records: Records | None,
    tool: str,
    arguments: Any,
    user_id: str,
    channel_id: str,
) -> tuple[list[str], bool]:
    """The lines to show, and whether the call got as far as the rules."""
    checked = await gate.check(tool, arguments, Origin(user_id, Via.FORM, channel_id))
    if isinstance(checked, Rejection):
        is_valid = checked.state is CallState.REFUSED
        return [f"{checked.state.capitalize()}. {checked.reason}"], is_valid

    write, usage, roster = checked.writes[0], CapUsage(records), checked.requester.roster
    decision = await caps.decide(write.match, checked.requester, usage)
    lines = [f"Arguments: {compact(write.arguments)}"]
    lines += [f"{k.capitalize()}: {compact(v)}" for k, v in (write.preview or {}).items()]
    for option in write.match.capped:
        lines.append(
            f"Cap of {option.decision.rule}: {await usage.of(option)} of {option.cap.max} used; "
            f"this call adds {option.charge.amount}."
        )
    lines.append(f"Decided by: {decision.rule}")
    if decision.refusal:
        return [*lines, f"Refused. {decision.refusal}"], True
    if checked.is_private:
        lines.append("Private: it is answered by direct message.")
    if (terms := decision.terms) is None:
        return [*lines, "Allowed: it runs without approval."], True

    ids = quorum.panel(terms, user_id, roster).approver_ids
    roster = await gate.roles.vet(roster, set(ids) - {user_id})
    people = [await gate.roles.directory.person(id_) for id_ in ids if id_ not in roster.ineligible]
    names = dict.fromkeys(
        f"{p.name} ({p.id})" if p.name != p.id and USER_ID.fullmatch(p.id) else p.name
        for p in people
    )
    lines += [
        f"Asks: it needs {quorum.describe(terms)}, within {_period(terms.expires_after)}.",
        f"Could approve: {', '.join(names) or 'nobody yet'}",
        f"The requester's own approval {'counts' if user_id in ids else 'does not count'}.",
    ]
    if terms.escalate_after:
        lines.append(f"After {_period(terms.escalate_after)}, also: {', '.join(terms.escalate_to)}")
    return lines, True


def _period(seconds: float) -> str:
    units = ((3600, "h"), (60, "m"))
    size, unit = next(((size, unit) for size, unit in units if seconds % size == 0), (1, "s"))
    return f"{seconds / size:g}{unit}"
