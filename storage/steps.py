"""The model's replies."""

from collections.abc import Sequence

from askfirst.storage.records import Json, Step, Turn
from askfirst.storage.sql import Table, pack, placeholders, storable, unpack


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
            f"SELECT * FROM steps WHERE turn_id IN ({placeholders(turn_ids)}) ORDER BY id",
            *turn_ids,
        )
        return [Step(r["id"], r["turn_id"], r["text"], unpack(r["raw"]), r["model"]) for r in rows]
