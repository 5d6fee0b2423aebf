"""A database write's rows and side effects: for its card, for View, and as a file. Pure."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from askfirst.bot.slack.blocks import literal, paragraph
from askfirst.bot.slack.cards import fields
from askfirst.bot.slack.cards.fields import Field, FieldGroup, note
from askfirst.bot.slack.text import shorten, show_invisible
from askfirst.language import N_, tr, tr_plural
from askfirst.storage.records import Json
from askfirst.tools import spreadsheet
from askfirst.tools.effects import Action, Cause, Effects, Group, Method, NoUndo, is_placeholder
from askfirst.tools.values import as_text

_GROUPS_ON_CARD = 5
_ROWS_ON_CARD = 25  # More could never fit.
_WHOLE_ROWS_ON_CARD = 2  # Of more deleted rows, the card has each one's key and name.
_NAMED_ON_CARD = 5  # of the rows that a foreign key reaches
_MAX_LISTED = 300  # characters of a list of tables or triggers
_COUNTS = {
    Action.INSERT: N_("{rows} added"),
    Action.UPDATE: N_("{rows} changed"),
    Action.DELETE: N_("{rows} deleted"),
}
_VERBS = {Action.INSERT: N_("Added"), Action.UPDATE: N_("Changed"), Action.DELETE: N_("Deleted")}
_TITLES = {
    Action.INSERT: N_("What is created"),
    Action.UPDATE: N_("What changes"),
    Action.DELETE: N_("What is removed"),
}
_CAUSES = {
    Cause.STATEMENT: "{change}",
    Cause.FOREIGN_KEY: N_("{change} by a foreign key"),
    Cause.TRIGGER: N_("{change} by triggers"),
    Cause.UNDO: N_("{change} back"),
}
_NO_UNDO = {
    NoUndo.NOT_OFFERED: N_("It cannot be undone from here."),
    NoUndo.UNKNOWN_ROWS: N_(
        "It cannot be undone, since not all of its rows can be read and saved."
    ),
    NoUndo.NO_KEY: N_("It cannot be undone, since {table} has no primary key."),
    NoUndo.PRIVILEGES: N_("It cannot be undone, since the database user may not restore {table}."),
    NoUndo.TRIGGERS: N_("It cannot be undone, since triggers also change {table}."),
    NoUndo.TOO_LARGE: N_("It cannot be undone, since its rows are too many or too large to save."),
    NoUndo.BAD_TEXT: N_("It cannot be undone, since a row holds text that is not valid UTF-8."),
}


def on_card(effects: Effects) -> list[FieldGroup]:
    merged = [group for group in _merged(effects) if group.rows]
    groups = [each for group in merged[:_GROUPS_ON_CARD] for each in _rows(group, is_brief=True)]
    return [*summary(effects, is_cut=len(merged) > _GROUPS_ON_CARD), *groups]


def in_view(effects: Effects) -> list[FieldGroup]:
    groups = [each for g in _merged(effects) if g.rows for each in _rows(g, is_brief=False)]
    return [
        *summary(effects),
        FieldGroup("", [], paragraphs=caveats(effects, limit=10**6)),
        *groups,
    ]


def summary(effects: Effects, *, is_cut: bool = False) -> list[FieldGroup]:
    """How many rows of each table."""
    counts: Counter[tuple[str, Action, Cause]] = Counter()
    for group in effects.groups:
        counts[group.table, group.action, group.cause] += group.count
    lines = []
    for (table, action, cause), count in counts.items():
        change = tr(_CAUSES[cause], change=tr(_COUNTS[action], rows=_count(count)))
        lines.append(replace(note(table, change), is_summary=True))
    if effects.triggers:
        fired = tr("triggers fired") if effects.method is Method.DONE else tr("triggers")
        lines.append(replace(note(fired, ", ".join(effects.triggers)), is_summary=True))
    is_partial = bool(effects.no_preview or effects.uncounted) and effects.method is not Method.DONE
    rows = _count(effects.count)
    title = (
        tr("At least {rows} in all", rows=rows) if is_partial else tr("{rows} in all", rows=rows)
    )
    return (
        [FieldGroup(title if counts else tr("What is known"), lines, is_cut=is_cut)]
        if lines
        else []
    )


def caveats(effects: Effects, limit: int = _MAX_LISTED) -> list[Json]:
    """What the card cannot foresee, and whether it can be undone. Paragraphs of rich text."""
    return [paragraph(literal(line)) for line in _caveats(effects, limit)]


def as_file(call_id: int, revision: int, effects: Effects) -> tuple[str, str]:
    """The name and the content of a CSV file."""
    records: list[Json] = []
    for group in effects.groups:
        about = {"statement": group.statement, "table": group.table, "change": group.action}
        about |= {"by": group.cause, "rows": 1 if group.rows else group.count}
        for before, after in group.rows or [(None, None)]:
            sides = (("before", before), ("after", after))
            cells = {f"{side} {k}": _cell(v) for side, row in sides for k, v in (row or {}).items()}
            records.append(about | cells)
    columns = dict.fromkeys(name for record in records for name in record)
    name = f"request-{call_id}-rows{f'-revision-{revision}' if revision > 1 else ''}.csv"
    return name, spreadsheet.table([columns | record for record in records])


def _caveats(effects: Effects, limit: int) -> Iterator[str]:
    def listed(names: Sequence[Any]) -> str:
        return shorten(" ".join(show_invisible(", ".join(map(str, names))).split()), limit)

    is_done = effects.method is Method.DONE
    if effects.no_preview and not is_done:
        if effects.statements > 1:
            yield "⚠️ " + tr_plural(
                "There is no preview of statement {numbers}, so the card cannot say which rows "
                "that changes.",
                "There is no preview of statements {numbers}, so the card cannot say which rows "
                "that changes.",
                count=len(effects.no_preview),
                numbers=listed(effects.no_preview),
            )
        else:
            yield "⚠️ " + tr("There is no preview, so the card cannot say which rows that changes.")
    if effects.uncounted and not is_done:
        tables = listed(effects.uncounted)
        yield "⚠️ " + tr(
            "Foreign keys may also delete or change rows of {tables}. They cannot be counted.",
            tables=tables,
        )
    if effects.may_miss_keys:
        yield "⚠️ " + tr(
            "Foreign keys from tables that the database user cannot see are not counted."
        )
    if effects.unchecked:
        columns = listed(effects.unchecked)
        yield "⚠️ " + tr(
            "What the database stores for {columns} cannot be read back.", columns=columns
        )
    if is_done:
        if effects.no_undo and effects.no_undo[0] != NoUndo.NOT_OFFERED:
            yield tr(_NO_UNDO[NoUndo(effects.no_undo[0])], table=listed(effects.no_undo[1:]))
        return
    if effects.method is Method.REHEARSED:
        yield tr("This is from a rehearsal, which was rolled back.")
    elif effects.was_not_rehearsed:
        yield tr("It could not be rehearsed just now, so this is worked out from its SQL.")
    if effects.triggers and effects.method is Method.DERIVED:
        if effects.is_undo:
            yield tr("What triggers do is not shown. If they alter a value here, it fails.")
        else:
            yield tr(
                "What triggers do is not shown. If they alter a value here, you are asked again."
            )
    if effects.no_undo:
        why, table = effects.no_undo
        sign = "" if why == NoUndo.NOT_OFFERED else "⚠️ "
        yield sign + tr(_NO_UNDO[NoUndo(why)], table=listed([table]))
    if effects.undo_is_partial:
        yield "⚠️ " + tr(
            "What the triggers do to other rows cannot be undone. Undo puts back only these."
        )
    if effects.undo_is_uncertain:
        yield "⚠️ " + tr(
            "The database user may not read the triggers. If they change other rows, it cannot be "
            "undone in full."
        )


def _merged(effects: Effects) -> list[Group]:
    """Statements that do the same to the same table are shown together, and cascades last."""
    alike: defaultdict[tuple[str, Action, Cause], list[Group]] = defaultdict(list)
    for group in sorted(effects.groups, key=lambda group: group.cause is not Cause.STATEMENT):
        if group.count:
            alike[group.table, group.action, group.cause].append(group)
    return [
        replace(
            max(groups, key=lambda group: len(group.rows)),
            count=sum(group.count for group in groups),
            rows=[row for group in groups for row in group.rows],
        )
        for groups in alike.values()
    ]


def _rows(group: Group, *, is_brief: bool) -> list[FieldGroup]:
    table = " ".join(show_invisible(group.table).split())
    rows = group.rows[:_ROWS_ON_CARD] if is_brief else group.rows
    if group.cause is not Cause.STATEMENT:
        title = _in_table(tr(_CAUSES[group.cause], change=tr(_VERBS[group.action])), table)
        lines = [field for n, row in enumerate(rows, 1) for field in _cascaded(group, n, row)]
        return [FieldGroup(title, lines, _NAMED_ON_CARD, more=group.count - len(rows))]
    if group.count == 1:
        first, *rest = fields.change_groups(*rows[0])
        return [replace(first, title=_in_table(first.title, table)), *rest]
    title, more = _in_table(tr(_TITLES[group.action]), table), group.count - len(rows)
    if (
        is_brief
        and group.action is Action.DELETE
        and group.count > _WHOLE_ROWS_ON_CARD
        and group.key
    ):
        lines = [_named(group, number, row[0]) for number, row in enumerate(rows, 1)]
        return [FieldGroup(title, lines, more=more, is_cut=True)]
    lines = [field for n, row in enumerate(rows, 1) for field in _fields(group, n, row)]
    return [FieldGroup(title, lines, more=more, keeps_order=True)]


def _fields(group: Group, number: int, row: Sequence[Any]) -> list[Field]:
    """One row's values, each under the row's key and name."""
    before, after = row
    name = _name(group, number, before or after, with_label=bool(before and after))
    every = list(fields.differences(name, before, after))
    in_name = {f"{name} › {column}" for column in (*group.key, group.label)}
    if before and after:
        shown = [field for field in every if field.changes or field.label not in in_name]
        return shown or [Field(name, tr("no change"), changes=False)]
    in_key = (
        set()
        if name == tr("row {number}", number=number)
        else {f"{name} › {column}" for column in group.key}
    )
    return [field for field in every if field.label not in in_key] or every


def _cascaded(group: Group, number: int, row: Sequence[Any]) -> list[Field]:
    before, after = row
    if (before and after) or not group.key:
        return _fields(group, number, row)
    return [_named(group, number, before or after)]


def _named(group: Group, number: int, row: Json) -> Field:
    name = _name(group, number, row, with_label=False)
    label = row.get(group.label)
    return Field(name, "" if label is None else fields.format_value(label), is_summary=True)


def _name(group: Group, number: int, row: Json, *, with_label: bool) -> str:
    """Such as `id 7 (Acme)`. A value is cut short, and cannot break the line."""

    def brief(value: Any, limit: int) -> str:
        return shorten(" ".join(show_invisible(as_text(value).replace("›", ">")).split()), limit)

    is_known = group.key and all(
        name in row and not is_placeholder(row[name]) for name in group.key
    )
    name = tr("row {number}", number=number)
    if is_known:
        name = ", ".join(f"{brief(column, 30)} {brief(row[column], 40)}" for column in group.key)
    label = row.get(group.label)
    return f"{name} ({brief(label, 30)})" if with_label and label is not None else name


def _count(count: int) -> str:
    return tr_plural("{count:,} row", "{count:,} rows", count=count)


def _in_table(title: str, table: str) -> str:
    return tr("{title} in {table}", title=title, table=table)


def _cell(value: Any) -> Any:
    """An empty cell is a column that the row does not have."""
    return "NULL" if value is None else show_invisible(value) if isinstance(value, str) else value
