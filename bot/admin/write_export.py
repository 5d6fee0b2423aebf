"""The log as one row for each write. A sheet has one for each of its rows.

Rows are made from the chained entries, so that `verify` covers them. The exception is a
sheet's row that never started: the log does not hold its values, so they come from the sheet.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from askfirst.bot.admin.log_format import ERASED, iso
from askfirst.storage.log import Entry, Filter
from askfirst.storage.masking import SENSITIVE, Mask, without_private
from askfirst.storage.reasons import words
from askfirst.storage.records import Call, CallState, Json, Write, WriteState
from askfirst.storage.sheet_masking import all_masked, sheet_mask_of
from askfirst.storage.store import Records

CALLS_AT_ONCE = 300
FIELDS = (
    *("call", "proposed_at", "tool", "requester", "channel", "words", "arguments", "before"),
    *("after", "rule", "edited_by", "approvers", "approver_names", "approver_roles"),
    *("self_approved", "denied_by", "state", "ended_at", "result", "erased", "sheet", "row"),
    *("plan", "via", "client", "schedule", "run_at", "reason"),
)
_NO_VOTES = {"approvers": "", "approver_names": "", "approver_roles": "", "self_approved": False}


@dataclass(frozen=True)
class _Row:
    """What is known of a sheet's row."""

    state: WriteState
    content: Json  # its arguments, preview and note
    at: float | None = None  # when it came to this state, if the log says


async def matching(read: Records, wanted: Filter) -> AsyncIterator[list[Json]]:
    """Oldest first."""
    after = 0
    while ids := await read.calls.write_ids(wanted, after, CALLS_AT_ONCE):
        async for rows in of_calls(read, ids, wanted.state):
            yield rows
        after = ids[-1]


async def of_calls(
    read: Records, call_ids: Sequence[int], state: str | None
) -> AsyncIterator[list[Json]]:
    """Oldest first. Sheets are read one at a time, since each can have thousands of entries."""
    sheets = {call.id: call for call in await read.calls.sheets_among(call_ids)}
    for is_sheet, ids in groupby(sorted(call_ids), sheets.__contains__):
        if not is_sheet:
            entries = sorted(await read.log.of_calls(list(ids)), key=lambda e: e.call_id or 0)
            yield [_write(list(its)) for _, its in groupby(entries, lambda e: e.call_id)]
            continue
        for call_id in ids:
            stored = await read.writes.of_call(call_id)
            entries = await read.log.of_calls([call_id])
            rows = await asyncio.to_thread(_sheet, sheets[call_id], entries, stored)
            yield [row for row in rows if state in (None, row["state"])]


def _write(entries: list[Entry]) -> Json:
    first, last = entries[0], entries[-1]
    start = max(n for n, entry in enumerate(entries) if n == 0 or entry.event == "revised")
    proposed, shown, since = first.content or {}, entries[start].content or {}, entries[start:]
    votes = [entry for entry in since if entry.event == "voted"]
    claim = next((entry.content for entry in since if entry.event == "running"), None)
    if claim is not None:  # only the votes that counted
        votes = [vote for vote in votes if vote.actor in claim.get("approvers", ())]
    voters = [vote.content or {"name": ERASED, "roles": [ERASED]} for vote in votes]
    denial = next((entry for entry in since if entry.event == "voted against"), None)
    ending, result = _ending(since)
    sources = (first, entries[start], *votes, denial, ending)
    actual = next(
        (e.content.get("actual") for e in since if e.event == "changed" and e.content), None
    )
    before, after = _before_and_after(actual or shown.get("preview"))
    return {
        "call": first.call_id,
        "proposed_at": iso(first.at),
        "tool": first.tool,
        "requester": first.requester,
        "channel": proposed.get("channel"),
        "words": proposed.get("words"),
        "arguments": shown.get("arguments"),
        "before": before,
        "after": after,
        "rule": shown.get("rule"),
        "edited_by": " ".join(
            dict.fromkeys(e.actor for e in entries if e.event == "revised" and e.actor)
        ),
        "approvers": " ".join(vote.actor or "" for vote in votes),
        "approver_names": ", ".join(voter["name"] for voter in voters),
        "approver_roles": ", ".join("+".join(voter["roles"]) for voter in voters),
        "self_approved": any(vote.actor == first.requester for vote in votes),
        "denied_by": denial and denial.actor,
        "state": last.state,
        "ended_at": ending and iso(ending.at),
        "result": result,
        "erased": any(entry.content is None for entry in sources if entry),
        "sheet": None,
        "row": None,
        "plan": proposed.get("plan"),
        "via": proposed.get("via"),
        "client": proposed.get("client"),
        "schedule": proposed.get("schedule"),
        "run_at": proposed.get("run_at") and iso(proposed["run_at"]),
        "reason": proposed.get("justification"),
    }


