"""Outside programs: settings for them, and clients that speak HTTP or MCP."""

from contextlib import asynccontextmanager

import aiohttp
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

TOKEN, OTHER_TOKEN = "token-of-the-helpdesk-0123456789", "token-of-another-0123456789"
PRICE = {"sku": "KET-BLU", "price": 30}
REFUND = {"order_id": 1003, "amount": 600, "reason": "leaks"}
MAIL = {"to": "ada@example.com", "subject": "Hi", "body": "Hello"}
STOCK = {"sku": "KET-BLU"}


def settings(api="", client="", rules="", port=0):
    return (
        f"[api]\nport = {port}\n{api}\n"
        f'[clients.other]\ntoken = "{OTHER_TOKEN}"\nuser = "URITA"\n'
        f'[clients.helpdesk]\ntoken = "{TOKEN}"\nuser = "URITA"\n{client}\n{rules}\n'
    )


class Http:
    def __init__(self, address, token=TOKEN):
        """`address` may be a world, whose bot may yet restart on another port."""
        self._address, self.token = address, token

    @property
    def url(self):
        return self._address if isinstance(self._address, str) else self._address.bot.api_address

    async def send(self, method, path, headers=None, **options):
        """The answer's JSON. Its status and headers are kept."""
        headers = {"Authorization": f"Bearer {self.token}"} | (headers or {})
        async with aiohttp.request(method, self.url + path, headers=headers, **options) as response:
            self.status, self.headers = response.status, response.headers
            return await response.json()

    async def call(
        self, tool, args=None, key=None, reason="Ticket 42 asks for it", query="", **more
    ):
        body = {"tool": tool, "args": args or {}, "reason": reason} | more
        return await self.send(
            "POST", f"/v1/calls{query}", key and {"Idempotency-Key": key}, json=body
        )

    async def plan(self, *calls, key=None, **more):
        body = {"calls": [{"tool": tool, "args": args} for tool, args in calls], "reason": "Both"}
        return await self.send(
            "POST", "/v1/plans", key and {"Idempotency-Key": key}, json=body | more
        )

    async def get(self, call, wait=0):
        return await self.send("GET", f"/v1/calls/{call['id']}?wait={wait}")

    async def tools(self):
        return [tool["name"] for tool in (await self.send("GET", "/v1/tools"))["tools"]]


@asynccontextmanager
async def over_mcp(url, mode="auto", token=TOKEN):
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False, verify=False) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client
