"""Comparing text whatever its spelling, in time that is in proportion to its length."""

import html
import re
import string
import unicodedata
from functools import cache, lru_cache
from urllib.parse import unquote

_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_ASCII = bytes(range(128))
_ASCII_BUT_DIGITS = _ASCII.translate(None, string.digits.encode())
_NOT_ALPHANUMERIC = bytes(byte for byte in range(256) if not bytes([byte]).isalnum())
_NOT_DIGITS = bytes(byte for byte in range(256) if not bytes([byte]).isdigit())
_INVISIBLE = "\u00ad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
_DASHES = "\u2010-\u2015\u2212"
_WIDE = "\u00a0\u2007\u2009\u202f\u3000\uff01-\uff5e\U0001d400-\U0001d6a3"  # and bold, italic
_RESPELLED = re.compile(rf"[{_INVISIBLE}{_DASHES}{_WIDE}\d]")
_ESCAPED_SIGN = re.compile("%40|%2e|&(?:commat|period|#x40|#x2e|#0?64|#0?46);")
_SPELLED_SIGN = re.compile(r" ?[(\[{<] ?(?:at|dot) ?[)\]}>] ?| dot ")
_KEY_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
LETTER = "a-z0-9\u00c0-\u052f"  # with accents, Greek and Cyrillic, for look-alike values
_JOINS_BEFORE = re.compile(rf"(?:[{LETTER}_]|[{LETTER}][-.@]|\d[,:/])\Z")
_JOINS_AFTER = re.compile(rf"[{LETTER}_]|[-.@][{LETTER}]|[,:/]\d")


def fold(text: str) -> str:
    """Without invisible characters, and with ASCII for wide letters, digits and dashes."""
    return text if text.isascii() else fold_utf8(utf8(text)).decode(errors="surrogatepass")


def fold_utf8(text: bytes) -> bytes:
    if text.isascii():
        return text
    return fold_with_digits(text)[0]


def fold_with_digits(text: bytes) -> tuple[bytes, bytes]:
    """The folded text, and its digits. Most texts need only one pass for both."""
    kept = text.translate(None, _ASCII_BUT_DIGITS)
    if kept.isascii():
        return text, kept
    foreign = kept.translate(None, _ASCII).decode(errors="surrogatepass")
    for character in set(_RESPELLED.findall(foreign)):
        old, new = character.encode(), _plain_character(character)
        text, kept = text.replace(old, new), kept.replace(old, new)
    return text, digits_of(kept)


@cache
def _plain_character(character: str) -> bytes:
    if character.isdecimal():
        return b"%d" % int(character)
    if re.match(f"[{_INVISIBLE}]", character):
        return b""
    if re.match(f"[{_DASHES}]", character):
        return b"-"
    return unicodedata.normalize("NFKC", character).encode()


def utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def simplify(text: str) -> str:
    """Folded, in lower case, and with single spaces."""
    return " ".join(fold(text).lower().split())


def with_signs(text: str) -> str:
    """With `@` and `.` for `(at)` and `dot`, and for their escapes in a link or in HTML."""
    text = _ESCAPED_SIGN.sub(lambda match: html.unescape(unquote(match[0])), simplify(text))
    return _SPELLED_SIGN.sub(lambda match: "@" if "at" in match[0] else ".", text)


def skeleton(folded: str | bytes) -> bytes:
    """Only the ASCII letters and digits, in lower case: what most respellings leave alone."""
    encoded = folded.encode("ascii", "ignore") if isinstance(folded, str) else folded
    return encoded.translate(_LOWER, _NOT_ALPHANUMERIC)


def skeletons(folded: bytes) -> bytes:
    """The same for texts that each end in NUL, which is kept."""
    return folded.translate(_LOWER, _NOT_ALPHANUMERIC[1:])


def digits_of(folded: bytes) -> bytes:
    return folded.translate(None, _NOT_DIGITS)


def has_phrase(text: str, phrase: str) -> bool:
    """Whether the phrase stands by itself: `ann` is not in `joann`. Both are simplified."""
    start = text.find(phrase)
    while start >= 0:
        is_joined = _JOINS_BEFORE.search(text, max(start - 2, 0), start)
        if not is_joined and not _JOINS_AFTER.match(text, start + len(phrase)):
            return True
        start = text.find(phrase, start + 1)
    return False


def digits_pattern(digits: str) -> re.Pattern[bytes]:
    """Finds the digits outside a longer number. They come first, which makes the search fast."""
    return re.compile(rf"{digits}(?![0-9])(?<![0-9]{digits})".encode())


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
