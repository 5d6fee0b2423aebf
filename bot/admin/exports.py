"""The log as JSON Lines or CSV: every entry, or one row for each write."""

from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from itertools import groupby

from askfirst.storage.audit import COLUMNS
from askfirst.storage.log import Entry, Filter
from askfirst.storage.records import CallState, Json
from askfirst.storage.store import Records
from askfirst.tools import spreadsheet
from askfirst.tools.values import compact

WRITES_AT_ONCE = 300
ENTRY_FIELDS = ("time", *COLUMNS, "salt", "content")
WRITE_FIELDS = (
    *("call", "proposed_at", "tool", "requester", "channel", "words", "arguments", "before"),
    *("after", "rule", "edited_by", "approvers", "approver_names", "approver_roles"),
    *("self_approved", "denied_by", "state", "ended_at", "result", "erased"),
)


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


async def exported(
    read: Records, wanted: Filter, form: Format, *, writes: bool
) -> AsyncIterator[tuple[str, int]]:
    """Pieces of the text, each with its number of rows."""
    if form is Format.CSV:
        yield spreadsheet.lines([WRITE_FIELDS if writes else ENTRY_FIELDS]), 0
    async for rows in (write_rows if writes else _entry_rows)(read, wanted):
        if form is Format.CSV:
            yield spreadsheet.lines(row.values() for row in rows), len(rows)
        else:
            yield "".join(map(_line, rows)), len(rows)


def entry_row(entry: Entry) -> Json:
    return {"time": iso(entry.at)} | {name: getattr(entry, name) for name in ENTRY_FIELDS[1:]}


async def write_rows(read: Records, wanted: Filter) -> AsyncIterator[list[Json]]:
    after = 0
    while ids := await read.calls.write_ids(wanted, after, WRITES_AT_ONCE):
        yield await rows_of_writes(read, ids)
        after = ids[-1]


async def rows_of_writes(read: Records, call_ids: Sequence[int]) -> list[Json]:
    """Made from the chained entries alone, so that `verify` vouches for them."""
    entries = sorted(await read.log.of_calls(call_ids), key=lambda entry: entry.call_id or 0)
    return [_write(list(its)) for _, its in groupby(entries, lambda entry: entry.call_id)]


def iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def _line(row: Json) -> str:
    """Half a character is escaped, since replacing it would change the entry."""
    return f"{compact(row)}\n".encode(errors="backslashreplace").decode()


async def _entry_rows(read: Records, wanted: Filter) -> AsyncIterator[list[Json]]:
    async for entries in read.log.batches(wanted):
        yield [entry_row(entry) for entry in entries]


def _write(entries: list[Entry]) -> Json:
    first, last = entries[0], entries[-1]
    start = max(n for n, entry in enumerate(entries) if n == 0 or entry.event == "revised")
    shown, since = entries[start].content or {}, entries[start:]
    votes = [entry for entry in since if entry.event == "voted"]
    claim = next((entry.content for entry in since if entry.event == "running"), None)
    if claim is not None:  # only the votes that counted
        votes = [vote for vote in votes if vote.actor in claim.get("approvers", ())]
    voters = [vote.content or {} for vote in votes]
    ending = next((e for e in reversed(entries) if "result" in (e.content or {})), None)
    has_ended = not CallState(last.state or "").is_open
    preview = shown.get("preview")
    sides = preview if isinstance(preview, dict) else {"before": preview, "after": preview}
    values = (
        *(first.call_id, iso(first.at), first.tool, first.requester),
        *((first.content or {}).get(key) for key in ("channel", "words")),
        *(shown.get("arguments"), sides["before"], sides["after"], shown.get("rule")),
        " ".join(dict.fromkeys(e.actor for e in entries if e.event == "revised" and e.actor)),
        " ".join(vote.actor or "" for vote in votes),
        ", ".join(voter.get("name", "") for voter in voters),
        ", ".join("+".join(voter.get("roles", ())) for voter in voters),
        any(vote.actor == first.requester for vote in votes),
        next((entry.actor for entry in since if entry.event == "voted against"), None),
        last.state,
        iso(next(e.at for e in since if e.state == last.state)) if has_ended else None,
        (ending.content or {})["result"] if ending else (first.content or {}).get("note"),
        first.content is None or entries[start].content is None,
    )
    return dict(zip(WRITE_FIELDS, values, strict=True))
