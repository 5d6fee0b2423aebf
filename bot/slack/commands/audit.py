"""The commands that read the log."""

import asyncio
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import islice

from askfirst.bot.admin import exports, filters, log_format
from askfirst.bot.admin.controls import CommandError
from askfirst.bot.admin.exports import Format
from askfirst.bot.admin.reports import Reports, Spending
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.slack.api import Api
from askfirst.bot.slack.blocks import (
    context,
    header,
    literal,
    paragraph,
    rich,
    section,
    sections,
    table,
)
from askfirst.bot.slack.cards.request_card import HEADLINES
from askfirst.bot.slack.commands.invocation import Command, Invocation, Rank
from askfirst.bot.slack.files import Files
from askfirst.bot.slack.manifest import COMMAND
from askfirst.bot.slack.text import escape, shorten, show_invisible
from askfirst.storage.audit import Keep
from askfirst.storage.log import Entry, Filter
from askfirst.storage.masking import PRIVATE, mask_of
from askfirst.storage.records import Call, CallState, Json
from askfirst.storage.sheet_masking import sheet_mask_of
from askfirst.storage.store import Store
from askfirst.tools import spreadsheet
from askfirst.tools.registry import suggestion
from askfirst.tools.values import compact

ROWS = 20
ENTRIES = 12
PAGE_CHARS = 9_000  # of JSON. Slack refuses a message whose blocks are much larger.
ENTRY_CHARS = 1_200  # of one entry's facts
MAX_EXPORT_BYTES = 20_000_000
_OPTION = re.compile(r"(?<!\S)(?:--|—)?(?:format[\s:=]+)?(writes|csv|jsonl)(?!\S)", re.I)


class AuditCommands:
    def __init__(self, store: Store, reports: Reports, gate: Gate, api: Api) -> None:
        self._store = store
        self._reports = reports
        self._gate = gate
        self._files = Files(api)

    def commands(self) -> list[Command]:
        return [
            Command(
                f"log [writes] {filters.USAGE}", "calls, newest first", Rank.AUDITORS, self._log
            ),
            Command("call ID", "one call's whole story", Rank.AUDITORS, self._call),
            Command(
                "usage [7d]", "tokens, cost, and how each tool fares", Rank.AUDITORS, self._usage
            ),
            Command(
                "export [writes] [jsonl] [filters]",
                "the log as a file",
                Rank.AUDITORS,
                self._export,
            ),
        ]

    async def _log(self, asked: Invocation) -> list[Json]:
        writes = "writes" in _options(asked.unpaged)
        wanted, skip = self._filter(asked.unpaged, writes=writes), (asked.page - 1) * ROWS
        async with self._store.report_reader() as read:
            calls = await read.calls.matching(wanted, ROWS + 1, skip, writes=writes)
        if not calls:
            if asked.page > 1:
                raise CommandError(f"There is no page {asked.page} of this list.")
            raise CommandError(f"No call matches.{self._hint(wanted, writes=writes)}")
        names = await self._names(id_ for c in calls for id_ in (c.requester_id, c.decided_by))
        rows = [
            (
                f"#{call.id}",
                _utc(call.created_at),
                names[call.requester_id],
                call.tool,
                _arguments(call),
                call.state,
                names.get(call.decided_by or "", ""),
            )
            for call in calls[:ROWS]
        ]
        heads = ("Call", "UTC", "Asked by", "Tool", "Arguments", "State", "Decided by")
        shown = table(
            [heads, *([shorten(show_invisible(cell), 90) for cell in row] for row in rows)]
        )
        return [shown, *asked.more(len(calls) > ROWS)]

    async def _call(self, asked: Invocation) -> list[Json]:
        found = re.fullmatch(r"#?(\d{1,15})", asked.unpaged.strip("`"))
        if not found:
            raise CommandError(f"Give the number from a card's foot, as in {COMMAND} call 7.")
        async with self._store.report_reader() as read:
            entries = await read.log.of_calls([int(found[1])])
        if not entries:
            raise CommandError(f"There is no call #{found[1]}.")
        names = await self._names(entry.actor for entry in entries)
        drawn = (_entry_block(entry, names) for entry in entries)
        pages = await asyncio.to_thread(lambda: list(islice(_pages(drawn), asked.page + 1)))
        if len(pages) < asked.page:
            raise CommandError(f"The last page of call #{found[1]} is {len(pages)}.")
        last = entries[-1]
        return [
            header(f"{HEADLINES[CallState(last.state or '')]}: {last.tool} #{last.call_id}"),
            *pages[asked.page - 1],
            context(
                f"Conversation {last.conversation_id}. Times are UTC. `askfirst log show "
                f"{found[1]}` cuts nothing."
            ),
            *asked.more(len(pages) > asked.page),
        ]

    async def _usage(self, asked: Invocation) -> list[Json]:
        typed = re.sub(r"^since[\s:=]*", "", asked.unpaged) or "7d"
        try:
            since = filters.parse_time(typed, self._store.read.now)
        except ValueError as error:
            raise CommandError(str(error)) from None
        spending = await self._reports.spending(since)
        heads = ("Tool", "Calls", "Invalid", "Failed", "Denied", "Edited", "Median wait")
        rows = [
            (
                shorten(show_invisible(fared.tool), 64),
                *map(str, (fared.calls, fared.invalid, fared.failed, fared.denied, fared.edited)),
                _span(fared.seconds_to_approval),
            )
            for fared in spending.tools[(asked.page - 1) * ROWS : asked.page * ROWS]
        ]
        drawn = [header(f"Usage since {_utc(since)} UTC"), *sections(spending_lines(spending))]
        return (
            drawn
            + [table([heads, *rows])] * bool(rows)
            + asked.more(len(spending.tools) > asked.page * ROWS)
        )

    async def _export(self, asked: Invocation) -> list[Json]:
        chosen = _options(asked.rest)
        form, writes = Format.JSONL if "jsonl" in chosen else Format.CSV, "writes" in chosen
        wanted = self._filter(asked.rest, writes=writes)
        data, count = bytearray(spreadsheet.BOM.encode() * (form is Format.CSV)), 0
        async with self._store.report_reader() as read:
            async for text, rows in exports.exported(read, wanted, form, writes=writes):
                data += text.encode(errors="replace")
                count += rows
                if len(data) > MAX_EXPORT_BYTES:
                    raise CommandError(
                        f"That is over {MAX_EXPORT_BYTES // 10**6} MB. Add since:30d, or use "
                        f"askfirst log export on the bot's machine."
                    )
        if not count:
            hint = self._hint(wanted, writes=writes, usage=" The formats are csv and jsonl.")
            raise CommandError(f"Nothing matches, so there is no file.{hint}")
        async with self._store.write() as tx:
            tx.audit.add(
                "exported", actor=asked.person.id, keep=Keep.ALWAYS, asked=asked.rest, rows=count
            )
        today = log_format.iso(self._store.read.now)[:10]
        name = f"askfirst-{'writes' if writes else 'log'}-{today}.{form}"
        direct = await self._gate.roles.directory.direct_channel(asked.person.id)
        await self._files.share(await self._files.upload(name, bytes(data)), name, direct, None)
        return [section(f"I have sent you `{name}`, with {count:,} rows, by direct message.")]

    def _filter(self, line: str, *, writes: bool) -> Filter:
        try:
            typed = filters.split_line(_OPTION.sub("", line))
            return filters.parse_filter(self._store.read.now, typed, writes=writes)
        except ValueError as error:
            raise CommandError(str(error)) from None

    def _hint(self, wanted: Filter, *, writes: bool, usage: str = "") -> str:
        """Why nothing matches. Any word that is no other filter is read as a tool's name."""
        tools = self._gate.tools
        if wanted.tool and not tools.get(wanted.tool):
            close = suggestion(wanted.tool, ["writes", *(tool.name for tool in tools)])
            return f" There is no tool called {wanted.tool}.{close or usage}"
        if writes and wanted.user:
            return " With writes, a person is matched as the requester. Leave it out for votes."
        return ""

    async def _names(self, user_ids: Iterable[str | None]) -> dict[str, str]:
        people = map(self._gate.roles.directory.person, set(filter(None, user_ids)))
        return {person.id: person.name for person in await asyncio.gather(*people)}


