"""Every part of a result reaches the model, or is said to be left out."""

import base64
import json

import pytest
from aiohttp import web
from mcp_servers import HttpServer, connected, raw

from askfirst.tools.sources.mcp.results import for_model
from askfirst.tools.values import rows_in

DATA = base64.b64encode(bytes(3_001)).decode()
LEFT_OUT = "[left out: 3,001 bytes of binary data]"
IMAGE = {"type": "image", "data": DATA, "mimeType": "image/png"}
ROWS = [{"id": 1}, {"id": 2}]


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        (text("Köln"), "Köln"),
        (IMAGE, f"Image (image/png): {LEFT_OUT}"),
        (
            {"type": "audio", "data": DATA, "mimeType": "audio/wav"},
            f"Audio (audio/wav): {LEFT_OUT}",
        ),
        (
            {"type": "resource", "resource": {"uri": "file:///a.md", "text": "# A"}},
            "Resource file:///a.md:\n# A",
        ),
        (
            {"type": "resource", "resource": {"uri": "x:a", "mimeType": "a/b", "blob": DATA}},
            f"Resource x:a (a/b): {LEFT_OUT}",
        ),
        (
            {"type": "resource_link", "uri": "x:a", "name": "a", "title": "Q3"},
            'A link to a resource, which was not opened: {"uri":"x:a","name":"a","title":"Q3"}',
        ),
        (
            {"type": "video", "data": DATA},
            '[left out: a part of type "video", which askfirst cannot read]',
        ),
        (text(None), '[left out: a part of type "text", which askfirst cannot read]'),
        (None, "[left out: a part with no type]"),
    ],
    ids=lambda value: value["type"] if isinstance(value, dict) else "",
)
def test_each_kind_of_part_is_shown_or_named_in_its_place(part, expected):
    assert (
        for_model({"content": [text("before"), part, text("after")]})
        == f"before\n{expected}\nafter"
    )


@pytest.mark.parametrize(
    ("texts", "structured", "expected"),
    [
        ([json.dumps({"b": 1, "a": 2}, indent=2)], {"a": 2, "b": 1}, {"a": 2, "b": 1}),
        (["12"], {"result": 12}, 12),
        (["hello"], {"content": "hello"}, {"content": "hello"}),
        (list(map(json.dumps, ROWS)), {"result": ROWS}, ROWS),
        ([], {"result": None}, None),
        (["2 of 90"], {"rows": ROWS}, {"text": "2 of 90", "rows": ROWS}),
        (["2 of 90"], ROWS, {"text": "2 of 90", "result": ROWS}),
        (['{"a": 1}', "Stale"], {"a": 1}, {"text": "Stale", "a": 1}),
        (['{"a": true}'], {"a": 1}, {"text": '{"a": true}', "a": 1}),
        (["Saved"], {"text": "hi"}, {"text": "Saved", "result": {"text": "hi"}}),
        (["[" * 5_000], {"a": 1}, {"text": "[" * 5_000, "a": 1}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_text_comes_with_the_structured_result_unless_it_only_repeats_it(
    texts, structured, expected
):
    assert (
        for_model({"content": list(map(text, texts)), "structuredContent": structured}) == expected
    )


def test_rows_beside_text_are_still_a_table():
    assert (
        rows_in(for_model({"content": [text("Two")], "structuredContent": {"rows": ROWS}})) == ROWS
    )


@pytest.mark.parametrize(
    ("content", "structured"),
    [
        ([IMAGE], {"screenshot": DATA}),
        ([], {"pages": [IMAGE]}),
        ([], {"file": {"uri": "x:a", "blob": DATA}}),
    ],
)
def test_binary_data_in_the_structured_result_is_left_out_too(content, structured):
    expected = json.loads(json.dumps(structured).replace(DATA, LEFT_OUT))
    assert (
        expected.items() <= for_model({"content": content, "structuredContent": structured}).items()
    )


def test_members_that_the_protocol_does_not_define_are_shown_but_meta_is_not():
    assert for_model({"content": [], "id": 7, "_meta": {"trace": "x"}}) == '{"id":7}'


async def test_an_unknown_part_and_half_an_emoji_do_not_lose_the_rest(tmp_path):
    result = {"content": [text("Saved <half>"), {"type": "video"}]}
    async with connected(tmp_path, command=raw("cuts-emoji")) as server:
        outcome = await server.call("answer", result=result)
    assert outcome.value.startswith('Saved ?\n[left out: a part of type "video"')


async def test_a_streamed_result_of_megabytes_arrives_and_is_cut_with_a_note(tmp_path):
    async def stream(request):
        reply = {"jsonrpc": "2.0", "id": 1, "result": {"content": [text("x" * 2_000_000)]}}
        return web.Response(text=f"data: {json.dumps(reply)}\n\n", content_type="text/event-stream")

    async with HttpServer() as http, connected(tmp_path, url=http.url) as server:
        http.on["tools/call"] = stream
        outcome = await server.call("answer")
    assert "of 2000000 characters" in outcome.value["truncated"]
