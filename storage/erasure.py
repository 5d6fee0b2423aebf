"""Erasing what people and tools said, by age or by person. Ids, states and times stay."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

from askfirst.storage.audit import Audit, Keep
from askfirst.storage.encoding import pack_reason, unpack_reason
from askfirst.storage.log import Filter, Log
from askfirst.storage.reasons import Code
from askfirst.storage.sql import Sql, Table, compact_json, pack, placeholders

BATCH = 500
_ERASED_RESULT = pack({"error": "This has been erased."})
_FEW = 100  # calls or turns of one person, each of which may have cards to redraw
_ENDED = "state NOT IN ('pending', 'approved', 'running')"
_SETTLED = "state NOT IN ('pending', 'approved', 'running', 'unknown')"
# Left out: other people's votes on this person's requests, and edits, which are evidence.
_ENTRIES_OF_PERSON = (
    "seq IN (SELECT seq FROM audit WHERE actor = ? AND seq > {after:d} AND event <> 'revised' "
    "UNION SELECT seq FROM audit WHERE requester = ? AND seq > {after:d} "
    "AND event NOT LIKE 'voted%')"
)
_ALL_ENTRIES_OF_PERSON = _ENTRIES_OF_PERSON.format(after=0)
_DENIED_BY = "decided_by = ? AND state = 'denied'"
# These reasons hold only numbers, and a plan's receipt needs them.
_PLACE_IN_PLAN = """reason = '{"code":"left_out"}' OR reason LIKE '{"code":"plan_stopped"%'"""
_INPUTS = ("clicks", "forms", "feedback")
_RECORDED = """reason LIKE '{"code":"recorded_%'"""
# The calls whose outcome a person recorded, and whose reason still has that person's name.
_CALLS_NAMING_PERSON = (
    f"SELECT DISTINCT call_id FROM writes WHERE {_RECORDED} AND call_id IN (SELECT call_id "
    "FROM audit WHERE actor = ? AND event IN ('settled', 'rows done', 'rows failed'))"
)
_WITHOUT_NAME = {
    Code.RECORDED_DONE: Code.NAME_ERASED_DONE(),
    Code.RECORDED_FAILED: Code.NAME_ERASED_FAILED(),
}


@dataclass(frozen=True)
class PersonalData:
    """Counts of what is stored about one person and can be erased."""

    messages: int
    files: int
    reads: int
    writes: int
    open_requests: int
    votes: int  # on others' requests
    outcomes: int  # unknown outcomes that they recorded, and that still name them
    inputs: int
    entries: int
    schedules: int = 0

    @property
    def is_empty(self) -> bool:
        return not any(astuple(self))


@dataclass(frozen=True)
class Batch:
    """Some of a person's history, by id."""

    calls: Sequence[int] = ()
    turns: Sequence[int] = ()
    entries: Sequence[int] = ()


@dataclass(frozen=True)
class History:
    """What takes long to find, and so is read before any transaction of an erasure."""

    batches: Sequence[Batch]  # the older part, which nothing is working on
    named_in: Sequence[int]  # the calls whose outcome the person recorded

    @property
    def last_entry(self) -> int:
        return max((batch.entries[-1] for batch in self.batches if batch.entries), default=0)


