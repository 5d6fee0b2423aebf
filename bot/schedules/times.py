"""When a cron line fires. Pure.

As in Debian's cron, a time of day that the clocks skip fires straight after the gap, and one that
comes twice fires once. A line with `*` for its hour or minute follows the time that really passes.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice, pairwise, takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_FORM = 'Give the minute, hour, day of the month, month and weekday, as in "0 9 * * MON-FRI"'
_ANY_START = datetime(2024, 1, 1, tzinfo=UTC)


def check_cron(text: str) -> str:
    """The line in its usual form. Raises ValueError."""
    line = _SHORTHANDS.get(text.strip().lower()) or " ".join(text.split())
    if len(line.split()) != 5 or len(line) > 300:
        raise ValueError(f"A cron line has five fields. {_FORM}")
    try:
        next(CronSim(line, _ANY_START))
    except CronSimError as error:
        raise ValueError(f"{error}. {_FORM}") from None
    except StopIteration:
        raise ValueError("No day ever matches this cron line") from None
    return line


def times_after(cron: str, zone: str, after: float) -> Iterator[float]:
    times = (at.timestamp() for at in CronSim(cron, datetime.fromtimestamp(after, ZoneInfo(zone))))
    for at in times:
        if at > after:  # A gap can bring two times together, and a repeated hour an earlier one.
            yield (after := at)


def next_after(cron: str, zone: str, after: float) -> float | None:
    return next(times_after(cron, zone, after), None)


def latest_by(cron: str, zone: str, now: float) -> float:
    start = datetime.fromtimestamp(int(now) + 1, ZoneInfo(zone))
    times = (at.timestamp() for at in CronSim(cron, start, reverse=True))
    found = next((at for at in times if at <= now), now)
    # Going back from the second pass of a repeated hour skips the end of the first.
    return max([found, *takewhile(lambda at: at <= now, times_after(cron, zone, found))])


def shortest_gap(cron: str) -> float:
    """Seconds between its two closest firings, apart from daylight saving."""
    times = islice(CronSim(cron, _ANY_START), 200)
    return min((b - a).total_seconds() for a, b in pairwise(times))


def in_words(cron: str) -> str:
    return CronSim(cron, _ANY_START).explain()


def time_in_words(at: float, zone: str) -> str:
    local = datetime.fromtimestamp(at, ZoneInfo(zone))
    return f"{local:%A} {local.day} {local:%B %Y at %H:%M}"
