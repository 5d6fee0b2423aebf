"""Proposing a write for a later time. It is stored as the write itself, with that time."""

from datetime import UTC, datetime, tzinfo
from typing import Any

from askfirst.bot.approvals.submit import MAX_DAYS_AHEAD
from askfirst.bot.models.protocol import Proposal
from askfirst.storage.records import Call
from askfirst.tools.functions import BuiltinTool
from askfirst.tools.registry import LATER
from askfirst.tools.tool import Json, Kind


async def _run_later(at: str, tool: str, arguments: dict[str, Any]) -> None:
    """Only when the requester names a later time for a change: it is approved now, and runs then.

    For anything else, call the tool itself.

    Args:
        at: The date and time on the requester's clock, such as "2027-03-01T00:00". Add an offset
            only if they named another zone. "Midnight tonight" is 00:00 of tomorrow's date.
        tool: The tool to call then.
        arguments: That tool's arguments.
    """
    raise AssertionError("`ToolCalls` checks the call that this one holds, in its place.")


TOOL = BuiltinTool(_run_later, Kind.WRITE, name=LATER)


def time_of(text: str, zone: tzinfo, now: float) -> float:
    """Raises ValueError, with a message for the model."""
    try:
        given = datetime.fromisoformat(text.strip())
    except ValueError:
        raise ValueError('Write the time like "2027-03-01T00:00"') from None
    if ":" not in text:
        raise ValueError("Give the time of day too. If the requester did not, ask")
    at = given if given.tzinfo else given.replace(tzinfo=zone)
    if at.utcoffset() != at.replace(fold=1).utcoffset():
        raise ValueError(
            "The clocks change that night, so this time is skipped or comes twice. Ask which "
            "moment is meant, and give it with its offset"
        )
    if not now < at.timestamp() <= now + MAX_DAYS_AHEAD * 86_400:
        raise ValueError(
            f"The time must be in the next {MAX_DAYS_AHEAD} days. It is now "
            f"{datetime.fromtimestamp(now, zone):%Y-%m-%dT%H:%M} for the requester"
        )
    return at.timestamp()


def as_proposed(call: Call, arguments: Json, provider_id: str | None = None) -> Proposal:
    """A stored call in the form in which the model made it."""
    if call.origin.run_at is None:
        return Proposal(call.proposed_tool, arguments, provider_id)
    at = datetime.fromtimestamp(call.origin.run_at, UTC).isoformat(timespec="minutes")
    wrapped = {"at": at, "tool": call.proposed_tool, "arguments": arguments}
    return Proposal(LATER, wrapped, provider_id)
