"""Reading an MCP server's list of tools. One tool that cannot be used does not spoil the rest."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import mcp_types
from mcp import Client
from mcp_types.methods import validate_server_result
from pydantic import ValidationError

from askfirst.tools.registry import MAX_TOOLS
from askfirst.tools.sources.base import SourceUnavailable
from askfirst.tools.tool import Json

_FAULTS = "askfirst/faults"  # in a page's `_meta`: each tool's name, and what is wrong with it


@dataclass(frozen=True)
class Listing:
    tools: dict[str, mcp_types.Tool]
    unusable: dict[str, str]  # by name: why


async def list_tools(client: Client) -> Listing:
    tools: dict[str, mcp_types.Tool] = {}
    unusable: dict[str, str] = {}
    cursor = None
    for _ in range(MAX_TOOLS):
        page = await client.list_tools(cursor=cursor)
        parsed = {tool.name: tool for tool in page.tools}
        for name, fault in (page.meta or {})[_FAULTS].items():
            if why := fault or _why_unusable(parsed.get(name)):
                unusable[name] = why
            else:
                tools[name] = parsed[name]
        if page.next_cursor in (None, "", cursor):
            return Listing(tools, unusable)
        cursor = page.next_cursor
    raise SourceUnavailable(f"The MCP server's list of tools has over {MAX_TOOLS:,} pages.")


async def drop_malformed_tools(message: Any, send: Callable[[Any], Awaitable[Json]]) -> Json:
    """Middleware. The SDK would refuse a whole page for one malformed tool."""
    page = await send(message)
    if message.method != "tools/list" or not isinstance(page.get("tools"), list):
        return page
    kept, faults = [], {}
    for tool in page["tools"]:
        name = str(tool.get("name", "a tool") if isinstance(tool, dict) else "a tool")
        faults[name] = _fault(page | {"tools": [tool]}, message.context.protocol_version)
        if not faults[name]:
            kept.append(tool)
    return page | {"tools": kept, "_meta": {_FAULTS: faults}}


def _fault(page: Json, version: str) -> str:
    try:
        validate_server_result("tools/list", version, page)
    except ValidationError as error:
        for problem in error.errors():
            if problem["loc"][:1] == ("tools",):
                field = ".".join(map(str, problem["loc"][2:]))
                return f"Its definition is not valid MCP. {field}: {problem['msg']}."
    return ""


def _why_unusable(tool: mcp_types.Tool | None) -> str:
    if tool is None:  # the only reason for which the SDK drops one
        return "Its schema has an `x-mcp-header` that is not valid."
    if tool.execution and tool.execution.task_support == "required":
        return "It can only run as an MCP task, which askfirst does not support."
    return ""
