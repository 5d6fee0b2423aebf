"""The names that a source plug-in imports. CONTRIBUTING.md has a complete example."""

from askfirst.tools.settings import Duration, LocalPath, Url
from askfirst.tools.sources.base import Publish, Source, SourceSettings, SourceUnavailable
from askfirst.tools.tool import DefinitionError

__all__ = [
    "DefinitionError",
    "Duration",
    "LocalPath",
    "Publish",
    "Source",
    "SourceSettings",
    "SourceUnavailable",
    "Url",
]
