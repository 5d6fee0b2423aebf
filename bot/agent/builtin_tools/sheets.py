"""Applying a sheet. The model picks the write and maps the columns; code reads every row."""

from typing import Any

from askfirst.bot.approvals.gate import Gate
from askfirst.bot.approvals.sheets import MAX_ROWS, Sheet, SheetTool, WrongSize
from askfirst.storage.attachments import AttachmentKind
from askfirst.storage.records import SHEET_TOOL
from askfirst.storage.store import Records
from askfirst.storage.threads import load_thread
from askfirst.tools.functions import in_thread
from askfirst.tools.sheets.grid import Grid
from askfirst.tools.sheets.layout import find_table
from askfirst.tools.sheets.mapping import lookup, read_rows
from askfirst.tools.sheets.numbers import Percent
from askfirst.tools.tool import Context, Kind


class Sheets:
    def __init__(self, read: Records, gate: Gate) -> None:
        self._read = read
        self._gate = gate
        self.tool = SheetTool(self._apply_sheet, Kind.WRITE, name=SHEET_TOOL)

    async def _apply_sheet(
        self,
        ctx: Context,
        file: str,
        tool: str,
        columns: dict[str, str],
        fixed: dict[str, Any] | None = None,
        key: list[str] | None = None,
        percent: Percent | None = None,
    ) -> Sheet:
        """Propose one call of a tool that changes something per row of an attached table.

        All the rows go on one card. Use this, and never copy a table's values into calls yourself.

        Args:
            file: The table's name, as it was given to you.
            tool: The tool to call for each row.
            columns: For each of that tool's parameters, the heading of the column that holds it.
            fixed: Values of its other parameters, the same for every row.
            key: If the tool sets values, the parameters that say which record. Rows that give one
                record different values are then rejected. Omit if a record may rightly repeat.
            percent: For cells like 15%: "whole" if the tool takes 15, "fraction" if 0.15.
        """
        offered = await self._gate.permissions.offered(ctx.user_id, ctx.channel_id)
        write = lookup("tool", tool, {t.name: t for t in offered if t.kind is Kind.WRITE})
        thread = await load_thread(self._read, await self._read.turns.get(ctx.turn_id or 0))
        piece = lookup(
            "file", file, {p.name: p for p in thread.material if p.kind is AttachmentKind.SHEET}
        )
        for name in key or ():
            lookup("key", name, write.schema.get("properties", {}))
        data = await self._read.attachments.sheet(piece.turn_id, piece.name)
        table = await in_thread(lambda: find_table(Grid.loads(data), columns.values()))
        if not 0 < len(table.rows) <= MAX_ROWS:
            raise WrongSize(len(table.rows))
        rows = await in_thread(
            lambda: read_rows(table, write.schema, columns, fixed or {}, percent)
        )
        return Sheet(piece.name, write, rows, key or ())
