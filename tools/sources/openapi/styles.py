"""Values as text in a path, a query, a header or a form: OpenAPI's table of styles. No I/O."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from askfirst.tools.tool import InvalidArguments, Json
from askfirst.tools.values import as_text, compact

DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|"}
# What `allowReserved` lets through: not & = + # [ ], which would change the query's structure.
_RESERVED = ":/?@!$'()*,;"

Pair = tuple[str, str]  # a name as it is, and a value that is already percent-encoded


@dataclass(frozen=True)
class Style:
    name: str = "form"
    explode: bool = True
    allow_reserved: bool = False
    media_type: str | None = None  # if set, the value is sent as one document of this type

    @classmethod
    def of_parameter(cls, parameter: Json) -> "Style":
        name = parameter.get("style", "simple" if parameter["in"] in ("path", "header") else "form")
        return cls(
            name,
            bool(parameter.get("explode", name in ("form", "deepObject"))),
            bool(parameter.get("allowReserved")),
            next(iter(parameter.get("content") or ()), None),
        )

    @classmethod
    def of_field(cls, encoding: Json) -> "Style":
        """For a field of a form body. With no style, an object is JSON and a list is repeated."""
        if encoding.keys() & {"style", "explode", "allowReserved"}:
            return cls.of_parameter(encoding | {"in": "query"})
        media_type = encoding.get("contentType", "")
        return cls(media_type=media_type) if is_json(media_type) else cls("plain")


def is_json(media_type: str) -> bool:
    return bool(re.match(r"[^;]*[/+]json\b", media_type, re.I))


def expand(name: str, value: Any, style: Style, escape: Callable[[str], str]) -> str:
    """A value in a path or a header: the styles simple, label and matrix."""
    value = _serialise_content(value, style)
    if isinstance(value, dict) and style.explode:
        parts = [f"{escape(k)}={escape(as_text(v))}" for k, v in value.items() if v is not None]
    else:
        parts = [escape(item) for item in _items(name, value)]
    if style.name == "label":
        if style.explode and isinstance(value, dict | list):
            _refuse_delimiter(name, parts, ".")
        return "." + ("." if style.explode else ",").join(parts)
    if style.name != "matrix":
        return ",".join(parts)
    if isinstance(value, dict) and style.explode:
        return "".join(f";{part}" for part in parts)
    parts = parts if style.explode and parts else [",".join(parts)]
    return "".join(f";{escape(name)}={part}" if part else f";{escape(name)}" for part in parts)


def pairs(name: str, value: Any, style: Style, charset: str = "utf-8") -> list[Pair]:
    """A value in a query or a form. As in RFC 6570, null is left out."""

    def escape(item: Any) -> str:
        try:
            if not style.allow_reserved:
                return quote(as_text(item), safe="", encoding=charset)
            text = re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", as_text(item))
            return quote(text, safe=_RESERVED + "%", encoding=charset)
        except UnicodeEncodeError:
            raise InvalidArguments([(name, f"The API takes only {charset} characters")]) from None

    if value is None:
        return []
    value = _serialise_content(value, style)
    if style.name == "deepObject":
        return [(key, escape(item)) for key, item in _deep_object_pairs(name, name, value)]
    if not isinstance(value, dict | list) or (style.name == "plain" and isinstance(value, dict)):
        return [(name, escape(value))]
    if not style.explode:
        items = _items(name, value)
        if delimiter := DELIMITERS.get(style.name):
            _refuse_delimiter(name, items, delimiter)
        return [(name, (quote(delimiter) if delimiter else ",").join(map(escape, items)))]
    if isinstance(value, list):
        return [(name, escape(item)) for item in _items(name, value)]
    return [
        pair
        for key, item in value.items()
        for pair in pairs(
            key, item, Style("deepObject") if isinstance(item, dict) else style, charset
        )
    ]


def join_pairs(fields: list[Pair], charset: str = "utf-8") -> str:
    try:
        return "&".join(f"{quote(key, safe='', encoding=charset)}={text}" for key, text in fields)
    except UnicodeEncodeError:
        raise InvalidArguments([("", f"The API takes only {charset} characters")]) from None


def _serialise_content(value: Any, style: Style) -> Any:
    if style.media_type is None:
        return value
    return compact(value) if is_json(style.media_type) else as_text(value)


def _items(name: str, value: Any) -> list[str]:
    if isinstance(value, dict):
        return [as_text(each) for pair in value.items() if pair[1] is not None for each in pair]
    if not isinstance(value, list):
        return [] if value is None else [as_text(value)]
    if None in value:
        raise InvalidArguments([(name, "This list cannot hold null")])
    return [as_text(item) for item in value]


def _deep_object_pairs(name: str, key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """OpenAPI defines one level. Deeper ones and lists are written as Stripe and PHP read them."""
    if isinstance(value, list):
        if None in value:
            raise InvalidArguments([(name, "This list cannot hold null")])
        for index, item in enumerate(value):
            yield from _deep_object_pairs(name, f"{key}[{index}]", item)
    elif isinstance(value, dict):
        for inner, item in value.items():
            if not inner or "[" in inner or "]" in inner:
                raise InvalidArguments([(name, "A key here cannot be empty or hold a bracket")])
            yield from _deep_object_pairs(name, f"{key}[{inner}]", item)
    elif value is not None:
        yield key, value


def _refuse_delimiter(name: str, items: list[str], delimiter: str) -> None:
    if any(delimiter in item for item in items):
        problem = f'An item cannot hold "{delimiter}", since the API would read it as two'
        raise InvalidArguments([(name, problem)])
