"""Periodic jobs: posting the audit chain's head, and erasing content past its retention."""

from askfirst.bot.admin.settings import Retention
from askfirst.storage.audit import Keep
from askfirst.storage.outbox import Purpose
from askfirst.storage.store import Store


async def post_head(store: Store, channel_id: str | None) -> None:
    posted = [store.read.usage.today, channel_id]
    if channel_id and await store.read.controls.marker("head") != posted:
        async with store.write() as tx:
            if await tx.controls.set_marker("head", posted):
                head = await tx.audit.head()
                text = (
                    f"🔗 The audit log has {head.seq:,} entries. To check that they are still as "
                    f"they are now:\n`askfirst log verify --head {head}`"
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
