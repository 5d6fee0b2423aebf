"""A read's result drawn by code: as a table, as text or as a chart. Pure."""

import json
from typing import Any

from askfirst.bot.slack import message_size
from askfirst.bot.slack.blocks import MAX_TEXT, Message, box, context, rich, table
from askfirst.bot.slack.cards import amounts
from askfirst.bot.slack.text import chunks, escape, shorten, show_invisible
from askfirst.language import tr
from askfirst.storage.records import Call, Json
from askfirst.tools import spreadsheet
from askfirst.tools.values import as_text, compact

_TABLE_ROWS, _TABLE_COLUMNS = 99, 20
_SAMPLE_ROWS, _SAMPLE_CHARS = 10, 1_000


def draw(call: Call) -> Message:
    """The result if it fits in a message, or else its start."""
    if fits(call):
        return draw_all(call)
    output = _output(call)
    sample = _as_tables(_rows(output)[:_SAMPLE_ROWS])
    if not sample or message_size.size(sample) > message_size.MAX_CHARS // 2:
        sample = _as_boxes(shorten(_as_text(output), _SAMPLE_CHARS))
    note = context(tr("This is only the start. The rest is in a file, sent by direct message."))
    if call.origin.schedule:
        note = context(tr("This is only the start. The rest is in a file."))
    return _with_title_and_warning(call, [*sample, note])


def as_file(call: Call) -> tuple[str, str]:
    """The file's name and content."""
    output, name = _output(call), f"{call.tool}-{call.id}"
    if rows := _rows(output):
        return f"{name}.csv", spreadsheet.table(rows)
    return f"{name}.{'txt' if isinstance(output, str) else 'json'}", _as_text(output)


def draw_all(call: Call) -> Message:
    """The whole result, which may be too large for one message."""
    output = _output(call)
    return _with_title_and_warning(
        call, _as_tables(_rows(output)) or _as_boxes(amounts.explained(_as_text(output), output))
    )


def chart(spec: Json) -> Message:
    labels, names = _chart_labels(spec["labels"]), _chart_labels(list(spec["series"]))
    points = [
        [{"label": label, "value": value} for label, value in zip(labels, values, strict=True)]
        for values in spec["series"].values()
    ]
    drawing: Json = {"type": spec["kind"], "segments": points[0]}
    if spec["kind"] != "pie":
        series = [{"name": name, "data": data} for name, data in zip(names, points, strict=True)]
        drawing = {"type": spec["kind"], "series": series, "axis_config": {"categories": labels}}
    block = {"type": "data_visualization", "title": spec["title"], "chart": drawing}
    return Message(
        escape(spec["title"]),
        [block, context(tr("From the rows of {source}", source=spec["source"]))],
    )


def chart_as_table(spec: Json) -> Message:
    """For a workspace in which Slack refuses charts."""
    figures = (
        [tr("{value:,.12g}", value=value) for value in values] for values in spec["series"].values()
    )
    rows = zip((shorten(label, 100) for label in spec["labels"]), *figures, strict=True)
    headings = [spec["title"], *(shorten(name, 100) for name in spec["series"])]
    drawn = [table([headings, *rows]), context(tr("From {source}", source=spec["source"]))]
    return Message(escape(spec["title"]), drawn)


def _chart_labels(labels: list[str]) -> list[str]:
    """Slack requires labels to be unique, and at most 20 characters long."""
    cut = [shorten(label.strip() or "–", 20) for label in labels]
    if len(set(cut)) == len(cut):
        return cut
    return [shorten(f"{number}. {label}", 20) for number, label in enumerate(cut, 1)]


def _with_title_and_warning(call: Call, body: list[Json]) -> Message:
    output, title = _output(call), tr("`{tool}` (#{id}) returned:", tool=call.tool, id=call.id)
    notes = output if isinstance(output, dict) and _rows(output) else {}
    cut = notes.get("truncated", "")
    if page := notes.get("next_page"):
        how = page.get("arguments") if isinstance(page, dict) else page
        more = (
            tr("There is a next page: {how}", how=compact(how))
            if how
            else tr("There is a next page.")
        )
        cut = f"{cut} {more}".strip()
    warning = [context(f"⚠️ {escape(shorten(str(cut), 500))}")] if cut else []
    return Message(title, [context(title), *body, *warning])


def fits(call: Call) -> bool:
    is_small = len(compact(_output(call))) < 4 * message_size.MAX_CHARS  # saves drawing a huge one
    return is_small and len(message_size.parts(draw_all(call))) == 1


def _output(call: Call) -> Any:
    return (call.result or {}).get("output")


def _rows(output: Any) -> list[Json]:
    """The output's rows, if it holds nothing else except a note that there are more."""
    notes = output.keys() & {"truncated", "next_page"} if isinstance(output, dict) else None
    is_cut = notes and output.keys() == {*notes, "items"}
    rows = output["items"] if is_cut else output
    return rows if isinstance(rows, list) and all(isinstance(r, dict) for r in rows) else []


def _as_tables(rows: list[Json]) -> list[Json]:
    names = list(dict.fromkeys(name for row in rows for name in row))
    if not 0 < len(names) <= _TABLE_COLUMNS:
        return []
    values = [names, *([row.get(name, "") for name in names] for row in rows)]
    headings, *cells = (
        [amounts.explained(show_invisible(as_text(c)), c) for c in r] for r in values
    )
    starts = range(0, len(cells), _TABLE_ROWS)
    return [table([headings, *cells[start : start + _TABLE_ROWS]]) for start in starts]


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1)


def _as_boxes(text: str) -> list[Json]:
    pieces = chunks(show_invisible(text), MAX_TEXT) or [""]
    return [rich(box(piece)) for piece in pieces]
