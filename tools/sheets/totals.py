"""Telling the rows that add up other rows. Pure."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal

from askfirst.tools.sheets.grid import Cell, Numbered
from askfirst.tools.sheets.numbers import amount_of

_WORD = (
    r"(?:(?:grand|sub|sous)[ -]?)?(?:totals?|totale|totaal|totalt|totaux)|sum|average|"
    r"(?:gesamt|zwischen|end)?summe|gesamt(?:betrag|ergebnis)?|insgesamt|somme|suma|soma|summa|"
    r"jumlah|razem|celkem|összesen|yhteensä|toplam|итого|всего|σύνολο|合計|合计|総計|总计|小計|小计|합계"
)
_ALONE = re.compile(rf"\W*(?:{_WORD})\W*(?:\(.*\)\W*)?", re.I)
_AT_AN_END = re.compile(rf"^(?:{_WORD})(?:[\s:]|$)|\s(?:{_WORD}):?$", re.I)
_MAX_LABEL = 80
_LABEL_WITHIN = 3  # filled cells, from the left
_SUM_WITHIN = 10_000  # rows. A longer table cannot be applied.


def totals_in(rows: Sequence[Numbered], by_formula: Collection[int]) -> set[int]:
    """A bare "Total" is one. "Total Care" is one only at the end, or if its number is the sum."""
    totals = set(by_formula)
    since_last, overall = _Sums(), _Sums()
    last = max((number for number, row in rows if len(_filled(row)) > 1), default=0)
    for index, (number, row) in enumerate(rows):
        filled = _filled(row)[:_LABEL_WITHIN]
        labels = [cell for cell in filled if isinstance(cell, str) and len(cell) <= _MAX_LABEL]
        named = [cell for cell in labels if _AT_AN_END.search(cell) or _ALONE.fullmatch(cell)]
        is_first = named[:1] == filled[:1]
        if (
            number in totals
            or (is_first and (_ALONE.fullmatch(named[0]) or (number >= last > 0 and index > 1)))
            or (named and index < _SUM_WITHIN and (since_last.are_in(row) or overall.are_in(row)))
        ):
            totals.add(number)
            since_last = _Sums()
        else:
            since_last.add(row)
            overall.add(row)
    return totals


class _Sums:
    """Of each column, under each decimal mark. Rows are parsed only once a sum is needed."""

    def __init__(self) -> None:
        self._unread: list[list[Cell]] = []
        self._sums: dict[tuple[int, str], Decimal] = {}
        self._counts: Counter[tuple[int, str]] = Counter()

    def add(self, row: list[Cell]) -> None:
        self._unread.append(row)

    def are_in(self, row: list[Cell]) -> bool:
        while self._unread:
            for key, value in _numbers(self._unread.pop()).items():
                self._sums[key] = self._sums.get(key, Decimal()) + value
                self._counts[key] += bool(value)
        # One row's sum is only its own value, so it counts only for Excel's "Kettles Total".
        least = 1 if str(_filled(row)[0]).endswith(" Total") else 2
        return any(
            self._sums.get(key) == value and self._counts[key] >= least
            for key, value in _numbers(row).items()
        )


def _numbers(row: list[Cell]) -> dict[tuple[int, str], Decimal]:
    return {
        (column, mark): value
        for column, cell in enumerate(row)
        if (amount := amount_of(cell))
        for mark, value in amount.values.items()
    }


def _filled(row: list[Cell]) -> list[Cell]:
    return [cell for cell in row if cell != ""]
