"""Telling the model that there is a next page, and which arguments fetch it. No I/O.

A link is never followed. The next page is another call, which passes the gate like any other.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs, unquote, urljoin, urlsplit

from askfirst.tools.sources.openapi import paths
from askfirst.tools.sources.openapi.replies import Reply
from askfirst.tools.sources.openapi.requests import RequestBuilder
from askfirst.tools.sources.openapi.styles import DELIMITERS, Style
from askfirst.tools.tool import InvalidArguments, Json

KEY = "next_page"
_MARKER = re.compile(
    r"(has_?)?more|is_?last|(has_?)?next(_?page)?(_?(token|cursor|link|url|uri|offset))?"
    r"|@odata\.nextlink",
    re.I,
)
_NEXT_PAGE_NOTE = (
    "There is more. For the next page, call this tool with these arguments. "
    "It starts after all of this page, even if this result was cut."
)
_ADVICE = "Narrow the request, or tell the person that you saw only a part."


def marker_fields(value: Any) -> list[str]:
    """The fields by which a page of results says in its body whether more follow."""
    if not isinstance(value, dict) or not any(isinstance(v, list) for v in value.values()):
        return []
    return [k for k, v in value.items() if _MARKER.fullmatch(k) and not isinstance(v, dict | list)]


def with_next_page(value: Any, page: Json) -> Json:
    """Put `next_page` first, beside the rows, so that it is kept when a long result is cut."""
    if not isinstance(value, dict):
        return {KEY: page, "items" if isinstance(value, list) else "text": value}
    key = KEY
    while key in value:
        key = f"_{key}"
    return {key: page} | value


def next_page(
    reply: Reply,
    builder: RequestBuilder,
    base_url: str,
    arguments: Json,
    validate: Callable[[Json], object],
) -> Json:
    try:
        link = urlsplit(urljoin(str(reply.url), reply.next_link))
    except ValueError:
        return {"note": f"There is more, but the API's link to it is malformed. {_ADVICE}"}
    query = parse_qs(link.query, keep_blank_values=True)
    found = _path_arguments(builder, link.path.removeprefix(urlsplit(base_url).path.rstrip("/")))
    for name, parameter in builder.parameters.items():
        if parameter.location == "query":
            value = _pop_parameter(builder, query, name, parameter.style, parameter.schema)
            found |= {} if value is None else {name: value}
    sent = parse_qs(reply.url.query.decode(), keep_blank_values=True)
    unknown = [k for k in query if sent.get(k) != query[k] and k.lower() not in builder.supplied]
    # A link that can be sent whole replaces the query: some APIs refuse a filter beside a cursor.
    optional = [n for n, p in builder.parameters.items() if not (p.is_required or unknown)]
    next_arguments = {name: value for name, value in arguments.items() if name not in optional}
    offered = builder.schema["properties"]
    next_arguments |= {name: value for name, value in found.items() if offered[name] is not False}
    also = ""
    if unknown:
        also = f" The API's link has {', '.join(unknown[:10])}, which this tool cannot send."
    defaults = {n: p.schema.get("default") for n, p in builder.parameters.items()}
    is_different = any(v != arguments.get(n, defaults.get(n)) for n, v in next_arguments.items())
    with suppress(InvalidArguments):
        validate(next_arguments)
        if is_different:
            return {"note": f"{_NEXT_PAGE_NOTE}{also}", "arguments": next_arguments}
    return {"note": f"There is more, but this tool cannot ask for it.{also} {_ADVICE}"}


def _path_arguments(builder: RequestBuilder, path: str) -> Json:
    slashed = [name for name, p in builder.parameters.items() if p.slashes == "keep"]
    texts = paths.values_in(path, builder.operation.template, slashed) or {}
    return {
        name: _parse(builder, unquote(text), builder.parameters[name].schema)
        for name, text in texts.items()
        if builder.parameters[name].style.name == "simple"
        and not _types(builder, builder.parameters[name].schema) & {"array", "object"}
    }


def _pop_parameter(
    builder: RequestBuilder, query: dict[str, list[str]], name: str, style: Style, schema: Json
) -> Any:
    """Remove one parameter from a parsed query, and give its value, or None."""
    parts, types = builder.api.parts(schema, alternatives=True), _types(builder, schema)
    fields = builder.api.fields(schema)
    items: Json = next((part["items"] for part in parts if "items" in part), {})
    if texts := query.pop(name, None):
        if style.media_type:
            with suppress(ValueError):
                return json.loads(texts[0])
        if not style.explode and types & {"array", "object"}:
            texts = texts[0].split(DELIMITERS.get(style.name, ","))
        if "array" in types:
            return [_parse(builder, text, items) for text in texts]
        if "object" in types and not style.explode:
            named = zip(texts[::2], texts[1::2], strict=False)
            return {key: _parse(builder, text, fields.get(key)) for key, text in named}
        return _parse(builder, texts[0], schema)
    if style.name == "deepObject":
        pattern = re.compile(rf"{re.escape(name)}\[([^\[\]]*)\]")
        keys = {key: match[1] for key in query if (match := pattern.fullmatch(key))}
    else:
        keys = {key: key for key in query if key in fields and key not in builder.parameters}
    if "array" in types:
        return [_parse(builder, text, items) for key in keys for text in query.pop(key)] or None
    return {
        inner: _pop_parameter(builder, query, key, Style(), fields.get(inner, {}))
        for key, inner in keys.items()
    } or None


def _parse(builder: RequestBuilder, text: str, schema: Any) -> Any:
    types = _types(builder, schema)
    if types & {"integer", "number"} and re.fullmatch(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?", text):
        return json.loads(text)
    if "boolean" in types and text.lower() in ("true", "false"):
        return text.lower() == "true"
    return text


def _types(builder: RequestBuilder, schema: Any) -> set[str]:
    kinds = [part.get("type", []) for part in builder.api.parts(schema, alternatives=True)]
    return {each for kind in kinds for each in ([kind] if isinstance(kind, str) else kind)}
