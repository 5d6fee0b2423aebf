"""The commands that read the log."""

import asyncio
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice

from askfirst.bot.admin import exports, filters, log_format
from askfirst.bot.admin.controls import CommandError
from askfirst.bot.admin.exports import Format
from askfirst.bot.admin.reports import Reports, Spending
from askfirst.bot.approvals.people import Directory
from askfirst.bot.slack import blocks
from askfirst.bot.slack.blocks import literal, paragraph
from askfirst.bot.slack.cards import amounts
from askfirst.bot.slack.cards.status import HEADLINES
from askfirst.bot.slack.commands.invocation import Invocation
from askfirst.bot.slack.directory import SlackDirectory
from askfirst.bot.slack.files import Files
from askfirst.bot.slack.manifest import COMMAND
from askfirst.bot.slack.text import batches, escape, shorten, show_invisible
from askfirst.language import local, tr, tr_plural
from askfirst.language.dates import MONTHS
from askfirst.storage.audit import Keep
from askfirst.storage.log import Entry, Filter
from askfirst.storage.masking import PRIVATE, mask_of
from askfirst.storage.reasons import STATE_WORDS, Code
from askfirst.storage.records import Call, CallState, Json
from askfirst.storage.sheet_masking import sheet_mask_of
from askfirst.storage.store import Store
from askfirst.tools import spreadsheet
from askfirst.tools.registry import Registry, suggestion
from askfirst.tools.values import compact

ROWS = 20
ENTRIES = 12
PAGE_CHARS = 9_000  # of JSON. Slack refuses a message whose blocks are much larger.
ENTRY_CHARS = 1_200  # of one entry's facts
MAX_EXPORT_BYTES = 20_000_000
_OPTION = re.compile(r"(?<!\S)(?:--|—)?(?:format[\s:=]+)?(writes|csv|jsonl)(?!\S)", re.I)


@dataclass(frozen=True)
class AuditCommands:
    store: Store
    reports: Reports
    directory: Directory
    files: Files
    current_tools: Callable[[], Registry]  # a reload replaces the registry

    async def log(self, command: Invocation) -> list[Json]:
        writes = "writes" in _options(command.arguments)
        wanted, skip = self._filter(command.arguments, writes=writes), (command.page - 1) * ROWS
        async with self.store.report_reader() as read:
            calls = await read.calls.matching(wanted, ROWS + 1, skip, writes=writes)
        if not calls:
            if command.page > 1:
                raise CommandError(tr("There is no page {page} of this list.", page=command.page))
            raise CommandError(tr("No call matches.") + self._why_nothing_matches(wanted, writes))
        names = await self._names(id_ for c in calls for id_ in (c.requester_id, c.decided_by))
        rows = [
            (
                f"#{call.id}",
                _utc(call.created_at),
                names[call.requester_id],
                call.tool,
                _arguments(call),
                STATE_WORDS[call.state],
                names.get(call.decided_by or "", ""),
            )
            for call in calls[:ROWS]
        ]
        headings = (
            tr("Call"),
            "UTC",
            tr("Asked by"),
            tr("Tool"),
            tr("Arguments"),
            tr("State"),
            tr("Decided by"),
        )
        cells = [[shorten(show_invisible(cell), 90) for cell in row] for row in rows]
        return [
            blocks.table([headings, *cells]),
            *amounts.note_on(cells),
            *command.next_page_hint(len(calls) > ROWS),
        ]

    async def call(self, command: Invocation) -> list[Json]:
        found = re.fullmatch(r"#?(\d{1,15})", command.arguments.strip("`"))
        if not found:
            raise CommandError(
                tr(
                    "Give the number at the bottom of a card, as in {command} call 7.",
                    command=COMMAND,
                )
            )
        async with self.store.report_reader() as read:
            entries = await read.log.of_calls([int(found[1])])
        if not entries:
            raise CommandError(tr("There is no call #{id}.", id=found[1]))
        names = await self._names(entry.actor for entry in entries)
        drawn = (_entry_block(entry, names) for entry in entries)
        all_pages = batches(drawn, lambda block: len(json.dumps([block])), PAGE_CHARS, ENTRIES)
        pages = await asyncio.to_thread(lambda: list(islice(all_pages, command.page + 1)))
        if len(pages) < command.page:
            raise CommandError(
                tr("The last page of call #{id} is {page}.", id=found[1], page=len(pages))
            )
        last = entries[-1]
        title = f"{tr(HEADLINES[CallState(last.state or '')])}: {last.tool} #{last.call_id}"
        note = tr("Times are UTC. `askfirst log show {id}` shows every value in full.", id=found[1])
        return [
            blocks.header(title),
            *pages[command.page - 1],
            *amounts.note_on(pages[command.page - 1]),
            blocks.context(
                tr(
                    "Conversation {conversation_id}. {note}",
                    conversation_id=last.conversation_id,
                    note=note,
                )
            ),
            *command.next_page_hint(len(pages) > command.page),
        ]

    async def usage(self, command: Invocation) -> list[Json]:
        typed = re.sub(r"^since[\s:=]*", "", command.arguments) or "7d"
        since = filters.parse_time(typed, self.store.read.now)
        spending = await self.reports.spending(since)
        headings = (
            tr("Tool"),
            tr("Calls"),
            tr("Invalid"),
            tr("Failed"),
            tr("Denied"),
            tr("Edited"),
            tr("Median wait"),
        )
        rows = [
            (
                shorten(show_invisible(tool.tool), 64),
                *map(str, (tool.calls, tool.invalid, tool.failed, tool.denied, tool.edited)),
                _duration(tool.seconds_to_approval),
            )
            for tool in command.page_of(spending.tools, ROWS)
        ]
        drawn = [
            blocks.header(tr("Usage since {time} UTC", time=_utc(since))),
            *spending_blocks(spending),
        ]
        if rows:
            drawn.append(blocks.table([headings, *rows]))
        return drawn + command.next_page_hint(len(spending.tools) > command.page * ROWS)

    async def export(self, command: Invocation) -> list[Json]:
        chosen = _options(command.text)
        form, writes = Format.JSONL if "jsonl" in chosen else Format.CSV, "writes" in chosen
        wanted = self._filter(command.text, writes=writes)
        data, count = bytearray(spreadsheet.BOM.encode() if form is Format.CSV else b""), 0
        async with self.store.report_reader() as read:
            async for text, rows in exports.exported(read, wanted, form, writes=writes):
                data += text.encode(errors="replace")
                count += rows
                if len(data) > MAX_EXPORT_BYTES:
                    raise CommandError(
                        tr(
                            "That is over {limit} MB. Add since:30d, or use askfirst log "
                            "export on the bot's machine.",
                            limit=MAX_EXPORT_BYTES // 10**6,
                        )
                    )
        if not count:
            hint = self._why_nothing_matches(
                wanted, writes, " " + tr("The formats are csv and jsonl.")
            )
            raise CommandError(tr("Nothing matches, so there is no file.") + hint)
        async with self.store.write() as tx:
            facts: Json = {"asked": command.text, "rows": count}
            tx.audit.add("exported", actor=command.person.id, keep=Keep.ALWAYS, **facts)
        today = log_format.iso(self.store.read.now)[:10]
        name = f"askfirst-{'writes' if writes else 'log'}-{today}.{form}"
        direct = await self.directory.direct_channel(command.person.id)
        await self.files.share(await self.files.upload(name, bytes(data)), name, direct, None)
        sent = tr_plural(
            "I have sent you `{name}`, with {count:,} row, by direct message.",
            "I have sent you `{name}`, with {count:,} rows, by direct message.",
            name=name,
            count=count,
        )
        return [blocks.section(sent)]

    def _filter(self, line: str, *, writes: bool) -> Filter:
        typed = filters.split_line(_OPTION.sub("", line))
        return filters.parse_filter(self.store.read.now, typed, writes=writes)

    def _why_nothing_matches(self, wanted: Filter, writes: bool, usage: str = "") -> str:
        """Any word that is not another filter is read as a tool's name."""
        tools = self.current_tools()
        if wanted.tool and not tools.get(wanted.tool):
            close = suggestion(wanted.tool, ["writes", *(tool.name for tool in tools)])
            return " " + local(str(Code.NO_SUCH_TOOL(tool=wanted.tool, suggestion=close or usage)))
        if writes and wanted.user:
            return " " + tr(
                "With writes, a person is matched as the requester. Leave it out for votes."
            )
        return ""

    async def _names(self, user_ids: Iterable[str | None]) -> dict[str, str]:
        people = map(self.directory.person, set(filter(None, user_ids)))
        return {person.id: person.name for person in await asyncio.gather(*people)}


