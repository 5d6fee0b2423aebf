"""A column's cells as the values of one parameter. Pure.

1,234 and 01/02/2026 can each be read in two ways. One is taken only if another cell of the same
column shows which way the sheet is written. Otherwise it is refused.
"""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from askfirst.tools.schemas import without_null
from askfirst.tools.sheets.reading import Cell
from askfirst.tools.tool import Json

_TRUTHS = dict.fromkeys(("true", "yes", "y", "1", "ya"), True) | dict.fromkeys(
    ("false", "no", "n", "0", "tidak"), False
)
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽]|Rp\.?|[A-Z]{3})"
_WORDED_DATES = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")

Readings = dict[str, Any]  # a value for each convention under which the text makes sense


def reader(field: Json, column: Sequence[Cell]) -> Callable[[Cell], Any]:
    """The function raises ValueError, with words that say what to write in the cell."""
    options = without_null(field)
    types = {option.get("type") for option in options}
    if choices := [choice for option in options for choice in option.get("enum", ())]:
        spelt = {str(choice).casefold(): choice for choice in choices}
        return lambda cell: cell if cell in choices else spelt.get(str(cell).casefold(), cell)
    if types & {"number", "integer"}:
        read = _settled(_numbers, column, "a number. Write it like 1234.50")
        return lambda cell: _as_json(read(cell), is_exact="string" in types)
    if any(option.get("format") == "date" for option in options):
        return _settled(_dates, column, "a date. Write it like 2026-12-31")
    if types == {"boolean"}:
        return lambda cell: _TRUTHS.get(str(cell).casefold(), cell)
    return _structured if types & {"array", "object"} else _text


def _settled(
    readings: Callable[[Cell], Readings], column: Sequence[Cell], what: str
) -> Callable[[Cell], Any]:
    shown = {next(iter(found)) for cell in column if len(found := readings(cell)) == 1}

    def read(cell: Cell) -> Any:
        found = readings(cell)
        values = list(dict.fromkeys(found.values()))
        if len(values) > 1 and len(shown) == 1:
            return found[next(iter(shown))]
        if len(values) > 1:
            raise ValueError(f'"{cell}" could be {values[0]} or {values[1]}, as {what}')
        if not values:
            raise ValueError(f'"{str(cell)[:60]}" is not {what}')
        return values[0]

    return read


def _numbers(cell: Cell) -> Readings:
    if not isinstance(cell, str):
        return {} if isinstance(cell, bool) else dict.fromkeys(".,", Decimal(str(cell)))
    text = unicodedata.normalize("NFKC", cell).replace("−", "-")
    text = re.sub(r"^\((.*)\)$", r"-\1", text)  # as accountants write a negative
    text = re.sub(rf"^([-+]?)\s*{_CURRENCY}\s*|\s*{_CURRENCY}$", lambda m: m[1] or "", text)
    found: Readings = {}
    for point, group in (".,", ",."):
        whole = rf"[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|\d+"
        if re.fullmatch(rf"[-+]?(?:(?:{whole})(?:[{point}]\d+)?|[{point}]\d+)", text, re.A):
            found[point] = Decimal(re.sub(rf"[{group} '’]", "", text).replace(point, "."))
    return found


def _dates(cell: Cell) -> Readings:
    text = re.sub(r"[ T]0?0:00(:00)?$", "", str(cell))
    found = {}
    if parts := re.fullmatch(r"(\d{1,4})[-/.](\d{1,2})[-/.](\d{1,4})", text):
        first, second, third = map(int, parts.groups())
        orders = {"day first": (third, second, first), "month first": (third, first, second)}
        for order, numbers in orders.items():
            with suppress(ValueError):
                day = date(first, second, third) if len(parts[1]) == 4 else date(*numbers)
                if day.year >= 1000:  # a year of two digits could be any of the three parts
                    found[order] = day.isoformat()
    for form in () if parts else _WORDED_DATES:
        with suppress(ValueError):
            worded = datetime.strptime(re.sub(r"[-,.\s]+", " ", text), form)  # noqa: DTZ007
            found = dict.fromkeys(("day first", "month first"), worded.date().isoformat())
    return found


def _as_json(number: Decimal, *, is_exact: bool) -> Any:
    if number == number.to_integral_value() and not (is_exact and "." in str(number)):
        return int(number)
    return format(number, "f") if is_exact else float(number)


def _text(cell: Cell) -> str:
    if isinstance(cell, str) and re.fullmatch(r"\d([.,]\d+)?E\+\d+", cell):
        raise ValueError(
            f'"{cell}" is a long number that a spreadsheet has rounded. Save it as text'
        )
    return cell if isinstance(cell, str) else json.dumps(cell)


def _structured(cell: Cell) -> Any:
    try:
        return json.loads(str(cell))
    except (ValueError, RecursionError):
        raise ValueError('Write this as JSON, such as ["a", "b"]') from None
