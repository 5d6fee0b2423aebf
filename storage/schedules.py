"""Schedules: those in the settings, and those that people have made."""

from collections.abc import Sequence
from dataclasses import dataclass

from askfirst.storage.encoding import pack_reason, unpack_reason
from askfirst.storage.reasons import Reason
from askfirst.storage.records import CallState, Job, Json
from askfirst.storage.sql import (
    Conflict,
    Row,
    Table,
    assignments,
    pack,
    placeholders,
    record,
    storable,
    unpack,
)

_OPEN = "state IN ('pending', 'approved', 'running')"


@dataclass(frozen=True, slots=True)
class Definition:
    name: str  # A personal one's is NAME#N, where N is the number of the request that made it.
    owner: str  # a member id; in the settings it can be an email
    channel_id: str  # empty for the owner's direct messages
    cron: str
    timezone: str
    ask: str  # a question for the model, unless it has a tool
    tool: str
    arguments: Json
    justification: str
    is_personal: bool


@dataclass(frozen=True, slots=True)
class Schedule:
    definition: Definition
    next_at: float | None  # None while it is paused
    due_at: float | None  # the time of a firing that has been claimed, and has yet to start
    pause: Reason | None
    firings: int
    is_firing: bool  # The outcome of the last firing has yet to be counted.
    fired_at: float | None
    failures: int  # in a row

    @property
    def name(self) -> str:
        return self.definition.name


class Schedules(Table):
    async def add(self, definition: Definition, next_at: float | None) -> None:
        self._append("schedules", **_columns(definition), next_at=next_at)

    async def redefine(self, definition: Definition, next_at: float | None) -> None:
        columns = _columns(definition) | {"next_at": next_at}
        sql = f"UPDATE schedules SET {assignments(columns)} WHERE name = ?"
        self._sql.defer(sql, *columns.values(), definition.name)

    async def change(self, schedule: Schedule, **columns: object) -> Schedule:
        """Raises Conflict if it has been claimed, fired, paused or removed since it was read."""
        if isinstance(pause := columns.get("pause"), Reason):
            columns["pause"] = pack_reason(pause)
        rows = await self._sql.rows(
            f"UPDATE schedules SET {assignments(columns)} WHERE name = ? AND firings = ? "
            "AND is_firing = ? AND COALESCE(next_at, 0) = ? AND COALESCE(due_at, 0) = ? "
            "RETURNING *",
            *(*columns.values(), schedule.name, schedule.firings, schedule.is_firing),
            *(schedule.next_at or 0.0, schedule.due_at or 0.0),
        )
        if not rows:
            raise Conflict
        if columns.get("due_at"):
            self._sql.wake(Job.FIRE, schedule.name)
        return _schedule(rows[0])

    async def remove(self, name: str) -> None:
        self._sql.defer("DELETE FROM schedules WHERE name = ?", name)

    async def find(self, name: str) -> Schedule | None:
        return next(iter(await self._where("name = ?", storable(name))), None)

    async def due(self, limit: int) -> list[Schedule]:
        return await self._where("next_at <= ? ORDER BY next_at LIMIT ?", self._sql.now, limit)

    async def latest_next_times(self, after: float) -> list[tuple[str, str, float]]:
        """For each cron line and zone."""
        sql = "SELECT cron, timezone, MAX(next_at) FROM schedules WHERE next_at > ? GROUP BY 1, 2"
        return [(row[0], row[1], row[2]) for row in await self._sql.rows(sql, after)]

    async def bring_forward(self, cron: str, zone: str, beyond: float, to: float | None) -> None:
        which = "next_at > ? AND cron = ? AND timezone = ?"
        self._sql.defer(f"UPDATE schedules SET next_at = ? WHERE {which}", to, beyond, cron, zone)

    async def configured_names(self) -> list[str]:
        return await self._column("SELECT name FROM schedules WHERE NOT is_personal")

    async def named(self, names: Sequence[str]) -> list[Schedule]:
        return await self._where(f"name IN ({placeholders(names)})", *names)

    async def owned_by(self, user_id: str, email: str | None) -> list[Schedule]:
        return await self._where("owner IN (?, ?) ORDER BY name", user_id, (email or "").lower())

    async def page(self, limit: int, skip: int = 0) -> list[Schedule]:
        return await self._where("TRUE ORDER BY is_personal, name LIMIT ? OFFSET ?", limit, skip)

    async def with_work(self) -> list[str]:
        sql = "SELECT name FROM schedules WHERE due_at IS NOT NULL OR is_firing"
        return await self._column(sql)

    async def open_request(self, name: str) -> int | None:
        sql = f"SELECT MIN(COALESCE(plan_id, id)) FROM calls WHERE {_OPEN} AND schedule || '' = ?"
        return (await self._column(sql, name))[0]  # type: ignore[no-any-return]

    async def is_busy(self, name: str) -> bool:
        """Whether it has an open request, or the model is still at work on its question."""
        latest = "SELECT state FROM turns WHERE schedule = ? AND schedule <> '' ORDER BY id DESC"
        is_thinking = await self._column(f"{latest} LIMIT 1", name) not in ([], ["done"])
        return is_thinking or await self.open_request(name) is not None

    async def last_outcome(self, schedule: Schedule) -> tuple[CallState | None, bool]:
        """Of the last firing: its last call's state, and whether its last turn was cut short."""

        async def latest(column: str, table: str) -> str | None:
            rows = await self._sql.rows(
                f"SELECT {column}, created_at FROM {table} WHERE schedule = ? AND schedule <> '' "
                "ORDER BY id DESC LIMIT 1",
                schedule.name,
            )
            return rows[0][0] if rows and rows[0][1] >= (schedule.fired_at or 0) else None

        state = await latest("state", "calls")
        return CallState(state) if state else None, bool(await latest("notice", "turns"))

    async def _where(self, clause: str, *values: object) -> list[Schedule]:
        rows = await self._sql.rows(f"SELECT * FROM schedules WHERE {clause}", *values)
        return list(map(_schedule, rows))


def _columns(definition: Definition) -> Json:
    columns = {name: getattr(definition, name) for name in Definition.__slots__}
    texts = {name: storable(columns[name]) for name in ("ask", "justification")}
    return columns | texts | {"arguments": pack(definition.arguments)}


def _schedule(row: Row) -> Schedule:
    arguments, is_personal = unpack(row["arguments"]), bool(row["is_personal"])
    return record(
        Schedule,
        row,
        definition=record(Definition, row, arguments=arguments, is_personal=is_personal),
        pause=unpack_reason(row["pause"]),
        is_firing=bool(row["is_firing"]),
    )
