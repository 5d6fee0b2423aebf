"""Reading an MCP server's list of tools. One tool that cannot be used does not affect the rest."""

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

_PROBLEMS_KEY = "askfirst/problems"  # in a page's `_meta`: what is wrong with each tool, by name


@dataclass(frozen=True)
class ToolList:
    tools: dict[str, mcp_types.Tool]
    unusable: dict[str, str]  # the reason, by name


async def list_tools(client: Client) -> ToolList:
    tools: dict[str, mcp_types.Tool] = {}
    unusable: dict[str, str] = {}
    cursor = None
    for _ in range(MAX_TOOLS):
        page = await client.list_tools(cursor=cursor)
        parsed = {tool.name: tool for tool in page.tools}
        for name, problem in (page.meta or {})[_PROBLEMS_KEY].items():
            if why := problem or _why_unusable(parsed.get(name)):
                unusable[name] = why
            else:
                tools[name] = parsed[name]
        if page.next_cursor in (None, "", cursor):
            return ToolList(tools, unusable)
        cursor = page.next_cursor
    raise SourceUnavailable(f"The MCP server's list of tools has over {MAX_TOOLS:,} pages.")


async def drop_malformed_tools(message: Any, send: Callable[[Any], Awaitable[Json]]) -> Json:
    """Middleware. The SDK would refuse a whole page for one malformed tool."""
    page = await send(message)
    if message.method != "tools/list" or not isinstance(page.get("tools"), list):
        return page
    kept, problems = [], {}
    for tool in page["tools"]:
        name = str(tool.get("name", "a tool") if isinstance(tool, dict) else "a tool")
        problems[name] = _problem_in(page | {"tools": [tool]}, message.context.protocol_version)
        if not problems[name]:
            kept.append(tool)
    return page | {"tools": kept, "_meta": {_PROBLEMS_KEY: problems}}


def _problem_in(page: Json, version: str) -> str:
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
