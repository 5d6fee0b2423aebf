"""A write has failed only if there is proof that it never ran. Otherwise it is unknown."""

import sys

import pytest
from aiohttp import web
from mcp_servers import HERE, HttpServer, connected, never_answer, on_typescript_sdk, raw, source

from askfirst.bot.demo.gemini.server import call
from askfirst.tools.runner import MAX_ERROR_CHARS, RunStatus
from servers import reserved_port, script
from world import words

FAILED, UNKNOWN = RunStatus.DECLINED, RunStatus.CRASHED
CODES = (-32700, -32600, -32601, -32602, -32603, -32000, -32001, -32020, -32021, -32042, 404)
CHALLENGE = {"WWW-Authenticate": 'Bearer error="insufficient_scope"'}


def tool_error(text):
    return {"content": [{"type": "text", "text": text}], "isError": True}


def rpc_error(code):
    return f'{{"jsonrpc": "2.0", "id": null, "error": {{"code": {code}, "message": "No"}}}}'


def replying(**response):
    async def reply(request):
        return web.Response(**response)

    return reply


@pytest.fixture
async def http():
    async with HttpServer() as server:
        yield server


@pytest.mark.parametrize(
    ("trust_errors", "failed"), [(False, []), (True, [-32600, -32601, -32602])]
)
async def test_no_error_code_is_proof_unless_errors_are_trusted(tmp_path, trust_errors, failed):
    async with connected(tmp_path, command=raw(), trust_errors=trust_errors) as server:
        endings = {
            code: (await server.call("answer", error={"code": code, "message": "No"})).status
            for code in CODES
        }
    assert endings == dict.fromkeys(CODES, UNKNOWN) | dict.fromkeys(failed, FAILED)


@pytest.mark.parametrize(
    ("result", "trust_errors", "ending"),
    [
        (tool_error("No such ticket"), False, UNKNOWN),
        (tool_error("MCP error -32602: Input validation error"), False, UNKNOWN),
        (tool_error("No such ticket"), True, FAILED),
        (tool_error("MCP error -32602: Output validation error: no id"), True, UNKNOWN),
        ({"task": {"taskId": "1", "status": "working"}, "content": []}, True, UNKNOWN),
        ({"resultType": "input_required", "content": []}, True, UNKNOWN),
        ({"resultType": "later", "content": []}, True, UNKNOWN),
        ({"content": "Done"}, True, UNKNOWN),
        ({}, True, UNKNOWN),
        ({"content": [{"type": "video"}]}, False, RunStatus.RETURNED),
    ],
)
async def test_how_a_result_ends_a_write(tmp_path, result, trust_errors, ending):
    async with connected(tmp_path, command=raw(), trust_errors=trust_errors) as server:
        outcome = await server.call("answer", result=result)
    assert outcome.status is ending
    assert "It raised" not in outcome.problem


@pytest.mark.parametrize("trust_errors", ["false", "true"])
async def test_a_malformed_result_on_the_typescript_sdk_is_unknown(world, trust_errors):
    await world.start(source("m", on_typescript_sdk()) + f"trust_errors = {trust_errors}")
    card = await world.rita.proposes(call("m_pay"))
    await world.admin.clicks(card, "Approve")
    assert (world.folder / "payments.txt").read_text() == "paid\n"
    assert world.states == ["unknown"]
    assert "Nothing was changed" not in words(card)
    assert "-32602" in world.result["error"]


@pytest.mark.parametrize(
    ("response", "ending"),
    [
        ({"status": 401}, FAILED),
        ({"status": 403, "headers": CHALLENGE}, FAILED),
        ({"status": 413}, FAILED),
        ({"status": 429}, FAILED),
        ({"status": 200, "text": "<p>Thanks</p>", "content_type": "text/html"}, UNKNOWN),
        ({"status": 202}, UNKNOWN),
        ({"status": 204}, UNKNOWN),
        ({"status": 303, "headers": {"Location": "/done"}}, UNKNOWN),
        ({"status": 400, "text": rpc_error(-32700), "content_type": "application/json"}, UNKNOWN),
        ({"status": 403}, UNKNOWN),
        ({"status": 404}, UNKNOWN),
        ({"status": 404, "text": rpc_error(-32601), "content_type": "application/json"}, UNKNOWN),
        ({"status": 500}, UNKNOWN),
        ({"status": 503}, UNKNOWN),
        ({"status": 504}, UNKNOWN),
    ],
    ids=lambda value: str(value["status"]) if isinstance(value, dict) else value.name,
)
async def test_how_an_http_reply_ends_a_write_even_with_trusted_errors(
    tmp_path, http, response, ending
):
    http.on["tools/call"] = replying(**response)
    async with connected(tmp_path, url=http.url, trust_errors=True) as server:
        outcome = await server.call("answer")
    assert outcome.status is ending
    assert f"HTTP {response['status']}" in outcome.problem
    assert response.get("text", "") in outcome.problem
    assert http.seen.count("tools/call") == 1


