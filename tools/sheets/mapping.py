"""Converts a sheet's rows to a tool's arguments, with notes that let a person check them. Pure."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Self

from askfirst.language import Text
from askfirst.tools.registry import suggestion
from askfirst.tools.sheets import cells, currencies, dates
from askfirst.tools.sheets.cells import NUMERIC, TEMPORAL, TEXTUAL, Type
from askfirst.tools.sheets.grid import Cell, Formatted, NumberedRow, quoted
from askfirst.tools.sheets.layout import YEAR, Sheet, heading_key
from askfirst.tools.sheets.numbers import NumberColumn, Percent, amount_of, marks_in
from askfirst.tools.tool import InvalidArguments, Json

_CURRENCY_NAMES = ("currency", "currency_code", "currencyCode")
_NOTE = re.compile(r"(note|comment|remark|reason|memo)s?$", re.I)
_TOO_MANY_CELLS = Text(
    "It has more cells than the header. Put quotes around a value that holds the "
    "separator, or give the last column a heading."
)
MAX_WORDS = 6  # quoted to check an encoding
MAX_TOTALS = 3  # rows that a card asks about


@dataclass(frozen=True)
class Row:
    number: int
    arguments: Json
    problem: str = ""  # why it could not be read
    cell_texts: dict[str, str] = field(default_factory=dict)  # cell text that parsing changed


@dataclass(frozen=True)
class ParsedSheet:
    rows: list[Row]
    columns: dict[str, str]  # for each parameter: its heading, and its currency
    left_out: list[tuple[str, str]]  # what, and why
    rows_left_out: int
    warnings: list[str]


def read_rows(
    sheet: Sheet, schema: Json, columns: Mapping[str, str], fixed: Json, percent: Percent | None
) -> ParsedSheet:
    """Raises InvalidArguments if the mapping does not fit the tool or the sheet."""
    fields = schema.get("properties", {})
    required = set(schema.get("required", ())) - set(fixed)
    for name in (*columns, *fixed):
        lookup("columns", name, fields)
    if missing := required - set(columns):
        raise InvalidArguments([("columns", f"The tool also needs {', '.join(sorted(missing))}")])
    if not columns:
        raise InvalidArguments([("columns", "Name at least one column")])
    indexes = {name: _index_of(columns[name], sheet) for name in fields if name in columns}
    mapped = [_Column(name, fields[name], index, sheet) for name, index in indexes.items()]
    for column in mapped:
        column.detect_format(mapped, sheet, percent)
    rows = [_row(numbered, mapped, fixed, required, sheet) for numbered in sheet.rows]
    has_currency = any(name in columns or name in fixed for name in _CURRENCY_NAMES)
    readable = {row.number: row.arguments for row in rows if not row.problem}
    amounts = [c.name for c in mapped[1:] if c.type in NUMERIC]
    warnings = [
        *_about_header(sheet, [c.index for c in mapped]),
        *_about_duplicate_headings(sheet, [c.index for c in mapped]),
        # Only text columns need this: any other cell is rejected if it is garbled.
        *_about_encoding(sheet, [c.index for c in mapped if c.type in TEXTUAL]),
        *_about_totals(sheet, readable, amounts),
    ]
    if not has_currency:
        warnings += [warning for column in mapped if (warning := column.currency_warning)]
    return ParsedSheet(
        rows,
        {c.name: c.heading if has_currency else c.heading_with_unit for c in mapped},
        sheet.omissions(),
        len(sheet.left_out),
        warnings,
    )


def lookup(key: str, name: str, known: Mapping[str, Any]) -> Any:
    if name not in known:
        close = suggestion(name, known) or f" There are: {', '.join(list(known)[:30])}"
        raise InvalidArguments([(key, f"There is no {name[:100]} to use here.{close}")])
    return known[name]


def _index_of(heading: str, sheet: Sheet) -> int:
    if heading in sheet.columns:
        return sheet.columns.index(heading)
    keys = [heading_key(column) for column in sheet.columns]
    if keys.count(heading_key(heading)) > 1:
        problem = f"Several columns are called {heading}. Spell it exactly"
        raise InvalidArguments([("columns", problem)])
    return int(lookup("columns", heading_key(heading), {key: n for n, key in enumerate(keys)}))


class _Column:
    """One column, read as one parameter."""

    def __init__(self, name: str, field: Json, index: int, sheet: Sheet) -> None:
        self.name, self.index, self.heading = name, index, sheet.columns[index]
        self.type, self._choices = cells.type_of(field), cells.choices_of(field)
        self.cells = [row[index] for _, row in sheet.rows]
        self._tool_currency = currencies.named_in(field.get("description", ""))
        self._unit = ""
        self._numbers: NumberColumn | None = None
        self._date_orders: set[str] = set()

    def detect_format(self, mapped: Sequence[Self], sheet: Sheet, percent: Percent | None) -> None:
        """Learn from the whole sheet how numbers and dates are written."""
        if self.type in TEMPORAL:
            nearby = (cell for other in mapped if other.type in TEMPORAL for cell in other.cells)
            self._date_orders = dates.orders_in(self.cells) or dates.orders_in(nearby)
        elif self.type in NUMERIC:
            # An unmapped column may hold versions or lists, so only whole numbers rely on one.
            indexes = [other.index for other in mapped if other.type in NUMERIC]
            others = range(len(sheet.columns)) if self.type is Type.INTEGER else indexes
            marks = (mark for n in others for mark in marks_in(row[n] for _, row in sheet.rows))
            currency = currencies.named_in(self.heading)
            self._numbers = NumberColumn(self.cells, currency, self._tool_currency, marks, percent)
            self._unit = self._numbers.unit

    @property
    def heading_with_unit(self) -> str:
        return (
            self.heading
            if self._unit in self.heading
            else Text("{heading} (in {unit})", heading=self.heading, unit=self._unit)
        )

    @property
    def currency_warning(self) -> str:
        unit, wanted = self._unit, self._tool_currency
        if not wanted or not unit or currencies.agree(unit, wanted):
            return ""
        return Text(
            "{heading} is in {unit}, but the tool takes {wanted}. Nothing is converted.",
            heading=self.heading,
            unit=unit,
            wanted=wanted,
        )

    def read(self, cell: Cell, currency: str) -> Any:
        cell = cells.usable(cell)
        if self._numbers:
            if self.type is Type.INTEGER and re.fullmatch(r"# ?[0-9]{1,30}", str(cell)):
                return int(str(cell)[1:])  # an order's number, as shops write it
            cells.check_digits(cell)
            number = self._numbers.read(cell, currency)
            amount = amount_of(cell)
            if amount and currencies.code_of(amount.unit) and re.search("(^|_)cents$", self.name):
                raise ValueError(
                    Text("{cell} is not in cents, as the tool needs", cell=quoted(cell))
                )
            return cells.as_json(number, self.type, cell)
        if self.type in TEMPORAL:
            return dates.read(cell, self._date_orders, has_time=self.type is Type.DATETIME)
        if self.type is Type.CHOICE:
            return cells.choice(cell, self._choices)
        return cells.READERS.get(self.type, cells.text)(cell)

    def original_text(self, cell: Cell, value: Any) -> str:
        """The cell's own text. Empty if it looks the same as the parsed value."""
        text = str(cell)
        if isinstance(cell, Formatted) and cell.stored and cell.number:
            return f"{text} (≈ {cell.stored})"
        if self.type in NUMERIC and re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", text, re.A):
            amount = amount_of(cell)
            is_plain = amount and not amount.is_ambiguous and Decimal(text) == Decimal(str(value))
            return "" if is_plain else text
        if self.type is Type.JSON or isinstance(cell, bool) or text in (value, json.dumps(value)):
            return ""
        return text


