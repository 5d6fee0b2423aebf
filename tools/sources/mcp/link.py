"""One connection to an MCP server, and the tools that it offers while it lasts."""

import asyncio
import json
import logging
from contextlib import AsyncExitStack, suppress
from fnmatch import fnmatchcase
from typing import Any

import httpx2
import mcp_types
from mcp import Client
from mcp.shared.exceptions import (
    ConnectionClosedError,
    MCPError,
    RequestTimeoutError,
    SessionNotFoundError,
)

from askfirst.tools.foreign import ForeignTool, tool_name
from askfirst.tools.registry import MAX_TOOLS, suggestion
from askfirst.tools.sources.mcp.settings import McpSource
from askfirst.tools.sources.mcp.transports import transport
from askfirst.tools.sources.source import Down, Outlet
from askfirst.tools.tool import Context, DefinitionError, Json, Kind, Stale, ToolError, Unsure

_BEFORE_RUNNING = (mcp_types.INVALID_PARAMS, mcp_types.METHOD_NOT_FOUND, mcp_types.INVALID_REQUEST)


class Link:
    def __init__(self, source: McpSource, outlet: Outlet) -> None:
        self.source = source
        self._outlet = outlet
        self._client: Client | None = None
        self._listed: dict[str, Any] | None = None
        self._look_again = asyncio.Event()
        self._last_words = ""
        self._calls = 0  # under way

    async def serve(self) -> None:
        """The SDK must be entered and left in one task, so this one holds it until it fails."""
        logging.getLogger("mcp").setLevel(logging.CRITICAL)  # we report its failures ourselves
        try:
            async with (
                AsyncExitStack() as stack,
                asyncio.timeout(self.source.timeout) as connecting,
            ):
                client = Client(
                    await transport(stack, self.source, self._hear),
                    read_timeout_seconds=self.source.timeout,
                    message_handler=self._on_message,
                    validate_tool_results=False,  # it would raise after a write has been made
                    cache=None,
                )
                async with client:
                    self._client = client
                    self._offer(await self._list())
                    connecting.reschedule(None)
                    await self._watch(client)
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            if isinstance(error, Down | DefinitionError):
                raise error from None
            said = f" Its last words: {self._last_words[-300:]}" if self._last_words else ""
            why = str(error) or type(error).__name__
            raise Down(f"The MCP server does not answer ({why}).{said}") from None
        finally:
            self._client = None

    async def call(self, tool: "McpTool", arguments: Json) -> Any:
        client, is_write = self._client, tool.kind is Kind.WRITE
        if client is None:
            raise ToolError("The MCP server is down. Nothing was sent.")
        if is_write:
            await self._require_unchanged(tool)
        self._calls += 1
        try:
            result = await client.call_tool(tool.listed.name, arguments)
        except MCPError as error:
            self._look_again.set()
            raise _explained(error) from None
        finally:
            self._calls -= 1
        value = _value(result)
        if not result.is_error:
            return value
        is_harmless = self.source.trust_errors or not is_write
        raise (ToolError if is_harmless else Unsure)(f"The server reported an error: {value}")

    async def _require_unchanged(self, tool: "McpTool") -> None:
        """Also shows that the server is alive, so that an earlier death is a plain failure."""
        try:
            listed = await self._list()
        except MCPError:
            self._look_again.set()
            raise ToolError("The MCP server does not answer. Nothing was sent.") from None
        if listed.get(tool.listed.name) != tool.listed:
            self._offer(listed)
            raise Stale("The server has just changed this tool.")

    async def _watch(self, client: Client) -> None:
        async def listen() -> None:
            # Older servers refuse this, and send notifications unasked. Polling covers the rest.
            with suppress(Exception):
                async with client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._look_again.set()
            self._look_again.set()

        listening = asyncio.create_task(listen())
        try:
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._look_again.wait(), self.source.refresh)
                self._look_again.clear()
                # A server that works on one call at a time may be slow only because it is busy.
                try:
                    self._offer(await self._list())
                except RequestTimeoutError:
                    if not self._calls:
                        raise
        finally:
            listening.cancel()
            await asyncio.gather(listening, return_exceptions=True)

    async def _list(self) -> dict[str, Any]:
        listed: dict[str, Any] = {}
        cursor = None
        for _ in range(MAX_TOOLS):
            if self._client is None:
                break
            page = await self._client.list_tools(cursor=cursor)
            listed |= {tool.name: tool for tool in page.tools}
            if page.next_cursor in (None, "", cursor):
                return listed
            cursor = page.next_cursor
        raise ConnectionClosedError(mcp_types.CONNECTION_CLOSED, "its tool list does not end")

    def _offer(self, listed: dict[str, Any]) -> None:
        if listed == self._listed:
            return
        source, tools, skipped = self.source, [], []
        for name, each in listed.items():
            if self.matches(name, source.include) and not self.matches(name, source.exclude):
                try:
                    tools.append(McpTool(tool_name(self._outlet.name, name), each, self))
                except DefinitionError as error:
                    skipped.append(f"{name}: {error}")
        for key in ("include", "exclude", "reads", "open_world"):
            for pattern in getattr(source, key):
                if pattern != "*" and not any(self.matches(name, [pattern]) for name in listed):
                    close = suggestion(pattern, listed)
                    skipped.append(f'"{pattern}" under `{key}`, which matches no tool.{close}')
        self._outlet.offer(tools, skipped)
        self._listed = listed

    def matches(self, name: str, patterns: Any) -> bool:
        """By the server's name for the tool, or by ours."""
        names = (name, tool_name(self._outlet.name, name))
        return any(fnmatchcase(one, pattern) for one in names for pattern in patterns)

    async def _on_message(self, message: Any) -> None:
        if isinstance(message, mcp_types.ToolListChangedNotification | Exception):
            self._look_again.set()

    def _hear(self, words: str) -> None:
        self._last_words = words


