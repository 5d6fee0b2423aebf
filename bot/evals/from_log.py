"""Making a case from a logged conversation. Edited calls are expected, denied ones forbidden."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from askfirst.bot.admin.controls import CommandError
from askfirst.bot.evals.cases import Case, Exchange, Expected, Forbidden
from askfirst.storage.masking import SENSITIVE, Mask, mask_of
from askfirst.storage.reasons import Code
from askfirst.storage.records import Call, CallState, Json, Turn, Via
from askfirst.storage.sheet_masking import sheet_mask_of
from askfirst.storage.store import Records
from askfirst.tools.registry import BUILTIN_NAMES, SCHEDULE
from askfirst.tools.settings import check_zone

FREE_TEXT_WORDS = 4


async def case_of(read: Records, conversation_id: int) -> Case:
    conversation = await read.conversations.find(conversation_id)
    if conversation is None:
        raise CommandError(
            f"There is no conversation {conversation_id}. `askfirst eval suggest` lists some."
        )
    if conversation.is_private:
        raise CommandError(
            "That conversation used a private tool, so it cannot be copied into a file."
        )
    turns = await read.turns.of_conversation(conversation_id)
    calls = await read.calls.of_conversation(conversation_id)
    calls = [call for call in calls if call.origin.via is Via.MODEL]
    spoken = [turn for turn in turns if turn.call_id is None and turn.text and not turn.omitted]
    if not spoken:
        raise CommandError("Nothing that was said in that conversation is left.")
    steps = await read.steps.of_turns([turn.id for turn in spoken])
    answers = {step.turn_id: step.text for step in steps}
    if any(sheet.has_sensitive_column for sheet in map(sheet_mask_of, calls) if sheet):
        raise CommandError(
            "That conversation has a sheet with a sensitive column, which its messages may quote, "
            "so it cannot be copied into a file."
        )
    mask = mask_of(*calls)
    name = re.search(r'From "(.*?)" \(', spoken[0].heading)
    return Case(
        name=f"conversation {conversation_id}",
        labels="from the log",
        asked_by=name[1] if name else Case.model_fields["asked_by"].default,
        at=datetime.fromtimestamp(int(spoken[0].created_at), UTC),
        timezone=_zone_in(spoken[0].heading),
        turns=tuple(_exchange(turn, calls, answers.get(turn.id, ""), mask) for turn in spoken),
    )


def _zone_in(heading: str) -> str:
    with suppress(ValueError):
        if found := re.search(r"\d\d:\d\d, ([^]]+)]", heading):
            return check_zone(found[1])
    return "UTC"


def _exchange(turn: Turn, calls: Sequence[Call], answer: str, mask: Mask) -> Exchange:
    expect, never = [], []
    for call in (call for call in calls if call.origin.turn_id == turn.id):
        # An invalid call is the very mistake that the case is to catch.
        if call.state is CallState.INVALID or call.tool in BUILTIN_NAMES or call.is_erased:
            continue
        if call.reason and call.reason.code is Code.PLAN_NOT_OFFERED:  # It went with a mistake.
            continue
        if call.is_sheet:  # a case holds no files, so the model could not propose it
            continue
        was_edited = call.latest is not None and call.latest.edited_by is not None
        arguments: Json = mask(call.revision.arguments if was_edited else call.proposed)
        ignore = tuple(name for name, value in arguments.items() if _should_ignore(value))
        if call.tool == SCHEDULE:  # The model words these as it likes. The cron line is the point.
            ignore = ("name", "ask")
        run_at = datetime.fromtimestamp(call.origin.run_at, UTC) if call.origin.run_at else None
        if call.state is CallState.DENIED or call.is_left_out:
            never.append(Forbidden(tool=call.tool, args=arguments, ignore=ignore, run_at=run_at))
            continue
        result = mask(call.result or {"output": "It is waiting for approval."})
        expect.append(
            Expected(
                tool=call.tool,
                args=arguments,
                ignore=ignore,
                run_at=run_at,
                optional=call.link is not None,
                result=result.get("output"),
                error=result.get("error"),
            )
        )
    return Exchange(
        say=mask(turn.text), expect=tuple(expect), never=tuple(never), answer=mask(answer)
    )


def _should_ignore(value: object) -> bool:
    return isinstance(value, str) and (len(value.split()) >= FREE_TEXT_WORDS or SENSITIVE in value)
