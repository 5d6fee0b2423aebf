"""Every tool of one bot, by name. A source's tools can change while the bot runs."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping

from askfirst.language import Text
from askfirst.tools.tool import DefinitionError, Tool

MAX_TOOLS = 10_000
# The bot's own tools, which come from no source.
SEARCH, CHART, APPLY = BUILTIN_NAMES = ("search_tools", "draw_chart", "apply_sheet")
# These came later, so they have a prefix that no operator's tool is likely to have.
LATER, SCHEDULE = "askfirst_run_later", "askfirst_make_schedule"
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


class Registry:
    def __init__(self, sources: Mapping[str, Iterable[Tool]]) -> None:
        self.sources: dict[str, list[Tool]] = {}
        self.down: dict[str, str] = {}  # by source: why it is down
        self.skipped: dict[str, list[str]] = {}  # by source: why tools were left out
        self.version = 0  # goes up whenever the tools change
        self._tools: dict[str, Tool] = {}
        for source, tools in sources.items():
            self.put(source, tools)

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools.values())

    def __len__(self) -> int:
        return len(self._tools)

    def get(self, name: str) -> Tool | None:
        return self._tools.get(name)

    def put(self, source: str, tools: Iterable[Tool], skipped: Iterable[str] = ()) -> None:
        """Replace one source's tools. If that raises DefinitionError, nothing has changed."""
        sources = self.sources | {source: list(tools)}
        self._tools, self.sources = _by_name(sources), sources
        self.skipped[source] = list(skipped)
        self.down.pop(source, None)
        self.version += 1

    def mark_down(self, source: str, reason: str) -> None:
        if self.sources.get(source):
            self.put(source, ())
        self.down[source] = reason

    def down_source_of(self, name: str) -> str | None:
        """The source that is down, and that a tool of this name would belong to."""
        return next((source for source in self.down if name.startswith(f"{source}_")), None)


def _by_name(sources: Mapping[str, list[Tool]]) -> dict[str, Tool]:
    source_of: dict[str, str] = {}
    for source, tools in sources.items():
        for tool in tools:
            if not _NAME.fullmatch(tool.name):
                raise DefinitionError(
                    f"The tool name `{tool.name}` (source `{source}`) is one that models "
                    "refuse. Use at most 64 of A-Z, a-z, 0-9, _ and -, with a letter first."
                )
            if tool.name in BUILTIN_NAMES:
                raise DefinitionError(f"askfirst has a tool of its own called `{tool.name}`.")
            if tool.name in source_of:
                raise DefinitionError(
                    f"Two tools are called `{tool.name}`, in the sources "
                    f"`{source_of[tool.name]}` and `{source}`. Rename or exclude one."
                )
            source_of[tool.name] = source
    named = {tool.name: tool for tools in sources.values() for tool in tools}
    if len(named) > MAX_TOOLS:
        raise DefinitionError(f"The sources give {len(named):,} tools; the limit is {MAX_TOOLS:,}.")
    return named


def suggestion(word: str, known: Iterable[str]) -> str:
    """A "Did you mean" sentence with a space before it, or "" if no known word is close."""
    spellings = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word[:100].lower(), spellings, n=1)
    if not close:
        return ""
    return Text(" {question}", question=Text("Did you mean `{name}`?", name=spellings[close[0]]))
