"""The Bolt app. Slack is acknowledged only when a listener has returned, and not if it raised."""

import logging
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import structlog
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult

from askfirst.bot.runtime import metrics
from askfirst.bot.slack.api import Api, Identity
from askfirst.bot.slack.blocks import sanitised
from askfirst.bot.slack.cards import forms
from askfirst.bot.slack.commands import schedules
from askfirst.bot.slack.commands.dispatch import Commands
from askfirst.bot.slack.commands.home import Home
from askfirst.bot.slack.commands.run import RunCommand
from askfirst.bot.slack.inbound.events import Events
from askfirst.bot.slack.inbound.interactions import DATABASE_DOWN, Interactions
from askfirst.bot.slack.languages import LanguageChoice
from askfirst.language import speaking
from askfirst.storage.records import Json
from askfirst.storage.sql import Unavailable

log = structlog.get_logger()

EventListener = Callable[[Json], Awaitable[None]]
_ANY = re.compile("")


@dataclass(frozen=True)
class Listeners:
    events: Events
    interactions: Interactions
    commands: Commands
    run_command: RunCommand
    home: Home
    languages: LanguageChoice

    async def on_click(self, body: Json) -> None:
        control = body["actions"][0]
        if control["action_id"].startswith(schedules.ACTION):
            value = (control.get("selected_option") or control).get("value", "")
            with speaking(await self.languages.of_user(body["user"]["id"])):
                await self.home.schedules.click(body["user"]["id"], control["action_id"], value)
        else:
            await self.interactions.click(body)

    async def on_event(self, event: Json) -> None:
        match event["type"]:
            case "message" | "app_mention":
                with metrics.ACK_SECONDS.time():
                    await self.events.message(event)
            case "agent_session_stopped":
                await self.events.stop_button(event)
            case "app_home_opened" if event.get("tab") == "home":
                await self.home.opened(event["user"])


class SocketHandler(AsyncSocketModeHandler):
    """Passes events straight to the listener. Bolt would check nothing, and double their cost."""

    def __init__(self, app: AsyncApp, listener: EventListener, token: str, ping: float) -> None:
        logger = logging.getLogger("slack_sdk.socket_mode")
        super().__init__(app, token, logger, ping_interval=ping)
        self._listener = listener

    async def handle(self, client: Any, req: Any) -> None:
        if req.type != "events_api" or "event" not in req.payload:
            await super().handle(client, req)
            return
        try:
            await self._listener(req.payload["event"])
        except Exception as error:
            _log_unacknowledged(error)
        else:
            await client.send_socket_mode_response({"envelope_id": req.envelope_id})


def bolt_app(api: Api, identity: Identity, signing_secret: str | None, to: Listeners) -> AsyncApp:
    # Bolt's own check calls Slack on the first event, and drops that event if the call fails.
    async def authorize() -> AuthorizeResult:
        return AuthorizeResult(
            enterprise_id=identity.enterprise_id,
            team_id=identity.team_id,
            bot_user_id=identity.user_id,
            bot_id=identity.bot_id,
            bot_token=api.client.token,
        )

    logger = logging.getLogger("slack_bolt")
    logger.setLevel(logging.ERROR)  # it warns that `authorize` makes the client's token needless
    app = AsyncApp(
        name="slack_bolt",  # Bolt sets the level of the logger with this name, so avoid ours.
        logger=logger,
        client=api.client,
        authorize=authorize,
        signing_secret=signing_secret or "",
        process_before_response=True,
        attaching_conversation_kwargs_enabled=False,
        attaching_function_token_enabled=False,
        ignoring_self_events_enabled=False,  # `Events` ignores every bot
    )

    @app.event(_ANY)  # without a listener there is no acknowledgement, and Slack sends it again
    async def on_event(event: Json) -> None:
        await to.on_event(event)

    @app.action(_ANY)
    async def on_click(ack: AsyncAck, body: Json) -> None:
        await to.on_click(body)
        await ack()

    @app.view(_ANY)
    async def on_form(ack: AsyncAck, body: Json) -> None:
        is_run = body["view"]["callback_id"] == forms.RUN_FORM
        with speaking(to.languages.named(forms.language_of(body["view"]))):
            try:
                errors = await (to.run_command if is_run else to.interactions).submit(body)
            except Unavailable:
                if not (errors := forms.errors(body["view"], [("", DATABASE_DOWN)])):
                    raise
        await (ack(response_action="errors", errors=errors) if errors else ack())

    @app.command(_ANY)  # whatever the operator has called it
    async def on_command(ack: AsyncAck, command: Json) -> None:
        reply = await to.commands.answer(command)
        await (ack(response_type="ephemeral", **sanitised(reply)) if reply else ack())

    @app.error
    async def on_error(error: Exception) -> None:
        _log_unacknowledged(error)

    return app


def _log_unacknowledged(error: Exception) -> None:
    trace = not isinstance(error, Unavailable) and error
    log.error("Slack was not acknowledged", cause=str(error), exc_info=trace)
