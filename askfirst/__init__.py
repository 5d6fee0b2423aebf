"""The names that a tool file imports."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from askfirst.tools.functions import read_tool, write_tool
    from askfirst.tools.tool import Change, Context, Stale, ToolError, Undo

__all__ = ["Change", "Context", "Stale", "ToolError", "Undo", "read_tool", "write_tool"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `askfirst --help` does not wait for pydantic.
    if name not in __all__:
        raise AttributeError(f"module 'askfirst' has no attribute {name!r}")
    module = "functions" if name.endswith("_tool") else "tool"
    return getattr(import_module(f"askfirst.tools.{module}"), name)
