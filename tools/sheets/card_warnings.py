"""Warnings for the card, about ambiguities in a sheet that only a person can resolve. Pure."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal

from askfirst.tools.sheets.grid import Cell, quoted
from askfirst.tools.sheets.layout import Sheet
from askfirst.tools.sheets.numbers import amount_of
from askfirst.tools.tool import Json

MAX_WORDS = 6  # quoted to check an encoding
MAX_TOTALS = 3
_YEAR = re.compile(r"(19|20)\d\d")


def about_header(sheet: Sheet, indexes: Sequence[int]) -> list[str]:
    """A list with no header would lose its first row."""
    for index in indexes:
        heading = sheet.columns[index]
        if any(_are_alike(heading, row[index]) for _, row in sheet.rows[:5]):
            return [
                f"Row {sheet.header_number} ({quoted(heading)}) is read as the header, and is "
                "not applied. If it is data, put a header above it."
            ]
    return []


def about_duplicate_headings(sheet: Sheet, indexes: Sequence[int]) -> list[str]:
    """Two tables side by side may have the same headings, and only one is applied."""
    names = [re.sub(r" \(\d\d?\)$", "", column) for column in sheet.columns]  # without " (2)"
    unread = {name for index, name in enumerate(names) if index not in indexes}
    repeated = " and ".join(dict.fromkeys(quoted(names[p]) for p in indexes if names[p] in unread))
    return [f"Other columns are also headed {repeated}. They are not read."] if repeated else []


def about_encoding(sheet: Sheet, indexes: Sequence[int]) -> list[str]:
    """Quote words with different letters, since a wrong code page still gets some right."""
    if not sheet.grid.code_page:
        return []
    text = " ".join(str(row[index]) for _, row in sheet.rows for index in indexes)
    words: list[str] = []
    for word in dict.fromkeys(text.split()):
        if len(words) < MAX_WORDS and any(
            not c.isascii() and c not in "".join(words) for c in word
        ):
            words.append(word)
    if not words:
        return []
    return [
        f"The file is not UTF-8, so its encoding is a guess. If {quoted(' '.join(words), 120)} "
        "is garbled, save it as CSV UTF-8."
    ]


def about_totals(sheet: Sheet, rows: Mapping[int, Json], amounts: Sequence[str]) -> list[str]:
    """`rows` has the arguments of each row that could be read. `amounts` name the numbers."""
    labelled = {number: label for number, label in sheet.possible_totals.items() if number in rows}
    warnings = [
        f"Row {number} ({quoted(label)}) is read like the other rows. Is it a total?"
        for number, label in list(labelled.items())[-MAX_TOTALS:]
    ]
    if len(rows) <= 3 or max(rows) in labelled:
        return warnings
    for name in amounts:  # its label may be a word that we do not know
        *above, last = (Decimal(str(arguments.get(name, 0))) for arguments in rows.values())
        if last == sum(above) and sum(map(bool, above)) > 2:
            return [*warnings, f"Row {max(rows)} is the sum of the rows above it. Is it a total?"]
    return warnings


def _are_alike(heading: str, cell: Cell) -> bool:
    """Both numbers, both addresses, or codes or dates of one shape. A year may be a heading."""
    if amount_of(heading):
        return bool(amount_of(cell)) and not _YEAR.fullmatch(heading)
    if re.search(r"\w@\w", heading):
        return "@" in str(cell)
    return bool(re.search(r"\d", heading)) and _shape(heading) == _shape(str(cell))


def _shape(text: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", text))
