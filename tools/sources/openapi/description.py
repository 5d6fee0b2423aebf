"""Reading an OpenAPI 3.0 or 3.1 description. No I/O."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml

from askfirst.tools.plain_yaml import PlainYaml
from askfirst.tools.schemas import ref_resolver
from askfirst.tools.settings import decode_text
from askfirst.tools.sources.openapi.styles import is_json
from askfirst.tools.tool import DefinitionError, Json

METHODS = ("get", "post", "put", "patch", "delete")
FORM = "application/x-www-form-urlencoded"
COMBINATORS = ("allOf", "anyOf", "oneOf")
_PLAIN_OBJECT_KEYWORDS = {
    *("type", "properties", "required", "additionalProperties", "title", "description", "xml"),
    *("example", "examples", "externalDocs", "deprecated"),
}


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
    def template(self) -> str:
        """Some descriptions tell two operations on one path apart by a query or a fragment."""
        return re.split(r"[?#]", self.path)[0]

    @property
    def id(self) -> str:
        fallback = re.sub(r"\W+", "_", f"{self.method.lower()}{self.path}").strip("_")
        return str(self.details.get("operationId") or fallback)

    @property
    def summary(self) -> str:
        return str(self.details.get("summary") or "").strip()

    @property
    def description(self) -> str:
        summary = self.summary
        more = str(self.details.get("description") or "").strip()
        # Generators make a summary out of the function's name, which adds nothing to the id.
        if more and self.id.lower().startswith(summary.lower().replace(" ", "_")):
            return more
        return "\n\n".join(filter(None, (summary, more))) or self.route


class Description:
    def __init__(self, data: bytes) -> None:
        try:
            text = decode_text(data)
            root = json.loads(text) if text.lstrip().startswith("{") else yaml.load(text, PlainYaml)
        except (ValueError, yaml.YAMLError, RecursionError) as error:
            hint = ""
            if isinstance(error, yaml.scanner.ScannerError):
                hint = " Look near there for a tab, a no-break space or a code fence."
            raise DefinitionError(
                f"`spec` is neither JSON nor YAML: {' '.join(str(error).split())[:300]}.{hint}"
            ) from None
        if not isinstance(root, dict) or not str(root.get("openapi", "")).startswith("3"):
            is_swagger = isinstance(root, dict) and "swagger" in root
            fix = "Convert it from Swagger 2." if is_swagger else "Is it a docs or login page?"
            raise DefinitionError(f"`spec` is not an OpenAPI 3 description. {fix}")
        self.root: Json = root
        self.lookup = ref_resolver(root)
        self.operations = []
        for path, item in (root.get("paths") or {}).items():
            if str(path).startswith("/") and item:
                item = self.resolve(item)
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
        self.templates = {operation.template for operation in self.operations}

    @property
    def server(self) -> str:
        server: Json = next(iter(self.root.get("servers") or ()), {})
        defaults = {k: str(v.get("default")) for k, v in (server.get("variables") or {}).items()}
        return re.sub(r"{(\w+)}", lambda m: defaults.get(m[1], m[0]), server.get("url", "/"))

    @property
    def key_scheme(self) -> Json | None:
        schemes = (self.root.get("components") or {}).get("securitySchemes") or {}
        keys = [one for one in map(self.resolve, schemes.values()) if one.get("type") == "apiKey"]
        return keys[0] if len(keys) == 1 else None

    def resolve(self, node: Json) -> Json:
        for _ in range(20):
            if "$ref" not in node:
                return node
            node = self.lookup(node["$ref"]) | {k: v for k, v in node.items() if k != "$ref"}
        raise DefinitionError("Its references form a cycle.")

    def flatten(self, schema: Json, depth: int = 0) -> Json:
        """An object's schema with its `allOf` folded in, where the parts only add fields."""
        schema = self.resolve(schema)
        parts = [self.flatten(part, depth + 1) for part in schema.get("allOf", ()) if depth < 10]
        whole = {key: value for key, value in schema.items() if key != "allOf"}
        names = [name for part in (whole, *parts) for name in part.get("properties", ())]
        if not parts or len(set(names)) < len(names) or not all(map(is_plain_object, parts)):
            return schema
        properties = {k: v for p in (*parts, whole) for k, v in p.get("properties", {}).items()}
        required = (name for part in (*parts, whole) for name in part.get("required", ()))
        return whole | {"properties": properties, "required": list(dict.fromkeys(required))}

    def parts(self, schema: Any, *, alternatives: bool = False) -> list[Json]:
        """A schema, its `$ref` and its `allOf`; with `alternatives`, `anyOf` and `oneOf` too."""
        found, queue, seen = [], [schema], set()
        while queue:
            node = queue.pop(0)
            if isinstance(node, dict) and id(node) not in seen:
                seen.add(id(node))
                found.append(node)
                if "$ref" in node:
                    queue.append(self.lookup(node["$ref"]))
                for key in COMBINATORS if alternatives else ("allOf",):
                    queue += node.get(key, ())
        return found

    def fields(self, schema: Any) -> Json:
        """Every field that a value of this schema may have, with its schema."""
        parts = self.parts(schema, alternatives=True)
        return {name: item for part in parts for name, item in part.get("properties", {}).items()}

    def allows_other_fields(self, schema: Any) -> bool:
        """Whether the schema explicitly allows fields that it does not name."""
        parts = self.parts(schema, alternatives=True)
        return any(part.get("additionalProperties", False) is not False for part in parts)

    def reply_schema(self, operation: Operation) -> Json | None:
        with suppress(DefinitionError, AttributeError, KeyError, TypeError):  # it is optional
            responses = operation.details["responses"]
            content = self.resolve(responses.get("200") or responses["2XX"])["content"]
            schema: Json = next((v["schema"] for k, v in content.items() if is_json(k)), {})
            return schema
        return None


def is_plain_object(schema: Json) -> bool:
    """Whether the schema is an object with fields, and has no other constraint."""
    constraints = {key for key in schema if not str(key).startswith("x-")} - _PLAIN_OBJECT_KEYWORDS
    return not constraints and schema.get("type", "object") == "object"
