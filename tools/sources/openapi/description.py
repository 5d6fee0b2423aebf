"""Reading an OpenAPI 3.0 or 3.1 description. No I/O."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pydantic_core
import yaml

from askfirst.tools.plain_yaml import TooLarge, load_large
from askfirst.tools.schemas import ref_resolver
from askfirst.tools.settings import decode_text
from askfirst.tools.sources.openapi.budget import Budget
from askfirst.tools.sources.openapi.styles import is_json
from askfirst.tools.tool import DefinitionError, Json

MAX_BYTES = 200_000_000
METHODS = ("get", "post", "put", "patch", "delete")
FORM = "application/x-www-form-urlencoded"
COMBINATORS = ("allOf", "anyOf", "oneOf")
_DETAILS = ("operationId", "summary", "description", "requestBody")
_PLAIN_OBJECT_KEYWORDS = {
    *("type", "properties", "required", "additionalProperties", "title", "description", "xml"),
    *("example", "examples", "externalDocs", "deprecated"),
}


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    details: Json  # only those in _DETAILS
    parameters: list[Any]  # the path's, and then its own
    has_own_server: bool

    @property
    def route(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def template(self) -> str:
        """Some descriptions tell two operations on one path apart by a query or a fragment."""
        return re.split(r"[?#]", self.path)[0]

    @cached_property
    def id(self) -> str:
        fallback = re.sub(r"\W+", "_", f"{self.method.lower()}{self.path}").strip("_")
        return str(self.details.get("operationId") or fallback)

    @property
    def keywords(self) -> str:
        """What its method does, and the fixed words of its path."""
        is_one_record = self.template.rstrip("/").endswith("}")
        verbs = {
            "GET": "get" if is_one_record else "get list",
            "POST": "update" if is_one_record else "create",
            "DELETE": "delete",
        }
        return f"{verbs.get(self.method, 'update')} {re.sub(r'{[^{}]*}', '', self.template)}"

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
        if len(data) > MAX_BYTES:
            raise DefinitionError(f"`spec` is over {MAX_BYTES // 10**6} MB.")
        try:
            root = _parse(data)
        except TooLarge as error:
            raise DefinitionError(f"`spec` {error}.") from None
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
        self.budget = Budget()
        self._resolver = ref_resolver(root)
        self._targets: dict[str, Json] = {}
        self._responses: Json = {}  # by route
        self.operations: list[Operation] = []
        for path, item in (root.get("paths") or {}).items():
            if str(path).startswith("/") and item:
                self._add_path(path, self.resolve(item))
        self.templates = {operation.template for operation in self.operations}

    def _add_path(self, path: str, item: Json) -> None:
        for method in METHODS:
            if isinstance(details := item.get(method), dict):
                servers = details.get("servers") or item.get("servers")
                operation = Operation(
                    method.upper(),
                    path,
                    {key: details[key] for key in _DETAILS if key in details},
                    [*(item.get("parameters") or ()), *(details.get("parameters") or ())],
                    servers not in (None, [], self.root.get("servers")),
                )
                self.operations.append(operation)
                self._responses[operation.route] = details.get("responses")

    def keep_only(self, schemas: Iterable[Any]) -> None:
        """Free all but the templates, and what these schemas refer to at any depth.

        Most of a description is replies and examples, which no call needs.
        """
        queue, seen, targets = list(schemas), set(), {}
        while queue:
            node = queue.pop()
            if isinstance(node, dict | list) and id(node) not in seen:
                seen.add(id(node))
                queue += node.values() if isinstance(node, dict) else node
                if isinstance(node, dict) and isinstance(reference := node.get("$ref"), str):
                    with suppress(DefinitionError):
                        targets[reference] = self.lookup(reference)
                        queue.append(targets[reference])
        self.root, self._responses, self.operations = {}, {}, []
        self._resolver, self._targets = ref_resolver({}), targets

    def lookup(self, reference: str) -> Json:
        if reference in self._targets:
            return self._targets[reference]
        return self._resolver(reference)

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
        self.budget.spend()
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
        for node in queue:
            if isinstance(node, dict) and id(node) not in seen:
                seen.add(id(node))
                found.append(node)
                if "$ref" in node:
                    queue.append(self.lookup(node["$ref"]))
                for key in COMBINATORS if alternatives else ("allOf",):
                    queue += node.get(key, ())
        self.budget.spend(len(queue))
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
            responses = self._responses[operation.route]
            content = self.resolve(responses.get("200") or responses["2XX"])["content"]
            schema: Json = next((v["schema"] for k, v in content.items() if is_json(k)), {})
            return schema
        return None


def _parse(data: bytes) -> Any:
    # Straight from the bytes: one emoji makes the whole text take four bytes a character.
    with suppress(ValueError):
        return pydantic_core.from_json(data)
    text = decode_text(data)
    return json.loads(text) if text.lstrip().startswith("{") else load_large(text)


def is_plain_object(schema: Json) -> bool:
    """Whether the schema is an object with fields, and has no other constraint."""
    constraints = {key for key in schema if not str(key).startswith("x-")} - _PLAIN_OBJECT_KEYWORDS
    return not constraints and schema.get("type", "object") == "object"
