"""What every request passes before its route, and the routes' description."""

import asyncio
import json

import aiohttp
import jsonschema
import pytest

from askfirst.bot.config.errors import SettingsError
from askfirst.bot.demo.gemini.server import call
from askfirst.bot.demo.slack.server import Fault
from clients import MAIL, OTHER_TOKEN, PRICE, STOCK, TOKEN, Http, settings
from manual import examples
from world import until, words

ROUTES = [("GET", "/v1/tools"), ("POST", "/v1/calls"), ("POST", "/mcp"), ("GET", "/nowhere")]


async def test_without_a_valid_token_every_route_gives_the_same_401(world):
    await world.start(settings())
    api, answers = Http(world), set()
    for header in ("", "Bearer", "Bearer wrong", f"Basic {TOKEN}", f"Bearer {TOKEN}x", "Bearer é"):
        for method, path in ROUTES:
            answer = await api.send(method, path, {"Authorization": header})
            answers.add((api.status, api.headers["WWW-Authenticate"], json.dumps(answer)))
    [(status, scheme, _)] = answers
    assert (status, scheme) == (401, "Bearer")


async def test_a_web_page_is_refused_unless_listed_and_a_proxy_is_not(world):
    await world.start(settings('origins = "https://tools.example.com"'))
    api = Http(world)
    for headers, status in (
        ({"Origin": "https://evil.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Origin": "https://tools.example.com"}, 200),
        ({"Host": "askfirst.example.com", "X-Forwarded-Proto": "https"}, 200),
    ):
        await api.send("GET", "/v1/tools", headers)
        assert api.status == status, headers


@pytest.mark.parametrize(
    ("origin", "allowed"),
    [("https://tools.example.com", "https://tools.example.com"), ("https://evil.example", None)],
)
async def test_a_browser_that_asks_first_is_let_in_only_for_a_listed_page(world, origin, allowed):
    await world.start(settings('origins = "https://tools.example.com"'))
    headers = {
        "Origin": origin,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization, idempotency-key",
    }
    url = f"{world.bot.api_address}/v1/calls"
    async with aiohttp.request("OPTIONS", url, headers=headers) as response:
        assert response.status == (200 if allowed else 403)
        assert response.headers.get("Access-Control-Allow-Origin") == allowed


