"""Receives clicks and forms. Each is committed first, and a job then decides whether it counts."""

import asyncio
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

import structlog

from askfirst.bot.approvals.checked import Rejection
from askfirst.bot.approvals.clicks import as_shown, audit_refusal
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Refused, Unreachable
from askfirst.bot.approvals.votes import MAX_REASON_CHARS, Voting
from askfirst.bot.slack import blocks
from askfirst.bot.slack.api import Api, SlackError, TooLarge
from askfirst.bot.slack.cards import fields, forms, request_card
from askfirst.storage.outbox import Purpose
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import Action, Call, CallState, Click, Json, Origin
from askfirst.storage.sql import Unavailable
from askfirst.storage.store import Store
from askfirst.tools.functions import in_thread
from askfirst.tools.tool import InvalidArguments

log = structlog.get_logger()

CHECK_SECONDS = 2.0  # Slack waits three for a form's errors
DATABASE_DOWN = "I cannot reach my database, so that was lost. Please try again in a few minutes."
_REFERENCE = re.compile(r"(\d{1,15}):(\d{1,9}):(\w{1,32})(?::(\d{1,6}))?")
_FORM_CONTROLS = (request_card.OPEN_EDIT, request_card.OPEN_REASON)  # the others open View


@dataclass(frozen=True)
class Interactions:
    store: Store
    api: Api
    gate: Gate
    voting: Voting
    scrub: Callable[[str], str]

    async def click(self, body: Json) -> None:
        control = body["actions"][0]
        name = control["action_id"]
        value = control.get("value") or (control.get("selected_option") or {}).get("value")
        rated = re.fullmatch(r"(\d{1,15}):(good|bad)", value or "")
        if name == blocks.FEEDBACK and rated:
            async with self.store.write() as tx:
                await tx.turns.rate(int(rated[1]), body["user"]["id"], is_good=rated[2] == "good")
            return
        container = body.get("container") or {}
        channel_id = container.get("channel_id") or (body.get("channel") or {}).get("id", "")
        message_ts = container.get("message_ts", "")
        thread_ts = container.get("thread_ts") or (body.get("message") or {}).get("thread_ts")
        reference = _REFERENCE.fullmatch(value or "")
        click = Click(
            call_id=int(reference[1]) if reference else 0,
            revision=int(reference[2]) if reference else 0,
            seal=reference[3] if reference else "",
            user_id=body["user"]["id"],
            action=Action(name) if name in list(Action) else Action.EDIT,
            channel_id=channel_id,
            # A thread's first message names itself, but is clicked with the thread closed.
            thread_ts=thread_ts if thread_ts != message_ts else None,
            message_ts=message_ts,
        )
        try:
            if not reference:
                await self._refuse(click, name, Code.FOREIGN_CARD())
            elif name in list(Action):
                await self._commit(click)
            else:
                await self._open(body, name, click, int(reference[4] or 0))
        except Unavailable:  # Slack never sends a click again
            where = (click.channel_id, click.thread_ts, click.user_id)
            await self.api.tell_privately(*where, blocks.notice(DATABASE_DOWN))
            raise

    async def submit(self, body: Json) -> dict[str, str]:
        """Commit a form, or return errors to show beside its fields."""
        view = body["view"]
        click = Click(**json.loads(view["private_metadata"]) | {"user_id": body["user"]["id"]})
        if view["callback_id"] == forms.REASON_FORM:
            reason = self.scrub(forms.read_reason(view))
            await self._commit(replace(click, action=Action.DENY, reason=reason))
            return {}
        try:
            call = await self._pending(click)
            arguments = forms.read_arguments(view, self._schema(call), call.revision.arguments)
            await precheck(self.gate, call.tool, arguments, call.origin)
        except InvalidArguments as error:
            return forms.errors(view, error.problems)
        except Refused as refusal:
            return forms.errors(view, [("", str(refusal))])
        await self._commit(replace(click, action=Action.EDIT, arguments=arguments))
        return {}

    async def _commit(self, click: Click) -> None:
        async with self.store.write() as tx:
            await tx.clicks.receive(click)

    async def _open(self, body: Json, name: str, click: Click, page: int) -> None:
        try:
            view = await self._form(name, click, page)
            if name.startswith(forms.TURN_PAGE):
                await self.api.update_view(body["view"]["id"], view)
            else:
                await self.api.open_view(body["trigger_id"], view)
        except Refused as refusal:
            await self._refuse(click, name, refusal.reason)
        except TooLarge:
            if name in _FORM_CONTROLS:
                await self._refuse(click, name, Code.EDIT_TOO_LONG())
            else:
                await self._send_as_file(click)
        except (SlackError, Unreachable) as error:
            await self._refuse(click, name, Code.FORM_NOT_OPENED(error=str(error)))
        except Unavailable:
            raise
        except Exception:
            log.exception("a form broke", control=name)
            await self._refuse(click, name, Code.CLICK_FAILED())

    async def _send_as_file(self, click: Click) -> None:
        """In place of a View that Slack will not show."""
        call = await self.store.read.calls.get(click.call_id)
        text = fields.as_text(await self._field_groups(call))
        notice = f"Request #{call.id} is too large to view, so I am sending it to you as a file."
        async with self.store.write() as tx:
            name = f"request-{call.id}.txt"
            await tx.outbox.add(click.user_id, Purpose.FILE, 0, text, details={"name": name})
            await tx.outbox.reply(click.user_id, notice, click.channel_id, click.thread_ts)

    async def _field_groups(self, call: Call) -> list[fields.FieldGroup]:
        if call.is_sheet:
            rows = await self.store.read.writes.of_call(call.id)
            return list(await in_thread(lambda: forms.sheet_groups(call, rows)))
        return forms.request_groups(await request_card.load(self.store.read, call.id))

    async def _form(self, name: str, click: Click, page: int) -> Json:
        person = await self.gate.roles.directory.person(click.user_id)
        if not self.gate.roles.access.may_ask(person):
            raise Refused(Code.OUTSIDER())
        if name not in _FORM_CONTROLS:
            # Whoever can see a card may see the rest of it.
            found = await self.store.read.calls.find(click.call_id)
            call = as_shown(found, click, found.state if found else CallState.PENDING)
            if call.is_private and person.id not in (call.requester_id, *call.approver_ids):
                raise Refused(Code.NO_LONGER_APPROVER(id=call.id))
            groups = await self._field_groups(call)
            return dict(await in_thread(lambda: forms.view_page(call, groups, page)))
        call = await self._pending(click)
        await self.voting.require_requester_or_approver(call, person)
        metadata = json.dumps(asdict(click))
        if name == request_card.OPEN_REASON:
            return forms.reason_form(call, metadata, MAX_REASON_CHARS)
        form = forms.edit_form(call, self._schema(call), metadata)
        if not any(block["type"] == "input" for block in form["blocks"]):
            raise Refused(Code.EDIT_TOO_LONG())
        return form

    async def _pending(self, click: Click) -> Call:
        return as_shown(await self.store.read.calls.find(click.call_id), click)

    def _schema(self, call: Call) -> Json:
        if (tool := self.gate.tools.get(call.tool)) is None:
            raise Refused(Code.TOOL_REMOVED())
        return tool.schema

    async def _refuse(self, click: Click, control: str, reason: Reason) -> None:
        call = await self.store.read.calls.find(click.call_id)
        async with self.store.write() as tx:
            audit_refusal(tx, click, call, control, reason)
            await tx.outbox.reply_to(click, reason)


async def precheck(gate: Gate, tool: str, arguments: Json, origin: Origin) -> None:
    """Raise InvalidArguments if the gate rejects the call within CHECK_SECONDS.

    This only puts errors beside a form's fields. The call is checked again after the commit.
    """
    with suppress(TimeoutError, Unreachable):
        checking = gate.check(tool, arguments, origin, raise_if_busy=True)
        if isinstance(checked := await asyncio.wait_for(checking, CHECK_SECONDS), Rejection):
            raise InvalidArguments(list(checked.problems) or [("", str(checked.reason))])
