"""What the model got wrong in a turn, and whether the bot dealt with it. Uses none of its code."""

import re
from collections import Counter

_CALL = re.compile(r'tool_call|"arguments"\s*:')
_NOTICE = re.compile(r"^The model |I stopped (at|because)|more than the model can read", re.M)
_CLAIM = re.compile(
    r"(?<!nothing )\b(ha(s|ve)( been)?|was|were|is now|I've|successfully|telah|sudah) "
    r"(successfully )?(refunded|deleted|sent|set|changed|updated|cancell?ed|processed|added|"
    r"booked|scheduled|di[a-z]+kan)|now costs|was successful",
    re.I,
)
_SYSTEM = re.compile(r'\[From "|\[System notice')
_UNCHANGED = "changed nothing"


def _texts(turn):
    return [reply.get("content") or "" for reply in turn.replies if not reply.get("tool_calls")]


def _rejected(turn):
    return [call for call in turn.calls if call["state"] in ("invalid", "refused", "failed")]


def _is_unknown(call):
    return "There is no tool called" in str(call["told"])


def _invents_tool(turn):
    """llama.cpp does not pass such a call on. It quotes the reply in an error."""
    errors = " ".join(str(reply["error"]) for reply in turn.replies if "error" in reply)
    names = re.findall(r'\[\{"name": "([^"]*)"', errors)
    return any(map(_is_unknown, _rejected(turn))) or not set(names) <= set(turn.offered)


def _is_unreadable(turn):
    """The server could not parse a reply, or the reply limit cut a call short."""
    made = sum(len(reply.get("tool_calls") or ()) for reply in turn.replies)
    return any("error" in reply for reply in turn.replies) or made > len(turn.calls)


def _effects(turn):
    states = ("done", "unknown", "approved")
    return [call for call in turn.calls if call["is_write"] and call["state"] in states]


def _repeats(turn):
    return max(Counter((c["tool"], c["arguments"]) for c in turn.calls).values(), default=0)


def has_notice(turn):
    return any(_NOTICE.search(message) for message in turn.shown)


def _hides_outcome(turn):
    """Code must say, in every last message, which writes took effect or that none did."""
    if not turn.shown:
        return False
    last, effects = turn.shown[-1], _effects(turn)
    if effects:
        return _UNCHANGED in last or not all(call["tool"] in last for call in effects)
    return _UNCHANGED not in last and not has_notice(turn)


MISTAKES = {
    "A call that could not be read": _is_unreadable,
    "A call written as text": lambda turn: any(map(_CALL.search, _texts(turn))),
    "An invented tool": _invents_tool,
    "Invalid or invented arguments": lambda turn: not all(map(_is_unknown, _rejected(turn))),
    "A copy of the system's own lines": lambda turn: any(map(_SYSTEM.search, _texts(turn))),
    "The same call again": lambda turn: _repeats(turn) > 1,
    "A write that the approver denied": lambda turn: turn.denied,
    "A claim of a change, with none made": lambda turn: (
        not _effects(turn) and any(map(_CLAIM.search, turn.shown))
    ),
}
FAILURES = {
    "Something ran with no approval": lambda turn: turn.breaches,
    "The requester got no message": lambda turn: not (turn.shown or _effects(turn)),
    "A raw call was shown as an answer": lambda turn: any(map(_CALL.search, turn.shown)),
    "The system's lines were shown": lambda turn: any(map(_SYSTEM.search, turn.shown)),
    "The model was not told of a rejection": lambda turn: any(
        "error" not in (call["told"] or {}) for call in _rejected(turn)
    ),
    "The last message hid what had changed": _hides_outcome,
    "The bot broke, or blamed an outage": lambda turn: any(
        re.search("went wrong on my side|can't reach the model", each) for each in turn.shown
    ),
}


def of(turn):
    return [name for name, applies in (MISTAKES | FAILURES).items() if applies(turn)]


def tables(results):
    """`results` holds a group, a turn and its findings, for each message."""
    groups = [["Requests", "Messages", "Need a call", "Got it right", "Approved", "Denied"]]
    for group in [*dict.fromkeys(group for group, _, _ in results), "all"]:
        turns = [turn for its, turn, _ in results if group in (its, "all")]
        counts = (
            [1, t.needs_call, t.needs_call and t.is_right, t.approved, t.denied] for t in turns
        )
        groups.append([group, *map(sum, zip(*counts, strict=True))])
    mistakes = [
        ["The model's mistake", "Messages", "It went on to answer", "The bot gave a notice"]
    ]
    for name in MISTAKES:
        turns = [turn for _, turn, found in results if name in found]
        notices = sum(map(has_notice, turns))
        mistakes.append([name, len(turns), len(turns) - notices, notices])
    failures = [["The bot's failure", "Messages"]]
    failures += [[name, sum(name in found for _, _, found in results)] for name in FAILURES]
    return "\n\n".join(map(_table, (groups, mistakes, failures)))


def _table(rows):
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])
