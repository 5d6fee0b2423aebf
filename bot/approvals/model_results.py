"""What the model is told about a call."""

from collections.abc import Iterable

from askfirst.storage.reasons import Code, Reason, words
from askfirst.storage.records import Call, CallState, Json
from askfirst.storage.store import Records

_ERRORS = {
    CallState.INVALID: (
        "Invalid call; nothing ran. Correct it, or ask the requester for what is missing. Do not "
        "repeat it unchanged."
    ),
    CallState.REFUSED: "Refused; nothing ran.",
    CallState.DENIED: "The request was denied; nothing ran. Do not propose it again.",
    CallState.EXPIRED: "The request expired; nothing ran.",
    CallState.CANCELLED: "The request was withdrawn; nothing ran. Do not propose it again.",
    CallState.FAILED: "The call failed; nothing was changed.",
    CallState.UNKNOWN: (
        "Outcome unknown: this may or may not have happened. Say so, and do not propose it again. "
        "A person must check, and record the answer on its card."
    ),
}


def error_for(state: CallState, reason: Reason | None) -> Json:
    if reason and reason.code is Code.PLAN_STOPPED:
        return {"error": f"{reason} Say so, and ask before you propose it again."}
    return {"error": f"{_ERRORS[state]} {words(reason)}".strip()}


def result_for(call: Call) -> Json:
    if call.result is None:
        status = "still awaiting approval" if call.state is CallState.PENDING else "not finished"
        if call.plan_id and call.state is CallState.APPROVED:
            status = "waiting for the rest of its plan"
        if call.start_at and call.state is CallState.APPROVED:
            status = "approved for later. It waits for the time that was given"
        return {"output": f"Request #{call.id} is {status}. You will be told when it ends."}
    result = call.result
    if result.get("output", ...) in (None, ""):
        result = {"output": "The tool finished, and returned nothing."}
    if call.latest is None or call.latest.edited_by is None:
        return result
    note = "A person edited the arguments on the card. These replaced yours."
    edit = {"note": note, "arguments": call.latest.arguments}
    return {key: edit | {"result": value} for key, value in result.items()}


async def store_results(tx: Records, calls: Iterable[Call]) -> None:
    """Store what the model is told of each call, once, so that its history never changes."""
    for call in calls:
        if call.told is None:
            await tx.calls.set_told(call, result_for(call))
