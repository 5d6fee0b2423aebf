"""The commands that read the log."""

import asyncio
import re
from collections.abc import Iterable
from datetime import UTC, datetime

from askfirst.bot.admin import exports, filters, telling
from askfirst.bot.admin.exports import Format
from askfirst.bot.admin.reports import Reports, Spending
from askfirst.bot.admin.steering import Declined
from askfirst.bot.approvals.screening import Screen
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
from askfirst.bot.slack.cards import HEADLINES
from askfirst.bot.slack.commands.asking import Asked, Command, Rank
from askfirst.bot.slack.files import Files
from askfirst.bot.slack.manifest import COMMAND
from askfirst.bot.slack.text import escape, reveal, shorten
from askfirst.storage.audit import Keep
from askfirst.storage.log import Filter
from askfirst.storage.masking import PRIVATE, mask_of
from askfirst.storage.records import Call, CallState, Json
from askfirst.storage.sheet_masking import sheet_mask_of
from askfirst.storage.store import Store
from askfirst.tools import spreadsheet
from askfirst.tools.registry import suggestion
from askfirst.tools.values import compact

ROWS = 20
ENTRIES = 12
MAX_EXPORT_BYTES = 20_000_000
_FILTERS = "[@user] [tool:NAME] [state:STATE] [since:7d]"
_WORD = re.compile(
    r"(?:--)?(?:([a-z]+)\s*[:=]\s*|(user|tool|state|since|until|format)\s+)?(<[^>]*>|\S+)", re.I
)


class Auditing:
    def __init__(self, store: Store, reports: Reports, screen: Screen, api: Api) -> None:
        self._store = store
        self._reports = reports
        self._screen = screen
        self._files = Files(api)

    def commands(self) -> list[Command]:
        return [
            Command(f"log {_FILTERS}", "calls, newest first", Rank.AUDITORS, self._log),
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

    async def _log(self, asked: Asked) -> list[Json]:
        wanted = self._filter(asked.unpaged)
        async with self._store.aside() as read:
            calls = await read.calls.matching(wanted, ROWS + 1, (asked.page - 1) * ROWS)
        if not calls:
            known = (tool.name for tool in self._screen.tools if tool.name != wanted.tool)
            is_typo = wanted.tool and not self._screen.tools.get(wanted.tool)
            raise Declined(
                f"No call matches.{suggestion(wanted.tool or '', known) if is_typo else ''}"
            )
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
        shown = table([heads, *([shorten(reveal(cell), 90) for cell in row] for row in rows)])
        return [shown, *asked.more(len(calls) > ROWS)]

    async def _call(self, asked: Asked) -> list[Json]:
        found = re.fullmatch(r"#?(\d{1,15})(?:\s+page\s*(\d{1,6}))?", asked.rest)
        if not found:
            raise Declined(f"Give the number from a card's foot, as in {COMMAND} call 7.")
        entries = await self._store.read.log.of_calls([int(found[1])])
        if not entries:
            raise Declined(f"There is no call #{found[1]}.")
        page = max(1, int(found[2] or 1))
        last, shown = entries[-1], entries[(page - 1) * ENTRIES : page * ENTRIES]
        names = await self._names(entry.actor for entry in shown)
        drawn = [header(f"{HEADLINES[CallState(last.state or '')]}: {last.tool} #{last.call_id}")]
        for entry in shown:
            by = f" by {names[entry.actor]}" if entry.actor else ""
            lead = paragraph(
                literal(f"{_utc(entry.at)}  "), literal(entry.event, "bold"), literal(by)
            )
            facts = [f"{key}: {shorten(reveal(value), 400)}" for key, value in telling.facts(entry)]
            drawn.append(
                rich(lead, *[paragraph(literal("\n".join(facts)), kind="quote")] * bool(facts))
            )
        more = f" There is more: `{COMMAND} call {found[1]} page {page + 1}`"
        return [
            *drawn,
            context(
                f"Conversation {last.conversation_id}. Times are UTC. `askfirst log show "
                f"{found[1]}` cuts nothing.{more * (len(entries) > page * ENTRIES)}"
            ),
        ]

    async def _usage(self, asked: Asked) -> list[Json]:
        typed = re.sub(r"^since[\s:=]*", "", asked.unpaged) or "7d"
        try:
            since = filters.moment(typed, self._store.read.now)
        except ValueError as error:
            raise Declined(str(error)) from None
        spending = await self._reports.spending(since)
        heads = ("Tool", "Calls", "Invalid", "Failed", "Denied", "Edited", "Median wait")
        rows = [
            (
                shorten(reveal(fared.tool), 64),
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

    async def _export(self, asked: Asked) -> list[Json]:
        options = r"(?<!\S)(?:--)?(?:format[\s:=]+)?(writes|csv|jsonl)(?!\S)"
        chosen = re.findall(options, asked.rest.lower())
        wanted = self._filter(re.sub(options, "", asked.rest, flags=re.I))
        form, writes = Format.JSONL if "jsonl" in chosen else Format.CSV, "writes" in chosen
        data, count = bytearray(spreadsheet.BOM.encode() * (form is Format.CSV)), 0
        async with self._store.aside() as read:
            async for text, rows in exports.exported(read, wanted, form, writes=writes):
                data += text.encode(errors="replace")
                count += rows
                if len(data) > MAX_EXPORT_BYTES:
                    raise Declined(
                        f"That is over {MAX_EXPORT_BYTES // 10**6} MB. Add since:30d, or use "
                        f"askfirst log export on the bot's machine."
                    )
        if not count:
            raise Declined("Nothing matches, so there is no file.")
        async with self._store.write() as tx:
            tx.audit.add(
                "exported", actor=asked.person.id, keep=Keep.ALWAYS, asked=asked.rest, rows=count
            )
        today = exports.iso(self._store.read.now)[:10]
        name = f"askfirst-{'writes' if writes else 'log'}-{today}.{form}"
        direct = await self._screen.roles.directory.direct_channel(asked.person.id)
        await self._files.share(await self._files.upload(name, bytes(data)), name, direct, None)
        return [section(f"I have sent you `{name}`, with {count:,} rows, by direct message.")]

    def _filter(self, typed: str) -> Filter:
        given: dict[str, str] = {}
        for key, spaced_key, word in _WORD.findall(typed):
            key = (key or spaced_key).lower() or _key_of(word)
            if key not in filters.KEYS:
                raise Declined(
                    f"There is no filter {key}.{suggestion(key, filters.KEYS)} Use {_FILTERS}."
                )
            given[key] = word.strip("`")
        try:
            return filters.filter_of(self._store.read.now, **given)
        except ValueError as error:
            raise Declined(str(error)) from None

    async def _names(self, user_ids: Iterable[str | None]) -> dict[str, str]:
        people = map(self._screen.roles.directory.person, set(filter(None, user_ids)))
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


def _key_of(word: str) -> str:
    if word[0] in "<@" or re.fullmatch(r"[UW][A-Z0-9]+", word):
        return "user"
    if word[0].isdigit() or word.lower() in ("today", "yesterday"):
        return "since"
    return "state" if word.lower() in list(CallState) else "tool"


def _arguments(call: Call) -> str:
    if call.is_private or call.is_erased:
        return "(erased)" if call.is_erased else PRIVATE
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
