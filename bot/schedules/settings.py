"""A `[schedules.NAME]` table."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from askfirst.bot.approvals.people import EMAIL, OnePerson
from askfirst.bot.approvals.policy.rules import DIRECT, Channel
from askfirst.bot.approvals.reason_argument import MAX_REASON_CHARS
from askfirst.bot.schedules.times import check_cron
from askfirst.storage.schedules import Definition
from askfirst.tools.settings import Section, Zone
from askfirst.tools.values import to_json

MAX_SCHEDULES = 20_000  # in the settings
MAX_QUESTION_CHARS = 4_000


class ScheduleSettings(Section):
    cron: Annotated[str, AfterValidator(check_cron)]
    """Minute, hour, day of the month, month and weekday, as in `"0 9 * * MON"`."""
    timezone: Zone | None = None
    """The one at the top of the file, unless set."""
    user: OnePerson
    """The id or email of its owner. It runs with what they may do."""
    channel: Channel = DIRECT
    """The id of the channel in which it answers, or `"dm"` for its owner's direct messages."""
    ask: str = Field(default="", max_length=MAX_QUESTION_CHARS)
    """A question for the model."""
    tool: str = ""
    """In place of `ask`: a tool to call, with no model."""
    args: dict[str, Any] = Field(default_factory=dict)
    """That tool's arguments."""
    reason: str = Field(default="", max_length=MAX_REASON_CHARS)
    """For that call's card, and for a rule that requires one."""

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if bool(self.ask) == bool(self.tool):
            raise ValueError("Give either `ask`, a question for the model, or `tool` with `args`")
        if self.ask and (self.args or self.reason):
            raise ValueError("`args` and `reason` go with `tool`. With `ask`, put them in its text")
        to_json(self.args)
        return self

    def definition(self, name: str, default_zone: str) -> Definition:
        return Definition(
            name,
            owner=self.user.lower() if EMAIL.fullmatch(self.user) else self.user,
            channel_id="" if self.channel == DIRECT else self.channel,
            cron=self.cron,
            timezone=self.timezone or default_zone,
            ask=self.ask,
            tool=self.tool,
            arguments=to_json(self.args),
            justification=self.reason,
            is_personal=False,
        )
