"""The example shop as a source."""

import sqlite3
from pathlib import Path
from typing import Literal

from pydantic import Field

from askfirst.tools.settings import Place
from askfirst.tools.shop import database
from askfirst.tools.sources.python import load_file, tools_of
from askfirst.tools.sources.source import LocalSource
from askfirst.tools.tool import DefinitionError, Tool


class ShopSource(LocalSource):
    type: Literal["shop"]
    database: Place = Field(default=Path("shop.db"), validate_default=True)
    """The example shop's file, made and seeded if need be."""

    def load(self, name: str) -> list[Tool]:
        try:
            database.seed(self.database)
        except (OSError, sqlite3.Error) as error:
            raise DefinitionError(f"Cannot use {self.database} for the shop: {error}.") from None
        module = load_file(Path(database.__file__).with_name("tools.py"), name)
        vars(module)["DATABASE"] = self.database
        return tools_of(module)
