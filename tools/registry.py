"""Every tool of one bot, by name."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping

from askfirst.tools.tool import DefinitionError, Tool

MAX_TOOLS = 512  # Gemini refuses a request with more
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


class Registry:
    def __init__(self, sources: Mapping[str, Iterable[Tool]]) -> None:
        self._tools: dict[str, Tool] = {}
        homes: dict[str, str] = {}
        for source, tools in sources.items():
            for tool in tools:
                if not _NAME.fullmatch(tool.name):
                    raise DefinitionError(
                        f"The tool name `{tool.name}` (source `{source}`) is one that models "
                        "refuse. Use at most 64 of A-Z, a-z, 0-9, _ and -, with a letter first."
                    )
                if tool.name in homes:
                    raise DefinitionError(
                        f"Two tools are called `{tool.name}`, in the sources "
                        f"`{homes[tool.name]}` and `{source}`. Rename one."
                    )
                homes[tool.name] = source
                self._tools[tool.name] = tool
        if len(self._tools) > MAX_TOOLS:
            raise DefinitionError(
                f"The sources give {len(self._tools)} tools, and the model takes at most "
                f"{MAX_TOOLS}. Remove some."
            )

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools.values())

    def __len__(self) -> int:
        return len(self._tools)

    def get(self, name: str) -> Tool | None:
        return self._tools.get(name)


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, with a space before it; or nothing."""
    spellings = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word[:100].lower(), spellings, n=1)
    return f" Did you mean `{spellings[close[0]]}`?" if close else ""
