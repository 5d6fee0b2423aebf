"""Masking sensitive fields and private requests in what admins and auditors see."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from askfirst.storage.records import Call, Json

SENSITIVE, PRIVATE = "(sensitive)", "(private)"
MIN_LENGTH = 4  # a shorter value is masked in its own field, but not looked for in other text
MAX_DEPTH = 100  # whatever is nested deeper is masked whole
_KEY = re.compile(r'"([^"\\]{1,200})\\*"\s*:')  # of a JSON object, perhaps with its quotes escaped
# The parts of an entry that hold what people and tools said.
CONTENT_KEYS = (
    "actual",
    "annotations",
    "arguments",
    "justification",
    "preview",
    "result",
    "output",
    "note",
    "notice",
    "text",
    "words",
    "why",
)


class Mask:
    """Masks fields by name at any depth, and their values wherever else they appear."""

    def __init__(self, names: Collection[str], *sources: Any) -> None:
        self._names = {spelling for name in names for spelling in _spellings(name.lower())}
        found = {text for source in sources for text in self._values(source, 0)} if names else ()
        self.values = sorted((t for t in found if len(t) >= MIN_LENGTH), key=len, reverse=True)

    def __call__(self, value: Any, depth: int = 0) -> Any:
        if not self._names:
            return value
        if depth > MAX_DEPTH:
            return SENSITIVE
        if isinstance(value, dict):
            return {
                key: SENSITIVE if key.lower() in self._names else self(item, depth + 1)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self(item, depth + 1) for item in value]
        return self._text(value, depth) if isinstance(value, str) else value

    def _text(self, text: str, depth: int) -> str:
        if (inner := _parsed(text)) is None:
            # JSON that was cut short, or is quoted in a sentence, has no end that can be found.
            fields = (key for key in _KEY.finditer(text) if key[1].lower() in self._names)
            if field := next(fields, None):
                text = text[: field.end()] + SENSITIVE
        elif (masked := self(inner, depth + 1)) != inner:
            return json.dumps(masked, ensure_ascii=False)
        for value in self.values:
            text = text.replace(value, SENSITIVE)
        return text

    def _values(self, value: Any, depth: int, *, is_inside: bool = False) -> Iterator[str]:
        if depth > MAX_DEPTH:
            return
        if isinstance(value, dict):
            for key, item in value.items():
                is_named = key.lower() in self._names
                yield from self._values(item, depth + 1, is_inside=is_inside or is_named)
        elif isinstance(value, list):
            for item in value:
                yield from self._values(item, depth + 1, is_inside=is_inside)
        elif not is_inside and (inner := _parsed(value)):
            yield from self._values(inner, depth + 1)
        elif is_inside and not isinstance(value, bool | None):
            yield value if isinstance(value, str) else json.dumps(value)


def plain_name(name: str) -> str:
    """The name in ASCII letters, digits and `_.-`, as it is declared to a model. May be empty."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    return re.sub(r"[^a-zA-Z0-9_.-]+", "_", unaccented).strip("_.-")


def _spellings(name: str) -> set[str]:
    """A model calls `user[iban]` `user_iban`, and an invalid call is stored with that name."""
    return {name, plain_name(name).lower() or name}


def _parsed(value: Any) -> Any:
    """The JSON in a string, or None. Some tools return JSON as text."""
    with suppress(ValueError, RecursionError):
        if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
            return json.loads(value)
    return None


def mask_of(*calls: Call, beside: Any = None) -> Mask:
    names = {name for call in calls for name in call.sensitive}
    shown = [[call.latest.arguments, call.latest.preview] for call in calls if call.latest]
    return Mask(names, beside, *shown, *([call.proposed, call.result] for call in calls))


def without_private(content: Json) -> Json:
    return {
        key: PRIVATE if key in CONTENT_KEYS and value else value for key, value in content.items()
    }
