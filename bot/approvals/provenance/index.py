"""Finding the few fields of a large result that may hold a value."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

from askfirst.bot.approvals.provenance.spelling import fold, skeleton


class TextIndex:
    """The skeletons of many texts, end to end, so that one search covers them all."""

    def __init__(self, texts: Iterable[str]) -> None:
        skeletons = [skeleton(fold(text)) + b" " for text in texts]
        self._joined = b"".join(skeletons)
        self._ends = list(accumulate(map(len, skeletons)))

    def positions_of(self, needle: bytes) -> Iterator[int]:
        """The number of each text whose skeleton has the needle, in order."""
        start = 0
        while 0 <= (found := self._joined.find(needle, start)) < len(self._joined):
            yield (position := bisect_right(self._ends, found))
            start = self._ends[position]
