"""`/askfirst …` and App Home. Both are seen only by the person who asks."""

import asyncio
from datetime import UTC, datetime

from askfirst.bot.admin.reports import Listed, Offer, Reports, arguments_for_admins
from askfirst.bot.approvals.people import OUTSIDER, Person, Roles, Unreachable
from askfirst.bot.slack import blocks
from askfirst.bot.slack.api import Identity
from askfirst.bot.slack.blocks import Message, context, header, moment, section, sections
from askfirst.bot.slack.cards import HEADLINES
from askfirst.bot.slack.manifest import COMMAND
from askfirst.bot.slack.text import escape, reveal, shorten
from askfirst.storage.records import Json
from askfirst.tools.registry import suggestion

ANSWER_SECONDS = 2.5  # Slack waits three
PAGE = 40
LOG_ROWS = 20

HELP = {
    "help": "this list",
    "status": "how the bot is doing",
    "tools": "what you can ask for here",
    "pending": "requests that you made, or can approve",
    "log": f"the latest {LOG_ROWS} calls (admins only)",
}


class Commands:
    def __init__(self, reports: Reports, roles: Roles, identity: Identity) -> None:
        self._reports = reports
        self._roles = roles
        self._identity = identity

    async def answer(self, user_id: str, channel_id: str, words: str) -> Message:
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                person = await self._roles.directory.person(user_id)
                if not self._roles.access.may_ask(person):
                    return blocks.notice(OUTSIDER)
                return await self._answer(person, channel_id, words.lower().split())
        except (TimeoutError, Unreachable):
            return blocks.notice("Slack is slow to tell me who you are. Please try again.")

    async def home(self, user_id: str, channel_id: str) -> Json:
        person = await self._roles.directory.person(user_id)
        if not self._roles.access.may_ask(person):
            return {"type": "home", "blocks": blocks.notice(OUTSIDER).blocks}
        recent = map(self._line, await self._reports.recent_writes(person, 10))
        return {
            "type": "home",
            "blocks": [
                header("Waiting"),
                *await self._pending(person),
                header("Your recent requests"),
                *(sections(recent) or [section("None yet.")]),
                header("What you can ask for"),
                *await self._tools(person, channel_id, 1),
            ],
        }

    async def _answer(self, person: Person, channel_id: str, words: list[str]) -> Message:
        match words:
            case [] | ["help", *_]:
                return Message("Help", self._help())
            case ["status", *_]:
                return Message("Status", await self._status())
            case ["tools", *rest]:
                page = int(rest[0]) if rest and rest[0].isdecimal() and len(rest[0]) < 6 else 1
                return Message("Tools", await self._tools(person, channel_id, page))
            case ["pending", *_]:
                return Message("Pending requests", await self._pending(person))
            case ["log", *_] if await self._roles.is_admin(person):
                return Message("The latest calls", await self._log())
            case ["log", *_]:
                return blocks.notice(f"Only admins can read the log. Try {COMMAND} pending.")
        close = suggestion(words[0], HELP).replace("`", "") or f" Try {COMMAND} help."
        return blocks.notice(f"There is no command called {shorten(words[0], 40)}.{close}")

    def _help(self) -> list[Json]:
        intro = (
            f"Mention <@{self._identity.user_id}> in a channel, or send it a direct message. It "
            "looks things up at once. Before it changes anything, it posts a card and waits for "
            "someone to approve."
        )
        lines = [f"`{COMMAND} {name}` {purpose}" for name, purpose in HELP.items()]
        return [section(intro), *sections(lines)]

    async def _status(self) -> list[Json]:
        status = await self._reports.status()
        tokens = status.tokens_today
        written = tokens.output + tokens.thinking
        return sections(
            [
                f"*Running* since {moment(status.started_at)}",
                f"*Model* {escape(status.model)}",
                f"*Tools* {status.tools}",
                *(f"⚠️ *Source {name} is down*" for name in status.down),
                f"*Waiting for approval* {status.pending}",
                f"*Unknown outcomes* {status.unknown}",
                f"*Messages not yet delivered* {status.undelivered}",
                f"*Tokens in 24 hours* {tokens.input:,} in, {written:,} out",
            ]
        )

    async def _tools(self, person: Person, channel_id: str, page: int) -> list[Json]:
        offers = await self._reports.offers(person, channel_id)
        pages = max(1, -(-len(offers) // PAGE))
        page = min(max(page, 1), pages)
        listed = sections(map(_offer, offers[(page - 1) * PAGE : page * PAGE]))
        more = f"Page {page} of {pages}. `{COMMAND} tools {page % pages + 1}` shows another."
        return (listed or [section("No tool is open to you here.")]) + [context(more)] * (pages > 1)

    async def _pending(self, person: Person) -> list[Json]:
        waiting = await self._reports.waiting(person, PAGE + 1)
        listed = sections(map(self._line, waiting[:PAGE])) or [section("Nothing is waiting.")]
        return listed + [context(f"These are the oldest {PAGE}.")] * (len(waiting) > PAGE)

    async def _log(self) -> list[Json]:
        calls = await self._reports.log(LOG_ROWS)
        if not calls:
            return [section("No tool has been called yet.")]
        ids = {user_id for call in calls for user_id in (call.requester_id, call.decided_by)}
        people = await asyncio.gather(*map(self._roles.directory.person, filter(None, ids)))
        names = {person.id: person.name for person in people}
        rows = [
            (
                f"#{call.id}",
                f"{datetime.fromtimestamp(call.created_at, UTC):%b %d %H:%M}",
                names[call.requester_id],
                call.tool,
                arguments_for_admins(call),
                call.state,
                names.get(call.decided_by or "", ""),
            )
            for call in calls
        ]
        heads = ("Call", "UTC", "Asked by", "Tool", "Arguments", "State", "Decided by")
        return [blocks.table([heads, *([shorten(reveal(c), 90) for c in row] for row in rows)])]

    def _line(self, listed: Listed) -> str:
        call, card = listed.call, listed.card
        label = f"#{call.id}"
        if card and card.channel_id and card.message_ts:
            link = self._identity.link(card.channel_id, card.message_ts, card.thread_ts)
            label = f"<{link}|{label}>"
        return (
            f"{HEADLINES[call.state]} · {label} `{call.tool}` for <@{call.requester_id}>, "
            f"{moment(call.created_at)}"
        )


def _offer(offer: Offer) -> str:
    marks = [offer.tool.kind, *["asks first"] * offer.asks, *["private"] * offer.is_private]
    return f"`{offer.tool.name}` _{', '.join(marks)}_ · {escape(shorten(offer.tool.summary, 120))}"
