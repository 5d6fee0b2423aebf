"""Finding tools by words: BM25 over weighted fields, with stems and everyday synonyms."""

import math
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache, lru_cache

from askfirst.tools.schemas import alternatives
from askfirst.tools.synonyms import synonyms
from askfirst.tools.tool import Json, Tool

MAX_WORDS = 40  # of a request, apart from stop words
MAX_REQUEST_CHARS = 10_000
MAX_FIELD_CHARS = 1_000
_STOP_WORDS = frozenset(
    """
    a about all an and any are as at be by can could did do does for from has have how i in into is
    it its me my of on or our please s so that the their there these this those to us was we were
    what when where which who with would you your
    """.split()  # noqa: SIM905
)
_NAME_LIKE = re.compile(r"[\w-]+")
# Values, not words: an email address, a mention, a link, or a key such as OPS-142.
_VALUE = re.compile(r"(?<!\S)\S*(@|://)\S*|\b[A-Z]+-\d+\b")

# What one use of a word counts for, in each field.
_NAME, _SUMMARY, _KEYWORDS, _DESCRIPTION, _ARGUMENTS = 2.0, 2.0, 1.0, 0.4, 0.4
_SATURATION = 1.2  # BM25's k1
_LENGTH = 0.5  # BM25's b
_SYNONYM = 0.7  # against the word itself
_SOURCE = 2.0  # for the tools of a source that the request names
_FOCUS = 2.0  # the gain for a tool whose name and summary say nothing but what was asked


class Index:
    """Building one and searching it take time, so keep both off the event loop."""

    def __init__(self, sources: Mapping[str, Sequence[Tool]]) -> None:
        self._tools = [tool for tools in sources.values() for tool in tools]
        self._sources = list(sources)
        self._source_of = [source for source, tools in sources.items() for _ in tools]
        self._by_name = {tool.name.lower(): tool for tool in self._tools}
        self._scores: dict[str, dict[int, float]] = defaultdict(dict)  # by stem, then by tool
        self._headings: list[tuple[tuple[str, ...], ...]] = []
        texts = list(map(_fields, self._tools, self._source_of))
        words = {word for fields in texts for text in fields for word in _content_words(text)}
        stem = _stems(words.union(*map(words_in, sources)))
        usual = [sum(map(len, field)) / len(field) or 1 for field in zip(*texts, strict=True)]
        weights = (_NAME, _SUMMARY, _KEYWORDS, _DESCRIPTION, _ARGUMENTS)
        for number, fields in enumerate(texts):
            stems = [tuple({stem[word] for word in _content_words(text)}) for text in fields]
            uses: dict[str, float] = defaultdict(float)
            for weight, text, length, found in zip(weights, fields, usual, stems, strict=True):
                for each in found:
                    uses[each] += weight / (1 - _LENGTH + _LENGTH * len(text) / length)
            # The source's name finds all its tools alike, whether or not their text repeats it.
            for word in words_in(self._source_of[number]):
                uses[stem[word]] = _NAME
            for each, count in uses.items():
                self._scores[each][number] = count / (count + _SATURATION)
            self._headings.append(tuple(filter(None, stems[:2])))
        self._ranked = lru_cache(64)(self._rank)  # Each step of a turn searches for its request.

    def search(self, text: str) -> Iterator[Tool]:
        """Best first. A tool that is named exactly comes before the rest."""
        text = text[:MAX_REQUEST_CHARS]
        names = dict.fromkeys(_NAME_LIKE.findall(text.lower()))
        named = dict.fromkeys(self._by_name[name] for name in names if name in self._by_name)
        yield from named
        yield from (tool for tool in self._ranked(text) if tool not in named)

    def _rank(self, text: str) -> list[Tool]:
        names = set(_NAME_LIKE.findall(text.lower()))
        scores: dict[int, float] = defaultdict(float)
        asked: set[str] = set()
        sources = {source for source in self._sources if source.lower() in names}
        for source in sources:  # so that GitHub is one word
            text = re.sub(re.escape(source), source.lower(), text, flags=re.I)
        for meanings in _meanings(text):
            best: dict[int, float] = {}
            for phrase, weight in meanings.items():
                asked.update(phrase)
                for number, score in self._matches(phrase, weight).items():
                    best[number] = max(score, best.get(number, 0))
            for number, score in best.items():
                scores[number] += score
        for number in scores:
            shares = (len(asked.intersection(h)) / len(h) for h in self._headings[number])
            scores[number] *= 1 + _FOCUS * max(shares, default=0)
            if self._source_of[number] in sources:
                scores[number] *= _SOURCE
        return [self._tools[n] for n in sorted(scores, key=lambda n: (-scores[n], n))]

    def _matches(self, phrase: Sequence[str], weight: float) -> dict[int, float]:
        """The score of each tool that has all of these stems."""
        first, *others = (self._scores.get(stem, {}) for stem in phrase)
        for other in others:
            first = {n: min(score, other[n]) for n, score in first.items() if n in other}
        rarity = math.log(1 + (len(self._tools) - len(first) + 0.5) / (len(first) + 0.5))
        return {number: weight * rarity * score for number, score in first.items()}


