"""Filling in an operation's path, so that no value leads to another operation. Pure."""

import re
from collections.abc import Collection, Iterable
from urllib.parse import quote, unquote

from askfirst.tools.sources.openapi.settings import Slashes
from askfirst.tools.sources.openapi.styles import Style, expand
from askfirst.tools.tool import InvalidArguments, Json

MAX_PATH_CHARS = 8_000
VARIABLE = re.compile(r"{\+?([^{}]*?)\+?}")  # {+name} and {name+} stand for several segments
_DOTS = re.compile(r"(^|/)\.{1,2}([;/]|$)")


def slashes_described(template: str, parameter: Json, schema: Json) -> Slashes:
    """What the description says of a slash in this path parameter."""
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
        read = _unescaped(text)
        if re.search(r"[\\\x00-\x1f]", read):
            raise InvalidArguments([(name, "This cannot hold a backslash or a control character")])
        if "/" in read and slashes == "refuse":
            problem = "This cannot hold a slash, unless an operator allows it with `slashes`"
            raise InvalidArguments([(name, problem)])
        if read.count("/") != text.count("/"):
            raise InvalidArguments([(name, "Write a plain slash. It is encoded for you")])
        return quote(text, safe="/" if slashes == "keep" else "")

    text = expand(name, value, style, escape)
    read = _unescaped(text)
    if not all(part.strip() for part in read.split("/")) or _DOTS.search(read):
        problem = "This cannot be empty or dots, and nor can a part of it beside a slash"
        raise InvalidArguments([(name, problem)])
    return text


def require_own(path: str, template: str, others: Iterable[str], slashed: Collection[str]) -> None:
    """Refuse a path that a server could take for another's. `slashed` have a slash in them."""
    if len(path) > MAX_PATH_CHARS:
        raise InvalidArguments([("", f"The path would be over {MAX_PATH_CHARS:,} characters")])
    read, own = _unescaped(path), _specificity(template)
    if _DOTS.search(read):
        raise InvalidArguments([("", f"These values would lead to {path}, another address")])
    for other in others:
        if not read.startswith(other.partition("{")[0]):
            continue
        if not all(literal in read for literal in VARIABLE.split(other)[::2]):
            continue
        if (_specificity(other) > own and values_in(read, other, slashed) is not None) or (
            slashed and values_in(read, other) is not None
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
    """Of two templates that fit a path, servers take the one that spells more of it out."""
    return sum(map(str.isalnum, VARIABLE.sub("", template))), template.count("/")


def _unescaped(text: str) -> str:
    return unquote(unquote(text))
