"""The `[monitoring]` table."""

from typing import Literal

from pydantic import Field

from askfirst.tools.settings import Section


class Monitoring(Section):
    host: str = "127.0.0.1"
    """Where `/healthz`, `/readyz` and `/metrics` are served."""
    port: int = Field(default=9464, ge=0, le=65535)
    """0 turns them off. If it is not set and is taken, the bot warns and goes on without them."""
    log_format: Literal["json", "text"] | None = None
    """`"json"` or `"text"`. By default, text on a terminal and JSON elsewhere."""
