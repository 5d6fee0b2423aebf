"""Clicks and forms. A decision is committed as it came; whether it counts is settled afterwards."""

import asyncio
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace

import structlog

from askfirst.bot.approvals.checked import Rejection
from askfirst.bot.approvals.clicks import as_shown, audit_refusal
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Refused, Unreachable
from askfirst.bot.approvals.votes import MAX_REASON_CHARS, Voting
from askfirst.bot.slack import blocks
from askfirst.bot.slack.api import TOO_LARGE, Api, SlackError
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
UNSTORED = (
    "I cannot reach my database, so I could not take that. Please try again in a few minutes."
)
_REFERENCE = re.compile(r"(\d{1,15}):(\d{1,9}):(\w{1,32})(?::(\d{1,6}))?")


class Interactions:
    def __init__(
        self, store: Store, api: Api, gate: Gate, voting: Voting, scrub: Callable[[str], str]
    ) -> None:
        self._store = store
        self._api = api
        self._gate = gate
        self._voting = voting
        self._scrub = scrub

    async def click(self, body: Json) -> None:
        control = body["actions"][0]
        name = control["action_id"]
        value = control.get("value") or (control.get("selected_option") or {}).get("value")
        if name == blocks.FEEDBACK and (
            rated := re.fullmatch(r"(\d{1,15}):(good|bad)", value or "")
        ):
            async with self._store.write() as tx:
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
            await self._api.tell_privately(*where, blocks.notice(UNSTORED))
            raise

    async def submit(self, body: Json) -> dict[str, str]:
        """Commit a form, or return errors to show beside its fields."""
        view = body["view"]
        click = Click(**json.loads(view["private_metadata"]) | {"user_id": body["user"]["id"]})
        if view["callback_id"] == forms.REASON_FORM:
            reason = self._scrub(forms.reason_in(view))
            await self._commit(replace(click, action=Action.DENY, reason=reason))
            return {}
        try:
            call = await self._pending(click)
            arguments = forms.typed_into(view, self._schema(call), call.revision.arguments)
            await require_passing(self._gate, call.tool, arguments, call.origin)
        except InvalidArguments as error:
            return forms.errors(view, error.problems)
        except Refused as refusal:
            return forms.errors(view, [("", str(refusal))])
        await self._commit(replace(click, action=Action.EDIT, arguments=arguments))
        return {}

    async def _commit(self, click: Click) -> None:
        async with self._store.write() as tx:
            await tx.clicks.receive(click)

    async def _open(self, body: Json, name: str, click: Click, page: int) -> None:
        try:
            view = await self._form(name, click, page)
            if name.startswith(forms.TURN_PAGE):
                await self._api.update_view(body["view"]["id"], view)
            else:
                await self._api.open_view(body["trigger_id"], view)
        except Refused as refusal:
            await self._refuse(click, name, refusal.reason)
        except (SlackError, Unreachable) as error:
            if not isinstance(error, SlackError) or error.code not in TOO_LARGE:
                await self._refuse(click, name, Code.FORM_NOT_OPENED(error=str(error)))
            elif name in (request_card.OPEN_EDIT, request_card.OPEN_REASON):
                await self._refuse(click, name, Code.EDIT_TOO_LONG())
            else:
                await self._send_as_file(click)
        except Unavailable:
            raise
        except Exception:
            log.exception("a form broke", control=name)
            await self._refuse(click, name, Code.CLICK_FAILED())

    async def _send_as_file(self, click: Click) -> None:
        """In place of a View that Slack will not show."""
        call = await self._store.read.calls.get(click.call_id)
        text = fields.as_text(await self._parts(call))
        news = f"Request #{call.id} is too large to view, so I am sending it to you as a file."
        async with self._store.write() as tx:
            name = f"request-{call.id}.txt"
            await tx.outbox.add(click.user_id, Purpose.FILE, 0, text, details={"name": name})
            await tx.outbox.reply(click.user_id, news, click.channel_id, click.thread_ts)

    async def _parts(self, call: Call) -> list[fields.FieldGroup]:
        if call.is_sheet:
            rows = await self._store.read.writes.of_call(call.id)
            return list(await in_thread(lambda: forms.batch_parts(call, rows)))
        return forms.request_parts(await request_card.load(self._store.read, call.id))

    async def _form(self, name: str, click: Click, page: int) -> Json:
        person = await self._gate.roles.directory.person(click.user_id)
        if not self._gate.roles.access.may_ask(person):
            raise Refused(Code.OUTSIDER())
        if name not in (request_card.OPEN_EDIT, request_card.OPEN_REASON):
            # Whoever can see a card may see the rest of it.
            found = await self._store.read.calls.find(click.call_id)
            call = as_shown(found, click, found.state if found else CallState.PENDING)
            if call.is_private and person.id not in (call.requester_id, *call.approver_ids):
                raise Refused(Code.NO_LONGER_APPROVER(id=call.id))
            parts = await self._parts(call)
            return dict(await in_thread(lambda: forms.view_page(call, parts, page)))
        call = await self._pending(click)
        await self._voting.require_requester_or_approver(call, person)
        metadata = json.dumps(asdict(click))
        if name == request_card.OPEN_REASON:
            return forms.reason_form(call, metadata, MAX_REASON_CHARS)
        form = forms.edit_form(call, self._schema(call), metadata)
        if not any(block["type"] == "input" for block in form["blocks"]):
            raise Refused(Code.EDIT_TOO_LONG())
        return form

    async def _pending(self, click: Click) -> Call:
        call = await self._store.read.calls.find(click.call_id)
        return as_shown(call, click)

    def _schema(self, call: Call) -> Json:
        if (tool := self._gate.tools.get(call.tool)) is None:
            raise Refused(Code.TOOL_REMOVED())
        return tool.schema

    async def _refuse(self, click: Click, control: str, reason: Reason) -> None:
        call = await self._store.read.calls.find(click.call_id)
        async with self._store.write() as tx:
            audit_refusal(tx, click, call, control, reason)
            await tx.outbox.reply_to(click, reason)


async def require_passing(gate: Gate, tool: str, arguments: Json, origin: Origin) -> None:
    """Raises InvalidArguments with what the gate says against a call, if it answers in time.

    This only puts errors beside a form's fields. The call is checked again after the commit.
    """
    with suppress(TimeoutError, Unreachable):
        checking = gate.check(tool, arguments, origin, raise_if_busy=True)
        if isinstance(checked := await asyncio.wait_for(checking, CHECK_SECONDS), Rejection):
            raise InvalidArguments(list(checked.problems) or [("", str(checked.reason))])
