"""Whether an undo would overwrite a change that was made after the write that it reverses."""

from dataclasses import replace
from typing import Any

from askfirst.bot.approvals.checked import CheckedCall, Rejection
from askfirst.bot.approvals.gate import Gate
from askfirst.storage.reasons import Code
from askfirst.storage.records import Call, Json, Link
from askfirst.storage.store import Records
from askfirst.tools.runner import Preview
from askfirst.tools.tool import FIRST_PAGE, UNFORESEEN
from askfirst.tools.values import leaves, same

WARNINGS = (Code.LATER_CHANGE, Code.LATER_CHANGE_UNKNOWN)


async def undone_by(read: Records, call: Call) -> Call | None:
    """The write that this call reverses, if it is an undo or a new try of one."""
    while call.linked_id:
        link, call = call.link, await read.calls.get(call.linked_id)
        if link is Link.UNDOES:
            return call
    return None


async def with_warning(
    gate: Gate, original: Call, undo: CheckedCall | Rejection
) -> CheckedCall | Rejection:
    """Add a warning, unless a preview shows that the data is as the original write left it."""
    if isinstance(undo, Rejection) or undo.tool.undoes:
        return undo  # A source's own undo tool compares the rows itself, and refuses.
    is_unchanged = None
    if shown := original.revision.preview:
        if preview := undo.writes[0].preview:
            is_unchanged = _overwrites_only(shown["after"], preview)
        if is_unchanged is None and await _still_reads_as(gate, original, shown["after"]):
            is_unchanged = True
    if is_unchanged:
        return undo
    code = Code.LATER_CHANGE_UNKNOWN if is_unchanged is None else Code.LATER_CHANGE
    return replace(undo, warnings=(code(id=original.id),))


def _overwrites_only(left: Any, preview: Json) -> bool | None:
    """Whether each field that the undo changes is as it was left. None if that is not known."""
    if left is None and preview["before"] is None:
        return True  # It was deleted, and is still gone.
    if preview["after"] in (UNFORESEEN, FIRST_PAGE):
        return None
    was, now, new = (dict(leaves(value)) for value in (left, preview["before"], preview["after"]))
    changing = [path for path in now | new if not same(now.get(path), new.get(path))]
    known = [path for path in changing if was.get(path, UNFORESEEN) != UNFORESEEN]
    if (left is None and now) or any(not same(was[path], now.get(path)) for path in known):
        return False
    return True if known == changing else None


async def _still_reads_as(gate: Gate, original: Call, left: Any) -> bool:
    """The original's own preview shows the data now, in the same form as it was left."""
    if (tool := gate.tool(original.tool)) is None:
        return False
    requester = await gate.roles.requester(original.requester_id, original.origin.channel_id)
    outcome = await gate.runner.preview(tool, original.revision.arguments, requester.context)
    return isinstance(outcome.value, Preview) and same(outcome.value.exact["before"], left)
