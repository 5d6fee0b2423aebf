"""An MCP server with one ticket, which is kept in the file that its argument names."""

import asyncio
import json
import sys
import time
from pathlib import Path

import mcp_types as types
from mcp.server import Server
from mcp.server.stdio import stdio_server

FILE = Path(sys.argv[1])


def tool(name, title, required, *optional):
    properties = {each: {"type": "string"} for each in (required, *optional)}
    schema = {"type": "object", "properties": properties, "required": [required]}
    return types.Tool(name=name, title=title, description=f"Does {name}.", input_schema=schema)


async def list_tools(context, params):
    tools = [tool("update_ticket", "Update\na ticket", "ticket_id", "status", "assignee")]
    if FILE.exists():
        tools.append(tool("get_ticket", None, "id"))
    return types.ListToolsResult(tools=tools)


async def call_tool(context, params):
    ticket = json.loads(FILE.read_text())
    if params.name == "update_ticket":
        FILE.write_text(json.dumps(ticket | {"status": params.arguments["status"]}))
    text = json.dumps(ticket | {"read_at": time.time()})
    return types.CallToolResult(content=[types.TextContent(text=text)])


async def main():
    server = Server("tickets", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


asyncio.run(main())
