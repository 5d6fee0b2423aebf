"""CSV and xlsx files as a header and numbered rows. Pure."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any

from askfirst.tools.settings import decoded

MAX_CELLS = 2_000_000
MAX_UNPACKED_BYTES = 300_000_000
MAX_SHEETS = 10
HEADER_WITHIN = 30  # rows
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "cp949", "gb18030"]

Cell = str | int | float | bool  # only a workbook has typed cells
Numbered = tuple[int, list[Cell]]


class Unreadable(Exception):
    """The message completes "I could not read FILE: …"."""


@dataclass(frozen=True)
class Sheet:
    columns: list[str]
    rows: list[Numbered]  # by the numbers that a spreadsheet shows; a row can have cells to spare
    title: str = ""  # of the tab, in a workbook that has several


def text_of(data: bytes) -> str:
    try:
        text = decoded(data)
    except ValueError:
        from charset_normalizer import from_bytes

        guesses = list(from_bytes(data, cp_isolation=_CODE_PAGES))
        if not guesses:
            raise Unreadable("its encoding is not one that I know. Save it as UTF-8") from None
        # Among guesses that read equally well, the commoner code page is the likelier.
        if "\0" in str(guesses[0]):
            raise Unreadable("it holds bytes that are not text") from None
        western = [
            g
            for g in guesses
            if "cp1252" in g.could_be_from_charset and g.chaos <= guesses[0].chaos
        ]
        text = decoded(str((western or guesses)[0]).encode())
    if "\0" in text:
        raise Unreadable("it holds bytes that are not text")
    return text


def from_csv(text: str) -> Sheet:
    stated = re.match(r'"?sep=(.)"?\n', text)
    text = text[stated.end() :] if stated else text
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    delimiter = stated[1] if stated else max("\t;,|", key=lambda mark: _fit(text, mark))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=False)
    rows = list(reader)
    if rows and "\n" in "".join(rows[-1]) and text.count('"') % 2:
        raise Unreadable(f"row {len(rows)} opens a quote that is never closed")
    if sheet := _shaped(rows):
        return sheet
    raise Unreadable("it is empty")


def from_xlsx(data: bytes) -> list[Sheet]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise Unreadable(f"it unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB")
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            tabs: list[Any] = [tab for tab in book.worksheets if tab.sheet_state == "visible"]
            for tab in tabs:
                tab.reset_dimensions()  # some programs write them wrongly
            read = [(tab.title, _shaped(map(_typed, row) for row in tab.rows)) for tab in tabs]
    except Unreadable:
        raise
    except Exception:  # a damaged file fails in many ways
        raise Unreadable("it is damaged, has a password, or is not a workbook") from None
    filled = [(title, sheet) for title, sheet in read if sheet]
    if not 0 < len(filled) <= MAX_SHEETS:
        raise Unreadable(f"it has more than {MAX_SHEETS} tabs" if filled else "it is empty")
    return [Sheet(s.columns, s.rows, title if len(filled) > 1 else "") for title, s in filled]


def _fit(text: str, delimiter: str) -> tuple[bool, int, int]:
    """How like a table the first lines are, if they are split at this mark."""
    sample = csv.reader(io.StringIO(text[:200_000]), delimiter=delimiter, skipinitialspace=True)
    widths = Counter(len(row) for row in islice(sample, 200) if len(row) > 1)
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return count > 0, count, width


def _typed(cell: Any) -> Cell:
    value = cell.value
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date | time | timedelta):
        return str(value) if isinstance(value, timedelta) else value.isoformat()
    if isinstance(value, float):
        value = float(f"{value:.15g}")  # as many digits as Excel shows
        value = int(value) if value.is_integer() and abs(value) < 1e15 else value
    if type(value) is int and re.fullmatch("0{2,}", cell.number_format or ""):
        return f"{value:0{len(cell.number_format)}}"  # a code, shown with its zeros
    return "" if value is None else value


def _shaped(raw: Iterable[Iterable[Cell]]) -> Sheet | None:
    rows: list[Numbered] = []
    size = 0
    for number, cells in enumerate(raw, 1):
        row = [c.strip().strip("\u200b\ufeff") if isinstance(c, str) else c for c in cells]
        while row and row[-1] == "":
            row.pop()
        if (size := size + len(row) + 1) > MAX_CELLS:
            raise Unreadable(f"it has more than {MAX_CELLS:,} cells")
        rows += [(number, row)] * bool(row)
    if not rows:
        return None
    start = _header_of(rows)
    header = rows[start][1]
    body = [(number, row) for number, row in rows[start + 1 :] if row != header]
    filled = {n for _, row in body for n, cell in enumerate(row) if cell != ""}
    kept = [n for n, name in enumerate(header) if name != "" or n in filled]
    names = distinct([" ".join(str(header[n]).split()) or f"column {n + 1}" for n in kept])

    def aligned(row: list[Cell]) -> list[Cell]:
        return [row[n] if n < len(row) else "" for n in kept] + row[len(header) :]

    return Sheet(names, [(number, aligned(row)) for number, row in body])


def _header_of(rows: Sequence[Numbered]) -> int:
    """The first row of words that is as full as the table's usual row. Above it is a title."""

    def fullness(row: list[Cell]) -> int:
        return sum(cell != "" for cell in row)

    usual = max(Counter(fullness(row) for _, row in rows[:200]).items(), key=lambda p: p[::-1])[0]
    top = rows[:HEADER_WITHIN]
    for index, (_, row) in enumerate(top):
        is_words = all(isinstance(c, str) and not re.fullmatch(r"[\d\W]+", c) for c in row)
        if is_words and fullness(row) >= usual and not re.match(r"#.|.*:$", str(row[0])):
            return index
    return next((index for index, (_, row) in enumerate(top) if fullness(row) >= usual), 0)


def distinct(names: Sequence[str]) -> list[str]:
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return result
