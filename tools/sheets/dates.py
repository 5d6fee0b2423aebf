"""Parses a column's cells as dates. Pure.

01/02/2026 can be read in two ways. It is accepted only if other cells show which is meant.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time

from askfirst.language import Text
from askfirst.tools.sheets.grid import Cell, Formatted, quoted
from askfirst.tools.sheets.numbers import EITHER

MAX_CHARS = 60
_MONTH_NAME_FORMATS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_FILLER = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b", re.I
)
_TIME = re.compile(
    r"(?:,? +|T)(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?)\s?([ap]m)? ?(Z|UTC|[-+]\d\d(?::?\d\d)?)?$", re.I
)


def orders_in(cells: Iterable[Cell]) -> set[str]:
    """The orders, day first or month first, that some of these cells prove."""
    return {min(found) for cell in cells if len(found := _parse_day(_split_time(cell)[0])) == 1}


def read(cell: Cell, orders: set[str], *, has_time: bool) -> str:
    """Raises ValueError."""
    day, clock = _split_time(cell)
    found = _parse_day(day)
    values = list(dict.fromkeys(found.values()))
    if values and clock and clock != time() and not has_time:
        raise ValueError(
            Text("{cell} has a time of day, but the tool takes only a date", cell=quoted(cell))
        )
    if not values:
        example = "2026-12-31 14:30" if has_time else "2026-12-31"
        raise ValueError(
            Text(
                "{cell} is not a date. Write it like {example}", cell=quoted(cell), example=example
            )
        )
    if len(values) > 1 and len(orders) != 1:
        raise ValueError(Text(EITHER, cell=quoted(cell), first=values[0], second=values[1]))
    value = found[min(orders)] if len(values) > 1 else values[0]
    return f"{value}T{clock.isoformat()}" if clock and has_time else value


def _split_time(cell: Cell) -> tuple[str, time | None]:
    text = cell.stored if isinstance(cell, Formatted) and cell.stored else str(cell)
    if len(text) <= MAX_CHARS and (clock := _TIME.search(text)):
        hour, rest, half, zone = int(clock[1]), clock[2], clock[3], (clock[4] or "").upper()
        if half and hour <= 12:
            hour = hour % 12 + (12 if half.lower() == "pm" else 0)
        with suppress(ValueError):
            moment = time.fromisoformat(f"{hour:02}{rest}{zone.replace('UTC', 'Z')}")
            return text[: clock.start()], moment
    return text, None


def _parse_day(text: str) -> dict[str, str]:
    """A date for each order in which the text makes sense."""
    found = {}
    if parts := re.fullmatch(r"(\d{1,4})[-/.年] ?(\d{1,2})[-/.月] ?(\d{1,4})[.日]?", text):
        first, second, third = map(int, parts.groups())
        orders = {"day first": (third, second, first), "month first": (third, first, second)}
        for order, numbers in orders.items():
            with suppress(ValueError):
                day = date(first, second, third) if len(parts[1]) == 4 else date(*numbers)
                if day.year >= 1000:  # a year of two digits could be any of the three parts
                    found[order] = day.isoformat()
    elif len(text) <= MAX_CHARS:
        words = re.sub(r"[-,./\s]+", " ", _FILLER.sub("", text)).strip()
        for form in _MONTH_NAME_FORMATS:
            with suppress(ValueError):
                worded = datetime.strptime(words, form)  # noqa: DTZ007
                return dict.fromkeys(("day first", "month first"), worded.date().isoformat())
    return found
