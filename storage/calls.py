"""Changing calls. Every change of state is conditional, and writes its audit entry."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, TypedDict, Unpack

from askfirst.language.stored import texts_in
from askfirst.storage.annotations import Annotation, Annotations
from askfirst.storage.audit import Audit, Keep
from askfirst.storage.call_queries import CallQueries
from askfirst.storage.encoding import call_from, pack_reason, pack_terms
from askfirst.storage.masking import CONTENT_KEYS, SENSITIVE, mask_of
from askfirst.storage.reasons import Reason, words
from askfirst.storage.records import Call, CallState, Job, Json, Link, Origin, Revision
from askfirst.storage.requests import Request
from askfirst.storage.sheet_masking import sheet_mask_of
from askfirst.storage.sql import Conflict, Row, Sql, assignments, by_name, pack, storable

NEW_PLAN = 0  # as a `plan_id`: the call is its plan's first
_UNCHANGED = "id = ? AND state = ? AND revision = ?"


class Changes(TypedDict, total=False):
    approver_ids: tuple[str, ...]
    decided_by: str | None
    result: Json | None
    reason: Reason | None
    hold: Reason | None
    link: Link | None
    linked_id: int | None
    can_undo: bool
    idempotency_key: str
    started_at: float | None
    ended_at: float | None
    expires_at: float | None
    remind_at: float | None
    escalate_at: float | None
    escalated: bool
    deadline: float | None
    approved_at: float | None
    plan_id: int | None
    is_private_by_plan: bool
    content_digest: str | None
    start_at: float | None
    start_by: float | None


class Calls(CallQueries):
    def __init__(self, sql: Sql, audit: Audit) -> None:
        super().__init__(sql)
        self._audit = audit

    async def add(
        self,
        origin: Origin,
        tool: str,
        proposed: Any,
        state: CallState,
        revision: Revision | None,
        *,
        is_write: bool,
        is_private: bool,
        is_sheet: bool,
        submission_key: str | None,
        sensitive: Sequence[str],
        message: str,
        annotations: Sequence[Annotation] = (),
        **changes: Unpack[Changes],
    ) -> Call:
        """`message` is what the requester said."""
        row = await self._insert(
            "calls",
            **{name: getattr(origin, name) for name in Origin.__slots__}
            | {"justification": storable(origin.justification)},
            tool=storable(tool),
            is_write=is_write,
            is_private=is_private,
            is_sheet=is_sheet,
            proposed=pack(proposed),
            submission_key=submission_key,
            sensitive=pack(sensitive),
            state=state,
            revision=revision.number if revision else 0,
            digest=revision.digest if revision else None,
            created_at=self._sql.now,
            due_at=_due(state, dict(changes)),
            **_columns(changes),
        )
        call = call_from(by_name(row), revision)
        if call.plan_id == NEW_PLAN:
            call = await self._update(call, {"plan_id": call.id}, revision)
        content = await self._store(call, annotations) if revision else {"arguments": proposed}
        content |= {"plan": call.plan_id} if call.plan_id else {}
        content |= {"turn": origin.turn_id, "link": call.link, "linked": call.linked_id}
        content |= {"is_write": is_write, "channel": origin.channel_id, "via": origin.via}
        given = {"client": origin.client, "schedule": origin.schedule, "run_at": origin.run_at}
        content |= {name: value for name, value in given.items() if value}
        content |= _explained(call.reason)
        # The evidence for a write outlives its conversation, so it holds the message too. If the
        # call has a sensitive value, the message may have more of them, and is left out.
        secrets = mask_of(call).values if sensitive else ()
        message = SENSITIVE if secrets else message
        if origin.justification:
            content["justification"] = SENSITIVE if secrets else origin.justification
        self.audit(
            call,
            "proposed",
            call.requester_id,
            **content,
            words=message if is_write or origin.client else "",
        )
        # A message can quote any cell of a sheet, in any spelling.
        sheet_mask = sheet_mask_of(call)
        turn_id = origin.turn_id if sheet_mask and sheet_mask.has_sensitive_column else None
        if secrets or turn_id:
            await self._audit.erase_mentions(
                call.requester_id, origin.conversation_id, secrets, turn_id
            )
        return call

    async def move(
        self,
        call: Call,
        state: CallState,
        *,
        event: str | None = None,
        actor: str | None = None,
        revision: Revision | None = None,
        annotations: Sequence[Annotation] = (),
        approvers: Sequence[str] = (),
        **changes: Unpack[Changes],
    ) -> Call:
        """Change a call. Raises Conflict unless its state and revision are as they were read."""
        timers = {name: getattr(call, name) for name in (*_TIMERS, "hold")} | dict(changes)
        columns = _columns(changes) | {"state": state, "due_at": _due(state, timers)}
        if revision:
            columns |= {"revision": revision.number, "digest": revision.digest}
        moved = await self._update(call, columns, revision or call.latest)
        content = await self._store(moved, annotations) if revision else {}
        if "result" in changes:
            content |= {"result": changes["result"], **_explained(moved.reason)}
        elif changes.get("hold"):
            content |= _explained(moved.hold)
        content |= {"approvers": list(approvers)} if approvers else {}
        self.audit(moved, event or state, actor, **content)
        if call.origin.schedule and not state.is_open:
            self._sql.wake(Job.FIRE, call.origin.schedule)  # It counts its failures.
        return moved

    async def reread(self, call: Call) -> Call:
        """The call as it is now. Raises Conflict unless its state and revision are unchanged."""
        rows = await self._sql.rows(f"SELECT * FROM calls WHERE {_UNCHANGED}", *_as_read(call))
        return _unless_changed(rows, call.latest)

    async def reread_request(self, request: Request) -> Request:
        return Request(tuple([await self.reread(call) for call in request.calls]))

    async def set_deadline(self, call: Call, deadline: float) -> None:
        self._sql.defer("UPDATE calls SET deadline = ? WHERE id = ?", deadline, call.id)

    async def clear_deadline(self, call: Call) -> None:
        """Unless another row of the sheet is still running."""
        self._sql.defer(
            "UPDATE calls SET deadline = NULL WHERE id = ? AND NOT EXISTS "
            "(SELECT 1 FROM writes WHERE state = 'running' AND call_id = ?)",
            *(call.id, call.id),
        )

    async def forbid_undos(self) -> None:
        self._sql.defer("UPDATE calls SET can_undo = FALSE WHERE can_undo")

    async def set_told(self, call: Call, told: Json) -> None:
        await self._update(call, {"told": pack(told)}, call.latest)

    def audit(self, call: Call, event: str, actor: str | None, **content: Any) -> None:
        """Audit something that happened to a call."""
        content["revision"] = call.latest.number if call.latest else None
        if sheet_mask := sheet_mask_of(call):
            content = sheet_mask.entry(content)
        if call.sensitive:
            mask = mask_of(call, beside=content)
            content |= {key: mask(content[key]) for key in content.keys() & CONTENT_KEYS}
        self._audit.add(
            event,
            actor=actor,
            requester=call.requester_id,
            keep=Keep.AS_WRITE if call.is_write else Keep.AS_CONVERSATION,
            conversation_id=call.origin.conversation_id,
            call_id=call.id,
            tool=call.tool,
            state=call.state,
            **content,
        )

    async def _update(self, call: Call, columns: Json, revision: Revision | None) -> Call:
        sql = f"UPDATE calls SET {assignments(columns)} WHERE {_UNCHANGED} RETURNING *"
        return _unless_changed(
            await self._sql.rows(sql, *columns.values(), *_as_read(call)), revision
        )

    async def _store(self, call: Call, annotations: Sequence[Annotation]) -> Json:
        """Insert a call's new revision, and return what the audit log keeps of it."""
        revision = call.revision
        values = {name: getattr(revision, name) for name in Revision.__slots__}
        packed = {name: pack(values[name]) for name in ("arguments", "preview", "facts", "editors")}
        packed["terms"] = pack_terms(revision.terms)
        packed["warnings"] = pack([warning.to_json() for warning in revision.warnings])
        packed |= {name: storable(values[name]) for name in ("title", "statement")}
        shown_rule = "" if revision.terms else revision.rule
        packed["texts"] = pack(
            texts_in([revision.preview, revision.title, revision.description, shown_rule])
        )
        self._append("revisions", call_id=call.id, created_at=self._sql.now, **values | packed)
        await Annotations(self._sql).add(call, annotations)
        audited = ("cause", "arguments", "preview", "fingerprint", "rule")
        content = {name: values[name] for name in audited} | {
            "terms": revision.terms and asdict(revision.terms),
            "warning": words(*revision.warnings),
        }
        if annotations:
            content["annotations"] = [each.for_audit() for each in annotations]
        return content


