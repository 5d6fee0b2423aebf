"""Plain functions as tools: `read_tool` and `write_tool`."""

import ast
import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import islice
from typing import Any, TypedDict, TypeVar, Unpack, overload

from askfirst.tools.labels import parse_labels
from askfirst.tools.settings import CardSettings, check_parallel, check_title
from askfirst.tools.signatures import Binding, Function, TypedTool, parse_function
from askfirst.tools.tool import Change, Context, DefinitionError, Json, Kind, Tool, Undo
from askfirst.tools.values import MAX_RESULT_ITEMS

F = TypeVar("F", bound=Function)
T = TypeVar("T")


class FunctionTool(TypedTool):
    def __init__(
        self,
        function: Function,
        kind: Kind,
        *,
        name: str | None = None,
        prefix: str = "",
        title: str = "",
        labels: object = None,
        open_world: bool = False,
        personal: bool = False,
        parallel: bool | int = 1,
        record: str | Sequence[str] = (),
        sensitive: Sequence[str] = (),
        timeout: float | None = None,
        max_result_chars: int | None = None,
        settings: str = "",  # goes into the fingerprint
    ) -> None:
        if not inspect.isroutine(function) and not hasattr(function, "__wrapped__"):
            raise DefinitionError(f"@{kind}_tool goes directly above a function.")
        self.name = name or prefix + function.__name__
        if inspect.isasyncgenfunction(function) or (
            kind is Kind.WRITE and inspect.isgeneratorfunction(function)
        ):
            raise DefinitionError(f"{self.name}: use `return`, not `yield`.")
        for option, value in (("timeout", timeout), ("max_result_chars", max_result_chars)):
            if value is not None and not (isinstance(value, int | float) and value > 0):
                raise DefinitionError(f"{self.name}: `{option}` must be a number above zero.")
        try:
            self.title, self.labels = check_title(title), parse_labels(labels or {})
            self.parallel = check_parallel(parallel)
        except ValueError as error:
            raise DefinitionError(f"{self.name}: {error}.") from None
        self.description, parameters = parse_function(function)
        self._declare(function.__name__, parameters)
        if not self.description:
            raise DefinitionError(
                f"{self.name} needs a docstring: it tells the model, and the approver, what the "
                "tool does."
            )
        self.kind = kind
        self.record = (record,) if isinstance(record, str) else tuple(record)
        self.open_world = open_world
        self.timeout = timeout
        self.max_result_chars = max_result_chars
        self._body = Binding(function, self.parameters)
        self.personal = personal or (kind is Kind.READ and self._body.takes_context)
        self.sensitive = (sensitive,) if isinstance(sensitive, str) else tuple(sensitive)
        self._preview: Binding | None = None
        self._undo: Binding | None = None
        # Read the source now. Later, the file on disk may be newer than the code that runs.
        self.implementation = settings + _without_card_options(_source_code(function))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Call the function itself, for its author's own code and tests."""
        return self._body.function(*args, **kwargs)

    def preview(self, function: F) -> F:
        """Decorate the function that returns this write's `Change`. It must change nothing."""
        self._preview = self._bind(function, "preview")
        self.has_preview = True
        self.implementation += _source_code(function)
        return function

    def undo(self, function: F) -> F:
        """Decorate the function that returns this write's `Undo`. It must change nothing."""
        self._undo = self._bind(function, "undo")
        self.has_undo = True
        return function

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

    def _bind(self, function: Function, role: str) -> Binding:
        if self.kind is not Kind.WRITE:
            raise DefinitionError(f"{self.name} is a read, and only a write can have `.{role}`.")
        return Binding(function, self.parameters)

    async def _call(self, binding: Binding, arguments: Json, context: Context) -> Any:
        keywords = binding.keywords(self.values(arguments), context)
        if inspect.iscoroutinefunction(binding.function):
            return await binding.function(**keywords)
        result = await in_thread(lambda: _read_iterator(binding.function(**keywords)))
        return await result if inspect.isawaitable(result) else result


