"""Parses a column's cells as numbers. Pure.

1,234 can be read in two ways. It is accepted only if other cells show which is meant.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from askfirst.language import N_, Text
from askfirst.tools.sheets import currencies
from askfirst.tools.sheets.grid import Cell, Formatted, quoted

MAX_CHARS = 60
ROUNDED_FROM = 10**11  # where a spreadsheet starts to show a whole number as 1.23457E+11
ROUNDED = N_("{cell} is a long number that a spreadsheet has rounded. Save it as text")
EITHER = N_("{cell} could be {first} or {second}. Write one of those")
_TO_ASCII = str.maketrans(
    "０１２３４５６７８９．，－＋％（）＄￥￡−–\u00a0\u202f\u2009’",
    "0123456789.,-+%()$¥£--   '",
)
_PARTS = re.compile(
    r"(?P<before>[^\d.,]*(?:(?<=[a-z])\.\D*)?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?P<exponent>[eE][-+]\d\d?)?(?:[.,:/]--?)?(?P<after>\D*)",
    re.A,
)
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}
_GROUPED = {
    point: re.compile(
        rf"(?:[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+"
        rf"|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"  # 1,23,456, as in India
        rf"|\d*)(?:[{point}]\d+)?"
    )
    for point, group in (".,", ",.")
}

Percent = Literal["whole", "fraction"]  # whether 15% is 15 or 0.15


@dataclass(frozen=True)
class Amount:
    values: dict[str, Decimal]  # for each decimal mark with which the text makes sense
    unit: str = ""
    digits: str = ""

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.values.values())) > 1

    @property
    def mark(self) -> str:
        """The decimal mark, if the text makes sense with only one."""
        return next(iter(self.values)) if len(self.values) == 1 else ""


def amount_of(cell: Cell) -> Amount | None:
    if isinstance(cell, Formatted):
        unit = currencies.code_of(cell.unit) or cell.unit
        return Amount(dict.fromkeys(".,", Decimal(cell.number)), unit) if cell.number else None
    if not isinstance(cell, str):
        return None if isinstance(cell, bool) else Amount(dict.fromkeys(".,", Decimal(str(cell))))
    if len(cell) > MAX_CHARS or not (parts := _PARTS.fullmatch(cell.translate(_TO_ASCII))):
        return None
    around = f"{parts['before']} {parts['after']}"
    sign = _SIGNS.get(re.sub(r"[^-+()]", "", around))
    if "(" in parts["after"] or ")" in parts["before"] or "+" in parts["after"]:
        return None
    units = [u if u == "%" else currencies.code_of(u) for u in re.findall(r"[^-+()\s]+", around)]
    if not sign or "" in units or not all(currencies.agree(units[0], unit) for unit in units):
        return None
    digits, exponent = parts["digits"], parts["exponent"] or ""
    if exponent:
        is_plain = re.fullmatch(r"\d+([.,]\d+)?", digits)
        marks = (re.sub(r"\d", "", digits) or ".,") if is_plain else ""
    else:
        marks = "".join(point for point, form in _GROUPED.items() if form.fullmatch(digits))
    values = {
        mark: Decimal(
            ("-" if sign < 0 else "")
            + re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".")
            + exponent
        )
        for mark in marks
    }
    return Amount(values, max(units, key=len, default=""), digits + exponent) if values else None


def marks_in(column: Iterable[Cell]) -> set[str]:
    """The decimal marks that a column shows, if most of its cells are numbers."""
    amounts = [amount_of(cell) for cell in column if cell != ""]
    found = [amount for amount in amounts if amount]
    return {a.mark for a in found if a.mark} if 2 * len(found) > len(amounts) else set()


class NumberColumn:
    def __init__(
        self,
        cells: Sequence[Cell],
        heading_currency: str,
        tool_currency: str,
        marks_nearby: Iterable[str],
        percent: Percent | None,
    ) -> None:
        amounts = [amount for cell in cells if (amount := amount_of(cell))]
        self.unit = _unit_of(amounts, heading_currency, tool_currency)
        usual = [a for a in amounts if not a.unit or currencies.agree(a.unit, self.unit)]
        self._marks = {amount.mark for amount in usual if amount.mark}
        if not self._marks and any(amount.is_ambiguous for amount in usual):
            self._marks = set(marks_nearby) or currencies.decimal_marks(self.unit)
        self._has_three_decimals = _has_three_decimals(usual)
        self._percent = percent

    def read(self, cell: Cell, currency: str = "") -> Decimal:
        """`currency` is the row's own, if the tool takes one. Raises ValueError."""
        if not (amount := amount_of(cell)):
            raise ValueError(
                Text("{cell} is not a number. Write it like 1234.50", cell=quoted(cell))
            )
        if isinstance(cell, Formatted) and cell.is_merged:
            raise ValueError(
                Text("{cell} is merged over several rows. Write it in each row", cell=quoted(cell))
            )
        self._check_unit(cell, amount, currency)
        value = self._value(cell, amount)
        if "e" in amount.digits.lower() and abs(value) >= ROUNDED_FROM:
            raise ValueError(Text(ROUNDED, cell=quoted(cell)))
        if amount.unit == "%" and not self._percent:
            raise ValueError(
                Text(
                    "{cell} could be {first} or {second}. Say which the tool takes",
                    cell=quoted(cell),
                    first=value,
                    second=value.scaleb(-2),
                )
            )
        return value.scaleb(-2) if amount.unit == "%" and self._percent == "fraction" else value

    def _check_unit(self, cell: Cell, amount: Amount, currency: str) -> None:
        expected = currency or self.unit
        if expected == "%" and not amount.unit:
            raise ValueError(
                Text("{cell} has no %, unlike the rest of the column", cell=quoted(cell))
            )
        if amount.unit and not expected:
            raise ValueError(
                Text(
                    "{cell} is in {unit}, unlike other cells. Write them all alike",
                    cell=quoted(cell),
                    unit=amount.unit,
                )
            )
        if amount.unit and not currencies.agree(amount.unit, expected):
            if currency:
                raise ValueError(
                    Text(
                        "{cell} is in {unit}, but its row is in {expected}",
                        cell=quoted(cell),
                        unit=amount.unit,
                        expected=expected,
                    )
                )
            raise ValueError(
                Text(
                    "{cell} is in {unit}, but the column is in {expected}",
                    cell=quoted(cell),
                    unit=amount.unit,
                    expected=expected,
                )
            )

    def _value(self, cell: Cell, amount: Amount) -> Decimal:
        if not amount.is_ambiguous:
            return next(iter(amount.values.values()))
        if len(self._marks) == 1:
            (mark,) = self._marks
            if mark not in amount.digits or self._has_three_decimals:
                return amount.values[mark]
        small, large = sorted(amount.values.values(), key=abs)
        fraction = f"{small.normalize():f}"
        if fraction == str(small):
            raise ValueError(
                Text(
                    "{cell} could be {large} or {small}. Write {large} or {small}0",
                    cell=quoted(cell),
                    large=large,
                    small=small,
                )
            )
        raise ValueError(Text(EITHER, cell=quoted(cell), first=large, second=fraction))


