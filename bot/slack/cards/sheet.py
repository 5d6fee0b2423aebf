"""A sheet's rows: a sample for its card, pages for View, and all of them as a file. Pure."""

from collections.abc import Sequence

from askfirst.bot.slack.cards import amounts, fields
from askfirst.bot.slack.cards.fields import Field, FieldGroup, note
from askfirst.bot.slack.text import shorten, show_invisible
from askfirst.language import current, local, tr
from askfirst.storage.reasons import STATE_WORDS, words
from askfirst.storage.records import Call, CallState, Json, Revision, Write, WriteState
from askfirst.tools import spreadsheet
from askfirst.tools.effects import effects_in


def on_card(revision: Revision, first_rejected: Sequence[Write]) -> list[FieldGroup]:
    counts, preview = revision.arguments, revision.preview or {"samples": []}
    samples = preview["samples"]
    changes = [f for one in samples for f in _summary(one["row"], one["arguments"], one["change"])]
    rejected = [
        note(tr("row {number}", number=r.number), shorten(words(r.reason), 200))
        for r in first_rejected
    ]
    cells = [
        note(
            f"{tr('row {number}', number=number)} › {name}",
            tr('"{text}" is read as {value}', text=text, value=amounts.explained(value, value)),
        )
        for number, name, text, value in preview.get("cells", ())
    ]
    all_cells = preview.get("cells changed", 0)
    about_cells = tr("How cells were read")
    if len(cells) != all_cells:
        about_cells = tr(
            "How cells were read ({count} of {total:,})", count=len(cells), total=all_cells
        )
    about_changes, about_rejected = tr("The changes"), tr("The rejected rows")
    if len(samples) != counts.get("rows to apply"):
        about_changes = tr("The first {count} changes", count=len(samples))
    if len(rejected) != counts.get("rows rejected"):
        about_rejected = tr("The first {count} rejected rows", count=len(rejected))
    groups = [
        _columns(revision),
        FieldGroup(about_changes, changes),
        FieldGroup(about_cells, cells),
        FieldGroup(about_rejected, rejected),
        _left_out(revision),
    ]
    return [_counts(revision), *(group for group in groups if group.fields)]


def in_view(revision: Revision, rows: Sequence[Write]) -> list[FieldGroup]:
    groups = [_counts(revision), _columns(revision), _left_out(revision)]
    return [g for g in groups if g.fields] + [g for row in rows for g in _row_in_view(row)]


def _counts(revision: Revision) -> FieldGroup:
    names = {
        "sheet": tr("sheet"),
        "rows to apply": tr("rows to apply"),
        "rows rejected": tr("rows rejected"),
        "rows left out": tr("rows left out"),
    }
    shown = {
        key: current().number(value) if isinstance(value, int) else fields.format_value(value)
        for key, value in revision.arguments.items()
    }
    return FieldGroup("", [Field(names.get(key, key), text) for key, text in shown.items()])


def _columns(revision: Revision) -> FieldGroup:
    """How the sheet was read. Cards of version 0.1.0 have none of this."""
    preview = revision.preview or {}
    warnings = [note(tr("⚠️ check"), warning) for warning in preview.get("warnings", ())]
    columns = [note(*pair) for pair in preview.get("columns", ())]
    return FieldGroup(tr("The columns"), [*columns, *warnings])


def _left_out(revision: Revision) -> FieldGroup:
    lines = (revision.preview or {}).get("left out", ())
    return FieldGroup(tr("Left out"), [note(*line) for line in lines])


def _row_in_view(row: Write) -> list[FieldGroup]:
    arguments, *change = fields.groups_of(row.arguments, row.preview)
    given = [Field(field.label, field.new, changes=False) for field in arguments.fields]
    given += [
        note(tr("{name}, in the sheet", name=name), text) for name, text in row.cell_texts.items()
    ]
    if row.reason:
        given.append(note(tr("note"), str(row.reason)))
    state = "" if row.state is WriteState.WAITING else f", {local(STATE_WORDS[row.state])}"
    return [FieldGroup(tr("Row {number}", number=row.number) + state, given), *change]


def has_outcomes(call: Call) -> bool:
    return call.state in (CallState.DONE, CallState.FAILED, CallState.UNKNOWN)


def as_file(call: Call, rows: Sequence[Write]) -> tuple[str, str]:
    """The name and the content of a CSV file."""
    records = [_record(row) for row in rows]
    columns = dict.fromkeys(name for record in records for name in record)
    table = [
        columns | record | {"row remark": local(words(row.reason))}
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
    label = tr("row {number}", number=number)
    if not changing:
        text = ", ".join(f"{field.label} {field.new}" for field in given.fields)
        if groups and groups[0].changes_nothing:
            text += f" ({tr('no change')})"
        return [Field(label, text, changes=False)]
    if given.fields:
        label += f", {shorten(given.fields[0].new or '', 24)}"
    return [Field(f"{label} › {f.label}", f.new, f.old) for f in changing[:4]]
