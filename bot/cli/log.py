"""`askfirst log`."""

import io
import re
import sys
import time
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path
from typing import Annotated

import typer

from askfirst.bot.admin import exports, filters, forget, log_format, write_export
from askfirst.bot.admin.controls import CommandError
from askfirst.bot.admin.exports import Format
from askfirst.bot.cli.common import load_config, progress, records_of
from askfirst.bot.cli.options import ConfigOption, command
from askfirst.bot.config.errors import SettingsError
from askfirst.bot.slack.text import shorten, show_invisible
from askfirst.storage import sqlite
from askfirst.storage.database import Database, open_store
from askfirst.storage.log import Entry, Filter
from askfirst.storage.records import Json
from askfirst.storage.store import Records
from askfirst.tools.values import compact

app = typer.Typer(rich_markup_mode=None)

User = Annotated[str | None, typer.Option(metavar="ID", help="Who asked, or who acted.")]
Tool = Annotated[str | None, typer.Option(metavar="NAME")]
State = Annotated[str | None, typer.Option(metavar="NAME", help="Such as done, denied or unknown.")]
Time = Annotated[str | None, typer.Option(metavar="TIME", help="Such as 7d or 2026-12-01, in UTC.")]
Writes = Annotated[bool, typer.Option("--writes", help="One row for each write.")]


@command(app, "list")
async def list_entries(
    path: ConfigOption,
    user: User = None,
    tool: Tool = None,
    state: State = None,
    since: Time = None,
    until: Time = None,
    writes: Writes = False,
    limit: Annotated[int, typer.Option(min=1, max=10_000)] = 50,
    before: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=2**62, help="Page back from this entry or write."),
    ] = None,
) -> None:
    """The latest entries that match."""
    typed = {"user": user, "tool": tool, "state": state, "since": since, "until": until}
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


@command(app, "show")
async def show(path: ConfigOption, call: str) -> None:
    """Every entry about one call, by its number."""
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


@command(app, "export")
async def export(
    path: ConfigOption,
    form: Annotated[str, typer.Option("--format", metavar="jsonl|csv")] = "jsonl",
    user: User = None,
    tool: Tool = None,
    state: State = None,
    since: Time = None,
    until: Time = None,
    writes: Writes = False,
) -> None:
    """Every entry that matches, oldest first, to standard output."""
    if (form := form.lower()) not in list(Format):
        raise SettingsError("--format is jsonl or csv.")
    typed = {"user": user, "tool": tool, "state": state, "since": since, "until": until}
    wanted, count = filters.parse_filter(time.time(), typed, writes=writes), 0
    async with records_of(load_config(path).settings.database) as read:
        with progress("Exported") as report:
            async for text, rows in exports.exported(read, wanted, Format(form), writes=writes):
                sys.stdout.buffer.write(text.encode(errors="replace"))
                report(count := count + rows)
    sys.stdout.buffer.flush()


@command(app, "verify")
async def verify(
    path: ConfigOption,
    file: Annotated[
        Path | None, typer.Argument(help="A JSON Lines export, in place of the database.")
    ] = None,
    head: Annotated[
        list[str] | None, typer.Option(metavar="N:HASH", help="A head that was posted earlier.")
    ] = None,
) -> bool:
    """Check the chain. The exit status is 1 if it is broken."""
    noted = _heads(head or [])
    if file:
        return _verify_file(file, noted)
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


def _verify_file(file: Path, noted: dict[int, str]) -> bool:
    try:
        with file.open("rb") as raw, progress("Checked") as report:
            # A shell's `>` may have added a byte order mark, or written UTF-16.
            encoding = "utf-16" if raw.peek(2)[:2] in (BOM_UTF16_LE, BOM_UTF16_BE) else "utf-8-sig"
            found = exports.check(io.TextIOWrapper(raw, encoding), noted, report)
    except OSError as error:
        raise SettingsError(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeError:
        raise SettingsError(f"{file} is not UTF-8 text, as an export is.") from None
    except exports.InvalidExport as problem:
        print(f"{file} does NOT verify: {problem}.")
        return False
    print(f"The chain is whole from entry {found.first:,} to {found.last:,}.")
    if found.first > 1:
        print(f"Entry {found.first:,} cannot be checked without the one before it.")
    if found.unchecked:
        print(f"Entries with erased or masked content, which is not checked: {found.unchecked:,}.")
    print(f"Its head: {found.last}:{found.hash}")
    return True


@command(app, "forget")
async def forget_person(
    path: ConfigOption,
    user: Annotated[str, typer.Argument(metavar="ID", help="Their Slack member id.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Erase what one person said, for good. On SQLite, stop the bot first."""
    user_id = filters.user_id(user)
    try:
        await _forget(load_config(path).settings.database, user_id, ask=not yes)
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
        await forget.forget(store, None, user_id, code)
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
