"""Finding the few fields of a large result that may hold a value."""

from collections.abc import Iterator, Sequence

from askfirst.bot.approvals.provenance.spelling import fold_utf8, skeletons, utf8


class TextIndex:
    """The skeletons of many texts, end to end, so that one search covers them all."""

    def __init__(self, texts: Sequence[str]) -> None:
        joined = "\0".join([*texts, ""])
        if joined.count("\0") > len(texts):
            joined = "".join(text.replace("\0", "") + "\0" for text in texts)
        self._joined = skeletons(fold_utf8(utf8(joined)))

    def positions_of(self, needle: bytes) -> Iterator[int]:
        """The number of each text whose skeleton has the needle, in order."""
        start = position = 0
        while 0 <= (found := self._joined.find(needle, start)) < len(self._joined):
            position += self._joined.count(0, start, found)
            yield position
            start, position = self._joined.index(0, found) + 1, position + 1
