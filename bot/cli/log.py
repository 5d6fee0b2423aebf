"""`askfirst log`."""

import re
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from askfirst.bot.admin import exports, filters, telling
from askfirst.bot.admin.exports import Format
from askfirst.bot.cli.options import loaded
from askfirst.bot.cli.reading import progress, records_of
from askfirst.bot.config.problems import SettingsError
from askfirst.bot.slack.text import reveal, shorten
from askfirst.storage.log import Entry, Filter
from askfirst.tools.values import compact

Typed = Mapping[str, str | None]


async def list_entries(
    path: Path, typed: Typed, limit: int, before: int | None, *, writes: bool
) -> None:
    wanted = _filter(typed)
    async with records_of(loaded(path).settings.database) as read:
        if writes:
            ids = await read.calls.latest_write_ids(wanted, before, limit)
            for row in await exports.rows_of_writes(read, ids) if ids else ():
                flag = " SELF-APPROVED" * row["self_approved"]
                print(
                    f"#{row['call']:<6} {row['proposed_at']}  {row['tool']} {row['state']}  asked "
                    f"by {row['requester']}, approved by {row['approvers'] or 'nobody'}{flag}  "
                    + _one_line(compact(row["arguments"]))
                )
            return
        entries = await read.log.page(wanted, limit, before)
    for entry in reversed(entries):
        facts = "; ".join(f"{key}: {value}" for key, value in telling.facts(entry))
        print(f"{_heading(entry)}  {_one_line(facts)}".rstrip())
    if not entries:
        print("No entry matches.", file=sys.stderr)
    elif len(entries) == limit:
        print(f"For earlier entries, add --before {entries[-1].seq}.", file=sys.stderr)


async def show_call(path: Path, call: str) -> None:
    if not re.fullmatch(r"#?\d{1,15}", call):
        raise SettingsError("Give a call's number, from its card or from `askfirst log list`.")
    async with records_of(loaded(path).settings.database) as read:
        entries = await read.log.of_calls([int(call.lstrip("#"))])
    if not entries:
        raise SettingsError(f"There is no call {call}.")
    print(f"Asked by {entries[0].requester}, in conversation {entries[0].conversation_id}.")
    for entry in entries:
        print(_heading(entry))
        for key, value in telling.facts(entry):
            print(f"{'':9}{key}: {reveal(value)}".replace("\n", "\n" + " " * 11))


async def export(path: Path, typed: Typed, form: str, *, writes: bool) -> None:
    if form.lower() not in list(Format):
        raise SettingsError("--format is jsonl or csv.")
    wanted, count = _filter(typed), 0
    async with records_of(loaded(path).settings.database) as read:
        with progress("Exported") as report:
            async for text, rows in exports.exported(
                read, wanted, Format(form.lower()), writes=writes
            ):
                sys.stdout.buffer.write(text.encode(errors="replace"))
                report(count := count + rows)
    sys.stdout.buffer.flush()


async def verify(path: Path, heads: list[str]) -> bool:
    noted = [re.fullmatch(r"(\d{1,15}):([0-9a-f]{16,64})", h.strip("` \n").lower()) for h in heads]
    if not all(noted):
        raise SettingsError("--head takes a number, a colon and a hash, as the bot posts them.")
    async with records_of(loaded(path).settings.database) as read:
        with progress("Checked", (await read.audit.head()).seq) as report:
            verdict = await read.log.verify([(int(h[1]), h[2]) for h in noted if h], report)
    if verdict.problem:
        print(f"The log is BROKEN: entry {verdict.broken_at} {verdict.problem}.")
    else:
        erased = f", of which {verdict.erased:,} have had their content erased" * bool(
            verdict.erased
        )
        print(f"The chain is whole: {verdict.entries:,} entries{erased}.\nIts head: {verdict.head}")
    return not verdict.problem


def _filter(typed: Typed) -> Filter:
    try:
        return filters.filter_of(time.time(), **typed)
    except ValueError as error:
        raise SettingsError(str(error)) from None


def _heading(entry: Entry) -> str:
    about = (entry.tool, entry.call_id and f"#{entry.call_id}", entry.actor and f"by {entry.actor}")
    words = " ".join([entry.event, *(str(part) for part in about if part)])
    return f"{entry.seq:>7}  {exports.iso(entry.at)}  {_one_line(words)}"


def _one_line(text: str) -> str:
    """Revealed, so that nothing in the log can steer the terminal."""
    return shorten(reveal(" ".join(text[:400].split())), 160)
