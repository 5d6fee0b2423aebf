"""Numbers in values. Where a comma is the decimal mark, 1.250 can be misread by a thousand.

A value is always shown as the tool gets it, with a point and no grouping.
"""

import re
from typing import Any

from askfirst.bot.slack.blocks import context
from askfirst.language import current, tr
from askfirst.storage.records import Json
from askfirst.tools.values import walk

_AMBIGUOUS = re.compile(r"(-?)([1-9][0-9]{0,2})[.,]([0-9]{3})")
_IN_TEXT = re.compile(r"(?<![\w.])[1-9][0-9]{0,2}\.[0-9]{3}(?!\.?\w)")
_MAX_EXPLAINED = 5


def explained(shown: str, value: Any) -> str:
    """`shown`, and then the size of each number in the value that could be misread."""
    if current().decimal_mark == ".":
        return shown
    numbers = (str(each) for each in walk(value) if isinstance(each, str | float))
    found = [n for n in map(_AMBIGUOUS.fullmatch, dict.fromkeys(numbers)) if n and "." in n[0]]
    if not found:
        return shown
    if len(found) > _MAX_EXPLAINED:
        return f"{shown} ({tr('a point in these numbers is a decimal point')})"
    sizes = [_size(n) if n[0] == shown else f"{n[0]}: {_size(n)}" for n in found]
    return f"{shown} ({'; '.join(sizes)})"


def note_on(blocks: Any) -> list[Json]:
    """For values that are shown as the log has them, with no room beside each."""
    texts = (each for each in walk(blocks) if isinstance(each, str))
    if current().decimal_mark == "." or not any(map(_IN_TEXT.search, texts)):
        return []
    return [context(f"⚠️ {tr('a point in these numbers is a decimal point')}")]


def as_plain_number(typed: str) -> str:
    """What someone typed into a form, with a point for its decimal mark. Raises ValueError."""
    if current().decimal_mark == ".":
        return typed
    if number := _AMBIGUOUS.fullmatch(typed.strip()):
        sign, whole, fraction = number.groups()
        raise ValueError(
            tr(
                "This can be read in two ways. Write {large}, or else {small}",
                large=f"{sign}{whole}{fraction}",
                small=f"{sign}{whole},{fraction}0",
            )
        )
    return typed.replace(",", ".")


def _size(number: re.Match[str]) -> str:
    sign, whole, fraction = number[1], int(number[2]), int(number[3])
    if not fraction:
        return tr("as a number: {number}", number=f"{sign}{whole}")
    return tr(
        "as a number: between {low} and {high}", low=f"{sign}{whole}", high=f"{sign}{whole + 1}"
    )
