"""Checking that a JSON Schema is itself valid, fast enough for thousands of tools.

jsonschema follows eight references of the 2020-12 meta-schema for each part of a schema. That draft
judges each keyword apart from the others, and most recur, so here each verdict is cached.
"""

from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator

_MAX_DEPTH = 30  # Anything deeper is left to jsonschema, which may run out of stack on it.
_META = Draft202012Validator(Draft202012Validator.META_SCHEMA)


def check_schema(dialect: Any, schema: Any) -> None:
    """The same as `dialect.check_schema` without formats: raises SchemaError."""
    if _META.schema != dialect.META_SCHEMA or not _is_surely_valid(schema, _MAX_DEPTH):
        dialect.check_schema(schema, format_checker=None)


def _is_surely_valid(schema: Any, depth: int) -> bool:
    if not isinstance(schema, dict):
        return isinstance(schema, bool)
    return depth > 0 and all(_fits(key, value, depth - 1) for key, value in schema.items())


def _fits(keyword: str, value: Any, depth: int) -> bool:
    match keyword, value:
        case ("description" | "title", str()) | ("enum", list()) | ("default" | "const", _):
            return True
        case "items" | "additionalProperties" | "not", _:
            return _is_surely_valid(value, depth)
        case "properties" | "patternProperties" | "$defs", dict():
            return all(_is_surely_valid(item, depth) for item in value.values())
        case "allOf" | "anyOf" | "oneOf", [_, *_] if isinstance(value, list):
            return all(_is_surely_valid(item, depth) for item in value)
        case "required", list():
            return all(isinstance(name, str) for name in value) and len(set(value)) == len(value)
        case _, str() | int() | float():
            return _is_valid_scalar(keyword, value)
    return keyword.startswith("x-") or _META.is_valid({keyword: value})


@lru_cache(4096, typed=True)  # by type, because True equals 1
def _is_valid_scalar(keyword: str, value: str | float) -> bool:
    return _META.is_valid({keyword: value})
