"""Reading a reply: its characters, its fields and its next page."""

from decimal import Decimal

import pytest

from askfirst.bot.demo.gemini.server import call
from askfirst.tools.tool import ToolError

TOOL = '[sources.api.tools.list]\noperation = "GET /*"\n'
ISSUE = {
    "id": 1,
    "user": {"login": "sam", "email": "sam@example.com"},
    "labels": [{"name": "bug", "id": 3}],
}


@pytest.fixture(autouse=True)
def issues(api):
    page = {
        "name": "at",
        "in": "query",
        "style": "deepObject",
        "schema": api.record(n={"type": "integer"}),
    }
    tags = {"name": "tags", "in": "query", "explode": False, "schema": {"type": "array"}}
    parameters = ("path repo", "query page integer", "query state", "query cursor", page, tags)
    api.describes({"/issues/{repo}": {"get": api.operation(*parameters)}})


@pytest.mark.parametrize(
    ("content_type", "data", "value"),
    [
        ("application/json; charset=ISO-8859-1", '["Köln"]'.encode("latin-1"), ["Köln"]),
        ('text/csv; Charset="windows-1252"', "5 €".encode("cp1252"), "5 €"),
        ("application/json; charset=utf-16", '["Köln"]'.encode("utf-16"), ["Köln"]),
        ("application/json; charset=utf-16", '["Köln"]'.encode("utf-16-le"), ["Köln"]),
        ("text/plain; charset=base64", b"AA==", "[4 bytes of text/plain, not shown]"),
        ("text/plain; charset=idna", b"\xff", "[1 bytes of text/plain, not shown]"),
        ("application/json", '["Köln"]'.encode("utf-8-sig"), ["Köln"]),
        ("text/plain; charset=nonsense", "Köln".encode(), "Köln"),
        ("text/html", b'{"a": 1}', {"a": 1}),
        ("text/plain", b"1.10", "1.10"),
        (
            "application/json",
            b"[1.10, 0.123456789012345678]",
            [1.1, Decimal("0.123456789012345678")],
        ),
        ("application/pdf; charset=utf-8", b"%PDF-1", "[6 bytes of application/pdf, not shown]"),
    ],
)
async def test_a_reply_is_read_as_it_says(api, content_type, data, value):
    api.answers(data, Content_Type=content_type)
    assert await api.call(await api.tool(), repo="shop") == value


async def test_an_error_is_read_in_its_character_set(api):
    api.answers("Köln?".encode("latin-1"), 404, Content_Type="text/plain; charset=latin-1")
    with pytest.raises(ToolError, match="404: Köln"):
        await api.call(await api.tool(), repo="shop")


@pytest.mark.parametrize(
    ("fields", "reply", "kept"),
    [
        ("id, user.login", [ISSUE], [{"id": 1, "user": {"login": "sam"}}]),
        ("labels.name", ISSUE, {"labels": [{"name": "bug"}]}),
        ("id, user.login", {"id": 1, "user": None}, {"id": 1, "user": None}),
        ("id", [], []),
        ("@odata.count", {"@odata.count": 2, "value": []}, {"@odata.count": 2}),
        (
            "data.id",
            {"data": [ISSUE], "has_more": True, "url": "/"},
            {"data": [{"id": 1}], "has_more": True},
        ),
        (
            "nme",
            [{"name": "x"}],
            "The API answered 200, with none of the fields nme. It has: name.",
        ),
        ("id", b"private words", "The API answered 200, with none of the fields id."),
    ],
)
async def test_only_the_chosen_fields_are_kept(api, fields, reply, kept):
    api.answers(reply)
    assert await api.call(await api.tool(f'{TOOL}fields = "{fields}"'), repo="shop") == kept


@pytest.mark.parametrize(
    ("link", "following"),
    [
        (
            '<?page=9>; rel="last", </repos/7/issues?state=open&page=2>; rel="next"',
            {"state": "open", "page": 2},
        ),
        ('<?cursor=a%2Bb,c;d>; title="x, rel=prev"; REL=next', {"cursor": "a+b,c;d"}),
        ('<?cursor=007&tags=a,b>; rel="next last"', {"cursor": "007", "tags": ["a", "b"]}),
        ("<?at%5Bn%5D=2>; rel=next", {"at": {"n": 2}}),
        ("</issues/shop-2?state=open>; rel=next", {"repo": "shop-2", "state": "open"}),
        ("<?page=2&undescribed=1>; rel=next", {"state": "open", "page": 2}),
    ],
)
async def test_a_link_to_the_next_page_becomes_arguments(api, link, following):
    api.answers([ISSUE], Link=link)
    result = await api.call(await api.tool(), repo="shop", state="open")
    assert result["items"] == [ISSUE]
    assert result["next_page"]["arguments"] == {"repo": "shop"} | following
    assert len(api.requests) == 1


@pytest.mark.parametrize("link", ["?after=abc", "?page=two", "/elsewhere/2", "http://[", ""])
async def test_a_page_that_the_tool_cannot_ask_for_is_said_to_exist(api, link):
    api.answers({"next_page": "theirs"}, Link=f"<{link}>; rel=next")
    result = await api.call(await api.tool(), repo="shop", state="open")
    assert result["next_page"] == "theirs"
    assert list(result["_next_page"]) == ["note"]
    assert result["_next_page"]["note"].startswith("There is more, but")


async def test_the_last_page_is_left_as_it_is(api):
    api.answers([ISSUE], Link='<?page=1>; rel="prev"; title="next"')
    assert await api.call(await api.tool(), repo="shop") == [ISSUE]


async def test_the_model_learns_of_the_next_page_of_a_result_that_is_cut(world, api):
    rest = 'auth = { key = "key-0123", query = "key" }\nfixed.state = "open"\n'
    await world.start(api.settings(rest + TOOL))
    api.answers([ISSUE] * 2_000, Link="<?state=open&page=2&key=key-0123>; rel=next")
    await world.rita.proposes(call("api_list", repo="shop"))
    assert "The result was cut" in world.result["output"]["truncated"]
    await world.rita.proposes(call("api_list", **world.result["output"]["next_page"]["arguments"]))
    assert api.last.target == "/issues/shop?page=2&state=open&key=key-0123"
