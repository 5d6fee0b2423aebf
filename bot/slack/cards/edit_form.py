"""The form that edits a request. For a plan, it has a part for each write. Pure."""

from collections.abc import Mapping, Sequence

from askfirst.bot.slack.blocks import MAX_TEXT, context, literal, paragraph, rich
from askfirst.bot.slack.cards import content, controls, forms
from askfirst.bot.slack.text import shorten
from askfirst.language import N_, Text, tr
from askfirst.storage.records import Call, Json
from askfirst.storage.requests import Request
from askfirst.tools.tool import InvalidArguments

KEEP, LEAVE_OUT = Text("Keep it in the plan"), Text("Leave it out")
_CHOICE = {"enum": [KEEP, LEAVE_OUT]}
_MAX_BLOCKS = 98
_SAVING = N_("Saving voids all approvals, and the rules are applied again.")


def draw(
    request: Request, calls: Sequence[Call], schemas: Mapping[int, Json], metadata: str
) -> Json:
    """`calls` are those that the person may edit, and `schemas` are their tools', by call."""
    if not request.is_plan:
        blocks = [context(f"`{calls[0].tool}` · {tr(_SAVING)}"), *_inputs(calls[0], schemas)]
        return forms.modal(
            tr("Edit #{id}", id=request.id), blocks, forms.EDIT_FORM, tr("Save"), metadata
        )
    others = ", ".join(f"#{call.id}" for call in request.open if call not in calls)
    hint = (
        tr("Only its approvers or the requester can change {others}.", others=others)
        if others
        else ""
    )
    blocks = [context(f"{tr(_SAVING)} {hint}".strip())]
    for index, call in enumerate(calls):
        title = f"#{call.id} {content.title_of(call)}"
        inputs = _inputs(call, schemas) if controls.has_editable_arguments(call) else []
        # Each of the later writes needs room for at least its choice.
        fits = len(blocks) + len(inputs) + len(calls) - index <= _MAX_BLOCKS
        hint = "" if fits else tr("Its fields do not fit in this form.")
        blocks.append(forms.choice(_choice_id(call), title, _CHOICE, KEEP, hint))
        blocks += inputs if fits else []
    return forms.modal(
        tr("Edit #{id}", id=request.id), blocks, forms.EDIT_FORM, tr("Save"), metadata
    )


def read(view: Json, request: Request, schemas: Mapping[int, Json]) -> dict[int, Json | None]:
    """By call: its changed arguments, not yet validated, or None to leave it out.

    Raises InvalidArguments, whose paths are those of the form.
    """
    edits: dict[int, Json | None] = {}
    problems = []
    for call in request.open:
        if request.is_plan and forms.chosen(view, _choice_id(call)) == LEAVE_OUT:
            edits[call.id] = None
        elif call.id in schemas:
            shown = call.revision.arguments
            try:
                arguments = forms.read_arguments(view, schemas[call.id], shown, prefix_of(call))
            except InvalidArguments as error:
                problems += error.problems
                continue
            if arguments != shown or not request.is_plan:
                edits[call.id] = arguments
    if problems:
        raise InvalidArguments(problems)
    return edits


def prefix_of(call: Call) -> str:
    """Of the block ids of a call's fields."""
    return f"{call.id}." if call.plan_id else ""


def _choice_id(call: Call) -> str:
    return f"#{call.id}"


def _inputs(call: Call, schemas: Mapping[int, Json]) -> list[Json]:
    arguments, schema = call.revision.arguments, schemas[call.id]
    blocks = list(forms.inputs(schema, arguments, prefix_of(call)))
    if fixed := [name for name in arguments if name not in forms.editable(schema, arguments)]:
        note = tr("Too long for a form, and kept as it is: {names}", names=", ".join(fixed))
        blocks.append(rich(paragraph(literal(shorten(note, MAX_TEXT), "italic"))))
    return blocks
