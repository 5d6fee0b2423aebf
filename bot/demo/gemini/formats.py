"""Checks of schemas and files, shared by the stand-ins for all providers."""

import re
from collections.abc import Iterator
from typing import Any

from askfirst.storage.records import Json

_HOLD_A_SCHEMA = ("items", "additionalProperties", "propertyNames", "contains", "not")
_HOLD_A_LIST = ("anyOf", "oneOf", "allOf", "prefixItems", "items")
_HOLD_A_MAPPING = ("properties", "patternProperties", "$defs")


def subschemas(schema: Any, depth: int = 1) -> Iterator[tuple[Json, int]]:
    """The schema and every schema in it, each with its depth."""
    if not isinstance(schema, dict):
        return
    yield schema, depth
    for key, value in schema.items():
        inner: list[Any] = []
        if key in _HOLD_A_LIST and isinstance(value, list):
            inner = value
        elif key in _HOLD_A_MAPPING and isinstance(value, dict):
            inner = list(value.values())
        elif key in _HOLD_A_SCHEMA:
            inner = [value]
        for each in inner:
            yield from subschemas(each, depth + 1)


def is_damaged(data: bytes) -> bool:
    """Whether it is empty, a PNG or PDF that was cut off, or a PDF with a password."""
    if re.match(rb"\x89PNG.{8}IHDR", data, re.S):
        return b"IEND" not in data
    if data.startswith(b"%PDF-") and b" obj" in data:
        return b"%%EOF" not in data or b"/Encrypt" in data
    return not data