class McpTool(ForeignTool):
    def __init__(self, name: str, listed: Any, link: Link) -> None:
        source = link.source
        hints = listed.annotations if source.trust_annotations else None
        is_read = link.matches(listed.name, source.reads) or bool(hints and hints.read_only_hint)
        description = listed.description or listed.title or ""
        super().__init__(
            name, Kind.READ if is_read else Kind.WRITE, description, listed.input_schema
        )
        self.open_world = is_read and (
            link.matches(listed.name, source.open_world) or bool(hints and hints.open_world_hint)
        )
        self.timeout = source.timeout * 2 + 1  # the SDK's limit comes first, and cancels the call
        self.listed = listed
        self._link = link

    def behaviour(self) -> str:
        source = self._link.source
        return json.dumps([source.command, source.url, self.listed.name, self.original])

    async def execute(self, arguments: Json, context: Context) -> object:
        return await self._link.call(self, arguments)


def _explained(error: MCPError) -> Exception:
    never_sent = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
    if never_sent or isinstance(error, SessionNotFoundError):
        return ToolError("The MCP server could not be reached. Nothing was sent.")
    if isinstance(error, RequestTimeoutError):
        return Unsure("The MCP server did not answer in time.")
    if isinstance(error, ConnectionClosedError):
        return Unsure("The connection to the MCP server was lost before it answered.")
    kind = ToolError if error.code in _BEFORE_RUNNING else Unsure
    return kind(f"The server reported an error: {error.message}")


def _value(result: Any) -> Any:
    """The structured result if there is one, since the text then repeats it."""
    structured = result.structured_content
    if structured is not None and not result.is_error:
        is_wrapped = isinstance(structured, dict) and structured.keys() == {"result"}
        return structured["result"] if is_wrapped else structured
    parts = []
    for part in result.content:
        inner = getattr(part, "resource", part)
        words = getattr(inner, "text", None)
        link = getattr(inner, "uri", "") or getattr(inner, "mime_type", "")
        parts.append(f"[{part.type} {link}, not shown]" if words is None else words)
    return "\n".join(parts)
