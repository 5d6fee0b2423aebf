"""A write to a database: its preview, and running it only if it does what that showed."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from askfirst.tools.effects import (
    Action,
    Differs,
    Effects,
    Method,
    NoUndo,
    TableChange,
    Written,
    as_change,
    effects_in,
)
from askfirst.tools.functions import in_thread
from askfirst.tools.signatures import TypedTool
from askfirst.tools.sources.sql.catalog import Table
from askfirst.tools.sources.sql.changes import cascades, compare, results, saving
from askfirst.tools.sources.sql.changes.observe import Observer
from askfirst.tools.sources.sql.changes.predict import predict
from askfirst.tools.sources.sql.changes.report import Report
from askfirst.tools.sources.sql.changes.rows import Reader, TooManyRows
from askfirst.tools.sources.sql.changes.statement import Form
from askfirst.tools.sources.sql.changes.steps import BoundStatement, Step, triggers_of
from askfirst.tools.sources.sql.sessions import Database, TimedOut
from askfirst.tools.sources.sql.settings import SqlSettings
from askfirst.tools.sources.sql.structure.base import Name, Structure
from askfirst.tools.tool import RESTORE, UNDO_SUFFIX, Change, Context, Json, Stale, ToolError, Undo
from askfirst.tools.values import compact, to_json

MAX_PREVIEW_CHARS = 5_000_000
ROWS_WITHOUT_FILE = 10


@dataclass(frozen=True)
class Connected:
    """What every write of one source shares."""

    database: Database
    settings: SqlSettings
    default_schema: str
    listed: Mapping[Name, Table]
    scrub: Callable[[str], str]

    def name_of(self, table: Table) -> Name:
        return table.schema or self.default_schema, table.name


@dataclass(frozen=True)
class Proposal:
    """The statements of one call."""

    statements: Sequence[BoundStatement]
    parameters: Json | None  # None if the text has none, and is sent as it is
    is_saving: bool


@dataclass(frozen=True)
class Findings:
    """What statements do, with the caveats but not yet the rows as a card has them."""

    steps: Sequence[Step]
    effects: Effects


class WriteTool(TypedTool):
    has_effects, max_preview_chars = True, MAX_PREVIEW_CHARS
    source: Connected
    limit: int  # of the statements' own rows
    cascade_limit = cascades.MAX_ROWS
    expected: int | None = None
    show: Sequence[str] | None = None
    is_one_row = False
    allows_partial_undo = False

    @abstractmethod
    def proposal(self, arguments: Json, context: Context) -> Proposal: ...

    @abstractmethod
    def tables(self) -> Mapping[Name, Table]:
        """Those whose rows it may show."""

    async def describe_change(self, arguments: Json, context: Context) -> Change | None:
        """Returns `context.preview` itself if that is still true."""
        return await in_thread(lambda: self._preview(self.proposal(arguments, context), context))

    async def execute(self, arguments: Json, context: Context) -> object:
        return await in_thread(lambda: self._write(self.proposal(arguments, context), context))

    async def undo_call(self, arguments: Json, context: Context) -> Undo | None:
        if context.saved is None:
            raise ToolError("Its rows were not saved, or have expired.")
        return Undo(self.name + UNDO_SUFFIX, **arguments, **{RESTORE: context.call_id})

    @contextmanager
    def transaction(self, proposal: Proposal, **options: bool) -> Iterator[Reader]:
        forbids_commit = any(each.table is None for each in proposal.statements)
        with self.source.database.transaction(**options, forbids_commit=forbids_commit) as session:
            session.hides_values = any(each.names_hidden for each in proposal.statements)
            schema, parameters = self.source.default_schema, proposal.parameters
            yield Reader(session, schema, parameters, is_saving=proposal.is_saving)

    def require_acceptable(self, findings: Findings) -> None:
        """Raises ToolError if the number of rows is wrong. It is checked again at the write."""
        steps = findings.steps
        count = sum(step.own_count for step in steps)
        if count > self.limit:
            raise TooManyRows(self.limit)
        is_run = findings.effects.method is not Method.DERIVED
        if not all(step.is_known or (is_run and step.bound.table) for step in steps):
            return
        if self.expected and count and count != self.expected:
            raise ToolError(
                f"It must change exactly {self.expected} rows, and would change {count}."
            )
        titles = dict.fromkeys(step.bound.table.title for step in steps if step.bound.table)
        if not count and (self.expected or all(step.bound.table for step in steps)):
            if is_run and findings.effects.triggers:
                raise ToolError("It would change no row. None matches, or a trigger skips them.")
            of = f" of {' or '.join(titles)}" if titles else ""
            raise ToolError(f"No row{of} matches, so there is nothing to change.")

    def _preview(self, proposal: Proposal, context: Context) -> Change:
        shown = self._shown(proposal, context)
        if self.rehearses and context.may_rehearse:
            try:
                return self._rehearse(proposal, shown) or context.preview or Change()
            except (TimedOut, Stale):
                pass  # Someone else holds its rows, or it is slow. The write itself waits longer.
        if context.preview and shown and shown.method is Method.REHEARSED:
            return context.preview  # The write compares itself with it in any case.
        findings = self._derive(proposal)
        if context.preview and shown and self._still_holds(shown, findings):
            return context.preview
        return self._card(findings, was_not_rehearsed=self.rehearses)

    def _derive(self, proposal: Proposal) -> Findings:
        with self.transaction(proposal) as reader:
            steps = predict(reader, proposal.statements, self.limit, self.cascade_limit)
            findings = self._findings(reader, steps, Method.DERIVED)
        self.require_acceptable(findings)
        return findings

    def _rehearse(self, proposal: Proposal, shown: Effects | None) -> TableChange | None:
        """None if `shown` is still true."""
        findings = self._try(proposal, Method.REHEARSED)
        if shown and not shown.no_preview and compare.agrees(shown, self._in_full(findings)):
            return None
        return self._card(findings, self._unstable(proposal, findings, shown))

    def _write(self, proposal: Proposal, context: Context) -> Written:
        shown = self._shown(proposal, context)
        try:
            with self.transaction(proposal, write=True, commit=True) as reader:
                findings = self._observe(reader, proposal, Method.DONE)
                if shown and not compare.agrees(shown, self._in_full(findings)):
                    raise _NotAsShown(findings)
                written = self._written(proposal, findings)  # A failure here still rolls back.
        except _NotAsShown as error:
            assert shown
            raise self._difference(proposal, error.findings, shown) from None
        return written

    def _difference(self, proposal: Proposal, actual: Findings, shown: Effects) -> Stale:
        """Either the data has just changed, or the preview was wrong about it."""
        digest = ""
        if not self.rehearses:
            derived = self._derive(proposal)
            if not self._still_holds(shown, derived):
                return Stale("The rows have just changed.")
            digest = self._digest(derived)
        tried = replace(actual, effects=replace(actual.effects, method=Method.TRIED))
        unstable = self._unstable(proposal, tried, shown)
        return Differs(self._card(tried, unstable, instead_of=digest))

    def _still_holds(self, shown: Effects, derived: Findings) -> bool:
        if shown.method is Method.TRIED:
            return shown.instead_of in ("", self._digest(derived))
        now = self._in_full(derived)
        if list(shown.no_preview) != list(now.no_preview):
            return False
        return set(now.uncounted) <= set(shown.uncounted) and compare.agrees(shown, now)

    def _try(self, proposal: Proposal, method: Method) -> Findings:
        with self.transaction(proposal, write=True, brief=method is Method.REHEARSED) as reader:
            return self._observe(reader, proposal, method)

    def _unstable(
        self, proposal: Proposal, findings: Findings, shown: Effects | None
    ) -> Collection[tuple[str, str]]:
        """If real values were wrong once, some may differ at each run. A second run finds them."""
        if shown is None:
            return ()
        actual = self._in_full(findings)
        unstable = compare.clock_columns(shown, actual)
        if shown.method is not Method.DERIVED:
            again = self._try(proposal, findings.effects.method)
            unstable |= compare.unstable_columns(actual, self._in_full(again))
        return unstable

    def _observe(self, reader: Reader, proposal: Proposal, method: Method) -> Findings:
        observer = Observer(
            reader, self.limit, self.cascade_limit, self.rehearses, self.source.listed
        )
        findings = self._findings(reader, observer.run(proposal.statements), method)
        self.require_acceptable(findings)
        return findings

    def _findings(self, reader: Reader, steps: Sequence[Step], method: Method) -> Findings:
        structure = reader.structure
        triggers, _ = triggers_of(structure, steps)
        unchecked = {
            shape.title
            for step in steps
            for shape in ([structure.shape(step.bound.name)] if step.bound.table else [])
            if not shape.is_table
            or (step.bound.assignments and not shape.key and (triggers or shape.primary_key))
        }
        may_cascade = any(_may_cascade(step) for step in steps)
        effects = Effects(
            [],
            method,
            len(steps),
            no_preview=[number for number, step in enumerate(steps, 1) if not step.is_known],
            triggers=triggers,
            uncounted=sorted({structure.title(name) for s in steps for name in s.uncounted}),
            unchecked=sorted(unchecked),
            may_miss_keys=may_cascade and not structure.has_every_reference,
        )
        if not self.has_undo:
            effects = replace(effects, no_undo=[NoUndo.NOT_OFFERED, ""])
        elif reader.is_saving:
            effects = self._with_undo(structure, steps, effects)
        return Findings(steps, effects)

    def _with_undo(self, structure: Structure, steps: Sequence[Step], effects: Effects) -> Effects:
        # A statement that has no preview still has its rows found at the write, if it is plain.
        for step in steps:
            if not step.is_known and step.bound.form is not Form.PLAIN:
                return replace(effects, no_undo=[NoUndo.UNKNOWN_ROWS, ""])
        if found := saving.obstacle(structure, [step for step in steps if step.is_known]):
            return replace(effects, no_undo=found)
        if (table := saving.triggered_table(structure, steps)) is None:
            return replace(effects, undo_is_uncertain=saving.has_hidden_trigger(structure, steps))
        if self.allows_partial_undo:
            return replace(effects, undo_is_partial=True)
        return replace(effects, no_undo=[NoUndo.TRIGGERS, table])

    def _card(
        self,
        findings: Findings,
        unstable: Collection[tuple[str, str]] = (),
        *,
        was_not_rehearsed: bool = False,
        instead_of: str = "",
    ) -> TableChange:
        report = Report(self.source.listed, findings.effects.method, self.show, unstable=unstable)
        groups = report.groups(findings.steps)
        effects = replace(
            findings.effects,
            groups=groups,
            has_file=self.needs_person or sum(len(g.rows) for g in groups) > ROWS_WITHOUT_FILE,
            was_not_rehearsed=was_not_rehearsed,
            instead_of=instead_of,
        )
        return as_change(effects, is_one_row=self.is_one_row)

    def _in_full(self, findings: Findings) -> Effects:
        """With every visible column, as JSON."""
        report = Report(self.source.listed, findings.effects.method, has_all_columns=True)
        groups = [
            replace(group, rows=to_json(group.rows, scrub=self.source.scrub))
            for group in report.groups(findings.steps)
        ]
        return replace(findings.effects, groups=groups)

    def _digest(self, derived: Findings) -> str:
        card = to_json(self._card(derived), scrub=self.source.scrub)
        return hashlib.sha256(compact(card).encode()).hexdigest()

    def _shown(self, proposal: Proposal, context: Context) -> Effects | None:
        if context.preview is None:
            return None
        preview, table = vars(context.preview), proposal.statements[0].table
        if shown := effects_in(preview):
            return shown
        older = compare.from_older_card(preview, table.title if table else "")
        return replace(older, no_undo=() if self.has_undo else [NoUndo.NOT_OFFERED, ""])

    def _written(self, proposal: Proposal, findings: Findings) -> Written:
        actual, effects = self._card(findings), findings.effects
        groups = Report(self.source.listed, Method.DONE, self.show).groups(findings.steps)
        has_values = self.needs_person or self.has_undo or bool(effects.triggers)
        hidden = self.source.settings.hidden_columns
        result = results.for_model(findings.steps, groups, hidden, has_values=has_values)
        if effects.no_undo or not proposal.is_saving:
            return Written(result, actual)
        saved = saving.saved_rows(findings.steps, self.tables())
        return Written(result, actual, saved, self.source.settings.undo_expires)


class _NotAsShown(Exception):
    def __init__(self, findings: Findings) -> None:
        self.findings = findings


def _may_cascade(step: Step) -> bool:
    bound = step.bound
    sets_key = bound.table is not None and bool(set(bound.assignments) & set(bound.table.key))
    return sets_key or bound.statement.action is Action.DELETE
