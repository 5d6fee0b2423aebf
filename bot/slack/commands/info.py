"""The commands that list tools and open requests, and show the bot's health."""

from dataclasses import dataclass

from askfirst.bot.admin.reports import ListedRequest, OfferedTool, Reports
from askfirst.bot.slack.api import Identity
from askfirst.bot.slack.blocks import context, local_time, section, sections
from askfirst.bot.slack.cards.status import headline, subject
from askfirst.bot.slack.commands.invocation import Invocation
from askfirst.bot.slack.text import escape, shorten
from askfirst.language import tr
from askfirst.storage.records import CallState, Json
from askfirst.tools.tool import Kind, Tool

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
            offers = [o for o in offers if word in _searched(o.tool)]
        listed = sections(map(_tool_line, command.page_of(offers, PAGE)))
        empty = (
            tr("No more tools match.") if wanted or offers else tr("No tool is open to you here.")
        )
        hint = command.next_page_hint(len(offers) > command.page * PAGE)
        return (listed or [section(empty)]) + hint

    async def status(self, command: Invocation) -> list[Json]:
        store, tools = self.reports.store, self.reports.gate.tools
        switches = await store.switches()
        lines = [tr("*Running* since {time}", time=local_time(self.reports.started_at))]
        if switches.is_paused:
            lines.append(
                tr("⏸️ *Writes are paused,* by <@{paused_by}>", paused_by=switches.paused_by)
            )
        for name, why in tools.down.items():
            cause = f": {escape(shorten(why, 500))}" if command.may_audit else ""
            lines.append(tr("⚠️ *Source {name} is down*", name=name) + cause)
        held = await self.reports.waiting(command.person, MAX_HELD, only_held=True)
        lines += map(self.request_line, held)
        if not command.may_audit:
            return [*sections(lines), context(tr("Only admins and auditors see more."))]
        model, left_out = self.reports.agent_config().model.name, self.reports.left_out()
        lines += [
            tr("*Model* {model}", model=escape(model)),
            tr("*Tools* {count}", count=len(tools)),
        ]
        lines += [
            tr(
                "⚠️ *{model} refuses* `{tool}`, so it is left out: {why}",
                model=escape(model),
                tool=tool,
                why=escape(shorten(why, 300)),
            )
            for tool, model, why in left_out[:MAX_LEFT_OUT]
        ]
        if (more := len(left_out) - MAX_LEFT_OUT) > 0:
            lines.append(tr("Tools left out: {more} more, named in the bot's log", more=more))
        if switches.disabled:
            lines.append(
                tr("*Disabled* {names}", names=shorten(", ".join(sorted(switches.disabled)), 1000))
            )
        for channel_id, mode in list(switches.modes.items())[:20]:
            lines.append(tr("*Mode* in <#{channel_id}>: {mode}", channel_id=channel_id, mode=mode))
        lines += [
            tr(
                "*Waiting for approval* {count}",
                count=await store.read.calls.count(CallState.PENDING),
            ),
            tr("*Unknown outcomes* {count}", count=await store.read.calls.count(CallState.UNKNOWN)),
            tr("*Messages not yet delivered* {count}", count=await store.read.outbox.count()),
            tr("*The log's head* `{head}`", head=await store.read.audit.head()),
        ]
        return sections(lines)

    def request_line(self, listed: ListedRequest) -> str:
        request, card = listed.request, listed.card
        label, hold = f"#{request.id}", request.current.hold
        if card and card.channel_id and card.message_ts:
            link = self.identity.link(card.channel_id, card.message_ts, card.thread_ts)
            label = f"<{link}|{label}>"
        why = f" · {escape(shorten(str(hold), 200))}" if hold else ""
        why += (
            " · " + tr("to run {time}", time=local_time(at)) if (at := request.waits_until) else ""
        )
        what = tr(
            "{subject} for <@{requester_id}>",
            subject=subject(request),
            requester_id=request.requester_id,
        )
        return f"{headline(request)} · {label} {what}, {local_time(request.first.created_at)}{why}"

    async def pending(self, command: Invocation) -> list[Json]:
        waiting = await self.reports.waiting(command.person, PAGE + 1, (command.page - 1) * PAGE)
        listed = sections(map(self.request_line, waiting[:PAGE])) or [
            section(tr("Nothing is waiting."))
        ]
        return listed + command.next_page_hint(len(waiting) > PAGE)


def _searched(tool: Tool) -> str:
    return f"{tool.name} {tool.summary} {tr(tool.summary)}".lower()


def _tool_line(offer: OfferedTool) -> str:
    kind = tr("write") if offer.tool.kind is Kind.WRITE else tr("read")
    flags = {kind: True, tr("asks first"): offer.asks, tr("private"): offer.is_private}
    marks = [mark for mark, applies in flags.items() if applies]
    return (
        f"`{offer.tool.name}` _{', '.join(marks)}_ · {escape(shorten(tr(offer.tool.summary), 120))}"
    )
