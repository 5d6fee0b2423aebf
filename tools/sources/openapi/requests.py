"""An operation's parameters as one schema, and arguments as a request. No I/O."""

import codecs
import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from email.message import Message
from typing import Any

from askfirst.tools.sources.openapi import fixed, paths
from askfirst.tools.sources.openapi.description import FORM, Description, Operation, is_plain_object
from askfirst.tools.sources.openapi.fixed import SettingError
from askfirst.tools.sources.openapi.json_schema import to_json_schema
from askfirst.tools.sources.openapi.settings import Slashes
from askfirst.tools.sources.openapi.styles import Pair, Style, expand, join_pairs, pairs
from askfirst.tools.tool import DefinitionError, InvalidArguments, Json
from askfirst.tools.values import as_text, walk

BODY = "body"


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: str = ""  # percent-encoded
    headers: dict[str, str] = field(default_factory=dict)
    media_type: str | None = None  # None without a body
    body: Any = None
    content: str | None = None  # the body, as it is sent


@dataclass(frozen=True)
class Parameter:
    location: str  # "path", "query", "header" or "cookie"
    style: Style
    schema: Json
    is_required: bool
    slashes: Slashes = "refuse"


class RequestBuilder:
    """An operation's argument schema, and how to make a request from its arguments."""

    def __init__(
        self,
        api: Description,
        operation: Operation,
        supplied: Collection[tuple[str, str]],
        values: Json,
        slashes: Mapping[str, Slashes],
        writable: Collection[str] = (),
    ) -> None:
        """`supplied` is the location and lower-case name of each parameter that the source sends.

        Entries of the fixed `values` and of `slashes` are ignored unless the operation has them.
        """
        self.api, self.operation = api, operation
        self.supplied = {name for location, name in supplied if location == "query"}
        self.parameters: dict[str, Parameter] = {}
        self._headers: dict[str, str] = {}
        self.fixed_headers: Json = {}
        self._read_parameters(supplied, values, slashes)
        self._media_type: str | None = None
        self._is_flat = self._needs_body = False
        self._field_styles: dict[str, Style] = {}
        self._field_schemas: Json = {}
        schema = self._arguments_schema()
        self.names: list[str] = list(schema["properties"])  # the fixed ones too
        self.fixed = {name: value for name, value in values.items() if name in self.names}
        if self.fixed:
            schema = fixed.schema_without(api, schema, self.fixed)
            self._check_fixed_parameters()
        self.schema = to_json_schema(api, schema, writable, self.parameters)

    @property
    def non_defaults(self) -> list[Any]:
        """The non-default ways in which arguments are sent, for the fingerprint."""
        styles = {name: p.style for name, p in self.parameters.items()} | self._field_styles
        defaults = (Style(), Style("simple", explode=False))
        return [
            *([name, vars(style)] for name, style in styles.items() if style not in defaults),
            *([name, p.slashes] for name, p in self.parameters.items() if p.slashes != "refuse"),
            *filter(None, (self.fixed, self.fixed_headers)),
        ]

    @property
    def schemas_in_use(self) -> list[Any]:
        """The description's schemas that are read when a request is made."""
        return [self._field_schemas, *(p.schema for p in self.parameters.values())]

    def build(self, arguments: Json) -> Request:
        """Raises InvalidArguments if a value cannot be sent, or would lead to another address."""
        return self.encode(fixed.apply(arguments, self.fixed))

    def encode(self, arguments: Json) -> Request:
        """The same, for arguments that already hold the fixed values."""
        query = {
            name: (arguments.get(name), parameter.style, parameter.schema)
            for name, parameter in self.parameters.items()
            if parameter.location == "query"
        }
        own_query = self.operation.path.partition("#")[0].partition("?")[2]
        return Request(
            self.operation.method,
            self._path(arguments),
            "&".join(filter(None, (own_query, join_pairs(self._pairs(query))))),
            self._headers,
            *self._body({k: v for k, v in arguments.items() if k not in self.parameters}),
        )

    def _read_parameters(
        self, supplied: Collection[tuple[str, str]], values: Json, slashes: Mapping[str, Slashes]
    ) -> None:
        api, template = self.api, self.operation.path
        by_place = {(p["in"], p["name"]): p for p in map(api.resolve, self.operation.parameters)}
        for (location, name), declaration in by_place.items():
            inner = next(iter(declaration.get("content", {}).values()), declaration)
            note = {key: declaration[key] for key in declaration.keys() & {"description"}}
            schema, style = inner.get("schema", {"type": "string"}), Style.of_parameter(declaration)
            is_argument = location in ("path", "query")
            if (location, name.lower()) in supplied:
                continue
            if not is_argument and name in values:
                self._fix_header(location, name, values[name], style, schema)
            elif not is_argument and declaration.get("required"):
                raise DefinitionError(f"It needs the {location} {name}. Add it under `headers`.")
            elif is_argument and name in self.parameters:
                raise DefinitionError(f"It has two parameters called {name}.")
            elif location == "query":
                is_required = bool(declaration.get("required"))
                self.parameters[name] = Parameter(location, style, schema | note, is_required)
            elif location == "path":
                name = name.strip("+")
                rule = slashes.get(name) or paths.default_slashes(
                    template, declaration, api.resolve(schema)
                )
                self.parameters[name] = Parameter(location, style, schema | note, True, rule)
        for name in paths.VARIABLE.findall(self.operation.template):
            if name not in self.parameters or self.parameters[name].location != "path":
                raise DefinitionError(f"Its path has {{{name}}}, which is not described.")

    def _fix_header(self, location: str, name: str, value: Any, style: Style, schema: Json) -> None:
        fixed.check_value(self.api, schema, value, name)
        self.fixed_headers[name] = value
        if location == "cookie":
            cookies = [join_pairs([pair]) for pair in pairs(name, value, style)]
            earlier = self._headers.get("Cookie")
            self._headers["Cookie"] = "; ".join(filter(None, (earlier, *cookies)))
        elif re.fullmatch(r"[ -~]*", text := expand(name, value, style, str)):
            self._headers[name] = text
        else:
            raise SettingError(f"The header {name} has a character that HTTP does not allow.")

    def _arguments_schema(self) -> Json:
        properties = {name: p.schema for name, p in self.parameters.items()}
        required = [name for name, p in self.parameters.items() if p.is_required]
        arguments = {"type": "object", "properties": properties, "required": required}
        body = self.api.resolve(self.operation.details.get("requestBody") or {})
        self._media_type, self._needs_body = _media_type(body), bool(body.get("required"))
        if not self._media_type:
            return arguments
        content = body["content"][self._media_type] or {}
        schema = self.api.flatten(content.get("schema", {}))
        fields = self._field_schemas = schema.get("properties", {})
        if self._media_type.lower().startswith(FORM):
            encodings = content.get("encoding") or {}
            self._field_styles = {name: Style.of_field(each) for name, each in encodings.items()}
        # A plain object's fields become arguments, which suits cards, forms and conditions.
        self._is_flat = (
            (bool(fields) or schema.get("additionalProperties") is False)
            and is_plain_object(schema)
            and not fields.keys() & properties
        )
        if self._is_flat:
            others = {key: schema[key] for key in schema.keys() & {"additionalProperties"}}
            required = required + schema.get("required", [])
            return arguments | {"properties": properties | fields, "required": required} | others
        if BODY in properties:
            raise DefinitionError("It has both a body and a parameter called body.")
        required = [*required, BODY] if self._needs_body else required
        return arguments | {"properties": properties | {BODY: schema}, "required": required}

    def _check_fixed_parameters(self) -> None:
        try:
            for name, parameter in self.parameters.items():
                if name in self.fixed and parameter.location == "path":
                    paths.segment(name, self.fixed[name], parameter.style, parameter.slashes)
                elif name in self.fixed:
                    pairs(name, self.fixed[name], parameter.style)
        except InvalidArguments as error:
            raise SettingError(f"`fixed` has a wrong value for {error}.") from None

    def _path(self, arguments: Json) -> str:
        segments = {
            name: paths.segment(name, arguments.get(name), parameter.style, parameter.slashes)
            for name, parameter in self.parameters.items()
            if parameter.location == "path"
        }
        template = self.operation.template
        path = paths.VARIABLE.sub(lambda match: segments[match[1]], template)
        slashed = [name for name in segments if "/" in as_text(arguments.get(name))]
        paths.check_route(path, template, self.api.templates - {template}, slashed)
        return path

    def _pairs(
        self, values: dict[str, tuple[Any, Style, Any]], charset: str = "utf-8"
    ) -> list[Pair]:
        found = []
        for name, (value, style, schema) in values.items():
            is_exploded = style.explode and style.name not in ("deepObject", "plain")
            if isinstance(value, dict) and is_exploded and not style.media_type:
                self._check_exploded_keys(name, value, schema)
            found += pairs(name, value, style, charset)
        return found

    def _check_exploded_keys(self, name: str, value: Json, schema: Any) -> None:
        """An exploded object's keys are sent as parameters, so none may be another's name."""
        declared = self.api.fields(schema)
        is_open = not declared or self.api.allows_other_fields(schema)
        taken = {other.lower() for other in self.names if other != name} | self.supplied
        reserved = {other.lower() for other in self.fixed if other != name} | self.supplied
        for key in value:
            base = key.partition("[")[0].lower()
            if base in reserved or (key not in declared and (base in taken or not is_open)):
                raise InvalidArguments([(name, f"{key} cannot be sent in this parameter")])

    def _body(self, rest: Json) -> tuple[str | None, Any, str | None]:
        """The body's media type, value and text."""
        if not self._media_type or not (rest or (self._is_flat and self._needs_body)):
            return None, None, None
        body = rest if self._is_flat else rest[BODY]
        if not self._media_type.lower().startswith(FORM):
            media_type = "application/json" if "*" in self._media_type else self._media_type
            return media_type, body, json.dumps(body)
        if not isinstance(body, dict):
            raise InvalidArguments([(BODY, "This must be an object")])
        body = {name: value for name, value in body.items() if value is not None}
        plain = Style("plain")
        fields = {
            name: (value, self._field_styles.get(name, plain), self._field_schemas.get(name))
            for name, value in body.items()
        }
        for name, (value, style, _) in fields.items():
            if style.name == "deepObject" and any(part in ([], {}) for part in walk(value)):
                # It would vanish, and the card would show a change that is never asked for.
                problem = 'A form cannot send an empty list or object. Leave it out, or give ""'
                raise InvalidArguments([(name, f"{problem} if the API clears it that way")])
        charset = _charset(self._media_type)
        return self._media_type, body, join_pairs(self._pairs(fields, charset), charset)


def _charset(media_type: str) -> str:
    header = Message()
    header["Content-Type"] = media_type
    return header.get_content_charset("utf-8")


def _media_type(body: Json) -> str | None:
    offered = list(body.get("content") or ())
    preferred = (r"application/json *(;|$)", r".*merge-patch\+json", r".*[/+]json\b", FORM, r".*\*")
    known = [kind for pattern in preferred for kind in offered if re.match(pattern, kind, re.I)]
    if offered and not known:
        raise DefinitionError(f"Its body is {offered[0]}. Only JSON and forms can be sent.")
    if known and known[0].lower().startswith(FORM):
        try:
            codecs.lookup(_charset(known[0]))
        except LookupError:
            raise DefinitionError(f"Its body is {known[0]}, an unknown character set.") from None
    return next(iter(known), None)
