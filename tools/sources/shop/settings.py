"""The settings of a `shop` source."""

from pathlib import Path

from pydantic import Field

from askfirst.tools.settings import LocalPath
from askfirst.tools.sources.base import SourceSettings


class ShopSettings(SourceSettings):
    database: LocalPath = Field(default=Path("shop.db"), validate_default=True)
    """The example shop's file. It is created and seeded if it is missing."""
