"""The `mcp` source: one connection to a server, and the tools that it publishes."""

import asyncio
import json
import logging
import math
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from fnmatch import fnmatchcase
from typing import Any

import anyio
import mcp_types
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError

from askfirst.tools.foreign import tool_name
from askfirst.tools.functions import in_thread
from askfirst.tools.registry import suggestion
from askfirst.tools.sources.base import Publish, SourceUnavailable
from askfirst.tools.sources.mcp.calls import call_tool, capture_result
from askfirst.tools.sources.mcp.settings import McpSettings, ToolSettings
from askfirst.tools.sources.mcp.tool import McpTool
from askfirst.tools.sources.mcp.tool_list import ToolList, drop_malformed_tools, list_tools
from askfirst.tools.sources.mcp.transports import open_transport
from askfirst.tools.sources.oauth.client import UsesOAuth
from askfirst.tools.sources.oauth.endpoint import TokenError
from askfirst.tools.sources.supervisor import wait_uninterrupted
from askfirst.tools.tool import (
    DefinitionError,
    Json,
    Kind,
    Stale,
    ToolError,
)

MAX_OUTPUT_LINES, MAX_OUTPUT_CHARS = 10, 800  # of a server's last output, in a message


class McpSource(UsesOAuth[McpSettings]):
    settings_class = McpSettings

    async def run(self, publish: Publish) -> None:
        if self.oauth:
            await self.oauth.token()
        await Connection(self, publish).run()


