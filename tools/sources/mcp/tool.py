"""One of a server's tools."""

import json
from collections.abc import Sequence
from typing import Any, Protocol

import mcp_types

from askfirst.tools.foreign import ForeignTool
from askfirst.tools.sources.mcp.preview import Preview
from askfirst.tools.sources.mcp.settings import McpSettings, ToolSettings
from askfirst.tools.tool import Arguments, Change, Context, Json, Kind, as_title


class Server(Protocol):
    settings: McpSettings

    def matches(self, name: str, patterns: Sequence[str]) -> bool: ...

    async def call(self, tool: "McpTool", arguments: Json) -> Any: ...


class McpTool(ForeignTool):
    _preview: Preview | None = None

    def __init__(self, name: str, definition: mcp_types.Tool, connection: Server) -> None:
        settings = connection.settings
        hints = definition.annotations if settings.trust_annotations else None
        is_read = connection.matches(definition.name, settings.reads) or bool(
            hints and hints.read_only_hint
        )
        description = definition.description or definition.title or ""
        super().__init__(
            name, Kind.READ if is_read else Kind.WRITE, description, definition.input_schema
        )
        self.open_world = is_read and (
            connection.matches(definition.name, settings.open_world)
            or bool(hints and hints.open_world_hint)
        )
        self.timeout = settings.timeout * 2 + 1  # listing, then the call, each with its own limit
        annotated = definition.annotations.title if definition.annotations else None
        self.title = as_title(definition.title or annotated or "")
        self.definition = definition
        self._connection = connection
        server = [settings.command, settings.url]
        self.implementation = json.dumps([*server, definition.name, self.original])

    def configure(self, options: ToolSettings, read: "McpTool | None") -> None:
        """Apply its table under `tools`. `read` is the tool for its preview."""
        options.apply_to(self)
        if read:
            self._preview, self.has_preview = Preview(read, self, options), True
            shown = [options.preview_args, options.show, options.sets]
            self.implementation += read.implementation + json.dumps(shown)

    def validate(self, proposed: object) -> Arguments:
        arguments = super().validate(proposed)
        if self._preview:
            self._preview.arguments(arguments.exact)
        return arguments

    async def describe_change(self, arguments: Json, context: Context) -> Change | None:
        if (preview := self._preview) is None:
            return None
        result = await preview.read.execute(preview.arguments(arguments), context)
        return preview.change(result, arguments)

    async def execute(self, arguments: Json, context: Context) -> object:
        return await self._connection.call(self, arguments)
