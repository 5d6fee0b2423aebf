"""Uploaded bytes as text, and CSV as a grid. Pure."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from askfirst.tools.settings import with_plain_newlines
from askfirst.tools.sheets.grid import Grid, Unreadable, filled_rows

__all__ = ["Unreadable", "distinct", "from_csv", "text_of"]

_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "cp949", "gb18030"]
_MAX_CHAOS = 2.0  # the library's default, 0.2, refuses sheets that are mostly signs and digits
_DELIMITERS = ",;\t|"
_SAMPLE_CHARS = 20_000


def text_of(data: bytes) -> tuple[str, str]:
    """The text, and the code page that was guessed if it is not Unicode."""
    from charset_normalizer import from_bytes

    matches = from_bytes(
        data, cp_isolation=_UNICODE + _CODE_PAGES, threshold=_MAX_CHAOS, preemptive_behaviour=False
    )
    # Not best(): on a short sheet it can rank a code page over valid UTF-8, and in a tie it takes
    # cp1250, which turns crème into crčme.
    match = min(
        matches,
        key=lambda m: (m.encoding != "utf_8", m.chaos, "cp1252" not in m.could_be_from_charset),
        default=None,
    )
    if match is None or "\0" in str(match):
        raise Unreadable("it is not text in an encoding that I know. Save it as UTF-8")
    return with_plain_newlines(str(match)), "" if match.encoding in _UNICODE else match.encoding


def from_csv(text: str, code_page: str = "") -> Grid:
    stated = re.match(
        r'"?sep=([^"\n])"?[,;\t]*\n', text, re.I
    )  # a line that Excel obeys, and hides
    text = text[stated.end() :] if stated else text
    delimiter = stated[1] if stated else _delimiter_of(text.lstrip("\n")[:_SAMPLE_CHARS])
    if rows := list(filled_rows(_split(text, delimiter))):
        return Grid(rows, delimiter=delimiter, code_page=code_page)
    raise Unreadable("it is empty")


def _delimiter_of(sample: str) -> str:
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    dialects = [SimpleDialect(delimiter, '"', "") for delimiter in _DELIMITERS]
    scores = ConsistencyDetector().compute_consistency_scores(sample, dialects)
    return max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter or ","


def _split(text: str, delimiter: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = list(io.StringIO(text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    for number, row in enumerate(reader, 1):
        if any("\n" in cell for cell in row):  # a stray quote would swallow the rows below it
            try:
                list(csv.reader(lines[start : reader.line_num], reader.dialect, strict=True))
            except csv.Error:
                raise Unreadable(f"row {number} opens a quote that is never closed") from None
        start = reader.line_num
        yield row


def distinct(names: Sequence[str]) -> list[str]:
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return result
