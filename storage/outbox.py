"""Messages that wait to be sent to Slack, in lanes: ordered queues, usually one to a channel."""

import secrets
from dataclasses import dataclass
from enum import StrEnum

from askfirst.language.stored import texts_in, with_texts
from askfirst.storage.reasons import Reason
from askfirst.storage.records import Click, Job, Json
from askfirst.storage.sql import Table, pack, record, storable, unpack

_DUE = "not_before > 0 AND not_before <= ?"


class Purpose(StrEnum):
    ANSWER = "answer"  # the model's Markdown
    NOTICE = "notice"  # plain text written by code
    OPENING = "opening"  # the message that starts a moved request's thread
    CARD = "card"  # post or redraw one copy of a card
    ROUTE = "route"  # work out who else needs a copy
    NUDGE = "nudge"  # draw attention to a card
    RESULT = "result"  # what a read that no model asked for returned
    REPORT = "report"  # the same for a schedule, in its channel
    FILE = "file"  # a table, as CSV
    CHART = "chart"
    ROWS = "rows"  # every row of a sheet, as a file beside one copy of its card
    RETRACT = "retract"  # delete a progress indicator that is no longer needed
    ALERT = "alert"  # our own mrkdwn, to the lane: a person, a channel, or every admin
    REPLY = "reply"  # for one person only
    HOME = "home"  # redraw a person's App Home
    RETRY_CARD = "retry_card"  # try again to update a copy whose channel refused it


class Nudge(StrEnum):
    REMINDER = "reminder"
    ESCALATED = "escalated"
    REVISED = "revised"
    ACCEPTED = "accepted"  # the requester has accepted an edit
    NEW_APPROVERS = "new approvers"
    UNKNOWN = "unknown"  # someone must check what happened


@dataclass(frozen=True, slots=True)
class OutboxItem:
    id: int
    tag: str  # goes out as message metadata, so that a post whose reply was lost can be found
    lane: str
    purpose: Purpose
    subject_id: int  # a conversation, a card or a call, by purpose
    text: str
    mention: str | None
    details: Json
    parts_sent: int
    attempts: int


def cleanup_lane(message_ts: str) -> str:
    """The lane in which a progress indicator waits to be deleted."""
    return f"retract:{message_ts}"


def retry_lane(channel_id: str) -> str:
    """The lane in which a channel's out-of-date cards wait for the bot to be let back in."""
    return f"retry:{channel_id}"


