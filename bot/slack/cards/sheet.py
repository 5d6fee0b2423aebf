"""A batch's rows: a sample for its card, pages for View, and all of them as a file. Pure."""

from collections.abc import Sequence
from typing import Any

from askfirst.bot.slack.cards import fields
from askfirst.bot.slack.cards.fields import Field, FieldGroup
from askfirst.bot.slack.text import shorten, show_invisible
from askfirst.storage.reasons import words
from askfirst.storage.records import Call, CallState, Json, Revision, Write, WriteState
from askfirst.tools import spreadsheet


def on_card(revision: Revision, first_rejected: Sequence[Write]) -> list[FieldGroup]:
    preview = revision.preview or {"samples": []}
    samples = [_summary(one["row"], one["arguments"], one["change"]) for one in preview["samples"]]
    rejected = [
        _line(f"row {row.number}", shorten(words(row.reason), 200)) for row in first_rejected
    ]
    cells = [
        _line(f"row {number} › {name}", f'"{text}" is read as {value}')
        for number, name, text, value in preview.get("cells", ())
    ]
    counts = revision.arguments
    parts = [
        _columns(revision),
        FieldGroup(
            _some("changes", len(samples), counts.get("rows to apply")),
            [f for row in samples for f in row],
        ),
        FieldGroup(_cells_title(len(cells), preview.get("cells changed", 0)), cells),
        FieldGroup(_some("rejected rows", len(rejected), counts.get("rows rejected")), rejected),
        _left_out(revision),
    ]
    return [*fields.groups_of(counts, None), *(part for part in parts if part.fields)]


def whole(revision: Revision, rows: Sequence[Write]) -> list[FieldGroup]:
    parts = [*fields.groups_of(revision.arguments, None), _columns(revision), _left_out(revision)]
    return [*(p for p in parts if p.fields), *(part for row in rows for part in in_view(row))]


def _columns(revision: Revision) -> FieldGroup:
    """How the sheet was read. Cards of version 0.1.0 have none of this."""
    preview = revision.preview or {}
    warnings = [_line("⚠️ check", warning) for warning in preview.get("warnings", ())]
    columns = [_line(*pair) for pair in preview.get("columns", ())]
    return FieldGroup("The columns", [*columns, *warnings])


def _left_out(revision: Revision) -> FieldGroup:
    lines = (revision.preview or {}).get("left out", ())
    return FieldGroup("Left out", [_line(*line) for line in lines])


def in_view(row: Write) -> list[FieldGroup]:
    arguments, *change = fields.groups_of(row.arguments, row.preview)
    note = [Field("note", show_invisible(str(row.reason)), changes=False)] if row.reason else []
    plain = [Field(field.label, field.new, changes=False) for field in arguments.fields]
    plain += [_line(f"{name}, in the sheet", text) for name, text in row.cell_texts.items()]
    state = "" if row.state is WriteState.WAITING else f", {row.state}"
    return [FieldGroup(f"Row {row.number}{state}", [*plain, *note]), *change]


def has_outcomes(call: Call) -> bool:
    return call.state in (CallState.DONE, CallState.FAILED, CallState.UNKNOWN)


def as_file(call: Call, rows: Sequence[Write]) -> tuple[str, str]:
    has_run = has_outcomes(call)

    def record(row: Write) -> Json:
        outcome = "to apply" if row.state is WriteState.WAITING else row.state
        cells: Json = {"sheet row": row.number, "row outcome": outcome}
        cells |= {name: _revealed(value) for name, value in row.arguments.items()}
        cells |= {
            f"{name} in the sheet": show_invisible(text) for name, text in row.cell_texts.items()
        }
        for side, value in (row.preview or {}).items():
            named = value if isinstance(value, dict) else {"": value}
            cells |= {f"{side} {name}".strip(): _revealed(item) for name, item in named.items()}
        return cells

    records = [record(row) for row in rows]
    names = dict.fromkeys(name for each in records for name in each)
    table = [
        names | each | {"row remark": words(row.reason)}
        for each, row in zip(records, rows, strict=True)
    ]
    for what, why in (call.revision.preview or {}).get("left out", ()):
        table.append(
            {
                "sheet row": show_invisible(what),
                "row outcome": "left out",
                "row remark": show_invisible(why),
            }
        )
    return f"request-{call.id}-{'outcomes' if has_run else 'changes'}.csv", spreadsheet.table(table)


def _summary(number: int, arguments: Json, change: Json | None) -> list[Field]:
    """One row in few lines: its first argument says which it is."""
    given, *parts = fields.groups_of(arguments, change)
    changing = [field for part in parts for field in part.fields if field.changes]
    which = (
        f"row {number}, {shorten(given.fields[0].new or '', 24)}"
        if given.fields
        else f"row {number}"
    )
    if not changing:
        said = ", ".join(f"{field.label} {field.new}" for field in given.fields)
        return [
            Field(
                f"row {number}",
                said + " (no change)" * bool(parts and "Nothing" in parts[0].title),
                changes=False,
            )
        ]
    return [Field(f"{which} › {f.label}", f.new, f.old) for f in changing[:4]]


def _line(label: str, text: str) -> Field:
    return Field(" ".join(show_invisible(label).split()), show_invisible(text), changes=False)


def _cells_title(shown: int, total: int) -> str:
    return "How cells were read" + ("" if shown == total else f" ({shown} of {total:,})")


def _some(what: str, shown: int, total: int | None) -> str:
    return f"The {what}" if shown == total else f"The first {shown} {what}"


def _revealed(value: Any) -> Any:
    return show_invisible(value) if isinstance(value, str) else value
