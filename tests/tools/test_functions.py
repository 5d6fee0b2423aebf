import itertools
import json
import sqlite3
import threading
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import IntEnum, StrEnum
from typing import Annotated, Literal
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import AfterValidator, BaseModel, Field, SecretStr, field_validator

from askfirst import Change, Context, read_tool, write_tool
from askfirst.tools.registry import Registry
from askfirst.tools.runner import Runner, RunStatus
from askfirst.tools.tool import DefinitionError, InvalidArguments
from askfirst.tools.values import compact, longest_list, truncate

CONTEXT = Context("U1", "C1")
RUNNER = Runner(timeout=20, max_result_chars=1_000, scrub=str)


class Speed(StrEnum):
    SLOW = "slow"
    FAST = "fast"


class Level(IntEnum):
    LOW = 1


class Line(BaseModel):
    title: str
    count: int = Field(gt=0)
    due: date | None = None

    @field_validator("due", mode="before")
    @classmethod
    def blank_is_none(cls, value):
        return value or None


@write_tool
def ship(
    day: date,
    cost: Decimal,
    speed: Speed,
    lines: list[Line],
    level: Level = Level.LOW,
    size: Literal[1, 2] = 1,
    tags: frozenset[int] = frozenset(),
    weight: float = 0,
    insured: bool = False,
) -> dict:
    """Ship a parcel.

    It leaves the same day.

    Args:
        cost: In dollars.
    """
    return locals()


GOOD = {"day": "2031-02-03", "cost": 19.99, "speed": "fast", "lines": [{"title": "a", "count": 2}]}


async def result_of(function):
    function.__doc__ = "Return a value."
    return (await RUNNER.execute(read_tool(function), {}, CONTEXT)).value


async def test_dates_decimals_enums_and_models_arrive_as_themselves():
    arguments = ship.validate(GOOD | {"lines": [{"title": "a", "count": 2.0, "due": "2031-01-01"}]})
    got = await ship.execute(json.loads(json.dumps(arguments.exact)), CONTEXT)
    assert (got["day"], got["cost"]) == (date(2031, 2, 3), Decimal("19.99"))
    assert got["speed"] is Speed.FAST
    assert got["lines"] == [Line(title="a", count=2, due=date(2031, 1, 1))]
    assert (arguments.exact["cost"], arguments.plain["cost"]) == ("19.99", 19.99)
    assert arguments.exact["insured"] is False


def test_types_and_the_docstring_make_the_schema():
    properties = ship.schema["properties"]
    assert ship.description == "Ship a parcel.\n\nIt leaves the same day."
    assert ship.schema["required"] == ["day", "cost", "speed", "lines"]
    assert properties["cost"]["description"] == "In dollars."
    assert properties["speed"]["enum"] == ["slow", "fast"]
    assert properties["lines"]["items"]["properties"]["title"] == {"type": "string"}
    assert "$ref" not in json.dumps(ship.schema)


@pytest.mark.parametrize(
    ("change", "path"),
    [
        ({"level": True}, "level"),
        ({"size": True}, "size"),
        ({"tags": [True]}, "tags.0"),
        ({"weight": "1.5"}, "weight"),
        ({"weight": True}, "weight"),
        ({"insured": "yes"}, "insured"),
        ({"insured": 1}, "insured"),
        ({"day": 0}, "day"),
        ({"day": "2031-02-30"}, "day"),
        ({"cost": "NaN"}, "cost"),
        ({"cost": "1e999999"}, ""),
        ({"weight": float("inf")}, ""),
        ({"speed": "FAST"}, "speed"),
        ({"lines": [{"title": "a", "count": True}]}, "lines.0.count"),
        ({"lines": [{"title": "a", "count": 1.5}]}, "lines.0.count"),
        ({"lines": [{"title": "a", "count": 1, "extra": 1}]}, "lines.0.extra"),
        ({"lines": [{"title": "\ud800", "count": 1}]}, ""),
        ({"lines": [{"title": "a" * 100_000, "count": 1}]}, ""),
        ({"lines": json.loads("[" * 30 + "]" * 30)}, ""),
        ({"field_0": "2031-02-03"}, "field_0"),
    ],
)
def test_a_wrong_argument_is_named(change, path):
    with pytest.raises(InvalidArguments) as raised:
        ship.validate(GOOD | change)
    assert raised.value.problems[0][0] == path


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@given(st.dictionaries(st.sampled_from(list(ship.schema["properties"])), JSON, max_size=2))
def test_any_arguments_are_either_invalid_or_stable(change):
    try:
        exact = ship.validate(GOOD | change).exact
    except InvalidArguments as error:
        assert str(error)
    else:
        assert ship.validate(exact).exact == exact


@pytest.mark.parametrize(
    "hint", [Annotated[str, AfterValidator(lambda text: text + "!")], SecretStr]
)
def test_a_type_that_would_run_other_than_what_is_shown_never_passes(hint):
    def send(value):
        """Send."""

    send.__annotations__["value"] = hint
    with pytest.raises(InvalidArguments, match="could differ from what is shown"):
        write_tool(send).validate({"value": "a"})


