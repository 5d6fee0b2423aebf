"""Queries that find calls."""

from collections.abc import Sequence
from itertools import pairwise

from askfirst.storage.encoding import call_from, pack_reason, revision_from
from askfirst.storage.log import Filter, Log
from askfirst.storage.reasons import Code
from askfirst.storage.records import Call, CallState, Cause, Link
from askfirst.storage.requests import Edit, Request
from askfirst.storage.sql import Row, Table, by_name, placeholders, unpack

_FROM = "FROM calls c LEFT JOIN revisions r ON r.call_id = c.id AND r.number = c.revision"
_SELECT = (
    "SELECT c.*, r.cause, r.arguments, r.fingerprint, r.description, r.preview, r.facts, r.rule, "
    f"r.terms, r.editors, r.edited_by, r.warnings, r.title, r.statement, r.texts {_FROM}"
)
_UNSETTLED = "state IN ('pending', 'approved', 'running', 'unknown')"
# A plan's call waits for those before it to end, and for all of them to be approved.
_RUNNABLE = (
    "c.state IN ('approved', 'running') AND c.start_at IS NULL "
    "AND (c.state = 'approved' OR EXISTS "
    "(SELECT 1 FROM writes w WHERE w.state = 'waiting' AND w.call_id = c.id)) "
    "AND NOT EXISTS (SELECT 1 FROM calls p WHERE p.plan_id = c.plan_id AND (p.state || '' = "
    "'pending' OR p.id < c.id AND p.state || '' IN ('approved', 'running')))"
)


