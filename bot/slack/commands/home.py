"""Draws a person's App Home tab."""

from contextlib import suppress
from dataclasses import dataclass

from askfirst.bot.admin.reports import Reports
from askfirst.bot.approvals.people import Person, Roles, Unreachable
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.slack import blocks
from askfirst.bot.slack.api import Api, TooLarge
from askfirst.bot.slack.blocks import context, header, literal, paragraph, rich, section, sections
from askfirst.bot.slack.cards import request_card
from askfirst.bot.slack.cards.data import load
from askfirst.bot.slack.commands.audit import spending_blocks
from askfirst.bot.slack.commands.info import InfoCommands
from askfirst.bot.slack.commands.invocation import Invocation
from askfirst.bot.slack.commands.schedules import ScheduleCommands
from askfirst.bot.slack.manifest import COMMAND
from askfirst.language import tr
from askfirst.storage.reasons import Code
from askfirst.storage.records import Call, CallState, Json
from askfirst.storage.requests import Request
from askfirst.storage.store import Store

CARDS, UNKNOWN_CARDS, RECENT = 5, 2, 10
MAX_BLOCKS = 100  # of a view


@dataclass(frozen=True)
class Home:
    store: Store
    api: Api
    roles: Roles
    reports: Reports
    info: InfoCommands
    schedules: ScheduleCommands

    async def opened(self, user_id: str) -> None:
        async with self.store.write() as tx:
            await tx.homes.opened(user_id)
            await tx.outbox.redraw_home(user_id)

    async def publish(self, user_id: str) -> None:
        """With links in place of the cards, if it is too large."""
        person = await self.roles.directory.person(user_id)
        if not self.roles.access.may_ask(person):
            await self._publish(user_id, blocks.notice(str(Code.OUTSIDER())).blocks)
            return
        waiting = await self._waiting_for(person)
        placed = await self._place(person, waiting)
        rest = await self._sections(person)
        if any(request.id not in placed for request in waiting):
            more = tr(
                "There are more. Open this tab again, or see `{command} pending`.", command=COMMAND
            )
            rest.insert(0, context(more))
        top = [header(tr("Waiting for you"))]
        cards = [block for item in placed.items() for block in await self._card(person, *item)]
        if len(drawn := [*top, *(cards or [section(tr("Nothing."))]), *rest]) <= MAX_BLOCKS:
            with suppress(TooLarge):
                await self._publish(user_id, drawn)
                return
        listed = await self.reports.listed(person, [each.current for each in waiting[:CARDS]])
        links = sections(map(self.info.request_line, listed)) or [section(tr("Nothing."))]
        await self._publish(user_id, [*top, *links, *rest][:MAX_BLOCKS])

    async def _publish(self, user_id: str, drawn: list[Json]) -> None:
        await self.api.publish_home(user_id, {"type": "home", "blocks": drawn})

    async def _waiting_for(self, person: Person) -> list[Request]:
        read, found = self.store.read, dict[int, Call]()
        for call in await read.calls.waiting(person.id, 100):
            if self._may_see_cards(person, call) and await self._awaits(person, call):
                found[call.request_id] = call
        with suppress(Unreachable):
            if await self.roles.is_admin(person):
                unknown = await read.calls.in_state(CallState.UNKNOWN)
                public = [c for c in unknown if not (c.is_private or c.sensitive)]
                for call in [c for c in public if c.request_id not in found][:UNKNOWN_CARDS]:
                    found.setdefault(call.request_id, call)
        return [await read.calls.request_of(call) for call in found.values()]

    async def _awaits(self, person: Person, one_call: Call) -> bool:
        read = self.store.read
        for call in (await read.calls.request_of(one_call)).calls:
            if call.hold or person.id in quorum.awaited(call, await read.votes.on(call)):
                return True
        return False

    def _may_see_cards(self, person: Person, call: Call) -> bool:
        """A role can name a guest, who may not approve and so must not see others' cards."""
        return person.id == call.requester_id or self.roles.access.may_approve(person)

    async def _place(self, person: Person, waiting: list[Request]) -> dict[int, CallState]:
        """A card keeps its place until the tab is opened again. New ones go below it."""
        placed = await self.store.read.homes.placed(person.id)
        new = [request for request in waiting if request.id not in placed][: CARDS - len(placed)]
        if new:
            async with self.store.write() as tx:
                for request in new:
                    await tx.homes.place(person.id, request.id, request.state)
        return placed | {request.id: request.state for request in new}

    async def _card(self, person: Person, request_id: int, placed_as: CallState) -> list[Json]:
        """The whole card, so that nobody approves a request from a summary of it."""
        request = await self.store.read.calls.get_request(request_id)
        if not (request.shows_any(person.id) and self._may_see_cards(person, request.first)):
            return [section(str(Code.NO_LONGER_APPROVER(id=request_id))), blocks.DIVIDER]
        data = await load(self.store.read, request, person.id)
        # A second tap must not land on a button that has taken the first one's place.
        is_decided = request.state not in (placed_as, CallState.PENDING)
        title, *rest = request_card.draw(data, self.info.identity, only_view=is_decided).blocks
        heading = rich(paragraph(literal(title["text"]["text"], "bold")))
        return [heading, *(block for block in rest if block != blocks.DIVIDER), blocks.DIVIDER]

    async def _sections(self, person: Person) -> list[Json]:
        """All that is below the cards. None of it approves anything."""
        # The tools are listed as for a direct message, whose channel id starts with D.
        command = Invocation(person, "D", "tools", "", may_audit=await self.roles.may_audit(person))
        recent = map(self.info.request_line, await self.reports.recent_writes(person, RECENT))
        drawn = [
            header(tr("Your recent requests")),
            *(sections(recent) or [section(tr("None yet."))]),
        ]
        drawn += await self.schedules.in_home(person)
        if command.may_audit:
            drawn += await self._for_auditors(command)
        return [*drawn, header(tr("What you can ask for")), *await self.info.tools(command)]

    async def _for_auditors(self, command: Invocation) -> list[Json]:
        drawn = [header(tr("Health")), *await self.info.status(command)]
        spending = await self.reports.spending(self.store.read.now - 86_400)
        drawn += [header(tr("Usage in 24 hours")), *spending_blocks(spending)]
        if unknown := await self.store.read.calls.in_state(CallState.UNKNOWN):
            listed = await self.reports.listed(command.person, unknown[:20])
            drawn += [
                header(tr("Unknown outcomes")),
                *sections(map(self.info.request_line, listed)),
            ]
        return drawn
