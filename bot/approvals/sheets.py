"""A sheet: a request with one write for each row of a table. Checking its rows, and summing them
up for its card."""

import asyncio
import hashlib
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from askfirst.bot.approvals.checked import CheckedCall, CheckedWrite, Rejection, digest_of
from askfirst.bot.approvals.people import Requester
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.approvals.policy.matching import Decision, Match
from askfirst.bot.approvals.policy.rules import CONFIRMATION
from askfirst.bot.approvals.row_conflicts import conflicts_in
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import CELL_TEXTS, Cause, Json, Revision, Write, WriteState
from askfirst.tools.effects import TableChange, summed
from askfirst.tools.functions import BuiltinTool, in_thread
from askfirst.tools.sheets.mapping import ParsedSheet, Row
from askfirst.tools.tool import Context, Tool
from askfirst.tools.values import to_json

MAX_ROWS = 5_000
PREVIEWS_AT_ONCE = 4
SAMPLES = 5  # rows of each kind on the card


@dataclass(frozen=True)
class Sheet:
    file: str
    tool: Tool
    reading: ParsedSheet
    key: Sequence[str]  # the parameters that say which record a row changes, if they are known


class SheetTool(BuiltinTool):
    """A tool whose function returns a Sheet. The gate calls it, and checks the sheet's rows."""

    async def read(self, arguments: Json, context: Context) -> Sheet:
        """Raises InvalidArguments or WrongSize."""
        sheet = await self.execute(arguments, context)
        assert isinstance(sheet, Sheet)
        return sheet


class WrongSize(Exception):
    def __init__(self, rows: int) -> None:
        self.reason = Code.SHEET_SIZE(count=rows, limit=MAX_ROWS)


@dataclass(frozen=True)
class CheckedRows:
    writes: list[CheckedWrite]
    digest: str
    requester: Requester  # with all that the rows' checks found out about the approvers
    notes: Json


async def check_rows(
    sheet: Sheet, requester: Requester, check: Callable[[Json], Awaitable[CheckedCall | Rejection]]
) -> CheckedRows:
    slots, reading = asyncio.Semaphore(PREVIEWS_AT_ONCE), sheet.reading
    ineligible: set[str] = set()

    async def check_row(row: Row) -> CheckedWrite:
        if row.problem:
            return _rejected(row, Code.TEXT(text=row.problem))
        async with slots:
            await asyncio.sleep(0)  # Thousands of rows must not keep Slack waiting.
            checked = await check(row.arguments)
        if isinstance(checked, Rejection):
            return _rejected(row, checked.reason)
        ineligible.update(checked.requester.roster.ineligible)
        write = checked.writes[0]
        cell_texts = {CELL_TEXTS: row.cell_texts} if row.cell_texts else {}
        return replace(write, number=row.number, facts=write.facts | cell_texts)

    writes = await asyncio.gather(*map(check_row, reading.rows))
    valid = [write for write in writes if write.digest]
    conflicts = await in_thread(lambda: conflicts_in(valid, list(reading.columns), sheet.key))
    for index, row in enumerate(reading.rows):
        if reason := conflicts.reasons.get(row.number):
            writes[index] = _rejected(row, reason)

    digests = " ".join(write.digest for write in writes if write.digest)
    rows_digest = {"rows": hashlib.sha256(digests.encode()).hexdigest()}
    notes = {
        "file": sheet.file,
        "rows left out": reading.rows_left_out,
        "columns": [list(pair) for pair in reading.columns.items()],
        "left out": [list(pair) for pair in reading.left_out],
        "warnings": [*reading.warnings, *conflicts.warnings],
    }
    roster = replace(requester.roster, ineligible=frozenset(ineligible))
    digest = digest_of(sheet.tool, requester, rows_digest, None)
    return CheckedRows(writes, digest, replace(requester, roster=roster), notes)


def revision(checked: CheckedCall, writes: Sequence[Write]) -> Revision:
    """What the card shows: counts, samples, and terms that satisfy the rule of every row."""
    accepted = [write for write in writes if write.state is WriteState.WAITING]
    rejected = [write for write in writes if write.state is WriteState.REJECTED]
    preview = dict(checked.sheet or {})
    arguments = {
        "sheet": preview.pop("file"),
        "rows to apply": len(accepted),
        "rows rejected": len(rejected),
    }
    if left_out := preview.pop("rows left out"):
        arguments["rows left out"] = left_out
    preview |= {
        "samples": [
            {"row": write.number, "arguments": write.arguments, "change": write.preview}
            for write in accepted[:SAMPLES]
        ],
        "rejected": [[write.number, str(write.reason)] for write in rejected[:SAMPLES]],
        "cells": _one_cell_of_each_format(accepted),
        "cells changed": sum(len(write.cell_texts) for write in accepted),
    }
    if totals := summed(write.preview for write in accepted):
        preview["totals"] = to_json(TableChange(effects=totals))
    rules = ", ".join(dict.fromkeys(write.rule for write in accepted))
    # The model chose the columns, so a person looks even where every row is allowed.
    distinct = dict.fromkeys(write.terms for write in accepted if write.terms)
    terms = quorum.combined(list(distinct) or [CONFIRMATION])
    whole = checked.revision(Cause.PROPOSED, rules, terms)
    return replace(whole, arguments=arguments, preview=preview, facts={"args": {}})


def no_row_applies(writes: Sequence[Write]) -> Reason:
    rows = [Code.ROW(number=write.number, reason=write.reason) for write in writes[:SAMPLES]]
    return Code.NO_ROW_APPLIES(rows=rows)


def _rejected(row: Row, reason: Reason) -> CheckedWrite:
    refusal = Match((), Decision("", refusal=reason), ())
    return CheckedWrite(row.number, row.arguments, None, {}, digest="", match=refusal)


def _one_cell_of_each_format(writes: Sequence[Write]) -> list[list[Any]]:
    """Cells that reading changed, the rarest formats first: an odd one may be far down."""
    formats: dict[tuple[str, str], list[list[Any]]] = {}
    for write in writes:
        for name, text in write.cell_texts.items():
            pattern = re.sub(r"\d", "0", re.sub(r"\d{4,}|(?<![\d.,])\d+", "0", text))
            example = [write.number, name, text[:200], str(write.arguments.get(name))[:200]]
            formats.setdefault((name, pattern), []).append(example)
    return sorted(examples[0] for examples in sorted(formats.values(), key=len)[:SAMPLES])
