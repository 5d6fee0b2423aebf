"""One `[[rules]]` table: what it matches, and what it asks for."""

import re
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from askfirst.bot.approvals.people import ADMINS, REQUESTER
from askfirst.bot.approvals.policy.cap_settings import Cap, Caps
from askfirst.bot.approvals.policy.conditions import Condition, compiled
from askfirst.storage.records import Terms, Way
from askfirst.tools.settings import Duration, Many, Section
from askfirst.tools.tool import Kind, Tool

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


Channel = Annotated[str, AfterValidator(_channel)]


class Escalation(Section):
    after: Duration
    """From the time of the request."""
    to: Many[str] = Field(min_length=1)
    """Roles, ids and emails whose approval then counts for any of the votes needed."""


class Rule(Section):
    name: str | None = Field(default=None, min_length=1, max_length=80)
    """Shown on cards and in the log. A named rule keeps its cap's count through edits."""
    tools: Many[str] = Field(default=("*",), min_length=1)
    """Names, or patterns with `*` and `?`."""
    kind: Kind | None = None
    """`"read"` or `"write"`."""
    users: Many[str] | None = None
    """Roles, ids and emails of the requesters to whom it applies."""
    channels: Many[Channel] | None = None
    """Channel ids, and `"dm"`."""
    via: Many[Way] | None = Field(default=None, min_length=1)
    """How the call came: `"slack"`, `"api"` or `"schedule"`. A write from one of the last two
    runs without a click only under a rule that names it."""
    when: str | None = None
    """A CEL condition over `args`, `before`, `after`, `change`, `requester`, `now`, `marked` and
    `marked_args`."""
    cap: Caps | None = None
    """One cap, or a list of up to 10 that must all have room."""
    require_reason: bool | str = False
    """The requester must say why: `true`, or a regular expression that the reason must contain,
    such as `'OPS-\\d+'`."""
    action: Literal["ask", "allow", "deny"] = "ask"
    """`"ask"`, `"allow"` or `"deny"`."""
    reason: str = Field(default="", max_length=500)
    """Told to the requester with a denial, or when a required reason is missing."""
    private: bool = False
    """The tools that it covers are used only in direct messages."""
    approvers: Many[str] | None = None
    """Roles, ids, emails, `"admins"` or `"requester"`. The admins, unless set."""
    approvers_from: str | None = None
    """CEL over `before` and `requester`, which gives the id or email of the record's owner, or a
    list of them. `approvers` and `quorum` then decide only where it names nobody else."""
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

    @field_validator("approvers_from")
    @classmethod
    def _uses_no_argument(cls, source: str) -> str:
        for name in sorted(compiled(source).variables - {"before", "requester"}):
            raise ValueError(
                f"It can use `before` and `requester`, but not `{name}`: whoever asks must not be "
                "able to pick the approver"
            )
        return source

    @field_validator("require_reason", mode="plain")
    @classmethod
    def _a_pattern(cls, required: Any) -> Any:
        if isinstance(required, bool):
            return required
        if not isinstance(required, str) or required.lower() in ("", "true", "false", "yes", "no"):
            raise ValueError("Write true or false with no quotes, or a regular expression")
        try:
            return re.compile(required).pattern
        except re.error as error:
            raise ValueError(f"This is not a regular expression: {error}") from None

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
        asking = {"approvers", "approvers_from", "quorum", "expires", "send_to", "escalate"}
        asking &= self.model_fields_set
        if asking and self.action != "ask":
            raise ValueError(f'`{min(asking)}` has no effect with action = "{self.action}"')
        if self.cap and self.action == "deny":
            raise ValueError("A cap limits a rule that allows or asks. Put the denial after that")
        if self.require_reason and self.action == "deny":
            raise ValueError('`require_reason` has no effect with action = "deny"')
        if self.approvers_from and self.quorum != 1 and not self.names_approvers:
            raise ValueError("`quorum` counts `approvers`, not owners. Add them, or remove it")
        if self.private and self.send_to not in ("thread", DIRECT):
            raise ValueError("A private tool's card cannot go to a channel. Remove `send_to`")
        if self.escalate and self.escalate.after >= self.expires:
            raise ValueError("The request would expire before `escalate.after` has passed")
        return self

    @cached_property
    def condition(self) -> Condition | None:
        return compiled(self.when) if self.when else None

    @cached_property
    def owners(self) -> Condition | None:
        return compiled(self.approvers_from) if self.approvers_from else None

    @property
    def names_approvers(self) -> bool:
        return self.approvers is not None or isinstance(self.quorum, dict)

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

    @cached_property
    def caps(self) -> tuple[Cap, ...]:
        return (self.cap,) if isinstance(self.cap, Cap) else self.cap or ()

    @cached_property
    def identity(self) -> object:
        """For its caps. It stays the same when rules are reordered. With a name, it always does."""
        parts = [self.tools, self.kind, self.users, self.channels, self.when]
        return self.name or ([*parts, self.via] if self.via else parts)

    def accepts_reason(self, reason: str) -> bool:
        if isinstance(self.require_reason, str):
            return re.search(self.require_reason, reason) is not None
        return bool(reason.strip()) or not self.require_reason
