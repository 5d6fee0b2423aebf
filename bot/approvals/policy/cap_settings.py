"""A rule's `cap`: what it counts, for whom, and since when."""

import hashlib
import re
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any

from pydantic import (
    Field,
    PlainValidator,
    TypeAdapter,
    WrapValidator,
    field_serializer,
    field_validator,
)

from askfirst.bot.approvals.people import REQUESTER
from askfirst.bot.approvals.policy.conditions import Unevaluable
from askfirst.storage.records import Charge, Json
from askfirst.tools.settings import Many, Section, seconds
from askfirst.tools.values import compact

MAX_CAPS = 10
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_CALENDAR = ("day", "week", *_MONTHS_IN)


def _period(value: Any) -> float | str:
    if isinstance(value, str) and value.lower() in _CALENDAR:
        return value.lower()
    try:
        return float(seconds(value))
    except ValueError as error:
        names = ", ".join(f'"{name}"' for name in _CALENDAR)
        raise ValueError(f"{error}. A calendar period is one of {names}") from None


class Cap(Section):
    max: Decimal = Field(ge=0)
    """The most calls in the period, or the largest total of `sum`."""
    sum: str | None = None
    """An argument to add up, such as `"args.amount"`."""
    per: Many[str] = ()
    """`"user"`, an argument such as `"args.order_id"`, or a list of these for a total for each
    combination. By default there is one total."""
    period: Annotated[float | str, PlainValidator(_period)]
    """How far back calls count, such as `"7d"`. Or the calendar's `"day"`, `"week"` (from Monday),
    `"month"`, `"quarter"` or `"year"`."""

    @field_validator("sum")
    @classmethod
    def _an_argument(cls, path: str) -> str:
        return _argument_path(path)

    @field_validator("per")
    @classmethod
    def _users_or_arguments(cls, paths: tuple[str, ...]) -> tuple[str, ...]:
        named = {"user" if path in ("user", REQUESTER) else _argument_path(path) for path in paths}
        return tuple(sorted(named))

    @field_serializer("per")
    def _per_as_written(self, per: tuple[str, ...]) -> Any:
        return self._per

    @property
    def _per(self) -> str | tuple[str, ...] | None:
        """In the form that stored charges and the audit log have."""
        return self.per if len(self.per) > 1 else next(iter(self.per), None)

    @property
    def arguments(self) -> set[str]:
        return {path.split(".")[1] for path in (self.sum, *self.per) if path and "." in path}

    def start(self, at: datetime) -> float:
        """Of the period that ends at this time, or that holds it."""
        if not isinstance(self.period, str):
            return at.timestamp() - self.period
        day = at.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
        if months := _MONTHS_IN.get(self.period):
            day = day.replace(month=at.month - (at.month - 1) % months, day=1)
        elif self.period == "week":
            day -= timedelta(days=at.weekday())
        return day.timestamp()

    def charge(self, rule_identity: object, user_id: str, facts: Json) -> Charge:
        """What a call would add. Caps that differ only in `max` and `period` share a charge."""
        amount = _find(self.sum, facts) if self.sum else 1
        if isinstance(amount, bool) or not isinstance(amount, int | float):
            raise Unevaluable(f"{self.sum} is not a number")
        bucket = " ".join(user_id if path == "user" else _bucket(path, facts) for path in self.per)
        identity = _digest([rule_identity, [self.sum, self._per]])
        # A negative amount must not make room for others.
        return Charge(identity, bucket, abs(Decimal(str(amount))))


_CAP_LIST: TypeAdapter[tuple[Cap, ...]] = TypeAdapter(
    Annotated[tuple[Cap, ...], Field(min_length=1, max_length=MAX_CAPS)]
)


def _one_or_several(value: Any, _: Any) -> Any:
    """A plain union would report each mistake once for each of its forms."""
    is_list = isinstance(value, list | tuple)
    return _CAP_LIST.validate_python(value) if is_list else Cap.model_validate(value)


Caps = Annotated[Cap | tuple[Cap, ...], WrapValidator(_one_or_several)]


def _bucket(path: str, facts: Json) -> str:
    """Folded, so that "ord-1 " is not a fresh allowance for "ORD-1"."""
    value = _find(path, facts)
    return _digest(value.strip().casefold() if isinstance(value, str) else value)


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
