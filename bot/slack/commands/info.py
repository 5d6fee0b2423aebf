"""The lists that everyone can ask for, and the bot's health."""

from askfirst.bot.admin.reports import ListedCall, OfferedTool, Reports
from askfirst.bot.slack.api import Identity
from askfirst.bot.slack.blocks import context, local_time, section, sections
from askfirst.bot.slack.cards.request_card import headline
from askfirst.bot.slack.commands.invocation import Command, Invocation, Rank
from askfirst.bot.slack.text import escape, shorten
from askfirst.storage.records import Json

PAGE = 40
MAX_LEFT_OUT = MAX_HELD = 10


class InfoCommands:
    def __init__(self, reports: Reports, identity: Identity) -> None:
        self._reports = reports
        self.identity = identity

    def commands(self) -> list[Command]:
        return [
            Command("tools", "what you can ask for here", Rank.EVERYONE, self.tools),
            Command(
                "pending", "requests that you made, or can approve", Rank.EVERYONE, self._pending
            ),
            Command("status", "how the bot is doing", Rank.EVERYONE, self.status),
        ]

    async def tools(self, asked: Invocation) -> list[Json]:
        offers = await self._reports.offers(asked.person, asked.channel_id)
        wanted = asked.unpaged.lower().split()
        offers = [
            o for o in offers if all(w in f"{o.tool.name} {o.tool.summary}".lower() for w in wanted)
        ]
        listed = sections(map(_offer, offers[(asked.page - 1) * PAGE : asked.page * PAGE]))
        nothing = (
            "No tool is open to you here." if not (wanted or offers) else "No more tools match."
        )
        return (listed or [section(nothing)]) + asked.more(len(offers) > asked.page * PAGE)

    async def status(self, asked: Invocation) -> list[Json]:
        status = await self._reports.status()
        switches = status.switches
        lines = [f"*Running* since {local_time(status.started_at)}"]
        if switches.is_paused:
            lines.append(f"⏸️ *Writes are paused,* by <@{switches.paused_by}>")
        for name, why in status.down.items():
            lines.append(
                f"⚠️ *Source {name} is down*{f': {escape(shorten(why, 500))}' * asked.may_audit}"
            )
        lines += map(self.line, await self._reports.waiting(asked.person, MAX_HELD, only_held=True))
        if not asked.may_audit:
            return [*sections(lines), context("Only admins and auditors see more.")]
        lines += [f"*Model* {escape(status.model)}", f"*Tools* {status.tools}"]
        lines += [
            f"⚠️ *{escape(model)} refuses* `{tool}`, so it is left out: {escape(shorten(why, 300))}"
            for tool, model, why in status.left_out[:MAX_LEFT_OUT]
        ]
        if (more := len(status.left_out) - MAX_LEFT_OUT) > 0:
            lines.append(f"Tools left out: {more} more, named in the bot's log")
        if switches.disabled:
            lines.append(f"*Disabled* {shorten(', '.join(sorted(switches.disabled)), 1_000)}")
        lines += [
            f"*Mode* in <#{where}>: {mode}" for where, mode in list(switches.modes.items())[:20]
        ]
        lines += [
            f"*Waiting for approval* {status.pending}",
            f"*Unknown outcomes* {status.unknown}",
            f"*Messages not yet delivered* {status.undelivered}",
            f"*The log's head* `{status.head}`",
        ]
        return sections(lines)

    def line(self, listed: ListedCall) -> str:
        call, card = listed.call, listed.card
        label = f"#{call.id}"
        if card and card.channel_id and card.message_ts:
            link = self.identity.link(card.channel_id, card.message_ts, card.thread_ts)
            label = f"<{link}|{label}>"
        why = f" · {escape(shorten(str(call.hold), 200))}" if call.hold else ""
        return (
            f"{headline(call)} · {label} `{call.tool}` for <@{call.requester_id}>, "
            f"{local_time(call.created_at)}{why}"
        )

    async def _pending(self, asked: Invocation) -> list[Json]:
        waiting = await self._reports.waiting(asked.person, PAGE + 1, (asked.page - 1) * PAGE)
        listed = sections(map(self.line, waiting[:PAGE])) or [section("Nothing is waiting.")]
        return listed + asked.more(len(waiting) > PAGE)


def _offer(offer: OfferedTool) -> str:
    marks = [offer.tool.kind, *["asks first"] * offer.asks, *["private"] * offer.is_private]
    return f"`{offer.tool.name}` _{', '.join(marks)}_ · {escape(shorten(offer.tool.summary, 120))}"
