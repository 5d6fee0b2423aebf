"""`/askfirst run TOOL`: a form in place of the model."""

import json
from collections.abc import Callable
from contextlib import suppress

from askfirst.bot.admin.controls import CommandError
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.slack.api import TOO_LARGE, Api, SlackError
from askfirst.bot.slack.cards import forms
from askfirst.bot.slack.commands.invocation import Command, Invocation, Rank
from askfirst.bot.slack.inbound.interactions import require_passing
from askfirst.bot.slack.manifest import COMMAND
from askfirst.storage.forms import SubmittedForm
from askfirst.storage.records import Json, Origin, Via
from askfirst.storage.store import Store
from askfirst.tools.registry import suggestion
from askfirst.tools.tool import InvalidArguments
from askfirst.tools.values import to_json


class RunCommand:
    def __init__(self, store: Store, api: Api, gate: Gate, scrub: Callable[[str], str]) -> None:
        self._store = store
        self._api = api
        self._gate = gate
        self._scrub = scrub

    def commands(self) -> list[Command]:
        return [
            Command(
                "run TOOL", "use a tool through a form, with no model", Rank.EVERYONE, self._open
            )
        ]

    async def submit(self, body: Json) -> dict[str, str]:
        """Commit the form, or return errors to show beside the form's fields."""
        view, user_id = body["view"], body["user"]["id"]
        name, channel_id, place_id = json.loads(view["private_metadata"])
        tool = self._gate.tools.get(name)
        arguments: Json = {}
        try:
            arguments = to_json(
                forms.typed_into(view, tool.schema) if tool else {}, scrub=self._scrub
            )
            await require_passing(
                self._gate, name, arguments, Origin(user_id, Via.FORM, channel_id)
            )
        except InvalidArguments as error:
            if errors := forms.errors(view, error.problems):
                return errors
        async with self._store.write() as tx:
            await tx.forms.receive(
                SubmittedForm(view["id"], user_id, channel_id, place_id, name, arguments)
            )
        return {}

    async def _open(self, asked: Invocation) -> list[Json]:
        name = asked.rest.strip("`")
        offered = {t.name: t for t in await self._gate.offered(asked.person.id, asked.channel_id)}
        if name not in offered:
            close = suggestion(name, offered) or f" {COMMAND} tools lists them."
            raise CommandError(
                f"Name a tool that is open to you here, as in {COMMAND} run TOOL.{close}"
            )
        metadata = json.dumps([name, asked.channel_id, await self._place(asked)])
        try:
            await self._api.open_view(asked.trigger_id, forms.run_form(offered[name], metadata))
        except SlackError as error:
            if error.code not in TOO_LARGE:
                raise
            raise CommandError(
                f"{name} is too large for a form. Please ask for it in a message."
            ) from None
        return []

    async def _place(self, asked: Invocation) -> str:
        """A command can be typed where the bot cannot post."""
        with suppress(SlackError):
            if asked.channel_id[0] != "D" and (await self._api.channel(asked.channel_id)).get(
                "is_member"
            ):
                return asked.channel_id
        return await self._gate.roles.directory.direct_channel(asked.person.id)
