"""What the settings file may hold."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
)

from askfirst.bot.admin.maintenance import Retention
from askfirst.bot.agent.budgets import Budgets
from askfirst.bot.api.settings import ApiSettings, ClientSettings
from askfirst.bot.approvals.people import (
    ADMINS,
    AUDITORS,
    GROUP_ID,
    REQUESTER,
    Access,
    is_person,
    needs_lookup,
)
from askfirst.bot.approvals.policy.rules import Rule
from askfirst.bot.config.check_settings import Check
from askfirst.bot.models.settings import ModelSettings, Price
from askfirst.bot.runtime.settings import Monitoring
from askfirst.bot.schedules.settings import MAX_SCHEDULES, ScheduleSettings
from askfirst.bot.slack.settings import SlackSettings
from askfirst.language.catalogs import check_code
from askfirst.storage.schedules import Definition
from askfirst.tools.settings import Duration, LocalPath, Many, Name, Section, Zone, resolve_path
from askfirst.tools.sources.base import SourceSettings

WHERE_IDS_ARE = "In Slack, open the person's profile, then ⋮ and Copy member ID"


def is_id(name: str) -> bool:
    """Of a person or a group. A person's email counts."""
    return bool(is_person(name) or GROUP_ID.fullmatch(name))


def _check_member(name: str) -> str:
    if not is_id(name):
        raise ValueError(
            f'"{name}" is not the id of a user (U…) or a user group (S…), nor an email. '
            f"Names can change, so they are not taken. {WHERE_IDS_ARE}"
        )
    return name


def is_postgres(database: str) -> bool:
    return database.startswith(("postgresql://", "postgres://"))


def _parse_database(value: Any, info: ValidationInfo) -> Path | str:
    if isinstance(value, str) and is_postgres(value):
        return value
    if not isinstance(value, str) or "://" in value or value in ("", ":memory:"):
        raise ValueError(
            'Give the path of a SQLite file, such as "askfirst.db", or a postgresql:// URL'
        )
    return resolve_path(Path(value), info)


def _source_settings(table: Any, info: ValidationInfo) -> Any:
    """Validate a source's table with the settings class of its `type`."""
    if not isinstance(table, dict):
        return table
    if not isinstance(table.get("type"), str):
        raise ValueError('A source needs a `type`, such as type = "python"')
    assert info.context
    source_class = info.context["source_types"].load(table["type"])
    return source_class.settings_class.model_validate(table, context=info.context)


Database = Annotated[Path | str, PlainValidator(_parse_database)]
Members = Many[Annotated[str, AfterValidator(_check_member)]]
AnySourceSettings = Annotated[SerializeAsAny[SourceSettings], BeforeValidator(_source_settings)]


class Limits(Section):
    turns_per_user_per_minute: int = Field(default=20, ge=1)
    """Messages past this get a short notice."""
    turns_at_once: int = Field(default=50, ge=1)
    """Conversations handled at the same time. The rest wait."""
    turns_at_once_per_user: int = Field(default=10, ge=1)
    """The same limit, for one person."""
    max_backlog: int = Field(default=2_000, ge=0)
    """With this many turns queued, a person who already has one queued is told to try later."""
    max_steps: int = Field(default=12, ge=1, le=100)
    """Model steps in a turn. After them it must answer with what it has."""
    tool_timeout: Duration = 30
    """For a tool that sets none. A write that times out has an unknown outcome."""
    max_result_chars: int = Field(default=20_000, ge=100)
    """A longer result is cut, and the model is told."""
    max_tools_offered: int = Field(default=40, ge=10, le=500)
    """If a person may use more tools than this, the model searches for the ones that it needs."""
    max_history_tokens: int = Field(default=100_000, ge=0)
    """An estimate. Past it, the oldest turns are left out, whole, until half of it is used."""
    schedules_per_user: int = Field(default=10, ge=0, le=100)
    """Schedules that a person can make by asking. With 0, nobody can make one."""
    min_schedule_gap: Duration = 900
    """The shortest time between two firings of such a schedule."""


class LogSettings(Section):
    sensitive: Many[str] = ()
    """Names of fields to mask in the log, in every tool's arguments, previews and results."""
    head_channel: str | None = Field(default=None, pattern=r"^[CG][A-Z0-9_]{2,}$")
    """The id of a channel in which to post the chain's head each day."""


class Settings(Section):
    database: Database = Field(default="askfirst.db", validate_default=True, repr=False)
    """The bot's own SQLite file, or a `postgresql://` URL."""
    admins: Members = Field(min_length=1)
    """Users and user groups. They approve writes that no rule covers, and read the log."""
    auditors: Members = ()
    """They may use the admins' read-only commands, and no others."""
    timezone: Zone = "UTC"
    """For `now` in rules, for caps' calendar periods, and for schedules."""
    language: Annotated[str, AfterValidator(check_code)] = "en"
    """Of the messages that people share: `"en"`, `"id"`, or [one that you add](languages.md)."""
    follow_slack_locale: bool = True
    """What only one person sees is in their Slack language, where there is a translation."""
    translations: LocalPath | None = None
    """A folder of `.po` files, which add languages or reword messages."""
    confirm_marked: bool = False
    """The requester confirms a call that has a marked value, even where a rule allows it."""
    slack: SlackSettings = SlackSettings()
    model: ModelSettings = ModelSettings()
    limits: Limits = Limits()
    budgets: Budgets = Budgets()
    prices: dict[str, Price] = Field(default_factory=dict)
    monitoring: Monitoring = Monitoring()
    log: LogSettings = LogSettings()
    retention: Retention = Retention()
    access: Access = Access()
    roles: dict[Name, Members] = Field(default_factory=dict)
    """Each role is a list of users (`U…` or an email) and Slack user groups (`S…`)."""
    sources: dict[Name, AnySourceSettings] = Field(min_length=1)
    rules: tuple[Rule, ...] = ()
    checks: tuple[Check, ...] = ()
    schedules: dict[Name, ScheduleSettings] = Field(default_factory=dict, max_length=MAX_SCHEDULES)
    api: ApiSettings | None = None
    clients: dict[Name, ClientSettings] = Field(default_factory=dict)

    @field_validator("roles")
    @classmethod
    def _check_role_names(cls, roles: dict[str, Any]) -> dict[str, Any]:
        for name in roles:
            if name in (ADMINS, AUDITORS, REQUESTER) or is_id(name):
                raise ValueError(f'A role cannot be called "{name}". Choose a lower-case word')
        return roles

    @property
    def all_roles(self) -> dict[str, tuple[str, ...]]:
        return {ADMINS: self.admins, AUDITORS: self.auditors} | self.roles

    @property
    def schedule_definitions(self) -> list[Definition]:
        return [each.definition(name, self.timezone) for name, each in self.schedules.items()]

    @property
    def looked_up_for_rules(self) -> set[str]:
        """The groups and emails that are named outside any role."""
        named = (name for rule in self.rules for names in rule.people.values() for name in names)
        return {name for name in (*named, *self.token_holders) if needs_lookup(name)}

    @property
    def token_holders(self) -> tuple[str, ...]:
        """The roles and ids that `personal_tokens` names."""
        allowed = self.api.personal_tokens if self.api else False
        return () if isinstance(allowed, bool) else allowed
