"""A file's bytes as material for the model. What it is goes by its bytes, not its name. Pure."""

import json
import re

from askfirst.bot.slack.files import NO_ACCESS
from askfirst.storage.material import Form, Piece
from askfirst.tools.sheets import reading
from askfirst.tools.sheets.reading import Sheet, Unreadable
from askfirst.tools.values import compact

MAX_TEXT_CHARS = 200_000
MAX_SHEET_CHARS = 30_000  # that the model reads; a bulk change reads all of it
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
    if data.startswith(b"PK") and name.lower().endswith(_TABLES):
        return [_sheet(name, sheet, author_id) for sheet in reading.from_xlsx(data)]
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")) or media_type in _MEDIA:
        raise Unreadable(f"it is damaged, has a password, or is of another type. {UNSUPPORTED}")
    text = reading.text_of(data)
    if name.lower().endswith(_TABLES) or "csv" in media_type or _is_tabbed(text):
        return [_sheet(name, reading.from_csv(text), author_id)]
    if len(text) > MAX_TEXT_CHARS:
        cut = f"[Only the first {MAX_TEXT_CHARS:,} of {len(text):,} characters. Say so.]"
        text = f"{text[:MAX_TEXT_CHARS]}\n{cut}"
    return [Piece(Form.TEXT, author_id, name, text)]


def _is_tabbed(text: str) -> bool:
    """As Excel saves "Unicode text"."""
    lines = text.strip("\n").split("\n", 20)[:20]
    return (
        len(lines) > 1
        and len({line.count("\t") for line in lines}) == 1
        and "\t" in lines[0].strip()
    )


def _sheet(name: str, sheet: Sheet, author_id: str) -> Piece:
    lines, size = [], 0
    for _, row in sheet.rows:
        lines.append(compact(row))
        if (size := size + len(lines[-1])) > MAX_SHEET_CHARS:
            lines.pop()
            break
    part = f" Only the first {len(lines):,} are shown here." * (len(lines) < len(sheet.rows))
    columns = compact(sheet.columns)[:MAX_SHEET_CHARS]
    about = f"A table of {len(sheet.rows):,} rows.{part} Columns: {columns}"
    name = f"{name} [{sheet.title}]" if sheet.title else name
    data = json.dumps(vars(sheet)).encode()
    return Piece(Form.SHEET, author_id, name, "\n".join([about, *lines]), "", data)
