"""The one place where a tool's code is run. Only the gate's package may import this."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

import structlog

from askfirst.language import Text
from askfirst.tools import spreadsheet
from askfirst.tools.effects import Differs, Written
from askfirst.tools.tool import (
    Change,
    Context,
    Json,
    NoAnswerInTime,
    OutcomeUnknown,
    ResultWithExtras,
    Stale,
    Tool,
    ToolError,
)
from askfirst.tools.values import (
    MAX_RESULT_ITEMS,
    REDACTED,
    compact,
    is_small,
    longest_list,
    rows_in,
    to_json,
    truncate,
)

log = structlog.get_logger()

GRACE_SECONDS = 10.0
MAX_ERROR_CHARS = 2_000
MAX_TABLE_CHARS = 20_000_000


class RunStatus(Enum):
    RETURNED = auto()
    DECLINED = auto()  # ToolError: nothing was changed
    STALE = auto()  # Stale: nothing was changed, and people must approve again
    CRASHED = auto()
    TIMED_OUT = auto()


@dataclass(frozen=True)
class Outcome:
    status: RunStatus
    value: Any = None
    problem: str = ""  # safe to show to the model and to people
    late: "asyncio.Task[Outcome] | None" = None  # a write that outlived its timeout
    actual: "Preview | None" = None  # what a write did; or if STALE, what it would have done
    saved: Json | None = None  # rows for its undo
    saved_for: float = 0  # seconds
    may_be_running: bool = False


@dataclass(frozen=True)
class Preview:
    """A `Change` as JSON, in the same two forms as `Arguments`."""

    exact: Json
    plain: Json
    is_as_shown: bool = False  # The tool found that `Context.preview` is still true.


@dataclass(frozen=True)
class Runner:
    timeout: float
    max_result_chars: int
    scrub: Callable[[str], str]

    def timeout_with_grace(self, tool: Tool) -> float:
        return (tool.timeout or self.timeout) + GRACE_SECONDS

    async def execute(self, tool: Tool, arguments: Json, context: Context) -> Outcome:
        async def shown(result: object) -> Any:
            if is_small(result):
                return self._shown_result(tool, result)
            return await asyncio.to_thread(self._shown_result, tool, result)

        async def work() -> Any:
            result = await tool.execute(arguments, context)
            if not isinstance(result, Written):
                return await shown(result)
            value = await shown(result.result)
            actual = await asyncio.to_thread(self._as_preview, result.actual)
            return Outcome(
                RunStatus.RETURNED, value, "", None, actual, result.saved, result.saved_for
            )

        return await self._run(tool, work, interruptible=tool.kind == "read")

    async def preview(self, tool: Tool, arguments: Json, context: Context) -> Outcome:
        """The outcome's value is a Preview, or None if the tool has none."""

        def checked(change: Change) -> Preview:
            preview = self._as_preview(change)
            if len(compact(preview.exact)) > tool.max_preview_chars:
                raise ToolError(
                    Text(
                        "This change is too large to show (over {max_preview_chars} "
                        "characters). Make it in smaller parts.",
                        max_preview_chars=tool.max_preview_chars,
                    )
                )
            return preview

        async def work() -> Preview | None:
            change = await tool.describe_change(arguments, context)
            if change is None:
                return None
            if change is context.preview:
                return Preview({}, {}, is_as_shown=True)
            if tool.has_effects or not is_small([change.before, change.after]):
                return await asyncio.to_thread(checked, change)
            return checked(change)

        if tool.has_preview or tool.has_effects:
            return await self._run(tool, work)
        return Outcome(RunStatus.RETURNED)

    async def undo_call(self, tool: Tool, arguments: Json, context: Context) -> Outcome:
        """The outcome's value is the name and the arguments of the call that reverses this one."""

        async def work() -> tuple[str, Json]:
            undo = await tool.undo_call(arguments, context)
            if undo is None:
                raise ToolError(Text("Its tool gives no way to reverse it."))
            undo_arguments = to_json(undo.arguments)
            if REDACTED in compact(undo_arguments):
                raise ToolError(Text("One of the old values held a secret, which was not kept."))
            return undo.tool, undo_arguments

        return await self._run(tool, work)

    def _shown_result(self, tool: Tool, result: object) -> Any:
        if isinstance(result, ResultWithExtras):
            return result
        key, items = longest_list(result)
        if len(items) > MAX_RESULT_ITEMS:
            note = f"It has over {MAX_RESULT_ITEMS:,} items, which is the limit. These are a few."
            result = {"truncated": f"{note} Ask for less.", key or "items": items[:20]}
        try:
            value = to_json(result, scrub=self.scrub)
            truncated = truncate(value, tool.max_result_chars or self.max_result_chars)
            return value if truncated is value else _with_full_result(tool, value, truncated)
        except ValueError as error:
            # The tool has finished, so this must not make a write's outcome unknown.
            log.warning("a tool's result cannot be shown", tool=tool.name, cause=str(error))
            return f"The tool finished, but its result cannot be shown: {error}."

    def _as_preview(self, change: Change) -> Preview:
        exact = to_json(change, scrub=self.scrub)
        return Preview(exact, to_json(change, numbers=True, scrub=self.scrub))

    async def _run(
        self, tool: Tool, work: Callable[[], Awaitable[Any]], *, interruptible: bool = True
    ) -> Outcome:
        seconds = tool.timeout or self.timeout
        task = asyncio.create_task(self._catch_errors(tool, work))
        try:
            await asyncio.wait([task], timeout=seconds)
        except asyncio.CancelledError:
            task.cancel()
            raise
        if task.done():
            return task.result()
        outcome = Outcome(
            RunStatus.TIMED_OUT,
            problem=Text("It did not finish in {seconds:g} seconds.", seconds=seconds),
        )
        if not interruptible:
            # Cancelling could leave half a write. If it ends later, its result is still recorded.
            return replace(outcome, late=task, may_be_running=True)
        task.cancel()
        return outcome

    async def _catch_errors(self, tool: Tool, work: Callable[[], Awaitable[Any]]) -> Outcome:
        try:
            value = await work()
            return value if isinstance(value, Outcome) else Outcome(RunStatus.RETURNED, value)
        except Differs as error:
            actual = await asyncio.to_thread(self._as_preview, error.change)
            return Outcome(RunStatus.STALE, problem=str(error), actual=actual)
        except (ToolError, OutcomeUnknown) as error:
            message = _truncate_error(to_json(str(error), scrub=self.scrub))
            if isinstance(error, OutcomeUnknown):
                is_unanswered = isinstance(error, NoAnswerInTime)
                return Outcome(RunStatus.CRASHED, problem=message, may_be_running=is_unanswered)
            status = RunStatus.STALE if isinstance(error, Stale) else RunStatus.DECLINED
            return Outcome(
                status, problem=message or Text("The tool declined, and gave no reason.")
            )
        except BaseException as error:  # sys.exit() in a tool must not stop the bot
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
                raise
            return Outcome(RunStatus.CRASHED, problem=crash_report(tool, error))


def _truncate_error(message: str) -> str:
    if len(message) <= MAX_ERROR_CHARS:
        return message
    note = f"… [The rest is left out: the whole error has {len(message):,} characters.]"
    return message[: MAX_ERROR_CHARS - len(note)] + note


def _with_full_result(tool: Tool, value: Any, truncated: Json) -> Any:
    """A read that is too large for the model still reaches the requester, as CSV if it has rows."""
    if tool.kind != "read":
        return truncated
    rows = rows_in(value)
    csv = spreadsheet.table(rows) if rows else ""
    if len(csv or compact(value)) > MAX_TABLE_CHARS:
        return truncated
    note = f"All {len(rows)} rows are being sent to the requester as a CSV file." if csv else ""
    return ResultWithExtras(truncated, csv=csv, whole=value, file_note=note)


def crash_report(tool: Tool, error: BaseException) -> str:
    """Log an exception, and describe it without its message, which may hold anything."""
    reference = secrets.token_hex(4)
    log.error("a tool raised", tool=tool.name, reference=reference, exc_info=error)
    return Text(
        "It raised {name} (reference {reference} in the bot's log).",
        name=type(error).__name__,
        reference=reference,
    )
