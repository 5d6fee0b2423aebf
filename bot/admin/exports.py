"""The log as JSON Lines or CSV: every entry, or one row for each write."""

import asyncio
from collections.abc import AsyncIterator
from enum import StrEnum

from askfirst.bot.admin import write_export
from askfirst.bot.admin.log_format import iso
from askfirst.storage.audit import COLUMNS
from askfirst.storage.log import Filter
from askfirst.storage.records import Json
from askfirst.storage.store import Records
from askfirst.tools import spreadsheet
from askfirst.tools.values import compact

ENTRY_FIELDS = ("time", *COLUMNS, "salt", "content")


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


async def exported(
    read: Records, wanted: Filter, form: Format, *, writes: bool
) -> AsyncIterator[tuple[str, int]]:
    """Chunks of the text, each with its number of rows."""
    if form is Format.CSV:
        yield spreadsheet.lines([write_export.FIELDS if writes else ENTRY_FIELDS]), 0
    async for rows in (write_export.matching if writes else _entry_rows)(read, wanted):
        yield await asyncio.to_thread(_text, rows, form), len(rows)


def _text(rows: list[Json], form: Format) -> str:
    if form is Format.CSV:
        return spreadsheet.lines(row.values() for row in rows)
    # A lone surrogate is escaped, since replacing it would change the entry.
    return "".join(f"{compact(row)}\n" for row in rows).encode(errors="backslashreplace").decode()


async def _entry_rows(read: Records, wanted: Filter) -> AsyncIterator[list[Json]]:
    async for entries in read.log.batches(wanted):
        yield [
            {"time": iso(entry.at)} | {name: getattr(entry, name) for name in ENTRY_FIELDS[1:]}
            for entry in entries
        ]
