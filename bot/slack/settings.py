"""The `[slack]` table."""

from typing import Literal

from pydantic import Field

from askfirst.tools.settings import Duration, Section, Url

EVENTS_PATH = "/slack/events"


class ConnectionProblem(Exception):
    """The bot cannot reach Slack, or be reached. The message says what to fix."""


class SlackSettings(Section):
    api_url: Url = "https://slack.com/api/"
    """For GovSlack, or a proxy."""
    mode: Literal["socket", "http"] | None = None
    """`"socket"` or `"http"`. By default, whichever there is a secret for."""
    agent: bool = False
    """Use Slack's agent features: status, streaming and the stop button. See `init --agent`."""
    follow_up: Duration = 1_800
    """How long after its last message in a thread the bot answers that person without a mention."""
    host: str = "127.0.0.1"
    """Where HTTP mode listens."""
    port: int = Field(default=3000, ge=1, le=65535)
    """Its port. The path is `/slack/events`."""
