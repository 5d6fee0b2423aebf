"""View: the whole of a request, in pages. Pure."""

from collections.abc import Mapping, Sequence

from askfirst.bot.slack.blocks import button, context, plain
from askfirst.bot.slack.cards import content, effects, fields, forms, remarks, sheet
from askfirst.bot.slack.cards.data import CallData, CardData
from askfirst.bot.slack.cards.fields import FieldGroup, note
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
            found.append(FieldGroup(title, [note("tool", call.tool)]))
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
            found.append(FieldGroup("What is sent", [note("statement", revision.statement)]))
    if data.words:
        whose = "the program's own words" if data.request.first.origin.client else "words"
        found.append(FieldGroup("The request", [note(whose, data.words)]))
    found += [FieldGroup("", [note("reason", why)]) for why in data.reasons]
    return found


def page_of(data: CardData, all_groups: Sequence[FieldGroup], page: int) -> Json:
    request, pages = data.request, fields.pages(all_groups)
    page = min(page, len(pages) - 1)
    what = "A plan" if request.is_plan else f"`{request.first.tool}`"
    blocks = [context(f"{what} · revision {request.revision}"), *pages[page]]
    if len(pages) > 1:
        buttons = [
            button(label, f"{TURN_PAGE}_{label.lower()}", f"{data.reference()}:{to}")
            for label, to in (("Previous", page - 1), ("Next", page + 1))
            if 0 <= to < len(pages)
        ]
        blocks.append(context(f"Page {page + 1} of {len(pages)}"))
        blocks.append({"type": "actions", "elements": buttons})
    return forms.modal(f"Request #{request.id}", blocks) | {"close": plain("Close")}


def _notes(each: CallData, data: CardData) -> list[FieldGroup]:
    warning = words(*each.warnings) if data.request.state is CallState.PENDING else ""
    texts = {"warning": warning, "outcome": content.outcome_of(each)}
    notes = [FieldGroup("", [note(label, text)]) for label, text in texts.items() if text]
    return [*notes, FieldGroup("", [], paragraphs=remarks.about(each, data.shown))]