class CallQueries(Table):
    async def find(self, call_id: int) -> Call | None:
        return next(iter(await self._where("c.id = ?", call_id)), None)

    async def get(self, call_id: int) -> Call:
        return (await self._where("c.id = ?", call_id))[0]

    async def of_turns(self, turn_ids: Sequence[int]) -> list[Call]:
        """The calls that the model proposed in these turns, in order."""
        return await self._where(
            f"turn_id IN ({placeholders(turn_ids)}) AND via = 'model' ORDER BY c.id", *turn_ids
        )

    async def request_of(self, call: Call) -> Request:
        """This call as it is given, with the other calls of its plan as they are now."""
        if call.plan_id is None:
            return Request((call,))
        calls = await self._where("plan_id = ? ORDER BY c.id", call.plan_id)
        return Request(tuple(calls)).with_call(call)

    async def find_request(self, call_id: int) -> Request | None:
        """The request that holds this call, if the call passed the gate."""
        calls = await self._where(
            "c.id = ? OR plan_id = (SELECT plan_id FROM calls WHERE id = ?) ORDER BY c.id",
            *(call_id, call_id),
        )
        return Request(tuple(calls)) if calls and calls[0].latest else None

    async def get_request(self, call_id: int) -> Request:
        if (request := await self.find_request(call_id)) is None:
            raise LookupError(f"call {call_id} never passed the gate")
        return request

    async def edits(self, call: Call) -> list[Edit]:
        """Oldest first."""
        if call.revision.edited_by is None:
            return []
        sql = "SELECT cause, edited_by, arguments FROM revisions WHERE call_id = ? ORDER BY number"
        return [
            Edit(new["edited_by"], unpack(old["arguments"]), unpack(new["arguments"]))
            for old, new in pairwise(await self._sql.rows(sql, call.id))
            if new["cause"] == Cause.EDITED
        ]

    async def paired_with(self, call: Call) -> list[Call]:
        """The other writes of its step, in order, if they are from storage format 1."""
        if not call.is_paired:
            return []
        return await self._where(
            "turn_id = ? AND step_id = ? AND is_write AND c.id <> ? ORDER BY c.id",
            call.origin.turn_id,
            call.origin.step_id,
            call.id,
        )

    async def all_linked_to(self, call: Call, link: Link) -> list[Call]:
        return await self._where("linked_id = ? AND link = ? ORDER BY c.id DESC", call.id, link)

    async def linked_to(self, call: Call, link: Link) -> Call | None:
        """The undo or the retry of this call that is open, or has taken effect."""
        return next(
            (c for c in await self.all_linked_to(call, link) if c.state.may_take_effect), None
        )

    async def submitted_with(self, requester_id: str, key: str) -> Call | None:
        found = await self._where("requester_id = ? AND submission_key = ?", requester_id, key)
        return next(iter(found), None)

    async def unsettled(self, digests: Sequence[str]) -> list[tuple[str, Call]]:
        """The open and unknown calls that have one of these digests, or a write that has."""
        listed = placeholders(digests)
        rows = await self._sql.rows(
            f"SELECT digest, id FROM calls WHERE digest IN ({listed}) AND {_UNSETTLED} UNION "
            f"SELECT w.digest, call_id FROM writes w WHERE w.digest IN ({listed}) "
            "AND w.state || '' IN ('waiting', 'running', 'unknown') "  # Use the digest's index.
            f"AND EXISTS (SELECT 1 FROM calls WHERE id = call_id AND {_UNSETTLED}) ORDER BY 2",
            *digests,
            *digests,
        )
        return await self._with_calls(rows)

    async def denied_in_turn(self, turn_id: int | None) -> list[tuple[str, Call]]:
        """The digests of the revisions and writes that a person denied or stopped in a turn."""
        rows = await self._sql.rows(
            "WITH asked AS (SELECT id FROM calls WHERE turn_id = ? "
            "UNION SELECT call_id FROM turns WHERE id = ?), "
            "denied AS (SELECT id FROM calls WHERE id IN (SELECT id FROM asked) "
            "AND decided_by IS NOT NULL AND state || '' IN ('denied', 'cancelled')) "
            "SELECT digest, call_id FROM revisions WHERE call_id IN (SELECT id FROM denied) "
            "UNION SELECT digest, call_id FROM writes WHERE call_id IN (SELECT id FROM asked) "
            "AND (reason = ? OR call_id IN (SELECT id FROM denied))",
            *(turn_id, turn_id, pack_reason(Code.ROW_STOPPED())),
        )
        return await self._with_calls(rows)

    async def in_state(self, state: CallState) -> list[Call]:
        return await self._where("state = ? ORDER BY c.id", state)

    async def runnable(self, tool: str | None = None, call_id: int | None = None) -> list[Call]:
        """Approved calls with something left to start. Those that have begun come first."""
        terms, values = _given({"tool = ?": tool, "c.id = ?": call_id})
        where = " AND ".join([_RUNNABLE, *terms])
        return await self._where(f"{where} ORDER BY state DESC, c.id", *values)

    async def runnable_tools(self) -> list[str]:
        rows = await self._sql.rows(f"SELECT DISTINCT tool FROM calls c WHERE {_RUNNABLE}")
        return [row[0] for row in rows]

    async def tools_held_by_outage(self) -> list[str]:
        """A pause is left out, since resuming wakes the tools itself."""
        rows = await self._sql.rows(
            "SELECT DISTINCT tool FROM calls WHERE state IN ('approved', 'running') "
            "AND hold NOT IN ('', ?)",
            pack_reason(Code.PAUSED()),
        )
        return [row[0] for row in rows]

    async def held_past_their_time(self) -> list[int]:
        """The ids of calls for a later time that are still on hold when it is too late to start."""
        return await self._column(
            "SELECT id FROM calls WHERE state = 'approved' AND hold <> '' AND start_by < ?",
            self._sql.now,
        )

    async def with_undo(self, limit: int) -> list[Call]:
        return await self._where("state = 'done' AND can_undo ORDER BY c.id DESC LIMIT ?", limit)

    async def waiting(
        self, user_id: str | None, limit: int, skip: int = 0, *, only_held: bool = False
    ) -> list[Call]:
        """A call of each open or unknown request, oldest first: everyone's, or one person's."""
        kinds = "hold <> ''" if only_held else "(is_write OR terms IS NOT NULL OR hold <> '')"
        where, values = f"{_UNSETTLED} AND {kinds}", list[str]()
        if user_id:
            where += " AND (requester_id = ? OR approver_ids LIKE ?)"
            values = [user_id, f'%"{user_id}"%']
        firsts = f"SELECT MIN(c.id) {_FROM} WHERE {where} GROUP BY COALESCE(plan_id, c.id)"
        return await self._where(
            f"c.id IN ({firsts}) ORDER BY c.id LIMIT ? OFFSET ?", *values, limit, skip
        )

    async def matching(
        self, wanted: Filter, limit: int, skip: int = 0, *, writes: bool = False
    ) -> list[Call]:
        """Newest first."""
        where, values = _writes(wanted) if writes else await self._logged(wanted)
        return await self._where(
            f"{where} ORDER BY c.id DESC LIMIT ? OFFSET ?", *values, limit, skip
        )

    async def write_ids(self, wanted: Filter, after: int, limit: int) -> list[int]:
        where, values = _writes(wanted)
        sql = f"SELECT id FROM calls c WHERE {where} AND id > ? ORDER BY id LIMIT ?"
        return [row[0] for row in await self._sql.rows(sql, *values, after, limit)]

    async def latest_write_ids(self, wanted: Filter, before: int | None, limit: int) -> list[int]:
        where, values = _writes(wanted)
        sql = f"SELECT id FROM calls c WHERE {where} AND id < ? ORDER BY id DESC LIMIT ?"
        return [row[0] for row in await self._sql.rows(sql, *values, before or 2**62, limit)]

    async def as_proposed(self, since: float, after: int, limit: int) -> list[Call]:
        """Oldest first, each with its first revision in place of its current one."""
        select = _SELECT.replace("r.number = c.revision", "r.number = 1")
        sql = f"{select} WHERE c.id > ? AND c.created_at >= ? ORDER BY c.id LIMIT ?"
        return _calls(await self._sql.rows(sql, after, since, limit))

    async def sheets_among(self, call_ids: Sequence[int]) -> list[Call]:
        return await self._where(f"is_sheet AND c.id IN ({placeholders(call_ids)})", *call_ids)

    async def of_conversation(self, conversation_id: int) -> list[Call]:
        return await self._where("conversation_id = ? ORDER BY c.id", conversation_id)

    async def open_of(self, user_id: str) -> list[Call]:
        """Last first, so that ending one disturbs no later write that is paired with it."""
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
        """A plan counts once."""
        sql = "SELECT COUNT(DISTINCT COALESCE(plan_id, id)) FROM calls WHERE state = ?"
        return int((await self._sql.rows(sql, state))[0][0])

    async def _with_calls(self, rows: Sequence[Row]) -> list[tuple[str, Call]]:
        calls = {call_id: await self.get(call_id) for call_id in {row[1] for row in rows}}
        return [(digest, calls[call_id]) for digest, call_id in rows]

    async def _where(self, clause: str, *values: object) -> list[Call]:
        return _calls(await self._sql.rows(f"{_SELECT} WHERE {clause}", *values))

    async def _logged(self, wanted: Filter) -> tuple[str, list[object]]:
        """Calls that have an entry of this person's in this period, as the log finds entries."""
        terms, values = _given({"tool = ?": wanted.tool, "state = ?": wanted.state})
        if wanted.user or wanted.since is not None or wanted.until is not None:
            period, times = _given({"at + 0 >= ?": wanted.since, "at + 0 < ?": wanted.until})
            span = [*await Log(self._sql).span(wanted), *times]
            # `+ 0` keeps the database from choosing the index of times over that of numbers.
            where = " AND ".join(["seq >= ?", "seq < ?", *period])
            entries = f"SELECT call_id FROM audit WHERE {where}"
            if wanted.user:
                entries = f"{entries} AND actor = ? UNION {entries} AND requester = ?"
            terms.append(f"c.id IN ({entries})")
            values += [*span, wanted.user] * 2 if wanted.user else span
        return " AND ".join(terms) or "TRUE", values


def _calls(rows: Sequence[Row]) -> list[Call]:
    return [call_from(r, revision_from(r) if r["revision"] else None) for r in map(by_name, rows)]


def _writes(wanted: Filter) -> tuple[str, list[object]]:
    """A sheet is in a state if any of its rows is. A row that waits is in the request's state."""
    terms, values = _given(
        {
            "requester_id = ?": wanted.user,
            "tool = ?": wanted.tool,
            "c.created_at >= ?": wanted.since,
            "c.created_at < ?": wanted.until,
        }
    )
    if wanted.state:
        terms.append(
            "CASE WHEN is_sheet AND revision > 0 THEN EXISTS (SELECT 1 FROM writes b "
            "WHERE b.call_id = c.id AND ? = CASE WHEN b.state <> 'waiting' THEN b.state "
            "WHEN c.state = 'running' THEN 'approved' ELSE c.state END) ELSE c.state = ? END"
        )
        values += [wanted.state, wanted.state]
    return " AND ".join(["is_write", *terms]), values


def _given(terms: dict[str, object]) -> tuple[list[str], list[object]]:
    given = {term: value for term, value in terms.items() if value is not None}
    return list(given), list(given.values())
