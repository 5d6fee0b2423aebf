"""What a conversation held before a write was proposed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Generic, TypeVar

from pydantic_core import to_json

from askfirst.bot.approvals.provenance import records
from askfirst.bot.approvals.provenance.index import TextIndex
from askfirst.bot.approvals.provenance.spelling import (
    digits_of,
    fold_utf8,
    simplify,
    skeleton,
    utf8,
)

T = TypeVar("T")


class _once(Generic[T]):
    """`cached_property` without its lock, which in Python 3.11 costs as much as a search."""

    def __init__(self, make: Callable[[Any], T]) -> None:
        self._make = make

    def __get__(self, instance: Any, _: type | None = None) -> T:
        made = instance.__dict__[self._make.__name__] = self._make(instance)
        return made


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

    @_once
    def value(self) -> Any:
        """The content, with the records that it holds as text parsed."""
        if self.kind is EvidenceKind.RESULT:
            return records.decode(self.content)
        is_table = self.kind is EvidenceKind.FILE and self.name.lower().endswith((".csv", ".tsv"))
        if is_table and isinstance(self.content, str):
            return records.decode_table(self.content)
        return self.content

    @_once
    def plain(self) -> bytes:
        """All of it as one folded text. What is not in this needs no walk through the fields."""
        try:
            return fold_utf8(self._unescaped_json())
        except ValueError:  # The fast encoder refuses lone surrogates and very deep nesting.
            items = [str(item) for _, item, _ in records.fields(self.value)]
            return fold_utf8(utf8("\n".join([*items, *records.keys(self.value)])))

    @_once
    def skeleton(self) -> bytes:
        return skeleton(self.plain)

    @_once
    def digits(self) -> bytes:
        """Far shorter than the text, so the quickest way to rule out a value that has digits."""
        return digits_of(self.plain)

    @_once
    def simplified(self) -> str:
        """For values in other scripts, of which a skeleton keeps too little."""
        return " ".join(self.plain.decode(errors="surrogatepass").lower().split())

    def fields_with(self, needle: bytes) -> Iterator[records.Field]:
        """The fields whose skeleton has the needle, in order."""
        found, index = self._fields
        return (found[position] for position in index.positions_of(needle))

    def keys_with(self, needle: bytes) -> Iterator[str]:
        found, index = self._keys
        return (found[position] for position in index.positions_of(needle))

    @_once
    def _fields(self) -> tuple[list[records.Field], TextIndex]:
        found = list(records.fields(self.value))
        return found, TextIndex([str(item) for _, item, _ in found])

    @_once
    def _keys(self) -> tuple[list[str], TextIndex]:
        found = list(records.keys(self.value))
        return found, TextIndex(found)

    @_once
    def model_words(self) -> str:
        """The call's arguments as one simplified text."""
        return simplify(" | ".join([str(item) for _, item, _ in records.fields(self.arguments)]))

    def _unescaped_json(self) -> bytes:
        text = _unescaped(to_json(self.content))
        if b"\\" in text and self.value is not self.content:
            return _unescaped(to_json(self.value))  # JSON held as text has escapes of its own.
        return text


def _unescaped(text: bytes) -> bytes:
    # This codec reads each byte as Latin-1, so UTF-8 passes through it unchanged.
    return text.decode("unicode_escape").encode("latin-1") if b"\\" in text else text


def has_others_text(evidence: Sequence[Evidence]) -> bool:
    """If not, there is nothing to search."""
    return any(each.kind is not EvidenceKind.REQUESTER for each in evidence)
