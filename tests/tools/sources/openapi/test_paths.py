"""Slashes in a path, and values that would lead to another operation."""

import pytest

from askfirst.tools.tool import DefinitionError, InvalidArguments


async def branch_tool(api, rest="", path="/branches/{name}", **details):
    name = {"name": "name", "in": "path", "schema": {"type": "string"}} | details
    others = ["/branches/{name}/protection", "/branches/{name}/runs/{id}", "/{kind}/count"]
    api.describes(
        {path: {"get": api.operation(name) | {"operationId": "show"}}}
        | {other: {"delete": {}} for other in others if other != path}
    )
    return await api.tool(f"{rest}\ntools.show = {{}}")


@pytest.mark.parametrize(
    ("rest", "details", "target"),
    [
        ('slashes.name = "keep"', {}, "/branches/fix/a%20b"),
        ('slashes.name = "encode"', {}, "/branches/fix%2Fa%20b"),
        ("", {"x-multi-segment": True}, "/branches/fix/a%20b"),
        ("", {"allowReserved": True}, "/branches/fix/a%20b"),
        ("", {"path": "/branches/{name+}"}, "/branches/fix/a%20b"),
        ("", {"path": "/branches/{+name}"}, "/branches/fix/a%20b"),
        ("", {"schema": {"enum": ["fix/a b"]}}, "/branches/fix%2Fa%20b"),
        ("", {"schema": {"pattern": "^[^/]+/[^/]+$"}}, "/branches/fix%2Fa%20b"),
        (
            'slashes.name = "keep"',
            {"path": "/branches/{name}/protection"},
            "/branches/fix/a%20b/protection",
        ),
    ],
)
async def test_a_slash_is_sent_where_it_is_allowed(api, rest, details, target):
    await api.call(await branch_tool(api, rest, **details), name="fix/a b")
    assert api.last.target == target


@pytest.mark.parametrize(
    ("rest", "details"),
    [
        ("", {}),
        ("", {"schema": {"pattern": "[^/]+"}}),
        ('slashes.name = "refuse"', {"x-multi-segment": True}),
    ],
)
async def test_elsewhere_the_refusal_names_the_setting(api, rest, details):
    with pytest.raises(InvalidArguments, match="allows it with `slashes`"):
        (await branch_tool(api, rest, **details)).validate({"name": "fix/a"})


@pytest.mark.parametrize("rule", ["keep", "encode"])
async def test_an_allowed_slash_leads_nowhere_else(api, rule):
    tool = await branch_tool(api, f'slashes.name = "{rule}"')
    strays = ["a/../b", "a/..", "./a", "a/%2e%2e/b", "a/..;/b", "/a", "a/", "a//b", "a%2Fb", "a\\b"]
    for name in [*strays, "a" * 8_000]:
        with pytest.raises(InvalidArguments):
            tool.validate({"name": name})
    for name in ["main/protection", "fix/a/protection", "main/%70rotection", "main/runs/7"]:
        with pytest.raises(InvalidArguments, match="another operation"):
            tool.validate({"name": name})


async def test_a_value_cannot_spell_a_path_that_has_other_variables(api):
    issue = api.operation("path repo", "path id")
    api.describes({"/{repo}/issues/{id}": {"get": issue}, "/{repo}/issues/export": {"get": {}}})
    tool = await api.tool('operations = "GET /{repo}/issues/{id}"')
    with pytest.raises(InvalidArguments, match="another operation"):
        tool.validate({"repo": "shop", "id": "export"})


@pytest.mark.parametrize("value", [".", "", ["a.b", "c"]])
async def test_a_label_cannot_become_dots_or_split_an_item(api, value):
    tool = await branch_tool(api, style="label", explode=True, schema={})
    with pytest.raises(InvalidArguments):
        tool.validate({"name": value})


async def test_a_misspelt_name_is_an_error(api):
    with pytest.raises(DefinitionError, match=r"`slashes` has nme.*Did you mean `name`"):
        await branch_tool(api, 'slashes.nme = "keep"')
