"""`/askfirst run TOOL`: calls a tool through a form, without the model."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from askfirst.bot.admin.controls import CommandError
from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.reason_argument import split_reason, with_reason
from askfirst.bot.slack.api import Api, SlackError, TooLarge
from askfirst.bot.slack.cards import forms
from askfirst.bot.slack.commands.invocation import Invocation
from askfirst.bot.slack.inbound.interactions import precheck
from askfirst.bot.slack.manifest import COMMAND
from askfirst.language import tr
from askfirst.storage.forms import SubmittedForm
from askfirst.storage.records import Json, Origin, Via
from askfirst.storage.store import Store
from askfirst.tools.registry import suggestion
from askfirst.tools.tool import InvalidArguments, Tool
from askfirst.tools.values import to_json


@dataclass(frozen=True)
class RunCommand:
    store: Store
    api: Api
    gate: Gate
    scrub: Callable[[str], str]

    async def submit(self, body: Json) -> dict[str, str]:
        """Commit the form, or return errors to show beside the form's fields."""
        view, user_id = body["view"], body["user"]["id"]
        name, channel_id, place_id = forms.metadata_of(view)
        tool = self.gate.tools.get(name)
        arguments: Json = {}
        try:
            if tool:
                typed = forms.read_arguments(view, self._as_shown(tool).schema)
                arguments = to_json(typed, scrub=self.scrub)
            own, why = split_reason(arguments)
            origin = Origin(user_id, Via.FORM, channel_id, justification=why)
            problems = await precheck(self.gate, name, own, origin)
        except InvalidArguments as error:
            problems = list(error.problems)
        if errors := forms.errors(view, forms.by_argument(problems, arguments, {})):
            return errors
        form = SubmittedForm(view["id"], user_id, channel_id, place_id, name, arguments)
        async with self.store.write() as tx:
            await tx.forms.receive(form)
        return {}

    async def open_form(self, command: Invocation) -> list[Json]:
        name = command.text.strip("`")
        tools = await self.gate.permissions.offered(command.person.id, command.channel_id)
        offered = {tool.name: tool for tool in tools}
        if name not in offered:
            close = suggestion(name, offered) or " " + tr(
                "{command} tools lists them.", command=COMMAND
            )
            raise CommandError(
                tr(
                    "Name a tool that is open to you here, as in {command} run TOOL.{suggestion}",
                    command=COMMAND,
                    suggestion=close,
                )
            )
        metadata = json.dumps([name, command.channel_id, await self._card_channel(command)])
        try:
            form = forms.run_form(self._as_shown(offered[name]), metadata)
            await self.api.open_view(command.trigger_id, form)
        except TooLarge:
            problem = tr(
                "{name} is too large for a form. Please ask for it in a message.", name=name
            )
            raise CommandError(problem) from None
        return []

    def _as_shown(self, tool: Tool) -> Tool:
        hint = tr("A rule may require one, such as a ticket number. It goes on the card.")
        return with_reason(tool, hint) if self.gate.policy.asks_reason(tool) else tool

    async def _card_channel(self, command: Invocation) -> str:
        """The command's channel if the bot is in it, or else the person's direct messages."""
        directory, channel_id = self.gate.roles.directory, command.channel_id
        if not directory.is_direct(channel_id):
            with suppress(SlackError):
                if (await self.api.channel(channel_id)).get("is_member"):
                    return channel_id
        return await directory.direct_channel(command.person.id)
