"""When a cron line fires. Pure.

As in Debian's cron, a time of day that the clocks skip fires straight after the gap, and one that
comes twice fires once. A line with `*` for its hour or minute follows the time that really passes.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice, pairwise, takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from askfirst.language import Text, dates

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_LONG_NAME = re.compile(
    r"\b(monday|tues(day)?|wednesday|thur(s|sday)?|friday|saturday|sunday|january|february|march"
    r"|april|june|july|august|sept(ember)?|october|november|december)\b",
    re.I,
)
_LONGEST_STEPS = {"minute": 60, "hour": 24, "day": 31, "month": 12, "weekday": 7}
_FORM = 'Give the minute, hour, day of the month, month and weekday, as in "0 9 * * MON-FRI"'
_MAX_TIMES_LISTED = 6
_ANY_START = datetime(2024, 1, 1, tzinfo=UTC)


def check_cron(text: str) -> str:
    """The line in its usual form. Raises ValueError."""
    line = _SHORTHANDS.get(text.strip().lower()) or _plain(text)
    if len(line.split()) != 5 or len(line) > 300:
        raise ValueError(f"A cron line has five fields. {_FORM}")
    for field, (unit, longest) in zip(line.split(), _LONGEST_STEPS.items(), strict=True):
        # Cron takes "*/90" without complaint, and fires every hour.
        if any(int(step) > longest for step in re.findall(r"/([0-9]+)", field)):
            raise ValueError(
                f"{field} would not be that far apart: cron counts {unit}s only up to {longest}, "
                'and then starts again. List the times, as in "0 0,8,16 * * *"'
            )
    try:
        next(CronSim(line, _ANY_START))
    except CronSimError as error:
        ranges = " A range cannot wrap round: write 22-23,0-2 for 22-2." if "-" in line else ""
        raise ValueError(f"{error}.{ranges} {_FORM}") from None
    except StopIteration:
        raise ValueError("No day ever matches this cron line") from None
    return line


def _plain(text: str) -> str:
    """Other spellings that can mean only one thing."""
    line = re.sub(" ?, ?", ",", " ".join(text.split())).replace("\N{EN DASH}", "-")
    line = _LONG_NAME.sub(lambda name: name[0][:3], line)
    line = re.sub(r"(?i)(?<=mon|tue|wed|thu|fri|sat)-sun\b", "-7", line)  # SUN is 0.
    return " ".join("*" if field == "?" else field for field in line.split())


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
    """The usual kinds of line can be translated. The rest have cronsim's English."""
    parsed, (minute, hour, day, month, weekday) = CronSim(cron, _ANY_START), cron.split()
    clock = [f"{h:02}:{m:02}" for h in sorted(parsed.hours) for m in sorted(parsed.minutes)]
    is_plain = month == "*" and not re.search("[L#]", day.upper() + weekday.upper())
    if is_plain and minute.isdigit() and hour == day == weekday == "*":
        return Text("Every hour, at minute {minute}", minute=int(minute))
    if not is_plain or len(clock) > _MAX_TIMES_LISTED or "*" not in (day, weekday):
        return parsed.explain()
    if day != "*":
        days = sorted(day for day in parsed.days if isinstance(day, int))
        return Text("At {times:list} on day {days:list} of every month", times=clock, days=days)
    if weekday != "*":
        numbers = {(each - 1) % 7 for each in parsed.weekdays if isinstance(each, int)}
        weekdays = [dates.WEEKDAYS[number] for number in sorted(numbers)]
        return Text("At {times:list} on {weekdays:list}", times=clock, weekdays=weekdays)
    return Text("At {times:list} every day", times=clock)


def time_in_words(at: float, zone: str) -> str:
    return dates.in_words(datetime.fromtimestamp(at, ZoneInfo(zone)))
