"""Many calls of one write as one request. Each row is screened as if it had been proposed alone."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from askfirst.bot.approvals import quorum
from askfirst.bot.approvals.deciding import Tab, decide
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.policy import Decision, Match
from askfirst.bot.approvals.rules import CONFIRMATION
from askfirst.bot.approvals.screened import Rejected, Screened
from askfirst.bot.approvals.screening import Screen
from askfirst.storage.batches import BatchRow, RowState
from askfirst.storage.records import CallState, Json
from askfirst.storage.store import Records
from askfirst.tools.registry import APPLY

MAX_ROWS = 5_000
PREVIEWS_AT_ONCE = 4
SAMPLES = 5


async def screened_batch(
    screen: Screen,
    tool: str,
    proposed: Any,
    sheet: str,
    rows: Sequence[tuple[int, Json, str]],
    person: Person,
    channel_id: str,
) -> Screened | Rejected:
    """Each row is its number, its arguments, and why it could not be read, if so."""
    room = asyncio.Semaphore(PREVIEWS_AT_ONCE)

    async def screened(arguments: Json, problem: str) -> Screened | Rejected:
        if problem:
            return screen.rejected(tool, arguments, CallState.INVALID, problem)
        async with room:
            await asyncio.sleep(0)  # thousands of rows must not keep Slack waiting
            return await screen.proposal(tool, arguments, person, channel_id)

    results = await asyncio.gather(*(screened(*row[1:]) for row in rows))
    numbered: list[tuple[int, Screened | Rejected]] = []
    firsts: dict[str, int] = {}
    for (number, arguments, _), result in zip(rows, results, strict=True):
        if isinstance(result, Screened) and firsts.setdefault(result.digest, number) != number:
            twin = f"It is the same as row {firsts[result.digest]}."
            result = screen.rejected(tool, arguments, CallState.REFUSED, twin)
        numbered.append((number, result))
    first = next((row for _, row in numbered if isinstance(row, Screened)), None)
    if first is None:
        why = _rejections([(n, row.reason) for n, row in numbered if isinstance(row, Rejected)])
        refusal = screen.rejected(
            tool, proposed, CallState.REFUSED, f"No row can be applied. {why}"
        )
        return replace(refusal, name=APPLY)
    facts = {"args": {"rows": hashlib.sha256(" ".join(firsts).encode()).hexdigest()}}
    return replace(first, proposed=proposed, arguments={"sheet": sheet}, facts=facts, rows=numbered)


async def settled(tx: Records, batch: Screened) -> tuple[Screened, list[BatchRow]]:
    """The batch as one call, with the terms and the charges of all its rows; and those rows."""
    tab, rows, decisions = Tab(), [], []
    for number, row in batch.rows or ():
        if isinstance(row, Rejected):
            rows.append(BatchRow(number, RowState.REJECTED, row.proposed, None, {}, row.reason))
            continue
        decision = await decide(tx, row, None, tab=tab)
        state = RowState.REJECTED if decision.refusal else RowState.WAITING
        rows.append(
            BatchRow(number, state, row.arguments, row.preview, row.facts, decision.refusal)
        )
        if not decision.refusal:
            tab.add(row.match.charges)
            decisions.append(decision)
    rejected = [(row.number, row.note) for row in rows if row.state is RowState.REJECTED]
    # The model chose the columns, so a person looks even where every row is allowed.
    terms = quorum.combined([d.terms for d in decisions if d.terms] or [CONFIRMATION])
    decision = Decision(
        ", ".join(dict.fromkeys(d.rule for d in decisions)),
        terms,
        "" if decisions else f"No row can be applied. {_rejections(rejected)}",
    )
    arguments = batch.arguments | {"rows to apply": len(decisions), "rows rejected": len(rejected)}
    samples = [row for row in rows if row.state is RowState.WAITING][:SAMPLES]
    preview = {
        "samples": [
            {"row": r.number, "arguments": r.arguments, "change": r.preview} for r in samples
        ],
        "rejected": [list(pair) for pair in rejected[:SAMPLES]],
    }
    match = Match((), decision, tab.charges)
    return replace(batch, arguments=arguments, preview=preview, match=match), rows


def _rejections(rejected: Sequence[tuple[int, str]]) -> str:
    return " ".join(f"Row {number}: {why[:300]}" for number, why in rejected[:SAMPLES])
