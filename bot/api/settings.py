"""The `[api]` and `[clients.NAME]` tables."""

import re
from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from askfirst.bot.approvals.people import OnePerson
from askfirst.tools.settings import Duration, Many, Section, Url

MIN_TOKEN_CHARS, SAFE_TOKEN_CHARS = 8, 24


class ApiSettings(Section):
    host: str = "127.0.0.1"
    """The address to listen on. There is no TLS, so put a proxy before any but loopback."""
    port: int = Field(default=8700, ge=0, le=65_535)
    """With 0, any free port is taken, and the bot's log names it."""
    url: Url | None = None
    """The address that programs use, if there is a proxy. `/askfirst token` prints it."""
    origins: Many[Url] = ()
    """The web origins whose requests are not refused, such as `"https://tools.example.com"`."""
    personal_tokens: bool | Many[str] = False
    """Who may make a token with `/askfirst token`: `true` for everyone, or roles and ids."""
    personal_tools: Many[str] = Field(default=("*",), min_length=1)
    """Names or patterns of the only tools that a personal token can call."""
    token_expires: Duration = 30 * 86_400
    """The longest that a personal token lasts."""
    mcp_wait: Duration = 45
    """How long a call over MCP waits for its outcome before it answers "pending"."""
    requests_per_minute: int = Field(default=3_000, ge=1)
    """For one client, on one process."""
    writes_per_minute: int = Field(default=60, ge=1)
    """New writes, and reads that need a person, for one client."""
    max_open: int = Field(default=25, ge=1)
    """One client's requests that have not ended. A plan counts once."""
    max_body_bytes: int = Field(default=1_000_000, ge=1_000)
    """Of one HTTP request."""

    @model_validator(mode="after")
    def _check_wait(self) -> Self:
        if self.mcp_wait > 3_600:
            raise ValueError("`mcp_wait` can be at most an hour")
        return self


class ClientSettings(Section):
    token: SecretStr
    """What it sends as `Authorization: Bearer`. Write `"${NAME}"`, and keep it in `.env`."""
    user: OnePerson
    """The id or email of the person for whom it acts."""
    channel: str | None = Field(default=None, pattern=r"^[CG][A-Z0-9_]{2,}$")
    """The id of the channel for its cards. That person's direct messages, unless set."""
    tools: Many[str] = Field(default=("*",), min_length=1)
    """Names or patterns of the only tools that it can call."""

    @field_validator("token")
    @classmethod
    def _check_token(cls, token: SecretStr) -> SecretStr:
        if not re.fullmatch(f"[!-~]{{{MIN_TOKEN_CHARS},512}}", token.get_secret_value()):
            raise ValueError(
                f"A token has {MIN_TOKEN_CHARS} to 512 ASCII characters, and no space. "
                "`openssl rand -hex 24` makes one"
            )
        return token
