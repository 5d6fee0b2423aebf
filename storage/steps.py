"""The model's replies, and the tokens that they cost."""

from collections.abc import Sequence

from askfirst.storage.records import Json, Step, Tokens, Turn
from askfirst.storage.sql import Table, marks, pack, storable, unpack


class Steps(Table):
    async def add(self, turn: Turn, text: str, raw: Json, model: str) -> int:
        row = await self._insert(
            "steps",
            turn_id=turn.id,
            text=storable(text),
            raw=pack(raw),
            model=model,
            created_at=self._sql.now,
        )
        return int(row["id"])

    async def of_turns(self, turn_ids: Sequence[int]) -> list[Step]:
        rows = await self._sql.rows(
            f"SELECT * FROM steps WHERE turn_id IN ({marks(turn_ids)}) ORDER BY id", *turn_ids
        )
        return [Step(r["id"], r["turn_id"], r["text"], unpack(r["raw"]), r["model"]) for r in rows]

    async def add_usage(self, turn: Turn, model: str, tokens: Tokens) -> None:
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

    async def usage_since(self, since: float) -> Tokens:
        rows = await self._sql.rows(
            "SELECT SUM(input_tokens), SUM(output_tokens), SUM(thinking_tokens), "
            "SUM(cached_tokens) FROM usage WHERE at >= ?",
            since,
        )
        return Tokens(*(int(total or 0) for total in rows[0]))
