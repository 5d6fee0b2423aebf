"""A preview claims only what it knows."""

import pytest

from askfirst.bot.demo.gemini.server import call
from askfirst.tools.tool import UNFORESEEN, DefinitionError
from world import words

ANY = {"type": "object", "additionalProperties": True}
TOOL = '[sources.api.tools.change]\noperation = "write"\npreview = "GET /*"\n'
U = UNFORESEEN


def describe(api, method, *query, reply=None, body=ANY, **more):
    write = api.operation("path id", "query tag", body=body, **more) | {"operationId": "write"}
    read = api.operation("path id", *query, reply=reply)
    api.describes({"/things/{id}": {"get": read, method: write}})


@pytest.mark.parametrize(
    ("method", "before", "body", "after"),
    [
        ("put", {"a": 1, "b": 1}, {"a": 2}, {"a": 2, "b": U}),
        ("put", {"x": {"a": 1, "b": 1}}, {"x": {"a": 2}}, {"x": {"a": 2, "b": U}}),
        ("put", {"x": [{"a": 1, "b": 1}, {"a": 3}]}, {"x": [{"a": 2}]}, {"x": [{"a": 2, "b": U}]}),
        ("put", {"a": 1}, {"a": 2, "message": "why"}, {"a": 2}),
        ("put", {"a": 1}, {"message": "why"}, U),
        ("patch", {"a": 1, "b": 1}, {"a": 2}, {"a": 2, "b": 1}),
        (
            "patch",
            {"x": {"a": 1, "b": 1}, "c": 1},
            {"x": {"a": 2}},
            {"x": {"a": 2, "b": U}, "c": 1},
        ),
        ("patch", {"data": {"a": 1}}, {"a": 2}, U),
        ("patch", {"a": 1}, {"data": {"a": 2}}, U),
        ("delete", {"users": [1, 2]}, {"users": [1]}, U),
        ("post", {"a": 1}, {"a": 2}, U),
    ],
)
async def test_what_is_said_of_the_state_after(api, method, before, body, after):
    describe(api, method)
    api.answers(before)
    change = await api.preview(await api.tool(TOOL), id="1", body=body)
    assert change.before == before
    assert change.after == after


async def test_a_merge_patch_is_foreseen_whole(api):
    describe(api, "patch", media_type="application/merge-patch+json")
    api.answers({"x": {"a": 1, "b": 1, "c": 1}})
    change = await api.preview(await api.tool(TOOL), id="1", body={"x": {"a": 2, "b": None}})
    assert change.after == {"x": {"a": 2, "c": 1}}


async def test_a_field_is_added_only_if_the_record_can_have_it(api):
    describe(api, "patch", reply=api.record("state", "note"))
    api.answers({"state": "open"})
    tool = await api.tool(TOOL)
    noted = await api.preview(tool, id="1", body={"note": "x"})
    assert noted.after == {"state": "open", "note": "x"}
    moved = await api.preview(tool, id="1", body={"note": "x", "transition": "close"})
    assert moved.after == {"state": U, "note": "x"}


async def test_a_delete_is_a_removal_unless_it_names_a_part(api):
    describe(api, "delete")
    tool = await api.tool(TOOL)
    assert (await api.preview(tool, id="1")).after is None
    assert (await api.preview(tool, id="1", tag="old")).after == U


@pytest.mark.parametrize(
    ("page", "condition"), [([1, 2, 3], "size(before) > 2"), ({"total": 9}, "before.total > 2")]
)
async def test_one_page_is_not_shown_as_everything_and_rules_still_read_it(
    world, api, page, condition
):
    describe(api, "delete")
    api.answers(page, Link="<?page=2>; rel=next")
    rule = '[[rules]]\ntools = ["api_change"]\n'
    await world.start(
        api.settings(f'{TOOL}{rule}when = "{condition}"\napprovers = ["finance"]\n{rule}')
    )
    card = await world.rita.proposes(call("api_change", id="1"))
    assert "As it is now: only the first page" in words(card)
    assert "1 of finance" in words(card)


@pytest.mark.parametrize(
    ("kind", "value", "query"),
    [
        ("string", "de", "site=de"),
        ("string", 5, "site=5"),
        ("integer", "5", "site=5"),
        ("array", "de", "site=de"),
        ("array", ["de", "at"], "site=de&site=at"),
    ],
)
async def test_a_plain_value_in_the_body_picks_the_record(api, kind, value, query):
    describe(api, "patch", f"query site {kind}", body=api.record("site", "title"))
    await api.preview(await api.tool(TOOL), id="1", site=value, title="Neu")
    assert api.last.target == f"/things/1?{query}"


@pytest.mark.parametrize("value", [{"summary": "Leak"}, [{"id": 1}], [None]])
@pytest.mark.parametrize("kind", ["array", "string", "object"])
async def test_an_object_in_the_body_is_not_a_parameter_of_the_preview(api, kind, value):
    describe(api, "put", f"query fields {kind}", "query tag", body=api.record("fields"))
    await api.preview(await api.tool(TOOL), id="1", tag="x", fields=value)
    assert api.last.target == "/things/1?tag=x"


async def test_a_body_picks_the_record_where_the_path_does_not(api):
    write = api.operation(body=api.record("sku", "fields")) | {"operationId": "write"}
    read = api.operation("query sku", "query fields array")
    api.describes({"/stock": {"get": read, "post": write}})
    await api.preview(await api.tool(TOOL), sku="A", fields={"count": 1})
    assert api.last.target == "/stock?sku=A"


async def test_a_parameter_can_take_an_argument_of_another_name(api):
    describe(api, "put", "query ref", body=api.record("branch"))
    tool = await api.tool(f'{TOOL}preview_args.ref = "branch"\nfixed.id = "7"')
    await api.preview(tool, branch="dev")
    assert api.last.target == "/things/7?ref=dev"
    with pytest.raises(DefinitionError, match=r"`preview_args` has brnch.*`branch`"):
        await api.tool(f'{TOOL}preview_args.ref = "brnch"')


async def test_a_preview_that_needs_more_than_the_write_is_an_error(api):
    describe(api, "put", {"name": "ref", "in": "query", "required": True})
    with pytest.raises(DefinitionError, match=r"tools.change: its preview needs `ref`"):
        await api.tool(TOOL)


async def test_show_goes_inside_an_object_and_keeps_what_is_set(api):
    describe(api, "put")
    api.answers({"x": {"name": "web", "state": "on", "seen_at": 5}})
    tool = await api.tool(f'{TOOL}show = ["x.name"]')
    change = await api.preview(tool, id="1", body={"x": {"state": "off"}})
    assert change.before == {"x": {"name": "web", "state": "on"}}
    assert change.after == {"x": {"name": U, "state": "off"}}


async def test_the_card_of_a_put_sets_apart_what_it_cannot_foresee(world, api):
    describe(api, "put")
    api.answers({"service": {"name": "web", "state": "on", "team": {"id": "T1"}}})
    await world.start(api.settings(TOOL))
    card = await world.rita.proposes(call("api_change", id="1", body={"service": {"state": "off"}}))
    assert (
        "What changes\nservice › state: on → off\nNot set by this request, and may change\n"
        "service › name: web\nservice › team › id: T1\n"
    ) in words(card)
    same = await world.rita.proposes(call("api_change", id="1", body={"service": {"state": "on"}}))
    assert "Nothing would change" not in words(same)