class Erasure(Table):
    def __init__(self, sql: Sql, audit: Audit) -> None:
        super().__init__(sql)
        self._audit = audit

    async def older_than(self, cutoff: float, keep: Keep) -> bool:
        """Erase one batch of conversations or of writes. Returns whether there was any."""
        is_write = keep is Keep.AS_WRITE
        calls = await self._column(
            f"SELECT id FROM calls WHERE is_erased = FALSE AND is_write = ? AND created_at < ? "
            f"AND {_SETTLED} LIMIT {BATCH}",
            is_write,
            cutoff,
        )
        if calls:
            self._erase_calls(f"id IN ({placeholders(calls)})", *calls)
        old = "SELECT id FROM turns WHERE NOT is_erased AND created_at < ? AND state = 'done'"
        turns = [] if is_write else await self._column(f"{old} LIMIT {BATCH}", cutoff)
        if turns:
            self._erase_turns(f"id IN ({placeholders(turns)})", *turns)
        _, end = await Log(self._sql).span(Filter(until=cutoff))
        entries = await self._audit.erase(
            "seq IN (SELECT seq FROM audit_content JOIN audit a USING (seq) WHERE keep = ? "
            "AND seq < ? AND at + 0 < ? "  # `+ 0` keeps the index of times out of the plan.
            f"AND NOT EXISTS (SELECT 1 FROM calls WHERE id = a.call_id AND NOT ({_SETTLED})) "
            f"LIMIT {BATCH * 4})",
            int(keep),
            end,
            cutoff,
            why="retention",
        )
        return bool(calls or turns or entries)

    async def personal_data(self, user_id: str) -> PersonalData:
        async def count(rows: str) -> int:
            values = [user_id] * rows.count("?")
            return int((await self._sql.rows(f"SELECT COUNT(*) FROM {rows}", *values))[0][0])

        own = "requester_id = ? AND NOT is_erased"
        return PersonalData(
            messages=await count(f"turns WHERE {own} AND call_id IS NULL"),
            files=await count(
                f"material WHERE author_id = ? OR turn_id IN (SELECT id FROM turns WHERE {own})"
            ),
            reads=await count(f"calls WHERE {own} AND NOT is_write"),
            writes=await count(f"calls WHERE {own} AND is_write"),
            open_requests=await count(
                f"calls WHERE {own} AND state IN ('pending', 'approved', 'running')"
            ),
            votes=await count(
                "audit JOIN audit_content USING (seq) "
                "WHERE actor = ? AND requester <> ? AND event LIKE 'voted%'"
            ),
            outcomes=await count(f"({_CALLS_NAMING_PERSON}) named"),
            inputs=sum([await count(f"{table} WHERE user_id = ?") for table in _INPUTS]),
            schedules=await count("schedules WHERE owner = ? AND is_personal"),
            entries=await count(
                f"audit_content WHERE keep < {Keep.ALWAYS:d} AND {_ALL_ENTRIES_OF_PERSON}"
            ),
        )

    async def has_entries_of(self, user_id: str) -> bool:
        sql = "SELECT 1 FROM audit WHERE actor = ? OR requester = ? LIMIT 1"
        return bool(await self._sql.rows(sql, user_id, user_id))

    async def calls_quoting(self, user_id: str) -> list[int]:
        """The calls whose cards show this person's reason for a denial, or something from their
        messages and reads."""
        denied = f"SELECT id FROM calls WHERE {_DENIED_BY} AND reason <> ''"
        annotated = " UNION ".join(
            f"SELECT call_id FROM annotations WHERE source_{kind}_id IN "
            f"(SELECT id FROM {kind}s WHERE requester_id = ?)"
            for kind in ("call", "turn")
        )
        return await self._column(f"{denied} UNION {annotated}", *[user_id] * 3)

    async def history_of(self, user_id: str) -> History:
        async def chunks(sql: str, size: int) -> list[list[int]]:
            ids = await self._column(sql, *[user_id] * sql.count("?"))
            return [ids[start : start + size] for start in range(0, len(ids) - size, size)]

        own = "requester_id = ? AND NOT is_erased"
        calls = await chunks(f"SELECT id FROM calls WHERE {own} AND {_ENDED} ORDER BY id", _FEW)
        turns = await chunks(
            f"SELECT id FROM turns WHERE {own} AND state = 'done' ORDER BY id", _FEW
        )
        entries = f"SELECT seq FROM audit_content WHERE {_ALL_ENTRIES_OF_PERSON} ORDER BY seq"
        batches = [
            *(Batch(turns=ids) for ids in turns),
            *(Batch(calls=ids) for ids in calls),
            *(Batch(entries=ids) for ids in await chunks(entries, BATCH)),
        ]
        return History(batches, await self._column(_CALLS_NAMING_PERSON, user_id))

    async def calls_showing(self, batch: Batch) -> list[int]:
        """The calls whose cards show something of the batch."""
        calls, turns = placeholders(batch.calls), placeholders(batch.turns)
        return await self._column(
            f"SELECT id FROM calls c WHERE id IN ({calls}) AND EXISTS "
            "(SELECT 1 FROM cards WHERE call_id = COALESCE(c.plan_id, c.id)) "
            f"UNION SELECT call_id FROM annotations WHERE source_call_id IN ({calls}) "
            f"UNION SELECT call_id FROM annotations WHERE source_turn_id IN ({turns})",
            *(*batch.calls, *batch.calls, *batch.turns),
        )

    async def of_batch(self, batch: Batch, actor: str | None) -> None:
        if batch.calls:
            self._erase_calls(f"id IN ({placeholders(batch.calls)})", *batch.calls)
        if batch.turns:
            self._erase_turns(f"id IN ({placeholders(batch.turns)})", *batch.turns)
        if batch.entries:
            which = f"seq IN ({placeholders(batch.entries)})"
            await self._audit.erase(which, *batch.entries, why="forget", actor=actor)

    async def of_person(self, user_id: str, history: History, actor: str | None) -> None:
        """All that the history's batches have left."""
        self._erase_calls("requester_id = ? AND NOT is_erased", user_id)
        self._erase_turns("requester_id = ? AND NOT is_erased", user_id)
        self._sql.defer(
            "UPDATE turns SET outcome = ? "
            f"WHERE call_id IN (SELECT id FROM calls WHERE {_DENIED_BY})",
            *(_ERASED_RESULT, user_id),
        )
        denied = pack({"error": "The request was denied; nothing ran."})
        self._sql.defer(
            "UPDATE calls SET reason = '', result = ?, "
            f"told = CASE WHEN told IS NOT NULL THEN ? END WHERE {_DENIED_BY}",
            *(denied, denied, user_id),
        )
        if history.named_in:
            await self._erase_name_on_outcomes(history.named_in)
        self._sql.defer("DELETE FROM schedules WHERE owner = ? AND is_personal", user_id)
        for table in ("calls", "turns"):  # Only a name that they chose has a "#".
            named = "requester_id = ? AND schedule LIKE ?"
            self._sql.defer(
                f"UPDATE {table} SET schedule = '(erased)' WHERE {named}", user_id, "%#%"
            )
        self._sql.defer("DELETE FROM material WHERE author_id = ?", user_id)
        for table in (*_INPUTS, "homes", "home_cards", "tokens"):
            self._sql.defer(f"DELETE FROM {table} WHERE user_id = ?", user_id)
        entries = _ENTRIES_OF_PERSON.format(after=history.last_entry)
        await self._audit.erase(entries, user_id, user_id, why="forget", actor=actor)

    async def _erase_name_on_outcomes(self, call_ids: Sequence[int]) -> None:
        """Erase the name from the reason, and from the results that quote the reason."""
        which = f"{_RECORDED} AND call_id IN ({placeholders(call_ids)})"
        sql = f"SELECT DISTINCT call_id, reason FROM writes WHERE {which}"
        for call_id, stored in await self._sql.rows(sql, *call_ids):
            if (named := unpack_reason(stored)) is None:
                continue
            nameless = _WITHOUT_NAME[named.code]
            reasons = (stored, pack_reason(nameless))
            texts = [compact_json(str(reason))[1:-1] for reason in (named, nameless)]
            for table, key, column, old_and_new in (
                ("writes", "call_id", "reason", reasons),
                ("calls", "id", "reason", reasons),
                ("calls", "id", "result", texts),
                ("calls", "id", "told", texts),
                ("turns", "call_id", "outcome", texts),
            ):
                self._sql.defer(
                    f"UPDATE {table} SET {column} = replace({column}, ?, ?) WHERE {key} = ?",
                    *(*old_and_new, call_id),
                )

    def _erase_calls(self, which: str, *values: object) -> None:
        # An unknown write keeps its digest, which is what stops it from being proposed again.
        self._sql.defer(
            "UPDATE writes SET arguments = '{}', preview = NULL, facts = '{}', reason = '', "
            "actual = NULL, digest = CASE WHEN state = 'unknown' THEN digest ELSE '' END, "
            "record = CASE WHEN state IN ('running', 'unknown') THEN record END "
            f"WHERE call_id IN (SELECT id FROM calls WHERE {which})",
            *values,
        )
        self._sql.defer(
            "UPDATE revisions SET arguments = '{}', preview = NULL, facts = '{\"args\":{}}', "
            "digest = '', statement = '', texts = NULL "
            f"WHERE call_id IN (SELECT id FROM calls WHERE {which})",
            *values,
        )
        calls = f"(SELECT id FROM calls WHERE {which})"
        for table in ("annotations", "saved_rows"):
            self._sql.defer(f"DELETE FROM {table} WHERE call_id IN {calls}", *values)
        self._erase_annotations_from(f"source_call_id IN {calls}", *values)
        self._sql.defer(
            "UPDATE calls SET is_erased = TRUE, can_undo = FALSE, proposed = '{}', "
            "justification = '', "
            "content_digest = CASE WHEN state = 'unknown' THEN content_digest END, "
            f"reason = CASE WHEN {_PLACE_IN_PLAN} THEN reason ELSE '' END, "
            "result = ?, told = ?, digest = CASE WHEN state = 'unknown' THEN digest END "
            f"WHERE {which}",
            *(_ERASED_RESULT, _ERASED_RESULT, *values),
        )

    def _erase_annotations_from(self, source: str, *values: object) -> None:
        """A label goes with its source. A mark stays, but no longer says where it was found."""
        self._sql.defer(f"DELETE FROM annotations WHERE kind = 'label' AND {source}", *values)
        self._sql.defer(
            f"UPDATE annotations SET found = 'undisclosed', source = '', field = '' WHERE {source}",
            *values,
        )

    def _erase_turns(self, which: str, *values: object) -> None:
        turns = f"(SELECT id FROM turns WHERE {which})"
        self._erase_annotations_from(f"source_turn_id IN {turns}", *values)
        self._sql.defer(f"DELETE FROM material WHERE turn_id IN {turns}", *values)
        self._sql.defer(
            f"UPDATE steps SET text = '', raw = '{{}}' WHERE turn_id IN {turns}", *values
        )
        self._sql.defer(
            "UPDATE turns SET is_erased = TRUE, omitted = TRUE, state = 'done', text = '', "
            f"heading = '', notice = NULL, outcome = NULL, enclosed = NULL WHERE {which}",
            *values,
        )
