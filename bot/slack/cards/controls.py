"""A card's buttons."""

from askfirst.bot.approvals import lifecycle
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.slack.blocks import button, plain
from askfirst.bot.slack.cards import content
from askfirst.bot.slack.cards.data import CallData, CardData
from askfirst.language import tr
from askfirst.storage.records import Action, Call, CallState, Json, Link

# These buttons open a form. The others are Actions, which are committed at once.
OPEN_EDIT, OPEN_VIEW, OPEN_REASON = "open_edit", "open_view", "open_reason"


def of_request(data: CardData, *, has_view: bool, only_view: bool) -> list[Json]:
    request, value = data.request, data.reference()
    view = [button(tr("View"), OPEN_VIEW, value)] if has_view else []
    if only_view:
        return _block(view)
    controls = []
    if request.state is CallState.PENDING:
        controls = [
            button(tr("Approve"), Action.APPROVE, value, "primary"),
            button(tr("Deny"), Action.DENY, value, "danger"),
        ]
        if request.is_plan or has_editable_arguments(request.first):
            controls.append(button(tr("Edit"), OPEN_EDIT, value))
        pending = [each for each in data.shown if each.call.state is CallState.PENDING]
        if any(quorum.unaccepted_editors(each.call, each.votes) for each in pending):
            controls.append(button(tr("Accept edit"), Action.ACCEPT, value))
        option = {"text": plain(tr("Deny with a reason…"), 75), "value": value}
        view.append({"type": "overflow", "action_id": OPEN_REASON, "options": [option]})
    elif any(map(lifecycle.can_be_cancelled, request.calls)):
        has_begun = bool(request.in_state(CallState.RUNNING, CallState.DONE))
        controls = [button(tr("Stop") if has_begun else tr("Deny"), Action.DENY, value, "danger")]
    elif request.state is CallState.UNKNOWN and not request.is_plan:
        controls = _settling(data, data.shown[0])
    elif not request.open and any(map(can_be_undone, data.shown)):
        controls = [button(tr("Undo"), Action.UNDO, value)]
    return _block([*controls, *view])


def of_unknown_call(data: CardData, part: CallData) -> list[Json]:
    """In a plan, these stand under the write that they are about."""
    return _block(_settling(data, part)) if part.call.state is CallState.UNKNOWN else []


def has_editable_arguments(call: Call) -> bool:
    is_undo = call.link is Link.UNDOES or content.is_restoring(call)
    return bool(call.revision.arguments) and not is_undo and not call.is_sheet


def can_be_undone(part: CallData) -> bool:
    return part.call.state is CallState.DONE and part.call.can_undo and not part.linked


def _settling(data: CardData, part: CallData) -> list[Json]:
    value = data.reference(part.call)
    controls = [
        button(tr("It happened"), Action.HAPPENED, value),
        button(tr("It did not"), Action.NOT_HAPPENED, value),
    ]
    if not part.linked and not part.call.is_sheet:
        controls.append(button(tr("Propose again"), Action.RETRY, value))
    return controls


def _block(controls: list[Json]) -> list[Json]:
    return [{"type": "actions", "elements": controls}] if controls else []
