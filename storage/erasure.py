"""Erasing what people and tools said, by age or by person. Ids, states and times stay."""

from askfirst.storage.audit import Audit, Keep
from askfirst.storage.sql import Sql, Table, marks, pack

BATCH = 500
_GONE = pack({"error": "This has been erased."})
_SETTLED = "state NOT IN ('pending', 'approved', 'running', 'unknown')"


class Erasure(Table):
    def __init__(self, sql: Sql, audit: Audit) -> None:
        super().__init__(sql)
        self._audit = audit

    async def older_than(self, cutoff: float, keep: Keep) -> bool:
        """One batch of conversations, or of the evidence for writes. Says whether there was any."""
        is_write = keep is Keep.AS_EVIDENCE
        calls = await self._ids(
            f"SELECT id FROM calls WHERE is_erased = FALSE AND is_write = ? AND created_at < ? "
            f"AND {_SETTLED} LIMIT {BATCH}",
            is_write,
            cutoff,
        )
        old_turns = "SELECT id FROM turns WHERE NOT is_erased AND created_at < ? AND state = 'done'"
        turns = [] if is_write else await self._ids(f"{old_turns} LIMIT {BATCH}", cutoff)
        if calls:
            self._calls(f"id IN ({marks(calls)})", *calls)
        if turns:
            self._turns(f"id IN ({marks(turns)})", *turns)
        entries = await self._audit.erase(
            "seq IN (SELECT seq FROM audit_content JOIN audit a USING (seq) WHERE keep = ? "
            "AND seq <= (SELECT seq FROM audit WHERE at < ? ORDER BY at DESC, seq DESC LIMIT 1) "
            f"AND NOT EXISTS (SELECT 1 FROM calls WHERE id = a.call_id AND NOT ({_SETTLED})) "
            f"LIMIT {BATCH * 4})",
            int(keep),
            cutoff,
            why="retention",
        )
        return bool(calls or turns or entries)

    async def of_person(self, user_id: str, actor: str) -> int:
        """Gives the number of the log's entries that lost their content."""
        self._calls("requester_id = ?", user_id)
        self._turns("requester_id = ?", user_id)
        reasons = "decided_by = ? AND state = 'denied'"
        self._sql.later(
            f"UPDATE turns SET outcome = ? WHERE call_id IN (SELECT id FROM calls WHERE {reasons})",
            *(_GONE, user_id),
        )
        denied = pack({"error": "The request was denied; nothing ran."})
        self._sql.later(
            f"UPDATE calls SET note = '', result = ?, told = CASE WHEN told IS NOT NULL THEN ? END "
            f"WHERE {reasons}",
            *(denied, denied, user_id),
        )
        self._sql.later("DELETE FROM material WHERE author_id = ?", user_id)
        for table in ("clicks", "orders", "feedback"):
            self._sql.later(f"DELETE FROM {table} WHERE user_id = ?", user_id)
        # Others' votes say nothing about this person, and an edit is evidence for another's write.
        return await self._audit.erase(
            "seq IN (SELECT seq FROM audit WHERE actor = ? AND event <> 'revised' "
            "UNION SELECT seq FROM audit WHERE requester = ? AND event NOT LIKE 'voted%')",
            *(user_id, user_id),
            why="forget",
            actor=actor,
        )

    def _calls(self, which: str, *values: object) -> None:
        self._sql.later(
            "UPDATE batch_rows SET arguments = '{}', preview = NULL, facts = '{}', note = '' "
            f"WHERE call_id IN (SELECT id FROM calls WHERE {which})",
            *values,
        )
        # An unknown call keeps its digest, which is what stops it from being proposed again.
        self._sql.later(
            "UPDATE revisions SET arguments = '{}', preview = NULL, facts = '{\"args\":{}}', "
            f"digest = '' WHERE call_id IN (SELECT id FROM calls WHERE {which})",
            *values,
        )
        self._sql.later(
            "UPDATE calls SET is_erased = TRUE, can_undo = FALSE, proposed = '{}', note = '', "
            "result = ?, told = ?, digest = CASE WHEN state = 'unknown' THEN digest END "
            f"WHERE {which}",
            *(_GONE, _GONE, *values),
        )

    def _turns(self, which: str, *values: object) -> None:
        self._sql.later(
            f"DELETE FROM material WHERE turn_id IN (SELECT id FROM turns WHERE {which})", *values
        )
        self._sql.later(
            "UPDATE steps SET text = '', raw = '{}' "
            f"WHERE turn_id IN (SELECT id FROM turns WHERE {which})",
            *values,
        )
        self._sql.later(
            "UPDATE turns SET is_erased = TRUE, omitted = TRUE, state = 'done', text = '', "
            f"heading = '', notice = NULL, outcome = NULL, enclosed = NULL WHERE {which}",
            *values,
        )

    async def _ids(self, sql: str, *values: object) -> list[int]:
        return [row[0] for row in await self._sql.rows(sql, *values)]
