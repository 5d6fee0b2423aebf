"""What a conversation held before a write was proposed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Generic, TypeVar

from pydantic_core import to_json

from askfirst.bot.approvals.provenance import records
from askfirst.bot.approvals.provenance.index import TextIndex
from askfirst.bot.approvals.provenance.spelling import (
    fold_with_digits,
    simplify,
    skeleton,
    utf8,
)

T = TypeVar("T")
_BACKSLASH = ord("\\")


class once(Generic[T]):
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

    @once
    def value(self) -> Any:
        """The content, with the records that it holds as text parsed."""
        if self.kind is EvidenceKind.RESULT:
            return records.decode(self.content)
        is_table = self.kind is EvidenceKind.FILE and self.name.lower().endswith((".csv", ".tsv"))
        if is_table and isinstance(self.content, str):
            return records.decode_table(self.content)
        return self.content

    @once
    def plain(self) -> bytes:
        """All of it as one folded text. What is not in this needs no walk through the fields."""
        return self._folded[0]

    @once
    def digits(self) -> bytes:
        """Far shorter than the text, so the quickest way to rule out a value that has digits."""
        return self._folded[1]

    @once
    def skeleton(self) -> bytes:
        return skeleton(self._folded[0])

    @once
    def _folded(self) -> tuple[bytes, bytes]:
        try:
            text = to_json(self.content)
            if _BACKSLASH in text:
                text = _unescaped(text)
                if _BACKSLASH in text and self.value is not self.content:
                    text = _unescaped(to_json(self.value))  # JSON held as text has its own escapes.
        except ValueError:  # The fast encoder refuses lone surrogates and very deep nesting.
            items = [str(item) for _, item, _ in records.fields(self.value)]
            text = utf8("\n".join([*items, *records.keys(self.value)]))
        return fold_with_digits(text)

    @once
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

    @once
    def _fields(self) -> tuple[list[records.Field], TextIndex]:
        found = list(records.fields(self.value))
        return found, TextIndex([str(item) for _, item, _ in found])

    @once
    def _keys(self) -> tuple[list[str], TextIndex]:
        found = list(records.keys(self.value))
        return found, TextIndex(found)

    @once
    def model_words(self) -> str:
        """The call's arguments as one simplified text."""
        return simplify(" | ".join([str(item) for _, item, _ in records.fields(self.arguments)]))

    @once
    def sent(self) -> set[str | int]:
        """The call's arguments that are one text or one whole number."""
        given = self.arguments.values() if isinstance(self.arguments, dict) else ()
        return {item for item in given if isinstance(item, (str, int))}


def _unescaped(text: bytes) -> bytes:
    # This codec reads each byte as Latin-1, so UTF-8 passes through it unchanged.
    return text.decode("unicode_escape").encode("latin-1")


def has_others_text(evidence: Sequence[Evidence]) -> bool:
    """If not, there is nothing to search."""
    return any(each.kind is not EvidenceKind.REQUESTER for each in evidence)
