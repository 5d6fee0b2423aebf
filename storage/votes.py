"""Votes. Each names one revision, so a new revision starts with none."""

from collections.abc import Sequence

from askfirst.storage.audit import Audit
from askfirst.storage.records import Action, Call, Vote
from askfirst.storage.sql import Sql, Table


class Votes(Table):
    def __init__(self, sql: Sql, audit: Audit) -> None:
        super().__init__(sql)
        self._audit = audit

    async def add(self, call: Call, vote: Vote, name: str, roles: Sequence[str]) -> None:
        self._append(
            "votes",
            call_id=call.id,
            revision=call.revision.number,
            user_id=vote.user_id,
            action=vote.action,
            at=self._sql.now,
        )
        self._audit.add(
            "voted",
            actor=vote.user_id,
            conversation_id=call.origin.conversation_id,
            call_id=call.id,
            tool=call.tool,
            state=call.state,
            revision=call.revision.number,
            vote=vote.action,
            name=name,
            roles=roles,
        )

    async def on(self, call: Call) -> list[Vote]:
        """The votes on the call's current revision, in the order cast."""
        rows = await self._sql.rows(
            "SELECT user_id, action FROM votes WHERE call_id = ? AND revision = ? ORDER BY id",
            call.id,
            call.revision.number,
        )
        return [Vote(row["user_id"], Action(row["action"])) for row in rows]