async def test_a_stream_that_breaks_and_cannot_be_resumed_is_unknown(tmp_path, http):
    async def start_and_vanish(request):
        await http.site.stop()
        return web.Response(text="id: 1\nretry: 1\ndata:\n\n", content_type="text/event-stream")

    http.on["tools/call"] = start_and_vanish
    async with connected(tmp_path, url=http.url) as server:
        assert (await server.call("answer")).status is UNKNOWN


async def test_a_refusal_to_resume_a_stream_is_not_a_refusal_of_the_call(tmp_path, http):
    stream = {"text": "id: 1\nretry: 1\ndata:\n\n", "content_type": "text/event-stream"}
    http.on = {"tools/call": replying(**stream), "GET": replying(status=401)}
    async with connected(tmp_path, url=http.url) as server:
        assert (await server.call("answer")).status is UNKNOWN


async def test_a_server_that_goes_away_just_before_the_call_was_sent_nothing(tmp_path, http):
    async def list_and_vanish(request):
        await http.site.stop()
        return await http.answer(request)

    async with connected(tmp_path, url=http.url) as server:
        await server.call("answer", result={"content": []})
        http.on["tools/list"] = list_and_vanish
        outcome = await server.call("answer")
    assert (outcome.status, outcome.problem[-17:]) == (FAILED, "Nothing was sent.")


@pytest.mark.parametrize(
    "listing",
    [
        never_answer,
        replying(status=404),
        replying(text='{"jsonrpc": "2.0", "result": 3}', content_type="application/json"),
    ],
    ids=["silent", "session lost", "malformed"],
)
async def test_a_write_is_not_sent_if_the_tools_cannot_be_listed_first(tmp_path, http, listing):
    async with connected(tmp_path, url=http.url, timeout=1) as server:
        http.on["tools/list"] = listing
        assert (await server.call("answer")).status is FAILED
    assert "tools/call" not in http.seen


async def test_a_handler_that_raises_header_mismatch_is_not_called_twice(tmp_path):
    port, headers = reserved_port(), {"Authorization": "Bearer mcp-token-0123"}
    with script("mcp_server.py", port):
        async with connected(tmp_path, url=f"http://127.0.0.1:{port}/mcp", headers=headers) as m:
            assert (await m.call("notes_add", text="mismatch")).status is UNKNOWN
            assert (await m.call("notes_list")).value["notes"] == ["mismatch"]


async def test_a_handler_that_asks_a_question_midway_is_unknown(tmp_path):
    command = [sys.executable, str(HERE / "mcp_server.py")]
    async with connected(tmp_path, command=command, trust_errors=True) as server:
        outcome = await server.call("notes_add", text="question")
    assert outcome.status is UNKNOWN
    assert "Which notebook?" in outcome.problem


async def test_an_errors_code_message_and_data_reach_the_model_without_secrets(world):
    await world.start(
        source("m", raw()) + 'reads = "answer"\nenv = { API_KEY = "hunter2-hunter2" }'
    )
    data = {"field": "due", "key": "hunter2-hunter2"}
    await world.rita.proposes(
        call("m_answer", error={"code": -32602, "message": "Bad", "data": data})
    )
    assert '-32602: Bad Data: {"field":"due","key":"[secret]"}' in world.result["error"]


async def test_a_long_error_says_that_it_was_cut(tmp_path):
    async with connected(tmp_path, command=raw()) as server:
        outcome = await server.call("answer", result=tool_error("x" * 5_000))
    assert outcome.problem.endswith("The rest is left out: the whole error has 5,030 characters.]")
    assert len(outcome.problem) == MAX_ERROR_CHARS
