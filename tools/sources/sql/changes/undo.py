"""The tool that a write's Undo button proposes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from askfirst.language import Text
from askfirst.tools.effects import (
    SET_BY_DATABASE,
    Action,
    Cause,
    Effects,
    Group,
    Method,
    TableChange,
    Written,
    as_change,
    effects_in,
)
from askfirst.tools.functions import in_thread
from askfirst.tools.signatures import Parameter, TypedTool
from askfirst.tools.sources.sql.catalog import Table
from askfirst.tools.sources.sql.changes import restore_argument
from askfirst.tools.sources.sql.changes.named import NamedWrite
from askfirst.tools.sources.sql.changes.report import Report
from askfirst.tools.sources.sql.changes.restoring import Restorer, Saved
from askfirst.tools.sources.sql.changes.rows import Changed, Reader, Row
from askfirst.tools.sources.sql.changes.statement import Span, Statement
from askfirst.tools.sources.sql.changes.steps import BoundStatement, Step, triggers_of
from askfirst.tools.sources.sql.changes.tool import ROWS_WITHOUT_FILE, WriteTool
from askfirst.tools.tool import (
    RESTORE,
    UNDO_SUFFIX,
    Change,
    Context,
    Json,
    Kind,
    Stale,
    ToolError,
    as_title,
)
from askfirst.tools.values import same, to_json


class UndoTool(TypedTool):
    """Puts back what a write changed, unless the rows have changed since."""

    kind, has_preview, has_effects = Kind.WRITE, True, True

    def __init__(self, write: WriteTool) -> None:
        self.name, self.undoes, self._write = write.name + UNDO_SUFFIX, write, write
        self.own_summary = Text("Put back the values that {tool} replaced.", tool=write.name)
        self.description = self.own_summary
        title = Text("Undo: {title}", title=write.title or write.name.replace("_", " "))
        self.title = title if as_title(title) == title else as_title(title)
        self.implementation, self.labels = write.implementation, write.labels
        self.timeout, self.max_preview_chars = write.timeout, write.max_preview_chars
        self.needs_person = write.needs_person
        # It also takes the write's arguments, so that the same rules apply to it. `restore` is the
        # number of the write whose rows were saved, or else holds the rows itself.
        restore = Parameter(int | list[dict[str, dict[str, Any]]])
        self._declare(self.name, write.parameters | {RESTORE: restore})

    async def describe_change(self, arguments: Json, context: Context) -> Change | None:
        def preview() -> Change:
            with self._transaction() as reader:
                change, _ = self._check(reader, arguments, context, lock="")
            return context.preview if context.preview and self._is(change, context) else change

        return await in_thread(preview)

    async def execute(self, arguments: Json, context: Context) -> object:
        def write() -> Written:
            with self._transaction(write=True, commit=True) as reader:
                change, restorer = self._check(reader, arguments, context, reader.session.lock)
                if not self._is(change, context):
                    raise Stale("The rows have just changed.")
                if restorer:
                    restorer.restore()
                else:
                    restore_argument.put_back(reader, self._table, arguments[RESTORE])
            done = replace(change, effects=replace(change.effects, method=Method.DONE))
            return Written({"rows_changed": done.effects.count}, done)

        return await in_thread(write)

    @contextmanager
    def _transaction(self, **options: bool) -> Iterator[Reader]:
        source = self._write.source
        with source.database.transaction(**options) as session:
            yield Reader(session, source.default_schema, None, is_saving=True)

    def _is(self, change: TableChange, context: Context) -> bool:
        """Whether it is the change that was shown. An older card has only the rows."""
        shown, now = (
            vars(context.preview or Change()),
            to_json(change, scrub=self._write.source.scrub),
        )
        if effects_in(shown):
            return same(shown, now)
        return same(shown, {side: now[side] for side in ("before", "after")})

    def _check(
        self, reader: Reader, arguments: Json, context: Context, lock: str
    ) -> tuple[TableChange, Restorer | None]:
        write, restore = self._write, arguments[RESTORE]
        if isinstance(restore, list):
            table = self._table
            rows = restore_argument.check(reader, table, restore, write.show, lock)
            group = Group(
                1, table.title, Action.UPDATE, Cause.STATEMENT, len(rows), table.key, "", rows
            )
            return as_change(Effects([group]), is_one_row=write.is_one_row), None
        if context.saved is None:
            raise ToolError("Its saved rows have expired or been erased.")
        restorer = Restorer(reader, context.saved, write.tables())
        restorer.check(lock)
        steps = [self._step(rows) for rows in restorer.steps if rows]
        groups = Report(write.source.listed, Method.DERIVED, write.show).groups(steps)
        effects = Effects(
            groups,
            statements=len(steps),
            is_undo=True,
            triggers=triggers_of(reader.structure, steps)[0],
            has_file=sum(len(group.rows) for group in groups) > ROWS_WITHOUT_FILE,
        )
        return as_change(effects, is_one_row=write.is_one_row), restorer

    @property
    def _table(self) -> Table:
        """Of a named UPDATE, which alone can be undone from its card."""
        table = self._write.statements[0].table if isinstance(self._write, NamedWrite) else None
        if table is None:
            raise ToolError("Its tool has changed since.")
        return table

    def _step(self, rows: list[Saved]) -> Step:
        """The opposite of one statement, as a card shows it."""
        tables, name = self._write.tables(), next((r for r in rows if r.is_own), rows[0]).shape.name
        step = Step(BoundStatement(Statement(Span()), tables.get(name), name))
        for row in rows:
            table, restored = tables.get(row.shape.name), row.before or {}
            shown = {
                column: restore_argument.as_number(table.column(column), value)
                for column, value in row.shown.items()
                if table and column in table.visible and column in restored
            }
            if row.assigned:  # As on the write's card, what only a trigger sets is not claimed.
                shown = {name: value for name, value in shown.items() if name in row.assigned}
            shown |= {name: f"{SET_BY_DATABASE})" for name in shown if name.lower() in row.stamped}
            new = Row((row.now.values if row.now else {}) | shown) if row.before else None
            assigned = dict.fromkeys(row.assigned)
            cause = Cause.STATEMENT if row.is_own else Cause.UNDO
            step.rows.append(Changed(row.shape, row.now, new, cause, assigned))
        return step
