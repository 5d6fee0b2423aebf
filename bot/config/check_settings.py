"""One `[[checks]]` table: a call, and what the rules are expected to make of it."""

from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from pydantic import Field, field_validator

from askfirst.bot.approvals.people import OnePerson
from askfirst.bot.approvals.policy.rules import Channel
from askfirst.storage.records import Way
from askfirst.tools.settings import Many, Section
from askfirst.tools.values import to_json

# A Wednesday at noon. With the real time, a check would fail whenever a freeze is on.
USUAL_TIME = "2026-01-14T12:00"

Rows = dict[str, Any] | list[dict[str, Any]]


class Expectation(Section):
    action: Literal["ask", "allow", "deny"]
    """`"ask"`, `"allow"` or `"deny"`."""
    rule: str | int | None = None
    """The deciding rule's name or number, `"the default"` or `"no rule"`."""
    approvers: Many[str] | None = None
    """All the roles, ids and emails that are asked, as the rule or the record spells them."""
    quorum: int | None = None
    """How many approvals it needs."""


class Check(Section):
    name: str = ""
    """For the report."""
    tool: str
    """The tool that is called."""
    args: dict[str, Any] = Field(default_factory=dict)
    """Its arguments."""
    user: OnePerson
    """Who asks, spelt as in the roles."""
    roles: Many[str] = ()
    """More roles or user groups that they are in, since Slack is not asked."""
    channel: Channel | None = None
    """A channel id, or `"dm"`. By default, a channel that no rule names."""
    via: Way = Way.SLACK
    """`"slack"`, `"api"` or `"schedule"`."""
    reason: str = ""
    """The requester's reason."""
    now: datetime = Field(default=USUAL_TIME, validate_default=True)
    """When it would run: in `timezone`, unless it has an offset."""
    before: Rows | None = None
    """The preview's record, or a list of them."""
    after: Rows | None = None
    """The same, afterwards."""
    change: dict[str, Any] | None = None
    """For a database write: `{ rows = 3, tables = ["notes"] }`."""
    marked_args: Many[str] = ()
    """The arguments that hold a marked value."""
    used: Decimal = Field(default=Decimal(0), ge=0)
    """How much of each cap earlier calls have used."""
    expect: Expectation

    @field_validator("args", "before", "after", "change")
    @classmethod
    def _as_json(cls, value: Any) -> Any:
        return to_json(value)

    @field_validator("now", mode="before")
    @classmethod
    def _not_a_number(cls, value: Any) -> Any:
        if isinstance(value, int | float | dict):
            raise ValueError('Write a date and a time, such as "2027-01-02T18:30"')
        return value
