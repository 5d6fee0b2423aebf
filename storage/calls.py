"""Calls and their revisions. Every change of state is conditional, and writes its audit entry."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, TypedDict, Unpack

from askfirst.storage.audit import Audit, Keep
from askfirst.storage.decoding import call_in, revision_in
from askfirst.storage.log import Filter
from askfirst.storage.masking import SAID, SENSITIVE, mask_of
from askfirst.storage.records import Call, CallState, Json, Link, Origin, Revision
from askfirst.storage.sql import (
    Moved,
    Row,
    Sql,
    Table,
    assignments,
    marks,
    pack,
    storable,
)

_SELECT = (
    "SELECT c.*, r.cause, r.arguments, r.fingerprint, r.description, r.preview, r.facts, r.rule, "
    "r.terms, r.editors, r.edited_by, r.warning "
    "FROM calls c LEFT JOIN revisions r ON r.call_id = c.id AND r.number = c.revision"
)
_UNSETTLED = "state IN ('pending', 'approved', 'running', 'unknown')"
_UNMOVED = "id = ? AND state = ? AND revision = ?"


class Changes(TypedDict, total=False):
    approver_ids: tuple[str, ...]
    decided_by: str | None
    result: Json | None
    note: str
    started_at: float | None
    ended_at: float | None
    expires_at: float | None
    remind_at: float | None
    escalate_at: float | None
    escalated: bool
    deadline: float | None
    approved_at: float | None


class Calls(Table):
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
        is_batch: bool,
        can_undo: bool,
        idempotency_key: str,
        sensitive: Sequence[str],
        words: str,
        **changes: Unpack[Changes],
    ) -> Call:
        row = await self._insert(
            "calls",
            **{name: getattr(origin, name) for name in Origin.__slots__},
            tool=storable(tool),
            is_write=is_write,
            is_private=is_private,
            is_batch=is_batch,
            can_undo=can_undo,
            proposed=pack(proposed),
            idempotency_key=idempotency_key,
            sensitive=pack(sensitive),
            state=state,
            revision=revision.number if revision else 0,
            digest=revision.digest if revision else None,
            created_at=self._sql.now,
            due_at=_due(state, dict(changes)),
            **_columns(changes),
        )
        call = call_in(row, revision)
        content = await self._store(call.id, revision) if revision else {"arguments": proposed}
        content |= {"turn": origin.turn_id, "link": origin.link, "linked": origin.linked_id}
        # The evidence for a write outlives its conversation, so it holds the words too.
        content |= {"is_write": is_write, "channel": origin.channel_id, "note": call.note}
        secrets = mask_of(call).values if sensitive else ()
        words = SENSITIVE if secrets else words  # they may hold more than this one call does
        self.record(call, "proposed", call.requester_id, **content, words=words if is_write else "")
        if secrets:
            await self._audit.erase_mentions(call.requester_id, origin.conversation_id, secrets)
        return call

    async def move(
        self,
        call: Call,
        state: CallState,
        *,
        event: str | None = None,
        actor: str | None = None,
        revision: Revision | None = None,
        approvers: Sequence[str] = (),
        **changes: Unpack[Changes],
    ) -> Call:
        """Change a call, provided that its state and revision are still as they were read."""
        timers = {name: getattr(call, name) for name in _TIMERS} | dict(changes)
        columns = _columns(changes) | {"state": state, "due_at": _due(state, timers)}
        if revision:
            columns |= {"revision": revision.number, "digest": revision.digest}
        moved = await self._update(call, columns, revision or call.latest)
        content = await self._store(call.id, revision) if revision else {}
        content |= {name: changes.get(name) for name in ("result", "note") if name in changes}
        content |= {"approvers": list(approvers)} if approvers else {}
        self.record(moved, event or state, actor, **content)
        return moved

    async def hold(self, call: Call) -> Call:
        """The call as it is now, provided that its state and revision are as they were read."""
        rows = await self._sql.rows(f"SELECT * FROM calls WHERE {_UNMOVED}", *_as_read(call))
        return _unless_moved(rows, call.latest)

    async def extend(self, call: Call, deadline: float | None) -> None:
        """Give a batch the deadline of the row that it is running."""
        self._sql.later("UPDATE calls SET deadline = ? WHERE id = ?", deadline, call.id)

    async def forbid_undos(self) -> None:
        self._sql.later("UPDATE calls SET can_undo = FALSE WHERE can_undo")

    async def tell(self, call: Call, told: Json) -> None:
        await self._update(call, {"told": pack(told)}, call.latest)

    def record(self, call: Call, event: str, actor: str | None, **content: Any) -> None:
        """Audit something that happened to a call."""
        if call.sensitive:
            mask = mask_of(call, beside=content)
            content |= {key: mask(content[key]) for key in content.keys() & SAID}
        self._audit.add(
            event,
            actor=actor,
            requester=call.requester_id,
            keep=Keep.AS_EVIDENCE if call.is_write else Keep.AS_TALK,
            conversation_id=call.origin.conversation_id,
            call_id=call.id,
            tool=call.tool,
            state=call.state,
            revision=call.latest.number if call.latest else None,
            **content,
        )

    async def find(self, call_id: int) -> Call | None:
        return next(iter(await self._where("c.id = ?", call_id)), None)

    async def get(self, call_id: int) -> Call:
        return (await self._where("c.id = ?", call_id))[0]

    async def of_turns(self, turn_ids: Sequence[int]) -> list[Call]:
        """The calls that the model proposed in these turns, in order."""
        return await self._where(
            f"turn_id IN ({marks(turn_ids)}) AND step_id IS NOT NULL ORDER BY c.id", *turn_ids
        )

    async def writes_beside(self, call: Call) -> list[Call]:
        """The other writes of this call's step, in order."""
        if not call.is_write or call.origin.step_id is None:
            return []
        return await self._where(
            "turn_id = ? AND step_id = ? AND is_write AND c.id <> ? ORDER BY c.id",
            call.origin.turn_id,
            call.origin.step_id,
            call.id,
        )

    async def following(self, call: Call, link: Link) -> Call | None:
        """The undo or the retry of this call that is open, or has taken effect."""
        linked = await self._where("linked_id = ? AND link = ? ORDER BY c.id DESC", call.id, link)
        return next((other for other in linked if other.state.may_take_effect), None)

    async def unsettled(self, digest: str) -> list[Call]:
        """Open and unknown calls with this tool and these arguments."""
        return await self._where(f"c.digest = ? AND {_UNSETTLED} ORDER BY c.id", digest)

    async def turned_down(self, turn_id: int, digest: str) -> Call | None:
        """An equal call, in any revision, that a person stopped in this turn."""
        found = await self._where(
            "c.id IN (SELECT id FROM calls WHERE turn_id = ? "
            "UNION SELECT call_id FROM turns WHERE id = ?) "
            "AND decided_by IS NOT NULL AND state IN ('denied', 'cancelled') "
            "AND EXISTS (SELECT 1 FROM revisions WHERE call_id = c.id AND digest = ?)",
            turn_id,
            turn_id,
            digest,
        )
        return next(iter(found), None)

    async def in_state(self, state: CallState, tool: str | None = None) -> list[Call]:
        if tool is None:
            return await self._where("state = ? ORDER BY c.id", state)
        return await self._where("state = ? AND tool = ? ORDER BY c.id", state, tool)

    async def next_of(self, tool: str) -> list[Call]:
        """A tool's unfinished batch, and then its approved calls."""
        return await self._where(
            "state IN ('approved', 'running') AND tool = ? AND (state = 'approved' OR is_batch) "
            "ORDER BY state DESC, c.id",
            tool,
        )

    async def waiting(self, user_id: str | None, limit: int, skip: int = 0) -> list[Call]:
        """Pending and unknown calls, oldest first: everyone's, or those that concern one person."""
        where = "state IN ('pending', 'unknown')"
        if user_id is None:
            return await self._where(f"{where} ORDER BY c.id LIMIT ? OFFSET ?", limit, skip)
        return await self._where(
            f"{where} AND (requester_id = ? OR approver_ids LIKE ?) ORDER BY c.id LIMIT ? OFFSET ?",
            *(user_id, f'%"{user_id}"%', limit, skip),
        )

    async def matching(self, wanted: Filter, limit: int, skip: int = 0) -> list[Call]:
        """Newest first."""
        where, values = _filtered(wanted)
        return await self._where(
            f"{where} ORDER BY c.id DESC LIMIT ? OFFSET ?", *values, limit, skip
        )

    async def write_ids(self, wanted: Filter, after: int, limit: int) -> list[int]:
        where, values = _filtered(wanted)
        sql = f"SELECT id FROM calls c WHERE {where} AND is_write AND id > ? ORDER BY id LIMIT ?"
        return [row[0] for row in await self._sql.rows(sql, *values, after, limit)]

    async def latest_write_ids(self, wanted: Filter, before: int | None, limit: int) -> list[int]:
        where, values = _filtered(wanted)
        sql = (
            f"SELECT id FROM calls c WHERE {where} AND is_write AND id < ? ORDER BY id DESC LIMIT ?"
        )
        return [row[0] for row in await self._sql.rows(sql, *values, before or 2**62, limit)]

    async def of_conversation(self, conversation_id: int) -> list[Call]:
        return await self._where("conversation_id = ? ORDER BY c.id", conversation_id)

    async def open_of(self, user_id: str) -> list[Call]:
        """Last first, so that ending one disturbs no later write of its step."""
        is_open = "state IN ('pending', 'approved', 'running')"
        return await self._where(f"{is_open} AND requester_id = ? ORDER BY c.id DESC", user_id)

    async def latest_writes_of(self, user_id: str, limit: int) -> list[Call]:
        return await self._where(
            "requester_id = ? AND is_write ORDER BY c.id DESC LIMIT ?", user_id, limit
        )

    async def overdue(self) -> list[Call]:
        return await self._where("state = 'running' AND deadline <= ?", self._sql.now)

    async def due(self, limit: int) -> list[Call]:
        return await self._where("due_at <= ? ORDER BY due_at LIMIT ?", self._sql.now, limit)

    async def count(self, state: CallState) -> int:
        rows = await self._sql.rows("SELECT COUNT(*) FROM calls WHERE state = ?", state)
        return int(rows[0][0])

    async def tools_with_approvals(self) -> list[str]:
        rows = await self._sql.rows(
            "SELECT DISTINCT tool FROM calls WHERE state = 'approved' OR state = 'running' AND "
            "is_batch"
        )
        return [row[0] for row in rows]

    async def _where(self, clause: str, *values: object) -> list[Call]:
        rows = await self._sql.rows(f"{_SELECT} WHERE {clause}", *values)
        return [call_in(row, revision_in(row) if row["revision"] else None) for row in rows]

    async def _update(self, call: Call, columns: Json, revision: Revision | None) -> Call:
        sql = f"UPDATE calls SET {assignments(columns)} WHERE {_UNMOVED} RETURNING *"
        return _unless_moved(
            await self._sql.rows(sql, *columns.values(), *_as_read(call)), revision
        )

    async def _store(self, call_id: int, revision: Revision) -> Json:
        """Insert a revision, and return what the audit log keeps of it."""
        values = {name: getattr(revision, name) for name in Revision.__slots__}
        values["terms"] = revision.terms and asdict(revision.terms)
        packed = ("arguments", "preview", "facts", "terms", "editors")
        columns = values | {name: pack(values[name]) for name in packed}
        self._append("revisions", call_id=call_id, created_at=self._sql.now, **columns)
        audited = ("cause", "arguments", "preview", "fingerprint", "rule", "terms", "warning")
        return {name: values[name] for name in audited}


