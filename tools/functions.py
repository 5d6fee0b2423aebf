"""Plain functions as tools: `read_tool` and `write_tool`."""

import asyncio
import contextlib
import contextvars
import inspect
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypedDict, TypeVar, Unpack, overload

from askfirst.tools.signatures import Binding, Function, Signature, parse_function
from askfirst.tools.tool import Arguments, Change, Context, DefinitionError, Json, Kind, Tool, Undo

F = TypeVar("F", bound=Function)


class FunctionTool(Tool):
    def __init__(
        self,
        function: Function,
        kind: Kind,
        *,
        name: str | None = None,
        open_world: bool = False,
        personal: bool = False,
        sensitive: Sequence[str] = (),
        timeout: float | None = None,
        max_result_chars: int | None = None,
        settings: str = "",
    ) -> None:
        if not inspect.isroutine(function) and not hasattr(function, "__wrapped__"):
            raise DefinitionError(f"@{kind}_tool goes directly above a function.")
        self.name = name or function.__name__
        if inspect.isasyncgenfunction(function) or (
            kind is Kind.WRITE and inspect.isgeneratorfunction(function)
        ):
            raise DefinitionError(f"{self.name}: use `return`, not `yield`.")
        for option, value in (("timeout", timeout), ("max_result_chars", max_result_chars)):
            if value is not None and not (isinstance(value, int | float) and value > 0):
                raise DefinitionError(f"{self.name}: `{option}` must be a number above zero.")
        self.description, parameters = parse_function(function)
        self._signature = Signature(function.__name__, parameters)
        if not self.description:
            raise DefinitionError(
                f"{self.name} needs a docstring: it tells the model, and the approver, what the "
                "tool does."
            )
        self.kind = kind
        self.schema = self._signature.schema
        self.open_world = open_world
        self.timeout = timeout
        self.max_result_chars = max_result_chars
        self._body = Binding(function, self._signature.names)
        self.personal = personal or (kind is Kind.READ and self._body.takes_context)
        self.sensitive = (sensitive,) if isinstance(sensitive, str) else tuple(sensitive)
        self._preview: Binding | None = None
        self._undo: Binding | None = None
        # Read now: by the time of a click, the file on disk may be newer than the code that runs.
        self._implementation = settings + _source(function)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Call the function itself, for its author's own code and tests."""
        return self._body.function(*args, **kwargs)

    def preview(self, function: F) -> F:
        """Decorate the function that returns this write's `Change`. It must change nothing."""
        self._preview = self._companion(function, "preview")
        self._implementation += _source(function)
        return function

    def undo(self, function: F) -> F:
        """Decorate the function that returns this write's `Undo`. It must change nothing."""
        self._undo = self._companion(function, "undo")
        return function

    @property
    def has_preview(self) -> bool:
        return self._preview is not None

    @property
    def has_undo(self) -> bool:
        return self._undo is not None

    def implementation(self) -> str:
        return self._implementation

    def validate(self, proposed: object) -> Arguments:
        return self._signature.validate(proposed)

    async def execute(self, arguments: Json, context: Context) -> object:
        return await self._call(self._body, arguments, context)

    async def describe_change(self, arguments: Json, context: Context) -> Change | None:
        change = await self._call(self._preview, arguments, context) if self._preview else None
        if self._preview and not isinstance(change, Change):
            raise TypeError(f"The preview of {self.name} must return a Change.")
        return change

    async def undo_call(self, arguments: Json, context: Context) -> Undo | None:
        undo = await self._call(self._undo, arguments, context) if self._undo else None
        if undo is not None and not isinstance(undo, Undo):
            raise TypeError(f"The undo function of {self.name} must return an Undo, or None.")
        return undo

    def _companion(self, function: Function, role: str) -> Binding:
        if self.kind is not Kind.WRITE:
            raise DefinitionError(f"{self.name} is a read, and only a write can have `.{role}`.")
        return Binding(function, self._signature.names)

    async def _call(self, binding: Binding, arguments: Json, context: Context) -> Any:
        keywords = binding.keywords(self._signature.values(arguments), context)
        if inspect.iscoroutinefunction(binding.function):
            return await binding.function(**keywords)
        result = await in_thread(lambda: _drained(binding.function(**keywords)))
        return await result if inspect.isawaitable(result) else result


class BuiltinTool(FunctionTool):
    """One of the bot's own. It reaches no system, so no rule covers it."""

    @property
    def rule_names(self) -> tuple[str, ...]:
        return ()


class Options(TypedDict, total=False):
    sensitive: Sequence[str]  # fields that the log masks
    timeout: float | None
    max_result_chars: int | None


@overload
def read_tool(function: Function, /) -> FunctionTool: ...
@overload
def read_tool(
    *, open_world: bool = ..., **options: Unpack[Options]
) -> Callable[[Function], FunctionTool]: ...
def read_tool(
    function: Function | None = None, /, *, open_world: bool = False, **options: Unpack[Options]
) -> Any:
    """Make a function a tool that changes nothing, and so runs at once.

    Set `open_world` if the model picks where the request goes, as with a URL: that can carry data
    out, so the requester confirms each call.
    """
    make = partial(FunctionTool, kind=Kind.READ, open_world=open_world, **_known(options))
    return make if function is None else make(function)


@overload
def write_tool(function: Function, /) -> FunctionTool: ...
@overload
def write_tool(
    *, personal: bool = ..., **options: Unpack[Options]
) -> Callable[[Function], FunctionTool]: ...
def write_tool(
    function: Function | None = None, /, *, personal: bool = False, **options: Unpack[Options]
) -> Any:
    """Make a function a tool that changes something, and so waits for approval.

    Set `personal` if it acts on whoever asks, so that two people's equal calls are not one request.
    """
    make = partial(FunctionTool, kind=Kind.WRITE, personal=personal, **_known(options))
    return make if function is None else make(function)


def _known(options: Options) -> Options:
    for name in options.keys() - Options.__annotations__.keys():
        raise DefinitionError(f"This decorator has no option `{name}`.")
    return options


async def in_thread(function: Callable[[], Any]) -> Any:
    """Run on a daemon thread of its own, so that a hung tool holds up no other, nor the exit."""
    loop = asyncio.get_running_loop()
    finished: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()

    def report(result: Any, error: BaseException | None) -> None:
        if not finished.done():
            finished.set_result((result, error))

    def work() -> None:
        try:
            outcome: tuple[Any, BaseException | None] = (function(), None)
        except BaseException as error:
            outcome = (None, error)
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(report, *outcome)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    result, error = await finished
    if error is not None:
        raise error
    return result


def _drained(result: Any) -> Any:
    """A generator or a cursor does its work when read, so read it on the tool's thread."""
    return list(result) if isinstance(result, Iterator) else result


def _source(function: Function) -> str:
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return ""
