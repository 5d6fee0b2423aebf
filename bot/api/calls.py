"""Taking a client's calls through the gate, each at most once. HTTP and MCP both come here."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from askfirst.bot.admin.log_format import iso
from askfirst.bot.api.bodies import NewCall, NewPlan, Proposed
from askfirst.bot.api.clients import Client
from askfirst.bot.api.errors import ApiError, bad_request
from askfirst.bot.api.limits import require_room
from askfirst.bot.api.waiting import Waiters
from askfirst.bot.approvals import lifecycle
from askfirst.bot.approvals.checked import CheckedCall, Rejection, comparable, is_quick_to_validate
from askfirst.bot.approvals.direct import check_together, store_together
from askfirst.bot.approvals.execute import Executor
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.submit import MAX_DAYS_AHEAD
from askfirst.bot.runtime.workers import cancel_and_wait
from askfirst.storage.reasons import Code
from askfirst.storage.records import Call, CallState, Json, Via
from askfirst.storage.store import Records, Store
from askfirst.tools.tool import Kind, Tool
from askfirst.tools.values import same, to_json

REPEAT_SECONDS = 600.0  # For this long after it ends, an equal request with no key finds it.
QUICK_READ_SECONDS = 1.0  # A slower read is waited for like any other open call.
T = TypeVar("T")


@dataclass(frozen=True)
class Sent:
    calls: Sequence[Call]
    is_repeat: bool = False  # They were sent before, and nothing new was stored.
    is_undone: bool = False  # of a repeat with no key, which may take "done" for how things stand


@dataclass(frozen=True)
class _Content:
    """What a client asks for, and how an earlier sending of it is found."""

    calls: Sequence[tuple[str, Json]]
    run_at: float | None
    key: str | None
    digest: str


class CallService:
    def __init__(self, store: Store, gate: Gate, executor: Executor) -> None:
        self._store, self._gate, self._executor = store, gate, executor
        self.waiters = Waiters(store)
        self._tasks: set[asyncio.Future[Any]] = set()

    async def tools(self, client: Client) -> list[Tool]:
        return await self._gate.permissions.offered_at(client.origin)

    def asks_reason(self, tool: Tool) -> bool:
        return self._gate.policy.asks_reason(tool)

    async def send(self, client: Client, body: NewCall | NewPlan, key: str | None) -> Sent:
        """A quick read has ended when this returns. It goes on even if the client disconnects."""
        return await asyncio.shield(self._spawn(self._send(client, body, key)))

    async def find(self, client: Client, call_id: int) -> Call:
        """Raises ApiError."""
        return await _own_call(self._store.read, client, call_id)

    async def sent_with(self, client: Client, call_id: int) -> list[Call]:
        """A call, and those that were sent together with it. Raises ApiError."""
        return await _sent_with(self._store.read, client, call_id)

    async def wait(self, calls: Sequence[Call], seconds: float) -> list[Call]:
        """The same calls, once they have ended or the time is up."""
        if not (open_ids := [call.id for call in calls if call.state.is_open]) or seconds <= 0:
            return list(calls)
        await self.waiters.until_ended(open_ids, seconds)
        return [await self._store.read.calls.get(call.id) for call in calls]

    async def starts_at_once(self, calls: Sequence[Call]) -> bool:
        """Whether they wait for no person, and for no later time."""
        is_held = any(c.hold or c.start_at or c.state is CallState.PENDING for c in calls)
        return not (is_held or (calls[0].is_write and (await self._store.switches()).is_paused))

    async def withdraw(self, client: Client, call_id: int) -> list[Call]:
        """With the rest of its plan. Raises ApiError if it is too late."""
        async with self._store.write() as tx:
            calls = await _sent_with(tx, client, call_id)
            offered = [call for call in calls if call.latest]
            request = await tx.calls.request_of(offered[0]) if offered else None
            if request and (
                request.state is CallState.CANCELLED
                or await lifecycle.withdraw(tx, request, Code.CLIENT_WITHDREW())
            ):
                return await _sent_with(tx, client, call_id)
        status = (request or calls[0]).status()
        raise ApiError(409, "too_late", f"It is too late to withdraw it. {status}")

    async def stop(self) -> None:
        await cancel_and_wait(*self._tasks)

    async def _send(self, client: Client, body: NewCall | NewPlan, key: str | None) -> Sent:
        gate, read = self._gate, self._store.read
        proposed: Sequence[Proposed] = body.calls if isinstance(body, NewPlan) else [body]
        run_at = body.run_at.timestamp() if body.run_at else None
        tools = [gate.tools.get(each.tool) for each in proposed]
        has_write = any(tool and tool.kind is Kind.WRITE for tool in tools)
        if len(tools) > 1:
            await self._require_no_read(client, tools)
        if all(map(is_quick_to_validate, tools, (each.args for each in proposed))):
            content = self._content(client, proposed, run_at, key)
        else:
            content = await asyncio.to_thread(self._content, client, proposed, run_at, key)
        # Look before the gate runs a preview, which would fail for a row that is deleted by now.
        if (key or has_write) and (earlier := await _earlier(read, client, content)):
            return earlier
        if run_at is not None:  # Only for a new call, since a retry may come after its time.
            _require_usable_time(client, run_at, read.now)
        if has_write:
            await require_room(read, client)
        reason = gate.runner.scrub(body.reason or "").strip()
        origin = replace(client.origin, justification=reason, run_at=run_at)
        checks = await check_together(gate, origin, content.calls)
        if run_at and any(isinstance(c, CheckedCall) and c.tool.kind is Kind.READ for c in checks):
            raise bad_request("Only a write can run later. Leave out `run_at`.")
        is_request = has_write or any(map(_may_need_a_person, checks))
        is_private = any(checked.is_private for checked in checks)
        directory, channel_id = gate.roles.directory, client.channel_id
        if is_private or not channel_id:
            channel_id = await directory.direct_channel(client.person.id)

        async with self._store.write() as tx:
            if (key or is_request) and (earlier := await _earlier(tx, client, content)):
                return earlier
            if is_request:
                await require_room(tx, client)
            calls = await store_together(
                tx,
                origin,
                checks,
                (channel_id, directory.is_direct(channel_id)),
                key=content.key,
                content_digest=content.digest if is_request else None,
            )
        if not any(call.state is CallState.RUNNING for call in calls):
            return Sent(calls)
        reading = self._spawn(self._executor.run_reads(calls, client.person))
        await asyncio.wait([reading], timeout=QUICK_READ_SECONDS)
        return Sent([await read.calls.get(call.id) for call in calls])

    async def _require_no_read(self, client: Client, tools: Sequence[Tool | None]) -> None:
        if reads := {tool for tool in tools if tool and tool.kind is Kind.READ}:
            for tool in reads.intersection(await self.tools(client)):
                raise bad_request(f"A plan holds only writes. Call {tool.name} on its own.")

    def _content(
        self, client: Client, proposed: Sequence[Proposed], run_at: float | None, key: str | None
    ) -> _Content:
        try:
            scrub = self._gate.runner.scrub
            calls = [(to_json(p.tool, scrub=scrub), to_json(p.args, scrub=scrub)) for p in proposed]
        except ValueError as error:
            raise bad_request(f"`args` cannot be used: {error}.") from None
        normal = [(name, comparable(self._gate.tools.get(name), args)) for name, args in calls]
        digest = _hash(normal if run_at is None else [normal, run_at])
        return _Content(calls, run_at, key and f"api:{_hash([client.name, key])}", digest)

    def _spawn(self, work: Awaitable[T]) -> asyncio.Future[T]:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Future[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled():
            task.exception()  # If its client has gone, nobody else takes it.


def _require_usable_time(client: Client, run_at: float, now: float) -> None:
    if not now < run_at <= now + MAX_DAYS_AHEAD * 86_400:
        raise bad_request(
            f"`run_at` must be in the next {MAX_DAYS_AHEAD} days. It is now {iso(now)}."
        )
    if client.expires_at is not None and run_at >= client.expires_at:
        raise bad_request(
            f"This token expires at {iso(client.expires_at)}, so the write could not run at "
            "`run_at`. Give an earlier time, or use a token that lasts longer."
        )


async def _earlier(records: Records, client: Client, content: _Content) -> Sent | None:
    if content.key is None:
        since = records.now - REPEAT_SECONDS
        call_id = await records.client_calls.repeated(client.name, content.digest, since)
        call = await records.calls.get(call_id) if call_id else None
        if call is None or call.requester_id != client.person.id:
            return None
        calls = await _sent_with(records, client, call.id)
        is_undone = await records.client_calls.is_any_undone([each.id for each in calls])
        return Sent(calls, is_repeat=True, is_undone=is_undone)
    if (call_id := await records.client_calls.with_key(client.name, content.key)) is None:
        return None
    first = await records.calls.get(call_id)
    if first.requester_id == client.person.id:
        calls = await _sent_with(records, client, call_id)
        is_same = same([(call.tool, call.proposed) for call in calls], content.calls)
        is_same = is_same and first.origin.run_at == content.run_at
        if is_same or first.content_digest == content.digest or first.is_erased:
            return Sent(calls, is_repeat=True)
        message = f"This Idempotency-Key was used for call {call_id}, with other arguments."
        if first.origin.run_at != content.run_at:
            message = f"This Idempotency-Key was used for call {call_id}, with another `run_at`."
    else:
        message = "This Idempotency-Key was used while this client acted for someone else."
    raise ApiError(409, "key_reused", message)


async def _own_call(records: Records, client: Client, call_id: int) -> Call:
    call = await records.calls.find(call_id)
    if not call or (call.origin.client, call.requester_id) != (client.name, client.person.id):
        raise ApiError(404, "not_found", f"This client has no call {call_id}.")
    return call


async def _sent_with(records: Records, client: Client, call_id: int) -> list[Call]:
    call = await _own_call(records, client, call_id)
    if call.origin.via is not Via.API:  # A person proposed it again, from its card.
        return [call]
    calls = await records.calls.of_conversation(call.origin.conversation_id)
    return [each for each in calls if each.origin.via is Via.API]


def _may_need_a_person(checked: CheckedCall | Rejection) -> bool:
    return isinstance(checked, CheckedCall) and bool(checked.possible_terms)


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
