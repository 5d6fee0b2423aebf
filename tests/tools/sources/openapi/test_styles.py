"""What reaches the API, byte for byte."""

import pytest

from askfirst.tools.tool import InvalidArguments

FORM = "application/x-www-form-urlencoded"
VALUES = ("M", ["S", "M", "L"], {"w": 3, "h": 4})
IN_PATH = {
    ("simple", False): ("M", "S,M,L", "w,3,h,4"),
    ("simple", True): ("M", "S,M,L", "w=3,h=4"),
    ("label", False): (".M", ".S,M,L", ".w,3,h,4"),
    ("label", True): (".M", ".S.M.L", ".w=3.h=4"),
    ("matrix", False): (";size=M", ";size=S,M,L", ";size=w,3,h,4"),
    ("matrix", True): (";size=M", ";size=S;size=M;size=L", ";w=3;h=4"),
}
IN_QUERY = {
    ("form", False): ("size=M", "size=S,M,L", "size=w,3,h,4"),
    ("form", True): ("size=M", "size=S&size=M&size=L", "w=3&h=4"),
    ("spaceDelimited", False): ("size=M", "size=S%20M%20L", "size=w%203%20h%204"),
    ("pipeDelimited", False): ("size=M", "size=S%7CM%7CL", "size=w%7C3%7Ch%7C4"),
    ("deepObject", True): (
        "size=M",
        "size%5B0%5D=S&size%5B1%5D=M&size%5B2%5D=L",
        "size%5Bw%5D=3&size%5Bh%5D=4",
    ),
}


def size(place, **details):
    return {"name": "size", "in": place, "schema": {}} | details


async def query_tool(api, rest="", **details):
    api.describes({"/box": {"get": api.operation(size("query", **details), "query page")}})
    return await api.tool(f'operations = "*"\n{rest}')


async def form_tool(api, media_type=FORM, **encoding):
    body = api.record("size", "lines", "tags")
    api.describes({"/box": {"post": api.operation(body=body, media_type=media_type, **encoding)}})
    return await api.tool()


@pytest.mark.parametrize(("style", "explode"), IN_PATH)
async def test_every_style_of_a_path(api, style, explode):
    parameter = size("path", style=style, explode=explode)
    api.describes({"/box/{size}": {"get": api.operation(parameter)}})
    tool = await api.tool()
    for value, text in zip(VALUES, IN_PATH[style, explode], strict=True):
        await api.call(tool, size=value)
        assert api.last.target == f"/box/{text}"


@pytest.mark.parametrize(("style", "explode"), IN_QUERY)
async def test_every_style_of_a_query_even_beside_a_key(api, style, explode):
    auth = 'auth = { key = "k&1", query = "key" }'
    tool = await query_tool(api, auth, style=style, explode=explode)
    for value, text in zip(VALUES, IN_QUERY[style, explode], strict=True):
        await api.call(tool, size=value)
        assert api.last.target == f"/box?{text}&key=k%261"


@pytest.mark.parametrize(("style", "explode"), IN_QUERY)
async def test_every_style_of_a_form(api, style, explode):
    tool = await form_tool(api, size={"style": style, "explode": explode})
    for value, text in zip(VALUES, IN_QUERY[style, explode], strict=True):
        await api.call(tool, size=value)
        assert api.last.body == text


@pytest.mark.parametrize(
    ("place", "explode", "text"),
    [("header", False, "w,3,h,4"), ("header", True, "w=3,h=4"), ("cookie", True, "a=1; w=3; h=4")],
)
async def test_a_fixed_header_or_cookie_has_its_style(api, place, explode, text):
    api.describes({"/box": {"get": api.operation(size(place, explode=explode, required=True))}})
    rest = 'operations = "*"\nfixed.size = { w = 3, h = 4 }\nheaders.Cookie = "a=1"'
    await api.call(await api.tool(rest))
    assert api.last.headers["size" if place == "header" else "Cookie"] == text


