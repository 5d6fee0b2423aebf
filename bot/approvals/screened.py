"""What screening makes of a proposal."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from askfirst.bot.approvals.people import Person, Roster
from askfirst.bot.approvals.policy.matching import Match
from askfirst.storage.records import CallState, Cause, Json, Revision, Terms
from askfirst.tools.tool import Tool


@dataclass(frozen=True)
class Rejected:
    name: str
    proposed: Any
    state: CallState
    reason: str
    tool: Tool | None = None
    problems: tuple[tuple[str, str], ...] = ()  # by argument, where that is known
    sensitive: tuple[str, ...] = ()


@dataclass(frozen=True)
class Screened:
    """A call that only a cap, or a lack of approvers, could still stop."""

    tool: Tool
    proposed: Any
    arguments: Json
    preview: Json | None
    facts: Json
    requester: Person
    roster: Roster
    match: Match
    is_private: bool
    sensitive: tuple[str, ...]
    patience: float  # seconds within which a run is recorded, unless its process has died
    rows: "Sequence[tuple[int, Screened | Rejected]] | None" = None  # of a batch, by number

    @property
    def name(self) -> str:
        return self.tool.name

    @property
    def digest(self) -> str:
        whose = self.requester.id if self.tool.personal else None
        same = [self.name, self.facts["args"], self.rows is None and _long(self.arguments), whose]
        call = json.dumps(same, sort_keys=True)
        return hashlib.sha256(call.encode()).hexdigest()

    def revision(self, cause: Cause, rule: str, terms: Terms | None, warning: str = "") -> Revision:
        return Revision(
            number=1,
            cause=cause,
            arguments=self.arguments,
            digest=self.digest,
            fingerprint=self.tool.fingerprint,
            description=self.tool.summary,
            preview=self.preview,
            facts=self.facts,
            rule=rule,
            terms=terms,
            warning=warning,
        )


def _long(value: Any) -> list[str]:
    """Strings with more digits than a float keeps.

    Calls are compared with decimals as numbers, so that 5 and 5.00 are the same refund. This tells
    apart the decimals that would then wrongly seem equal.
    """
    if isinstance(value, dict):
        return _long([value[key] for key in sorted(value)])
    if isinstance(value, list):
        return [found for item in value for found in _long(item)]
    return [value] if isinstance(value, str) and len(value) > 15 else []
