"""Votes. Each names one revision, so a new revision starts with none."""

from collections.abc import Sequence

from askfirst.storage.calls import Calls
from askfirst.storage.records import Action, Call, Vote
from askfirst.storage.sql import Sql, Table

# The event names the kind of vote, because the event stays when the content is erased.
EVENTS = {Action.APPROVE: "voted", Action.DENY: "voted against", Action.ACCEPT: "accepted the edit"}


class Votes(Table):
    def __init__(self, sql: Sql, calls: Calls) -> None:
        super().__init__(sql)
        self._calls = calls

    async def add(self, call: Call, vote: Vote, name: str, roles: Sequence[str]) -> None:
        self._append(
            "votes",
            call_id=call.id,
            revision=call.revision.number,
            user_id=vote.user_id,
            action=vote.action,
            at=self._sql.now,
        )
        self._calls.audit(call, EVENTS[vote.action], vote.user_id, name=name, roles=roles)

    async def on(self, call: Call) -> list[Vote]:
        """The votes on the call's current revision, in the order cast."""
        rows = await self._sql.rows(
            "SELECT user_id, action FROM votes WHERE call_id = ? AND revision = ? ORDER BY id",
            call.id,
            call.revision.number,
        )
        return [Vote(row["user_id"], Action(row["action"])) for row in rows]
