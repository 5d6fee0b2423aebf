"""What a card points out about a call's values: marks, edits, and what an edit left behind."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from askfirst.bot.slack.blocks import literal, paragraph, sentence, user
from askfirst.bot.slack.cards.amounts import explained
from askfirst.bot.slack.cards.data import CallData
from askfirst.bot.slack.cards.fields import format_value
from askfirst.bot.slack.text import shorten, show_invisible
from askfirst.language import N_, tr
from askfirst.storage.annotations import Annotation, AnnotationKind, Found
from askfirst.storage.records import Json
from askfirst.storage.requests import Edit
from askfirst.tools.values import same

CHECK = N_("Check this value")
_MAX_VALUE = 120
_MIN_DISTINCT = 3  # A shorter text or number could be anything's.
_NUMBER = re.compile(r"(?<![\w.,])\d+(?:[.,]\d+)*(?!\d)")
_NOTHING = N_("(nothing)")


def about(data: CallData, plan: Sequence[CallData]) -> list[Json]:
    """Paragraphs of rich text, the most urgent first. `plan` has all the calls that are shown."""
    edits = () if data.call.is_erased else data.edits
    return [*warnings(data, plan), *(line for edit in edits for line in _edit(edit))]


def warnings(data: CallData, plan: Sequence[CallData]) -> list[Json]:
    if data.call.is_erased:
        return []
    marks = [_mark(each) for each in data.annotations if each.kind is AnnotationKind.MARK]
    if data.call.is_sheet or not data.call.state.is_open:
        return marks
    return [*marks, *_outdated(data, plan), *_about_left_out(data, plan)]


def _mark(mark: Annotation) -> Json:
    source, field, call_id = _brief(mark.source), _brief(mark.field), mark.source_call_id
    where = tr("It is from text that someone else wrote.")
    if mark.found is Found.RESULT and field:
        where = tr(
            'It is from "{field}", in the result of {source} (#{call_id}).',
            field=field,
            source=source,
            call_id=call_id,
        )
    elif mark.found is Found.RESULT:
        where = tr(
            "It is from the result of {source} (#{call_id}).", source=source, call_id=call_id
        )
    elif mark.found is Found.MESSAGE:
        where = tr("It is from a message that someone else wrote.")
    elif mark.found is Found.FILE:
        where = tr('It is from the file "{source}".', source=source)
    return paragraph(
        literal(f"⚠️ {tr(CHECK)}: ", "bold"),
        *sentence(
            '{value} in "{argument}". The requester did not write it.',
            value=literal(_brief(explained(mark.value, mark.value)), "code"),
            argument=_brief(mark.argument),
        ),
        literal(f" {where}"),
    )


def _edit(edit: Edit) -> Iterator[Json]:
    for name in dict.fromkeys([*edit.old, *edit.new]):
        if not same(edit.old.get(name), edit.new.get(name)):
            old, new = (
                format_value(x[name]) if name in x else tr(_NOTHING) for x in (edit.old, edit.new)
            )
            old, new = _from_first_difference(old, new)
            yield paragraph(
                *sentence("✏️ Edited by {editor}.", editor=user(edit.editor)),
                literal(f" {_brief(name)}: "),
                literal(_brief(old), "strike"),
                literal(" → "),
                literal(_brief(new), "bold"),
            )


def _from_first_difference(old: str, new: str) -> tuple[str, str]:
    """Two long texts are shown from just before the place where they part."""
    pairs = enumerate(zip(old, new, strict=False))
    start = next((n for n, (a, b) in pairs if a != b), min(len(old), len(new))) - 30
    if start <= 0 or max(len(old), len(new)) <= _MAX_VALUE:
        return old, new
    return f"…{old[start:]}", f"…{new[start:]}"


def _outdated(data: CallData, plan: Sequence[CallData]) -> Iterator[Json]:
    """Where this call still holds a value that an edit has replaced, in it or in its plan."""
    arguments = data.call.revision.arguments
    for edited in (each for each in plan if not each.call.is_left_out):
        for name, old, new in _replaced(edited):
            for holder, held in arguments.items():
                is_itself = edited is data and holder == name
                if not is_itself and _holds(held, old, new, is_same_name=holder == name):
                    now = _brief(tr(_NOTHING) if new is None else explained(str(new), new))
                    yield paragraph(
                        *_still_says(holder, old),
                        literal(". "),
                        *sentence(
                            "In #{id}, {name} was changed from that to {value}.",
                            id=str(edited.call.id),
                            name=_brief(name),
                            value=literal(now, "code"),
                        ),
                    )


def _still_says(holder: str, value: Any) -> list[Json]:
    shown = literal(_brief(explained(str(value), value)), "code")
    return sentence("⚠️ {name} still says {value}", "bold", name=_brief(holder), value=shown)


def _about_left_out(data: CallData, plan: Sequence[CallData]) -> Iterator[Json]:
    """Where this call's free text speaks of a write that is no longer in its plan."""
    for gone in (each for each in plan if each.call.is_left_out and not each.call.is_sheet):
        versions = [gone.call.revision.arguments, *(edit.old for edit in gone.edits)]
        values = [value for _, value in _scalars(versions) if type(value) in (str, int, float)]
        for holder, held in data.call.revision.arguments.items():
            texts = [t for _, t in _scalars(held) if isinstance(t, str) and len(t.split()) > 1]
            texts = [text for text in texts if text not in values]  # such as the same reason
            for value in [v for v in values if _holds(texts, v, None, is_same_name=False)][:1]:
                origin = tr("That is from #{id}, which was left out.", id=gone.call.id)
                yield paragraph(*_still_says(holder, value), literal(f". {origin}"))


