"""Daily limits on tokens. They are checked before each model step, so one step can overshoot."""

from collections.abc import Iterator

from pydantic import Field

from askfirst.bot.approvals.people import ADMINS
from askfirst.language import Text
from askfirst.storage.audit import Keep
from askfirst.storage.outbox import Purpose
from askfirst.storage.records import Tokens, Turn
from askfirst.storage.store import Records
from askfirst.storage.usage import EVERYONE
from askfirst.tools.settings import Section

WARN_AT = 0.8


class Budgets(Section):
    user: int | None = Field(default=None, ge=1)
    """Tokens a day for one person, read and written. A day ends at midnight UTC."""
    channel: int | None = Field(default=None, ge=1)
    """For one channel."""
    overall: int | None = Field(default=None, ge=1)
    """For everyone together."""

    async def refusal(self, records: Records, turn: Turn) -> str | None:
        for spender, used, limit in await self._use(records, turn):
            if used >= limit:
                whose = {
                    turn.requester_id: Text("Your daily budget for the model is used up."),
                    turn.channel_id: Text("This channel's daily budget for the model is used up."),
                    EVERYONE: Text("The company's daily budget for the model is used up."),
                }
                return Text(
                    "{cause} It starts again at midnight UTC, or an admin can raise it. Approvals "
                    "and /askfirst run still work.",
                    cause=whose[spender],
                )
        return None

    async def spend(self, tx: Records, turn: Turn, model: str, tokens: Tokens) -> None:
        await tx.usage.add(turn, model, tokens)
        for spender, used, limit in await self._use(tx, turn):
            level = 100 if used >= limit else 80 if used >= limit * WARN_AT else 0
            if level and await tx.controls.set_marker(
                f"budget:{spender}", [tx.usage.today, limit, level]
            ):
                who = {EVERYONE: Text("Everyone together"), turn.requester_id: f"<@{spender}>"}
                words = Text(
                    "⚠️ {who} has used {share} of today's budget: {used:,} of {limit:,} tokens.",
                    who=who.get(spender, f"<#{spender}>"),
                    share=f"{used / limit:.0%}",
                    used=used,
                    limit=limit,
                )
                await tx.outbox.add(ADMINS, Purpose.ALERT, 0, words)
                tx.audit.add(
                    "budget warning", keep=Keep.ALWAYS, spender=spender, used=used, of=limit
                )

    async def _use(self, records: Records, turn: Turn) -> Iterator[tuple[str, int, int]]:
        limits = {
            EVERYONE: self.overall,
            turn.channel_id: self.channel,
            turn.requester_id: self.user,
        }
        if not any(limits.values()):
            return iter(())
        spent = await records.usage.spent_today(turn.requester_id, turn.channel_id)
        return ((spender, spent[spender], limit) for spender, limit in limits.items() if limit)