class Connection:
    def __init__(self, source: McpSource, publish: Publish) -> None:
        self.settings, self._oauth = source.settings, source.oauth
        self._name, self._scrub, self._publish = source.name, source.scrub, publish
        self._client: Client | None = None
        self._tool_list: ToolList | None = None
        self._refresh_needed = asyncio.Event()
        self._output: deque[str] = deque(maxlen=MAX_OUTPUT_LINES)
        self._calls_in_flight = 0
        self._token_waiters: set[asyncio.Event] = set()

    async def run(self) -> None:
        """Keep the connection until it fails, or this is cancelled."""
        logging.getLogger("mcp").setLevel(logging.CRITICAL)  # we report its failures ourselves
        error = await self._connect("auto")
        closed_at_start = self._tool_list is None and isinstance(error, ConnectionClosedError)
        if self.settings.command and closed_at_start:
            # Servers on early 1.x SDKs crash when asked which versions they support.
            self._output.clear()
            error = await self._connect("legacy")
        self._release_token_waiters()
        if isinstance(error.__cause__, TokenError):
            error = error.__cause__
        if isinstance(error, SourceUnavailable | DefinitionError):
            raise error
        output = self._scrub(" | ".join(self._output.copy()))[-MAX_OUTPUT_CHARS:]
        detail = f" Its last output: {output}" if output else ""
        raise SourceUnavailable(
            f"The MCP server does not answer ({self._describe(error)}).{detail}"
        )

    async def _connect(self, mode: str) -> Exception:
        """Connect, stay connected, and return what ended the connection."""
        # Cancelling a task would cut short the SDK's shutdown, or leave it without a time limit.
        # So the connection has a task of its own, which is stopped through an anyio scope.
        scope = anyio.CancelScope()
        task = asyncio.create_task(self._stay_connected(scope, mode))
        try:
            return await asyncio.shield(task)
        finally:
            scope.cancel()
            await wait_uninterrupted(task)

    async def _stay_connected(self, scope: anyio.CancelScope, mode: str) -> Exception:
        failure: Exception = TimeoutError()
        scope.deadline = anyio.current_time() + self.settings.timeout
        try:
            async with AsyncExitStack() as stack:
                with scope:
                    async with await self._new_client(stack, mode) as client:
                        try:
                            tool_list = await list_tools(client)
                            scope.deadline, self._client = math.inf, client
                            self._publish_tools(tool_list)
                            await self._watch_tool_list(client)
                        except Exception as error:
                            failure = error
                        finally:
                            self._client = None
                            scope.cancel()  # only then does the SDK limit its wait to close
        except Exception as error:
            failure = error
        while isinstance(failure, ExceptionGroup):
            failure = failure.exceptions[0]
        return failure

    async def _new_client(self, stack: AsyncExitStack, mode: str) -> Client:
        return Client(
            await open_transport(stack, self.settings, self._record_output, self._oauth),
            mode=mode,
            message_handler=self._on_message,
            middleware=[
                self._limit_discovery,
                capture_result,
                drop_malformed_tools,
                self._hide_tokens,
            ],
            validate_tool_results=False,  # it would raise after a write has been made
            cache=None,
        )

    async def _limit_discovery(self, message: Any, send: Callable[[Any], Awaitable[Json]]) -> Json:
        """Middleware. Some older servers ignore this request: leave time for their handshake."""
        if message.method != "server/discover":
            return await send(message)
        with anyio.move_on_after(self.settings.timeout / 3):
            return await send(message)
        raise RequestTimeoutError(mcp_types.REQUEST_TIMEOUT, "No answer to server/discover")

    async def _hide_tokens(self, message: Any, send: Callable[[Any], Awaitable[Json]]) -> Json:
        """Middleware. Unlike results, the tool list reaches the model without being scrubbed."""
        result = await send(message)
        if self._oauth and message.method == "tools/list":
            return dict(
                json.loads(await in_thread(self._oauth.issued.remove_from, json.dumps(result)))
            )
        return result

    async def call(self, tool: McpTool, arguments: Json) -> Any:
        try:
            return await self._call(tool, arguments)
        except TokenError:
            if self._client is None or (tool.kind is Kind.READ and self._calls_in_flight):
                raise
            # Wait until the source is down, or has a token again. The writes behind this one are
            # then held, and do not each fail in the time that it takes to close the connection.
            self._token_waiters.add(settled := asyncio.Event())
            self._refresh_needed.set()
            with anyio.move_on_after(self.settings.timeout / 2):
                await settled.wait()
            raise

    def _release_token_waiters(self) -> None:
        while self._token_waiters:
            self._token_waiters.pop().set()

    async def _call(self, tool: McpTool, arguments: Json) -> Any:
        client, settings = self._client, self.settings
        if client is None:
            raise ToolError("The MCP server is down. Nothing was sent.")
        if tool.kind is Kind.WRITE:
            await self._require_unchanged(client, tool)
        self._calls_in_flight += 1
        try:
            return await call_tool(
                client,
                tool.definition.name,
                arguments,
                timeout=settings.timeout,
                is_read=tool.kind is Kind.READ,
                trust_errors=settings.trust_errors or tool.kind is Kind.READ,
            )
        except BaseException:
            self._refresh_needed.set()
            raise
        finally:
            self._calls_in_flight -= 1
            if self._token_waiters:
                self._refresh_needed.set()

    async def _require_unchanged(self, client: Client, tool: McpTool) -> None:
        """This also finds a dead server before the write is sent, while that is still a failure."""
        try:
            tool_list = await self._list_tools(client)
            if self._client is client:
                self._publish_tools(tool_list)
        except Exception as error:
            self._refresh_needed.set()
            if isinstance(error.__cause__, TokenError):
                raise error.__cause__ from None
            raise ToolError(
                f"The MCP server's tools could not be checked ({self._describe(error)}). "
                "Nothing was sent."
            ) from None
        if tool_list.tools.get(tool.definition.name) != tool.definition:
            raise Stale("The server has just changed this tool.")

    async def _watch_tool_list(self, client: Client) -> None:
        async def listen() -> None:
            # Older servers refuse this, and notify without a subscription. Polling covers the rest.
            with suppress(Exception):
                async with client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._refresh_needed.set()
            self._refresh_needed.set()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(listen)
            while True:
                with anyio.move_on_after(self.settings.refresh):
                    await self._refresh_needed.wait()
                self._refresh_needed.clear()
                # A server that works on one call at a time may be slow only because it is busy.
                try:
                    self._publish_tools(await self._list_tools(client))
                    self._release_token_waiters()
                except TimeoutError:
                    if not self._calls_in_flight:
                        raise
                except ConnectionClosedError as error:
                    # A call that is under way had a token, and closing would lose its answer.
                    if not (self._calls_in_flight and isinstance(error.__cause__, TokenError)):
                        raise

    async def _list_tools(self, client: Client) -> ToolList:
        with anyio.fail_after(self.settings.timeout):
            return await list_tools(client)

    def _publish_tools(self, tool_list: ToolList) -> None:
        if tool_list == self._tool_list:
            return
        tools: dict[str, McpTool] = {}
        skipped = [
            f"{name}: {why}" for name, why in tool_list.unusable.items() if self._includes(name)
        ]
        our_names = {n: tool_name(self._name, n) for n in tool_list.tools if self._includes(n)}
        name_counts = Counter(our_names.values())
        for name, ours in our_names.items():
            # Neither is kept, or one could take over the name that a rule uses for the other.
            if name_counts[ours] > 1:
                skipped.append(f"{name}: Another tool would also be called {ours}. Exclude one.")
                continue
            try:
                tools[name] = McpTool(ours, tool_list.tools[name], self)
            except DefinitionError as error:
                skipped.append(f"{name}: {error}")
        names = [*tool_list.tools, *tool_list.unusable]
        for key in ("include", "exclude", "reads", "open_world"):
            for pattern in getattr(self.settings, key):
                if pattern != "*" and not any(self.matches(name, [pattern]) for name in names):
                    close = suggestion(pattern, names)
                    skipped.append(f'"{pattern}" under `{key}`, which matches no tool.{close}')
        for key, options in self.settings.tools.items():
            name = key
            try:
                name = self._find(key, names)
                if name in tools:
                    tools[name].configure(options, self._preview_read(options, tool_list))
            except DefinitionError as error:
                if self._tool_list is None:
                    raise DefinitionError(f"tools.{key}: {error}") from None
                # The server has changed. A write is not offered without the preview it should have.
                tools.pop(name, None)
                skipped.append(f"{name}: {error}")
        self._publish(tools.values(), skipped)
        self._tool_list = tool_list

    def _find(self, wanted: str, names: Sequence[str]) -> str:
        """The server's name for a tool, from that name or from ours."""
        found = [name for name in names if tool_name(self._name, name) == wanted]
        if wanted not in names and len(found) != 1:
            raise DefinitionError(f"The server has no tool {wanted}.{suggestion(wanted, names)}")
        return wanted if wanted in names else found[0]

    def _preview_read(self, options: ToolSettings, tool_list: ToolList) -> McpTool | None:
        """It need not be among the tools that the model is offered."""
        if not options.preview:
            return None
        name = self._find(options.preview, list(tool_list.tools))
        return McpTool(tool_name(self._name, name), tool_list.tools[name], self)

    def _includes(self, name: str) -> bool:
        settings = self.settings
        return self.matches(name, settings.include) and not self.matches(name, settings.exclude)

    def matches(self, name: str, patterns: Sequence[str]) -> bool:
        """Whether a pattern matches the server's name for the tool, or ours."""
        names = (name, tool_name(self._name, name))
        return any(fnmatchcase(one, pattern) for one in names for pattern in patterns)

    async def _on_message(self, message: Any) -> None:
        if isinstance(message, mcp_types.ToolListChangedNotification | Exception):
            self._refresh_needed.set()

    def _record_output(self, line: str) -> None:
        # Indented lines are stack frames, which would push the error's message out.
        if not line[0].isspace() and line not in self._output.copy():
            self._output.append(line)

    def _describe(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return f"nothing came in {self.settings.timeout:g} seconds"
        return str(error) or type(error).__name__
