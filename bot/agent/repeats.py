"""Noticing that the model is going round in circles. Pure."""

from askfirst.storage.records import Call
from askfirst.storage.threads import Thread


def is_looping(thread: Thread) -> bool:
    """Whether the last step of the current turn only repeated calls, and learnt nothing.

    That is the second error from the same call, or the third identical result: a model may fairly
    look twice to see whether something has finished.
    """
    turn = thread.turns[-1]
    if turn.steps < 2:
        return False
    calls, step_id = thread.calls_of(turn), thread.steps_of(turn)[-1].id
    last = [call for call in calls if call.origin.step_id == step_id]
    earlier = [call for call in calls if call.origin.step_id != step_id]

    def is_repeat(call: Call) -> bool:
        steps = {other.origin.step_id for other in earlier if _is_same(call, other)}
        return len(steps) >= (1 if _is_error(call) else 2)

    return bool(last) and all(map(is_repeat, last))


def _is_error(call: Call) -> bool:
    return "error" in (call.told or {})


def _is_same(call: Call, other: Call) -> bool:
    if _asked(call) != _asked(other):
        return False
    # A refusal of a duplicate names the call that it repeats, so its words differ each time.
    return call.told == other.told or (call.linked_id is not None and _is_error(other))


def _asked(call: Call) -> tuple[object, ...]:
    return call.tool, call.proposed, call.origin.run_at, call.origin.justification
