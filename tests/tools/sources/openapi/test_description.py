"""Reading a description: YAML, and fields that only the server sets."""

import pytest
import yaml

from askfirst.tools.plain_yaml import PlainYaml
from askfirst.tools.tool import InvalidArguments

BASE = {"$ref": "#/components/schemas/Base"}
ID = {"type": "string", "readOnly": True}
NEEDS = {"required": ["id", "name"], "properties": {"name": {"type": "string"}}}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[true, True, TRUE, false, False, FALSE]", [True] * 3 + [False] * 3),
        ("[null, Null, NULL, ~]", [None] * 4),
        ("a:", {"a": None}),
        (
            "[yes, No, on, OFF, y, tRUE, nULL, 'TRUE']",
            ["yes", "No", "on", "OFF", "y", "tRUE", "nULL", "TRUE"],
        ),
        ("[12:30, 2026-01-01, 1_000, .5, 1e3]", ["12:30", "2026-01-01", "1_000", 0.5, 1000.0]),
        ("{200: a, null: b, TRUE: c}", {"200": "a", "null": "b", "TRUE": "c"}),
        ("[&a {x: 1, y: 1}, {<<: *a, y: 2}]", [{"x": 1, "y": 1}, {"x": 1, "y": 2}]),
    ],
)
def test_yaml_is_read_as_version_1_2(text, value):
    assert repr(yaml.load(text, PlainYaml)) == repr(value)


async def tool_of(api, schema, base=None):
    body = api.record(pet=schema)
    api.describes(
        {"/pets": {"post": api.operation(body=body)}}, Base=base or api.record(id=ID), Id=ID
    )
    return await api.tool()


@pytest.mark.parametrize(
    "schema",
    [
        {"allOf": [BASE, NEEDS]},
        {"allOf": [NEEDS, {"allOf": [BASE]}], "nullable": True},
        {"allOf": [BASE, NEEDS | {"minProperties": 1}]},
        {"allOf": [BASE, NEEDS, {"properties": {"id": {"type": "string"}, "name": {}}}]},
        {"allOf": [BASE | {"discriminator": {"propertyName": "name"}}]} | NEEDS,
        {"allOf": [BASE], "oneOf": [NEEDS, {"required": ["id", "tag"]}]},
        {"oneOf": [BASE]} | NEEDS,
        BASE | NEEDS,
        {
            "required": ["id", "name"],
            "properties": {"id": {"allOf": [{"$ref": "#/components/schemas/Id"}]}},
        },
    ],
)
async def test_a_read_only_field_is_not_required_wherever_that_is_said(api, schema):
    tool = await tool_of(api, schema)
    assert tool.validate({"pet": {"name": "Rex"}}).exact == {"pet": {"name": "Rex"}}
    with pytest.raises(InvalidArguments):
        tool.validate({"pet": {}})


async def test_a_reference_can_have_the_id_that_its_base_calls_read_only(api):
    tool = await tool_of(api, {"allOf": [BASE, NEEDS]}, api.record(id=ID, url=ID))
    pet = tool.schema["properties"]["pet"]["properties"]
    assert set(pet) == {"id", "name"}
    assert "Give it if you know it" in pet["id"]["description"]
    assert tool.validate({"pet": {"id": "P1", "name": "Rex"}}).exact["pet"]["id"] == "P1"


async def test_a_schema_may_contain_itself_through_all_of(api):
    tool = await tool_of(api, BASE, api.record(id=ID, mother={"allOf": [BASE]}))
    pet = {"mother": {"mother": {"mother": {}}}}
    assert tool.validate({"pet": pet}).exact == {"pet": pet}
    with pytest.raises(InvalidArguments):
        tool.validate({"pet": {"mother": {"mother": {"id": "P1"}}}})


async def test_a_body_that_can_hold_nothing_is_no_argument(api):
    nothing = api.record() | {"additionalProperties": False}
    api.describes({"/pets": {"get": api.operation("query name", body=nothing)}})
    assert list((await api.tool()).schema["properties"]) == ["name"]


async def test_a_parameter_is_never_read_only(api):
    number = {"name": "id", "in": "path", "schema": ID}
    api.describes({"/alerts/{id}": {"get": api.operation(number)}})
    await api.call(await api.tool(), id="7")
    assert api.last.target == "/alerts/7"


async def test_an_operator_can_offer_a_field_that_is_wrongly_read_only(api):
    with pytest.raises(InvalidArguments, match="value 'P1', which is read-only"):
        (await tool_of(api, BASE)).validate({"pet": {"id": "P1"}})
    tool = await api.tool('tools.post_pets.writable = ["id"]')
    await api.call(tool, pet={"id": "P1"})
    assert api.last.body == '{"pet": {"id": "P1"}}'


async def test_alternatives_with_a_discriminator_may_overlap(api):
    kinds = [api.record("kind", "bark"), api.record("kind", "purr")]
    tool = await tool_of(api, {"oneOf": kinds, "discriminator": {"propertyName": "kind"}})
    assert tool.validate({"pet": {"kind": "cat"}}).exact == {"pet": {"kind": "cat"}}


async def test_operations_whose_names_come_out_alike_do_not_take_the_others_away(world, api):
    ids = {"/a": "list", "/b": "list", "/c": "注文", "/d": "顧客", "/e": "named", "/f": "other"}
    api.describes({path: {"get": {"operationId": each}} for path, each in ids.items()})
    await world.start(api.settings('operations = "*"\ntools.named.operation = "GET /f"'))
    assert [tool.description for tool in world.tools.sources["api"]] == ["GET /f"]
    assert world.tools.skipped["api"][0] == (
        "GET /a: Another operation would also be called api_list. Give it a name under `tools`."
    )
