"""The stored rows of a conversation, up to its current turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from askfirst.storage.attachments import Attachment
from askfirst.storage.records import Call, Step, Turn
from askfirst.storage.store import Records

MAX_TURNS = 80


@dataclass(frozen=True)
class Thread:
    turns: Sequence[Turn]  # the last is the current one
    steps: Sequence[Step]
    calls: Sequence[Call]  # of the steps, and those whose late outcomes the turns report
    material: Sequence[Attachment] = ()

    def calls_of(self, turn: Turn) -> list[Call]:
        late = [call for call in self.calls if call.id == turn.call_id] if turn.call_id else []
        return [*late, *self._calls_by_turn.get(turn.id, ())]

    def steps_of(self, turn: Turn) -> list[Step]:
        return self._steps_by_turn.get(turn.id, [])

    @cached_property
    def _calls_by_turn(self) -> dict[int | None, list[Call]]:
        found: dict[int | None, list[Call]] = {}
        for call in self.calls:
            found.setdefault(call.origin.turn_id, []).append(call)
        return found

    @cached_property
    def _steps_by_turn(self) -> dict[int, list[Step]]:
        found: dict[int, list[Step]] = {}
        for step in self.steps:
            found.setdefault(step.turn_id, []).append(step)
        return found


async def load_thread(read: Records, turn: Turn) -> Thread:
    turns = [*await read.turns.before(turn, MAX_TURNS), turn]
    ids = [turn.id for turn in turns if turn.steps]
    calls = {call.id: call for call in await read.calls.of_turns(ids)} if ids else {}
    for late in {turn.call_id for turn in turns if turn.call_id} - calls.keys():
        calls[late] = await read.calls.get(late)
    steps = await read.steps.of_turns(ids) if ids else []
    with_material = [turn.id for turn in turns if turn.has_material and not turn.omitted]
    material = await read.attachments.of_turns(with_material) if with_material else []
    return Thread(turns, steps, list(calls.values()), material)
