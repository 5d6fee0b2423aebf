"""The records and fields of a result, in each of the shapes that sources return."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import repeat
from typing import Any

from pydantic_core import from_json

from askfirst.bot.approvals.provenance.spelling import words_of

Scalar = str | int | float
Field = tuple[str, Scalar, dict[str, Any]]  # its name, its value, and the record that has it

_PROSE = re.compile(
    "about|bio|body|caption|comment|content|description|detail|html|memo|message|note|reason"
    "|remark|review|snippet|subject|summary|text|title|transcript"
)
_DATA = re.compile("attribute|config|json|metadata|payload|property|setting")
_HEADER = re.compile(
    r"(from|to|cc|reply-to|sender|author|subject|date|name|e-?mail|phone|id|key|commit): +(.*)",
    re.IGNORECASE,
)
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()


def is_prose(key: str) -> bool:
    """Whether a field's name says that it holds free text."""
    words = words_of(key)
    return bool(words and _PROSE.fullmatch(words[-1]))


def inner_fields(key: str, text: str) -> list[str]:
    """The values of JSON held as text, if the field's name says that it holds data."""
    if not _DATA.fullmatch("".join(words_of(key)[-1:])) or not text.startswith(("{", "[")):
        return []
    try:
        return [str(item) for _, item, _ in fields(from_json(text))]
    except (ValueError, TypeError):
        return []


def decode(result: Any) -> Any:
    """A result, with the records that it holds as text parsed.

    Only a text that is the whole result is parsed. Anyone can write JSON or a header into a note,
    and that must not make a record.
    """
    match result:
        case str():
            return _decode_text(result)
        case {"truncated": str(), "start": str(start)} if start.startswith(("{", "[")):
            try:
                return from_json(start, allow_partial="trailing-strings")
            except (ValueError, TypeError):
                return start
        case {"text": str(text)} if result.keys() <= {"text", "result", "type"}:
            return {**result, "text": _decode_text(text)}
        case {"result": str(text)} if len(result) == 1:
            return _decode_text(text)
        case {"content": [{"type": "text"}, *_] as parts}:
            return {**result, "content": [_decode_part(part) for part in parts]}
    return result


def _decode_part(part: Any) -> Any:
    text = part.get("text") if isinstance(part, dict) else None
    return _decode_text(text) if isinstance(text, str) else part


def _decode_text(text: str) -> Any:
    """One JSON value, several in a row, or a mail's headers above its body."""
    values, rest = [], text.strip()
    position = 0
    while rest.startswith(("{", "["), position):
        try:
            value, end = _DECODER.raw_decode(rest, position)
        except (ValueError, RecursionError):
            return text
        values.append(value)
        position = space.end() if (space := _SPACE.match(rest, end)) else end
    if values and position == len(rest):
        return values[0] if len(values) == 1 else values
    headers: dict[str, str] = {}
    lines = rest.split("\n")
    for line in lines:
        if not (header := _HEADER.match(line)) or header[1].lower() in headers:
            break
        headers[header[1].lower()] = header[2].strip()
    return {**headers, "": "\n".join(lines[len(headers) :])} if len(headers) > 1 else text


def decode_table(text: str) -> Any:
    """The text of a CSV file as a table, or as it is if it is none."""
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    try:
        rows = list(csv.reader(io.StringIO(text), delimiter=delimiter))
    except csv.Error:
        return text
    return {"columns": rows[0], "rows": rows[1:]} if rows and len(rows[0]) > 1 else text


def with_named_cells(record: dict[str, Any]) -> dict[str, Any]:
    """If it has `columns` and `rows` of cells, the same with each row as a record."""
    columns, rows = record.get("columns"), record.get("rows")
    if not isinstance(columns, list) or not isinstance(rows, list):
        return record
    names = [column.get("name") if isinstance(column, dict) else column for column in columns]
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        return record
    named = [
        dict(zip(names, row, strict=True))
        if isinstance(row, list) and len(row) == len(names)
        else row
        for row in rows
    ]
    return {**record, "rows": named}


def fields(value: Any, name: str = "") -> Iterator[Field]:
    """Each text and number, in order."""
    stack: list[tuple[Iterator[tuple[str, Any]], dict[str, Any]]] = [(iter([(name, value)]), {})]
    while stack:
        items, record = stack[-1]
        for key, item in items:
            if type(item) in (str, int, float):
                yield key, item, record
            elif isinstance(item, dict):
                inner = with_named_cells(item) if "columns" in item else item
                stack.append((iter(inner.items()), inner))
                break
            elif isinstance(item, list):
                stack.append((zip(repeat(key), item), record))
                break
        else:
            stack.pop()


def keys(value: Any) -> set[str]:
    """Every key at any depth. Records are often keyed by an id or an address."""
    found: set[str] = set()
    stack = [value]
    while stack:
        item = stack.pop()
        if isinstance(item, dict):
            found.update(item)
            item = item.values()
        elif not isinstance(item, list):
            continue
        stack += [inner for inner in item if type(inner) in (dict, list)]
    return found
