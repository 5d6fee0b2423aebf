"""Turns an uploaded file into attachments for the model. Pure.

An image, a PDF or a workbook is recognised by its bytes, since its name may be wrong.
"""

import re

from askfirst.bot.slack.files import NO_ACCESS
from askfirst.language import Text
from askfirst.storage.attachments import Attachment, AttachmentKind
from askfirst.tools.sheets import reading
from askfirst.tools.sheets.grid import Cell, Formatted, Grid, UnreadableFile
from askfirst.tools.sheets.layout import find_table
from askfirst.tools.values import compact

MAX_TEXT_CHARS = 200_000
MAX_SHEET_CHARS = 30_000  # shown to the model; a bulk change reads the whole sheet
MAX_OTHER_ROWS = 30  # rows outside the table, such as titles and totals, shown to the model
UNSUPPORTED = Text("I can read images (PNG, JPEG, WebP, GIF, HEIC), PDFs, text, CSV and xlsx files")

_MEDIA_TYPES = {  # by the extension that puremagic reports
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".heic": "image/heic",
    ".heif": "image/heic",
    ".pdf": "application/pdf",
}
_WEAK_SIGNATURES = (b"RIFF", b"WEBP")  # either can be a word of a CSV file; a real WebP has more
_TEXT_TYPES = r"text/|application/(json|.*xml|.*yaml|.*script|sql|toml|csv|x-sh)"
_TABLE_EXTENSIONS = (".csv", ".tsv", ".xlsx", ".xlsm")


def may_be_readable(name: str, media_type: str) -> bool:
    """Judged before the download, so that a video or an archive is not fetched."""
    if media_type in ("", "application/octet-stream", "image/heif", *_MEDIA_TYPES.values()):
        return True
    return name.lower().endswith(_TABLE_EXTENSIONS) or bool(re.match(_TEXT_TYPES, media_type))


def read_file(name: str, media_type: str, data: bytes, author_id: str) -> list[Attachment]:
    """Raises UnreadableFile."""
    import puremagic  # it loads its table of signatures on import

    def as_media(mime: str) -> list[Attachment]:
        return [Attachment(AttachmentKind.MEDIA, author_id, name, "(attached below)", mime, data)]

    if not data.strip():
        raise UnreadableFile(Text("it is empty"))
    try:
        matches = puremagic.magic_string(data.lstrip())  # a PDF may start with whitespace
    except puremagic.PureError:  # plain text has no signature
        matches = []
    extensions = {match.extension for match in matches if match.byte_match not in _WEAK_SIGNATURES}
    for extension, detected in _MEDIA_TYPES.items():
        if extension in extensions:
            return as_media(detected)
    # Without the scope for files, a download gives Slack's sign-in page with status 200.
    is_html = re.match(rb"\s*<(!doctype html|html)", data, re.I)
    is_named_html = name.lower().endswith((".html", ".htm"))
    if is_html and (not is_named_html or re.search(rb"<title>[^<]*Slack", data)):
        raise UnreadableFile(NO_ACCESS)
    if media_type in ("image/heic", "image/heif"):  # puremagic misses the generic brand, mif1
        return as_media("image/heic")
    if ".xlsx" in extensions and name.lower().endswith(_TABLE_EXTENSIONS):
        from askfirst.tools.sheets.workbook import from_xlsx  # openpyxl is slow to import

        return [_sheet_attachment(name, grid, author_id) for grid in from_xlsx(data)]
    if extensions & {".xlsx", ".xls"} or media_type in _MEDIA_TYPES.values():
        raise UnreadableFile(
            Text(
                "it is damaged, has a password, or is of another type. {unsupported}",
                unsupported=UNSUPPORTED,
            )
        )
    text, code_page = reading.text_of(data)
    if name.lower().endswith(_TABLE_EXTENSIONS) or "csv" in media_type or _is_tab_separated(text):
        return [_sheet_attachment(name, reading.from_csv(text, code_page), author_id)]
    if len(text) > MAX_TEXT_CHARS:
        cut = f"[Only the first {MAX_TEXT_CHARS:,} of {len(text):,} characters. Say so.]"
        text = f"{text[:MAX_TEXT_CHARS]}\n{cut}"
    if code_page:
        text = f"[Not UTF-8. Its encoding, {code_page}, is a guess.]\n{text}"
    return [Attachment(AttachmentKind.TEXT, author_id, name, text)]


def _is_tab_separated(text: str) -> bool:
    """Excel's "Unicode text" is a tab-separated table in a .txt file."""
    lines = text.strip("\n").split("\n", 20)[:20]
    tab_counts = {line.count("\t") for line in lines}
    return len(lines) > 1 and len(tab_counts) == 1 and "\t" in lines[0].strip()


def _sheet_attachment(name: str, grid: Grid, author_id: str) -> Attachment:
    sheet = find_table(grid)
    lines, size = [], 0
    for _, row in sheet.rows:
        lines.append(_row_text(row))
        if (size := size + len(lines[-1])) > MAX_SHEET_CHARS:
            lines.pop()
            break
    part = f" Only the first {len(lines):,} are shown here." if len(lines) < len(sheet.rows) else ""
    columns = compact(sheet.columns)[:MAX_SHEET_CHARS]
    about = f"A table of {len(sheet.rows):,} rows.{part} Columns: {columns}"
    if omissions := sheet.omissions():
        named = "; ".join(f"{what}: {why}" for what, why in omissions)
        lines.append(f"Not part of the table: {named[:3_000]}")
        others = [row for row in sheet.left_out if row.cells][:MAX_OTHER_ROWS]
        lines += [f"Row {row.number}: {_row_text(row.cells)[:1_000]}" for row in others]
    name = f"{name} [{grid.title}]" if grid.title else name
    text = "\n".join([about, *lines])
    return Attachment(AttachmentKind.SHEET, author_id, name, text, "", grid.dumps())


def _row_text(row: list[Cell]) -> str:
    return compact([str(cell) if isinstance(cell, Formatted) else cell for cell in row])