def spending_lines(spending: Spending) -> list[str]:
    tokens = spending.tokens
    lines = [
        f"*Tokens* {tokens.input:,} in ({tokens.cached:,} cached), "
        f"{tokens.output + tokens.thinking:,} out"
    ]
    if spending.cost is not None:
        without = f", without {escape(', '.join(spending.unpriced))}" * bool(spending.unpriced)
        lines.append(f"*Cost* {spending.cost:,.{2 if spending.cost >= 1 else 4}f}{without}")
    shared = [(where, n) for where, n in spending.by_channel if where[0] != "D"]
    for title, mark, ranked in (("People", "@", spending.by_user), ("Channels", "#", shared)):
        if ranked:
            lines.append(f"*{title}* {', '.join(f'<{mark}{who}> {n:,}' for who, n in ranked[:5])}")
    return lines


def _options(line: str) -> list[str]:
    return _OPTION.findall(line.lower())


def _entry_block(entry: Entry, names: Mapping[str, str]) -> Json:
    by = f" by {names[entry.actor]}" if entry.actor else ""
    parts = [paragraph(literal(f"{_utc(entry.at)}  "), literal(entry.event, "bold"), literal(by))]
    if facts := log_format.details(entry):
        most = min(400, ENTRY_CHARS // len(facts))
        lines = [f"{key}: {shorten(show_invisible(value), most)}" for key, value in facts]
        parts.append(paragraph(literal("\n".join(lines)), kind="quote"))
    return rich(*parts)


def _pages(blocks: Iterable[Json]) -> Iterator[list[Json]]:
    page: list[Json] = []
    for block in blocks:
        if page and (len(page) == ENTRIES or len(json.dumps([*page, block])) > PAGE_CHARS):
            yield page
            page = []
        page.append(block)
    yield page


def _arguments(call: Call) -> str:
    if call.is_private or call.is_erased:
        return log_format.ERASED if call.is_erased else PRIVATE
    shown = {"arguments": call.latest.arguments if call.latest else call.proposed}
    if sheet_mask := sheet_mask_of(call):
        shown = sheet_mask.entry(shown)
    return compact(mask_of(call)(shown["arguments"]))


def _utc(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%b %d %H:%M}"


def _span(seconds: float | None) -> str:
    if seconds is None:
        return ""
    size, unit = (3600, "h") if seconds >= 5400 else (60, "min") if seconds >= 90 else (1, "s")
    return f"{seconds / size:.0f} {unit}"
