"""Token usage, and statistics about each tool's calls."""

import statistics
from collections import defaultdict
from dataclasses import dataclass

from askfirst.storage.records import Tokens, Turn
from askfirst.storage.sql import Table

EVERYONE = "*"
# The first two terms are always true. They let the database use its index for the third.
_SINCE = "c.is_erased IN (FALSE, TRUE) AND is_write IN (FALSE, TRUE) AND c.created_at >= ?"


@dataclass(frozen=True)
class TokenUsage:
    model: str
    user_id: str
    channel_id: str
    tokens: Tokens


@dataclass(frozen=True)
class ToolStats:
    tool: str
    calls: int
    invalid: int
    failed: int  # or unknown
    denied: int
    edited: int
    seconds_to_approval: float | None  # the median


@dataclass(frozen=True)
class EvalCandidate:
    """A sign that the model chose badly in a conversation."""

    conversation_id: int
    sign: str
    tool: str
    at: float


class Usage(Table):
    @property
    def today(self) -> int:
        return int(self._sql.now // 86_400)

    async def add(self, turn: Turn, model: str, tokens: Tokens) -> None:
        self._append(
            "usage",
            turn_id=turn.id,
            user_id=turn.requester_id,
            channel_id=turn.channel_id,
            model=model,
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            thinking_tokens=tokens.thinking,
            cached_tokens=tokens.cached,
            at=self._sql.now,
        )
        spenders = (turn.requester_id, turn.channel_id, EVERYONE)
        self._sql.defer(
            "INSERT INTO spending VALUES (?, ?, ?), (?, ?, ?), (?, ?, ?) "
            "ON CONFLICT (day, spender) DO UPDATE SET tokens = spending.tokens + excluded.tokens",
            *(value for spender in spenders for value in (self.today, spender, tokens.total)),
        )

    async def spent_today(self, user_id: str, channel_id: str) -> dict[str, int]:
        rows = await self._sql.rows(
            "SELECT spender, tokens FROM spending WHERE day = ? AND spender IN (?, ?, ?)",
            *(self.today, user_id, channel_id, EVERYONE),
        )
        return dict.fromkeys((user_id, channel_id, EVERYONE), 0) | {r[0]: r[1] for r in rows}

    async def since(self, since: float) -> list[TokenUsage]:
        rows = await self._sql.rows(
            "SELECT model, user_id, channel_id, SUM(input_tokens), SUM(output_tokens), "
            "SUM(thinking_tokens), SUM(cached_tokens) FROM usage WHERE at >= ? GROUP BY 1, 2, 3",
            since,
        )
        return [TokenUsage(row[0], row[1], row[2], Tokens(*map(int, row[3:]))) for row in rows]

    async def of_tools(self, since: float) -> list[ToolStats]:
        """The busiest first."""
        waits = defaultdict(list)
        for tool, seconds in await self._sql.rows(
            f"SELECT tool, approved_at - created_at FROM calls c "
            f"WHERE {_SINCE} AND approved_at > 0",
            since,
        ):
            waits[tool].append(seconds)
        rows = await self._sql.rows(
            "SELECT tool, COUNT(*), COUNT(*) FILTER (WHERE state = 'invalid'), "
            "COUNT(*) FILTER (WHERE state IN ('failed', 'unknown')), "
            "COUNT(*) FILTER (WHERE state = 'denied'), COUNT(edited_by) FROM calls c "
            "LEFT JOIN revisions r ON c.revision > 1 AND r.call_id = c.id "
            f"AND r.number = c.revision WHERE {_SINCE} GROUP BY tool ORDER BY 2 DESC, 1",
            since,
        )
        return [
            ToolStats(*row, statistics.median(waits[row[0]]) if row[0] in waits else None)  # type: ignore[call-arg]
            for row in rows
        ]

    async def eval_candidates(self, since: float) -> list[EvalCandidate]:
        """Newest first. Private and erased conversations are left out."""
        rows = await self._sql.rows(
            "SELECT signs.* FROM (SELECT c.conversation_id, "
            "CASE WHEN c.state IN ('invalid', 'denied') THEN c.state ELSE 'edited' END AS sign, "
            "tool, c.created_at AS at FROM calls c JOIN turns t ON t.id = turn_id "
            "LEFT JOIN revisions r ON r.call_id = c.id AND r.number = c.revision "
            f"WHERE {_SINCE} AND NOT t.is_erased AND via = 'model' "
            "AND (c.state IN ('invalid', 'denied') OR edited_by IS NOT NULL) "
            "UNION ALL SELECT conversation_id, 'thumbs down', '', at FROM feedback "
            "JOIN turns t ON t.id = turn_id WHERE NOT is_good AND NOT t.is_erased AND at >= ?) "
            "signs JOIN conversations v ON v.id = conversation_id WHERE NOT v.is_private "
            "ORDER BY at DESC",
            since,
            since,
        )
        return [EvalCandidate(*row) for row in rows]
