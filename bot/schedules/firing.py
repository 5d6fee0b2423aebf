"""Firing schedules. A sweep claims each time once, and a job then asks in the owner's name."""

from dataclasses import replace

import structlog

from askfirst.bot.approvals import notify
from askfirst.bot.approvals.direct import check_together, store_together
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Person, Unreachable
from askfirst.bot.schedules import manage, times
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import CallState, Job, Origin, Via
from askfirst.storage.schedules import Schedule
from askfirst.storage.sql import Conflict, Unavailable
from askfirst.storage.store import Records, Store

log = structlog.get_logger()

MAX_PER_SWEEP = 50
LATE_SECONDS = 120.0  # A firing that starts later than this says so.
MAX_FAILURES = 3  # in a row
_FAILED = (
    *(CallState.INVALID, CallState.REFUSED, CallState.FAILED),
    *(CallState.UNKNOWN, CallState.EXPIRED),
)


async def sweep(store: Store) -> None:
    """Claim the latest time of each schedule that is due. Earlier times are dropped."""
    if await store.read.schedules.due(1):
        async with store.write() as tx:
            for schedule in await tx.schedules.due(MAX_PER_SWEEP):
                cron, zone = schedule.definition.cron, schedule.definition.timezone
                due_at = max(schedule.next_at or 0, times.latest_by(cron, zone, tx.now))
                next_at = times.next_after(cron, zone, tx.now)
                await tx.schedules.change(schedule, due_at=due_at, next_at=next_at)


async def advance(store: Store, gate: Gate, name: str) -> None:
    """The job: count the last firing's outcome once it has one, and start the next if it is due."""
    read = store.read
    schedule = await read.schedules.find(name)
    if schedule and schedule.is_firing and not await read.schedules.is_busy(name):
        state, was_cut_short = await read.schedules.last_outcome(schedule)
        async with store.write() as tx:
            await _count(tx, schedule, has_failed=was_cut_short or state in _FAILED)
        schedule = await read.schedules.find(name)
    if schedule is None or schedule.due_at is None:
        return
    try:
        await _fire(store, gate, schedule)
    except (Conflict, Unavailable):
        raise
    except Exception as error:
        if isinstance(error, Unreachable) and error.retryable:
            raise
        log.exception("a schedule could not fire")
        async with store.write() as tx:
            manage.audit(tx, "schedule failed", schedule, None, why=type(error).__name__)
            await _count(tx, await tx.schedules.change(schedule, due_at=None), has_failed=True)


async def _count(tx: Records, schedule: Schedule, *, has_failed: bool) -> None:
    failures = schedule.failures + 1 if has_failed else 0
    schedule = await tx.schedules.change(schedule, is_firing=False, failures=failures)
    if failures >= MAX_FAILURES and not schedule.pause:
        await manage.pause_and_tell(tx, schedule, Code.SCHEDULE_KEEPS_FAILING(count=failures))


async def _fire(store: Store, gate: Gate, schedule: Schedule) -> None:
    definition, directory, due_at = schedule.definition, gate.roles.directory, schedule.due_at or 0
    owner = await gate.roles.person_named(definition.owner)
    obstacle = await _obstacle(gate, schedule, owner)
    if obstacle or await store.read.schedules.is_busy(schedule.name):
        async with store.write() as tx:
            if obstacle:
                await manage.pause_and_tell(tx, schedule, obstacle)
            else:
                await tx.schedules.change(schedule, due_at=None)
                manage.audit(tx, "schedule skipped", schedule, None, due_at=due_at)
        return

    channel_id = definition.channel_id or await directory.direct_channel(owner.id)
    origin = Origin(
        owner.id,
        Via.SCHEDULE,
        channel_id,
        justification=definition.justification,
        schedule=schedule.name,
        late_for=due_at if store.read.now - due_at > LATE_SECONDS else None,
    )
    calls = [(definition.tool, definition.arguments)] if definition.tool else []
    checks = await check_together(gate, origin, calls) if calls else []
    if any(checked.is_private for checked in checks):  # Even its refusal names the tool.
        channel_id = await directory.direct_channel(owner.id)
    is_direct = directory.is_direct(channel_id)
    async with store.write() as tx:
        await tx.schedules.change(
            schedule, due_at=None, firings=schedule.firings + 1, is_firing=True, fired_at=tx.now
        )
        manage.audit(tx, "schedule fired", schedule, None, due_at=due_at)
        if not checks:
            conversation = await tx.conversations.at(channel_id, None, is_direct=is_direct)
            origin = replace(origin, conversation_id=conversation.id)
            await tx.turns.ask_for_schedule(origin, definition.ask)
            return
        [call] = await store_together(tx, origin, checks, (channel_id, is_direct))
        if not call.state.is_open:
            await notify.tell_schedule_channel(tx, call)
            tx.wake(Job.FIRE, schedule.name)


async def _obstacle(gate: Gate, schedule: Schedule, owner: Person) -> Reason | None:
    """Why it cannot run as its owner, in its channel."""
    directory, channel_id = gate.roles.directory, schedule.definition.channel_id
    if not gate.roles.access.may_ask(owner):
        return Code.SCHEDULE_OWNER_GONE()
    is_there = True
    if directory.is_direct(channel_id):
        is_there = channel_id == await directory.direct_channel(owner.id)
    elif channel_id and schedule.definition.is_personal:  # Rules may trust whoever is in a channel.
        is_there = owner.id in await directory.members(channel_id)
    return None if is_there else Code.SCHEDULE_OWNER_NOT_THERE()
