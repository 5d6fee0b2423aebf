"""One `[[rules]]` table: what it matches, and what it asks for."""

import hashlib
import re
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from askfirst.bot.approvals.people import ADMINS, REQUESTER
from askfirst.bot.approvals.policy.conditions import Condition, Unevaluable, compiled
from askfirst.storage.records import Charge, Json, Terms, Way
from askfirst.tools.settings import Duration, Many, Section
from askfirst.tools.tool import Kind, Tool
from askfirst.tools.values import compact

DAY = 86_400.0
MAX_QUORUM = 10
DIRECT = "dm"

# For a call that no rule covers, and for one that must be looked at although a rule allows it.
ONE_ADMIN = Terms((ADMINS,), (None,), self_approval=True, expires_after=DAY)
CONFIRMATION = Terms((REQUESTER,), (None,), self_approval=True, expires_after=DAY)


def _channel(value: str) -> str:
    if value != DIRECT and not re.fullmatch(r"[CGD][A-Z0-9_]{2,}", value):
        raise ValueError(
            f'"{value}" is neither "dm" nor a channel id. An id looks like C0123ABCD, and is at '
            "the foot of the channel's details in Slack"
        )
    return value


class Cap(Section):
    max: Decimal = Field(ge=0)
    """The most calls in the period, or the largest total of `sum`."""
    sum: str | None = None
    """An argument to add up, such as `"args.amount"`."""
    per: str | None = None
    """`"user"`, or an argument such as `"args.order_id"`. By default there is one total."""
    period: Duration
    """How far back calls count."""

    @field_validator("sum")
    @classmethod
    def _an_argument(cls, path: str) -> str:
        return _argument_path(path)

    @field_validator("per")
    @classmethod
    def _user_or_argument(cls, path: str) -> str:
        return "user" if path in ("user", REQUESTER) else _argument_path(path)

    @property
    def arguments(self) -> set[str]:
        return {path.split(".")[1] for path in (self.sum, self.per) if path and "." in path}


class Escalation(Section):
    after: Duration
    """From the time of the request."""
    to: Many[str] = Field(min_length=1)
    """Roles and ids that can then take any seat."""


