"""Applying a sheet. The model picks the write and maps the columns; code reads every row."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from askfirst.bot.agent.history import Thread
from askfirst.bot.approvals import batching
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.screened import Rejected, Screened
from askfirst.bot.approvals.screening import Screen
from askfirst.storage.material import Form
from askfirst.storage.records import CallState, Json
from askfirst.storage.store import Records
from askfirst.tools.functions import OwnTool, in_thread
from askfirst.tools.registry import APPLY, suggestion
from askfirst.tools.sheets import cells
from askfirst.tools.sheets.reading import Sheet
from askfirst.tools.tool import InvalidArguments, Kind, Tool, ToolError


def _apply_sheet(
    file: str, tool: str, columns: dict[str, str], fixed: dict[str, Any] | None = None
) -> None:
    """Propose one call of a tool that changes something for each row of an attached table.

    All the rows go on one card. Use this, and never copy a table's values into calls yourself.

    Args:
        file: The table's name, as it was given to you.
        tool: The tool to call for each row.
        columns: For each of that tool's parameters, the column that holds it.
        fixed: Values of its other parameters, the same for every row.
    """
    raise ToolError("A sheet is applied by the tool that it names.")


APPLY_SHEET = OwnTool(_apply_sheet, Kind.WRITE, name=APPLY)


async def screened_sheet(
    screen: Screen, read: Records, thread: Thread, proposed: Any, person: Person
) -> Screened | Rejected:
    channel_id = thread.turns[-1].channel_id
    try:
        asked = APPLY_SHEET.validate(proposed).exact
        writes = {
            t.name: t for t in await screen.offered(person, channel_id) if t.kind is Kind.WRITE
        }
        sheets = {piece.name: piece for piece in thread.material if piece.form is Form.SHEET}
        tool, piece = _pick("tool", asked["tool"], writes), _pick("file", asked["file"], sheets)
        sheet = Sheet(**json.loads(await read.material.sheet(piece.turn_id, piece.name)))
        if not 0 < len(sheet.rows) <= batching.MAX_ROWS:
            limit = (
                f"The sheet has {len(sheet.rows):,} rows, and must have 1 to {batching.MAX_ROWS:,}."
            )
            return screen.rejected(APPLY, proposed, CallState.REFUSED, limit)
        rows = await in_thread(
            lambda: list(_rows(sheet, tool, asked["columns"], asked["fixed"] or {}))
        )
    except InvalidArguments as error:
        return screen.rejected(APPLY, proposed, CallState.INVALID, f"{error}.")
    return await batching.screened_batch(
        screen, tool.name, proposed, piece.name, rows, person, channel_id
    )


def _rows(sheet: Sheet, tool: Tool, columns: Json, fixed: Json) -> Iterator[tuple[int, Json, str]]:
    fields = tool.schema["properties"]
    for name in (*columns, *fixed):
        _pick("columns", name, fields)
    if missing := set(tool.schema.get("required", ())) - {*columns, *fixed}:
        raise InvalidArguments(
            [("columns", f"{tool.name} also needs {', '.join(sorted(missing))}")]
        )
    numbered = {name.casefold(): number for number, name in enumerate(sheet.columns)}
    places = {
        name: _pick("columns", column.strip().casefold(), numbered)
        for name, column in columns.items()
    }
    readers = {
        name: cells.reader(fields[name], [row[place] for _, row in sheet.rows])
        for name, place in places.items()
    }
    for number, row in sheet.rows:
        arguments, problems = dict(fixed), []
        if len(row) > len(sheet.columns):
            problems.append("It has more cells than the header. Does a value hold the separator?")
        for name, place in places.items():
            try:
                arguments |= {name: readers[name](row[place])} if row[place] != "" else {}
            except ValueError as error:
                arguments[name] = row[place]
                problems.append(f"{sheet.columns[place]}: {error}.")
        yield number, arguments, " ".join(problems)


def _pick(key: str, name: str, known: Mapping[str, Any]) -> Any:
    if name not in known:
        close = suggestion(name, known) or f" There are: {', '.join(list(known)[:30])}"
        raise InvalidArguments([(key, f"There is no {name[:100]} to use here.{close}")])
    return known[name]
