"""`askfirst log`."""

import io
import re
import sys
import time
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Mapping
from pathlib import Path

from askfirst.bot.admin import exports, filters, forget, log_format, verify_export, write_export
from askfirst.bot.admin.controls import CommandError
from askfirst.bot.admin.exports import Format
from askfirst.bot.cli.common import progress, records_of
from askfirst.bot.cli.options import load_config
from askfirst.bot.config.errors import SettingsError
from askfirst.bot.slack.text import shorten, show_invisible
from askfirst.storage import sqlite
from askfirst.storage.database import Database, open_store
from askfirst.storage.log import Entry, Filter
from askfirst.storage.records import Json
from askfirst.storage.store import Records
from askfirst.tools.values import compact

TypedFilters = Mapping[str, str | None]


async def list_entries(
    path: Path, typed: TypedFilters, limit: int, before: int | None, *, writes: bool
) -> None:
    wanted = filters.parse_filter(time.time(), typed, writes=writes)
    async with records_of(load_config(path).settings.database) as read:
        if writes:
            await _list_writes(read, wanted, limit, before)
            return
        entries = await read.log.page(wanted, limit, before)
    for entry in reversed(entries):
        facts = "; ".join(f"{key}: {value}" for key, value in log_format.details(entry))
        print(f"{_heading(entry)}  {_one_line(facts)}".rstrip())
    if not entries:
        print("No entry matches.", file=sys.stderr)
    elif len(entries) == limit:
        print(f"For earlier entries, add --before {entries[-1].seq}.", file=sys.stderr)


async def _list_writes(read: Records, wanted: Filter, limit: int, before: int | None) -> None:
    ids = await read.calls.latest_write_ids(wanted, before, limit)
    async for rows in write_export.of_calls(read, ids, wanted.state):
        for row in rows:
            print(_write_line(row))
    if not ids:
        print("No write matches.", file=sys.stderr)
    elif len(ids) == limit:
        print(f"For earlier writes, add --before {ids[-1]}.", file=sys.stderr)


async def show_call(path: Path, call: str) -> None:
    if not re.fullmatch(r"#?\d{1,15}", call):
        raise SettingsError("Give a call's number, from its card or from `askfirst log list`.")
    async with records_of(load_config(path).settings.database) as read:
        entries = await read.log.of_calls([int(call.lstrip("#"))])
    if not entries:
        raise SettingsError(f"There is no call {call}.")
    print(f"Asked by {entries[0].requester}, in conversation {entries[0].conversation_id}.")
    for entry in entries:
        print(_heading(entry))
        for key, value in log_format.details(entry):
            print(f"{'':9}{key}: {show_invisible(value)}".replace("\n", "\n" + " " * 11))


async def export(path: Path, typed: TypedFilters, form: str, *, writes: bool) -> None:
    if (form := form.lower()) not in list(Format):
        raise SettingsError("--format is jsonl or csv.")
    wanted, count = filters.parse_filter(time.time(), typed, writes=writes), 0
    async with records_of(load_config(path).settings.database) as read:
        with progress("Exported") as report:
            async for text, rows in exports.exported(read, wanted, Format(form), writes=writes):
                sys.stdout.buffer.write(text.encode(errors="replace"))
                report(count := count + rows)
    sys.stdout.buffer.flush()


async def verify(path: Path, heads: list[str]) -> bool:
    noted = _heads(heads)
    async with records_of(load_config(path).settings.database) as read:
        with progress("Checked", (await read.audit.head()).seq) as report:
            result = await read.log.verify(list(noted.items()), report)
    if result.problem:
        print(f"The log is BROKEN: entry {result.broken_at} {result.problem}.")
    else:
        erased = f", of which {result.erased:,} have had their content erased"
        count = f"{result.entries:,} entries{erased if result.erased else ''}"
        print(f"The chain is whole: {count}.\nIts head: {result.head}")
    return not result.problem


