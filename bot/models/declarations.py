"""A tool's schema in the subset of JSON Schema that every provider accepts.

A provider refuses the whole request over one keyword or one property name. So a keyword outside
the subset moves into the description, and a property with an unusual name gets an alias. The gate
still checks arguments against the tool's own schema.
"""

import itertools
import json
import re
from collections.abc import Callable, Iterator
from typing import Any
from weakref import WeakKeyDictionary

from askfirst.storage.masking import plain_name
from askfirst.storage.records import Json
from askfirst.tools.schemas import alternatives
from askfirst.tools.tool import Tool

MAX_DEPTH = 24  # of nested schemas; Gemini refuses more than 32

_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")  # Anthropic's rule
_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")


class DuplicateArgument(ValueError):
    """An argument was given under both its name and its alias."""


class Declaration:
    def __init__(self, schema: Json) -> None:
        self._original = schema
        self._aliases = _aliases(schema)  # by real name
        self._real_names = {alias: name for name, alias in self._aliases.items()}
        # Only an object may stand at the root, with no alternatives and no enum.
        root = {key: value for key, value in schema.items() if key not in ("anyOf", "enum")}
        self.schema = self._convert(root | {"type": "object"}, 1)
        self.schema.setdefault("properties", {})

    def with_aliases(self, arguments: Any) -> Any:
        return self._renamed(arguments, [self._original], self._aliases)

    def with_real_names(self, arguments: Any) -> Any:
        """Arguments under their real names are accepted too. Raises DuplicateArgument."""
        return self._renamed(arguments, [self._original], self._real_names)

    def _renamed(self, value: Any, schemas: list[Any], names: dict[str, str]) -> Any:
        """Renaming follows the schema, so the keys of a free-form object are left alone."""
        if not names or not schemas or not isinstance(value, dict | list):
            return value
        options = [option for schema in schemas for option in alternatives(schema)]
        if isinstance(value, list):
            return [
                self._renamed(item, [_item_schema(option, index) for option in options], names)
                for index, item in enumerate(value)
            ]
        known = {name for option in options for name in _properties(option)}
        renamed: Json = {}
        for key, item in value.items():
            real, new = self._real_names.get(key, key), str(names.get(key, key))
            if real not in known:
                real = new = key
            if new in renamed:
                raise DuplicateArgument(f"The argument {real} was given twice, under two names.")
            inner = [_properties(o).get(real, o.get("additionalProperties")) for o in options]
            renamed[new] = self._renamed(item, inner, names)
        return renamed

    def _convert(self, node: Any, depth: int, real_name: str | None = None) -> Json:
        rest = dict(node) if isinstance(node, dict) else {}
        description = rest.pop("description", "")
        schema = {k: rest.pop(k) for k in list(rest) if k in _ALLOWED and _ALLOWED[k](rest[k])}
        if "enum" in schema and schema.setdefault("type", "string") != "string":
            rest["enum"] = schema.pop("enum")
        if depth < MAX_DEPTH:
            schema |= self._take_subschemas(rest, depth + 1)
        if schema.get("type") == "array" and "items" not in schema:  # OpenAI requires it
            positions = schema.get("prefixItems")
            schema["items"] = {"anyOf": positions} if positions else {}
        if real_name is not None:
            rest = {"stands for": real_name} | rest
        notes = "; ".join(f"{key}: {_as_text(value)}" for key, value in rest.items())
        if notes:
            description = f"{description} ({notes})".lstrip()
        if description:
            schema["description"] = _valid_unicode(str(description))
        return schema

    def _take_subschemas(self, rest: Json, depth: int) -> Json:
        """Removes from `rest` the keywords that it converts."""
        schema: Json = {}
        if properties := _properties(rest):
            schema["properties"] = {
                self._aliases.get(name, name): self._convert(
                    field, depth, name if name in self._aliases else None
                )
                for name, field in properties.items()
            }
        rest.pop("properties", None)
        if _is_names(rest.get("required")):
            required = dict.fromkeys(rest.pop("required"))
            schema["required"] = [self._aliases.get(name, name) for name in required]
        for key in ("anyOf", "prefixItems"):
            if _list_at(rest, key):
                schema[key] = [self._convert(option, depth) for option in rest.pop(key)]
        for key in ("items", "additionalProperties"):
            if isinstance(rest.get(key), dict):
                schema[key] = self._convert(rest.pop(key), depth)
        return schema


