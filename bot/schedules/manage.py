"""Changing schedules: from the settings, by a person, or because one cannot go on."""

import asyncio
from collections.abc import Sequence
from typing import Any

from askfirst.bot.approvals.people import ADMINS
from askfirst.bot.schedules import times
from askfirst.language import Text
from askfirst.storage.audit import Keep
from askfirst.storage.outbox import Purpose
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.schedules import Definition, Schedule
from askfirst.storage.store import Records, Store

AT_ONCE = 100  # schedules in one transaction
LARGE_STEP_SECONDS = 86_400.0


class CannotChange(Exception):
    """The message says why, for the person who asked."""


async def follow_settings(store: Store, definitions: Sequence[Definition]) -> None:
    """In short transactions, since there may be thousands."""
    for start in range(0, len(definitions), AT_ONCE):
        async with store.write() as tx:
            await _follow(tx, definitions[start : start + AT_ONCE])
    kept = {each.name for each in definitions}
    gone = [name for name in await store.read.schedules.configured_names() if name not in kept]
    for start in range(0, len(gone), AT_ONCE):
        async with store.write() as tx:
            for name in gone[start : start + AT_ONCE]:
                await tx.schedules.remove(name)


async def _follow(tx: Records, definitions: Sequence[Definition]) -> None:
    """An unchanged cron line keeps its next time, even one that has passed. A pause stays too."""
    stored = {each.name: each for each in await tx.schedules.named([d.name for d in definitions])}
    for new in definitions:
        if (old := stored.get(new.name)) is None:
            await tx.schedules.add(new, _next_time(tx, new))
        elif old.definition != new:
            is_same = (old.definition.cron, old.definition.timezone) == (new.cron, new.timezone)
            next_at = old.next_at if is_same or old.pause else _next_time(tx, new)
            await tx.schedules.redefine(new, next_at)


async def follow_clock(store: Store) -> None:
    """A clock that was far ahead leaves next times that are far ahead too. After a smaller step
    they stay, so that no time fires twice."""
    horizon = store.read.now + LARGE_STEP_SECONDS
    if not (lines := await store.read.schedules.latest_next_times(horizon)):
        return
    limits = await asyncio.to_thread(
        lambda: [times.next_after(cron, zone, horizon) for cron, zone, _ in lines]
    )
    for (cron, zone, latest), limit in zip(lines, limits, strict=True):
        if limit and latest > limit:
            async with store.write() as tx:
                next_at = times.next_after(cron, zone, tx.now)
                await tx.schedules.bring_forward(cron, zone, limit, next_at)


async def fire_now(tx: Records, schedule: Schedule, actor: str) -> None:
    """Its next time stays as it is. A paused one fires too, and stays paused."""
    if request_id := await tx.schedules.open_request(schedule.name):
        raise CannotChange(
            Text("Its last request, #{request_id}, is still open.", request_id=request_id)
        )
    if schedule.due_at or await tx.schedules.is_busy(schedule.name):
        raise CannotChange(Text("It is running already."))
    await tx.schedules.change(schedule, due_at=tx.now)
    audit(tx, "schedule run by hand", schedule, actor)


async def pause(tx: Records, schedule: Schedule, why: Reason, actor: str | None = None) -> Schedule:
    paused = await tx.schedules.change(schedule, pause=why, next_at=None, due_at=None)
    audit(tx, "schedule paused", schedule, actor, why=str(why))
    return paused


async def resume(tx: Records, schedule: Schedule, actor: str) -> Schedule:
    """What it missed meanwhile is not made up."""
    if not schedule.pause:
        return schedule
    next_at = _next_time(tx, schedule.definition)
    audit(tx, "schedule resumed", schedule, actor)
    return await tx.schedules.change(schedule, pause="", next_at=next_at, failures=0)


async def delete(tx: Records, schedule: Schedule, actor: str) -> None:
    if not schedule.definition.is_personal:
        raise CannotChange(Text("It is in the settings file. Remove it there, or pause it."))
    await tx.schedules.remove(schedule.name)
    audit(tx, "schedule deleted", schedule, actor)


async def after_restore(tx: Records) -> None:
    """Any of them may have fired, or been paused or deleted, since the backup."""
    for schedule in await tx.schedules.page(2**31):
        if not schedule.pause:
            await pause_and_tell(tx, schedule, Code.SCHEDULE_RESTORED())
        elif schedule.due_at:
            await tx.schedules.change(schedule, due_at=None)


async def pause_and_tell(tx: Records, schedule: Schedule, why: Reason) -> None:
    """Its owner is told, and the admins too if it is in the settings or its owner has gone."""
    await pause(tx, schedule, why)
    name, owner = schedule.name, schedule.definition.owner
    text = Text(
        "⏸️ The schedule `{name}` is paused. {why} To go on: `/askfirst schedules resume {name}`",
        name=name,
        why=why,
    )
    is_gone = why.code is Code.SCHEDULE_OWNER_GONE
    if not is_gone:
        await tx.outbox.add(owner, Purpose.ALERT, 0, text)
    if is_gone or not schedule.definition.is_personal:
        await tx.outbox.add(ADMINS, Purpose.ALERT, 0, text, details={"except": owner})


def audit(tx: Records, event: str, schedule: Schedule, actor: str | None, **facts: Any) -> None:
    """A personal schedule's name is its owner's words, so `forget` must find the entry."""
    owner = schedule.definition.owner if schedule.definition.is_personal else None
    tx.audit.add(
        event, actor=actor, requester=owner, keep=Keep.AS_WRITE, schedule=schedule.name, **facts
    )


def _next_time(tx: Records, definition: Definition) -> float | None:
    return times.next_after(definition.cron, definition.timezone, tx.now)
