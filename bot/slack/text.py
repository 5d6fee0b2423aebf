"""Escapes and splits text for Slack, and decodes the text that Slack sends.

`escape`, `shorten` and `show_invisible` first put a Text into the current language.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from askfirst.language import local

T = TypeVar("T")

BREAK = "\u2060"  # a word joiner: invisible, and enough to stop Slack from seeing a mention

_BROADCAST = re.compile(
    r"(?:(?<=<!)|(?<=&lt;!)|(?<=(?<![a-z0-9])@))(?=(?:here|channel|everyone|group|subteam)\b)", re.I
)
_SLACK_MARKUP = re.compile(r"<(?=[@#][A-Z]|![a-z]+[\^|>]|[a-zA-Z][\w+.-]*:[^\s<>|]*\|)")
_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})")
# Headings, rules, tables and code each become a block of their own, and a message holds 50.
_BLOCK_START = re.compile(r" {0,3}(#{1,6}\s|[-*_=][-*_= ]*$|\|?[ :]*-[-| :]*$|```|~~~)")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-|: ]+\n")
_IGNORABLE = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc"
    "\U000e0100-\U000e01ef]"
)


def escape(text: str) -> str:
    """For mrkdwn, and for the text of notifications."""
    text = local(text)
    return without_broadcasts(text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))


def without_broadcasts(text: str) -> str:
    return _BROADCAST.sub(BREAK, text)


def without_mentions(markdown: str) -> str:
    return without_broadcasts(_SLACK_MARKUP.sub(f"<{BREAK}", markdown))


def sanitise_markdown(markdown: str) -> str:
    """Make the model's Markdown safe: it mentions nobody, and every link shows its address."""
    if "](" in markdown or "]:" in markdown:
        markdown = _with_plain_links(markdown)
    return without_mentions(markdown)


def for_stream(whole_words: str) -> str:
    """Make one piece of a stream safe. Pieces end at spaces, so none cuts the markup looked for.
    Code is changed too, since a piece does not show whether it is inside a code block."""
    return without_mentions(_break_links(whole_words))


def show_invisible(text: str) -> str:
    """Spell out characters that are invisible, or that change the direction of others."""
    text = local(text)
    if text.isascii() and text.replace("\n", "").isprintable():
        return text
    return "".join(
        f"‹U+{ord(char):04X}›" if _is_hidden(text, at) else char for at, char in enumerate(text)
    )


def shorten(text: str, limit: int) -> str:
    text = local(text)
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def chunks(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(0, len(text), size)]


def batches(
    items: Iterable[T], size_of: Callable[[T], int], max_size: int, max_items: int | None = None
) -> Iterator[list[T]]:
    """The items in order, in lists that keep to both limits. There is always at least one list."""
    batch: list[T] = []
    total = 0
    for item in items:
        size = size_of(item)
        if batch and (total + size > max_size or len(batch) == max_items):
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size
    yield batch


def split(markdown: str, limit: int, max_blocks: int = 20) -> list[str]:
    """Parts of at most `limit` characters, cut between lines.

    A code block that is cut is closed and reopened, and a table repeats its heading.
    """
    parts: list[str] = []
    lines: list[str] = []
    size = blocks = 0
    fence = ""  # the line that opened the code we are in
    heading = ""  # the first two lines of the table we are in
    for line in _wrapped_lines(markdown, limit // 2):
        mark = _FENCE.match(line)
        closes = bool(fence and mark and line.strip().startswith(_fence_marker(fence)))
        closes = closes and not line.strip().strip(_fence_marker(fence)[0])
        blocks += not fence and bool(_BLOCK_START.match(line))
        may_be_rule = not fence and bool(lines) and len(line) < limit // 10
        is_rule = may_be_rule and bool(_TABLE_RULE.fullmatch(line))
        heading = heading if "|" in line else ""
        is_full = size + len(line) > limit * 0.9 or (blocks > max_blocks and not heading)
        if lines and is_full and not (closes or is_rule):
            closing = f"\n{_fence_marker(fence)}" if fence else ""
            parts.append("".join(lines).rstrip("\n") + closing)
            repeated = fence or heading
            lines = [repeated] if repeated else []
            size, blocks = len(repeated), 1
        if is_rule and len(lines[-1] + line) < limit // 10:
            heading = lines[-1] + line
        lines.append(line)
        size += len(line)
        if closes:
            fence = ""
        elif mark and not fence and len(line) < limit // 25:
            fence = line
    parts.append("".join(lines))
    return [part.strip("\n") for part in parts if part.strip()]


def decode(text: str, bot_user_id: str) -> str:
    """A message as its author saw it, without the mention that addresses the bot."""

    def plain(match: re.Match[str]) -> str:
        target, _, label = match[1].partition("|")
        if target == f"@{bot_user_id}":
            return "@askfirst"
        if target[0] in "@#!":
            return (target[0].replace("!", "@")) + (label.lstrip("@") or target[1:])
        address = target.removeprefix("mailto:").removeprefix("tel:")
        label_is_address = label in ("", address, address.partition("://")[2])
        return (label or address) if label_is_address else f"{label} ({address})"

    text = re.sub(r"<([^<>|][^<>]*)>", plain, text)
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()
    return re.sub(r"^@askfirst[\s,:]+", "", text)


def _with_plain_links(markdown: str) -> str:
    """Turn `[label](url)` into `[label] (url)`, outside code. That disables images too."""
    from markdown_it import MarkdownIt

    lines = markdown.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    parser = MarkdownIt()
    fences = [token.map for token in parser.parse("\n".join(lines)) if token.type == "fence"]
    code = {number for span in fences if span for number in range(*span)}

    def unless_code(span: re.Match[str]) -> str:
        return span[0] if span[0].startswith("`") else _break_links(span[0])

    spans = re.compile(r"`[^`]*`|[^`]+")
    result = "\n".join(s if n in code else spans.sub(unless_code, s) for n, s in enumerate(lines))
    inline = [child for token in parser.parse(result) for child in token.children or ()]
    if any(t.type == "image" or (t.type == "link_open" and t.markup != "autolink") for t in inline):
        return _break_links(result)  # what looked like code was not
    return result


def _break_links(text: str) -> str:
    return text.replace("](", "] (").replace("]:", f"]{BREAK}:")


def _is_hidden(text: str, at: int) -> bool:
    char = text[at]
    if char in " \n":
        return False
    before, after = text[at - 1 : at], text[at + 1 : at + 2]
    # Two invisible characters are ordinary parts of an emoji.
    if char == "\ufe0f" and _is_emoji(before):
        return False
    if char == "\u200d" and (_is_emoji(before) or before == "\ufe0f") and _is_emoji(after):
        return False
    return unicodedata.category(char)[0] in "CZ" or bool(_IGNORABLE.match(char))


def _is_emoji(char: str) -> bool:
    return bool(char) and not char.isascii() and unicodedata.category(char) in ("So", "Sk")


def _fence_marker(fence: str) -> str:
    opening = fence.lstrip(" ")
    return opening[: len(opening) - len(opening.lstrip(opening[0]))]


def _wrapped_lines(text: str, limit: int) -> Iterator[str]:
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        while len(line) > limit:
            cut = line.rfind(" ", limit // 2, limit) + 1 or limit
            yield line[:cut]
            line = line[cut:]
        yield line
