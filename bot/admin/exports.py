"""The log as JSON Lines or CSV, and checking a JSON Lines export with no database."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from askfirst.bot.admin import write_export
from askfirst.bot.admin.log_format import iso
from askfirst.storage.audit import COLUMNS, chain_hash, digest_of
from askfirst.storage.log import HEAD_MISMATCH, Filter
from askfirst.storage.records import Json
from askfirst.storage.sql import compact_json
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


class InvalidExport(Exception):
    """The message says where the export fails, and how."""


@dataclass(frozen=True)
class ExportCheck:
    first: int
    last: int
    hash: str  # the last entry's
    unchecked: int  # entries whose content is erased or masked, and so cannot be checked


def check(
    lines: Iterable[str], heads: Mapping[int, str], progress: Callable[[int], None]
) -> ExportCheck:
    """An export that starts after entry 1 has its first entry's hash taken on trust."""
    first = last = unchecked = 0
    previous = ""
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        entry = _entry(line, number)
        seq, first = entry["seq"], first or entry["seq"]
        if last and seq != last + 1:
            raise InvalidExport(
                f"line {number} holds entry {seq}, where {last + 1} belongs. Of the filters, only "
                "--since and --until leave an export that can be checked"
            )
        if problem := _chain_problem(
            entry, previous if last or seq == 1 else None, heads.get(seq, "")
        ):
            raise InvalidExport(f"entry {seq}, on line {number}, {problem}")
        last, previous = seq, entry["hash"]
        unchecked += entry["salt"] is None
        progress(number)
    if not last:
        raise InvalidExport("it holds no entry")
    for seq in heads:
        if not first <= seq <= last:
            raise InvalidExport(f"it holds entries {first} to {last}, and the head is entry {seq}")
    return ExportCheck(first, last, previous, unchecked)


def _entry(line: str, number: int) -> Json:
    try:
        entry = json.loads(line, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        entry = None
    kinds = {"seq": int, "at": float, "hash": str, "salt": str | None}
    if not (
        isinstance(entry, dict)
        and entry.keys() == set(ENTRY_FIELDS)
        and all(isinstance(entry[name], kind) for name, kind in kinds.items())
        and entry["seq"] > 0
        and 0 <= entry["at"] < 1e11
    ):
        raise InvalidExport(
            f"line {number} is not an entry as `askfirst log export` writes it. CSV and --writes "
            "cannot be checked"
        )
    return entry


def _without_repeats(pairs: list[tuple[str, object]]) -> Json:
    """Of a repeated key, a reader might see the first while the check saw the last."""
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError
    return found


def _chain_problem(entry: Json, previous: str | None, head: str) -> str:
    hashed = [entry[name] for name in COLUMNS[:-1]]
    is_linked = previous is None or chain_hash(previous, hashed) == entry["hash"]
    if not is_linked or entry["time"] != iso(entry["at"]):
        return "has been altered"
    salt = entry["salt"]
    if salt is not None and digest_of(salt, compact_json(entry["content"])) != entry["digest"]:
        return "has had its content altered"
    if not entry["hash"].startswith(head):
        return HEAD_MISMATCH
    return ""
