"""What a card shows of one call, whether alone or in a plan: its title, fields and outcome."""

from askfirst.bot.slack.cards import effects, fields, sheet
from askfirst.bot.slack.cards.data import CallData
from askfirst.bot.slack.cards.fields import FieldGroup
from askfirst.bot.slack.text import show_invisible
from askfirst.language import tr
from askfirst.storage.annotations import AnnotationKind
from askfirst.storage.reasons import Code
from askfirst.storage.records import Call, Json, Link
from askfirst.tools.tool import RESTORE, UNDO_SUFFIX


def title_of(call: Call) -> str:
    """A revision from storage format 1 has no title."""
    name = call.tool.replace("_", " ").replace("-", " ").strip()
    return show_invisible(tr(call.revision.title)) or name[:1].upper() + name[1:]


def groups_on_card(data: CallData) -> list[FieldGroup]:
    call, revision = data.call, data.call.revision
    if call.is_sheet:
        first, *rest = sheet.on_card(revision, data.first_rejected)
        return [first, *(effects.summary(data.effects) if data.effects else ()), *rest]
    arguments = {} if is_restoring(call) else revision.arguments
    if data.effects and (data.actual or not may_have_repeated(call)):
        return [*fields.groups_of(arguments, None, labels_of(data)), *effects.on_card(data.effects)]
    preview = None if may_have_repeated(call) else revision.preview
    return fields.groups_of(arguments, preview, labels_of(data))


def caveats_of(data: CallData) -> list[Json]:
    """They stand under the rows, for as long as they matter."""
    is_relevant = data.call.state.is_open or data.actual
    return effects.caveats(data.effects) if data.effects and is_relevant else []


def labels_of(data: CallData) -> dict[str, str]:
    """By argument. Where it holds several ids, the label says which is which."""
    arguments, found = data.call.revision.arguments, dict[str, list[str]]()
    for label in data.annotations:
        if label.kind is AnnotationKind.LABEL:
            is_only_value = str(arguments.get(label.argument)) == label.value
            text = (
                label.text
                if is_only_value
                else tr("{value} is {text}", value=label.value, text=label.text)
            )
            found.setdefault(label.argument, []).append(text)
    return {name: "; ".join(texts) for name, texts in found.items()}


def outcome_of(data: CallData) -> str:
    """Why a call ended as it did, or what a write returned."""
    call = data.call
    output = (call.result or {}).get("output") if call.is_write else None
    if data.actual and isinstance(output, dict):  # The card has its rows already.
        output = {"returned": output["returned"]} if "returned" in output else None
    if call.reason and not may_have_repeated(call):
        return show_invisible(str(call.reason))
    return fields.outline(output) if output else ""


def is_restoring(call: Call) -> bool:
    """A source's own undo. Its arguments only repeat its preview, so they are left for View."""
    revision = call.revision
    is_undo = call.link in (Link.UNDOES, Link.RETRIES) and call.tool.endswith(UNDO_SUFFIX)
    return is_undo and RESTORE in revision.arguments and bool(revision.preview)


def may_have_repeated(call: Call) -> bool:
    """If so, its preview may show a change that did not happen, so the receipt leaves it out."""
    return call.reason is not None and call.reason.code is Code.MAY_HAVE_REPEATED
