"""A turn's attachments: files, and quoted messages from other people."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from askfirst.storage.sql import Table, marks, record, storable


class Form(StrEnum):
    QUOTE = "quote"  # `name` said `text`
    TEXT = "text"  # a file of text
    MEDIA = "media"  # an image or a PDF, in `data`
    SHEET = "sheet"  # `text` is its start, and `data` is all of it, as JSON


@dataclass(frozen=True, slots=True)
class Piece:
    form: Form
    author_id: str
    name: str
    text: str = ""
    media_type: str = ""
    data: bytes = b""
    turn_id: int = 0


class Material(Table):
    async def add(self, turn_id: int, pieces: Sequence[Piece]) -> None:
        for piece in pieces:
            columns = {name: getattr(piece, name) for name in Piece.__slots__}
            texts = {name: storable(columns[name]) for name in ("name", "text")}
            self._append("material", **columns | texts | {"turn_id": turn_id})

    async def of_turns(self, turn_ids: Sequence[int]) -> list[Piece]:
        """A sheet's `data` is left out. `sheet` fetches it."""
        rows = await self._sql.rows(
            "SELECT form, author_id, name, text, media_type, turn_id, "
            "CASE WHEN form <> 'sheet' THEN data END AS data "
            f"FROM material WHERE turn_id IN ({marks(turn_ids)}) ORDER BY id",
            *turn_ids,
        )
        return [record(Piece, r, form=Form(r["form"]), data=r["data"] or b"") for r in rows]

    async def sheet(self, turn_id: int, name: str) -> bytes:
        sql = "SELECT data FROM material WHERE turn_id = ? AND name = ? AND form = ? ORDER BY id"
        return bytes((await self._sql.rows(sql, turn_id, name, Form.SHEET))[-1][0])
