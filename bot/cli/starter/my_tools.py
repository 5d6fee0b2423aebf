"""Starter tools: a status board kept in a JSON file beside this one. Replace them with your own."""

import json
from pathlib import Path
from typing import Literal

from askfirst import Change, Context, ToolError, Undo, read_tool, write_tool

BOARD = Path(__file__).with_name("status_board.json")


@read_tool
def list_statuses() -> dict[str, str]:
    """Return every service on the status board, with its status."""
    return json.loads(BOARD.read_text()) if BOARD.exists() else {"website": "up", "checkout": "up"}


@write_tool
def set_status(service: str, status: Literal["up", "degraded", "down"]) -> str:
    """Change one service's status on the board."""
    BOARD.write_text(json.dumps(list_statuses() | {service: status}))
    return f"{service} is now {status}."


# The card shows this, and it is computed again just before the write.
@set_status.preview
def status_change(service: str, status: str) -> Change:
    statuses = list_statuses()
    if service not in statuses:
        raise ToolError(f"There is no service called {service}. Try: {', '.join(statuses)}.")
    return Change(before={"status": statuses[service]}, after={"status": status})


# With this, the receipt offers Undo.
@set_status.undo
def restore_status(service: str, ctx: Context) -> Undo:
    assert ctx.preview
    return Undo(set_status, service=service, status=ctx.preview.before["status"])