async def test_awkward_names_and_habits_work():
    class Node(BaseModel):
        children: list["Node"] = []

    @read_tool
    def odd(
        schema: str,
        _id: int,
        tree: Node,
        model_config: str = None,  # noqa: RUF013
        limit: int = Field(5, le=9, description="At most."),
        ctx: Context | None = None,
    ) -> list:
        """Have odd parameters."""
        return [schema, _id, len(tree.children), model_config, limit, ctx.user_id]

    exact = odd.validate({"schema": "s", "_id": 1, "tree": {"children": [{}]}}).exact
    assert await odd.execute(exact, CONTEXT) == ["s", 1, 1, None, 5, "U1"]
    assert odd.schema["properties"]["limit"]["maximum"] == 9
    assert "ctx" not in odd.schema["properties"]
    assert "$ref" not in json.dumps(odd.schema)


async def test_a_sync_tool_runs_off_the_event_loop():
    assert await result_of(lambda: threading.get_ident()) != threading.get_ident()


async def test_results_become_json():
    @dataclass
    class Box:
        line: Line
        when: datetime

    def rows():
        connection = sqlite3.connect(":memory:")
        connection.row_factory = sqlite3.Row
        return connection.execute("SELECT 1 AS a")

    box = Box(Line(title="a", count=1), datetime(2031, 1, 2, tzinfo=UTC))
    value = {
        date(2031, 1, 1): [Decimal("1.10"), Speed.FAST, {2, 1}, timedelta(days=1), UUID(int=0)]
    }
    assert await result_of(rows) == [{"a": 1}]
    assert await result_of(lambda: value) == {
        "2031-01-01": ["1.10", "fast", [1, 2], "P1D", str(UUID(int=0))]
    }
    assert await result_of(lambda: box) == {
        "line": {"title": "a", "count": 1, "due": None},
        "when": "2031-01-02T00:00:00Z",
    }


async def test_a_long_result_is_cut_and_says_so():
    rows = (await result_of(lambda: [{"n": n} for n in range(1_000)])).result
    assert f"first {len(rows['items'])} of 1000 items" in rows["truncated"]
    text = (await result_of(lambda: "x" * 5_000)).result
    assert "first 1000 of 5000 characters" in text["truncated"]


@given(JSON, st.integers(1, 60))
def test_a_truncated_value_is_whole_or_marked_and_within_the_limit(value, limit):
    result = truncate(value, limit)
    if result is value:
        assert len(value if isinstance(value, str) else compact(value)) <= limit
    else:
        key = longest_list(value)[0] or "items"
        assert len(result.get("start") or compact(result[key])) <= limit
        assert result["truncated"]


async def test_a_preview_must_be_a_change_of_a_size_that_can_be_shown():
    @write_tool
    def fill(size: int) -> None:
        """Fill."""

    @fill.preview
    def filling(size: int):
        return Change(after="x" * size) if size else {"after": 1}

    assert (await RUNNER.preview(fill, {"size": 0}, CONTEXT)).status is RunStatus.CRASHED
    assert "too large" in (await RUNNER.preview(fill, {"size": 200_001}, CONTEXT)).problem


def untyped(sku):
    """Doc."""


def undocumented(sku: str): ...


def starred(*skus: str):
    """Doc."""


def opaque(lock: threading.Thread):
    """Doc."""


def lazy():
    """Doc."""
    yield


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (untyped, "`sku` needs a type"),
        (undocumented, "needs a docstring"),
        (starred, "cannot be passed by name"),
        (opaque, "cannot be given as JSON"),
        (lazy, "not `yield`"),
        ("name", "directly above a function"),
    ],
)
def test_a_badly_defined_tool_says_what_to_fix(function, advice):
    with pytest.raises(DefinitionError, match=advice):
        write_tool(function)


def test_a_preview_may_take_only_its_tools_parameters():
    with pytest.raises(DefinitionError, match="`sku` is not a parameter"):
        ship.preview(untyped)


def test_names_that_gemini_would_refuse_are_caught_at_start():
    def named(name):
        def function():
            """Doc."""

        function.__name__ = name
        return read_tool(function)

    for sources, advice in (
        ({"a": [named("größe")]}, "models refuse"),
        ({"a": [named("x" * 65)]}, "models refuse"),
        ({"a": [named("same")], "b": [named("same")]}, "sources `a` and `b`"),
        ({"a": [named("search_tools")]}, "of its own"),
    ):
        with pytest.raises(DefinitionError, match=advice):
            Registry(sources)


async def test_an_endless_result_is_stopped_at_its_limit():
    @read_tool
    def numbers():
        """Count."""
        return itertools.count()

    outcome = await RUNNER.execute(numbers, {}, CONTEXT)
    assert "over 1,000,000 items" in outcome.value["truncated"]
    assert outcome.value["items"] == list(range(20))
