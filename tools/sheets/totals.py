"""Finds the rows that are totals of other rows. Pure.

A label alone proves little: Total Care is a product, and Suma is a person.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal

from askfirst.tools.sheets import currencies
from askfirst.tools.sheets.grid import Cell, NumberedRow
from askfirst.tools.sheets.numbers import amount_of

_WORD = (
    r"(?:(?:grand|sub|sous)[ -]?)?(?:totals?|totale|totaal|totalt|totaux)|sum|average|"
    r"(?:gesamt|zwischen|end)?summe|gesamt(?:betrag|ergebnis)?|insgesamt|somme|summa|"
    r"jumlah|razem|celkem|összesen|yhteensä|toplam|итого|всего|σύνολο|合計|合计|総計|总计|小計|小计|합계"
)
_QUALIFIER = (
    r"amount|price|cost|value|due|to pay|net|gross|incl?|excl?|ht|ttc|for|of|général|general|"
    r"geral|january|february|march|april|may|june|july|august|september|october|november|december"
)
_PLAIN_LABEL = re.compile(
    rf"\W*(?:{_WORD})(?:\W*(?:\(.*\)\W*)?|\s*:.*|\s+(?:{_QUALIFIER})\b.*)", re.I
)
_POSSIBLE_LABEL = re.compile(rf"^(?:{_WORD}|suma|soma)(?:[\s:]|$)|\s(?:{_WORD}):?$", re.I)
_MAX_LABEL = 80
_LABEL_WITHIN = 3  # filled cells, from the left
_SUM_WITHIN = 10_000  # rows. A longer table cannot be applied.


@dataclass(frozen=True)
class Totals:
    certain: set[int]  # row numbers
    possible: dict[int, str]  # rows that stay in the table, with their labels


def totals_in(rows: Sequence[NumberedRow], by_formula: Collection[int]) -> Totals:
    totals = Totals(set(by_formula), {})
    since_last, overall = _Sums(), _Sums()
    wide = [number for number, row in rows if len(_filled_columns(row)) > 1]
    last = max(wide or [number for number, _ in rows], default=0)
    always_filled: set[int] | None = None
    for index, (number, row) in enumerate(rows):
        filled = set(_filled_columns(row))
        if (column := _label_column(row)) is not None and (wide or number == last):
            evidence = _Evidence(
                is_plain=bool(_PLAIN_LABEL.fullmatch(str(row[column]))),
                is_first=column == min(filled),
                is_last=number >= last,
                has_figure=any(amount_of(cell) for cell in row[column:]),
                has_details=any(map(_is_detail, row)),
                is_set_apart=index > 0
                and (rows[index - 1][0] + 1 < number or bool((always_filled or filled) - filled)),
                adds_up=index < _SUM_WITHIN
                and (since_last.match(row, column) or overall.match(row, column)),
            )
            if evidence.is_total:
                totals.certain.add(number)
            elif evidence.is_possible_total:
                totals.possible[number] = str(row[column])
        if number in totals.certain:
            since_last = _Sums()
            continue
        since_last.add(row)
        overall.add(row)
        if len(filled) > 1:
            always_filled = filled if always_filled is None else always_filled & filled
    return totals


@dataclass(frozen=True)
class _Evidence:
    """The evidence on whether a row is a total, given that its label has a word such as Total."""

    is_plain: bool  # Total or Total due, and not Total Care
    is_first: bool  # nothing stands before the label
    is_last: bool
    has_figure: bool
    has_details: bool  # other words, such as a name or a description
    is_set_apart: bool  # by a blank row, or by a gap in a column that the rows above all fill
    adds_up: bool

    @property
    def is_total(self) -> bool:
        if self.adds_up and (self.is_plain or (self.is_first and not self.has_details)):
            return True
        if not self.is_first:
            return False
        if self.is_plain:
            return not self.has_details or (self.has_figure and self.is_set_apart)
        return self.is_last and (self.adds_up or (self.has_figure and self.is_set_apart))

    @property
    def is_possible_total(self) -> bool:
        is_where_totals_are = self.is_first and (self.is_plain or self.is_last)
        return self.adds_up or (self.has_figure and is_where_totals_are)


def _filled_columns(row: list[Cell]) -> list[int]:
    return [column for column, cell in enumerate(row) if cell != ""]


def _label_column(row: list[Cell]) -> int | None:
    return next((n for n in _filled_columns(row)[:_LABEL_WITHIN] if _is_label(row[n])), None)


def _is_label(cell: Cell) -> bool:
    if not isinstance(cell, str) or len(cell) > _MAX_LABEL:
        return False
    return bool(_PLAIN_LABEL.fullmatch(cell) or _POSSIBLE_LABEL.search(cell))


def _is_detail(cell: Cell) -> bool:
    text = str(cell)
    return text[:1].isalpha() and not (
        _is_label(cell) or amount_of(cell) or currencies.code_of(text)
    )


class _Sums:
    """Running sums for each column and decimal mark. Rows are parsed only when a sum is needed."""

    def __init__(self) -> None:
        self._unread: list[list[Cell]] = []
        self._sums: dict[tuple[int, str], Decimal] = {}
        self._counts: Counter[tuple[int, str]] = Counter()

    def add(self, row: list[Cell]) -> None:
        self._unread.append(row)

    def match(self, row: list[Cell], label_column: int) -> bool:
        """Whether a cell right of the label equals its sum. On the left, ids 1, 2, 3 would too."""
        while self._unread:
            for key, value in _numbers(self._unread.pop()).items():
                self._sums[key] = self._sums.get(key, Decimal()) + value
                self._counts[key] += bool(value)
        # One row's sum is only its own value, so it counts only for Excel's "Kettles Total".
        least = 1 if str(row[label_column]).endswith(" Total") else 2
        return any(
            self._sums.get(key) == value and self._counts[key] >= least
            for key, value in _numbers(row).items()
            if key[0] > label_column
        )


def _numbers(row: list[Cell]) -> dict[tuple[int, str], Decimal]:
    return {
        (column, mark): value
        for column, cell in enumerate(row)
        if (amount := amount_of(cell))
        for mark, value in amount.values.items()
    }
