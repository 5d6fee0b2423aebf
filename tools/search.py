"""Finding tools by words, with SQLite's full-text index."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

from askfirst.tools.tool import Tool

MAX_WORDS = 40
_STOP_WORDS = frozenset(
    """
    a an and are can could do does for from how i in is it me my of on or our please that the this
    to was we what which with would you
    """.split()  # noqa: SIM905
)


class Index:
    def __init__(self, tools: Iterable[Tool]) -> None:
        self._tools = list(tools)
        self._by_name = {tool.name.lower(): tool for tool in self._tools}
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        self._index.execute(
            "CREATE VIRTUAL TABLE t USING fts5(name, description, params, tokenize=porter)"
        )
        self._index.executemany(
            "INSERT INTO t (rowid, name, description, params) VALUES (?, ?, ?, ?)",
            (
                (n, _spaced(t.name), t.description, _spaced(" ".join(t.schema["properties"])))
                for n, t in enumerate(self._tools)
            ),
        )
        self._scores = lru_cache(256)(self._score_word)

    def __del__(self) -> None:
        self._index.close()

    def search(self, text: str) -> Iterator[Tool]:
        """Best first. A tool that is named exactly comes before the rest."""
        names = dict.fromkeys(re.findall(r"[\w-]+", text.lower()))
        named = [self._by_name[name] for name in names if name in self._by_name]
        yield from named
        # BM25 is a sum over words, so each word's scores can be cached.
        scores: Counter[int] = Counter()
        wanted = [word for word in dict.fromkeys(words_in(text)) if word not in _STOP_WORDS]
        for word in wanted[:MAX_WORDS]:
            scores.update(self._scores(word))
        for number, _ in scores.most_common():
            if (tool := self._tools[number]) not in named:
                yield tool

    def _score_word(self, word: str) -> dict[int, float]:
        query = "SELECT rowid, -bm25(t, 4, 2, 1) FROM t WHERE t MATCH ? ORDER BY rowid"
        return dict(self._index.execute(query, [f'"{word}"']))


def words_in(text: str) -> list[str]:
    """The lower-case words of prose, snake_case or camelCase."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def _spaced(text: str) -> str:
    return " ".join(words_in(text))