class BuiltinTool(FunctionTool):
    """One of the bot's own tools. It reaches no outside system, so no rule applies to it."""

    rule_names = ()


class _Options(TypedDict, total=False):
    title: str
    labels: Mapping[str, str | Tool | Mapping[str, str | Tool]]
    sensitive: Sequence[str]  # fields that the log masks
    timeout: float | None
    max_result_chars: int | None


class ReadOptions(_Options, total=False):
    open_world: bool


class WriteOptions(_Options, total=False):
    personal: bool
    parallel: bool | int
    record: str | Sequence[str]


@overload
def read_tool(function: Function, /) -> FunctionTool: ...
@overload
def read_tool(**options: Unpack[ReadOptions]) -> Callable[[Function], FunctionTool]: ...
def read_tool(function: Function | None = None, /, **options: Any) -> Any:
    """Make a function a tool that changes nothing, and so runs at once.

    Set `open_world` if the model picks where the request goes, as with a URL: that can carry data
    out, so the requester confirms each call.
    """
    return decorate(Kind.READ, function, options)


@overload
def write_tool(function: Function, /) -> FunctionTool: ...
@overload
def write_tool(**options: Unpack[WriteOptions]) -> Callable[[Function], FunctionTool]: ...
def write_tool(function: Function | None = None, /, **options: Any) -> Any:
    """Make a function a tool that changes something, and so waits for approval.

    Set `personal` if it acts on whoever asks. Two people's equal calls are then two requests, and
    only the requester can undo one.

    Set `parallel` if its writes may run side by side, and `record` to the argument that names the
    record on which they must still take turns.
    """
    return decorate(Kind.WRITE, function, options)


def decorate(kind: Kind, function: Function | None, options: dict[str, Any], **extra: Any) -> Any:
    """The tool, for `@read_tool`; or a decorator that makes it, for `@read_tool(timeout=5)`."""
    known = (ReadOptions if kind is Kind.READ else WriteOptions).__annotations__
    if unknown := options.keys() - known.keys():
        raise DefinitionError(
            f"@{kind}_tool has no option `{min(unknown)}`. It has: {', '.join(known)}."
        )
    make: Callable[[Function], FunctionTool] = partial(FunctionTool, kind=kind, **options, **extra)
    return make if function is None else make(function)


async def in_thread(function: Callable[..., T], *args: Any) -> T:
    """Run on a new daemon thread, so that a hung tool blocks neither other tools nor the exit."""
    # The error travels as a value, because an asyncio future refuses StopIteration.
    outcome: Future[tuple[Any, BaseException | None]] = Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result((function(*args), None))
        except BaseException as error:
            outcome.set_result((None, error))

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    result: T
    result, error = await asyncio.wrap_future(outcome)
    if error is not None:
        raise error
    return result


def _read_iterator(result: Any) -> Any:
    """A generator or a cursor does its work when it is read, so read it on the tool's thread."""
    return list(islice(result, MAX_RESULT_ITEMS + 1)) if isinstance(result, Iterator) else result


def _source_code(function: Function) -> str:
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return ""


def _without_card_options(code: str) -> str:
    """A function's code without the options that are not a part of its fingerprint."""
    # Under an `if`, an indented function can be parsed with its text as it is.
    header = "if True:\n" if code[:1].isspace() else "\n"
    try:
        tree = ast.parse(header + code)
    except SyntaxError:  # the line of a lambda
        return code

    def text(node: ast.AST) -> str:
        return ast.get_source_segment(header + code, node) or ""

    function = next((node for node in ast.walk(tree) if hasattr(node, "decorator_list")), None)
    for call in getattr(function, "decorator_list", ()):
        if isinstance(call, ast.Call) and text(call.func).endswith(("read_tool", "write_tool")):
            kept = [each for each in call.keywords if each.arg not in CardSettings.model_fields]
            if kept != call.keywords:
                options = f"({', '.join(map(text, kept))})" if kept else ""
                return code.replace(text(call), text(call.func) + options, 1)
    return code
