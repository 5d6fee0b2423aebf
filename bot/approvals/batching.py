"""Many calls of one write as one request. Each row is screened as if it had been proposed alone."""

import asyncio
import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from askfirst.bot.approvals.conflicts import Candidate, conflicts_in
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.caps import Tab, decide
from askfirst.bot.approvals.policy.matching import Decision, Match
from askfirst.bot.approvals.policy.rules import CONFIRMATION
from askfirst.bot.approvals.screened import Rejected, Screened
from askfirst.bot.approvals.screening import Screen
from askfirst.storage.batches import WRITTEN, BatchRow, RowState
from askfirst.storage.records import CallState
from askfirst.storage.store import Records
from askfirst.tools.functions import in_thread
from askfirst.tools.registry import APPLY
from askfirst.tools.sheets.mapping import Reading, Row

MAX_ROWS = 5_000
PREVIEWS_AT_ONCE = 4
SAMPLES = 5


async def screened_batch(
    screen: Screen,
    tool: str,
    proposed: Any,
    sheet: str,
    reading: Reading,
    key: Sequence[str],
    person: Person,
    channel_id: str,
) -> Screened | Rejected:
    """`key` are the parameters that say which record a row changes, if the model gave them."""
    room = asyncio.Semaphore(PREVIEWS_AT_ONCE)

    async def screened(row: Row) -> Screened | Rejected:
        if row.problem:
            return screen.rejected(tool, row.arguments, CallState.INVALID, row.problem)
        async with room:
            await asyncio.sleep(0)  # thousands of rows must not keep Slack waiting
            return await screen.proposal(tool, row.arguments, person, channel_id)

    results = list(
        zip(reading.rows, await asyncio.gather(*map(screened, reading.rows)), strict=True)
    )
    candidates = [
        Candidate(row.number, result.arguments, result.preview, result.digest)
        for row, result in results
        if isinstance(result, Screened)
    ]
    conflicts = await in_thread(lambda: conflicts_in(candidates, list(reading.columns), key))
    numbered: list[tuple[int, Screened | Rejected]] = []
    for row, result in results:
        if reason := conflicts.reasons.get(row.number):
            result = screen.rejected(tool, row.arguments, CallState.REFUSED, reason)
        elif isinstance(result, Screened) and row.written:
            result = replace(result, facts=result.facts | {WRITTEN: row.written})
        numbered.append((row.number, result))
    first = next((row for _, row in numbered if isinstance(row, Screened)), None)
    if first is None:
        why = _rejections([(n, row.reason) for n, row in numbered if isinstance(row, Rejected)])
        refusal = screen.rejected(
            tool, proposed, CallState.REFUSED, f"No row can be applied. {why}"
        )
        return replace(refusal, name=APPLY)
    digests = " ".join(row.digest for row in candidates if row.number not in conflicts.reasons)
    facts = {"args": {"rows": hashlib.sha256(digests.encode()).hexdigest()}}
    preview = {
        "columns": [list(pair) for pair in reading.columns.items()],
        "left out": [list(pair) for pair in reading.left_out],
        "rows left out": reading.rows_left_out,
        "warnings": [*reading.warnings, *conflicts.warnings],
    }
    return replace(
        first,
        proposed=proposed,
        arguments={"sheet": sheet},
        preview=preview,
        facts=facts,
        rows=numbered,
    )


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
    preview = dict(batch.preview or {})
    if left_out := preview.pop("rows left out", 0):
        arguments["rows left out"] = left_out
    waiting = [row for row in rows if row.state is RowState.WAITING]
    preview |= {
        "samples": [
            {"row": r.number, "arguments": r.arguments, "change": r.preview}
            for r in waiting[:SAMPLES]
        ],
        "rejected": [list(pair) for pair in rejected[:SAMPLES]],
        "cells": _one_of_each_form(waiting),
        "cells changed": sum(len(row.written) for row in waiting),
    }
    match = Match((), decision, tab.charges)
    return replace(batch, arguments=arguments, preview=preview, match=match), rows


def _one_of_each_form(rows: Sequence[BatchRow]) -> list[list[Any]]:
    """Cells that reading changed, the rarest forms first: an odd one may be far down the sheet."""
    forms: dict[tuple[str, str], list[list[Any]]] = {}
    for row in rows:
        for name, text in row.written.items():
            form = re.sub(r"\d{4,}|(?<![\d.,])\d+", "0", text)
            example = [row.number, name, text[:200], str(row.arguments.get(name))[:200]]
            forms.setdefault((name, re.sub(r"\d", "0", form)), []).append(example)
    return sorted(examples[0] for examples in sorted(forms.values(), key=len)[:SAMPLES])


def _rejections(rejected: Sequence[tuple[int, str]]) -> str:
    return " ".join(f"Row {number}: {why[:300]}" for number, why in rejected[:SAMPLES])
