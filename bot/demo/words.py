"""The demo's own words: its page, its suggestions, its script and its shop's rows.

They are in `catalogs/`, apart from the bot's, so that an operator who adds a language need not
translate them. `translations/` has the shop's tools, just as an operator's folder would.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from babel.messages import Catalog

from askfirst.language import Language, current
from askfirst.language.catalogs import (
    TRANSLATED,
    Languages,
    forms,
    read_catalog,
    shipped_catalog,
    translated,
)

CATALOGS = Path(__file__).with_name("catalogs")
MAX_RETOLD_CHARS = 1_000
_NUMBERED, _WORDS = re.compile(r"\d [A-Za-z]"), re.compile(r"[A-Za-z]+(?: [a-z]+)*")
_PLACEHOLDER = re.compile(r"\{(\w+)(?::[^}]*)?\}")


@cache
def demo_language(code: str) -> Language:
    """English, if the demo has no words in that language."""
    base = code.partition("_")[0]
    return Languages(base, {base: demo_catalog(base)} if base in TRANSLATED else {}).shared


@cache
def demo_catalog(code: str) -> Catalog:
    return read_catalog((CATALOGS / f"{code}.po").read_text(encoding="utf-8"), code)


def page_words(language: Language) -> dict[str, str]:
    messages = () if language.is_english else translated(demo_catalog(language.code))
    return {forms(each.id)[0]: forms(each.string or "")[0] for each in messages}


def retold(english: str) -> str:
    """A result in the current language, as a real model would pass it on.

    A model is told everything in English. A sentence that no catalogue has stays as it is.
    """
    if current().is_english or len(english) > MAX_RETOLD_CHARS:
        return english
    return " ".join(_retold_sentences(re.split(r"(?<=[.?]) ", english)))


def _retold_sentences(sentences: list[str]) -> Iterator[str]:
    while sentences:
        runs = ((n, _translation(" ".join(sentences[:n]))) for n in range(len(sentences), 0, -1))
        length, words = next((run for run in runs if run[1]), (1, sentences[0]))
        yield words
        sentences = sentences[length:]


def _translation(english: str) -> str:
    for pattern, translation in _patterns(current().code):
        if found := pattern.fullmatch(english):
            values = {name: _value(value) for name, value in found.groupdict("").items()}
            return _PLACEHOLDER.sub("{\\1}", translation).format_map(values).strip()
    return ""


def _value(english: str) -> str:
    """A date, or a list of counts, is made of words that are each a message."""
    words = current().messages.gettext
    if _NUMBERED.search(english) and all(words(w) != w for w in _WORDS.findall(english)):
        return _WORDS.sub(lambda found: words(found[0]), english)
    return retold(english)


@cache
def _patterns(code: str) -> list[tuple[re.Pattern[str], str]]:
    """Each message as a pattern, with its translation. Those with more fixed words come first."""
    pairs = [
        (english, forms(message.string or "")[-1])
        for catalog in (demo_catalog(code), shipped_catalog(code))
        for message in translated(catalog)
        for english in forms(message.id)
        if english[0].isalpha() or "." in english  # "{first} and {second}" would match anything
    ]
    pairs.sort(key=lambda pair: -len(_PLACEHOLDER.sub("", pair[0])))
    return [(_as_pattern(english), words) for english, words in pairs if '{"' not in english]


def _as_pattern(message: str) -> re.Pattern[str]:
    """A value is within one sentence, unless it follows the last. Then it can also be absent."""
    parts, pattern, seen = _PLACEHOLDER.split(message), "", set()
    for words, name in zip(parts[::2], parts[1::2], strict=False):
        if name in seen:
            pattern += f"{re.escape(words)}(?P={name})"
        elif words.rstrip().endswith("."):
            pattern += f"{re.escape(words.rstrip())} ?(?P<{name}>.*)"
        else:
            pattern += rf"{re.escape(words)}(?P<{name}>(?:(?!\. ).)+?)"
        seen.add(name)
    return re.compile(pattern + re.escape(parts[-1]))
