"""A read's result drawn by code: as a table, as text or as a chart. Pure."""

import json
from typing import Any

from askfirst.bot.slack.blocks import MAX_TEXT, Message, context, literal, paragraph, rich, table
from askfirst.bot.slack.text import chunks, escape, reveal, shorten
from askfirst.storage.records import Call, Json
from askfirst.tools.values import compact

_TABLE_CHARS, _TABLE_ROWS, _TABLE_COLUMNS = 9_000, 99, 20
_PIECES = 12


def drawn(call: Call) -> Message:
    output = (call.result or {}).get("output")
    title = f"`{call.tool}` (#{call.id}) returned:"
    return Message(title, [context(title), *(_as_table(output) or _as_text(output))])


def chart(spec: Json) -> Message:
    labels, names = _short(spec["labels"]), _short(list(spec["series"]))
    points = [
        [{"label": label, "value": value} for label, value in zip(labels, values, strict=True)]
        for values in spec["series"].values()
    ]
    drawing: Json = {"type": spec["kind"], "segments": points[0]}
    if spec["kind"] != "pie":
        series = [{"name": name, "data": data} for name, data in zip(names, points, strict=True)]
        drawing = {"type": spec["kind"], "series": series, "axis_config": {"categories": labels}}
    block = {"type": "data_visualization", "title": spec["title"], "chart": drawing}
    return Message(escape(spec["title"]), [block, context(f"From the rows of {spec['source']}")])


def chart_as_table(spec: Json) -> Message:
    """Where Slack draws no charts."""
    figures = ([f"{value:,.12g}" for value in values] for values in spec["series"].values())
    rows = zip((shorten(label, 100) for label in spec["labels"]), *figures, strict=True)
    heads = [spec["title"], *(shorten(name, 100) for name in spec["series"])]
    return Message(
        escape(spec["title"]), [table([heads, *rows]), context(f"From {spec['source']}")]
    )


def _short(labels: list[str]) -> list[str]:
    """Slack wants them all different, in 20 characters."""
    cut = [shorten(label.strip() or "–", 20) for label in labels]
    return (
        cut
        if len(set(cut)) == len(cut)
        else [shorten(f"{n}. {c}", 20) for n, c in enumerate(cut, 1)]
    )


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
