"""Decodes uploaded bytes to text, and parses CSV into a grid. Pure."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from askfirst.language import Text
from askfirst.tools.settings import with_plain_newlines
from askfirst.tools.sheets.grid import Grid, UnreadableFile, filled_rows

_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "cp949", "gb18030"]
_MAX_CHAOS = 2.0  # the library's default, 0.2, refuses sheets that are mostly symbols and digits
_DELIMITERS = "\t;,|"  # in a tie the first wins: values often hold commas, but seldom tabs
_SAMPLE_CHARS = 20_000
_SEP_LINE = re.compile(r'"?sep=([^"\n])"?[,;\t]*\n', re.I)  # Excel obeys it, and hides it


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
        raise UnreadableFile(Text("it is not text in an encoding that I know. Save it as UTF-8"))
    return with_plain_newlines(str(match)), "" if match.encoding in _UNICODE else match.encoding


def from_csv(text: str, code_page: str = "") -> Grid:
    stated = _SEP_LINE.match(text)
    text = text[stated.end() :] if stated else text
    delimiter = stated[1] if stated else _delimiter_of(text)
    if rows := list(filled_rows(_split(text, delimiter))):
        return Grid(rows, delimiter=delimiter, code_page=code_page)
    raise UnreadableFile(Text("it is empty"))


def _delimiter_of(text: str) -> str:
    from clevercsv.detect_pattern import pattern_score
    from clevercsv.dialect import SimpleDialect

    # Not the full score, which also rates each cell's type, and so splits addresses at commas.
    sample = "".join(io.StringIO(text.strip("\n")).readlines(_SAMPLE_CHARS))
    return max(_DELIMITERS, key=lambda mark: pattern_score(sample, SimpleDialect(mark, '"', "")))


def _split(text: str, delimiter: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = list(io.StringIO(text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    for number, row in enumerate(reader, 1):
        written, start = "".join(lines[start : reader.line_num]), reader.line_num
        # A stray quote swallows the rows below it, up to the next quote or the file's end.
        if not all(_is_quoted(cell, written) for cell in row if "\n" in cell):
            raise UnreadableFile(
                Text("row {number} opens a quote that is never closed", number=number)
            )
        yield row


def _is_quoted(cell: str, written: str) -> bool:
    """Whether the row's text has the whole cell between quotes, spaces aside."""
    inner = cell.replace('"', '""')
    return f'"{inner}"'.replace(" ", "") in written.replace(" ", "")


def unique_names(names: Sequence[str]) -> list[str]:
    """Make repeated names unique: price, price (2)."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return result
