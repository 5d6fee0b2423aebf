"""A conversation's rows as the model sees them. Pure."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from askfirst.bot.agent import prompt
from askfirst.bot.models.protocol import Entry, Proposal, Replied, Said
from askfirst.storage.records import Call, Json, Step, Turn
from askfirst.tools.values import compact

WITHHELD = {"error": "This result is withheld: the person now speaking may not use this tool."}


@dataclass(frozen=True)
class Thread:
    turns: Sequence[Turn]  # the last is the current one
    steps: Sequence[Step]
    calls: Sequence[Call]  # of the steps, and those whose late outcomes the turns report

    def calls_of(self, turn: Turn) -> list[Call]:
        return [c for c in self.calls if c.origin.turn_id == turn.id or c.id == turn.call_id]


def render(thread: Thread, withheld: Collection[int], max_chars: int) -> list[Entry]:
    """The current turn, after as many whole earlier turns as fit. A call never loses its result."""
    history: list[Entry] = []
    for turn in reversed(thread.turns):
        entries = _turn(thread, turn, withheld)
        max_chars -= sum(map(_size, entries))
        if history and max_chars < 0:
            break
        history[:0] = entries
    return history


def _turn(thread: Thread, turn: Turn, withheld: Collection[int]) -> list[Entry]:
    if turn.omitted:
        # Whatever made the model refuse this turn would make it refuse every later one.
        return [Said("[A message was left out here.]"), Replied(turn.notice)] if turn.notice else []

    def result(call: Call, told: Json | None) -> Json:
        return WITHHELD if call.id in withheld or told is None else told

    calls = thread.calls_of(turn)
    entries: list[Entry] = []
    if turn.call_id is None:
        entries.append(Said(f"{turn.heading}\n{turn.text}"))
    else:
        # As a call and its result, so that a tool's output never poses as a person's words.
        (late,) = (call for call in calls if call.id == turn.call_id)
        proposal = Proposal(late.tool, {} if late.id in withheld else late.revision.arguments)
        entries.append(Said(f"{turn.heading}\n{prompt.late_notice(late.id)}".strip()))
        entries.append(Replied("", (proposal,), (result(late, turn.outcome),)))
    # Signatures carry the model's reasoning, and so what it knew of a withheld result.
    is_whole = not any(call.id in withheld for call in thread.calls) or turn is thread.turns[-1]
    for step in (step for step in thread.steps if step.turn_id == turn.id):
        made = [call for call in calls if call.origin.step_id == step.id]
        entries.append(
            Replied(
                step.text if is_whole or not made else "",
                tuple(Proposal(call.tool, call.proposed, call.origin.provider_id) for call in made),
                tuple(result(call, call.told) for call in made),
                step.raw if is_whole else None,
                step.model,
            )
        )
    if turn.notice:
        entries.append(Replied(turn.notice))
    return entries


def _size(entry: Entry) -> int:
    if isinstance(entry, Said):
        return len(entry.text)
    return len(entry.text) + len(compact([entry.results, [p.arguments for p in entry.proposals]]))
