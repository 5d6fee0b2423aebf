"""What the gate makes of a proposed call: a checked call, or a rejection."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from askfirst.bot.approvals.people import Requester
from askfirst.bot.approvals.policy.matching import Decision, Match
from askfirst.bot.approvals.provenance.marks import FoundMark
from askfirst.storage.annotations import Annotation
from askfirst.storage.reasons import Code, Reason
from askfirst.storage.records import CallState, Cause, Json, Revision, Terms, Write, WriteState
from askfirst.tools.tool import Kind, Tool
from askfirst.tools.values import is_small

_TEMPORARY = (Code.TOOL_DISABLED, Code.SOURCE_DOWN, Code.PERMISSIONS_UNKNOWN, Code.PAUSED)


@dataclass
class Rejected(Exception):
    """Raised inside the gate, which turns it into a Rejection."""

    state: CallState
    reason: Reason
    problems: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Rejection:
    name: str
    proposed: Any
    state: CallState  # invalid, refused, or failed
    reason: Reason
    tool: Tool | None
    is_private: bool
    sensitive: tuple[str, ...]
    problems: Sequence[tuple[str, str]] = ()  # by argument, where that is known
    is_for_any_arguments: bool = False

    @property
    def is_temporary(self) -> bool:
        return self.reason.code in _TEMPORARY


@dataclass(frozen=True)
class CheckedWrite:
    """Valid arguments, their preview, and the rules that match them."""

    number: int
    arguments: Json
    preview: Json | None
    facts: Json
    digest: str
    match: Match

    def decided(self, decision: Decision) -> Write:
        state = WriteState.REJECTED if decision.refusal else WriteState.WAITING
        content = (self.number, self.arguments, self.preview, self.facts, self.digest)
        return Write(
            *content, decision.rule, decision.terms, state, decision.refusal, decision.cap_limit
        )


@dataclass(frozen=True)
class CheckedCall:
    """A call that only a cap, a duplicate or a lack of approvers could still stop."""

    tool: Tool
    proposed: Any
    requester: Requester
    is_private: bool
    sensitive: tuple[str, ...]
    timeout: float  # seconds within which a run is recorded, unless its process has died
    digest: str  # equal for equal calls
    writes: Sequence[CheckedWrite]  # one, unless it is a sheet; a read has one too
    sheet: Json | None = None  # how the file was read
    warnings: tuple[Reason, ...] = ()  # a call with one is never run without a click
    statement: str = ""
    marks: Sequence[FoundMark] = ()
    must_be_confirmed: bool = False  # by the requester, even if a rule allows it
    annotations: Sequence[Annotation] = ()  # added by `annotate.py`

    @property
    def is_free(self) -> bool:
        """Whether it needs no approval, and counts against no cap."""
        match = self.writes[0].match
        return not (match.charges or match.otherwise.terms or match.otherwise.refusal)

    @property
    def possible_terms(self) -> set[Terms]:
        """Which of them will hold depends on the caps."""
        return {d.terms for write in self.writes for d in write.match.decisions if d.terms}

    @property
    def name(self) -> str:
        return self.tool.name

    def revision(self, cause: Cause, rule: str, terms: Terms | None) -> Revision:
        write = self.writes[0]
        return Revision(
            number=1,
            cause=cause,
            arguments=write.arguments,
            digest=self.digest,
            fingerprint=self.tool.fingerprint,
            description=self.tool.summary,
            preview=write.preview,
            facts=write.facts,
            rule=rule,
            terms=terms,
            warnings=self.warnings,
            title=self.tool.title,
            statement=self.statement,
        )


def digest_of(tool: Tool, requester: Requester, plain: Json, exact: Json | None) -> str:
    """Digests are stored, so this must not change. A sheet has no `exact` arguments.

    Decimals are compared as numbers, so that 5 and 5.00 are the same refund. Long strings are
    added to tell apart the decimals that have more digits than a float keeps.
    """
    whose = requester.person.id if tool.personal else None
    call = [tool.name, plain, exact is not None and _long_strings(exact), whose]
    return hashlib.sha256(json.dumps(call, sort_keys=True).encode()).hexdigest()


def _long_strings(value: Any) -> list[str]:
    if isinstance(value, dict):
        return _long_strings([value[key] for key in sorted(value)])
    if isinstance(value, list):
        return [found for item in value for found in _long_strings(item)]
    return [value] if isinstance(value, str) and len(value) > 15 else []


def is_quick_to_validate(tool: Tool | None, proposed: Any) -> bool:
    """A one-off change's SQL has to be parsed."""
    return not (tool and tool.needs_person) and is_small(proposed)


def comparable(tool: Tool | None, proposed: Any) -> Any:
    """Arguments in a form that is equal for equal calls, however they were spelt."""
    with suppress(Exception):  # The gate reports what is wrong with them.
        if tool and tool.kind is Kind.WRITE:
            valid = tool.validate(proposed)
            return [valid.plain, _long_strings(valid.exact)]
    return proposed
