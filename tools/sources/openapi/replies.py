"""Reading a reply. No I/O."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import httpx2

from askfirst.tools.sources.openapi.styles import is_json

_LINK = re.compile(r'<([^<>]*)>((?:\s*;\s*[^\s=;,]+(?:\s*=\s*(?:"(?:[^"\\]|\\.)*"|[^;,"]*))?)*)')
_LINK_PARAMETER = re.compile(r';\s*([^\s=;,]+)\s*=\s*("(?:[^"\\]|\\.)*"|[^;,"]*)')


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx2.Headers
    data: bytes
    charset: str
    url: httpx2.URL  # of the request

    @property
    def text(self) -> str:
        with suppress(LookupError, UnicodeError):  # Python knows codecs that are not for text
            text = self.data.decode(self.charset, "replace").removeprefix("\ufeff")
            if not text.startswith(("%PDF", "PK\3\4")) and "\0" not in text[:1_000]:
                return text
        return f"[{len(self.data)} bytes of {self.media_type}, not shown]"

    @property
    def media_type(self) -> str:
        return str(self.headers.get("Content-Type", "")).partition(";")[0]

    @property
    def value(self) -> Any:
        text = self.text
        # Servers mislabel JSON objects, but the plain text 1.10 is not the number 1.1.
        if not is_json(self.media_type) and not re.match(r"\s*[\[{]", text):
            return text
        try:
            return json.loads(text, parse_float=_number)
        except (ValueError, ArithmeticError, RecursionError):
            return text

    @property
    def next_link(self) -> str | None:
        """The target of its `Link` with the relation "next", as in RFC 8288."""
        for target, parameters in _LINK.findall(self.headers.get("Link", "")):
            for name, value in _LINK_PARAMETER.findall(parameters):
                if name.lower() == "rel" and "next" in value.strip("\"' ").lower().split():
                    return str(target)
        return None


def _number(text: str) -> float | Decimal:
    """A float, unless that would lose digits."""
    number = float(text)
    is_exact = repr(number) == text or Decimal(repr(number)) == Decimal(text)
    return number if is_exact else Decimal(text)
