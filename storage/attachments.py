"""A turn's attachments: files, and quoted messages from other people."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from askfirst.storage.sql import Table, placeholders, record, storable


class AttachmentKind(StrEnum):
    QUOTE = "quote"  # `name` said `text`
    TEXT = "text"  # a file of text
    MEDIA = "media"  # an image or a PDF, in `data`
    SHEET = "sheet"  # `text` is its start, and `data` is all of it, as JSON


@dataclass(frozen=True, slots=True)
class Attachment:
    kind: AttachmentKind
    author_id: str
    name: str
    text: str = ""
    media_type: str = ""
    data: bytes = b""
    turn_id: int = 0


class Attachments(Table):
    async def add(self, turn_id: int, attachments: Sequence[Attachment]) -> None:
        for each in attachments:
            self._append(
                "material",
                turn_id=turn_id,
                form=each.kind,
                author_id=each.author_id,
                name=storable(each.name),
                text=storable(each.text),
                media_type=each.media_type,
                data=each.data,
            )

    async def of_turns(self, turn_ids: Sequence[int]) -> list[Attachment]:
        """A sheet's `data` is left out. `sheet` fetches it."""
        rows = await self._sql.rows(
            "SELECT form, author_id, name, text, media_type, turn_id, "
            "CASE WHEN form <> 'sheet' THEN data END AS data "
            f"FROM material WHERE turn_id IN ({placeholders(turn_ids)}) ORDER BY id",
            *turn_ids,
        )
        return [
            record(Attachment, r, kind=AttachmentKind(r["form"]), data=r["data"] or b"")
            for r in rows
        ]

    async def sheet(self, turn_id: int, name: str) -> bytes:
        sql = "SELECT data FROM material WHERE turn_id = ? AND name = ? AND form = ? ORDER BY id"
        return bytes((await self._sql.rows(sql, turn_id, name, AttachmentKind.SHEET))[-1][0])
