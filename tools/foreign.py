"""Tools that another system describes with a JSON Schema.

The model gets a simplified copy of the schema. Arguments are checked against the original.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import pydantic_core
from jsonschema import Draft202012Validator, FormatChecker, SchemaError, ValidationError, validators
from pydantic_core import SchemaValidator, core_schema
from referencing import Registry as References

from askfirst.tools import schemas
from askfirst.tools.schema_check import check_schema
from askfirst.tools.tool import Arguments, DefinitionError, InvalidArguments, Json, Kind, Tool
from askfirst.tools.values import compact

MAX_SCHEMA_CHARS = 50_000
MAX_DESCRIPTION_CHARS = 4_000
_TOO_LONG = f"Its schema is over {MAX_SCHEMA_CHARS:,} characters."

# The keywords that Gemini is on record as accepting.
_SUPPORTED_KEYWORDS = (
    *("type", "description", "enum", "default", "required", "pattern", "minimum", "maximum"),
    *("minLength", "maxLength", "minItems", "maxItems", "uniqueItems"),
)
_DESCRIBED_KEYWORDS = {
    "format": "Format:",
    "exclusiveMinimum": "Above",
    "exclusiveMaximum": "Below",
    "multipleOf": "A multiple of",
}
_FORMATS = FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
_FORMATS.checks("date-time", ValueError)(
    lambda value: not isinstance(value, str) or bool(datetime.fromisoformat(value.upper()))
)


class ForeignTool(Tool):
    def __init__(self, name: str, kind: Kind, description: str, original: Json) -> None:
        """Raises DefinitionError if the schema cannot be used."""
        self.name, self.kind = name, kind
        self.description = description.strip()[:MAX_DESCRIPTION_CHARS]
        self.original = original
        try:
            draft = validators.validator_for(original, default=Draft202012Validator)
            self._dialect = _extend_validator(draft)
            check_schema(self._dialect, original)
            self.schema = simplify_schema(original)
        except SchemaError as error:
            raise DefinitionError(f"Its schema is not valid: {error.message[:200]}.") from None
        except (RecursionError, AttributeError, TypeError):
            raise DefinitionError("Its schema is malformed, or nested too deep.") from None

    @cached_property
    def _validator(self) -> Any:
        # With an empty registry, a reference is never fetched.
        return self._dialect(self.original, registry=References(), format_checker=_FORMATS)

    def validate(self, proposed: object) -> Arguments:
        arguments = json.loads(schemas.arguments_json(proposed), parse_float=_whole_as_int)
        known = self.schema["properties"]
        extra = [name for name in arguments if name not in known]
        # A schema that is silent about other arguments allows them. Here they are a mistake.
        if extra and not any(map(self.original.get, ("additionalProperties", "patternProperties"))):
            problem = f"No such parameter. This tool takes: {', '.join(known) or 'nothing'}"
            raise InvalidArguments([(extra[0][:200], problem)])
        schemas.require_valid(self._validator, arguments)
        return Arguments(arguments, _decimals_as_numbers(arguments, self.schema))


@cache
def _extend_validator(dialect: Any) -> Any:
    """A validator for which 19.99 is a multiple of 0.01, and that understands \\p{L}."""

    def multiple_of(
        validator: Any, step: Any, value: Any, schema: Json
    ) -> Iterator[ValidationError]:
        if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
            yield ValidationError(f"{value} is not a multiple of {step}")

    def pattern(validator: Any, source: str, value: Any, schema: Json) -> Iterator[ValidationError]:
        if isinstance(value, str) and not _matcher(source)(value):
            yield ValidationError(f"{value!r} does not match {source!r}")

    return validators.extend(dialect, {"multipleOf": multiple_of, "pattern": pattern})  # type: ignore[no-untyped-call]


@cache
def _matcher(source: str) -> Callable[[str], object]:
    try:
        return SchemaValidator(core_schema.str_schema(pattern=source)).isinstance_python
    except pydantic_core.SchemaError:  # pydantic's engine has no look-around
        try:
            return re.compile(source).search
        except re.error:
            raise DefinitionError(f"Its schema has an invalid pattern: {source}") from None


def tool_name(source: str, foreign: str) -> str:
    """`<source>_<tool>`, with only the characters and the length that models accept."""
    name = f"{source}_{re.sub(r'[^A-Za-z0-9_-]+', '_', foreign)}"
    if len(name) <= 64:
        return name
    return f"{name[:57]}_{hashlib.sha256(foreign.encode()).hexdigest()[:6]}"


def simplify_schema(original: Json) -> Json:
    root = schemas.inline_refs(original)
    if isinstance(root.get("type"), list) and "object" in root["type"]:
        root["type"] = "object"
    schema = _simplify(root)
    # Models want an object at the root, so alternatives there become optional properties.
    schema.pop("anyOf", None)
    optional, own = _optional_properties(root), schema.get("properties", {})
    schema["properties"] = own | {
        name: field for name, field in optional.items() if not own.get(name)
    }
    if schema.setdefault("type", "object") != "object":
        raise DefinitionError("Its arguments are not an object.")
    if _is_surely_longer(schema, MAX_SCHEMA_CHARS) or len(compact(schema)) > MAX_SCHEMA_CHARS:
        raise DefinitionError(_TOO_LONG)
    return schema


def _is_surely_longer(value: Any, chars: int) -> bool:
    """Without writing it as JSON, which repeats a shared part wherever it is used."""
    queue = [value]
    for item in queue:
        if isinstance(item, dict):
            queue += [*item, *item.values()]
        elif isinstance(item, list):
            queue += item
        elif isinstance(item, str):
            chars -= len(item)
        if len(queue) > chars:
            return True
    return False


def _optional_properties(root: Json) -> Json:
    """The properties of an object's alternatives and conditions, with every schema of each."""
    forms: dict[str, list[Json]] = {}
    for branch in _branches(root):
        for name, field in _simplify(branch).get("properties", {}).items():
            if field not in forms.setdefault(name, []):
                forms[name].append(field)
    described = {name: [form for form in found if form] or [{}] for name, found in forms.items()}
    return {
        name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in described.items()
    }


