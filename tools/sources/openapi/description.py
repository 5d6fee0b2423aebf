"""Reading an OpenAPI 3.0 or 3.1 description. Pure."""

import json
import re
from dataclasses import dataclass
from typing import Any

import yaml

from askfirst.tools.plain_yaml import PlainYaml
from askfirst.tools.schemas import follow
from askfirst.tools.settings import decoded
from askfirst.tools.tool import DefinitionError, Json

METHODS = ("get", "post", "put", "patch", "delete")
FORM = "application/x-www-form-urlencoded"
_MAPS = ("properties", "patternProperties", "$defs")
_PLAIN = {
    *("type", "properties", "required", "additionalProperties", "title", "description", "xml"),
    *("example", "examples", "externalDocs", "deprecated"),
}
_DATA = ("enum", "const", "default", "example", "examples")


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    details: Json
    parameters: list[Any]  # the path's, and then its own
    has_own_server: bool

    @property
    def route(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def id(self) -> str:
        made_up = re.sub(r"\W+", "_", f"{self.method.lower()}{self.path}").strip("_")
        return str(self.details.get("operationId") or made_up)

    @property
    def description(self) -> str:
        words = (str(self.details.get(key) or "").strip() for key in ("summary", "description"))
        summary, more = words
        # Generators make a summary out of the function's name, which adds nothing to the id.
        if more and self.id.lower().startswith(summary.lower().replace(" ", "_")):
            return more
        return "\n\n".join(filter(None, (summary, more))) or self.route


class Description:
    def __init__(self, data: bytes) -> None:
        try:
            text = decoded(data)
            is_json = text.lstrip().startswith("{")
            root = json.loads(text) if is_json else yaml.load(text, PlainYaml)
        except (ValueError, yaml.YAMLError, RecursionError) as error:
            raise DefinitionError(
                f"`spec` is neither JSON nor YAML: {' '.join(str(error).split())[:300]}."
            ) from None
        if not isinstance(root, dict) or not str(root.get("openapi", "")).startswith("3"):
            is_old = isinstance(root, dict) and "swagger" in root
            fix = "It is Swagger 2: convert it." if is_old else "Is it the docs page, or a login?"
            raise DefinitionError(f"`spec` is not an OpenAPI 3 description. {fix}")
        self.root: Json = root
        self.operations = []
        for path, item in (root.get("paths") or {}).items():
            if str(path).startswith("/") and item:
                item = self.resolved(item)
                self.operations += [
                    Operation(
                        method.upper(),
                        path,
                        item[method],
                        [*(item.get("parameters") or ()), *(item[method].get("parameters") or ())],
                        (item[method].get("servers") or item.get("servers"))
                        not in (None, [], root.get("servers")),
                    )
                    for method in METHODS
                    if isinstance(item.get(method), dict)
                ]

    @property
    def server(self) -> str:
        server: Json = next(iter(self.root.get("servers") or ()), {})
        defaults = {k: str(v.get("default")) for k, v in (server.get("variables") or {}).items()}
        return re.sub(r"{(\w+)}", lambda m: defaults.get(m[1], m[0]), server.get("url", "/"))

    @property
    def key_scheme(self) -> Json | None:
        schemes = (self.root.get("components") or {}).get("securitySchemes") or {}
        keys = [one for one in map(self.resolved, schemes.values()) if one.get("type") == "apiKey"]
        return keys[0] if len(keys) == 1 else None

    def resolved(self, node: Json) -> Json:
        for _ in range(20):
            if "$ref" not in node:
                return node
            node = follow(self.root, node["$ref"]) | {k: v for k, v in node.items() if k != "$ref"}
        raise DefinitionError("Its references go round in a circle.")

    def merged(self, schema: Json, depth: int = 0) -> Json:
        """An object's schema with its `allOf` folded in, where the parts only add fields."""
        schema = self.resolved(schema)
        parts = [self.merged(part, depth + 1) for part in schema.get("allOf", ()) if depth < 10]
        whole = {key: value for key, value in schema.items() if key != "allOf"}
        names = [name for part in (whole, *parts) for name in part.get("properties", ())]
        if not parts or len(set(names)) < len(names) or not all(map(is_plain_object, parts)):
            return schema
        return whole | {
            "properties": {
                k: v for p in (*parts, whole) for k, v in p.get("properties", {}).items()
            },
            "required": list(
                {name: 0 for part in (*parts, whole) for name in part.get("required", ())}
            ),
        }

    def standalone(self, schema: Json) -> Json:
        """As JSON Schema 2020-12, with what it refers to under `$defs`."""
        labels: dict[str, str] = {}
        definitions: Json = {}

        def convert(node: Any) -> Any:
            if isinstance(node, list):
                return [convert(item) for item in node]
            if not isinstance(node, dict):
                return node
            result: Json = {}
            node = self.merged(node) if "allOf" in node and "$ref" not in node else node
            for key, value in node.items():
                if key == "$ref":
                    if value not in labels:
                        labels[value] = label = str(len(labels))
                        definitions[label] = convert(follow(self.root, value))
                    result[key] = f"#/$defs/{labels[value]}"
                elif key in _MAPS:
                    result[key] = {str(name): convert(item) for name, item in value.items()}
                elif key not in ("$id", "$schema", "examples", "example"):
                    result[key] = value if key in _DATA else convert(value)
            # What only the server sets is not for a request.
            for name, item in node.get("properties", {}).items():
                if isinstance(item, dict) and self.resolved(item).get("readOnly"):
                    result["properties"][name] = False
                    result["required"] = [
                        n
                        for n in node.get("required", ())
                        if result["properties"].get(n) is not False
                    ]
            return _modern(result)

        converted: Json = convert(schema)
        return converted | ({"$defs": definitions} if definitions else {})


def is_plain_object(schema: Json) -> bool:
    """Whether it says nothing but what its fields are."""
    limits = {key for key in schema if not str(key).startswith("x-")} - _PLAIN
    return not limits and schema.get("type", "object") == "object"


def _modern(schema: Json) -> Json:
    for bound in ("minimum", "maximum"):
        flag = f"exclusive{bound.capitalize()}"
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)
    if isinstance(schema.get("required"), bool):
        del schema["required"]
    if schema.pop("nullable", False):
        shared = {key: schema.pop(key) for key in ("description", "default") if key in schema}
        return shared | {"anyOf": [schema, {"type": "null"}]}
    return schema
