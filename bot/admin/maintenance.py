"""Periodic upkeep: posting the log's head, erasing what is due, and auditing the settings."""

import asyncio
from typing import Annotated, Any

from pydantic import BeforeValidator

from askfirst.bot.approvals import notify
from askfirst.language import N_, Text
from askfirst.storage.audit import Keep
from askfirst.storage.outbox import Purpose
from askfirst.storage.records import Json
from askfirst.storage.store import Store
from askfirst.tools.registry import Registry
from askfirst.tools.settings import Duration, Section


def _or_forever(value: Any) -> Any:
    return None if isinstance(value, str) and value.lower() == "forever" else value


Lifetime = Annotated[Duration | None, BeforeValidator(_or_forever)]

CHARGES_AT_ONCE = 500
_TOOL_CHANGES = {
    "added": N_("Tools added: {names:list}."),
    "removed": N_("Tools removed: {names:list}."),
    "changed": N_("Tools changed: {names:list}."),
}


class Retention(Section):
    conversations: Lifetime = 90 * 86_400
    """After this, messages, answers and reads are erased. Or `"forever"`."""
    writes: Lifetime = None
    """The same, for the evidence for writes. It is kept for good, unless set."""


async def post_head(store: Store, channel_id: str | None) -> None:
    posted = [store.read.usage.today, channel_id]
    if channel_id and await store.read.controls.marker("head") != posted:
        async with store.write() as tx:
            if await tx.controls.set_marker("head", posted):
                head = await tx.audit.head()
                text = Text(
                    "🔗 The audit log has {count:,} entry. To check that it is still as it is "
                    "now:\n`{command}`",
                    "🔗 The audit log has {count:,} entries. To check that they are still as they "
                    "are now:\n`{command}`",
                    count=head.seq,
                    command=f"askfirst log verify --head {head}",
                )
                await tx.outbox.add(channel_id, Purpose.ALERT, 0, text)


async def apply_retention(store: Store, retention: Retention) -> None:
    """Once an hour, in transactions short enough not to delay messages."""
    hour = [store.read.now // 3_600, retention.conversations, retention.writes]
    if await store.read.controls.marker("retention") == hour:
        return
    batches = 0
    for keep, lifetime in (
        (Keep.AS_CONVERSATION, retention.conversations),
        (Keep.AS_WRITE, retention.writes),
    ):
        while lifetime:
            async with store.write() as tx:
                if not await tx.erasure.older_than(tx.now - lifetime, keep):
                    break
            batches += 1
    async with store.write() as tx:
        await tx.controls.set_marker("retention", hour)
    if batches:
        await store.purge_erased()


async def erase_saved_rows(store: Store, retention: Retention) -> None:
    """Those that were saved for Undo, and have expired or are past retention. Its button goes."""
    cutoff = store.read.now - retention.writes if retention.writes else 0
    if not await store.read.saved_rows.expired(cutoff):
        return
    while True:
        async with store.write() as tx:
            if not (call_ids := await tx.saved_rows.expired(cutoff)):
                break
            for call_id in call_ids:
                await tx.saved_rows.erase(call_id)
                call = await tx.calls.get(call_id)
                await tx.calls.move(call, call.state, event="undo expired", can_undo=False)
                await notify.redraw(tx, call)
    await store.purge_erased()


async def audit_changes(
    store: Store, settings: Json, tools: Registry, occasion: str, actor: str | None
) -> list[str]:
    """Add an entry if rules, roles or tools have changed since the last, and describe how."""
    listed = list(tools)
    digests = await asyncio.to_thread(  # Hashing thousands of tools would hold up the event loop.
        lambda: {tool.name: f"{tool.kind} {tool.fingerprint[:16]}" for tool in listed}
    )
    async with store.write() as tx:
        previous: Json = await tx.controls.marker("governance") or {}
        old: dict[str, str] = previous.get("tools", {})
        # The tools of a source that is down do not count as removed.
        current = {name: digest for name, digest in old.items() if tools.down_source_of(name)}
        current |= digests
        sections = {key: value for key, value in settings.items() if previous.get(key) != value}
        sections |= dict.fromkeys(previous.keys() - settings.keys() - {"tools"})  # now removed
        changes = {
            "added": {name: digest for name, digest in current.items() if name not in old},
            "changed": {name: new for name, new in current.items() if old.get(name, new) != new},
            "removed": {name: digest for name, digest in old.items() if name not in current},
        }
        changes = {how: named for how, named in changes.items() if named}
        if sections or changes:
            await tx.controls.set_marker("governance", settings | {"tools": current})
            content: Json = {"on": occasion, "now": sections, "tools": changes}
            tx.audit.add("settings changed", actor=actor, keep=Keep.ALWAYS, **content)
    lines: list[str] = [Text("Changed: {names}.", names=", ".join(sections))] if sections else []
    return lines + [Text(_TOOL_CHANGES[how], names=list(named)) for how, named in changes.items()]


async def sum_up_caps(store: Store) -> None:
    after = 0
    async with store.report_reader() as read:
        while ids := await read.charges.ended(after, CHARGES_AT_ONCE):
            after = ids[-1]
            async with store.write() as tx:
                await tx.charges.sum_up(ids)