def _replaced(data: CallData) -> list[tuple[str, Any, Any]]:
    """By argument: each value that it once had, and the value that is there now."""
    found = []
    for edit in data.edits:
        for name, value in edit.old.items():
            now = dict(_scalars(data.call.revision.arguments.get(name)))
            for path, old in _scalars(value):
                is_gone = not any(same(old, kept) for kept in now.values())
                if is_gone and type(old) in (str, int, float):
                    # When an item leaves a list, the next one only moves up into its place.
                    is_new = not any(same(now.get(path), had) for _, had in _scalars(value))
                    found.append((name, old, now.get(path) if is_new else None))
    return [each for index, each in enumerate(found) if each not in found[:index]]


def _holds(held: Any, old: Any, new: Any, *, is_same_name: bool) -> bool:
    texts = [str(value) for _, value in _scalars(held) if type(value) in (str, int, float)]
    old = str(old)
    if re.fullmatch(r"\d{1,30}(\.\d{1,30})?", old):
        # A bare small number is more likely an id or a count of its own.
        is_distinct = is_same_name or Decimal(old) >= 10 ** (_MIN_DISTINCT - 1)
        return any(
            Decimal(old) in _numbers_in(text)
            for text in texts
            if is_distinct or not _NUMBER.fullmatch(text)
        )
    if len(old) < _MIN_DISTINCT:
        return False
    if new and old.casefold() in str(new).casefold():  # The new text is not a use of the old.
        texts = [text.casefold().replace(str(new).casefold(), " ") for text in texts]
    word = re.compile(rf"(?<!\w){re.escape(old.casefold())}(?!\w)")
    return any(word.search(text.casefold()) for text in texts)


def _scalars(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """With their paths, through records and lists alike."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _scalars(item, (*path, key))
    else:
        yield path, value


def _numbers_in(text: str) -> Iterator[Decimal]:
    """Each number, read with a decimal point and with a decimal comma."""
    for found in _NUMBER.findall(text):
        for reading in (found.replace(",", ""), found.replace(".", "").replace(",", ".")):
            if reading.count(".") <= 1:
                yield Decimal(reading)


def _brief(text: str) -> str:
    return shorten(" ".join(show_invisible(text).split()), _MAX_VALUE)
