"""Writing CSV in which no value becomes a spreadsheet formula."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from askfirst.tools.values import as_text

BOM = "\ufeff"  # without it, Excel reads UTF-8 as a Windows code page
_FORMULA = re.compile(r"[\s\x00]*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"-\d+(\.\d+)?([eE][-+]?\d+)?")
# Where the list separator is a semicolon, what follows one starts a cell, whatever our quotes say.
_AFTER_SEMICOLON = re.compile(r';(?=[ "]*[=+\-@])')


def cell(value: Any) -> str:
    """An apostrophe goes before whatever a spreadsheet would take for a formula."""
    if value is None:
        return ""
    if type(value) in (int, float) and abs(value) < math.inf:  # far quicker than through JSON
        return repr(value)
    text = as_text(value)
    text = _AFTER_SEMICOLON.sub(";'", text) if ";" in text else text
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def lines(rows: Iterable[Iterable[Any]]) -> str:
    written = io.StringIO()
    csv.writer(written).writerows(map(cell, row) for row in rows)
    return written.getvalue()


def table(rows: Sequence[Mapping[str, Any]]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row))
    return BOM + lines([names, *([row.get(name) for name in names] for row in rows)])
