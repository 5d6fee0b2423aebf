"""The example shop as a source."""

import sqlite3
from pathlib import Path

from askfirst.tools.shop import database
from askfirst.tools.sources.base import Publish, Source
from askfirst.tools.sources.python.source import load_file, tools_in
from askfirst.tools.sources.shop.settings import ShopSettings
from askfirst.tools.tool import DefinitionError


class ShopSource(Source[ShopSettings]):
    settings_class = ShopSettings

    async def run(self, publish: Publish) -> None:
        path = self.settings.database
        try:
            database.seed(path)
        except (OSError, sqlite3.Error) as error:
            raise DefinitionError(f"Cannot use {path} for the shop: {error}.") from None
        module = load_file(Path(database.__file__).with_name("tools.py"), self.name)
        vars(module)["DATABASE"] = path
        publish(tools_in(module))
