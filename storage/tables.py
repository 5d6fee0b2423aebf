"""Every kind of record, seen through one connection."""

import time
from collections.abc import Callable

from askfirst.storage.attachments import Attachments
from askfirst.storage.audit import Audit
from askfirst.storage.calls import Calls
from askfirst.storage.cards import Cards
from askfirst.storage.charges import Charges
from askfirst.storage.clicks import Clicks
from askfirst.storage.controls import Controls
from askfirst.storage.conversations import Conversations
from askfirst.storage.erasure import Erasure
from askfirst.storage.forms import Forms
from askfirst.storage.log import Log
from askfirst.storage.outbox import Outbox
from askfirst.storage.records import Job
from askfirst.storage.sql import Connection, Row, Statement
from askfirst.storage.steps import Steps
from askfirst.storage.turns import Turns
from askfirst.storage.usage import Usage
from askfirst.storage.votes import Votes
from askfirst.storage.writes import Writes

Clock = Callable[[], float]
Wake = tuple[Job, int | str]


class Records:
    def __init__(self, connection: Connection, clock: Clock = time.time) -> None:
        self._connection = connection
        self._clock = clock
        self.dialect = connection.dialect
        self.wakes: list[Wake] = []
        self._queued: list[Statement] = []
        self.audit = Audit(self)
        self.conversations = Conversations(self)
        self.turns = Turns(self, self.audit)
        self.steps = Steps(self)
        self.calls = Calls(self, self.audit)
        self.clicks = Clicks(self)
        self.attachments = Attachments(self)
        self.writes = Writes(self, self.calls)
        self.forms = Forms(self)
        self.votes = Votes(self, self.calls)
        self.charges = Charges(self)
        self.cards = Cards(self)
        self.outbox = Outbox(self)
        self.usage = Usage(self)
        self.controls = Controls(self)
        self.log = Log(self)
        self.erasure = Erasure(self, self.audit)

    @property
    def now(self) -> float:
        return self._clock()

    async def rows(self, sql: str, *values: object) -> list[Row]:
        statements, self._queued = [*self._queued, (sql, values)], []
        return await self._connection.in_order(statements)

    def defer(self, sql: str, *values: object) -> None:
        self._queued.append((sql, values))

    def wake(self, job: Job, key: int | str) -> None:
        self.wakes.append((job, key))

    def discard(self) -> bool:
        """Drop the queued statements. Returns whether any had already been sent."""
        has_begun = not self._queued or not self._queued[0][0].startswith("SAVEPOINT")
        self._queued, self.wakes = [], []
        self.audit.discard()
        return has_begun

    async def wake_unfinished(self) -> None:
        """Wake a job for every piece of unfinished work in the database."""
        for job, keys in (
            (Job.ADVANCE, self.turns.conversations_with_work),
            (Job.ANSWER_CLICKS, self.clicks.unanswered_calls),
            (Job.SUBMIT_FORM, self.forms.waiting_ids),
            (Job.RUN, self.calls.runnable_tools),
            (Job.DELIVER, self.outbox.lanes),
        ):
            self.wakes += [(job, key) for key in await keys()]