def _has_three_decimals(amounts: Sequence[Amount]) -> bool:
    """Whether 1.250 may be taken for a fraction. Beside 12.5 or 9.90 it may well be 1250."""
    fractions = [a.digits.partition(a.mark)[2] for a in amounts if a.mark and a.mark in a.digits]
    if any(len(fraction) == 3 for fraction in fractions):
        return True
    ambiguous = [amount.digits for amount in amounts if amount.is_ambiguous]
    is_padded = any(digits.endswith("0") for digits in (*fractions, *ambiguous))
    return not is_padded and len(fractions) >= len(ambiguous)


def _unit_of(amounts: Sequence[Amount], heading_currency: str, tool_currency: str) -> str:
    units = [amount.unit for amount in amounts if amount.unit]
    counts = dict(Counter(units).most_common(20))
    # $ counts for USD, and for CAD too: between those two it decides nothing.
    support = {u: sum(n for v, n in counts.items() if currencies.agree(u, v)) for u in counts}
    precise = [
        u for u in counts if not any(len(v) > len(u) and currencies.agree(u, v) for v in counts)
    ]
    ranked = sorted(precise, key=lambda unit: -support[unit])
    top, second = (*(support[unit] for unit in ranked), 0, 0)[:2]
    is_usual = top > second and top >= len(amounts) - len(units)
    if is_usual and ranked[0] == "%":
        return "%"
    if heading_currency or not units:
        return heading_currency
    if is_usual and (not tool_currency or currencies.agree(ranked[0], tool_currency)):
        return ranked[0]
    if any(currencies.agree(unit, tool_currency) for unit in counts):
        return tool_currency
    return ranked[0] if is_usual else ""
