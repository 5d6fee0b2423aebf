"""Delivers what is not a card: answers, notices, files, alerts and private replies."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from askfirst.bot.approvals.people import ADMINS, EMAIL
from askfirst.bot.slack import blocks, message_size
from askfirst.bot.slack.api import Api, InvalidBlocks, PermanentError, SlackError
from askfirst.bot.slack.blocks import Message
from askfirst.bot.slack.cards import results
from askfirst.bot.slack.delivery.routing import Router
from askfirst.bot.slack.delivery.sender import Place, Sender
from askfirst.bot.slack.text import shorten
from askfirst.language import Language, current, local, speaking, tr
from askfirst.storage.outbox import OutboxItem, Purpose
from askfirst.tools.functions import in_thread

# Slack shows an ephemeral message only to someone who is there, and notifies nobody of it. So a
# reply that is later than this goes by direct message.
EPHEMERAL_SECONDS = 60.0
SHORT_ANSWER_CHARS = 2_000


async def send_answer(sender: Sender, item: OutboxItem) -> None:
    """Send the next part of an answer. The item stays queued until the last part is sent."""
    place, details = await _place(sender, item), item.details
    unsent = (await _answer_parts(item))[item.parts_sent :]
    is_last = len(unsent) <= 1
    if unsent:
        part = unsent[0] if item.parts_sent else _with_schedule_line(item, unsent[0])
        footer = blocks.answer_footer(
            details.get("used", ""), details.get("turn"), details.get("note", "")
        )
        message = Message(part.text, part.blocks + footer) if is_last else part
        stream_ts = None if item.parts_sent else details.get("replaces")
        if not (stream_ts and await _replace_stream(sender.api, place[0], stream_ts, message)):
            plain = blocks.notice(part.blocks[-1]["text"], item.mention)
            await _post_with_fallback(sender, item, place, message, plain)
    async with sender.store.write() as tx:
        await (tx.outbox.remove if is_last else tx.outbox.sent_part)(item)


async def _answer_parts(item: OutboxItem) -> list[Message]:
    if len(item.text) <= SHORT_ANSWER_CHARS:
        return blocks.answer(item.text, item.mention)
    return await in_thread(_long_answer_parts, local(item.text), item.mention, current())


@lru_cache(maxsize=8)
def _long_answer_parts(markdown: str, mention: str | None, language: Language) -> list[Message]:
    """Each part is sent by itself, and the answer need not be split again for each."""
    with speaking(language):
        return blocks.answer(markdown, mention)


async def send_notice(sender: Sender, item: OutboxItem) -> None:
    place = await _place(sender, item)
    if only_for := item.details.get("only_for"):  # queued by an earlier release
        await sender.api.tell_privately(place[0], None, only_for, blocks.notice(item.text))
    else:
        notice = _with_schedule_line(item, blocks.notice(item.text, item.mention))
        await sender.post_all(item, place, notice)
    await sender.finish(item)


async def send_chart(sender: Sender, item: OutboxItem) -> None:
    chart, table = results.chart(item.details), results.chart_as_table(item.details)
    await _post_with_fallback(sender, item, await _place(sender, item), chart, table)
    await sender.finish(item)


async def send_file(sender: Sender, item: OutboxItem) -> None:
    place, name = await _place(sender, item), item.details["name"]
    try:
        await sender.share(item, place, name, item.text)
    except PermanentError as error:
        text = tr(
            "I could not attach {name}, the whole result: Slack said {code}.",
            name=name,
            code=error.code,
        )
        await sender.post(item, place, blocks.notice(text))
        if call_id := item.details.get("result_of"):
            stored = results.draw_all(await sender.store.read.calls.get(call_id))
            for number, part in enumerate(message_size.parts(stored)):
                await sender.post_all(item, place, part, f"-part{number}")
    await sender.finish(item)


async def send_alert(sender: Sender, router: Router, item: OutboxItem) -> None:
    """An alert for the admins, or for an email, is replaced by one for each person."""
    people = []
    if item.lane == ADMINS:
        told = item.details.get("except")
        told_id = told and (await router.roles.person_named(told)).id
        people = [admin for admin in await router.admins() if admin != told_id]
    elif EMAIL.fullmatch(item.lane):
        people = list(filter(None, [await router.directory.id_of(item.lane)]))
    else:
        await sender.post(item, await sender.place_of(item.lane), blocks.simple(item.text))
    async with sender.store.write() as tx:
        await tx.outbox.remove(item)
        for user_id in people:
            await tx.outbox.add(user_id, Purpose.ALERT, 0, item.text)


async def start_private_thread(sender: Sender, item: OutboxItem) -> None:
    conversation = await sender.store.read.conversations.get(item.subject_id)
    question = "\n" + tr("You asked: {text}", text=shorten(item.text, 1000)) if item.text else ""
    message = blocks.notice(
        tr("🔒 This one is private, so I will answer in this thread.") + question
    )
    ts = await sender.post(item, (conversation.channel_id, None), message)
    async with sender.store.write() as tx:
        await tx.conversations.set_thread(conversation.id, ts)
        await tx.outbox.remove(item)


async def send_reply(sender: Sender, item: OutboxItem) -> None:
    """Answer a click or a command, for that person only."""
    details = item.details
    drawn, user_id = details.get("blocks"), details["user"]
    message = Message(item.text, drawn) if drawn else blocks.notice(item.text)
    is_fresh = sender.store.read.now - details["asked_at"] < EPHEMERAL_SECONDS
    place = (details.get("channel", "") if is_fresh else "", details.get("thread_ts"))
    try:
        await _send_privately(sender, item, user_id, place, message)
    except InvalidBlocks as error:
        text = tr(
            "Slack would not show my reply ({error}). It began: {text}",
            error=error,
            text=shorten(item.text, 200),
        )
        with suppress(InvalidBlocks):
            await _send_privately(sender, item, user_id, place, blocks.notice(text))
    await sender.finish(item)


async def send_scheduled_result(sender: Sender, item: OutboxItem) -> None:
    """Post the result of a schedule's fixed read in its channel."""
    call = await sender.store.read.calls.get(item.details["call"])
    if call.is_erased:
        await sender.finish(item)
        return
    if whole := item.details.get("whole"):
        call = replace(call, result={"output": whole})
    message, overflows = await in_thread(lambda: (results.draw(call), not results.fits(call)))
    place = await _place(sender, item)
    try:
        await sender.post_all(item, place, _with_schedule_line(item, message))
    except InvalidBlocks:
        overflows, notice = (
            True,
            blocks.notice(tr("The result of {tool} is in a file.", tool=call.tool)),
        )
        await sender.post_all(item, place, _with_schedule_line(item, notice))
    name, content = await in_thread(lambda: results.as_file(call)) if overflows else ("", "")
    async with sender.store.write() as tx:
        await tx.outbox.remove(item)
        if overflows:
            details = {"name": name, "for": call.requester_id}
            await tx.outbox.add(item.lane, Purpose.FILE, item.subject_id, content, details=details)