class Rule(Section):
    name: str | None = Field(default=None, min_length=1, max_length=80)
    """Shown on cards and in the log. A named rule keeps its cap's count through edits."""
    tools: Many[str] = Field(default=("*",), min_length=1)
    """Names, or patterns with `*` and `?`."""
    kind: Kind | None = None
    """`"read"` or `"write"`."""
    users: Many[str] | None = None
    """Roles and ids of the requesters to whom it applies."""
    channels: Many[Annotated[str, AfterValidator(_channel)]] | None = None
    """Channel ids, and `"dm"`."""
    via: Many[Way] | None = Field(default=None, min_length=1)
    """How the call came: `"slack"`, `"api"` or `"schedule"`. Only a rule that names one of the
    last two can free its writes."""
    when: str | None = None
    """A CEL condition over `args`, `before`, `after`, `change`, `requester`, `marked` and
    `marked_args`."""
    cap: Cap | None = None
    action: Literal["ask", "allow", "deny"] = "ask"
    """`"ask"`, `"allow"` or `"deny"`."""
    reason: str = Field(default="", max_length=500)
    """Told to the requester with a denial."""
    private: bool = False
    """The tools that it covers are used only in direct messages."""
    approvers: Many[str] | None = None
    """Roles, ids, `"admins"` or `"requester"`. The admins, unless set."""
    quorum: int | dict[str, int] = 1
    """How many must approve, or how many of each role: `{ finance = 1, leads = 1 }`."""
    expires: Duration = DAY
    """One reminder comes at half this time."""
    send_to: str = "thread"
    """Where approvers get the card: `"thread"`, `"dm"` or a channel id."""
    escalate: Escalation | None = None

    @field_validator("when")
    @classmethod
    def _compiles(cls, source: str) -> str:
        return compiled(source).source

    @field_validator("send_to")
    @classmethod
    def _a_place(cls, place: str) -> str:
        return place if place == "thread" else _channel(place)

    @field_validator("quorum", mode="before")
    @classmethod
    def _counts(cls, quorum: Any) -> Any:
        counts = list(quorum.values()) if isinstance(quorum, dict) else [quorum]
        if not counts or not all(re.fullmatch(r"[1-9]\d*", str(count)) for count in counts):
            raise ValueError("Write a number from 1, or a table such as { finance = 1, leads = 1 }")
        if sum(map(int, counts)) > MAX_QUORUM:
            raise ValueError(f"A quorum can be at most {MAX_QUORUM} people")
        return quorum

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        asking = {"approvers", "quorum", "expires", "send_to", "escalate"} & self.model_fields_set
        if asking and self.action != "ask":
            raise ValueError(f'`{min(asking)}` has no effect with action = "{self.action}"')
        if self.cap and self.action == "deny":
            raise ValueError("A cap limits a rule that allows or asks. Put the denial after that")
        if self.private and self.send_to not in ("thread", DIRECT):
            raise ValueError("A private tool's card cannot go to a channel. Remove `send_to`")
        if self.escalate and self.escalate.after >= self.expires:
            raise ValueError("The request would expire before `escalate.after` has passed")
        return self

    @cached_property
    def condition(self) -> Condition | None:
        return compiled(self.when) if self.when else None

    @cached_property
    def terms(self) -> Terms:
        seats: tuple[str | None, ...]
        if isinstance(self.quorum, int):
            seats = (None,) * self.quorum
            approvers = (ADMINS,) if self.approvers is None else self.approvers
        else:
            seats = tuple(name for name, count in self.quorum.items() for _ in range(count))
            approvers = tuple(dict.fromkeys([*(self.approvers or ()), *self.quorum]))
        return Terms(
            approvers,
            seats,
            self_approval=REQUESTER in approvers,
            expires_after=self.expires,
            send_to=self.send_to,
            escalate_after=self.escalate.after if self.escalate else None,
            escalate_to=self.escalate.to if self.escalate else (),
        )

    @property
    def people(self) -> dict[str, tuple[str, ...]]:
        """Every role and id that the rule names, by key."""
        return {
            "users": self.users or (),
            "when": tuple(self.condition.roles) if self.condition else (),
            "approvers": self.approvers or (),
            "quorum": tuple(self.quorum) if isinstance(self.quorum, dict) else (),
            "escalate": self.escalate.to if self.escalate else (),
        }

    def covers(self, tool: Tool) -> bool:
        return self.kind in (None, tool.kind) and any(
            fnmatchcase(name, pattern) for pattern in self.tools for name in tool.rule_names
        )

    def applies_in(self, channel_id: str, *, is_direct: bool) -> bool:
        if self.channels is None:
            return True
        return channel_id in self.channels or (DIRECT in self.channels and is_direct)

    def charge(self, user_id: str, facts: Json) -> Charge | None:
        """What a call would add to this rule's cap."""
        if self.cap is None:
            return None
        amount = _find(self.cap.sum, facts) if self.cap.sum else 1
        if isinstance(amount, bool) or not isinstance(amount, int | float):
            raise Unevaluable(f"{self.cap.sum} is not a number")
        bucket = ""
        if self.cap.per == "user":
            bucket = user_id
        elif self.cap.per:
            # Folded, so that "ord-1 " is not a fresh allowance for "ORD-1".
            value = _find(self.cap.per, facts)
            bucket = _digest(value.strip().casefold() if isinstance(value, str) else value)
        # A negative amount must not make room for others.
        return Charge(self._cap_identity, bucket, abs(Decimal(str(amount))))

    @cached_property
    def _cap_identity(self) -> str:
        """It stays the same when rules are reordered or the limit changes. With a name, always."""
        parts = [self.tools, self.kind, self.users, self.channels, self.when]
        matched = self.name or ([*parts, self.via] if self.via else parts)
        return _digest([matched, self.cap and [self.cap.sum, self.cap.per]])


def _argument_path(path: str) -> str:
    if not re.fullmatch(r"\w+(\.\w+)*", path):
        raise ValueError('Name one argument, as in "args.amount"')
    return path if path.startswith("args.") else f"args.{path}"


def _find(path: str, facts: Json) -> Any:
    value: Any = facts
    for name in path.split("."):
        if not isinstance(value, dict) or name not in value:
            raise Unevaluable(f"{path} is not there")
        value = value[name]
    return value


def _digest(value: object) -> str:
    return hashlib.sha256(compact(value).encode()).hexdigest()[:32]
