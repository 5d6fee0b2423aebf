"""The `[log]` and `[retention]` tables."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from askfirst.tools.settings import Duration, Many, Section


def _or_forever(value: Any) -> Any:
    return None if isinstance(value, str) and value.lower() == "forever" else value


Lifetime = Annotated[Duration | None, BeforeValidator(_or_forever)]


class LogSettings(Section):
    sensitive: Many[str] = ()
    """Names of fields to mask in the log, in every tool's arguments, previews and results."""
    head_channel: str | None = Field(default=None, pattern=r"^[CG][A-Z0-9_]{2,}$")
    """The id of a channel in which to post the chain's head each day."""


class Retention(Section):
    conversations: Lifetime = 90 * 86_400
    """After this, messages, answers and reads are erased. Or `"forever"`."""
    writes: Lifetime = None
    """The same, for the evidence for writes. It is kept for good, unless set."""
