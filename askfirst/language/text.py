"""Messages with values: translated now by `tr`, or later as a `Text`.

A number takes the language's marks: `{count:,}`. A list is joined as sentences, or as its format
says: `{names:list}`, `{names:and}`, `{names:or}`, `{problems:clauses}` or `{parts:lines}`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

from askfirst.language.language import ENGLISH, Language, current


def N_(message: str) -> str:
    """Mark a constant for the catalogue. It is translated where it is used."""
    return message


_SEPARATORS = {"": " ", "list": ", ", "clauses": "; ", "lines": "\n"}
_CONJUNCTIONS = {"and": N_("{first} and {second}"), "or": N_("{first} or {second}")}


class Text(str):
    """English that keeps its message and its values, so that it can be shown in any language.

    Joining or cutting it as a string gives plain English. To keep it translatable, make it a value
    of another Text.
    """

    message: str
    many: str  # the message's plural, if it has one
    values: dict[str, Any]  # Each is text, a number, None, a Text, or a list of those.

    def __new__(cls, message: str, many: str = "", /, **values: object) -> Self:
        """With `many`, the value `count` chooses the form."""
        kept = {name: _kept(value) for name, value in values.items()}
        text = super().__new__(cls, _render(ENGLISH, message, many, kept).rstrip())
        text.message, text.many, text.values = message, many, kept
        return text

    def __str__(self) -> Self:
        """So that it is still a Text after `str(error)`."""
        return self

    def in_language(self, language: Language) -> str:
        return _render(language, self.message, self.many, self.values).rstrip()


def tr(message: str, /, **values: object) -> str:
    """A tool's title is a message too, since an operator's catalogue may translate it."""
    return local(message) if isinstance(message, Text) else tr_plural(message, "", **values)


def tr_plural(message: str, many: str, /, **values: object) -> str:
    """The value `count` chooses the form."""
    return _render(current(), message, many, {name: _kept(v) for name, v in values.items()})


def local(text: str) -> str:
    """A Text in the current language. Any other string stays as it is."""
    return text.in_language(current()) if isinstance(text, Text) else text


def with_more(names: str, count: int) -> str:
    """A list that was cut short, and how many were left out, if any were."""
    return Text("{names} and {count:,} more", names=names, count=count) if count > 0 else names


def _kept(value: object) -> Any:
    if isinstance(value, list | tuple):
        return [_kept(item) for item in value]
    return value if value is None or isinstance(value, int | float) else str(value)


def _render(language: Language, message: str, many: str, values: Mapping[str, Any]) -> str:
    if many:
        message = language.messages.ngettext(message, many, values["count"])
    elif message:  # The empty message is the catalogue's header.
        message = language.messages.gettext(message)
    if not values:
        return message
    return message.format_map({name: _Value(value, language) for name, value in values.items()})


@dataclass(slots=True)
class _Value:
    value: Any
    language: Language

    def __format__(self, form: str) -> str:
        value, language = self.value, self.language
        if isinstance(value, Text) and language is not ENGLISH:
            return value.in_language(language)
        if isinstance(value, str) or value is None:
            return value or ""
        if not isinstance(value, list):
            return language.number(value, form)
        parts = [part for item in value if (part := format(_Value(item, language)))]
        if form in _SEPARATORS or not parts:
            return _SEPARATORS.get(form, "").join(parts)
        pair = language.messages.gettext(_CONJUNCTIONS[form])
        return reduce(lambda first, second: pair.format(first=first, second=second), parts)
