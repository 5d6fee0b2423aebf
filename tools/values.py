"""Converting Python values to JSON values, and comparing, walking and truncating those."""

import base64
import dataclasses
import json
import math
from collections.abc import Callable, Collection, Iterator, Mapping, ValuesView
from decimal import Decimal
from enum import Enum
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from askfirst.language import Text

MAX_DEPTH = 50
MAX_RESULT_ITEMS = 1_000_000
REDACTED = "[secret]"
NOTHING: Any = object()  # what `keep_fields` returns where no field matches
Path = tuple[str | int, ...]
_SMALL_ITEMS = 500
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def to_json(
    value: object, *, numbers: bool = False, scrub: Callable[[str], str] = str, depth: int = 0
) -> Any:
    """Convert a value, or raise ValueError. A decimal becomes text, or a float if `numbers`."""
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")

    def inner(item: object) -> Any:
        return to_json(item, numbers=numbers, scrub=scrub, depth=depth + 1)

    match value:
        case Enum():
            return inner(value.value)
        case None | bool() | int():
            return value
        case str():
            clean = scrub(value.encode(errors="replace").decode())
            return value if isinstance(value, Text) and clean == value else clean
        case float():
            return value if math.isfinite(value) else str(value)
        case Decimal() if numbers:
            return inner(float(value))
        case Decimal():
            return format(value, "f") if abs(value.adjusted()) < 40 else str(value)
        case bytes() | bytearray() | memoryview():
            return base64.b64encode(value).decode()
        case BaseModel():
            return inner(value.model_dump(by_alias=True))
        case _ if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return {f.name: inner(getattr(value, f.name)) for f in dataclasses.fields(value)}
        case Mapping():
            return {as_text(to_json(key, scrub=scrub)): inner(item) for key, item in value.items()}
        case _ if hasattr(value, "_asdict"):  # named tuples, SQLAlchemy's rows
            return inner(value._asdict())
        case _ if hasattr(value, "keys") and hasattr(value, "__getitem__"):  # sqlite3's rows
            return inner({key: value[key] for key in value.keys()})  # noqa: SIM118
        case set() | frozenset():
            return sorted(map(inner, value), key=compact)
        case list() | tuple() | range() | Iterator() | ValuesView():
            return [inner(item) for item in value]
    try:
        return inner(to_jsonable_python(value))
    except ValueError:
        raise ValueError(f"a {type(value).__name__} cannot be written as JSON") from None


def compact(value: object) -> str:
    return _COMPACT.encode(value)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else compact(value)


def same(one: object, other: object) -> bool:
    """Equality of JSON values, under which `true` is not 1."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


def walk(value: Any) -> Iterator[Any]:
    """The value, and every value inside it at any depth."""
    yield value
    if isinstance(value, dict | list | tuple | set | frozenset):
        for item in value.values() if isinstance(value, dict) else value:
            yield from walk(item)


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each field of a record or a list of records, with its path. Other lists are leaves."""
    is_rows = isinstance(value, list) and value and all(isinstance(v, dict) for v in value)
    if isinstance(value, Mapping) or is_rows:
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(item, (*path, key))
    elif path or value is not None:
        yield path, value


def is_small(value: object) -> bool:
    """Whether it is surely quicker to convert than to hand to a thread."""
    for count, each in enumerate(walk(value)):
        is_known = each is None or isinstance(each, dict | list | tuple | int | float | Decimal)
        if count > _SMALL_ITEMS or not (is_known or (isinstance(each, str) and len(each) < 10_000)):
            return False
    return True


def keep_fields(value: Any, fields: Collection[str]) -> Any:
    """Only the named fields, or NOTHING. A dot goes into an object, or each object of a list."""
    if isinstance(value, list):
        items = [keep_fields(item, fields) for item in value]
        if items and all(item is NOTHING for item in items):
            return NOTHING
        return [{} if item is NOTHING else item for item in items]
    if not isinstance(value, dict):
        return NOTHING
    kept = {}
    for key, item in value.items():
        inner = [name.removeprefix(f"{key}.") for name in fields if name.startswith(f"{key}.")]
        if key in fields or (inner and item is None):
            kept[key] = item
        elif inner and (part := keep_fields(item, inner)) is not NOTHING:
            kept[key] = part
    return kept or NOTHING


def describe_missing(value: Any, fields: Collection[str]) -> str:
    record = value[0] if value and isinstance(value, list) else value
    known = ""
    if record and isinstance(record, dict):
        known = f" It has: {', '.join(list(record)[:40])}."
    return f"none of the fields {', '.join(fields)}.{known}"


def truncate(value: Any, limit: int) -> Any:
    """The value if it fits in `limit` characters; otherwise its start, and a note saying so."""
    key, items = longest_list(value)
    if len(items) < limit and len(as_text(value)) <= limit:  # Writing JSON holds up every thread.
        return value
    advice = "Ask for less, or tell the person that you saw only a part."
    rest = {k: v for k, v in value.items() if k != key} if key is not None else {}
    kept, size = 0, len(compact(rest))
    while kept < len(items) and (size := size + len(compact(items[kept])) + 1) < limit:
        kept += 1
    if kept:
        note = f"The result was cut: these are the first {kept} of {len(items)} items."
        earlier = f"{rest.pop('truncated')} " if "truncated" in rest else ""
        return {"truncated": f"{earlier}{note} {advice}", **rest, key or "items": items[:kept]}
    text = as_text(value)
    note = f"The result was cut: these are the first {limit} of {len(text)} characters."
    return {"truncated": f"{note} {advice}", "start": text[:limit]}


def longest_list(value: Any) -> tuple[str | None, list[Any]]:
    """The value if it is a list; or the longest list in an object, with its key."""
    if not isinstance(value, dict):
        return None, value if isinstance(value, list) else []
    lists = [(key, item) for key, item in value.items() if isinstance(item, list)]
    return max(lists, key=lambda pair: len(pair[1]), default=(None, []))


def rows_in(value: Any) -> list[dict[str, Any]]:
    """The table that a result holds, if any: records, or lists beside a list of `columns`."""
    names = value.get("columns") if isinstance(value, dict) else None
    _, rows = longest_list({k: v for k, v in value.items() if k != "columns"} if names else value)
    if all(isinstance(row, list) for row in rows):
        known = [str(name) for name in names] if isinstance(names, list) else []
        return [{(known[n:] or [str(n + 1)])[0]: c for n, c in enumerate(row)} for row in rows]
    return rows if all(isinstance(row, dict) for row in rows) else []
