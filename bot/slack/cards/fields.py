"""A revision's arguments and preview, laid out so that nothing can hide or pose as a label."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from askfirst.bot.slack.blocks import MAX_TEXT, box, literal, paragraph, rich
from askfirst.bot.slack.cards import amounts
from askfirst.bot.slack.text import chunks, shorten, show_invisible
from askfirst.language import N_, tr
from askfirst.storage.records import Json
from askfirst.tools.effects import EFFECTS, HIDDEN, NEW_HIDDEN, SET_BY_DATABASE, is_placeholder
from askfirst.tools.tool import FIRST_PAGE, UNFORESEEN
from askfirst.tools.values import same

CARD_FIELDS = 20  # of each group
NO_CHANGE = N_("Nothing would change")
_ABSENT: Any = object()
_PATH_SEPARATOR = " › "
_ONE_LINE = 80  # a longer value gets a box of its own
_FIELD_CHARS = 100  # on a card, on average
_CARD_LINES = 20  # of one value
_PAGE_CHARS = 15_000
_PAGE_BLOCKS = 80


@dataclass(frozen=True)
class Field:
    label: str
    new: str | None  # None if it is removed
    old: str | None = None  # None if it was not there, or does not change
    changes: bool = True
    is_added_or_removed: bool = False  # in a record that itself stays
    is_unforeseen: bool = False  # `new` is its present value, which may or may not change
    means: str = ""  # what the id in `new` is
    is_summary: bool = False  # a count or a row's name, which is drawn as one plain line


@dataclass(frozen=True)
class FieldGroup:
    title: str
    fields: Sequence[Field]
    max_on_card: int = CARD_FIELDS
    paragraphs: Sequence[Json] = ()  # of rich text, for View
    more: int = 0  # rows that are left out of `fields`
    is_cut: bool = False  # View shows more of it.
    keeps_order: bool = False  # If it must be cut, changes do not go first.
    changes_nothing: bool = False


def groups_of(
    arguments: Json, preview: Json | None, labels: Mapping[str, str] | None = None
) -> list[FieldGroup]:
    given = [
        Field(_label(name), format_value(value), means=_label((labels or {}).get(name, "")))
        for name, value in arguments.items()
    ]
    has_rows = preview and (EFFECTS not in preview or preview["before"] or preview["after"])
    changes = change_groups(preview["before"], preview["after"]) if preview and has_rows else []
    return [FieldGroup("", given), *changes]


def note(label: str, text: str) -> Field:
    """A field that only informs: it is not part of a change."""
    return Field(" ".join(show_invisible(label).split()), show_invisible(text), changes=False)


def format_value(value: Any) -> str:
    if is_placeholder(value):
        return show_invisible(_placeholder(value))
    return amounts.explained(_as_written(value), value)


def _placeholder(value: str) -> str:
    """What stands for a value that a database write cannot show."""
    if value.startswith(f"{SET_BY_DATABASE}: "):
        expression = value.removeprefix(f"{SET_BY_DATABASE}: ").removesuffix(")")
        return tr("(set by the database: {expression})", expression=expression)
    return {
        HIDDEN: tr("(hidden)"),
        NEW_HIDDEN: tr("(a new hidden value)"),
        f"{SET_BY_DATABASE})": tr("(set by the database)"),
    }.get(value, value)


def _as_written(value: Any) -> str:
    if not isinstance(value, str):
        text = json.dumps(value, ensure_ascii=False)
        if len(text) > _ONE_LINE:
            text = json.dumps(value, ensure_ascii=False, indent=2)
        return show_invisible(text)
    # Quote a text that is empty, has spaces at either end, or could pass for another type.
    if re.search(r'\A(|null|true|false)\Z|\A[\s"\[{]|\s\Z', value):
        return f'"{show_invisible(value)}"'
    return show_invisible(value)


def outline(value: Any) -> str:
    """A record as one line for each field, where that reads better than its JSON."""
    if not (value and (isinstance(value, dict) or _is_rows(value))):
        return format_value(value)
    return "\n".join(f"{field.label}: {field.new}" for field in _differences("", value, value))


def on_card(group: FieldGroup, max_fields: int = CARD_FIELDS) -> tuple[list[Json], bool]:
    """Paragraphs for as much as suits a card, and whether that is everything."""
    fields = list(group.fields)
    if len(fields) > (most := min(max_fields, group.max_on_card)):
        fields = sorted(fields, key=lambda f: not (f.changes or group.keeps_order))[:most]
    sizes = sorted(len(text) for field in fields for text in (field.old, field.new) if text)
    # Short values stay whole, and long ones share what room is left.
    room = share = max_fields * _FIELD_CHARS
    for index, size in enumerate(sizes):
        share = room // (len(sizes) - index)
        if size > share:
            break
        room -= size
    fitted = [
        replace(
            f,
            label=shorten(f.label, 140 if group.keeps_order else 60),
            new=_cut(f.new, share),
            old=_cut(f.old, share),
            means=shorten(f.means, 300),
        )
        for f in fields
    ]
    elements = [element for field in fitted for element in _elements(field, bool(group.title))]
    if (left_out := len(group.fields) - len(fields)) or group.more:
        is_countable = not group.keeps_order and (
            not group.more or (fields[:1] and fields[0].is_summary)
        )
        count = left_out + group.more
        rest = tr("and {count:,} more", count=count) if is_countable else tr("and more")
        elements.append(paragraph(literal(rest, "italic")))
    title = [paragraph(literal(group.title, "bold"))] if group.title else []
    return [*title, *elements], fitted == list(group.fields) and not (group.more or group.is_cut)


def pages(groups: Sequence[FieldGroup]) -> list[list[Json]]:
    """Everything, as pages of blocks that each fit in a form. A group that fits on a page, such as
    a row, is not split: its values would be parted from its title."""
    found: list[list[Json]] = [[]]
    used = 0
    for blocks in map(_blocks_in_view, groups):
        sizes = list(map(_json_size, blocks))
        fits_alone = sum(sizes) <= _PAGE_CHARS and len(blocks) <= _PAGE_BLOCKS
        singly = (([block], size) for block, size in zip(blocks, sizes, strict=True))
        for part, size in [(blocks, sum(sizes))] if fits_alone else singly:
            is_full = used + size > _PAGE_CHARS or len(found[-1]) + len(part) > _PAGE_BLOCKS
            if part and found[-1] and is_full:
                found.append([])
                used = 0
            found[-1] += part
            used += size
    return found


def _blocks_in_view(group: FieldGroup) -> list[Json]:
    blocks = [rich(paragraph(literal(group.title, "bold")))] if group.title else []
    blocks += map(rich, group.paragraphs)
    for field in group.fields:
        blocks += [rich(*_elements(piece, bool(group.title))) for piece in _pieces(field)]
    return blocks


def as_text(groups: Sequence[FieldGroup]) -> str:
    """Everything, for a file."""
    lines = []
    for group in groups:
        lines += ["", group.title]
        for each in group.paragraphs:
            lines.append("".join(part.get("text") or part["user_id"] for part in each["elements"]))
        for field in group.fields:
            for suffix, text in ((_suffix(tr("before")), field.old), ("", field.new)):
                if text is not None:
                    lines.append(f"{field.label}{suffix}: " + text.replace("\n", "\n    "))
            if field.means:
                lines.append(f"    ({field.means})")
    return "\n".join(lines).strip() + "\n"


def change_groups(before: Any, after: Any) -> list[FieldGroup]:
    if after in (UNFORESEEN, FIRST_PAGE):
        title = (
            tr("As it is now") if after == UNFORESEEN else tr("As it is now: only the first page")
        )
        return [FieldGroup(title, list(_differences("", before, before)))]
    fields = list(differences("", before, after))
    unforeseen = [field for field in fields if field.is_unforeseen]
    known = [field for field in fields if not field.is_unforeseen]
    if not unforeseen:
        return _changes(known, before, after)
    rest = FieldGroup(tr("Not set by this request, and may change"), unforeseen, max_on_card=6)
    if any(field.changes for field in known):
        return [*_changes(known, before, after), rest]
    return [FieldGroup(tr("What stays"), known), rest] if known else [rest]


def _changes(fields: list[Field], before: Any, after: Any) -> list[FieldGroup]:
    if not any(field.changes for field in fields):
        return [FieldGroup(tr(NO_CHANGE), fields, changes_nothing=True)]
    if before is None or after is None:
        return [
            FieldGroup(tr("What is created") if before is None else tr("What is removed"), fields)
        ]
    fields = [replace(f, is_added_or_removed=f.changes and None in (f.old, f.new)) for f in fields]
    changing, staying = [f for f in fields if f.changes], [f for f in fields if not f.changes]
    # Among rows, what stays the same tells the reader which row a change belongs to.
    if not staying or any(_PATH_SEPARATOR in field.label for field in fields):
        return [FieldGroup(tr("What changes"), fields)]
    return [FieldGroup(tr("What changes"), changing), FieldGroup(tr("What stays"), staying)]


def differences(path: str, before: Any, after: Any) -> Iterator[Field]:
    """`before` is None for something new, and `after` for a deletion."""
    return _differences(path, *(_ABSENT if side is None else side for side in (before, after)))


def _differences(path: str, old: Any, new: Any) -> Iterator[Field]:
    if new == UNFORESEEN and old is not _ABSENT and old != new:
        yield from (replace(field, is_unforeseen=True) for field in _differences(path, old, old))
        return
    present = [value for value in (old, new) if value is not _ABSENT]
    if all(map(_is_rows, present)) and any(present):
        old, new = (_ABSENT if rows is _ABSENT else _by_row_number(rows) for rows in (old, new))
        present = [value for value in (old, new) if value is not _ABSENT]
    if all(isinstance(value, dict) for value in present) and any(present):
        for key in dict.fromkeys(key for value in present for key in value):
            inner = (_ABSENT if v is _ABSENT else v.get(key, _ABSENT) for v in (old, new))
            prefix = path + _PATH_SEPARATOR if path else ""
            yield from _differences(prefix + _label(key), *inner)
    elif len(present) == 2 and same(old, new):
        yield Field(path or tr("value"), format_value(new), changes=False)
    elif present:
        was, will = (None if value is _ABSENT else format_value(value) for value in (old, new))
        if was == will:  # such as 5 and "5"
            was, will = (show_invisible(json.dumps(v, ensure_ascii=False)) for v in (old, new))
        yield Field(path or tr("value"), will, was)


def _by_row_number(rows: list[Json]) -> Json:
    return {tr("row {number}", number=number): row for number, row in enumerate(rows, 1)}


def _json_size(block: Json) -> int:
    return len(json.dumps(block, ensure_ascii=False))


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict) for row in value)


def _suffix(word: str) -> str:
    return f" ({word})"


def _label(name: str) -> str:
    return show_invisible(name).replace("\n", "‹U+000A›")


def _cut(text: str | None, limit: int) -> str | None:
    if text is None:
        return None
    if len(lines := text.split("\n")) > _CARD_LINES:
        text = "\n".join(lines[:_CARD_LINES]) + "…"
    return shorten(text, limit)


def _pieces(field: Field) -> Iterator[Field]:
    """A field as several, none of which is too long for one block."""
    if len(field.label) + len(field.old or "") + len(field.new or "") <= MAX_TEXT:
        yield field
        return
    label = shorten(field.label, 200)
    if label != field.label:
        yield from (Field(tr("name"), piece) for piece in chunks(field.label, MAX_TEXT - 300))
    for side in ("old", "new"):
        for number, piece in enumerate(chunks(getattr(field, side) or "", MAX_TEXT - 300)):
            blank = Field(
                label + _suffix(tr("continued")) if number else label, None, None, field.changes
            )
            yield replace(blank, old=piece) if side == "old" else replace(blank, new=piece)


def _elements(field: Field, is_change: bool) -> list[Json]:
    def label(suffix: str = "") -> Json:
        return literal(f"{field.label}{suffix}: ", *([] if is_change else ["bold"]))

    if field.is_summary:
        line = (field.new or "").replace("\n", " ↵ ")
        return [paragraph(literal(f"{field.label}: {line}" if line else field.label))]
    means = [literal(f" ({field.means})")] if field.means else []
    texts = [text for text in (field.old, field.new) if text is not None]
    if any("\n" in text or len(text) > _ONE_LINE for text in texts):
        marked = is_change and field.changes
        after = _suffix(tr("after")) if marked else ""
        sides = ((_suffix(tr("before")), field.old), (after, field.new))
        boxes = []
        for suffix, text in sides:
            if text is not None:
                boxes += [paragraph(label(suffix)), box(text)]
        return [*boxes, paragraph(*means)] if means else boxes
    elements = [label()]
    if field.old is not None:
        elements.append(literal(field.old, "strike"))
    if len(texts) == 2:
        elements.append(literal(" → "))
    if field.new is not None:
        style = (["bold"] if field.changes else []) if is_change else ["code"]
        elements.append(literal(field.new, *style))
    if field.is_added_or_removed:
        how = tr("removed") if field.new is None else tr("added")
        elements.append(literal(_suffix(how), "italic"))
    return [paragraph(*elements, *means)]