def words_in(text: str) -> list[str]:
    """The lower-case words of prose, snake_case or camelCase."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def _content_words(text: str) -> list[str]:
    return [word for word in words_in(text) if word not in _STOP_WORDS]


def _fields(tool: Tool, source: str) -> list[str]:
    name = tool.name.removeprefix(f"{source}_")
    summary, _, rest = tool.description.partition("\n\n")
    texts = (name, summary, tool.keywords, rest, " ".join(_argument_words(tool.schema, 2)))
    return [text[:MAX_FIELD_CHARS] for text in texts]


def _argument_words(schema: Json, depth: int) -> Iterator[str]:
    """The names of arguments and of their fields, and the choices that they offer."""
    for option in alternatives(schema):
        yield from (choice for choice in option.get("enum", ())[:10] if isinstance(choice, str))
        if depth:
            yield from option.get("properties", ())
            for field in option.get("properties", {}).values():
                yield from _argument_words(field, depth - 1)


def _meanings(text: str) -> Iterable[dict[tuple[str, ...], float]]:
    """For each word or known phrase of a request: the stems that would match it, and how well."""
    words = words_in(_VALUE.sub(" ", text))
    stem = _stems({*words})
    stems = [stem[word] for word in words]
    found: dict[tuple[str, ...], dict[tuple[str, ...], float]] = {}
    for at, word in enumerate(words):
        if len(found) >= MAX_WORDS:
            break
        for size in (1, 2, 3):
            phrase = tuple(stems[at : at + size])
            if others := _synonyms().get(phrase):
                found[phrase] = dict.fromkeys(others, _SYNONYM)
        if word not in _STOP_WORDS:
            found.setdefault((stems[at],), {})[(stems[at],)] = 1
    return found.values()


@cache
def _synonyms() -> dict[tuple[str, ...], list[tuple[str, ...]]]:
    stem = _stems({word for one, other in synonyms() for word in (*one, *other)})
    table = defaultdict(list)
    for one, other in synonyms():
        indexed = tuple(stem[word] for word in other if word not in _STOP_WORDS)
        table[tuple(stem[word] for word in one)].append(indexed)
    return table


def _stems(words: set[str]) -> dict[str, str]:
    """Each word's Porter stem without accents, from SQLite's full-text tokenizer."""
    listed = list(words)
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE words USING fts5(word, tokenize=porter)")
        db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")
        db.executemany("INSERT INTO words (rowid, word) VALUES (?, ?)", enumerate(listed))
        found = dict(db.execute("SELECT doc, group_concat(term, '') FROM stems GROUP BY doc"))
    return {word: found.get(number, word) for number, word in enumerate(listed)}
