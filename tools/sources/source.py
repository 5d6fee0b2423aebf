"""What every source offers."""

from abc import abstractmethod

from askfirst.tools.settings import Section
from askfirst.tools.tool import Tool


class Source(Section):
    @abstractmethod
    def load(self, name: str) -> list[Tool]:
        """The source's tools. Raises DefinitionError."""

    async def check(self) -> None:
        """Try the system behind the tools without changing it. Raises DefinitionError."""
