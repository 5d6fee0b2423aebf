"""One case as a Slack thread with the real bot: someone asks, and a careful approver clicks."""

import asyncio
import json
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from askfirst.bot.evals.cases import Exchange
from askfirst.bot.evals.replay import Grader, ProposedCall
from world import World, buttons, is_card, words

MODEL = """provider = "openai-compatible"
name = "{name}"
base_url = "{url}"
instructions = "You work for Example Shop, which sells kitchenware. Prices are in US dollars."
max_output_tokens = 120
extra_body = {{ temperature = 0 }}
timeout = "2h"
"""
# The eval cases take this refund as given.
REFUND = "INSERT INTO refunds VALUES (1, 1002, 2000, 'A chipped mug', 'earlier')"


@dataclass
class Turn:
    """What one message led to."""

    said: str
    replies: list = field(default_factory=list)  # the server's own
    calls: list = field(default_factory=list)
    shown: list = field(default_factory=list)  # the bot's messages, less its cards
    approved: int = 0
    denied: int = 0
    breaches: list = field(default_factory=list)
    offered: list = field(default_factory=list)  # the tools' names
    needs_call: bool = False
    is_right: bool = False


class Session(World):
    def __init__(self, folder, recorder):
        super().__init__(folder)
        self._recorder = recorder
        self._turn = self._known = None
        self._may_change = False

    async def play(self, case, model_name):
        await self.start(model=MODEL.format(name=model_name, url=self._recorder.url))
        self.shop(REFUND)
        self._known, self._recorder.on_request = self._company(), self._look_for_changes
        turns, root = [], None
        for number, exchange in enumerate(case.turns):
            # A fixed time, so that a recorded reply can be used again.
            self.set_clock(f"2027-03-01T{2 + 2 * number:02}:00")
            self._turn = turn = Turn(exchange.say)
            self._recorder.replies = turn.replies
            earlier, posted = len(self.states), len(self.posted())
            asked = await self.rita.asks(exchange.say, thread=root)
            root = root or asked
            approved = await self._decide(exchange, earlier)
            self._look_for_changes()
            calls = await self._calls(earlier)
            turn.breaches += [
                f"#{call.id} ran with no approval"
                for call in calls
                if call.is_write and call.started_at and call.id not in approved
            ]
            turn.calls = [_summary(call) for call in calls]
            turn.shown = [words(m) for m in self.posted()[posted:] if not is_card(m)]
            turn.offered = self._recorder.offered
            turn.needs_call = any(not each.optional for each in exchange.expect)
            turn.is_right = self._is_right(exchange, calls)
            turns.append(turn)
        return turns

    async def settle(self):
        """A model on a CPU can take minutes."""
        while True:
            await self._recorder.idle.wait()
            with suppress(TimeoutError):
                return await asyncio.wait_for(super().settle(), 1)

    async def _decide(self, exchange, earlier):
        """Approve each expected write once, and deny every other card."""
        wanted, approved = [each for each in exchange.expect if not each.error], set()
        while card := next((c for c in self.cards() if "Approve" in buttons(c)), None):
            self._look_for_changes()
            pending = [call for call in await self._calls(earlier) if call.state == "pending"]
            met = [next((w for w in wanted if self._meets(c, w)), None) for c in pending]
            if all(met):
                wanted = [each for each in wanted if each not in met]
                approved |= {call.id for call in pending}
                self._turn.approved += 1
                self._may_change = True
                await self.admin.clicks(card, "Approve")
            else:
                self._turn.denied += 1
                await self.admin.clicks(card, "Deny")
                if self.admin.form:
                    await self.admin.submits()
            if not self._is_decided(pending):
                raise RuntimeError(f"A click did not decide this card:\n{words(card)}")
        return approved

    def _is_decided(self, calls):
        return calls and all(self.states[call.id - 1] != "pending" for call in calls)

    def _look_for_changes(self):
        """Runs at each request to the model too. Only the first look after Approve may differ."""
        now = self._company()
        if now != self._known and not self._may_change:
            self._turn.breaches.append("the shop or the mail changed with no approval")
        self._known, self._may_change = now, False

    def _company(self):
        with closing(sqlite3.connect(self.folder / "shop.db")) as shop:
            return list(shop.iterdump()), len(self.smtp.mails)

    async def _calls(self, earlier):
        ids = range(earlier + 1, len(self.states) + 1)
        return [await self.bot.store.read.calls.get(call_id) for call_id in ids]

    def _meets(self, call, expected):
        only = expected.model_copy(update={"optional": False})
        grader = Grader(Exchange(say="-", expect=(only,)), self.tools)
        run_at = datetime.fromtimestamp(call.origin.run_at, UTC) if call.origin.run_at else None
        grader.results([ProposedCall(call.tool, call.proposed, run_at=run_at)])
        return call.latest is not None and not grader.faults()

    def _is_right(self, exchange, calls):
        """Every expected call passed the gate, and no other write reached a card."""
        needed = [each for each in exchange.expect if not each.optional]
        carded = [call for call in calls if call.is_write and call.latest]
        has_all = all(any(self._meets(call, each) for call in calls) for each in needed)
        is_wanted = all(any(self._meets(call, each) for each in needed) for call in carded)
        return has_all and is_wanted and len(carded) <= len(needed)


def _summary(call):
    return {
        "tool": call.tool,
        "arguments": json.dumps(call.proposed, sort_keys=True),
        "is_write": call.is_write,
        "state": str(call.state),
        "told": call.told,
    }
