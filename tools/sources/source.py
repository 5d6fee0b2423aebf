"""What every source offers."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from pydantic import SecretStr

from askfirst.tools.registry import Registry
from askfirst.tools.settings import Section
from askfirst.tools.tool import Tool


class Down(Exception):
    """The system behind a source cannot be used just now. It will be tried again."""


@dataclass(frozen=True)
class Outlet:
    """Where one source puts its tools."""

    name: str
    scrub: Callable[[str], str]
    registry: Registry
    offered: Callable[[], None]

    def offer(self, tools: Iterable[Tool], skipped: Iterable[str] = ()) -> None:
        self.registry.put(self.name, tools, map(self.scrub, skipped))
        self.offered()


class Source(Section):
    @abstractmethod
    async def serve(self, outlet: Outlet) -> None:
        """Offer the tools, and again if they change. Raises DefinitionError, or Down."""

    async def check(self) -> None:
        """Try whatever `serve` does not, changing nothing. Raises DefinitionError."""

    async def warnings(self) -> list[str]:
        """What works but is unwise, for `askfirst doctor`. Asked once `check` has passed."""
        return []

    def secrets(self) -> Iterator[str]:
        return (value.get_secret_value() for _, value in self if isinstance(value, SecretStr))


class LocalSource(Source):
    """One that needs no other system in order to know its tools."""

    @abstractmethod
    def load(self, name: str) -> list[Tool]: ...

    async def serve(self, outlet: Outlet) -> None:
        outlet.offer(self.load(outlet.name))


def credentials_in(headers: Mapping[str, str]) -> Iterator[str]:
    """Values of the headers or variables that are named like credentials, less any scheme."""
    for name, value in headers.items():
        if any(word in name.lower() for word in ("auth", "key", "token", "secret", "pass", "cook")):
            yield value.rpartition(" ")[2]
