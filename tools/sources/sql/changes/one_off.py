"""`<source>_change`: a change whose SQL the model or a person writes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Annotated

from pydantic import AfterValidator, Field

from askfirst.language import Text
from askfirst.tools.effects import Action, Method
from askfirst.tools.signatures import Parameter
from askfirst.tools.sources.sql.catalog import Table
from askfirst.tools.sources.sql.changes.change_guard import check_changes
from askfirst.tools.sources.sql.changes.rows import Reader, TooManyRows
from askfirst.tools.sources.sql.changes.statement import Form
from askfirst.tools.sources.sql.changes.steps import BoundStatement
from askfirst.tools.sources.sql.changes.tool import Connected, Findings, Proposal, WriteTool
from askfirst.tools.sources.sql.database_check import confine
from askfirst.tools.sources.sql.guard import CheckedQuery, Guard
from askfirst.tools.sources.sql.sessions import Session
from askfirst.tools.sources.sql.structure.base import Name
from askfirst.tools.tool import Context, Json, Kind, Tool, ToolError

MAX_SQL_CHARS = 50_000
MAX_REASON_CHARS = 1_000
_NOT_EXACT = "Its rows cannot be shown exactly, so it is refused."


@dataclass(frozen=True)
class _GuardedProposal(Proposal):
    queries: Sequence[CheckedQuery]


class OneOffChange(WriteTool):
    kind, has_preview, has_undo, needs_person = Kind.WRITE, True, True, True

    def __init__(
        self, name: str, source: Connected, guard: Guard, writable: Sequence[Table], query: Tool
    ) -> None:
        self.name, self.source, self._guard = f"{name}_change", source, guard
        self.title, self.reads_like = Text("Change rows in {name}", name=name[:65]), query
        settings, database = source.settings, source.database
        self.limit = self.cascade_limit = settings.max_changed_rows
        self.rehearses, self.timeout = settings.rehearse == "all", settings.timeout * 4 + 5
        self._checked = lru_cache(maxsize=32)(partial(check_changes, guard, writable))
        titles = ", ".join(table.title for table in writable)
        joins = "" if self.rehearses else " Use subqueries, and no join, LIMIT or conflict clause."
        self.own_summary = Text("Make a one-off change in the {name} database.", name=name)
        self.description = (
            f"{self.own_summary}\n\n"
            "Use it only if no other tool does the job. A person sees every row before it runs. "
            f"Select rows by their key where you can.{joins} It can change {titles}; "
            f"{query.name} lists their columns."
        )
        sql = Annotated[str, Field(max_length=MAX_SQL_CHARS), AfterValidator(self._validate)]
        reason = Annotated[str, Field(pattern=r"\S", max_length=MAX_REASON_CHARS)]
        about_sql = Text(
            "{database} INSERT, UPDATE or DELETE statements, separated by semicolons. They "
            "run in one transaction.",
            database=database.title,
        )
        parameters = {
            "sql": Parameter(sql, description=about_sql),
            "reason": Parameter(reason, description=Text("Why, for whoever approves it.")),
        }
        self._declare(self.name, parameters)
        self.implementation = database.location

    def proposal(self, arguments: Json, context: Context) -> Proposal:
        checked = self._checked(arguments["sql"])
        bound = [
            BoundStatement(c.statement, c.table, self.source.name_of(c.table)) for c in checked
        ]
        return _GuardedProposal(bound, None, context.can_undo, [each.query for each in checked])

    def tables(self) -> Mapping[Name, Table]:
        return self.source.listed

    @contextmanager
    def transaction(self, proposal: Proposal, **options: bool) -> Iterator[Reader]:
        """The database checks the text in the session that runs it, or just before."""
        is_sqlite = self.source.database.dialect == "sqlite"
        if is_sqlite:  # With foreign keys on, it would report their reads as the statement's.
            with self.source.database.transaction() as session:
                session.run("PRAGMA query_only = OFF")
                self._confine(session, proposal)
        with super().transaction(proposal, **options, for_model=True) as reader:
            if not is_sqlite:
                self._confine(reader.session, proposal)
            yield reader

    def require_acceptable(self, findings: Findings) -> None:
        steps = findings.steps
        counted = sum(len(step.rows) + step.counted.total() for step in steps)
        if any(step.is_over_limit for step in steps) or counted > self.limit:
            raise ToolError(
                f"{TooManyRows(self.limit)} That includes rows that foreign keys change."
            )
        for number, step in enumerate(steps, 1):
            which = f"Statement {number}" if steps[1:] else "It"
            if step.is_known:
                continue
            if self.rehearses and findings.effects.method is Method.DERIVED:
                why = "needs a rehearsal, which could not run or finish just now. Try again."
            elif step.bound.form is Form.PLAIN:
                why = (
                    "depends on what an earlier one changes. Select its rows by their key, put "
                    "INSERTs last, or propose it once the earlier one is done."
                )
            else:
                why = "needs a rehearsal, which this source does not allow for one-off changes."
            raise ToolError(f"{_NOT_EXACT} {which} {why}")
        if tables := findings.effects.uncounted:
            raise ToolError(
                f"{_NOT_EXACT} Foreign keys reach {', '.join(tables)}, which the database user may "
                "not count."
            )
        if tables := findings.effects.unchecked:
            raise ToolError(
                f"{_NOT_EXACT} The rows of {', '.join(tables)} cannot be read back afterwards."
            )
        super().require_acceptable(findings)

    def _confine(self, session: Session, proposal: Proposal) -> None:
        assert isinstance(proposal, _GuardedProposal)
        for query in proposal.queries:
            confine(session, self._guard, query)

    def _validate(self, sql: str) -> str:
        for each in self._checked(sql):
            bound = BoundStatement(each.statement, each.table, self.source.name_of(each.table))
            if problem := self._problem(bound, each.table):
                raise ValueError(f"{_NOT_EXACT} {problem}")
        return sql

    def _problem(self, bound: BoundStatement, table: Table) -> str:
        """Why its rows could not be shown exactly, whatever the data."""
        sets_key = set(bound.assignments) & set(table.key)
        if bound.form is Form.OPAQUE or sets_key & set(bound.placeholders):
            return "Change a key only with a plain UPDATE, to a value that is known now"
        if bound.form is not Form.PLAIN and not self.rehearses:
            return (
                "Write it without a join, LIMIT, UNION, DISTINCT, * or a conflict clause. A "
                "subquery in the WHERE can do the work of a join"
            )
        if not bound.has_fixed_rows:
            return "It picks rows at random, or has a LIMIT with no ORDER BY"
        needs_no_key = bound.form is Form.PLAIN and bound.statement.action is not Action.UPDATE
        if not table.key and not needs_no_key:
            return f"{table.title} has no primary key"
        return ""
