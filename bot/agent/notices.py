"""What code tells the requester when the model cannot."""

from collections import Counter
from collections.abc import Sequence

from askfirst.bot.models.protocol import ErrorKind
from askfirst.storage.reasons import words
from askfirst.storage.records import Call, CallState
from askfirst.tools.registry import SEARCH

_SEE_LOG = "An admin can find the details in the bot's log."
MODEL_ERRORS = {
    ErrorKind.UNAVAILABLE: "I can't reach the model just now. Please ask again in a minute.",
    ErrorKind.MALFORMED: "The model kept making calls that I could not use. Please rephrase.",
    ErrorKind.EMPTY: "The model gave an empty answer. Please ask again.",
    ErrorKind.OUT_OF_ROOM: "The model ran out of room before it answered. Please ask for less.",
    ErrorKind.BLOCKED: "The model's content filter blocked this. Please try other words.",
    ErrorKind.TOO_LONG: "This is more than the model can read at once. Please ask for less.",
    ErrorKind.OUT_OF_QUOTA: (
        "The model's quota is used up. It will work again once that resets, or an admin raises it."
    ),
    ErrorKind.MISCONFIGURED: (
        "The model's provider refused my key, or the model's name. An admin needs to run "
        "`askfirst doctor`."
    ),
    ErrorKind.REJECTED: f"The model refused the request as I sent it. {_SEE_LOG}",
    ErrorKind.STOPPED: "The model stopped without an answer. Please ask again.",
}
# After these, the turn itself is the likely cause, and is kept out of later requests.
CAUSED_BY_THE_TURN = (ErrorKind.BLOCKED, ErrorKind.TOO_LONG, ErrorKind.REJECTED)

INTERNAL_ERROR = f"Something went wrong on my side. Please ask again. {_SEE_LOG}"
UNIDENTIFIED = "Slack would not tell me who you are, so I stopped. Please ask again."
BUSY = "I have more requests waiting than I can take. Please ask again in a few minutes."
CUT_SHORT = "\n\n_The answer was cut short at the model's length limit._"


def no_model(tools: Sequence[str]) -> str:
    more = f" and {len(tools) - 20:,} more" if len(tools) > 20 else ""
    listed = f"You can use: {', '.join(tools[:20])}{more}." if tools else "No tool is open to you."
    return (
        "I have no model here, so I cannot read requests. /askfirst run TOOL opens a tool's form, "
        f"/askfirst tools describes them, and /askfirst pending lists what is waiting. {listed}"
    )


def too_fast(limit: int) -> str:
    return f"I take at most {limit} messages a minute from one person. Please send that again soon."


def step_limit(steps: int) -> str:
    return f"\n\n_I stopped at my limit of {steps} steps. Ask me to go on if you need more._"


def tools_used(calls: Sequence[Call]) -> str:
    """The footer of an answer, which tells the reader what the model's words rest on."""
    counts = Counter(_label(call) for call in calls if call.latest and call.tool != SEARCH)
    return ", ".join(f"{label} ×{n}" if n > 1 else label for label, n in counts.items())


def with_calls(notice: str, calls: Sequence[Call]) -> str:
    """The notice, and what became of the turn's calls, so that nobody repeats a finished write."""
    lines = [notice, words(*(call.status(with_tool=True) for call in calls if call.is_write))]
    if reads := tools_used([call for call in calls if not call.is_write]):
        lines.append(f"Looked up so far: {reads}.")
    return "\n".join(filter(None, lines))


def _label(call: Call) -> str:
    label = f"{call.tool} #{call.id}" if call.is_write else call.tool
    return label if call.state is CallState.DONE else f"{label} ({call.state})"
