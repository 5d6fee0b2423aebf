"""What a card says beside a revision's arguments: labels for ids, and marks on doubtful values."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from askfirst.storage.records import Call, Json
from askfirst.storage.sql import Table, record, storable


class AnnotationKind(StrEnum):
    LABEL = "label"  # `text` says what the id in `value` is
    MARK = "mark"  # `value` may have been planted


class Found(StrEnum):
    """Where a label or a marked value was found."""

    PREVIEW = "preview"
    RESULT = "result"
    MESSAGE = "message"
    FILE = "file"
    UNDISCLOSED = "undisclosed"  # The card's readers may not know, or it has been erased.


@dataclass(frozen=True, slots=True)
class Annotation:
    kind: AnnotationKind
    argument: str
    value: str
    found: Found
    text: str = ""
    source: str = ""  # the name of the tool or the file
    field: str = ""  # of the record
    source_call_id: int | None = None
    source_turn_id: int | None = None
    is_restricted: bool = False  # Its card's readers may see its source, but not everyone may.

    def for_audit(self) -> Json:
        """The log says where it came from and holds no value, so there is none to mask."""
        place = {"found": self.found, "field": self.field, "call": self.source_call_id}
        tool = {"tool": self.source} if self.found is Found.RESULT else {}
        return {"kind": self.kind, "argument": self.argument} | place | tool


class Annotations(Table):
    async def add(self, call: Call, annotations: Sequence[Annotation]) -> None:
        for each in annotations:
            values = {name: getattr(each, name) for name in Annotation.__slots__}
            values |= {k: storable(v) for k, v in values.items() if isinstance(v, str)}
            self._append("annotations", call_id=call.id, revision=call.revision.number, **values)

    async def withhold_restricted(self, call: Call) -> None:
        """A label goes. A mark stays, but no longer says where it was found."""
        which = "is_restricted AND call_id = ?"
        self._sql.defer(f"DELETE FROM annotations WHERE kind = 'label' AND {which}", call.id)
        self._sql.defer(
            f"UPDATE annotations SET found = 'undisclosed', source = '', field = '' WHERE {which}",
            call.id,
        )

    async def of(self, call: Call) -> list[Annotation]:
        """Those of the call's current revision."""
        rows = await self._sql.rows(
            "SELECT * FROM annotations WHERE call_id = ? AND revision = ? ORDER BY id",
            *(call.id, call.revision.number),
        )
        return [
            record(
                Annotation,
                row,
                kind=AnnotationKind(row["kind"]),
                found=Found(row["found"]),
                is_restricted=bool(row["is_restricted"]),
            )
            for row in rows
        ]
