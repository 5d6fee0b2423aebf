"""JSON Schemas of arguments: checking values against them, and trimming them for a model."""

import itertools
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any

from jsonschema import Draft202012Validator, validators
from jsonschema.exceptions import best_match
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable

from askfirst.tools.tool import DefinitionError, InvalidArguments, Json

MAX_ARGUMENT_CHARS = 100_000
MAX_ARGUMENT_DEPTH = 20
MAX_PROBLEMS = 10
MAX_SCHEMA_PARTS = 5_000  # once references are inlined

_ONE_SCHEMA = (
    *("items", "additionalProperties", "not", "contains", "propertyNames"),
    *("if", "then", "else"),
)
_LIST_OF_SCHEMAS = ("anyOf", "oneOf", "allOf", "prefixItems")
_MAP_OF_SCHEMAS = ("properties", "patternProperties", "dependentSchemas", "dependencies")
_DROPPED_KEYWORDS = ("$schema", "$defs", "definitions", "title", "discriminator")


def inline_refs(schema: Json) -> Json:
    """The schema with references replaced by what they point to, and without titles.

    Gemini refuses some references. Where a model contains itself, the inner one becomes any value.
    """
    visits, resolve = itertools.count(), ref_resolver(schema)

    def walk(node: Any, open_refs: tuple[str, ...]) -> Any:
        if not isinstance(node, dict):
            return node
        if next(visits) > MAX_SCHEMA_PARTS:
            raise DefinitionError(f"Its schema has more than {MAX_SCHEMA_PARTS:,} parts.")
        if (reference := node.get("$ref")) is not None:
            siblings = {key: value for key, value in node.items() if key != "$ref"}
            if reference in open_refs:
                return walk(siblings, open_refs)
            return walk(resolve(reference) | siblings, (*open_refs, reference))
        result = {key: value for key, value in node.items() if key not in _DROPPED_KEYWORDS}
        if isinstance(result.get("items"), list):  # a tuple, as drafts before 2020 wrote it
            result["prefixItems"] = result.pop("items")
            result["items"] = result.pop("additionalItems", {})
        for key, value in result.items():
            if key in _ONE_SCHEMA:
                result[key] = walk(value, open_refs)
            elif key in _LIST_OF_SCHEMAS:
                result[key] = [walk(item, open_refs) for item in value]
            elif key in _MAP_OF_SCHEMAS:
                result[key] = {name: walk(item, open_refs) for name, item in value.items()}
        if "const" in result:
            result["enum"] = [result.pop("const")]
        if "oneOf" in result and "anyOf" not in result:
            result["anyOf"] = result.pop("oneOf")
        return result

    return dict(walk(schema, ()))


def alternatives(node: Any) -> Iterator[Json]:
    """The schema, and each of its alternatives at any depth."""
    if isinstance(node, dict):
        yield node
        for option in node["anyOf"] if isinstance(node.get("anyOf"), list) else ():
            yield from alternatives(option)


def with_numeric_bounds(node: Json) -> Json:
    """Convert from draft 4, where `exclusiveMinimum` is a flag on `minimum`."""
    node = dict(node)
    for bound, flag in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(node.get(flag), bool) and node.pop(flag) and bound in node:
            node[flag] = node.pop(bound)
    return node


def without_null(field: Json) -> list[Json]:
    """A field's alternative schemas, other than null."""
    return [option for option in field.get("anyOf", [field]) if option.get("type") != "null"]


def arguments_json(proposed: object) -> str:
    """Proposed arguments as JSON text. Raises unless they are an object within the limits."""
    if not isinstance(proposed, dict):
        raise InvalidArguments([("", "The arguments must be a JSON object")])
    if _too_deep(proposed, MAX_ARGUMENT_DEPTH):
        raise InvalidArguments([("", f"The arguments are nested over {MAX_ARGUMENT_DEPTH} deep")])
    try:
        text = json.dumps(proposed, ensure_ascii=False, allow_nan=False)
        text.encode()
    except ValueError:
        problem = "The arguments hold NaN, an infinity or half of a Unicode character"
        raise InvalidArguments([("", problem)]) from None
    if len(text) > MAX_ARGUMENT_CHARS:
        problem = f"The arguments are {len(text)} characters; the limit is {MAX_ARGUMENT_CHARS}"
        raise InvalidArguments([("", problem)])
    return text


def type_checker(schema: Json) -> Callable[[Any], None]:
    """A check of JSON Schema's types, under which `true` and "5" are not integers but 5.0 is.

    Patterns and bounds are left to pydantic, which applies them as the tool's author expects.
    """
    return partial(require_valid, _TypesOnly(schema))


def require_valid(validator: Any, proposed: Any) -> None:
    found = itertools.islice(validator.iter_errors(proposed), MAX_PROBLEMS)
    if errors := [best_match([error]) for error in found]:
        raise InvalidArguments(
            [(".".join(map(str, error.absolute_path)), error.message[-300:]) for error in errors]
        )


_TYPE_KEYWORDS = (
    *("type", "enum", "const", "$ref", "anyOf"),
    *("properties", "additionalProperties", "items", "prefixItems"),
)
_TypesOnly = validators.create(
    meta_schema={},
    validators={name: Draft202012Validator.VALIDATORS[name] for name in _TYPE_KEYWORDS}
    | {"oneOf": Draft202012Validator.VALIDATORS["anyOf"]},
    type_checker=Draft202012Validator.TYPE_CHECKER,
)


def ref_resolver(root: Json) -> Callable[[str], Json]:
    """A function that gives what a `$ref` points to in `root`. It fetches no other document."""
    resolver = Registry().resolver_with_root(Resource.opaque(root))

    @cache
    def resolve(reference: str) -> Json:
        with suppress(Unresolvable, TypeError, ValueError):
            if reference.startswith("#"):
                target = resolver.lookup(reference).contents
                if isinstance(target, dict):
                    return target
        raise DefinitionError(f"Its schema refers to {reference}, which is not in it.")

    return resolve


def _too_deep(value: object, max_depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return max_depth == 0 or any(_too_deep(item, max_depth - 1) for item in items)
