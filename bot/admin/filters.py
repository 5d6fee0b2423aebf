"""Filters on the log, as people type them."""

import re
from datetime import UTC, datetime

from askfirst.bot.approvals.people import USER_ID
from askfirst.storage.log import Filter
from askfirst.storage.records import CallState
from askfirst.tools.registry import suggestion
from askfirst.tools.settings import seconds

KEYS = ("user", "tool", "state", "since", "until")
_A_DAY = re.compile(r"today|yesterday|\d{4}-?\d\d-?\d\d", re.I)  # as an end, it is included


def filter_of(now: float, **typed: str | None) -> Filter:
    """Raises ValueError, with words for whoever typed it."""
    user, tool, state, since, until = (typed.get(key) for key in KEYS)
    if state and state.lower() not in list(CallState):
        close = suggestion(state, CallState) or f" The states are: {', '.join(CallState)}."
        raise ValueError(f"There is no state called {state}.{close}")
    return Filter(
        user and user_id(user),
        tool,
        state and state.lower(),
        moment(since, now) if since else None,
        moment(until, now) + 86_400 * bool(_A_DAY.fullmatch(until)) if until else None,
    )


def user_id(typed: str) -> str:
    bare = re.sub(r"^<?@|(\|[^>]*)?>$", "", typed)
    if not USER_ID.fullmatch(bare):
        raise ValueError(
            f"{typed} is not a person. Pick them from Slack's @ list, or give their id."
        )
    return bare


def moment(typed: str, now: float) -> float:
    """A length of time back from now, or a date and time, which is UTC unless it says."""
    if typed.lower() in ("today", "yesterday"):
        return (now // 86_400 - (typed.lower() == "yesterday")) * 86_400
    try:
        if re.fullmatch(r"[\d.]+ *[A-Za-z].*", typed):
            return now - float(seconds(typed))
        when = datetime.fromisoformat(typed)
        return (when if when.tzinfo else when.replace(tzinfo=UTC)).timestamp()
    except ValueError:
        raise ValueError(
            f"{typed} is not a time. Write it like 24h, 7d, today, 2026-12-01 or 2026-12-01T09:30."
        ) from None