_TIMERS = ("expires_at", "remind_at", "escalate_at")


def _as_read(call: Call) -> tuple[int, CallState, int]:
    return call.id, call.state, call.latest.number if call.latest else 0


def _unless_moved(rows: Sequence[Row], revision: Revision | None) -> Call:
    if not rows:
        raise Moved
    return call_in(rows[0], revision)


def _due(state: CallState, timers: Json) -> float | None:
    """When the call next needs the clock's attention."""
    running = {CallState.PENDING: _TIMERS, CallState.APPROVED: ("expires_at",)}.get(state, ())
    return min((timers[name] for name in running if timers.get(name)), default=None)


def _filtered(wanted: Filter) -> tuple[str, list[object]]:
    terms = {
        "requester_id = ?": wanted.user,
        "tool = ?": wanted.tool,
        "state = ?": wanted.state,
        "c.created_at >= ?": wanted.since,
        "c.created_at < ?": wanted.until,
    }
    given = {term: value for term, value in terms.items() if value is not None}
    return " AND ".join(given) or "TRUE", list(given.values())


def _columns(changes: Changes) -> Json:
    columns: Json = dict(changes)
    for name in columns.keys() & {"approver_ids", "result"}:
        columns[name] = pack(columns[name])
    if "note" in columns:
        columns["note"] = storable(columns["note"])
    return columns
