"""What is stored. Times are seconds since the epoch."""

import hashlib
import json
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import StrEnum
from typing import Any

from askfirst.storage.reasons import Code, Reason

Json = dict[str, Any]
# Keys among a write's facts.
CELL_TEXTS = "written"
MARKED = "marked_args"
SHEET_TOOL = "apply_sheet"  # the tool by which the model proposes a sheet


class Job(StrEnum):
    """Work that a committed change can wake. Every job is safe to repeat."""

    ADVANCE = "advance"  # bot/agent/loop.py, for one conversation
    ANSWER_CLICKS = "answer_clicks"  # bot/approvals/clicks.py, for one call
    SUBMIT_FORM = "take_order"  # bot/approvals/forms.py, for one form
    RUN = "run"  # bot/approvals/execute.py, for one tool
    FIRE = "fire"  # bot/schedules/firing.py, for one schedule
    DELIVER = "deliver"  # bot/slack/delivery/outbox.py, for one queue of the outbox


@dataclass(frozen=True, slots=True)
class Conversation:
    id: int
    channel_id: str
    thread_ts: str | None  # None at the top of a channel, or until an opening message is posted
    is_direct: bool
    is_private: bool  # a private tool has been called in it
    listener_id: str | None  # who needs no mention
    active_at: float


class TurnState(StrEnum):
    QUEUED = "queued"
    THINKING = "thinking"  # the model is to be asked next
    WAITING = "waiting"  # for the calls of its last step
    DONE = "done"


@dataclass(frozen=True, slots=True)
class Turn:
    """A person's message, or a call's late outcome, and the work that follows from it."""

    id: int
    conversation_id: int
    requester_id: str
    channel_id: str  # where it was asked, even if the turn has moved since
    thread_ts: str | None
    message_ts: str | None
    place: int  # in the conversation's order, which is the order of sending
    text: str
    enclosed: Json | None  # what came with the message, until it has been fetched
    has_material: bool
    call_id: int | None  # the call whose late outcome this reports
    outcome: Json | None
    state: TurnState
    steps: int
    heading: str  # who spoke and when, as the model is told
    notice: str | None  # what code, not the model, told the requester at the end
    omitted: bool  # kept from the model in later turns
    is_erased: bool
    left_id: int | None  # the conversation that it was moved from, for privacy
    created_at: float
    schedule: str = ""  # the schedule that asked
    late_for: float | None = None  # when that was due, if it fired late

    @property
    def way(self) -> "Way":
        return Way.SCHEDULE if self.schedule else Way.SLACK


@dataclass(frozen=True, slots=True)
class Step:
    """One reply of the model."""

    id: int
    turn_id: int
    text: str
    raw: Json  # the provider's own content, whole
    model: str


@dataclass(frozen=True, slots=True)
class Tokens:
    input: int = 0
    output: int = 0
    thinking: int = 0
    cached: int = 0  # a part of `input`

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(*(getattr(self, name) + getattr(other, name) for name in self.__slots__))

    @property
    def total(self) -> int:
        return self.input + self.output + self.thinking


