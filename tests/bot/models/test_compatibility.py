"""Every provider takes every tool's schema, and the rest of the bot sees only real names."""

import json
import math
from decimal import Decimal
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, WithJsonSchema

from askfirst import read_tool, write_tool
from askfirst.bot.demo.gemini.server import call
from askfirst.bot.models.protocol import ModelRequest, ToolChoice, UserMessage
from askfirst.tools.tool import Kind
from providers.stand_in import PAIRS, Refusal, Step
from providers.tools import Echo, object_of
from world import words

TEXT = {"type": "string"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
ODD = object_of(
    {
        "filter[name]": TEXT,
        "$top": {"type": "integer"},
        "lines": {"type": "array", "items": object_of({"@odata.type": TEXT})},
    },
    required=["filter[name]"],
)
AS_DECLARED = {"filter_name": "Ada", "top": 5, "lines": [{"odata.type": "Line"}]}
REAL = {"filter[name]": "Ada", "$top": 5, "lines": [{"@odata.type": "Line"}]}


class Address(BaseModel):
    street: str = Field(alias="street name")
    ref: str = Field(alias="$ref", default="")


def python_tool(hint, *default):
    def odd(value):
        """Take something odd."""

    odd.__annotations__, odd.__defaults__ = {"value": hint}, default
    return read_tool(odd)


def nested(depth):
    return object_of({"a": nested(depth - 1)}) if depth else TEXT


def foreign_tool(field, **more):
    return Echo("odd", object_of({"value": field}, **more))


AWKWARD = {
    "names": lambda: Echo("odd", ODD),
    "long, empty and foreign names": lambda: Echo(
        "odd", object_of(dict.fromkeys(["x" * 70, "x" * 71, "", "名前", "住所", "a\n"], TEXT))
    ),
    "a property called $ref": lambda: Echo("odd", object_of({"$ref": TEXT})),
    "a default with $ref": lambda: foreign_tool({"default": {"$ref": "#/a"}}),
    "lookaround": lambda: foreign_tool(TEXT | {"pattern": r"^(?!\.)\w+$"}),
    "unicode class": lambda: foreign_tool(TEXT | {"pattern": r"^\p{L}+$"}),
    "int64": lambda: foreign_tool({"type": "integer", "maximum": 2**63 - 1}),
    "long list": lambda: foreign_tool({"type": "array", "maxItems": 1000}),
    "deep": lambda: foreign_tool(nested(40)),
    "enum at the root": lambda: foreign_tool(TEXT, enum=[{"value": "a"}]),
    "draft 7 tuple": lambda: foreign_tool({"type": "array", "items": [TEXT]}, **DRAFT_7),
    "half a character": lambda: foreign_tool({"description": "\ud83d", "enum": ["\ud83d"]}),
    "tuple": lambda: python_tool(tuple[int, str]),
    "empty tuple": lambda: python_tool(tuple[()]),
    "decimal": lambda: python_tool(Annotated[Decimal, Field(max_digits=6, decimal_places=2)]),
    "aliases": lambda: python_tool(list[Address | None]),
    "infinite default": lambda: python_tool(float, math.inf),
    "pattern of keys": lambda: python_tool(dict[Annotated[str, Field(pattern=r"^\p{L}")], int]),
    "mixed literal": lambda: python_tool(Literal["", 1, True, None]),
    "own invalid schema": lambda: python_tool(
        Annotated[int, WithJsonSchema({"type": "int", "required": True, "minimum": "0"})]
    ),
}


async def declared(api, model, tool):
    await model.reply(ModelRequest("Be brief.", [UserMessage("hi")], [tool], ToolChoice()))
    return api.seen.schemas[tool.name]


async def test_awkward_schemas_are_accepted(api, model):
    for name, make in AWKWARD.items():
        assert (await declared(api, model, make()))["properties"], name


async def test_a_constraint_that_is_not_sent_as_a_keyword_is_described(api, model):
    field = TEXT | {"description": "A login.", "pattern": r"^(?!\.)\w+$", "maxLength": 9}
    schema = await declared(api, model, foreign_tool(field))
    assert schema["properties"]["value"] == TEXT | {
        "description": r"A login. (pattern: ^(?!\.)\w+$)",
        "maxLength": 9,
    }


async def test_a_tuple_keeps_its_positions(api, model):
    field = (await declared(api, model, python_tool(tuple[int, str])))["properties"]["value"]
    assert field["prefixItems"] == [{"type": "integer"}, TEXT]
    assert field["items"] == {"anyOf": field["prefixItems"]}


async def test_the_card_the_log_and_the_tool_see_the_real_names(world, api):
    tool = Echo("odd", ODD, Kind.WRITE)
    await world.start(model=api.table, tools=[tool])
    api.steps.append(Step(calls=[("odd", AS_DECLARED)]))
    await world.rita.asks()
    assert api.seen.schemas["odd"]["required"] == ["filter_name"]
    assert "$top" in words(world.cards()[0])

    await world.admin.clicks(world.cards()[0], "Approve")

    assert tool.ran == [REAL]
    logged = str(await world.bot.store.read.log.of_calls([1]))
    assert "filter[name]" in logged
    assert "filter_name" not in logged
    assert api.seen.calls == [("odd", AS_DECLARED)]
    assert api.seen.thoughts == 1


@pytest.mark.parametrize("names", PAIRS)
async def test_a_fallback_gets_the_history_in_the_declared_names(world, providers, names):
    first, second = map(providers.get, names)
    tool = Echo("odd", ODD)
    model = f"{first.table}attempts = 1\n[model.fallback]\n{second.table}"
    await world.start(model=model, tools=[tool])
    first.steps += [Step(calls=[("odd", AS_DECLARED)]), "down"]
    second.steps.append(Step(calls=[("odd", AS_DECLARED | {"top": 6})]))
    await world.rita.asks()
    assert tool.ran == [REAL, REAL | {"$top": 6}]
    assert second.seen.calls == [("odd", AS_DECLARED), ("odd", AS_DECLARED | {"top": 6})]


async def test_a_late_outcome_is_shown_in_the_declared_names(world, api):
    await world.start(model=api.table, tools=[Echo("odd", ODD, Kind.WRITE)])
    api.steps.append(Step(calls=[("odd", AS_DECLARED)]))
    thread = await world.rita.asks()
    await world.rita.asks("meanwhile", thread=thread)
    await world.admin.clicks(world.cards()[0], "Approve")
    assert api.seen.calls == [("odd", AS_DECLARED)] * 2


async def test_a_renamed_argument_of_a_tool_that_is_not_offered_is_still_masked(world, providers):
    api, tool = providers["anthropic"], Echo("odd", ODD, Kind.WRITE)
    tool.sensitive = ("filter[name]",)
    rules = '[[rules]]\ntools = ["odd"]\naction = "deny"\n[[rules]]\nkind = "write"'
    await world.start(rules, model=api.table, tools=[tool])
    api.steps.append(Step(calls=[("odd", {"filter_name": "Lovelace"})]))
    await world.rita.asks()
    assert "odd" not in api.seen.tools
    status, exported = await world.command("log", "export")
    assert status == 0
    assert "filter[name]" in exported
    assert "Lovelace" not in exported


@pytest.mark.parametrize(("name", "alias"), [("filter[name]", "filter_name"), ("Prénom", "Prenom")])
async def test_an_alias_is_masked_even_in_a_call_of_a_tool_that_is_not_there(
    world, providers, name, alias
):
    api = providers["anthropic"]
    await world.start(f'[log]\nsensitive = ["{name}"]', model=api.table)
    api.steps.append(Step(calls=[("gone", {alias: "Lovelace"})]))
    await world.rita.asks()
    logged = str(world.rows("SELECT content FROM audit_content"))
    assert alias in logged
    assert "Lovelace" not in logged


@pytest.mark.parametrize("name", ["filter[name]", "page.size", "", " ", "x" * 300], ids=len)
async def test_an_argument_of_any_name_can_be_edited(world, name):
    tool = Echo(
        "odd", object_of({"page": TEXT, name: {"type": "integer", "maximum": 9}}), Kind.WRITE
    )
    await world.start(tools=[tool])
    card = await world.rita.proposes(call("odd", **{name: 1}))
    await world.rita.clicks(card, "Edit")
    box = world.rita.form["blocks"][-1]["block_id"]
    assert list(await world.rita.submits(**{box: "10"})) == [box]
    await world.rita.submits(**{box: "2"})
    await world.admin.clicks(card, "Approve")
    assert tool.ran == [{name: 2}]


async def test_an_argument_given_under_both_of_its_names_is_an_invalid_call(world, api):
    await world.start(model=api.table, tools=[Echo("odd", ODD)])
    api.steps.append(Step(calls=[("odd", {"filter_name": "Ada", "filter[name]": "Bob"})]))
    await world.rita.asks()
    assert world.states == ["invalid"]
    assert "twice" in api.seen.results[0]["error"]


async def test_a_python_tool_gets_its_aliased_fields(world, api):
    moved = []

    @write_tool
    def move(to: tuple[int, Address]) -> None:
        """Move a customer."""
        moved.append(to)

    await world.start(model=api.table, tools=[move])
    api.steps.append(Step(calls=[("move", {"to": [4, {"street_name": "High St", "ref": "r"}]})]))
    await world.rita.asks()
    await world.admin.clicks(world.cards()[0], "Approve")
    assert [(n, address.street, address.ref) for n, address in moved] == [(4, "High St", "r")]


async def test_a_sheet_can_be_applied_by_the_declared_names(world, providers):
    api, tool = providers["anthropic"], Echo("odd", ODD, Kind.WRITE)
    await world.start(model=api.table, tools=[tool])
    mapping = {"columns": {"filter_name": "who"}, "fixed": {"top": 5}, "key": ["filter_name"]}
    api.steps.append(Step(calls=[("apply_sheet", {"file": "a.csv", "tool": "odd"} | mapping)]))
    await world.rita.asks(files={"a.csv": b"who,team\nAda,x\nBob,y\n"})
    await world.admin.clicks(world.cards()[0], "Approve")
    assert tool.ran == [{"filter[name]": name, "$top": 5} for name in ("Ada", "Bob")]


@pytest.mark.parametrize("name", ["multi_tool_use.parallel", "x" * 300], ids=["dot", "long"])
async def test_a_made_up_tool_name_does_not_break_the_history(world, api, name):
    await world.start(model=api.table)
    api.steps += [Step(calls=[(name, {})]), Step("Sorry.")]
    assert world.answers(await world.rita.asks()) == ["Sorry."]
    assert name[:20] in json.dumps(api.seen.results)


async def test_an_openai_model_without_reasoning_is_detected_once(world, providers):
    api = providers["openai"]
    api.can_reason = False
    await world.start(model=api.table)
    api.steps += [Step(calls=[("check_stock", {"sku": "KET-BLU"})]), Step("Twelve.")]
    assert world.answers(await world.rita.asks()) == ["Twelve."]
    assert api.refusals.pop() == "Encrypted content is not supported with this model."


async def test_an_error_about_an_argument_called_include_does_not_end_reasoning(world, providers):
    api = providers["openai"]

    def refuses(names):
        if "odd" in names:
            raise Refusal("Invalid schema for function 'odd': In context=('properties', 'include')")

    api.refuses = refuses
    await world.start(model=api.table, tools=[Echo("odd", object_of({"include": TEXT}))])
    assert world.answers(await world.rita.asks()) == ["Noted."]
    assert api.requests[-1]["include"] == ["reasoning.encrypted_content"]
    api.refusals.clear()
