"""A client on the Python SDK's 1.x line. It does what mcp_ts_client.cjs does."""

import asyncio
import json
import sys

import httpx
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client


async def main(url, token, name, arguments):
    progress = []

    async def on_progress(*reported):
        progress.append(reported)

    async with (
        httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http,
        streamable_http_client(url, http_client=http) as (read, write, _),
        ClientSession(read, write) as session,
    ):
        await session.initialize()
        tools = [tool.name for tool in (await session.list_tools()).tools]
        result = await session.call_tool(name, json.loads(arguments), progress_callback=on_progress)
    print(json.dumps({"tools": tools, "progress": len(progress), "result": result.model_dump()}))


asyncio.run(main(*sys.argv[1:]))
