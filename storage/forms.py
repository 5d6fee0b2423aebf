"""Forms that people have submitted, until their calls reach the gate."""

from dataclasses import asdict, dataclass

from askfirst.storage.records import Job, Json
from askfirst.storage.sql import Conflict, Table, insertion, pack, record, unpack


@dataclass(frozen=True, slots=True)
class SubmittedForm:
    form_id: str
    user_id: str
    channel_id: str  # Where the command was typed, which is what rules see.
    card_channel_id: str  # Where the bot can post its card.
    tool: str
    arguments: Json


class Forms(Table):
    async def receive(self, form: SubmittedForm) -> None:
        """Store a form once, however often it is submitted."""
        columns = asdict(form) | {"arguments": pack(form.arguments)}
        sql = f"{insertion('forms', columns)} ON CONFLICT DO NOTHING RETURNING id"
        for row_id in await self._column(sql, *columns.values()):
            self._sql.wake(Job.SUBMIT_FORM, row_id)

    async def find(self, row_id: int) -> SubmittedForm | None:
        rows = await self._sql.rows("SELECT * FROM forms WHERE id = ? AND tool <> ''", row_id)
        if not rows:
            return None
        return record(SubmittedForm, rows[0], arguments=unpack(rows[0]["arguments"]))

    async def take(self, row_id: int) -> None:
        """Mark a form as handled. Its id stays, so that a repeat is recognised."""
        sql = "UPDATE forms SET tool = '', arguments = '' WHERE id = ? AND tool <> '' RETURNING id"
        if not await self._sql.rows(sql, row_id):
            raise Conflict

    async def waiting_ids(self) -> list[int]:
        return await self._column("SELECT id FROM forms WHERE tool <> ''")
