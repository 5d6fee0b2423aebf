"""A file's cells as a person saw them, before the header is identified."""

import json
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from askfirst.language import Text

MAX_CELLS = 2_000_000
# Zero-width spaces and direction marks, which come along when a value is copied.
_INVISIBLE = "\u200b\u2060\ufeff\u200e\u200f\u202a\u202b\u202c\u202d\u202e"


class UnreadableFile(Exception):
    """The message completes "I could not read FILE: …"."""


class Formatted(NamedTuple):
    """A workbook's cell whose bare value is not what a person sees."""

    text: str
    number: str = ""  # the number that it shows, written like 1234.50
    unit: str = ""  # a currency, %, or other words of its format
    stored: str = ""  # the whole value, if the format shows only a part of it
    problem: str = ""  # why it cannot be used; it follows the cell's text in a sentence
    is_merged: bool = False  # with cells of other rows

    def __str__(self) -> str:
        return self.text


Cell = str | int | float | bool | Formatted  # only a workbook has cells that are not str
NumberedRow = tuple[int, list[Cell]]  # by the number that a spreadsheet shows


@dataclass(frozen=True)
class Grid:
    rows: list[NumberedRow]  # the visible rows that are not blank
    title: str = ""  # of the tab, in a workbook that has several
    delimiter: str = ""  # empty for a workbook
    code_page: str = ""  # the guessed encoding, if the file is not Unicode
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[str] = field(default_factory=list)  # their letters
    hidden_tabs: list[str] = field(default_factory=list)
    sum_rows: list[int] = field(default_factory=list)  # with a formula that sums its column

    def dumps(self) -> bytes:
        """In pieces, because one call of `json.dumps` holds up every thread until it returns."""
        pieces = (self.rows[start : start + 1_000] for start in range(0, len(self.rows), 1_000))
        rows = ", ".join(json.dumps(piece)[1:-1] for piece in pieces)
        rest = json.dumps({name: value for name, value in vars(self).items() if name != "rows"})
        return zlib.compress(f'{{"rows": [{rows}], {rest[1:]}'.encode(), level=1)

    @classmethod
    def loads(cls, data: bytes) -> "Grid":
        """Storage format 1 did not compress it."""
        stored: dict[str, Any] = json.loads(
            data if data.startswith(b"{") else zlib.decompress(data)
        )
        rows: list[NumberedRow] = [
            (number, [Formatted(*cell) if isinstance(cell, list) else cell for cell in row])
            for number, row in stored["rows"]
        ]
        if columns := stored.pop("columns", None):  # version 0.1.0 stored the header apart
            rows.insert(0, (rows[0][0] - 1 if rows else 1, columns))
            stored["delimiter"] = ","
        return replace(cls(**stored), rows=rows)


def filled_rows(raw: Iterable[Iterable[Cell]]) -> Iterator[NumberedRow]:
    size = 0
    for number, cells in enumerate(raw, 1):
        row = [c.strip().strip(_INVISIBLE).strip() if isinstance(c, str) else c for c in cells]
        if (size := size + len(trimmed(row)) + 1) > MAX_CELLS:
            raise UnreadableFile(Text("it has more than {limit:,} cells", limit=MAX_CELLS))
        if any(cell != "" for cell in row):
            yield number, row


def filled_columns(row: list[Cell]) -> list[int]:
    return [column for column, cell in enumerate(row) if cell != ""]


def trimmed(row: list[Cell]) -> list[Cell]:
    end = len(row)
    while end and row[end - 1] == "":
        end -= 1
    return row[:end]


def quoted(cell: Cell, limit: int = 60) -> str:
    text = str(cell)
    return f'"{text}"' if len(text) <= limit else f'"{text[: limit - 1]}…"'