def _branches(node: Any) -> Iterator[Json]:
    if not isinstance(node, dict):
        return
    dependent = (node.get("dependentSchemas", {}) | node.get("dependencies", {})).values()
    conditional = [node.get("then"), node.get("else"), *dependent]
    for branch in (*node.get("anyOf", ()), *node.get("oneOf", ()), *conditional):
        if isinstance(branch, dict):
            yield branch
            yield from _branches(branch)
    for part in node.get("allOf", ()):
        yield from _branches(part)


def _simplify(node: Any) -> Json:
    if not isinstance(node, dict):
        return {}
    node = schemas.with_numeric_bounds(node)
    schema: Json = {key: node[key] for key in _SUPPORTED_KEYWORDS if key in node}
    if isinstance(node.get("pattern"), str):
        _matcher(node["pattern"])
    if "properties" in node:
        named = node["properties"].items()
        schema["properties"] = {name: _simplify(item) for name, item in named if item is not False}
    if isinstance(others := node.get("additionalProperties"), bool | dict):
        schema["additionalProperties"] = _simplify(others) if isinstance(others, dict) else others
    if "items" in node or node.get("type") == "array":
        schema["items"] = _simplify(node.get("items"))
    for key in node.keys() & {"anyOf", "prefixItems"}:
        schema[key] = [_simplify(item) for item in node[key]]
    if node.get("format") == "date":
        schema["format"] = "date"
    notes = [f"{label} {node[key]}." for key, label in _DESCRIBED_KEYWORDS.items() if key in node]
    if notes:
        schema["description"] = " ".join([schema.get("description", ""), *notes]).strip()
    for part in map(_simplify, node.get("allOf", ())):
        schema = _merge(part, schema)
    for name in schema.get("required", ()):
        schema.setdefault("properties", {}).setdefault(name, {})
    return _split_type_list(schema)


def _merge(one: Json, other: Json) -> Json:
    both = one | other
    if "properties" in both:
        ours, theirs = one.get("properties", {}), other.get("properties", {})
        shared = {name: _merge(ours[name], theirs[name]) for name in ours.keys() & theirs.keys()}
        both["properties"] = ours | theirs | shared
    if "required" in both:
        both["required"] = list(dict.fromkeys(one.get("required", []) + other.get("required", [])))
    return both


def _split_type_list(schema: Json) -> Json:
    if not isinstance(schema.get("type"), list):
        return schema
    shared = {key: schema.pop(key) for key in ("description", "default") if key in schema}
    options = [{"type": t} if t == "null" else schema | {"type": t} for t in schema["type"]]
    # Each type repeats the rest of the schema, so nested lists of types multiply.
    if _is_surely_longer(options, 10 * MAX_SCHEMA_CHARS):
        raise DefinitionError(_TOO_LONG)
    return shared | {"anyOf": options}


def _whole_as_int(text: str) -> float:
    """5.0 as 5: JSON does not tell them apart, but a URL or a strict server does."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _decimals_as_numbers(value: Any, schema: Json) -> Any:
    """For rule conditions: a string becomes a number if its schema also accepts a number."""
    options = list(schemas.alternatives(schema))
    if isinstance(value, str) and any(option.get("type") == "number" for option in options):
        with suppress(ValueError):
            if abs(number := float(value)) < 1e300:
                return number
    if isinstance(value, dict):
        known = {k: v for option in options for k, v in option.get("properties", {}).items()}
        return {key: _decimals_as_numbers(item, known.get(key, {})) for key, item in value.items()}
    if isinstance(value, list):
        items: Json = next((option["items"] for option in options if "items" in option), {})
        return [_decimals_as_numbers(item, items) for item in value]
    return value
