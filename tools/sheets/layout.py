"""Finds the table in a grid: its header, its rows, and the rows that are not data. Pure."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from askfirst.language import Text, with_more
from askfirst.tools.sheets.grid import Cell, Grid, NumberedRow, filled_columns, quoted, trimmed
from askfirst.tools.sheets.numbers import amount_of
from askfirst.tools.sheets.reading import unique_names
from askfirst.tools.sheets.totals import totals_in

HEADER_WITHIN = 30  # rows
TITLE_ROWS = 5
MAX_RANGES = 200  # of row numbers, for one reason
YEAR = re.compile(r"(19|20)\d\d")
_DECORATION = re.compile(r"(```|~~~)\w*|[-=_*:+| ]{3,}")
_PLACEHOLDER = re.compile(  # what people write for a number that they do not have
    r"(tb[acd]|n/?a|poa|ask|call|free|none|null|nan|same|sold out|out of stock|discontinued)\b",
    re.I,
)


@dataclass(frozen=True)
class LeftOut:
    number: int
    why: str
    cells: list[Cell]  # empty for a hidden row


@dataclass(frozen=True)
class Sheet:
    grid: Grid
    columns: list[str]
    rows: list[NumberedRow]  # a row can have more cells than the header
    left_out: list[LeftOut]
    header_number: int
    possible_totals: dict[int, str]  # labels of rows that are kept, by row number

    def omissions(self) -> list[tuple[str, str]]:
        """What was left out and why, in one line for each reason."""
        by_reason: dict[str, list[LeftOut]] = {}
        for row in self.left_out:
            by_reason.setdefault(row.why, []).append(row)
        lines = []
        for why, rows in by_reason.items():
            first = next((cell for cell in rows[0].cells if cell != ""), None)
            if first is not None:
                example = f"{quoted(first)}{', …' if rows[1:] else ''}"
                why = Text("{why} ({example})", why=why, example=example)
            lines.append((row_numbers([row.number for row in rows]), why))
        if names := self.grid.hidden_columns:
            which = Text(
                "column {names:list}", "columns {names:list}", count=len(names), names=names
            )
            lines.append((which, Text("hidden")))
        if names := self.grid.hidden_tabs:
            which = Text("tab {names:list}", "tabs {names:list}", count=len(names), names=names)
            lines.append((which, Text("hidden")))
        return lines


def find_table(grid: Grid, wanted: Collection[str] = ()) -> Sheet:
    """If the likely header lacks the `wanted` headings and another row has them, that is taken."""
    start = _likely_header(grid.rows)
    sheet = _sheet_with_header_at(grid, start)
    keys = set(map(heading_key, wanted))
    if not keys <= set(map(heading_key, sheet.columns)):
        for index, (_, row) in enumerate(grid.rows[:HEADER_WITHIN]):
            if keys <= set(map(heading_key, row)):
                return _sheet_with_header_at(grid, index)
    return sheet


def heading_key(heading: Cell) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(heading)).casefold().split())


def row_numbers(numbers: Sequence[int]) -> str:
    return Text("row {numbers}", "rows {numbers}", count=len(numbers), numbers=as_ranges(numbers))


def as_ranges(numbers: Sequence[int], limit: int = MAX_RANGES) -> str:
    runs = [
        [number for _, number in run]
        for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    ]
    named = ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs[:limit])
    return with_more(named, sum(map(len, runs[limit:])))


def _sheet_with_header_at(grid: Grid, start: int) -> Sheet:
    header_number, header = grid.rows[start]
    left_out = [LeftOut(number, Text("hidden"), []) for number in grid.hidden_rows]
    left_out += [
        LeftOut(number, Text("above the header"), row) for number, row in grid.rows[:start]
    ]
    body = []
    for number, row, why in _classified(grid.rows[start:]):
        if why:
            left_out.append(LeftOut(number, why, row))
        else:
            body.append((number, row))
    totals, possible_totals = totals_in(body, grid.sum_rows)
    left_out += [LeftOut(n, Text("a total"), row) for n, row in body if n in totals]
    body = [(number, row) for number, row in body if number not in totals]

    # In text, a row with more cells than the header line may have a value that was cut in two.
    header_width = len(trimmed(header))
    ends = {
        number: header_width if grid.delimiter and len(row) > len(header) else len(row)
        for number, row in body
    }
    filled = {n for number, row in body for n in filled_columns(row[: ends[number]])}
    names = {n: " ".join(str(name).split()) for n, name in enumerate(header) if name != ""}
    kept = sorted(filled | set(names))
    rows: list[NumberedRow] = []
    for number, row in body:
        cells = [row[n] if n < min(len(row), ends[number]) else "" for n in kept]
        rows.append((number, cells + trimmed(row[ends[number] :])))
    columns = unique_names([names.get(n, f"column {n + 1}") for n in kept])
    left_out.sort(key=lambda row: row.number)
    return Sheet(grid, columns, rows, left_out, header_number, possible_totals)


def _classified(rows: Sequence[NumberedRow]) -> Iterator[tuple[int, list[Cell], str]]:
    """Each row under the header, with the reason to leave it out, if any."""
    header = above = rows[0]  # `above` is the table's last row so far that is not a lone remark
    headings = _keys(header[1])
    is_other_table = False
    for number, row in rows[1:]:
        if _is_all_text(row) and _keys(row) == headings:
            is_other_table = False
            yield number, row, Text("the header again")
        elif number == header[0] + 1 and _is_all_text(row) and _shared_count(row, header[1]) > 1:
            yield number, row, Text("part of the header")  # under headings merged over both rows
        elif is_other_table or _starts_a_table((number, row), above, header[1]):
            is_other_table = True
            yield number, row, Text("a second table, with other headings")
        elif all(_DECORATION.fullmatch(str(cell)) for cell in row if cell != ""):
            yield number, row, Text("not data")
        elif isinstance(row[0], str) and re.match(r"(#|//) +[^\d\s]", row[0]):
            yield number, row, Text("a comment")
        else:
            above = (number, row) if len(filled_columns(row)) > 1 else above
            yield number, row, ""


def _starts_a_table(numbered: NumberedRow, above: NumberedRow, header: list[Cell]) -> bool:
    number, row = numbered
    if (
        not _is_all_text(row)
        or len(filled_columns(row)) < 2
        or any("@" in str(cell) for cell in row)
    ):
        return False
    if (shared := _shared_count(row, header)) > 1:
        return True
    if number == above[0] + 1:  # weaker evidence counts only after a blank row
        return False
    return bool(shared) or _are_headings(row, above[1])


def _are_headings(row: list[Cell], above: list[Cell]) -> bool:
    """Words wherever the row above has numbers, as in Item,Stock but not Kettle,discontinued."""
    labels = [str(cell) for cell in row if cell != ""]
    if len({label[0].islower() for label in labels}) > 1 or re.search(r"\d", "".join(labels)):
        return False
    over_numbers = [str(new) for old, new in zip(above, row, strict=False) if amount_of(old)]
    return bool(over_numbers) and all(
        label[:1].isalpha() and not _PLACEHOLDER.match(label) for label in over_numbers
    )


def _keys(row: list[Cell]) -> list[str]:
    return [heading_key(cell) for cell in trimmed(row)]


def _shared_count(row: list[Cell], other: list[Cell]) -> int:
    return len(set(_keys(row)) & set(_keys(other)) - {""})


def _likely_header(rows: Sequence[NumberedRow]) -> int:
    """The first row of words that is as full as the table's usual row, unless it is a title."""
    counts = Counter(len(filled_columns(row)) for _, row in rows[:200])
    usual = max(counts, key=lambda n: (n > 1 and counts[n] > 1, counts[n], n))
    top = rows[:HEADER_WITHIN]
    text_rows = [
        index
        for index, (_, row) in enumerate(top)
        if _is_all_text(row) and not re.match(r"#.|.*:$|```", str(row[0]))
    ]
    full = [index for index in text_rows if len(filled_columns(top[index][1])) >= usual]
    first_full = next((i for i, (_, row) in enumerate(top) if len(filled_columns(row)) >= usual), 0)
    if not full:  # the rows may have remarks in a column with no heading
        is_headed = first_full - 1 in text_rows and len(filled_columns(top[first_full - 1][1])) > 1
        return first_full - 1 if is_headed else first_full
    start = full[0]
    for index in full[1:]:
        if index - start <= TITLE_ROWS and _is_header_below_title(rows, index, start):
            return index
    return start


def _is_header_below_title(rows: Sequence[NumberedRow], index: int, title: int) -> bool:
    """Whether this row has a blank row above it, and is a row of new labels over figures."""
    number, row = rows[index]
    if index + 1 == len(rows) or rows[index - 1][0] + 1 == number:
        return False
    if _shared_count(row, rows[title][1]):
        return False  # a second table
    has_figures = any(re.search(r"[\d@]", str(cell)) for cell in rows[index + 1][1])
    is_labels = not any(re.search(r"@|^\S*\d\S*$", str(cell)) for cell in row)
    # Under a header, a row with a number is data. Under a title it is at most a date or a year.
    is_after_data = any(
        amount_of(cell) and not YEAR.fullmatch(str(cell))
        for _, between in rows[title + 1 : index]
        for cell in between
    )
    return has_figures and is_labels and not is_after_data


def _is_all_text(row: list[Cell]) -> bool:
    return all(isinstance(cell, str) and not re.fullmatch(r"[\d\W]{2,}|\d", cell) for cell in row)
