"""Applying a sheet. The model picks the write and maps the columns; code reads every row."""

from typing import Any

from askfirst.bot.agent.history import Thread
from askfirst.bot.approvals import batching
from askfirst.bot.approvals.people import Person
from askfirst.bot.approvals.screened import Rejected, Screened
from askfirst.bot.approvals.screening import Screen
from askfirst.storage.material import Form
from askfirst.storage.records import CallState
from askfirst.storage.store import Records
from askfirst.tools.functions import OwnTool, in_thread
from askfirst.tools.registry import APPLY
from askfirst.tools.sheets.grid import Grid
from askfirst.tools.sheets.layout import sheet_of
from askfirst.tools.sheets.mapping import pick, read_rows
from askfirst.tools.sheets.numbers import Percent
from askfirst.tools.tool import InvalidArguments, Kind, ToolError


def _apply_sheet(
    file: str,
    tool: str,
    columns: dict[str, str],
    fixed: dict[str, Any] | None = None,
    key: list[str] | None = None,
    percent: Percent | None = None,
) -> None:
    """Propose one call of a tool that changes something for each row of an attached table.

    All the rows go on one card. Use this, and never copy a table's values into calls yourself.

    Args:
        file: The table's name, as it was given to you.
        tool: The tool to call for each row.
        columns: For each of that tool's parameters, the heading of the column that holds it.
        fixed: Values of its other parameters, the same for every row.
        key: If the tool sets values, the parameters that say which record. Rows that give one
            record different values are then rejected. Leave out if a record may rightly repeat.
        percent: If cells are written like 15%: "whole" if the tool takes 15, "fraction" if 0.15.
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
        tool, piece = pick("tool", asked["tool"], writes), pick("file", asked["file"], sheets)
        columns, fixed, key = asked["columns"], asked["fixed"] or {}, asked["key"] or []
        for name in key:
            pick("key", name, tool.schema.get("properties", {}))
        data = await read.material.sheet(piece.turn_id, piece.name)
        sheet = await in_thread(lambda: sheet_of(Grid.loads(data), columns.values()))
        if not 0 < len(sheet.rows) <= batching.MAX_ROWS:
            limit = (
                f"The sheet has {len(sheet.rows):,} rows, and must have 1 to {batching.MAX_ROWS:,}."
            )
            return screen.rejected(APPLY, proposed, CallState.REFUSED, limit)
        reading = await in_thread(
            lambda: read_rows(sheet, tool.schema, columns, fixed, asked["percent"])
        )
    except InvalidArguments as error:
        return screen.rejected(APPLY, proposed, CallState.INVALID, f"{error}.")
    return await batching.screened_batch(
        screen, tool.name, proposed, piece.name, reading, key, person, channel_id
    )
