"""Large descriptions, and small ones that references or aliases make vast."""

import gc
import json

import pytest
import yaml

from askfirst.tools import plain_yaml
from askfirst.tools.plain_yaml import PlainYaml, load_large
from askfirst.tools.sources.openapi import budget, description
from askfirst.tools.sources.openapi.description import Description
from askfirst.tools.tool import DefinitionError, InvalidArguments


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a:\nb: [true, TRUE, 'true', no, ~, 12:30, 2026-01-01, .5, 1e3, -7, '7', 7.0]",
        "{200: a, null: b, TRUE: c, a: 1, a: 2, '<<': {x: 1}}",
        "[!!str 5, !!int '5', !!float 5, ! 5]",
        "a: |\n  two\n  lines\nb: >\n  one\n  line",
        "[&a 5, *a, {*a : b}, {&k key: *k}, &l [1], *l]",
        "[&a {x: 1, y: 1}, &b {z: 2, y: 2}, {w: 0, <<: [*a, *b], x: 3}, {<<: *a, <<: *b}]",
        "&a {self: *a}",
    ],
)
def test_large_yaml_is_read_as_pyyaml_reads_it(text):
    assert repr(load_large(text)) == repr(yaml.load(text, PlainYaml))


@pytest.mark.parametrize(
    "text", ["*a", "a\n---\nb", "{[a]: b}", "{<<: 5}", "{<<: [5]}", "!odd a", "a: [", "a:\n\tb"]
)
def test_faulty_yaml_is_refused_with_its_line(text):
    with pytest.raises(DefinitionError, match=r"neither JSON nor YAML: .*line \d"):
        Description(text.encode())


@pytest.mark.parametrize(
    "value", ["[0.1, 1e22, -0, -0.0, 1E400, 123456789012345678901234567890]", r'"\ud83d é"']
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_is_read_as_the_standard_library_reads_it(value, encoding):
    text = f'{{"openapi": "3.1.0", "x": 1, "x": {value}}}'
    assert repr(Description(text.encode(encoding)).root) == repr(json.loads(text))


def test_yaml_that_is_nested_very_deep_is_refused():
    with pytest.raises(DefinitionError, match=f"`spec` is nested over {plain_yaml.MAX_DEPTH} deep"):
        Description(b"- " * 100_000)


def test_aliases_that_multiply_are_refused():
    lines = ["a0: &a0 [x]", *(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(60))]
    with pytest.raises(DefinitionError, match="`spec` has over 20,000,000 values"):
        Description("\n".join(lines).encode())


async def test_a_file_that_is_too_large_is_refused(api, monkeypatch):
    monkeypatch.setattr(description, "MAX_BYTES", 10**6)
    api.spec.write_bytes(b" " * (10**6 + 1))
    with pytest.raises(DefinitionError, match="`spec` is over 1 MB"):
        await api.tool()


async def test_an_operation_whose_references_multiply_is_skipped(world, api, monkeypatch):
    monkeypatch.setattr(budget, "MAX_OPERATION_STEPS", 10_000)
    schemas = {f"s{n}": {"allOf": [ref(f"s{n + 1}")] * 20} for n in range(10)}
    paths = {"/vast": {"post": api.operation(body=ref("s0"))}, "/small": {"get": {}}}
    api.describes(paths, **schemas, s10={})
    await world.start(api.settings('operations = "*"'))
    assert [tool.name for tool in world.tools.sources["api"]] == ["api_get_small"]
    assert world.tools.skipped["api"] == ["POST /vast: Its schemas take over 10,000 steps to read."]


async def test_many_operations_that_share_a_large_schema_are_refused(api, monkeypatch):
    monkeypatch.setattr(budget, "MAX_DESCRIPTION_STEPS", 5_000)
    paths = {f"/p{n}": {"post": api.operation(body=ref("Wide"))} for n in range(100)}
    api.describes(paths, Wide=api.record(*map(str, range(100))))
    with pytest.raises(DefinitionError, match="over 5,000 steps to read"):
        await api.tool()


async def test_what_no_call_needs_is_freed(api):
    unused = {"x-only-in-a-reply": {}}
    api.describes({"/pets": {"get": api.operation(reply=unused)}}, Unused=unused)
    del unused
    tool = await api.tool()
    gc.collect()
    assert not [o for o in gc.get_objects() if type(o) is dict and "x-only-in-a-reply" in o]
    assert tool.name == "api_get_pets"


async def test_what_a_parameter_refers_to_is_still_there_for_a_call(api):
    parameter = {"name": "filter", "in": "query", "schema": ref("Filter")}
    schemas = {"Filter": {"allOf": [ref("Base")]}, "Base": api.record("colour")}
    api.describes({"/pets": {"get": api.operation(parameter)}}, **schemas)
    tool = await api.tool()
    await api.call(tool, filter={"colour": "red"})
    assert api.last.target == "/pets?colour=red"
    with pytest.raises(InvalidArguments, match="size cannot be sent"):
        tool.validate({"filter": {"size": 1}})


async def test_what_a_previews_reply_refers_to_is_still_there_for_a_card(api):
    read = api.operation("path id", reply=ref("Pet"))
    write = api.operation("path id", body=api.record("nickname"))
    schemas = {"Pet": {"allOf": [ref("Base")]}, "Base": api.record("name", "nickname")}
    api.describes({"/pets/{id}": {"get": read, "patch": write}}, **schemas)
    tool = await api.tool('tools.patch_pets_id.preview = "GET /pets/{id}"')
    api.answers({"name": "Rex"})
    change = await api.preview(tool, id="1", nickname="R")
    assert change.after == {"name": "Rex", "nickname": "R"}