@pytest.mark.parametrize(
    ("details", "value", "query"),
    [
        ({"explode": False}, ["a,b", "c&d=é"], "?size=a%2Cb,c%26d%3D%C3%A9"),
        ({}, "a/b:c+d", "?size=a%2Fb%3Ac%2Bd"),
        ({"allowReserved": True}, "a/b:c%2F&d#5%", "?size=a/b:c%2F%26d%235%25"),
        ({}, "", "?size="),
        ({}, None, ""),
        ({}, [], ""),
        ({}, False, "?size=false"),
        ({"content": {"application/json": {"schema": {}}}}, [1], "?size=%5B1%5D"),
        ({"content": {"text/plain": {"schema": {}}}}, "a b", "?size=a%20b"),
    ],
)
async def test_data_is_told_apart_from_delimiters(api, details, value, query):
    await api.call(await query_tool(api, **details), size=value)
    assert api.last.target == f"/box{query}"


@pytest.mark.parametrize(
    ("details", "value", "why"),
    [
        ({"style": "spaceDelimited"}, ["New York"], "read it as two"),
        ({"style": "pipeDelimited"}, ["a|b"], "read it as two"),
        ({"style": "deepObject"}, {"a][b": 1}, "bracket"),
        ({}, ["a", None], "null"),
        ({}, {"page": 9}, "page cannot be sent"),
        ({}, {"KEY": "mine"}, "KEY cannot be sent"),
    ],
)
async def test_a_value_that_would_be_read_as_another_is_refused(api, details, value, why):
    tool = await query_tool(api, 'auth = { key = "k", query = "key" }', **details)
    with pytest.raises(InvalidArguments, match=why):
        tool.validate({"size": value})


async def test_a_form_has_a_style_for_each_field(api):
    tool = await form_tool(api, lines={"style": "deepObject"}, tags={"explode": False})
    await api.call(tool, lines=[{"sku": "A"}], tags=["a", "b"], size=None)
    assert api.last.body == "lines%5B0%5D%5Bsku%5D=A&tags=a,b"
    with pytest.raises(InvalidArguments, match="cannot send an empty list"):
        tool.validate({"lines": []})


async def test_with_no_style_an_object_is_json_and_a_list_is_repeated(api):
    tool = await form_tool(api, lines={"contentType": "application/json"})
    await api.call(tool, size={"w": 3}, tags=["a", "b"], lines=[1])
    assert api.last.body == "size=%7B%22w%22%3A3%7D&tags=a&tags=b&lines=%5B1%5D"


@pytest.mark.parametrize(("charset", "text"), [("utf-8", "K%C3%B6ln"), ("ISO-8859-1", "K%F6ln")])
async def test_a_form_is_sent_in_its_character_set(api, charset, text):
    await api.call(await form_tool(api, f"{FORM}; charset={charset}"), size="Köln")
    assert api.last.body == f"size={text}"
    assert api.last.headers["Content-Type"] == f"{FORM}; charset={charset}"


async def test_a_character_that_the_form_cannot_hold_is_refused(api):
    with pytest.raises(InvalidArguments, match="only iso-8859-1"):
        (await form_tool(api, f"{FORM}; charset=ISO-8859-1")).validate({"size": "5 €"})


async def test_a_header_of_the_source_replaces_ours_and_hides_no_query_parameter(api):
    api.describes({"/log": {"get": api.operation("query from")}})
    tool = await api.tool('operations = "*"\nheaders = { From = "bot", accept = "text/csv" }')
    await api.call(tool, **{"from": "monday"})
    assert api.last.target == "/log?from=monday"
    assert api.last.headers.getall("Accept") == ["text/csv"]


async def test_a_query_in_the_base_url_or_the_path_is_kept(api):
    api.describes({"/box?action=list#old": {"get": api.operation("query page")}})
    api.url += "/v2?version=7"
    await api.call(await api.tool(), page="2")
    assert api.last.target == "/v2/box?version=7&action=list&page=2"
