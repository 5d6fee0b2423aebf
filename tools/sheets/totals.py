"""Finds the rows that are totals of other rows. Pure.

A label alone proves little: Total Care is a product, and Suma is a person.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal

from askfirst.tools.sheets import currencies
from askfirst.tools.sheets.grid import Cell, NumberedRow, filled_columns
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


def totals_in(
    rows: Sequence[NumberedRow], by_formula: Collection[int]
) -> tuple[set[int], dict[int, str]]:
    """The numbers of the rows that are totals, and the labels of those that only may be."""
    certain, possible = set(by_formula), {}
    since_last, overall = _Sums(), _Sums()
    wide = [number for number, row in rows if len(filled_columns(row)) > 1]
    last = max(wide or [number for number, _ in rows], default=0)
    always_filled: set[int] | None = None
    for index, (number, row) in enumerate(rows):
        filled = set(filled_columns(row))
        if (column := _label_column(row)) is not None and (wide or number == last):
            # By a blank row, or by a gap in a column that the rows above all fill.
            is_set_apart = index > 0 and (
                rows[index - 1][0] + 1 < number or bool((always_filled or filled) - filled)
            )
            sums = (since_last, overall) if index < _SUM_WITHIN else ()
            adds_up = any(each.match(row, column) for each in sums)
            verdict = _is_total(row, column, adds_up, is_set_apart, is_last=number >= last)
            if verdict:
                certain.add(number)
            elif verdict is None:
                possible[number] = str(row[column])
        if number in certain:
            since_last = _Sums()
            continue
        since_last.add(row)
        overall.add(row)
        if len(filled) > 1:
            always_filled = filled if always_filled is None else always_filled & filled
    return certain, possible


def _is_total(
    row: list[Cell], column: int, adds_up: bool, is_set_apart: bool, *, is_last: bool
) -> bool | None:
    """For a row whose label, in `column`, has a word such as Total. None if a person must say."""
    is_plain = bool(_PLAIN_LABEL.fullmatch(str(row[column])))  # Total due, and not Total Care
    is_first = column == filled_columns(row)[0]
    has_figure = any(amount_of(cell) for cell in row[column:])
    has_details = any(map(_is_detail, row))  # other words, such as a name or a description
    is_where_totals_are = is_first and (is_plain or is_last)
    if adds_up and (is_plain or (is_first and (is_last or not has_details))):
        return True
    if is_first and is_plain and not has_details:
        return True
    if has_figure and is_where_totals_are and is_set_apart:
        return True
    return None if adds_up or (has_figure and is_where_totals_are) else False


def _label_column(row: list[Cell]) -> int | None:
    return next((n for n in filled_columns(row)[:_LABEL_WITHIN] if _is_label(row[n])), None)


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
