"""Charts. The model names columns, and every figure comes from a tool's own rows."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from askfirst.storage.records import Call, CallState, Json
from askfirst.storage.store import Records
from askfirst.tools.functions import BuiltinTool
from askfirst.tools.registry import BUILTIN_NAMES, CHART
from askfirst.tools.tool import Context, Kind, ResultWithExtras, ToolError
from askfirst.tools.values import rows_in

MAX_POINTS, MAX_SLICES, MAX_SERIES = 20, 12, 6  # the first two are Slack's limits


class Charts:
    def __init__(self, read: Records) -> None:
        self._read = read
        self.tool = BuiltinTool(self._draw, Kind.READ, name=CHART)

    def has_data(self, calls: Sequence[Call], user_id: str) -> bool:
        """Whether one of this person's results has rows with numbers in them."""
        tables = (_rows(call, user_id) for call in reversed(calls))
        return any(
            len(rows) > 1 and any(_number(value) is not None for value in rows[0].values())
            for rows in tables
        )

    async def _draw(
        self,
        title: Annotated[str, Field(min_length=1, max_length=50)],
        kind: Literal["bar", "line", "area", "pie"],
        label: str,
        values: Annotated[list[str], Field(min_length=1, max_length=MAX_SERIES)],
        ctx: Context,
    ) -> ResultWithExtras:
        """Show the requester a chart of the latest tool result that has these columns.

        It takes at most 20 rows, or 12 for a pie, so group them first.

        Args:
            label: The column that names each point.
            values: The columns of numbers to plot.
        """
        own = await self._read.calls.get(ctx.call_id)
        for source in reversed(await self._read.calls.of_conversation(own.origin.conversation_id)):
            rows = _rows(source, ctx.user_id)
            if rows and {label, *values} <= rows[0].keys():
                break
        else:
            raise ToolError("No result of this person's has all of those columns.")
        most, output = MAX_SLICES if kind == "pie" else MAX_POINTS, (source.result or {})["output"]
        if len(rows) > most or (isinstance(output, dict) and "truncated" in output):
            raise ToolError(f"That result has more than {most} rows. Fetch it grouped first.")
        series = {name: [_number(row.get(name)) for row in rows] for name in values}
        for name, numbers in series.items():
            if None in numbers or (
                kind == "pie" and (len(series) > 1 or any((n or 0) <= 0 for n in numbers))
            ):
                raise ToolError(
                    f"{name} must be a number in every row. A pie takes one column, above 0."
                )
        chart = {
            "title": title,
            "kind": kind,
            "labels": [str(row.get(label)) for row in rows],
            "series": series,
            "source": f"{source.tool} (#{source.id})",
        }
        return ResultWithExtras("The chart is being shown to the requester.", chart=chart)


def _rows(call: Call, user_id: str) -> list[Json]:
    is_own_read = (
        call.requester_id == user_id and not call.is_write and call.tool not in BUILTIN_NAMES
    )
    is_done = call.state is CallState.DONE and call.result is not None
    return rows_in((call.result or {}).get("output")) if is_own_read and is_done else []


def _number(value: Any) -> float | None:
    """Decimals reach us as text."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) and not isinstance(value, bool) else None
