"""Filling in an operation's path, so that no value leads to another operation. No I/O."""

import re
from collections.abc import Collection, Iterable
from urllib.parse import quote, unquote

from askfirst.tools.sources.openapi.settings import Slashes
from askfirst.tools.sources.openapi.styles import Style, expand
from askfirst.tools.tool import InvalidArguments, Json

MAX_PATH_CHARS = 8_000
VARIABLE = re.compile(r"{\+?([^{}]*?)\+?}")  # {+name} and {name+} stand for several segments
_DOTS = re.compile(r"(^|/)\.{1,2}([;/]|$)")


def default_slashes(template: str, parameter: Json, schema: Json) -> Slashes:
    """How the description says to treat a slash in this path parameter."""
    name = parameter["name"]
    is_greedy = f"{{+{name}}}" in template or f"{{{name}+}}" in template or name.endswith("+")
    if is_greedy or parameter.get("x-multi-segment") or parameter.get("allowReserved"):
        return "keep"
    pattern = re.sub(r"\[\^[^\]]*\]|\(\?<?!.*\)", "", str(schema.get("pattern", "")))
    spellings = [pattern, schema.get("const"), *schema.get("enum", ())]
    return "encode" if any("/" in str(each) for each in spellings) else "refuse"


def segment(name: str, value: object, style: Style, slashes: Slashes) -> str:
    def escape(text: str) -> str:
        # Escaping is not enough: many servers and proxies unescape a path before they route it.
        unescaped = _unescaped(text)
        if re.search(r"[\\\x00-\x1f]", unescaped):
            raise InvalidArguments([(name, "This cannot hold a backslash or a control character")])
        if "/" in unescaped and slashes == "refuse":
            problem = "This cannot hold a slash, unless an operator allows it with `slashes`"
            raise InvalidArguments([(name, problem)])
        if unescaped.count("/") != text.count("/"):
            raise InvalidArguments([(name, "Write a plain slash. It is encoded for you")])
        return quote(text, safe="/" if slashes == "keep" else "")

    text = expand(name, value, style, escape)
    unescaped = _unescaped(text)
    if not all(part.strip() for part in unescaped.split("/")) or _DOTS.search(unescaped):
        problem = "This cannot be empty or dots, and nor can a part of it beside a slash"
        raise InvalidArguments([(name, problem)])
    return text


def check_route(path: str, template: str, others: Iterable[str], slashed: Collection[str]) -> None:
    """Refuse a path that could reach another operation. `slashed` arguments contain a slash."""
    if len(path) > MAX_PATH_CHARS:
        raise InvalidArguments([("", f"The path would be over {MAX_PATH_CHARS:,} characters")])
    unescaped, own = _unescaped(path), _specificity(template)
    if _DOTS.search(unescaped):
        raise InvalidArguments([("", f"These values would lead to {path}, another address")])
    for other in others:
        if not unescaped.startswith(other.partition("{")[0]):
            continue
        if not all(literal in unescaped for literal in VARIABLE.split(other)[::2]):
            continue
        if (_specificity(other) > own and values_in(unescaped, other, slashed) is not None) or (
            slashed and values_in(unescaped, other) is not None
        ):
            raise InvalidArguments([("", f"These values would lead to {other}, another operation")])


def values_in(path: str, template: str, slashed: Collection[str] = ()) -> dict[str, str] | None:
    """The text of each variable, if the path fits the template."""
    pieces = VARIABLE.split(template)
    pattern = "".join(
        ("(.+)" if piece in slashed else "([^/]+)") if number % 2 else re.escape(piece)
        for number, piece in enumerate(pieces)
    )
    match = re.fullmatch(pattern, path)
    return dict(zip(pieces[1::2], match.groups(), strict=True)) if match else None


def _specificity(template: str) -> tuple[int, int]:
    """Of two templates that fit a path, servers choose the one with more literal text."""
    return sum(map(str.isalnum, VARIABLE.sub("", template))), template.count("/")


def _unescaped(text: str) -> str:
    return unquote(unquote(text))
