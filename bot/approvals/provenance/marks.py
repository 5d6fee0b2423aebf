"""Values that may have been planted: only someone else's free text has them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from askfirst.bot.approvals.provenance.arguments import values_in
from askfirst.bot.approvals.provenance.evidence import Evidence, EvidenceKind
from askfirst.bot.approvals.provenance.records import fields, inner_fields, is_prose
from askfirst.bot.approvals.provenance.spelling import words_of
from askfirst.bot.approvals.provenance.values import Phrase, SmallId, Value
from askfirst.tools.tool import Json

MAX_MARKS = 10
MAX_TRACED = 500  # values of one write. Each is a search of the whole thread.

_MAILBOX = re.compile(r'\s*+(?:"[^"]*+"\s*+|[^<>,;"]*+)<([^<>\s]++)>\s*+(?:[,;]|\Z)')
_LIST_ITEM = re.compile(r"\s*+([^<>,;\s]++)\s*+(?:[,;]|\Z)")


@dataclass(frozen=True)
class FoundMark:
    argument: str  # its top-level name
    value: str
    evidence: Evidence  # the oldest that has the value
    field: str  # of the result, which holds the free text; or ""


@dataclass(frozen=True)
class _Sighting:
    """Where one piece of evidence has a value."""

    field: str
    is_whole: bool = False
    record: Json | None = None


def find_marks(
    arguments: Json, evidence: Sequence[Evidence], preview: Json | None = None
) -> list[FoundMark]:
    """The values to check, addresses, links and numbers first. `evidence` is oldest first."""
    places: dict[Value, dict[str, str]] = {}
    turns: dict[Value, tuple[bool, int]] = {}  # Arguments take turns: a long one hides no other.
    for argument, given in arguments.items():
        found = (
            value for key, item, _ in fields(given, argument) for value in values_in(key, item)
        )
        for position, value in enumerate(dict.fromkeys(found)):
            places.setdefault(value, {})[argument] = value.shown
            turn = (isinstance(value, Phrase), position)
            turns[value] = min(turn, turns.get(value, turn))
    typed = [e for e in evidence if e.kind is EvidenceKind.REQUESTER]
    others = [e for e in evidence if e.kind is not EvidenceKind.REQUESTER]
    before = Evidence(EvidenceKind.RESULT, (preview or {}).get("before"))
    marks: list[FoundMark] = []
    for value in sorted(places, key=turns.__getitem__)[:MAX_TRACED]:
        if source := _trace(value, typed, before, others):
            marks += [FoundMark(name, shown, *source) for name, shown in places[value].items()]
        if len(marks) >= MAX_MARKS:
            break
    return marks[:MAX_MARKS]


def _trace(
    value: Value | None, typed: Sequence[Evidence], before: Evidence, others: Sequence[Evidence]
) -> tuple[Evidence, str] | None:
    """The free text that a value came from, unless the requester or a record has it too."""
    while value:
        if any(value.is_written(str(e.content)) for e in value.among(typed)):
            return None
        if any(value.among([before])) and (seen := _find(value, before)) and seen.is_whole:
            return None
        source = None
        for evidence in value.among(others):
            if not (seen := _find(value, evidence)):
                continue
            is_echo = value.occurs_in(evidence.model_words)
            if seen.is_whole:
                is_echo = is_echo or bool(source and _was_sent(value, others, source[0], evidence))
                if not is_echo or _is_found_by_id(value, seen, evidence):
                    return None
            elif not is_echo:
                source = source or (evidence, seen.field)
        if source:
            return source
        value = value.wider()
    return None


def _was_sent(value: Value, evidence: Sequence[Evidence], first: Evidence, last: Evidence) -> bool:
    """Whether a call between the two sent the value. Any later result may be handing it back."""
    start, end = ([e is wanted for e in evidence].index(True) for wanted in (first, last))
    return any(value.occurs_in(e.model_words) for e in evidence[start:end])


def _find(value: Value, evidence: Evidence) -> _Sighting | None:
    """A field that is the value; failing that, the first free text that has it."""
    has_records = evidence.kind is EvidenceKind.RESULT or evidence.value is not evidence.content
    first = None
    for key, item, record in evidence.fields_with(value.needle):
        if not value.occurs_in(text := str(item)):
            continue
        if has_records and any(map(value.is_all_of, _parts(key, text))):
            if not isinstance(value, SmallId) or value.is_meant_by(key, evidence):
                return _Sighting(key, is_whole=True, record=record)
        elif not first and (not isinstance(value, Phrase) or _is_free_text(key, text)):
            first = _Sighting(key)
    if any(
        value.occurs_in(key) and value.is_all_of(key) for key in evidence.keys_with(value.needle)
    ):
        return _Sighting("", is_whole=True)
    return first


def _parts(key: str, text: str) -> list[str]:
    """The field; and if it is JSON or only a list such as `Ann <a@x.com>, b@x.com`, its items."""
    if not key or is_prose(key):
        return [text]
    if inner := inner_fields(key, text):
        return [text, *inner]
    items, position = [], 0
    while position < len(text):
        if not (item := _MAILBOX.match(text, position) or _LIST_ITEM.match(text, position)):
            return [text]
        items.append(item[1])
        position = item.end()
    return [text, *items]


def _is_free_text(key: str, text: str) -> bool:
    """A name, a postal address or a link is not, though a word or an id may be a part of one."""
    if not key or is_prose(key):
        return True
    if "address" in words_of(key):
        return False
    return len(text.split(maxsplit=5)) > 4 or (len(text) > 15 and not text.isascii())


def _is_found_by_id(value: Value, seen: _Sighting, evidence: Evidence) -> bool:
    """Whether looking an id up gave a real record, which says more than the model sent."""
    if not isinstance(value, Phrase) or words_of(seen.field)[-1:] not in (("id",), ("sku",)):
        return False
    record: dict[str, Any] = seen.record or {}
    news = [
        item
        for key, item, _ in islice(fields(record), 50)
        if key not in ("status", "message") and str(item).lower() not in evidence.model_words
    ]
    return len(news) >= 2 and not record.get("error")