class Outbox(Table):
    async def add(
        self,
        lane: str,
        purpose: Purpose,
        subject_id: int,
        text: str = "",
        mention: str | None = None,
        details: Json | None = None,
        after: float = 0,
    ) -> None:
        """`after` delays it by that many seconds, during which it does not block its lane."""
        details = {key: value for key, value in (details or {}).items() if value}
        if texts := texts_in([v for v in (text, *details.values()) if isinstance(v, str)]):
            details["texts"] = texts
        self._append(
            "outbox",
            tag=secrets.token_hex(8),
            lane=lane,
            purpose=purpose,
            subject_id=subject_id,
            text=storable(text),
            mention=mention,
            details=pack(details or None),
            not_before=after and self._sql.now + after,
        )
        if not after:
            self._sql.wake(Job.DELIVER, lane)

    async def reply(
        self,
        user_id: str,
        text: str,
        channel_id: str = "",
        thread_ts: str | None = None,
        *,
        blocks: list[Json] | None = None,
        asked_at: float | None = None,
    ) -> None:
        """Tell one person: in that channel if it can be done promptly, or else by DM."""
        details: Json = {"user": user_id, "channel": channel_id, "thread_ts": thread_ts}
        details |= {"blocks": blocks, "asked_at": asked_at or self._sql.now}
        await self.add(f"reply:{user_id}", Purpose.REPLY, 0, text, details=details)

    async def reply_to(self, click: Click, reason: Reason) -> None:
        await self.reply(click.user_id, str(reason), click.channel_id, click.thread_ts)

    async def redraw_home(self, user_id: str) -> None:
        lane = f"home:{user_id}"
        self._sql.defer("DELETE FROM outbox WHERE lane = ? AND attempts = 0", lane)  # One will do.
        await self.add(lane, Purpose.HOME, 0, details={"user": user_id})

    async def drop_delayed(self, lane: str, purpose: Purpose, subject_id: int) -> None:
        self._sql.defer(
            "DELETE FROM outbox WHERE lane = ? AND purpose = ? AND subject_id = ? "
            "AND not_before > 0 AND attempts = 0",
            *(lane, purpose, subject_id),
        )

    async def drop_content_for(self, user_id: str) -> None:
        """Drop a person's queued items that hold a copy of content, which erasure would miss."""
        self._sql.defer(
            "DELETE FROM outbox "
            "WHERE purpose IN ('answer', 'notice', 'result', 'report', 'file', 'chart', 'reply') "
            "AND (lane IN (?, ?) OR mention = ? OR details LIKE ?)",
            *(user_id, f"reply:{user_id}", user_id, f'%"for":"{user_id}"%'),
        )
        self._sql.defer(
            "UPDATE outbox SET text = '' WHERE purpose = 'opening' AND subject_id IN "
            "(SELECT conversation_id FROM turns WHERE requester_id = ?)",
            user_id,
        )

    async def send_now(self, lane: str) -> None:
        self._sql.defer("UPDATE outbox SET not_before = 0 WHERE lane = ?", lane)
        self._sql.wake(Job.DELIVER, lane)

    async def extend_delay(self, lane: str, seconds: float) -> None:
        """Restart the delay of the lane's delayed items."""
        sql = "UPDATE outbox SET not_before = ? WHERE lane = ? AND not_before > 0"
        self._sql.defer(sql, self._sql.now + seconds, lane)

    async def clear(self, lane: str) -> None:
        self._sql.defer("DELETE FROM outbox WHERE lane = ?", lane)

    async def cancel_delayed(self, lane: str) -> bool:
        """Delete the lane's items that are not due yet. Returns whether there were any."""
        sql = "DELETE FROM outbox WHERE lane = ? AND not_before > ? RETURNING id"
        return bool(await self._sql.rows(sql, lane, self._sql.now))

    async def note(self, item: OutboxItem, **details: object) -> None:
        self._set("outbox", item.id, details=pack(item.details | details))

    async def next(self, lane: str) -> OutboxItem | None:
        """The lane's oldest item, unless it has been postponed."""
        now = self._sql.now
        rows = await self._sql.rows(
            "SELECT * FROM outbox WHERE lane = ? AND (not_before <= ? OR attempts > 0) "
            "ORDER BY id LIMIT 1",
            *(lane, now),
        )
        if not rows or rows[0]["not_before"] > now:
            return None
        details = unpack(rows[0]["details"]) or {}
        text, details = with_texts([rows[0]["text"], details], details.get("texts"))
        purpose = Purpose(rows[0]["purpose"])
        return record(OutboxItem, rows[0], purpose=purpose, text=text, details=details)

    async def lease(self, item: OutboxItem, holder: str) -> bool:
        """Commit this before posting: after a crash, it says that the post may have arrived.

        Returns False if another replica has taken the item since it was read.
        """
        rows = await self._sql.rows(
            "UPDATE outbox SET attempts = attempts + 1, holder = ? WHERE id = ? AND parts_sent = ? "
            "AND (attempts = ? OR holder = ? OR holder IS NULL) RETURNING id",
            *(holder, item.id, item.parts_sent, item.attempts, holder),
        )
        return bool(rows)

    async def is_leased_to(self, item: OutboxItem, holder: str) -> bool:
        sql = "SELECT 1 FROM outbox WHERE id = ? AND holder = ?"
        return bool(await self._sql.rows(sql, item.id, holder))

    async def exists(self, item: OutboxItem) -> bool:
        return bool(await self._sql.rows("SELECT 1 FROM outbox WHERE id = ?", item.id))

    async def mark_all_attempted(self) -> None:
        """After a restart or a restore, treat every item that was due as possibly sent."""
        self._sql.defer("UPDATE outbox SET attempts = attempts + 1 WHERE not_before = 0")

    async def sent_part(self, item: OutboxItem) -> None:
        self._set("outbox", item.id, parts_sent=item.parts_sent + 1, attempts=0, not_before=0)

    async def postpone(self, item: OutboxItem, seconds: float) -> None:
        due = self._sql.now + seconds
        self._set("outbox", item.id, not_before=due, attempts=item.attempts + 1)

    async def remove(self, item: OutboxItem) -> None:
        self._sql.defer("DELETE FROM outbox WHERE id = ?", item.id)

    async def lanes(self) -> list[str]:
        return await self._column("SELECT DISTINCT lane FROM outbox")

    async def any_due(self) -> bool:
        sql = f"SELECT 1 FROM outbox WHERE {_DUE} LIMIT 1"
        return bool(await self._sql.rows(sql, self._sql.now))

    async def wake_due(self) -> None:
        sql = f"UPDATE outbox SET not_before = 0 WHERE {_DUE} RETURNING lane"
        for lane in await self._column(sql, self._sql.now):
            self._sql.wake(Job.DELIVER, lane)

    async def count(self) -> int:
        return int((await self._sql.rows("SELECT COUNT(*) FROM outbox"))[0][0])