_cache: WeakKeyDictionary[Tool, Declaration] = WeakKeyDictionary()


def declaration_of(tool: Tool) -> Declaration:
    if tool not in _cache:
        _cache[tool] = Declaration(tool.schema)
    return _cache[tool]


def declare_tool(tool: Tool, schema_key: str) -> Json:
    """A tool's entry in a request. Providers differ only in the key that holds the schema."""
    description = _valid_unicode(tool.description or tool.name)
    return {"name": tool.name, "description": description, schema_key: declaration_of(tool).schema}


def _valid_unicode(text: str) -> str:
    """Replace lone surrogates, which cannot be encoded."""
    return text.encode(errors="replace").decode()


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and value == _valid_unicode(value)


def _is_number(value: Any) -> bool:
    """Anthropic refuses the bounds of a 64-bit integer, and JSON has no infinity."""
    return type(value) in (int, float) and abs(value) <= 2**53


def _is_length(value: Any) -> bool:
    return type(value) is int and 0 <= value <= 2**53


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _is_enum(value: Any) -> bool:
    """Gemini is reported to refuse an empty string here, and values of other types."""
    return isinstance(value, list) and bool(value) and all(v and _is_text(v) for v in value)


# `pattern` is left out because each provider has its own dialect. So are `minItems` and `maxItems`:
# Gemini refuses a tool whose list sizes add up to about a thousand.
_ALLOWED: dict[str, Callable[[Any], bool]] = {
    "type": lambda value: value in _TYPES,
    "format": lambda value: value in ("date", "date-time"),
    "default": lambda v: isinstance(v, bool | None) or _is_number(v) or _is_text(v),
    "enum": _is_enum,
    "minimum": _is_number,
    "maximum": _is_number,
    "minLength": _is_length,
    "maxLength": _is_length,
    "uniqueItems": lambda value: isinstance(value, bool),
    "additionalProperties": lambda value: isinstance(value, bool),
}


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _properties(node: Json) -> Json:
    """Includes names that are required but not described, because Gemini needs them listed."""
    described, required = node.get("properties"), node.get("required")
    properties = {str(k): v for k, v in described.items()} if isinstance(described, dict) else {}
    if required and _is_names(required):
        properties |= {name: {} for name in required if name not in properties}
    return properties


def _list_at(node: Json, key: str) -> list[Any]:
    return node[key] if isinstance(node.get(key), list) else []


def _item_schema(node: Json, index: int) -> Any:
    positions = _list_at(node, "prefixItems")
    return positions[index] if index < len(positions) else node.get("items")


def _property_names(node: Any) -> Iterator[str]:
    for option in alternatives(node):
        properties = _properties(option)
        yield from properties
        others = (option.get("items"), option.get("additionalProperties"))
        for inner in (*properties.values(), *_list_at(option, "prefixItems"), *others):
            yield from _property_names(inner)


def _aliases(schema: Json) -> dict[str, str]:
    """An alias differs from every other name in the tool, so it can be mapped back."""
    names = dict.fromkeys(_property_names(schema))
    taken, aliases = set(names), {}
    for name in itertools.filterfalse(_NAME.fullmatch, names):
        stem = plain_name(name)[:58] or "field"
        candidates = itertools.chain([stem], (f"{stem}_{n}" for n in itertools.count(2)))
        aliases[name] = next(alias for alias in candidates if alias not in taken)
        taken.add(aliases[name])
    return aliases
