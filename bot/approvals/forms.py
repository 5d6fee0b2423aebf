"""A call that a person makes with a form. It passes the same gate, and needs no model."""

from dataclasses import replace

import structlog

from askfirst.bot.approvals.annotate import check_and_annotate
from askfirst.bot.approvals.drafts import Submission
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Unreachable
from askfirst.bot.approvals.reason_argument import split_reason
from askfirst.bot.approvals.submit import submit
from askfirst.storage.forms import SubmittedForm
from askfirst.storage.reasons import Code
from askfirst.storage.records import Origin, Via
from askfirst.storage.sql import Conflict, Unavailable
from askfirst.storage.store import Store

log = structlog.get_logger()


async def submit_form(store: Store, gate: Gate, row_id: int) -> None:
    """The job."""
    if (form := await store.read.forms.find(row_id)) is None:
        return
    try:
        await _submit(store, gate, row_id, form)
        return
    except (Conflict, Unavailable):
        raise
    except Unreachable as error:
        if error.retryable:
            raise
        reason = Code.TEXT(text=str(error))
    except Exception:
        log.exception("a form's call broke")
        reason = Code.INTERNAL_ERROR()
    async with store.write() as tx:
        await tx.forms.take(row_id)
        await tx.outbox.reply(form.user_id, str(Code.FORM_NOT_RUN(tool=form.tool, reason=reason)))


async def _submit(store: Store, gate: Gate, row_id: int, form: SubmittedForm) -> None:
    directory, channel_id = gate.roles.directory, form.card_channel_id
    arguments, why = split_reason(form.arguments)
    origin = Origin(form.user_id, Via.FORM, form.channel_id, justification=why)
    checked = await check_and_annotate(gate, store.read, form.tool, arguments, origin)
    if checked.is_private:
        channel_id = await directory.direct_channel(form.user_id)
    async with store.write() as tx:
        await tx.forms.take(row_id)
        is_direct = directory.is_direct(channel_id)
        conversation = await tx.conversations.at(channel_id, None, is_direct=is_direct)
        if checked.is_private:
            await tx.conversations.make_private(conversation.id)
        origin = replace(origin, conversation_id=conversation.id)
        [call] = await submit(tx, [Submission(origin, checked, key=f"form:{form.form_id}")])
        if not call.state.is_open:
            text = str(Code.FORM_NOT_RUN(tool=form.tool, reason=call.reason))
            await tx.outbox.reply(form.user_id, text, channel_id)
