"""The extra argument by which the model, or a form, passes on the requester's reason."""

from copy import copy
from functools import lru_cache
from typing import Any

from askfirst.tools.tool import Tool

REASON = "askfirst_reason"
MAX_REASON_CHARS = 2_000


@lru_cache(maxsize=2_000)
def with_reason(tool: Tool, description: str) -> Tool:
    """A copy to show, which takes one more argument. The gate checks calls against the original."""
    shown, field = copy(tool), {"type": "string", "description": description}
    shown.schema = tool.schema | {"properties": tool.schema["properties"] | {REASON: field}}
    return shown


def split_reason(proposed: Any) -> tuple[Any, str]:
    """The tool's own arguments, and the reason."""
    if not (isinstance(proposed, dict) and REASON in proposed):
        return proposed, ""
    own = {name: value for name, value in proposed.items() if name != REASON}
    return own, str(proposed[REASON] or "").strip()[:MAX_REASON_CHARS]
