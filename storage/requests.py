"""A request: what people approve on one card. It is one call, or the calls of a plan."""

import hashlib
from dataclasses import dataclass

from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import Call, CallState, Card, Json


@dataclass(frozen=True, slots=True)
class Edit:
    editor: str
    old: Json  # the arguments
    new: Json


@dataclass(frozen=True, slots=True)
class Request:
    """Each call keeps its own number, state, revisions and votes. The request's follow from them.

    A plan's call is approved once its own rule is met, but runs only when every call's is.
    """

    calls: tuple[Call, ...]  # in the order in which they run

    @property
    def first(self) -> Call:
        """It has the request's number, and its cards."""
        return self.calls[0]

    @property
    def id(self) -> int:
        return self.first.id

    @property
    def requester_id(self) -> str:
        return self.first.requester_id

    @property
    def is_plan(self) -> bool:
        return len(self.calls) > 1

    @property
    def open(self) -> list[Call]:
        return [call for call in self.calls if call.state.is_open]

    def in_state(self, *states: CallState) -> list[Call]:
        return [call for call in self.calls if call.state in states]

    def get(self, call_id: int) -> Call:
        return next(call for call in self.calls if call.id == call_id)

    def with_call(self, changed: Call) -> "Request":
        return Request(tuple(changed if call.id == changed.id else call for call in self.calls))

    @property
    def current(self) -> Call:
        """The call that says where the request stands: what it waits for, or what stopped it."""
        if not self.is_plan:
            return self.first
        kept = [call for call in self.calls if not call.is_left_out] or self.calls
        stopped = [c for c in kept if c.state is not CallState.DONE or c.is_partly_done]
        causes = [call for call in stopped if not call.was_stopped_by_plan]
        waiting = self.in_state(CallState.PENDING) or self.open or self.in_state(CallState.UNKNOWN)
        return (waiting or causes or stopped or kept)[0]

    @property
    def state(self) -> CallState:
        return self.current.state

    @property
    def is_partly_done(self) -> bool:
        if self.open or self.state is CallState.UNKNOWN:
            return False
        is_cut_short = self.state is not CallState.DONE and bool(self.in_state(CallState.DONE))
        return is_cut_short or self.current.is_partly_done

    def status(self) -> Reason:
        code = Code.IS_PARTLY_DONE if self.is_partly_done else Code[f"IS_{self.state.name}"]
        return code(request=f"#{self.id}")

    @property
    def revision(self) -> int:
        """Calls that are revised together all take the next number after this one."""
        return max(call.revision.number for call in self.calls)

    @property
    def expires_at(self) -> float | None:
        return min((call.expires_at for call in self.open if call.expires_at), default=None)

    @property
    def waits_until(self) -> float | None:
        """The time for which it was asked, until that has come."""
        return next((call.start_at for call in self.open), None)

    @property
    def is_approved_for_later(self) -> bool:
        return self.state is CallState.APPROVED and self.waits_until is not None

    def has_missed_its_time(self, now: float) -> bool:
        has_begun = any(call.started_at for call in self.calls)
        return not has_begun and any(call.start_by and call.start_by < now for call in self.open)

    def seal(self, viewer: str | None) -> str:
        """A plan's seal also covers which of its calls this person is shown."""
        if not self.is_plan:
            return self.first.seal
        shown = [f"{call.seal}:{self.shows(call, viewer)}" for call in self.calls]
        return hashlib.sha256(" ".join(shown).encode()).hexdigest()[:16]

    def shows(self, call: Call, viewer: str | None) -> bool:
        """A private call is only for its requester, and for those who can approve it now."""
        if not call.is_private or viewer in (call.requester_id, *call.approver_ids):
            return True
        return not call.is_hidden and any(viewer in c.approver_ids for c in self.calls)

    def shows_all(self, viewer: str | None) -> bool:
        return all(self.shows(call, viewer) for call in self.calls)

    def shows_any(self, viewer: str | None) -> bool:
        return any(self.shows(call, viewer) for call in self.calls)

    def viewer_of(self, card: Card) -> str:
        """A private request's own thread is in its requester's direct messages."""
        return card.recipient if card.conversation_id is None else self.requester_id
