"""A write's preview: a read of the same server, and the state that is predicted. No I/O."""

import json
from contextlib import suppress
from typing import Any

from askfirst.tools.registry import suggestion
from askfirst.tools.sources.mcp.settings import ToolSettings
from askfirst.tools.tool import UNFORESEEN, Change, DefinitionError, Json, Kind, Tool, ToolError
from askfirst.tools.values import NOTHING, describe_missing, keep_fields


class Preview:
    def __init__(self, read: Tool, write: Tool, options: ToolSettings) -> None:
        """Raises DefinitionError if the two tools do not fit."""
        if write.kind is not Kind.WRITE:
            raise DefinitionError("Only a write can have a `preview`.")
        if read.kind is not Kind.READ:
            raise DefinitionError(f"Its preview {options.preview} is a write. See `reads`.")
        if read.open_world:  # A preview runs before anyone has confirmed anything.
            raise DefinitionError(f"Its preview {options.preview} reaches the open world.")
        self.read, self._options = read, options
        takes, has = read.schema["properties"], write.schema["properties"]
        for key, names, known in (
            ("preview_args", options.preview_args.keys(), takes),
            ("preview_args", options.preview_args.values(), has),
            ("sets", options.sets, has),
        ):
            for name in names:
                if name not in known:
                    close = suggestion(name, known)
                    raise DefinitionError(f"`{key}` has {name}, which is not an argument.{close}")
        # A new value does not select the record.
        self._shared = {name: name for name in takes if name in has and name not in options.sets}
        self._shared |= options.preview_args
        for name in read.schema.get("required", ()):
            if self._shared.get(name) not in write.schema.get("required", ()):
                raise DefinitionError(
                    f"Its preview needs `{name}`, which the write does not. If the write has "
                    "another name for it, set `preview_args`."
                )

    def arguments(self, given: Json) -> Json:
        """The read's arguments, from the write's. Raises InvalidArguments."""
        shared = {name: given[source] for name, source in self._shared.items() if source in given}
        return self.read.validate(shared).exact

    def change(self, result: Any, given: Json) -> Change:
        """MCP does not say what a tool changes, so only `sets` allows a prediction."""
        before, show = _decoded(result), self._options.show
        new = {name: given[name] for name in self._options.sets if name in given}
        if show:
            if keep_fields(before, show) is NOTHING:
                raise ToolError(f"Its preview has {describe_missing(before, show)}")
            before = keep_fields(before, [*show, *new])
        return Change(before, before | new if new and isinstance(before, dict) else UNFORESEEN)


def _decoded(result: Any) -> Any:
    """Many servers give a record as JSON in a text."""
    if isinstance(result, str) and result.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(result)
    return result
