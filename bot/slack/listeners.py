"""The Bolt app. Slack is acknowledged only when a listener has returned, and not if it raised."""

import logging
import re

import structlog
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult

from askfirst.bot.approvals.people import Unreachable
from askfirst.bot.slack.api import Api, Identity, SlackError
from askfirst.bot.slack.blocks import sanitised
from askfirst.bot.slack.commands import Commands
from askfirst.bot.slack.events import Events
from askfirst.bot.slack.interactions import Interactions
from askfirst.storage.records import Json

log = structlog.get_logger()
_ANY = re.compile("")


def bolt_app(
    api: Api,
    identity: Identity,
    signing_secret: str | None,
    events: Events,
    interactions: Interactions,
    commands: Commands,
) -> AsyncApp:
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
        name="askfirst",
        logger=logger,
        client=api.client,
        authorize=authorize,
        signing_secret=signing_secret or "",
        process_before_response=True,
        attaching_conversation_kwargs_enabled=False,
    )

    @app.event("app_mention")
    @app.event("message")
    async def on_message(event: Json) -> None:
        await events.message(event)

    @app.event("app_home_opened")
    async def on_home(event: Json) -> None:
        if event.get("tab") == "home":
            try:
                view = await commands.home(event["user"], event.get("channel") or "D")
                await api.publish_home(event["user"], view)
            except (SlackError, Unreachable) as error:
                log.warning("App Home was not drawn", error=str(error))

    @app.event(re.compile("^(?!message).*"))
    async def on_other_event() -> None:
        """Without a listener there is no acknowledgement, and Slack sends the event again."""

    @app.action(_ANY)
    async def on_click(ack: AsyncAck, body: Json) -> None:
        await interactions.click(body)
        await ack()

    @app.view(_ANY)
    async def on_form(ack: AsyncAck, body: Json) -> None:
        errors = await interactions.submit(body)
        await (ack(response_action="errors", errors=errors) if errors else ack())

    @app.command(_ANY)  # whatever the operator has called it
    async def on_command(ack: AsyncAck, command: Json) -> None:
        reply = await commands.answer(
            command["user_id"], command["channel_id"], command.get("text", "")
        )
        await ack(response_type="ephemeral", **sanitised(reply))

    return app
