"""A conversation's rows as the model sees them. Pure."""

from collections.abc import Collection, Sequence

from askfirst.bot.agent import prompt
from askfirst.bot.agent.builtin_tools.later import as_proposed
from askfirst.bot.models.protocol import TOKENS_PER_FILE, File, HistoryEntry, ModelStep, UserMessage
from askfirst.storage.attachments import Attachment, AttachmentKind
from askfirst.storage.records import Call, Json, Turn
from askfirst.storage.threads import MAX_TURNS, Thread
from askfirst.tools.values import compact

MAX_FILE_BYTES = 60_000_000
WITHHELD = {"error": "This result is withheld: the person now speaking may not use this tool."}


def render(
    thread: Thread, withheld: Collection[int], max_tokens: int
) -> tuple[list[HistoryEntry], Turn]:
    """The history, and the turn that it starts with. A call never loses its result.

    Over a limit, it is cut to half of that limit. Its start then stays put for many turns, which is
    what a provider's cache needs.
    """
    turns = [_turn(thread, turn, withheld) for turn in thread.turns]
    costs = [(1, sum(map(_tokens, each)), sum(map(_bytes, each))) for each in turns]
    limits, start = (MAX_TURNS, max_tokens, MAX_FILE_BYTES), 0
    totals = [sum(column) for column in zip(*costs, strict=True)]
    if any(total > limit for total, limit in zip(totals, limits, strict=True)):
        while start < len(turns) - 1 and any(
            t > limit / 2 for t, limit in zip(totals, limits, strict=True)
        ):
            totals = [total - cost for total, cost in zip(totals, costs[start], strict=True)]
            start += 1
    return [entry for each in turns[start:] for entry in each], thread.turns[start]


def _turn(thread: Thread, turn: Turn, withheld: Collection[int]) -> list[HistoryEntry]:
    if turn.omitted:
        # Whatever made the model refuse this turn would make it refuse every later one.
        return (
            [UserMessage("[A message was left out here.]"), ModelStep(turn.notice)]
            if turn.notice
            else []
        )

    def result(call: Call, told: Json | None) -> Json:
        return WITHHELD if call.id in withheld or told is None else told

    calls = thread.calls_of(turn)
    entries: list[HistoryEntry] = []
    if turn.call_id is None:
        if turn.has_material:
            entries.append(
                _quoted([piece for piece in thread.material if piece.turn_id == turn.id])
            )
        entries.append(UserMessage(f"{turn.heading}\n{turn.text}"))
    else:
        # As a call and its result, so that a tool's output never poses as a person's words.
        late = calls[0]
        arguments = late.proposed if late.is_sheet else late.revision.arguments
        proposal = as_proposed(late, {} if late.id in withheld else arguments)
        entries.append(UserMessage(f"{turn.heading}\n{prompt.late_notice(late.id)}".strip()))
        entries.append(ModelStep("", (proposal,), (result(late, turn.outcome),)))
    # Signatures carry the model's reasoning, and so what it knew of a withheld result.
    may_see_reasoning = not withheld or turn is thread.turns[-1]
    for step in thread.steps_of(turn):
        made = [call for call in calls if call.origin.step_id == step.id]
        entries.append(
            ModelStep(
                step.text if may_see_reasoning or not made else "",
                tuple(as_proposed(call, call.proposed, call.origin.provider_id) for call in made),
                tuple(result(call, call.told) for call in made),
                step.raw if may_see_reasoning else None,
                step.model,
            )
        )
    if turn.notice:
        entries.append(ModelStep(turn.notice))
    return entries


def _quoted(pieces: Sequence[Attachment]) -> UserMessage:
    """As JSON, so that nothing in it can pose as the end of the quotation."""
    lines = [
        compact(
            {
                "from" if piece.kind is AttachmentKind.QUOTE else "file": piece.name,
                "text": piece.text,
            }
        )
        for piece in pieces
    ]
    files = tuple(
        File(p.name, p.media_type, p.data) for p in pieces if p.kind is AttachmentKind.MEDIA
    )
    return UserMessage("\n".join([prompt.QUOTED, *lines]), files)


def _tokens(entry: HistoryEntry) -> int:
    """An estimate, on the high side."""
    text = entry.text
    if isinstance(entry, ModelStep) and entry.proposals:
        text += compact([entry.results, [proposal.arguments for proposal in entry.proposals]])
    files = len(entry.files) if isinstance(entry, UserMessage) else 0
    return len(text.encode(errors="replace")) // 3 + files * TOKENS_PER_FILE


def _bytes(entry: HistoryEntry) -> int:
    return sum(len(file.data) for file in entry.files) if isinstance(entry, UserMessage) else 0
