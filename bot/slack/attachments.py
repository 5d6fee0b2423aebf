"""A file's bytes as material for the model. What it is goes by its bytes, not its name. Pure."""

import re

from askfirst.bot.slack.files import NO_ACCESS
from askfirst.storage.material import Form, Piece
from askfirst.tools.sheets import reading
from askfirst.tools.sheets.grid import Cell, Formatted, Grid, Unreadable
from askfirst.tools.sheets.layout import sheet_of
from askfirst.tools.values import compact

MAX_TEXT_CHARS = 200_000
MAX_SHEET_CHARS = 30_000  # that the model reads; a bulk change reads all of it
MAX_OTHER_ROWS = 30  # titles, totals and the like, that the model reads
UNSUPPORTED = "I can read images (PNG, JPEG, WebP, GIF, HEIC), PDFs, text, CSV and xlsx files"

_MEDIA = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/heic": rb"....ftyp(hei[cx]|mif1)",
    "application/pdf": rb"\s*%PDF-",
}
_TEXTUAL = r"text/|application/(json|.*xml|.*yaml|.*script|sql|toml|csv|x-sh)"
_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm")


def may_be_readable(name: str, media_type: str) -> bool:
    """Spares the download of a video or an archive."""
    is_vague = media_type in ("", "application/octet-stream")
    return (
        is_vague
        or name.lower().endswith(_TABLES)
        or media_type in (*_MEDIA, "image/heif")
        or bool(re.match(_TEXTUAL, media_type))
    )


def pieces_of(name: str, media_type: str, data: bytes, author_id: str) -> list[Piece]:
    """Raises Unreadable."""
    for kind, start in _MEDIA.items():
        if re.match(start, data, re.S):
            return [Piece(Form.MEDIA, author_id, name, "(attached below)", kind, data)]
    if not data.strip():
        raise Unreadable("it is empty")
    is_page = re.match(rb"\s*<(!doctype html|html)", data, re.I)
    if is_page and (
        not name.lower().endswith((".html", ".htm")) or re.search(rb"<title>[^<]*Slack", data)
    ):
        raise Unreadable(NO_ACCESS)
    if data.startswith(b"PK\3\4") and name.lower().endswith(_TABLES):
        from askfirst.tools.sheets.workbook import from_xlsx  # openpyxl is slow to import

        return [_sheet(name, grid, author_id) for grid in from_xlsx(data)]
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")) or media_type in _MEDIA:
        raise Unreadable(f"it is damaged, has a password, or is of another type. {UNSUPPORTED}")
    text, code_page = reading.text_of(data)
    if name.lower().endswith(_TABLES) or "csv" in media_type or _is_tabbed(text):
        return [_sheet(name, reading.from_csv(text, code_page), author_id)]
    if len(text) > MAX_TEXT_CHARS:
        cut = f"[Only the first {MAX_TEXT_CHARS:,} of {len(text):,} characters. Say so.]"
        text = f"{text[:MAX_TEXT_CHARS]}\n{cut}"
    if code_page:
        text = f"[Not UTF-8. Its encoding, {code_page}, is a guess.]\n{text}"
    return [Piece(Form.TEXT, author_id, name, text)]


def _is_tabbed(text: str) -> bool:
    """As Excel saves "Unicode text"."""
    lines = text.strip("\n").split("\n", 20)[:20]
    return (
        len(lines) > 1
        and len({line.count("\t") for line in lines}) == 1
        and "\t" in lines[0].strip()
    )


def _sheet(name: str, grid: Grid, author_id: str) -> Piece:
    sheet = sheet_of(grid)
    lines, size = [], 0
    for _, row in sheet.rows:
        lines.append(_line(row))
        if (size := size + len(lines[-1])) > MAX_SHEET_CHARS:
            lines.pop()
            break
    part = f" Only the first {len(lines):,} are shown here." * (len(lines) < len(sheet.rows))
    columns = compact(sheet.columns)[:MAX_SHEET_CHARS]
    about = f"A table of {len(sheet.rows):,} rows.{part} Columns: {columns}"
    if omissions := sheet.omissions():
        named = "; ".join(f"{what}: {why}" for what, why in omissions)
        lines.append(f"Not part of the table: {named[:3_000]}")
        others = [row for row in sheet.left_out if row.cells][:MAX_OTHER_ROWS]
        lines += [f"Row {row.number}: {_line(row.cells)[:1_000]}" for row in others]
    name = f"{name} [{grid.title}]" if grid.title else name
    return Piece(Form.SHEET, author_id, name, "\n".join([about, *lines]), "", grid.dumps())


def _line(row: list[Cell]) -> str:
    return compact([str(cell) if isinstance(cell, Formatted) else cell for cell in row])