async def verify_file(file: Path, heads: list[str]) -> bool:
    noted = _heads(heads)
    try:
        with file.open("rb") as raw, progress("Checked") as report:
            # A shell's `>` may have added a byte order mark, or written UTF-16.
            encoding = "utf-16" if raw.peek(2)[:2] in (BOM_UTF16_LE, BOM_UTF16_BE) else "utf-8-sig"
            found = verify_export.check(io.TextIOWrapper(raw, encoding), noted, report)
    except OSError as error:
        raise SettingsError(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeError:
        raise SettingsError(f"{file} is not UTF-8 text, as an export is.") from None
    except verify_export.InvalidExport as problem:
        print(f"{file} does NOT verify: {problem}.")
        return False
    print(f"The chain is whole from entry {found.first:,} to {found.last:,}.")
    if found.first > 1:
        print(f"Entry {found.first:,} cannot be checked without the one before it.")
    if found.unchecked:
        print(f"Entries with erased or masked content, which is not checked: {found.unchecked:,}.")
    print(f"Its head: {found.last}:{found.hash}")
    return True


async def forget_person(path: Path, typed: str, *, ask: bool) -> None:
    user_id = filters.user_id(typed)
    try:
        await _forget(load_config(path).settings.database, user_id, ask=ask)
    except CommandError as why:
        raise SettingsError(f"{why} Nothing was erased.") from None


async def _forget(database: Database, user_id: str, *, ask: bool) -> None:
    async with records_of(database) as read:
        data = await forget.preview(read, user_id)
        is_known = await read.erasure.has_entries_of(user_id)
    if data.is_empty:
        if not is_known:
            raise CommandError(f"There is no such person as {user_id} in the bot's records.")
        print(f"Nothing of {user_id}'s is left to erase.")
        return
    if isinstance(database, Path) and sqlite.is_in_use(database):
        raise CommandError("The bot is running. Stop it first, or use /askfirst forget in Slack.")
    lines = [f"  {line}" for line in forget.counts(data)]
    print(f"This erases what {user_id} said and asked for. It cannot be undone.", *lines, sep="\n")
    if ask:
        _confirm()
    code = forget.code_for(user_id, data) if ask else None
    async with open_store(database) as store:
        try:
            await forget.forget(store, None, user_id, code)
        except forget.CountsChanged:
            raise CommandError(
                "The counts have changed since you were asked. Run it again."
            ) from None
    print(f"Erased. {forget.NOT_REACHED}")


def _confirm() -> None:
    try:
        answer = input("Erase it? [y/N] ")
    except EOFError:
        print()
        raise CommandError("There was no answer. In a script, add --yes.") from None
    if answer.strip().lower() not in ("y", "yes"):
        raise CommandError("You did not say yes.")


def _heads(typed: list[str]) -> dict[int, str]:
    noted = [re.fullmatch(r"(\d{1,15}):([0-9a-f]{16,64})", h.strip("` \n").lower()) for h in typed]
    if not all(noted):
        raise SettingsError("--head takes a number, a colon and a hash, as the bot posts them.")
    return {int(head[1]): head[2] for head in noted if head}


def _heading(entry: Entry) -> str:
    about = (entry.tool, entry.call_id and f"#{entry.call_id}", entry.actor and f"by {entry.actor}")
    words = " ".join([entry.event, *(str(part) for part in about if part)])
    return f"{entry.seq:>7}  {log_format.iso(entry.at)}  {_one_line(words)}"


def _write_line(row: Json) -> str:
    flags = {" SELF-APPROVED": row["self_approved"], " ERASED": row["erased"]}
    which = "" if row["row"] is None else f"row {row['row']}: "
    return (
        f"#{row['call']:<6} {row['proposed_at']}  {row['tool']} {row['state']}  asked by "
        f"{row['requester']}, approved by {row['approvers'] or 'nobody'}"
        f"{''.join(flag for flag, is_set in flags.items() if is_set)}  "
        f"{which}{_one_line(compact(row['arguments']))}"
    )


def _one_line(text: str) -> str:
    """Control characters are made visible, so that the log cannot control the terminal."""
    return shorten(show_invisible(" ".join(text[:400].split())), 160)
