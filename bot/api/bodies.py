"""What a client sends, and what it is told of its calls. HTTP and MCP share these."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import PydanticCustomError

from askfirst.bot.admin.log_format import iso
from askfirst.bot.api.errors import bad_request
from askfirst.bot.approvals.plans import MAX_WRITES
from askfirst.storage.reasons import Code
from askfirst.storage.records import Call, CallState, Json
from askfirst.storage.requests import Request

MAX_REASON_CHARS = 2_000
MAX_ID = 2**53 - 1  # JavaScript would round a larger bound, to one that overflows 64 bits.
Reason = Annotated[
    str | None,
    Field(max_length=MAX_REASON_CHARS, description="Why. Whoever approves it reads this."),
]
RUN_AT_HELP = (
    "Only to run it later, not once it is approved: the time, with its offset, such as "
    '"2027-03-01T00:00+07:00".'
)


def moment(given: object) -> datetime | None:
    """Raises ValueError. With no offset, the program's zone would be a guess."""
    if given is None:
        return None
    with suppress(ValueError):
        if isinstance(given, str) and (at := datetime.fromisoformat(given.strip())).tzinfo:
            return at
    raise PydanticCustomError("time", 'Give a time with its offset, as in "2027-03-01T00:00+07:00"')


RunAt = Annotated[datetime | None, BeforeValidator(moment), Field(description=RUN_AT_HELP)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Proposed(Body):
    tool: str = Field(min_length=1, max_length=200)
    args: dict[str, Any] = Field(default_factory=dict)


class NewCall(Proposed):
    reason: Reason = None
    run_at: RunAt = None


class NewPlan(Body):
    calls: list[Proposed] = Field(min_length=1, max_length=MAX_WRITES)
    reason: Reason = None
    run_at: RunAt = None


class CallId(Body):
    id: int = Field(ge=1, le=MAX_ID, description="The id from an earlier answer.")


B = TypeVar("B", bound=Body)


def parse(model: type[B], data: bytes | Json) -> B:
    """Raises ApiError."""
    try:
        if isinstance(data, bytes):
            return model.model_validate_json(data.removeprefix(b"\xef\xbb\xbf"))
        return model.model_validate(data)
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, each['loc']))[:80] or 'The body'}: {each['msg']}."
            for each in error.errors()[:5]
        ]
        raise bad_request(
            f"{' '.join(problems)} It takes: {', '.join(model.model_fields)}."
        ) from None


def describe_call(call: Call) -> Json:
    described: Json = {"id": call.id, "state": call.state.value, "tool": call.tool}
    if call.plan_id:
        described["plan"] = call.plan_id
    if call.origin.run_at:
        described["run_at"] = iso(call.origin.run_at)
    if call.state.is_open:
        if call.expires_at and not is_approved_for_later([call]):
            described["expires_at"] = iso(call.expires_at)
        described["hold"] = str(call.hold) if call.hold else None
    elif call.reason and call.reason.code is not Code.TEXT:
        described["code"] = call.reason.code.name.lower()
    if call.latest and call.latest.edited_by and not call.is_erased:
        described["edited_args"] = call.latest.arguments
    given = {name: value for name, value in described.items() if value is not None}
    return given | (call.result or {})


def is_approved_for_later(calls: Sequence[Call]) -> bool:
    return Request(tuple(calls)).is_approved_for_later


def repeat_note(id_: int, state: CallState, how: str, *, is_undone: bool) -> str:
    """For a request with no key that found an earlier one. `how` asks for a second."""
    undone = " A person has since undone it, or part of it." if is_undone else ""
    when = "Once it has an outcome, you" if state.is_open or state is CallState.UNKNOWN else "You"
    return (
        f"This is the same as request #{id_}, so nothing new was asked.{undone} "
        f"{when} can ask for a second on purpose: {how}."
    )


def describe_plan(calls: Sequence[Call]) -> Json:
    """A plan that was not offered has the state of the call that spoilt it."""
    offered = [call for call in calls if call.latest]
    causes = [c for c in calls if not (c.reason and c.reason.code is Code.PLAN_NOT_OFFERED)]
    state: CallState = Request(tuple(offered)).state if offered else (causes or calls)[0].state
    return {"id": calls[0].id, "state": state.value, "calls": list(map(describe_call, calls))}
