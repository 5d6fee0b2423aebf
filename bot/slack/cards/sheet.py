"""A sheet's rows: a sample for its card, pages for View, and all of them as a file. Pure."""

from collections.abc import Sequence

from askfirst.bot.slack.cards import fields
from askfirst.bot.slack.cards.fields import Field, FieldGroup, note
from askfirst.bot.slack.text import shorten, show_invisible
from askfirst.storage.reasons import words
from askfirst.storage.records import Call, CallState, Json, Revision, Write, WriteState
from askfirst.tools import spreadsheet
from askfirst.tools.effects import effects_in


def on_card(revision: Revision, first_rejected: Sequence[Write]) -> list[FieldGroup]:
    counts, preview = revision.arguments, revision.preview or {"samples": []}
    samples = preview["samples"]
    changes = [f for one in samples for f in _summary(one["row"], one["arguments"], one["change"])]
    rejected = [note(f"row {r.number}", shorten(words(r.reason), 200)) for r in first_rejected]
    cells = [
        note(f"row {number} › {name}", f'"{text}" is read as {value}')
        for number, name, text, value in preview.get("cells", ())
    ]
    all_cells = preview.get("cells changed", 0)
    how_many = "" if len(cells) == all_cells else f" ({len(cells)} of {all_cells:,})"
    groups = [
        _columns(revision),
        FieldGroup(_title("changes", len(samples), counts.get("rows to apply")), changes),
        FieldGroup(f"How cells were read{how_many}", cells),
        FieldGroup(_title("rejected rows", len(rejected), counts.get("rows rejected")), rejected),
        _left_out(revision),
    ]
    return [*fields.groups_of(counts, None), *(group for group in groups if group.fields)]


def in_view(revision: Revision, rows: Sequence[Write]) -> list[FieldGroup]:
    groups = [*fields.groups_of(revision.arguments, None), _columns(revision), _left_out(revision)]
    return [g for g in groups if g.fields] + [g for row in rows for g in _row_in_view(row)]


def _columns(revision: Revision) -> FieldGroup:
    """How the sheet was read. Cards of version 0.1.0 have none of this."""
    preview = revision.preview or {}
    warnings = [note("⚠️ check", warning) for warning in preview.get("warnings", ())]
    columns = [note(*pair) for pair in preview.get("columns", ())]
    return FieldGroup("The columns", [*columns, *warnings])


def _left_out(revision: Revision) -> FieldGroup:
    lines = (revision.preview or {}).get("left out", ())
    return FieldGroup("Left out", [note(*line) for line in lines])


def _row_in_view(row: Write) -> list[FieldGroup]:
    arguments, *change = fields.groups_of(row.arguments, row.preview)
    given = [Field(field.label, field.new, changes=False) for field in arguments.fields]
    given += [note(f"{name}, in the sheet", text) for name, text in row.cell_texts.items()]
    if row.reason:
        given.append(note("note", str(row.reason)))
    state = "" if row.state is WriteState.WAITING else f", {row.state}"
    return [FieldGroup(f"Row {row.number}{state}", given), *change]


def has_outcomes(call: Call) -> bool:
    return call.state in (CallState.DONE, CallState.FAILED, CallState.UNKNOWN)


def as_file(call: Call, rows: Sequence[Write]) -> tuple[str, str]:
    """The name and the content of a CSV file."""
    records = [_record(row) for row in rows]
    columns = dict.fromkeys(name for record in records for name in record)
    table = [
        columns | record | {"row remark": words(row.reason)}
        for record, row in zip(records, rows, strict=True)
    ]
    for line in (call.revision.preview or {}).get("left out", ()):
        what, why = map(show_invisible, line)
        table.append({"sheet row": what, "row outcome": "left out", "row remark": why})
    kind = "outcomes" if has_outcomes(call) else "changes"
    return f"request-{call.id}-{kind}.csv", spreadsheet.table(table)


def _record(row: Write) -> Json:
    outcome = "to apply" if row.state is WriteState.WAITING else row.state
    cells: Json = {"sheet row": row.number, "row outcome": outcome, **row.arguments}
    cells |= {f"{name} in the sheet": text for name, text in row.cell_texts.items()}
    if found := effects_in(row.preview):
        cells["rows changed"] = found.count
    for side in ("before", "after") if row.preview else ():
        value = (row.preview or {})[side]
        named = value if isinstance(value, dict) else {"": value}
        cells |= {f"{side} {name}".strip(): item for name, item in named.items()}
    return {name: show_invisible(v) if isinstance(v, str) else v for name, v in cells.items()}


def _summary(number: int, arguments: Json, change: Json | None) -> list[Field]:
    """One row in a few lines. Its first argument identifies it."""
    given, *groups = fields.groups_of(arguments, change)
    changing = [field for group in groups for field in group.fields if field.changes]
    label = f"row {number}"
    if not changing:
        text = ", ".join(f"{field.label} {field.new}" for field in given.fields)
        if groups and groups[0].title == fields.NO_CHANGE:
            text += " (no change)"
        return [Field(label, text, changes=False)]
    if given.fields:
        label += f", {shorten(given.fields[0].new or '', 24)}"
    return [Field(f"{label} › {f.label}", f.new, f.old) for f in changing[:4]]


def _title(what: str, shown: int, total: int | None) -> str:
    return f"The {what}" if shown == total else f"The first {shown} {what}"
