"""Arguments whose values the operator sets."""

import json

import pytest

from askfirst.bot.demo.gemini.server import call
from askfirst.tools.tool import DefinitionError, InvalidArguments
from world import words

TOOL = '[sources.api.tools.open]\noperation = "POST /*"\n'


@pytest.fixture(autouse=True)
def issues(api):
    project = api.record("key", "id")
    fields = {"type": "object", "additionalProperties": {}}
    body = api.record("title", "routing_key", project=project, fields=fields)
    operation = api.operation(
        "path owner", "query notify boolean", body=body | {"additionalProperties": True}
    )
    api.describes({"/{owner}/issues": {"post": operation}, "/me": {"get": {}}})


async def test_fixed_values_are_sent_and_not_offered(api):
    own = 'fixed = { notify = false, title = "x" }'
    tool = await api.tool(f'operations = "GET *"\nfixed.owner = "acme"\n{TOOL}{own}')
    await api.call(tool)
    assert list(tool.schema["properties"]) == ["routing_key", "project", "fields"]
    assert api.last.target == "/acme/issues?notify=false"
    assert json.loads(api.last.body) == {"title": "x"}


async def test_a_table_fixes_a_part_of_an_object(api):
    tool = await api.tool(f'{TOOL}fixed = {{ project.key = "OPS", fields.type.name = "Bug" }}')
    await api.call(tool, owner="acme", fields={"summary": "Leak"})
    assert list(tool.schema["properties"]["project"]["properties"]) == ["id"]
    assert json.loads(api.last.body) == {
        "project": {"key": "OPS"},
        "fields": {"type": {"name": "Bug"}, "summary": "Leak"},
    }


@pytest.mark.parametrize(
    "arguments",
    [
        {"owner": "rival"},
        {"title": "y"},
        {"Title": "y"},
        {"title[]": "y"},
        {"project": None},
        {"project": {"key": "HR"}},
        {"fields": {"Type": {"name": "Task"}}},
        {"fields": {"type": {"id": "7"}}},
    ],
)
async def test_nobody_can_set_a_fixed_value(api, arguments):
    fixed = 'owner = "acme", title = "x", project.key = "OPS", fields.type.name = "Bug"'
    tool = await api.tool(f"{TOOL}fixed = {{ {fixed} }}")
    with pytest.raises(InvalidArguments):
        tool.validate(arguments)


async def test_a_fixed_field_chooses_among_alternatives(api):
    def option(kind, needs):
        return api.record(needs, kind={"enum": [kind]}) | {"required": ["kind", needs]}

    body = {"oneOf": [option("card", "number"), option("bank", "iban")]}
    api.describes({"/pay": {"post": api.operation(body=body)}})
    tool = await api.tool(f'{TOOL}fixed.body.kind = "bank"')
    await api.call(tool, body={"iban": "DE1"})
    assert json.loads(api.last.body) == {"kind": "bank", "iban": "DE1"}
    with pytest.raises(InvalidArguments, match="iban"):
        tool.validate({"body": {"number": "4242"}})


@pytest.mark.parametrize(
    ("rest", "error"),
    [
        (f'fixed.onwer = "acme"\n{TOOL}', "`fixed` has onwer.*Did you mean `owner`"),
        (f'{TOOL}fixed.onwer = "acme"', "tools.open: `fixed` has onwer"),
        (f'{TOOL}fixed.project.kye = "OPS"', "`fixed` has project.kye"),
        (f'{TOOL}fixed.notify = "no"', "wrong value for notify: 'no' is not of type 'boolean'"),
        (f'{TOOL}fixed.owner = "a/b"', "wrong value for owner: This cannot hold a slash"),
    ],
)
async def test_a_wrong_setting_is_an_error_at_the_start(api, rest, error):
    with pytest.raises(DefinitionError, match=error):
        await api.tool(rest)


async def test_the_card_shows_fixed_values_but_no_secret(world, api):
    fixed = 'fixed = { owner = "acme", routing_key = "r0uting-0123" }'
    await world.start(api.settings(TOOL + fixed))
    card = await world.rita.proposes(call("api_open", title="Leak"))
    assert 'Fixed: owner = "acme", routing_key = "[secret]".' in words(card)
    await world.admin.clicks(card, "Approve")
    assert json.loads(api.last.body) == {"routing_key": "r0uting-0123", "title": "Leak"}
    assert "r0uting" not in str(world.gemini.requests) + str(world.rows("SELECT * FROM calls"))


async def test_a_change_of_a_fixed_value_asks_again(world, api):
    await world.start(api.settings(f'{TOOL}fixed.owner = "acme"'))
    card = await world.rita.proposes(call("api_open", title="Leak"))
    await world.start(api.settings(f'{TOOL}fixed.owner = "rival"'))
    await world.admin.clicks(card, "Approve")
    assert api.requests == []
    assert world.states == ["pending"]
    assert 'owner = "rival"' in words(world.cards()[-1])


async def test_a_waiting_card_and_sheet_say_why_when_a_fixed_value_changes(world, api):
    write = api.operation("path id", "query team") | {"operationId": "close"}
    api.describes({"/things/{id}": {"post": write}})
    await world.start(api.settings('operations = "*"\nfixed.team = "ops"'))
    card = await world.rita.proposes(call("api_close", id="1"))
    apply = call("apply_sheet", file="a.csv", tool="api_close", columns={"id": "id"})
    sheet = await world.rita.proposes(apply, files={"a.csv": b"id,note\n2,x\n3,y\n"})
    await world.start(api.settings('operations = "*"\nfixed.team = "dev"'))
    for waiting in (card, sheet):
        await world.admin.clicks(waiting, "Approve")
        assert "as it can with an upgrade or new settings" in words(waiting)
    assert world.states == ["pending", "refused"]
    assert not api.requests
