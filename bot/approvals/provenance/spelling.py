"""Comparing text whatever its spelling, in time that is in proportion to its length."""

import re
import string
import unicodedata
from functools import lru_cache

_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_NOT_ALPHANUMERIC = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_INVISIBLE = "\u00ad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
_DASHES = "\u2010-\u2015\u2212"
_DIGITS = "\u0660-\u0669\u06f0-\u06f9\u0966-\u096f"
_WIDE = "\u00a0\u2007\u2009\u202f\u3000\uff01-\uff5e"
_RESPELLED = re.compile(f"([{_INVISIBLE}]+)|([{_DASHES}])|([{_DIGITS}])|[{_WIDE}]")
# In ASCII JSON, the escapes of what `fold` turns into a letter or a digit.
ESCAPED_ALPHANUMERIC = re.compile(r"\\u(?:ff1\d|ff[2-5]|06[6f]\d|096[6-9a-f])")
_KEY_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_JOINS_BEFORE = re.compile(r"(?:[a-z0-9_]|[a-z0-9][-.@]|\d[,:/])\Z")
_JOINS_AFTER = re.compile(r"[a-z0-9_]|[-.@][a-z0-9]|[,:/]\d")


def fold(text: str) -> str:
    """Without invisible characters, and with ASCII for wide letters, digits and dashes."""
    return text if text.isascii() else _RESPELLED.sub(_plain_character, text)


def _plain_character(match: re.Match[str]) -> str:
    invisible, dash, digit = match.groups()
    if digit:
        return str(int(digit))
    if invisible:
        return ""
    return "-" if dash else unicodedata.normalize("NFKC", match[0])


def simplify(text: str) -> str:
    """Folded, in lower case, and with single spaces."""
    return " ".join(fold(text).lower().split())


def skeleton(folded: str) -> bytes:
    """Only the ASCII letters and digits, in lower case: what most respellings leave alone."""
    return folded.encode("ascii", "ignore").translate(_LOWER, _NOT_ALPHANUMERIC)


def has_phrase(text: str, phrase: str) -> bool:
    """Whether the phrase stands by itself: `ann` is not in `joann`. Both are simplified."""
    start = text.find(phrase)
    while start >= 0:
        is_joined = _JOINS_BEFORE.search(text, max(start - 2, 0), start)
        if not is_joined and not _JOINS_AFTER.match(text, start + len(phrase)):
            return True
        start = text.find(phrase, start + 1)
    return False


def digits_pattern(digits: str) -> re.Pattern[str]:
    """Finds the digits outside a longer number. They come first, which makes the search fast."""
    literal = re.escape(digits)
    return re.compile(rf"{literal}(?![0-9])(?<![0-9]{literal})")


def words_of(key: str) -> tuple[str, ...]:
    """The words of a field's or a tool's name, in the singular: `orderIds` is order, id."""
    return _words_of(key[-80:])


@lru_cache(maxsize=1024)
def _words_of(key: str) -> tuple[str, ...]:
    return tuple(_singular(word.lower()) for word in _KEY_WORD.findall(key.replace("IDs", "Ids")))


def _singular(word: str) -> str:
    if word.endswith("ies"):
        return f"{word[:-3]}y"
    if word.endswith(("sses", "ches", "xes")):
        return word[:-2]
    return word if word.endswith(("ss", "tus")) or len(word) < 3 else word.removesuffix("s")
