"""Filters on the log, as people type them."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

from askfirst.bot.admin.controls import CommandError
from askfirst.bot.approvals.people import USER_ID
from askfirst.language import Text
from askfirst.storage.log import Filter
from askfirst.storage.records import CallState, WriteState
from askfirst.storage.sql import storable
from askfirst.tools.registry import suggestion
from askfirst.tools.settings import seconds

KEYS = ("user", "tool", "state", "since", "until")
USAGE = "[@user] [tool:NAME] [state:STATE] [since:7d]"
ROW_STATES = (WriteState.REJECTED, WriteState.SKIPPED)  # which only a sheet's rows have
_QUOTES = "`\"'“”‘’"
_WORD = re.compile(
    rf"(?:--|—)?(?:([a-z]+)\s*[:=]\s*|({'|'.join(KEYS)})\s+)?"
    rf"(<[^>]*>|[{_QUOTES}][^{_QUOTES}]+[{_QUOTES}]"
    r"|[\d.]+ (?:second|minute|hour|day|week)s?\b"
    r"|\d{4}-\d\d-\d\d \d\d:\S+"
    r"|\S+)",
    re.I,
)
_WHOLE_DAY = re.compile(r"today|yesterday|\d{4}-?\d\d-?\d\d", re.I)  # `until` includes the day.


def parse_filter(now: float, typed: Mapping[str, str | None], *, writes: bool) -> Filter:
    user, tool, state, since, until = ((typed.get(key) or "").strip("` ") for key in KEYS)
    wanted = Filter(
        user_id(user) if user else None,
        storable(tool) or None,
        _state(state, writes=writes) if state else None,
        parse_time(since, now) if since else None,
        parse_time(until, now) + (86_400 if _WHOLE_DAY.fullmatch(until) else 0) if until else None,
    )
    if wanted.since is not None and wanted.until is not None and wanted.since > wanted.until:
        raise CommandError(
            Text(
                "The period ends ({until}) before it starts ({since}). Swap the two.",
                until=until,
                since=since,
            )
        )
    return wanted


def split_line(line: str) -> dict[str, str]:
    """The filters in a slash command, by key."""
    typed: dict[str, str] = {}
    for key, spaced_key, word in _WORD.findall(line):
        word = word.strip(_QUOTES)
        if word.endswith((":", "=")):
            raise CommandError(Text("{word} has no value. Use {usage}.", word=word, usage=USAGE))
        key = (key or spaced_key).lower() or _key_of(word)
        if key not in KEYS:
            raise CommandError(
                Text(
                    "There is no filter {key}.{suggestion} Use {usage}.",
                    key=key,
                    suggestion=suggestion(key, KEYS),
                    usage=USAGE,
                )
            )
        if typed.setdefault(key, word) != word:
            earlier = typed[key]
            raise CommandError(
                Text(
                    "{earlier} and {word} were both read as the {key}. Give only one.",
                    earlier=earlier,
                    word=word,
                    key=key,
                )
            )
    return typed


def user_id(typed: str) -> str:
    bare = re.sub(r"^<?@|(\|[^>]*)?>$", "", typed)
    if not USER_ID.fullmatch(bare):
        raise CommandError(
            Text(
                "{typed} is not a person. Pick them from Slack's @ list, or give their id.",
                typed=typed,
            )
        )
    return bare


def parse_time(typed: str, now: float) -> float:
    """A length of time back from now, or a date and time, which is UTC unless it says."""
    if typed.lower() in ("today", "yesterday"):
        midnight = now // 86_400 * 86_400
        return midnight if typed.lower() == "today" else midnight - 86_400
    try:
        if re.fullmatch(r"[\d.]+ *[A-Za-z].*", typed):
            return now - float(seconds(typed))
        when = datetime.fromisoformat(typed)
        return (when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        raise CommandError(
            Text(
                "{typed} is not a time. Write it like 24h, 7d, today, 2026-12-01 or "
                "2026-12-01T09:30.",
                typed=typed,
            )
        ) from None


def _state(typed: str, *, writes: bool) -> str:
    state, known = typed.lower(), [*CallState, *ROW_STATES]
    if state not in known:
        if close := suggestion(typed, known):
            raise CommandError(
                Text("There is no state called {typed}.{suggestion}", typed=typed, suggestion=close)
            )
        raise CommandError(
            Text(
                "There is no state called {typed}. The states are: {names}.",
                typed=typed,
                names=", ".join(known),
            )
        )
    if state in ROW_STATES and not writes:
        raise CommandError(
            Text(
                "Only a sheet's rows are {state}. Add `writes` in Slack, or --writes in the "
                "terminal.",
                state=state,
            )
        )
    return state


def _key_of(word: str) -> str:
    if word.startswith(("<", "@")) or re.fullmatch(r"[UW][A-Z0-9]+", word):
        return "user"
    if word[:1].isdigit() or word.lower() in ("today", "yesterday"):
        return "since"
    return "state" if word.lower() in (*CallState, *ROW_STATES) else "tool"