async def send_result(sender: Sender, item: OutboxItem) -> None:
    """Show its requester the result of a read that came from a form."""
    read = sender.store.read
    call = await read.calls.get(item.subject_id)
    if call.is_erased:
        await sender.finish(item)
        return
    conversation = await read.conversations.get(call.origin.conversation_id)
    if whole := item.details.get("whole"):
        call = replace(call, result={"output": whole})
    message, overflows = await in_thread(lambda: (results.draw(call), not results.fits(call)))
    is_fresh = not call.revision.terms and read.now - call.created_at < EPHEMERAL_SECONDS
    place = (conversation.channel_id if is_fresh and not conversation.is_direct else "", None)
    try:
        await _send_privately(sender, item, call.requester_id, place, message)
    except InvalidBlocks:
        overflows = True
        text = tr(
            "The result of {tool} (#{id}) is in a file, sent by direct message.",
            tool=call.tool,
            id=call.id,
        )
        with suppress(InvalidBlocks):
            await _send_privately(sender, item, call.requester_id, place, blocks.notice(text))
    name, content = await in_thread(lambda: results.as_file(call)) if overflows else ("", "")
    async with sender.store.write() as tx:
        await tx.outbox.remove(item)
        if overflows:
            details = {"name": name, "result_of": call.id}
            await tx.outbox.add(call.requester_id, Purpose.FILE, 0, content, details=details)


def _with_schedule_line(item: OutboxItem, message: Message) -> Message:
    if not (name := item.details.get("schedule")):
        return message
    line = blocks.schedule_line(name, item.details["for"], item.details.get("late_for"))
    return Message(message.text, [line, *message.blocks])


async def _place(sender: Sender, item: OutboxItem) -> Place:
    if not item.subject_id:
        return await sender.place_of(item.lane)
    conversation = await sender.store.read.conversations.get(item.subject_id)
    return conversation.channel_id, conversation.thread_ts


async def _send_privately(
    sender: Sender, item: OutboxItem, user_id: str, place: Place, message: Message
) -> None:
    """Send an ephemeral message if `place` has a channel that allows it, or else a direct one."""
    if place[0]:
        with suppress(PermanentError):
            await sender.api.post_ephemeral(*place, user_id, message)
            return
    await sender.post_all(item, await sender.place_of(user_id), message)


async def _post_with_fallback(
    sender: Sender, item: OutboxItem, place: Place, message: Message, fallback: Message
) -> None:
    try:
        await sender.post_all(item, place, message)
    except InvalidBlocks:
        await sender.post_all(item, place, fallback)


async def _replace_stream(api: Api, channel_id: str, ts: str, message: Message) -> bool:
    """If Slack refuses, delete the streamed message and return False."""
    try:
        await api.update(channel_id, ts, message)
    except PermanentError:
        with suppress(SlackError):
            await api.delete(channel_id, ts)
        return False
    return True