def _row(
    numbered: NumberedRow, mapped: Sequence[_Column], fixed: Json, required: set[str], sheet: Sheet
) -> Row:
    number, row = numbered
    arguments, problems, cell_texts = dict(fixed), [], {}
    if len(row) > len(sheet.columns) and _may_be_split(row, mapped, sheet):
        problems.append(_TOO_MANY_CELLS)
    elif whole := _number_split_into_note(row, mapped, sheet):
        problems.append(
            Text(
                "{whole} may be one number, cut at its comma. Put it in quotes.",
                whole=quoted(whole),
            )
        )
    empty = [column for column in mapped if row[column.index] == ""]
    needed = [c for c in empty if c.name in required]
    if missing := empty if len(empty) == len(mapped) else needed:
        problems.append(
            Text("It has nothing under {headings:or}.", headings=[c.heading for c in missing])
        )
    given = fixed | {c.name: row[c.index] for c in mapped if row[c.index] != ""}
    named = next((str(given[name]) for name in _CURRENCY_NAMES if name in given), "")
    currency = currencies.code_of(named) or currencies.code_of(named.upper())
    for column in mapped:
        if (cell := row[column.index]) == "":
            continue
        try:
            arguments[column.name] = value = column.read(cell, currency)
            if text := column.original_text(cell, value):
                cell_texts[column.name] = text
        except ValueError as error:
            arguments[column.name] = str(cell)
            problems.append(Text("{heading}: {error}.", heading=column.heading, error=error))
    return Row(
        number, arguments, Text("{problems}", problems=problems) if problems else "", cell_texts
    )


