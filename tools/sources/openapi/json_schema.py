"""An OpenAPI schema as the JSON Schema 2020-12 of what a request may hold. No I/O."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from askfirst.tools.schemas import with_numeric_bounds
from askfirst.tools.sources.openapi.description import COMBINATORS, Description
from askfirst.tools.tool import Json

_MAPS = ("properties", "patternProperties", "$defs")
_LITERALS = ("enum", "const", "default")
_DROPPED = ("$id", "$schema", "examples", "example")
_READ_ONLY_NOTE = "The API marks this both required and read-only. Give it if you know it."


@dataclass(frozen=True)
class _ReadOnly:
    """An object's read-only fields. They hold in each part of its `allOf`, `anyOf` and `oneOf`."""

    optional: frozenset[str] = frozenset()  # `required` does not apply to these
    forbidden: frozenset[str] = frozenset()
    allowed: frozenset[str] = frozenset()
    wanted: frozenset[str] = frozenset()  # allowed, and required by some part


def to_json_schema(
    api: Description, schema: Json, writable: Collection[str] = (), parameters: Collection[str] = ()
) -> Json:
    """The schema, with everything that it refers to copied under `$defs`.

    `readOnly` does not apply to `writable` fields at any depth, nor to the `parameters` among its
    own fields: GitHub gives an alert's number the same schema in a path as in a reply.
    """
    converter = _Converter(api, writable, schema, parameters)
    converted: Json = converter.convert(schema)
    return converted | ({"$defs": converter.definitions} if converter.definitions else {})


class _Converter:
    def __init__(
        self, api: Description, writable: Collection[str], root: Json, parameters: Collection[str]
    ) -> None:
        self._api, self._writable = api, writable
        self._root, self._parameters = root, parameters
        self._def_names: dict[tuple[str, _ReadOnly], str] = {}
        self._merging: set[int] = set()
        self.definitions: Json = {}

    def convert(self, node: Any, read_only: _ReadOnly = _ReadOnly()) -> Any:
        self._api.budget.spend()
        if isinstance(node, list):
            return [self.convert(item, read_only) for item in node]
        if not isinstance(node, dict):
            return node
        if node.keys() & {"properties", "required", *COMBINATORS}:
            read_only = self._read_only(node, read_only)
        # A schema that contains itself through `allOf` keeps its reference the second time round.
        if "allOf" not in node or "$ref" in node or id(node) in self._merging:
            return self._keywords(node, read_only)
        self._merging.add(id(node))
        result = self._keywords(self._api.flatten(node), read_only)
        self._merging.remove(id(node))
        return result

    def _keywords(self, node: Json, read_only: _ReadOnly) -> Json:
        result: Json = {}
        for key, value in node.items():
            if key == "$ref":
                result[key] = self._reference(value, read_only)
            elif key in _MAPS:
                result[key] = {str(name): self.convert(item) for name, item in value.items()}
            elif key in COMBINATORS:
                result[key] = self.convert(value, read_only)
            elif key == "required" and isinstance(value, list):
                result[key] = [name for name in value if name not in read_only.optional]
            elif key not in _DROPPED:
                result[key] = value if key in _LITERALS else self.convert(value)
        for name, item in result.get("properties", {}).items():
            if name in read_only.forbidden:
                result["properties"][name] = False
            elif name in read_only.wanted and isinstance(item, dict):
                item["description"] = f"{item.get('description', '')} {_READ_ONLY_NOTE}".strip()
        return _to_draft_2020(result)

    def _reference(self, target: str, read_only: _ReadOnly) -> str:
        if (target, read_only) not in self._def_names:
            self._def_names[target, read_only] = def_name = str(len(self._def_names))
            self.definitions[def_name] = self.convert(self._api.lookup(target), read_only)
        return f"#/$defs/{self._def_names[target, read_only]}"

    def _read_only(self, node: Json, outer: _ReadOnly) -> _ReadOnly:
        """Read-only fields are left out of a request, unless another part of the schema has them.

        PagerDuty builds a reference on a base whose `id` is read-only, and needs that id.
        """
        marked, allowed, required = set(), set(), set()
        for part in self._api.parts(node):
            own = self._read_only_in(part)
            marked |= own
            needs = set(names) if isinstance(names := part.get("required"), list) else set()
            allowed |= {*needs, *part.get("properties", ())} - own
            required |= needs
        allowed = (allowed & marked - outer.forbidden) | outer.allowed
        anywhere = (self._read_only_in(part) for part in self._api.parts(node, alternatives=True))
        return _ReadOnly(
            outer.optional.union(*anywhere),
            outer.forbidden | (marked - allowed),
            frozenset(allowed),
            outer.wanted | (allowed & required),
        )

    def _read_only_in(self, schema: Json) -> set[str]:
        return {
            name
            for name, item in schema.get("properties", {}).items()
            if name not in self._writable
            and not (schema is self._root and name in self._parameters)
            and any(part.get("readOnly") for part in self._api.parts(item))
        }


def _to_draft_2020(schema: Json) -> Json:
    schema = with_numeric_bounds(schema)
    if isinstance(schema.get("required"), bool):
        del schema["required"]
    # The server picks by the discriminator, and such alternatives often overlap.
    if "discriminator" in schema and "oneOf" in schema and "anyOf" not in schema:
        schema["anyOf"] = schema.pop("oneOf")
    if schema.pop("nullable", False):
        shared = {key: schema.pop(key) for key in ("description", "default") if key in schema}
        return shared | {"anyOf": [schema, {"type": "null"}]}
    return schema
