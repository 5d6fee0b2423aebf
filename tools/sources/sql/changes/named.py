"""An operator's named write: one or more statements, or a procedure call, in one transaction."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlglot import exp

from askfirst.tools.effects import EFFECTS, Action
from askfirst.tools.sources.sql.catalog import Catalog, Table, label_among
from askfirst.tools.sources.sql.changes import restore_argument
from askfirst.tools.sources.sql.changes.statement import Form, read_statement
from askfirst.tools.sources.sql.changes.steps import BoundStatement
from askfirst.tools.sources.sql.changes.tool import Connected, Proposal, WriteTool
from askfirst.tools.sources.sql.settings import StatementSettings
from askfirst.tools.sources.sql.statements import PARAM_MARKER, StatementTool
from askfirst.tools.sources.sql.structure.base import Name
from askfirst.tools.tool import RESTORE, UNDO_SUFFIX, Context, DefinitionError, Json, Undo


class NamedWrite(StatementTool, WriteTool):
    def __init__(
        self, name: str, definition: StatementSettings, source: Connected, catalog: Catalog
    ) -> None:
        """Raises DefinitionError."""
        super().__init__(name, definition, source.database, source.settings, source.scrub)
        self.source, self.show, self.expected = source, definition.show, definition.expect_rows
        self.limit, self.rehearses = definition.write_limit, bool(source.settings.rehearse)
        self.statements = [self._bind(sql, tree, catalog) for sql, tree in self.parsed]
        first, is_single = self.statements[0], len(self.statements) == 1
        self.has_preview = self.rehearses or all(s.form is Form.PLAIN for s in self.statements)
        self.is_one_row = self.expected == 1 or (is_single and _is_one_row(self.tree, first))
        self.allows_partial_undo = is_single and first.statement.action is Action.UPDATE
        self._check_show()
        if self.has_preview and all(each.table for each in self.statements):
            self.preview_fields = frozenset(
                name for each in self.statements for name in self._shown_columns(each)
            )
        if is_single:
            self._warn_of_cascades(first, catalog)
        if definition.undo:
            self._check_undo()

    def proposal(self, arguments: Json, context: Context) -> Proposal:
        is_saving = self.has_undo and context.can_undo
        return Proposal(self.statements, self.bindings(arguments, context), is_saving)

    def tables(self) -> Mapping[Name, Table]:
        return {**self.source.listed, **{s.name: s.table for s in self.statements if s.table}}

    async def undo_call(self, arguments: Json, context: Context) -> Undo | None:
        if context.saved is None and context.preview and self.allows_partial_undo:
            preview = vars(context.preview)
            is_from_card = EFFECTS not in preview or context.result is None
            rows = (
                restore_argument.from_card(self.statements[0], preview, context.result)
                if is_from_card
                else []
            )
            if rows:
                return Undo(self.name + UNDO_SUFFIX, **arguments, **{RESTORE: rows})
        return await super().undo_call(arguments, context)

    def _bind(self, sql: str, tree: Any, catalog: Catalog) -> BoundStatement:
        statement = read_statement(sql, self.database.dialect)
        if statement.text.word(0) == "call" and statement.name:
            *schema, procedure = (token.name for token in statement.name)
            name = catalog.procedure(schema[0] if schema else None, procedure)
            return BoundStatement(statement, None, name)
        if not isinstance(tree, exp.Insert | exp.Update | exp.Delete):
            raise DefinitionError("A write must be one INSERT, UPDATE or DELETE, or a CALL.")
        target = tree.this.this if isinstance(tree.this, exp.Schema) else tree.this
        table = catalog.table(target.db, target.name)
        if not catalog.can_roll_back(table):
            raise DefinitionError(f"{table.title} cannot roll back a change. Convert it to InnoDB.")
        return BoundStatement(statement, table, self.source.name_of(table))

    def _shown_columns(self, bound: BoundStatement) -> Collection[str]:
        """All that its preview can have. A rehearsal also shows whatever a trigger changes."""
        table = bound.table
        assert table
        is_plain_update = bound.statement.action is Action.UPDATE and bound.form is Form.PLAIN
        if self.rehearses or not (is_plain_update and table.key):
            return [column.name for column in table.columns]
        label = label_among([name for name in table.visible if name not in table.key])
        asked = (label,) if self.show is None else self.show
        named = (table.column(name).name for name in asked if table.has_column(name))
        return {*table.key, *bound.assignments, *bound.placeholders, *named}

    def _check_show(self) -> None:
        tables = [each.table for each in self.statements if each.table]
        for name in self.show or ():
            if tables and not any(table.has_column(name) for table in tables):
                tables[0].column(name)  # It raises, with a suggestion.

    def _warn_of_cascades(self, only: BoundStatement, catalog: Catalog) -> None:
        if (table := only.table) is None:
            return
        is_plain_update = only.statement.action is Action.UPDATE and only.form is Form.PLAIN
        sets_key = is_plain_update and bool(set(only.assignments) & set(table.key))
        may_cascade = only.statement.action is Action.DELETE or sets_key
        if may_cascade and (
            others := catalog.cascades_to(table, "update" if sets_key else "delete")
        ):
            first, gap, rest = self.description.partition("\n\n")
            warning = f"Rows of {', '.join(others)} that refer to it are changed or deleted too."
            self.description = f"{first} {warning}{gap}{rest}"

    def _check_undo(self) -> None:
        if RESTORE in self.definition.params:
            raise DefinitionError("With `undo`, no parameter may be called `restore`.")
        for each in self.statements:
            if each.table is None or each.form is Form.OPAQUE:
                raise DefinitionError(
                    "`undo` needs statements that each change one table, and no procedure call."
                )
            if each.form is not Form.PLAIN and not self.rehearses:
                raise DefinitionError(
                    "`undo` of a statement with a join, WITH, LIMIT or a conflict clause needs "
                    "`rehearse = true` on the source."
                )
            if not each.table.key and each.statement.action is not Action.DELETE:
                raise DefinitionError(f"`undo` needs a primary key on {each.table.title}.")


def _is_one_row(tree: Any, bound: BoundStatement) -> bool:
    """Whether it inserts one row, or its WHERE gives a value for each column of the primary key."""
    if isinstance(tree, exp.Insert):
        return isinstance(tree.expression, exp.Values) and len(tree.expression.expressions) == 1
    key: Sequence[str] = bound.table.key if bound.table else ()
    if not key or (where := tree.args.get("where")) is None:
        return False
    terms = where.this.flatten() if isinstance(where.this, exp.And) else [where.this.unnest()]
    compared = {
        one.name.lower()
        for term in terms
        if isinstance(term, exp.EQ)
        for one, other in ((term.this, term.expression), (term.expression, term.this))
        if isinstance(one, exp.Column)
        and (isinstance(other, exp.Literal) or PARAM_MARKER.fullmatch(other.name))
    }
    return compared >= {name.lower() for name in key}
