"""Keeping a Text translatable in the database."""

from collections.abc import Iterator, Mapping
from typing import Any

from askfirst.language.text import Text


def to_json(value: Any) -> Any:
    if isinstance(value, list):
        return [to_json(item) for item in value]
    if not isinstance(value, Text):
        return value
    forms = [value.message, value.many] if value.many else [value.message]
    return {"message": forms, "values": {k: to_json(v) for k, v in value.values.items()}}


def from_json(stored: Any) -> Any:
    if isinstance(stored, list):
        return [from_json(item) for item in stored]
    if not isinstance(stored, dict):
        return stored
    return Text(*stored["message"], **{k: from_json(v) for k, v in stored["values"].items()})


def texts_in(value: Any) -> list[Any] | None:
    """The Texts in a value that is itself stored as plain JSON, and so in English."""
    return [to_json(text) for text in dict.fromkeys(_texts(value))] or None


def with_texts(value: Any, stored: list[Any] | None) -> Any:
    """The reverse: the value, with each of those Texts back in its places."""
    return _replaced(value, {text: text for text in from_json(stored)}) if stored else value


def _texts(value: Any) -> Iterator[Text]:
    if isinstance(value, Text):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _texts(item)


def _replaced(value: Any, texts: Mapping[str, Text]) -> Any:
    if isinstance(value, dict):
        return {texts.get(key, key): _replaced(item, texts) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, texts) for item in value]
    return texts.get(value, value) if isinstance(value, str) else value
