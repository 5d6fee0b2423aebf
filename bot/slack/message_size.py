"""Measuring a message, and splitting one that is too large. Pure."""

from collections.abc import Iterator, Sequence

from askfirst.bot.slack import blocks, text
from askfirst.bot.slack.blocks import Message
from askfirst.storage.records import Json
from askfirst.tools.values import compact

# Slack documents no limit on the sum of a message's blocks. It is reported to refuse them from
# about 11,000 characters.
MAX_CHARS = 10_000
MAX_BLOCKS = 50
_MIN_CHARS = 600  # a message this small was not refused for its size


def size(message_blocks: Sequence[Json]) -> int:
    """Slack does not say what it counts, so count the markup too."""
    return sum(len(b["text"] if b["type"] == "markdown" else compact(b)) for b in message_blocks)


def fits(message: Message) -> bool:
    return size(message.blocks) <= MAX_CHARS and len(message.blocks) <= MAX_BLOCKS


def parts(message: Message, limit: int = MAX_CHARS) -> list[Message]:
    """All of the message, in messages of at most `limit` characters where it can be divided."""
    groups: list[list[Json]] = [[]]
    for piece in (piece for block in message.blocks for piece in _pieces(block, limit)):
        joined = [*groups[-1], piece]
        tables = sum(block["type"] == "table" for block in joined)
        if groups[-1] and (size(joined) > limit or len(joined) > MAX_BLOCKS or tables > 1):
            groups.append([])
        groups[-1].append(piece)
    first, *rest = groups
    return [Message(message.text, first), *(Message("(continued)", group) for group in rest)]


def split(message: Message) -> list[Message]:
    """A message that Slack found too large, as smaller ones. Empty if there can be none."""
    whole = size(message.blocks)
    smaller = parts(message, whole * 2 // 3) if whole > _MIN_CHARS else []
    return smaller if len(smaller) > 1 else []


def _pieces(block: Json, limit: int) -> Iterator[Json]:
    if size([block]) > limit and (halves := _halves(block)):
        for half in halves:
            yield from _pieces(half, limit)
    else:
        yield block


def _halves(block: Json) -> list[Json]:
    """A block as smaller ones, or none if it cannot be divided."""
    match block:
        case {"type": "markdown", "text": words} if len(words) > _MIN_CHARS // 2:
            # Sanitised again, since the split may have ended a code block early.
            pieces = map(text.sanitise_markdown, text.split(words, len(words) * 2 // 3))
            return [block | {"text": piece} for piece in pieces]
        case {"type": "table", "rows": [headings, row]}:
            pairs = zip(headings, row, strict=True)
            lines = "\n".join(f"{name['text']}: {cell['text']}" for name, cell in pairs)
            return [blocks.rich(blocks.box(lines))]
        case {"type": "table", "rows": [headings, *rows]}:
            return [block | {"rows": [headings, *half]} for half in _in_two(rows)]
        case {"type": "section", "text": inner}:
            return [block | {"text": half} for half in _halves(inner)]
        case {"type": "text" | "mrkdwn", "text": words}:
            return [block | {"text": half} for half in _text_in_two(words)]
        case {"elements": [only]}:
            return [block | {"elements": [half]} for half in _halves(only)]
        case {"type": kind, "elements": elements} if not kind.endswith("actions"):
            return [block | {"elements": half} for half in _in_two(elements)]
    return []


def _in_two(items: list[Json]) -> list[list[Json]]:
    middle = len(items) // 2
    return [items[:middle], items[middle:]] if middle else []


def _text_in_two(words: str) -> list[str]:
    """Cut between lines if possible, or else between words."""
    if len(words) < _MIN_CHARS // 4:
        return []
    start, middle = len(words) // 4, len(words) // 2
    cut = words.rfind("\n", start, middle) + 1 or words.rfind(" ", start, middle) + 1 or middle
    return [words[:cut], words[cut:]]
