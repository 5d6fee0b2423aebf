"""App Home."""

from contextlib import suppress

import structlog

from askfirst.bot.admin.reports import Reports
from askfirst.bot.approvals.people import Person, Roles, Unreachable
from askfirst.bot.approvals.policy import quorum
from askfirst.bot.slack import blocks
from askfirst.bot.slack.api import TOO_LARGE, Api, SlackError
from askfirst.bot.slack.blocks import context, header, section, sections
from askfirst.bot.slack.cards import request_card
from askfirst.bot.slack.commands.audit import spending_lines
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


class Home:
    def __init__(
        self, store: Store, api: Api, roles: Roles, reports: Reports, staff: InfoCommands
    ) -> None:
        self._store, self._read = store, store.read
        self._api = api
        self._roles = roles
        self._reports = reports
        self._staff = staff

    async def opened(self, user_id: str) -> None:
        try:
            await self.publish(user_id)
        except (SlackError, Unreachable) as error:
            log.warning("App Home was not drawn", error=str(error))
            if error.retryable:
                async with self._store.write() as tx:
                    await tx.outbox.redraw_home(user_id)

    async def publish(self, user_id: str) -> None:
        """With links in place of the cards, if it is too large."""
        person = await self._roles.directory.person(user_id)
        drawn = await self._blocks(person, CARDS)
        try:
            if len(drawn) <= MAX_BLOCKS:
                await self._api.publish_home(user_id, {"type": "home", "blocks": drawn})
                return
        except SlackError as error:
            if error.code not in TOO_LARGE:
                raise
        drawn = await self._blocks(person, 0)
        await self._api.publish_home(user_id, {"type": "home", "blocks": drawn[:MAX_BLOCKS]})

    async def _blocks(self, person: Person, max_cards: int) -> list[Json]:
        roles = self._roles
        if not roles.access.may_ask(person):
            return blocks.notice(str(Code.OUTSIDER())).blocks
        asked = Invocation(person, "D", "tools", "", may_audit=await roles.may_audit(person))
        mine = await self._read.calls.waiting(person.id, 100)
        waiting = [call for call in mine if await self._needs(person, call)]
        linked = [] if max_cards else await self._reports.listed(person, waiting[:CARDS])
        links = map(self._staff.line, linked)
        recent = map(self._staff.line, await self._reports.recent_writes(person, RECENT))
        drawn = [
            header("Waiting for you"),
            *(await self._cards(waiting[:max_cards]) or sections(links) or [section("Nothing.")]),
            *[context(f"There are more: `{COMMAND} pending`")] * (len(waiting) > CARDS),
            header("Your recent requests"),
            *(sections(recent) or [section("None yet.")]),
        ]
        if asked.may_audit:
            drawn += await self._for_admins(asked, {call.id for call in waiting[:CARDS]}, max_cards)
        return [*drawn, header("What you can ask for"), *await self._staff.tools(asked)]

    async def _needs(self, person: Person, call: Call) -> bool:
        # A role can name a guest, who may not approve and so must not see others' cards.
        if person.id != call.requester_id and not self._roles.access.may_approve(person):
            return False
        return bool(call.hold) or person.id in quorum.awaited(call, await self._read.votes.on(call))

    async def _for_admins(self, asked: Invocation, shown: set[int], max_cards: int) -> list[Json]:
        drawn = [header("Health"), *await self._staff.status(asked)]
        spending = await self._reports.spending(self._read.now - 86_400)
        drawn += [header("Usage in 24 hours"), *sections(spending_lines(spending))]
        if unknown := await self._read.calls.in_state(CallState.UNKNOWN):
            listed = await self._reports.listed(asked.person, unknown[:20])
            drawn += [header("Unknown outcomes"), *sections(map(self._staff.line, listed))]
            with suppress(Unreachable):
                if await self._roles.is_admin(asked.person):
                    plain = [
                        c for c in unknown if not (c.is_private or c.sensitive or c.id in shown)
                    ]
                    drawn += await self._cards(plain[: min(max_cards, UNKNOWN_CARDS)])
        return drawn

    async def _cards(self, calls: list[Call]) -> list[Json]:
        """Whole, since a button must never stand beside less than it approves."""
        drawn: list[Json] = []
        for call in calls:
            title, *rest = request_card.draw(
                await request_card.load(self._read, call.id), self._staff.identity
            ).blocks
            drawn += [section(f"*{title['text']['text']}*"), *rest, _DIVIDER]
        return drawn
