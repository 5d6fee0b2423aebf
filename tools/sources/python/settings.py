"""The settings of a `python` source."""

from askfirst.tools.settings import LocalPath
from askfirst.tools.sources.base import SourceSettings


class PythonSettings(SourceSettings):
    path: LocalPath
    """A file of tools."""
