"""The settings of a `sql` source."""

import re
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote

from pydantic import (
    AliasChoices,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from askfirst.tools.settings import CardSettings, Duration, Many, Name, Section
from askfirst.tools.signatures import Parameter
from askfirst.tools.sources.base import SourceSettings
from askfirst.tools.tool import Kind

MAX_WRITTEN_ROWS = 100
MAX_STATEMENTS = 100
MAX_LIST_ITEMS = 1_000
_TYPES: dict[str, Any] = {
    "string": Annotated[str, Field(pattern=r"^[^\x00]*$")],
    "integer": int,
    "number": float,
    "decimal": Decimal,
    "boolean": bool,
    "date": date,
    "datetime": datetime,
}


class Param(Section):
    type: Literal["string", "integer", "number", "decimal", "boolean", "date", "datetime"]
    """`"string"`, `"integer"`, `"number"`, `"decimal"`, `"boolean"`, `"date"` or `"datetime"`."""
    description: str | None = None
    """For the model, and for the Edit form."""
    enum: tuple[str | int, ...] | None = Field(default=None, min_length=1)
    """The only values allowed."""
    minimum: int | float | None = None
    """For a number."""
    maximum: int | float | None = None
    """For a number."""
    max_length: int | None = Field(
        default=None, ge=1, validation_alias=AliasChoices("max_length", "maxLength")
    )
    """For a string."""
    pattern: str | None = None
    """A regular expression that a string must contain. Anchor it with `^` and `$`."""
    default: Any = None
    """Makes the parameter optional."""
    optional: bool = False
    """If left out, it is NULL."""
    many: bool = False
    """A list of such values, for `IN (:name)`."""

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return {"type": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        numbers = ("integer", "number", "decimal")
        allowed_types = {"minimum": numbers, "maximum": numbers, "enum": ("string", "integer")}
        for key in sorted(self.model_fields_set & {*allowed_types, "max_length", "pattern"}):
            if self.type not in allowed_types.get(key, ("string",)):
                raise ValueError(f'`{key}` has no effect on type = "{self.type}"')
        return self

    @property
    def parameter(self) -> Parameter:
        limits: dict[str, Any] = {"ge": self.minimum, "le": self.maximum}
        limits |= {"max_length": self.max_length, "pattern": self.pattern}
        hint: Any = Annotated[_TYPES[self.type], Field(**limits)]
        if self.enum:
            hint = Literal.__getitem__(self.enum)
        if self.many:
            hint = Annotated[list[hint], Field(min_length=1, max_length=MAX_LIST_ITEMS)]
        if self.optional or self.default is not None:
            return Parameter(hint, self.default, self.description)
        return Parameter(hint, description=self.description)


class StatementSettings(CardSettings):
    kind: Kind
    """`"read"` or `"write"`."""
    description: str = Field(min_length=1)
    """What it does, for the model and for the approver."""
    sql: str | tuple[str, ...] = Field(min_length=1)
    """One statement, or for a write a list of up to 100, which are one transaction. `:name` is a
    parameter; the bot fills `:requester_id` and `:requester_email`."""
    params: dict[Name, Param] = Field(default_factory=dict)
    max_rows: int | None = Field(default=None, ge=1)
    """The most rows that a write's statements may change, cascades apart: 100 unless set. For a
    read, in place of the source's."""
    expect_rows: int | None = Field(default=None, ge=1)
    """A write must change exactly this many."""
    show: Many[str] | None = None
    """Columns for the card, beside the key and those that are set."""
    undo: bool = False
    """Offer Undo on the receipt."""

    @model_validator(mode="after")
    def _check_write_options(self) -> Self:
        if self.kind is Kind.READ and (
            keys := self.model_fields_set & {"expect_rows", "show", "undo"}
        ):
            raise ValueError(f"`{min(keys)}` has no effect on a read")
        if len(self.statements) > (1 if self.kind is Kind.READ else MAX_STATEMENTS):
            raise ValueError(f"A read has one statement, and a write at most {MAX_STATEMENTS}")
        if self.expect_rows and self.max_rows and self.expect_rows > self.max_rows:
            raise ValueError("`expect_rows` is above `max_rows`")
        return self

    @property
    def statements(self) -> tuple[str, ...]:
        return (self.sql,) if isinstance(self.sql, str) else self.sql

    @property
    def write_limit(self) -> int:
        return self.max_rows or self.expect_rows or MAX_WRITTEN_ROWS


class SqlSettings(SourceSettings):
    url: SecretStr
    """`sqlite:///file.db`, `postgresql://user:password@host/name` or `mysql://…`."""
    description: str = ""
    """What the database holds, for the model."""
    tables: Many[str] = ()
    """The tables and views that `<source>_query` may read, or `"*"` or `"schema.*"` for all.
    Without any, there is no such tool."""
    writable: Many[str] = ()
    """Those of `tables` that `<source>_change` may change, or `"*"` for all but the views. Without
    any, there is no such tool."""
    max_changed_rows: int = Field(default=1_000, ge=1, le=10_000)
    """The most rows that `<source>_change` may change, cascades included."""
    rehearse: Literal[False, True, "all"] = False
    """Make a named write's preview by running it and rolling back. With `"all"`, a one-off change's
    too."""
    undo_expires: Duration = 30 * 86_400
    """After this, the rows that were saved for Undo are erased."""
    hidden_columns: Many[str] = ()
    """`"table.column"`, or `"column"` for every table."""
    functions: Many[str] = ()
    """Functions that a query may call, beyond the common built-in ones."""
    max_rows: int = Field(default=10_000, ge=1)
    """The most rows that a read returns."""
    max_bytes: int = Field(default=5_000_000, ge=100)
    """The most text that a read returns."""
    timeout: Duration = 10
    """For one statement, and for waiting on a lock."""
    tools: dict[Name, StatementSettings] = Field(default_factory=dict)

    @field_validator("url")
    @classmethod
    def _normalise_url(cls, secret: SecretStr, info: ValidationInfo) -> SecretStr:
        scheme, _, rest = secret.get_secret_value().partition("://")
        family = scheme.partition("+")[0].lower()
        if family == "sqlite" and len(rest) > 1 and rest[0] == "/":
            folder = info.context["folder"] if info.context else None
            return SecretStr(f"sqlite:///{folder / rest[1:] if folder else rest[1:]}")
        if family not in ("postgres", "postgresql", "mysql", "mariadb") or not rest:
            raise ValueError(
                "Write sqlite:///file.db, postgresql://user:password@host/name or mysql://…"
            )
        if rest.partition("?")[0].count("@") > 1:
            raise ValueError("Write an @ in the password as %40")
        return SecretStr(f"{'postgresql' if family[0] == 'p' else 'mysql'}://{rest}")

    @model_validator(mode="after")
    def _require_a_tool(self) -> Self:
        if self.writable and not self.tables:
            raise ValueError("List the `writable` tables under `tables` too")
        if not self.tables and not self.tools:
            raise ValueError('List `tables` to read, as in tables = ["customers"], or add `tools`')
        return self

    def secrets(self) -> Iterator[str]:
        found = re.findall(r"://[^/:@]*:([^@]+)@|password=([^&]+)", self.url.get_secret_value())
        return (unquote("".join(groups)) for groups in found)