_TIMERS = ("expires_at", "remind_at", "escalate_at", "start_at")


def _as_read(call: Call) -> tuple[int, CallState, int]:
    return call.id, call.state, call.latest.number if call.latest else 0


def _unless_changed(rows: Sequence[Row], revision: Revision | None) -> Call:
    if not rows:
        raise Conflict
    return call_from(by_name(rows[0]), revision)


def _due(state: CallState, timers: Json) -> float | None:
    """The time of the call's next timer. A sheet that is held halfway can still expire."""
    active: Sequence[str] = ()
    if state is CallState.PENDING:
        active = _TIMERS
    elif state is CallState.APPROVED or timers.get("hold"):
        active = ("start_at",) if timers.get("start_at") else ("expires_at",)
    return min((timers[name] for name in active if timers.get(name)), default=None)


def _columns(changes: Changes) -> Json:
    columns: Json = dict(changes)
    for name in columns.keys() & {"approver_ids", "result"}:
        columns[name] = pack(columns[name])
    for name in columns.keys() & {"reason", "hold"}:
        columns[name] = pack_reason(columns[name])
    return columns


def _explained(reason: Reason | None) -> Json:
    """A reason as the audit log keeps it."""
    return {"note": str(reason), "code": reason.code.name.lower()} if reason else {"note": ""}
