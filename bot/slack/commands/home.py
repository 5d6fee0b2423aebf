"""Draws a person's App Home tab."""

from contextlib import suppress
from dataclasses import dataclass

import structlog

from askfirst.bot.admin.reports import Reports
from askfirst.bot.approvals.people import Person, Roles, Unreachable
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.slack import blocks
from askfirst.bot.slack.api import Api, SlackError, TooLarge
from askfirst.bot.slack.blocks import context, header, section, sections
from askfirst.bot.slack.cards import request_card
from askfirst.bot.slack.commands.audit import spending_blocks
from askfirst.bot.slack.commands.info import InfoCommands
from askfirst.bot.slack.commands.invocation import Invocation
from askfirst.bot.slack.manifest import COMMAND
from askfirst.storage.reasons import Code
from askfirst.storage.records import Call, CallState, Json
from askfirst.storage.store import Store

log = structlog.get_logger()

CARDS, UNKNOWN_CARDS, RECENT = 5, 2, 10
MAX_BLOCKS = 100  # of a view
_DIVIDER = {"type": "divider"}


@dataclass(frozen=True)
class Home:
    store: Store
    api: Api
    roles: Roles
    reports: Reports
    info: InfoCommands

    async def opened(self, user_id: str) -> None:
        try:
            await self.publish(user_id)
        except (SlackError, Unreachable) as error:
            log.warning("App Home was not drawn", error=str(error))
            if error.retryable:
                async with self.store.write() as tx:
                    await tx.outbox.redraw_home(user_id)

    async def publish(self, user_id: str) -> None:
        """With links in place of the cards, if it is too large."""
        person = await self.roles.directory.person(user_id)
        drawn = await self._blocks(person, CARDS)
        if len(drawn) <= MAX_BLOCKS:
            with suppress(TooLarge):
                await self.api.publish_home(user_id, {"type": "home", "blocks": drawn})
                return
        drawn = await self._blocks(person, 0)
        await self.api.publish_home(user_id, {"type": "home", "blocks": drawn[:MAX_BLOCKS]})

    async def _blocks(self, person: Person, max_cards: int) -> list[Json]:
        roles = self.roles
        if not roles.access.may_ask(person):
            return blocks.notice(str(Code.OUTSIDER())).blocks
        # The tools are listed as for a direct message, whose channel id starts with D.
        command = Invocation(person, "D", "tools", "", may_audit=await roles.may_audit(person))
        mine = await self.store.read.calls.waiting(person.id, 100)
        waiting = [call for call in mine if await self._is_waiting_for(person, call)]
        linked = [] if max_cards else await self.reports.listed(person, waiting[:CARDS])
        links = map(self.info.request_line, linked)
        recent = map(self.info.request_line, await self.reports.recent_writes(person, RECENT))
        cards = await self._cards(waiting[:max_cards])
        drawn = [header("Waiting for you"), *(cards or sections(links) or [section("Nothing.")])]
        if len(waiting) > CARDS:
            drawn.append(context(f"There are more: `{COMMAND} pending`"))
        drawn += [header("Your recent requests"), *(sections(recent) or [section("None yet.")])]
        if command.may_audit:
            drawn += await self._for_auditors(command, waiting[:CARDS], max_cards)
        return [*drawn, header("What you can ask for"), *await self.info.tools(command)]

    async def _is_waiting_for(self, person: Person, call: Call) -> bool:
        # A role can name a guest, who may not approve and so must not see others' cards.
        if person.id != call.requester_id and not self.roles.access.may_approve(person):
            return False
        votes = await self.store.read.votes.on(call)
        return bool(call.hold) or person.id in quorum.awaited(call, votes)

    async def _for_auditors(self, command: Invocation, shown: list[Call], limit: int) -> list[Json]:
        drawn = [header("Health"), *await self.info.status(command)]
        spending = await self.reports.spending(self.store.read.now - 86_400)
        drawn += [header("Usage in 24 hours"), *spending_blocks(spending)]
        if unknown := await self.store.read.calls.in_state(CallState.UNKNOWN):
            listed = await self.reports.listed(command.person, unknown[:20])
            drawn += [header("Unknown outcomes"), *sections(map(self.info.request_line, listed))]
            with suppress(Unreachable):
                if await self.roles.is_admin(command.person):
                    shown_ids = {call.id for call in shown}
                    public = [c for c in unknown if not (c.is_private or c.sensitive)]
                    others = [call for call in public if call.id not in shown_ids]
                    drawn += await self._cards(others[: min(limit, UNKNOWN_CARDS)])
        return drawn

    async def _cards(self, calls: list[Call]) -> list[Json]:
        """Whole cards, so that nobody approves a request from a summary of it."""
        drawn: list[Json] = []
        for call in calls:
            data = await request_card.load(self.store.read, call.id)
            title, *rest = request_card.draw(data, self.info.identity).blocks
            drawn += [section(f"*{title['text']['text']}*"), *rest, _DIVIDER]
        return drawn