def _may_be_split(row: list[Cell], mapped: Sequence[_Column], sheet: Sheet) -> bool:
    """Whether a row's extra cell could be half of a value, as in A,1,200, and not a remark.

    A split moves the later cells one to the right. So the row is intact if its last mapped cell
    has that column's type, and the next cell does not.
    """
    last = max(mapped, key=lambda column: column.index)
    if sheet.grid.delimiter == "\t" and not amount_of(row[-1]):
        return False  # nobody types a tab into a value
    if last.type in TEXTUAL:
        return row[len(sheet.columns)] != ""
    following = str(row[last.index + 1])
    return bool(row[last.index] == "" or re.match(r"\W*\d", following) or amount_of(following))


def _number_split_into_note(row: list[Cell], mapped: Sequence[_Column], sheet: Sheet) -> str:
    """Find the 1,200 in A,1,200 under sku,price,note. Such a split leaves no extra cell."""
    if sheet.grid.delimiter != ",":
        return ""
    for column in mapped:
        following = column.index + 1
        if column.type in NUMERIC and any(map(_NOTE.match, sheet.columns[following:][:1])):
            whole = f"{row[column.index]},{row[following]}"
            if re.fullmatch(r"\D*\d+,(\d\d|\d{3}(\.\d+)?)[^\d%]*", whole) and amount_of(whole):
                return whole
    return ""


# Warnings for the card, about ambiguities that only a person can resolve.


def _about_header(sheet: Sheet, indexes: Sequence[int]) -> list[str]:
    """A list with no header would lose its first row."""
    for index in indexes:
        heading = sheet.columns[index]
        if any(_are_alike(heading, row[index]) for _, row in sheet.rows[:5]):
            return [
                Text(
                    "Row {header_number} ({heading}) is read as the header, and is not "
                    "applied. If it is data, put a header above it.",
                    header_number=sheet.header_number,
                    heading=quoted(heading),
                )
            ]
    return []


def _about_duplicate_headings(sheet: Sheet, indexes: Sequence[int]) -> list[str]:
    """Two tables side by side may have the same headings, and only one is applied."""
    names = [re.sub(r" \(\d\d?\)$", "", column) for column in sheet.columns]  # without " (2)"
    unread = {name for index, name in enumerate(names) if index not in indexes}
    if repeated := list(dict.fromkeys(quoted(names[p]) for p in indexes if names[p] in unread)):
        return [
            Text("Other columns are also headed {names:and}. They are not read.", names=repeated)
        ]
    return []


def _about_encoding(sheet: Sheet, indexes: Sequence[int]) -> list[str]:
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
    sample = quoted(" ".join(words), 120)
    return [
        Text(
            "The file is not UTF-8, so its encoding is a guess. If {sample} is garbled, save "
            "it as CSV UTF-8.",
            sample=sample,
        )
    ]


def _about_totals(sheet: Sheet, rows: Mapping[int, Json], amounts: Sequence[str]) -> list[str]:
    """`rows` has the arguments of each row that could be read. `amounts` name the numbers."""
    labelled = {number: label for number, label in sheet.possible_totals.items() if number in rows}
    warnings: list[str] = [
        Text(
            "Row {number} ({label}) is read like the other rows. Is it a total?",
            number=number,
            label=quoted(label),
        )
        for number, label in list(labelled.items())[-MAX_TOTALS:]
    ]
    if len(rows) <= 3 or max(rows) in labelled:
        return warnings
    for name in amounts:  # its label may be a word that we do not know
        *above, last = (Decimal(str(arguments.get(name, 0))) for arguments in rows.values())
        if last == sum(above) and sum(map(bool, above)) > 2:
            return [
                *warnings,
                Text(
                    "Row {number} is the sum of the rows above it. Is it a total?", number=max(rows)
                ),
            ]
    return warnings


def _are_alike(heading: str, cell: Cell) -> bool:
    """Both numbers, both addresses, or codes or dates of one shape. A year may be a heading."""
    if amount_of(heading):
        return bool(amount_of(cell)) and not YEAR.fullmatch(heading)
    if re.search(r"\w@\w", heading):
        return "@" in str(cell)
    return bool(re.search(r"\d", heading)) and _shape(heading) == _shape(str(cell))


def _shape(text: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", text))
