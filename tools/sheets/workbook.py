"""Reads an xlsx file into a grid for each visible tab. Pure."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, time, timedelta
from typing import Any

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.xml.functions import iterparse

from askfirst.language import N_, Text
from askfirst.tools.sheets import formats
from askfirst.tools.sheets.grid import (
    MAX_CELLS,
    Cell,
    Formatted,
    Grid,
    UnreadableFile,
    filled_rows,
    trimmed,
)

MAX_UNPACKED_BYTES = 300_000_000
MAX_TABS = 10
MAX_COLUMNS = 16_384  # as in Excel
_NOT_CALCULATED = N_(
    "is a formula with no saved result. Open the file in a spreadsheet, and save it"
)
_SUM = re.compile(r"(?:SUM|SUBTOTAL|AVERAGE)\((?:\d+,)?\$?([A-Z]+)\$?\d+:\$?\1\$?\d+\)", re.I)
_TABLE_SUM = re.compile(r"SUBTOTAL\(\d+,[^()]*\[[^()]*\]\)", re.I)  # an Excel table's total row

Position = tuple[int, int]  # row and column, from 1


@dataclass
class _Markup:
    """What openpyxl leaves out when it streams a tab's values."""

    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    sum_rows: set[int] = field(default_factory=set)
    not_calculated: dict[Position, str] = field(default_factory=dict)
    merged: dict[Position, Position] = field(default_factory=dict)  # to the cell that has the value


def from_xlsx(data: bytes) -> list[Grid]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise UnreadableFile(
                    Text("it unpacks to over {limit} MB", limit=MAX_UNPACKED_BYTES // 10**6)
                )
            # Programs that cannot calculate save 0 for each formula, and set this.
            is_stale = any(
                re.search(rb'fullCalcOnLoad="(1|true)"', archive.read(name))
                for name in archive.namelist()
                if name.endswith("workbook.xml")
            )
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            hidden = [tab.title for tab in book.worksheets if tab.sheet_state != "visible"]
            grids = [_grid(tab, is_stale) for tab in book.worksheets if tab.title not in hidden]
    except UnreadableFile:
        raise
    except Exception:  # a damaged file fails in many ways
        raise UnreadableFile(Text("it is damaged, has a password, or is not a workbook")) from None
    filled = [grid for grid in grids if grid.rows]
    if not 0 < len(filled) <= MAX_TABS:
        raise UnreadableFile(
            Text("it has more than {limit} tabs", limit=MAX_TABS) if filled else Text("it is empty")
        )
    return [
        replace(grid, title=grid.title if len(filled) > 1 else "", hidden_tabs=hidden)
        for grid in filled
    ]


def _grid(tab: Any, is_stale: bool) -> Grid:
    tab.reset_dimensions()  # some programs write them wrongly
    markup = _markup(tab, is_stale)
    rows, hidden_rows, hidden_columns = [], [], set()
    for number, cells in filled_rows(_rows(tab, markup)):
        visible = []
        for column, cell in enumerate(cells, 1):
            if column not in markup.hidden_columns:
                visible.append(cell)
            elif cell != "":
                hidden_columns.add(column)
        if number in markup.hidden_rows:
            hidden_rows.append(number)
        elif visible := trimmed(visible):
            rows.append((number, visible))
    return Grid(
        rows,
        tab.title,
        hidden_rows=hidden_rows,
        hidden_columns=[get_column_letter(column) for column in sorted(hidden_columns)],
        sum_rows=sorted(markup.sum_rows),
    )


def _rows(tab: Any, markup: _Markup) -> Iterator[list[Cell]]:
    merged_in: dict[int, list[int]] = {}
    for number, column in markup.merged:
        merged_in.setdefault(number, []).append(column)
    anchors: dict[Position, Cell] = {}
    for number, cells in enumerate(tab.rows, 1):
        row = [
            _shown(cell, markup.not_calculated.get((number, column)))
            for column, cell in enumerate(cells, 1)
        ]
        for column in merged_in.get(number, ()):
            row += [""] * (column - len(row))
            value = anchors.setdefault(markup.merged[number, column], row[column - 1])
            row[column - 1] = value if isinstance(value, str) else _formatted(value, is_merged=True)
        yield trimmed(row)


def _shown(cell: Any, formula: str | None) -> Cell:
    value = cell.value
    if formula is not None:
        return Formatted(f"={formula}", problem=_NOT_CALCULATED)
    if value is None:
        return ""
    shown: Cell = value
    if isinstance(value, date | time | timedelta):
        shown = formats.shown_datetime(value, cell.number_format)
    elif isinstance(value, str):
        shown = unescape(value).replace("\r\n", "\n").strip()
    elif not isinstance(value, bool):
        shown = formats.shown_number(value, cell.number_format or "")
    if shown != "" and cell.has_style and cell.font.strike:
        return _formatted(shown, problem=N_("is struck through"))
    return shown


def _formatted(cell: Cell, **changes: Any) -> Formatted:
    if not isinstance(cell, Formatted):
        cell = Formatted(str(cell), str(cell) if type(cell) in (int, float) else "")
    return cell._replace(**changes)


def _markup(tab: Any, is_stale: bool) -> _Markup:
    markup, number = _Markup(), 0
    with tab._get_source() as source:
        for _, element in iterparse(source):
            tag = element.tag.rpartition("}")[2]
            if tag == "col" and _is_hidden(element, "width"):
                last = min(int(element.get("max")), MAX_COLUMNS)
                markup.hidden_columns.update(range(int(element.get("min")), last + 1))
            elif tag == "row":
                number = int(float(element.get("r", number + 1)))
                if _is_hidden(element, "ht"):
                    markup.hidden_rows.add(number)
                _note_formulas(markup, element, number, is_stale)
                element.clear()
            elif tag == "mergeCell":
                _note_merge(markup, CellRange(element.get("ref")), number)
    return markup


def _is_hidden(element: Any, size: str) -> bool:
    return element.get("hidden") in ("1", "true") or float(element.get(size, 1)) == 0


def _note_formulas(markup: _Markup, row: Any, number: int, is_stale: bool) -> None:
    namespace, column = row.tag.removesuffix("row"), 0
    if row.find(f"*/{namespace}f") is None:
        return
    for cell in row:
        column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
        if (formula := cell.findtext(f"{namespace}f")) is None:
            continue
        saved = cell.findtext(f"{namespace}v")
        is_text = cell.get("t") in ("str", "inlineStr")  # whose result may well be empty
        if (not saved and not is_text) or (is_stale and saved == "0"):
            markup.not_calculated[number, column] = formula
        summed = _SUM.fullmatch(formula)
        sums_own_column = summed and summed[1].upper() == get_column_letter(column)
        if sums_own_column or _TABLE_SUM.fullmatch(formula):
            markup.sum_rows.add(number)


def _note_merge(markup: _Markup, area: Any, last_row: int) -> None:
    if area.min_row < area.max_row:
        for number in range(area.min_row, min(area.max_row, last_row) + 1):
            markup.merged[number, area.min_col] = (area.min_row, area.min_col)
    if len(markup.merged) > MAX_CELLS:
        raise UnreadableFile(Text("it has more than {limit:,} cells", limit=MAX_CELLS))
