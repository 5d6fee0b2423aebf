"""What code tells the requester when the model cannot."""

from collections import Counter
from collections.abc import Sequence

from askfirst.bot.approvals.lifecycle import STATE_WORDS
from askfirst.bot.models.protocol import Trouble
from askfirst.storage.records import Call
from askfirst.tools.registry import SEARCH

_SEE_LOG = "An admin can find the details in the bot's log."
TROUBLE = {
    Trouble.UNAVAILABLE: "I can't reach the model just now. Please ask again in a minute.",
    Trouble.MALFORMED: "The model kept making calls that I could not use. Please try other words.",
    Trouble.EMPTY: "The model gave an empty answer. Please ask again.",
    Trouble.OUT_OF_ROOM: "The model ran out of room before it answered. Please ask for less.",
    Trouble.BLOCKED: "The model's content filter blocked this. Please try other words.",
    Trouble.TOO_LONG: "This is more than the model can read at once. Please ask for less.",
    Trouble.OUT_OF_QUOTA: (
        "The model's quota is used up. It will work again once that resets, or an admin raises it."
    ),
    Trouble.MISCONFIGURED: (
        "The model's provider refused my key, or the model's name. An admin needs to run "
        "`askfirst doctor`."
    ),
    Trouble.REJECTED: f"The model refused the request as I sent it. {_SEE_LOG}",
    Trouble.STOPPED: "The model stopped without an answer. Please ask again.",
}
# After these, the turn itself is the likely cause, and is kept out of later requests.
SPOILING = (Trouble.BLOCKED, Trouble.TOO_LONG, Trouble.REJECTED)

BROKEN = f"Something went wrong on my side. Please ask again. {_SEE_LOG}"
UNIDENTIFIED = "Slack would not tell me who you are, so I stopped. Please ask again."
BUSY = "I have more requests waiting than I can take. Please ask again in a few minutes."
CUT_SHORT = "\n\n_The answer was cut short at the model's length limit._"


def too_fast(limit: int) -> str:
    return f"I take at most {limit} messages a minute from one person. Please send that again soon."


def step_limit(steps: int) -> str:
    return f"\n\n_I stopped at my limit of {steps} steps. Ask me to go on if you need more._"


def tools_used(calls: Sequence[Call]) -> str:
    """For under an answer. It tells the reader what the model's words rest on."""
    labels = [
        call.tool + f" #{call.id}" * call.is_write + f" ({call.state})" * (call.state != "done")
        for call in calls
        if call.latest and call.tool != SEARCH
    ]
    return ", ".join(label + f" ×{n}" * (n > 1) for label, n in Counter(labels).items())


def with_calls(notice: str, calls: Sequence[Call]) -> str:
    """The notice, and what became of the turn's calls, so that nobody repeats a finished write."""
    writes = [f"{c.tool} (#{c.id}) {STATE_WORDS[c.state]}" for c in calls if c.is_write]
    reads = [f"{c.tool} {STATE_WORDS[c.state]}" for c in calls if not c.is_write and c.latest]
    so_far = [*writes, *dict.fromkeys(reads)]
    return f"{notice}\nSo far: {'; '.join(so_far)}." if so_far else notice
