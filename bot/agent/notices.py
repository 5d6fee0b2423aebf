"""What code tells the requester when the model cannot."""

from collections import Counter
from collections.abc import Sequence

from askfirst.bot.models.protocol import ErrorKind
from askfirst.language import Text, with_more
from askfirst.storage.reasons import STATE_WORDS, words
from askfirst.storage.records import Call, CallState
from askfirst.tools.registry import SEARCH

MODEL_ERRORS = {
    ErrorKind.UNAVAILABLE: Text("I can't reach the model just now. Please ask again in a minute."),
    ErrorKind.MALFORMED: Text("The model kept making calls that I could not use. Please rephrase."),
    ErrorKind.EMPTY: Text("The model gave an empty answer. Please ask again."),
    ErrorKind.OUT_OF_ROOM: Text(
        "The model ran out of room before it answered. Please ask for less."
    ),
    ErrorKind.BLOCKED: Text("The model's content filter blocked this. Please try other words."),
    ErrorKind.TOO_LONG: Text("This is more than the model can read at once. Please ask for less."),
    ErrorKind.OUT_OF_QUOTA: (
        Text(
            "The model's quota is used up. It will work again once that resets, or an admin "
            "raises it."
        )
    ),
    ErrorKind.MISCONFIGURED: (
        Text(
            "The model's provider refused my key, or the model's name. An admin needs to run "
            "`askfirst doctor`."
        )
    ),
    ErrorKind.REJECTED: Text(
        "The model refused the request as I sent it. An admin can find the details in the "
        "bot's log."
    ),
    ErrorKind.STOPPED: Text("The model stopped without an answer. Please ask again."),
}
# After these, the turn itself is the likely cause, and is kept out of later requests.
CAUSED_BY_THE_TURN = (ErrorKind.BLOCKED, ErrorKind.TOO_LONG, ErrorKind.REJECTED)

INTERNAL_ERROR = Text(
    "Something went wrong on my side. Please ask again. An admin can find the details in the "
    "bot's log."
)
UNIDENTIFIED = Text("Slack would not tell me who you are, so I stopped. Please ask again.")
BUSY = Text("I have more requests waiting than I can take. Please ask again in a few minutes.")
CUT_SHORT = Text("The answer was cut short at the model's length limit.")
LOOPED = Text("I stopped because the model kept repeating the same call. Please rephrase.")


def no_model(tools: Sequence[str]) -> str:
    names = with_more(", ".join(tools[:20]), len(tools) - 20)
    listed = (
        Text("You can use: {names}.", names=names) if tools else Text("No tool is open to you.")
    )
    return Text(
        "I have no model here, so I cannot read requests. /askfirst run TOOL opens a "
        "tool's form, /askfirst tools describes them, and /askfirst pending lists what "
        "is waiting. {listed}",
        listed=listed,
    )


def too_fast(limit: int) -> str:
    return Text(
        "I take at most {count} message a minute from one person. Please send that again soon.",
        "I take at most {count} messages a minute from one person. Please send that again soon.",
        count=limit,
    )


def step_limit(steps: int) -> str:
    return Text(
        "I stopped at my limit of {count} step. Ask me to go on if you need more.",
        "I stopped at my limit of {count} steps. Ask me to go on if you need more.",
        count=steps,
    )


def with_note(answer: str, note: str) -> str:
    return Text("{answer}\n\n_{note}_", answer=answer, note=note)


def tools_used(calls: Sequence[Call]) -> str:
    """The footer of an answer, which tells the reader what the model's words rest on."""
    counts = Counter(_label(call) for call in calls if call.latest and call.tool != SEARCH)
    used = [
        Text("{label} ×{n}", label=label, n=n) if n > 1 else label for label, n in counts.items()
    ]
    return Text("{used:list}", used=used)


def nothing_changed(calls: Sequence[Call]) -> str:
    """For the footer, if it is so. A model can claim a change that it never made, in any words."""
    writes = [call for call in calls if call.is_write]
    if any(call.state.may_take_effect or call.is_partly_done for call in writes):
        return ""
    if any(call.latest is None and call.linked_id is None for call in writes):
        return Text("⚠️ The model's change was not accepted, so this changed nothing.")
    if any(call.latest for call in calls):
        return Text("This changed nothing.")
    return Text("No tool ran for this answer: it looked nothing up, and changed nothing.")


def with_calls(notice: str, calls: Sequence[Call]) -> str:
    """The notice, and what became of the turn's calls, so that nobody repeats a finished write."""
    lines = [notice, words(*(call.status(with_tool=True) for call in calls if call.is_write))]
    if reads := tools_used([call for call in calls if not call.is_write]):
        lines.append(Text("Looked up so far: {reads}.", reads=reads))
    return Text("{lines:lines}", lines=lines)


def _label(call: Call) -> str:
    label = f"{call.tool} #{call.id}" if call.is_write else call.tool
    if call.state is CallState.DONE:
        return label
    return Text("{label} ({state})", label=label, state=STATE_WORDS[call.state])
