"""Keeping sensitive fields, and private requests, out of what admins and auditors see. Pure."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from askfirst.storage.records import Call, Json

SENSITIVE, PRIVATE = "(sensitive)", "(private)"
MIN_LENGTH = 4  # a shorter value is masked in its own field, but not looked for in other text
# The parts of an entry that hold what people and tools said.
SAID = ("arguments", "preview", "result", "output", "note", "notice", "text", "words", "why")


class Mask:
    """Masks fields by name at any depth, and their values wherever else they appear."""

    def __init__(self, names: Collection[str], *sources: Any) -> None:
        self._names = {name.lower() for name in names}
        found = {text for source in sources for text in self._values(source)} if names else ()
        self.values = sorted((t for t in found if len(t) >= MIN_LENGTH), key=len, reverse=True)

    def __call__(self, value: Any) -> Any:
        if not self._names:
            return value
        if isinstance(value, dict):
            return {k: SENSITIVE if k.lower() in self._names else self(v) for k, v in value.items()}
        if isinstance(value, list | tuple):
            return [self(item) for item in value]
        if isinstance(value, str):
            if (inner := _parsed(value)) and (masked := self(inner)) != inner:
                return json.dumps(masked, ensure_ascii=False)
            for text in self.values:
                value = value.replace(text, SENSITIVE)
        return value

    def _values(self, value: Any, *, is_inside: bool = False) -> Iterator[str]:
        if isinstance(value, dict):
            for key, item in value.items():
                yield from self._values(item, is_inside=is_inside or key.lower() in self._names)
        elif isinstance(value, list):
            for item in value:
                yield from self._values(item, is_inside=is_inside)
        elif not is_inside and (inner := _parsed(value)):
            yield from self._values(inner)
        elif is_inside and not isinstance(value, bool | None):
            yield value if isinstance(value, str) else json.dumps(value)


def _parsed(value: Any) -> Any:
    """Some tools return JSON as text."""
    with suppress(ValueError, RecursionError):
        if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
            return json.loads(value)
    return None


def mask_of(*calls: Call, beside: Any = None) -> Mask:
    names = {name for call in calls for name in call.sensitive}
    shown = [[call.latest.arguments, call.latest.preview] for call in calls if call.latest]
    return Mask(names, beside, *shown, *([call.proposed, call.result] for call in calls))


def without_private(content: Json) -> Json:
    return {key: PRIVATE if key in SAID and value else value for key, value in content.items()}
