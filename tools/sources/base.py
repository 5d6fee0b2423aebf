"""The base classes of a source type: its settings, and the source that runs with them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import fields, is_dataclass
from inspect import iscoroutinefunction
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel, SecretStr

from askfirst.tools.functions import decorate
from askfirst.tools.settings import Section
from askfirst.tools.signatures import Function
from askfirst.tools.tool import Kind, Tool
from askfirst.tools.values import compact

# Set while sources load and the bot is serving.
IS_RELOAD = ContextVar("is_reload", default=False)


class SourceUnavailable(Exception):
    """The system behind a source cannot be reached. The source loses its tools, and is retried."""


class Publish(Protocol):
    def __call__(self, tools: Iterable[Tool], skipped: Iterable[str] = ()) -> None:
        """Replace the source's tools. `skipped` says which ones were left out, and why."""


class SourceSettings(Section):
    """One `[sources.NAME]` table."""

    type: str

    def secrets(self) -> Iterator[str]:
        """The values to keep out of logs and messages. By default, every `SecretStr`."""
        return _secrets_in(self)


S = TypeVar("S", bound=SourceSettings)


class Source(ABC, Generic[S]):
    """What an entry point in the group `askfirst.sources` refers to."""

    settings_class: type[S]

    def __init__(self, name: str, settings: S, scrub: Callable[[str], str]) -> None:
        self.name = name
        self.settings = settings
        self.scrub = scrub  # removes known secrets from text

    def __init_subclass__(cls) -> None:
        """A plug-in's `warnings` may return one sentence, which must not be read as its letters."""
        super().__init_subclass__()
        if iscoroutinefunction(own := vars(cls).get("warnings")):

            async def warnings(self: Source[S]) -> list[str]:
                return sentences(await own(self))

            cls.warnings = warnings  # type: ignore[method-assign]

    @abstractmethod
    async def run(self, publish: Publish) -> None:
        """Publish the tools. Then return, or keep running and publish again when they change.

        Raises DefinitionError if the settings are wrong, or SourceUnavailable.
        """

    async def check(self) -> None:
        """For `askfirst doctor`: test what `run` does not, and raise if it fails."""
        return

    async def warnings(self) -> list[str]:
        """For `askfirst doctor`, after `check` has passed: what works but is unwise."""
        return []

    def read_tool(self, function: Function | None = None, /, **options: Any) -> Any:
        """Like `askfirst.read_tool`, for a tool called `<source>_<function>`."""
        return self._tool(Kind.READ, function, options)

    def write_tool(self, function: Function | None = None, /, **options: Any) -> Any:
        """Like `askfirst.write_tool`, for a tool called `<source>_<function>`."""
        return self._tool(Kind.WRITE, function, options)

    def _tool(self, kind: Kind, function: Function | None, options: dict[str, Any]) -> Any:
        # The settings go into the fingerprint, so an approval does not outlive a change of address.
        # Secrets are masked there, so it does outlive a new token.
        values = self.settings.model_dump(mode="json")
        for key, value in self.settings:
            if isinstance(value, set | frozenset) and isinstance(values.get(key), list):
                values[key].sort(key=compact)  # A set's order changes at each restart.
        return decorate(kind, function, options, prefix=f"{self.name}_", settings=compact(values))


def sentences(given: Iterable[str] | None) -> list[str]:
    return [given] if given and isinstance(given, str) else list(given or ())


def credentials_in(headers: Mapping[str, str]) -> Iterator[str]:
    """The values of headers or variables that are named like credentials, without `Bearer `."""
    for name, value in headers.items():
        if any(word in name.lower() for word in ("auth", "key", "token", "secret", "pass", "cook")):
            yield value.rpartition(" ")[2]


def _secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel):
        yield from _secrets_in([item for _, item in value])
    elif is_dataclass(value):
        yield from _secrets_in([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, Mapping):
        yield from _secrets_in(list(value.values()))
    elif isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from _secrets_in(item)
