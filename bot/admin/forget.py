"""Erasing one person's content, from Slack or from the terminal."""

import hashlib
from collections.abc import Iterable

from askfirst.bot.admin.controls import CommandError
from askfirst.bot.approvals import lifecycle, notify
from askfirst.language import Text
from askfirst.storage.audit import Keep
from askfirst.storage.erasure import PersonalData
from askfirst.storage.outbox import Purpose
from askfirst.storage.records import Call, CallState
from askfirst.storage.store import Records, Store

NOT_REACHED = Text(
    "Their member id stays, and so does what others, or answers to others, say about "
    "them. Backups, exports, and messages in Slack other than cards, are not changed."
)


class CountsChanged(CommandError):
    """More or less is stored about the person than when the admin was asked."""


async def preview(read: Records, user_id: str) -> PersonalData:
    """What would be erased. Raises CommandError if it could not be done now."""
    await _cancellable(read, user_id)
    return await read.erasure.personal_data(user_id)


def code_for(user_id: str, data: PersonalData) -> str:
    """Ties a confirmation to the person and the counts that were shown. It is no secret."""
    return hashlib.sha256(repr((user_id, data)).encode()).hexdigest()[:6]


def counts(data: PersonalData) -> list[str]:
    labelled = {
        Text("Messages, with their answers"): data.messages,
        Text("Files and quoted messages"): data.files,
        Text("Reads"): data.reads,
        Text("Writes, with their arguments and results"): data.writes,
        Text("Votes on others' requests"): data.votes,
        Text("Their name on outcomes that they recorded"): data.outcomes,
        Text("Ratings, clicks and forms"): data.inputs,
        Text("Schedules that they made"): data.schedules,
        Text("Log entries emptied"): data.entries,
        Text("Open requests cancelled"): data.open_requests,
    }
    return [
        Text("{label}: {count:,}", label=label, count=count)
        for label, count in labelled.items()
        if count
    ]


async def forget(store: Store, actor: str | None, user_id: str, code: str | None) -> PersonalData:
    """Returns what was erased. Raises CountsChanged if a `code` no longer matches."""
    async with store.report_reader() as read:
        data = await preview(read, user_id)
        if code not in (None, code_for(user_id, data)):
            raise CountsChanged(Text("The counts have changed since you were asked. Run it again."))
        history = await read.erasure.history_of(user_id)
    if history.batches:  # If the bot stops half way, the log still says who began it.
        async with store.write() as tx:
            tx.audit.add("began to forget", actor=actor, requester=user_id, keep=Keep.ALWAYS)
    for batch in history.batches:  # One transaction for a long history would keep everyone waiting.
        async with store.write() as tx:
            await _redraw(tx, await tx.erasure.calls_showing(batch))
            await tx.erasure.of_batch(batch, actor)
    async with store.write() as tx:
        for call in await _cancellable(tx, user_id):
            await lifecycle.end_alone(tx, call, CallState.CANCELLED, by=actor)
        for card in await tx.cards.of_requester(user_id):
            await tx.outbox.add(card.recipient, Purpose.CARD, card.id)
        for user in await tx.homes.showing_requests_of(user_id):
            await tx.outbox.redraw_home(user)
        await _redraw(tx, {*history.named_in, *await tx.erasure.calls_quoting(user_id)})
        await tx.outbox.drop_content_for(user_id)
        await tx.erasure.of_person(user_id, history, actor)
        await tx.wake_unfinished()  # others may have been queued behind their turns
        tx.audit.add("forgot", actor=actor, requester=user_id, keep=Keep.ALWAYS)
    await store.purge_erased()
    return data


async def _redraw(tx: Records, call_ids: Iterable[int]) -> None:
    for call_id in call_ids:
        await notify.redraw(tx, await tx.calls.get(call_id))


async def _cancellable(records: Records, user_id: str) -> list[Call]:
    calls = await records.calls.open_of(user_id)
    for call in calls:
        if call.is_write and call.state is CallState.RUNNING:
            wait = (
                Text("Stop it from its card first.")
                if call.hold
                else Text("Try again once it has ended.")
            )
            raise CommandError(
                Text("Their request #{id} is running. {wait}", id=call.id, wait=wait)
            )
    return calls
