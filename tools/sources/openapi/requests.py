"""An operation's parameters as one schema, and arguments as a request. Pure."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

from askfirst.tools.sources.openapi.description import FORM, Description, Operation, is_plain_object
from askfirst.tools.tool import DefinitionError, InvalidArguments, Json
from askfirst.tools.values import compact

BODY = "body"
_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|"}


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: list[tuple[str, str]]
    media_type: str | None = None  # None without a body
    body: Any = None


class Shape:
    def __init__(self, api: Description, operation: Operation, supplied: Collection[str]) -> None:
        """`supplied` is the headers and query parameters of the settings, in lower case."""
        self.operation = operation
        self._fixed_paths = {other.path for other in api.operations} - {operation.path}
        self._parameters: dict[str, Json] = {}
        properties: Json = {}
        required: list[str] = []
        others: Json = {}
        by_place = {(p["in"], p["name"]): p for p in map(api.resolved, operation.parameters)}
        for (place, name), parameter in by_place.items():
            if place != "path" and name.lower() in supplied:
                continue
            if place not in ("path", "query"):
                if parameter.get("required"):
                    raise DefinitionError(f"It needs the {place} {name}. Add it under `headers`.")
                continue
            if name in properties:
                raise DefinitionError(f"It has two parameters called {name}.")
            inner = next(iter(parameter.get("content", {}).values()), parameter)
            note = {key: parameter[key] for key in parameter.keys() & {"description"}}
            properties[name] = inner.get("schema", {"type": "string"}) | note
            parameter = parameter | {"fields": api.resolved(properties[name]).get("properties", ())}
            required += [name] * (place == "path" or bool(parameter.get("required")))
            self._parameters[name] = parameter
        for name in re.findall(r"{([^{}]*)}", operation.path):
            if ("path", name) not in by_place:
                raise DefinitionError(f"Its path has {{{name}}}, which is not described.")

        body = api.resolved(operation.details.get("requestBody") or {})
        self._media_type, self._is_flat = _media_type(body), False
        self._needs_body = bool(body.get("required"))
        if self._media_type:
            schema = api.merged(body["content"][self._media_type].get("schema", {}))
            fields = schema.get("properties", {})
            # A plain object's fields become arguments, which suits cards, forms and conditions.
            self._is_flat = (
                bool(fields) and is_plain_object(schema) and not fields.keys() & properties
            )
            if self._is_flat:
                properties |= fields
                required += schema.get("required", [])
                others = {key: schema[key] for key in schema.keys() & {"additionalProperties"}}
            elif BODY in properties:
                raise DefinitionError("It has both a body and a parameter called body.")
            else:
                properties[BODY] = schema
                required += [BODY] * self._needs_body
        self.schema = api.standalone(
            {"type": "object", "properties": properties, "required": required} | others
        )

    def request(self, arguments: Json) -> Request:
        """Raises InvalidArguments if a value would lead to another address."""
        path = re.sub(r"{([^{}]*)}", lambda m: _segment(m[1], arguments[m[1]]), self.operation.path)
        if path in self._fixed_paths or {".", ".."} & set(path.split("/")):
            raise InvalidArguments([("", f"These values would lead to {path}, another operation")])
        query = [
            pair
            for name, parameter in self._parameters.items()
            if parameter["in"] == "query" and arguments.get(name) is not None
            for pair in pairs(name, arguments[name], parameter)
        ]
        rest = {name: value for name, value in arguments.items() if name not in self._parameters}
        if not rest and not (self._is_flat and self._needs_body):
            return Request(self.operation.method, path, query)
        body = rest if self._is_flat else rest[BODY]
        media_type = "application/json" if "*" in (self._media_type or "") else self._media_type
        if self._media_type == FORM and not isinstance(body, dict):
            raise InvalidArguments([(BODY, "This must be an object")])
        return Request(self.operation.method, path, query, media_type, body)


def pairs(name: str, value: Any, parameter: Json) -> Iterator[tuple[str, str]]:
    style = parameter.get("style", "form")
    explodes = parameter.get("explode", style in ("form", "deepObject"))
    if "content" in parameter:
        yield name, compact(value)
    elif isinstance(value, dict):
        for key, item in value.items():
            # Spread out, an undeclared key would become a parameter that nobody picked.
            if style != "deepObject" and not (explodes and key in parameter.get("fields", ())):
                raise InvalidArguments([(name, f"{key} cannot be sent in this parameter")])
            inner = f"{name}[{key}]" if style == "deepObject" else key
            yield from pairs(inner, item, {"style": "deepObject"}) if item is not None else ()
    elif isinstance(value, list) and explodes:
        yield from ((name, _text(item)) for item in value)
    elif isinstance(value, list):
        yield name, _SEPARATORS.get(style, ",").join(map(_text, value))
    else:
        yield name, _text(value)


def _segment(name: str, value: Any) -> str:
    text = ",".join(map(_text, value)) if isinstance(value, list) else _text(value)
    # Escaping is not enough: many servers and proxies unescape a path before they route it.
    if not text.strip() or re.search(r"[/\\\x00-\x1f]|^\.{1,2}(;|$)", unquote(unquote(text))):
        raise InvalidArguments([(name, "This cannot be empty, or dots, or hold a slash")])
    return quote(text, safe="")


def _text(value: Any) -> str:
    return value if isinstance(value, str) else compact(value)


def _media_type(body: Json) -> str | None:
    offered = list(body.get("content") or ())
    preferred = (r"application/json(;|$)", r".*merge-patch\+json", r".*[/+]json\b", r".*\*", FORM)
    known = [kind for pattern in preferred for kind in offered if re.match(pattern, kind)]
    if offered and not known:
        raise DefinitionError(f"Its body is {offered[0]}. Only JSON and forms can be sent.")
    return next(iter(known), None)
