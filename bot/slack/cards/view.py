"""View: the whole of a request, in pages. Pure."""

from collections.abc import Mapping, Sequence

from askfirst.bot.slack.blocks import button, context, plain
from askfirst.bot.slack.cards import content, effects, fields, forms, remarks, sheet
from askfirst.bot.slack.cards.data import CallData, CardData
from askfirst.bot.slack.cards.fields import FieldGroup, note
from askfirst.language import tr
from askfirst.storage.reasons import words
from askfirst.storage.records import CallState, Json, Write

TURN_PAGE = "turn_page"


def groups(data: CardData, rows: Mapping[int, Sequence[Write]]) -> list[FieldGroup]:
    """All that a card may have had to cut. `rows` are those of its sheets, by call."""
    found = []
    for each in data.shown:
        call = each.call
        if data.request.is_plan:
            title = f"#{call.id} {content.title_of(call)}"
            found.append(FieldGroup(title, [note(tr("tool"), call.tool)]))
        found += _notes(each, data)
        if call.is_sheet:
            found += effects.in_view(each.effects) if each.effects else []
            found += sheet.in_view(call.revision, rows[call.id])
            continue
        revision = call.revision
        preview = None if each.effects else revision.preview
        found += fields.groups_of(revision.arguments, preview, content.labels_of(each))
        found += effects.in_view(each.effects) if each.effects else []
        if revision.statement:
            found.append(
                FieldGroup(tr("What is sent"), [note(tr("statement"), revision.statement)])
            )
    if data.words:
        whose = tr("the program's own words") if data.request.first.origin.client else tr("words")
        found.append(FieldGroup(tr("The request"), [note(whose, data.words)]))
    found += [FieldGroup("", [note(tr("reason"), why)]) for why in data.reasons]
    return found


def page_of(data: CardData, all_groups: Sequence[FieldGroup], page: int) -> Json:
    request, pages = data.request, fields.pages(all_groups)
    page = min(page, len(pages) - 1)
    what = tr("A plan") if request.is_plan else f"`{request.first.tool}`"
    blocks = [
        context(f"{what} · " + tr("revision {revision}", revision=request.revision)),
        *pages[page],
    ]
    if len(pages) > 1:
        buttons = [
            button(label, f"{TURN_PAGE}_{name}", f"{data.reference()}:{to}")
            for name, label, to in (
                ("previous", tr("Previous"), page - 1),
                ("next", tr("Next"), page + 1),
            )
            if 0 <= to < len(pages)
        ]
        blocks.append(context(tr("Page {page} of {count}", page=page + 1, count=len(pages))))
        blocks.append({"type": "actions", "elements": buttons})
    return forms.modal(tr("Request #{id}", id=request.id), blocks) | {
        "close": plain(tr("Close"), 24)
    }


def _notes(each: CallData, data: CardData) -> list[FieldGroup]:
    warning = words(*each.warnings) if data.request.state is CallState.PENDING else ""
    texts = {tr("warning"): warning, tr("outcome"): content.outcome_of(each)}
    notes = [FieldGroup("", [note(label, text)]) for label, text in texts.items() if text]
    return [*notes, FieldGroup("", [], paragraphs=remarks.about(each, data.shown))]
