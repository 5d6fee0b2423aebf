"""Recognising a call that a model wrote as text. It is never run: it might be a quotation."""

import re
from collections.abc import Iterable

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.S)
_MARKUP = re.compile(
    r"</?tool_?calls?>|\[TOOL_CALLS\]|<function=|<invoke name=|<\|python_tag\|>|<[|｜]tool[_▁]call",
    re.I,
)
_OPENING = re.compile(r"\s*(```\w*)?[\s\[]*")
_JSON = re.compile(r'\{[^\n]{0,60}?\s*"(name|tool)":\s*"[^"]*",\s*"(arguments|parameters|args)":')


def is_call(text: str, tool_names: Iterable[str]) -> bool:
    """True for a template's markup outside code, and for a text that starts with a call.

    An answer that explains a call, and shows it further down, is an answer.
    """
    if _MARKUP.search(text) and _MARKUP.search(_CODE.sub("", text)):
        return True
    start = _OPENING.sub("", text[:500], count=1)
    return bool(_JSON.match(start)) or start.startswith(tuple(f"{name}(" for name in tool_names))
