"""One connection to an MCP server, and the tools that it offers while it lasts."""

import asyncio
import json
import logging
import math
from collections import Counter, deque
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from fnmatch import fnmatchcase
from typing import Any

import anyio
import mcp_types
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError

from askfirst.tools.foreign import ForeignTool, tool_name
from askfirst.tools.registry import suggestion
from askfirst.tools.sources.base import Publish, Source, SourceUnavailable
from askfirst.tools.sources.mcp.calls import call_tool, keep_result
from askfirst.tools.sources.mcp.listing import Listing, drop_malformed_tools, list_tools
from askfirst.tools.sources.mcp.settings import McpSettings
from askfirst.tools.sources.mcp.transports import transport
from askfirst.tools.sources.supervisor import wait_uninterrupted
from askfirst.tools.tool import Context, DefinitionError, Json, Kind, Stale, ToolError

MAX_OUTPUT_LINES, MAX_OUTPUT_CHARS = 10, 800  # of a server's last output, in a message


class McpSource(Source[McpSettings]):
    settings_class = McpSettings

    async def run(self, publish: Publish) -> None:
        await Connection(self, publish).run()


class Connection:
    def __init__(self, source: McpSource, publish: Publish) -> None:
        self.settings = source.settings
        self._name, self._scrub, self._publish = source.name, source.scrub, publish
        self._client: Client | None = None
        self._listing: Listing | None = None
        self._look_again = asyncio.Event()
        self._output: deque[str] = deque(maxlen=MAX_OUTPUT_LINES)
        self._calls = 0  # under way

    async def run(self) -> None:
        """Keep the connection until it fails, or this is cancelled."""
        logging.getLogger("mcp").setLevel(logging.CRITICAL)  # we report its failures ourselves
        error = await self._connect("auto")
        if (
            self.settings.command
            and self._listing is None
            and isinstance(error, ConnectionClosedError)
        ):
            # Servers on early 1.x SDKs crash when asked which versions they speak.
            self._output.clear()
            error = await self._connect("legacy")
        if isinstance(error, SourceUnavailable | DefinitionError):
            raise error
        output = self._scrub(" | ".join(self._output.copy()))[-MAX_OUTPUT_CHARS:]
        said = f" Its last output: {output}" if output else ""
        raise SourceUnavailable(f"The MCP server does not answer ({self._cause(error)}).{said}")

    async def _connect(self, mode: str) -> Exception:
        """Connect, stay connected, and return what ended the connection."""
        # Cancelling a task would cut short the SDK's shutdown, or leave it without a time limit.
        # So the connection has a task of its own, which is stopped through an anyio scope.
        scope = anyio.CancelScope()
        task = asyncio.create_task(self._hold(scope, mode))
        try:
            return await asyncio.shield(task)
        finally:
            scope.cancel()
            await wait_uninterrupted(task)

    async def _hold(self, scope: anyio.CancelScope, mode: str) -> Exception:
        failure: Exception = TimeoutError()
        scope.deadline = anyio.current_time() + self.settings.timeout
        try:
            async with AsyncExitStack() as stack:
                with scope:
                    async with await self._new_client(stack, mode) as client:
                        try:
                            listing = await list_tools(client)
                            scope.deadline, self._client = math.inf, client
                            self._offer(listing)
                            await self._watch(client)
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
            await transport(stack, self.settings, self._hear),
            mode=mode,
            message_handler=self._on_message,
            middleware=[self._limit_discovery, keep_result, drop_malformed_tools],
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

    async def call(self, tool: "McpTool", arguments: Json) -> Any:
        client, settings = self._client, self.settings
        if client is None:
            raise ToolError("The MCP server is down. Nothing was sent.")
        if tool.kind is Kind.WRITE:
            await self._require_unchanged(client, tool)
        self._calls += 1
        try:
            return await call_tool(
                client,
                tool.listed.name,
                arguments,
                seconds=settings.timeout,
                trust_errors=settings.trust_errors or tool.kind is Kind.READ,
            )
        except BaseException:
            self._look_again.set()
            raise
        finally:
            self._calls -= 1

    async def _require_unchanged(self, client: Client, tool: "McpTool") -> None:
        """Also shows that the server is alive, so that an earlier death is a plain failure."""
        try:
            listing = await self._list(client)
            if self._client is client:
                self._offer(listing)
        except Exception as error:
            self._look_again.set()
            raise ToolError(
                f"The MCP server's tools could not be checked ({self._cause(error)}). "
                "Nothing was sent."
            ) from None
        if listing.tools.get(tool.listed.name) != tool.listed:
            raise Stale("The server has just changed this tool.")

    async def _watch(self, client: Client) -> None:
        async def listen() -> None:
            # Older servers refuse this, and send notifications unasked. Polling covers the rest.
            with suppress(Exception):
                async with client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._look_again.set()
            self._look_again.set()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(listen)
            while True:
                with anyio.move_on_after(self.settings.refresh):
                    await self._look_again.wait()
                self._look_again.clear()
                # A server that works on one call at a time may be slow only because it is busy.
                try:
                    self._offer(await self._list(client))
                except TimeoutError:
                    if not self._calls:
                        raise

    async def _list(self, client: Client) -> Listing:
        with anyio.fail_after(self.settings.timeout):
            return await list_tools(client)

    def _offer(self, listing: Listing) -> None:
        if listing == self._listing:
            return
        tools = []
        skipped = [f"{name}: {why}" for name, why in listing.unusable.items() if self._takes(name)]
        ours = {n: tool_name(self._name, n) for n in listing.tools if self._takes(n)}
        uses = Counter(ours.values())
        for name, own in ours.items():
            # Neither is kept, or one could take over the name that a rule uses for the other.
            if uses[own] > 1:
                skipped.append(f"{name}: Another tool would also be called {own}. Exclude one.")
                continue
            try:
                tools.append(McpTool(own, listing.tools[name], self))
            except DefinitionError as error:
                skipped.append(f"{name}: {error}")
        names = [*listing.tools, *listing.unusable]
        for key in ("include", "exclude", "reads", "open_world"):
            for pattern in getattr(self.settings, key):
                if pattern != "*" and not any(self.matches(name, [pattern]) for name in names):
                    close = suggestion(pattern, names)
                    skipped.append(f'"{pattern}" under `{key}`, which matches no tool.{close}')
        self._publish(tools, skipped)
        self._listing = listing

    def _takes(self, name: str) -> bool:
        settings = self.settings
        return self.matches(name, settings.include) and not self.matches(name, settings.exclude)

    def matches(self, name: str, patterns: Any) -> bool:
        """By the server's name for the tool, or by ours."""
        names = (name, tool_name(self._name, name))
        return any(fnmatchcase(one, pattern) for one in names for pattern in patterns)

    async def _on_message(self, message: Any) -> None:
        if isinstance(message, mcp_types.ToolListChangedNotification | Exception):
            self._look_again.set()

    def _hear(self, line: str) -> None:
        # Indented lines are stack frames, which would push the error's message out.
        if not line[0].isspace() and line not in self._output.copy():
            self._output.append(line)

    def _cause(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return f"nothing came in {self.settings.timeout:g} seconds"
        return str(error) or type(error).__name__


class McpTool(ForeignTool):
    def __init__(self, name: str, listed: Any, connection: Connection) -> None:
        settings = connection.settings
        hints = listed.annotations if settings.trust_annotations else None
        is_read = connection.matches(listed.name, settings.reads) or bool(
            hints and hints.read_only_hint
        )
        description = listed.description or listed.title or ""
        super().__init__(
            name, Kind.READ if is_read else Kind.WRITE, description, listed.input_schema
        )
        self.open_world = is_read and (
            connection.matches(listed.name, settings.open_world)
            or bool(hints and hints.open_world_hint)
        )
        self.timeout = settings.timeout * 2 + 1  # listing, then the call, each with its own limit
        self.listed = listed
        self._connection = connection

    def behaviour(self) -> str:
        settings = self._connection.settings
        return json.dumps([settings.command, settings.url, self.listed.name, self.original])

    async def execute(self, arguments: Json, context: Context) -> object:
        return await self._connection.call(self, arguments)
