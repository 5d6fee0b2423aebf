"""Clicks and forms. A decision is committed as it came; whether it counts is settled afterwards."""

import asyncio
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace

from askfirst.bot.approvals.clicks import FOREIGN_CARD, as_shown
from askfirst.bot.approvals.people import OUTSIDER, Unreachable
from askfirst.bot.approvals.screened import Rejected
from askfirst.bot.approvals.screening import Screen
from askfirst.bot.approvals.voting import MAX_REASON_CHARS, Refused, Voting
from askfirst.bot.slack import blocks, cards, forms
from askfirst.bot.slack.api import Api, SlackError
from askfirst.storage.records import Action, Call, Click, Json
from askfirst.storage.sql import Unavailable
from askfirst.storage.store import Store
from askfirst.tools.tool import InvalidArguments

CHECK_SECONDS = 2.0  # Slack waits three for a form's errors
UNSTORED = (
    "I cannot reach my database, so I could not take that. Please try again in a few minutes."
)
_REFERENCE = re.compile(r"(\d{1,15}):(\d{1,9}):(\w{1,32})(?::(\d{1,6}))?")


class Interactions:
    def __init__(
        self, store: Store, api: Api, screen: Screen, voting: Voting, scrub: Callable[[str], str]
    ) -> None:
        self._store = store
        self._api = api
        self._screen = screen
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
        if not (reference := _REFERENCE.fullmatch(value or "")):
            return
        container = body.get("container") or {}
        click = Click(
            call_id=int(reference[1]),
            revision=int(reference[2]),
            seal=reference[3],
            user_id=body["user"]["id"],
            action=Action(name) if name in list(Action) else Action.EDIT,
            channel_id=container.get("channel_id") or (body.get("channel") or {}).get("id", ""),
            thread_ts=container.get("thread_ts") or (body.get("message") or {}).get("thread_ts"),
            message_ts=container.get("message_ts", ""),
        )
        if name in list(Action):
            try:
                await self._commit(click)
            except Unavailable:  # Slack never sends a click again
                where = (click.channel_id, click.thread_ts, click.user_id)
                await self._api.whisper(*where, blocks.notice(UNSTORED))
                raise
            return
        try:
            view = await self._form(name, click, int(reference[4] or 0))
            if name.startswith(forms.TURN_PAGE):
                await self._api.update_view(body["view"]["id"], view)
            else:
                await self._api.open_view(body["trigger_id"], view)
        except Refused as refusal:
            await self._refuse(click, name, str(refusal))
        except (SlackError, Unreachable) as error:
            await self._refuse(click, name, f"The form did not open ({error}). Please click again.")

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
            with suppress(TimeoutError, Unreachable):  # it is all checked again after the commit
                where = (call.requester_id, call.origin.channel_id)
                checking = require_passing(self._screen, call.tool, arguments, *where)
                await asyncio.wait_for(checking, CHECK_SECONDS)
        except InvalidArguments as error:
            return forms.errors(view, error.problems)
        except Refused as refusal:
            return forms.errors(view, [("", str(refusal))])
        await self._commit(replace(click, action=Action.EDIT, arguments=arguments))
        return {}

    async def _commit(self, click: Click) -> None:
        async with self._store.write() as tx:
            await tx.clicks.receive(click)

    async def _form(self, name: str, click: Click, page: int) -> Json:
        person = await self._screen.roles.directory.person(click.user_id)
        if not self._screen.roles.access.may_ask(person):
            raise Refused(OUTSIDER)
        if name not in (cards.OPEN_EDIT, cards.OPEN_REASON):
            # Whoever can see a card may see the rest of it.
            call = await self._store.read.calls.find(click.call_id)
            call = as_shown(call, click.revision, click.seal, call.state if call else None)
            if call.is_batch:
                return forms.whole_batch(
                    call, await self._store.read.batches.of_call(call.id), page
                )
            return forms.whole_request(await cards.story_of(self._store.read, call.id), page)
        call = await self._pending(click)
        await self._voting.require_say(call, person)
        metadata = json.dumps(asdict(click))
        if name == cards.OPEN_REASON:
            return forms.reason_form(call, metadata, MAX_REASON_CHARS)
        form = forms.edit_form(call, self._schema(call), metadata)
        if not any(block["type"] == "input" for block in form["blocks"]):
            raise Refused(
                "These arguments are too long for a form. Deny it, and say what to change."
            )
        return form

    async def _pending(self, click: Click) -> Call:
        call = await self._store.read.calls.find(click.call_id)
        return as_shown(call, click.revision, click.seal, None)

    def _schema(self, call: Call) -> Json:
        if (tool := self._screen.tools.get(call.tool)) is None:
            raise Refused(f"The tool {call.tool} has been removed.")
        return tool.schema

    async def _refuse(self, click: Click, control: str, why: str) -> None:
        call = await self._store.read.calls.find(click.call_id)
        if call and why != FOREIGN_CARD:
            async with self._store.write() as tx:
                tx.calls.record(call, "click refused", click.user_id, action=control, why=why)
        await self._api.whisper(
            click.channel_id, click.thread_ts, click.user_id, blocks.notice(why)
        )


async def require_passing(
    screen: Screen, tool: str, arguments: Json, user_id: str, channel_id: str
) -> None:
    """Raises InvalidArguments with whatever the gate would say against the call."""
    person = await screen.roles.directory.person(user_id)
    screened = await screen.proposal(tool, arguments, person, channel_id)
    if isinstance(screened, Rejected):
        raise InvalidArguments(list(screened.problems) or [("", screened.reason)])
