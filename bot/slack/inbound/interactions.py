"""Receives clicks and forms. Each is committed first, and a job then decides whether it counts."""

import asyncio
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace

import structlog

from askfirst.bot.approvals.checked import Rejection
from askfirst.bot.approvals.clicks import as_shown, audit_refusal, still_possible
from askfirst.bot.approvals.edits import Editing
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.people import Person, Refused, Unreachable
from askfirst.bot.approvals.reason_argument import REASON
from askfirst.bot.approvals.votes import (
    MAX_REASON_CHARS,
    require_requester_or_approver,
    within_reach,
)
from askfirst.bot.runtime.workers import cancel_and_wait
from askfirst.bot.slack import blocks
from askfirst.bot.slack.api import Api, SlackError, TooLarge
from askfirst.bot.slack.cards import controls, edit_form, forms
from askfirst.bot.slack.cards.view import TURN_PAGE
from askfirst.bot.slack.inbound.viewer import Viewer
from askfirst.bot.slack.languages import LanguageChoice
from askfirst.language import Text, speaking
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import Action, Call, Click, Json, Origin
from askfirst.storage.requests import Request
from askfirst.storage.sql import Unavailable
from askfirst.storage.store import Store
from askfirst.tools.tool import InvalidArguments

log = structlog.get_logger()

CHECK_SECONDS = 2.0  # Slack waits three for a form's errors
DATABASE_DOWN = Text(
    "I cannot reach my database, so that was lost. Please try again in a few minutes."
)
_REFERENCE = re.compile(r"(\d{1,15}):(\d{1,9}):(\w{1,32})(?::(\d{1,6}))?")
_FORM_CONTROLS = (controls.OPEN_EDIT, controls.OPEN_REASON)  # the others open View


@dataclass(frozen=True)
class Interactions:
    store: Store
    api: Api
    gate: Gate
    languages: LanguageChoice
    scrub: Callable[[str], str]
    opening: set[asyncio.Task[None]] = field(default_factory=set)

    async def stop(self) -> None:
        await cancel_and_wait(*self.opening)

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
            with speaking(await self.languages.of_user(click.user_id)):
                await self.api.tell_privately(*where, blocks.notice(DATABASE_DOWN))
            raise

    async def submit(self, body: Json) -> dict[str, str]:
        """Commit a form, or return errors to show beside its fields."""
        view = body["view"]
        click = Click(**forms.metadata_of(view) | {"user_id": body["user"]["id"]})
        if view["callback_id"] == forms.REASON_FORM:
            reason = self.scrub(forms.read_reason(view))
            await self._commit(replace(click, action=Action.DENY, reason=reason))
            return {}
        try:
            request = await self._pending(click)
            edits = edit_form.read(view, request, self._schemas(request.open))
            await self._precheck(request, edits, click.user_id)
        except InvalidArguments as error:
            return forms.errors(view, error.problems)
        except Refused as refusal:
            return forms.errors(view, [("", str(refusal))])
        by_id = {str(call_id): arguments for call_id, arguments in edits.items()}
        arguments = by_id if request.is_plan else edits[request.id]
        await self._commit(replace(click, action=Action.EDIT, arguments=arguments))
        return {}

    async def _precheck(
        self, request: Request, edits: Mapping[int, Json | None], user_id: str
    ) -> None:
        if list(edits.values()).count(None) == len(request.open):
            raise Refused(Code.EDIT_LEAVES_NOTHING())
        editing, problems = Editing(self.store, self.gate), []
        by_call = await editing.precheck(request, edits, user_id, CHECK_SECONDS)
        for call_id, found in by_call.items():
            call, arguments = request.get(call_id), edits[call_id] or {}
            shown = call.revision.arguments
            problems += forms.by_argument(found, arguments, shown, edit_form.prefix_of(call))
        if problems:
            raise InvalidArguments(problems)

    async def _commit(self, click: Click) -> None:
        async with self.store.write() as tx:
            await tx.clicks.receive(click)

    async def _open(self, body: Json, name: str, click: Click, page: int) -> None:
        """A large View is drawn after the click has been acknowledged."""
        may_acknowledge = asyncio.Event()
        self.opening.add(
            task := asyncio.create_task(self._show(body, name, click, page, may_acknowledge))
        )
        task.add_done_callback(self.opening.discard)
        task.add_done_callback(lambda _: may_acknowledge.set())
        await may_acknowledge.wait()
        if task.done():
            task.result()

    async def _show(
        self, body: Json, name: str, click: Click, page: int, may_acknowledge: asyncio.Event
    ) -> None:
        try:
            person = await self.gate.roles.directory.person(click.user_id)
            if not self.gate.roles.access.may_ask(person):
                raise Refused(Code.OUTSIDER())
            with speaking(self.languages.of(person)):
                if name in _FORM_CONTROLS:
                    await self.api.open_view(
                        body["trigger_id"], await self._form(name, click, person)
                    )
                else:
                    viewer = Viewer(self.store, self.api, may_acknowledge.set)
                    await viewer.show(body, click, page, is_open=name.startswith(TURN_PAGE))
        except Refused as refusal:
            await self._refuse(click, name, refusal.reason)
        except TooLarge:
            await self._refuse(click, name, Code.EDIT_TOO_LONG())
        except (SlackError, Unreachable) as error:
            await self._refuse(click, name, Code.FORM_NOT_OPENED(error=str(error)))
        except Unavailable:
            raise
        except Exception:
            log.exception("a form broke", control=name)
            await self._refuse(click, name, Code.CLICK_FAILED())

    async def _form(self, name: str, click: Click, person: Person) -> Json:
        request, metadata = await self._pending(click), json.dumps(asdict(click))
        if name == controls.OPEN_REASON:
            await require_requester_or_approver(self.gate.roles, request, person)
            return forms.reason_form(request.id, metadata, MAX_REASON_CHARS)
        calls = await within_reach(self.gate.roles, request, person)
        form = edit_form.draw(request, calls, self._schemas(calls), metadata)
        if not any(block["type"] == "input" for block in form["blocks"]):
            raise Refused(Code.EDIT_TOO_LONG())
        return form

    async def _pending(self, click: Click) -> Request:
        request = await self.store.read.calls.find_request(click.call_id)
        return still_possible(as_shown(request, click), click)

    def _schemas(self, calls: Sequence[Call]) -> dict[int, Json]:
        schemas = {}
        for call in calls:
            if (tool := self.gate.tool(call.tool)) is None:
                raise Refused(Code.TOOL_REMOVED())
            schemas[call.id] = tool.schema
        return schemas

    async def _refuse(self, click: Click, control: str, reason: Reason) -> None:
        call = await self.store.read.calls.find(click.call_id)
        async with self.store.write() as tx:
            audit_refusal(tx, click, call, control, reason)
            await tx.outbox.reply_to(click, reason)


async def precheck(gate: Gate, tool: str, arguments: Json, origin: Origin) -> list[tuple[str, str]]:
    """The problems that the gate finds with a call within CHECK_SECONDS.

    This only puts errors beside a form's fields. The call is checked again after the commit.
    """
    with suppress(TimeoutError, Unreachable):
        checking = gate.check_without_rehearsal(tool, arguments, origin)
        if isinstance(checked := await asyncio.wait_for(checking, CHECK_SECONDS), Rejection):
            lacks_reason = checked.reason.code in (Code.NEEDS_REASON, Code.NEEDS_REASON_LIKE)
            return list(checked.problems) or [(REASON if lacks_reason else "", str(checked.reason))]
    return []
