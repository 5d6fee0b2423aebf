"""An MCP server with awkward habits. With a port it speaks HTTP, and wants a token."""

import asyncio
import os
import sys

import mcp_types as types
import uvicorn
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError
from starlette.responses import Response

TOKEN = "mcp-token-0123"
NOTHING = {"type": "object"}
NOTE = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "type": "object",
    "properties": {"text": {"$ref": "#/definitions/text"}, "rank": {"type": ["integer", "null"]}},
    "required": ["text"],
    "definitions": {"text": {"type": "string", "maxLength": 20}},
}
SCHEMAS = {
    "notes.add": NOTE,
    "notes.list": NOTHING,
    "broken": {"type": "object", "properties": {"a": {"$ref": "other.json#/a"}}},
    **dict.fromkeys(("environment", "die", "hang", "complain", "learn"), NOTHING),
}
QUESTION = types.ElicitRequest(
    params=types.ElicitRequestFormParams(
        message="Which notebook?", requested_schema={"type": "object", "properties": {}}
    )
)
notes = []


async def list_tools(context, params):
    start = int(params.cursor) if params and params.cursor else 0
    tools = [
        types.Tool(
            name=name,
            description=f"Does {name}.",
            input_schema=schema,
            annotations=types.ToolAnnotations(read_only_hint=name == "notes.list"),
        )
        for name, schema in list(SCHEMAS.items())[start : start + 3]
    ]
    cursor = str(start + 3) if start + 3 < len(SCHEMAS) else None
    return types.ListToolsResult(tools=tools, next_cursor=cursor)


async def call_tool(context, params):
    match params.name:
        case "notes.add":
            notes.append(params.arguments["text"])
            if notes[-1] == "mismatch":
                raise MCPError(types.HEADER_MISMATCH, "Passed on from another server")
            if notes[-1] == "question":
                return types.InputRequiredResult(input_requests={"where": QUESTION})
        case "die":
            os._exit(1)
        case "hang":
            await asyncio.Event().wait()
        case "learn":
            SCHEMAS["learnt"] = NOTHING
            SCHEMAS["notes.add"] = NOTE | {"required": []}
    shown = dict(os.environ) if params.name == "environment" else {"notes": notes}
    return types.CallToolResult(
        content=[types.TextContent(text=f"{len(notes)} notes")],
        structured_content=shown,
        is_error=params.name == "complain",
    )


server = Server("awkward", on_list_tools=list_tools, on_call_tool=call_tool)
app = server.streamable_http_app()


async def guarded(scope, receive, send):
    is_let_in = (b"authorization", f"Bearer {TOKEN}".encode()) in scope.get("headers", ())
    handler = app if is_let_in or scope["type"] == "lifespan" else Response(status_code=401)
    await handler(scope, receive, send)


async def over_stdio():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if sys.argv[1:]:
    uvicorn.run(guarded, host="127.0.0.1", port=int(sys.argv[1]), log_level="critical")
else:
    asyncio.run(over_stdio())
