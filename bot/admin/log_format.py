"""Formatting an entry of the log for people."""

from datetime import UTC, datetime

from askfirst.storage.log import Entry
from askfirst.tools.values import compact

ERASED = "(erased)"
_SHOWN = (
    *(
        "row",
        "rows",
        "text",
        "via",
        "client",
        "schedule",
        "run_at",
        "justification",
        "words",
        "arguments",
        "preview",
        "rule",
        "cause",
        "name",
    ),
    *("roles", "approvers", "action", "why", "reason", "actual", "result", "output", "notice"),
)
_USUAL = (("cause", "proposed"), ("via", "model"))  # These go without saying.
_TIMES = ("run_at", "due_at")


def iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def details(entry: Entry) -> list[tuple[str, str]]:
    """What the entry says beyond its columns."""
    if entry.content is None:
        return [("content", ERASED)]
    keys = list(_SHOWN) if "result" in entry.content else [*_SHOWN, "note"]
    if entry.call_id is None and entry.conversation_id is None:
        keys = list(entry.content)
    found = [(key, entry.content.get(key)) for key in keys]
    found = [(k, iso(v) if k in _TIMES and isinstance(v, int | float) else v) for k, v in found]
    if link := entry.content.get("link"):
        found.insert(0, (link, f"#{entry.content['linked']}"))
    return [
        (key, value if isinstance(value, str) else compact(value))
        for key, value in found
        if value and (key, value) not in _USUAL
    ]
