"""The commands that list tools and open requests, and show the bot's health."""

from dataclasses import dataclass

from askfirst.bot.admin.reports import ListedRequest, OfferedTool, Reports
from askfirst.bot.slack.api import Identity
from askfirst.bot.slack.blocks import context, local_time, section, sections
from askfirst.bot.slack.cards.status import headline, subject
from askfirst.bot.slack.commands.invocation import Invocation
from askfirst.bot.slack.text import escape, shorten
from askfirst.storage.records import CallState, Json

PAGE = 40
MAX_LEFT_OUT = MAX_HELD = 10


@dataclass(frozen=True)
class InfoCommands:
    reports: Reports
    identity: Identity

    async def tools(self, command: Invocation) -> list[Json]:
        offers = await self.reports.offers(command.person, command.channel_id)
        wanted = command.arguments.lower().split()
        for word in wanted:
            offers = [o for o in offers if word in f"{o.tool.name} {o.tool.summary}".lower()]
        listed = sections(map(_tool_line, command.page_of(offers, PAGE)))
        empty = "No more tools match." if wanted or offers else "No tool is open to you here."
        hint = command.next_page_hint(len(offers) > command.page * PAGE)
        return (listed or [section(empty)]) + hint

    async def status(self, command: Invocation) -> list[Json]:
        store, tools = self.reports.store, self.reports.gate.tools
        switches = await store.switches()
        lines = [f"*Running* since {local_time(self.reports.started_at)}"]
        if switches.is_paused:
            lines.append(f"⏸️ *Writes are paused,* by <@{switches.paused_by}>")
        for name, why in tools.down.items():
            cause = f": {escape(shorten(why, 500))}" if command.may_audit else ""
            lines.append(f"⚠️ *Source {name} is down*{cause}")
        held = await self.reports.waiting(command.person, MAX_HELD, only_held=True)
        lines += map(self.request_line, held)
        if not command.may_audit:
            return [*sections(lines), context("Only admins and auditors see more.")]
        model, left_out = self.reports.agent_config().model.name, self.reports.left_out()
        lines += [f"*Model* {escape(model)}", f"*Tools* {len(tools)}"]
        lines += [
            f"⚠️ *{escape(model)} refuses* `{tool}`, so it is left out: {escape(shorten(why, 300))}"
            for tool, model, why in left_out[:MAX_LEFT_OUT]
        ]
        if (more := len(left_out) - MAX_LEFT_OUT) > 0:
            lines.append(f"Tools left out: {more} more, named in the bot's log")
        if switches.disabled:
            lines.append(f"*Disabled* {shorten(', '.join(sorted(switches.disabled)), 1_000)}")
        for channel_id, mode in list(switches.modes.items())[:20]:
            lines.append(f"*Mode* in <#{channel_id}>: {mode}")
        lines += [
            f"*Waiting for approval* {await store.read.calls.count(CallState.PENDING)}",
            f"*Unknown outcomes* {await store.read.calls.count(CallState.UNKNOWN)}",
            f"*Messages not yet delivered* {await store.read.outbox.count()}",
            f"*The log's head* `{await store.read.audit.head()}`",
        ]
        return sections(lines)

    def request_line(self, listed: ListedRequest) -> str:
        request, card = listed.request, listed.card
        label, hold = f"#{request.id}", request.current.hold
        if card and card.channel_id and card.message_ts:
            link = self.identity.link(card.channel_id, card.message_ts, card.thread_ts)
            label = f"<{link}|{label}>"
        why = f" · {escape(shorten(str(hold), 200))}" if hold else ""
        why += f" · to run {local_time(at)}" if (at := request.waits_until) else ""
        return (
            f"{headline(request)} · {label} {subject(request)} for <@{request.requester_id}>, "
            f"{local_time(request.first.created_at)}{why}"
        )

    async def pending(self, command: Invocation) -> list[Json]:
        waiting = await self.reports.waiting(command.person, PAGE + 1, (command.page - 1) * PAGE)
        listed = sections(map(self.request_line, waiting[:PAGE])) or [
            section("Nothing is waiting.")
        ]
        return listed + command.next_page_hint(len(waiting) > PAGE)


def _tool_line(offer: OfferedTool) -> str:
    flags = {offer.tool.kind: True, "asks first": offer.asks, "private": offer.is_private}
    marks = [mark for mark, applies in flags.items() if applies]
    return f"`{offer.tool.name}` _{', '.join(marks)}_ · {escape(shorten(offer.tool.summary, 120))}"
