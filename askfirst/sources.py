"""The names that a source plug-in imports. CONTRIBUTING.md has a complete example."""

from askfirst.tools.settings import Duration, LocalPath, Url
from askfirst.tools.sources.base import Publish, Source, SourceSettings, SourceUnavailable
from askfirst.tools.sources.oauth.client import OAuthClient
from askfirst.tools.sources.oauth.settings import OAuthSettings
from askfirst.tools.tool import DefinitionError

__all__ = [
    "DefinitionError",
    "Duration",
    "LocalPath",
    "OAuthClient",
    "OAuthSettings",
    "Publish",
    "Source",
    "SourceSettings",
    "SourceUnavailable",
    "Url",
]
