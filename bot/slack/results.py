"""A read's result, drawn by code for a person who asked without the model. Pure."""

import json
from typing import Any

from askfirst.bot.slack.blocks import MAX_TEXT, Message, context, literal, paragraph, rich, table
from askfirst.bot.slack.text import chunks, reveal
from askfirst.storage.records import Call, Json
from askfirst.tools.values import compact

_TABLE_CHARS, _TABLE_ROWS, _TABLE_COLUMNS = 9_000, 99, 20
_PIECES = 12


def drawn(call: Call) -> Message:
    output = (call.result or {}).get("output")
    title = f"`{call.tool}` (#{call.id}) returned:"
    return Message(title, [context(title), *(_as_table(output) or _as_text(output))])


def _as_table(value: Any) -> list[Json]:
    if not (value and isinstance(value, list) and all(isinstance(row, dict) for row in value)):
        return []
    names = list(dict.fromkeys(name for row in value for name in row))
    rows = [names, *([row.get(name, "") for name in names] for row in value)]
    cells = [[reveal(c if isinstance(c, str) else compact(c)) for c in row] for row in rows]
    size = sum(len(cell) + 1 for row in cells for cell in row)
    fits = len(value) <= _TABLE_ROWS and 0 < len(names) <= _TABLE_COLUMNS and size <= _TABLE_CHARS
    return [table(cells)] if fits else []


def _as_text(value: Any) -> list[Json]:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1)
    pieces = chunks(reveal(text), MAX_TEXT) or [""]
    boxes = [rich(paragraph(literal(piece), kind="preformatted")) for piece in pieces[:_PIECES]]
    return boxes + [context("The rest does not fit in a message.")] * (len(pieces) > _PIECES)