class CallState(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    RUNNING = "running"
    INVALID = "invalid"
    REFUSED = "refused"
    DENIED = "denied"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    DONE = "done"
    FAILED = "failed"
    UNKNOWN = "unknown"

    @property
    def is_open(self) -> bool:
        return self in (CallState.PENDING, CallState.APPROVED, CallState.RUNNING)

    @property
    def is_approved(self) -> bool:
        return self in (CallState.APPROVED, CallState.RUNNING)

    @property
    def may_take_effect(self) -> bool:
        """Whether the call has had an effect, or may yet turn out to."""
        return self.is_open or self in (CallState.DONE, CallState.UNKNOWN)


class WriteState(StrEnum):
    REJECTED = "rejected"  # a sheet's row that was refused before the card
    WAITING = "waiting"  # not started; if its request has ended, it never will be
    RUNNING = "running"
    DONE = "done"
    SKIPPED = "skipped"  # a sheet's row that was approved, and then stopped or found out of date
    FAILED = "failed"
    UNKNOWN = "unknown"


class Via(StrEnum):
    """The way by which a call came."""

    MODEL = "model"
    FORM = "form"
    BUTTON = "button"  # Undo, or Propose again
    API = "api"
    SCHEDULE = "schedule"  # its fixed call; if it asks the model, the calls are the model's


class Way(StrEnum):
    """The same, as a rule's `via` names it."""

    SLACK = "slack"
    API = "api"
    SCHEDULE = "schedule"


class Cause(StrEnum):
    """Why a revision was made."""

    PROPOSED = "proposed"
    EDITED = "edited"
    STALE = "stale"  # the data behind the preview changed
    DIFFERED = "differed"  # the write did something else than it showed, and was rolled back
    REDEFINED = "redefined"  # the tool changed
    RULES = "rules"  # the rules or the roles changed
    EARLIER = "earlier"  # an earlier paired write did not end `done`
    PLAN = "plan"  # another write of its plan was revised or left out
    LATE = "late"  # the time for which it was asked has passed


class Link(StrEnum):
    """How a call relates to an earlier one."""

    REPEATS = "repeats"
    UNDOES = "undoes"
    RETRIES = "retries"


@dataclass(frozen=True, slots=True)
class Terms:
    """Who must approve, and by when. Names are roles, ids, "admins" or "requester"."""

    approvers: tuple[str, ...]
    seats: tuple[str | None, ...]  # one for each vote needed: a name, or None for any approver
    self_approval: bool
    expires_after: float
    send_to: str = "thread"  # or "dm", or a channel id
    escalate_after: float | None = None
    escalate_to: tuple[str, ...] = ()
    also: tuple["Terms", ...] = ()  # what the rules or the owners of its other rows ask for
    is_owners: bool = False  # The approvers are a record's owners.

    @property
    def parts(self) -> tuple["Terms", ...]:
        """Each must be met."""
        return (replace(self, also=()), *self.also)


@dataclass(frozen=True, slots=True)
class Write:
    """What runs: one set of arguments for its request's tool, with one claim and one outcome."""

    number: int  # a sheet's row, as the spreadsheet numbers it; 0 for a single write
    arguments: Json
    preview: Json | None
    facts: Json  # the arguments and the preview as conditions see them
    digest: str  # of the tool's name and the arguments
    rule: str
    terms: Terms | None  # None when the rule needs no approval
    state: WriteState = WriteState.WAITING
    reason: Reason | None = None  # why it is in that state, or what a sheet's row returned
    cap_limit: str = ""  # the cap that it was found to fit under, with its maximum and period

    @property
    def cell_texts(self) -> dict[str, str]:
        """By argument: the text of the sheet's cell, where reading changed it."""
        return dict(self.facts.get(CELL_TEXTS, {}))


@dataclass(frozen=True, slots=True)
class Revision:
    """What a card shows and a vote names. Never changed once stored.

    For a sheet, the arguments and the preview are a summary of its rows.
    """

    number: int
    cause: Cause
    arguments: Json
    digest: str  # of the tool's name and the arguments
    fingerprint: str  # of the tool's definition
    description: str
    preview: Json | None
    facts: Json  # the arguments and the preview as conditions see them
    rule: str
    terms: Terms | None  # None when the rule needs no approval
    editors: tuple[str, ...] = ()  # whose edits the requester has yet to accept
    edited_by: str | None = None  # the latest editor, in this revision or an earlier one
    warnings: tuple[Reason, ...] = ()
    title: str = ""  # the tool's, in plain words
    statement: str = ""  # the SQL, or the HTTP request

    def as_write(self) -> Write:
        shown = (self.arguments, self.preview, self.facts, self.digest, self.rule, self.terms)
        return Write(0, *shown)


@dataclass(frozen=True, slots=True)
class Origin:
    """Who asked for a call, by what way, and where the answer goes."""

    requester_id: str
    via: Via
    channel_id: str  # where they asked, which is what rules see
    conversation_id: int = 0  # where the answer goes; known by the time that the call is stored
    turn_id: int | None = None  # the message that led to it
    step_id: int | None = None  # the model's reply that proposed it
    provider_id: str | None = None  # the model's own id for the call
    client: str = ""  # the outside program that asked
    justification: str = ""  # why, in the words of whoever asked
    run_at: float | None = None  # when it is to run, if not at once
    schedule: str = ""  # the schedule that asked
    late_for: float | None = None  # when that was due, if it fired late

    @property
    def way(self) -> Way:
        """A program's call is still a program's when a person proposes it again."""
        if self.schedule:
            return Way.SCHEDULE
        return Way.API if self.client else Way.SLACK


@dataclass(frozen=True, slots=True)
class Call:
    """One proposed use of a tool. If people must approve it, or it writes, it is a request."""

    id: int
    origin: Origin
    link: Link | None
    linked_id: int | None
    tool: str
    is_write: bool
    is_private: bool
    is_sheet: bool  # it has a write for each row of a table
    can_undo: bool
    proposed: Any  # the arguments as proposed, valid or not
    idempotency_key: str
    state: CallState
    latest: Revision | None  # its current revision; None if it never passed the gate
    approver_ids: tuple[str, ...]  # who could approve when last worked out; for display only
    decided_by: str | None
    result: Json | None  # {"output": …} or {"error": …}
    reason: Reason | None  # why it ended as it did
    hold: Reason | None  # why it cannot start or go on, although it is approved
    told: Json | None  # what the model got when the call's step was closed
    created_at: float
    started_at: float | None
    ended_at: float | None
    expires_at: float | None
    remind_at: float | None
    escalate_at: float | None
    escalated: bool
    deadline: float | None  # of whatever it is running; past that, the process is taken for dead
    sensitive: tuple[str, ...]  # fields that the log masks
    is_erased: bool
    plan_id: int | None = None  # the id of its plan's first call
    is_private_by_plan: bool = False  # only because another write of its plan is private
    content_digest: str | None = None  # of all that a program sent with it, to find a repeat
    is_paired: bool = False  # from storage format 1, where each write of a step had its own card
    start_at: float | None = None  # its origin's `run_at`, until that time has come
    start_by: float | None = None  # If it has not started by then, people are asked again.

    @property
    def request_id(self) -> int:
        return self.plan_id or self.id

    @property
    def revision(self) -> Revision:
        if self.latest is None:
            raise LookupError(f"call {self.id} never passed the gate")
        return self.latest

    @property
    def requester_id(self) -> str:
        return self.origin.requester_id

    @property
    def proposed_tool(self) -> str:
        """The tool that the `proposed` arguments are for."""
        return SHEET_TOOL if self.is_sheet else self.tool

    @property
    def has_card(self) -> bool:
        return self.latest is not None and (self.is_write or self.latest.terms is not None)

    @property
    def is_partly_done(self) -> bool:
        return self.reason is not None and self.reason.code is Code.SHEET_PARTLY_DONE

    @property
    def is_hidden(self) -> bool:
        """Even from those who approve the other writes of its plan."""
        return self.is_private and not self.is_private_by_plan

    @property
    def is_left_out(self) -> bool:
        return self.reason is not None and self.reason.code is Code.LEFT_OUT

    @property
    def was_stopped_by_plan(self) -> bool:
        return self.reason is not None and self.reason.code is Code.PLAN_STOPPED

    def has_expired(self, now: float) -> bool:
        """Once approved, a call waits for its time, however far off that is."""
        if self.start_at and self.state is CallState.APPROVED:
            return False
        return self.expires_at is not None and self.expires_at <= now

    def status(self, *, with_tool: bool = False) -> Reason:
        code = Code.IS_PARTLY_DONE if self.is_partly_done else Code[f"IS_{self.state.name}"]
        return code(request=f"#{self.id} ({self.tool})" if with_tool else f"#{self.id}")

    @property
    def seal(self) -> str:
        """Tells this revision from one of the same number in a replaced or restored database."""
        shown = self.revision
        bound = [self.idempotency_key, self.id, shown.number, shown.digest, shown.fingerprint]
        return hashlib.sha256(json.dumps([*bound, shown.preview]).encode()).hexdigest()[:16]


class Action(StrEnum):
    """What a click asks for."""

    APPROVE = "approve"
    DENY = "deny"
    EDIT = "edit"
    ACCEPT = "accept"  # the requester agrees to someone else's edit
    UNDO = "undo"
    HAPPENED = "happened"
    NOT_HAPPENED = "not_happened"
    RETRY = "retry"


@dataclass(frozen=True, slots=True)
class Click:
    call_id: int
    revision: int
    seal: str  # of the revision that the card showed
    user_id: str
    action: Action
    channel_id: str
    thread_ts: str | None
    message_ts: str
    reason: str = ""
    arguments: Json | None = None  # of an edit; in a plan, by call id, with None to leave one out
    id: int = 0

    @property
    def is_in_app_home(self) -> bool:
        return not self.message_ts


@dataclass(frozen=True, slots=True)
class Vote:
    user_id: str
    action: Action


@dataclass(frozen=True, slots=True)
class Charge:
    """What one write adds to one cap."""

    cap: str
    bucket: str
    amount: Decimal


@dataclass(frozen=True, slots=True)
class Card:
    """One copy of a call's card."""

    id: int
    call_id: int
    recipient: str  # a channel id or a user id
    conversation_id: int | None  # set on the copy in the requester's own thread
    channel_id: str | None
    thread_ts: str | None
    message_ts: str | None
    drawn: str  # a digest of what Slack shows now
    failed: bool
