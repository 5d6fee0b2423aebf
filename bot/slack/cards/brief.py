"""One write of a plan that is too large to draw in full, as plain lines.

Styles and boxes take most of a card's room, so these lines have none. No value keeps a line break,
so none can pose as another field.
"""

from collections.abc import Sequence

from askfirst.bot.slack.cards.fields import NO_CHANGE, Field, FieldGroup
from askfirst.bot.slack.text import shorten
from askfirst.language import tr
from askfirst.storage.records import Json

_MIN_LINE = 40
_MIN_WARNING = 60


def text(
    groups: Sequence[FieldGroup], warnings: Sequence[Json], notes: Sequence[str], room: int
) -> str:
    """About `room` characters: warnings, then arguments and changes, then notes."""
    urgent = ["".join(part["text"] for part in each["elements"]) for each in warnings]
    lines = [shorten(line, max(_MIN_WARNING, room // 3)) for line in urgent[: room // _MIN_WARNING]]
    room -= sum(map(len, lines))
    rest = [line for group in groups for line in _lines(group)] + list(filter(None, notes))
    for index, line in enumerate(rest):
        if room < min(len(line), _MIN_LINE):
            return "\n".join([*lines, "…"] if lines else [])
        # A long line leaves room for those after it.
        needed = sum(min(len(later), _MIN_LINE) for later in rest[index + 1 :])
        lines.append(shorten(line.replace("\n", " ↵ "), max(_MIN_LINE, room - needed)))
        room -= len(lines[-1])
    return "\n".join(lines)


def _lines(group: FieldGroup) -> list[str]:
    if group.changes_nothing:
        return [tr(NO_CHANGE)]
    return [
        _line(f, bool(group.title))
        for f in group.fields
        if f.changes or f.is_summary or not group.title
    ]


def _line(field: Field, is_change: bool) -> str:
    if field.is_summary or not is_change:
        return f"{field.label}: {field.new}" + (f" ({field.means})" if field.means else "")
    old, new = (tr("(nothing)") if side is None else side for side in (field.old, field.new))
    return f"{field.label}: {shorten(old, _MIN_LINE)} → {new}"