def spending_blocks(spending: Spending) -> list[Json]:
    tokens = spending.tokens
    lines = [
        tr(
            "*Tokens* {read:,} in ({cached:,} cached), {written:,} out",
            read=tokens.input,
            cached=tokens.cached,
            written=tokens.output + tokens.thinking,
        )
    ]
    if spending.cost is not None:
        cost = tr("{cost:,.2f}" if spending.cost >= 1 else "{cost:,.4f}", cost=spending.cost)
        unpriced = escape(", ".join(spending.unpriced))
        lines.append(
            tr("*Cost* {cost}, without {unpriced}", cost=cost, unpriced=unpriced)
            if unpriced
            else tr("*Cost* {cost}", cost=cost)
        )
    shared = [(where, n) for where, n in spending.by_channel if not SlackDirectory.is_direct(where)]
    for title, mark, ranked in (
        (tr("People"), "@", spending.by_user),
        (tr("Channels"), "#", shared),
    ):
        if ranked:
            most = [tr("<{who}> {tokens:,}", who=mark + who, tokens=n) for who, n in ranked[:5]]
            lines.append(f"*{title}* {', '.join(most)}")
    return blocks.sections(lines)


def _options(line: str) -> list[str]:
    return _OPTION.findall(line.lower())


def _entry_block(entry: Entry, names: Mapping[str, str]) -> Json:
    by = " " + tr("by {name}", name=names[entry.actor]) if entry.actor else ""
    parts = [paragraph(literal(f"{_utc(entry.at)}  "), literal(entry.event, "bold"), literal(by))]
    if facts := log_format.details(entry):
        most = min(400, ENTRY_CHARS // len(facts))
        lines = [f"{key}: {shorten(show_invisible(value), most)}" for key, value in facts]
        parts.append(paragraph(literal("\n".join(lines)), kind="quote"))
    return blocks.rich(*parts)


def _arguments(call: Call) -> str:
    if call.is_private or call.is_erased:
        return log_format.ERASED if call.is_erased else PRIVATE
    shown = {"arguments": call.latest.arguments if call.latest else call.proposed}
    if sheet_mask := sheet_mask_of(call):
        shown = sheet_mask.entry(shown)
    return compact(mask_of(call)(shown["arguments"]))


def _utc(at: float) -> str:
    when = datetime.fromtimestamp(at, UTC)
    month = local(MONTHS[when.month - 1])[:3]
    return tr("{month} {day} {time}", month=month, day=f"{when:%d}", time=f"{when:%H:%M}")


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds >= 5400:
        return tr("{count:,} h", count=round(seconds / 3600))
    if seconds >= 90:
        return tr("{count} min", count=round(seconds / 60))
    return tr("{count} s", count=round(seconds))
