"""What a conversation held before a write was proposed."""

import json
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

from askfirst.bot.approvals.provenance import records
from askfirst.bot.approvals.provenance.spelling import (
    ESCAPED_ALPHANUMERIC,
    fold,
    simplify,
    skeleton,
)

_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class EvidenceKind(StrEnum):
    REQUESTER = "requester"  # words that the requester typed
    RESULT = "result"  # a tool's output
    MESSAGE = "message"  # someone else's message, or a forwarded one
    FILE = "file"  # an uploaded file's text


@dataclass(frozen=True)
class Evidence:
    """One message, file or result. Its forms for searching are made once, when first needed."""

    kind: EvidenceKind
    content: Any  # text, or a result's JSON value
    name: str = ""  # the tool's or the file's
    call_id: int | None = None
    turn_id: int | None = None
    arguments: Any = None  # of the call that gave a result. The model wrote these.
    text: str | None = None  # `content` as it is stored, in ASCII JSON. It only saves time.

    @cached_property
    def value(self) -> Any:
        """The content, with the records that it holds as text parsed."""
        if self.kind is EvidenceKind.RESULT:
            return records.decode(self.content)
        is_table = self.kind is EvidenceKind.FILE and self.name.lower().endswith((".csv", ".tsv"))
        if is_table and isinstance(self.content, str):
            return records.decode_table(self.content)
        return self.content

    @cached_property
    def plain(self) -> str:
        """All of it as one text. What is not in this needs no walk through the fields."""
        try:
            text = self.text or _to_json(self.content)
        except RecursionError:
            return self._joined()
        if "\\" not in text:
            return text if text.isascii() else fold(text)
        if not text.isascii() or "\\\\u" in text or ESCAPED_ALPHANUMERIC.search(text):
            return self._joined()
        return text.encode().decode("unicode_escape")

    @cached_property
    def skeleton(self) -> bytes:
        return skeleton(self.plain)

    @cached_property
    def model_words(self) -> str:
        """The call's arguments as one simplified text."""
        return simplify(" | ".join(str(item) for _, item, _ in records.fields(self.arguments)))

    def _joined(self) -> str:
        items = [str(item) for _, item, _ in records.fields(self.value)]
        return fold("\n".join([*items, *records.keys(self.value)]))
