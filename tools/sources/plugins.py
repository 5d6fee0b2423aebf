"""The installed source types. Each is imported only if the settings use it."""

import inspect
import sys
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from askfirst.tools.registry import suggestion
from askfirst.tools.sources.base import Source, SourceSettings

GROUP = "askfirst.sources"


class SourceTypes:
    def __init__(self) -> None:
        self._entry_points = entry_points(group=GROUP)

    def load(self, type_name: str) -> type[Source[Any]]:
        """Raises ValueError, with a message for the operator."""
        entry_point = self._find(type_name)
        origin = f'The type "{type_name}" ({entry_point.value}, from {_package(entry_point)})'
        try:
            loaded = entry_point.load()
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {str(error).rstrip('.')}"
            raise ValueError(f"{origin} failed to import. {cause}. Fix or reinstall it") from None
        if not (isinstance(loaded, type) and issubclass(loaded, Source)):
            raise ValueError(f"{origin} must be a subclass of askfirst.sources.Source")
        settings = getattr(loaded, "settings_class", None)
        if not (isinstance(settings, type) and issubclass(settings, SourceSettings)):
            raise ValueError(f"{origin} must set `settings_class` to a subclass of SourceSettings")
        if inspect.isabstract(loaded) or not inspect.iscoroutinefunction(loaded.run):
            raise ValueError(f"{origin} must define `async def run(self, publish)`")
        for method in ("check", "warnings"):
            if not inspect.iscoroutinefunction(getattr(loaded, method)):
                raise ValueError(f"{origin} must define `{method}` with `async def`")
        return loaded

    def _find(self, type_name: str) -> EntryPoint:
        found = list(self._entry_points.select(name=type_name))
        if len(found) == 1:
            return found[0]
        if found:
            packages = " and ".join(sorted(map(_package, found)))
            raise ValueError(f'{packages} each provide the type "{type_name}". Keep only one')
        if "askfirst" not in map(_package, self._entry_points):
            raise ValueError(
                "askfirst's own source types are not registered, because its installation is "
                f"older than its code. In its folder, run `{sys.executable} -m pip install -e .`"
            )
        names = sorted(self._entry_points.names)
        advice = suggestion(type_name, names) or " Install the package that provides it"
        raise ValueError(
            f'There is no type "{type_name}". The installed types are: {", ".join(names)}.{advice}'
        )


def _package(entry_point: EntryPoint) -> str:
    return entry_point.dist.name if entry_point.dist else entry_point.module
