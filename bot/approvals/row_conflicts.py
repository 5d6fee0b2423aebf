"""Rows of one sheet that change the same record. Pure.

Tools do not declare which arguments name a record. The model may say so, and previews show it: an
argument whose value is what a field becomes, or changes by, is not part of the record's name.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from askfirst.bot.approvals.checked import CheckedWrite
from askfirst.language import Text
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import Json
from askfirst.tools.sheets.layout import as_ranges
from askfirst.tools.values import Path, leaves

_REMARK = re.compile(r"(^|_)(reason|note|comment|memo|remark|message|description)s?$", re.I)
_NUMBER = re.compile(r"[^\w.-]?(-?\d{1,30}(?:\.\d{1,30})?)")
_SCALES = (Decimal(1), Decimal(100), Decimal("0.01"))  # dollars in, cents stored; or the reverse
_MAX_ROWS_NAMED = 5


@dataclass(frozen=True)
class RowConflicts:
    reasons: dict[int, Reason]  # by the number of each row to reject
    warnings: list[str]


def conflicts_in(
    rows: Sequence[CheckedWrite], mapped: Sequence[str], key: Sequence[str]
) -> RowConflicts:
    """`mapped` are the parameters read from columns. `key` names a record, if it is known."""
    setters, adders = _value_arguments(rows, mapped)
    key_from_previews = [
        name for name in mapped if name not in setters | adders and not _REMARK.search(name)
    ]
    reasons: dict[int, Reason] = {}
    for group in _groups(rows, key, by_preview=False):
        reasons |= _all_rejected(group, key)
    for group in _groups(rows, key_from_previews if setters or adders else (), by_preview=True):
        if adders:
            # Each was previewed on today's data, which the first one changes.
            why = Code.ROW_SAME_RECORD(number=group[0].number)
            reasons = {r.number: why for r in group if r.digest != group[0].digest} | reasons
        else:
            reasons |= _all_rejected(group, key_from_previews)
    firsts: dict[str, int] = {}
    for row in rows:
        if firsts.setdefault(row.digest, row.number) != row.number:
            reasons.setdefault(row.number, Code.ROW_DUPLICATE(number=firsts[row.digest]))
    if key or setters or adders or len(mapped) < 2:
        return RowConflicts(reasons, [])
    return RowConflicts(reasons, _repeats([r for r in rows if r.number not in reasons], mapped[0]))


def _groups(
    rows: Sequence[CheckedWrite], names: Sequence[str], *, by_preview: bool
) -> list[list[CheckedWrite]]:
    """Rows that agree in these arguments, and are not all alike."""
    groups: dict[str, list[CheckedWrite]] = {}
    for row in rows if names else ():
        before = (row.preview or {}).get("before") if by_preview else None
        values = [row.arguments.get(name) for name in names]
        if by_preview and before:  # a system may take a-1 for A-1
            groups.setdefault(json.dumps([values, before], sort_keys=True).lower(), []).append(row)
        elif not by_preview and any(value is not None for value in values):
            groups.setdefault(json.dumps(values, sort_keys=True), []).append(row)
    return [group for group in groups.values() if len({row.digest for row in group}) > 1]


def _all_rejected(group: Sequence[CheckedWrite], names: Sequence[str]) -> dict[int, Reason]:
    rows = Text("Rows {numbers}", numbers=as_ranges([row.number for row in group], _MAX_ROWS_NAMED))
    why = Code.ROWS_DISAGREE(rows=rows, key=Text("{names:and}", names=names))
    return {row.number: why for row in group}


def _repeats(rows: Sequence[CheckedWrite], name: str) -> list[str]:
    numbers = sorted(r.number for group in _groups(rows, [name], by_preview=False) for r in group)
    if not numbers:
        return []
    named = as_ranges(numbers, _MAX_ROWS_NAMED)
    return [
        Text(
            "Rows {numbers} share their {name} with another row. They run in order.",
            numbers=named,
            name=name,
        )
    ]


def _value_arguments(
    rows: Sequence[CheckedWrite], mapped: Sequence[str]
) -> tuple[set[str], set[str]]:
    """The arguments that a field is set to, and those that it changes by."""
    fields: dict[Path, list[tuple[Json, Any, Any]]] = {}
    for row in rows:
        before = dict(leaves((row.preview or {}).get("before")))
        for path, new in leaves((row.preview or {}).get("after")):
            if path in before:
                fields.setdefault(path, []).append((row.arguments, before[path], new))
    setters, adders = set(), set()
    for path, changes in fields.items():
        if all(old == new for _, old, new in changes):
            continue
        results = [(arguments, new) for arguments, _, new in changes]
        steps = [(arguments, _step(old, new)) for arguments, old, new in changes]
        # By chance an id may match too. A value tends to share the field's name, and to come last.
        names = [*(name for name in mapped if name in path), *reversed(mapped)]
        if name := next((name for name in names if _explains(name, results)), ""):
            setters.add(name)
        elif name := next((name for name in names if _explains(name, steps, signed=False)), ""):
            adders.add(name)
    return setters, adders


def _explains(name: str, pairs: Sequence[tuple[Json, Any]], *, signed: bool = True) -> bool:
    given = [(a[name], result) for a, result in pairs if a.get(name) is not None]

    def matches(value: Any, result: Any, scale: Decimal) -> bool:
        one, other = _number(value), _number(result)
        if one is None or other is None:
            return str(value).casefold() == str(result).casefold()
        return (one if signed else abs(one)) * scale == other

    return bool(given) and any(all(matches(*pair, s) for pair in given) for s in _SCALES)


def _step(old: Any, new: Any) -> Decimal | None:
    was, will = _number(old), _number(new)
    return None if was is None or will is None else abs(will - was)


def _number(value: Any) -> Decimal | None:
    found = _NUMBER.fullmatch(str(value).replace(",", ""))
    return Decimal(found[1]) if found else None