async def test_a_listed_page_needs_a_token_and_can_read_that_it_does(world):
    await world.start(settings('origins = "https://tools.example.com"'))
    api = Http(world, "wrong")
    await api.send("GET", "/v1/tools", {"Origin": "https://tools.example.com"})
    assert api.status == 401
    assert api.headers["Access-Control-Allow-Origin"] == "https://tools.example.com"


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
@pytest.mark.parametrize(("method", "cause"), [("POST", "header Accept"), ("GET", "is a POST")])
async def test_a_mistake_in_how_mcp_is_sent_is_named(world, revision, method, cause):
    await world.start(settings())
    headers = {"Accept": "application/json", "MCP-Protocol-Version": revision}
    assert cause in (await Http(world).send(method, "/mcp", headers, json={}))["error"]


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/v1/calls", "{", 400, "Invalid JSON"),
        ("/v1/calls", "[]", 400, "object"),
        ("/v1/calls", b"\xff", 400, "Invalid JSON"),
        ("/v1/calls", '{"tool": "x", "arguments": {}}', 400, "It takes: tool, args, reason"),
        ("/v1/calls", '{"tool": "x", "args": []}', 400, "args"),
        ("/v1/calls", '{"tool": "x", "args": {"a": ' + "[" * 99 + "]" * 99 + "}}", 400, "nested"),
        ("/v1/calls", '{"tool": "x", "args": ' + "[" * 9_999, 400, "Invalid JSON"),
        ("/v1/calls", '{"tool": "x", "reason": "' + "x" * 2_001 + '"}', 400, "reason"),
        ("/v1/calls", " " * 1_000_001, 413, "1,000,000 bytes"),
        ("/mcp", " " * 1_000_001, 413, "1,000,000 bytes"),
        ("/mcp", "{}", 400, "Content-Type: application/json"),
        ("/v1/calls?wait=nan", '{"tool": "x"}', 400, "`wait`"),
        ("/v1/tools", "{}", 405, "another method"),
        ("/v2/calls", "{}", 404, "no such route"),
        ("/", "{}", 404, "MCP is a POST to /mcp"),
        ("/v1/calls", '\ufeff{"tool": "x\\u0000", "reason": "\\u0000"}', 200, "no tool called"),
        ("/v1/calls", '{"tool": "set_price", "args": {"price": NaN}}', 200, "Invalid call"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_an_error_is_json_that_names_its_cause(world, path, body, status, cause):
    await world.start(settings())
    api = Http(world)
    assert cause in (await api.send("POST", path, data=body))["error"]
    assert api.status == status


@pytest.mark.parametrize(
    ("limit", "code"),
    [
        ("max_open = 2", "too_many_open"),
        ("writes_per_minute = 2", "too_fast"),
        ("requests_per_minute = 2", "too_fast"),
    ],
)
async def test_a_looping_program_is_stopped_and_holds_up_no_other(world, limit, code):
    await world.start(settings(limit))
    api = Http(world)
    answers = [await api.call("email_send", MAIL | {"body": f"{n}"}) for n in range(4)]
    assert [answer.get("code") for answer in answers] == [None, None, code, code]
    assert (api.status, "Retry-After" in api.headers) == (429, True)
    assert (await Http(world, OTHER_TOKEN).call("set_price", PRICE))["state"] == "pending"
    assert len(world.states) == 3


async def test_at_its_limit_a_program_can_still_read_and_find_its_calls(world):
    await world.start(settings("max_open = 1"))
    api = Http(world)
    first = await api.call("set_price", PRICE, key="k")
    assert await api.call("set_price", PRICE, key="k") == first
    assert (await api.call("check_stock", STOCK))["state"] == "done"


async def test_a_client_that_hangs_up_no_longer_counts_as_in_progress(world, monkeypatch):
    monkeypatch.setattr("askfirst.bot.api.limits.MAX_CONNECTIONS", 1)
    await world.start(settings())
    api, waiters = Http(world), world.bot.api_calls.waiters
    answer = await api.call("set_price", PRICE)
    waiting = asyncio.create_task(api.get(answer, wait=600))
    await until(lambda: waiters._waiting)
    waiting.cancel()
    await until(lambda: not waiters._waiting)
    assert (await api.get(answer))["state"] == "pending"


async def test_a_wrong_method_is_told_the_right_one(world):
    await world.start(settings())
    api = Http(world)
    await api.send("GET", "/v1/calls")
    assert api.headers["Allow"] == "POST"


async def test_while_slack_is_down_nothing_is_stored_under_a_key(world):
    await world.start(settings())
    api = Http(world)
    world.slack.faults["users.info"].extend([Fault("internal_error")] * 20)
    answer = await api.call("set_price", PRICE, key="k")
    assert (api.status, answer["code"]) == (503, "unavailable")
    assert "URITA" not in answer["error"]
    world.slack.faults.clear()
    assert (await api.call("set_price", PRICE, key="k"))["state"] == "pending"


async def test_the_answers_fit_the_openapi_description_and_a_client_can_be_made_from_it(world):
    await world.start(settings())
    api = Http(world)
    description = await api.send("GET", "/v1/openapi.json")
    for name, answer in (
        ("Tools", await api.send("GET", "/v1/tools")),
        ("Call", await api.call("check_stock", STOCK)),
        ("Call", await api.call("set_price", PRICE)),
        ("Call", await api.call("nothing")),
        ("Plan", await api.plan(("email_send", MAIL))),
        ("Plan", await api.plan(("email_send", MAIL))),  # A repeat has a note.
        ("Error", await api.get({"id": 99})),
    ):
        schema = description["components"]["schemas"][name] | {"additionalProperties": False}
        jsonschema.validate(answer, description | schema)

    (world.folder / "api.json").write_text(json.dumps(description))
    source = (
        f'[sources.own]\ntype = "openapi"\nspec = "api.json"\nbase_url = "{api.url}"\n'
        f'operations = "*"\nheaders = {{ Authorization = "Bearer {TOKEN}" }}\n'
    )
    world.configure(settings() + source)
    await world.admin.runs("reload")
    await world.rita.proposes(call("own_getCall", id=1))
    assert world.result["output"]["state"] == "done"


async def test_a_reload_replaces_the_tokens(world):
    await world.start(settings())
    world.configure(settings().replace(TOKEN, "a-new-token-0123456789"))
    await world.admin.runs("reload")
    old, new = Http(world), Http(world, "a-new-token-0123456789")
    await old.call("check_stock", STOCK)
    assert old.status == 401
    assert (await new.call("check_stock", STOCK))["state"] == "done"
    assert "0123456789" not in (await world.command("log", "export"))[1]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (settings().replace("[api]\nport = 0", ""), r"needs an \[api\] table"),
        (settings().replace(OTHER_TOKEN, TOKEN), "has the same token"),
        (settings().replace(TOKEN, "short"), "8 to 512"),
        (settings().replace("URITA", "rita"), "member id"),
        (settings('personal_tokens = "finanse"'), "Did you mean `finance`"),
    ],
    ids=range(5),
)
async def test_a_mistake_in_the_settings_is_named_without_the_token(world, text, problem):
    with pytest.raises(SettingsError, match=problem) as error:
        await world.start(text)
    assert TOKEN not in str(error.value)


async def test_the_docs_example(world):
    text = (
        examples("docs/api.md", "toml")[0].replace("8700", "0").replace("${HELPDESK_TOKEN}", TOKEN)
    )
    await world.start(text.replace("U0123ABCD", "URITA").replace("C0456EFGH", "CGENERAL"))
    assert (await Http(world).call("set_price", PRICE))["state"] == "pending"
    await world.settle()
    assert "1 of admins" in words(world.cards()[0])


async def test_with_no_model_the_gate_works_and_a_mention_is_told_what_to_do(world):
    await world.start(settings(), model='provider = "none"')
    [notice] = world.answers(await world.rita.asks("is the kettle in stock?"))
    assert "/askfirst run" in notice
    assert "check_stock" in notice
    answer = await Http(world).call("set_price", PRICE)
    await world.settle()
    await world.admin.clicks(world.admin.inbox[0], "Approve")
    assert (await Http(world).get(answer))["state"] == "done"
    status, output = await world.command("doctor", GEMINI_API_KEY="")
    assert status == 0, output