def _ending(entries: list[Entry]) -> tuple[Entry | None, Any]:
    """The entry that put the call in its last state, and the result. None while it is open."""
    state = entries[-1].state
    if CallState(state or "").is_open:
        return None, None if entries[0].content is None else ""
    start = max(n for n, e in enumerate(entries) if n == 0 or entries[n - 1].state != e.state)
    ending = entries[start]
    contents = [entry.content or {} for entry in entries[start:]]
    results = [content["result"] for content in contents if "result" in content]
    return ending, results[-1] if results else contents[0].get("note")


def _before_and_after(preview: Any) -> tuple[Any, Any]:
    if isinstance(preview, dict):
        return preview.get("before"), preview.get("after")
    return preview, preview  # there is none, or it is masked


def _sheet(call: Call, entries: list[Entry], stored: Sequence[Write]) -> list[Json]:
    request = _write(entries)
    rows = {row.number: _Row(row.state, _masked(call, row)) for row in stored}
    moves = [entry for entry in entries if entry.event.startswith(("row ", "rows "))]
    # An erased entry no longer says which rows it moved, so then the sheet's own states stand.
    is_complete = all(entry.content is not None for entry in moves)
    for entry in moves:
        state, content = WriteState(entry.event.partition(" ")[2]), entry.content or {}
        for number in [content["row"]] if "row" in content else content.get("rows", ()):
            row = rows.get(number, _Row(state, {}))
            if is_complete or row.state is state:
                rows[number] = _Row(state, row.content | content, entry.at)
    if not rows:  # The whole sheet was refused.
        return [request]
    arguments = request["arguments"]
    request["sheet"] = arguments.get("sheet") if isinstance(arguments, dict) else arguments
    request["erased"] |= not is_complete
    return [_sheet_row(request, number, row) for number, row in sorted(rows.items())]


def _sheet_row(request: Json, number: int, row: _Row) -> Json:
    before, after = _before_and_after(row.content.get("preview"))
    own = {"row": number, "arguments": row.content.get("arguments")}
    write = request | own | {"before": before, "after": after}
    if row.state is WriteState.WAITING:  # It has the request's state.
        is_queued = request["state"] == CallState.RUNNING
        return write | {"state": CallState.APPROVED} if is_queued else write
    note = row.content.get("note")
    write |= {
        "state": row.state,
        "ended_at": iso(row.at) if row.at and row.state is not WriteState.RUNNING else None,
        "result": {"output" if row.state is WriteState.DONE else "error": note} if note else None,
    }
    if row.state is WriteState.REJECTED:  # before the card, so nobody voted on it
        write |= _NO_VOTES | {"rule": None, "denied_by": None, "ended_at": request["proposed_at"]}
    return write


def _masked(call: Call, row: Write) -> Json:
    """A stored row, as the log would show it."""
    if call.is_erased:
        return {}
    content: Json = {"arguments": row.arguments, "preview": row.preview, "note": words(row.reason)}
    if call.is_private:
        return without_private(content)
    if not call.sensitive:
        return content
    sheet_mask = sheet_mask_of(call) if row.state is WriteState.REJECTED else None
    if sheet_mask and sheet_mask.has_sensitive_column:
        return {"arguments": all_masked(row.arguments), "note": SENSITIVE}
    mask = Mask(call.sensitive, content)
    return {key: mask(value) for key, value in content.items()}
